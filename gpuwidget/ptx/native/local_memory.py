"""The layout of a warp's local memory.

As on a card, it is dealt a word at a time: the lanes' first words, then their second ones. So the
same variable in every lane is one vector.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from gpuwidget.ptx.native.ir import LANES, Value, concatenate

WORD_BYTES = 4
WORD_STRIDE = WORD_BYTES * LANES
"""From one of a lane's words to its next."""

_Number = TypeVar("_Number", int, Value)


def position(offset: _Number, lane: _Number) -> _Number:
    """Of one of a lane's bytes, in the memory of its warp."""
    return (offset & -WORD_BYTES) * LANES + (offset & WORD_BYTES - 1) + lane * WORD_BYTES


def elements_of(words: Sequence[Value], bits: int) -> list[Value]:
    if bits == 64:
        order = [half * LANES + lane for lane in range(LANES) for half in range(2)]
        pairs = zip(words[::2], words[1::2], strict=True)
        return [low.shuffle(order, high).reinterpret("i64", LANES) for low, high in pairs]
    return [(word >> shift).resize(bits) for word in words for shift in range(0, 32, bits)]


def words_of(elements: Sequence[Value]) -> list[Value]:
    bits = elements[0].bits
    if bits == 64:
        halves = concatenate([each.spread() for each in elements])
        halves = halves.reinterpret("i32", 2 * halves.lanes)
        starts = [at + half for at in range(0, halves.lanes, 2 * LANES) for half in range(2)]
        return [halves.shuffle(range(at, at + 2 * LANES, 2)) for at in starts]
    words: list[Value] = []
    for number, element in enumerate(elements):
        part = element.resize(32) << number * bits % 32
        words.append(words.pop() | part if number * bits % 32 else part)
    return words
