"""Link a kernel so that each call of a mathematical function stands as one operation.

Inside, such a function juggles constants and infinities of its own. Its user only knows the
arguments and the result.
"""

from __future__ import annotations

import re

from gpuwidget.assembly.syntax import TYPE_BITS, Address, Body, Group, Operand, PtxFunction, Symbol
from gpuwidget.ptx.linker import Program, _Copy
from gpuwidget.ptx.tracing.nonfinite.operations import MAX_OPERANDS, is_float

CALLED = "called"
"""The pseudo-instruction that follows the call. It has the result, the name and the arguments."""

_HALF_TYPES = {
    "6__half": "f16",
    "7__half2": "f16x2",
    "13__nv_bfloat16": "bf16",
    "14__nv_bfloat162": "bf16x2",
}
_HALF_FUNCTION = re.compile(
    r"_ZL?\d+((?:__)?h2?(?:add|sub|mul|div|fma|rcp|r?sqrt|exp|log|sin|cos|tanh)(?:2|10)?"
    rf"(?:_rn|_sat|_relu|_approx)?)({'|'.join(_HALF_TYPES)})((?:S_)*)"
)
_MATHS_FUNCTION = re.compile(r"_Z(\d+)(\w+)")
_NUMBER_TYPES = {"f": "f32", "d": "f64", "i": "s32"}


class ProgramWithCalls(Program):
    def _call(
        self,
        callee: PtxFunction,
        results: list[list[Operand]],
        arguments: list[list[Operand]],
        caller: _Copy,
        at: int,
    ) -> None:
        name, types = self._describe(callee)
        if not types:
            super()._call(callee, results, arguments, caller, at)
            return
        # A pair of halves is passed by its address, and so is the place for such a result.
        is_indirect = not results
        target, *cells = (each[0] for each in (*results, *arguments))
        values = [self._temporary(TYPE_BITS[type_name]) for type_name in types]
        for value, cell in zip(values[1:], cells, strict=True):
            opcode, source = ("ld", Address(cell)) if is_indirect else ("mov", cell)
            self._emit(f"{opcode}.b{value.bits}", value, source, line=at)
        super()._call(callee, results, arguments, caller, at)
        result, operands = values[0], Group(tuple(values[1:]))
        opcode, place = ("ld", Address(target)) if is_indirect else ("mov", target)
        self._emit(f"{opcode}.b{result.bits}", result, place, line=at)
        self._emit(".".join([CALLED, *types]), result, Symbol(name), operands, line=at)
        self._emit(f"{'st' if is_indirect else 'mov'}.b{result.bits}", place, result, line=at)

    def _describe(self, function: PtxFunction) -> tuple[str, list[str]]:
        """Its name, and the types of its result and its parameters. No types for any other."""
        body = self._source.body(function)
        if match := _HALF_FUNCTION.fullmatch(function.name):
            is_users = any(each.line for each in body.instructions)
            count = 2 + len(match[3]) // len("S_")
            return match[1], [] if is_users else [_HALF_TYPES[match[2]]] * count
        # Under Clang, only the maths has no places in a source. Unlike libdevice, it is C++.
        is_clangs_maths = self._source.is_clangs and not body.has_locations
        if is_clangs_maths and (match := _MATHS_FUNCTION.fullmatch(function.name)):
            name, codes = match[2][: int(match[1])], match[2][int(match[1]) :]
            types = [_NUMBER_TYPES.get(code, "") for code in codes]
            floats = [each for each in types if each.startswith("f")]
            return name, [floats[0], *types] if floats and all(types) else []
        if body.has_locations or function.name.startswith("_Z"):
            return "", []
        result = _type_moved(body, "st", "func_retval0")
        if result not in ("f32", "f64"):
            return "", []
        loaded = (_type_moved(body, "ld", parameter.name) for parameter in function.parameters)
        types = [{"u32": "s32"}.get(each, each) for each in loaded]
        is_pure = {*types} <= {"f32", "f64", "s32"} and any(map(is_float, types))
        return function.name, [result, *types] if is_pure and len(types) <= MAX_OPERANDS else []


def _type_moved(body: Body, opcode: str, parameter: str) -> str:
    """The type as which a parameter is first loaded or stored whole; empty if it never is."""
    for each in body.instructions:
        is_whole = each.modifiers[:-1] == ["param"] and Address(Symbol(parameter)) in each.operands
        if each.opcode == opcode and is_whole:
            return each.modifiers[-1]
    return ""
