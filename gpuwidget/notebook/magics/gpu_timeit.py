"""``%gpu_timeit`` and ``%%gpu_timeit``."""

from __future__ import annotations

import contextlib
import re
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import needs_local_scope, no_var_expand

from gpuwidget import cuda, drivers
from gpuwidget.cuda import releases, stopwatch
from gpuwidget.drivers.shell import current_shell

_USAGE = "Usage: %gpu_timeit [-n LOOPS] [-r RUNS] [-q] [-o] STATEMENT"
_OPTION = re.compile(r"\s*-(?:([nr])\s*(\d+)|([qo]+))(?:\s+|$)")
_LEAST_RUN_S = 0.1


@dataclass(frozen=True, repr=False)
class Timing:
    """What ``%gpu_timeit -o`` returns: seconds per loop, with one figure for each run.

    Attributes
    ----------
    loops : int
        The loops in each run.
    host_seconds : tuple of float
        Until the statement returned, which may be before the device has started.
    device_seconds : tuple of float
        Between two events in the current stream.
    total_seconds : tuple of float
        Until every stream of the current device had finished.
    is_virtual : bool
        Whether these are the virtual GPU's times, which say nothing about a card's speed.
    """

    loops: int
    host_seconds: tuple[float, ...]
    device_seconds: tuple[float, ...]
    total_seconds: tuple[float, ...]
    is_virtual: bool

    def __str__(self) -> str:
        rows = [
            ("host", self.host_seconds, "until the statement returns"),
            ("device", self.device_seconds, "between events in the current stream"),
            ("total", self.total_seconds, "until all streams finish"),
        ]
        runs = len(self.host_seconds)
        lines = [
            f"{name:<7}{_mean_and_spread(times):<22}{meaning}" for name, times, meaning in rows
        ]
        lines.append(
            f"Per loop: mean ± std. dev. of {runs} run{'s' * (runs != 1)}, "
            f"{self.loops:,} loop{'s' * (self.loops != 1)} each."
        )
        if self.is_virtual:
            lines.append("These are CPU times: the virtual GPU says nothing about a card's speed.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<Timing: {_mean_and_spread(self.device_seconds)} on the device>"


@no_var_expand  # type: ignore[untyped-decorator, unused-ignore]
@needs_local_scope  # type: ignore[untyped-decorator, unused-ignore]
def gpu_timeit(
    line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None
) -> Timing | None:
    """Time a statement on the host and, with events, on the device.

    Usage::

        %gpu_timeit [-n LOOPS] [-r RUNS] [-q] [-o] STATEMENT

        %%gpu_timeit [-n LOOPS] [-r RUNS] [-q] [-o] [SETUP]
        STATEMENTS

    The code runs once beforehand, untimed, so that its kernels are compiled. It runs in the
    notebook's namespace, so ``x += 1`` works, and in a function it also sees the locals. It cannot
    be used during a graph capture.

    ``-n LOOPS``
        The loops in a run. By default there are enough to last 0.1 s.
    ``-r RUNS``
        The number of runs. By default there are 7.
    ``-q``
        Print nothing.
    ``-o``
        Return the figures, as a `Timing`.
    """
    counts, flags = {"r": 7}, ""
    while option := _OPTION.match(line):
        if option[1]:
            counts[option[1]] = int(option[2])
        flags += option[3] or ""
        line = line[option.end() :]
    setup, statement = ("", line) if cell is None else (line, cell)
    if not statement.strip():
        raise UsageError(f"There is no statement to time. {_USAGE}")
    if 0 in counts.values():
        raise UsageError(f"-n and -r must be at least 1, not 0. {_USAGE}")
    if releases.capture_in_progress() or cuda.is_current_stream_capturing():
        raise UsageError("Nothing runs during a capture. End it, and time graph.replay().")

    prepare, work = _runner(setup), _runner(statement)
    with stopwatch.paused(), _lending(local_ns or {}):
        prepare()
        work()
        loops = counts.get("n") or _enough_loops(work)
        host, device, total = zip(*(_time(work, loops) for _ in range(counts["r"])), strict=True)
    timing = Timing(loops, host, device, total, drivers.backend() == "virtual")
    if "q" not in flags:
        print(timing)
    return timing if "o" in flags else None


def _runner(source: str) -> Callable[[], Any]:
    shell = current_shell()
    code = compile(shell.transform_cell(source), "<gpu_timeit>", "exec")
    return lambda: exec(code, shell.user_global_ns, shell.user_ns)


@contextlib.contextmanager
def _lending(local_names: dict[str, Any]) -> Iterator[None]:
    """Put a function's locals among the globals, where a lambda or comprehension sees them too."""
    namespace = current_shell().user_ns
    lent = {} if local_names is namespace else dict(local_names)
    hidden = {name: namespace[name] for name in lent.keys() & namespace.keys()}
    namespace.update(lent)
    try:
        yield
    finally:
        for name in lent:
            namespace.pop(name, None)
        namespace.update(hidden)


def _enough_loops(work: Callable[[], Any]) -> int:
    loops = 1
    while (lasted := loops * _time(work, loops)[2]) < _LEAST_RUN_S:
        loops *= 10 if lasted < _LEAST_RUN_S / 5 else 2
    return loops


def _time(work: Callable[[], Any], loops: int) -> tuple[float, float, float]:
    stream = cuda.current_stream()
    start, end = (stream.record_event(cuda.Event(enable_timing=True)) for _ in range(2))
    cuda.synchronize()
    start.record(stream)
    began = time.perf_counter()
    for _ in range(loops):
        work()
    returned = time.perf_counter()
    end.record(stream)
    cuda.synchronize(stream.device)
    finished = time.perf_counter()
    seconds = returned - began, start.elapsed_time(end) / 1000, finished - began
    return seconds[0] / loops, seconds[1] / loops, seconds[2] / loops


def _mean_and_spread(seconds: tuple[float, ...]) -> str:
    return f"{_duration(statistics.fmean(seconds))} ± {_duration(statistics.pstdev(seconds))}"


def _duration(seconds: float) -> str:
    rounded = float(f"{seconds:.3g}")
    units = (("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    unit, size = next((each for each in units if rounded >= each[1]), ("ns", 1e-9))
    return f"{rounded / size:g} {unit}"
