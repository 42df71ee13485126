"""The functions that kernels call and Python carries out: printf, the heap and others."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable

from gpuwidget.errors import KernelFault, Status
from gpuwidget.ptx import address_space as spaces
from gpuwidget.ptx.device_runtime import DEVICE_CALLS, DeviceCall, DeviceRuntime, Moment
from gpuwidget.ptx.kernel import Launch
from gpuwidget.ptx.native import local_memory
from gpuwidget.ptx.native.ir import LANES
from gpuwidget.ptx.native.records import Block, Service, Worker
from gpuwidget.ptx.running.faults import blame
from gpuwidget.ptx.running.printf import MAX_ARGUMENTS, format_text

_STRING_CHUNK = 256
_CALL_NAMES = [*DEVICE_CALLS]


def serve(
    service: Service, launch: Launch, worker: Worker, mask: int, write: Callable[[bytes], None]
) -> None:
    """Carry out one call for each lane of a warp."""
    printed = []
    try:
        for lane in range(LANES):
            if mask >> lane & 1:
                caller = _Caller(launch, worker, lane)
                if service is Service.VPRINTF:
                    printed.append(caller.printf())
                else:
                    getattr(caller, service.name.lower())()
    finally:
        if printed:
            write(b"".join(printed))


def call_device(
    runtime: DeviceRuntime,
    launch: Launch,
    worker: Worker,
    mask: int,
    moment_of: Callable[[int], Moment | None],
) -> None:
    block, line = Block.from_address(worker.block).index, launch.plan.code.site(worker.site).line
    for lane in range(LANES):
        if mask >> lane & 1:
            number, *arguments = worker.data[lane::LANES]
            who = block, worker.site_warp * LANES + lane, line, moment_of(lane)
            fault = functools.partial(blame, launch, worker, lane)
            call = DeviceCall(_CALL_NAMES[number], arguments, *who, fault)
            worker.data[lane], worker.data[LANES + lane] = runtime.answer(call)


class _Caller:
    def __init__(self, launch: Launch, worker: Worker, lane: int) -> None:
        self._launch, self._worker, self._lane = launch, worker, lane
        self._memory = launch.plan.code.kernel.module.memory
        self._arguments = worker.data[lane::LANES]

    def printf(self) -> bytes:
        template, values = self._arguments[:2]
        text, count = format_text(
            self._string(template) if template else b"",
            lambda offset, nbytes: self._value(values + offset, nbytes),
            self._string,
            self._launch.plan.code.kernel.module.long_bytes,
        )
        if count > MAX_ARGUMENTS:
            kernel = self._launch.plan.code.kernel
            line = self._launch.plan.code.site(self._worker.site).line
            self._memory.remark(
                f"{kernel.name} gives printf {count} arguments{kernel.module.source.on_line(line)}"
                f", and a card prints only {MAX_ARGUMENTS}. Split it into several calls."
            )
        self._worker.data[self._lane] = count if template else -1
        return text

    def assertfail(self) -> None:
        condition = self._string(self._arguments[0]).decode(errors="replace")
        raise self._blame(Status.ASSERT, f"failed the assertion `{condition}`.")

    def malloc(self) -> None:
        self._worker.data[self._lane] = self._memory.heap.allocate(self._arguments[0])

    def free(self) -> None:
        pointer = self._arguments[0]
        if pointer and not self._memory.heap.free(pointer):
            deed = (
                f"freed {pointer:#x}, which is already free or did not come from a kernel's malloc."
            )
            raise self._blame(Status.ILLEGAL_ADDRESS, deed)

    def _blame(self, status: Status, deed: str) -> KernelFault:
        return blame(self._launch, self._worker, self._lane, status, deed)

    def _value(self, address: int, nbytes: int) -> bytes:
        value = self._read(address, nbytes)
        if len(value) < nbytes:
            deed = "gave printf fewer or smaller arguments than its format asks for."
            raise self._blame(Status.ILLEGAL_ADDRESS, deed)
        return value

    def _string(self, address: int) -> bytes:
        parts, position = [], address
        while chunk := self._read(position, _STRING_CHUNK):
            text, end, _ = chunk.partition(b"\0")
            parts.append(text)
            if end:
                return b"".join(parts)
            position += len(chunk)
        deed = (
            f"passed {address:#x} as a string, but no terminated string in device memory is there."
        )
        raise self._blame(Status.ILLEGAL_ADDRESS, deed)

    def _read(self, address: int, nbytes: int) -> bytes:
        """As many of these bytes as the lane may read."""
        worker, grid, lane = self._worker, self._launch.plan.grid, self._lane
        offset = address - spaces.LOCAL_WINDOW - (lane << spaces.LOCAL_LANE_BITS)
        if 0 <= offset < grid.local_bytes:
            memory = (ctypes.c_uint8 * (LANES * grid.local_bytes)).from_address(worker.locals)
            offsets = range(offset, min(offset + nbytes, grid.local_bytes))
            return bytes(memory[local_memory.position(each, lane)] for each in offsets)
        regions = [
            (spaces.SHARED_WINDOW, grid.shared_end, worker.block + ctypes.sizeof(Block)),
            (spaces.PARAMETER_WINDOW, grid.parameter_bytes, worker.grid + ctypes.sizeof(grid)),
        ]
        if (allocation := self._memory.nearest(address)) and not allocation.is_freed:
            regions.append(allocation[:3])
        for start, size, host in regions:
            if start <= address < start + size:
                return ctypes.string_at(host + address - start, min(nbytes, start + size - address))
        return b""
