"""The step at which something went wrong, and words for a bad access."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from gpuwidget import ptx
from gpuwidget.debugger.contents import Contents
from gpuwidget.debugger.memory import key_of, split_key
from gpuwidget.debugger.recording import Opening
from gpuwidget.debugger.steps import Timeline
from gpuwidget.drivers.contract import Dim3
from gpuwidget.errors import Spot
from gpuwidget.inspector.naming import NamedArray, spell_index

_EXPONENTS = {2: 0x7C00, 4: 0x7F800000}
_RACES = ("race", "warp-lockstep")


def opening_at(contents: Contents, spot: Spot, reason: str) -> Opening:
    """The thread's access to that address, or else its first or its last step on that line.

    In a loop, a race or a barrier may be wrong in only some turns, and the first of those is taken.
    """
    timeline, accesses = contents.timeline, contents.accesses
    lines = [spot.line in each.lines for each in contents.marks.statements]
    is_on_line = np.array(lines)[timeline.statement]
    is_own = (accesses.threads == spot.thread) & is_on_line[accesses.steps]
    is_there = accesses.addresses == spot.address
    choices = [np.flatnonzero(is_own & each) for each in (is_there, accesses.offsets < 0)]
    if spot.kind in _RACES:
        rows = _racing(contents, np.flatnonzero(is_own & (accesses.offsets >= 0)), spot.thread)
        choices = [rows[is_there[rows]], rows, *choices]
    for rows in choices:
        if rows.size:
            step, offset = accesses.steps[rows[0]], accesses.offsets[rows[0]]
            return Opening(int(step), spot.thread, reason, int(offset))
    takes_part = timeline.has(slice(None), spot.thread)
    visits = np.flatnonzero(takes_part & is_on_line)
    if spot.is_end:
        visits = visits[-1:]
    elif spot.kind == "non-finite":
        visits = np.append(np.intersect1d(visits, _nonfinite_steps(contents, spot.thread)), visits)
    elif spot.kind == "divergent-barrier":
        visits = np.append(np.intersect1d(visits, _unmet_barriers(timeline, spot.thread)), visits)
    # A thread that skipped a barrier never ran its line.
    candidates = *visits[:1], *np.flatnonzero(is_on_line)[:1], *np.flatnonzero(takes_part)[-1:], 0
    return Opening(int(candidates[0]), spot.thread, reason)


def _barriers(timeline: Timeline) -> list[NDArray[np.int64]]:
    """For each thread, the steps at which it reached one."""
    steps, threads = timeline.by_thread(np.flatnonzero(timeline.is_barrier))
    count = timeline.by_thread(np.flatnonzero(timeline.warp == timeline.warp.max()))[1].max() + 1
    return np.split(
        steps[np.argsort(threads, kind="stable")],
        np.cumsum(np.bincount(threads, minlength=count))[:-1],
    )


def _unmet_barriers(timeline: Timeline, thread: int) -> NDArray[np.int64]:
    """The thread's steps at barriers at which some other thread was not."""
    barriers = _barriers(timeline)
    own = barriers[thread] if thread < len(barriers) else barriers[0][:0]
    is_met = np.ones(own.size, bool)
    for others in barriers:
        both = min(own.size, others.size)
        is_met[:both] &= timeline.place[own[:both]] == timeline.place[others[:both]]
        is_met[both:] = False
    return own[~is_met]


def _racing(contents: Contents, rows: NDArray[np.int64], thread: int) -> NDArray[np.int64]:
    """Those of a thread's accesses that conflict with another's, between the same two barriers."""
    accesses, barriers = contents.accesses, _barriers(contents.timeline)
    near = np.flatnonzero(np.isin(accesses.offsets, accesses.offsets[rows]))
    threads, is_write = accesses.threads[near], accesses.is_write[near]
    keys = key_of(accesses.offsets[near], 0)
    for each in np.unique(threads):
        is_its = threads == each
        keys[is_its] |= np.searchsorted(barriers[each], accesses.steps[near[is_its]])
    is_others, own = threads != thread, np.searchsorted(near, rows)
    meets_write = np.isin(keys[own], keys[is_others & is_write])
    return rows[meets_write | (is_write[own] & np.isin(keys[own], keys[is_others]))]


def _nonfinite_steps(contents: Contents, thread: int) -> list[int]:
    """Those in which it stored a float's highest exponent, whatever the type really was."""
    steps = []
    for nbytes, keys, values, threads in contents.memory.writes:
        if exponent := _EXPONENTS.get(nbytes):
            stored = keys[(threads == thread) & (values & exponent == exponent)]
            steps += split_key(stored)[1].tolist()
    return steps


def describe_bad_access(contents: Contents, row: int, block: Dim3) -> str:
    _, thread, address, _, nbytes, is_write, site = (int(each[row]) for each in contents.accesses)
    deed = f"thread {spell_index(thread, block)} {'wrote' if is_write else 'read'}"
    problem = "is misaligned" if address % nbytes else "is out of bounds"
    near = [a for a in contents.arrays if (a.address ^ address) >> ptx.WINDOW_BITS == 0]
    origin = contents.origins[site]
    if origin and origin.space == "local" and not origin.symbol.startswith("__"):
        return f"{deed} a part of its array `{origin.symbol}` that {problem}."
    if ptx.private_space(address) == "local":
        return f"{deed} outside one of its own arrays."
    if origin and origin.space == "shared":
        # An overrun may land in the next array.
        near = [a for a in contents.arrays if a.address == ptx.SHARED_WINDOW + origin.start] or near
    if not near:
        return f"{deed} address {address:#x}, which is in no live allocation."
    array = min(near, key=lambda each: (each.address > address, abs(address - each.address)))
    is_inside = 0 <= address - array.address <= array.nbytes - nbytes
    if is_inside and array.space == "global" and not address % nbytes:
        problem = "has been freed"
    named = NamedArray(
        array.name, array.address, array.nbytes, array.element.itemsize, array.shape[1:]
    )
    return f"{deed} `{named.element(address)}`, which {problem}."
