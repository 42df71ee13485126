"""The activity log, as columns."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuwidget.cuda import activity, stopwatch
from gpuwidget.notebook.messages.values import Span
from gpuwidget.notebook.messages.work import TimelineUpdate
from gpuwidget.notebook.protocol import Attachment, label

# A batch ends at the first of these.
_BATCH_ENTRIES = 10_000
_BATCH_NAMES = 2000


class TimelineFeed:
    """Sends the newest entries first, and an entry again when its device times come in."""

    def __init__(self, most: int = activity.CAPACITY) -> None:
        self._most = most
        activity.enlarge()
        self.rewind()

    def rewind(self) -> None:
        self._revision = 0
        self._unsent = np.empty(0, np.int64)

    def poll(self, attachment: Attachment) -> TimelineUpdate | None:
        stopwatch.collect()
        changed, self._revision = activity.changed_since(self._revision)
        oldest = max(activity.oldest(), activity.count() - self._most)
        unsent = np.concatenate([self._unsent, changed])
        unsent = unsent[unsent >= oldest]
        rows, names = activity.read(unsent[::-1][:_BATCH_ENTRIES])
        distinct = list(dict.fromkeys(names))
        taken = _BATCH_ENTRIES
        if len(distinct) > _BATCH_NAMES:
            taken = names.index(distinct[_BATCH_NAMES])
            rows, names, distinct = rows[:taken], names[:taken], distinct[:_BATCH_NAMES]
        self._unsent = unsent[:-taken][-self._most :]
        if not names:
            return None

        positions = {name: position for position, name in enumerate(distinct)}
        streams: list[tuple[int, str]] = []
        stream_of_row = np.empty(len(rows))
        for device in np.unique(rows["device"]).tolist():
            on_device = rows["device"] == device
            handles, places = np.unique(rows["stream"][on_device], return_inverse=True)
            stream_of_row[on_device] = places + len(streams)
            streams += [(device, hex(handle)) for handle in handles.tolist()]

        def column(values: NDArray[Any]) -> Span:
            return attachment.add(values.astype(np.float64))

        return {
            "columns": {
                "number": column(rows["number"]),
                "kind": column(rows["kind"]),
                "depth": column(rows["depth"]),
                "cause": column(rows["cause"]),
                "name": column(np.fromiter(map(positions.__getitem__, names), int, len(names))),
                "stream": column(stream_of_row),
                "hostStart": column(rows["host_start"]),
                "hostDuration": column(rows["host_duration"]),
                "deviceStart": column(rows["device_start"]),
                "deviceDuration": column(rows["device_duration"]),
            },
            "kinds": activity.KINDS,
            "names": [label(name) for name in distinct],
            "streams": streams,
            "oldest": oldest,
            "capacity": self._most,
            "epoch": time.time() - time.perf_counter(),
        }
