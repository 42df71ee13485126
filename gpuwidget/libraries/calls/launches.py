"""Launching kernels."""

from __future__ import annotations

import ctypes
import itertools
import struct

from gpuwidget.drivers.contract import Dim3
from gpuwidget.drivers.virtual import LoadedKernel
from gpuwidget.errors import CudaError, Status
from gpuwidget.libraries.state import FailedLaunch, Runtime
from gpuwidget.libraries.table import call, put_word, require, words_at

_DIM3_BYTES = 12
_Dim3 = ctypes.c_uint32 * 3
_END, _BUFFER_POINTER, _BUFFER_SIZE = 0, 1, 2


def _dim3(address: int) -> Dim3:
    x, y, z = _Dim3.from_address(address)[:]
    return x, y, z


@call("cudaLaunchKernel", "cudaLaunchCooperativeKernel")
def launch_kernel(
    runtime: Runtime, stub: int, grid: int, block: int, values: int, shared_bytes: int, handle: int
) -> None:
    thread = runtime.thread
    thread.site, thread.chevrons = thread.chevrons or runtime.site, None
    sizes, cooperative = (_dim3(grid), _dim3(block)), "Coop" in thread.call
    launch(runtime, stub, *sizes, shared_bytes, handle, values, cooperative=cooperative)


@call("cuLaunchKernel", "cuLaunchCooperativeKernel")
def launch_function(runtime: Runtime, function: int, x: int, y: int, z: int, *rest: int) -> None:
    across, down, deep, shared_bytes, handle, values, extra = (*rest, 0)[:7]
    sizes, cooperative = ((x, y, z), (across, down, deep)), "Coop" in runtime.thread.call
    launch(runtime, function, *sizes, shared_bytes, handle, values, extra, cooperative)


@call("__cudaPushCallConfiguration", needs_device=False)
def push_configuration(runtime: Runtime, grid: int, block: int, nbytes: int, stream: int) -> None:
    sizes = ctypes.string_at(grid, _DIM3_BYTES), ctypes.string_at(block, _DIM3_BYTES)
    runtime.thread.configurations.append((*sizes, nbytes, stream, runtime.site))


@call("__cudaPopCallConfiguration", needs_device=False)
def pop_configuration(runtime: Runtime, grid: int, block: int, nbytes: int, stream: int) -> None:
    thread = runtime.thread
    if not thread.configurations:
        raise CudaError(Status.MISSING_CONFIGURATION, "A kernel is called with <<<grid, block>>>.")
    grid_sizes, block_sizes, shared_bytes, handle, thread.chevrons = thread.configurations.pop()
    ctypes.memmove(grid, grid_sizes, _DIM3_BYTES)
    ctypes.memmove(block, block_sizes, _DIM3_BYTES)
    put_word(nbytes, shared_bytes)
    put_word(stream, handle)


@call("__cudaGetKernel", "cudaGetKernel", "cudaGetFuncBySymbol", needs_device=False)
def get_kernel(runtime: Runtime, result: int, stub: int) -> None:
    """A kernel's handle is the address of its stub."""
    put_word(result, stub)


@call("__cudaLaunchKernel")
def launch_from_chevrons(runtime: Runtime, *arguments: int) -> None:
    """``<<<>>>`` has no result, so its failure waits to see whether the program asks."""
    try:
        launch_kernel(runtime, *arguments)
    except CudaError as error:
        if not runtime.caller.is_seen_to_exit:
            raise
        code = runtime.code_from(runtime.thread.call, error.code)
        failed = FailedLaunch(CudaError(code, error.detail), runtime.site, count=0)
        failed = runtime.failed_launches.setdefault((failed.site, code), failed)
        failed.count += 1
        runtime.thread.last_error = code
        if failed not in runtime.thread.unread_launches:
            runtime.thread.unread_launches.append(failed)


@call("cudaLaunchKernelExC", "cuLaunchKernelEx")
def launch_with_attributes(
    runtime: Runtime, address: int, function: int, values: int, extra: int = 0
) -> None:
    """The two APIs' configurations have the same bytes."""
    config, cooperative = runtime.struct("cudaLaunchConfig_t", address), False
    for index in range(config["numAttrs"]):
        attribute = runtime.struct("cudaLaunchAttribute", int(config["attrs"]), index)
        name = runtime.enums["cudaLaunchAttributeID"].get(attribute["id"])
        if name == "cudaLaunchAttributeCooperative":
            cooperative = bool(attribute["val"].tobytes()[0])
        require(name != "cudaLaunchAttributeClusterDimension", "The virtual GPU has no clusters.")
    sizes = config["gridDim"].item(), config["blockDim"].item()
    # The driver's size has half the width.
    shared_bytes = int(config["dynamicSmemBytes"]) % 2**32
    launch(
        runtime, function, *sizes, shared_bytes, int(config["stream"]), values, extra, cooperative
    )


def launch(
    runtime: Runtime,
    kernel: int,
    grid: Dim3,
    block: Dim3,
    shared_bytes: int,
    handle: int,
    values: int,
    extra: int = 0,
    cooperative: bool = False,
) -> None:
    stream = runtime.stream(handle)
    if stream.device is not runtime.device:
        raise CudaError(
            Status.INVALID_HANDLE,
            f"The stream belongs to device {stream.device.index}. Make that device current before "
            "the launch.",
        )
    loaded, function = runtime.code.function(kernel, stream.device.index)
    arguments = _arguments(function, values, extra)
    try:
        work = stream.context.prepare(loaded, grid, block, shared_bytes, arguments, cooperative)
    except CudaError:
        function.check_sizes(grid, block)
        raise
    _note_element_sizes(runtime, function, arguments)
    runtime.launch_sites.setdefault(work.name, set()).add(runtime.site)
    runtime.submit(stream, work)


def _arguments(function: LoadedKernel, values: int, extra: int) -> bytes:
    if not extra:
        return function.pack(words_at(values, len(function.kernel.parameter_sizes)))
    require(not values, "The arguments come as pointers or in `extra`, not both.")
    words = (words_at(extra + 8 * at, 1)[0] for at in itertools.count())
    options = {key: next(words) for key in iter(words.__next__, _END)}
    (nbytes,) = words_at(options.get(_BUFFER_SIZE, 0), 1)
    require(options.get(_BUFFER_POINTER), "`extra` has no CU_LAUNCH_PARAM_BUFFER_POINTER.")
    return ctypes.string_at(options[_BUFFER_POINTER], nbytes)


def _note_element_sizes(runtime: Runtime, function: LoadedKernel, arguments: bytes) -> None:
    signature = function.kernel.signature
    for parameter in signature.parameters if signature else ():
        if parameter.pointee is not None:
            (pointer,) = struct.unpack_from("Q", arguments, parameter.offset)
            if allocation := runtime.allocations.live.get(pointer):
                allocation.element_bytes = parameter.pointee.itemsize
