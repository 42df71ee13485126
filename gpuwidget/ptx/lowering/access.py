"""Checked access to memory. Every load, store and atomic of a kernel is an `Access`.

Each pattern of addresses has a quick route, with conditions. Where none applies or a condition
fails, the runtime treats each active lane by itself. All but the likeliest route of the busiest
accesses is in functions that accesses of one kind share.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

from gpuwidget.assembly.syntax import (
    TEXEL,
    Address,
    Instruction,
    Operand,
    Placed,
    Register,
    Unsupported,
)
from gpuwidget.ptx.analysis.linear import Linear
from gpuwidget.ptx.analysis.origins import Root
from gpuwidget.ptx.lowering.by_lane import call_runtime
from gpuwidget.ptx.lowering.context import Context, Site
from gpuwidget.ptx.lowering.frame import Frame
from gpuwidget.ptx.lowering.own_words import common_offset, own_words
from gpuwidget.ptx.lowering.places import Place, Route, all_of, each_lane
from gpuwidget.ptx.lowering.rows import find_rows, has_fixed_step, may_be_rows
from gpuwidget.ptx.lowering.scattered import may_be_scattered, scattered
from gpuwidget.ptx.native.ir import LANES, Value, first_lane
from gpuwidget.ptx.native.translation import ROW_BYTES


class Access:
    """Each lane touches ``count`` adjacent elements of ``bits`` bits."""

    def __init__(
        self,
        context: Context,
        instruction: Instruction,
        address: Operand,
        bits: int,
        count: int = 1,
        space: str | None = None,
    ) -> None:
        if not isinstance(address, Address):
            raise Unsupported(f"`{instruction.spelling}` without an address")
        self._context, self._instruction, self._offset = context, instruction, address.offset
        self.mask = context.mask
        origin = context.origins.of(address.base)
        self._root = origin.offset if isinstance(origin, Root) else None
        root = None if self._root is None else context.origins.root_offsets.index(self._root)
        variable = origin if isinstance(origin, Placed) else None
        self.place = Place(space or instruction.space, bits, count, variable, root)
        self._base = address.base
        self.address = self._read_address(address.offset)

    @property
    def is_uniform(self) -> bool:
        return self.place.is_uniform(self.address)

    def displace(self, nbytes: Value) -> None:
        """Add a 64-bit amount to each lane's address."""
        self.address = each_lane(self._context, self.address) + nbytes

    def first_address(self) -> Value:
        context = self._context
        window = each_lane(context, context.geometry.window(self.place.space))
        return (each_lane(context, self.address) + window).lane(first_lane(self.mask))

    def load(self, ordering: str = "") -> Sequence[Value]:
        self.place = self.place._replace(ordering=ordering)
        route, data = self._route_in_line(), self._context.worker.at("data")

        def in_shared_code() -> Sequence[Value]:
            self._call_shared(has_tried=route is not None and route.is_likeliest)
            return _read_rows(data, self.place, 0 if self.is_uniform else LANES)

        if not route:
            return in_shared_code()
        condition = all_of(self._context, route.conditions)
        return self._context.code.choose(condition, route.load, in_shared_code, likely=True)

    def store(self, values: Sequence[Value]) -> None:
        self.place = self.place._replace(is_store=True)
        values, route = [value.as_integer() for value in values], self._route_in_line()

        def in_line() -> Sequence[Value]:
            assert route
            route.store(values)
            return ()

        def in_shared_code() -> Sequence[Value]:
            _write_rows(self._context.worker.at("data"), [value.spread() for value in values])
            self._call_shared(has_tried=route is not None)
            return ()

        context = self._context
        condition = all_of(context, route.conditions) if route else context.code.constant("i1", 0)
        context.code.choose(condition, in_line, in_shared_code, likely=True)
        context.in_line.note_store(self.place, condition)

    def translate(self, action: str) -> None:
        """Leave each lane's host address in the worker's ``addresses``."""

        def write(frame: Frame, address: Linear | Value, site: Value) -> None:
            call_runtime(frame, "locate", self.place, address, site)

        key = "locate", self.place
        self._context.call_shared(key, write, self.mask, self.address, self.new_site(action))

    def new_site(self, action: str) -> Value:
        variable, instruction = self.place.variable, self._instruction
        facts = (
            (variable.space, variable.name, variable.start, variable.nbytes) if variable else None
        )
        is_texel = TEXEL in instruction.modifiers
        site = Site(instruction.line, action, self.place.nbytes, facts, self._root, is_texel)
        return self._context.code.constant("i64", self._context.add_site(site))

    def _read_address(self, offset: int) -> Linear | Value:
        context, base = self._context, self._base
        if regular := context.regular_address(base, offset):
            return regular
        bits = base.bits if isinstance(base, Register) else 64
        value = (context.read(base, f"b{bits}") + offset).resize(64)
        return value if value.lanes else Linear.of(value)

    def _call_shared(self, has_tried: bool) -> None:
        site = self.new_site("write" if self.place.is_store else "read")
        call_transfer(self._context, self.place, self.address, self.mask, site, has_tried)

    def _route_in_line(self) -> Route | None:
        def address_at(offset: int) -> Linear | Value:
            return self.address if offset == self._offset else self._read_address(offset)

        route = self._context.in_line.route
        return route(self._instruction, self.place, self.mask, self._offset, address_at)


def call_transfer(
    frame: Frame,
    place: Place,
    address: Linear | Value,
    mask: Value,
    site: Value,
    has_tried: bool = False,
) -> None:
    """Move values between memory and the worker's ``data``. A uniform load gives only one."""
    write = functools.partial(_write_transfer, place, has_tried)
    frame.call_shared((place, has_tried), write, mask, address, site)


def _routes(
    frame: Frame, place: Place, address: Linear | Value, mask: Value
) -> list[Callable[[], Route]]:
    """The likeliest first."""
    if (offset := common_offset(frame, place, address)) is not None:
        return [lambda: own_words(frame, place, offset, mask)]
    routes: list[Callable[[], Route]] = []
    if isinstance(address, Linear) and may_be_rows(place, address):
        routes.append(lambda: find_rows(frame, place, address, mask).route())
        if has_fixed_step(address):
            return routes
    if may_be_scattered(place):
        routes.append(lambda: scattered(frame, place, each_lane(frame, address), mask))
    return routes


def _write_transfer(
    place: Place, has_tried: bool, frame: Frame, address: Linear | Value, site: Value
) -> None:
    code, data = frame.code, frame.worker.at("data")
    for find in _routes(frame, place, address, frame.mask)[has_tried:]:
        route = find()
        with code.when(all_of(frame, route.conditions), likely=True):
            if place.is_store:
                route.store(_read_rows(data, place, LANES))
            else:
                _write_rows(data, route.load())
            code.finish(code.constant("i1", 1))
    call_runtime(
        frame, f"{'store' if place.is_store else 'load'}{place.bits}", place, address, site
    )
    if place.is_uniform(address) and not place.is_store:
        _write_rows(data, _read_rows(data + first_lane(frame.mask) * (place.bits // 8), place, 0))


def _read_rows(data: Value, place: Place, lanes: int) -> list[Value]:
    return [(data + row * ROW_BYTES).load(f"i{place.bits}", lanes) for row in range(place.elements)]


def _write_rows(data: Value, values: Sequence[Value]) -> None:
    for row, value in enumerate(values):
        (data + row * ROW_BYTES).store(value)
