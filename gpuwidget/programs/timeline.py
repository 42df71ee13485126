"""A program's activity, carried to the notebook's process as a line of JSON for each entry."""

from __future__ import annotations

import contextlib
import json
import math
import threading
import time
from collections import OrderedDict
from typing import Any

from gpuwidget.cuda import activity, stopwatch

_PERIOD_SECONDS = 0.1


class TimelineSender:
    """On the virtual GPU. An entry is sent again if its device times come later."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._revision = 0
        self._lock = threading.Lock()
        stopwatch.watch(self, True)
        threading.Thread(target=self._keep_sending, daemon=True).start()

    def send(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            stopwatch.collect()
            numbers, self._revision = activity.changed_since(self._revision)
            rows, names = activity.read(numbers)
            with open(self._descriptor, "w", encoding="ascii", closefd=False) as pipe:
                for row, name in zip(rows.tolist(), names, strict=True):
                    entry: dict[str, Any] = dict(zip(rows.dtype.names or (), row, strict=True))
                    entry.update(name=name, kind=activity.KINDS[entry["kind"]])
                    print(json.dumps(entry), file=pipe)

    def _keep_sending(self) -> None:
        while True:
            time.sleep(_PERIOD_SECONDS)
            self.send()


class TimelineReceiver:
    """Both processes read the same clock, so times need no conversion."""

    def __init__(self) -> None:
        self._unread = b""
        self._untimed: OrderedDict[int, int] = OrderedDict()
        """Our number for each entry that may come again, by the program's."""

    def feed(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        timed = []
        for entry in map(json.loads, lines):
            number = self._number_for(entry)
            if not math.isnan(entry.get("device_start", math.nan)):
                timed.append((number, entry["device_start"], entry["device_duration"]))
            elif "number" in entry:
                self._untimed[entry["number"]] = number
                if len(self._untimed) > activity.CAPACITY:
                    self._untimed.popitem(last=False)
        activity.set_device_times(timed)

    def _number_for(self, entry: dict[str, Any]) -> int:
        if entry.get("number") in self._untimed:
            return self._untimed.pop(entry["number"])
        fields = (entry[field] for field in ("kind", "name", "device", "stream", "host_start"))
        number = activity.log(*fields)
        activity.set_host_duration(number, entry["host_duration"])
        return number
