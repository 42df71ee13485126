"""An access whose lanes go anywhere in one known array: one vector check, and a move each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gpuwidget.ptx.lowering.frame import Frame
from gpuwidget.ptx.lowering.places import Place, Route
from gpuwidget.ptx.native.ir import LANES, Value, concatenate

_MOST_ITEMS = 1 << 31


def may_be_scattered(place: Place) -> bool:
    is_vector_store = place.is_store and place.elements > 1
    return place.has_known_region and not (place.ordering or is_vector_store)


def scattered(frame: Frame, place: Place, addresses: Value, mask: Value, items: int = 1) -> Route:
    """A load gives the elements of that many such accesses, each just after the one before."""
    code, element, size = frame.code, f"i{place.bits}", place.nbytes
    first, nbytes, host = place.region(frame, code.constant("i64", 0))
    shift, offsets = size.bit_length() - 1, addresses.spread() - first
    # A rotation makes a misaligned offset huge, so one comparison does for both checks.
    numbers = offsets.intrinsic("fshr", offsets, shift)
    room = (nbytes >> shift).intrinsic("usub.sat", items - 1).intrinsic("umin", _MOST_ITEMS)
    conditions = [(numbers.compare("uge", room).as_mask() & mask).is_zero()]
    conditions.append((first & size - 1).is_zero())
    if place.is_store:
        conditions.append(mask.compare("eq", -1))

    def pointers() -> Iterator[Value]:
        # Idle lanes read the first item, which is cheaper than testing each.
        slots = code.stash(mask.as_lanes().select(numbers.resize(32), 0))
        for at in range(0, 4 * LANES, 8):
            # Volatile keeps LLVM from taking the vector apart in registers, which is slower.
            pair = (slots + at).load("i64", ordering="volatile")
            yield from (host + index * size for index in (pair & 0xFFFFFFFF, pair >> 32))

    def load() -> Sequence[Value]:
        if (each := items * place.elements) > 1:
            whole = concatenate([pointer.load(element, each) for pointer in pointers()])
            return [whole.shuffle(range(at, whole.lanes, each)) for at in range(each)]
        values = code.constant(element, 0).spread()
        for lane, pointer in enumerate(pointers()):
            values = values.with_lane(lane, pointer.load(element))
        return [values]

    def store(values: Sequence[Value]) -> None:
        slots = code.stash(values[0].spread())
        for lane, pointer in enumerate(pointers()):
            pointer.store((slots + size * lane).load(element, ordering="volatile"))

    return Route(conditions, load, store)
