"""When lanes must really wait for each other, and when waiting is all that they do."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable

from gpuwidget.assembly.effects import Effect
from gpuwidget.ptx.analysis.flow import Block, Flow, Park, member_mask, reachable
from gpuwidget.ptx.analysis.graphs import postorder
from gpuwidget.ptx.analysis.lanes import Lanes

_LASTING_EFFECTS = Effect.STORES | Effect.CALLS | Effect.BARRIER | Effect.ORDERS_WARP
_MOST_SAVES = 300


def collectives_must_wait(lanes: Lanes, has_stack: bool) -> bool:
    """Whether the order of blocks may fail to bring a collective's members to it together."""
    blocks = {b for b in lanes.flow.blocks if any(map(member_mask, b.instructions))}
    if has_stack or not _beside_parked_lanes(lanes).isdisjoint(blocks):
        return bool(blocks)
    # Otherwise only if waiting lanes can come to it on a later turn, or to one in another branch.
    return any(
        _before_any_barrier(lanes.waiting[block]) & blocks - _onward(block.successors)
        for block in blocks
        if lanes.waiting[block]
    )


def left_in_memory(lanes: Lanes) -> int:
    """The registers to keep in the warp's memory, if saving them at each wait takes much code."""
    flow = lanes.flow
    saves = [block.live_out for block in flow.blocks if block.park]
    if sum(each.bit_count() for each in saves) <= _MOST_SAVES:
        return 0
    # A mask keeps the parked lanes' part of a vector safe, but nothing keeps their scalars.
    scalars = sum(flow.bit[register] for register, shape in lanes.shapes.items() if shape)
    overwritten = _union(block.writes for block in _beside_parked_lanes(lanes))
    return _union(saves) & ~(scalars & overwritten)


def _union(registers: Iterable[int]) -> int:
    return functools.reduce(operator.or_, registers, 0)


def _beside_parked_lanes(lanes: Lanes) -> set[Block]:
    parks = (block for block in lanes.flow.blocks if block.park)
    return lanes.scattered | reachable(other for park in parks for other in lanes.waiting[park])


def _before_any_barrier(starts: Iterable[Block]) -> set[Block]:
    return set(postorder(starts, lambda b: () if b.park is Park.BARRIER else b.successors))


def _onward(starts: Iterable[Block]) -> set[Block]:
    return set(postorder(starts, lambda block: () if block.loop else block.successors))


def may_get_somewhere(latch: Block, flow: Flow) -> bool:
    """Whether a polling loop has effects or counts its turns, and so is no sign of deadlock."""
    instructions = [instruction for block in latch.loop for instruction in block.instructions]
    # An atomic that gives a result is how a loop polls.
    if any(i.has(_LASTING_EFFECTS) and not i.observes_others for i in instructions):
        return True
    steering, known = {block.tested for block in latch.loop}, 0
    while known != len(steering):
        known = len(steering)
        steering.update([r for i in instructions if steering & {*i.writes} for r in i.reads])
    changed = (register for instruction in instructions for register in instruction.writes)
    return any(register in steering and flow.bit[register] & latch.live_out for register in changed)
