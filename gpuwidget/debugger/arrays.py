"""The shared and global arrays of a recording, under the names that the kernel has for them."""

from __future__ import annotations

import collections
import math
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gpuwidget import dtypes, ptx
from gpuwidget.compiler.frames import variables_in
from gpuwidget.debugger.memory import Memory
from gpuwidget.dtypes import DType
from gpuwidget.ptx.causes import Scene
from gpuwidget.ptx.tracing import TracedKernel


class Array(NamedTuple):
    name: str
    space: str
    """``shared``, ``global`` or ``constant``."""
    address: int
    offset: int
    element: DType
    shape: tuple[int, ...]

    @property
    def declared_name(self) -> str:
        return self.name.partition("#")[0]

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.element.itemsize


class Named(NamedTuple):
    name: str
    address: int
    layout: DType
    """Of one element, if it is `is_open`."""
    is_open: bool
    """Whether it reaches to the end of its memory."""


def arrays_of(
    kernel: TracedKernel,
    marked_ptx: str,
    replay: ptx.Replay,
    memory: Memory,
    declared: Iterable[Named],
    touched: set[int],
) -> list[Array]:
    """Shared ones first. `touched` has the starts of the zones that the block went to."""
    found: dict[tuple[str, int], Array] = {}
    for named in (*_arguments(replay), *declared, *_outside_functions(kernel, marked_ptx)):
        if array := _placed(named, memory, replay):
            found.setdefault((array.name, array.address), array)
    # A variable with no name is a library's or the compiler's, such as an array's initialiser.
    touched = touched - {each.pointer for each in kernel.placements}
    for zone in memory.zones:
        is_named = any(0 <= each.address - zone.start < zone.nbytes for each in found.values())
        if zone.start in touched and not is_named:
            word = dtypes.uint8 if zone.nbytes % 4 else dtypes.uint32
            if array := _placed(Named(f"{zone.start:#x}", zone.start, word, True), memory, replay):
                found[array.name, zone.start] = array
    return sorted(_told_apart(found.values()), key=lambda each: each.space != "shared")


def _told_apart(arrays: Iterable[Array]) -> Iterator[Array]:
    """Two functions, or two instances of a template, may each have a `tile`."""
    counts = collections.Counter[str]()
    for each in arrays:
        counts[each.name] += 1
        yield each._replace(name=each.name + f"#{counts[each.name]}" * (counts[each.name] > 1))


def _arguments(replay: ptx.Replay) -> Iterator[Named]:
    call = replay.call
    scene = Scene(replay.signature, call.grid, call.block, call.arguments, replay.source)
    for name, offset, parameter in scene.parameters():
        if parameter.is_pointer:
            (pointer,) = struct.unpack_from("Q", call.arguments, offset)
            element = dtypes.uint8 if parameter.pointee is None else parameter.pointee
            yield Named(name, pointer, element, True)


def _outside_functions(kernel: TracedKernel, marked_ptx: str) -> Iterator[Named]:
    shared = {each.symbol: each for each in kernel.probed.variables if each.space == "shared"}
    placed = dict(zip(kernel.needs.variables, kernel.placements, strict=True))
    for name, layout, symbol, _, function, *_ in variables_in(marked_ptx):
        if symbol in shared and not function:
            origin = shared[symbol]
            yield Named(
                ptx.source_name(name),
                ptx.SHARED_WINDOW + origin.start,
                layout,
                origin.nbytes is None,
            )
        elif symbol in placed and not function:
            yield Named(ptx.source_name(name), placed[symbol].pointer, layout, is_open=False)


def _placed(named: Named, memory: Memory, replay: ptx.Replay) -> Array | None:
    name, address, layout, is_open = named
    zone = next((z for z in memory.zones if 0 <= address - z.start < z.nbytes), None)
    if zone is None or zone.start == ptx.PARAMETER_WINDOW or not layout.itemsize:
        return None
    shape = layout.shape
    if is_open:
        *outer, row_bytes = replay.shapes.get(address, (zone.start + zone.nbytes - address,))
        if shape or row_bytes % layout.itemsize:
            outer, row_bytes = [], row_bytes * math.prod(outer)
        # An array of n rows of 4 floats, passed as float4, has no axis of 1.
        last = row_bytes // layout.itemsize
        shape = *outer, *[last] * (last != 1 or not outer), *shape
    is_constant = any(at == address and v.space == "const" for v, at in replay.variables.items())
    space = ptx.private_space(address) or ("constant" if is_constant else "global")
    offset = zone.offset + address - zone.start
    return Array(name, space, address, offset, np.dtype(layout.base), shape)
