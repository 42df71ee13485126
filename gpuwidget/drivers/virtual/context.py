"""One virtual device, behind the driver contract."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from gpuwidget import ptx
from gpuwidget.compiler.signature import Signature
from gpuwidget.compiler.source_lines import SourceLines
from gpuwidget.drivers.contract import (
    CaptureMode,
    CaptureStatus,
    Context,
    DeviceProperties,
    Dim3,
    GraphNode,
    NodeTimes,
    WorkTimes,
)
from gpuwidget.drivers.virtual.capture import refuse
from gpuwidget.drivers.virtual.constants import guard_constants
from gpuwidget.drivers.virtual.device_runtime import run_children
from gpuwidget.drivers.virtual.functions import Functions
from gpuwidget.drivers.virtual.graph import Executable, Graph
from gpuwidget.drivers.virtual.handles import Handles
from gpuwidget.drivers.virtual.machine import Machine
from gpuwidget.drivers.virtual.memory import Buffer, DeviceMemory
from gpuwidget.drivers.virtual.modules import LoadedModule
from gpuwidget.drivers.virtual.narrowing import Narrowed, narrow
from gpuwidget.drivers.virtual.scheduler import Scheduler
from gpuwidget.drivers.virtual.stream import Event, Stamp
from gpuwidget.drivers.virtual.timing import submitter
from gpuwidget.drivers.virtual.work import (
    Copy,
    EventRecord,
    Extent,
    Fill,
    HostCall,
    KernelLaunch,
    LibraryKernel,
    Lifetime,
    Region,
    Work,
)
from gpuwidget.drivers.virtual.work_queue import Position
from gpuwidget.errors import CudaError, Status

_LEAST_URGENT, _MOST_URGENT = 0, -5


class VirtualContext(Context):
    keeps_times = True

    def __init__(self, machine: Machine, device: int, properties: DeviceProperties) -> None:
        self.memory = DeviceMemory(machine.space, properties.total_memory)
        self.scheduler = Scheduler(machine)
        self.space = machine.space
        self._machine = machine
        self._lock = machine.lock
        self._captures = machine.captures
        self._device = device
        self._properties = properties
        self.executables: Handles[Executable] = Handles("executable graph")
        self.modules: Handles[LoadedModule] = Handles("module")
        self.functions = Functions(device, machine.device_count, properties)

    def synchronize(self) -> None:
        with self._lock:
            if captures := [each for each in self._captures.active if each.device == self._device]:
                refuse(Status.CAPTURE_UNSUPPORTED, captures)
        self.scheduler.wait_for_all()
        self.scheduler.raise_fault()

    def call_timed(
        self, times: WorkTimes, stream: int, call: Callable[..., None], arguments: Sequence[object]
    ) -> None:
        outer, submitter.times, before = submitter.times, times, times.submitted
        try:
            call(*arguments)
            if times.submitted == before:
                self.scheduler.mark_time(stream)
        finally:
            submitter.times = outer

    def flush_printf(self) -> None:
        """The text was handed over before its kernel finished, and this device cannot die."""

    def call_before_printf(self, stream: int, call: Callable[[], None]) -> None:
        with self._lock:
            self.scheduler[stream].queue.submit(call)

    def raise_fault(self) -> None:
        self.scheduler.raise_fault()

    def show_progress(self) -> None:
        self.scheduler.show_progress()

    def stop_kernels(self, interrupt: KeyboardInterrupt) -> None:
        self.scheduler.stop_kernels(interrupt)

    def set_profiling(self, enabled: bool) -> None:
        """As on a card with no profiler attached, there is nothing to tell."""

    # Memory

    def memory_info(self) -> tuple[int, int]:
        return self.memory.total_bytes - self.memory.used_bytes, self.memory.total_bytes

    def allocate(self, nbytes: int) -> int:
        with self._lock:
            self._captures.check_safe_call()
            pointer = self.memory.allocate(nbytes)
            self._machine.fresh.add(pointer)
        if self._machine.watcher:
            self._machine.unset.mark(pointer, nbytes)
            self._machine.unset.expose(pointer)
        return pointer

    def free(self, pointer: int) -> None:
        self._wait_before_freeing()
        with self._lock:
            self._drop_when_unused(self.memory.free(pointer))
            self._machine.fresh.discard(pointer)
            self._machine.unset.forget(pointer)
            self._machine.unwritten.forget(pointer)

    def lend(self, block: int, nbytes: int) -> int:
        self._machine.fresh.discard(block)
        self._machine.unset.forget(block)
        return self._machine.space.map(self._machine.host_address(block, nbytes), nbytes)

    def take_back(self, pointer: int, stream: int | None) -> None:
        def end_loan() -> None:
            self._machine.unset.forget(pointer)
            self._machine.space.unmap(pointer)

        self._machine.fresh.discard(pointer)
        with self._lock:
            if stream is None or (queue := self.scheduler[stream].queue).idle:
                end_loan()
            else:
                queue.submit(end_loan)

    def mark_unset(self, pointer: int, nbytes: int) -> None:
        self._machine.fresh.add(pointer)
        self._machine.unset.mark(pointer, nbytes)

    def mark_exposed(self, pointer: int) -> None:
        self._machine.unset.expose(pointer)

    def allocate_pinned(self, nbytes: int) -> int:
        with self._lock:
            self._captures.check_safe_call()
            return self._machine.pinned.allocate(nbytes)

    def reuse_pinned(self, address: int) -> None:
        if self._machine.watcher or self._machine.host.uses:
            with self._lock:
                self._machine.host.forget(address)

    def note_pinned_read(self, address: int, nbytes: int) -> None:
        self._machine.host.note_read(range(address, address + nbytes))

    def free_pinned(self, address: int) -> None:
        self._wait_before_freeing()
        with self._lock:
            self._machine.host.forget(address)
            self._drop_when_unused(self._machine.pinned.release(address, allocated=True))

    def register_host(self, address: int, nbytes: int, flags: int) -> None:
        with self._lock:
            self._captures.check_safe_call()
            self._machine.pinned.register(address, nbytes)

    def unregister_host(self, address: int) -> None:
        self._wait_before_freeing()
        with self._lock:
            self._machine.host.forget(address)
            self._machine.pinned.release(address, allocated=False)

    def is_pinned(self, address: int) -> bool:
        with self._lock:
            return self._machine.pinned.contains(address)

    def device_pointer(self, pinned_address: int) -> int:
        with self._lock:
            return self._machine.pinned.device_pointer(pinned_address)

    def copy_to_device(self, pointer: int, address: int, nbytes: int, stream: int) -> None:
        target = self._machine.region(pointer, nbytes)
        self._copy(Copy(target, self._machine.any_region(address), Extent(nbytes)), stream)

    def copy_to_host(self, address: int, pointer: int, nbytes: int, stream: int) -> None:
        source = self._machine.region(pointer, nbytes)
        self._copy(Copy(self._machine.any_region(address), source, Extent(nbytes)), stream)

    def copy_on_device(self, destination: int, source: int, nbytes: int, stream: int) -> None:
        region = self._machine.region
        self._copy(
            Copy(region(destination, nbytes), region(source, nbytes), Extent(nbytes)), stream
        )

    def memset(self, pointer: int, byte: int, nbytes: int, stream: int) -> None:
        target = self._machine.region(pointer, nbytes)
        self.scheduler.submit(stream, Fill(target, Extent(nbytes), bytes([byte])))

    def submit(self, work: Work, stream: int) -> None:
        if isinstance(work, Copy):
            self._copy(work, stream)
        elif isinstance(work, LibraryKernel):
            self._submit_library_kernel(work, stream)
        else:
            self.scheduler.submit(stream, work)

    def _submit_library_kernel(self, work: LibraryKernel, stream: int) -> None:
        scheduler = self.scheduler
        with self._lock:
            # What it leaves unset cannot be followed.
            for each in work.writes:
                self._machine.fresh.discard(each.pointer)
                self._machine.unset.forget(each.pointer)
            target = scheduler.enter(stream)
            is_now = work.is_brief and target.capture is None and target.queue.idle
        (scheduler.do_now if is_now else scheduler.submit)(stream, work)

    def _copy(self, copy: Copy, stream: int) -> None:
        """Pageable memory is done with on return, unless the stream is capturing."""
        scheduler = self.scheduler
        if scheduler[stream].capture is not None:
            scheduler.submit(stream, copy)
        elif self._is_pageable(copy.target):
            self.synchronize_stream(stream)
            scheduler.do_now(stream, copy)
            if self._machine.watcher:
                self.synchronize_stream(stream)
        elif self._is_pageable(copy.source):
            with self._lock:
                is_idle = scheduler.enter(stream).queue.idle
            copy.staged = None if is_idle else copy.source.view(copy.extent).copy()
            (scheduler.do_now if is_idle else scheduler.submit)(stream, copy)
        else:
            scheduler.submit(stream, copy)

    def free_in_stream(self, pointer: int, stream: int) -> None:
        def free() -> None:
            with self._lock:
                self._drop_when_unused(self.memory.free(pointer))
                self._machine.unset.forget(pointer)

        self._machine.fresh.discard(pointer)
        if not self._machine.watcher:
            self.scheduler.submit(stream, HostCall("free", free))
            return
        # Work that is already in any stream still finds the memory, so only order decides.
        self.scheduler.submit(stream, Lifetime("free", pointer, self.memory.buffer(pointer).nbytes))
        self._machine.after_pending_work(free)

    def note_allocation_in_stream(self, pointer: int, nbytes: int, stream: int) -> None:
        if self._machine.watcher:
            self.scheduler.submit(stream, Lifetime("allocation", pointer, nbytes))

    def _is_pageable(self, side: Region) -> bool:
        return side.space is None

    def _wait_before_freeing(self) -> None:
        with self._lock:
            self._captures.check_safe_call()
        self.scheduler.wait_for_all()

    def _drop_when_unused(self, buffer: Buffer | None) -> None:
        # Another thread's or device's kernel may have passed its bounds check a moment ago.
        self._machine.after_pending_work(lambda: buffer)

    def create_texture(self, descriptor: ptx.Descriptor) -> int:
        """Or a surface."""
        self.mark_exposed(descriptor.levels[0])
        return self.space.textures.add(descriptor)

    def destroy_texture(self, texture: int) -> None:
        """The kernels that have been launched still find it."""
        self._machine.after_pending_work(partial(self.space.textures.remove, texture))

    # Streams

    def priority_range(self) -> tuple[int, int]:
        return _LEAST_URGENT, _MOST_URGENT

    def create_stream(self, priority: int = 0, blocking: bool = False) -> int:
        return self.scheduler.create(max(_MOST_URGENT, min(priority, _LEAST_URGENT)), blocking)

    def destroy_stream(self, stream: int) -> None:
        self.scheduler.destroy(stream)

    def stream_priority(self, stream: int) -> int:
        return self.scheduler[stream].priority

    def query_stream(self, stream: int) -> bool:
        return self.scheduler.has_reached(self.scheduler.end_of(stream))

    def synchronize_stream(self, stream: int) -> None:
        self.scheduler.wait([end := self.scheduler.end_of(stream)])
        # Unlike a poll, this is a wait that the user can rely on, even where it is relaxed.
        if watcher := self._machine.watcher:
            watcher.observe(end)
        self.scheduler.raise_fault()

    def wait_event(self, stream: int, event: int) -> None:
        with self._lock:
            waiter, awaited = self.scheduler.enter(stream), self._machine.events[event]
            if waiter.capture is not None or awaited.capture is not None:
                self._captures.wait(waiter, awaited, waiter is self.scheduler.default)
            elif awaited.stamp is not None:
                waiter.follow(awaited.stamp.position)

    # Events

    def create_event(
        self, timing: bool = False, blocking: bool = False, interprocess: bool = False
    ) -> int:
        if timing and interprocess:
            raise CudaError(Status.INVALID_VALUE, "An interprocess event cannot be timed.")
        return self._machine.events.add(Event(self._device, timing))

    def destroy_event(self, event: int) -> None:
        self._machine.events.pop(event)

    def record_event(self, event: int, stream: int, external: bool = False) -> None:
        with self._lock:
            recorded, target = self._machine.events[event], self.scheduler.enter(stream)
            if recorded.device != self._device:
                raise CudaError(Status.INVALID_HANDLE, "The event belongs to another device.")
            if target.capture is None:
                if external:
                    raise CudaError(Status.ILLEGAL_STATE, "An external record needs a capture.")
                stamp = Stamp()
                target.queue.submit_brief(stamp.take)
                stamp.position = Position.end_of(target.queue)
                recorded.stamp, recorded.capture = stamp, None
            elif external:
                self._captures.add(target, EventRecord(recorded))
            else:
                target.capture.check_valid()
                recorded.capture, recorded.frontier = target.capture, target.frontier

    def query_event(self, event: int) -> bool:
        stamp = self._observe(event)
        return stamp is None or self.scheduler.has_reached(stamp.position)

    def synchronize_event(self, event: int) -> None:
        if stamp := self._observe(event):
            self.scheduler.wait([stamp.position])
        self.scheduler.raise_fault()

    def elapsed_ms(self, start: int, end: int) -> float:
        first, second = self._observe(start), self._observe(end)
        timed = self._machine.events[start].timing and self._machine.events[end].timing
        if first is None or second is None or not timed:
            raise CudaError(Status.INVALID_HANDLE, "Both events must be timed, and recorded.")
        if not (first.position.reached and second.position.reached):
            raise CudaError(Status.NOT_READY)
        return (second.seconds - first.seconds) * 1000

    def _observe(self, event: int) -> Stamp | None:
        with self._lock:
            observed = self._machine.events[event]
            self._captures.check_event_observable(observed)
            self._captures.check_safe_call()
            return observed.stamp

    # Graphs

    def begin_capture(self, stream: int, mode: CaptureMode, graph: int = 0) -> None:
        with self._lock:
            origin = self.scheduler[stream]
            if origin is self.scheduler.default:
                raise CudaError(Status.CAPTURE_UNSUPPORTED, "The default stream cannot capture.")
            self._captures.begin(self._device, origin, mode, graph)

    def capture_info(self, stream: int) -> tuple[CaptureStatus, int]:
        capture = self.scheduler[stream].capture
        if capture is None:
            if (
                self.scheduler[stream] is self.scheduler.default
                and self.scheduler.blocking_captures()
            ):
                raise CudaError(Status.CAPTURE_IMPLICIT)
            return CaptureStatus.NONE, 0
        if capture.invalidated:
            return CaptureStatus.INVALIDATED, 0
        return CaptureStatus.ACTIVE, capture.number

    def watch_capture(self, stream: int) -> Callable[[], bool]:
        self._captured_graph(stream).kept.append(token := Graph())
        owner, ends = weakref.ref(token), list[Position]()

        def is_gone() -> bool:
            if owner() is None and not ends:
                with self._lock:
                    ends.extend(Position.end_of(each.queue) for each in self.scheduler.streams())
            return bool(ends) and all(each.reached for each in ends)

        return is_gone

    def captured_nodes(self, stream: int) -> list[GraphNode]:
        return self._captured_graph(stream).describe()

    def _captured_graph(self, stream: int) -> Graph:
        if (capture := self.scheduler[stream].capture) is None:
            raise CudaError(Status.ILLEGAL_STATE, "The stream is not capturing.")
        return self._machine.graphs[capture.graph]

    def end_capture(self, stream: int) -> int:
        with self._lock:
            return self._captures.end(self.scheduler[stream])

    def graph_nodes(self, graph: int) -> list[GraphNode]:
        return self._machine.graphs[graph].describe()

    def destroy_graph(self, graph: int) -> None:
        self._machine.graphs.pop(graph)

    def instantiate(self, graph: int) -> int:
        executable = Executable(self._machine.graphs[graph])
        with self._lock:
            for work in executable.works if self._machine.fresh.windows else ():
                self._machine.fresh.note(work, is_captured=True)
        return self.executables.add(executable)

    def launch_graph(self, executable: int, stream: int) -> None:
        self.scheduler.wait_for_room(stream)
        with self._lock:
            target = self.scheduler.enter(stream)
            if target.capture is not None:
                refuse(Status.CAPTURE_UNSUPPORTED, [target.capture])
            if self._machine.host.uses:
                self._machine.host.before(None)
            self._machine.unwritten.by_window.clear()
            graph, unset = self.executables[executable], self._machine.unset
            if unset.followed and not self._machine.watcher and unset.may_concern(graph.windows):
                for work in graph.possible_works():
                    unset.note(work)
            uses = self._machine.host.uses_of_graph(graph.works)
            graph.launch(target, stream, self._machine.watcher)
            self._machine.host.note_writes(None, target.queue)
            if uses:
                self._machine.host.watch(uses, Position.end_of(target.queue))

    def time_nodes(self, executable: int) -> NodeTimes:
        return self.executables[executable].time_next_launch()

    def destroy_executable(self, executable: int) -> None:
        self.executables.pop(executable)

    # Kernels

    def load_module(
        self,
        image: bytes,
        source: SourceLines | None = None,
        stoppable: bool = True,
        borrowed: Mapping[str, int] | None = None,
    ) -> int:
        owners = {symbol: self.modules[owner].code for symbol, owner in (borrowed or {}).items()}
        text = image.decode(errors="replace")
        code = ptx.Module(text, self._machine.space, source, borrowed=owners)
        self.functions.serve(loaded := LoadedModule(code, stoppable))
        return self.modules.add(loaded)

    def unload_module(self, module: int) -> None:
        unloaded = self.modules.pop(module)
        for function in unloaded.functions:
            self.functions.pop(function)
        self._machine.after_pending_work(unloaded.close)

    def get_function(self, module: int, symbol: str, signature: Signature | None = None) -> int:
        return self.functions.load(self.modules[module], symbol, signature)

    def get_variable(self, module: int, symbol: str) -> tuple[int, int]:
        code = self.modules[module].code
        try:
            return code.variable(symbol)
        except KeyError:
            raise CudaError(Status.NOT_FOUND, f"The module has no variable {symbol}.") from None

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
        launch = self.prepare(function, grid, block, shared_bytes, arguments, cooperative)
        self.scheduler.submit(stream, launch)

    def narrow(self, kernel: ptx.Kernel, arguments: bytes) -> Narrowed | None:
        find_blocks = self._machine.find_blocks
        return narrow(kernel, arguments, find_blocks) if find_blocks else None

    def prepare(
        self,
        function: int,
        grid: Dim3,
        block: Dim3,
        shared_bytes: int,
        arguments: bytes,
        cooperative: bool,
    ) -> KernelLaunch:
        found = self.functions[function]
        if narrowed := self.narrow(found.kernel, arguments):
            arguments = narrowed.arguments
        launch = found.prepare(grid, block, shared_bytes, arguments, cooperative)
        name, stoppable = found.limits.name, found.module.stoppable
        work = KernelLaunch(name, function, grid, block, shared_bytes, launch, stoppable)
        work.narrowed = narrowed
        if found.kernel.needs.uses_device_runtime:
            work.sequel = partial(run_children, stoppable=stoppable)
        constants, habits = self.space.exposed_constants, found.kernel.needs.habits
        if constants and (habits.stores_anywhere or habits.takes_constants_address):
            work.guard = partial(
                guard_constants, constants=constants, is_alone=self._machine.is_alone
            )
        return work
