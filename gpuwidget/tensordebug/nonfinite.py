"""`first_nonfinite` and `watched`: what the latest run's prints and watches have seen."""

from __future__ import annotations

import difflib
import fnmatch
import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuwidget.cuda.captured_graph import live_graphs
from gpuwidget.errors import KernelFault
from gpuwidget.tensordebug import intake
from gpuwidget.tensordebug.capturing import synchronize_all
from gpuwidget.tensordebug.cases import GRADIENT, Case
from gpuwidget.tensordebug.delivery import delivery
from gpuwidget.tensordebug.record import Record
from gpuwidget.tensordebug.record_files import open_log
from gpuwidget.tensordebug.record_log import RecordLog, record_log
from gpuwidget.tensordebug.series import SUMMARY


@dataclass(frozen=True, eq=False, repr=False)
class NonFinite:
    """Where a NaN or an infinity first showed. It prints as a report. What is not known is None.

    Attributes
    ----------
    name : str or None
        The name of the print or the watch.
    graph : int or None
        The graph that holds it, as in ``CUDAGraph.number``.
    replay : int or None
        At which of that graph's replays, counted from 1.
    ordinal : int
        Which of that name's prints or summaries it was, counted from 1.
    index : tuple of int
        The first such element.
    value : float
        What that element held.
    array : numpy.ndarray
        The whole tensor at that moment.
    kernel : str or None
        The kernel that made the value, in a graph that watches its nodes.
    argument : str or None
        The name of the parameter that it wrote the value to.
    file : str or None
        The Python file with that kernel's launch, or else with the print or the watch.
    line : int or None
        The line in that file.
    """

    name: str | None
    graph: int | None
    replay: int | None
    ordinal: int
    index: tuple[int, ...]
    value: float
    array: NDArray[Any]
    kernel: str | None
    argument: str | None
    file: str | None
    line: int | None
    _report: str

    def __repr__(self) -> str:
        return self._report


def first_nonfinite(
    masks: str | Iterable[str] = (),
    *,
    ignore: str | Iterable[str] = (),
    log: str | os.PathLike[str] | None = None,
) -> NonFinite | None:
    """Wait for the devices, and find the earliest NaN or infinity that was printed or watched.

    Only the latest run counts. To learn which kernel made the value, capture the graph with
    ``gw.cuda.graph(graph, watch=True)``.

    Parameters
    ----------
    masks : str or list of str
        Names in which minus infinity is meant. ``*`` stands for any text.
    ignore : str or list of str
        Names to pass over, whatever they hold.
    log : path, optional
        Look in this log or these saved records instead.

    Returns
    -------
    NonFinite or None
        None if there is no such value.

    Warns
    -----
    RuntimeWarning
        If a graph held a bad value that no node is blamed for, such as one that an earlier try left
        behind.

    Raises
    ------
    KernelFault
        If a kernel has faulted, and no bad value had arrived.

    Examples
    --------
    >>> module = gw.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")
    >>> x, graph = gw.ones(4), gw.cuda.CUDAGraph()
    >>> with gw.cuda.graph(graph, watch=True):
    ...     module.twice[1, 4](x)
    >>> for _ in range(130):
    ...     graph.replay()
    >>> bad = gw.first_nonfinite()
    >>> bad.replay, bad.kernel, bad.argument, bad.value
    (128, 'twice', 'x', inf)
    """
    is_mask, is_ignored = _matcher(masks), _matcher(ignore)
    source = _source(log)
    found = (
        (case, record)
        for case, record in _cases_in(source, is_from_file=log is not None)
        if (case.is_severe or not is_mask(case.subject.name)) and not is_ignored(case.subject.name)
    )
    case, record = next(found, (None, None))
    if doubt := next(_doubts(source, case, is_mask), None):
        warnings.warn(doubt, RuntimeWarning, stacklevel=2)
    if case is None or record is None:
        return None
    worse = (each for each, _ in found if each.is_severe and not _is_gradient(each))
    severe = next(worse, None) if _is_gradient(case) or not case.is_severe else None
    return _explain(case, record.array, severe)


def _matcher(names: str | Iterable[str]) -> Callable[[str | None], bool]:
    patterns = [_only_stars(each) for each in ([names] if isinstance(names, str) else names)]
    return lambda name: any(fnmatch.fnmatchcase(name or "", each) for each in patterns)


def _is_gradient(case: Case) -> bool:
    return (case.subject.name or "").endswith(GRADIENT)


def _cases_in(source: RecordLog, is_from_file: bool) -> Iterator[tuple[Case, Record]]:
    """Those of the latest run, from the earliest."""
    cases = [case for case in source.cases if case.run == source.run]
    for case in sorted(cases, key=lambda case: (case.order, case.index)):
        if case.record is not None and (record := source.get(case.record)) is not None:
            yield case, record
    # A log of text has no cases to start with.
    for _, record in source.select(source.run).numbered() if is_from_file and not cases else ():
        for index in sorted(intake.bad_indices(record.array)):
            yield intake.case_of(record, None, intake.subject_of(record), (0, 0), index), record


def _doubts(
    source: RecordLog, first: Case | None, is_mask: Callable[[str | None], bool]
) -> Iterator[str]:
    """What was not finite earlier than the first case, and is blamed on nobody."""
    replay = math.inf if first is None else first.ordinal
    for series in source.series:
        name = series.subject.name
        if series.run != source.run or series.subject.kernel is None:
            continue
        if series.began_bad and replay > 1:
            yield (
                f"No node is blamed, but {name!r} held NaN or inf from the first replay on, "
                "because it or an input did before. If an earlier try left that there, set the "
                "tensors afresh and capture again."
            )
        if series.first_masked and first is None and not any(map(is_mask, _masked(source))):
            yield (
                f"No node is blamed, but {name!r} held -inf from replay {series.first_masked:,} "
                f"on, as an input did. If that is a mask, pass masks={name!r}."
            )
    alive = {graph.number for graph in live_graphs()} if source is record_log else set()
    for case in source.cases if first is None else ():
        if case.run != source.run and case.is_severe and case.subject.graph in alive:
            yield (
                f"The latest run has no bad value, but graph {case.subject.graph} had one in an "
                "earlier run. Replay that graph again to count it in."
            )


def _masked(source: RecordLog) -> list[str | None]:
    return [each.subject.name for each in source.series if each.first_masked]


def watched(
    name: str | None = None, *, graph: int | None = None, log: str | os.PathLike[str] | None = None
) -> NDArray[Any]:
    """Wait for the devices, and return one name's summaries in the latest run, oldest first.

    Parameters
    ----------
    name : str, optional
        As given to `gw.watch`, or ``"kernel.parameter"`` in a graph that watches its nodes.
    graph : int, optional
        The ``number`` of one graph, if several have that name.
    log : path, optional
        Look in these saved records instead.

    Returns
    -------
    numpy.ndarray
        A structured array with a row for each summary. ``replay`` counts from 1, and is 0 outside a
        graph. ``time`` is in seconds since the epoch. ``min``, ``max``, ``mean`` and ``norm`` are
        over the finite values. ``nans``, ``infs`` and ``zeros`` count elements.

    Warns
    -----
    RuntimeWarning
        If other names were watched, and this one never was.

    Examples
    --------
    >>> gw.watch(gw.tensor([0.0, 3.0, float("nan")]), "x")
    >>> gw.watched("x")[["max", "nans", "zeros"]].tolist()
    [(3.0, 1, 1)]
    """
    source = _source(log)
    latest = [series for series in source.series if series.run == source.run]
    parts = [
        series.read()
        for series in latest
        if series.subject.name == name and graph in (None, series.subject.graph)
    ]
    if len(parts) == 1:
        return parts[0]
    names = sorted({series.subject.name or "" for series in latest} - {""})
    if not parts and names and name not in {series.subject.name for series in source.series}:
        close = difflib.get_close_matches(str(name), names, n=5, cutoff=0)
        warnings.warn(
            f"Nothing was watched as {name!r}. Did you mean {' or '.join(map(repr, close))}?",
            RuntimeWarning,
            stacklevel=2,
        )
    rows = np.concatenate([np.empty(0, SUMMARY), *parts])
    return rows[np.argsort(rows["time"], kind="stable")]


def _source(log: str | os.PathLike[str] | None) -> RecordLog:
    if log is not None:
        return open_log(log)
    try:
        synchronize_all()
    except KernelFault as fault:
        # A card never answers again, and what it sent before may explain why.
        if not record_log.cases:
            raise
        warnings.warn(f"A kernel has failed too. {fault}", RuntimeWarning, stacklevel=3)
    delivery.drain()
    return record_log


def _only_stars(pattern: str) -> str:
    """Names have brackets of their own."""
    return pattern.replace("[", "[[]").replace("?", "[?]")


def _explain(case: Case, array: NDArray[Any], severe: Case | None) -> NonFinite:
    subject = case.subject
    kernel, argument = (subject.kernel, subject.argument) if case.is_blamed else (None, None)
    when = subject.name, subject.graph, case.replay, case.ordinal
    where = kernel, argument, subject.file, subject.line
    return NonFinite(*when, case.index, case.value, array, *where, _report(case, array, severe))


def _event(case: Case) -> str:
    subject = case.subject
    value = "NaN" if math.isnan(case.value) else str(case.value)
    element = f"{subject.argument or subject.name or 'a tensor'}{list(case.index) or ''}"
    when = f"At replay {case.replay or 0:,} of graph {subject.graph}"
    if case.replay is None:
        when = f"At print or watch number {case.ordinal:,}"
    if case.is_blamed:
        return f"{when}, {subject.kernel} wrote {value} to {element}."
    return f"{when}, {element} was {value}."


def _report(case: Case, array: NDArray[Any], severe: Case | None) -> str:
    """`severe` is the first NaN or positive infinity, if `case` is neither or may be meant."""
    subject, lines = case.subject, [_event(case)]
    if subject.kernel and not case.is_blamed:
        lines.append(f"{subject.kernel} did not make it: it was there, or in an input, before.")
    if subject.place:
        lines.append(f"{'Launched' if subject.kernel else 'Seen'} at {subject.place}.")
    nans, infinities = int(np.isnan(array).sum()), int(np.isinf(array).sum())
    lines.append(
        f"The tensor is {subject.dtype}{list(array.shape)}, with {nans:,} NaN and "
        f"{infinities:,} infinite."
    )
    if case.value == -math.inf and case.ordinal == 1:
        lines.append(f"If it is a mask, call gw.first_nonfinite(masks={subject.name or ''!r}).")
    if _is_gradient(case):
        lines.append(
            "A GradScaler lets gradients overflow on purpose. With one, call "
            f"gw.first_nonfinite(ignore='*{GRADIENT}')."
        )
    if severe is not None:
        lines.append(f"Worse followed. {_event(severe)}")
    return "\n".join(lines)
