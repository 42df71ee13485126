"""What there is to explain when the host crashes or the program exits."""

from __future__ import annotations

import signal
import time
from collections import defaultdict

from gpuwidget.libraries.allocations import Allocation, is_device_pointer
from gpuwidget.libraries.calls.copy_mistakes import note_partial_copies
from gpuwidget.libraries.calls.memory import releaser_of
from gpuwidget.libraries.state import Runtime
from gpuwidget.programs.running.caller import ProgramCaller

_EXIT_GRACE_SECONDS, _CHECKED_EXIT_GRACE_SECONDS = 2.0, 60.0
_NULL_PAGE = 1 << 16
# Linux's code for a fault that has no address, as when x86 is given one that cannot exist.
_NO_ADDRESS = 0x80
_MAX_LEAKS_SHOWN = 10


def note_crash(runtime: Runtime, number: int, code: int, words: list[int]) -> None:
    """`words` are the address of the fault, and then the registers."""
    runtime.caller.flush_printed()
    for device in runtime.devices:
        runtime.note_unnoticed_fault(device)
    _note_failed_launches(runtime)
    if number == signal.SIGABRT:
        return
    address = words[0]
    suspects = words if code == _NO_ADDRESS else [address]
    mappings = {runtime.space.nearest(word) for word in suspects if is_device_pointer(word)} - {
        None
    }
    if signal.Signals(number).name not in ("SIGSEGV", "SIGBUS"):
        message = f"The host code stopped here: {signal.strsignal(number)}."
    elif runtime.thread.call:
        message = (
            f"{runtime.thread.call} crashed, since a pointer that it was given is not valid on the "
            "host for the whole size. Check each pointer and size, and that results get an &."
        )
    elif mappings:
        found = [runtime.allocations.find(mapping.pointer) for mapping in mappings if mapping]
        origins = sorted({runtime.caller.origin(each) for each in found if each})
        message = (
            "The host used a device pointer"
            f"{', from ' + ' or '.join(origins) if origins else ''}. Only kernels can read and "
            "write that memory, and only cudaFree can free it. Copy it with cudaMemcpy, or "
            "allocate it with cudaMallocManaged."
        )
    elif code != _NO_ADDRESS and address < _NULL_PAGE:
        message = "The host used a null pointer. Check that its allocation was made, and worked."
    else:
        message = (
            "The host used memory that is not its own. Check each index and pointer, and keep "
            "large arrays off the stack."
        )
    runtime.caller.at(runtime.caller.site(), message)


def note_exit(runtime: Runtime, caller: ProgramCaller, status: int, is_checked: bool) -> None:
    unfinished = _stop_kernels(
        runtime, _CHECKED_EXIT_GRACE_SECONDS if is_checked else _EXIT_GRACE_SECONDS
    )
    if caller.printed or unfinished:
        runtime.caller.flush_printed()
        loss = "they were stopped" if unfinished else "a card may lose what they printed"
        runtime.caller.say(
            f"The program ended without waiting for its kernels, so {loss}. Call "
            "cudaDeviceSynchronize before it ends."
        )
    for device in runtime.devices:
        runtime.note_unnoticed_fault(device)
    runtime.tell_remarks()
    _note_failed_launches(runtime)
    for allocation in list(runtime.allocations.live.values()):
        note_partial_copies(runtime, allocation)
    # A program that gives up, or whose device has failed, has no duty to tidy.
    if status == 0 and not any(device.fault for device in runtime.devices):
        _note_leaks(runtime)


def _stop_kernels(runtime: Runtime, grace: float) -> bool:
    """Give them a moment to finish, and say whether any did not."""
    streams = [each for device in runtime.devices for each in device.context.scheduler.streams()]
    deadline = time.monotonic() + grace
    for stream in streams:
        while not stream.queue.idle and (left := deadline - time.monotonic()) > 0:
            stream.queue.wait(stream.queue.submitted, left)
    busy = [stream for stream in streams if not stream.queue.idle]
    for stream in busy:
        stream.stop_kernels()
    return bool(busy)


def _note_failed_launches(runtime: Runtime) -> None:
    for launch in list(runtime.failed_launches.values()):
        error = launch.error
        message = error.detail or f"The kernel was not launched: {error.text}."
        if launch.count > 1:
            message += f" This happened {launch.count} times."
        if not launch.was_checked:
            message += (
                f" The program never checked, and so missed {runtime.error_name(error.code)}: "
                "call cudaGetLastError after each launch."
            )
        runtime.caller.at(launch.site, message)


def _note_leaks(runtime: Runtime) -> None:
    leaks: dict[str, list[Allocation]] = defaultdict(list)
    for allocation in list(runtime.allocations.live.values()):
        if not allocation.belongs_to_graph:
            leaks[runtime.caller.origin(allocation)].append(allocation)
    if not leaks:
        return
    lines = [
        f"  {count_of(sum(each.nbytes for each in group), 'byte')} from {origin}"
        f"{f', in {len(group)} allocations' if len(group) > 1 else ''}: "
        f"call {releaser_of(group[0])}"
        for origin, group in leaks.items()
    ]
    if len(lines) > _MAX_LEAKS_SHOWN:
        lines[_MAX_LEAKS_SHOWN:] = [f"  and those of {len(lines) - _MAX_LEAKS_SHOWN} more lines"]
    total = count_of(sum(map(len, leaks.values())), "allocation")
    runtime.caller.say("\n".join([f"The program leaked {total}, never freed:", *lines]))


def count_of(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
