"""A disk cache of compiler output that any number of processes can share.

An entry is written under a temporary name and renamed into place, so a reader sees all of it or
none. It starts with a checksum, so a damaged entry is a miss. A cache that cannot be read or
written only costs time.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path

import platformdirs

MAX_BYTES_PER_SECTION = 512 * 2**20

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_directory() -> Path:
    return Path(os.environ.get("GPUWIDGET_CACHE_DIR") or platformdirs.user_cache_path("gpuwidget"))


class DiskCache:
    """One section of the cache. A key is text that names everything the value depends on."""

    def __init__(self, section: str) -> None:
        self._section = section
        self._trimmed = False

    def get(self, key: str) -> bytes | None:
        try:
            entry = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, value = entry[:_CHECKSUM_BYTES], entry[_CHECKSUM_BYTES:]
        return value if hashlib.sha256(value).digest() == checksum else None

    def put(self, key: str, value: bytes) -> None:
        path = self._path(key)
        with contextlib.suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
                draft.write(hashlib.sha256(value).digest() + value)
            try:
                Path(draft.name).replace(path)
            except PermissionError:
                # On Windows, while another process reads the same entry.
                Path(draft.name).unlink()
            if not self._trimmed:
                self._trimmed = True
                _remove_oldest(path.parent)

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()
        return cache_directory() / self._section / name


def _remove_oldest(directory: Path) -> None:
    entries = [(path.stat(), path) for path in directory.iterdir()]
    kept_bytes = 0
    for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime, reverse=True):
        kept_bytes += status.st_size
        if kept_bytes > MAX_BYTES_PER_SECTION:
            path.unlink(missing_ok=True)
