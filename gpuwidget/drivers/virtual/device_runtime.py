"""CUDA's device runtime, for one run of one grid: it collects the work that the grid launches."""

from __future__ import annotations

import ctypes
import functools
import struct
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gpuwidget import ptx
from gpuwidget.drivers.contract import Dim3
from gpuwidget.drivers.error_words import error_name
from gpuwidget.drivers.virtual.children import Child, descendants
from gpuwidget.drivers.virtual.device_streams import DeviceStreams
from gpuwidget.drivers.virtual.modules import LoadedKernel
from gpuwidget.drivers.virtual.stream import VirtualStream
from gpuwidget.drivers.virtual.work import Copy, Extent, Fill, KernelLaunch, Region
from gpuwidget.errors import CudaError, KernelFault, Status

_NON_BLOCKING, _WITHOUT_TIMING = 1, 2
_ON_THE_DEVICE = (3, 4)
"""cudaMemcpyDeviceToDevice and cudaMemcpyDefault."""
_EVENTS_PER_SLOT = 2
_MAX_ARGUMENT_BYTES = 4096
_BUFFER_ALIGNMENT = 64


class Surroundings(NamedTuple):
    """What a module's kernels find around them."""

    space: ptx.AddressSpace
    device: int
    device_count: int
    pending_limit: int
    kernel_at: Callable[[int], tuple[int, LoadedKernel] | None]
    """By the pointer that device code has to it. It comes with its handle."""


class _Configuration(NamedTuple):
    function: int
    grid: Dim3
    block: Dim3
    shared_bytes: int

    @classmethod
    def of(cls, words: Sequence[int]) -> _Configuration:
        function, x, y, z, across, down, deep, shared_bytes = words[:8]
        return cls(function, (x, y, z), (across, down, deep), shared_bytes)


class GridRuntime:
    def __init__(self, around: Surroundings, kernel: ptx.Kernel, held_slots: int) -> None:
        self._around, self._space, self._kernel = around, around.space, kernel
        self._held_slots = held_slots
        self._lock = threading.Lock()
        self._streams = DeviceStreams()
        self._children: list[Child] = []
        self._buffers: dict[int, ctypes.Array[ctypes.c_char]] = {}
        self._configurations: dict[int, _Configuration] = {}
        self._last_errors: dict[tuple[int, int], int] = {}
        self._failures: dict[tuple[int, int], str] = {}

    def answer(self, call: ptx.DeviceCall) -> tuple[int, int]:
        name = call.name.removesuffix(ptx.PER_THREAD)
        with self._lock:
            try:
                value = _ANSWERS[name](self, call) or 0
            except CudaError as error:
                if isinstance(error, KernelFault):
                    raise
                self._note_failure(name, call, error)
                return 0 if name.startswith("GetParameterBuffer") else error.code, 0
        return (0, value) if ptx.DEVICE_CALLS[call.name] else (value, 0)

    def close(self) -> None:
        for pointer in self._buffers:
            self._space.unmap(pointer)
        self._buffers.clear()

    def take_children(self) -> list[Child]:
        """Of a run that counts. One that was only a trial tells nobody of its failures."""
        for message in self._failures.values():
            self._space.remark(message)
        return self._children

    def _note_failure(self, name: str, call: ptx.DeviceCall, error: CudaError) -> None:
        self._last_errors[call.block, call.thread] = error.code
        source = self._kernel.module.source
        what = "A launch" if name.startswith(("GetParameter", "Launch")) else f"cuda{name}"
        self._failures.setdefault(
            (call.line, error.code),
            f"{what} in {self._kernel.name}{source.on_line(call.line)} failed with "
            f"{error_name(error.code)}, which only cudaGetLastError in that thread tells. "
            f"{error.detail}{source.quote(call.line)}",
        )

    # Launches

    def _get_buffer(self, call: ptx.DeviceCall) -> int:
        nbytes = call.arguments[1]
        _require(
            nbytes <= _MAX_ARGUMENT_BYTES,
            f"Its arguments take {nbytes} bytes, and the limit is {_MAX_ARGUMENT_BYTES}.",
        )
        return self._new_buffer(nbytes)

    def _configure(self, call: ptx.DeviceCall) -> int:
        configuration = _Configuration.of(call.arguments)
        pointer = self._new_buffer(self._find(configuration)[1].kernel.parameter_bytes)
        self._configurations[pointer] = configuration
        return pointer

    def _new_buffer(self, nbytes: int) -> int:
        self._check_room()
        buffer = ctypes.create_string_buffer(nbytes)
        pointer = self._space.map(ctypes.addressof(buffer), nbytes, _BUFFER_ALIGNMENT)
        self._buffers[pointer] = buffer
        return pointer

    def _launch_configured(self, call: ptx.DeviceCall) -> None:
        buffer, stream = call.arguments[:2]
        _require(buffer in self._configurations, "Each launch needs a new parameter buffer.")
        self._launch(call, self._configurations.pop(buffer), buffer, stream)

    def _launch_buffer(self, call: ptx.DeviceCall) -> None:
        function, buffer, *sizes, stream = call.arguments[:10]
        self._launch(call, _Configuration.of([function, *sizes]), buffer, stream)

    def _find(self, configuration: _Configuration) -> tuple[int, LoadedKernel]:
        if found := self._around.kernel_at(configuration.function):
            return found
        problem = f"{configuration.function:#x} is not a __global__ function of this module."
        raise CudaError(Status.INVALID_DEVICE_FUNCTION, problem)

    def _launch(
        self, call: ptx.DeviceCall, configuration: _Configuration, buffer: int, stream: int
    ) -> None:
        (handle, found), (_, grid, block, shared_bytes) = self._find(configuration), configuration
        kernel = found.kernel
        arguments = bytes(self._buffers.get(buffer, b""))[: kernel.parameter_bytes]
        for offset in kernel.pointer_offsets if len(arguments) == kernel.parameter_bytes else ():
            if space := ptx.private_space(struct.unpack_from("Q", arguments, offset)[0]):
                raise call.blame(
                    Status.INVALID_ADDRESS_SPACE,
                    f"gave {kernel.name} a pointer to {space} memory in "
                    f"{kernel.parameter_at(offset)}, and a child cannot reach that. Put the data "
                    "in global memory, or pass it by value.",
                )
        found.check_sizes(grid, block)
        launch = found.prepare(grid, block, shared_bytes, arguments, cooperative=False)
        name, stoppable = found.limits.name, found.module.stoppable
        work = KernelLaunch(name, handle, grid, block, shared_bytes, launch, stoppable)
        self._submit(call, work, stream)

    def _submit(self, call: ptx.DeviceCall, work: KernelLaunch | Copy | Fill, handle: int) -> None:
        self._check_room()
        stream, number = self._streams.find(handle, call), len(self._children)
        awaited = self._streams.enter(stream, number)
        self._children.append(
            Child(work, self._kernel, call.line, call.moment, number, stream, awaited)
        )

    def _check_room(self) -> None:
        if self._held_slots + len(self._children) >= (limit := self._around.pending_limit):
            raise CudaError(
                Status.TOO_MANY_PENDING,
                f"{limit} launches are pending already. Launch fewer and larger grids, or raise "
                "the limit with cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, count).",
            )

    # Copies

    def _copy(self, call: ptx.DeviceCall) -> None:
        if "2D" in call.name:
            to, to_pitch, of, of_pitch, width, height, kind, stream = call.arguments[:8]
        else:
            (to, of, width, kind, stream), height = call.arguments[:5], 1
            to_pitch = of_pitch = width
        if kind not in _ON_THE_DEVICE:
            problem = "A kernel can copy only with cudaMemcpyDeviceToDevice."
            raise CudaError(Status.INVALID_DIRECTION, problem)
        if 0 not in (extent := Extent(width, height)):
            sides = self._region(to, to_pitch, extent), self._region(of, of_pitch, extent)
            self._submit(call, Copy(*sides, extent), stream)

    def _fill(self, call: ptx.DeviceCall) -> None:
        if "2D" in call.name:
            to, pitch, value, width, height, stream = call.arguments[:6]
        else:
            (to, value, width, stream), height = call.arguments[:4], 1
            pitch = width
        if 0 not in (extent := Extent(width, height)):
            work = Fill(self._region(to, pitch, extent), extent, bytes([value % 256]))
            self._submit(call, work, stream)

    def _region(self, pointer: int, pitch: int, extent: Extent) -> Region:
        if pitch < extent.width:
            problem = f"A row of {extent.width} bytes is longer than the pitch of {pitch}."
            raise CudaError(Status.INVALID_PITCH, problem)
        region = Region(pointer, 0, pitch, space=self._space)
        address = self._space.resolve(pointer, nbytes := region.span(extent))
        _require(
            address,
            f"The {nbytes} bytes at {pointer:#x} are not inside one allocation of global memory.",
        )
        return region._replace(address=address or 0)

    # The rest

    def _create_stream(self, call: ptx.DeviceCall) -> int:
        _require(call.arguments[0] == _NON_BLOCKING, "A kernel must pass cudaStreamNonBlocking.")
        return self._streams.create()

    def _create_event(self, call: ptx.DeviceCall) -> int:
        _require(call.arguments[0] & _WITHOUT_TIMING, "A kernel must pass cudaEventDisableTiming.")
        if self._streams.events_made >= (limit := _EVENTS_PER_SLOT * self._around.pending_limit):
            raise CudaError(
                Status.OUT_OF_MEMORY,
                f"The grid has made {limit} events. Raise cudaLimitDevRuntimePendingLaunchCount.",
            )
        return self._streams.create_event()

    def _check_allocation(self, call: ptx.DeviceCall) -> None:
        if not call.arguments[0]:
            problem = "The device heap is full. Raise cudaLimitMallocHeapSize."
            raise CudaError(Status.OUT_OF_MEMORY, problem)

    def _spell_error(self, call: ptx.DeviceCall) -> int:
        code = call.arguments[0]
        text = error_name(code) if call.name.endswith("Name") else CudaError(code).text
        return _lasting(self._space, text)[0]


def _require(condition: object, detail: str) -> None:
    if not condition:
        raise CudaError(Status.INVALID_VALUE, detail)


@functools.cache
def _lasting(space: ptx.AddressSpace, text: str) -> tuple[int, object]:
    """A device pointer to it, and its memory."""
    memory = ctypes.create_string_buffer(text.encode())
    return space.map(ctypes.addressof(memory), len(memory)), memory


def children_of(executor: ptx.Executor) -> list[Child]:
    """What its last run launched."""
    runtime = executor.device_runtime
    return runtime.take_children() if isinstance(runtime, GridRuntime) else []


def run_children(stream: VirtualStream, executor: ptx.Executor, stoppable: bool) -> None:
    for child in descendants(children_of(executor)):
        if stream.should_stop(stoppable):
            return
        if not isinstance(child.work, KernelLaunch):
            child.work.run(stream)
            continue
        try:
            executor.run(child.work.launch, child.held_slots)
        except KernelFault as fault:
            raise child.explain(fault) from None
        child.children = children_of(executor)


_ANSWERS: dict[str, Callable[[GridRuntime, ptx.DeviceCall], int | None]] = {
    "GetParameterBuffer": GridRuntime._get_buffer,
    "GetParameterBufferV2": GridRuntime._configure,
    "LaunchDevice": GridRuntime._launch_buffer,
    "LaunchDeviceV2": GridRuntime._launch_configured,
    **dict.fromkeys(("MemcpyAsync", "Memcpy2DAsync"), GridRuntime._copy),
    **dict.fromkeys(("MemsetAsync", "Memset2DAsync"), GridRuntime._fill),
    "StreamCreateWithFlags": GridRuntime._create_stream,
    "StreamDestroy": lambda grid, call: grid._streams.destroy(call.arguments[0]),
    "StreamWaitEvent": lambda grid, call: grid._streams.wait(
        call.arguments[0], call.arguments[1], call
    ),
    "EventCreateWithFlags": GridRuntime._create_event,
    **dict.fromkeys(
        ("EventRecord", "EventRecordWithFlags"),
        lambda grid, call: grid._streams.record(call.arguments[0], call.arguments[1], call),
    ),
    "EventDestroy": lambda grid, call: grid._streams.destroy_event(call.arguments[0]),
    "GetLastError": lambda grid, call: grid._last_errors.pop((call.block, call.thread), 0),
    "PeekAtLastError": lambda grid, call: grid._last_errors.get((call.block, call.thread), 0),
    **dict.fromkeys(("GetErrorString", "GetErrorName"), GridRuntime._spell_error),
    "GetDevice": lambda grid, call: grid._around.device,
    "GetDeviceCount": lambda grid, call: grid._around.device_count,
    "Malloc": GridRuntime._check_allocation,
}
