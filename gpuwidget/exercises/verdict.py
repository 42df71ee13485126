"""What checking an answer gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from gpuwidget.inspector.report import Report

if TYPE_CHECKING:
    from gpuwidget.debugger import Recording

Outcome: TypeAlias = Literal["passed", "over budget", "wrong"]


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the answer passed. It says what is wrong, but never how to mend it.

    Attributes
    ----------
    outcome : str
        ``passed``; ``over budget``, if every result was right; or ``wrong``.
    case : str
        The first case that failed.
    report : Report or None
        The inspector's report on that case, or on the last one. It does have suggested fixes.
    notes : tuple of str
        Warnings, and what could not be checked.
    """

    exercise: str
    outcome: Outcome
    case: str = ""
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    report: Report | None = field(default=None, compare=False)
    _record: Callable[[], Recording] | None = field(default=None, compare=False)

    def debug(self) -> Recording:
        """The recording of the failed case, opened where it went wrong."""
        if self._record is None:
            raise ValueError(
                f"{self.headline} No thread of a kernel is to blame, so there is no step to open. "
                "To step through a kernel, use kernel.debug[grid, block](...)."
            )
        return self._record()

    def __bool__(self) -> bool:
        return self.outcome == "passed"

    @property
    def headline(self) -> str:
        state = {
            "passed": "passed",
            "over budget": "is right, but over budget",
            "wrong": "is not right yet",
        }[self.outcome]
        return f"{self.exercise} {state}{f' with {self.case}' if self.case else ''}."

    def __repr__(self) -> str:
        lines = [*self.problems, *(f"Note: {note}" for note in self.notes)]
        return "\n  ".join([self.headline, *(line.replace("\n", "\n  ") for line in lines)])
