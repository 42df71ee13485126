"""A recording where no script runs: its source, and how often each line ran."""

from __future__ import annotations

import collections

from gpuwidget.debugger import Recording
from gpuwidget.inspector.naming import spell_index
from gpuwidget.inspector.plurals import plural
from gpuwidget.notebook.debugger.listing import lines_of
from gpuwidget.notebook.html import markup

_MAX_LINES = 200
_NO_SCRIPT = "To step through it, trust this notebook or run its cell."


def recording_html(recording: Recording) -> str:
    contents, opening = recording._contents, recording._opening
    statements, timeline = contents.marks.statements, contents.timeline
    starts = timeline.statement[~timeline.resumes].tolist()
    counts = collections.Counter(statements[at].lines.start for at in starts)
    current = statements[timeline.statement[opening.step]].lines if opening.reason else ()
    rows = []
    for each in lines_of(contents)[:_MAX_LINES]:
        count = f"{counts[each['number']]:,}\N{MULTIPLICATION SIGN}" * (each["number"] in counts)
        text = markup.unbroken(f"{count:>7} {each['line']:>4} | {each['text']}")
        is_current = each["number"] in current
        rows.append(f'<span style="{markup.wash("error")}">{text}</span>' if is_current else text)
    block = f"block {spell_index(recording.block, recording.grid_shape)}"
    return markup.block(
        markup.heading(recording.name, block, plural(len(timeline), "step")),
        opening.reason and markup.callout("error", f"Step {opening.step:,}.", opening.reason),
        markup.fixed_width(*rows),
        *map(markup.note, [*recording.notes, _NO_SCRIPT]),
    )
