"""Put object code in executable memory. LLVM writes the pages, and only then makes them runnable.

A library is the addresses of its exports, by name. Its code goes when it does.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from llvmlite import binding as llvm

from gpuwidget.ptx.native.systems import System

_library_numbers = itertools.count()


class JitLinkLoader:
    """It takes position-independent code, which is the faster kind."""

    def __init__(self, triple: str, cpu: str, features: str) -> None:
        self.machine = llvm.Target.from_triple(triple).create_target_machine(
            cpu, features, opt=2, reloc="pic", codemodel="small"
        )
        self._jit: Any = None

    def load(self, image: bytes, exports: Sequence[str], imports: Mapping[str, int]) -> Any:
        self._jit = self._jit or llvm.create_lljit_compiler(use_jit_link=True)
        library = llvm.JITLibraryBuilder().add_object_img(image).add_current_process()
        for name, address in imports.items():
            library.import_symbol(name, address)
        for name in exports:
            library.export_symbol(name)
        return library.link(self._jit, f"library{next(_library_numbers)}")


class McJitLoader:
    """llvmlite has no JITLink on Windows, and tests none on macOS. Numba loads its code this way.

    The C library may lie any distance away, so the code is built for the JIT's own code model.
    """

    def __init__(self, triple: str, cpu: str, features: str) -> None:
        self._triple, self._cpu, self._features = triple, cpu, features
        self.machine = self._new_machine()

    def _new_machine(self) -> Any:
        relocations = "static" if self._triple.startswith("x86") else "default"
        return llvm.Target.from_triple(self._triple).create_target_machine(
            self._cpu, self._features, opt=2, reloc=relocations, codemodel="jitdefault", jit=True
        )

    def load(self, image: bytes, exports: Sequence[str], imports: Mapping[str, int]) -> Any:
        # An engine owns its machine and its module, and frees no code until it goes itself.
        machine = self._new_machine()
        declared = llvm.parse_assembly("\n".join(f"declare void @{name}()" for name in imports))
        declared.triple = machine.triple
        engine = llvm.create_mcjit_compiler(declared, machine)
        for name, address in imports.items():
            engine.add_global_mapping(declared.get_function(name), address)
        engine.add_object_file(llvm.ObjectFileRef.from_data(image))
        engine.finalize_object()
        return _EngineLibrary(engine, exports)


class _EngineLibrary(dict[str, int]):
    def __init__(self, engine: Any, exports: Sequence[str]) -> None:
        super().__init__((name, engine.get_function_address(name)) for name in exports)
        self._engine = engine


def loader_for(triple: str, cpu: str, features: str) -> JitLinkLoader | McJitLoader:
    kind = JitLinkLoader if System.of(triple) is System.LINUX else McJitLoader
    return kind(triple, cpu, features)
