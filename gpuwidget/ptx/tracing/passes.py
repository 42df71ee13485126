"""Seek races in any amount of memory, with a bounded shadow.

A page that is forgotten loses nothing unless the kernel comes back to it. For those to which it
does, the kernel runs again, and each pass follows as many of them as fit, from start to end.
"""

from __future__ import annotations

import collections
from collections.abc import Callable

from gpuwidget.ptx.replay import Call
from gpuwidget.ptx.tracing import shadow
from gpuwidget.ptx.tracing.kernel import TracedKernel
from gpuwidget.ptx.tracing.observations import Observation
from gpuwidget.ptx.tracing.records import Problem
from gpuwidget.ptx.tracing.regions import Setting
from gpuwidget.ptx.tracing.run import Run


class RunInPasses(Run):
    """Only a run on copies can be repeated."""

    def __init__(
        self, kernel: TracedKernel, call: Call, setting: Setting, write: Callable[[bytes], None]
    ) -> None:
        super().__init__(kernel, call, setting, write)
        self._can_repeat = setting.on_copies
        self._is_searched = False

    @property
    def has_unsearched_memory(self) -> bool:
        return not self._is_searched and super().has_unsearched_memory

    def execute(self) -> None:
        super().execute()
        left = self.regions.broken_pages()
        # Shared memory, whose number is 0, is never forgotten, so it can only have had no room.
        if not (left and self._can_repeat and self.is_complete) or self.has_lost_track or 0 in left:
            return
        self.regions.budget.make_room(shadow.MAX_SHADOW_BYTES)
        known = {_key(each): each for each in self.observations}
        counts: collections.Counter[object] = collections.Counter()
        while left and not self._trace.halt:
            again = Run(self.kernel, self.call, Setting(on_copies=True, only_pages=left), _ignore)
            again.executor = self.executor
            again.execute()
            for seen in filter(_is_between_threads, again.observations):
                if (first := known.setdefault(_key(seen), seen)) is seen:
                    seen.region = self.regions.met(seen.address) or seen.region
                    self.observations.append(seen)
                # The first pass may have counted the same pairs.
                counts[_key(seen)] += seen.count
                first.count = max(first.count, counts[_key(seen)])
            before, left = left, again.regions.broken_pages()
            if not again.is_complete or left == before:
                return
        self._is_searched = not left


def _key(seen: Observation) -> object:
    return seen.problem, seen.site, seen.earlier_site


def _is_between_threads(seen: Observation) -> bool:
    return seen.problem >= Problem.UNFENCED_READ


def _ignore(text: bytes) -> None:
    """The first pass has printed it."""
