"""What the layers above may ask of a GPU driver.

It stays close to CUDA's driver API, so that the code which only a card can run is thin. Handles
and addresses are integers, and a refused call raises `CudaError` with CUDA's code. Every wait can
be interrupted with Ctrl-C.
"""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, TypeAlias

from gpuwidget.compiler.signature import Signature
from gpuwidget.compiler.source_lines import SourceLines

Backend: TypeAlias = Literal["cuda", "virtual"]
Dim3: TypeAlias = tuple[int, int, int]

VIRTUAL_NAME = "gpuwidget virtual GPU"

DEFAULT_STREAM = 0
"""CUDA's legacy stream, of which each device has one."""
LEGACY_STREAM = 1
"""CUDA's other name for it. To a library or a protocol, 0 can mean a thread's own stream."""


class CaptureMode(IntEnum):
    GLOBAL = 0
    THREAD_LOCAL = 1
    RELAXED = 2


class CaptureStatus(IntEnum):
    NONE = 0
    ACTIVE = 1
    INVALIDATED = 2


@dataclass(frozen=True)
class DeviceProperties:
    """The facts about a device that never change. Memory is in bytes.

    Attributes
    ----------
    name : str
        The model's name.
    is_virtual : bool
        Whether it is the virtual GPU.
    uuid : str
        What tells it from every other device.
    major : int
        The first part of its compute capability.
    minor : int
        The second part.
    total_memory : int
        The size of its global memory.
    multi_processor_count : int
        How many multiprocessors it has.
    warp_size : int
        The threads in a warp.
    max_threads_per_block : int
        The most threads that a block can have.
    max_threads_per_multi_processor : int
        The most threads that a multiprocessor holds at once.
    max_block_size : tuple of int
        The largest block along x, y and z.
    max_grid_size : tuple of int
        The largest grid along x, y and z.
    shared_memory_per_block : int
        The shared memory that any block can have.
    shared_memory_per_block_optin : int
        The most that a block can have if its kernel asks for more.
    shared_memory_per_multiprocessor : int
        The shared memory that the blocks on a multiprocessor divide.
    regs_per_multiprocessor : int
        The 32-bit registers of a multiprocessor.
    total_constant_memory : int
        The room for ``__constant__`` variables.
    L2_cache_size : int
        The size of the second-level cache.
    is_integrated : bool
        Whether it shares the host's memory.
    is_multi_gpu_board : bool
        Whether its board has other GPUs too.
    """

    name: str
    is_virtual: bool
    uuid: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    warp_size: int
    max_threads_per_block: int
    max_threads_per_multi_processor: int
    max_block_size: Dim3
    max_grid_size: Dim3
    shared_memory_per_block: int
    shared_memory_per_block_optin: int
    shared_memory_per_multiprocessor: int
    regs_per_multiprocessor: int
    total_constant_memory: int
    L2_cache_size: int
    is_integrated: bool
    is_multi_gpu_board: bool


@dataclass(frozen=True)
class ProcessMemory:
    pid: int
    used_bytes: int | None


@dataclass(frozen=True)
class Telemetry:
    """A reading of the whole device. What the device cannot tell is None."""

    memory_used_bytes: int | None = None
    utilization_percent: int | None = None
    temperature_celsius: int | None = None
    power_milliwatts: int | None = None
    clock_mhz: int | None = None
    processes: tuple[ProcessMemory, ...] | None = None


@dataclass(frozen=True)
class GraphNode:
    kind: Literal["kernel", "copy", "memset", "event", "other"]
    label: str
    dependencies: tuple[int, ...]
    """The positions of the nodes that must finish first."""


@dataclass(frozen=True)
class NodeTimes:
    """The nodes of one launch of a graph, which run one after another."""

    names: Sequence[str]
    seconds: list[float]
    """By `time.perf_counter`: its start, and then each node's end, as they come."""


@dataclass(slots=True)
class WorkTimes:
    """When some pieces of work ran, by `time.perf_counter`. That holds once all are finished."""

    start: float = 0
    end: float = 0
    submitted: int = 0
    finished: int = 0


class Context(ABC):
    """One device's memory, streams, events, graphs and modules. Any thread may use it."""

    keeps_times = False
    """Whether `call_timed` and `time_nodes` work. A card can only time the gaps between events."""

    def call_timed(
        self, times: WorkTimes, stream: int, call: Callable[..., None], arguments: Sequence[object]
    ) -> None:
        """Add a call's work to `times`. If it has none, add the point that the stream is at."""
        raise NotImplementedError

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def flush_printf(self) -> None:
        """Write out what finished kernels printed, waiting for none. Raises if the device died."""

    def call_before_printf(self, stream: int, call: Callable[[], None]) -> None:  # noqa: B027
        """Make `call` in stream order, in the thread that hands over that stream's printf text.

        A card's driver mixes the text of all streams, and so never does.
        """

    @abstractmethod
    def raise_fault(self) -> None:
        """Raise as a synchronisation would if finished work has failed, but wait for none."""

    def show_progress(self) -> None:  # noqa: B027 - a card cannot tell
        """Show how far a long launch has come. A host that waits by polling calls this."""

    @abstractmethod
    def stop_kernels(self, interrupt: KeyboardInterrupt) -> None:
        """Cancel the stoppable kernels launched so far, if possible, and note it on `interrupt`."""

    @abstractmethod
    def set_profiling(self, enabled: bool) -> None: ...

    # Memory

    @abstractmethod
    def memory_info(self) -> tuple[int, int]:
        """Free and total bytes."""

    @abstractmethod
    def allocate(self, nbytes: int) -> int: ...

    @abstractmethod
    def free(self, pointer: int) -> None:
        """Waits for the device, as CUDA does."""

    @abstractmethod
    def lend(self, block: int, nbytes: int) -> int:
        """The pointer by which the first `nbytes` of an allocated block are used from now on.

        A card returns the block itself. The virtual GPU returns a new pointer with exact bounds.
        """

    @abstractmethod
    def take_back(self, pointer: int, stream: int | None) -> None:
        """End a loan after the work now in `stream`, or at once. This is never captured."""

    def mark_unset(self, pointer: int, nbytes: int) -> None:  # noqa: B027
        """Say that a fresh loan holds nothing yet. That means nothing to a card."""

    def mark_exposed(self, pointer: int) -> None:  # noqa: B027
        """Say that the user has a loan's address, and may hand it to a kernel in any way."""

    @abstractmethod
    def allocate_pinned(self, nbytes: int) -> int:
        """The host address of page-locked memory that every device can reach."""

    def reuse_pinned(self, address: int) -> None:  # noqa: B027
        """Say that no work uses a block, and that it has a new owner. That is nothing to a card."""

    def note_pinned_read(self, address: int, nbytes: int) -> None:  # noqa: B027
        """Say that the host is about to read those bytes. That is nothing to a card."""

    @abstractmethod
    def free_pinned(self, address: int) -> None: ...

    @abstractmethod
    def register_host(self, address: int, nbytes: int, flags: int) -> None: ...

    @abstractmethod
    def unregister_host(self, address: int) -> None: ...

    @abstractmethod
    def is_pinned(self, address: int) -> bool:
        """Whether host memory is pinned, registered or managed, by any library."""

    @abstractmethod
    def device_pointer(self, pinned_address: int) -> int: ...

    @abstractmethod
    def copy_to_device(self, pointer: int, address: int, nbytes: int, stream: int) -> None:
        """Pageable memory has been read on return; pinned memory is read in stream order."""

    @abstractmethod
    def copy_to_host(self, address: int, pointer: int, nbytes: int, stream: int) -> None:
        """May wait for the stream if the memory is pageable. Synchronise before reading it."""

    @abstractmethod
    def copy_on_device(self, destination: int, source: int, nbytes: int, stream: int) -> None:
        """Either pointer may belong to another device."""

    @abstractmethod
    def memset(self, pointer: int, byte: int, nbytes: int, stream: int) -> None: ...

    # Streams

    @abstractmethod
    def priority_range(self) -> tuple[int, int]:
        """The least and the most urgent priority; lower numbers are more urgent."""

    @abstractmethod
    def create_stream(self, priority: int = 0, blocking: bool = False) -> int:
        """A blocking stream and the default stream wait for each other."""

    @abstractmethod
    def destroy_stream(self, stream: int) -> None: ...

    @abstractmethod
    def stream_priority(self, stream: int) -> int: ...

    @abstractmethod
    def query_stream(self, stream: int) -> bool: ...

    @abstractmethod
    def synchronize_stream(self, stream: int) -> None: ...

    @abstractmethod
    def wait_event(self, stream: int, event: int) -> None: ...

    # Events

    @abstractmethod
    def create_event(
        self, timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> int: ...

    @abstractmethod
    def destroy_event(self, event: int) -> None: ...

    @abstractmethod
    def record_event(self, event: int, stream: int, external: bool = False) -> None:
        """In a capture, an external record is made at each replay; another is only a dependency."""

    @abstractmethod
    def query_event(self, event: int) -> bool: ...

    @abstractmethod
    def synchronize_event(self, event: int) -> None: ...

    @abstractmethod
    def elapsed_ms(self, start: int, end: int) -> float: ...

    # Graphs

    @abstractmethod
    def begin_capture(self, stream: int, mode: CaptureMode) -> None: ...

    @abstractmethod
    def capture_info(self, stream: int) -> tuple[CaptureStatus, int]:
        """The stream's status and, if that is ACTIVE, its capture's number in the process.

        While a blocking stream captures, the default stream raises, but spoils nothing.
        """

    @abstractmethod
    def watch_capture(self, stream: int) -> Callable[[], bool]:
        """A test of whether the graph that the stream is capturing is gone, with all its clones,
        executables and replays. It makes no driver call, and is for one thread at a time.
        """

    @abstractmethod
    def captured_nodes(self, stream: int) -> list[GraphNode]:
        """Those that the stream's capture has so far."""

    @abstractmethod
    def end_capture(self, stream: int) -> int: ...

    @abstractmethod
    def graph_nodes(self, graph: int) -> list[GraphNode]: ...

    @abstractmethod
    def destroy_graph(self, graph: int) -> None: ...

    @abstractmethod
    def instantiate(self, graph: int) -> int: ...

    @abstractmethod
    def launch_graph(self, executable: int, stream: int) -> None:
        """Launches of one executable never overlap, whatever their streams."""

    def time_nodes(self, executable: int) -> NodeTimes:
        """Time the nodes of its next launch."""
        raise NotImplementedError

    @abstractmethod
    def destroy_executable(self, executable: int) -> None: ...

    # Kernels

    @abstractmethod
    def load_module(
        self,
        image: bytes,
        source: SourceLines | None = None,
        stoppable: bool = True,
        borrowed: Mapping[str, int] | None = None,
    ) -> int:
        """Load what NVRTC built for `Driver.architecture`. Fault messages may quote `source`.

        `borrowed` names the variables that belong to other loaded modules, with those modules. They
        must outlive this one, and the image must then be PTX.
        """

    @abstractmethod
    def unload_module(self, module: int) -> None: ...

    @abstractmethod
    def get_function(self, module: int, symbol: str, signature: Signature) -> int:
        """`signature` tells a launch's arguments apart, and gives fault messages their names."""

    @abstractmethod
    def get_variable(self, module: int, symbol: str) -> tuple[int, int]:
        """The pointer to a ``__device__`` or ``__constant__`` variable, and its size."""

    @abstractmethod
    def launch(
        self,
        function: int,
        grid: Dim3,
        block: Dim3,
        shared_bytes: int,
        stream: int,
        arguments: bytes,
        cooperative: bool = False,
    ) -> None:
        """`arguments` has each parameter at its signature's offset, and no padding at the end."""


def _write_to_descriptor_1(text: bytes) -> None:
    with contextlib.suppress(OSError), open(1, "wb", closefd=False) as output:
        output.write(text)


class Driver(ABC):
    """The devices of one back end. Only `context` takes resources on a device."""

    backend: Backend

    is_shared = False
    """Whether other libraries can use the same devices."""

    @property
    def others_may_be_capturing(self) -> bool:
        return self.is_shared

    printf_listener: Callable[[bytes], None] = staticmethod(_write_to_descriptor_1)
    """Gets the text of kernels' printf, unless the driver writes it to C's stdout by itself."""

    remarks: dict[str, None] = {}  # noqa: RUF012 (a card has none)
    """What would go wrong on a card and does not here. Whoever tells the user takes them out."""

    def take_remarks(self) -> Iterator[str]:
        for remark in [*self.remarks]:
            if self.remarks.pop(remark, remark) is None:
                yield remark

    @abstractmethod
    def version(self) -> tuple[int, int]:
        """The newest CUDA that the driver supports."""

    @abstractmethod
    def device_count(self) -> int: ...

    @abstractmethod
    def properties(self, device: int) -> DeviceProperties: ...

    @abstractmethod
    def telemetry(self, device: int) -> Telemetry: ...

    @abstractmethod
    def architecture(self, device: int) -> str:
        """What to have NVRTC build for, such as ``sm_90``."""

    @abstractmethod
    def can_access_peer(self, device: int, peer: int) -> bool: ...

    @abstractmethod
    def device_of(self, pointer: int) -> int:
        """The device of memory that another library allocated."""

    @abstractmethod
    def context(self, device: int) -> Context: ...

    @abstractmethod
    def exchange_capture_mode(self, mode: CaptureMode) -> CaptureMode:
        """Set the calling thread's capture mode, and return the one that it had."""

    @contextlib.contextmanager
    def relaxed(self) -> Iterator[None]:
        """Let this thread allocate, load and poll without spoiling anyone's capture."""
        previous = self.exchange_capture_mode(CaptureMode.RELAXED)
        try:
            yield
        finally:
            self.exchange_capture_mode(previous)
