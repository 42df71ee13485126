"""The virtual devices of a process."""

from __future__ import annotations

import atexit
import os
import sys
import time
import uuid

from gpuwidget import ptx
from gpuwidget.compiler.signature import Signature
from gpuwidget.drivers.contract import (
    VIRTUAL_NAME,
    CaptureMode,
    DeviceProperties,
    Driver,
    Telemetry,
)
from gpuwidget.drivers.virtual.context import VirtualContext
from gpuwidget.drivers.virtual.functions import Functions
from gpuwidget.drivers.virtual.machine import Machine
from gpuwidget.drivers.virtual.modules import LoadedModule
from gpuwidget.errors import CudaError, Status

_EXIT_GRACE_SECONDS = 1.0
_EXIT_RETRY_SECONDS = 0.01


class VirtualDriver(Driver):
    backend = "virtual"

    def __init__(self, device_count: int, memory_bytes: int) -> None:
        self.machine = Machine(lambda text: self.printf_listener(text), device_count)
        self._properties = [_describe(device, memory_bytes) for device in range(device_count)]
        self._contexts = [
            VirtualContext(self.machine, device, properties)
            for device, properties in enumerate(self._properties)
        ]
        self.remarks = self.machine.space.remarks
        self._pid = os.getpid()
        atexit.register(self._shut_down)

    @property
    def others_may_be_capturing(self) -> bool:
        return self.is_shared and bool(self.machine.captures.active)

    def version(self) -> tuple[int, int]:
        return 13, 0

    def device_count(self) -> int:
        return len(self._contexts)

    def properties(self, device: int) -> DeviceProperties:
        return self._properties[self._checked(device)]

    def telemetry(self, device: int) -> Telemetry:
        return Telemetry(memory_used_bytes=self.context(device).memory.used_bytes)

    def architecture(self, device: int) -> str:
        properties = self.properties(device)
        return f"compute_{properties.major}{properties.minor}"

    def can_access_peer(self, device: int, peer: int) -> bool:
        return self._checked(device) != self._checked(peer)

    def device_of(self, pointer: int) -> int:
        space = self.machine.space
        if space.resolve(pointer, 0) is None:
            raise CudaError(Status.INVALID_VALUE, f"{pointer:#x} is not the virtual GPU's memory.")
        address = space.resolve(pointer, 0) or 0
        owners = (at for at, each in enumerate(self._contexts) if each.memory.holds(address))
        return next(owners, 0)

    def context(self, device: int) -> VirtualContext:
        return self._contexts[self._checked(device)]

    def exchange_capture_mode(self, mode: CaptureMode) -> CaptureMode:
        return self.machine.captures.exchange_mode(mode)

    def _checked(self, device: int) -> int:
        if not 0 <= device < len(self._properties):
            raise CudaError(
                Status.INVALID_DEVICE,
                f"There is no device {device}: the virtual GPU has {len(self._properties)}. To "
                "have more, set GPUWIDGET_VIRTUAL_DEVICES.",
            )
        return device

    def _shut_down(self) -> None:
        """Leave no kernel running while the interpreter frees the memory and code that it uses."""
        if os.getpid() != self._pid:
            return
        streams = [stream for context in self._contexts for stream in context.scheduler.streams()]
        deadline = time.monotonic() + _EXIT_GRACE_SECONDS
        for stream in streams:
            while not stream.queue.wait(stream.queue.submitted, _EXIT_RETRY_SECONDS):
                if time.monotonic() > deadline:
                    for other in streams:
                        other.close()
        for stream in streams:
            stream.close()
        for context in self._contexts:
            if fault := context.scheduler.take_fault():
                print(f"gpuwidget: a kernel failed, unnoticed: {fault}", file=sys.stderr)


def serve_alone(module: ptx.Module, symbol: str, signature: Signature | None) -> object:
    """Give a kernel of no device's a device runtime, for as long as the result is kept."""
    functions, loaded = Functions(0, 1, _describe(0, 0)), LoadedModule(module, stoppable=True)
    functions.serve(loaded)
    functions.load(loaded, symbol, signature)
    return loaded


def _describe(device: int, memory_bytes: int) -> DeviceProperties:
    """The limits are those of compute capability 8.0; the multiprocessors are the CPU's cores."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return DeviceProperties(
        name=VIRTUAL_NAME,
        is_virtual=True,
        uuid=f"VIRTUAL-{uuid.UUID(int=device)}",
        major=8,
        minor=0,
        total_memory=memory_bytes,
        multi_processor_count=cores,
        warp_size=32,
        max_threads_per_block=1024,
        max_threads_per_multi_processor=2048,
        max_block_size=(1024, 1024, 64),
        max_grid_size=(2**31 - 1, 65535, 65535),
        shared_memory_per_block=48 * 1024,
        shared_memory_per_block_optin=163 * 1024,
        shared_memory_per_multiprocessor=164 * 1024,
        regs_per_multiprocessor=65536,
        total_constant_memory=65536,
        L2_cache_size=0,
        is_integrated=False,
        is_multi_gpu_board=False,
    )
