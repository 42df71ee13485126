"""What is known of an access before it runs, and the bounds that it is checked against."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpuwidget.assembly.syntax import Placed
from gpuwidget.ptx.analysis.linear import Linear, Scalar, as_value, low_zeros, span_of
from gpuwidget.ptx.lowering.frame import Frame
from gpuwidget.ptx.native.ir import Value
from gpuwidget.ptx.native.records import View
from gpuwidget.ptx.native.translation import fits, read_region, table_entry


class Route(NamedTuple):
    """A way to make an access with no runtime, if its conditions hold."""

    conditions: list[Value]
    load: Callable[[], Sequence[Value]]
    store: Callable[[Sequence[Value]], None]
    is_likeliest: bool = True
    """Otherwise the likeliest may still serve when this fails."""


def all_of(frame: Frame, conditions: Sequence[Value]) -> Value:
    return functools.reduce(operator.and_, conditions, frame.code.constant("i1", 1))


def each_lane(frame: Frame, address: Linear | Value) -> Value:
    if isinstance(address, Linear):
        return address.materialize(frame.code, frame.geometry.width)
    return address


class Place(NamedTuple):
    """Each lane touches that many adjacent elements of ``bits`` bits."""

    space: str
    bits: int
    elements: int
    variable: Placed | None
    root: int | None
    """Which of the pointers among the arguments the address came from."""
    is_store: bool = False
    ordering: str = ""

    @property
    def nbytes(self) -> int:
        return self.bits // 8 * self.elements

    @property
    def is_local(self) -> bool:
        return "local" in (self.space, self.variable and self.variable.space)

    @property
    def has_known_region(self) -> bool:
        is_named = self.variable is not None or self.root is not None
        return not self.is_local and (is_named or self.space in ("shared", "param"))

    def is_uniform(self, address: Linear | Value) -> bool:
        return isinstance(address, Linear) and address.is_uniform and self.space != "local"

    def variable_size(self, frame: Frame) -> Value:
        assert self.variable
        if self.variable.nbytes is None:
            return frame.grid["dynamic_shared_bytes"]
        return frame.code.constant("i64", self.variable.nbytes)

    def root_region(self, frame: Frame) -> View | None:
        if self.root is None or self.space in ("shared", "param"):
            return None
        return frame.worker.root(self.root)

    def region(self, frame: Frame, address: Value) -> tuple[Value, Value, Value]:
        """A run of valid bytes that probably holds the address."""
        variable, grid, zero = self.variable, frame.grid, frame.code.constant("i64", 0)
        if variable and variable.space == "global" and self.space not in ("shared", "param"):
            entry = frame.variable_entry(variable)
            return entry.load("i64"), self.variable_size(frame), (entry + 8).load("ptr")
        if variable and self.space in (variable.space, "generic"):
            window = frame.geometry.window(variable.space).constant or 0
            first = zero.like(variable.start + window * (self.space == "generic"))
            memory = frame.shared if variable.space == "shared" else frame.parameters
            return first, self.variable_size(frame), memory + variable.start
        if self.space == "shared":
            first = grid["shared_start"]
            return first, grid["shared_end"] - first, frame.shared + first
        if self.space == "param":
            return zero, grid["parameter_bytes"], frame.parameters
        if root := self.root_region(frame):
            return read_region(root.address)
        return read_region(table_entry(grid.pointer("table"), address))

    def checks(self, start: Scalar, extent: int, first: Value, size: Value) -> list[Value]:
        """That a run of bytes is aligned and lies in a region, unless that is proved."""
        value, span, conditions = as_value(first.code, start, 64), span_of(start), []
        is_proved = (
            span
            and isinstance(first.known, int)
            and isinstance(size.known, int)
            and first.known <= span[0] <= span[1] <= first.known + size.known - extent
        )
        if not is_proved:
            conditions.append(fits(value - first, extent, size))
        if 1 << low_zeros(start) < self.nbytes:
            conditions.append((value & (self.nbytes - 1)).is_zero())
        return conditions
