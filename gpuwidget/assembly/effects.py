"""What each instruction reads, writes and waits for, beyond its own thread's registers.

Every analysis asks here. An instruction can be given a lowering only once it is in this table.
"""

from __future__ import annotations

import enum
import functools


class Effect(enum.Flag):
    NONE = 0
    LOADS = enum.auto()
    STORES = enum.auto()
    ATOMIC = enum.auto()
    ASYNCHRONOUS = enum.auto()
    """It starts, groups or awaits copies that go on beside the thread."""
    CALLS = enum.auto()
    """It hands its operands to code that no analysis sees."""
    FENCE = enum.auto()
    SLEEPS = enum.auto()
    BARRIER = enum.auto()
    """It waits for the whole block."""
    MASKED = enum.auto()
    """It waits for the lanes that its last operand names."""
    ORDERS_WARP = enum.auto()
    """Those lanes then see each other's accesses."""
    SEES_WARP = enum.auto()
    """Its outcome depends on the lanes that run it together, though it names none."""
    PER_LANE = enum.auto()
    """Its results differ from lane to lane even when its operands do not."""
    UNIFORM = enum.auto()
    """Its result is the same in every lane, whatever its operands."""
    NO_RESULT = enum.auto()
    """Its first operand is read, though it is no address."""


_UPDATE = Effect.LOADS | Effect.STORES | Effect.ATOMIC
_MATRIX = Effect.SEES_WARP | Effect.PER_LANE
_ARITHMETIC = """
    abs add and bfe bfi bfind bmsk brev carry clz cnot copysign cos createpolicy cvt cvta div dp2a
    dp4a ex2 fma fns isspacep lg2 lop3 mad mad24 max min mov mul mul24 neg not or popc prmt rcp rem
    rsqrt sad selp set setp shf shl shr sin slct sqrt sub szext tanh testp vabsdiff2 vabsdiff4 xor
"""
_TRACING = "bitwise blame factors judge pack recall remember sight smear spread validity whole"

# A key is an opcode, or an opcode with the modifier that changes what it does.
_GROUPS = {
    f"{_ARITHMETIC} {_TRACING} prefetch prefetchu trap brkpt fault ballot tally texel": Effect.NONE,
    "libm": Effect.NONE,
    "tap": Effect.PER_LANE,
    "ld ldu": Effect.LOADS,
    "st": Effect.STORES,
    "atom": _UPDATE | Effect.PER_LANE,
    "red": _UPDATE,
    "cp": Effect.ASYNCHRONOUS | Effect.NO_RESULT,
    "cp.ca cp.cg": Effect.ASYNCHRONOUS | Effect.LOADS | Effect.STORES,
    "call": Effect.CALLS,
    "service": Effect.CALLS | Effect.PER_LANE,
    "membar fence": Effect.FENCE,
    "nanosleep": Effect.SLEEPS | Effect.NO_RESULT,
    "bra brx pmevent sust": Effect.NO_RESULT,
    "bar barrier": Effect.BARRIER | Effect.NO_RESULT,
    "bar.red barrier.red": Effect.BARRIER,
    "bar.warp": Effect.MASKED | Effect.ORDERS_WARP | Effect.NO_RESULT,
    "vote redux": Effect.MASKED,
    "shfl match": Effect.MASKED | Effect.PER_LANE,
    "activemask probe": Effect.SEES_WARP,
    "glance": Effect.SEES_WARP | Effect.UNIFORM,
    "wmma deal": _MATRIX,
    "wmma.load": _MATRIX | Effect.LOADS,
    "wmma.store": _MATRIX | Effect.STORES,
}
DECLARED = {key: effects for keys, effects in _GROUPS.items() for key in keys.split()}


@functools.cache
def effects_of(spelling: str) -> Effect:
    opcode, *modifiers = spelling.split(".")
    keys = [*(f"{opcode}.{modifier}" for modifier in modifiers), opcode]
    return next((DECLARED[key] for key in keys if key in DECLARED), Effect.NONE)
