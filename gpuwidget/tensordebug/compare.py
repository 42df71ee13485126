"""Find where two runs part ways."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gpuwidget.tensordebug.comparing import Matching, Rules, Run, Track
from gpuwidget.tensordebug.comparing.differences import Difference, SummaryDifference, describe
from gpuwidget.tensordebug.record import Record
from gpuwidget.tensordebug.text.names import TAG

_NAMES_SHOWN = 8


@dataclass(frozen=True, repr=False)
class Comparison:
    """What `gw.compare` found. It is true if the runs match, and it prints as a report.

    Attributes
    ----------
    names : tuple of Track
        The results for each name, in the order in which they part.
    only_in_a : tuple of Record
        The first run's records that have no partner.
    only_in_b : tuple of Record
        The second run's records that have no partner.
    notes : tuple of str
        What was left out.
    """

    names: tuple[Track, ...]
    only_in_a: tuple[Record, ...]
    only_in_b: tuple[Record, ...]
    notes: tuple[str, ...]

    @property
    def pairs(self) -> int:
        """How many pairs of records and of summaries were compared."""
        return sum(track.pairs for track in self.names)

    @property
    def differing(self) -> int:
        """How many of those pairs differ."""
        return sum(track.differing for track in self.names)

    @property
    def first(self) -> Difference | SummaryDifference | None:
        """The pair that differs earliest in the first run, or None if none does."""
        return self.names[0].first if self.names else None

    def __bool__(self) -> bool:
        return not any(each.differing or each.only_in_a or each.only_in_b for each in self.names)

    def __repr__(self) -> str:
        return "\n".join([*self.notes, *self._totals(), *self._partings(), *self._leftovers()])

    def _totals(self) -> Iterator[str]:
        for kind in ("records", "summaries"):
            if tracks := [track for track in self.names if track.kind == kind]:
                pairs, differing = sum(t.pairs for t in tracks), sum(t.differing for t in tracks)
                yield f"Pairs of {kind}: {pairs:,} compared, {differing:,} different."

    def _partings(self) -> Iterator[str]:
        if self.first is not None:
            yield "The first that differs:"
            yield from (f"  {line}" for line in str(self.first).split("\n"))
        if later := [track for track in self.names[1:] if track.first]:
            yield "Then:"
            yield from (f"  {_parting(track)}" for track in later[:_NAMES_SHOWN])
            if len(later) > _NAMES_SHOWN:
                yield f"  and {len(later) - _NAMES_SHOWN:,} more"

    def _leftovers(self) -> Iterator[str]:
        watches = [track for track in self.names if track.kind == "summaries"]
        for run, records, counts in (
            ("a", self.only_in_a, [track.only_in_a for track in watches]),
            ("b", self.only_in_b, [track.only_in_b for track in watches]),
        ):
            if records:
                yield f"Only in {run}: {len(records):,}, the first {describe(records[0])}"
            if names := [track.name for track, count in zip(watches, counts, strict=True) if count]:
                yield f"Summaries only in {run}: {sum(counts):,}, such as of {names[0]!r}"
        if not self.pairs and self.only_in_a and self.only_in_b:
            a, b = ({r.rank or 0 for r in run} for run in (self.only_in_a, self.only_in_b))
            yield (
                "No names match. To ignore them, pair by order: pair_by='order' in Python, or "
                "--pair-by order in a terminal."
                if a & b
                else "No ranks match, and records are paired within a rank."
            )


def _parting(track: Track) -> str:
    name = "No name" if track.name is None else repr(track.name)
    rank = "" if track.rank is None else f" from rank {track.rank}"
    when = ""
    if track.first and track.first.replay:
        when = f" at replay {track.first.replay:,}"
    elif track.first and track.first.ordinal:
        when = (
            f" at its {'record' if track.kind == 'records' else 'summary'} {track.first.ordinal:,}"
        )
    return f"{name}{rank}{when}"


def compare(
    a: Run,
    b: Run,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    check_dtype: bool = True,
    pair_by: Literal["name", "order"] = "name",
) -> Comparison:
    """Pair the records and the watched summaries of two runs, and find where they first differ.

    Parameters
    ----------
    a, b : path, str, Record, numpy.ndarray, or an iterable of the last two
        A string is a log's text if it has a record or a newline, and otherwise a path. Of a saved
        file or a ``gw.records()`` with several runs, the latest is compared.
    rtol, atol : float, optional
        Values match if ``abs(a - b) <= atol + rtol * abs(b)``. With neither given, floats have 1e-5
        and 1e-8, and integers must be equal. With one given, the other is 0.
    equal_nan : bool
        Whether NaN matches NaN.
    check_dtype : bool
        False compares the values of different dtypes.
    pair_by : {"name", "order"}
        Within a rank, a name's records are paired by replay if both runs know it, and otherwise the
        n-th goes with the n-th. "order" ignores names and replays.

    Returns
    -------
    Comparison
        It is true if the runs match.

    Raises
    ------
    ValueError
        If there is nothing to compare, a tolerance is negative, or a record is damaged. To go on
        past a damaged one, pass ``read_log(path)``.
    TypeError
        If a run holds anything else. For a tensor, pass ``tensor.numpy()``.

    Examples
    --------
    >>> good = gw.format_tensor(np.array([1.0, 2.0, 3.0]), name="x")
    >>> bad = gw.format_tensor(np.array([1.0, 2.5, 3.0]), name="x")
    >>> result = gw.compare(bad, good)
    >>> bool(result), result.first.name, result.first.index
    (False, 'x', (1,))
    >>> bool(gw.compare(bad, good, atol=0.5))
    True
    """
    matching = Matching(a, b, Rules(rtol, atol, equal_nan, check_dtype), pair_by)
    deque(matching, maxlen=0)
    if not (tracks := matching.tracks()):
        cause = " ".join(matching.notes) or f"Neither run has a {TAG} record or a summary."
        raise ValueError(f"There is nothing to compare. {cause}")
    only_in_a, only_in_b = matching.only_in
    return Comparison(tuple(tracks), only_in_a, only_in_b, tuple(matching.notes))
