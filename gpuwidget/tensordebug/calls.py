"""`print_tensor` and `watch`, as users call them."""

from __future__ import annotations

import sys
from typing import Any

from gpuwidget.tensordebug.printing import send_print
from gpuwidget.tensordebug.watching import send_watch


def print_tensor(x: Any, name: str | None = None, stream: Any = None) -> None:
    """Print the values that a GPU tensor has at this point in a stream, without waiting for them.

    Inside a graph capture, each replay prints. The text goes under the notebook cell, or else to
    standard output, and the values go to `gw.records()` and the panel.

    Parameters
    ----------
    x : Tensor or GPU array
        A dense tensor, or another library's GPU array that has DLPack or the CUDA array interface.
    name : str, optional
        A label for the record, of up to 4,096 characters.
    stream : gw.cuda.Stream, optional
        By default the current stream. For an array of PyTorch's, CuPy's or Paddle's, it is that
        library's current stream.

    Raises
    ------
    ValueError
        If the tensor is on the CPU or is sparse, or the stream is on another device.
    TypeError
        If `x` is not a tensor or an array, or the name is not a string.

    Examples
    --------
    >>> with gw.capture_output() as out:
    ...     gw.print_tensor(gw.ones(3), name="x")
    >>> print(out.text, end="")
    [TensorDebug] name  : x
    [TensorDebug] dtype : FLOAT32
    [TensorDebug] shape : [3]
    [TensorDebug] numel : 3
    [TensorDebug] data  :
    [1, 1, 1]
    """
    if stream is None and _is_being_compiled():
        import gpuwidget.tensordebug.pytorch_operators as operators

        operators.print_tensor(x.detach(), name)
    else:
        send_print(x, name, stream)


def watch(x: Any, name: str | None = None, stream: Any = None) -> Any:
    """Summarise the values that a GPU tensor has at this point in a stream, without waiting.

    Inside a graph capture, each replay does. Only the summary leaves the device, for `gw.watched`
    and the panel. The first time in a run that a value is not finite, the whole tensor is kept too,
    for `gw.first_nonfinite` and `gw.records`.

    Parameters
    ----------
    x : Tensor, GPU array or torch.nn.Module
        A dense tensor, or another library's GPU array that has DLPack or the CUDA array interface.
        For a module, every submodule's outputs and gradients are watched from now on.
    name : str, optional
        A label for the summaries. A module's goes before its submodules' names.
    stream : gw.cuda.Stream, optional
        By default the current stream. For an array of PyTorch's, CuPy's or Paddle's, it is that
        library's current stream.

    Returns
    -------
    ModuleWatch or None
        For a module, a handle whose ``remove()`` ends the watch. It is a context manager too. A
        graph that was captured under it goes on watching.

    Raises
    ------
    ValueError
        If `x` is on the CPU or is sparse, or the stream is on another device.
    TypeError
        If `x` is none of those kinds, or a module is given a stream.

    Examples
    --------
    >>> x = gw.zeros(3)
    >>> for _ in range(4):
    ...     x += 1
    ...     gw.watch(x, "x")
    >>> gw.watched("x")["max"]
    array([1., 2., 3., 4.])
    """
    if stream is None and _is_being_compiled():
        import gpuwidget.tensordebug.pytorch_operators as operators

        return operators.watch(x.detach(), name)
    if isinstance(x, getattr(sys.modules.get("torch.nn"), "Module", ())):
        from gpuwidget.tensordebug.pytorch_modules import ModuleWatch

        if stream is not None:
            raise TypeError("A module is watched in the streams that it runs in. Leave out stream.")
        return ModuleWatch(x, name)
    return send_watch(x, name, stream)


def _is_being_compiled() -> bool:
    compiler = sys.modules.get("torch.compiler")
    return compiler is not None and bool(compiler.is_compiling())
