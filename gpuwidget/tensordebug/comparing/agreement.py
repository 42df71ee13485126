"""How each name fared in a comparison, and the order in which they part."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cmp_to_key
from typing import Any, Literal

from gpuwidget.tensordebug.comparing.differences import Difference, SummaryDifference


@dataclass(eq=False)
class Track:
    """The prints of one name and rank, or one watch, in both runs.

    Attributes
    ----------
    name : str or None
        The name of the print or the watch.
    rank : int or None
        The process that printed it, in the log of a distributed job.
    kind : str
        ``records`` for prints, and ``summaries`` for a watch.
    pairs : int
        How many pairs were compared.
    differing : int
        How many of them differ.
    first : Difference or SummaryDifference or None
        Where the runs part.
    max_error : float
        The largest error of any pair, within the tolerance or not.
    only_in_a : int
        How many of the first run's have no partner.
    only_in_b : int
        How many of the second run's have no partner.
    """

    name: str | None
    rank: int | None
    kind: Literal["records", "summaries"]
    pairs: int = 0
    differing: int = 0
    first: Difference | SummaryDifference | None = field(default=None, repr=False)
    max_error: float = 0.0
    only_in_a: int = 0
    only_in_b: int = 0
    first_position: int = field(default=0, repr=False)
    """Where `first` is among the first run's records."""


def in_order_of_parting(tracks: Iterable[Track]) -> list[Track]:
    """Records have a true order, and so have one graph's summaries. Only times relate the rest."""
    groups: dict[object, list[tuple[Any, Track, Difference | SummaryDifference]]] = {}
    matching = []
    for track in tracks:
        if (first := track.first) is None:
            matching.append(track)
        elif isinstance(first, Difference):
            groups.setdefault("records", []).append((track.first_position, track, first))
        else:
            a = first.a
            order = (a.time, a.ordinal) if a.graph is None else (a.replay, a.subject.node or 0)
            groups.setdefault(a.graph, []).append((order, track, first))

    def precedence(one: tuple[Any, ...], other: tuple[Any, ...]) -> int:
        a, b = one[2].a, other[2].a
        if a.graph == b.graph and a.replay and b.replay and a.replay != b.replay:
            return -1 if a.replay < b.replay else 1
        return -1 if (a.time or 0) < (b.time or 0) else int(a.time != b.time)

    queues = (sorted(group, key=lambda entry: entry[0]) for group in groups.values())
    parted = [entry[1] for entry in heapq.merge(*queues, key=cmp_to_key(precedence))]
    return parted + sorted(matching, key=lambda track: not (track.only_in_a or track.only_in_b))
