"""Findings, hints, caveats and counters."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from gpuwidget.errors import Spot, open_debugger

Severity: TypeAlias = Literal["error", "warning"]

SECTOR_BYTES = 32


@dataclass(frozen=True)
class Finding:
    """One bug, with all its repeats.

    Attributes
    ----------
    kind : str
        ``out-of-bounds``, ``misaligned``, ``use-after-free``, ``uninitialized``, ``race``,
        ``divergent-barrier``, ``warp-lockstep``, ``stream-hazard`` or ``non-finite``.
    severity : str
        ``error`` or ``warning``.
    lines : tuple of int
        The lines of the kernel's source, counted from 1.
    count : int
        How many accesses, or threads at a barrier. For a race or a hazard it counts pairs, and for
        ``non-finite`` stored values.
    problem : str
        What happened, in words.
    fix : str
        How to mend it. It stands apart so that a teacher can hold it back.
    kernel : str
        The kernel's name.
    variable : str
        The array or the variable concerned, or an empty string.
    parties : tuple of str
        For a hazard, the two kernels or other pieces of work, which `kernel` names together.
    """

    kind: str
    severity: Severity
    lines: tuple[int, ...]
    count: int
    problem: str
    fix: str
    kernel: str = ""
    variable: str = ""
    parties: tuple[str, ...] = field(default=(), repr=False, compare=False)
    _spot: Spot | None = field(default=None, repr=False, compare=False)

    def debug(self) -> Any:
        """Open the debugger at the step and thread of this finding.

        Returns
        -------
        Recording
            The block concerned, run again from the memory that the launch started with.

        Raises
        ------
        ValueError
            If the finding is not about one thread, as a hazard is not, or the launch had too much
            memory for a copy to be kept.
        """
        return open_debugger(self._spot and self._spot._replace(kind=self.kind), self.problem)

    @property
    def message(self) -> str:
        """The problem and then the fix."""
        return f"{self.problem} {self.fix}".strip()

    def __str__(self) -> str:
        return f"{self.severity}: {self.kind}: {self.message}"


@dataclass(frozen=True)
class Hint:
    """What may be slow or unintended, but is no bug by itself.

    Attributes
    ----------
    kind : str
        ``uncoalesced``, ``bank-conflict`` or ``unwritten``.
    lines : tuple of int
        The lines of the kernel's source, counted from 1.
    problem : str
        What happened, in words.
    fix : str
        What to try.
    """

    kind: str
    lines: tuple[int, ...]
    problem: str
    fix: str

    @property
    def message(self) -> str:
        """The problem and then the fix."""
        return f"{self.problem} {self.fix}".strip()

    def __str__(self) -> str:
        return f"hint: {self.kind}: {self.message}"


class Caveat(NamedTuple):
    """Something that a report leaves out.

    Attributes
    ----------
    text : str
        What it is, and why.
    picture : str or None
        The only picture that it concerns, if any: ``arrays`` or ``shared``.
    is_gap : bool
        Whether part of the work went unchecked, so that having no findings proves nothing.
    """

    text: str
    picture: Literal["arrays", "shared"] | None = None
    is_gap: bool = False


@dataclass(frozen=True)
class Counters:
    """What the optimised build did. The counts are the same on every run, and can be added.

    A request is one warp executing one load or store. A lane is one of a warp's 32 threads.

    Attributes
    ----------
    global_requests : int
        The requests to global memory.
    global_sectors : int
        The aligned 32-byte pieces that each global request touched, added up.
    bytes_used : int
        The distinct bytes that each global request asked for, added up.
    shared_requests : int
        The requests to shared memory.
    shared_wavefronts : int
        The passes through the 32 banks that shared requests needed.
    bank_conflicts : int
        Those of them beyond the fewest that accesses of that width can need.
    atomic_requests : int
        The atomic requests, which the counters above leave out.
    atomic_sectors : int
        The sectors of global memory that those touched.
    divergent_branches : int
        The times that a warp's lanes went both ways.
    flops : int
        The floating-point operations. A multiply-add is two.
    instructions : int
        The PTX instructions, counted once for each warp.
    lane_instructions : int
        The same, counted once for each active lane.
    """

    global_requests: int = 0
    global_sectors: int = 0
    bytes_used: int = 0
    shared_requests: int = 0
    shared_wavefronts: int = 0
    bank_conflicts: int = 0
    atomic_requests: int = 0
    atomic_sectors: int = 0
    divergent_branches: int = 0
    flops: int = 0
    instructions: int = 0
    lane_instructions: int = 0

    @property
    def bytes_fetched(self) -> int:
        """The bytes that global requests moved, which is 32 for each sector."""
        return self.global_sectors * SECTOR_BYTES

    @property
    def active_lanes(self) -> float:
        """How many of a warp's 32 lanes took part in an instruction, on average."""
        return self.lane_instructions / self.instructions if self.instructions else 0.0

    def __add__(self, other: Counters) -> Counters:
        names = (each.name for each in dataclasses.fields(self))
        return Counters(*(getattr(self, name) + getattr(other, name) for name in names))


class LineCounters(dict[int, Counters]):
    """A dict of `Counters` by line of the source. A line that did nothing has zeros."""

    def __missing__(self, line: int) -> Counters:
        return Counters()

    def add(self, line: int, counters: Counters) -> None:
        self[line] += counters
