"""The activity log in Chrome's trace event format, which Perfetto opens."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import orjson

from gpuwidget import cuda
from gpuwidget.cuda import activity, stopwatch
from gpuwidget.notebook.protocol import label

_Fields: TypeAlias = dict[str, Any]
"""Of one event in the trace."""

# Work that follows on in a stream may seem to overlap by this much, through rounding.
_TOLERANCE_US = 2
_TICK_US = 0.001
_EVENTS_IN_A_PART = 2000


class _Tracks:
    """Viewers drop slices that overlap on one track, so a row gets as many as it needs."""

    def __init__(self) -> None:
        self.metadata: list[_Fields] = []
        self._rows: dict[tuple[int, str], list[int]] = {}
        self._ends: list[float] = []

    def place(self, device: int, row: str, start: float, duration: float) -> _Fields:
        tracks = self._rows.setdefault((device, row), [])
        track = next((each for each in tracks if self._ends[each] <= start + _TOLERANCE_US), None)
        if track is None:
            tracks.append(track := len(self._ends))
            self._ends.append(start)
            self.metadata.append(_name("thread_name", device, row) | {"tid": track + 1})
        start = round(max(start, self._ends[track]), 3)
        duration = round(max(duration, 2 * _TICK_US), 3)
        self._ends[track] = start + duration
        return {"pid": device + 1, "tid": track + 1, "ts": start, "dur": duration}


def chrome_trace(most: int = activity.CAPACITY) -> Iterator[bytes]:
    """The JSON for the newest entries, in parts, since a million events take a gigabyte."""
    yield b'{"displayTimeUnit":"ms","traceEvents":['
    events, separator = _events(most), b""
    while some := [*itertools.islice(events, _EVENTS_IN_A_PART)]:
        yield separator + orjson.dumps(some)[1:-1]
        separator = b","
    yield b"]}"


def _events(most: int) -> Iterator[_Fields]:
    stopwatch.collect()
    rows, names = activity.read(np.arange(max(activity.count() - most, 0), activity.count()))
    on_host = np.isnan(rows["device_start"])
    starts = np.where(on_host, rows["host_start"], rows["device_start"])
    starts_us = (starts - starts.min(initial=math.inf)) * 1e6
    durations_us = np.where(on_host, rows["host_duration"], rows["device_duration"]) * 1e6
    entries, waits = rows[["number", "kind", "device", "stream"]], rows[rows["cause"] >= 0]
    joined = {*waits["number"].tolist(), *waits["cause"].tolist()}

    yield from (_name("process_name", i, _title(i)) for i in np.unique(rows["device"]).tolist())
    tracks = _Tracks()
    places: dict[int, _Fields] = {}
    for index in np.argsort(starts, kind="stable"):
        number, code, device, stream = entries.item(index)
        kind, clock = activity.KINDS[code], "host" if on_host[index] else "device"
        row = f"stream {stream:#x}" if stream else "default stream"
        row += ", NVTX" if kind in ("range", "mark") else ""
        row += ", graph nodes" if kind == "node" else ""
        row += ", host times" if clock == "host" else ""
        place = tracks.place(device, row, starts_us.item(index), durations_us.item(index))
        if number in joined:
            places[number] = place
        name = f"event {kind}" if kind in ("record", "wait") else label(names[index], 2000)
        yield {"ph": "X", "name": name, "cat": kind, "args": {"clock": clock}, **place}
    yield from tracks.metadata
    yield from _arrows(places, waits[["number", "cause"]].tolist())


def _arrows(slices: dict[int, _Fields], waits: list[tuple[int, int]]) -> Iterator[_Fields]:
    for number, cause in waits:
        if record := slices.get(cause):
            wait = slices[number]
            ends = [("s", record, _TICK_US), ("f", wait, wait["dur"] - _TICK_US)]
            for phase, end, offset in ends:
                place = {"pid": end["pid"], "tid": end["tid"], "ts": round(end["ts"] + offset, 3)}
                yield {"ph": phase, "name": "event", "cat": "wait", "id": number, "bp": "e"} | place


def _name(kind: str, device: int, name: str) -> _Fields:
    return {"ph": "M", "name": kind, "pid": device + 1, "args": {"name": name}}


def _title(device: int) -> str:
    properties = cuda.get_device_properties(device)
    return f"cuda:{device} {properties.name}" + (" (CPU times)" if properties.is_virtual else "")
