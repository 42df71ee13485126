"""An access to the same bytes of each lane's own local memory, which is a vector for each word."""

from __future__ import annotations

from collections.abc import Sequence

from gpuwidget.ptx.address_space import LOCAL_WINDOW
from gpuwidget.ptx.analysis.linear import Linear, Scalar, as_value
from gpuwidget.ptx.lowering.frame import Frame
from gpuwidget.ptx.lowering.places import Place, Route
from gpuwidget.ptx.native.ir import LANES, Value
from gpuwidget.ptx.native.local_memory import WORD_BYTES, WORD_STRIDE, elements_of, words_of


def common_offset(frame: Frame, place: Place, address: Linear | Value) -> Scalar | None:
    """Where the access is in local memory, if it is known to be the same for all lanes."""
    if not isinstance(address, Linear) or (place.variable and place.variable.space != "local"):
        return None
    if place.space == "generic":
        own = frame.geometry.window("local")
        is_own = (address.across, address.down, address.terms) == (own.across, own.down, ())
        return address.shifted(-LOCAL_WINDOW).base if is_own else None
    return address.base if place.space == "local" and address.is_uniform else None


def own_words(frame: Frame, place: Place, start: Scalar, mask: Value) -> Route:
    code, offset = frame.code, as_value(frame.code, start, 64)
    first, size = code.constant("i64", 0), frame.grid["local_bytes"]
    if place.variable:
        first, size = first.like(place.variable.start), place.variable_size(frame)
    memory = frame.worker.pointer("locals") + (offset & -WORD_BYTES) * LANES
    rows = [memory + at // WORD_BYTES * WORD_STRIDE for at in range(0, place.nbytes, WORD_BYTES)]
    is_part = place.nbytes < WORD_BYTES
    shift = (offset.resize(32) & WORD_BYTES - 1) * 8 if is_part else 0

    def load() -> Sequence[Value]:
        words = [row.load("i32", LANES) >> shift for row in rows]
        return elements_of(words, place.bits)[: place.elements]

    def store(values: Sequence[Value]) -> None:
        for row, word in zip(rows, words_of(values), strict=True):
            # A masked store would hold up the load that so often follows.
            old = row.load("i32", LANES)
            if is_part:
                covered = old.like((1 << 8 * place.nbytes) - 1) << shift
                word = old & ~covered | word << shift
            row.store(mask.as_lanes().select(word, old))

    return Route(place.checks(start, place.nbytes, first, size), load, store)
