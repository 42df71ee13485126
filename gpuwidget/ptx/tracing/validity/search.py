"""One run's search: the memory of its native code, and what that has found."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuwidget.assembly.syntax import align
from gpuwidget.ptx.address_space import reserve
from gpuwidget.ptx.native.ir import LANES
from gpuwidget.ptx.native.records import Grid
from gpuwidget.ptx.tracing.validity import records
from gpuwidget.ptx.tracing.validity.records import SLACK_BYTES, Place
from gpuwidget.ptx.tracing.validity.shading import Shading


class UnsetUse(NamedTuple):
    """The first use of an unset value from one place. Threads count across the grid."""

    source: Place
    reader: int
    detail: int
    """The address that was read, or a shuffle's mask."""
    use: Place
    user: int
    address: int
    """If the use is a store."""
    reads: int
    """How many of the values from that place were used."""


class MissedCollective(NamedTuple):
    place: Place
    thread: int
    """The first that was named and did not come."""
    mask: int
    present: int
    threads: int


class Search:
    def __init__(
        self, shading: Shading, grid: Grid, residents: int, entry: int, thread_bits: int
    ) -> None:
        self._shading, self._thread_bits, places = shading, thread_bits, len(shading.places)
        self.ledger = ledger = records.Ledger(entry=entry, event_count=places)
        ledger.shared_bytes = align(grid.shared_end, 8) + SLACK_BYTES
        ledger.local_bytes = align(grid.local_bytes, 8) + SLACK_BYTES
        ledger.warps_offset = records.HEAD_BYTES + 2 * ledger.shared_bytes
        ledger.warp_bytes = ctypes.sizeof(records.Attendance) + 2 * LANES * ledger.local_bytes
        ledger.block_bytes = ledger.warps_offset + grid.warps * ledger.warp_bytes
        self._blocks, ledger.blocks = reserve(residents * ledger.block_bytes)
        # The first events stand for the places themselves, and are the registers' own.
        self._events = np.zeros(records.MAX_EVENTS + 2 * places + 2, records.Event)
        self._events["place"][:places] = range(places)
        self._tallies = np.zeros(places, records.Tally)
        self._absences = np.zeros(len(shading.collectives), records.Absence)
        rows = b"".join(
            bits.to_bytes(-(-shading.stretches // 8), "little") for _, bits in shading.collectives
        )
        ledger.stretches = align(shading.stretches, 8)
        self._aftermaths = np.unpackbits(np.frombuffer(rows, np.uint8), bitorder="little")
        for name in ("events", "tallies", "absences", "aftermaths"):
            setattr(ledger, name, getattr(self, f"_{name}").ctypes.data)

    def uses(self) -> Iterator[UnsetUse]:
        for tally in self._tallies[self._tallies["count"] > 0]:
            yield UnsetUse(
                *self.source_of(records.FIRST_TAG - int(tally["event"])),
                self._shading.places[tally["use"]],
                self._thread(tally),
                int(tally["address"]),
                int(tally["count"]),
            )

    def source_of(self, tag: int) -> tuple[Place, int, int]:
        """As the first three fields of an `UnsetUse`."""
        event = self._events[records.FIRST_TAG - tag]
        place = self._shading.places[event["place"]]
        return place, self._thread(event), int(event["detail"])

    def missed(self) -> Iterator[MissedCollective]:
        for (place, _), absence in zip(self._shading.collectives, self._absences, strict=True):
            if absence["count"]:
                facts = (int(absence[name]) for name in ("mask", "present", "count"))
                yield MissedCollective(place, self._thread(absence), *facts)

    def _thread(self, record: np.void) -> int:
        return int(record["block"]) << self._thread_bits | int(record["thread"])
