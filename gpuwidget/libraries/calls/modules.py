"""Registering and loading device code."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from gpuwidget.drivers.virtual import new_handle
from gpuwidget.errors import CompileError, CudaError, Status
from gpuwidget.libraries.code import Symbol, Symbols, Unit
from gpuwidget.libraries.images import check_fits, embedded_ptx, image_at, unit_of, wraps_plain_ptx
from gpuwidget.libraries.state import Runtime
from gpuwidget.libraries.table import (
    call,
    lasting,
    put_int,
    put_word,
    require,
    text_at,
)

_LAZY_LOADING = 2


@call("__cudaRegisterFatBinary", needs_device=False)
def register_binary(runtime: Runtime, wrapper: int) -> int:
    if runtime.caller.loads_libraries_for_cards:
        runtime.caller.note_binary(wrapper)
    else:
        _read_binary(runtime, wrapper)
    return wrapper


def _read_binary(runtime: Runtime, wrapper: int) -> None:
    image = image_at(wrapper)
    known = runtime.caller.unit_of(image, wrapper)
    if unit := known or ((ptx := embedded_ptx(image)) and Unit(ptx)):
        runtime.code.units[wrapper] = unit
        unit.images.append(image)


@call("__cudaRegisterFatBinaryEnd", needs_device=False)
def end_registration(runtime: Runtime) -> None:
    """Its code is loaded at first use."""


@call("__cudaUnregisterFatBinary", needs_device=False)
def unregister_binary(runtime: Runtime, binary: int) -> None:
    """Its kernels may still be running, but another library may now come at its addresses."""
    runtime.code.units.pop(binary, None)


@call("__cudaInitModule", needs_device=False)
def init_module(runtime: Runtime) -> int:
    return True


def _registered(runtime: Runtime, binary: int, symbol: int) -> Symbol:
    if runtime.caller.loads_libraries_for_cards and binary not in runtime.code.units:
        _read_binary(runtime, binary)
        if binary not in runtime.code.units:
            raise CudaError(
                Status.NO_BINARY_FOR_GPU,
                f"The kernel or variable {text_at(symbol)[:200]} is only machine code for cards, "
                "which the virtual GPU cannot run. If it is yours, build it again after "
                "gw.emulate_cuda(). Otherwise do that step on the CPU.",
            )
    if binary not in runtime.code.units:
        raise CompileError(
            f"{text_at(symbol)} comes from an object file or a library, whose device code the "
            "virtual GPU cannot read. Build it from its .cu file instead."
        )
    return Symbol(runtime.code.units[binary], text_at(symbol))


@call("__cudaRegisterFunction", needs_device=False)
def register_kernel(runtime: Runtime, binary: int, stub: int, symbol: int) -> None:
    """Each file that uses a template's instance registers the same stub."""
    known = runtime.code.kernels.get(stub)
    if known is None or known.unit not in runtime.code.units.values():
        _register(runtime, runtime.code.kernels, stub, binary, symbol)


@call("__cudaRegisterVar", needs_device=False)
def register_variable(runtime: Runtime, binary: int, shadow: int, symbol: int) -> None:
    _register(runtime, runtime.code.variables, shadow, binary, symbol)
    # Under Clang, the host uses a managed variable's shadow directly, so that is where it lives.
    if wraps_plain_ptx(binary):
        variable = _registered(runtime, binary, symbol)
        if variable.unit.is_managed(variable.name):
            runtime.code.add_managed_variable(variable, shadow)


def _register(runtime: Runtime, table: Symbols, address: int, binary: int, symbol: int) -> None:
    if runtime.caller.loads_libraries_for_cards:
        table.pop(address, None)
        table.unread[address] = partial(_registered, runtime, binary, symbol)
    else:
        table[address] = _registered(runtime, binary, symbol)


@call("__cudaRegisterManagedVar", needs_device=False)
def register_managed_variable(runtime: Runtime, binary: int, shadow: int, symbol: int) -> None:
    put_word(shadow, runtime.code.add_managed_variable(_registered(runtime, binary, symbol)))


def _load(runtime: Runtime, result: int, image: bytes) -> None:
    # A library, unlike a module, belongs to no context.
    device = runtime.device if "Module" in runtime.thread.call else runtime.current_device
    facts = runtime.driver.properties(device.index)
    check_fits(image, 10 * facts.major + facts.minor)
    unit = runtime.caller.unit_of(image) or unit_of(image)
    unit.images.append(image)
    try:
        runtime.code.module(unit, device.index)
    except CompileError as error:
        raise CudaError(Status.INVALID_PTX, str(error)) from None
    runtime.code.units[handle := new_handle()] = unit
    if "Module" in runtime.thread.call:
        runtime.own(handle, runtime.code.remove)
    put_word(result, handle)


@call("cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary")
@call("cuLibraryLoadData", "cudaLibraryLoadData")
def load(runtime: Runtime, result: int, image: int, *options: int) -> None:
    require(image, "The image is null.")
    _load(runtime, result, image_at(image))


@call("cuModuleLoad", "cuLibraryLoadFromFile", "cudaLibraryLoadFromFile")
def load_file(runtime: Runtime, result: int, path: int, *options: int) -> None:
    try:
        image = Path(text_at(path)).read_bytes()
    except OSError as error:
        raise CudaError(Status.FILE_NOT_FOUND, f"{error.filename}: {error.strerror}.") from None
    _load(runtime, result, image)


def _unit(runtime: Runtime, module: int) -> Unit:
    if module not in runtime.code.units:
        raise CudaError(
            Status.INVALID_HANDLE, f"The module {module:#x} was unloaded, or never made."
        )
    return runtime.code.units[module]


@call("cuModuleUnload", "cuLibraryUnload", "cudaLibraryUnload")
def unload(runtime: Runtime, module: int) -> None:
    _unit(runtime, module)
    runtime.code.remove(module)
    runtime.made.pop(module, None)


@call("cuModuleGetFunction", "cuLibraryGetKernel", "cudaLibraryGetKernel")
def get_function(runtime: Runtime, result: int, module: int, name: int) -> None:
    handle = runtime.code.handle_of(Symbol(_unit(runtime, module), text_at(name)))
    try:
        runtime.code.function(handle, runtime.current_device.index)
    except CudaError:
        del runtime.code.kernels[handle]
        raise
    put_word(result, handle)


@call("cuKernelGetFunction", "cuLibraryGetModule")
def get_same(runtime: Runtime, result: int, handle: int) -> None:
    """A kernel's handle is its function's, and a library's is its module's."""
    require(handle in runtime.code.kernels or handle in runtime.code.units)
    put_word(result, handle)


@call("cuModuleGetGlobal", "cuLibraryGetGlobal", "cudaLibraryGetGlobal")
def get_global(runtime: Runtime, pointer: int, nbytes: int, module: int, name: int) -> None:
    place = runtime.code.place(Symbol(_unit(runtime, module), text_at(name)), runtime.device.index)
    for result, value in zip((pointer, nbytes), place, strict=True):
        if result:
            put_word(result, value)


@call("cuFuncGetName", "cuKernelGetName", "cudaFuncGetName")
def get_name(runtime: Runtime, result: int, handle: int) -> None:
    require(handle in runtime.code.kernels, f"{handle:#x} is not a kernel.")
    put_word(result, lasting(runtime.code.kernels[handle].name))


@call("cuFuncGetParamInfo", "cuKernelGetParamInfo", "cudaFuncGetParamInfo")
def get_parameter(runtime: Runtime, handle: int, index: int, offset: int, size: int) -> int:
    kernel = runtime.code.function(handle, runtime.current_device.index)[1].kernel
    # Callers count the parameters by asking until this fails, so it is not explained.
    if index >= len(kernel.parameter_sizes):
        return Status.INVALID_VALUE
    put_word(offset, kernel.parameter_offsets[index])
    if size:
        put_word(size, kernel.parameter_sizes[index])
    return Status.SUCCESS


@call("cuModuleGetLoadingMode", needs_device=False)
def get_loading_mode(runtime: Runtime, result: int) -> None:
    put_int(result, _LAZY_LOADING)
