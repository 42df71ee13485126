"""Build gpuwidget's own shared libraries, which programs link to."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from gpuwidget.errors import CompileError
from gpuwidget.libraries.thunks import library_ir
from gpuwidget.programs.building.folders import cached_folder
from gpuwidget.programs.building.toolchain import ClangToolchain, Toolchain

_NVCC_SHARED = ["-shared", "-Xcompiler", "-fPIC,-O1", "-cudart", "none", "-cudadevrt", "none"]
_NVCC_SHARED += ["--no-device-link", "-ldl"]


def calls_library(toolchain: ClangToolchain, name: str, symbols: Sequence[str]) -> Path:
    """A library for any system, whose functions jump through a table that Python fills in."""
    file, code = f"libgpuwidget_{name}_calls{toolchain.target.library_suffix}", library_ir(symbols)
    key = toolchain.program, toolchain.version, toolchain.target, file, code
    return cached_folder(key, file, partial(_build_calls, toolchain, file, code)) / file


def _build_calls(toolchain: ClangToolchain, file: str, code: str, draft: Path, final: Path) -> None:
    (scratch := draft / "scratch").mkdir()
    (source := scratch / "calls.ll").write_text(code, "utf-8")
    build_library(toolchain, source, draft / file, final / file, scratch)
    shutil.rmtree(scratch)


def build_library(
    toolchain: Toolchain,
    source: Path,
    output: Path,
    known_as: Path | None,
    scratch: Path,
    needs: tuple[Path, Path] | None = None,
) -> None:
    """`known_as` is where it will be. `needs` is a library, and the folder to load that from."""
    linker = [f"-soname={known_as.name}"] if known_as else []
    linker += ["--no-as-needed", f"-rpath={needs[1]}"] if needs else []
    others = needs[:1] if needs else ()
    if not isinstance(toolchain, ClangToolchain):
        command = [*_NVCC_SHARED, source, "-Xlinker", ",".join(linker), "-o", output]
        command += [f"-L{needs[0].parent}", f"-l{needs[0].stem[3:]}"] if needs else []
        run_all(toolchain, [command], scratch)
        return
    target, made, is_cpp = toolchain.target, scratch / "library.o", source.suffix == ".cpp"
    flags = [*target.flags(is_cpp), "-O1", "-w", "-fno-exceptions", "-fasynchronous-unwind-tables"]
    run_all(
        toolchain, [["clang", *flags, "-DGPUWIDGET_FORWARDS", "-c", source, "-o", made]], scratch
    )
    if target.system != "linux":
        linker = [f"-install_name,{known_as}"] * (target.system == "darwin")
    words = [f"-Wl,{each.replace('=', ',', 1)}" for each in linker]
    words += ["-lunwind"] * (is_cpp and target.system == "linux")
    command = [*toolchain.linking(is_cpp=False), "-shared", *words, made, *others, "-o", output]
    run_all(toolchain, [command], scratch)


def run_all(toolchain: Toolchain, commands: Sequence[Sequence[object]], scratch: Path) -> None:
    for outcome in toolchain.run([[*map(str, each)] for each in commands], scratch):
        if not outcome.succeeded:
            raise CompileError(
                f"{toolchain.program} cannot build the virtual GPU's runtime. Check that it and "
                f"the host's C++ compiler work.\n\n{outcome.log}"
            )
