"""The marked build of a kernel, from a module's source or from a whole program's."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gpuwidget.compiler import SOURCE_NAME, Source, build
from gpuwidget.compiler.declarations import read_declarations
from gpuwidget.compiler.expansion import find_file, render
from gpuwidget.compiler.host_code import without_host_code
from gpuwidget.compiler.outline import Declaration, tokens_of, walk
from gpuwidget.compiler.own_code import OwnCode
from gpuwidget.compiler.signature import Recipe
from gpuwidget.compiler.source_lines import SourceLines
from gpuwidget.debugger.source.marking import marked
from gpuwidget.debugger.source.statements import Marks
from gpuwidget.errors import CompileError
from gpuwidget.ptx import Replay
from gpuwidget.ptx.tracing import MARKERS

_ARCHITECTURE = "compute_80"


class MarkedBuild(NamedTuple):
    ptx: str
    kernels: set[str]
    """Their symbols."""
    symbols: dict[str, str]
    """The same by name, for those whose symbol differs from build to build."""
    marks: Marks
    """Their lines count through `source`."""
    source: SourceLines
    unmarked: list[str]
    """The functions that did not compile with markers."""


def marked_build(replay: Replay) -> tuple[MarkedBuild, str]:
    """With the kernel's symbol in it."""
    signature = replay.signature
    if not (signature and replay.has_source):
        raise ValueError(
            f"{signature.name if signature else 'This kernel'} did not come from CUDA C++ that "
            "gpuwidget compiled, and the debugger needs that source. Put the kernel in a %%cuda "
            "cell, or give it to gw.compile."
        )
    name, symbol, recipe = signature.name, signature.symbol, signature.recipe
    built = _of_module(recipe) if recipe else _of_program(name, replay.source)
    return built, symbol if symbol in built.kernels else built.symbols[name]


@functools.lru_cache(maxsize=8)
def _of_module(recipe: Recipe) -> MarkedBuild:
    source = recipe.source
    headers = {
        path: data.decode("utf-8-sig", "replace") for path, data in source.headers.files.items()
    }
    texts = [(source.name, source.text), *((path.name, text) for path, text in headers.items())]
    listing = SourceLines([(name, text.split("\n")) for name, text in texts])
    return _build(recipe, listing, source.name)


def _of_program(kernel: str, listing: SourceLines) -> MarkedBuild:
    """Each file that may hold the kernel is built without its host code, as `gw.compile` would."""
    assert listing.options
    short = kernel.partition("<")[0].rpartition("::")[2]
    files = sorted(listing.files, key=lambda file: not file[0].endswith(".cu"))
    cause = ""
    with tempfile.TemporaryDirectory(prefix="gpuwidget-") as folder:
        for name, lines in files:
            Path(folder, name).write_text("\n".join(lines), "utf-8")
        for name, lines in files:
            whole = Source("\n".join(lines), listing.options, Path(folder), name)
            if short not in OwnCode(whole).kernel_names:
                continue
            for source in without_host_code(whole, _ARCHITECTURE):
                try:
                    built = _build(Recipe(source, (kernel,) * ("<" in kernel)), listing, name)
                except CompileError as error:
                    cause = f"\n\n{error}"
                else:
                    if kernel in built.symbols:
                        return built
    raise CompileError(
        f"The debugger builds {kernel} apart from the program's host code, and could not. Put the "
        f"kernel and the device functions that it calls in one file.{cause}"
    )


def _build(recipe: Recipe, listing: SourceLines, main: str) -> MarkedBuild:
    """A function that the markers break goes without them."""
    code = OwnCode(recipe.source, _ARCHITECTURE)
    code.read_with_libraries()
    functions = {each: each.head for each in walk(code.declarations) if _is_markable(each)}
    with_this, unmarked = {*_methods(code.declarations)}, []
    while True:
        marks = Marks()
        for each, head in functions.items():
            # Hundreds of nested statements are too deep for Python's stack.
            with contextlib.suppress(RecursionError):
                each.head = marked(head, marks, each in with_this)
        source = code.source_of(MARKERS + render(tokens_of(code.declarations)))
        try:
            binary = build(source, _ARCHITECTURE, expressions=recipe.instances, debug=True)
            break
        except CompileError as error:
            blamed = [f for f, head in functions.items() if _holds(f, error.lines)]
            if not blamed:
                raise
            for each in blamed:
                each.head = functions.pop(each)
                unmarked.append(each.function)
    ptx = binary.image.decode(errors="replace")
    kernels = read_declarations(ptx, str).kernels
    symbols = {each.name: each.symbol for each in kernels} | binary.symbols
    _renumber(marks, listing, main)
    return MarkedBuild(ptx, {each.symbol for each in kernels}, symbols, marks, listing, unmarked)


def _is_markable(declaration: Declaration) -> bool:
    """A constant expression cannot call a marker."""
    words = [token.text for token in declaration.head]
    head = {*itertools.takewhile(lambda word: word != "{", words)}
    is_for_device = not head.isdisjoint(("__global__", "__device__"))
    is_constant = not head.isdisjoint(("constexpr", "consteval"))
    return bool(declaration.function) and words[-1] == "}" and is_for_device and not is_constant


def _methods(declarations: list[Declaration]) -> Iterator[Declaration]:
    """The functions that have a `this`, inside their classes and outside."""
    declared = set()
    for scope in walk(declarations):
        words = [token.text for token in scope.head]
        if scope.has("struct", "class", "union") and not scope.function:
            for member in scope.members:
                head = itertools.takewhile(lambda token: token.text != "(", member.head)
                if {"static", "friend", "new", "delete"}.isdisjoint(each.text for each in head):
                    declared |= {(word, member.function) for word in words}
                    yield member
        elif scope.function:
            start = [*itertools.takewhile(lambda word: word != "{", words)]
            owners = (
                _last_name(start[:at])
                for at in range(len(start))
                if start[at : at + 3] == [":", ":", scope.function]
            )
            yield from [scope] * ((next(owners, ""), scope.function) in declared)


def _last_name(words: list[str]) -> str:
    """Before any template arguments."""
    depth = 0
    for word in reversed(words):
        depth += (word == ">") - (word == "<")
        if not depth and word != "<":
            return word
    return ""


def _holds(function: Declaration, lines: tuple[int, ...]) -> bool:
    return any(token.file == SOURCE_NAME and token.line in lines for token in function.head)


def _renumber(marks: Marks, listing: SourceLines, main: str) -> None:
    before = itertools.accumulate((len(lines) for _, lines in listing.files), initial=0)
    starts = dict(reversed([*zip((name for name, _ in listing.files), before, strict=False)]))
    for number, each in enumerate(marks.statements):
        name = main if each.file == SOURCE_NAME else Path(find_file(each.file) or each.file).name
        start = starts.get(name, 0)
        lines = range(start + each.lines.start, start + each.lines.stop)
        marks.statements[number] = dataclasses.replace(each, file=name, lines=lines)
