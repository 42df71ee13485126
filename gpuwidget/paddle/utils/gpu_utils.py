"""Paddle's names for printing a tensor from the device, and for reading one back."""

import gpuwidget as gw
from gpuwidget.paddle._tensors import Tensor, to_tensor

__all__ = ["_parse_tensor_from_gpu_print", "_print_tensor_in_gpu"]


def _print_tensor_in_gpu(x: object) -> None:
    """Print the tensor `x` from the device, as `gw.print_tensor` does."""
    gw.print_tensor(x)


def _parse_tensor_from_gpu_print(text: str) -> Tensor:
    """Return the one record in `text`, as a tensor on the default device.

    Raises
    ------
    ValueError
        If there is no record, more than one, or a damaged one.
    """
    return to_tensor(gw.parse_tensor(text))
