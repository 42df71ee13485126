"""The inspector's report on a kernel that is launched in its own library's syntax."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from gpuwidget.cuda.native_stream import NativeStream
from gpuwidget.inspector.report import Report
from gpuwidget.kernels import guest_launches
from gpuwidget.kernels.kernel import Inspection, Kernel
from gpuwidget.kernels.module import Module
from gpuwidget.tensors import foreign

if TYPE_CHECKING:
    from gpuwidget.drivers.virtual import KernelLaunch


def inspect(kernel: Any) -> Inspection | GuestInspection:
    """``gw.inspect(kernel)[grid, ...](arguments)`` gives a `Report` of its bugs and its costs.

    The kernel runs on copies, so the arguments stay as they are.

    Parameters
    ----------
    kernel
        One of Numba's or Triton's, after `emulate_cuda`, or one of gpuwidget's own. The brackets
        and the arguments are those of its usual launch.

    Raises
    ------
    TypeError
        If it is not a kernel. For a function that launches kernels, use `check`.
    RuntimeError
        If it is Numba's or Triton's, and CUDA is not being emulated.

    Examples
    --------
    >>> module = gw.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")
    >>> gw.inspect(module.twice)[1, 4](gw.ones(4)).findings
    []
    """
    return kernel.inspect if isinstance(kernel, Kernel) else GuestInspection(kernel)


def is_guest_kernel(candidate: object) -> bool:
    """It is subscripted for a launch, but has no length, as containers have."""
    kind = type(candidate)
    is_subscripted = hasattr(kind, "__getitem__") and not hasattr(kind, "__len__")
    return is_subscripted and not isinstance(candidate, Kernel | Module)


def require_emulation() -> None:
    if not guest_launches.is_emulated:
        raise RuntimeError(
            "A Numba or Triton kernel can be inspected only on the virtual GPU. Restart Python, "
            "and call gw.emulate_cuda() before importing them. On a machine with a card, set "
            "GPUWIDGET_BACKEND=virtual too."
        )


class GuestInspection:
    """A Numba or Triton kernel that is ready to be inspected: its usual launch gives a `Report`."""

    def __init__(self, kernel: Any, timeout: float = math.inf) -> None:
        if not is_guest_kernel(kernel):
            raise TypeError(
                f"gw.inspect needs a kernel, not a {type(kernel).__name__}. Give it the kernel "
                "alone, and the launch after it: gw.inspect(kernel)[grid, ...](arguments). For a "
                "function that launches kernels, use `with gw.check()`."
            )
        require_emulation()
        self._kernel, self._timeout = kernel, timeout

    def __getitem__(self, configuration: Any) -> Callable[..., Report]:
        return functools.partial(self._inspect, self._kernel[configuration])

    def __call__(self, *arguments: Any, **named: Any) -> None:
        raise TypeError(
            "inspect needs the launch's brackets before the arguments: "
            "gw.inspect(kernel)[grid, ...](arguments)."
        )

    __iter__ = None

    def _inspect(self, launch: Callable[..., Any], /, *arguments: Any, **named: Any) -> Report:
        from gpuwidget.kernels.inspection import inspect_prepared

        reports = []

        def inspect_launch(work: KernelLaunch, stream: NativeStream) -> None:
            reports.append(inspect_prepared(work, stream, shapes, self._timeout))

        if foreign.is_any_capture_open():
            raise RuntimeError(
                "Inspecting a kernel waits for the device, which a graph capture cannot do. "
                "Inspect it before the capture. The capture is unharmed."
            )
        shapes = _shapes_of([*arguments, *named.values()])
        # A first call may try many variants, as an autotuner's does. The second has chosen.
        for catch in (lambda *_: None, inspect_launch):
            with guest_launches.caught_by(catch):
                launch(*arguments, **named)
        if not reports:
            raise RuntimeError(
                f"{getattr(self._kernel, '__name__', 'The kernel')} was not launched on the "
                "virtual GPU, so there is nothing to inspect. Check that its grid is not empty, "
                "and that neither NUMBA_ENABLE_CUDASIM nor TRITON_INTERPRET is set."
            )
        kernels = [each for report in reports for each in report.kernels]
        return Report(kernels, "".join(each.output for each in reports))


def _shapes_of(arguments: Iterable[Any]) -> dict[int, tuple[int, ...]]:
    """For kernels that get only pointers. The last axis is in bytes."""
    shapes = {}
    for each in arguments:
        if hasattr(each, "data_ptr") and hasattr(each, "is_contiguous") and each.is_contiguous():
            *outer, inner = each.shape or (1,)
            shapes[each.data_ptr()] = *outer, inner * each.dtype.itemsize
    return shapes
