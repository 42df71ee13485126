"""An access whose rows of lanes each touch a short run of bytes: a check and a vector move."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from gpuwidget.ptx.analysis.linear import Linear, Scalar, as_value, combine, resize
from gpuwidget.ptx.lowering.frame import Frame
from gpuwidget.ptx.lowering.places import Place, Route
from gpuwidget.ptx.native.ir import LANES, Value, concatenate, first_lane
from gpuwidget.ptx.native.records import CACHE_LINE, ELEMENT_SIZES

_WIDEST_STEP = 4
"""In elements. A load may fetch the gaps between lanes that are this close, and discard them."""
_PREFETCH_BYTES = 256


class Rows(NamedTuple):
    frame: Frame
    place: Place
    mask: Value
    is_uniform: bool
    conditions: list[Value]
    pointers: Sequence[Value]
    """The host address of the lowest byte of each row."""
    width: int
    step: int
    """The elements from one lane to the next."""

    def route(self, offset: int = 0) -> Route:
        """For an access that many bytes further on, within the reach that was checked."""
        rows = self._replace(pointers=[each + offset for each in self.pointers]) if offset else self
        return Route(self.conditions, rows.load, rows.store)

    def prefetch(self) -> None:
        """Later blocks go further along these rows, which are too many for a CPU to follow."""
        place, code = self.place, self.frame.code
        if place.root is not None and self.frame.geometry.shape[1] > 1:
            hints = [code.constant("i32", hint) for hint in (0, 3, 1)]
            extent = abs(self.step) * self.width * place.bits // 8
            for pointer, at in itertools.product(self.pointers, range(0, extent, CACHE_LINE)):
                code.call("llvm.prefetch.p0", "void", pointer + (_PREFETCH_BYTES + at), *hints)

    def load(self) -> Sequence[Value]:
        place, step, width = self.place, self.step, self.width
        element = f"i{place.bits}"
        if step == 0:
            result = []
            for offset in range(0, place.nbytes, place.bits // 8):
                values = [(p + offset).load(element, 0, place.ordering) for p in self.pointers]
                if not self.is_uniform:
                    values = [concatenate([v.spread(LANES // len(values)) for v in values])]
                result += values
            return result
        length = abs(step) * (width - 1) + place.elements
        whole = concatenate([each.load(element, length, place.ordering) for each in self.pointers])
        first = max(0, -step * (width - 1))
        order = [
            lane // width % len(self.pointers) * length + first + lane % width * step
            for lane in range(LANES)
        ]
        if order == [*range(whole.lanes)]:
            return [whole]
        return [whole.shuffle([at + index for at in order]) for index in range(place.elements)]

    def store(self, values: Sequence[Value]) -> None:
        if self.step == 0:
            lane = first_lane(self.mask)
            for index, value in enumerate(values):
                (self.pointers[0] + index * self.place.bits // 8).store(value.lane(lane))
            return
        target = self.frame.target
        store = functools.partial(self._store, concatenate([value.spread() for value in values]))
        if self.place.bits < target.narrowest_masked_store:
            store(is_masked=False)
        elif target.has_mask_registers:
            store(is_masked=True)
        else:
            is_full = self.mask.compare("eq", -1)
            self.frame.code.choose(is_full, lambda: store(False), lambda: store(True))

    def _store(self, whole: Value, is_masked: bool) -> Sequence[Value]:
        count = self.place.elements
        for row, pointer in enumerate(self.pointers):
            lanes = range(row * self.width, (row + 1) * self.width)
            data = whole.shuffle([n * LANES + lane for lane in lanes for n in range(count)])
            if is_masked:
                owners = [lane for lane in lanes for _ in range(count)]
                pointer.store_lanes(data, self.mask.as_lanes().shuffle(owners))
            else:
                pointer.store(data)
        return ()


def has_fixed_step(address: Linear) -> bool:
    """Whether the distance from one lane to the next is known before the launch."""
    return isinstance(_flat(address.generalised()).across, int)


def may_be_rows(place: Place, address: Linear | Value) -> bool:
    if not isinstance(address, Linear) or place.is_local:
        return False
    across = _flat(address.generalised()).across
    if not isinstance(across, int):
        return True
    if place.is_store:
        return across == place.nbytes or place.is_uniform(address)
    return across % place.nbytes == 0 and abs(across) <= _WIDEST_STEP * place.bits // 8


def find_rows(frame: Frame, place: Place, address: Linear, mask: Value, reach: int = 0) -> Rows:
    """The checks also cover the same access at up to `reach` bytes further on."""
    flat, width = _flat(address), frame.geometry.width
    # Shared addresses are so small that a sum which wraps is out of bounds anyway.
    conditions = [] if place.space == "shared" else _never_wraps(frame, address)
    across, down = flat.across, flat.down
    if not isinstance(across, int):
        conditions.append(as_value(frame.code, across, 64).compare("eq", place.nbytes))
        across = place.nbytes
    if width == LANES or down == across * width:
        width, down = LANES, 0
    if place.is_store and across and place.bits < frame.target.narrowest_masked_store:
        conditions.append(mask.compare("eq", -1))
    lowest = combine("add", flat.base, min(0, across * (width - 1)), 64)
    rows = LANES // width if down != 0 or place.is_store else 1
    starts = [combine("add", lowest, combine("mul", down, row, 64), 64) for row in range(rows)]
    extent = abs(across) * (width - 1) + place.nbytes + reach
    pointers = _locate(frame, place, starts, extent, conditions)
    step = across // (place.bits // 8)
    return Rows(frame, place, mask, place.is_uniform(address), conditions, pointers, width, step)


class Footprint(NamedTuple):
    """The bytes that all of a warp's lanes touch, if the conditions hold. They are then aligned."""

    conditions: list[Value]
    start: Value
    extent: int
    offsets: list[int]
    """Each lane's, from the start."""
    pattern: int
    """A number of 32 bits, never 0, that only the same offsets have."""


def footprint(frame: Frame, address: Linear, nbytes: int) -> Footprint | None:
    """None unless the steps between lanes are known, aligned and short."""
    flat = _flat(address)
    across, down, offsets = flat.across, flat.down, flat.offsets(frame.geometry.width)
    if not (offsets and isinstance(across, int) and isinstance(down, int)):
        return None
    if across % nbytes or down % nbytes or max(abs(across), abs(down)) >= 1 << 14:
        return None
    lowest = min(offsets)
    start = as_value(frame.code, flat.base, 64) + lowest
    conditions = [*_never_wraps(frame, address), (start & nbytes - 1).is_zero()]
    pattern = (across + (1 << 15)) << 16 | down + (1 << 15)
    offsets = [offset - lowest for offset in offsets]
    return Footprint(conditions, start, max(offsets) + nbytes, offsets, pattern)


def _widened(inner: Linear, is_signed: bool) -> Linear:
    across, down = (resize(step, 32, 64, True) for step in (inner.across, inner.down))
    return Linear(64, resize(inner.base, 32, 64, is_signed), across, down)


def _flat(address: Linear) -> Linear:
    """The address without its terms, which is exact unless one of them wraps within the warp."""
    flat: Linear | None = Linear(64, address.base, address.across, address.down)
    for scale, inner, is_signed in address.terms:
        flat = flat and flat.plus(_widened(inner, is_signed).scaled(scale))
    assert flat
    return flat


def _never_wraps(frame: Frame, address: Linear) -> list[Value]:
    code, width, conditions = frame.code, frame.geometry.width, []
    for _, inner, is_signed in address.terms:
        wide = _widened(inner, is_signed)
        least = greatest = as_value(code, wide.base, 64) + (is_signed << 31)
        for step, steps in ((wide.across, width - 1), (wide.down, LANES // width - 1)):
            reach = as_value(code, combine("mul", step, steps, 64), 64)
            least += reach.intrinsic("smin", 0)
            greatest += reach.intrinsic("smax", 0)
        conditions.append((least | greatest).compare("ult", 1 << 32))
    return conditions


def _locate(
    frame: Frame, place: Place, starts: list[Scalar], extent: int, conditions: list[Value]
) -> list[Value]:
    """The host address of each run of bytes. Adds the checks that they need."""
    values = [as_value(frame.code, start, 64) for start in starts]
    first, size, host = place.region(frame, values[0])
    offsets = [value - first for value in values]
    shift, root = place.nbytes.bit_length() - 1, place.root_region(frame)
    if root and extent == 1 << shift and shift < ELEMENT_SIZES:
        # A rotation makes a misaligned offset huge, so one comparison does for both checks.
        count = (root.at("counts") + 8 * shift).load("i64")
        conditions += [x.intrinsic("fshr", x, shift).compare("ult", count) for x in offsets]
    else:
        conditions += [each for at in starts for each in place.checks(at, extent, first, size)]
    return [host + offset for offset in offsets]
