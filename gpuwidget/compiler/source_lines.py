"""How a message names and quotes a line of the source that some PTX came from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from gpuwidget.compiler.options import Options


@dataclass(frozen=True)
class SourceLines:
    """One number names a line in any of the files: they count on from 1, and 0 is no line."""

    files: Sequence[tuple[str, Sequence[str]]] = (("", ()),)
    """Each one's name and lines."""
    is_out_of_sight: bool = False
    """Whether a number alone says too little, as of a file that PyTorch made from a string."""
    options: Options | None = None
    """If the files are a whole program's, those with which to build its kernels again."""

    @classmethod
    def of(cls, text: str) -> SourceLines:
        return cls([("", text.split("\n"))])

    @property
    def text(self) -> str:
        return "\n".join(line for _, lines in self.files for line in lines)

    def locate(self, number: int) -> tuple[str, int, str]:
        """The file's name, the line's number in it, and its text if that is known."""
        index = 0
        while index + 1 < len(self.files) and number > len(self.files[index][1]):
            number -= len(self.files[index][1])
            index += 1
        name, lines = self.files[index]
        return name, number, lines[number - 1].strip() if 0 < number <= len(lines) else ""

    def spell(self, number: int) -> str:
        """What follows the word "line": "6", or among several files "6 of sums.cu"."""
        name, line, _ = self.locate(number)
        return f"{line} of {name}" if len(self.files) > 1 else str(line)

    def on_line(self, number: int) -> str:
        """Such as " on line 6", to be part of a message."""
        return f" on line {self.spell(number)}" if number else ""

    def quote(self, number: int) -> str:
        """Ready to end a message; empty if the text is unknown."""
        _, line, text = self.locate(number)
        return text and f"\n  {line} | {text}"
