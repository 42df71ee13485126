"""Which functions a kernel can reach, and which of them cannot be inlined."""

from __future__ import annotations

import collections
import functools
from typing import NamedTuple

from gpuwidget.assembly.syntax import (
    Group,
    Instruction,
    Operand,
    PtxFunction,
    PtxVariable,
    Symbol,
    Unsupported,
    leaves,
)
from gpuwidget.ptx.analysis.graphs import components, postorder
from gpuwidget.ptx.parsed import ParsedPtx

# A function is kept in one place once its further copies would add this many instructions.
_MAX_COPIED_INSTRUCTIONS = 4000
_SHORT_INSTRUCTIONS = 200


class Call(NamedTuple):
    results: tuple[Operand, ...]
    target: Operand
    arguments: tuple[Operand, ...]
    prototype: str


def parse_call(instruction: Instruction) -> Call:
    operands = list(instruction.operands)
    first = operands.pop(0) if isinstance(operands[0], Group) else Group(())
    target, *rest = operands
    arguments = next((operand.items for operand in rest if isinstance(operand, Group)), ())
    prototype = next((operand.name for operand in rest if isinstance(operand, Symbol)), "")
    return Call(tuple(leaves(first)), target, arguments, prototype)


def _sizes(variables: list[PtxVariable]) -> list[int]:
    return [variable.nbytes for variable in variables]


class CallGraph:
    def __init__(self, source: ParsedPtx, kernel: PtxFunction) -> None:
        self._source = source
        self._callees: dict[str, list[str]] = {}
        self.symbols: dict[str, list[str]] = {}
        """The names that each function mentions."""
        names = postorder([kernel.name], self._visit)
        self.functions = [source.functions[name] for name in reversed(names)]
        self.recursive = {
            name
            for group in components(names, self._callees.__getitem__)
            for name in group
            if len(group) > 1 or name in self._callees[name]
        }
        self.may_be_plain = {
            name
            for name in self.recursive
            if len(self.recursive) == 1 and self._is_short_dispatcher(name)
        }
        """The one that is recursive, if only a pointer can lead back to it."""
        self.outlined: list[str] = []
        sites = collections.Counter(name for found in self._callees.values() for name in found)
        inlined_size: dict[str, int] = {}
        for name in names:
            size = len(source.body(source.functions[name]).instructions)
            size += sum(inlined_size.get(callee, 0) for callee in self._callees[name])
            is_large = (
                size > _SHORT_INSTRUCTIONS and size * (sites[name] - 1) > _MAX_COPIED_INSTRUCTIONS
            )
            if name in self.recursive or is_large:
                self.outlined.append(name)
            else:
                inlined_size[name] = size

    def targets(self, instruction: Instruction, within: PtxFunction) -> list[PtxFunction]:
        """The functions that a call may reach."""
        call = parse_call(instruction)
        if isinstance(call.target, Symbol):
            if call.target.name not in self._source.functions:
                raise Unsupported(f"the undeclared function `{call.target.name}`", instruction.line)
            return [self._source.functions[call.target.name]]
        prototype = self._source.body(within).prototypes.get(call.prototype)
        if prototype is None:
            raise Unsupported("an indirect call without a prototype", instruction.line)
        return [
            function
            for function in self._addressed
            if [_sizes(function.results), _sizes(function.parameters)] == [*map(_sizes, prototype)]
        ]

    def _is_short_dispatcher(self, name: str) -> bool:
        instructions = self._source.body(self._source.functions[name]).instructions
        targets = [parse_call(each).target for each in instructions if each.opcode == "call"]
        named = {target.name for target in targets if isinstance(target, Symbol)}
        return len(instructions) <= _SHORT_INSTRUCTIONS and named.isdisjoint(self.recursive)

    @functools.cached_property
    def _addressed(self) -> list[PtxFunction]:
        """Any kernel of the module may have made the pointer that this one calls."""
        return [f for f in self._source.addressed_functions if f.text and not f.is_kernel]

    def _visit(self, name: str) -> list[str]:
        function = self._source.functions[name]
        instructions = self._source.body(function).instructions
        operands = (leaf for i in instructions for item in i.operands for leaf in leaves(item))
        self.symbols[name] = [*dict.fromkeys(x.name for x in operands if isinstance(x, Symbol))]
        self._callees[name] = [
            callee.name
            for instruction in instructions
            if instruction.opcode == "call"
            for callee in self.targets(instruction, function)
        ]
        return self._callees[name]
