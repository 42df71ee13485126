"""What a record log held at one moment, as a list that is read on demand."""

from __future__ import annotations

import bisect
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, SupportsIndex, overload

from gpuwidget.tensordebug.cases import Case
from gpuwidget.tensordebug.pages import Page
from gpuwidget.tensordebug.record import Record
from gpuwidget.tensordebug.series import Series

_SHOWN_AT_EACH_END = 10


class Selection(Sequence[Record]):
    """Records, oldest first, with the summaries and the first bad values of their runs.

    It stays as it is when more records arrive, or all are cleared. A slice of it is a plain list.
    """

    def __init__(
        self,
        parts: Iterable[tuple[Page, Sequence[int]]] = (),
        series: Iterable[tuple[Series, int]] = (),
        cases: Iterable[Case] = (),
    ) -> None:
        self.parts = [(page, numbers) for page, numbers in parts if numbers]
        self.series = [(each, count) for each, count in series if count]
        """Each with the number of rows that it had."""
        self.cases = list(cases)
        self._starts = list(itertools.accumulate((len(n) for _, n in self.parts), initial=0))

    @property
    def runs(self) -> list[int]:
        """The numbers of the runs that have records or summaries here."""
        return sorted({page.run for page, _ in self.parts} | {each.run for each, _ in self.series})

    def of_run(self, run: int) -> Selection:
        """Return the records and summaries of the run with the number `run`."""
        return Selection(
            (part for part in self.parts if part[0].run == run),
            (entry for entry in self.series if entry[0].run == run),
            (case for case in self.cases if case.run == run),
        )

    def named(self, name: str | None) -> Selection:
        """Return the records and summaries that have that `name`. No array is read for this."""
        parts = []
        for page, numbers in self.parts:
            names = page.names()
            parts.append((page, [n for n in numbers if names[n - page.first] == name]))
        return Selection(
            parts,
            (entry for entry in self.series if entry[0].subject.name == name),
            (case for case in self.cases if case.subject.name == name),
        )

    def numbered(self, start: int = 0) -> Iterator[tuple[int, Record]]:
        """From that position on, each record after its number in the log."""
        first = bisect.bisect_right(self._starts, start) - 1
        skipped = start - self._starts[first]
        for page, numbers in self.parts[first:]:
            for number in numbers[skipped:]:
                yield number, page.record(number)
            skipped = 0

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[Record]:
        return (record for _, record in self.numbered())

    @overload
    def __getitem__(self, index: SupportsIndex) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Record | list[Record]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        if not -len(self) <= (position := operator.index(index)) < len(self):
            raise IndexError(f"There is no record at index {position}: there are {len(self):,}.")
        position %= len(self)
        part = bisect.bisect_right(self._starts, position) - 1
        page, numbers = self.parts[part]
        return page.record(numbers[position - self._starts[part]])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | Selection):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __add__(self, other: Iterable[Record]) -> list[Record]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Record]) -> list[Record]:
        return [*other, *self]

    def copy(self) -> list[Record]:
        """Return the records as a plain list."""
        return list(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)

    def __repr__(self) -> str:
        if (hidden := len(self) - 2 * _SHOWN_AT_EACH_END) <= _SHOWN_AT_EACH_END:
            return repr(list(self))
        first, last = self[:_SHOWN_AT_EACH_END], self[-_SHOWN_AT_EACH_END:]
        return f"{repr(first)[:-1]}, ... {hidden:,} more ..., {repr(last)[1:]}"
