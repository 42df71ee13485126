"""A kernel's accesses, each with the tests that lead to it and the loops around it."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuwidget.assembly.syntax import TYPE_BITS, Address, Instruction, Unsupported
from gpuwidget.ptx.analysis.flow import Block, Flow, is_barrier
from gpuwidget.ptx.causes.terms import Term, Terms
from gpuwidget.ptx.linker import Program
from gpuwidget.ptx.parsed import ParsedPtx

# Reading more would keep a fault's message waiting for seconds.
_MOST_INSTRUCTIONS = 30_000
_OPPOSITES = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
_MIRRORED = {"gt": "lt", "ge": "le"}
_ACTIONS = {"ld": "read", "st": "write", "atom": "update", "red": "update"}


class Guard(NamedTuple):
    """Something that is true wherever an access is made."""

    test: Term
    """If it compares sizes, the smaller side comes first, in ``lt`` or ``le``."""
    line: int
    ends_loop: bool
    """Whether the threads that fail it leave a loop."""


@dataclass(eq=False)
class Loop:
    blocks: set[Block]
    line: int = 0
    positions: range = range(0)
    tests: list[Term] = field(default_factory=list)
    """Those that decide whether it goes on."""


@dataclass(frozen=True, eq=False)
class Access:
    line: int
    action: str
    address: Term
    value: Term | None
    """What a write stores."""
    type_name: str
    nbytes: int
    guards: tuple[Guard, ...]
    loops: tuple[Loop, ...]
    """From the inside out."""
    position: int


@functools.lru_cache(maxsize=8)
def read_kernel(debug_ptx: str, symbol: str) -> Reading:
    """It is empty if there is no debug build that can be read."""
    instructions: list[Instruction] = []
    try:
        if debug_ptx and symbol in (source := ParsedPtx(debug_ptx)).functions:
            instructions = Program(source, source.functions[symbol]).instructions
        return Reading(instructions if len(instructions) <= _MOST_INSTRUCTIONS else [])
    except Unsupported:
        return Reading([])


class Reading:
    def __init__(self, instructions: list[Instruction]) -> None:
        self.terms = Terms(instructions)
        self.accesses: list[Access] = []
        self.barriers: list[int] = []
        """Their positions."""
        blocks = Flow(instructions).blocks
        self._loops = [Loop(set(block.loop)) for block in blocks if block.loop]
        self._guards: dict[Block, tuple[Guard, ...]] = {blocks[0]: ()}
        self._position = 0
        for block in blocks:
            self._read(block)

    def _read(self, block: Block) -> None:
        loops, start = (*(loop for loop in self._loops if block in loop.blocks),), self._position
        for instruction in block.instructions:
            self._position += 1
            self._note(instruction, block, loops)
            self.terms.take(instruction, block)
        for loop in loops:
            loop.positions = range(loop.positions.start or start + 1, self._position + 1)
        leaves = bool(loops) and not loops[0].blocks.issuperset(block.targets)
        test = self.terms.of(block.condition, block) if block.condition else None
        if test and leaves:
            loops[0].tests.append(test)
            loops[0].line = loops[0].line or block.line
        for number, target in enumerate(block.targets):
            if target is None or target.index <= block.index:
                continue
            guards = self._guards.get(block, ())
            if test and not (leaves and target not in loops[0].blocks):
                known = {each.test for each in guards}
                facts = (each for each in self._facts(test, number == 0) if each not in known)
                for fact in facts:
                    line = self.terms.test_lines.get(frozenset(fact.parts)) or block.line
                    guards += (Guard(fact, line, leaves),)
            common = self._guards.get(target, guards)
            self._guards[target] = (*(each for each in guards if each in common),)

    def _note(self, instruction: Instruction, block: Block, loops: tuple[Loop, ...]) -> None:
        if is_barrier(instruction):
            self.barriers.append(self._position)
        action = _ACTIONS.get(instruction.opcode)
        place = next((each for each in instruction.operands if isinstance(each, Address)), None)
        if not action or not place or not instruction.types or instruction.space == "param":
            return
        address, guards = self.terms.of(place, block), self._guards.get(block, ())
        value = self.terms.of(instruction.operands[1], block) if action == "write" else None
        line, type_name = instruction.line, instruction.types[0]
        nbytes = TYPE_BITS[type_name] // 8 * instruction.vector_size
        self.accesses.append(
            Access(line, action, address, value, type_name, nbytes, guards, loops, self._position)
        )

    def _facts(self, test: Term, holds: bool, seen: tuple[Term, ...] = ()) -> Iterator[Term]:
        """The simple tests that follow from this outcome of one that may use &&, || and !."""
        kind, terms = test.kind, self.terms
        if kind == "not":
            yield from self._facts(test.parts[0], not holds, seen)
        elif kind == ("and" if holds else "or"):
            for part in test.parts:
                yield from self._facts(part, holds, seen)
        elif kind in _OPPOSITES:
            kind = kind if holds else _OPPOSITES[kind]
            parts = test.parts[::-1] if kind in _MIRRORED else test.parts
            yield terms.make(_MIRRORED.get(kind, kind), *parts, detail=test.detail)
        elif test not in seen and len(ways := self._ways_to(test, holds)) == 1:
            ((value, block),) = ways
            yield from (guard.test for guard in self._guards.get(block, ()))
            yield from self._facts(value, holds, (*seen, test))
        elif kind != "number":
            yield test if holds else terms.make("not", test, detail="pred")

    def _ways_to(self, test: Term, holds: bool) -> list[tuple[Term, Block]]:
        """Where a test that is cut short, as by &&, may have been given this outcome."""
        given = self.terms.assignments.get(test, ())
        return [way for way in given if way[0].kind != "number" or bool(way[0].detail) == holds]

    def roots(self, term: Term) -> set[Term]:
        """Its inputs, and those of all that its changing parts are ever given."""
        found, pending = set(term.inputs), collections.deque(term.inputs)
        while pending:
            for value, _ in self.terms.assignments.get(pending.pop(), ()):
                pending += value.inputs - found
                found |= value.inputs
        return found

    @functools.cached_property
    def indices(self) -> set[str]:
        """Those of the thread and the block on which any access depends in any way."""
        terms = {
            term
            for each in self.accesses
            for term in (each.address, each.value, *(guard.test for guard in each.guards))
            if term
        }
        terms |= {value for given in self.terms.assignments.values() for value, _ in given}
        return {index for term in terms for index in term.indices}

    def differs_in_block(self, term: Term) -> bool:
        """Whether the threads of one block may disagree on it."""
        return any(
            each.kind == "other" or (each.kind == "special" and "ctaid" not in each.detail)
            for each in self.roots(term)
        )
