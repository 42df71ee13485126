"""The tape, which native code writes and Python reads."""

from __future__ import annotations

import ctypes
import enum

from gpuwidget.ptx.tracing.records import halves, words

MAX_STEPS = 100_000
MAX_ROWS = 4_000_000
MAX_OTHERS_PROBES = 1 << 27
"""Of the blocks that are run only for what they leave in memory."""


class Mark(enum.IntEnum):
    """The kinds of event. Most are probes too, numbered above those of the inspector."""

    STEP = 64
    ENTER = enum.auto()
    LEAVE = enum.auto()
    RESUME = enum.auto()
    """Lanes go on with a statement after others have had a turn."""
    DECLARE = enum.auto()
    BARRIER = enum.auto()
    EXIT = enum.auto()
    LOCAL_WRITE = enum.auto()
    READ = enum.auto()
    WRITE = enum.auto()
    OTHERS_WRITE = enum.auto()
    """By another block."""
    UNCHANGED = enum.auto()
    """Follows an atomic that stores only on a condition, and has the lanes for which it did not."""


class Ending(enum.IntEnum):
    NONE = 0
    FINISHED = enum.auto()
    FULL = enum.auto()
    OTHERS_TOO_LONG = enum.auto()


class Event(ctypes.Structure):
    """`number` is a marker's argument. `detail` is a variable's type, or an access's bytes."""

    _fields_ = halves("kind number detail warp mask")


class Row(ctypes.Structure):
    """One lane's part in an event. Until it is settled, a write's `data` is its host address."""

    _fields_ = (
        *words("address"),
        *words("data", 2),
        *halves("event"),
        ("thread", ctypes.c_uint16),
        ("unsettled_bytes", ctypes.c_uint8),
        ("is_bad", ctypes.c_uint8),
    )


class Tape(ctypes.Structure):
    _fields_ = (
        *words("tracer block living ending has_begun others_probes"),
        *words("events event_count rows row_count settled steps warp covered"),
        *words("watched watched_lanes writer_block earlier_writer_block"),
    )
