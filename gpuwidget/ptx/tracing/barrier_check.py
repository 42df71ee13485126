"""Find the threads that did not come to the barrier at which their block meets."""

from __future__ import annotations

import ctypes

import numpy as np

from gpuwidget.ptx.native.ir import LANES
from gpuwidget.ptx.tracing.observations import Tallies
from gpuwidget.ptx.tracing.records import BlockState, Problem, Trace, WarpState

_WARP = np.dtype(WarpState)


def check_barrier(trace: Trace, tallies: Tallies) -> None:
    block, threads = BlockState.from_address(trace.block), trace.threads
    first = block.number - 1 << trace.thread_bits
    if not block.is_split and block.arrivals + block.excused >= threads:
        return
    states = (WarpState * -(-threads // LANES)).from_address(
        trace.block + ctypes.sizeof(BlockState)
    )
    warps = np.frombuffer(memoryview(states).cast("B"), _WARP)
    arrived, excused = (
        np.unpackbits(warps[name].copy().view(np.uint8), bitorder="little")[:threads] == 1
        for name in ("arrived", "excused")
    )
    places = warps["places"].reshape(-1)[:threads]
    leader = int(arrived.argmax())
    site = int(places[leader])
    together = arrived & (places == site)
    for problem, strays in (
        (Problem.OTHER_BARRIER, arrived & ~together),
        (Problem.SKIPPED_BARRIER, ~arrived & ~excused),
    ):
        if count := int(strays.sum()):
            stray = int(strays.argmax())
            other = int(places[stray]) if problem is Problem.OTHER_BARRIER else site
            crowds = int(together.sum()), count
            tallies.note(problem, site, other, first + leader, first + stray, count, crowds=crowds)
    # They have exited, and are not reported again at each later barrier.
    warps["excused"], block.excused = ~warps["arrived"], threads - block.arrivals
