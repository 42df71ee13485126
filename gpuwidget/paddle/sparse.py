"""A sparse COO tensor, which holds its data and can become dense."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from gpuwidget.cuda.device_name import DeviceLike
from gpuwidget.paddle._places import Place
from gpuwidget.paddle._tensors import Tensor, to_tensor

__all__ = ["sparse_coo_tensor"]


class _SparseCoo:
    """A sparse tensor, as `sparse_coo_tensor` makes it. It has no arithmetic.

    Attributes
    ----------
    shape : list of int
        The size of each axis of the dense tensor.
    dtype : numpy.dtype
        The type of the values.
    place : Place
        Where they are.
    """

    def __init__(self, indices: Tensor, values: Tensor, shape: list[int]) -> None:
        self.shape = shape
        self.dtype = values.dtype
        self.place: Place = values.place
        self._indices, self._values = indices, values

    def is_sparse(self) -> bool:
        """Return True: it is sparse, and holds a list of coordinates."""
        return True

    is_sparse_coo = is_sparse

    def indices(self) -> Tensor:
        """Return the coordinates, with a row for each sparse axis and a column for each value."""
        return self._indices

    def values(self) -> Tensor:
        """Return the values that are stored."""
        return self._values

    def nnz(self) -> int:
        """Return how many values are stored."""
        return len(self._values)

    def to_dense(self) -> Tensor:
        """Return the dense tensor, made by way of the host. Values at one index are added."""
        dense = np.zeros(self.shape, self.dtype)
        np.add.at(dense, tuple(self._indices.numpy()), self._values.numpy())
        return to_tensor(dense, place=self.place)


def sparse_coo_tensor(
    indices: Any,
    values: Any,
    shape: Sequence[int] | None = None,
    dtype: Any = None,
    place: DeviceLike = None,
) -> _SparseCoo:
    """Make a sparse tensor from coordinates and values.

    Parameters
    ----------
    indices : array_like
        A row for each sparse axis, and a column for each value.
    values : array_like
        The values at those coordinates.
    shape : sequence of int, optional
        By default the smallest that holds them.
    dtype, place : optional
        As for `to_tensor`.

    Raises
    ------
    ValueError
        If the indices do not go with the values, or lie outside the shape.

    Examples
    --------
    >>> import gpuwidget.paddle as paddle
    >>> paddle.sparse.sparse_coo_tensor([[0, 1], [1, 0]], [5.0, 7.0]).to_dense().tolist()
    [[0.0, 5.0], [7.0, 0.0]]
    """
    positions, entries = np.asarray(indices, np.int64), to_tensor(values, dtype, place)
    if positions.ndim != 2 or [positions.shape[1]] != entries.shape[:1]:
        raise ValueError(
            f"Indices of shape {list(positions.shape)} do not go with values of shape "
            f"{entries.shape}. Give a row of indices for each axis, with one for each value."
        )
    least = [*(positions.max(axis=1, initial=-1) + 1).tolist(), *entries.shape[1:]]
    sizes = least if shape is None else list(shape)
    if len(sizes) != len(least) or np.any(np.less(sizes, least)) or np.any(positions < 0):
        raise ValueError(
            f"The indices do not lie inside the shape {sizes}. They must be 0 or more, and need "
            f"a shape of at least {least}."
        )
    return _SparseCoo(to_tensor(positions, place=place), entries, sizes)
