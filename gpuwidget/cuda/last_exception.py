"""What only the last exception keeps alive.

A notebook keeps the last exception for its debugger, and with it every variable of every function
that it passed through.
"""

from __future__ import annotations

import gc
import sys
from collections import Counter, deque
from types import FrameType, ModuleType, TracebackType

from gpuwidget.cuda import releases

_WHERE_KEPT = ("last_exc", "last_value", "last_traceback", "last_type")

# How far to look among objects that something else refers to, in case that is only a cycle.
_MAX_SHARED_OBJECTS = 20_000

_collected_for = id(None)


def clear_traceback() -> None:
    """Forget the last exception, and free the tensors that only its traceback held.

    A notebook keeps the last exception, and with it the variables of every function that it passed
    through. After this call, ``%debug`` can no longer inspect it.
    """
    _take_apart()
    for name in _WHERE_KEPT:
        vars(sys).pop(name, None)
    gc.collect()
    releases.run_pending()


def held_objects() -> list[object]:
    """Those that `clear_traceback` would free, found as the garbage collector finds cycles."""
    roots = [*_exceptions(), *(entry.tb_frame for entry in _entries())]
    return _References(roots).unreachable_from_outside()


def collect_earlier() -> None:
    """Free what earlier exceptions held. They are left in cycles, which Python seldom collects."""
    global _collected_for
    newest = id(getattr(sys, "last_traceback", None))
    if newest != _collected_for and not releases.capture_in_progress():
        _collected_for = newest
        gc.collect()


def _exceptions() -> list[BaseException]:
    """The last one, and those that it came from or groups."""
    found: dict[int, BaseException] = {}
    pending = [getattr(sys, name, None) for name in ("last_exc", "last_value")]
    while pending:
        if isinstance(error := pending.pop(), BaseException) and id(error) not in found:
            found[id(error)] = error
            pending += error.__cause__, error.__context__
            pending += error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return list(found.values())


def _entries() -> list[TracebackType]:
    """Those of each of the exceptions' tracebacks, one for each frame."""
    entries = [
        getattr(sys, "last_traceback", None),
        *(each.__traceback__ for each in _exceptions()),
    ]
    for entry in entries:
        if entry is not None:
            entries.append(entry.tb_next)
    return [*filter(None, entries)]


def _take_apart() -> None:
    """IPython keeps the traceback in places of its own, so it is emptied where it is."""
    frames: set[FrameType] = set()
    for entry in _entries():
        entry.tb_next = None
        # The callers that have returned are kept too, and IPython's hold the exception.
        frame: FrameType | None = entry.tb_frame
        while frame is not None and frame not in frames:
            frames.add(frame)
            frame = frame.f_back
    # Only a finished frame is tracked. Clearing a generator's would close the generator.
    for frame in filter(gc.is_tracked, frames):
        frame.clear()
        # Before Python 3.13 a frame keeps a copy of its variables, which a look renews.
        _ = frame.f_locals


class _References:
    """The objects that some roots lead to, by their ids, and who refers to whom among them."""

    def __init__(self, roots: list[object]) -> None:
        self._objects = {id(root): root for root in roots}
        self._roots = set(self._objects)
        self._children: dict[int, list[int]] = {}
        self._incoming: Counter[int] = Counter()
        self._objects[0] = object()
        self._own_references = 0
        self._own_references = self._outside_references(0)
        del self._objects[0]

        owned, shared, allowance = list(self._roots), deque[int](), _MAX_SHARED_OBJECTS
        while owned or (shared and (allowance := allowance - 1) > 0):
            if (parent := owned.pop() if owned else shared.popleft()) not in self._children:
                for child in self._expand(parent):
                    (shared if self._outside_references(child) else owned).append(child)

    def unreachable_from_outside(self) -> list[object]:
        reached = set(self._roots)
        pending = [each for each in self._objects if self._outside_references(each)]
        while pending:
            if (each := pending.pop()) not in reached:
                reached.add(each)
                pending += self._children.get(each, ())
        return [value for each, value in self._objects.items() if each not in reached]

    def _expand(self, parent: int) -> list[int]:
        found = [each for each in gc.get_referents(self._objects[parent]) if _may_hold(each)]
        self._objects.update(zip(map(id, found), found, strict=True))
        children = self._children[parent] = [*map(id, found)]
        self._incoming.update(children)
        return children

    def _outside_references(self, each: int) -> int:
        return sys.getrefcount(self._objects[each]) - self._own_references - self._incoming[each]


def _may_hold(value: object) -> bool:
    """Modules, classes and their namespaces outlive any exception, and lead everywhere."""
    is_namespace = type(value) is dict and "__builtins__" in value
    return gc.is_tracked(value) and not (is_namespace or issubclass(type(value), ModuleType | type))
