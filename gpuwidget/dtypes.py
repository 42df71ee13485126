"""The element types of tensors. Each is a NumPy dtype, so it also equals its name."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any]

float16: DType = np.dtype(np.float16)
float32: DType = np.dtype(np.float32)
float64: DType = np.dtype(np.float64)
int8: DType = np.dtype(np.int8)
int16: DType = np.dtype(np.int16)
int32: DType = np.dtype(np.int32)
int64: DType = np.dtype(np.int64)
uint8: DType = np.dtype(np.uint8)
uint16: DType = np.dtype(np.uint16)
uint32: DType = np.dtype(np.uint32)
uint64: DType = np.dtype(np.uint64)
bool_: DType = np.dtype(np.bool_)

INTEGERS = (int8, int16, int32, int64, uint8, uint16, uint32, uint64)

# These are made at first use, since ml_dtypes takes longer to load than NumPy does.
bfloat16: DType
FLOATS: tuple[DType, ...]
BY_NAME: dict[str, DType]


@functools.cache
def _supported() -> dict[DType, DType]:
    global bfloat16, FLOATS, BY_NAME
    import ml_dtypes

    bfloat16 = np.dtype(ml_dtypes.bfloat16)
    FLOATS = (float16, bfloat16, float32, float64)
    BY_NAME = {dtype.name: dtype for dtype in (*FLOATS, *INTEGERS, bool_)}
    return {dtype: dtype for dtype in BY_NAME.values()}


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in ("bfloat16", "FLOATS", "BY_NAME"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        _supported()
        return globals()[name]


def as_dtype(spelling: Any) -> DType:
    """The supported dtype that a name, a NumPy dtype or a scalar type stands for."""
    try:
        return _supported()[np.dtype(spelling).newbyteorder("=")]
    except (KeyError, TypeError):
        raise TypeError(
            f"Tensors cannot have dtype {spelling!r}. Use one of {', '.join(BY_NAME)}."
        ) from None
