"""One printed tensor."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from numpy.typing import NDArray

from gpuwidget.dtypes import DType
from gpuwidget.tensordebug.stored import Stored


class _Values:
    """A field that is given an array or its place on disk, and always gives an array."""

    def __get__(self, record: Record | None, owner: type) -> NDArray[Any]:
        if record is None:
            raise AttributeError("array")  # So the field has no default.
        values = record._values
        return values.load() if isinstance(values, Stored) else values

    def __set__(self, record: Record, values: NDArray[Any] | Stored) -> None:
        object.__setattr__(record, "_values", values)


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """A printed tensor and where it came from. What is not known is None.

    Attributes
    ----------
    array : numpy.ndarray
        The exact values. They may be read from disk, so copy them before you change them.
    name : str or None
        The label that it was printed with.
    line : int or None
        Where the record starts in the text that it was read from, counted from 1.
    rank : int or None
        The process that printed it, in the log of a distributed job.
    device : str or None
        Such as ``"cuda:0"``.
    stream : int or None
        The handle of the stream that printed it, as in ``Stream.cuda_stream``.
    time : float or None
        When the host received it, in seconds since the epoch.
    graph : int or None
        The graph that printed it, as in ``CUDAGraph.number``.
    replay : int or None
        At which of that graph's replays, counted from 1.
    run : int or None
        Which run of this process it belongs to, counted from 1. A run is one try: a new one starts
        when, for instance, a cell that captured a print is run again.
    ordinal : int or None
        Which record of its name and rank it is, in its run or its log, counted from 1.
    watched : bool
        Whether a watch kept it. Its `ordinal` then counts that watch's summaries.
    number : int or None
        What the log of all records knows it by, once it is in one.
    """

    array: _Values = _Values()
    name: str | None = None
    line: int | None = None
    rank: int | None = None
    device: str | None = None
    stream: int | None = None
    time: float | None = None
    graph: int | None = None
    replay: int | None = None
    run: int | None = None
    ordinal: int | None = None
    watched: bool = False
    number: int | None = field(default=None, init=False)
    _values: NDArray[Any] | Stored = field(init=False)

    @property
    def dtype(self) -> DType:
        """The dtype of `array`, without reading it."""
        return self._values.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `array`, without reading it."""
        return self._values.shape

    @property
    def nbytes(self) -> int:
        """The bytes of `array`, without reading it."""
        return self._values.nbytes

    def __reduce__(self) -> tuple[type[Record], tuple[Any, ...]]:
        return Record, (self.array, *facts_of(self))

    def __repr__(self) -> str:
        name = "" if self.name is None else f" {self.name!r}"
        return f"<Record{name} {self.dtype.name}{list(self.shape)}>"


FACTS = tuple(each.name for each in fields(Record) if each.init)[1:]
"""The arguments of `Record` that follow the array."""

facts_of = attrgetter(*FACTS)


def parsed_record(array: NDArray[Any], name: str | None, line: int, ordinal: int | None) -> Record:
    """Several times as quick as the constructor, since the other fields stay the class's own."""
    record = object.__new__(Record)
    vars(record).update(_values=array, name=name, line=line, ordinal=ordinal)
    return record


def fill_in(record: Record, **values: object) -> None:
    """Set fields in place, for the log that keeps the record: others may hold it already."""
    for name, value in values.items():
        object.__setattr__(record, name, value)
