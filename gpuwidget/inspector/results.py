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
    lines : tuple of int
        In the kernel's source, counted from 1.
    count : int
        How many accesses, or threads at a barrier; for a race or a hazard, how many pairs; for
        ``non-finite``, how many stored values.
    problem, fix : str
        The two halves of `message`, so that a teacher can hold back the second.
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
        """The `Recording` of the block concerned, opened at the step and thread of this finding."""
        return open_debugger(self._spot and self._spot._replace(kind=self.kind), self.problem)

    @property
    def message(self) -> str:
        return f"{self.problem} {self.fix}".strip()

    def __str__(self) -> str:
        return f"{self.severity}: {self.kind}: {self.message}"


@dataclass(frozen=True)
class Hint:
    """What may be slow or unintended, but is no bug by itself.

    Its `kind` is ``uncoalesced``, ``bank-conflict`` or ``unwritten``.
    """

    kind: str
    lines: tuple[int, ...]
    problem: str
    fix: str

    @property
    def message(self) -> str:
        return f"{self.problem} {self.fix}".strip()

    def __str__(self) -> str:
        return f"hint: {self.kind}: {self.message}"


class Caveat(NamedTuple):
    """What a report leaves out, and why."""

    text: str
    picture: Literal["arrays", "shared"] | None = None
    """The only one that it concerns, if any."""
    is_gap: bool = False
    """Whether part of the work went unchecked, so that having no findings proves nothing."""


@dataclass(frozen=True)
class Counters:
    """What the optimised build did. A request is one warp executing one load or store.

    Attributes
    ----------
    global_sectors
        The aligned 32-byte pieces that each global request touched, added up.
    bytes_used
        The distinct bytes that each global request asked for, added up.
    shared_wavefronts
        The passes through the 32 banks that shared requests needed.
    bank_conflicts
        Those of them beyond the fewest that accesses of that width can need.
    atomic_requests, atomic_sectors
        Atomics, which the other counters leave out.
    instructions, lane_instructions
        PTX instructions, counted once for each warp and once for each active lane.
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
        return self.global_sectors * SECTOR_BYTES

    @property
    def active_lanes(self) -> float:
        """Out of 32, on average."""
        return self.lane_instructions / self.instructions if self.instructions else 0.0

    def __add__(self, other: Counters) -> Counters:
        names = (each.name for each in dataclasses.fields(self))
        return Counters(*(getattr(self, name) + getattr(other, name) for name in names))


class LineCounters(dict[int, Counters]):
    """By line of the source. A line that did nothing has zeros."""

    def __missing__(self, line: int) -> Counters:
        return Counters()

    def add(self, line: int, counters: Counters) -> None:
        self[line] += counters
