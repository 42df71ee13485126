"""The virtual GPU's facts as CUDA's two APIs give them. What is not here is 0."""

from __future__ import annotations

from typing import NamedTuple

from gpuwidget.compiler.multiprocessors import A100
from gpuwidget.drivers.contract import DeviceProperties
from gpuwidget.drivers.virtual import can_reserve

PITCH_ALIGNMENT = 512

# clock64() counts nanoseconds.
CLOCK_KHZ = 1_000_000

ROW_ALIGNMENT = 32
"""Of the pitch of a texture."""
MAX_LINEAR_TEXELS = 2**28
# The largest arrays of compute capability 8.0, by what follows `maxTexture` or `maxSurface`.
_ARRAYS: dict[str, dict[str, int]] = {
    "2D": {"Width": 131072, "Height": 65536},
    "3D": {"Width": 16384, "Height": 16384, "Depth": 16384},
    "1DLayered": {"Width": 32768, "Layers": 2048},
    "2DLayered": {"Width": 32768, "Height": 32768, "Layers": 2048},
    "Cubemap": {"Width": 32768},
    "CubemapLayered": {"Width": 32768, "Layers": 2046},
}
SURFACE_LIMITS = {"1D": {"Width": 32768}, **_ARRAYS}
TEXTURE_LIMITS = {
    "1D": {"Width": 131072},
    "1DLinear": {"Width": MAX_LINEAR_TEXELS},
    "2DLinear": {"Width": 131072, "Height": 65000, "Pitch": 2**21 - ROW_ALIGNMENT},
    "2DGather": {"Width": 32768, "Height": 32768},
    "1DMipmapped": {"Width": 32768},
    "2DMipmapped": {"Width": 32768, "Height": 32768},
    **_ARRAYS,
}


class Fact(NamedTuple):
    field: str
    """In cudaDeviceProp."""
    attributes: tuple[str, ...]
    """Each element's name in cudaDeviceAttr, after ``cudaDevAttr``."""
    values: tuple[int, ...]


def facts(device: DeviceProperties, index: int) -> list[Fact]:
    def fact(field: str, value: int, attribute: str = "") -> Fact:
        return Fact(field, (attribute or field[0].upper() + field[1:],), (value,))

    return [
        Fact("maxThreadsDim", _axes("MaxBlockDim"), device.max_block_size),
        Fact("maxGridSize", _axes("MaxGridDim"), device.max_grid_size),
        fact("totalGlobalMem", device.total_memory),
        fact("totalConstMem", device.total_constant_memory, "TotalConstantMemory"),
        fact("major", device.major, "ComputeCapabilityMajor"),
        fact("minor", device.minor, "ComputeCapabilityMinor"),
        fact("multiProcessorCount", device.multi_processor_count),
        fact("warpSize", device.warp_size),
        fact("maxThreadsPerBlock", device.max_threads_per_block),
        fact("maxThreadsPerMultiProcessor", device.max_threads_per_multi_processor),
        fact(
            "maxBlocksPerMultiProcessor",
            A100.max_blocks,
            "MaxBlocksPerMultiprocessor",
        ),
        fact("sharedMemPerBlock", device.shared_memory_per_block, "MaxSharedMemoryPerBlock"),
        fact(
            "sharedMemPerBlockOptin",
            device.shared_memory_per_block_optin,
            "MaxSharedMemoryPerBlockOptin",
        ),
        fact(
            "sharedMemPerMultiprocessor",
            device.shared_memory_per_multiprocessor,
            "MaxSharedMemoryPerMultiprocessor",
        ),
        fact(
            "reservedSharedMemPerBlock", A100.reserved_shared_bytes, "ReservedSharedMemoryPerBlock"
        ),
        fact("regsPerBlock", device.regs_per_multiprocessor, "MaxRegistersPerBlock"),
        fact(
            "regsPerMultiprocessor", device.regs_per_multiprocessor, "MaxRegistersPerMultiprocessor"
        ),
        fact("l2CacheSize", device.L2_cache_size),
        fact("clockRate", CLOCK_KHZ),
        fact("memPitch", 2**31 - 1, "MaxPitch"),
        fact("textureAlignment", PITCH_ALIGNMENT),
        fact("texturePitchAlignment", ROW_ALIGNMENT),
        fact("surfaceAlignment", PITCH_ALIGNMENT),
        *_array_facts("Texture", TEXTURE_LIMITS),
        *_array_facts("Surface", SURFACE_LIMITS),
        fact("pciBusID", index, "PciBusId"),
        fact("integrated", device.is_integrated),
        fact("isMultiGpuBoard", device.is_multi_gpu_board),
        fact("asyncEngineCount", 2),
        fact("deviceOverlap", 1, "GpuOverlap"),
        *(fact(feature, 1) for feature in _FEATURES),
    ]


_FEATURES = (
    *("canMapHostMemory", "canUseHostPointerForRegisteredMem", "hostRegisterSupported"),
    *("unifiedAddressing", "managedMemory", "concurrentManagedAccess", "memoryPoolsSupported"),
    *("concurrentKernels", "streamPrioritiesSupported", "cooperativeLaunch"),
)


_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED = 102


def driver_only_facts() -> dict[int, int]:
    """By their numbers in CUdevice_attribute. The runtime has no names for them."""
    return {_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: can_reserve()}


def _array_facts(kind: str, limits: dict[str, dict[str, int]]) -> list[Fact]:
    return [
        Fact(
            f"max{kind}{shape.replace('Mipmapped', 'Mipmap')}",
            tuple(f"Max{kind}{shape}{axis}" for axis in sizes),
            (*sizes.values(),),
        )
        for shape, sizes in limits.items()
    ]


def _axes(attribute: str) -> tuple[str, ...]:
    return tuple(attribute + axis for axis in "XYZ")
