"""As much of static mode as device code touches: describing an input. No program is built."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gpuwidget import dtypes

__all__ = ["data"]

_is_static = False


@dataclass(frozen=True)
class _Input:
    """The description of an input, as `data` makes it.

    Attributes
    ----------
    name : str
        Its name.
    shape : list of int
        The size of each axis, with -1 for one that is not known.
    dtype : numpy.dtype
        The type of its elements.
    """

    name: str
    shape: list[int]
    dtype: dtypes.DType

    @property
    def device(self) -> None:
        """None, with a warning, since it holds no data."""
        message = f"The static input {self.name!r} holds no data, so its device is None."
        warnings.warn(message, stacklevel=2)


def data(name: str, shape: Sequence[int | None], dtype: Any = None, lod_level: int = 0) -> _Input:
    """Describe an input. It holds no data, and no program is built.

    Parameters
    ----------
    name : str
        Its name.
    shape : sequence of int or None
        None stands for a size that is not known.
    dtype : numpy.dtype or str, optional
        By default float32.
    lod_level : int
        It is ignored.
    """
    sizes = [-1 if size is None else size for size in shape]
    return _Input(name, sizes, dtypes.float32 if dtype is None else dtypes.as_dtype(dtype))


def enable_static() -> None:
    """Make `in_dynamic_mode` false. Nothing else changes: tensors still run eagerly."""
    global _is_static
    _is_static = True


def disable_static() -> None:
    """Make `in_dynamic_mode` true again."""
    global _is_static
    _is_static = False


def in_dynamic_mode() -> bool:
    """Return True, unless `enable_static` was called more recently than `disable_static`."""
    return not _is_static
