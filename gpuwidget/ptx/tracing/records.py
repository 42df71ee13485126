"""The records that the probes' native code shares with Python."""

from __future__ import annotations

import ctypes
import enum
from typing import Any, NamedTuple

from gpuwidget.ptx.native.ir import LANES, Value
from gpuwidget.ptx.native.records import View

SITE_BITS = 11
LAST_TIME = 2**31 - 1

PAGE_BITS = 12
GRAIN_MASK = 7
"""A page's entry is the address of its cells, with the log2 of each cell's bytes in these bits."""
UNTRACKED = GRAIN_MASK

SCOPES = 2
"""A fence reaches the block (0) or the device (1)."""
CLOCK_ENTRIES = 512
LOCATION_BITS = 10
ASYNC_GROUPS = 16

QUIET_READS = 1 << 14

SAMPLED_BLOCKS = 4
FILMS = 32
FILM_STEPS = 96
MAX_BAD_ACCESSES = 1 << 26


class Stamps(NamedTuple):
    """A stamp says who made an access. From the top: the time, the thread in the grid, the site.

    Sites and threads take only the bits that a launch needs, and time has the rest.
    """

    site_bits: int
    time_shift: int

    @classmethod
    def fitting(cls, sites: int, threads: int) -> Stamps:
        site_bits = sites.bit_length()
        return cls(site_bits, min(site_bits + (threads - 1).bit_length(), 63))

    @property
    def last_time(self) -> int:
        return min((1 << 64 - self.time_shift) - 1, LAST_TIME)

    def site_of(self, stamps: Any) -> Any:
        return stamps & (1 << self.site_bits) - 1

    def thread_of(self, stamps: Any) -> Any:
        return (stamps & (1 << self.time_shift) - 1) >> self.site_bits


class Probe(enum.IntEnum):
    ACCESS = 0
    STEP = enum.auto()
    ENTER = enum.auto()
    RETURN = enum.auto()
    LEAVE = enum.auto()
    ARRIVE = enum.auto()
    DEPART = enum.auto()
    SYNC_WARP = enum.auto()
    COLLECTIVE = enum.auto()
    FENCE = enum.auto()
    ACQUIRE = enum.auto()
    COMMIT = enum.auto()
    AWAIT = enum.auto()
    MALLOC = enum.auto()
    FREE = enum.auto()
    DEVICE_CALL = enum.auto()


class Request(enum.IntEnum):
    """What the probes ask of Python."""

    REGION = 0
    PAGE = enum.auto()
    COPY = enum.auto()
    PLANES = enum.auto()
    EXAMPLE = enum.auto()
    BARRIER = enum.auto()
    FINISHED = enum.auto()
    MALLOC = enum.auto()
    FREE = enum.auto()
    BEGIN = enum.auto()
    """The block that is being recorded has started."""


class Problem(enum.IntEnum):
    OUTSIDE = 0
    MISALIGNED = enum.auto()
    NOT_A_MEMBER = enum.auto()
    BAD_FREE = enum.auto()
    SKIPPED_BARRIER = enum.auto()
    OTHER_BARRIER = enum.auto()
    UNFINISHED_COPY = enum.auto()
    UNFENCED_READ = enum.auto()
    STALE_TEXEL = enum.auto()
    # Two accesses that nothing orders, of which at least one writes.
    SAME_VALUE = enum.auto()
    ACROSS_COLLECTIVE = enum.auto()
    BETWEEN_LANES = enum.auto()
    BETWEEN_WARPS = enum.auto()
    BETWEEN_BLOCKS = enum.auto()


class Space(enum.IntEnum):
    GLOBAL = 0
    SHARED = 1
    PRIVATE = 2


def words(names: str, count: int = 0) -> list[tuple[str, Any]]:
    return [(name, ctypes.c_uint64 * count if count else ctypes.c_uint64) for name in names.split()]


def halves(names: str, count: int = 0) -> list[tuple[str, Any]]:
    return [(name, ctypes.c_uint32 * count if count else ctypes.c_uint32) for name in names.split()]


class Trace(ctypes.Structure):
    """One run. A probe leaves each lane's operands in the first two fields."""

    _fields_ = (
        *words("addresses", LANES),
        *halves("values", LANES),
        *words("samples", SAMPLED_BLOCKS),
        *words("ask halt tracks has_fences threads thread_bits"),
        *words("site_bits time_shift last_time"),
        *words("sites site_count tallies traffic segments films film_count"),
        *words("regions blocks block_bytes locations zeros dump"),
        *words("resident block warp warp_index time bad_accesses"),
        *words("may_glance may_put_off is_quiet quiet_reads quiet_count"),
        *words("sighted ledger validity"),
    )


class SiteRecord(ctypes.Structure):
    _fields_ = (
        *words("nbytes action has_bounds start size"),
        *words("is_strong is_scoped observes is_opaque is_async is_texel is_counted is_shared"),
    )


class RegionRecord(ctypes.Structure):
    """It answers for ``span`` addresses from ``low``. Of those, ``size`` from ``start`` exist."""

    _fields_ = (
        *words("number space low span start size host shift must_copy pages coarsest_cell"),
        *words("bits tags carries is_doubtful was_doubted"),
        *words("touched lowest highest"),
        *words("last_sites", 3),
    )


class Cell(ctypes.Structure):
    """The accesses to a few bytes that a later access could race with."""

    _fields_ = (
        *words("write update other_update read other_read"),
        ("value", ctypes.c_uint32),
        *((name, ctypes.c_uint8) for name in ("writes", "reads", "is_repeated", "is_pending")),
    )


class QuietRead(ctypes.Structure):
    """A warp's read of shared memory that its cells have not been told of."""

    _fields_ = (*halves("offsets", LANES), *halves("site mask time warp"))


class BlockState(ctypes.Structure):
    """A resident block. Its warps follow."""

    _fields_ = (
        *words("number shared is_sampled living arrivals excused place is_split"),
        *halves("started barrier"),
        *halves("fenced published", SCOPES),
        *halves("known acquired", CLOCK_ENTRIES),
    )


class WarpState(ctypes.Structure):
    _fields_ = (
        *words("stored", LANES),
        *words("film has_acquired"),
        *halves("arrived excused informed synced last_sync met"),
        *halves("places commits retired", LANES),
        *halves("committed landed", LANES * ASYNC_GROUPS),
        *halves("fenced published", SCOPES),
        *halves("lane_fenced", SCOPES * LANES),
        *halves("lane_synced", LANES * LANES),
        *halves("known acquired", CLOCK_ENTRIES),
    )


class Traffic(ctypes.Structure):
    """One site's requests to one space. Units are sectors, or else wavefronts."""

    _fields_ = (
        *words("last_offsets worst_addresses", LANES),
        *words("requests units ideal_units used_bytes"),
        *words("last_units last_ideal_units last_used_bytes"),
        # What a glance calls the last request, if one saw it, and the one that it has passed on.
        *words("pattern coming_pattern"),
        *words("worst_score worst_units worst_ideal_units worst_mask worst_block worst_warp"),
    )


class SegmentCounts(ctypes.Structure):
    _fields_ = words("runs lanes divergences is_filmed")


class Film(ctypes.Structure):
    """One warp's segments and lanes, from a branch at which they parted."""

    _fields_ = (*words("block warp length"), *halves("segments masks taken", FILM_STEPS))


def item(record: type[ctypes.Structure], first: Value, index: Value) -> View:
    return View(record, first + index.resize(64) * ctypes.sizeof(record))


def first_warp(block: Value) -> Value:
    return block + ctypes.sizeof(BlockState)


class TraceView(View):
    def __init__(self, address: Value) -> None:
        super().__init__(Trace, address)
        self.code = address.code

    @property
    def block(self) -> View:
        return View(BlockState, self.pointer("block"))

    @property
    def warp(self) -> View:
        return View(WarpState, self.pointer("warp"))

    def site(self, number: Value) -> View:
        return item(SiteRecord, self.pointer("sites"), number)

    def first_thread(self) -> Value:
        """The number, in the grid, of the running warp's lane 0."""
        return ((self.block["number"] - 1) << self["thread_bits"]) + self["warp_index"] * LANES

    def site_of(self, stamp: Value) -> Value:
        return stamp & ((stamp.like(1) << self["site_bits"]) - 1)

    def thread_of(self, stamp: Value) -> Value:
        return (stamp & ((stamp.like(1) << self["time_shift"]) - 1)) >> self["site_bits"]

    def time_of(self, stamp: Value) -> Value:
        return (stamp >> self["time_shift"]).resize(32)

    def tick(self) -> Value:
        """A time that is later than every access so far, and no later than any to come."""
        self["time"] = time = self["time"] + 1
        with self.code.when(time.compare("uge", self["last_time"]), likely=False):
            self["tracks"] = 0
        return time.resize(32)

    def ask(self, request: Request, *arguments: Value) -> None:
        zero = self.code.constant("i64", 0)
        words = [*(argument.resize(64) for argument in arguments), *[zero] * 4][:4]
        self.code.call(self.pointer("ask"), "void", zero.like(request), *words)

    def note(
        self,
        problem: Problem | Value,
        site: Value,
        lane: Value,
        address: Value | int = 0,
        earlier: Value | int = 0,
    ) -> None:
        """Count a problem. Python is told of the first of each kind at each pair of sites."""
        word = self.code.constant("i64", 0)
        parts = (word.like(part).resize(64) for part in (problem, site, lane, address, earlier))
        self.code.call("note", "void", self.address, *parts)
