"""A folder that programs are linked to and run with, in place of a toolkit's libraries.

``lib64`` has what a linker needs. ``run`` has the same with the absent calls too, which start
Python if the process has none; only Linux has those two sets. ``include`` is the real toolkit's,
or under Clang our own, and ``numerics`` has the headers of cuBLAS and its like, for where that
lacks them.
"""

from __future__ import annotations

import json
import pickle
import shlex
import shutil
import sys
import sysconfig
from functools import partial
from pathlib import Path

from gpuwidget import libraries
from gpuwidget.libraries.api import Api
from gpuwidget.libraries.elf import shared_library
from gpuwidget.libraries.files import library_files
from gpuwidget.libraries.loading import api_in, own_api
from gpuwidget.programs.building import clang_headers, inputs
from gpuwidget.programs.building.folders import cached_folder
from gpuwidget.programs.building.own_libraries import build_library, run_all
from gpuwidget.programs.building.targets import LIBRARY_SUFFIXES
from gpuwidget.programs.building.toolchain import ClangToolchain, Toolchain

NUMERICAL_HEADERS = "numerics"
FORWARDERS = "forwarders.o"
"""Under Clang, it does what --wrap does."""

# The allocators whose blocks the bridge remembers: C's, and new and delete.
WRAPPED = ["malloc", "calloc", "realloc", "free"]
WRAPPED += ["_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"]
# And the calls with which a program could take SIGSEGV from the bridge.
WRAPPED += ["sigaction", "signal", "__sysv_signal", "sigprocmask", "pthread_sigmask"]

_FOLDER = Path(__file__).parent
_LIBRARY_STEM, _BOOT_NAME, _API_NAME = "libgpuwidget_bridge", "libgpuwidget_boot.so", "api"


def get_bridge(toolchain: Toolchain) -> Path:
    own = [*_FOLDER.glob("b[or]*.*"), *_FOLDER.glob("own_*"), Path(clang_headers.__file__)]
    own += [*Path(libraries.__file__).parent.rglob("*.[pc][yu]"), *clang_headers.sources()]
    maker = toolchain.identity if isinstance(toolchain, ClangToolchain) else toolchain.version
    key = toolchain.program, maker, sys.executable, [*map(inputs.digest, sorted(own))]
    return cached_folder(key, _API_NAME, partial(_build, toolchain))


def library_in(bridge: Path) -> Path:
    """bridge.cpp's."""
    files = (bridge / "run" / (_LIBRARY_STEM + suffix) for suffix in LIBRARY_SUFFIXES.values())
    return next(filter(Path.exists, files))


def api_of(bridge: Path) -> Api:
    api: Api = pickle.loads((bridge / _API_NAME).read_bytes())
    return api


def header_options(bridge: Path) -> list[str]:
    """NVIDIA's own headers come first, where they are installed."""
    return ["-Xcompiler", f"-idirafter,{shlex.quote(str(bridge / NUMERICAL_HEADERS))}"]


def boot_defines(module: str) -> str:
    """The start of a C file that includes boot.c."""
    library = Path(*map(sysconfig.get_config_var, ("LIBDIR", "INSTSONAME")))
    shared = library.with_name(f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0")
    texts = {"LIBPYTHON": str(shared) if shared.exists() else shared.name}
    texts |= {"PYTHON": sys.executable, "MODULE": module}
    lines = [
        f"#define {name} {json.dumps(text, ensure_ascii=False)}" for name, text in texts.items()
    ]
    return "\n".join([*lines, (_FOLDER / "boot.c").read_text("utf-8")])


def _build(toolchain: Toolchain, draft: Path, final: Path) -> None:
    run, scratch = draft / "run", draft / "scratch"
    for folder in (run, scratch):
        folder.mkdir()
    if isinstance(toolchain, ClangToolchain):
        target, api = toolchain.target, own_api()
        clang_headers.write(draft / "include", api)
        source = ["-fno-builtin", "-w", "-c", _FOLDER / "bridge_forwarders.c"]
        command = ["clang", *target.flags(is_cpp=False), "-O1", *source, "-o", draft / FORWARDERS]
        run_all(toolchain, [command], scratch)
        name, has_shell = _LIBRARY_STEM + target.library_suffix, target.system == "linux"
    else:
        (draft / "include").symlink_to(headers := _headers_of_nvcc(toolchain, scratch))
        api, name, has_shell = api_in([headers]), f"{_LIBRARY_STEM}.so", True
    build_library(toolchain, _FOLDER / "bridge.cpp", run / name, final / "run" / name, scratch)
    _add_numerical_headers(draft / NUMERICAL_HEADERS)
    if has_shell:
        _add_cudas_libraries(toolchain, api, draft, final)
        _add_numerical_libraries(toolchain, draft, final)
    shutil.rmtree(scratch)
    (draft / _API_NAME).write_bytes(pickle.dumps(api))


def _headers_of_nvcc(toolchain: Toolchain, scratch: Path) -> Path:
    (scratch / "empty.cu").touch()
    run_all(toolchain, [["-M", scratch / "empty.cu", "-o", scratch / "rule"]], scratch)
    read = inputs.read_rule(scratch / "rule")
    return next(path.parent.resolve() for path in read if path.name == "cuda_runtime.h")


def _add_cudas_libraries(toolchain: Toolchain, api: Api, draft: Path, final: Path) -> None:
    linked, run, scratch = (draft / name for name in ("lib64", "run", "scratch"))
    linked.mkdir()
    (scratch / "boot.c").write_text(boot_defines("gpuwidget.emulation.arrival"), "utf-8")
    boot = final / "run" / _BOOT_NAME
    build_library(toolchain, scratch / "boot.c", run / _BOOT_NAME, boot, scratch)
    for name, content in library_files(api, True, str(boot)).items():
        (run / name).write_bytes(content)
    for name, content in library_files(api, False).items():
        (linked / name).with_name(name.rpartition(".")[0]).write_bytes(content)
    # Makefiles name these too.
    (linked / "libcudart_static.a").write_text("INPUT(-lcudart)\n")
    (linked / "libcudadevrt.a").write_text("!<arch>\n")


def _add_numerical_headers(folder: Path) -> None:
    from gpuwidget.libraries.numerics.catalogue import LIBRARIES
    from gpuwidget.libraries.numerics.headers import header_text

    folder.mkdir()
    for library in LIBRARIES:
        for header in library.headers:
            if header.name:
                (folder / header.name).write_text(header_text(library, header), "utf-8")


def _add_numerical_libraries(toolchain: Toolchain, draft: Path, final: Path) -> None:
    """Each has its own copy of boot.c, so that only a program which links to it pays for it."""
    from gpuwidget.libraries.numerics import catalogue

    linked, scratch = draft / "lib64", draft / "scratch"
    (scratch / "boot.c").write_text(boot_defines(catalogue.__name__), "utf-8")
    needs = linked / "libcudart.so", final / "run"
    build_library(toolchain, scratch / "boot.c", scratch / "boot.so", None, scratch, needs)
    for library in catalogue.LIBRARIES:
        name, boot = catalogue.file_name(library), f"run/libgpuwidget_{library.name}_start.so"
        symbols = [routine.symbol for routine in library.routines]
        shutil.copyfile(scratch / "boot.so", draft / boot)
        (draft / "run" / name).write_bytes(shared_library(name, symbols, str(final / boot)))
        (linked / f"lib{library.name}.so").write_bytes(shared_library(name, symbols))
        (linked / f"lib{library.name}_static.a").write_text(f"INPUT(-l{library.name})\n")
