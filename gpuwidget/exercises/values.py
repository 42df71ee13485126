"""A case's arrays before the call, and what is wrong with them after it."""

from __future__ import annotations

import copy
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpuwidget import dtypes
from gpuwidget.dtypes import DType
from gpuwidget.exercises.case import Output
from gpuwidget.kernels.values import integer_range
from gpuwidget.tensors.tensor import Tensor

Garbage: TypeAlias = Literal["ordinary", "highest", "lowest"]
"""What an output holds at first. No value is both extremes, and no sum, product, maximum,
minimum or mask that takes them in comes out the same for both."""
EXTREMES: tuple[Garbage, ...] = ("highest", "lowest")


def starting_value(argument: Any, garbage: Garbage) -> Any:
    """What one trial may change does not reach the next."""
    if isinstance(argument, Tensor) and argument.is_cuda:
        return argument.clone()
    if not isinstance(argument, Output):
        return copy.copy(argument) if isinstance(argument, list | dict | set) else argument
    expected = argument.expected
    if argument.start is not None:
        return argument.start
    if garbage != "ordinary":
        return np.full_like(expected, _extremes(expected.dtype)[garbage == "highest"])
    if expected.dtype == np.bool_:
        return ~expected
    # Not NaN, which would look the same after the answer had added to it.
    return np.random.default_rng(0).integers(1000, 2000, expected.shape).astype(expected.dtype)


def _extremes(dtype: DType) -> tuple[float, float]:
    return (-np.inf, np.inf) if dtype in dtypes.FLOATS else integer_range(dtype)


def complaint(
    name: str, argument: Any, garbage: Garbage, before: NDArray[Any], after: NDArray[Any]
) -> str | None:
    """The extremes are tried only once the ordinary garbage has given the right result."""
    if not isinstance(argument, Output):
        if before.tobytes() == after.tobytes():
            return None
        return f"`{name}` is an input, but it was changed."
    expected = argument.expected
    is_wrong = ~_is_close(after, expected, argument.tolerance)
    if not is_wrong.any():
        return None
    first = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
    element = f"`{name}{''.join(f'[{index}]' for index in first)}`"
    others = f" {is_wrong.sum():,} of {is_wrong.size:,} elements are wrong." * (is_wrong.size > 1)
    if argument.start is None and garbage != "ordinary":
        return (
            f"{element} depends on what `{name}` held at the start. When that is "
            f"{before[first]!s}, it is {after[first]!s}, but should be {expected[first]!s}."
            f"{others}"
        )
    # A wrong bool cannot be told from one that was left alone.
    had_garbage = argument.start is None and expected.dtype != np.bool_
    if had_garbage and after[first] == before[first]:
        return f"{element} was never written.{others}"
    if had_garbage and _is_close(after, before + expected, argument.tolerance).all():
        return f"The result was added to the garbage that `{name}` held at the start."
    return f"{element} is {after[first]!s}, but should be {expected[first]!s}.{others}"


def first_wrong(argument: Any, before: NDArray[Any], after: NDArray[Any]) -> int:
    """The element that `complaint` is about, counted through all the axes."""
    if isinstance(argument, Output):
        return int(_is_close(after, argument.expected, argument.tolerance).argmin())
    old, new = (np.frombuffer(each.tobytes(), np.uint8) for each in (before, after))
    return int((old != new).argmax()) // after.itemsize


def _is_close(actual: NDArray[Any], expected: NDArray[Any], tolerance: float) -> NDArray[np.bool_]:
    if expected.dtype not in dtypes.FLOATS:
        return np.asarray(actual == expected)
    wanted = expected.astype(np.float64)
    sizes = np.abs(wanted[np.isfinite(wanted)])
    floor = tolerance * sizes.mean() if sizes.size else 0
    with np.errstate(invalid="ignore"):
        return np.isclose(actual.astype(np.float64), wanted, tolerance, floor, equal_nan=True)
