"""CUDA graphs with Paddle's arguments."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import gpuwidget as gw
from gpuwidget.cuda.device_name import DeviceLike

__all__ = ["CUDAGraph", "is_cuda_graph_supported"]


def is_cuda_graph_supported() -> bool:
    """Return True, since graphs work on a card and on the virtual GPU."""
    return True


class CUDAGraph(gw.cuda.CUDAGraph):
    """A `gw.cuda.CUDAGraph` with Paddle's arguments.

    Parameters
    ----------
    place : Place, str or int, optional
        The device whose current stream is captured. By default it is the current one.
    mode : {"global", "thread_local", "relaxed"}
        The default `capture_error_mode`.
    pool_id : int, optional
        It is ignored, since graphs never share memory.
    """

    def __init__(
        self, place: DeviceLike = None, mode: str = "thread_local", pool_id: int | None = None
    ) -> None:
        super().__init__()
        self._on_device = gw.cuda.device(place)
        self._mode = mode

    def capture_begin(
        self, pool: object = None, capture_error_mode: str | None = None, *, watch: bool = False
    ) -> None:
        """Do as `gw.cuda.CUDAGraph.capture_begin` does, with this graph's place and mode."""
        with self._on_device:
            super().capture_begin(pool, capture_error_mode or self._mode, watch=watch)

    def print_to_dot_files(self, dirname: Any, flags: int | None = None) -> None:
        """Write the graph to ``segment_0.dot`` in the folder `dirname`. `flags` is ignored."""
        is_path = isinstance(dirname, str | bytes | os.PathLike)
        folder = Path(os.fsdecode(dirname if is_path else dirname.name))
        folder.mkdir(parents=True, exist_ok=True)
        self.debug_dump(folder / "segment_0.dot")
