"""Which loads and stores are worth code of their own, and which can share a check."""

from __future__ import annotations

import bisect
import collections
import itertools
from dataclasses import dataclass

from gpuwidget.assembly.effects import Effect
from gpuwidget.assembly.syntax import TYPE_BITS, Address, Instruction, Register
from gpuwidget.ptx.analysis.flow import Flow

_MOST_IN_LINE: float = 128
_NEIGHBOURS_SHARE = 0.25


@dataclass(eq=False)
class Neighbours:
    """Accesses of one kind in one block, at these offsets from the same register's value."""

    lowest: int
    highest: int

    @property
    def reach(self) -> int:
        return self.highest - self.lowest


def busiest_accesses(flow: Flow, groups: dict[Instruction, Neighbours]) -> dict[Instruction, int]:
    """Those in the deepest loops, each with its depth."""
    depths = collections.Counter(block for latch in flow.blocks for block in latch.loop)
    by_depth: dict[int, list[Instruction]] = collections.defaultdict(list)
    for block in flow.blocks:
        by_depth[depths[block]] += filter(_may_be_long, block.instructions)
    chosen: dict[Instruction, int] = {}
    room = _MOST_IN_LINE
    for depth in sorted(by_depth, reverse=True):
        accesses = by_depth[depth]
        # Neighbours share their check, which is most of the code.
        leaders = {groups.get(each, each): each for each in reversed(accesses)}
        costs = [1 if leaders[groups.get(x, x)] is x else _NEIGHBOURS_SHARE for x in accesses]
        count = bisect.bisect_right([*itertools.accumulate(costs)], room)
        # Outside loops, a part of them would gain too little to pay for its build.
        if depth or count == len(accesses):
            chosen |= dict.fromkeys(accesses[:count], depth)
            room -= sum(costs[:count])
    return chosen


def _may_be_long(instruction: Instruction) -> bool:
    is_near = instruction.space in ("param", "local")
    return instruction.has(Effect.LOADS | Effect.STORES) and not is_near


def neighbours_in(flow: Flow) -> dict[Instruction, Neighbours]:
    found = {}
    for block in flow.blocks:
        groups: dict[Register, dict[object, Neighbours]] = collections.defaultdict(dict)
        for instruction in block.instructions:
            if instruction.has(Effect.CALLS) or instruction.opcode == "probe":
                groups.clear()  # It may free the memory.
            address = instruction.sources[0] if instruction.opcode in ("ld", "st") else None
            if isinstance(address, Address) and isinstance(base := address.base, Register):
                offset = address.offset
                nbytes = TYPE_BITS[instruction.types[0]] // 8 * instruction.vector_size
                # The sum of a narrow register and an offset may wrap.
                if base.bits == 64 or instruction.space == "shared":
                    kind = instruction.spelling, offset % nbytes
                    found[instruction] = group = groups[base].setdefault(
                        kind, Neighbours(offset, offset)
                    )
                    group.lowest = min(group.lowest, offset)
                    group.highest = max(group.highest, offset)
            for register in instruction.writes:
                groups.pop(register, None)
    return found
