"""The records that Python and native code share. Each layout is stated once, here."""

from __future__ import annotations

import ctypes
import enum
import struct
from typing import Any

from gpuwidget.ptx.native.ir import LANES, Operand, Value

CACHE_LINE = 64
ELEMENT_SIZES = 5
MAX_ROOTS = 32
"""How many of a kernel's pointer parameters have their bounds looked up ahead of time."""

RESERVED_SHARED_BYTES = 1024
"""As on a card, the first shared addresses belong to the system."""

DATA_ROWS = 11
"""Enough for the arguments of any call that Python serves."""

TILE_BYTES = 1024
"""The largest matrix that a warp holds in one fragment."""

FUEL = 1 << 15
"""Roughly how many warp instructions run between two looks at the stop flag."""


class Fault(enum.IntEnum):
    NONE = 0
    OUT_OF_BOUNDS = enum.auto()
    MISALIGNED = enum.auto()
    TRAP = enum.auto()
    STACK_OVERFLOW = enum.auto()
    BAD_CALL = enum.auto()
    WRONG_OBJECT = enum.auto()
    OFF_SURFACE = enum.auto()
    LOCAL_ATOMIC = enum.auto()


class Service(enum.IntEnum):
    """What native code asks of Python."""

    RECRUIT = 0
    VPRINTF = enum.auto()
    ASSERTFAIL = enum.auto()
    MALLOC = enum.auto()
    FREE = enum.auto()
    DEVICE_CALL = enum.auto()
    STALLED = enum.auto()


def _words(names: str) -> list[tuple[str, Any]]:
    return [(name, ctypes.c_uint64) for name in names.split()]


class Grid(ctypes.Structure):
    """One launch, followed by its arguments. The fields of `GRID_TAIL` come last."""

    _fields_ = _words(
        "code threads warps suspends residents cost "
        "shared_start shared_end dynamic_shared_bytes "
        "block_bytes warps_offset warp_bytes locals_offset local_bytes "
        "parameter_bytes root_offsets root_count variables table host_ranges textures "
        "width height depth blocks"
    )


GRID_TAIL = struct.Struct("4Q")
"""The fields of a `Grid` that depend on its size."""


class Run(ctypes.Structure):
    """What the workers of one run share. The halt flag has a cache line to itself."""

    _fields_ = (
        *_words("halt service grid_workspace"),
        ("_gap", ctypes.c_uint64 * 8),
        *_words("next_block blocks_done"),
    )


class RootRegion(ctypes.Structure):
    """The allocation that a pointer among the arguments lies in."""

    _fields_ = (
        *_words("first size host"),
        # How many elements of 1, 2, 4, 8 and 16 bytes it holds; none if its start is misaligned.
        ("counts", ctypes.c_uint64 * ELEMENT_SIZES),
    )


class Worker(ctypes.Structure):
    """One host thread's state."""

    _fields_ = (
        ("addresses", ctypes.c_uint64 * LANES),
        ("data", ctypes.c_uint64 * (DATA_ROWS * LANES)),
        ("tiles", ctypes.c_uint8 * (3 * TILE_BYTES)),
        ("roots", RootRegion * MAX_ROOTS),
        ("region", ctypes.c_uint64 * 3),
        ("spare", ctypes.c_uint64 * 4),
        *_words("grid run arena fuel recruits block locals moved host_slot local_lanes"),
        *_words("fault site site_warp lane address polled"),
    )


class Block(ctypes.Structure):
    """The start of a resident block's memory. Shared memory follows, and then the warps."""

    _fields_ = (
        *_words("running index x y z votes voters last_votes last_voters"),
        ("_gap", ctypes.c_uint64 * 7),
    )


class Warp(ctypes.Structure):
    """The start of a warp's memory. Saved registers follow, and then local memory.

    Each living lane that is not running is in one of the four masks. Lanes at a collective leave
    their members and their value; once they have ``met``, the values are ``exchanged``.
    """

    _fields_ = (
        ("places", ctypes.c_uint32 * LANES),
        ("members", ctypes.c_uint32 * LANES),
        ("offered", ctypes.c_uint64 * LANES),
        ("exchanged", ctypes.c_uint64 * LANES),
        *((name, ctypes.c_uint32) for name in ("ready", "spinning", "at_barrier", "at_collective")),
        ("met", ctypes.c_uint32),
        ("spins", ctypes.c_uint32),
        ("_gap", ctypes.c_uint64 * 5),
    )


class View:
    """Native code's access to one record."""

    def __init__(self, record: type[ctypes.Structure], address: Value) -> None:
        self._record, self.address = record, address

    def at(self, name: str) -> Value:
        offset: int = getattr(self._record, name).offset
        return self.address + offset

    def pointer(self, name: str) -> Value:
        return self.at(name).load("ptr")

    def __getitem__(self, name: str) -> Value:
        return self.at(name).load(self._element(name))

    def __setitem__(self, name: str, value: Operand) -> None:
        if not isinstance(value, Value):
            value = self.address.code.constant(self._element(name), value)
        self.at(name).store(value)

    def _element(self, name: str) -> str:
        return f"i{8 * getattr(self._record, name).size}"


class WorkerView(View):
    def __init__(self, address: Value) -> None:
        super().__init__(Worker, address)

    @property
    def grid(self) -> View:
        return View(Grid, self.pointer("grid"))

    def root(self, number: Value | int) -> View:
        return View(RootRegion, self.at("roots") + number * ctypes.sizeof(RootRegion))

    @property
    def parameters(self) -> Value:
        return self.pointer("grid") + ctypes.sizeof(Grid)

    @property
    def run(self) -> View:
        return View(Run, self.pointer("run"))

    @property
    def block(self) -> View:
        return View(Block, self.pointer("block"))

    @property
    def shared(self) -> Value:
        return self.pointer("block") + ctypes.sizeof(Block)

    def ask(self, service: Service, mask: Value | None = None) -> Value:
        """Call Python. Gives whether the run may go on."""
        code = self.address.code
        arguments = self.address, code.constant("i32", service), mask or code.constant("i32", 0)
        return code.call(self.run.pointer("service"), "i32", *arguments).is_set()
