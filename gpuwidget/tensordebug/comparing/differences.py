"""How one pair of records, or of summaries, differs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpuwidget.tensordebug.record import Record
from gpuwidget.tensordebug.series import Subject
from gpuwidget.tensordebug.text.digits import spell_value


@dataclass(frozen=True)
class Summary:
    """What a watch gave at one time.

    Attributes
    ----------
    subject : Subject
        What was watched, and where.
    ordinal : int
        Which of that watch's summaries it is, counted from 1.
    row : numpy.void
        The statistics, with the fields of `gw.watched`.
    """

    subject: Subject
    ordinal: int
    row: np.void

    @property
    def name(self) -> str | None:
        """The watch's name, or None if it has none."""
        return self.subject.name

    @property
    def graph(self) -> int | None:
        """The number of the graph that holds the watch, or None outside a graph."""
        return self.subject.graph

    @property
    def replay(self) -> int | None:
        """That graph's replay, counted from 1, or None outside a graph."""
        return int(self.row["replay"]) or None

    @property
    def time(self) -> float:
        """Its time as in `gw.watched`, in seconds since the epoch."""
        return float(self.row["time"])

    def __str__(self) -> str:
        subject = self.subject
        when = _at_replay(self) or f", summary {self.ordinal:,} of that name"
        place = f", from {subject.place}" if subject.place else ""
        return f"{_tensor(subject.name, subject.dtype, subject.shape)}{when}{place}"


class _Parting:
    a: Record | Summary
    b: Record | Summary

    @property
    def name(self) -> str | None:
        """The name of the print or the watch, as in `a`."""
        return self.a.name

    @property
    def replay(self) -> int | None:
        """The graph's replay, as in `a`, or in `b` if only that knows it."""
        return self.a.replay or self.b.replay

    @property
    def ordinal(self) -> int | None:
        """Which of that name's prints or summaries it is, as in `a`, or else in `b`."""
        return self.a.ordinal or self.b.ordinal


@dataclass(frozen=True)
class Difference(_Parting):
    """How a pair of records differs.

    Attributes
    ----------
    a : Record
        The first run's.
    b : Record
        The second run's.
    kind : str
        What differs: ``shape``, ``dtype`` or ``values``. The attributes below are set for
        ``values`` alone.
    count : int
        How many values differ beyond the tolerance.
    index : tuple of int
        Where the first of them is.
    max_error : int or float
        The largest absolute difference among them. It is infinite if a value is not finite.
    max_index : tuple of int
        Where that is.
    """

    a: Record
    b: Record
    kind: Literal["shape", "dtype", "values"]
    count: int = 0
    index: tuple[int, ...] = ()
    max_error: float = 0
    max_index: tuple[int, ...] = ()

    def __str__(self) -> str:
        lines = [f"a: {describe(self.a)}", f"b: {describe(self.b)}"]
        if self.kind != "values":
            return "\n".join([*lines, f"The {self.kind}s differ."])
        a, b = self.a.array, self.b.array
        error = f"{self.max_error:.6g}" if isinstance(self.max_error, float) else self.max_error
        first, largest = (
            f"at {list(index)}: {spell_value(a[index])} and {spell_value(b[index])}"
            for index in (self.index, self.max_index)
        )
        lines.append(f"Values beyond the tolerance: {self.count:,} of {a.size:,}")
        return "\n".join([*lines, f"First {first}", f"Largest {largest}, {error} apart"])


@dataclass(frozen=True)
class SummaryDifference(_Parting):
    """How a pair of summaries differs.

    Attributes
    ----------
    a : Summary
        The first run's.
    b : Summary
        The second run's.
    kind : str
        What differs: ``shape``, ``dtype`` or ``summary``.
    fields : tuple of str
        For ``summary``, those that differ beyond the tolerance, such as "max" or "nans".
    """

    a: Summary
    b: Summary
    kind: Literal["shape", "dtype", "summary"]
    fields: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"a: {self.a}", f"b: {self.b}"]
        if self.kind != "summary":
            return "\n".join([*lines, f"The {self.kind}s differ."])
        a, b = self.a.row, self.b.row
        lines += [
            f"{name}: {spell_value(a[name])} and {spell_value(b[name])}" for name in self.fields
        ]
        return "\n".join(lines)


def describe(record: Record) -> str:
    rank = "" if record.rank is None else f" from rank {record.rank}"
    line = "" if record.line is None else f" at line {record.line}"
    kin = "with no name" if record.name is None else "of that name"
    count = "" if record.ordinal is None else f", record {record.ordinal:,} {kin}"
    tensor = _tensor(record.name, record.dtype.name, record.shape)
    return f"{tensor}{rank}{line}{_at_replay(record) or count}"


def _tensor(name: str | None, dtype: str, shape: tuple[int, ...]) -> str:
    return f"{'' if name is None else f'{name!r} '}{dtype}{list(shape)}"


def _at_replay(printed: Record | Summary) -> str:
    graph = "" if printed.graph is None else f" of graph {printed.graph}"
    return "" if printed.replay is None else f" at replay {printed.replay:,}{graph}"
