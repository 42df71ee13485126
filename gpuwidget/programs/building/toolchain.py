"""Find nvcc and a host compiler, or else Clang, and run them."""

from __future__ import annotations

import atexit
import contextlib
import functools
import hashlib
import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import IO, NamedTuple

from gpuwidget.compiler.cache import cache_directory
from gpuwidget.compiler.choice import VARIABLE, asked_compiler
from gpuwidget.compiler.clang import wheel
from gpuwidget.compiler.headers import own_identity
from gpuwidget.errors import INSTALL_CLANG, CompileError
from gpuwidget.programs.building.targets import Target, own_target
from gpuwidget.ptx import usable_cores

INSTALL_EXTRA = (
    "install gpuwidget with its programs extra: `pip install '.[programs]'` in its folder"
)

OWN_TOOLS_MARK = ".gpuwidget"
"""A file beside the nvcc that stands in for the real one."""

_OLDEST_RELEASE = 12
_ENVIRONMENT = (
    *("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"),
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
)


class Outcome(NamedTuple):
    succeeded: bool
    log: str


@dataclass(frozen=True)
class Toolchain:
    program: str
    """nvcc, or Zig, whose commands are Clang and the linkers."""
    version: str
    own_options: tuple[str, ...]
    identity: str
    """Changes whenever the same command might build something else."""

    def _environment(self, scratch: Path) -> dict[str, str]:
        # Messages are read by pattern, and a killed compiler cannot remove its temporary files.
        return os.environ | {"LC_ALL": "C", "TMPDIR": str(scratch)}

    def run(self, commands: Sequence[Sequence[str]], scratch: Path) -> list[Outcome]:
        """Run it with each list of arguments, side by side. Ctrl-C leaves nothing running."""
        environment = self._environment(scratch)
        running: deque[tuple[subprocess.Popen[bytes], IO[bytes]]] = deque()
        outcomes = []

        def finish_oldest() -> None:
            process, log = running[0]
            status = process.wait()
            running.popleft()
            log.seek(0)
            outcomes.append(Outcome(status == 0, log.read().decode(errors="replace")))

        with contextlib.ExitStack() as logs:
            try:
                for arguments in commands:
                    if len(running) == usable_cores():
                        finish_oldest()
                    log = logs.enter_context(tempfile.TemporaryFile(dir=scratch))
                    process = subprocess.Popen(
                        [self.program, *self.own_options, *arguments],
                        stdin=subprocess.DEVNULL,
                        stdout=log,
                        stderr=log,
                        env=environment,
                        start_new_session=True,
                    )
                    running.append((process, log))
                while running:
                    finish_oldest()
            finally:
                for process, _ in running:
                    end_group(process)
        return outcomes


@dataclass(frozen=True)
class ClangToolchain(Toolchain):
    target: Target

    @classmethod
    def of(cls, target: Target) -> ClangToolchain:
        zig, version = str(wheel.executable()), wheel.release()
        return cls(zig, version, (), repr((zig, version, target, own_identity())), target)

    @property
    def cache(self) -> Path:
        """Where Zig keeps the C and C++ libraries, which it builds when they are first linked."""
        # Two copies of Zig in one folder would each build again what the other had built.
        name = hashlib.sha256(repr((self.program, self.version)).encode()).hexdigest()[:16]
        folder = cache_directory().absolute() / "zig" / name
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder if os.access(folder, os.W_OK) else _spare_folder()

    def linking(self, is_cpp: bool) -> list[str]:
        """The start of a command. Without -g, Zig would strip what it links."""
        return ["c++" if is_cpp else "cc", "-target", self.target.for_zig, "-O2", "-g"]

    def _environment(self, scratch: Path) -> dict[str, str]:
        # The system's headers are not those of the libraries that Zig links.
        kept = {k: v for k, v in super()._environment(scratch).items() if k not in _ENVIRONMENT}
        return kept | {"ZIG_GLOBAL_CACHE_DIR": str(self.cache), "ZIG_LOCAL_CACHE_DIR": str(scratch)}


@functools.cache
def _spare_folder() -> Path:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="gpuwidget-"), True)
    return Path(folder)


def end_group(leader: subprocess.Popen[bytes]) -> None:
    """Kill a process that leads a session, and but for Windows all that it started."""
    if sys.platform == "win32":
        leader.kill()
    else:
        # macOS refuses to signal a group whose members have all ended.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()


def find_toolchain(host_compiler: str | None, driver_release: int | None) -> Toolchain:
    """`driver_release` is the newest major release of CUDA that the card runs, if there is one."""
    asked, is_for_card = asked_compiler(), driver_release is not None
    if is_for_card and (asked == "clang" or sys.platform != "linux"):
        raise CompileError(
            "A whole program for a card needs NVIDIA's runtime, and so nvcc, on Linux or in WSL, "
            f"with {VARIABLE} unset. To run it on the virtual GPU, set GPUWIDGET_BACKEND=virtual."
        )
    is_named = asked == "nvrtc" or is_for_card or os.environ.get("GPUWIDGET_NVCC")
    if asked != "clang":
        try:
            return _with_nvcc(host_compiler, driver_release)
        except CompileError as error:
            if is_named:
                raise
            if not importlib.util.find_spec("ziglang"):
                raise CompileError(f"{error} Or let Clang build it. {INSTALL_CLANG}") from None
    return ClangToolchain.of(own_target())


def _with_nvcc(host_compiler: str | None, driver_release: int | None) -> Toolchain:
    if sys.platform != "linux":
        raise CompileError("gpuwidget builds with nvcc on Linux only, which includes WSL.")
    in_wheel = [*_in_wheel()]
    nvcc, version = _find_nvcc(in_wheel, driver_release)
    named = host_compiler or os.environ.get("NVCC_CCBIN") or "g++"
    compiler = shutil.which(f"{named}/g++" if Path(named).is_dir() else named)
    if compiler is None:
        raise CompileError(
            f"nvcc needs a C++ compiler for the host code, and {named} was not found. "
            "Install one with `sudo apt install g++` or `sudo dnf install gcc-c++`, or name "
            "another with -ccbin."
        )
    settings = [os.environ.get(name) for name in _ENVIRONMENT]
    identity = repr((nvcc, version, compiler, Path(compiler).stat().st_mtime_ns, settings))
    options = ["-ccbin", host_compiler] if host_compiler else []
    if nvcc in in_wheel:
        # Installing PyTorch can lower the runtime's wheel alone, within one major release.
        options.append("-DCCCL_DISABLE_CTK_COMPATIBILITY_CHECK")
    return Toolchain(nvcc, version, tuple(options), identity)


def _find_nvcc(in_wheel: list[str], driver_release: int | None) -> tuple[str, str]:
    if chosen := os.environ.get("GPUWIDGET_NVCC"):
        if not shutil.which(chosen):
            raise CompileError(
                f"GPUWIDGET_NVCC is {chosen!r}, which is not a program. Set it to the path of "
                "nvcc, or unset it."
            )
        places = [chosen]
    elif driver_release is None:
        places = [*in_wheel, *_in_toolkit()]
    else:
        # A toolkit brings cuBLAS and the other libraries, which a card can use.
        places = [*_in_toolkit(), *in_wheel]

    unfit = ""
    for nvcc in filter(None, map(shutil.which, places)):
        version = subprocess.run([nvcc, "--version"], capture_output=True, text=True).stdout
        release = int(found[1]) if (found := re.search(r"release (\d+)", version)) else 0
        if _OLDEST_RELEASE <= release <= (driver_release or release):
            return nvcc, version
        unfit = f"{nvcc} is from CUDA {release}" if release else f"{nvcc} gives no version"
        if release > _OLDEST_RELEASE:
            unfit += (
                f", but the card's driver runs CUDA {driver_release} at most. Update the driver, "
                f"or install the CUDA {driver_release} toolkit."
            )
        else:
            unfit += f", and CUDA {_OLDEST_RELEASE} or later is needed. To get it, {INSTALL_EXTRA}."
    raise CompileError(
        unfit
        or f"A program with main() needs nvcc, which was not found. To get it, {INSTALL_EXTRA}. "
        "An installed CUDA toolkit on PATH works too."
    )


def _in_wheel() -> Iterator[str]:
    for distribution in metadata.distributions(name="nvidia-cuda-nvcc"):
        yield from (str(file.locate()) for file in distribution.files or () if file.name == "nvcc")


def _in_toolkit() -> Iterator[str]:
    homes = os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"
    for folder in (*os.get_exec_path(), *(f"{home}/bin" for home in homes if home)):
        if not os.path.exists(Path(folder, OWN_TOOLS_MARK)):  # noqa: PTH110 (it never raises)
            yield str(Path(folder, "nvcc").absolute())
