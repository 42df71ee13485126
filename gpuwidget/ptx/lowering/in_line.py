"""The routes that are written into the kernel's own function, and what their accesses share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpuwidget.assembly.effects import Effect
from gpuwidget.assembly.syntax import Instruction
from gpuwidget.ptx.analysis.accesses import Neighbours, busiest_accesses, neighbours_in
from gpuwidget.ptx.analysis.flow import Flow
from gpuwidget.ptx.analysis.linear import Linear
from gpuwidget.ptx.lowering.frame import Frame
from gpuwidget.ptx.lowering.own_words import common_offset, own_words
from gpuwidget.ptx.lowering.places import Place, Route, all_of, each_lane
from gpuwidget.ptx.lowering.rows import Rows, find_rows, has_fixed_step, may_be_rows
from gpuwidget.ptx.lowering.scattered import may_be_scattered, scattered
from gpuwidget.ptx.native.ir import LANES, Value

_MOST_SCATTERED = 12
"""Each is ten times as long as a row."""
_MOST_FETCHED_BYTES = 32


class _Fetched(NamedTuple):
    """The values of neighbouring scattered loads, which are good while the condition holds."""

    place: Place
    condition: Value
    values: Sequence[Value]


class InLine:
    def __init__(self, frame: Frame, flow: Flow) -> None:
        self._frame = frame
        self._neighbours = neighbours_in(flow)
        self._depths = busiest_accesses(flow, self._neighbours)
        self._rows: dict[Neighbours, Rows] = {}
        self._fetched: dict[Neighbours, _Fetched] = {}
        self._spent: set[Neighbours] = set()
        """Those that have been fetched. If a store spoils that, the rest go one by one."""
        self._scattered = 0

    def start_block(self) -> None:
        self._fetched.clear()

    def start_instruction(self, instruction: Instruction) -> None:
        """Only a plain store can show that it leaves fetched values good."""
        is_plain = instruction.opcode in ("ld", "st") and not instruction.observes_others
        if instruction.effects != Effect.NONE and not is_plain:
            self._fetched.clear()

    def route(
        self,
        instruction: Instruction,
        place: Place,
        mask: Value,
        offset: int,
        address_at: Callable[[int], Linear | Value],
    ) -> Route | None:
        """`address_at` gives the address with any offset in place of the instruction's own."""
        frame, address = self._frame, address_at(offset)
        group = self._neighbours.get(instruction) or Neighbours(offset, offset)
        if (start := common_offset(frame, place, address)) is not None:
            return own_words(frame, place, start, mask)
        is_close = not place.is_store and 0 < group.reach <= _MOST_FETCHED_BYTES - place.nbytes
        # A step that only the launch knows is then the length of a row that each thread walks.
        is_walk = is_close and isinstance(address, Linear) and not has_fixed_step(address)
        if may_be_rows(place, address) and not (is_walk and may_be_scattered(place)):
            if instruction not in self._depths and place.space not in ("shared", "param"):
                return None
            if group not in self._rows:
                self._check_rows(instruction, place, mask, group, address_at(group.lowest))
            return self._rows[group].route(offset - group.lowest)
        if group not in self._fetched:
            is_busy = instruction in self._depths and self._scattered < _MOST_SCATTERED
            if not (is_busy and may_be_scattered(place)):
                return None
            self._scattered += 1
            if not is_close or group in self._spent:
                return scattered(frame, place, each_lane(frame, address), mask)
            self._fetch(place, mask, group, address_at(group.lowest))
        fetched, first = self._fetched[group], (offset - group.lowest) * 8 // place.bits
        values = fetched.values[first:][: place.elements]
        return Route([fetched.condition], lambda: values, _never, is_likeliest=False)

    def note_store(self, place: Place, is_in_region: Value) -> None:
        """Fetched values stay good if the store's array shares no byte with theirs."""
        frame = self._frame
        for group, fetched in [*self._fetched.items()]:
            ours, theirs = place.root_region(frame), fetched.place.root_region(frame)
            if not (ours and theirs) or fetched.place.root == place.root:
                del self._fetched[group]
                continue
            gap = theirs["host"] - ours["host"]
            are_apart = gap.compare("uge", ours["size"]) & (-gap).compare("uge", theirs["size"])
            condition = fetched.condition & is_in_region & are_apart
            self._fetched[group] = fetched._replace(condition=condition)

    def _check_rows(
        self,
        instruction: Instruction,
        place: Place,
        mask: Value,
        group: Neighbours,
        lowest: Linear | Value,
    ) -> None:
        assert isinstance(lowest, Linear)
        rows = find_rows(self._frame, place, lowest, mask, group.reach)
        if self._depths.get(instruction) == 0:
            rows.prefetch()
        self._rows[group] = rows._replace(conditions=[all_of(self._frame, rows.conditions)])

    def _fetch(self, place: Place, mask: Value, group: Neighbours, lowest: Linear | Value) -> None:
        """A thread that walks along a row of its own then visits each cache line less often."""
        frame, items = self._frame, group.reach // place.nbytes + 1
        route = scattered(frame, place, each_lane(frame, lowest), mask, items)
        condition, zeros = all_of(frame, route.conditions), frame.code.constant(f"i{place.bits}", 0)
        nothing = [zeros.spread(LANES)] * items * place.elements
        values = frame.code.choose(condition, route.load, lambda: nothing, likely=True)
        self._fetched[group] = _Fetched(place, condition, values)
        self._spent.add(group)


def _never(values: Sequence[Value]) -> None:
    raise AssertionError("Only loads are fetched ahead.")
