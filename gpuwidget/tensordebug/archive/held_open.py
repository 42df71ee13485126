"""Files that can be replaced while they are being read, which Windows does not allow unasked."""

from __future__ import annotations

import io
import os
import secrets
import sys
from pathlib import Path

if sys.platform == "win32":
    import _winapi
    import msvcrt

    _SHARE_READ_WRITE_DELETE = 7

    def open_replaceable(path: Path) -> io.FileIO:
        access = _winapi.GENERIC_READ, _SHARE_READ_WRITE_DELETE
        handle = _winapi.CreateFile(str(path), *access, 0, _winapi.OPEN_EXISTING, 0, 0)
        return io.FileIO(msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT))

    def replace(target: Path, draft: Path) -> None:
        try:
            draft.replace(target)
        except PermissionError:
            if not os.access(target, os.W_OK):
                raise
            # Such a file can be renamed and deleted, but no other can be moved over it.
            aside = target.rename(target.with_name(f".gpuwidget-{secrets.token_hex(8)}"))
            try:
                draft.rename(target)
            except BaseException:
                aside.rename(target)
                raise
            aside.unlink()

else:

    def open_replaceable(path: Path) -> io.FileIO:
        return io.FileIO(path)

    def replace(target: Path, draft: Path) -> None:
        draft.replace(target)
