"""nvcc's options, as Clang's passes and Zig's linker spell them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gpuwidget.compiler.clang.options import translated
from gpuwidget.errors import CompileError
from gpuwidget.programs.building.options import parse_command, takes_value

_OF_THE_PREPROCESSOR = ("-D", "-U", "-I", "-isystem", "-include", "-idirafter", "-iquote")
_FOR_BOTH_PASSES = (*_OF_THE_PREPROCESSOR, "-W", "-w", "-fmacro-prefix-map", "-pedantic")
_OLD_DIALECT = re.compile(r"(?:c|gnu)\+\+(?:98|03|0x|11|14)")
# These tune NVIDIA's own tools, or allow what Clang always allows.
_WITHOUT_EFFECT = re.compile(
    r"-?-(?:expt-[\w-]+|extended-lambda|Wno-deprecated-gpu-targets|forward-unknown-[\w-]+|t|threads"
    r"|Xcudafe|Xfatbin|Xnvlink|keep(?:-dir)?|v|verbose|res-usage|resource-usage|m|m64|g|debug|pg"
    r"|allow-unsupported-compiler|dlto|no-compress|src-in-ptx|source-in-ptx|Wreorder|Wall|Wextra"
    r")(?:=.*)?|-t\d+|-Werror=(?!all-warnings).*"
)


@dataclass
class Flags:
    shared: list[str] = field(default_factory=list)
    host: list[str] = field(default_factory=list)
    device: list[str] = field(default_factory=list)
    linker: list[str] = field(default_factory=list)
    dialect: str = "gnu++17"
    asks_for_openmp: bool = False


def clang_flags(words: Iterable[str], flags: Flags | None = None) -> Flags:
    """`words` are those that `Options` passes on."""
    flags, rest = flags or Flags(), iter(words)
    for word in rest:
        value = next(rest) if takes_value(word) else ""
        if word in _OF_THE_PREPROCESSOR:
            # A folder's name may have a comma, and a list of folders has too.
            items = [value] if Path(value).exists() else value.split(",")
            flags.shared += [part for item in items for part in (word, item)]
        elif word.startswith(("-D", "-U")):
            flags.shared += [word[:2] + item for item in _items(word[2:])]
        elif re.fullmatch(r"-O\w?", word):
            flags.host.append(word + value)
        elif word == "-std":
            _set_dialect(flags, value.replace("c++", "gnu++"))
        elif word == "-Xcompiler":
            _add_hosts(flags, [part for item in _items(value) for part in _words(item)])
        elif word == "-Xlinker":
            flags.linker.append(f"-Wl,{value}")
        elif word == "-optf":
            text = " ".join(Path(path).read_text("utf-8") for path in value.split(","))
            clang_flags(parse_command(shlex.split(text)).passed_on, flags)
        elif word == "-default-stream":
            macros = ["-D__GW_PER_THREAD", "-DCUDA_API_PER_THREAD_DEFAULT_STREAM=1"]
            flags.shared += macros * (value == "per-thread")
        else:
            _add_other(flags, f"{word}={value}" if value else word)
    return flags


def _items(value: str) -> list[str]:
    return [item.replace("\\,", ",") for item in re.split(r"(?<!\\),", value)]


def _words(item: str) -> list[str]:
    return [item] if item.startswith("-fmacro-prefix-map") else item.replace('"', " ").split()


def _set_dialect(flags: Flags, name: str) -> None:
    """The device's headers need C++17."""
    if "++" in name and not _OLD_DIALECT.fullmatch(name):
        flags.dialect = name


def _add_hosts(flags: Flags, words: list[str]) -> None:
    rest = iter(words)
    for word in rest:
        if word.startswith("-fopenmp"):
            flags.asks_for_openmp = True
            flags.shared.append("-D_OPENMP=201511")
        elif word.startswith("-std="):
            _set_dialect(flags, word.removeprefix("-std="))
        elif word.startswith(("-Wl,", "-l", "-L")) or word == "-rdynamic":
            flags.linker.append(word)
        elif word.startswith(_FOR_BOTH_PASSES):
            flags.shared += [word, next(rest, "")] if word in _OF_THE_PREPROCESSOR else [word]
        elif word not in ("-pthread", "-fPIC", "-fpic"):
            flags.host.append(word)


def _add_other(flags: Flags, option: str) -> None:
    if _WITHOUT_EFFECT.fullmatch(option):
        return
    spelt = [*translated([option])]
    if option.startswith(("-w", "--disable-warnings", "-Werror", "-ftemplate-depth")):
        flags.shared += spelt
    elif spelt != [option]:
        flags.device += spelt
    else:
        raise CompileError(
            f"{option} is not an option that gpuwidget can give Clang in nvcc's place. Leave it "
            f"out, or if it is for the host's compiler, write -Xcompiler {option}."
        )
