"""Group a run's observations into findings."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from gpuwidget.inspector import diagnosis, nonfinite, ordering_words, unset, verdicts, wording
from gpuwidget.inspector.dialects import Dialect
from gpuwidget.inspector.naming import NamedArray, Names
from gpuwidget.inspector.results import Finding
from gpuwidget.inspector.verdicts import Verdict
from gpuwidget.ptx import Replay
from gpuwidget.ptx.causes import Update
from gpuwidget.ptx.tracing import Observation, Problem, Run, TaggedRun

_OF_TWO_SITES = (
    Problem.OTHER_BARRIER,
    Problem.UNFINISHED_COPY,
    Problem.UNFENCED_READ,
    Problem.STALE_TEXEL,
)
_NOTHING = NamedArray("", 0, 0, 1)

_Judged: TypeAlias = tuple[Observation, Verdict, NamedArray]


def find(checked: Run, counted: Run, tagged: TaggedRun | None, dialect: Dialect) -> list[Finding]:
    """A debug build splits vector accesses, so only the optimised one shows some as misaligned."""
    found = [*find_in(checked, dialect), *(nonfinite.find(tagged) if tagged else ())]
    known = {(each.kind, each.lines) for each in found}
    more = (each for each in find_in(counted, dialect) if (each.kind, each.lines) not in known)
    return in_order([*found, *more])


def find_in(run: Run, dialect: Dialect) -> list[Finding]:
    names = Names(run)
    judged = [*_judge(run, names)]
    updates = {
        (variable.name, update): None
        for seen, verdict, variable in judged
        if verdict.kind == "race" and not run.kernel.probed.has_fences
        if (update := diagnosis.lost_update(names, seen, variable))
    }
    groups = collections.defaultdict(list)
    for seen, verdict, variable in judged:
        # The steps of an unrolled warp reduction all meet each other, and are one mistake.
        lines = () if verdict.kind == "warp-lockstep" else _lines([seen])
        # So are the read and the write of an update.
        own = (each for name, each in updates if name == variable.name and verdict.kind == "race")
        update = next((each for each in own if each.lines.issuperset(lines)), None)
        groups[verdict.kind, update or lines, variable.name].append((seen, verdict, variable))
    found = (
        _summarise(run, names, group, dialect, key if isinstance(key, Update) else None)
        for (_, key, _), group in groups.items()
    )
    racing = {seen.earlier_site for seen, verdict, _ in judged if verdict == ("race", "error")}
    return in_order([*found, *unset.find_in(run, names, racing, dialect)])


def _judge(run: Run, names: Names) -> Iterator[_Judged]:
    """A write that runs on into the next row meets that row's thread, but is an overrun."""
    overruns = {each.site for each in run.observations if each.problem is Problem.OUTSIDE}
    for seen, verdict in verdicts.judge(run.observations, run.kernel.purpose.is_debug_build):
        variable = names.variable(seen.site, seen.address, seen.region) if seen.region else _NOTHING
        if diagnosis.is_the_compilers(names, seen, variable):
            continue
        is_race = verdict.kind == "race" and verdicts.is_conflict(seen)
        strayed = next(diagnosis.strayed_writes(names, seen, variable), None) if is_race else None
        if strayed and variable.row_shape:
            yield strayed[0], Verdict("out-of-bounds", "error"), variable
        elif not strayed or strayed[0].site not in overruns:
            yield seen, verdict, variable


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Errors first, with the repeats from several launches as one."""
    merged: dict[object, Finding] = {}
    for each in findings:
        # A line that makes a NaN is one mistake, wherever the NaN goes.
        variable = "" if each.kind == nonfinite.KIND else each.variable
        key = each.kernel, each.kind, each.severity, each.lines, variable
        first = merged.get(key)
        merged[key] = dataclasses.replace(first, count=first.count + each.count) if first else each
    return sorted(merged.values(), key=lambda each: (each.severity, each.lines, each.kernel))


def with_replay(found: Iterable[Finding], replay: Replay | None) -> list[Finding]:
    return [
        dataclasses.replace(each, _spot=each._spot and each._spot._replace(replay=replay))
        for each in found
    ]


def _lines(group: Iterable[Observation]) -> tuple[int, ...]:
    lines = set()
    for seen in group:
        lines.add(seen.site.line)
        if verdicts.is_conflict(seen) or seen.problem in _OF_TWO_SITES:
            lines.add(seen.earlier_site.line)
    return tuple(sorted(lines - {0}))


def _summarise(
    run: Run, names: Names, judged: list[_Judged], dialect: Dialect, update: Update | None
) -> Finding:
    # The example is the gravest, then the one whose threads are furthest apart, then a write.
    judged.sort(
        key=lambda each: (
            each[1].severity,
            -each[0].problem,
            -each[0].site.action,
            each[0].thread,
            each[0].address,
        )
    )
    (seen, verdict, variable), group = judged[0], [each[0] for each in judged]
    # `x[i] += 1` is one mistake for each thread, not two.
    counts: collections.Counter[object] = collections.Counter()
    for each in group:
        earlier = each.earlier_site.action if verdicts.is_conflict(each) else None
        counts[each.site.action, earlier] += each.count
    count = max(counts.values())
    if ordering_words.applies_to(seen):
        words = ordering_words.describe(names, seen, variable)
    elif verdict.kind == "race":
        has_fences = run.kernel.probed.has_fences
        words = wording.describe_race(names, group, variable, count, has_fences, update)
    elif verdict.kind == "warp-lockstep":
        words = wording.describe_lockstep(names, seen, variable, count)
    elif verdict.kind == "divergent-barrier":
        words = wording.describe_barrier(names, seen)
    elif seen.problem is Problem.BAD_FREE:
        words = wording.describe_free(names, seen)
    else:
        words = wording.describe_access(names, seen, variable, count, dialect)
    spot = names.spot(seen.thread, seen.site.line, seen.address)
    return Finding(*verdict, _lines(group), count, *words, run.kernel.name, variable.name, (), spot)
