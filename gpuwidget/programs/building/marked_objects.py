"""Object files that carry their sources and debug builds, in a section that linkers join up."""

from __future__ import annotations

import io
import json
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from elftools.elf.elffile import ELFFile

from gpuwidget.programs.building.device_code import Compiled
from gpuwidget.programs.listing import File

SECTION = ".gpuwidget"
_ARCHIVE, _MEMBER = b"!<arch>\n", struct.Struct("48x10s2x")


def encode(sources: Iterable[Compiled]) -> bytes:
    return b"".join(zlib.compress(json.dumps(each).encode()) for each in sources)


def read(path: Path) -> list[Compiled]:
    """Of an object file, an archive of them, or a program."""
    return decode(marks_of(path))


def marks_of(path: Path) -> bytes:
    with path.open("rb") as file:
        if path.suffix == ".a":
            return b"".join(_section_of(io.BytesIO(each)) for each in _members(file.read()))
        return _section_of(file)


def decode(marks: bytes) -> list[Compiled]:
    texts, rest = [], marks
    while rest:
        stream = zlib.decompressobj()
        texts.append(stream.decompress(rest))
        rest = stream.unused_data
    fields = map(json.loads, dict.fromkeys(texts))
    return [Compiled([File(*each) for each in files], *others) for files, *others in fields]


def _section_of(file: BinaryIO) -> bytes:
    is_object = file.read(4) == b"\x7fELF"
    section = ELFFile(file).get_section_by_name(SECTION) if is_object else None
    return section.data() if section else b""


def _members(archive: bytes) -> Iterator[bytes]:
    at = len(_ARCHIVE) if archive.startswith(_ARCHIVE) else len(archive)
    while at < len(archive):
        size = int(_MEMBER.unpack_from(archive, at)[0])
        at += _MEMBER.size
        yield archive[at : at + size]
        at += size + size % 2
