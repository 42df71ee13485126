"""Record a block of a launch that was kept for replay."""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuwidget import ptx
from gpuwidget.debugger.contents import Contents, contents_of
from gpuwidget.debugger.openings import describe_bad_access, opening_at
from gpuwidget.debugger.recording import Index, Opening, Recording, indices_in
from gpuwidget.debugger.source.building import MarkedBuild, marked_build
from gpuwidget.drivers.contract import Dim3
from gpuwidget.drivers.virtual import children_of, serve_alone
from gpuwidget.errors import KernelFault, Spot
from gpuwidget.inspector.supervision import Job
from gpuwidget.ptx.tracing import (
    MAX_ROWS,
    MAX_STEPS,
    Ending,
    Purpose,
    RecordingRun,
    TracedKernel,
    hears_other_blocks,
)

MAX_BYTES = 2**30
"""Of the memory that a launch can reach, all of which is copied."""

_RECORDING = Purpose(checks=False, counts=False, records=True)


def record(replay: ptx.Replay | None, block: Index = 0) -> Recording:
    if replay is None:
        raise ValueError(
            f"The launch can reach more than {MAX_BYTES >> 20:,} MiB of memory, all of which the "
            "debugger would have to copy. Debug it with smaller arrays."
        )
    return _record(replay, _number_of(block, replay.call.grid), after_others=False)


def record_at(spot: Spot | None, reason: str) -> Recording:
    """Opened at the step and thread concerned."""
    if spot is None:
        raise ValueError(
            "This is not about one thread of a kernel that ran on the virtual GPU, so there is no "
            "step to open. To step through a kernel, use kernel.debug[grid, block](...)."
        )
    if spot.replay is None:
        raise ValueError(
            "No copy of this launch's memory was kept, as happens above "
            f"{ptx.MAX_UNASKED_BYTES >> 20} MiB. Run it again with "
            f"kernel.debug(block={spot.block})[grid, block](...)."
        )
    # The inspector ran the blocks in order, and what it found may depend on that.
    recording = _record(spot.replay, spot.block, after_others=not spot.replay.is_late)
    recording._opening = opening_at(recording._contents, spot, reason)
    return recording


def record_writer(replay: ptx.Replay | None, array: str, within: int, reason: str) -> Recording:
    """Opened at the launch's last write to a byte of an array, or else at the first block's end."""
    recording = record(replay)
    assert replay
    found = recording._array_named(array)
    _, kernel, _held = _prepare(replay)
    search = RecordingRun.watching(kernel, replay.call, found.address + within)
    Job(search).wait(lambda: False)
    if search.writer:
        recording = record(replay, search.writer)
    write = recording.writer(array, within // found.element.itemsize)
    step, thread = (write.number, write.thread) if write else (len(recording.steps) - 1, 0)
    recording._opening = Opening(
        step, thread, reason, recording._array_named(array).offset + within
    )
    return recording


def _number_of(block: Index, grid: Dim3) -> int:
    """One number counts through the whole grid."""
    indices = indices_in(block, "block", "a number, or (x, y) or (x, y, z)")
    sizes = grid if len(indices) > 1 else (math.prod(grid),)
    if not 0 < len(indices) <= len(grid) or not all(
        map(operator.contains, map(range, sizes), indices)
    ):
        raise ValueError(f"A grid of {grid} blocks has no block {block}. They count from 0.")
    return sum(at * math.prod(grid[:axis]) for axis, at in enumerate(indices))


class _Prepared(NamedTuple):
    built: MarkedBuild
    kernel: TracedKernel
    device_runtime: object


def _prepare(replay: ptx.Replay) -> _Prepared:
    built, symbol = marked_build(replay)
    assert replay.signature
    signature = dataclasses.replace(replay.signature, debug_ptx=built.ptx)
    plain = (module := replay.load(built.ptx)).kernel(symbol, signature)
    served = plain.needs.uses_device_runtime and serve_alone(module, symbol, signature)
    return _Prepared(built, TracedKernel(plain, _RECORDING), served)


def _record(replay: ptx.Replay, block: int, after_others: bool) -> Recording:
    built, kernel, _held = _prepare(replay)
    after_others |= hears_other_blocks(kernel) or replay.call.is_cooperative
    (run, fault), notes = _run(kernel, replay, block, after_others), []
    if after_others and not run.events.size:
        notes.append("The blocks before this one did not end, so it was run without them.")
        run, fault = _run(kernel, replay, block, after_others=False)
    contents = contents_of(run, built, replay)
    if not len(contents.timeline):
        raise fault or ValueError(
            f"The debugger could not follow the statements of {kernel.name}. Move any unusual "
            "declaration in it to a function of its own."
        )
    if fault:
        notes.append(f"The kernel stopped here. {fault.detail}")
    return Recording(
        kernel.name,
        *replay.call[:2],
        block,
        run.ending in (Ending.FULL, Ending.OTHERS_TOO_LONG),
        [*notes, *_notes(run, contents, built, replay)],
        run.output.decode(errors="replace"),
        contents,
        functools.partial(record, replay),
    )


def _run(
    kernel: TracedKernel, replay: ptx.Replay, block: int, after_others: bool
) -> tuple[RecordingRun, KernelFault | None]:
    job = Job(run := RecordingRun(kernel, replay.call, block, after_others))
    job.wait(lambda: False)
    return run, job.fault


def _notes(
    run: RecordingRun, contents: Contents, built: MarkedBuild, replay: ptx.Replay
) -> Iterator[str]:
    if run.ending is Ending.FULL:
        yield (
            f"The recording is cut here, since it holds at most {MAX_STEPS:,} steps and "
            f"{MAX_ROWS:,} accesses. The block had not ended: one of its loops may be endless. "
            "Otherwise, try smaller arguments."
        )
    elif run.ending is Ending.OTHERS_TOO_LONG:
        yield "The recording is cut here, since the blocks that it waits for ran for too long."
    if (bad := np.flatnonzero(contents.accesses.offsets < 0)).size:
        first = describe_bad_access(contents, int(bad[0]), replay.call.block)
        yield (
            f"At step {contents.accesses.steps[bad[0]]:,}, {first} A card might stop there. Here "
            "a bad read gives zeros, a bad write does nothing, and the kernel goes on."
        )
    if replay.is_late:
        yield (
            "The arrays start as the fault left them, so what the kernel changes in place may be "
            "changed twice. For exact values, run kernel.debug[grid, block](...) on fresh arrays."
        )
    if children_of(run.executor):
        yield "The work that the block launches was not run."
    if built.unmarked:
        yield f"The debugger cannot step into {', '.join(built.unmarked)}."
