"""What the code for one instruction can see and do."""

from __future__ import annotations

import math
from typing import NamedTuple

from gpuwidget.assembly.syntax import (
    TYPE_BITS,
    Group,
    Immediate,
    Instruction,
    Negated,
    Operand,
    Placed,
    Register,
    Sink,
    Special,
    Unsupported,
)
from gpuwidget.ptx.analysis.flow import Park
from gpuwidget.ptx.analysis.lanes import Lanes, fixed_operand
from gpuwidget.ptx.analysis.linear import Linear
from gpuwidget.ptx.analysis.origins import Origins
from gpuwidget.ptx.lowering import specials
from gpuwidget.ptx.lowering.frame import Frame
from gpuwidget.ptx.lowering.in_line import InLine
from gpuwidget.ptx.lowering.registers import Registers
from gpuwidget.ptx.native.ir import LANES, IrFunction, IrVariable, Value, first_lane
from gpuwidget.ptx.native.jit import Target
from gpuwidget.ptx.native.records import RESERVED_SHARED_BYTES, Fault, View, Warp


class Site(NamedTuple):
    """An instruction that can fault, as a message needs it."""

    line: int
    action: str = ""
    nbytes: int = 0
    variable: tuple[str, str, int, int | None] | None = None
    """The space, name, start and size of the variable that the address came from."""
    root: int | None = None
    """Or the offset of the pointer among the arguments that it came from."""
    is_texel: bool = False


class Context(Frame):
    def __init__(self, code: IrFunction, lanes: Lanes, target: Target) -> None:
        super().__init__(code, lanes.geometry, target, code.arguments[4])
        self.lanes = lanes
        parks = {block.park for block in lanes.flow.blocks}
        self.polls = Park.SPIN in parks
        self.guests = IrVariable(code, "i32") if Park.COLLECTIVE in parks else None
        """The lanes that join the coming collective from some other instruction."""
        self.origins = Origins(lanes.flow)
        self.registers = Registers(code, lanes)
        self.sites: list[Site] = []
        self.in_line = InLine(self, lanes.flow)
        self.warp = View(Warp, code.arguments[1])
        self.warp_index = self.turn = code.arguments[2]

    def regular(self, operand: Operand, bits: int) -> Linear | None:
        """An operand as index arithmetic sees it."""
        if isinstance(operand, Register):
            content: Linear | Value | None = self.registers.read(operand)
        elif isinstance(operand, Special):
            content = self.geometry.special(operand.name, self.turn)
        else:
            return fixed_operand(operand, bits)
        if not isinstance(content, Linear):
            return None
        return content.resized(bits, False, self.geometry.width)

    def regular_address(self, base: Operand, offset: int = 0) -> Linear | None:
        regular = self.regular(base, base.bits if isinstance(base, Register) else 64)
        return regular and regular.shifted(offset).resized(64, False, self.geometry.width)

    def read(self, operand: Operand, type_name: str) -> Value:
        """f32 and f64 are given as floats, and every other type as an integer."""
        value = self._read_bits(operand, type_name).resize(TYPE_BITS[type_name])
        return value.as_float() if type_name in ("f32", "f64") else value

    def _read_bits(self, operand: Operand, type_name: str) -> Value:
        bits = TYPE_BITS[type_name]
        match operand:
            case Register():
                return self.registers.value(operand)
            case Negated(predicate):
                return ~self.registers.value(predicate)
            case Immediate():
                return self.code.constant(f"i{bits}", operand.bits(type_name))
            case Special(name):
                return self._read_special(name)
            case Placed(space="global"):
                return self.variable_entry(operand).load("i64") + operand.offset
            case Placed():
                return self.code.constant("i64", operand.start + operand.offset)
            case Group(items):
                step = bits // len(items)
                whole = self.read(items[0], f"b{step}").resize(bits)
                for index, item in enumerate(items[1:], 1):
                    whole |= self.read(item, f"b{step}").resize(bits) << index * step
                return whole
            case Sink():
                return self.code.constant(f"i{bits}", 0)
        raise Unsupported(f"the operand {operand}")

    def _read_special(self, name: str) -> Value:
        code, geometry, grid = self.code, self.geometry, self.grid
        if regular := geometry.special(name, self.turn):
            return regular.materialize(code, geometry.width)
        if name.startswith("%tid"):
            axis = "xyz".index(name[-1])
            thread = self.warp_index * LANES + self.lane
            return thread // math.prod(geometry.shape[:axis]) % geometry.shape[axis]
        if name.startswith("%ctaid"):
            return self.block[name[-1]]
        if name in specials.GRID_FIELDS:
            return grid[specials.GRID_FIELDS[name]]
        if name in specials.LANE_MASKS:
            return code.vector("i32", specials.LANE_MASKS[name])
        if name in specials.CONSTANTS:
            return code.constant("i32", specials.CONSTANTS[name])
        if name in specials.CLOCKS:
            return code.call("nanoseconds", "i64") >> specials.CLOCKS[name]
        if name.startswith("%envreg"):
            # Cooperative groups find the grid's barrier through these two halves of a pointer.
            return self.worker.run["grid_workspace"] >> 32 * (name == "%envreg1")
        if name == "%dynamic_smem_size":
            return grid["dynamic_shared_bytes"]
        if name == "%total_smem_size":
            return grid["shared_end"] - RESERVED_SHARED_BYTES
        return self.warp_index

    def write(self, operand: Operand, value: Value, signed: bool = False) -> None:
        if isinstance(operand, Register):
            self.registers.write(operand, value.as_integer().resize(operand.bits, signed))
        elif isinstance(operand, Group):
            whole, step = value.as_integer(), value.bits // len(operand.items)
            for index, item in enumerate(operand.items):
                self.write(item, (whole >> index * step).resize(step))
        elif not isinstance(operand, Sink):
            raise Unsupported(f"the result {operand}")

    def add_site(self, site: Site) -> int:
        self.sites.append(site)
        return len(self.sites) - 1

    def mark(self, site: int) -> None:
        """Say which instruction is about to call something that may fault."""
        self.worker["site"] = site

    def fault(self, kind: Fault, instruction: Instruction) -> None:
        self.mark(self.add_site(Site(instruction.line)))
        self.worker["fault"], self.worker["lane"] = kind, first_lane(self.mask).resize(64)
        self.require(self.code.constant("i1", 0))
