"""Which lanes may be waiting where, and so how each register varies across a warp.

The two depend on each other. A branch on a uniform predicate leaves no lane behind. A register
that is written while lanes which still need its old value wait elsewhere must be a full vector;
any other may keep whatever regular shape its values have.
"""

from __future__ import annotations

from gpuwidget.assembly.effects import Effect
from gpuwidget.assembly.syntax import (
    Immediate,
    Instruction,
    Operand,
    Placed,
    Register,
    Special,
    leaves,
)
from gpuwidget.ptx.analysis.flow import Block, Flow, Park, member_mask, reachable
from gpuwidget.ptx.analysis.indexing import Geometry, evaluate
from gpuwidget.ptx.analysis.linear import Dynamic, Linear, join
from gpuwidget.ptx.native.folding import signed

_PER_LANE_SPECIALS = ("%tid", "%laneid", "%lanemask")


def fixed_operand(operand: Operand, bits: int) -> Linear | None:
    """An operand that is known at compile time."""
    if isinstance(operand, Immediate) and isinstance(operand.value, int):
        return Linear(bits, signed(operand.value, bits))
    if isinstance(operand, Placed) and operand.space != "global":
        return Linear(bits, operand.start + operand.offset)
    return None


class Lanes:
    def __init__(self, flow: Flow, geometry: Geometry) -> None:
        self.flow, self.geometry = flow, geometry
        self.shapes: dict[Register, Linear | None] = {
            register: Linear(register.bits, 0) for register in flow.unpack(flow.blocks[0].live_in)
        }
        """None for a register that is a full vector."""
        self.waiting: dict[Block, set[Block]] = {block: set() for block in flow.blocks}
        """The blocks at which lanes may be waiting while each block runs."""
        self.scattered: set[Block] = set()
        """The blocks that may run while other lanes of the warp are parked and will park again."""
        self._specials: dict[str, Linear | None] = {}
        self._solve()
        # Early guesses about an index leave marks on the addresses that were widened from it.
        for register, shape in list(self.shapes.items()):
            if shape and shape.terms and not flow.bit[register] & flow.blocks[0].live_in:
                del self.shapes[register]
        self._solve()

    def _solve(self) -> None:
        self._changed = True
        while self._changed:
            self._changed = False
            for block in self.flow.blocks:
                for instruction in block.instructions:
                    self._infer(instruction)
                self._follow(block)
                self._make_vectors(block.writes & block.live_out & self.needed_by_others(block))
            self._scatter()

    def diverges(self, block: Block) -> bool:
        return block.tested is not None and not self._is_uniform(block.tested)

    def needed_by_others(self, block: Block) -> int:
        registers = 0
        for other in self.waiting[block]:
            registers |= other.live_in
        return registers

    def candidates(self, block: Block, targets: list[Block | None]) -> list[Block]:
        """The blocks that may run next, earliest first, once the lanes have gone to ``targets``."""
        present = sorted({*self.waiting[block], *filter(None, targets)}, key=lambda b: b.index)
        if None in targets:
            return present
        last = max(target.index for target in targets if target)
        return [candidate for candidate in present if candidate.index <= last]

    def _follow(self, block: Block) -> None:
        outcomes = [block.targets] if self.diverges(block) else [[t] for t in block.targets]
        if block.park:
            outcomes = [[None]] if block.park is Park.BARRIER else [[None], *outcomes]
        for targets in outcomes:
            present = {*self.waiting[block], *filter(None, targets)}
            for candidate in self.candidates(block, targets):
                later = {other for other in present if other.index > candidate.index}
                if not later <= self.waiting[candidate]:
                    self.waiting[candidate] |= later
                    self._changed = True

    def _scatter(self) -> None:
        """Groups of lanes that park separately share one copy of each scalar."""
        for block in self.flow.blocks:
            if block.park and block not in self.scattered:
                others = reachable(self.waiting[block])
                if any(other.park for other in others):
                    self.scattered |= others | reachable([block])
        written = saved = 0
        for block in self.scattered:
            written |= block.writes & block.live_out
            saved |= block.live_out if block.park else 0
        self._make_vectors(written & saved)

    def _make_vectors(self, registers: int) -> None:
        for register in self.flow.unpack(registers):
            self._widen(register, None)

    def _widen(self, register: Register, shape: Linear | None) -> None:
        if register in self.shapes:
            shape = join(self.shapes[register], shape)
            if shape == self.shapes[register]:
                return
        self.shapes[register] = shape
        self._changed = True

    def _infer(self, instruction: Instruction) -> None:
        if all(self.shapes.get(register, True) is None for register in instruction.writes):
            return
        if any(register not in self.shapes for register in instruction.reads):
            return
        if result := evaluate(instruction, self._read, self.geometry):
            self._widen(instruction.writes[0], result)
            return
        members = member_mask(instruction)
        sources = [members] if members else instruction.sources
        uniform = instruction.has(Effect.UNIFORM) or (
            not instruction.has(Effect.PER_LANE)
            and (instruction.space != "local" or instruction.opcode == "isspacep")
            and all(self._is_uniform(x) for source in sources for x in leaves(source))
        )
        for register in instruction.writes:
            self._widen(register, Linear(register.bits, Dynamic()) if uniform else None)

    def _is_uniform(self, operand: Operand) -> bool:
        if isinstance(operand, Special):
            return not operand.name.startswith(_PER_LANE_SPECIALS)
        if isinstance(operand, Register) and operand in self.shapes:
            shape = self.shapes[operand]
            return shape is not None and shape.is_uniform
        return True

    def _read(self, operand: Operand, bits: int) -> Linear | None:
        shape = None
        if isinstance(operand, Register):
            shape = self.shapes[operand]
        elif isinstance(operand, Special):
            if operand.name not in self._specials:
                self._specials[operand.name] = self.geometry.special(operand.name, None)
            shape = self._specials[operand.name]
        else:
            return fixed_operand(operand, bits)
        return shape and shape.resized(bits, False, self.geometry.width)
