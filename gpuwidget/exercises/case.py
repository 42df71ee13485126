"""One trial of an answer, as a teacher writes it.

A case that no answer could pass is refused here, so that it never marks a student wrong.
"""

from __future__ import annotations

import ctypes
import dataclasses
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpuwidget import drivers, dtypes
from gpuwidget.cuda.device_name import current
from gpuwidget.drivers.launch_limits import LaunchLimits
from gpuwidget.errors import CudaError
from gpuwidget.exercises.budgets import OF_THREADS, read_budgets
from gpuwidget.inspector.picture_extraction import MAX_ARRAYS, MAX_ELEMENTS
from gpuwidget.kernels.configuration import read_configuration
from gpuwidget.tensors import foreign
from gpuwidget.tensors.tensor import Tensor

_LOOSE_TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2}
_ALIKE = "Make them alike, since one answer must fit both."
_VALUES = (
    *(int, float, np.integer, np.floating, np.bool_, dtypes.bfloat16.type),
    *(tuple, Mapping, np.void, ctypes.Structure, ctypes.Union, bytes),
)


class Output:
    """An argument that the answer must fill, and what it should then hold.

    Parameters
    ----------
    expected : array_like
        The right result. It also gives the argument its shape and dtype, so mind that NumPy's
        defaults are 64-bit.
    start : array_like, optional
        What it holds beforehand, such as 0. The default is garbage.
    tolerance : float, optional
        How far a float may be off, relative to its own size plus the average size. The default is
        1e-4, or 0.004 for float16 and 0.03 for bfloat16.

    Raises
    ------
    TypeError
        If no tensor can have the dtype.
    ValueError
        If `start` does not broadcast to the shape, or the tolerance is not a number from 0 up.

    Attributes
    ----------
    expected : numpy.ndarray
        A copy of the right result, with at least one axis.
    start : numpy.ndarray or None
        What it holds beforehand, in the same shape and dtype.
    tolerance : float
        The tolerance that applies.
    """

    def __init__(
        self, expected: ArrayLike, *, start: ArrayLike | None = None, tolerance: float | None = None
    ) -> None:
        self.expected = np.atleast_1d(_own_copy(expected, "The expected value of an Output"))
        self.start = None if start is None else _spread(start, self.expected)
        usual = _LOOSE_TOLERANCES.get(self.expected.dtype.name, 1e-4)
        self.tolerance = usual if tolerance is None else tolerance
        if not (isinstance(self.tolerance, numbers.Real) and 0 <= self.tolerance < np.inf):
            raise ValueError(f"An Output has tolerance={tolerance!r}. Give a number from 0 up.")


_POINTERS = Output, np.ndarray, Tensor, ctypes.c_void_p, type(None)


class Case:
    """One launch or call that an answer must get right.

    Parameters
    ----------
    *arguments
        What the answer is given, with at least one `Output`. Outputs and NumPy arrays arrive as
        tensors, and the answer must not change those arrays. The rest arrive as they are.
    grid, block : int or tuple of int, optional
        The launch. Without them, the answer is a Python function.
    shared_bytes : int
        The launch's dynamic shared memory.
    at_most, at_least : dict, optional
        Budgets, such as ``{"sectors_per_request": 4}``. A key is a name in `Counters`,
        ``sectors_per_request``, ``wavefronts_per_request`` or ``idle_lanes``. A kernel also has
        ``reads_per_thread`` and ``writes_per_thread``. A function also has ``host_copies``,
        ``submissions``, ``uncaptured``, ``graphs``, ``streams`` and ``overlap``.

    Raises
    ------
    TypeError
        If there is no `Output`, only one of `grid` and `block`, or an argument that no kernel
        takes.
    ValueError
        If the device would refuse the launch, or a budget is unknown or cannot be met.

    Attributes
    ----------
    arguments : tuple
        The arguments, with copies of the NumPy arrays.
    grid : int or tuple of int or None
        As it was given.
    block : int or tuple of int or None
        As it was given.
    shared_bytes : int
        As it was given.
    """

    def __init__(
        self,
        *arguments: Any,
        grid: int | Sequence[int] | None = None,
        block: int | Sequence[int] | None = None,
        shared_bytes: int = 0,
        at_most: Mapping[str, float] | None = None,
        at_least: Mapping[str, float] | None = None,
    ) -> None:
        if (grid is None) != (block is None):
            raise TypeError(
                f"A case has grid={grid} and block={block}. Give both for a kernel, or neither "
                "for a Python function."
            )
        if not any(isinstance(each, Output) for each in arguments):
            raise TypeError(
                "A case has nothing to check. Wrap the expected result: Case(Output(2 * x), x)."
            )
        self.arguments = tuple(
            _own_copy(each, f"Argument {position} of a case")
            if isinstance(each, np.ndarray)
            else _as_ours(each)
            for position, each in enumerate(arguments, 1)
        )
        self.grid, self.block, self.shared_bytes = grid, block, shared_bytes
        self._budgets = read_budgets(at_most, at_least, is_kernel=grid is not None)
        if grid is not None:
            self._check_launch()
            self._check_kernel_arguments()
            self._check_that_threads_can_be_counted()
        elif shared_bytes:
            raise TypeError(
                f"A case has shared_bytes={shared_bytes!r}, but no launch. Give grid and block too."
            )

    @property
    def _arrays(self) -> dict[int, NDArray[Any]]:
        """By position, those that arrive as tensors."""
        values = (each.expected if isinstance(each, Output) else each for each in self.arguments)
        return {at: each for at, each in enumerate(values) if isinstance(each, np.ndarray)}

    def _check_launch(self) -> None:
        launch = read_configuration("a case", (self.grid, self.block, None, self.shared_bytes))
        device = drivers.get_driver().properties(current.index)
        limits = LaunchLimits("A case", device, device.max_threads_per_block, 0)
        try:
            limits.check(launch.grid, launch.block, launch.shared_bytes)
        except CudaError as error:
            raise ValueError(error.detail) from None

    def _check_kernel_arguments(self) -> None:
        for position, each in enumerate(self.arguments, 1):
            if not (
                _is_pointer(each)
                or isinstance(each, _VALUES)
                or (isinstance(each, str) and len(each) == 1)
                or dataclasses.is_dataclass(each)
            ):
                raise TypeError(
                    f"Argument {position} of a case is a {type(each).__name__}, which no kernel "
                    "takes. Give a number, a NumPy array such as np.array(values, np.float32), or "
                    "a tuple for a struct."
                )
            if isinstance(each, Tensor) and not _is_within_reach(each):
                raise TypeError(
                    f"Argument {position} of a case is a tensor on {each.device}, which a kernel "
                    f"on cuda:{current.index} cannot reach. Give its .numpy()."
                )

    def _check_that_threads_can_be_counted(self) -> None:
        sizes = [array.size for array in self._arrays.values()]
        is_too_large = len(sizes) > MAX_ARRAYS or max(sizes) > MAX_ELEMENTS
        for budget in self._budgets:
            if is_too_large and budget.measure in OF_THREADS:
                raise ValueError(
                    f"{budget.measure} is counted for {MAX_ARRAYS} arrays of {MAX_ELEMENTS:,} "
                    f"elements at most, and a case has {len(sizes)}, of up to {max(sizes):,}. "
                    "Make the case smaller."
                )


def check_alike(cases: Sequence[Case], name: str) -> None:
    """Refuse cases that one answer cannot all fit."""
    if len(forms := [*dict.fromkeys(map(_form, cases))]) > 1:
        raise TypeError(f"One case of {name} needs {forms[0]}, and another {forms[1]}. {_ALIKE}")
    if cases[0].grid is None:
        return
    for at, column in enumerate(zip(*(case.arguments for case in cases), strict=True)):
        subject = f"Argument {at + 1} of {name} is"
        if len({*map(_is_pointer, column)}) > 1:
            raise TypeError(f"{subject} an array in one case, and not in another. {_ALIKE}")
        # A void* takes any dtype, but one of NumPy's defaults among others is most likely a slip.
        kinds = sorted({case._arrays[at].dtype.name for case in cases if at in case._arrays})
        if len(kinds) > 1 and {"float64", "int64"}.intersection(kinds):
            raise TypeError(
                f"{subject} {kinds[0]} in one case, and {' or '.join(kinds[1:])} in another. "
                f"NumPy's defaults are 64-bit. {_ALIKE}"
            )


def _form(case: Case) -> str:
    count = len(case.arguments)
    return "a Python function" if case.grid is None else f"a kernel of {count} parameters"


def _is_pointer(argument: object) -> bool:
    return isinstance(argument, _POINTERS)


def _is_within_reach(tensor: Tensor) -> bool:
    return tensor.device.index == current.index if tensor.is_cuda else tensor.is_pinned()


def _as_ours(value: Any) -> Any:
    """Another library's GPU array becomes a tensor over the same memory."""
    is_foreign = not isinstance(value, Tensor) and foreign.is_gpu_array(value)
    return Tensor._wrap(foreign.view_of_gpu_array(value)) if is_foreign else value


def _own_copy(values: ArrayLike, subject: str) -> NDArray[Any]:
    """The teacher's generator may go on to change its array for the next case."""
    array = np.asarray(ours.numpy() if isinstance(ours := _as_ours(values), Tensor) else values)
    try:
        return array.astype(dtypes.as_dtype(array.dtype), order="C")
    except TypeError as error:
        raise TypeError(f"{subject} cannot become a tensor. {error}") from None


def _spread(start: ArrayLike, expected: NDArray[Any]) -> NDArray[Any]:
    values = _own_copy(start, "The start of an Output")
    try:
        return np.full_like(expected, values)
    except ValueError:
        raise ValueError(
            f"An Output of shape {expected.shape} has a start of shape {values.shape}. Give one "
            "number, or an array that broadcasts to it."
        ) from None
