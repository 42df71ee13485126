"""What is known of a marked source before it runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Variable(NamedTuple):
    name: str
    statement: int
    is_reference: bool
    starts_unset: bool
    """Whether what its memory held before its statement is no value of its own."""


@dataclass
class Statement:
    """A simple statement, a condition or a function's head."""

    function: str
    head: int
    """The statement that is its function's head."""
    file: str
    lines: range
    visible: tuple[int, ...] = ()
    """The variables in scope once it has run, in the order of their declarations."""
    is_loop_test: bool = False
    has_body_on_its_line: bool = False


@dataclass
class Marks:
    """A marker's argument is an index into one of these."""

    statements: list[Statement] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)

    def on_line(self, line: int) -> list[int]:
        """Those that start there, or else the one that goes on through it."""
        through = [at for at, each in enumerate(self.statements) if line in each.lines]
        return [at for at in through if self.statements[at].lines.start == line] or through[-1:]

    def names_at(self, statement: int) -> dict[str, int]:
        return {self.variables[at].name: at for at in self.statements[statement].visible}
