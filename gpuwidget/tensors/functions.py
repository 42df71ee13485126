"""Methods of `Tensor` as functions, as PyTorch and NumPy also spell them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from gpuwidget.tensors.tensor import Tensor


def _function_for(name: str) -> Callable[..., Any]:
    def function(x: Tensor, *arguments: Any, **named: Any) -> Any:
        if not isinstance(x, Tensor):
            raise TypeError(
                f"gw.{name} needs a tensor, not a {type(x).__name__}. Make one with gw.tensor."
            )
        return getattr(x, name)(*arguments, **named)

    function.__name__ = function.__qualname__ = name
    summary = (getattr(Tensor, name).__doc__ or "").partition("\n")[0]
    function.__doc__ = (
        f"{summary}\n\nThis is ``x.{name}(...)``, and takes the arguments of `Tensor.{name}`.\n"
        "It raises `TypeError` if `x` is not a tensor."
    )
    return function


abs, allclose = map(_function_for, ("abs", "allclose"))
argmax, argmin = map(_function_for, ("argmax", "argmin"))
isfinite, isinf, isnan = map(_function_for, ("isfinite", "isinf", "isnan"))
