"""What the loaded program's symbols and line tables say about an address."""

from __future__ import annotations

import ctypes
import functools
import os
import struct
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from gpuwidget.programs.listing import Listing
from gpuwidget.programs.running.binaries import Binary, read_binary

Stack: TypeAlias = tuple[int, ...]
"""The return addresses on the stack at a call. Finding its line is left until a note needs it."""

_TYPE_OFFSET = 16
# No program's code and variables reach further from its start.
_REACH = 2**31


class Executable:
    """`objects` are those of a program for macOS."""

    def __init__(self, path: Path, listing: Listing, objects: Sequence[bytes] = ()) -> None:
        self.path, self.listing, self._objects = path.resolve(), listing, objects
        self._lines: dict[int, int | None] = {}
        # The readers keep their places in the file.
        self._reading = threading.RLock()

    def line_of(self, site: Stack) -> int | None:
        """The innermost line of the listing on that stack."""
        return next(filter(None, map(self._line_at, site)), None)

    def _line_at(self, address: int) -> int | None:
        with self._reading:
            if address not in self._lines:
                extent, shift = self._placement
                places = self._binary.places(address - shift) if address in extent else ()
                numbers = (self.listing.number(str(path), line) for path, line in places if line)
                self._lines[address] = next(filter(None, numbers), None)
            return self._lines[address]

    def static_room(self, address: int) -> int:
        """The bytes from an address to the end of the static variable that holds it, or 0."""
        extent, shift = self._placement
        # Zeroed variables lie beyond the part that is mapped from the file.
        if not 0 <= address - extent.start < _REACH:
            return 0
        offset = address - shift
        return next((each.stop - offset for each in self._variables if offset in each), 0)

    @functools.cached_property
    def _binary(self) -> Binary:
        return read_binary(self.path.read_bytes(), self._objects)

    @functools.cached_property
    def _variables(self) -> list[range]:
        with self._reading:
            return self._binary.variables()

    @functools.cached_property
    def _placement(self) -> tuple[range, int]:
        """The addresses that its code is among, and what the loader has added to the file's."""
        if sys.platform == "linux":
            return _placement_on_linux(self.path)
        if sys.platform == "darwin":
            return _placement_on_macos(self.path)
        return _placement_on_windows(self.path)


def _placement_on_linux(path: Path) -> tuple[range, int]:
    lines = Path("/proc/self/maps").read_text("utf-8", "surrogateescape").splitlines()
    spans = [line.split()[0].split("-") for line in lines if line.endswith(str(path))]
    extent = range(int(spans[0][0], 16), int(spans[-1][1], 16))
    # An executable that is not position-independent has its own addresses.
    is_fixed = ctypes.string_at(extent.start + _TYPE_OFFSET, 1) == b"\2"
    return extent, 0 if is_fixed else extent.start


def _placement_on_macos(path: Path) -> tuple[range, int]:
    system = ctypes.CDLL(None)
    name_of, shift_of = system._dyld_get_image_name, system._dyld_get_image_vmaddr_slide
    name_of.restype, shift_of.restype = ctypes.c_char_p, ctypes.c_ssize_t
    images = reversed(range(system._dyld_image_count()))
    # A library's own addresses start at 0.
    shift = shift_of(next(at for at in images if Path(os.fsdecode(name_of(at))).resolve() == path))
    return range(shift, shift + path.stat().st_size), shift


def _placement_on_windows(path: Path) -> tuple[range, int]:
    content, start = path.read_bytes(), ctypes.CDLL(str(path))._handle
    wanted, nbytes = struct.unpack_from("<48xQ24xI", content, *struct.unpack_from("<60xI", content))
    return range(start, start + nbytes), start - wanted
