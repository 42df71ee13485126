"""What the two APIs remember beside the device, and how a call is answered."""

from __future__ import annotations

import functools
import os
import re
import threading
import traceback
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gpuwidget.cuda import activity, capture_errors
from gpuwidget.drivers.contract import DEFAULT_STREAM, LEGACY_STREAM
from gpuwidget.drivers.virtual import Handles, VirtualContext, VirtualDriver, Work
from gpuwidget.errors import CompileError, CudaError, KernelFault, Status
from gpuwidget.libraries.allocations import POOL_MALLOC, Allocations, Site
from gpuwidget.libraries.api import Api
from gpuwidget.libraries.callers import Caller
from gpuwidget.libraries.code import Code
from gpuwidget.libraries.entry_points import EntryPoints
from gpuwidget.libraries.table import ABSENT, HANDLERS, bytes_at, is_drivers, require

_Object = TypeVar("_Object")

PER_THREAD_STREAM = 2
NODE_STREAM = -1
"""What is put in this stream becomes the work of a graph's node."""

_NUMBER = re.compile(r"\d\w*")
_NVML_INVALID_ARGUMENT, _NVML_NOT_SUPPORTED = 2, 3
_BEFORE_INIT = ("cuInit", "cuDriverGetVersion", "cuGetProcAddress", "cuGetError")
_ALIASES = {POOL_MALLOC: "cudaMalloc"}
_DRIVERS_CODES: dict[int, int] = {
    **dict.fromkeys(
        (Status.INVALID_CONFIGURATION, Status.INVALID_PITCH, Status.INVALID_DIRECTION),
        Status.INVALID_VALUE,
    ),
    **dict.fromkeys(
        (Status.INVALID_CHANNELS, Status.INVALID_FILTER, Status.INVALID_NORM), Status.INVALID_VALUE
    ),
    Status.INVALID_DEVICE_FUNCTION: Status.INVALID_HANDLE,
}


@dataclass(eq=False)
class Device:
    index: int
    context: VirtualContext
    fault: int = 0
    """The code of a kernel's fault, which every later call gets until a reset."""
    faulty_context: int = 0
    flags: int = 0
    retains: int = 0
    """Of its primary context."""
    settings: dict[str, int] = field(default_factory=dict)
    peers: set[int] = field(default_factory=set)


class DeviceStream(NamedTuple):
    handle: int
    device: Device

    @property
    def context(self) -> VirtualContext:
        return self.device.context

    @property
    def is_capturing(self) -> bool:
        return self.handle == NODE_STREAM or bool(self.context.scheduler[self.handle].capture)


@dataclass
class FailedLaunch:
    error: CudaError
    site: Site
    count: int = 1
    was_checked: bool = False


class _OwnStreams:
    def __init__(self) -> None:
        self.by_device: dict[int, int] = {}


class Thread(threading.local):
    last_error = 0
    in_host_function = False
    trial: Callable[[str, tuple[Any, ...]], bool] | None = None
    """While a library's code runs for its checks alone, what says that a call must fail."""
    explained: tuple[int, str] = (0, "")
    """The latest fault's code and cause, where faults are not sticky."""
    # Of the call in progress:
    call = ""
    site: Site | None = None
    has_own_default_stream = False
    chevrons: Site | None = None
    """Of the ``<<<>>>`` whose launch comes next."""

    def __init__(self) -> None:
        self.contexts: list[int] = []
        self.own_streams = _OwnStreams()
        self.unread_launches: list[FailedLaunch] = []
        self.node_work: list[Work] = []
        self.configurations: list[tuple[bytes, bytes, int, int, Site]] = []
        """Of each ``<<<>>>`` whose arguments are being computed."""


class Runtime:
    """A device's contexts share all its memory, streams and modules."""

    def __init__(self, driver: VirtualDriver, api: Api, caller: Caller) -> None:
        self.driver, self.api, self.caller, self.enums = driver, api, caller, api.enums
        self.machine, self.space = driver.machine, driver.machine.space
        self.entry_points = EntryPoints(api, self.answer)
        self.is_initialized = False
        self.faults_are_sticky = True
        """As on a card. PyTorch would then abort the process from a destructor."""
        self.nvml_users = 0
        self.thread = Thread()
        self.devices = [Device(at, driver.context(at)) for at in range(driver.device_count())]
        self.contexts: Handles[Device] = Handles("context")
        self.primary_contexts = [self.contexts.add(device) for device in self.devices]
        self.code = Code(driver)
        self.allocations = Allocations(self.space)
        self.objects: Handles[Any] = Handles("object")
        """Of the kinds that only one file of calls knows."""
        self.textures: dict[int, Any] = {}
        """What each texture or surface object was made from."""
        self.made: dict[int, tuple[int, Callable[[int], object]]] = {}
        """The handles that end with a context, each with that context and its destructor."""
        self._ended_threads_streams: list[int] = []
        self._pid = 0
        self.failed_launches: dict[tuple[Site, int], FailedLaunch] = {}
        self.launch_sites: dict[str, set[Site]] = {}

    def answer(self, name: str, per_thread: bool, arguments: tuple[Any, ...]) -> Any:
        thread = self.thread
        thread.call, thread.site, thread.has_own_default_stream = name, None, per_thread
        try:
            return self._answer(name, arguments)
        except CompileError as refusal:
            return self.caller.refuse(str(refusal))
        except KeyboardInterrupt as interrupt:
            for note in getattr(interrupt, "__notes__", ()):
                self.caller.say(note)
            raise
        except Exception:
            fault = f"{name} met a fault in gpuwidget itself.\n{traceback.format_exc()}"
            return self.caller.refuse(fault)
        finally:
            if self.driver.remarks:
                self.tell_remarks()
            thread.call = ""

    def tell_remarks(self) -> None:
        for remark in self.driver.take_remarks():
            self.caller.at(None, remark)

    def _answer(self, name: str, arguments: tuple[Any, ...]) -> Any:
        handler, thread = HANDLERS.get(_ALIASES.get(name, name)), self.thread
        if thread.trial and thread.trial(name, arguments):
            thread.last_error = Status.NOT_PERMITTED
            return Status.NOT_PERMITTED
        if handler is None:
            name = name.removeprefix(ABSENT)
            if name.startswith("nvml"):
                return _NVML_NOT_SUPPORTED
            status = self.caller.refuse(f"The virtual GPU has no {name}. It needs a card.")
            thread.last_error = thread.last_error if is_drivers(name) else status
            return status
        try:
            if not is_drivers(name):
                self.is_initialized = self.is_initialized or name.startswith("cuda")
            elif not (self.is_initialized or name.startswith(_BEFORE_INIT)):
                raise CudaError(Status.NOT_INITIALIZED, "Call cuInit first.")
            if handler.needs_device and self._pid != os.getpid():
                self._claim_process()
            if handler.needs_device and thread.in_host_function:
                raise CudaError(Status.NOT_PERMITTED, "A stream's callback cannot make CUDA calls.")
            if handler.needs_device and (fault := self.current_device.fault):
                raise CudaError(fault)
            return handler.function(self, *arguments) or 0
        except KernelFault as fault:
            code = self.note_fault(self.current_device, fault)
        except CudaError as error:
            if name.startswith("nvml"):
                return _NVML_INVALID_ARGUMENT
            code = self.code_from(name, error.code)
            cause = capture_errors.CAUSES.get(code, "").format(call="It")
            # A fault has been explained already.
            if (
                detail := error.detail
                or cause
                or (code != self.current_device.fault and f"That means: {error.text}.")
            ):
                message = f"{name} failed with {self.error_name(code)}. {detail}"
                self.caller.at(self.site, message, topic=_NUMBER.sub("", message))
        if not is_drivers(name):
            thread.last_error = code
        return code

    def code_from(self, call: str, code: int) -> int:
        # CUDA 13's runtime gives the driver's code for a launch's sizes.
        is_passed_on = code == Status.INVALID_CONFIGURATION and self.api.release >= 13000
        return _DRIVERS_CODES.get(code, code) if is_drivers(call) or is_passed_on else code

    def _claim_process(self) -> None:
        if self._pid:
            raise CudaError(
                Status.NOT_INITIALIZED,
                "CUDA cannot be used in a process that was forked after its parent had used it. "
                "Fork first, or start a new program.",
            )
        self._pid = os.getpid()

    @property
    def site(self) -> Site:
        if self.thread.site is None:
            self.thread.site = self.caller.site()
        return self.thread.site

    @property
    def current_device(self) -> Device:
        """With no current context, the first."""
        stack = self.thread.contexts
        return self.contexts[stack[-1]] if stack and stack[-1] in self.contexts else self.devices[0]

    @property
    def device(self) -> Device:
        """The runtime makes a context current by itself, and the driver does not."""
        stack = self.thread.contexts
        if not stack and not is_drivers(self.thread.call):
            self.use_primary_context(self.devices[0])
        if not stack or stack[-1] not in self.contexts:
            raise CudaError(
                Status.CONTEXT_IS_DESTROYED if stack else Status.INVALID_CONTEXT,
                "This thread has no live context. Call cuDevicePrimaryCtxRetain and "
                "cuCtxSetCurrent, or cuCtxCreate.",
            )
        return self.contexts[stack[-1]]

    def own(self, handle: int, destroy: Callable[[int], object], context: int = 0) -> None:
        self.made[handle] = context or self.thread.contexts[-1], destroy

    def destroy_objects_of(self, context: int) -> None:
        for handle in [each for each, (owner, _) in self.made.items() if owner == context]:
            self.made.pop(handle)[1](handle)

    def _own_stream(self) -> int:
        """That of a thread which has ended is destroyed when the next is made."""
        device, own = self.device, self.thread.own_streams
        if own.by_device.get(device.index, 0) not in device.context.scheduler:
            while self._ended_threads_streams:
                if ended := self.made.pop(handle := self._ended_threads_streams.pop(), None):
                    ended[1](handle)
            own.by_device[device.index] = handle = device.context.create_stream(blocking=True)
            self.own(handle, device.context.destroy_stream)
            weakref.finalize(own, self._ended_threads_streams.append, handle).atexit = False
        return own.by_device[device.index]

    def use_primary_context(self, device: Device) -> None:
        self.thread.contexts[-1:] = [self.primary_contexts[device.index]]
        device.retains = max(device.retains, 1)

    def device_at(self, index: int) -> Device:
        self.driver.context(index)
        return self.devices[index]

    def object(self, handle: int, kind: type[_Object]) -> _Object:
        found = self.objects[handle]
        if not isinstance(found, kind):
            raise CudaError(Status.INVALID_HANDLE, f"{handle:#x} is a handle of another kind.")
        return found

    def stream(self, handle: int = DEFAULT_STREAM) -> DeviceStream:
        if handle == DEFAULT_STREAM:
            handle = PER_THREAD_STREAM if self.thread.has_own_default_stream else LEGACY_STREAM
        if handle in (LEGACY_STREAM, NODE_STREAM):
            return DeviceStream(min(handle, DEFAULT_STREAM), self.device)
        if handle == PER_THREAD_STREAM:
            handle = self._own_stream()
        for device in self.devices:
            if handle in device.context.scheduler:
                return DeviceStream(handle, device)
        raise CudaError(
            Status.INVALID_HANDLE, f"The stream {handle:#x} was destroyed, or never made."
        )

    def submit(self, stream: DeviceStream, work: Work) -> None:
        if stream.handle == NODE_STREAM:
            self.thread.node_work.append(work)
        elif work.kind in ("kernel", "copy", "memset"):
            self.run(stream, work.kind, work.label, stream.context.submit, work, stream.handle)
        else:
            stream.context.submit(work, stream.handle)

    def run(
        self,
        stream: DeviceStream,
        kind: activity.Kind,
        name: str,
        call: Callable[..., None],
        *values: Any,
    ) -> None:
        """Make a call that puts work in a stream."""
        if stream.is_capturing:
            call(*values)
        else:
            self.caller.run(kind, name, (stream.device.index, stream.handle), call, *values)

    def synchronize(self, stream: DeviceStream) -> None:
        stream.context.synchronize_stream(stream.handle)
        self.caller.flush_printed()

    def note_fault(self, device: Device, fault: Exception) -> int:
        """Explain what stopped a kernel, and return its code."""
        if not isinstance(fault, CudaError):
            raise fault
        self.caller.flush_printed()
        sites = self.launch_sites.get(getattr(fault, "kernel", ""), ())
        lines = sorted({self.caller.on_line(site) for site in sites})
        launched = f" It was launched{' or'.join(lines)}." if any(lines) else ""
        overrun = self.allocations.find(getattr(fault, "pointer", 0))
        if overrun and self.caller.on_line(overrun.site):
            launched += f" The memory is from {self.caller.origin(overrun)}."
        detail = getattr(fault, "detail_in_c", "") or fault.detail
        if not self.faults_are_sticky:
            problem, newline, quote = detail.partition("\n")
            self.thread.explained = fault.code, (text := f"{problem}{launched}{newline}{quote}")
            self.caller.say(text)
            return fault.code
        device.fault = fault.code
        device.faulty_context = next(reversed(self.thread.contexts), 0)
        self.caller.say(
            f"{detail}\n  The kernel failed with {self.error_name(fault.code)}.{launched} "
            "As on a card, later calls fail too."
        )
        return fault.code

    def note_unnoticed_fault(self, device: Device) -> None:
        if (fault := device.context.scheduler.take_fault()) and not device.fault:
            self.note_fault(device, fault)

    def error_name(self, code: int) -> str:
        """In the API of the call in progress."""
        names = self.enums["CUresult" if is_drivers(self.thread.call) else "cudaError_t"]
        return names.get(code, "unrecognized error code")

    def struct(self, name: str, address: int, index: int = 0, clear: bool = False) -> Any:
        """The caller's own struct, as a NumPy record whose fields can be read and set."""
        require(address, f"The pointer to its {name} is null.")
        layout = self.api.structs[name]
        memory = np.frombuffer(
            bytes_at(address + index * layout.itemsize, layout.itemsize), np.uint8
        )
        if clear:
            memory[:] = 0
        return memory.view(layout)[0]

    def constant(self, name: str) -> int:
        return self._constants[name]

    @functools.cached_property
    def _constants(self) -> dict[str, int]:
        return {name: value for enum in self.enums.values() for value, name in enum.items()}
