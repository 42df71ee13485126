"""Matrix fragments that stay in memory from one tensor-core instruction to the next.

An unrolled kernel has thousands of those instructions. To move each one's registers in and out
would be most of its code.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from gpuwidget.assembly.syntax import Instruction, Operand, Register
from gpuwidget.ptx.analysis.flow import Block, Flow
from gpuwidget.ptx.native.ir import LANES, IrFunction, Value
from gpuwidget.ptx.native.records import TILE_BYTES


class _Word(NamedTuple):
    tile: Value
    number: int


class Fragments:
    """Those of one block. `tiles` are shared by all, and more are added as needed."""

    def __init__(self, code: IrFunction, flow: Flow, block: Block, tiles: list[Value]) -> None:
        self._code, self._flow, self._block, self._tiles = code, flow, block, tiles
        self._words: dict[Operand, _Word] = {}
        self._needed_until: dict[Value, int] = {}

    def __contains__(self, register: Register) -> bool:
        return register in self._words

    def read(self, register: Register) -> Value:
        tile, number = self._words[register]
        return (tile + number * LANES * register.bits // 8).load(f"i{register.bits}", LANES)

    def discard(self, register: Register) -> None:
        self._words.pop(register, None)

    def find(self, registers: Sequence[Operand]) -> Value | None:
        """The tile that holds just these, in this order."""
        first = self._words.get(registers[0])
        words = (
            self._words.get(each) == (first and first.tile, n) for n, each in enumerate(registers)
        )
        return first.tile if first and all(words) else None

    def take(self, instruction: Instruction, words: int) -> Value:
        """A tile for the instruction to fill. Its results repeat after so many words."""
        now = self._positions[instruction]
        tile = next((x for x in self._tiles if self._needed_until.get(x, -1) < now), None)
        if tile is None:
            self._tiles.append(tile := self._code.allocate(f"[{TILE_BYTES} x i8], align 64"))
        self._needed_until[tile] = max(self._last_reads.get(x, now) for x in instruction.writes)
        for number, register in enumerate(instruction.writes):
            self._words[register] = _Word(tile, number % words)
        return tile

    @functools.cached_property
    def _positions(self) -> dict[Instruction, int]:
        return {instruction: at for at, instruction in enumerate(self._block.instructions)}

    @functools.cached_property
    def _last_reads(self) -> dict[Register, int]:
        last = {
            each: at for instruction, at in self._positions.items() for each in instruction.reads
        }
        return last | dict.fromkeys(self._flow.unpack(self._block.live_out), len(self._positions))
