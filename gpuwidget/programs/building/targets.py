"""The systems that Clang builds programs for, with the headers that its wheel has for each."""

from __future__ import annotations

import platform
import sys
from typing import NamedTuple

from gpuwidget.compiler.clang import wheel
from gpuwidget.errors import CompileError

LIBRARY_SUFFIXES = {"linux": ".so", "darwin": ".dylib", "win32": ".dll"}

_MACHINES = {"x86_64": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}
_GLIBC_MINOR, _MACOS = 28, "13.0"


class Target(NamedTuple):
    system: str
    """As in `sys.platform`."""
    machine: str

    @property
    def for_zig(self) -> str:
        names = {"linux": f"linux-gnu.2.{_GLIBC_MINOR}", "darwin": f"macos.{_MACOS}"}
        return f"{self.machine}-{names.get(self.system, 'windows-gnu')}"

    @property
    def triple(self) -> str:
        names = {"linux": "unknown-linux-gnu", "darwin": f"apple-macosx{_MACOS}"}
        return f"{self.machine}-{names.get(self.system, 'unknown-windows-gnu')}"

    @property
    def library_suffix(self) -> str:
        return LIBRARY_SUFFIXES[self.system]

    def flags(self, is_cpp: bool) -> list[str]:
        """They agree with those that Zig builds its C++ library with."""
        family = self.machine.removesuffix("_64")
        c_library, macros = {
            "linux": (
                [f"{family}-linux-gnu", "generic-glibc", f"{family}-linux-any", "any-linux-any"],
                [f"-D__GLIBC_MINOR__={_GLIBC_MINOR}"],
            ),
            "darwin": (["any-darwin-any"], []),
            "win32": (
                ["any-windows-any"],
                ["-D__MSVCRT_VERSION__=0xE00", "-D_WIN32_WINNT=0x0a00", "-D__CRT__NO_INLINE"],
            ),
        }[self.system]
        folders = ["libcxx/include", "libcxxabi/include"] * is_cpp + ["include"]
        folders += [*(f"libc/include/{name}" for name in c_library), "libunwind/include"]
        return [
            *(f"--target={self.triple}", "--no-default-config", "-nostdinc", *macros),
            *["-fPIC"] * (self.system != "win32"),
            *(each.replace("MUSL_LIBC=1", "MUSL_LIBC=0") for each in wheel.LIBCXX_MACROS),
            *(f"-isystem{wheel.executable().parent / 'lib' / folder}" for folder in folders),
        ]


def own_target() -> Target:
    machine = _MACHINES.get(platform.machine().lower())
    is_musl = sys.platform == "linux" and platform.libc_ver()[0] != "glibc"
    if machine is None or is_musl or sys.platform not in ("linux", "darwin", "win32"):
        raise CompileError(
            "Clang builds whole programs for Linux with glibc, macOS and Windows, on x86-64 and "
            f"ARM64, and this is {platform.platform()}. Use a container with one of those."
        )
    return Target(sys.platform, machine)
