"""The user's names for threads, addresses and lines."""

from __future__ import annotations

import dataclasses
import itertools
import math
import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from gpuwidget.compiler.frames import shared_variables_in, variables_in
from gpuwidget.compiler.signature import language_of
from gpuwidget.dtypes import DType
from gpuwidget.errors import Spot
from gpuwidget.ptx import source_name
from gpuwidget.ptx.causes import Scene
from gpuwidget.ptx.tracing import WINDOWS, Origin, Region, Run, Site, Space

Shapes: TypeAlias = Mapping[int, tuple[int, ...]]
"""The shape of the tensor or array behind each pointer argument, by its address."""

_WIDEST_VECTOR_BYTES = 16
_TEXTURE_TYPES = ("TextureObject_t", "SurfaceObject_t", "CUtexObject", "CUsurfObject")


@dataclass(frozen=True)
class NamedArray:
    """An array, as the kernel sees it. `nbytes` is what lies between `start` and the end."""

    name: str
    start: int
    nbytes: int
    element_bytes: int
    row_shape: tuple[int, ...] = ()
    """The sizes of all its axes but the first."""
    space: str = "global"
    is_scalar: bool = False
    is_dynamic: bool = False
    dtype: DType | None = None
    """Of its elements, where that is known."""

    @property
    def length(self) -> int:
        return self.nbytes // self.element_bytes

    @property
    def shape(self) -> tuple[int, ...]:
        return self.length // math.prod(self.row_shape), *self.row_shape

    def element(self, address: int, nbytes: int = 1) -> str:
        """Such as ``tile[0][3]``, or ``x[4..7]`` for an access that is wider than an element."""
        first, last = (
            (at - self.start) // self.element_bytes for at in (address, address + nbytes - 1)
        )
        if self.is_scalar and first == 0:
            return self.name
        index, indices = first, []
        for size in reversed(self.row_shape):
            index, inner = divmod(index, size)
            indices.append(inner)
        *outer, inner = index, *reversed(indices)
        span = f"..{inner + last - first}" if last > first else ""
        return self.name + "".join(f"[{at}]" for at in outer) + f"[{inner}{span}]"


def spell_index(number: int, shape: tuple[int, ...]) -> str:
    """As ``threadIdx`` or ``blockIdx`` would give it, without the axes that are not used."""
    rank = max((axis + 1 for axis, size in enumerate(shape) if size > 1), default=1)
    indices = [number // math.prod(shape[:axis]) % shape[axis] for axis in range(rank)]
    return str(indices[0]) if rank == 1 else str(tuple(indices))


class Names:
    def __init__(self, run: Run) -> None:
        self._run, kernel = run, run.kernel
        self.source = kernel.module.source
        self.language = language_of(kernel.signature)
        self.arguments: dict[int, NamedArray] = {}
        """By their offset among the arguments."""
        self.scene = Scene(kernel.signature, *run.call[:2], run.call.arguments, self.source)
        for name, offset, parameter in self.scene.parameters():
            if not parameter.is_pointer:
                continue
            size = 1 if parameter.pointee is None else parameter.pointee.itemsize
            (pointer,) = struct.unpack_from("Q", run.call.arguments, offset)
            found = kernel.module.memory.nearest(pointer)
            nbytes = max(0, found.pointer + found.nbytes - pointer) if found else 0
            rows = parameter.row_shape(run.call.arguments, nbytes)
            self.arguments[offset] = NamedArray(name, pointer, nbytes, size, rows)
        placements = zip(kernel.needs.variables, kernel.placements, strict=True)
        self.globals = [
            self._declared(Origin("global", symbol, index, memory.size), pointer)
            for index, (symbol, (pointer, memory)) in enumerate(placements)
        ]
        self.private = {
            origin: self._declared(origin, WINDOWS[origin.space] + origin.start)
            for origin in kernel.probed.variables
        }
        """Those in shared and local memory."""

    def numbers(self, thread: int) -> tuple[int, int]:
        """Of its block in the grid, and of the thread in that block."""
        return divmod(thread, 1 << self._run.thread_bits)

    def spot(self, thread: int, line: int, address: int = 0) -> Spot:
        return Spot(*self.numbers(thread), line, address)

    def block(self, thread: int) -> str:
        return f"block {spell_index(self.numbers(thread)[0], self._run.call.grid)}"

    def thread(self, thread: int) -> str:
        return f"thread {spell_index(self.numbers(thread)[1], self._run.call.block)}"

    def who(self, thread: int) -> str:
        return f"{self.block(thread)}, {self.thread(thread)}"

    def variable(self, site: Site, address: int, region: Region) -> NamedArray:
        """What the access was meant for. Its name is empty if the kernel has none for it."""
        origin = site.origin
        if origin in self.private:
            return self.private[origin]
        if origin and origin.space == "global":
            return self.globals[origin.start]
        argument = self.arguments.get(origin.start) if origin else None
        if argument and (
            _lies_in(argument, region) or not 0 <= address - region.start < region.nbytes
        ):
            return argument
        known = (*self.arguments.values(), *self.globals, *self.private.values(), *self._textures())
        before = [each for each in known if _lies_in(each, region) and each.start <= address]
        if before and region.space is not Space.PRIVATE:
            return max(before, key=lambda each: each.start)
        space = "local" if region.space is Space.PRIVATE else region.space.name.lower()
        return NamedArray("", region.start, region.nbytes, site.nbytes or 1, space=space)

    def _textures(self) -> Iterator[NamedArray]:
        """The texels of each texture or surface object among the arguments."""
        for name, offset, parameter in self.scene.parameters():
            if not parameter.type_name.endswith(_TEXTURE_TYPES):
                continue
            (handle,) = struct.unpack_from("Q", self._run.call.arguments, offset)
            memory = self._run.kernel.module.memory
            if (found := memory.textures.find(handle)) and (
                whole := memory.nearest(found.levels[0])
            ):
                row, size = found.row_bytes, found.texel_bytes
                rank = 3 if found.depth > 1 else 2 if found.height > 1 else 1
                rows = (found.height, row // size)[3 - rank :]
                room = whole.pointer + whole.nbytes - (start := found.levels[0])
                nbytes = min(row * found.height * found.depth, room)
                yield NamedArray(name, start, nbytes, size, rows)

    def _declared(self, origin: Origin, start: int) -> NamedArray:
        is_dynamic = origin.nbytes is None
        nbytes = self._run.call.shared_bytes if origin.nbytes is None else origin.nbytes
        name = "" if origin.symbol.startswith("__local_depot") else source_name(origin.symbol)
        variable = NamedArray(name, start, nbytes, 1, space=origin.space, is_dynamic=is_dynamic)
        layout = self._layout(name, origin)
        if layout is None:
            return self._guess_shape(variable, origin)
        return dataclasses.replace(
            variable,
            element_bytes=layout.base.itemsize,
            row_shape=layout.shape[1:],
            is_scalar=not (layout.shape or is_dynamic),
            dtype=layout.base,
        )

    def _layout(self, name: str, origin: Origin) -> DType | None:
        signature = self._run.kernel.signature
        if not signature or not signature.debug_ptx:
            return None
        if (layout := signature.layout_of(origin.symbol)) is not None:
            return layout
        declared = variables_in(signature.debug_ptx)
        if own := [each.layout for each in declared if each.symbol == origin.symbol and name]:
            return own[0] if own[0].itemsize else None
        if origin.space == "shared":
            declared = shared_variables_in(signature.recipe) if signature.recipe else []
        layouts = {each.layout for each in declared if each.name == name}
        fitting = [layout for layout in layouts if layout.itemsize == origin.nbytes]
        return fitting[0] if len(fitting) == 1 else None

    def _guess_shape(self, variable: NamedArray, origin: Origin) -> NamedArray:
        """PTX keeps no shape, but a debug build's index arithmetic mostly shows it."""
        sites = [site for site in self._run.sites if site.origin == origin]
        narrowest = min((site.nbytes for site in sites), default=math.gcd(4, variable.nbytes))
        chains = [chain for site in sites if (chain := _nested(site.strides, variable.nbytes))]
        strides: tuple[int, ...] = (narrowest,)
        if chains and self._run.kernel.purpose.is_debug_build:
            longest = max(chains, key=lambda chain: (len(chain), -chain[-1]))
            strides = (*longest, narrowest) if longest[-1] > _WIDEST_VECTOR_BYTES else longest
        return dataclasses.replace(
            variable,
            element_bytes=strides[-1],
            row_shape=tuple(outer // inner for outer, inner in itertools.pairwise(strides)),
            is_scalar=not variable.is_dynamic and variable.nbytes == narrowest,
        )


def _lies_in(variable: NamedArray, region: Region) -> bool:
    return 0 <= variable.start - region.start <= region.nbytes


def _nested(strides: Iterable[int], nbytes: int) -> tuple[int, ...]:
    """The strides, if each divides the one before it, as those of a C array do."""
    chain = tuple(dict.fromkeys(stride for stride in strides if stride > 0))
    pairs = zip((nbytes, *chain), chain, strict=False)
    return chain if all(outer % inner == 0 for outer, inner in pairs) else ()
