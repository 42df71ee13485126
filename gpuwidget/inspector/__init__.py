"""Turn traced launches into findings, counters and pictures."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager

from gpuwidget.inspector.report import Report

during_checks: list[Callable[[], AbstractContextManager[object]]] = []
"""The layers above add what lets a check see more of the host."""


def check() -> AbstractContextManager[Report]:
    """Inspect all the work that is submitted in a ``with`` block, and the waits between streams.

    The work really runs, though slowly. A bad access becomes a finding, not a `KernelFault`. The
    end of the block waits for every device.

    Returns
    -------
    context manager
        It gives a `Report`, which is complete when the block ends.

    Raises
    ------
    RuntimeError
        If this process uses a card, or another check is open.

    Examples
    --------
    >>> x, side = gw.ones(3), gw.cuda.Stream()
    >>> with gw.check() as report:
    ...     x += 1
    ...     with side:  # It does not wait for the line above.
    ...         x += 1
    >>> [finding.kind for finding in report.findings]
    ['stream-hazard']
    """
    from gpuwidget.inspector.checking import checking

    return checking(during_checks)
