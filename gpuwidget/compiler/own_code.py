"""The user's own part of a source, as the preprocessor gives it, to ask questions of."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from gpuwidget.compiler.expansion import Expansion, Token, render
from gpuwidget.compiler.kept_headers import KeptHeaders
from gpuwidget.compiler.outline import Declaration, outline, tokens_of, walk
from gpuwidget.compiler.sources import Source
from gpuwidget.compiler.toolchain import RejectedSource
from gpuwidget.compiler.workspace import workspace
from gpuwidget.errors import CompileError

# In tokens, between `__global__` and the name, or between `main` and its body.
_LONGEST_HEAD = 200
_MISSING = re.compile(r'cannot open source file "(.+)"$', re.M)
_ERROR_DIRECTIVE = re.compile(r"^([ \t]*#[ \t]*)error\b", re.M)
_HOST_PASS = "#undef __CUDA_ARCH__\n#undef __CUDACC_RTC__\n#define __linux__ 1\n#line 1\n"


class OwnCode:
    """It need not compile.

    It is first read without the libraries that it includes, which is quick and takes any source.
    `read_with_libraries` then settles the macros and conditions that depend on them.
    """

    def __init__(self, source: Source, architecture: str = "compute_80") -> None:
        self._source, self._architecture = source, architecture
        # Without the libraries' macros, the source's own checks of them would end the reading.
        code = _ERROR_DIRECTIVE.sub(r"\1warning", source.code)
        options = source.options._replace(
            headers=(*(name for name in source.options.headers if Path(name).is_absolute()),),
            others=(*(word for word in source.options.others if "-std=" in word),),
        )
        self.declarations: list[Declaration] = []
        lenient = dataclasses.replace(source, rewritten=code, options=options)
        self.libraries = _missing(self._read(lenient, bare=True))
        """The headers that it includes and that are not the user's."""

    def read_with_libraries(self, but_for: Collection[str] = ()) -> bool:
        """Those that are absent leave `libraries`. False if an error cut the reading short."""
        expansion = self._read(self._source, bare=False, emptied=but_for)
        unread = {*but_for, *_missing(expansion)}
        self.libraries = [name for name in self.libraries if name not in unread]
        return "catastrophic error" not in expansion.log

    @property
    def kernel_names(self) -> set[str]:
        """Without namespaces. Templates count, and so do kernels that a missing brace swallows."""
        tokens = [*tokens_of(self.declarations)]
        starts = (at for at, token in enumerate(tokens) if token.text == "__global__")
        return {outline(tokens[at : at + _LONGEST_HEAD])[0].function for at in starts}

    def has_template(self, name: str) -> bool:
        declared = (each for each in walk(self.declarations) if each.function == name)
        return any(each.has("template") and each.has("__global__") for each in declared)

    def source_of(self, code: str | None = None, libraries: Sequence[str] | None = None) -> Source:
        """The source again, from the declarations as they are now, or else from `code`."""
        included = self.libraries if libraries is None else libraries
        includes = "".join(f"#include <{name}>\n" for name in included)
        code = render(tokens_of(self.declarations)) if code is None else code
        options = self._source.options._replace(headers=())
        return dataclasses.replace(
            self._source, rewritten=includes + code, options=options, headers=KeptHeaders()
        )

    def _read(self, source: Source, bare: bool, emptied: Collection[str] = ()) -> Expansion:
        try:
            with workspace(source, self._architecture, bare=bare, emptied=emptied) as files:
                expansion = files.expand()
                self.declarations = outline(expansion.tokens(files.own_names(expansion)))
        except RejectedSource as rejection:
            raise CompileError(str(rejection).strip()) from None
        return expansion


def _missing(expansion: Expansion) -> list[str]:
    return list(dict.fromkeys(_MISSING.findall(expansion.log)))


def has_main(source: Source) -> bool:
    """As far as can be told without the macros of the host's compiler and libraries."""
    code = OwnCode(dataclasses.replace(source, rewritten=_HOST_PASS + source.code))
    return defines_main([*tokens_of(code.declarations)])


def defines_main(tokens: Sequence[Token]) -> bool:
    """At any depth, since a brace may be missing above it."""
    is_for_device = False
    for at, token in enumerate(tokens):
        if token.text in (";", "{", "}", "__global__", "__device__"):
            is_for_device = token.text.startswith("__")
        elif token.text == "main" and not is_for_device:
            found = outline(tokens[at : at + _LONGEST_HEAD])[0]
            if found.function == "main" and found.has("{"):
                return True
    return False
