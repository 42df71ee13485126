"""The work that kernels launch, and the order that CUDA promises for it.

A card may start a child at once, or only when its parent's threads have all ended. Here it is
always the latter, so no parent can come to rely on what its child does.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gpuwidget import ptx
from gpuwidget.drivers.virtual.work import Copy, Fill, KernelLaunch
from gpuwidget.errors import KernelFault

TAIL_STREAM = 3


@dataclass(eq=False)
class Child:
    work: KernelLaunch | Copy | Fill
    launcher: ptx.Kernel
    line: int
    moment: ptx.Moment | None
    number: int
    """Among what its parent launched."""
    stream: Hashable
    awaited: Mapping[Hashable, int]
    """By way of events, the last number of each other stream that comes before it."""
    parent: Child | None = None
    """None if the host launched that. Only a check fills it in."""
    children: Sequence[Child] = field(default=(), repr=False)
    held_slots: int = 0
    """How many launches of its family are pending as it starts."""

    @property
    def is_tail(self) -> bool:
        return self.stream == TAIL_STREAM

    @property
    def origin(self) -> str:
        return f"`{self.launcher.name}`{self.launcher.module.source.on_line(self.line)}"

    def follows_sibling(self, other: Child) -> bool:
        """Whether the other, with all that it launches, is sure to end before this starts."""
        if self.stream == other.stream:
            return other.number < self.number
        return self.is_tail or self.awaited.get(other.stream, -1) >= other.number

    def lineage(self) -> list[Child]:
        """From what the host's launch launched, down to itself."""
        found = [self]
        while found[-1].parent:
            found.append(found[-1].parent)
        return found[::-1]

    def follows(self, other: Child) -> bool:
        """Of one that has run before it. An ancestor counts, though only its earlier part does."""
        for mine, theirs in zip(self.lineage(), other.lineage(), strict=False):
            if mine is not theirs:
                return mine.follows_sibling(theirs)
        return True

    def explain(self, fault: KernelFault) -> KernelFault:
        """Its fault, with who launched it."""

        def extend(detail: str) -> str:
            problem, newline, quote = detail.partition("\n")
            return detail and f"{problem} This grid was launched by {self.origin}.{newline}{quote}"

        explained = KernelFault(fault.code, extend(fault.detail))
        explained.kernel, explained.pointer = fault.kernel, fault.pointer
        explained._spot = fault._spot
        explained.detail_in_c = extend(fault.detail_in_c)
        return explained


def descendants(children: Sequence[Child]) -> Iterator[Child]:
    """Depth first, with tails last. The caller runs each, and sets its `children`."""
    waiting: list[tuple[Child, int]] = []
    depth = 0
    while True:
        # A tail takes over its parent's slot, so a kernel can relaunch itself without end.
        in_order = sorted(children, key=lambda child: child.is_tail)
        waiting += [(child, max(depth + (not child.is_tail), 1)) for child in reversed(in_order)]
        if not waiting:
            return
        child, depth = waiting.pop()
        child.held_slots = len(waiting) + depth
        yield child
        children, child.children = child.children, ()
