"""Writing a file so that it appears whole or not at all."""

from __future__ import annotations

import contextlib
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from gpuwidget.tensordebug.archive.held_open import replace


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A new file, which takes the place of `path` if the block ends well.

    Whoever has the earlier file open goes on reading that.
    """
    target = path.resolve()
    if not target.parent.is_dir() or (target.exists() and not target.is_file()):
        raise ValueError(f"Cannot write {path}. Give the path of a file in a folder that exists.")
    draft = target.with_name(f".gpuwidget-{secrets.token_hex(8)}")
    try:
        nameless = _nameless_file(target.parent)
        with nameless or draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                # With a folder's descriptor this is linkat, which can follow the link in /proc.
                os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(target, draft)
        replace(target, draft)
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _nameless_file(folder: Path) -> IO[bytes] | None:
    """It leaves nothing behind even if the process is killed. Not every file system has them."""
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with contextlib.suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
