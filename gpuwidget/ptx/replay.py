"""A launch with a copy of all the memory that it can reach, to run again later or elsewhere."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuwidget.assembly.syntax import PtxVariable
from gpuwidget.compiler.languages import CUDA_CPP
from gpuwidget.compiler.signature import Signature
from gpuwidget.compiler.source_lines import SourceLines
from gpuwidget.ptx.address_space import HOST_LIMIT, AddressSpace, Allocation
from gpuwidget.ptx.kernel import Dim3, Kernel, Launch
from gpuwidget.ptx.module import Module
from gpuwidget.ptx.native.records import Grid
from gpuwidget.ptx.parsed import ParsedPtx
from gpuwidget.ptx.symbols import source_name
from gpuwidget.ptx.textures import Descriptor
from gpuwidget.ptx.variables import Placement, Variables

MAX_UNASKED_BYTES = 128 * 2**20
"""Of the copy that a finding or a fault keeps, in case someone wants to debug it."""

_COMPILERS_OWN = ("$", "__")


class Call(NamedTuple):
    """A launch, but for its kernel."""

    grid: Dim3
    block: Dim3
    shared_bytes: int
    arguments: bytes
    is_cooperative: bool
    held_slots: int = 0
    """How many launches by other kernels are pending."""

    @classmethod
    def of(cls, launch: Launch) -> Call:
        grid, block = Grid.from_buffer_copy(launch.record), launch.plan.code.block
        sizes = grid.width, grid.height, grid.depth
        return cls(sizes, block, grid.dynamic_shared_bytes, launch.arguments, launch.is_cooperative)


@dataclass(repr=False, eq=False)
class Replay:
    signature: Signature | None
    source: SourceLines
    call: Call
    allocations: list[Allocation]
    contents: dict[int, NDArray[np.uint8]]
    """Of each that is not freed, by its pointer."""
    variables: dict[PtxVariable, int]
    functions: list[str]
    textures: dict[int, bytes]
    heap_limit: int
    stack_limit: int
    shapes: Mapping[int, tuple[int, ...]]
    """Of the arguments, by their pointers, with the last axis in bytes."""
    is_late: bool = False
    """Whether the copy was taken after the launch had run for a while."""

    @classmethod
    def take(
        cls,
        kernel: Kernel,
        call: Call,
        shapes: Mapping[int, tuple[int, ...]],
        limit: int = MAX_UNASKED_BYTES,
    ) -> Replay | None:
        """None if the memory has more bytes than the limit."""
        module, memory = kernel.module, kernel.module.memory
        named = {*kernel.needs.variables, *module.variables.placed}
        declared = filter(None, map(module.ptx.variable, named))
        variables = {each: module.variables.place(each.name).pointer for each in declared}
        textures = memory.textures.all()
        roots = np.array([*variables.values()], np.uint64).tobytes()
        roots += b"".join(bytes(each.levels) for each in textures.values()) + call.arguments
        allocations, contents = [], {}
        with memory.unchanged():
            for found in _reachable(memory.allocations(), roots):
                allocations.append(found)
                if not found.is_freed:
                    if (limit := limit - found.nbytes) < 0:
                        return None
                    contents[found.pointer] = _bytes_of(found).copy()
        return cls(
            kernel.signature,
            module.source,
            call,
            allocations,
            contents,
            variables,
            [*module.ptx.functions],
            {handle: bytes(each) for handle, each in textures.items()},
            memory.heap.limit_bytes,
            memory.stack_limit,
            shapes,
        )

    @property
    def has_source(self) -> bool:
        """Whether the kernel's CUDA C++ is known, with how to build it."""
        signature = self.signature
        is_users = signature and signature.language == CUDA_CPP and not signature.is_builtin
        return bool(signature and is_users and (signature.recipe or self.source.options))

    def load(self, ptx: str) -> Module:
        """Another build of the source, on a device of its own. It must run on copies."""
        memory = AddressSpace()
        memory.heap.limit_bytes, memory.stack_limit = self.heap_limit, self.stack_limit
        for each in self.allocations:
            host = 0 if each.is_freed else self.contents[each.pointer].ctypes.data
            if each.pointer < HOST_LIMIT:
                memory.map_host(each.pointer, each.nbytes, host)
            else:
                memory.adopt(each._replace(host_address=host))
        for handle, descriptor in self.textures.items():
            memory.textures.put(handle, Descriptor.from_buffer_copy(descriptor))
        module = Module(ptx, memory, self.source)
        module.ptx.number_functions_as(self.functions)
        module.variables = _KeptVariables(module.ptx, memory, self)
        return module


class _KeptVariables(Variables):
    def __init__(self, source: ParsedPtx, space: AddressSpace, replay: Replay) -> None:
        super().__init__(source, space)
        self._replay = replay

    def place(self, name: str) -> Placement:
        """A variable that is private to its file has another symbol in each build."""
        ours, kept = self._source.variable(name), self._replay.variables
        alike = [each for each in kept if each == ours]
        if ours and not alike and not name.startswith(_COMPILERS_OWN):
            wanted = source_name(name), ours.nbytes
            alike = [each for each in kept if (source_name(each.name), each.nbytes) == wanted]
            alike = [each for each in alike if each.name == name] or alike
        if len(alike) != 1:
            return super().place(name)
        return Placement(kept[alike[0]], self._replay.contents[kept[alike[0]]])


def _bytes_of(allocation: Allocation) -> NDArray[np.uint8]:
    kind = ctypes.c_uint8 * allocation.nbytes
    return np.frombuffer(memoryview(kind.from_address(allocation.host_address)), np.uint8)


def _reachable(allocations: Iterable[Allocation], roots: bytes) -> Iterator[Allocation]:
    """As a conservative collector finds them: any aligned word may be a pointer."""
    if not (known := sorted(allocations)):
        return
    starts = np.array([each.pointer for each in known], np.uint64)
    ends = starts + np.array([each.nbytes for each in known], np.uint64)
    pending, seen = [np.frombuffer(roots, np.uint8)], set[int]()
    while pending:
        data = pending.pop()
        words = data[: data.size // 8 * 8].view(np.uint64)
        words = words[(words >= starts[0]) & (words <= ends[-1])]
        before = np.searchsorted(starts, words, "right") - 1
        for number in {*np.unique(before[words <= ends[before]]).tolist()} - seen:
            seen.add(number)
            yield (found := known[number])
            if not found.is_freed:
                pending.append(_bytes_of(found)[-found.pointer % 8 :])
