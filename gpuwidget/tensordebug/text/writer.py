"""An array as the text of one record."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuwidget import dtypes
from gpuwidget.tensordebug.text.digits import spell_values
from gpuwidget.tensordebug.text.names import TAG, check_name, spell_name

CHUNK_VALUES = 1 << 14

_DTYPE_NAMES = {dtype: name.upper() for name, dtype in dtypes.BY_NAME.items()}


def format_tensor(array: ArrayLike, name: str | None = None) -> str:
    """Return the ``[TensorDebug]`` text of a NumPy array, ending with a newline.

    Each value has the shortest digits that read back to the same bits.

    Parameters
    ----------
    array : array_like
        Of any shape and strides, in a dtype that tensors can have.
    name : str, optional
        Any text of up to 4,096 characters. It reads back unchanged.

    Raises
    ------
    TypeError
        If no tensor can have the dtype, or the name is not a string.
    ValueError
        If the name is too long.

    Examples
    --------
    >>> print(gw.format_tensor(np.array([1.5, 2.5]), name="x"), end="")
    [TensorDebug] name  : x
    [TensorDebug] dtype : FLOAT64
    [TensorDebug] shape : [2]
    [TensorDebug] numel : 2
    [TensorDebug] data  :
    [1.5, 2.5]
    """
    return "".join(format_chunks(array, name))


def format_chunks(array: ArrayLike, name: str | None = None) -> Iterator[str]:
    """The text of `format_tensor`, in pieces of at most `CHUNK_VALUES` values."""
    check_name(name)
    array = np.asarray(array)
    dtype = dtypes.as_dtype(array.dtype)
    header = (
        f"{TAG} dtype : {_DTYPE_NAMES[dtype]}\n"
        f"{TAG} shape : {list(array.shape)}\n"
        f"{TAG} numel : {array.size}\n"
        f"{TAG} data  :"
    )
    if name is not None:
        header = f"{TAG} name  : {spell_name(name)}\n{header}"

    if array.size == 0:
        yield f"{header} []\n"
    elif array.ndim == 0:
        yield f"{header} {_items(array.reshape(1), dtype, 1)}\n"
    elif array.size <= CHUNK_VALUES:
        yield f"{header}\n[{_items(array, dtype, array.ndim)}]\n"
    else:
        yield f"{header}\n"
        yield from _nested_list(array, dtype, array.ndim)
        yield "\n"


def _nested_list(part: NDArray[Any], dtype: dtypes.DType, rank: int) -> Iterator[str]:
    """The pieces of `part`, which has the last axes of an array with `rank` axes."""
    separator = ", " if part.ndim == 1 else ",\n" + " " * (rank - part.ndim + 1)
    step = CHUNK_VALUES // (part.size // len(part))
    for start in range(0, len(part), step or 1):
        yield separator if start else "["
        if step:
            yield _items(part[start : start + step], dtype, rank)
        else:
            yield from _nested_list(part[start], dtype, rank)
    yield "]"


def _items(part: NDArray[Any], dtype: dtypes.DType, rank: int) -> str:
    """What stands between the outer brackets of `part`."""
    text = spell_values(np.ascontiguousarray(part, dtype))[1:-1].replace(b",", b", ")
    for closed in range(part.ndim - 1, 0, -1):
        opened = b"[" * closed
        text = text.replace(b", " + opened, b",\n" + b" " * (rank - closed) + opened)
    return text.decode()
