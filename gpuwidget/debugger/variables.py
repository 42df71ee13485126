"""Where each thread's variables were, and when each thread ran a line."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuwidget.debugger.memory import key_of, split_key
from gpuwidget.debugger.source.statements import Marks
from gpuwidget.debugger.source.types import CppType
from gpuwidget.debugger.steps import Timeline

_THREAD_BITS = 10


class Instance(NamedTuple):
    """A variable in the calls from one place."""

    variable: int
    caller: int
    type: CppType


class Bindings:
    """Each time that a thread's variable got its memory, by instance, thread and step."""

    def __init__(
        self,
        timeline: Timeline,
        marks: Marks,
        types: Sequence[CppType],
        declared: NDArray[np.int64],
        local_end: int,
    ) -> None:
        """`declared` has rows of variables, types, steps, threads and offsets."""
        variables, kinds, steps, threads, offsets = declared
        shape = len(marks.variables), len(timeline.places) + 1, len(types)
        codes = np.ravel_multi_index(
            (variables, timeline.caller[steps] + 1, kinds), np.maximum(shape, 1)
        )
        distinct, instances = np.unique(codes, return_inverse=True)
        self.instances = [
            Instance(variable, caller - 1, types[kind])
            for variable, caller, kind in np.transpose(
                np.unravel_index(distinct, np.maximum(shape, 1))
            ).tolist()
        ]
        starts_unset = np.array([each.starts_unset for each in marks.variables], bool)[variables]
        # A shared or static variable was there before its declaration ran.
        starts_unset &= offsets < local_end
        since = np.where(starts_unset, _statement_starts(timeline)[steps], 0)
        keys = key_of(instances << _THREAD_BITS | threads, steps)
        order = np.argsort(keys, kind="stable")
        # Most declarations in a loop give the same place each time.
        facts = np.stack([split_key(keys)[0], offsets, since])[:, order]
        order = order[np.diff(facts, prepend=-1).any(0)]
        self.keys, self.offsets, self.since = keys[order], offsets[order], since[order]
        """`since` is the first step whose writes are the variable's own."""

    def first_offset(self, instance: int) -> int:
        return int(self.offsets[np.searchsorted(self.keys, key_of(instance << _THREAD_BITS, 0))])

    def find(
        self, instances: NDArray[np.int64], threads: NDArray[np.int64], steps: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The offsets, which are -1 where there is none yet, and `since`."""
        owners = instances << _THREAD_BITS | threads
        rows = np.searchsorted(self.keys, key_of(owners, steps), "right") - 1
        is_bound = (rows >= 0) & (split_key(self.keys[rows])[0] == owners)
        return np.where(is_bound, self.offsets[rows], -1), self.since[rows]


def _statement_starts(timeline: Timeline) -> NDArray[np.int64]:
    """For each step, the one that began its statement."""
    order = np.lexsort((timeline.place, timeline.warp))
    starts = np.empty_like(order)
    starts[order] = order[np.maximum.accumulate(np.arange(order.size) * ~timeline.resumes[order])]
    return starts


class Visits(NamedTuple):
    """One element for each time that a thread ran a line."""

    threads: NDArray[np.int64]
    ends: NDArray[np.int64]
    """The last step."""
    variables: NDArray[np.int64]
    """What the name meant, or -1."""


def visits_of(timeline: Timeline, marks: Marks, line: int, name: str) -> Visits:
    """By thread, and then in the order in which they ended.

    A line's statements make one visit, with whatever they call. Each turn of a loop is another.
    """
    statements = marks.statements
    meant = np.array([marks.names_at(at).get(name, -1) for at in range(len(statements))])
    # A lambda on the line is another function, with visits of its own.
    on_line = marks.on_line(line)
    head = next(statements[at].head for at in on_line if meant[at] >= 0)
    is_on_line = np.isin(timeline.statement, [at for at in on_line if statements[at].head == head])
    callers = np.unique(timeline.caller[is_on_line])
    steps, threads = timeline.by_thread(np.flatnonzero(np.isin(timeline.caller, callers)))
    order = np.lexsort((timeline.caller[steps], threads))
    steps, threads = steps[order], threads[order]
    numbers, is_here = timeline.statement[steps], is_on_line[steps]
    is_test = np.array([each.is_loop_test for each in statements])[numbers]
    follows = np.roll(is_here, 1) & (np.diff(threads, prepend=-1) == 0)
    follows &= np.diff(timeline.caller[steps], prepend=0) == 0
    goes_on = timeline.resumes[steps] | ((np.diff(numbers, prepend=0) > 0) & ~is_test)
    steps, threads, numbers, follows, goes_on = (
        each[is_here] for each in (steps, threads, numbers, follows, goes_on)
    )
    firsts = np.flatnonzero(~(follows & goes_on))
    lasts = np.append(firsts, steps.size)[1:] - 1
    meanings = meant[numbers]
    knowing = np.maximum.accumulate(np.where(meanings >= 0, np.arange(steps.size), -1))[lasts]
    # A loop on one line runs that line once a turn, and its last test is no turn.
    is_short = np.array([each.has_body_on_its_line for each in statements])[numbers[lasts]]
    kept = np.flatnonzero(~(is_short & follows[firsts] & (numbers[firsts] == numbers[lasts])))
    kept = kept[np.lexsort((steps[lasts[kept]], threads[lasts[kept]]))]
    variables = np.where(knowing >= firsts, meanings[knowing], -1)
    return Visits(threads[lasts[kept]], steps[lasts[kept]], variables[kept])
