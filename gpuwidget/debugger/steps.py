"""The steps on a tape, each with its call stack."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from gpuwidget.debugger.source.statements import Statement
from gpuwidget.ptx import LANES
from gpuwidget.ptx.tracing import Mark

NO_CALLER = -1
_OPENERS = (Mark.STEP, Mark.ENTER, Mark.LEAVE, Mark.RESUME)


@dataclass(frozen=True)
class Step:
    """Some lanes of one warp running one statement.

    Attributes
    ----------
    number : int
        Its index among the recording's steps.
    line : int
        The statement's first line, counted from 1.
    warp : int
        The warp's number in the block.
    mask : int
        Bit ``n`` is set if lane ``n`` took part.
    function : str
        The function that holds the statement.
    file : str
        The file that holds it.
    """

    number: int
    line: int
    warp: int
    mask: int
    function: str
    file: str

    @property
    def threads(self) -> list[int]:
        """The threads that took part, numbered within the block with x changing fastest."""
        return [self.warp * LANES + lane for lane in range(LANES) if self.mask >> lane & 1]


@dataclass(frozen=True)
class Write(Step):
    """A `Step` that wrote an element.

    Attributes
    ----------
    thread : int
        The one of its threads that did.
    """

    thread: int


class Place(NamedTuple):
    """A statement, and the place from which its function was called."""

    caller: int
    statement: int


class Timeline:
    """For each step, in the order in which they ran, one element of each array."""

    def __init__(self, events: NDArray[Any]) -> None:
        self._numbers: dict[Place, int] = {}
        self.places: list[Place] = []
        lanes_at: dict[int, dict[int, int]] = collections.defaultdict(lambda: {NO_CALLER: -1})
        steps: list[tuple[int, int, int, bool]] = []
        is_opener = np.isin(events["kind"], _OPENERS)
        firsts = [0]
        for kind, number, _, warp, mask in events[is_opener].tolist():
            firsts.append(len(steps))
            groups, moved = lanes_at[warp], collections.Counter[int]()
            for place, lanes in [*groups.items()]:
                if lanes & mask:
                    moved[self._move(place, kind, number)] |= lanes & mask
                    groups[place] &= ~mask
                    if not groups[place]:
                        del groups[place]
            for place, lanes in moved.items():
                groups[place] = groups.get(place, 0) | lanes
                if place != NO_CALLER:
                    steps.append((place, warp, lanes, kind in (Mark.LEAVE, Mark.RESUME)))
        self.place, self.warp, self.mask, resumes = np.array(steps, np.int64).reshape(-1, 4).T
        self.resumes: NDArray[np.bool_] = resumes > 0
        """Whether it goes on with a statement that an earlier step began."""
        self.caller, self.statement = np.array(self.places, np.int64).reshape(-1, 2)[self.place].T
        self._step_of_event = np.array(firsts)[np.cumsum(is_opener)]
        self.is_barrier = np.zeros(len(steps), bool)
        self.is_barrier[self._clipped(self._step_of_event[events["kind"] == Mark.BARRIER])] = True

    def __len__(self) -> int:
        return len(self.place)

    def _move(self, place: int, kind: int, statement: int) -> int:
        if kind == Mark.RESUME:
            return place
        caller = place if kind == Mark.ENTER or place == NO_CALLER else self.places[place].caller
        if kind == Mark.LEAVE:
            return caller
        if (found := Place(caller, statement)) not in self._numbers:
            self._numbers[found] = len(self.places)
            self.places.append(found)
        return self._numbers[found]

    def _clipped(self, steps: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.minimum(steps, len(self) - 1) if len(self) else steps[:0]

    def has(self, steps: Any, threads: Any) -> NDArray[np.bool_]:
        """Whether each thread took part in its step."""
        is_active = self.mask[steps] >> threads % LANES & 1
        return np.asarray((self.warp[steps] == threads // LANES) & (is_active > 0))

    def steps_of(self, rows: NDArray[Any], is_others: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Another block's write counts from the next step on."""
        steps = self._clipped(self._step_of_event[rows["event"]] + is_others)
        # In a recursion, one marker can begin a step for each depth at which it has lanes.
        astray = np.flatnonzero(~is_others)
        for _ in range(LANES):
            astray = astray[~self.has(steps[astray], rows["thread"][astray])]
            steps[astray] = self._clipped(steps[astray] + 1)
        return steps

    def by_thread(self, steps: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Each step once for each of its threads, and those threads."""
        rows, lanes = np.nonzero(self.mask[steps, None] >> np.arange(LANES) & 1)
        return steps[rows], self.warp[steps[rows]] * LANES + lanes


class Steps(Sequence[Step]):
    def __init__(
        self, timeline: Timeline, statements: list[Statement], lines: Sequence[int]
    ) -> None:
        """`lines` has each statement's first, in its own file."""
        self._timeline, self._statements, self._lines = timeline, statements, lines

    def __len__(self) -> int:
        return len(self._timeline)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        try:
            number, timeline = range(len(self))[index], self._timeline
        except IndexError:
            raise IndexError(f"There is no step {index}. The last is {len(self) - 1}.") from None
        if isinstance(number, range):
            return [self[each] for each in number]
        statement = self._statements[at := timeline.statement[number]]
        lanes = int(timeline.warp[number]), int(timeline.mask[number])
        return Step(number, self._lines[at], *lanes, statement.function, statement.file)

    def __repr__(self) -> str:
        return f"<{len(self):,} steps>"
