"""Inspect one launch: findings from its debug build, and counters from its optimised build."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from gpuwidget import ptx
from gpuwidget.compiler.languages import Language
from gpuwidget.drivers.virtual import children_of
from gpuwidget.errors import CompileError
from gpuwidget.inspector import counting, findings, hints, picture_extraction, unset
from gpuwidget.inspector.dialects import PYTHON, Dialect
from gpuwidget.inspector.naming import Names, Shapes
from gpuwidget.inspector.pictures import Pictures
from gpuwidget.inspector.report import KernelReport, Report
from gpuwidget.inspector.results import Caveat, Finding, Hint
from gpuwidget.inspector.supervision import Job
from gpuwidget.ptx.tracing import (
    MAX_BAD_ACCESSES,
    MAX_SHADOW_BYTES,
    Call,
    Purpose,
    Run,
    RunInPasses,
    Setting,
    TaggedRun,
    traced,
)

_Remark = TypeVar("_Remark", Finding, Hint)

MAX_OUTPUT_BYTES = 2**20
_GRACE_SECONDS = 1.0
_WITHOUT_CHILDREN = "The work that it launches was not run. To check that too, use gw.check()."


def inspect(
    kernel: ptx.Kernel,
    call: Call,
    setting: Setting,
    shapes: Shapes,
    timeout: float,
    dialect: Dialect = PYTHON,
) -> Report:
    """Both builds run at once, on copies. A fault that no finding explains is raised."""
    output = bytearray()

    def keep(text: bytes) -> None:
        output.extend(text[: MAX_OUTPUT_BYTES - len(output)])

    def is_past(job: Job, seconds: float) -> bool:
        if job.elapsed_seconds > timeout:
            raise TimeoutError(f"{kernel.name} had not ended after {timeout:g} seconds.")
        return job.elapsed_seconds > seconds

    checking = prepare_check(kernel, call, setting)
    counting = prepare_count(kernel, call, setting, keep, checks=checking is None)
    counter = Job(counting)
    try:
        checker = Job(checking) if checking else counter
        checker.wait(lambda: is_past(checker, math.inf))
        found = findings.find_in(checker.run, dialect)
        # The optimiser turns a wait for a plain flag into an endless loop.
        is_sound = checker.run.is_complete and not any(each.severity == "error" for each in found)
        deadline = math.inf if is_sound else 3 * checker.elapsed_seconds + _GRACE_SECONDS
        counter.wait(lambda: is_past(counter, deadline))
        tagged = follow_nonfinite(
            kernel, checker, setting, lambda job: job.elapsed_seconds > timeout
        )
    finally:
        counter.stop()
    report = summarise(kernel, checker, counter, tagged, shapes, dialect)
    fault = checker.fault or counter.fault
    replay = ptx.Replay.take(kernel, call, shapes) if report.findings or fault else None
    if fault and not any(each.severity == "error" for each in report.findings):
        raise fault._with_replay(replay)
    report.findings = findings.with_replay(report.findings, replay)
    if children_of(counting.executor):
        report.caveats.append(Caveat(_WITHOUT_CHILDREN, is_gap=True))
    return Report([report], output.decode(errors="replace"))


def prepare_check(kernel: ptx.Kernel, call: Call, setting: Setting) -> Run | None:
    """A run of the debug build, if there is one that the engine can run."""
    if not kernel.signature or not kernel.signature.debug_ptx:
        return None
    try:
        twin = traced(kernel, Purpose(checks=True, counts=False, is_debug_build=True))
        return RunInPasses(twin, call, setting, lambda text: None)
    except CompileError:
        return None


def prepare_count(
    kernel: ptx.Kernel, call: Call, setting: Setting, write: Callable[[bytes], None], checks: bool
) -> Run:
    return RunInPasses(traced(kernel, Purpose(checks, counts=True)), call, setting, write)


def follow_nonfinite(
    kernel: ptx.Kernel, checker: Job, setting: Setting, should_stop: Callable[[Job], bool]
) -> TaggedRun | None:
    """Run the debug build again with tags, if it may have stored a NaN or an infinity."""
    checked = checker.run
    if not checked.may_have_stored_nonfinite or not (checked.is_complete or checker.fault):
        return None
    purpose = Purpose(checks=False, counts=False, is_debug_build=True, follows_tags=True)
    try:
        run = TaggedRun(traced(kernel, purpose), checked.call, setting, lambda text: None)
    except CompileError:
        return None
    job = Job(run)
    job.wait(lambda: should_stop(job))
    return run


def summarise(
    kernel: ptx.Kernel,
    checker: Job,
    counter: Job,
    tagged: TaggedRun | None,
    shapes: Shapes,
    dialect: Dialect,
    draws: bool = True,
) -> KernelReport:
    checked, counted, call = checker.run, counter.run, counter.run.call
    names, lines = Names(checked), counting.count_lines(counted)
    pictures, advice = Pictures({}, [], [], []), []
    if draws:
        pictures = Pictures(
            picture_extraction.map_arrays(checked, names, shapes),
            picture_extraction.costliest_requests(counted),
            picture_extraction.divergences(counted),
            picture_extraction.shared_frames(checked, names),
        )
        advice = [*hints.traffic_hints(names, pictures.requests, lines)]
        if checked.is_complete and not checked.has_lost_track:
            advice += hints.unwritten_hints(checked, names, pictures.arrays)
    return KernelReport(
        kernel.name,
        kernel.module.source.text,
        call.grid,
        call.block,
        kernel.static_shared_bytes + call.shared_bytes,
        _respelt(findings.find(checked, counted, tagged, dialect), names.language),
        _respelt(advice, names.language),
        [
            *_notes(checker, counter),
            *unset.notes(checked),
            *_tag_notes(checked, tagged),
            *_sampling_notes(checked, pictures),
        ],
        lines,
        pictures,
        counting.count_flops(counted),
        kernel.signature,
        kernel.module.source,
    )


def _respelt(remarks: list[_Remark], language: Language) -> list[_Remark]:
    return [
        replace(each, problem=language.respell(each.problem), fix=language.respell(each.fix))
        for each in remarks
    ]


def _notes(checker: Job, counter: Job) -> Iterator[Caveat]:
    checked = checker.run
    if not checked.kernel.purpose.is_debug_build:
        yield Caveat("Findings come from the optimised build, which can hide bugs.")
    for job, result in ((checker, "search for findings"), (counter, "counting")):
        if job.fault:
            ending = f"stopped early. {job.fault.detail}"
        elif job.run.has_given_up:
            ending = f"stopped after {MAX_BAD_ACCESSES:,} bad accesses."
        elif not job.run.is_complete:
            ending = "was stopped before the kernel ended."
        else:
            continue
        yield Caveat(f"The {result} {ending}", is_gap=job is checker)
    if checked.has_lost_track:
        yield Caveat(
            "Races were sought only in the first part of a launch with so many blocks, barriers "
            "and fences. Check a smaller one.",
            is_gap=True,
        )
    elif checked.has_unsearched_memory:
        yield Caveat(
            f"The trace reached its cap of {MAX_SHADOW_BYTES >> 20} MiB and the kernel could not "
            "be run again, so races were not sought in all of its memory. Check a smaller launch.",
            is_gap=True,
        )


def _tag_notes(checked: Run, tagged: TaggedRun | None) -> Iterator[Caveat]:
    is_due = checked.may_have_stored_nonfinite and checked.is_complete
    if is_due and not (tagged and tagged.is_complete):
        yield Caveat(
            "The search for where NaNs and infinities were made could not be finished.", is_gap=True
        )
    if tagged and tagged.has_forgotten:
        yield Caveat(
            "There were too many NaNs and infinities to follow each. A `non-finite` finding may "
            "give the operands of another thread, or blame a later line as well."
        )


def _sampling_notes(run: Run, pictures: Pictures) -> Iterator[Caveat]:
    sampled = len({frame.block for frame in pictures.shared})
    if 0 < sampled < run.blocks:
        yield Caveat(
            f"The pictures of shared memory are sampled: {sampled} of {run.blocks:,} blocks. "
            "Findings and counters cover every block.",
            "shared",
        )
    if large := [f"`{a.name}`" for a in pictures.arrays.values() if len(a.indices) < a.length]:
        yield Caveat(
            f"The pictures of {', '.join(large)} are sampled: the first and last elements. "
            "Findings and counters cover every block.",
            "arrays",
        )
