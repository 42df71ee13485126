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
    """What `Exercise.check` gives. It is true if the answer passed.

    It says what is wrong, but never how to mend it.

    Attributes
    ----------
    exercise : str
        The exercise's name.
    outcome : str
        ``passed``; ``over budget``, if every result was right; or ``wrong``.
    case : str
        A description of the first case that failed, or an empty string.
    problems : tuple of str
        Up to three things that were wrong with it.
    notes : tuple of str
        Warnings, and what could not be checked.
    report : Report or None
        The inspector's report on that case, or on the last one. It does have suggested fixes.
    """

    exercise: str
    outcome: Outcome
    case: str = ""
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    report: Report | None = field(default=None, compare=False)
    _record: Callable[[], Recording] | None = field(default=None, compare=False)

    def debug(self) -> Recording:
        """Return the `Recording` of the failed case, opened where it went wrong.

        Raises
        ------
        ValueError
            If no thread of a kernel is to blame, as when the answer passed or did not compile.
        """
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
        """The outcome in one sentence, which is the first line that the verdict prints."""
        state = {
            "passed": "passed",
            "over budget": "is right, but over budget",
            "wrong": "is not right yet",
        }[self.outcome]
        return f"{self.exercise} {state}{f' with {self.case}' if self.case else ''}."

    def __repr__(self) -> str:
        lines = [*self.problems, *(f"Note: {note}" for note in self.notes)]
        return "\n  ".join([self.headline, *(line.replace("\n", "\n  ") for line in lines)])
