"""Integers that vary across a warp in a regular way, and so need no vector.

A warp covers one or more rows of its block. A `Linear` value is ``base + across * column +
down * row``, which stays exact under wrapping addition and multiplication. Widening to 64 bits
does not distribute over a sum that may wrap, so a widened value is kept whole, as a term.

The same arithmetic serves the analysis, where a `Dynamic` has no value, and code generation.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from gpuwidget.ptx.native.folding import signed
from gpuwidget.ptx.native.ir import LANES, IrFunction, Value

MAX_TERMS = 3
_WIDEST_ALIGNMENT_BITS = 4

Span: TypeAlias = tuple[int, int]
"""The least and the greatest that a signed number can be."""


class Dynamic(NamedTuple):
    """A number that is the same in every lane, and known only at run time."""

    value: Value | None = None
    zeros: int = 0
    """How many of its low bits are known to be zero."""
    span: Span | None = None


Scalar: TypeAlias = int | Dynamic


def span_of(scalar: Scalar) -> Span | None:
    return scalar.span if isinstance(scalar, Dynamic) else (scalar, scalar)


def _unless_wrapped(ends: Sequence[int], bits: int) -> Span | None:
    span = min(ends), max(ends)
    return span if all(signed(end, bits) == end for end in span) else None


def low_zeros(scalar: Scalar) -> int:
    if isinstance(scalar, Dynamic):
        return scalar.zeros
    return (scalar & -scalar).bit_length() - 1 if scalar else 64


def derive(
    scalar: Dynamic, compute: Callable[[Value], Value], zeros: int, span: Span | None
) -> Scalar:
    if span and span[0] == span[1]:
        return span[0]
    return Dynamic(scalar.value and compute(scalar.value), min(max(zeros, 0), 64), span)


def combine(opcode: str, left: Scalar, right: Scalar, bits: int) -> Scalar:
    """``add`` or ``mul``. Constants are kept signed."""
    is_sum = opcode == "add"
    if isinstance(left, int):
        if isinstance(right, int):
            return signed(left + right if is_sum else left * right, bits)
        return combine(opcode, right, left, bits)
    if right == 0:
        return left if is_sum else 0
    if right == 1 and not is_sum:
        return left
    zeros = min(left.zeros, low_zeros(right)) if is_sum else left.zeros + low_zeros(right)
    other = right if isinstance(right, int) else right.value
    ends = [a + b if is_sum else a * b for a in left.span or () for b in span_of(right) or ()]
    span = _unless_wrapped(ends, bits) if ends else None
    return derive(left, lambda value: value.binary(opcode, other or 0), zeros, span)


def resize(scalar: Scalar, old: int, new: int, is_signed: bool) -> Scalar:
    if isinstance(scalar, int):
        return signed(scalar if is_signed else scalar % (1 << old), new)
    keeps_value = scalar.span and (is_signed or new < old or scalar.span[0] >= 0)
    span = _unless_wrapped(scalar.span, new) if scalar.span and keeps_value else None
    return derive(scalar, lambda value: value.resize(new, is_signed), scalar.zeros, span)


def as_value(code: IrFunction, scalar: Scalar, bits: int) -> Value:
    if isinstance(scalar, int):
        return code.constant(f"i{bits}", scalar)
    assert scalar.value
    return scalar.value


class Term(NamedTuple):
    """``scale`` times a 32-bit value that was widened."""

    scale: Scalar
    inner: Linear
    is_signed: bool


@dataclass(frozen=True)
class Linear:
    bits: int
    base: Scalar
    across: Scalar = 0
    down: Scalar = 0
    terms: tuple[Term, ...] = ()

    @classmethod
    def of(cls, scalar: Value) -> Linear:
        return cls(scalar.bits, Dynamic(scalar))

    @property
    def is_uniform(self) -> bool:
        return self.across == 0 and self.down == 0 and not self.terms

    @property
    def constant(self) -> int | None:
        return self.base if self.is_uniform and isinstance(self.base, int) else None

    def parts(self) -> list[tuple[Scalar, int]]:
        """Every scalar in this value, with its width."""
        parts = [(scalar, self.bits) for scalar in (self.base, self.across, self.down)]
        for term in self.terms:
            parts += [(term.scale, 64), *term.inner.parts()]
        return parts

    def with_parts(self, scalars: Sequence[Scalar]) -> Linear:
        terms = tuple(
            Term(scalars[at], Linear(32, scalars[at + 1], scalars[at + 2], scalars[at + 3]), t[2])
            for at, t in zip(range(3, len(scalars), 4), self.terms, strict=True)
        )
        return Linear(self.bits, scalars[0], scalars[1], scalars[2], terms)

    def generalised(self) -> Linear:
        """The shape of this value and of all that differ from it only in their bases."""
        bases = {0, *range(4, 3 + 4 * len(self.terms), 4)}
        return self.with_parts(
            [
                Dynamic(None, min(low_zeros(scalar), _WIDEST_ALIGNMENT_BITS))
                if at in bases or isinstance(scalar, Dynamic)
                else scalar
                for at, (scalar, _) in enumerate(self.parts())
            ]
        )

    def values_for(self, shape: Linear, code: IrFunction) -> list[Value]:
        """The parts of this value that a shape leaves open."""
        pairs = zip(shape.parts(), self.padded_like(shape).parts(), strict=True)
        return [as_value(code, *part) for (own, _), part in pairs if isinstance(own, Dynamic)]

    def filled(self, values: Iterator[Value]) -> Linear:
        """This shape, with the next of those values in each part that it leaves open."""
        return self.with_parts(
            [
                scalar._replace(value=next(values)) if isinstance(scalar, Dynamic) else scalar
                for scalar, _ in self.parts()
            ]
        )

    def padded_like(self, other: Linear) -> Linear:
        """The same value, with zeros for the terms that only the other has."""
        extra = [Term(0, Linear(32, 0), t.is_signed) for t in other.terms[len(self.terms) :]]
        return Linear(self.bits, self.base, self.across, self.down, (*self.terms, *extra))

    def plus(self, other: Linear) -> Linear | None:
        if len(self.terms) + len(other.terms) > MAX_TERMS:
            return None
        pairs = zip(self.parts()[:3], other.parts(), strict=False)
        base, across, down = (combine("add", a, b, self.bits) for (a, _), (b, _) in pairs)
        return Linear(self.bits, base, across, down, self.terms + other.terms)

    def shifted(self, amount: Scalar) -> Linear:
        base = combine("add", self.base, amount, self.bits)
        return Linear(self.bits, base, self.across, self.down, self.terms)

    def scaled(self, factor: Scalar) -> Linear:
        base, across, down = (combine("mul", s, factor, self.bits) for s, _ in self.parts()[:3])
        terms = tuple(t._replace(scale=combine("mul", t.scale, factor, 64)) for t in self.terms)
        return Linear(self.bits, base, across, down, terms)

    def offsets(self, width: int) -> list[int] | None:
        """What each lane adds to the base, if that is known."""
        if self.terms or isinstance(self.across, Dynamic) or isinstance(self.down, Dynamic):
            return None
        return [self.across * (lane % width) + self.down * (lane // width) for lane in range(LANES)]

    def low_offsets(self, width: int) -> list[int] | None:
        """The offsets, if they only fill bits that are zero in the base, and so never carry."""
        offsets = self.offsets(width)
        room = 1 << min(low_zeros(self.base), self.bits - 1)
        return offsets if offsets and min(offsets) >= 0 and max(offsets) < room else None

    def span(self, width: int) -> Span | None:
        """The range of all the lanes' values, if it is known and none of them wraps."""
        base = span_of(self.base)
        if not base or not (offsets := self.offsets(width)):
            return None
        return _unless_wrapped((base[0] + min(offsets), base[1] + max(offsets)), self.bits)

    def _widens_exactly(self, is_signed: bool, width: int) -> bool:
        span = self.span(width)
        return bool((span and (is_signed or span[0] >= 0)) or self.low_offsets(width))

    def resized(self, bits: int, is_signed: bool, width: int) -> Linear | None:
        if bits == self.bits:
            return self
        if bits > self.bits and not self._widens_exactly(is_signed, width):
            term = Term(1, self, is_signed)
            return Linear(64, 0, terms=(term,)) if self.bits == 32 else None
        across, down = (resize(step, self.bits, bits, True) for step in (self.across, self.down))
        base = resize(self.base, self.bits, bits, is_signed)
        result: Linear | None = Linear(bits, base, across, down)
        for term in self.terms:
            inner = term.inner.resized(bits, False, width)
            result = (
                result and inner and result.plus(inner.scaled(resize(term[0], 64, bits, False)))
            )
        return result

    def materialize(self, code: IrFunction, width: int) -> Value:
        """The value itself: a scalar if it is uniform, and otherwise a vector."""
        element = f"i{self.bits}"
        value = as_value(code, self.base, self.bits)
        if not self.is_uniform and (offsets := self.offsets(width)):
            return value + code.vector(element, offsets)
        columns, rows = ([f(lane, width) for lane in range(LANES)] for f in _POSITIONS)
        for step, positions in ((self.across, columns), (self.down, rows)):
            if step != 0:
                value += code.vector(element, positions) * as_value(code, step, self.bits)
        for term in self.terms:
            inner = term.inner.materialize(code, width).resize(64, term.is_signed)
            value += inner * as_value(code, term.scale, 64)
        return value


_POSITIONS = (int.__mod__, int.__floordiv__)


def from_offsets(bits: int, base: Scalar, offsets: list[int], width: int) -> Linear | None:
    down = offsets[width] - offsets[0] if width < LANES else 0
    result = Linear(bits, base, offsets[1] - offsets[0], down)
    regular = result.offsets(width) == [offset - offsets[0] for offset in offsets]
    return result.shifted(offsets[0]) if regular else None


def join(first: Linear | None, second: Linear | None) -> Linear | None:
    """A shape that covers both, where None is a value that varies freely."""
    if first == second or first is None or second is None:
        return first and second
    first, second = first.padded_like(second), second.padded_like(first)
    if [t.is_signed for t in first.terms] != [t.is_signed for t in second.terms]:
        return None
    return first.with_parts(
        [
            a if a == b else Dynamic(None, min(low_zeros(a), low_zeros(b)))
            for (a, _), (b, _) in zip(first.parts(), second.parts(), strict=True)
        ]
    )
