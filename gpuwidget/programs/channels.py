"""The terminal and the pipes through which a program's output comes, on each system."""

from __future__ import annotations

import os
import selectors
import sys
import time
from collections.abc import Collection

_CHUNK_BYTES = 2**16

if sys.platform == "win32":
    import _winapi
    import msvcrt

    _POLL_SECONDS = 0.005

    def open_pipe() -> tuple[int, int]:
        return os.pipe()

    def open_terminal() -> tuple[int, int]:
        """The bridge leaves a pipe unbuffered, so one serves."""
        return os.pipe()

    def device_of(terminal: int) -> int | None:
        """None if nothing can be typed into it."""
        return None

    def wait_for_output(descriptors: Collection[int], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not (is_ready := any(map(_is_ready, descriptors))) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        return is_ready

    def _is_ready(descriptor: int) -> bool:
        try:
            return _winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0] != 0
        except OSError:
            return True

    def _read(descriptor: int) -> bytes | None:
        return os.read(descriptor, _CHUNK_BYTES) if _is_ready(descriptor) else None

else:
    import termios

    # macOS cannot poll a terminal.
    _Selector = selectors.SelectSelector if sys.platform == "darwin" else selectors.PollSelector

    def open_pipe() -> tuple[int, int]:
        near, far = os.pipe()
        os.set_blocking(near, False)
        return near, far

    def open_terminal() -> tuple[int, int]:
        near, far = os.openpty()
        os.set_blocking(near, False)
        settings = termios.tcgetattr(far)
        settings[0] &= ~(termios.ICRNL | termios.IXON)
        settings[1] &= ~termios.OPOST
        settings[3] &= ~(termios.ECHO | termios.ISIG | termios.IEXTEN)
        # The notebook has edited the line already, so no character in it may edit it again.
        settings[6][termios.VERASE] = settings[6][termios.VKILL] = b"\0"
        termios.tcsetattr(far, termios.TCSANOW, settings)
        return near, far

    def device_of(terminal: int) -> int | None:
        """None if nothing can be typed into it."""
        return os.fstat(terminal).st_rdev

    def wait_for_output(descriptors: Collection[int], seconds: float) -> bool:
        with _Selector() as selector:
            for descriptor in descriptors:
                selector.register(descriptor, selectors.EVENT_READ)
            return bool(selector.select(seconds))

    def _read(descriptor: int) -> bytes | None:
        try:
            return os.read(descriptor, _CHUNK_BYTES)
        except BlockingIOError:
            return None


def read_output(descriptor: int) -> bytes | None:
    """None if nothing has come yet, and empty at the end."""
    try:
        return _read(descriptor)
    except OSError:  # How a terminal says that its other end is closed.
        return b""
