"""The variables inside a source's functions: where a debug build keeps them, and their types."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gpuwidget.compiler import cpp_types
from gpuwidget.compiler.build import build
from gpuwidget.compiler.dwarf import DebugInfo, Entry, text_of, type_of, value_of
from gpuwidget.compiler.expansion import Token
from gpuwidget.compiler.outline import walk
from gpuwidget.compiler.own_code import OwnCode
from gpuwidget.compiler.signature import Recipe
from gpuwidget.dtypes import DType
from gpuwidget.errors import CompileError

# After the frame's address comes DW_OP_plus_uconst, with seven bits of the offset in each byte.
_OFFSET_START = 10
_STORAGE = ("__shared__", "__device__", "static")


class Declared(NamedTuple):
    name: str
    layout: DType
    symbol: str | None
    """Its own, or that of its function's frame; None if it is in a register."""
    offset: int
    function: str
    """The symbol of the function that it is in, if any."""
    line: int
    registers: frozenset[str]


@functools.lru_cache(maxsize=8)
def variables_in(debug_ptx: str) -> list[Declared]:
    info, found = DebugInfo(debug_ptx), []
    pending = [(entry, "") for entry in info.declarations()]
    while pending:
        entry, function = pending.pop()
        if entry.tag in ("DW_TAG_subprogram", "DW_TAG_lexical_block"):
            function = symbol_of_function(entry) or function
            pending += ((child, function) for child in entry.iter_children())
        elif entry.tag == "DW_TAG_variable" and (name := text_of(entry, "name")):
            symbol = info.symbol_of_variable(entry)
            digits = value_of(entry, "location")[_OFFSET_START:] if symbol else []
            offset = sum((byte & 0x7F) << 7 * at for at, byte in enumerate(digits))
            layout, line = cpp_types.layout_of(type_of(entry)), value_of(entry, "decl_line") or 0
            registers = frozenset(info.registers_of_variable(entry))
            found.append(Declared(name, layout, symbol, offset, function, line, registers))
    return found


def last_declared(declared: Iterable[Declared], name: str, line: int) -> Declared | None:
    """The variable that a name on that line most likely means."""
    before = (each for each in declared if each.name == name and each.line <= line)
    return max(before, key=lambda each: each.line, default=None)


def symbol_of_function(entry: Entry) -> str:
    """A member function may have it only in its declaration."""
    own = text_of(entry, "MIPS_linkage_name") or text_of(entry, "linkage_name")
    if own or "DW_AT_specification" not in entry.attributes:
        return own
    return symbol_of_function(entry.get_DIE_from_attribute("DW_AT_specification"))


@functools.lru_cache(maxsize=8)
def shared_variables_in(recipe: Recipe) -> list[Declared]:
    """A debug build leaves out a function's shared variables, so they are made local for one."""

    try:
        code = OwnCode(recipe.source)
        functions = [each for each in walk(code.declarations) if each.function]
        if not any(each.has("__shared__") for each in functions):
            return []
        for function in functions:
            function.head = [*_localised(function.head)]
        binary = build(code.source_of(), "compute_80", expressions=recipe.instances, debug=True)
    except CompileError:
        return []
    return variables_in(binary.image.decode(errors="replace"))


def _localised(tokens: list[Token]) -> Iterator[Token]:
    for _, group in itertools.groupby(tokens, lambda token: token.text in (";", "{", "}")):
        statement = [*group]
        words = {token.text for token in statement}
        is_static = "__shared__" in words and "extern" not in words
        yield from (each for each in statement if not (is_static and each.text in _STORAGE))
