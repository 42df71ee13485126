"""Device times from a driver that keeps them itself, at so little cost that all work has them."""

from __future__ import annotations

import itertools
import threading
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from gpuwidget.cuda import activity
from gpuwidget.cuda.native_stream import StreamKey
from gpuwidget.drivers.contract import NodeTimes, WorkTimes

# Past this many uncollected nodes, a replay is timed only as a whole.
_MOST_NODES = 20_000
_COLLECTED_AT_ONCE = 512


class Nodes(NamedTuple):
    stream: StreamKey
    times: NodeTimes


_pending: deque[tuple[int, WorkTimes, Nodes | None]] = deque()
_pending_nodes = 0
_next_collection = _COLLECTED_AT_ONCE
_collecting = threading.RLock()


def has_room_for_nodes() -> bool:
    return _pending_nodes < _MOST_NODES


def add(number: int, times: WorkTimes, nodes: Nodes | None = None) -> None:
    """`number` is the entry of the activity log that gets the times."""
    global _pending_nodes
    _pending.append((number, times, nodes))
    if nodes:
        _pending_nodes += len(nodes.times.names)
    if len(_pending) > _next_collection:
        collect()


def collect() -> None:
    """Put the times of finished work in the log."""
    global _next_collection, _pending_nodes
    timed, later = [], []
    with _collecting:
        for _ in range(len(_pending)):
            number, times, nodes = each = _pending.popleft()
            if times.finished < times.submitted:
                later.append(each)
            elif times.submitted:
                timed.append((number, times.start, times.end - times.start))
                timed += _log_nodes(nodes) if nodes else ()
        _pending.extendleft(reversed(later))
        _pending_nodes = sum(len(nodes.times.names) for _, _, nodes in later if nodes)
        _next_collection = 2 * len(later) + _COLLECTED_AT_ONCE
        activity.set_device_times(timed)


def _log_nodes(nodes: Nodes) -> Iterator[tuple[int, float, float]]:
    """The number, start and duration of an entry for each node of a finished replay."""
    spans = itertools.pairwise(nodes.times.seconds)
    for name, (began, ended) in zip(nodes.times.names, spans, strict=False):
        yield activity.log("node", name, *nodes.stream, began), began, ended - began
