"""The memory behind a kernel's pointer parameters, for one launch."""

from __future__ import annotations

import ctypes
import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuwidget import dtypes
from gpuwidget.compiler.signature import Parameter
from gpuwidget.cuda.device_name import CUDA_DEVICES
from gpuwidget.cuda.dispatch import Dispatch
from gpuwidget.cuda.native_stream import NativeStream
from gpuwidget.cuda.streams import Stream
from gpuwidget.dtypes import DType
from gpuwidget.errors import CudaError, Status
from gpuwidget.kernels.values import Mismatch, describe, is_opaque, leaves, same_layout
from gpuwidget.tensors import copies, foreign
from gpuwidget.tensors.node_arguments import Argument, Use, is_watched
from gpuwidget.tensors.tensor import Tensor
from gpuwidget.tensors.view import View, allocate, view_of_array


@dataclass
class _Staged:
    array: NDArray[Any]
    copy: View
    writer: Parameter | None = None


class Pointers:
    __slots__ = ("_dispatch", "_staged", "arguments", "uses")

    def __init__(self, dispatch: Dispatch) -> None:
        self.uses: list[object] = []
        self.arguments: list[Argument] | None = [] if is_watched(dispatch) else None
        """The tensors so far, if a graph watches its nodes."""
        self._dispatch = dispatch
        self._staged: list[_Staged] = []

    def address(self, parameter: Parameter, value: Any) -> int:
        if isinstance(value, Tensor):
            view = value._view
        elif isinstance(value, np.ndarray):
            return self._stage(parameter, value)
        elif value is None:
            return 0
        elif isinstance(value, ctypes.c_void_p):
            return value.value or 0
        elif foreign.is_gpu_array(value):
            self._check_device(parameter, foreign.device_of(value))
            view = foreign.view_of_gpu_array(value, self._dispatch.stream)
        elif hasattr(value, "__dlpack__"):
            raise self._elsewhere(parameter, None)
        else:
            raise Mismatch(
                TypeError,
                parameter,
                f"needs a tensor or a NumPy array, not {describe(value)}. Check the order of the "
                "arguments. For a raw address, pass ctypes.c_void_p(address).",
            )
        if parameter.pointee is not view.dtype:
            _check_elements(parameter, view.dtype)
        if not view.is_contiguous:
            raise Mismatch(
                ValueError,
                parameter,
                f"needs contiguous memory, but the tensor is a view with strides "
                f"{list(view.strides)}. Pass its .contiguous().",
            )
        if view.device.index is None and copies.is_pinned(view):
            pointer = self._dispatch.context.device_pointer(view.pointer)
            view = replace(view, pointer=pointer, device=CUDA_DEVICES[self._dispatch.device])
        self._check_device(parameter, view.device.index)
        self.uses.append(view.owner)
        self._note(parameter, view)
        return view.pointer

    def copy_back(self, kernel: str) -> None:
        """Wait for the launch, and update the NumPy arrays that it may have written."""
        written = [(each, each.writer) for each in self._staged if each.writer is not None]
        if not written:
            return
        with Stream._wrap(self._dispatch.stream):
            results = [copies.to_array(each.copy, kernel) for each, _ in written]
        refused = None
        for (staged, writer), result in zip(written, results, strict=True):
            array = staged.array
            if array.flags.writeable:
                array[...] = result.view(array.dtype).reshape(array.shape)
            elif result.tobytes() != array.tobytes():
                refused = writer
        if refused is not None:
            problem = "was written by the kernel, but the array is read-only. Pass a .copy() of it."
            raise Mismatch(ValueError, refused, problem)

    def _note(self, parameter: Parameter, view: View) -> None:
        if self.arguments is not None:
            use = Use.READ if parameter.points_to_const else Use.UPDATE
            self.arguments.append(Argument(parameter.name, view, use))

    def _check_device(self, parameter: Parameter, device: int | None) -> None:
        if device != self._dispatch.device:
            raise self._elsewhere(parameter, device)

    def _elsewhere(self, parameter: Parameter, device: int | None) -> Mismatch:
        wanted = self._dispatch.device
        place = "the CPU" if device is None else f"cuda:{device}"
        return Mismatch(
            ValueError,
            parameter,
            f"needs memory on cuda:{wanted}, where the kernel runs, but the tensor is on "
            f"{place}. Move it with .to('cuda:{wanted}').",
        )

    def _stage(self, parameter: Parameter, array: NDArray[Any]) -> int:
        _check_elements(parameter, array.dtype)
        if self._dispatch.capture is not None and not parameter.points_to_const:
            raise CudaError(
                Status.CAPTURE_UNSUPPORTED,
                f"The NumPy array for '{parameter.name}' would have to be copied back, and a "
                "graph capture cannot wait for that. Pass a tensor. The capture is unharmed.",
            )
        staged = self._find_staged(parameter, array)
        if staged is None:
            data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            if self._dispatch.context.is_pinned(data.ctypes.data):
                # It would be read when the stream gets there, and not at the launch.
                data = data.copy()
            device = CUDA_DEVICES[self._dispatch.device]
            with Stream._wrap(self._dispatch.stream):
                staged = _Staged(array, allocate(data.shape, dtypes.uint8, device))
                copies.copy(staged.copy, view_of_array(data), non_blocking=True)
            self._staged.append(staged)
            self.uses.append(staged.copy.owner)
        if not parameter.points_to_const:
            staged.writer = parameter
        if array.dtype in dtypes.FLOATS:
            self._note(parameter, replace(staged.copy, dtype=array.dtype, shape=(array.size,)))
        return staged.copy.pointer

    def _find_staged(self, parameter: Parameter, array: NDArray[Any]) -> _Staged | None:
        """The same array passed twice is one buffer, as it would be in C."""
        for other in self._staged:
            if other.array.__array_interface__ == array.__array_interface__:
                return other
            both_written = other.writer is not None and not parameter.points_to_const
            if both_written and np.shares_memory(other.array, array):
                raise Mismatch(
                    ValueError,
                    parameter,
                    "got a NumPy array that partly overlaps another argument, so the two cannot "
                    "both be copied back. Pass slices of one tensor instead.",
                )
        return None


def _check_elements(parameter: Parameter, dtype: DType) -> None:
    pointee = parameter.pointee
    if dtype.hasobject or not dtype.isnative:
        problem = f"cannot take elements of {dtype}. Convert them to a native number type."
    elif pointee is None or _fits(pointee, dtype) or _is_bytes(parameter, dtype):
        return
    elif (number := _only_number(pointee)) is not None:
        problem = f"needs {number.name} elements, not {dtype}. Convert with .astype('{number}')."
    else:
        problem = f"needs a NumPy array of {pointee}, or a tensor of its uint8 bytes, not {dtype}."
    raise Mismatch(TypeError, parameter, problem)


@functools.lru_cache(maxsize=1024)
def _fits(pointee: DType, dtype: DType) -> bool:
    if dtype.fields is not None:
        return same_layout(pointee, dtype)
    number = _only_number(pointee)
    if number is None:
        return dtype == dtypes.uint8 or (is_opaque(pointee) and pointee.itemsize == dtype.itemsize)
    # A complex number is a pair of floats, as float2 and cuFloatComplex are.
    is_pair = dtype.kind == "c" and pointee.itemsize == dtype.itemsize and number.kind == "f"
    return dtype == number or (is_pair and 2 * number.itemsize == dtype.itemsize)


def _is_bytes(parameter: Parameter, dtype: DType) -> bool:
    """Plain char is text or raw bytes, of either sign."""
    is_char = parameter.type_name.removeprefix("const ") == "char *"
    return is_char and (dtype == dtypes.uint8 or dtype.kind == "S")


def _only_number(layout: DType) -> DType | None:
    """The number that a type such as float4 is made of, if it is made of one kind."""
    kinds = {kind for _, kind, _ in leaves(layout)}
    return kinds.pop() if len(kinds) == 1 and not any(map(is_opaque, kinds)) else None


def first_device(arguments: tuple[Any, ...]) -> int | None:
    """The device of the first argument that is on one."""
    for value in arguments:
        if isinstance(value, Tensor):
            if value._view.device.index is not None:
                return value._view.device.index
        elif not isinstance(value, int | float) and foreign.is_gpu_array(value):
            return foreign.device_of(value)
    return None


def library_stream(arguments: tuple[Any, ...], device: int) -> NativeStream | None:
    """The current stream of the first array's library.

    A tensor of ours on a device rules that out, unless the library is capturing the stream.
    """
    stream, has_ours = None, False
    for value in arguments:
        if isinstance(value, Tensor):
            has_ours |= value._view.device.index is not None
        elif stream is None and not isinstance(value, int | float) and foreign.is_gpu_array(value):
            stream = foreign.library_stream(value, device)
    return stream if stream is not None and (not has_ours or stream.is_capturing()) else None
