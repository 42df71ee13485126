"""C's stdout, where a card's printf and other native code leave their text."""

from __future__ import annotations

import ctypes
import sys

C_LIBRARY = "ucrtbase" if sys.platform == "win32" else None

_libc = ctypes.CDLL(C_LIBRARY)


def flush_c_stdout() -> None:
    _libc.fflush(None)
