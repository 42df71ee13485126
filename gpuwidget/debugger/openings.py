"""The step at which something went wrong, and words for a bad access."""

from __future__ import annotations

import numpy as np

from gpuwidget import ptx
from gpuwidget.debugger.contents import Contents
from gpuwidget.debugger.memory import split_key
from gpuwidget.debugger.recording import Opening
from gpuwidget.drivers.contract import Dim3
from gpuwidget.errors import Spot
from gpuwidget.inspector.naming import NamedArray, spell_index

_EXPONENTS = {2: 0x7C00, 4: 0x7F800000}


def opening_at(contents: Contents, spot: Spot, reason: str) -> Opening:
    """The thread's access to that address, or else its first or its last step on that line."""
    timeline, accesses = contents.timeline, contents.accesses
    lines = [spot.line in each.lines for each in contents.marks.statements]
    is_on_line = np.array(lines)[timeline.statement]
    is_own = (accesses.threads == spot.thread) & is_on_line[accesses.steps]
    is_there = accesses.addresses == spot.address
    for is_wanted in (is_own & is_there, is_own & (accesses.offsets < 0)):
        if (rows := np.flatnonzero(is_wanted)).size:
            step, offset = accesses.steps[rows[0]], accesses.offsets[rows[0]]
            return Opening(int(step), spot.thread, reason, int(offset))
    takes_part = timeline.has(slice(None), spot.thread)
    visits = np.flatnonzero(takes_part & is_on_line)
    if spot.is_end:
        visits = visits[-1:]
    elif spot.is_nonfinite:
        visits = np.append(np.intersect1d(visits, _nonfinite_steps(contents, spot.thread)), visits)
    # A thread that skipped a barrier never ran its line.
    candidates = *visits[:1], *np.flatnonzero(is_on_line)[:1], *np.flatnonzero(takes_part)[-1:], 0
    return Opening(int(candidates[0]), spot.thread, reason)


def _nonfinite_steps(contents: Contents, thread: int) -> list[int]:
    """Those in which it stored a float's highest exponent, whatever the type really was."""
    steps = []
    for nbytes, keys, values, threads in contents.memory.writes:
        if exponent := _EXPONENTS.get(nbytes):
            steps += split_key(keys[(threads == thread) & (values & exponent == exponent)])[
                1
            ].tolist()
    return steps


def describe_bad_access(contents: Contents, row: int, block: Dim3) -> str:
    _, thread, address, _, nbytes, is_write = (int(each[row]) for each in contents.accesses)
    deed = f"thread {spell_index(thread, block)} {'wrote' if is_write else 'read'}"
    problem = "is misaligned" if address % nbytes else "is out of bounds"
    near = [a for a in contents.arrays if (a.address ^ address) >> ptx.WINDOW_BITS == 0]
    if ptx.private_space(address) == "local":
        return f"{deed} outside one of its own arrays."
    if not near:
        return f"{deed} address {address:#x}, which is in no live allocation."
    array = min(near, key=lambda each: (each.address > address, abs(address - each.address)))
    named = NamedArray(
        array.name, array.address, array.nbytes, array.element.itemsize, array.shape[1:]
    )
    return f"{deed} `{named.element(address)}`, which {problem}."
