"""Moves, logic, shifts and bit fields."""

from __future__ import annotations

import functools
import operator

from gpuwidget.assembly.syntax import Instruction
from gpuwidget.ptx.instructions.table import (
    BITS,
    BYTES,
    FLOATS,
    INTEGERS,
    computes,
    is_signed,
    lowers,
)
from gpuwidget.ptx.lowering.context import Context
from gpuwidget.ptx.native.ir import Value

# For each of prmt's modes, the selectors that its four settings stand for.
_PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


@computes("mov", f"{BITS} {BYTES} {INTEGERS} {FLOATS} f16 f16x2 pred", 2)
def _move(_: Instruction, a: Value) -> Value:
    return a


@computes("and or xor", f"{BITS} pred", 3)
def _logic(instruction: Instruction, a: Value, b: Value) -> Value:
    return a.binary(instruction.opcode, b)


@computes("not cnot", f"{BITS} pred", 2)
def _invert(instruction: Instruction, a: Value) -> Value:
    return ~a if instruction.opcode == "not" else a.is_zero().resize(a.bits)


@computes("lop3", "b32", 5)
def _truth_table(_: Instruction, a: Value, b: Value, c: Value, table: Value) -> Value:
    rows = [
        (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
        for row in range(8)
        if (table >> row & 1).known
    ]
    return functools.reduce(operator.or_, rows, a.like(0))


def _shift(opcode: str, value: Value, amount: Value) -> Value:
    """An amount past the width shifts everything out."""
    shifted = value.binary(opcode, amount.intrinsic("umin", value.bits - 1).resize(value.bits))
    return shifted if opcode == "ashr" else amount.compare("ult", value.bits).select(shifted, 0)


def _low_bits(model: Value, count: Value) -> Value:
    return ~_shift("shl", model.like(-1), count)


@lowers("shl shr", f"{BITS} b8 {INTEGERS}", 3)
def _shift_instruction(instruction: Instruction, context: Context) -> None:
    result, value, amount = instruction.operands
    opcode = "shl" if instruction.opcode == "shl" else "ashr" if is_signed(instruction) else "lshr"
    operands = context.read(value, instruction.types[0]), context.read(amount, "u32")
    context.write(result, _shift(opcode, *operands))


@computes("shf", "l r clamp wrap b32", 4)
def _funnel_shift(instruction: Instruction, low: Value, high: Value, amount: Value) -> Value:
    is_left = "l" in instruction.modifiers
    shifted = high.intrinsic("fshl" if is_left else "fshr", low, amount)
    if "wrap" in instruction.modifiers:
        return shifted
    return amount.compare("ult", 32).select(shifted, low if is_left else high)


@computes("popc clz brev", "b32 b64", 2)
def _count_bits(instruction: Instruction, a: Value) -> Value:
    name = {"popc": "ctpop", "clz": "ctlz", "brev": "bitreverse"}[instruction.opcode]
    return a.intrinsic(name, flag=name == "ctlz")


@computes("bfind", "shiftamt s32 s64 u32 u64", 2)
def _find_top_bit(instruction: Instruction, a: Value) -> Value:
    if is_signed(instruction):
        a ^= a.binary("ashr", a.bits - 1)
    zeros = a.intrinsic("ctlz", flag=True)
    found = zeros if "shiftamt" in instruction.modifiers else a.like(a.bits - 1) - zeros
    return a.is_zero().select(-1, found)


@computes("fns", "b32", 4)
def _find_nth_bit(_: Instruction, mask: Value, base: Value, offset: Value) -> Value:
    is_downward = offset.compare("slt", 0)
    start = is_downward.select(base ^ 31, base) & 31
    bits = is_downward.select(mask.intrinsic("bitreverse"), mask) >> start
    wanted, position = offset.intrinsic("abs", flag=True), mask.like(0)
    for step in (16, 8, 4, 2, 1):
        found = (bits & _low_bits(bits, position + step)).intrinsic("ctpop")
        position = found.compare("ult", wanted).select(position + step, position)
    exists = offset.is_zero().select(
        (bits & 1).is_set(), bits.intrinsic("ctpop").compare("uge", wanted)
    )
    return exists.select(is_downward.select((position + start) ^ 31, position + start), -1)


def _field_place(instruction: Instruction, context: Context, bits: int) -> list[Value]:
    """PTX takes the low bytes of the position and the length. For 64 bits, an H100 takes all."""
    place = [context.read(x, "u32") for x in instruction.sources[-2:]]
    return place if bits == 64 else [each & 0xFF for each in place]


@lowers("bfe", "s32 s64 u32 u64", 4)
def _extract_field(instruction: Instruction, context: Context) -> None:
    a = context.read(instruction.sources[0], instruction.types[0])
    position, length = _field_place(instruction, context, a.bits)
    kept = _low_bits(a, length)
    field = _shift("ashr" if is_signed(instruction) else "lshr", a, position) & kept
    if is_signed(instruction):
        field |= (field & (kept ^ (kept >> 1))).is_set().select(~kept, 0)
    context.write(instruction.operands[0], field)


@lowers("bfi", f"{BITS} b8", 5)
def _insert_field(instruction: Instruction, context: Context) -> None:
    field, base = (context.read(x, instruction.types[0]) for x in instruction.sources[:2])
    position, length = _field_place(instruction, context, base.bits)
    changed = _shift("shl", _low_bits(base, length), position)
    context.write(
        instruction.operands[0], base & ~changed | _shift("shl", field, position) & changed
    )


@computes("bmsk", "clamp wrap b32", 3)
def _bit_mask(instruction: Instruction, position: Value, length: Value) -> Value:
    if "wrap" in instruction.modifiers:
        position, length = position & 31, length & 31
    return _shift("shl", _low_bits(length, length), position)


@computes("szext", "clamp wrap s32 u32", 3)
def _extend(instruction: Instruction, a: Value, length: Value) -> Value:
    kept = _low_bits(a, length & 31 if "wrap" in instruction.modifiers else length)
    is_negative = (a & (kept ^ (kept >> 1))).is_set() & is_signed(instruction)
    return is_negative.select(a | ~kept, a & kept)


@computes("prmt", f"b32 {' '.join(_PERMUTATIONS)}", 4)
def _permute_bytes(instruction: Instruction, a: Value, b: Value, selectors: Value) -> Value:
    if mode := instruction.choice(*_PERMUTATIONS):
        settings = sum(value << 16 * index for index, value in enumerate(_PERMUTATIONS[mode]))
        selectors = (a.code.constant("i64", settings) >> ((selectors & 3) << 4).resize(64)).resize(
            32
        )
    result = a.like(0)
    for index in range(4):
        selector = selectors >> 4 * index
        byte = ((selector & 4).is_set().select(b, a) >> ((selector & 3) << 3)).resize(8)
        byte = (selector & 8).is_set().select(byte.binary("ashr", 7), byte)
        result |= byte.resize(32) << 8 * index
    return result
