"""Turn LLVM IR into machine code for this CPU, keep it on disk, and load it."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import threading
from collections.abc import Callable
from concurrent import futures
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
from llvmlite import binding as llvm

from gpuwidget.compiler.cache import DiskCache
from gpuwidget.ptx.native import llvm_releases
from gpuwidget.ptx.native.ir import ATTRIBUTES
from gpuwidget.ptx.native.loaders import loader_for
from gpuwidget.ptx.native.scheduler import runtime_module
from gpuwidget.ptx.native.systems import System
from gpuwidget.ptx.native.translation import WIDTHS

_RUNTIME_EXPORTS = (
    *("work", "refuel", "locate", "nanoseconds"),
    *(f"{direction}{bits}" for direction in ("load", "store") for bits in WIDTHS),
)

_WORK = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p)

_LONG_IR_CHARACTERS = 500_000
_POLL_SECONDS = 0.1

_cache = DiskCache("native")
_lock = threading.RLock()


class Target(NamedTuple):
    """What the CPU does in hardware. LLVM's substitutes are long, or need a library."""

    narrowest_masked_store: int
    """In bits; more than 64 if it has none."""
    has_mask_registers: bool
    """Without them, a masked store is much slower than a plain one."""
    converts_halves: bool

    @classmethod
    def of(cls, triple: str, features: str) -> Target:
        has = set(features.split(","))
        narrowest = 8 if "+avx512bw" in has else 32 if "+avx" in has else 128
        converts_halves = "+f16c" in has or triple.startswith(("aarch64", "arm64"))
        return cls(narrowest, "+avx512f" in has, converts_halves)


class Compiler:
    """Compiles for one CPU, and owns the runtime that its kernels call.

    `triple` names the architecture and the system, if they are not this process's.
    """

    def __init__(self, cpu: str, features: str, triple: str | None = None) -> None:
        triple = triple or llvm.get_process_triple()
        self._loader = loader_for(triple, cpu, features)
        self._machine, self._system = self._loader.machine, System.of(triple)
        self.target = Target.of(triple, features)
        self._identity = f"{_engine_digest()} {llvmlite.__version__} {triple} {cpu} {features}"
        self._loaded_runtime: Any = None

    @functools.cached_property
    def work(self) -> Any:
        return _WORK(self._runtime()["work"])

    def cached(self, key: str, make: Callable[[], bytes]) -> bytes:
        """What ``make`` gave for this key, with this engine and this CPU."""
        key = f"{self._identity}\n{key}"
        entry = _cache.get(key)
        if entry is None:
            entry = make()
            _cache.put(key, entry)
        return entry

    def compile(self, text: str) -> bytes:
        """Nothing can interrupt LLVM, so Ctrl-C leaves a long build to end in its own thread."""
        if (
            len(text) < _LONG_IR_CHARACTERS
            or threading.current_thread() is not threading.main_thread()
        ):
            return self._compile(text)
        builder = futures.ThreadPoolExecutor(1, "gpuwidget compiler")
        image = builder.submit(self._compile, text)
        builder.shutdown(wait=False)
        # On Windows, a wait with no limit does not hear Ctrl-C.
        while not futures.wait([image], _POLL_SECONDS).done:
            pass
        return image.result()

    def _compile(self, text: str) -> bytes:
        text += f"\nattributes {ATTRIBUTES} = {{ {self._system.function_attributes} }}"
        with (
            _lock,
            llvm_releases.create_context() as context,
            llvm.parse_assembly(text, context) as module,
        ):
            module.triple = self._machine.triple
            module.data_layout = str(self._machine.target_data)
            module.verify()
            llvm_releases.tidy(module, self._machine)
            return bytes(self._machine.emit_object(module))

    def runtime_image(self) -> bytes:
        return self.cached("runtime", lambda: self.compile(str(runtime_module(self._system))))

    def load_kernel(self, image: bytes) -> Any:
        """A library whose item ``kernel`` is the function's address, for as long as it lives."""
        with _lock:
            runtime = self._runtime()
            imports = {name: runtime[name] for name in _RUNTIME_EXPORTS}
            return self._loader.load(image, ("kernel",), imports)

    def _runtime(self) -> Any:
        with _lock:
            if self._loaded_runtime is None:
                self._loaded_runtime = self._loader.load(self.runtime_image(), _RUNTIME_EXPORTS, {})
            return self._loaded_runtime


def _engine_digest() -> str:
    digest = hashlib.sha256()
    for package in ("assembly", "ptx"):
        for path in sorted((Path(__file__).parents[2] / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def host_compiler() -> Compiler:
    with _lock:
        return _host_compiler()


@functools.cache
def _host_compiler() -> Compiler:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm_releases.bound_register_allocation()
    return Compiler(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
