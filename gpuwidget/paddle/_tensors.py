"""Tensors with Paddle's attributes, and the functions that make them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Self

import gpuwidget as gw
from gpuwidget.cuda.device_name import DeviceLike
from gpuwidget.paddle._places import CUDAPinnedPlace, Device, Place, device_to_place


class Tensor(gw.Tensor):
    """A `gw.Tensor` with Paddle's attributes, so kernels and `gw.print_tensor` take it.

    Its dtypes promote as NumPy's do, and not as Paddle's.
    """

    __slots__ = ()

    @property
    def shape(self) -> list[int]:  # type: ignore[override]
        """The size of each axis, as a list."""
        return list(self._view.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return self.numel()

    @property
    def place(self) -> Place:
        """The `Place` that holds the values."""
        return CUDAPinnedPlace() if self.is_pinned() else device_to_place(self._view.device)

    @property
    def device(self) -> Device:  # type: ignore[override]
        """The device that holds the values, as a string such as ``"cuda:0"``."""
        return Device(self._view.device)

    def is_sparse(self) -> bool:
        """Return False, since it is dense."""
        return False

    def cuda(self, device_id: DeviceLike = None, blocking: bool = True) -> Self:
        """Do as `gw.Tensor.cuda` does for the GPU `device_id`, with `blocking` the other way up."""
        return super().cuda(device_id, not blocking)

    def copy_(self, source: Any, blocking: bool = True) -> Self:
        """Overwrite the elements with those of `source`, and return the tensor.

        ``blocking=False`` is the ``non_blocking=True`` of `gw.Tensor.copy_`.
        """
        return super().copy_(source, not blocking)

    cast = gw.Tensor.astype
    set_value = copy_
    transpose = gw.Tensor.permute


def adopt(tensor: gw.Tensor) -> Tensor:
    return Tensor._wrap(tensor._view)


def to_tensor(
    data: Any, dtype: Any = None, place: DeviceLike = None, stop_gradient: bool = True
) -> Tensor:
    """Make a tensor that is a copy of some data.

    Parameters
    ----------
    data : array_like or Tensor
        The values.
    dtype : numpy.dtype or str, optional
        By default as for `gw.tensor`.
    place : Place or str, optional
        By default the default device.
    stop_gradient : bool
        It must be True, since there is no autograd.

    Raises
    ------
    ValueError
        If `stop_gradient` is False.

    Examples
    --------
    >>> import gpuwidget.paddle as paddle
    >>> x = paddle.to_tensor([1.0, 2.0])
    >>> x.shape, x.place
    ([2], Place(gpu:0))
    """
    if not stop_gradient:
        raise ValueError("stop_gradient=False asks for autograd, which there is none of here.")
    tensor = adopt(gw.tensor(data, dtype, place))
    return tensor.pin_memory() if isinstance(place, CUDAPinnedPlace) else tensor


def full(shape: Any, fill_value: Any, dtype: Any = None, device: DeviceLike = None) -> Tensor:
    """Do as `gw.full` does, but with float32 as the default dtype, or bool for a bool."""
    default = gw.bool if isinstance(fill_value, bool) else gw.float32
    return adopt(gw.full(shape, fill_value, default if dtype is None else dtype, device))


def matmul(x: Tensor, y: Tensor, transpose_x: bool = False, transpose_y: bool = False) -> Tensor:
    """Return the matrix product ``x @ y``.

    Parameters
    ----------
    x, y : Tensor
        Vectors, matrices or batches of them.
    transpose_x, transpose_y : bool
        Whether to swap that tensor's last two axes first.

    Raises
    ------
    ValueError
        If the shapes do not fit.
    """
    return adopt((_swap_last(x) if transpose_x else x) @ (_swap_last(y) if transpose_y else y))


def _swap_last(tensor: Tensor) -> Tensor:
    axes = [*range(tensor.ndim)]
    return tensor.permute(axes[:-2] + axes[-2:][::-1])


def spelt_for_paddle(make: Callable[..., gw.Tensor]) -> Callable[..., Tensor]:
    """`make`, also taking `shape` and `x` by name, and a `name` that means nothing here."""

    @functools.wraps(make)
    def spelling(*arguments: Any, name: str | None = None, **named: Any) -> Tensor:
        first = [named.pop(key) for key in ("shape", "x") if key in named]
        return adopt(make(*first, *arguments, **named))

    summary = (make.__doc__ or "").partition("\n")[0]
    spelling.__doc__ = (
        f"{summary}\n\nThis is `gw.{make.__name__}`, but it gives Paddle's `Tensor`. It also takes "
        "its first\nargument as ``shape`` or ``x``, and ignores a ``name``."
    )
    return spelling
