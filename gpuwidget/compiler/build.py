"""Compile a source once, and explain its errors on the user's lines."""

from __future__ import annotations

import dataclasses
import json
import os
import re
from collections.abc import Sequence

from gpuwidget.compiler.cache import DiskCache
from gpuwidget.compiler.headers import own_identity
from gpuwidget.compiler.hints import OLD_VOTES, hints_for
from gpuwidget.compiler.returns import mark_returns
from gpuwidget.compiler.sources import SOURCE_NAME, Source, text_source
from gpuwidget.compiler.toolchain import Binary, RejectedSource
from gpuwidget.compiler.unset_reads import note_unset_reads
from gpuwidget.compiler.workspace import Workspace, workspace
from gpuwidget.errors import CompileError

_ERROR_LINE = re.compile(rf"^{re.escape(SOURCE_NAME)}\((\d+)\): (?:catastrophic )?error", re.M)
_INCLUDED = re.compile(r'include[ \t(]*(?:["<]([^">\n]*)[">])?')
_VOTE_WITHOUT_MASK = re.compile(rb"\bvote\.(?:all|any|ballot)\.")
_OLD_VOTES = ("__all", "__any", "__ballot")

_cache = DiskCache("kernels")


def build(
    source: Source | str,
    architecture: str,
    *,
    options: Sequence[str] = (),
    expressions: Sequence[str] = (),
    debug: bool = False,
) -> Binary:
    """Compile CUDA C++, with line information.

    Parameters
    ----------
    architecture
        ``compute_80`` and the like give PTX; ``sm_80`` and the like give what a card
        loads, which from NVRTC is a CUBIN.
    options
        More than the source has, as NVRTC spells them.
    expressions
        Template instances to build, such as ``reduce<float, 256>``.
    debug
        Build for the inspector: without optimisation, and with the names and types of variables.
    """
    source = text_source(source) if isinstance(source, str) else source
    if "\0" in source.text:
        line = source.text.count("\n", 0, source.text.index("\0")) + 1
        raise CompileError(
            f"Line {line} of the source holds a NUL character, where the compiler would stop "
            r"reading. To write C's '\0' in Python, use a raw string.",
            (line,),
        )
    flags = ["--device-debug" if debug else "--generate-line-info", *options]
    try:
        binary = _Build(source, architecture, flags, expressions, debug).run()
    except RejectedSource as rejection:
        log = str(rejection).strip()
        lines = sorted({int(line) for line in _ERROR_LINE.findall(log)})
        message = "\n\n".join(
            [log.replace(SOURCE_NAME, source.name), *hints_for(log, source.compiler)]
        )
        raise CompileError(message, tuple(lines)) from None
    return dataclasses.replace(binary, log=binary.log.replace(SOURCE_NAME, source.name))


@dataclasses.dataclass
class _Build:
    source: Source
    architecture: str
    flags: list[str]
    expressions: Sequence[str]
    debug: bool

    def run(self) -> Binary:
        with workspace(self.source, self.architecture) as files:
            options = self.source.options
            recipe = self.architecture, self.flags, [*self.expressions], options.macros
            inputs = self.source.code, options.others, self._included(files)
            key = repr((files.toolchain.identity(), own_identity(), recipe, inputs))
            if self._is_overtaken(files):
                return self.run()
            if entry := _cache.get(key):
                description, _, image = entry.partition(b"\n")
                return Binary(image, *json.loads(description))
            binary = self._compile(files)
        if self._is_overtaken(files):
            return self.run()
        _cache.put(key, json.dumps([binary.symbols, binary.log]).encode() + b"\n" + binary.image)
        return binary

    def _is_overtaken(self, files: Workspace) -> bool:
        """Whether the headers on the disk turned out not to be the source's."""
        return not files.reads_copies and self.source.headers.differ_from_disk

    def _included(self, files: Workspace) -> object:
        """What the compiler finds when it follows the includes. The source keeps the headers."""
        kept = self.source.headers
        expansion = files.expand(self.flags) if _may_read_own_headers(self.source) else None
        paths = files.own_headers(expansion) if expansion else []
        kept.keep((self.architecture, self.debug), paths)
        return expansion and (expansion.text, expansion.log, [*map(kept.files.get, paths)])

    def _compile(self, files: Workspace) -> Binary:
        binary = files.compile(self.flags, self.expressions)
        if not self.architecture.startswith("compute_"):
            return binary
        if _VOTE_WITHOUT_MASK.search(binary.image):
            # Only the assembler refuses these, and PTX has not been through it.
            tokens = files.expand(self.flags).tokens({SOURCE_NAME})
            lines = sorted({token.line for token in tokens if token.text in _OLD_VOTES})
            place = "".join(f"{self.source.name}({line}): " for line in lines[:1])
            raise CompileError(f"{place}error: {OLD_VOTES}", tuple(lines))
        if self.debug:
            ptx = binary.image.decode(errors="replace")
            ptx = mark_returns(ptx, files.expand(self.flags), self.source.folder)
            return dataclasses.replace(binary, image=note_unset_reads(ptx, binary.log).encode())
        return binary


def _may_read_own_headers(source: Source) -> bool:
    """Errs towards yes. It only spares the preprocessor, which is slow on large libraries."""
    if source.options.folders or source.options.headers or source.headers.files:
        return True
    names = _INCLUDED.findall(" ".join([source.code.replace("\\\n", ""), *source.options.macros]))
    return any(not name or os.path.lexists(source.folder / name) for name in names)
