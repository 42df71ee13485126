"""The lines of a recording's source that are worth showing."""

from __future__ import annotations

import collections
import itertools

from gpuwidget.debugger.contents import Contents
from gpuwidget.notebook.messages.recordings import RecordedLine

_CONTEXT_LINES = 2
_WHOLE_SOURCE_LINES = 30
_MAX_LINE_CHARACTERS = 400


def lines_of(contents: Contents) -> list[RecordedLine]:
    """Of a long source, only the functions that ran."""
    source, statements = contents.source, contents.marks.statements
    texts = [text for _, lines in source.files for text in lines]
    ran = {(statements[at].file, statements[at].function) for _, at in contents.timeline.places}
    spans: dict[tuple[str, str], list[int]] = collections.defaultdict(list)
    for each in statements:
        if (each.file, each.function) in ran:
            spans[each.file, each.function] += each.lines[0], each.lines[-1]
    ranges = (range(min(s) - _CONTEXT_LINES, max(s) + _CONTEXT_LINES + 1) for s in spans.values())
    near = {*itertools.chain(*ranges)}
    filled = [number for number, text in enumerate(texts, 1) if text.strip()]
    return [
        {
            "number": number,
            "line": source.locate(number)[1],
            "file": source.locate(number)[0],
            "text": texts[number - 1].expandtabs(4).rstrip()[:_MAX_LINE_CHARACTERS],
        }
        for number in range(filled[0], filled[-1] + 1)
        if number in near or len(texts) <= _WHOLE_SOURCE_LINES
    ]
