"""Where a warp's registers are kept: within a block, between blocks, and while lanes are parked."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import NamedTuple

from gpuwidget.assembly.syntax import Instruction, Register, align
from gpuwidget.ptx.analysis.flow import Block
from gpuwidget.ptx.analysis.lanes import Lanes
from gpuwidget.ptx.analysis.linear import Dynamic, Linear
from gpuwidget.ptx.analysis.waiting import left_in_memory
from gpuwidget.ptx.lowering.fragments import Fragments
from gpuwidget.ptx.native.ir import LANES, IrFunction, IrVariable, Value
from gpuwidget.ptx.native.records import CACHE_LINE, Warp


class _Part(NamedTuple):
    """A register's vector, or one of its scalars."""

    register: Register
    number: int
    element: str
    lanes: int


class Registers:
    """A register is a vector of integers, or the scalars that its regular shape leaves open."""

    def __init__(self, code: IrFunction, lanes: Lanes) -> None:
        self._code, self._lanes, self._flow = code, lanes, lanes.flow
        self._in_memory = left_in_memory(lanes)
        self._parts: dict[Register, list[_Part]] = {}
        self._variables: dict[_Part, IrVariable] = {}
        self._slots: dict[_Part, int] = {}
        self._tiles: list[Value] = []
        self._current: dict[Register, Linear | Value] = {}
        self._expanded: dict[Register, Value] = {}
        self._main_line = ""
        self.saved_end = ctypes.sizeof(Warp)
        self.warp = code.arguments[1]
        """The running warp's memory."""

    def start_block(self, block: Block) -> None:
        self.fragments = Fragments(self._code, self._flow, block, self._tiles)
        self._current.clear()
        self._expanded.clear()

    def start_instruction(self, instruction: Instruction) -> None:
        """Values that are kept for later must not be made inside an instruction's own branches."""
        self._main_line = self._code.here
        for register in instruction.reads:
            if register not in self.fragments:
                self.read(register)

    def read(self, register: Register) -> Linear | Value:
        if register in self.fragments:
            return self.fragments.read(register)
        if register not in self._current:
            is_in_memory = self._flow.bit[register] & self._in_memory
            values = [
                self._load(part) if is_in_memory else self._variable(part).get()
                for part in self._parts_of(register)
            ]
            shape = self._lanes.shapes[register]
            self._current[register] = shape.filled(iter(values)) if shape else values[0]
        return self._current[register]

    def value(self, register: Register) -> Value:
        content = self.read(register)
        if isinstance(content, Value):
            return content
        value = self._expanded.get(register)
        value = value or content.materialize(self._code, self._lanes.geometry.width)
        if self._code.here == self._main_line:
            self._expanded[register] = value
        return value

    def write(self, register: Register, content: Linear | Value) -> None:
        """Keep exactly what the analysis knew, so that later instructions agree with it."""
        self._expanded.pop(register, None)
        self.fragments.discard(register)
        shape = self._lanes.shapes[register]
        if shape is None:
            if isinstance(content, Linear):
                content = content.materialize(self._code, self._lanes.geometry.width)
            self._current[register] = content.spread()
            return
        if isinstance(content, Value):
            assert not content.lanes, register
            content = Linear.of(content)
        self._current[register] = shape.filled(iter(content.values_for(shape, self._code)))

    def end_block(self, block: Block, mask: Value) -> None:
        needed_by_others = self._lanes.needed_by_others(block)
        for register in self._flow.unpack(block.writes & block.live_out):
            content = self.read(register)
            values = (
                [content] if isinstance(content, Value) else content.values_for(content, self._code)
            )
            for part, value in zip(self._parts_of(register), values, strict=True):
                if self._flow.bit[register] & self._in_memory:
                    self._store(part, value, mask)
                elif part.lanes and self._flow.bit[register] & needed_by_others:
                    variable = self._variable(part)
                    variable.set(mask.as_lanes().select(value, variable.get()))
                else:
                    self._variable(part).set(value)

    def clear(self, registers: int) -> None:
        for part in self._each_part(registers & ~self._in_memory):
            self._variable(part).set(0)
        for part in self._each_part(registers & self._in_memory):
            self._store(part, self._code.constant(part.element, 0).spread(part.lanes), None)

    def forget(self, registers: int) -> None:
        """Tell LLVM that values are dead, which the paths around skipped blocks hide from it."""
        for part in self._each_part(registers & ~self._in_memory):
            self._variable(part).forget()

    def save(self, registers: int, mask: Value | None) -> None:
        """With a mask, what other lanes have saved is left alone."""
        for part in self._each_part(registers & ~self._in_memory):
            self._store(part, self._variable(part).get(), mask)

    def restore(self, registers: int) -> None:
        for part in self._each_part(registers & ~self._in_memory):
            self._variable(part).set(self._load(part))

    def _load(self, part: _Part) -> Value:
        if part.lanes and part.element == "i1":
            return self._slot(part).load("i32").as_lanes()
        return self._slot(part).load(part.element, part.lanes)

    def _store(self, part: _Part, value: Value, mask: Value | None) -> None:
        slot = self._slot(part)
        if part.lanes and part.element == "i1":
            bits = value.as_mask()
            slot.store((bits & mask) | (slot.load("i32") & ~mask) if mask else bits)
        elif part.lanes and mask:
            slot.store(mask.as_lanes().select(value, slot.load(part.element, LANES)))
        else:
            slot.store(value)

    def _slot(self, part: _Part) -> Value:
        if part not in self._slots:
            nbytes = max(8, part.lanes * int(part.element[1:]) // 8)
            self._slots[part] = align(self.saved_end, min(nbytes, CACHE_LINE))
            self.saved_end = self._slots[part] + nbytes
        return self.warp + self._slots[part]

    def _variable(self, part: _Part) -> IrVariable:
        if part not in self._variables:
            self._variables[part] = IrVariable(self._code, part.element, part.lanes)
        return self._variables[part]

    def _each_part(self, registers: int) -> Iterator[_Part]:
        return (part for each in self._flow.unpack(registers) for part in self._parts_of(each))

    def _parts_of(self, register: Register) -> list[_Part]:
        if register not in self._parts:
            shape = self._lanes.shapes[register]
            widths = [n for part, n in shape.parts() if isinstance(part, Dynamic)] if shape else []
            scalars = [_Part(register, at, f"i{bits}", 0) for at, bits in enumerate(widths)]
            vector = _Part(register, 0, f"i{register.bits}", LANES)
            self._parts[register] = scalars if shape else [vector]
        return self._parts[register]
