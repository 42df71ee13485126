"""``paddle.utils``, of which only `gpu_utils` is here."""

from gpuwidget.paddle.utils import gpu_utils

__all__ = ["gpu_utils"]
