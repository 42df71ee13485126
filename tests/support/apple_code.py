"""Run on Linux the Mach-O code that the engine makes for a Mac with the same kind of CPU.

That tries LLVM's code for Apple and the way that it is loaded, but nothing of macOS itself. As a
plug-in, ``pytest -p tests.support.apple_code``, it does so for every kernel in the process.
"""

import ctypes
import functools
import platform

from llvmlite import binding as llvm

from gpuwidget.assembly.maths import PARAMETERS
from gpuwidget.ptx.native import jit

C_FUNCTIONS = {"bzero", "clock_gettime", "memcpy", "memmove", "memset", "powf", *PARAMETERS}
"""All that generated code may take from libSystem."""

_host_compiler = jit._host_compiler


@functools.cache
def apple_compiler(is_for_an_m1=False):
    """An M1 has instructions that other ARM64 CPUs may lack."""
    _host_compiler()
    for name in C_FUNCTIONS:
        address = ctypes.cast(ctypes.CDLL("libm.so.6")[name], ctypes.c_void_p).value
        llvm.add_symbol(f"_{name}", address)
    is_arm = platform.machine() == "aarch64"
    if is_arm and is_for_an_m1:
        return jit.Compiler("apple-m1", "", "arm64-apple-darwin23")
    features = llvm.get_host_cpu_features().flatten()
    triple = f"{'arm64' if is_arm else 'x86_64'}-apple-darwin23"
    return jit.Compiler(llvm.get_host_cpu_name(), features, triple)


def pytest_configure():
    jit._host_compiler = functools.partial(apple_compiler, is_for_an_m1=True)
