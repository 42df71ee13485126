"""Opening either kind of ``.npz``, or saying why it cannot be."""

from __future__ import annotations

from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile

from gpuwidget.tensordebug.archive.held_open import open_replaceable
from gpuwidget.tensordebug.archive.layout import VERSION, VERSION_KEY
from gpuwidget.tensordebug.archive.members import ForeignError, Member
from gpuwidget.tensordebug.archive.parsed import read_keyed
from gpuwidget.tensordebug.archive.saved import read_saved
from gpuwidget.tensordebug.record_log import RecordLog
from gpuwidget.tensordebug.spill import File

# What zipfile, NumPy and json raise at bytes that are not as they should be.
_DAMAGE = (
    BadZipFile,
    EOFError,
    LookupError,
    NotImplementedError,
    OSError,
    OverflowError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
)


def is_archive(path: Path) -> bool:
    """By its content. A pipe is left alone."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in (b"PK\3\4", b"PK\5\6")


def read_archive(path: Path, first_number: int = 0) -> RecordLog:
    """The file stays open, and is read from, for as long as anything in it is held."""
    file = File(open_replaceable(path), str(path))
    try:
        archive = ZipFile(file.handle)
    except _DAMAGE:
        raise ValueError(
            f"{path} starts like a .npz, but its end is missing or damaged. It may have been cut "
            "short by a copy or a download. Get a whole copy."
        ) from None
    log = RecordLog()
    log.next_number = first_number
    try:
        version = _version(archive, file)
        if version is None:
            for record in read_keyed(archive, file):
                log.append(record)
        elif version == VERSION:
            read_saved(archive, file, log)
    except ForeignError as sign:
        raise ValueError(
            f"{path} is an archive, but not as gpuwidget writes them: {sign}. Give a file from "
            "gw.records().save() or gpuwidget parse. If a log is inside, unpack it first."
        ) from None
    except _DAMAGE as error:
        raise ValueError(f"{path} is damaged: {error}. Get a whole copy.") from None
    if version not in (None, VERSION):
        raise ValueError(
            f"{path} is in version {version} of the format, and this gpuwidget reads version "
            f"{VERSION}. Upgrade gpuwidget to read it."
        )
    log.run = max(log.select().runs, default=1)
    return log


def _version(archive: ZipFile, file: File) -> int | None:
    name = f"{VERSION_KEY}.npy"
    if name in archive.namelist():
        return int(Member(archive, file, archive.getinfo(name)).array().item())
    if not archive.filelist:
        raise ForeignError("it is empty")
    return None
