"""The generated code builds for every platform, and needs nothing that a process there may lack."""

import functools
import io
import struct

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from llvmlite import binding as llvm

from gpuwidget.ptx.analysis.indexing import Geometry
from gpuwidget.ptx.linker import Program as Linked
from gpuwidget.ptx.native.ir import IrFunction, IrModule
from gpuwidget.ptx.native.jit import Compiler
from gpuwidget.ptx.warp_function import lower
from tests.ptx.rig import Program
from tests.support.apple_code import apple_compiler

pytestmark = pytest.mark.virtual_only

_POSIX, _WINDOWS = {"clock_gettime"}, {"QueryPerformanceCounter", "QueryPerformanceFrequency"}
_PLATFORMS = {
    "aarch64-unknown-linux-gnu": ("generic", "", _POSIX),
    "arm64-apple-darwin23": ("apple-m1", "", _POSIX),
    # llvmlite asks for ELF there, but only when it runs on Windows itself.
    "x86_64-pc-windows-msvc-elf": ("haswell", "+avx,+f16c", _WINDOWS),
}
# LLVM 15 aborts on a large frame there, but llvmlite 0.44, which has it, has no wheel for it.
if llvm.llvm_version_info[0] > 15:
    _PLATFORMS["aarch64-pc-windows-msvc-elf"] = "generic", "", _WINDOWS
_SOURCE = """KERNEL k(float *x, double *y, unsigned long long *z, unsigned short *h) {
    __shared__ float s[64];
    int t = threadIdx.x;
    s[t] = __expf(x[t]) + __sinf(x[z[t]]) + __shfl_sync(~0u, x[0], h[t]) + clock();
    __syncthreads();
    while (atomicCAS(z, 0, 1));
    atomicAdd(y, __fma_rd(y[t], s[63 - t], __umul64hi(z[t], z[1]) / z[2]));
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(h[t]) : "d"(y[t]));
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h[t + 64]) : "f"(x[t]));
}"""


@functools.cache
def compiler_of(triple):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return Compiler(*_PLATFORMS[triple][:2], triple)


def lowered(source, compiler):
    text = Program(source).module.ptx
    return lower(Linked(text, text.functions["k"]), Geometry((64, 1, 1)), compiler.target)[0]


def symbols_in(image):
    """Each name, with whether it is defined there."""
    if image.startswith(b"\x7fELF"):
        table = ELFFile(io.BytesIO(image)).get_section_by_name(".symtab")
        return {each.name: each["st_shndx"] != "SHN_UNDEF" for each in table.iter_symbols()}
    at = 32  # Mach-O's commands follow its header, and number 2 is the table of symbols.
    while (command := struct.unpack_from("6I", image, at))[0] != 2:
        at += command[1]
    table, count, names, _ = command[2:]
    return {
        image[names + name :].partition(b"\0")[0].decode().removeprefix("_"): section != 0
        for name, section in struct.iter_unpack("<IxB10x", image[table : table + 16 * count])
    }


def needs_of(*images):
    symbols = [each for image in images for each in symbols_in(image).items()]
    return {name for name, _ in symbols if name} - {name for name, is_here in symbols if is_here}


@pytest.mark.parametrize("triple", _PLATFORMS)
def test_only_the_clock_and_the_c_library_are_needed(triple):
    compiler = compiler_of(triple)
    needed = needs_of(compiler.compile(lowered(_SOURCE, compiler)), compiler.runtime_image())
    assert needed - {"memset", "memcpy", "bzero", "__chkstk"} == _PLATFORMS[triple][2]


@pytest.mark.parametrize("triple", _PLATFORMS)
def test_a_large_frame_is_probed_in_the_systems_way(triple):
    code = IrFunction(module := IrModule(), "large", "void")
    code.call("use", "void", code.allocate("[100000 x i8]"))
    code.finish()
    needed = needs_of(compiler_of(triple).compile(str(module)))
    assert needed == {"use", *["__chkstk"] * ("windows" in triple)}


def test_volatile_accesses_keep_their_order_between_cores():
    source = "KERNEL k(volatile int *flag, int *data) { flag[1] = *flag; }"
    text = lowered(source, compiler_of("arm64-apple-darwin23"))
    assert text.index("load volatile") < text.index("fence acquire") < text.index("fence release")


@pytest.mark.linux_only
def test_mach_o_code_loads_and_runs():
    source = r"""KERNEL k(float *x, long long *ticks) {
        long long start = clock64();
        atomicAdd(x + 64, x[threadIdx.x] = 0.5f * x[63 - threadIdx.x % 2] + threadIdx.x / 4);
        if (!threadIdx.x) printf("%d\n", 7), *ticks = clock64() - start;
    }"""
    program = Program(source, compiler=apple_compiler())
    x, ticks = np.zeros(65, np.float32), np.zeros(1, np.int64)
    program.run(1, 32, x, ticks)
    assert x[:32].tolist() == [n // 4 for n in range(32)]
    assert (x[64], program.output) == (112, "7\n")
    assert ticks[0] > 0
