"""Turn a finished run's tape into plain data, which holds nothing of the engine's."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuwidget import ptx
from gpuwidget.compiler.source_lines import SourceLines
from gpuwidget.debugger.arrays import Array, Named, arrays_of
from gpuwidget.debugger.memory import OTHER_BLOCK, Memory, Zone
from gpuwidget.debugger.source.building import MarkedBuild
from gpuwidget.debugger.source.statements import Marks
from gpuwidget.debugger.source.types import types_in
from gpuwidget.debugger.steps import Timeline
from gpuwidget.debugger.variables import Bindings
from gpuwidget.ptx.tracing import Mark, Origin, RecordingRun, Space


class Accesses(NamedTuple):
    """The block's own, in order, but for the good ones to local memory. Each is one lane's."""

    steps: NDArray[np.int64]
    threads: NDArray[np.int64]
    addresses: NDArray[np.uint64]
    offsets: NDArray[np.int64]
    """-1 for a bad one, which read zeros or wrote nothing."""
    sizes: NDArray[Any]
    is_write: NDArray[np.bool_]
    sites: NDArray[Any]


@dataclass
class Contents:
    source: SourceLines
    marks: Marks
    timeline: Timeline
    memory: Memory
    bindings: Bindings
    arrays: list[Array]
    accesses: Accesses
    origins: list[Origin | None]
    """For each site, the variable from which its address was computed."""


def contents_of(run: RecordingRun, built: MarkedBuild, replay: ptx.Replay) -> Contents:
    events, rows = run.events, run.rows
    timeline = Timeline(events)
    rows = rows if len(timeline) else rows[:0]
    kinds, numbers, details = (events[name][rows["event"]] for name in ("kind", "number", "detail"))
    addresses, threads = rows["address"], rows["thread"].astype(np.int64)
    is_others, is_bad = kinds == Mark.OTHERS_WRITE, rows["is_bad"] > 0
    kinds[_stored_nothing(events, rows) & ~is_bad] = Mark.READ
    steps = timeline.steps_of(rows, is_others)
    memory = Memory(run.threads, run.local_bytes, _zones(run, replay))
    offsets = np.where(is_bad, -1, memory.offsets_of(addresses, threads))

    at = np.flatnonzero(((kinds == Mark.WRITE) | is_others) & (offsets >= 0))
    writers = np.where(is_others[at], OTHER_BLOCK, threads[at])
    memory.keep(offsets[at], details[at], steps[at], writers, rows["data"][at])

    at = np.flatnonzero(kinds == Mark.DECLARE)
    types = [types_in(built.ptx)[symbol] for symbol in run.kernel.declarers]
    declared = np.array(
        [each[at] for each in (numbers, details, steps, threads, offsets)], np.int64
    )
    bindings = Bindings(timeline, built.marks, types, declared, memory.local_end)
    at = at[offsets[at] >= memory.local_end]
    at = at[np.unique(numbers[at] * len(types) + details[at], return_index=True)[1]]
    statics = [
        Named(variable.name, int(addresses[row]), kind.layout, kind.is_open)
        for row in at
        for variable, kind in [(built.marks.variables[numbers[row]], types[details[row]])]
        if not variable.is_reference
    ]

    is_access = (kinds == Mark.READ) | (kinds == Mark.WRITE)
    at = np.flatnonzero(is_access & (is_bad | (offsets >= memory.local_end)))
    columns = (steps, threads, addresses, offsets, details, kinds == Mark.WRITE, numbers)
    accesses = Accesses._make(each[at] for each in columns)
    starts = [zone.offset for zone in memory.zones]
    met = np.unique(np.searchsorted(starts, accesses.offsets[accesses.offsets >= 0], "right") - 1)
    touched = {memory.zones[each].start for each in met}
    arrays = arrays_of(run.kernel, built.ptx, replay, memory, statics, touched)
    origins = [site.origin for site in run.kernel.probed.sites]
    parts = timeline, memory, bindings, arrays, accesses, origins
    return Contents(built.source, built.marks, *parts)


def _stored_nothing(events: NDArray[Any], rows: NDArray[Any]) -> NDArray[np.bool_]:
    """For each row, whether it is a compare-and-swap, a maximum or a minimum that lost."""
    lanes = np.append(np.where(events["kind"] == Mark.UNCHANGED, events["number"], 0), 0)
    return np.asarray(lanes[rows["event"] + 1] >> rows["thread"] % ptx.LANES & 1 > 0)


def _zones(run: RecordingRun, replay: ptx.Replay) -> Iterator[Zone]:
    arguments = np.frombuffer(replay.call.arguments, np.uint8)
    yield Zone(ptx.PARAMETER_WINDOW, arguments.size, arguments)
    yield Zone(ptx.SHARED_WINDOW, run.shared_end, None)
    known = {**dict(run.kernel.placements), **replay.contents, **run.earlier_writes}
    yield from (Zone(start, data.size, data) for start, data in known.items())
    for region in run.regions.all:
        if region.space is Space.GLOBAL and region.is_from_heap:
            yield Zone(region.start, region.nbytes, None)
