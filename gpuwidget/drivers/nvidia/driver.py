"""The NVIDIA cards of a process."""

from __future__ import annotations

import functools
import warnings

from gpuwidget.compiler.toolchains import chosen_toolchain
from gpuwidget.drivers.contract import CaptureMode, DeviceProperties, Driver, Telemetry
from gpuwidget.drivers.nvidia.calls import check, cuda, device_ordinal
from gpuwidget.drivers.nvidia.context import NvidiaContext
from gpuwidget.drivers.nvidia.nvml import Nvml
from gpuwidget.drivers.nvidia.probe import choose_architecture
from gpuwidget.drivers.nvidia.properties import read_properties
from gpuwidget.errors import CudaError


class NvidiaDriver(Driver):
    """Make it after `probe.start_driver` has succeeded."""

    backend = "cuda"
    is_shared = True

    def __init__(self, version: tuple[int, int]) -> None:
        self._version = version
        self._properties = [read_properties(i) for i in range(check(cuda.cuDeviceGetCount()))]
        self._architectures = [
            choose_architecture(card.name, card.major * 10 + card.minor, chosen_toolchain())
            for card in self._properties
        ]

    def version(self) -> tuple[int, int]:
        return self._version

    def device_count(self) -> int:
        return len(self._properties)

    def properties(self, device: int) -> DeviceProperties:
        return self._properties[device]

    def telemetry(self, device: int) -> Telemetry:
        return self._nvml.read(self._properties[device].uuid)

    def architecture(self, device: int) -> str:
        return self._architectures[device]

    def can_access_peer(self, device: int, peer: int) -> bool:
        cards = [check(cuda.cuDeviceGet(index)) for index in (device, peer)]
        return device != peer and bool(check(cuda.cuDeviceCanAccessPeer(*cards)))

    def device_of(self, pointer: int) -> int:
        try:
            return device_ordinal(pointer)
        except CudaError as error:
            detail = f"No visible card has memory at {pointer:#x}. Has the array been freed?"
            raise CudaError(error.code, detail, error.text) from None

    def context(self, device: int) -> NvidiaContext:
        return NvidiaContext(device, self._properties[device])

    def exchange_capture_mode(self, mode: CaptureMode) -> CaptureMode:
        wanted = cuda.CUstreamCaptureMode(mode)
        return CaptureMode(check(cuda.cuThreadExchangeStreamCaptureMode(wanted)))

    @functools.cached_property
    def _nvml(self) -> Nvml:
        nvml = Nvml()
        if nvml.problem is not None:
            message = f"The card's load, temperature and power are unknown: {nvml.problem}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return nvml
