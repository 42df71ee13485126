"""Say what a kernel did wrong: where, in which thread, and to which argument."""

from __future__ import annotations

import math
import struct
from typing import NamedTuple

import numpy as np

from gpuwidget.compiler.languages import CUDA_CPP
from gpuwidget.errors import KernelFault, Spot, Status
from gpuwidget.ptx import address_space as spaces
from gpuwidget.ptx.kernel import Launch
from gpuwidget.ptx.lowering.context import Site
from gpuwidget.ptx.native.folding import signed
from gpuwidget.ptx.native.ir import LANES
from gpuwidget.ptx.native.records import RESERVED_SHARED_BYTES, Block, Fault, Grid, Worker
from gpuwidget.ptx.running.texture_faults import (
    explain_lost_texel,
    explain_off_surface,
    explain_wrong_object,
)
from gpuwidget.ptx.symbols import source_name

_VERBS = {"read": "read", "write": "wrote", "update": "atomically updated"}
_NULL_PAGE = 1 << 24
_WITHOUT_ADDRESS = {
    Fault.TRAP: (Status.LAUNCH_FAILED, "executed a trap."),
    Fault.BAD_CALL: (Status.INVALID_PC, "called through a pointer that is no function's address."),
    Fault.LOCAL_ATOMIC: (
        Status.INVALID_ADDRESS_SPACE,
        "used an atomic on its own local memory, and atomics work only on global and shared "
        "memory. No other thread can reach that variable, so a plain update will do.",
    ),
    Fault.STACK_OVERFLOW: (
        Status.HARDWARE_STACK_ERROR,
        "overflowed its stack. Bound the recursion, or make it a loop. A whole program can also "
        "ask for more, with cudaDeviceSetLimit(cudaLimitStackSize, bytes).",
    ),
}


class _Target(NamedTuple):
    """What an address was meant to be in."""

    name: str
    offset: int
    nbytes: int
    element_bytes: int
    is_freed: bool = False
    space: str = "global"
    is_dynamic: bool = False


def _site(launch: Launch, worker: Worker) -> Site:
    return launch.plan.code.site(worker.site)


def blame(launch: Launch, worker: Worker, lane: int, status: Status, deed: str) -> KernelFault:
    """The error for what a lane did at the site that the worker last marked."""
    code, line = launch.plan.code, _site(launch, worker).line
    block, (width, height, _) = Block.from_address(worker.block), code.block
    row, x = divmod(worker.site_warp * LANES + lane, width)
    source = code.kernel.module.source
    where = f"{code.kernel.name}, line {source.spell(line)}" if line else code.kernel.name
    who = f"block ({block.x}, {block.y}, {block.z}), thread ({x}, {row % height}, {row // height})"
    fault = KernelFault(status, f"{where}: {who} {deed}{source.quote(line)}")
    fault.kernel = code.kernel.name
    address = worker.address if worker.fault else 0
    fault._spot = Spot(block.index, worker.site_warp * LANES + lane, line, address, is_end=True)
    return fault


def describe(launch: Launch, worker: Worker) -> KernelFault:
    """The error for the fault that native code recorded."""
    fault = Fault(worker.fault)
    if fault in _WITHOUT_ADDRESS:
        status, deed = _WITHOUT_ADDRESS[fault]
        if (
            fault is Fault.TRAP
            and launch.plan.code.kernel.needs.syncs_grid
            and not launch.is_cooperative
        ):
            deed += " A kernel that synchronises its grid needs a cooperative launch."
        return blame(launch, worker, worker.lane, status, deed)
    site, textures = _site(launch, worker), launch.plan.code.kernel.module.memory.textures
    if fault is Fault.WRONG_OBJECT:
        return blame(launch, worker, worker.lane, *explain_wrong_object(textures, *worker.data[:2]))
    if fault is Fault.OFF_SURFACE:
        words = explain_off_surface(textures, _VERBS[site.action], *worker.data[:5])
        return blame(launch, worker, worker.lane, *words)
    target, verb = _find_target(launch, site, worker.address, worker.lane), _VERBS[site.action]
    status = Status.ILLEGAL_ADDRESS
    if site.is_texel:
        is_freed = target is None or target.is_freed
        deed = f"{verb} a texel {explain_lost_texel(is_freed)}"
    elif target is None:
        deed = f"{verb} address {worker.address:#x}, {_explain_stray(launch, site, worker.address)}"
    elif fault is Fault.MISALIGNED:
        status = Status.MISALIGNED_ADDRESS
        deed = (
            f"{verb} {site.nbytes} bytes at byte {target.offset} of {target.name}, but the address "
            f"of such an access must be a multiple of {site.nbytes}."
        )
    else:
        error, in_c = (
            blame(launch, worker, worker.lane, status, f"{verb} {words}")
            for words in (_explain_overrun(launch, worker, target, is_c) for is_c in (False, True))
        )
        error.detail_in_c = in_c.detail
        error.pointer = (worker.address - target.offset) % 2**64
        return error
    return blame(launch, worker, worker.lane, status, deed)


def _explain_overrun(launch: Launch, worker: Worker, target: _Target, is_c: bool) -> str:
    # A run with no fault starts sooner without it.
    from gpuwidget.ptx import causes

    name, offset, size, element, is_freed, space, is_dynamic = target
    site = _site(launch, worker)
    code, grid = launch.plan.code, Grid.from_buffer_copy(launch.record)
    kernel, sizes = code.kernel, (grid.width, grid.height, grid.depth)
    scene = causes.Scene(
        kernel.signature, sizes, code.block, launch.arguments, kernel.module.source
    )
    block = Block.from_address(worker.block)
    within = scene.thread(0, worker.site_warp * LANES + worker.lane).within
    thread = causes.Thread((block.x, block.y, block.z), within)
    array = causes.Array(name, space, size, element, is_dynamic=is_dynamic)
    visit = causes.with_rows(scene, causes.Visit(array, thread, site.line, site.action, offset))
    is_c &= scene.language == CUDA_CPP
    advice = None if is_freed else causes.explain_overrun(scene, visit, is_c)
    fix, why, indices = advice or causes.Advice("Check the index against the size.")
    fix, why = map(scene.language.respell, (fix, why))
    if not name.isidentifier() or offset % element or size % element:
        what, extent = f"{site.nbytes} bytes at byte {offset} of {name}", f"{size} bytes"
    else:
        first, last = offset // element, (offset + site.nbytes - 1) // element
        what = f"{name}[{first}]" if first == last else f"{name}[{first}..{last}]"
        extent = f"{size // element} elements"
        if not indices and visit.array.row_shape and scene.language.has_shaped_arrays:
            row, rest = divmod(first, math.prod(visit.array.row_shape))
            indices = row, *map(int, np.unravel_index(rest, visit.array.row_shape))
        if indices:
            what = scene.language.spell(name + "".join(f"[{index}]" for index in indices))
            extent = " \N{MULTIPLICATION SIGN} ".join(map(str, visit.array.shape)) + " elements"
    if is_freed:
        return f"{what}, but that memory has been freed. Keep it alive until the kernel finishes."
    subject = name if name.isidentifier() else "it"
    return " ".join(filter(None, (f"{what}, but {subject} has {extent}.", why, fix)))


def _arguments(launch: Launch) -> dict[int, tuple[str, int, int]]:
    """By offset, each word that may be a pointer: its name, its value and its elements' size."""
    kernel, found = launch.plan.code.kernel, {}
    parameters = {p.offset: p for p in kernel.signature.parameters} if kernel.signature else {}
    for number, start in enumerate(kernel.parameter_offsets):
        parameter, size = parameters.get(start), kernel.parameter_sizes[number]
        name = parameter.name if parameter and parameter.name else f"argument {number + 1}"
        element = parameter.pointee.itemsize if parameter and parameter.pointee is not None else 0
        for offset in range(start, start + size - 7, 8):
            (value,) = struct.unpack_from("Q", launch.arguments, offset)
            found[offset] = name if size == 8 else f"a pointer in {name}", value, element
    return found


def _find_target(launch: Launch, site: Site, address: int, lane: int) -> _Target | None:
    kernel, grid = launch.plan.code.kernel, launch.plan.grid
    local_window = spaces.LOCAL_WINDOW + (lane << spaces.LOCAL_LANE_BITS)
    shared_bytes = grid.shared_end - RESERVED_SHARED_BYTES
    for space, window, name, start, size in (
        ("shared", spaces.SHARED_WINDOW, "shared memory", RESERVED_SHARED_BYTES, shared_bytes),
        ("local", local_window, "its local memory", 0, grid.local_bytes),
        ("param", spaces.PARAMETER_WINDOW, "the kernel's arguments", 0, grid.parameter_bytes),
    ):
        if address >> spaces.WINDOW_BITS != window >> spaces.WINDOW_BITS:
            continue
        offset, is_dynamic = address - window, False
        if site.variable and site.variable[0] == space:
            _, symbol, start, size = site.variable
            name = source_name(symbol) if space == "shared" else name
            is_dynamic, size = size is None, grid.dynamic_shared_bytes if size is None else size
        offset = signed(offset, 32) if space == "shared" else offset
        return _Target(name, offset - start, size, site.nbytes, False, space, is_dynamic)

    arguments = _arguments(launch)
    names = (source_name(name) for name in kernel.needs.variables)
    variables = [(n, placed.pointer, 0) for n, placed in zip(names, kernel.placements, strict=True)]
    known = [*arguments.values(), *variables]
    if site.root in arguments:
        known = [arguments[site.root]]
    allocation = kernel.module.memory.nearest(known[0][1] if site.root in arguments else address)
    if allocation is None:
        return None
    end = allocation.pointer + allocation.nbytes
    for name, pointer, element in known:
        if allocation.pointer <= pointer <= end:
            offset = signed(address - pointer, 64)
            return _Target(name, offset, end - pointer, element or site.nbytes, allocation.is_freed)
    if (
        allocation.pointer < spaces.HOST_LIMIT
        and not 0 <= address - allocation.pointer <= 2 * allocation.nbytes
    ):
        return None
    name = f"the allocation at {allocation.pointer:#x}"
    return _Target(name, address - allocation.pointer, allocation.nbytes, 1, allocation.is_freed)


def _explain_stray(launch: Launch, site: Site, address: int) -> str:
    arguments = _arguments(launch)
    name, pointer = "the pointer", address
    if site.root in arguments:
        name, pointer, _ = arguments[site.root]
    if pointer < _NULL_PAGE:
        return f"because {name} is null or was never set."
    if pointer < spaces.HOST_LIMIT:
        return f"but {name} points to host memory. Copy the data to the device, and pass the copy."
    return f"but {name} does not point into any allocation."
