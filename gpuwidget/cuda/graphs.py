"""Capturing a stream's work as a CUDA graph, and replaying it."""

from __future__ import annotations

import itertools
import os
import weakref
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from gpuwidget import drivers
from gpuwidget.cuda import releases
from gpuwidget.cuda.blocks import Block, BlockOwner
from gpuwidget.cuda.call_site import warn_user
from gpuwidget.cuda.capture_errors import EMPTY_CAPTURE
from gpuwidget.cuda.captured_graph import CapturedGraph
from gpuwidget.cuda.device_name import current
from gpuwidget.cuda.dispatch import Dispatch
from gpuwidget.cuda.recording import Recording, discard_abandoned
from gpuwidget.cuda.scopes import sure_exit, unwind
from gpuwidget.cuda.stream_choice import StreamScope, as_native, current_native, make_current
from gpuwidget.cuda.streams import Stream
from gpuwidget.drivers.contract import CaptureMode
from gpuwidget.errors import CudaError, Status

_MODES = {mode.name.lower(): mode for mode in CaptureMode}
_pool_numbers = itertools.count(1)


def graph_pool_handle() -> tuple[int, int]:
    """Return a token for the `pool` argument that PyTorch code passes.

    It has no effect, since graphs never share memory.
    """
    return 0, next(_pool_numbers)


def is_current_stream_capturing() -> bool:
    """Return whether the current stream's work is being captured into a graph."""
    return current_native(current.index).is_capturing()


class CUDAGraph(BlockOwner):
    """Work that is captured once and replayed at the cost of one launch.

    Capture it with `gw.cuda.graph`. Tensors made during the capture belong to the graph, and
    everything that it uses lives as long as it does. Arguments that are not tensors are frozen at
    their captured values.

    Examples
    --------
    >>> x, graph = gw.zeros(3), gw.cuda.CUDAGraph()
    >>> with gw.cuda.graph(graph):  # Recorded, not run.
    ...     x += 1
    >>> graph.replay()
    >>> graph.replay()
    >>> x.tolist()
    [2.0, 2.0, 2.0]
    """

    def __init__(self) -> None:
        self._recording: Recording | None = None
        self._captured: CapturedGraph | None = None
        self._pool = graph_pool_handle()

    @property
    def number(self) -> int | None:
        """What records and the panel know the graph by, or None until a capture has ended."""
        return None if self._captured is None else self._captured.number

    def capture_begin(
        self, pool: object = None, capture_error_mode: str = "global", *, watch: bool = False
    ) -> None:
        """Record the current stream's work from now on, instead of running it.

        On the default stream, a side stream is current until `capture_end`. To give up, call
        `reset`.

        Parameters
        ----------
        pool : optional
            It is accepted for PyTorch's sake. Each graph has memory of its own.
        capture_error_mode : {"global", "thread_local", "relaxed"}
            Whose unsafe calls, such as a wait for another stream, spoil the capture: any thread's,
            this thread's, or nobody's.
        watch : bool
            Whether to `gw.watch` all that each node writes, for `gw.first_nonfinite`.

        Raises
        ------
        ValueError
            If the mode is none of those.
        RuntimeError
            If the graph holds a capture already. Call `reset` first.
        CudaError
            If the graph is capturing already.
        """
        if capture_error_mode not in _MODES:
            raise ValueError(
                f"{capture_error_mode!r} is not a capture mode. Use one of {', '.join(_MODES)}."
            )
        discard_abandoned()
        if self._captured is not None:
            raise RuntimeError("This CUDAGraph holds a graph already. Call reset() first.")
        if self._open_recording() is not None:
            raise CudaError(
                Status.ILLEGAL_STATE,
                "This CUDAGraph is capturing already. Call capture_end() or reset() first.",
            )
        releases.run_pending()
        self._recording = Recording(self, _MODES[capture_error_mode])
        self._recording.capture.watches_nodes = watch

    def capture_end(self) -> None:
        """End the capture, so that the graph can be replayed. An empty capture gives a warning.

        Raises
        ------
        CudaError
            If no capture was begun, a call spoiled it, or a stream that joined it was not waited
            for.
        """
        recording = self._open_recording()
        if recording is None:
            raise CudaError(
                Status.ILLEGAL_STATE, "This CUDAGraph is not capturing. Call capture_begin() first."
            )
        self._captured = CapturedGraph(recording.finish(), recording.capture)
        self._recording = None
        self._release = weakref.finalize(self, releases.later, self._captured.release)
        releases.run_pending()
        if not self._captured.nodes:
            warn_user(EMPTY_CAPTURE)

    def replay(self) -> None:
        """Put the captured work in the current stream of the graph's device.

        Raises
        ------
        RuntimeError
            If no capture has ended.
        """
        self._require_captured("replay").replay()

    def reset(self) -> None:
        """Drop the graph and its memory, or give up a capture in progress."""
        if recording := self._open_recording():
            recording.discard()
        self._recording = None
        if self._captured is not None:
            self._captured = None
            self._release()
        releases.run_pending()

    def pool(self) -> tuple[int, int]:
        """Return the graph's own token, of the kind that `graph_pool_handle` gives."""
        return self._pool

    def enable_debug_mode(self) -> None:
        """Do nothing. PyTorch needs this before `debug_dump`, which here always works."""

    def debug_dump(self, debug_path: str | os.PathLike[str]) -> None:
        """Write the nodes and their dependencies to the file `debug_path`, as Graphviz's DOT.

        Raises
        ------
        RuntimeError
            If no capture has ended.
        """
        Path(debug_path).write_text(self._require_captured("debug_dump").to_dot(), "utf-8")

    def __repr__(self) -> str:
        if (graph := self._captured) is None:
            return f"<CUDAGraph {'capturing' if self._open_recording() else 'empty'}>"
        return f"<CUDAGraph of {len(graph.nodes)} nodes, replayed {graph.replays} times>"

    def _owned_blocks(self) -> Iterable[Block]:
        return () if self._captured is None else self._captured.workspace()

    def _open_recording(self) -> Recording | None:
        recording = self._recording
        return recording if recording is not None and recording.capture.in_progress else None

    def _require_captured(self, call: str) -> CapturedGraph:
        if self._captured is None:
            raise RuntimeError(
                f"{call}() needs a finished capture, and this CUDAGraph has none. Capture one "
                "with `with gw.cuda.graph(graph):` first."
            )
        return self._captured


class graph(StreamScope):  # noqa: N801 - torch.cuda's name
    """Capture the work of a ``with`` block into a `CUDAGraph`, instead of running it.

    It first waits for the current stream, so that the graph can be replayed on any other. An
    exception in the block discards the capture.

    Parameters
    ----------
    cuda_graph : CUDAGraph
        One that is new, or has been reset.
    pool : optional
        It is accepted for PyTorch's sake. Each graph has memory of its own.
    stream : Stream, optional
        The stream to capture. By default it is a new one.
    capture_error_mode : {"global", "thread_local", "relaxed"}
        As for `CUDAGraph.capture_begin`.
    watch : bool
        Whether to watch all that each node writes, so that `gw.first_nonfinite` can name the kernel
        that goes wrong.

    Raises
    ------
    RuntimeError
        If the graph holds a capture already.
    CudaError
        If the block waits for the captured work, as ``x.numpy()`` does.

    Examples
    --------
    >>> x, graph = gw.zeros(3), gw.cuda.CUDAGraph()
    >>> with gw.cuda.graph(graph):
    ...     x += 1
    >>> x.tolist()
    [0.0, 0.0, 0.0]
    >>> graph.replay()
    >>> x.tolist()
    [1.0, 1.0, 1.0]
    """

    def __init__(
        self,
        cuda_graph: CUDAGraph,
        pool: object = None,
        stream: Stream | None = None,
        capture_error_mode: str = "global",
        *,
        watch: bool = False,
    ) -> None:
        self._graph = cuda_graph
        self._watch = watch
        self._stream = stream
        self._mode = capture_error_mode

    def __enter__(self) -> None:
        discard_abandoned()
        stream = self._stream
        if not is_current_stream_capturing():
            with drivers.get_driver().relaxed():
                Dispatch(current_native(current.index)).synchronize("gw.cuda.graph()")
            stream = stream or Stream()
        steps = self._undo_steps()
        self._depth = len(steps)
        try:
            self._enter(as_native(stream))
            steps.append(partial(self._give_up, self._graph._recording))
            self._graph.capture_begin(capture_error_mode=self._mode, watch=self._watch)
        except BaseException:
            unwind(steps, self._depth)
            raise

    @sure_exit
    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is None:
                if recording := self._graph._open_recording():
                    make_current(recording.origin)
                self._graph.capture_end()
            else:
                self._graph.reset()
        finally:
            unwind(self._undo_steps(), self._depth)

    def _give_up(self, earlier: Recording | None) -> None:
        if self._graph._open_recording() not in (None, earlier):
            self._graph.reset()
