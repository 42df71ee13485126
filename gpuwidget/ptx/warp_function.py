"""The function that runs a warp: its blocks, the masks of waiting lanes, parking and resuming."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gpuwidget.ptx.analysis.flow import Block, Flow, Park
from gpuwidget.ptx.analysis.indexing import Geometry, evaluate
from gpuwidget.ptx.analysis.lanes import Lanes
from gpuwidget.ptx.analysis.serial import SerialGeometry, is_better_serial
from gpuwidget.ptx.analysis.waiting import collectives_must_wait, may_get_somewhere
from gpuwidget.ptx.instructions import lower_instruction
from gpuwidget.ptx.linker import Program
from gpuwidget.ptx.lowering.context import Context, Site
from gpuwidget.ptx.native.ir import LANES, IrFunction, IrModule, IrVariable, Value, first_lane
from gpuwidget.ptx.native.jit import Target
from gpuwidget.ptx.native.records import View, Warp
from gpuwidget.ptx.native.scheduler import KERNEL_ARGUMENTS, burn_fuel, count_votes

_POLLS_PER_TURN = 4


class Facts(NamedTuple):
    """What the runtime needs to know about a kernel's code."""

    parks: bool
    """Whether each warp needs memory of its own."""
    suspends: bool
    """Whether the function runs one warp at a time, for the runtime's scheduler."""
    polls: bool
    saved_end: int
    instructions: int
    root_offsets: Sequence[int]
    sites: Sequence[Site]


def lower(program: Program, geometry: Geometry, target: Target) -> tuple[str, Facts]:
    """LLVM IR that defines the function ``kernel``."""
    lanes = Lanes(Flow(program.instructions), geometry)
    if collectives_must_wait(lanes, program.has_stack):
        lanes = Lanes(Flow(program.instructions, collectives_wait=True), geometry)
    elif is_better_serial(lanes):
        lanes = Lanes(lanes.flow, SerialGeometry(geometry.shape))
    module = IrModule()
    context = Context(IrFunction(module, "kernel", "i1", *KERNEL_ARGUMENTS), lanes, target)
    function = _WarpFunction(context, program)
    function.write()
    return str(module), Facts(
        parks=any(block.park for block in lanes.flow.blocks),
        suspends=function.suspends,
        polls=context.polls,
        saved_end=context.registers.saved_end,
        instructions=len(program.instructions),
        root_offsets=context.origins.root_offsets,
        sites=context.sites,
    )


class _WarpFunction:
    def __init__(self, context: Context, program: Program) -> None:
        self._context, self._code, self._registers = context, context.code, context.registers
        self._lanes, self._blocks = context.lanes, context.lanes.flow.blocks
        self._labels = {block: self._code.label() for block in self._blocks}
        # Returns tangle the blocks so that LLVM would spend seconds on giving these registers.
        self._pending = {
            block: IrVariable(self._code, "i32", is_volatile=program.has_stack)
            for block in self._blocks
        }
        self._done = self._code.label()
        self._searches: dict[tuple[tuple[Block, ...], bool], str] = {}
        self._latches = {block.loop[0]: block for block in self._blocks if block.loop}
        self._parking = [block for block in self._blocks if block.park]
        self._has_locals = program.local_bytes > 0 or program.has_stack
        self.suspends = any(
            block.park is not Park.BARRIER or block in self._lanes.scattered
            for block in self._parking
        )
        self._unsaved = self._find_unsaved()
        self._after_polling = {
            successor
            for latch in self._parking
            for block in latch.loop
            for successor in block.successors
            if successor not in latch.loop
        }
        self._shared_registers = 0
        for block in self._blocks:
            self._shared_registers |= block.live_in

    def write(self) -> None:
        code, context = self._code, self._context
        if self.suspends:
            context.worker["site_warp"] = context.warp_index.resize(64)
            self._resume(*code.arguments[3:])
            self._write_blocks()
        elif self._parking:
            self._write_phases()
        else:
            with self._each_warp() as mask:
                self._clear_pending()
                self._start(mask)
                self._write_blocks()
        context.finish()

    @contextlib.contextmanager
    def _each_warp(self) -> Iterator[Value]:
        """Loop over the warps of the block. Gives the lanes that exist in each."""
        context, geometry = self._context, self._context.geometry
        with self._code.count(self._code.constant("i32", geometry.turns)) as context.turn:
            self._registers.forget(self._shared_registers)
            context.warp_index, mask = geometry.players(context.turn)
            context.worker["site_warp"] = context.warp_index.resize(64)
            yield mask

    def _write_phases(self) -> None:
        """Where a warp's lanes always reach a barrier together, no scheduler is needed."""
        code, context = self._code, self._context
        first, stride = context.warp.address, context.grid["warp_bytes"]
        is_first = code.variable(code.constant("i1", 1))
        with code.repeat() as finished:
            waiting = code.variable(code.constant("i32", 0))
            with self._each_warp() as everyone:
                context.warp = warp = View(Warp, first + context.warp_index.resize(64) * stride)
                self._registers.warp = warp.address
                mask = is_first.get().select(everyone, warp["at_barrier"])
                with code.when(mask.is_set(), likely=True):
                    warp["at_barrier"] = 0
                    if self._has_locals:
                        context.worker["locals"] = warp.address + context.grid["locals_offset"]
                    self._resume(is_first.get().select(0, warp.at("places").load("i32")), mask)
                    self._write_blocks()
                    waiting.set(waiting.get() | warp["at_barrier"])
            code.jump_if(waiting.get().is_zero(), finished)
            is_first.set(0)
            count_votes(context.block)

    def _clear_pending(self) -> None:
        for pending in self._pending.values():
            pending.set(0)

    def _start(self, mask: Value) -> None:
        self._registers.clear(self._blocks[0].live_in)
        self._enter(self._blocks[0], mask)

    def _enter(self, block: Block, mask: Value) -> None:
        self._pending[block].set(mask)
        self._code.jump(self._labels[block])

    def _resume(self, place: Value, mask: Value) -> None:
        code, start = self._code, self._code.label()
        labels = {number: code.label() for number in range(1, len(self._parking) + 1)}
        self._clear_pending()
        code.switch(place, start, labels)
        for label, block in zip(labels.values(), self._parking, strict=True):
            code.place(label)
            self._registers.restore(block.live_out)
            if block.park is Park.COLLECTIVE and self._context.guests:
                self._context.guests.set(self._context.warp["met"])
            self._enter(block.successors[0], mask)
        code.place(start)
        self._start(mask)

    def _find_unsaved(self) -> dict[Block, int]:
        """The registers that may have changed since they were last saved, after each block."""
        unsaved = {block: block.writes for block in self._blocks}
        unsaved[self._blocks[0]] |= self._blocks[0].live_in
        changed = bool(self._parking)
        while changed:
            changed = False
            for block in self._blocks:
                for successor in block.successors if block.park is not Park.BARRIER else ():
                    changed |= bool(unsaved[block] & ~unsaved[successor])
                    unsaved[successor] |= unsaved[block]
        return unsaved

    def _write_blocks(self) -> None:
        for block in self._blocks:
            self._code.place(self._labels[block])
            self._write_body(block)
            self._write_departure(block)
        self._code.place(self._done)

    def _write_body(self, block: Block) -> None:
        context = self._context
        context.mask = self._pending[block].get()
        self._pending[block].set(0)
        self._registers.start_block(block)
        context.in_line.start_block()
        if latch := self._latches.get(block):
            needed = block.live_in | self._lanes.needed_by_others(block)
            self._registers.forget(_written_in(latch.loop) & self._shared_registers & ~needed)
        if block in self._after_polling:
            context.worker["moved"] = 1
        for instruction in block.instructions:
            self._registers.start_instruction(instruction)
            context.in_line.start_instruction(instruction)
            if result := evaluate(instruction, context.regular, context.geometry):
                self._registers.write(instruction.writes[0], result)
            else:
                lower_instruction(instruction, context)
        self._registers.end_block(block, context.mask)
        if block.loop:
            cost = sum(len(member.instructions) + 1 for member in block.loop)
            burn_fuel(context.worker, cost, context.halted)

    def _write_departure(self, block: Block) -> None:
        code, mask = self._code, self._context.mask
        if block.park:
            self._write_parking(block)
        elif block.condition is None:
            self._depart(block, [(block.targets[0], mask)])
        elif self._lanes.diverges(block):
            taken = self._context.read(block.condition, "pred").as_mask() & mask
            self._depart(block, list(zip(block.targets, (taken, mask ^ taken), strict=True)))
        else:
            with code.when(self._context.read(block.condition, "pred")):
                self._depart(block, [(block.targets[0], mask)])
            self._depart(block, [(block.targets[1], mask)])

    def _depart(self, block: Block, moves: list[tuple[Block | None, Value]]) -> None:
        """Send lanes on their way, and go to the earliest block that has any."""
        for target, mask in moves:
            if target:
                self._pending[target].set(self._pending[target].get() | mask)
        targets = [target for target, _ in moves]
        candidates, may_end = self._lanes.candidates(block, targets), None in targets
        while candidates and (may_end or len(candidates) > 1):
            key = tuple(candidates), may_end
            if key in self._searches:
                self._code.jump(self._searches[key])
                return
            self._searches[key] = self._code.label()
            self._code.place(self._searches[key])
            first = candidates.pop(0)
            self._code.jump_if(self._pending[first].get().is_set(), self._labels[first])
        self._code.jump(self._labels[candidates[0]] if candidates else self._done)

    def _write_parking(self, block: Block) -> None:
        assert block.park
        code, warp, mask = self._code, self._context.warp, self._context.mask
        if block.park is not Park.BARRIER:
            waits = self._is_time_to_yield if block.park is Park.SPIN else self._lacks_members
            with code.when(~waits(block)):
                self._depart(block, [(block.targets[0], mask)])
        is_scattered = block in self._lanes.scattered
        unsaved = block.live_out & self._unsaved[block]
        self._registers.save(unsaved, mask if is_scattered else None)
        place = code.constant("i32", self._parking.index(block) + 1)
        if is_scattered:
            place = mask.as_lanes().select(place, warp.at("places").load("i32", LANES))
        warp.at("places").store(place.spread() if self.suspends else place)
        warp[block.park.value] |= mask
        self._depart(block, [(None, mask)])

    def _is_time_to_yield(self, latch: Block) -> Value:
        context = self._context
        if may_get_somewhere(latch, self._lanes.flow):
            context.worker["moved"] = 1
        else:
            context.mark(context.add_site(Site(latch.line)))
            context.worker["lane"] = first_lane(context.mask).resize(64)
        context.warp["spins"] = spins = context.warp["spins"] + 1
        return (spins % _POLLS_PER_TURN).is_zero()

    def _lacks_members(self, block: Block) -> Value:
        context, warp = self._context, self._context.warp
        active, collective = context.mask.as_lanes(), block.successors[0].instructions[0]
        members = context.read(collective.operands[-1], "b32").spread()
        offered = context.read(collective.sources[0], collective.choice("b64") or "b32").resize(64)
        for name, value in (("members", members), ("offered", offered)):
            warp.at(name).store(active.select(value, warp.at(name).load(value.element, LANES)))
        assert context.guests
        context.guests.set(0)
        others = warp["ready"] | warp["spinning"] | warp["at_barrier"] | warp["at_collective"]
        for other in sorted(self._lanes.waiting[block], key=lambda other: other.index):
            others |= self._pending[other].get()
        return (active.select(members, 0).reduce("or") & others).is_set()


def _written_in(blocks: list[Block]) -> int:
    registers = 0
    for block in blocks:
        registers |= block.writes
    return registers
