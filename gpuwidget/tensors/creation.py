"""The functions that make tensors. A shape is a list, a tuple or separate integers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gpuwidget import dtypes
from gpuwidget.cuda.device_name import Device, DeviceLike, tensor_device
from gpuwidget.cuda.dispatch import Dispatch
from gpuwidget.cuda.stream_choice import current_native
from gpuwidget.dtypes import DType
from gpuwidget.tensors import copies, dlpack, elementwise, foreign, layout, operands, random
from gpuwidget.tensors.arithmetic import as_element
from gpuwidget.tensors.conversion import default_dtype, view_of_data
from gpuwidget.tensors.node_arguments import allocate_clean, is_watched
from gpuwidget.tensors.tensor import Tensor
from gpuwidget.tensors.view import Sizes, allocate


def tensor(data: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a tensor that is a copy of some data.

    Parameters
    ----------
    data : array_like or Tensor
        The values.
    dtype : numpy.dtype or str, optional
        By default Python's floats give float32 and its integers int64. An array or a tensor keeps
        its dtype.
    device : gw.Device, str or int, optional
        By default `gw.get_default_device()`.

    Raises
    ------
    TypeError
        If a value is not a boolean or a real number of 64 bits, or no tensor can have the dtype.
    OverflowError
        If one of Python's integers does not fit in the dtype.
    OutOfMemoryError
        If the device has no room.

    Examples
    --------
    >>> x = gw.tensor([[1.0, 2.0], [3.0, 4.0]])
    >>> x.shape, x.dtype, x.device
    ((2, 2), dtype('float32'), Device('cuda:0'))
    """
    dtype = None if dtype is None else dtypes.as_dtype(dtype)
    place = tensor_device(device)
    source = data._view if isinstance(data, Tensor) else view_of_data(data, dtype)
    return Tensor._wrap(copies.clone(source, dtype, place))


def from_dlpack(array: Any) -> Tensor:
    """Make a tensor that shares the memory of another library's array.

    Parameters
    ----------
    array
        An array that has DLPack or the CUDA array interface, or a DLPack capsule. It can be on the
        CPU or a card or, after `emulate_cuda`, on the virtual GPU.

    Raises
    ------
    TypeError
        If it has neither protocol, or no tensor can have its dtype.
    BufferError
        If it is on another kind of device, or the capsule has been used already.

    Examples
    --------
    >>> array = np.zeros(3)
    >>> gw.from_dlpack(array)[1] = 5
    >>> array
    array([0., 5., 0.])
    """
    if isinstance(array, Tensor):
        return Tensor._wrap(array._view)
    if foreign.is_gpu_array(array):
        return Tensor._wrap(foreign.view_of_gpu_array(array))
    if hasattr(array, "__dlpack__"):
        return Tensor._wrap(dlpack.consume(foreign.capsule_of(array)))
    if type(array).__name__ == "PyCapsule":
        return Tensor._wrap(dlpack.consume(array))
    raise TypeError(
        f"A {type(array).__name__} does not support DLPack. Copy it with gw.tensor() instead."
    )


def empty(*sizes: Any, shape: Any = None, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a tensor whose values are not set. The inspector reports a kernel that uses them.

    Parameters
    ----------
    *sizes : int or sequence of int
        The shape, as in ``(2, 3)`` or ``([2, 3])``. A dtype and a device may follow a shape that is
        one argument.
    shape : sequence of int, optional
        The shape, by name.
    dtype : numpy.dtype or str, optional
        By default float32.
    device : gw.Device, str or int, optional
        By default `gw.get_default_device()`.
    """
    wanted = _read_arguments(sizes, shape, dtype, device)
    if (index := wanted[-1].index) is None:
        return Tensor._wrap(allocate(*wanted))
    dispatch = Dispatch(current_native(index))
    view = (
        allocate_clean(dispatch, *wanted) if is_watched(dispatch) else allocate(*wanted, dispatch)
    )
    if view.pointer:
        dispatch.context.mark_unset(view.pointer, view.nbytes)
    return Tensor._wrap(view)


def _blank(sizes: tuple[Any, ...], shape: Any, dtype: Any, device: DeviceLike) -> Tensor:
    return Tensor._wrap(allocate(*_read_arguments(sizes, shape, dtype, device)))


def zeros(*sizes: Any, shape: Any = None, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a tensor of zeros.

    Parameters
    ----------
    *sizes : int or sequence of int
        The shape, as in ``(2, 3)`` or ``([2, 3])``. A dtype and a device may follow a shape that is
        one argument.
    shape : sequence of int, optional
        The shape, by name.
    dtype : numpy.dtype or str, optional
        By default float32.
    device : gw.Device, str or int, optional
        By default `gw.get_default_device()`.

    Examples
    --------
    >>> gw.zeros(2, 3).shape
    (2, 3)
    >>> gw.zeros([2, 3], "int32").dtype
    dtype('int32')
    """
    return _blank(sizes, shape, dtype, device).fill_(0)


def ones(*sizes: Any, shape: Any = None, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a tensor of ones.

    Parameters
    ----------
    *sizes : int or sequence of int
        The shape, as in ``(2, 3)`` or ``([2, 3])``. A dtype and a device may follow a shape that is
        one argument.
    shape : sequence of int, optional
        The shape, by name.
    dtype : numpy.dtype or str, optional
        By default float32.
    device : gw.Device, str or int, optional
        By default `gw.get_default_device()`.
    """
    return _blank(sizes, shape, dtype, device).fill_(1)


def full(shape: Any, fill_value: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a tensor that has one value throughout.

    Parameters
    ----------
    shape : int or sequence of int
        The size of each axis.
    fill_value : array_like or Tensor
        The value. An array or a tensor is broadcast to the shape.
    dtype : numpy.dtype or str, optional
        By default the one that ``gw.tensor(fill_value)`` would have.
    device : gw.Device, str or int, optional
        By default `gw.get_default_device()`.

    Examples
    --------
    >>> gw.full(3, 0.5).tolist()
    [0.5, 0.5, 0.5]
    """
    if dtype is None and isinstance(fill_value, Tensor):
        dtype = fill_value.dtype
    elif dtype is None:
        dtype = default_dtype(np.asarray(fill_value).dtype, fill_value)
    return _blank((), shape, dtype, device).fill_(fill_value)


def empty_like(model: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a contiguous tensor like another, whose values are not set.

    Parameters
    ----------
    model : Tensor or numpy.ndarray
        It gives the shape.
    dtype : numpy.dtype or str, optional
        By default the model's.
    device : gw.Device, str or int, optional
        By default the model's or, for a NumPy array, `gw.get_default_device()`.

    Raises
    ------
    TypeError
        If the model is neither a tensor nor a NumPy array.
    """
    return empty(**_like(model, dtype, device))


def _like(model: Any, dtype: Any, device: DeviceLike) -> dict[str, Any]:
    if not isinstance(model, Tensor | np.ndarray):
        raise TypeError(f"Expected a tensor to copy the shape of, not a {type(model).__name__}.")
    if device is None and isinstance(model, Tensor):
        device = model._view.device
    return {
        "shape": model.shape,
        "dtype": model.dtype if dtype is None else dtype,
        "device": device,
    }


def zeros_like(model: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a tensor of zeros in the shape of `model`. The arguments are as for `empty_like`."""
    return empty_like(model, dtype, device).fill_(0)


def ones_like(model: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a tensor of ones in the shape of `model`. The arguments are as for `empty_like`."""
    return empty_like(model, dtype, device).fill_(1)


def full_like(model: Any, fill_value: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a tensor of `fill_value` in the shape of `model`. The rest is as for `empty_like`."""
    return empty_like(model, dtype, device).fill_(fill_value)


def arange(
    start: float,
    end: float | None = None,
    step: float = 1,
    dtype: Any = None,
    device: DeviceLike = None,
) -> Tensor:
    """Make a tensor of evenly spaced numbers, as `range` counts them.

    Parameters
    ----------
    start : int or float
        The first number. Without `end`, this is the end, and the first is 0.
    end : int or float, optional
        The numbers stop short of it.
    step : int or float
        The distance between them.
    dtype : numpy.dtype or str, optional
        By default int64 if those three are integers, and otherwise float32.
    device : gw.Device, str or int, optional
        By default `gw.get_default_device()`.

    Raises
    ------
    ValueError
        If the step is 0, or the count of numbers is not finite.

    Examples
    --------
    >>> gw.arange(0, 1, 0.25).tolist()
    [0.0, 0.25, 0.5, 0.75]
    """
    bounds: list[Any] = [0, start, step] if end is None else [start, end, step]
    is_integer = all(isinstance(each, int | np.integer) for each in bounds)
    first, last, step = map(int if is_integer else float, bounds)
    if step == 0 or not (is_integer or math.isfinite((last - first) / step)):
        raise ValueError(
            f"Cannot count from {first} to {last} in steps of {step}. Use finite numbers, and a "
            "step other than 0."
        )
    count = max(0, -((first - last) // step) if is_integer else math.ceil((last - first) / step))
    default = dtypes.int64 if is_integer else dtypes.float32
    dtype = default if dtype is None else dtypes.as_dtype(dtype)
    for extreme in (first, first + (count - 1) * step)[: 2 * bool(count)]:
        as_element(extreme, dtype)
    if dtype in dtypes.FLOATS:
        first, step = float(first), float(step)
    out = allocate((int(count),), dtype, tensor_device(device))
    if out.device.is_cuda:
        values = operands.progression(first, step)
        elementwise.apply(out.dispatch(), "copy", out, values, name="arange")
    elif isinstance(first, int):
        out.as_array()[...] = np.arange(count, dtype=np.uint64) * (step % 2**64) + first % 2**64
    else:
        with np.errstate(over="ignore"):
            out.as_array()[...] = first + np.arange(count) * step
    return Tensor._wrap(out)


def rand(*sizes: Any, shape: Any = None, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a tensor of uniform random values from 0 up to but not including 1.

    `manual_seed` makes them repeatable. Each replay of a graph draws new ones.

    Parameters
    ----------
    *sizes : int or sequence of int
        The shape, as in ``(2, 3)`` or ``([2, 3])``. A dtype and a device may follow a shape that is
        one argument.
    shape : sequence of int, optional
        The shape, by name.
    dtype : numpy.dtype or str, optional
        By default float32.
    device : gw.Device, str or int, optional
        By default `gw.get_default_device()`.

    Raises
    ------
    TypeError
        If the dtype is not a floating-point one.
    RuntimeError
        If another library's graph is being captured.
    """
    return Tensor._wrap(random.draw("Uniform", *_read_arguments(sizes, shape, dtype, device)))


def randn(*sizes: Any, shape: Any = None, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Make a tensor of random values from the standard normal distribution.

    `manual_seed` makes them repeatable. Each replay of a graph draws new ones.

    Parameters
    ----------
    *sizes : int or sequence of int
        The shape, as in ``(2, 3)`` or ``([2, 3])``. A dtype and a device may follow a shape that is
        one argument.
    shape : sequence of int, optional
        The shape, by name.
    dtype : numpy.dtype or str, optional
        By default float32.
    device : gw.Device, str or int, optional
        By default `gw.get_default_device()`.

    Raises
    ------
    TypeError
        If the dtype is not a floating-point one.
    RuntimeError
        If another library's graph is being captured.
    """
    return Tensor._wrap(random.draw("Normal", *_read_arguments(sizes, shape, dtype, device)))


def rand_like(model: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Do as `rand` does, in the shape of `model`. The arguments are as for `empty_like`."""
    return rand(**_like(model, dtype, device))


def randn_like(model: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Do as `randn` does, in the shape of `model`. The arguments are as for `empty_like`."""
    return randn(**_like(model, dtype, device))


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """Return the matrix product ``left @ right``, with NumPy's rules for vectors and batches.

    Either may also be a NumPy array or nested lists.

    Raises
    ------
    ValueError
        If the shapes do not fit.
    """
    if not isinstance(left, Tensor) and not isinstance(right, Tensor):
        left = tensor(left)
    return left @ right


def _read_arguments(
    sizes: tuple[Any, ...], shape: Any, dtype: Any, device: DeviceLike
) -> tuple[Sizes, DType, Device]:
    """PyTorch takes separate sizes. NumPy and Paddle take one shape, and then a dtype."""
    given = [*sizes] if shape is None else [shape, *sizes]
    if len(given) > 1 and isinstance(given[1], str | np.dtype | type | None):
        if len(given) > 3:
            raise TypeError(f"Expected a shape, a dtype and a device at most, not {given!r}.")
        dtype = dtype if given[1] is None else given[1]
        device = given[2] if len(given) == 3 else device
        del given[1:]
    element = dtypes.float32 if dtype is None else dtypes.as_dtype(dtype)
    return layout.as_shape(given), element, tensor_device(device)
