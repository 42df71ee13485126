"""Choosing, describing, configuring and resetting devices."""

from __future__ import annotations

import uuid

from gpuwidget.drivers.virtual import DEFAULT_PENDING_LIMIT
from gpuwidget.errors import CudaError, Status
from gpuwidget.libraries.calls.memory import release
from gpuwidget.libraries.properties import driver_only_facts, facts
from gpuwidget.libraries.state import Device, Runtime
from gpuwidget.libraries.table import call, put_int, put_text, put_word, require
from gpuwidget.ptx import DEFAULT_STACK_LIMIT, MAX_LOCAL_BYTES

_MAP_HOST_FLAG = 8
_ALL_FLAGS = 0xFF
# A card's defaults. Only those of the stack, the heap and pending launches have an effect here.
_LIMITS = {
    "cudaLimitStackSize": DEFAULT_STACK_LIMIT,
    "cudaLimitPrintfFifoSize": 2**20,
    "cudaLimitMallocHeapSize": 8 * 2**20,
    "cudaLimitDevRuntimeSyncDepth": 2,
    "cudaLimitDevRuntimePendingLaunchCount": DEFAULT_PENDING_LIMIT,
    "cudaLimitMaxL2FetchGranularity": 64,
    "cudaLimitPersistingL2CacheSize": 0,
}


@call("cudaGetDeviceCount", "cuDeviceGetCount", needs_device=False)
def get_device_count(runtime: Runtime, result: int) -> None:
    put_int(result, len(runtime.devices))


@call("cudaGetDevice", needs_device=False)
def get_device(runtime: Runtime, result: int) -> None:
    put_int(result, runtime.current_device.index)


@call("cudaSetDevice", needs_device=False)
def set_device(runtime: Runtime, index: int) -> None:
    runtime.use_primary_context(runtime.device_at(index))


@call("cudaInitDevice")
def init_device(runtime: Runtime, index: int, device_flags: int, flags: int) -> None:
    runtime.device_at(index)


@call("cudaChooseDevice", needs_device=False)
def choose_device(runtime: Runtime, result: int, wanted: int) -> None:
    """All are alike."""
    put_int(result, 0)


@call("cudaGetDeviceProperties", needs_device=False)
def get_device_properties(runtime: Runtime, result: int, index: int) -> None:
    device = runtime.driver.properties(runtime.device_at(index).index)
    properties = runtime.struct("cudaDeviceProp", result, clear=True)
    properties["name"][: len(device.name)] = list(device.name.encode())
    properties["uuid"]["bytes"].view("u1")[:] = list(_uuid(runtime, index))
    for field, _, values in facts(device, index):
        # Each release of CUDA drops a few.
        if field in properties.dtype.names:
            properties[field] = values if len(values) > 1 else values[0]


@call("DeviceGetAttribute", needs_device=False)
def get_attribute(runtime: Runtime, result: int, attribute: int, index: int) -> None:
    device = runtime.driver.properties(runtime.device_at(index).index)
    name = runtime.enums["cudaDeviceAttr"].get(attribute, "").removeprefix("cudaDevAttr")
    # The two APIs number them alike, but the driver has more.
    require(
        name or attribute in runtime.enums["CUdevice_attribute"], f"{attribute} is no attribute."
    )
    known = (zip(each.attributes, each.values, strict=True) for each in facts(device, index))
    named = (value for pairs in known for key, value in pairs if key == name)
    put_int(result, next(named, driver_only_facts().get(attribute, 0)))


@call("DeviceGetPCIBusId", needs_device=False)
def get_bus_id(runtime: Runtime, result: int, length: int, index: int) -> None:
    put_text(result, length, bus_id(runtime.device_at(index).index))


def bus_id(index: int) -> str:
    return f"0000:{index:02X}:00.0"


@call("cuDeviceGet", needs_device=False)
def get_handle(runtime: Runtime, result: int, index: int) -> None:
    put_int(result, runtime.device_at(index).index)


@call("cuDeviceGetName", needs_device=False)
def get_name(runtime: Runtime, result: int, length: int, index: int) -> None:
    put_text(result, length, runtime.driver.properties(index).name)


def _uuid(runtime: Runtime, index: int) -> bytes:
    return uuid.UUID(runtime.driver.properties(index).uuid[-36:]).bytes


@call("cuDeviceGetUuid", needs_device=False)
def get_uuid(runtime: Runtime, result: int, index: int) -> None:
    runtime.struct("CUuuid", result)["bytes"].view("u1")[:] = list(_uuid(runtime, index))


@call("cuDeviceTotalMem", needs_device=False)
def get_total_memory(runtime: Runtime, result: int, index: int) -> None:
    put_word(result, runtime.driver.properties(index).total_memory)


@call("cuDeviceComputeCapability", needs_device=False)
def get_capability(runtime: Runtime, major: int, minor: int, index: int) -> None:
    put_int(major, runtime.driver.properties(index).major)
    put_int(minor, runtime.driver.properties(index).minor)


@call("DriverGetVersion", needs_device=False)
def get_driver_version(runtime: Runtime, result: int) -> None:
    major, minor = runtime.driver.version()
    put_int(result, max(1000 * major + 10 * minor, runtime.api.release))


@call("cudaRuntimeGetVersion", needs_device=False)
def get_runtime_version(runtime: Runtime, result: int) -> None:
    put_int(result, runtime.api.release)


@call(
    "cudaDeviceSynchronize",
    "cudaThreadSynchronize",
    "cuCtxSynchronize",
    "cudaExecutionCtxSynchronize",
)
def synchronize(runtime: Runtime, context: int = 0) -> None:
    (runtime.contexts[context] if context else runtime.device).context.synchronize()
    runtime.caller.flush_printed()


@call("cudaDeviceReset", "cudaThreadExit", needs_device=False)
def reset(runtime: Runtime) -> None:
    reset_device(runtime, runtime.current_device)


def reset_device(runtime: Runtime, device: Device) -> None:
    """Only what came through these libraries goes, so a notebook keeps its tensors."""
    device.context.scheduler.wait_for_all()
    runtime.caller.flush_printed()
    runtime.note_unnoticed_fault(device)
    for allocation in list(runtime.allocations.live.values()):
        if allocation.context == runtime.primary_contexts[device.index]:
            release(runtime, allocation)
    runtime.destroy_objects_of(runtime.primary_contexts[device.index])
    runtime.code.reset(device.index)
    device.fault = device.flags = runtime.thread.last_error = 0
    device.settings.clear()
    _apply_limits(runtime)
    device.peers.clear()
    runtime.launch_sites.clear()


@call("cudaSetDeviceFlags", "cuCtxSetFlags")
def set_flags(runtime: Runtime, flags: int) -> None:
    require(flags <= _ALL_FLAGS, f"{flags:#x} is not a set of device flags.")
    runtime.device.flags = flags


@call("cudaGetDeviceFlags", "cuCtxGetFlags")
def get_flags(runtime: Runtime, result: int) -> None:
    put_int(result, runtime.device.flags | _MAP_HOST_FLAG)


def _limit_name(runtime: Runtime, limit: int) -> str:
    name = runtime.enums["cudaLimit"].get(limit, "")
    if name not in _LIMITS:
        raise CudaError(Status.UNSUPPORTED_LIMIT)
    return name


@call("cudaDeviceSetLimit", "cudaThreadSetLimit", "cuCtxSetLimit")
def set_limit(runtime: Runtime, limit: int, value: int) -> None:
    name = _limit_name(runtime, limit)
    require(
        name != "cudaLimitStackSize" or value <= MAX_LOCAL_BYTES,
        f"A thread's stack can have {MAX_LOCAL_BYTES} bytes at most, not {value}.",
    )
    runtime.device.settings[name] = value
    _apply_limits(runtime)


def _apply_limits(runtime: Runtime) -> None:
    """The devices share one engine, which gets the largest stack and heap."""

    def largest(name: str) -> int:
        return max(device.settings.get(name, _LIMITS[name]) for device in runtime.devices)

    runtime.space.stack_limit = largest("cudaLimitStackSize")
    runtime.space.heap.limit_bytes = largest("cudaLimitMallocHeapSize")
    for device in runtime.devices:
        limit = (_LIMITS | device.settings)["cudaLimitDevRuntimePendingLaunchCount"]
        device.context.functions.pending_limit = limit


@call("cudaDeviceGetLimit", "cudaThreadGetLimit", "cuCtxGetLimit")
def get_limit(runtime: Runtime, result: int, limit: int) -> None:
    name = _limit_name(runtime, limit)
    put_word(result, runtime.device.settings.get(name, _LIMITS[name]))


@call("cudaDeviceSetCacheConfig", "cudaThreadSetCacheConfig", "cuCtxSetCacheConfig")
def set_cache_config(runtime: Runtime, config: int) -> None:
    require(config in runtime.enums["cudaFuncCache"])
    runtime.device.settings["cache"] = config


@call("cudaDeviceGetCacheConfig", "cudaThreadGetCacheConfig", "cuCtxGetCacheConfig")
def get_cache_config(runtime: Runtime, result: int) -> None:
    put_int(result, runtime.device.settings.get("cache", 0))


@call("cudaDeviceGetSharedMemConfig")
def get_bank_size(runtime: Runtime, result: int) -> None:
    put_int(result, runtime.constant("cudaSharedMemBankSizeFourByte"))


@call("cudaDeviceSetSharedMemConfig", "CtxResetPersistingL2Cache")
def tune_caches(runtime: Runtime, *preferences: int) -> None:
    """These change a card's speed at most."""


@call("ProfilerStart", "ProfilerStop")
def set_profiling(runtime: Runtime) -> None:
    runtime.device.context.set_profiling(runtime.thread.call.endswith("Start"))


@call("DeviceCanAccessPeer", needs_device=False)
def can_access_peer(runtime: Runtime, result: int, index: int, peer: int) -> None:
    put_int(result, runtime.driver.can_access_peer(index, peer))
