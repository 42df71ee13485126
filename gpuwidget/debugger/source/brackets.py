"""Find the ends of things among C++ tokens, in which each punctuation character is one token."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

_OPENING, _CLOSING = {"(", "[", "{"}, {")", "]", "}"}
_AFTER_TEMPLATE = {"(", "{", ":", ",", "", ";", ")"}


class Words:
    """Positions are indices. Past either end, the word is empty."""

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words
        self._ends: dict[int, int] = {}
        opened = []
        for at, word in enumerate(words):
            if word in _OPENING:
                opened.append(at)
            elif word in _CLOSING and opened:
                self._ends[opened.pop()] = at + 1

    def __getitem__(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""

    def __len__(self) -> int:
        return len(self._words)

    def after(self, at: int) -> int:
        """A word, or the whole bracket that it opens."""
        return self._ends.get(at, at + 1)

    def outermost(self, span: range) -> Iterator[int]:
        at = span.start
        while at < span.stop:
            yield at
            at = self.after(at)

    def inside(self, at: int) -> range:
        return range(at + 1, self.after(at) - 1)

    def find(self, word: str, span: range) -> int:
        """Outside brackets, or else the span's end. A colon is not half of ``::``."""
        found = (at for at in self.outermost(span) if self[at] == word)
        if word == ":":
            found = (at for at in found if ":" not in (self[at - 1], self[at + 1]))
        return next(found, span.stop)

    def after_template(self, at: int, stop: int) -> int | None:
        """The end of the arguments that a ``<`` opens, if it can be read so."""
        if self[at] != "<" or self[at + 1] in ("<", "="):
            return None
        depth = 0
        for each in self.outermost(range(at, stop)):
            depth += (self[each] == "<") - (self[each] == ">" and self[each - 1] != "-")
            if not depth:
                return each + 1
        return None

    def _assigns(self, span: range) -> bool:
        """A template's arguments cannot, so ``a < b, x = c > (d)`` has none."""
        return any(
            self[at] == "=" and self[at + 1] != "=" and self[at - 1] not in ("=", "!", "<", ">")
            for at in self.outermost(span)
        )

    def split(self, span: range, are_types: bool = False) -> Iterator[range]:
        """At commas. In an expression, ``a < b, c > d`` is two pieces and ``f<a, b>()`` is one."""
        start = at = span.start
        while at < span.stop:
            end = self.after_template(at, span.stop)
            is_template = end and self[end] in _AFTER_TEMPLATE and not self._assigns(range(at, end))
            if end and (are_types or is_template):
                at = end
                continue
            if self[at] == ",":
                yield range(start, at)
                start = at + 1
            at = self.after(at)
        yield range(start, span.stop)
