"""What the search for unset values knows before a run, and the records of its native code."""

from __future__ import annotations

import ctypes
import enum
from typing import NamedTuple

from gpuwidget.ptx.native.ir import LANES
from gpuwidget.ptx.tracing.records import halves, words
from gpuwidget.ptx.tracing.sites import Origin

TAG_BITS = 21
FIRST_TAG = (1 << TAG_BITS) - 1
"""Tags count down from here, so the greater of two is the earlier."""
MAX_EVENTS = 1 << 20
SLACK_BYTES = 8
"""A plane is read a word at a time, so it has these bytes to spare."""
MATRIX_ELEMENTS = 512

# A shuffle's companion carries the tag, a bit for each unset byte, and the sender's lane plus 1.
SENDER_BITS = 6
SENT_TAG_SHIFT = SENDER_BITS + 4
HEAD_BYTES = 16
"""Before a resident block's planes: its number, and how far its shared memory is all set."""


class Role(enum.Enum):
    # Where an unset value can come from.
    REGISTER = enum.auto()
    READ = enum.auto()
    SHUFFLE = enum.auto()
    # Where it is used.
    BRANCH = enum.auto()
    ADDRESS = enum.auto()
    STORE = enum.auto()
    UPDATE = enum.auto()
    CALL = enum.auto()
    MEMBER = enum.auto()
    """It is part of a struct that was copied to global memory."""
    # Where the lanes of a mask must meet.
    COLLECTIVE = enum.auto()
    SYNC_WARP = enum.auto()
    WHOLE_WARP = enum.auto()


class Place(NamedTuple):
    role: Role
    line: int
    origin: Origin | None = None
    nbytes: int = 0
    function: str = ""
    registers: tuple[str, ...] = ()
    """For a register, its name in that function and those of its copies."""
    variable: str = ""
    """Or else the name of its variable, if the compiler has given that."""


class Manner(enum.IntFlag):
    """Of a step on memory."""

    PROBED = enum.auto()
    """It comes straight after the probe of the same access, which may have refused some lanes."""
    CLEAN = enum.auto()
    """What it stores is sure to be set, so only the addresses are given."""
    SHARED = enum.auto()
    """Its address came from a shared variable."""


class Step(enum.IntEnum):
    ENTER = 0
    FORGET = enum.auto()
    RECALL = enum.auto()
    REMEMBER = enum.auto()
    USE = enum.auto()
    RECEIVE = enum.auto()
    MULTIPLY = enum.auto()
    MEET = enum.auto()
    WAIT = enum.auto()
    LEAVE = enum.auto()


class Ledger(ctypes.Structure):
    """One run. A step has each lane's operands in the first four fields."""

    _fields_ = (
        *words("addresses shadows", LANES),
        *halves("tags misuses", LANES),
        *halves("matrices", 3 * MATRIX_ELEMENTS),
        *words("m n k a_row a_inner b_inner b_column"),
        *words("entry events event_count tallies guests"),
        *words("blocks block_bytes shared_bytes local_bytes warps_offset warp_bytes"),
        *words("resident set_up_to"),
        *words("absences aftermaths stretches"),
    )


class Event(ctypes.Structure):
    """A thread came by an unset value. For a shuffle, `detail` is the mask and not an address."""

    _fields_ = (*words("block detail"), *halves("thread place is_used"))


class Tally(ctypes.Structure):
    """For each place, how many of its events were used, and the first use."""

    _fields_ = words("count latest event use block thread address")


class Absence(ctypes.Structure):
    """For each collective, how many lanes missed it, and the first that did."""

    _fields_ = words("count block thread mask present")


class Attendance(ctypes.Structure):
    """One warp's. For each lane, the collective that it missed, and the last work that it did."""

    _fields_ = (
        *halves("collectives masks presents stretches", LANES),
        *halves("missing left waiting gap"),
    )
