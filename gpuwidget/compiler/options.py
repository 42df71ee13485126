"""A user's options for kernels, which are often copied from an nvcc command."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gpuwidget.errors import CompileError

DEBUG_FLAGS = ("--device-debug", "-G")

_FOLDER = ("-I", "--include-path", "-isystem", "--system-include")
_HEADER = ("-include", "--pre-include")
_MACRO = ("-D", "--define-macro", "-U", "--undefine-macro")
_DIALECT = ("-std", "--std")
# These are about host code, linking or the output, and the device decides the architecture.
_WITHOUT_EFFECT = (
    *("-O", "--optimize", "-o", "--output-file", "-Xcompiler", "--compiler-options"),
    *("-arch", "--gpu-architecture", "-code", "--gpu-code", "-gencode", "--generate-code"),
    *("-L", "--library-path", "-Xlinker", "--linker-options", "-ccbin", "-cudart"),
    # It would cost the build that describes the kernels its names and types.
    *("-dopt", "--dopt"),
)
_SWITCH_WITHOUT_EFFECT = re.compile(
    r"-O\d|-g|--?run|-m64|-l\w+|-L.+|-Wno-deprecated-gpu-targets|--generate-line-info"
    r"|--?(?:expt-)?(?:relaxed-constexpr|extended-lambda)"
)
_FOR_ANOTHER_TOOL = ("-Xptxas", "--ptxas-options")
_VALUED = {*_FOLDER, *_HEADER, *_MACRO, *_DIALECT, *_WITHOUT_EFFECT, *_FOR_ANOTHER_TOOL}


def shell_words(text: str, *, keeps_backslashes: bool = os.sep == "\\") -> list[str]:
    """On Windows a backslash is a part of a path, and escapes nothing."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters = True, ""
    words.escape = "" if keeps_backslashes else "\\"
    return list(words)


class Options(NamedTuple):
    folders: tuple[Path, ...] = ()
    headers: tuple[str, ...] = ()
    """To include before the source."""
    macros: tuple[str, ...] = ()
    others: tuple[str, ...] = ()


def sort_options(words: Iterable[str], current_folder: Path) -> Options:
    folders, headers, macros, others = [], [], [], []
    rest = iter(words)
    for word in rest:
        name, value = _split(word)
        if name not in _VALUED:
            others += [] if _SWITCH_WITHOUT_EFFECT.fullmatch(word) else [word]
        elif (value := next(rest, None) if value is None else value) is None:
            raise CompileError(f"The option {word} needs a value.")
        elif name in _FOLDER:
            folders.append(current_folder / value)
        elif name in _HEADER:
            path = current_folder / value
            headers.append(str(path) if path.is_file() else value)
        elif name in _MACRO:
            macros.append(f"-{name.lstrip('-')[0].upper()}{value}")
        elif name not in _WITHOUT_EFFECT:
            others.append(f"{name}={value}")
    return Options((*folders,), (*headers,), (*macros,), (*others,))


def _split(word: str) -> tuple[str, str | None]:
    name, equals, value = word.partition("=")
    if name not in _VALUED and word.startswith(("-I", "-D", "-U")):
        return word[:2], word[2:]
    return name, value if equals else None
