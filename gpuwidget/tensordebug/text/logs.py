"""Read whole texts and files."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from gpuwidget.tensordebug.archive import is_archive, read_archive
from gpuwidget.tensordebug.record import Record
from gpuwidget.tensordebug.text.decoding import Decoder
from gpuwidget.tensordebug.text.notebooks import START_LENGTH, cell_outputs, is_notebook
from gpuwidget.tensordebug.text.outbox import Counts
from gpuwidget.tensordebug.text.problems import Errors, Handler, Reporter, check_errors
from gpuwidget.tensordebug.text.reader import LogReader
from gpuwidget.tensordebug.text.unpacking import Unpacked


class WholeLog(Iterator[Record]):
    """An iterator over all of a log, where a gap in the ordinals is a damaged record."""

    def __init__(self, records: Iterator[Record]) -> None:
        self.is_begun = False
        self._records = records

    def __next__(self) -> Record:
        self.is_begun = True
        return next(self._records)


def parse_tensor(text: str) -> NDArray[Any]:
    """Return the NumPy array of the one ``[TensorDebug]`` record in `text`.

    Raises
    ------
    ValueError
        If there is no record, more than one, or a damaged one.

    Examples
    --------
    >>> gw.parse_tensor(gw.format_tensor(np.array([1.5, 2.5])))
    array([1.5, 2.5])
    """
    records = list(islice(parse_log(text, errors="raise"), 2))
    if not records:
        raise ValueError("The text has no record: no line holds '[TensorDebug] dtype :'.")
    if len(records) > 1:
        raise ValueError(
            f"The text has more than one record, at line {records[0].line} and line "
            f"{records[1].line}. Use parse_log to read them all."
        )
    return records[0].array


def parse_log(text: str, errors: Errors = "warn") -> Iterator[Record]:
    """Iterate over every ``[TensorDebug]`` record in a text, whatever else it holds.

    Parameters
    ----------
    text : str
        A log, or the JSON of a saved notebook.
    errors : {"warn", "raise", "ignore"}
        A damaged record is skipped with a `LogWarning` that gives its line, raises `ValueError`, or
        is skipped silently.

    Raises
    ------
    TypeError
        If the text is not a string. For a file, use `read_log`.

    Examples
    --------
    >>> text = gw.format_tensor(np.eye(2), "a") + gw.format_tensor(np.zeros(3), "b")
    >>> list(gw.parse_log(text))
    [<Record 'a' float64[2, 2]>, <Record 'b' float64[3]>]
    """
    if not isinstance(text, str):
        raise TypeError(
            f"The text must be a str, not {type(text).__name__}. "
            "Decode bytes first, or use read_log for a file."
        )
    check_errors(errors)
    return WholeLog(_read_pieces(iter([text]), errors, None))


def read_log(path: str | os.PathLike[str], errors: Errors = "warn") -> Iterator[Record]:
    """Iterate over every record in a log file, a saved notebook or a ``.npz`` of gpuwidget's.

    A log is read as the iterator advances, so it can be larger than memory.

    Parameters
    ----------
    path : str or pathlib.Path
        The file. A log may be compressed with gzip, bzip2, xz or zstd.
    errors : {"warn", "raise", "ignore"}
        A damaged record is skipped with a `LogWarning` that gives its line, raises `ValueError`, or
        is skipped silently.

    Raises
    ------
    FileNotFoundError
        If there is no such file.

    Examples
    --------
    >>> with open("train.log", "w") as log:
    ...     print("epoch 1", file=log)
    ...     print(gw.format_tensor(np.eye(2), "weights"), file=log)
    >>> [(record.name, record.line) for record in gw.read_log("train.log")]
    [('weights', 2)]
    """
    check_errors(errors)
    path = Path(path).expanduser()
    path.stat()  # A missing file fails here rather than at the first record.
    if is_archive(path):
        return iter(read_archive(path).select())
    return WholeLog(_read_file(path, errors))


def read_bytes(pieces: Iterable[bytes], errors: Errors | Handler, origin: str) -> Iterator[Record]:
    """The records in a file's bytes, once they are `Unpacked`."""
    return _read_pieces(Decoder(Reporter(errors, origin)).read(pieces), errors, origin)


def _read_file(path: Path, errors: Errors) -> Iterator[Record]:
    with path.open("rb") as file:
        yield from read_bytes(Unpacked(file, str(path)), errors, str(path))


def _read_pieces(
    rest: Iterator[str], errors: Errors | Handler, origin: str | None
) -> Iterator[Record]:
    start = ""
    while len(start) < START_LENGTH and (piece := next(rest, None)) is not None:
        start += piece
    pieces = chain([start], rest)
    counts: Counts = Counter()
    if not is_notebook(start, origin):
        yield from LogReader(errors, origin, counts).read(pieces)
        return
    for number, printed in cell_outputs("".join(pieces), origin):
        cell = f"cell {number}" if origin is None else f"{origin}, cell {number}"
        yield from LogReader(errors, cell, counts).read([printed])
