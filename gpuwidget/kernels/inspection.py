"""Stage a launch for the inspector or the debugger. A card's memory is first copied to the host."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuwidget import drivers, ptx
from gpuwidget.compiler.signature import Parameter, Signature
from gpuwidget.compiler.source_lines import SourceLines
from gpuwidget.cuda.allocator import Allocation
from gpuwidget.cuda.dispatch import Dispatch
from gpuwidget.cuda.native_stream import NativeStream
from gpuwidget.drivers.launch_limits import LaunchLimits
from gpuwidget.drivers.virtual import KernelLaunch, VirtualDriver
from gpuwidget.inspector import launches
from gpuwidget.inspector.naming import Shapes
from gpuwidget.inspector.report import Report
from gpuwidget.inspector.submitters import Submitter
from gpuwidget.inspector.unset_memory import Validity
from gpuwidget.kernels.arguments import ArgumentPacker
from gpuwidget.kernels.configuration import Configuration
from gpuwidget.kernels.pointers import Pointers
from gpuwidget.kernels.program import Program
from gpuwidget.kernels.values import Mismatch
from gpuwidget.ptx.tracing import Call, Setting
from gpuwidget.tensors import foreign
from gpuwidget.tensors.tensor import Tensor

_ARCHITECTURE = "compute_80"
_ALIGNMENT = 256
_CALLER = "Inspecting a kernel"


class _MeasuredPointers(Pointers):
    """Also notes what lies behind each pointer. Nothing is ever copied back."""

    def __init__(self, dispatch: Dispatch) -> None:
        super().__init__(dispatch)
        self.given: list[tuple[Parameter, int]] = []
        self.shapes: dict[int, tuple[int, ...]] = {}
        """With the last axis in bytes."""
        self.spans: list[tuple[int, int]] = []

    def address(self, parameter: Parameter, value: Any) -> int:
        pointer = super().address(parameter, value)
        self.given.append((parameter, pointer))
        if not pointer or isinstance(value, ctypes.c_void_p):
            return pointer
        array = value._view if isinstance(value, Tensor) else value
        if not isinstance(value, Tensor | np.ndarray):
            array = foreign.view_of_gpu_array(value, self._dispatch.stream)
        *outer, inner = array.shape or (1,)
        # Of two views that start together, the longer covers both.
        shape = *outer, inner * array.dtype.itemsize
        self.shapes[pointer] = max(self.shapes.get(pointer, shape), shape, key=math.prod)
        start, nbytes = pointer, array.nbytes
        # A view has its base's bounds.
        owner = getattr(array, "owner", None)
        if isinstance(owner, Allocation) and owner.block.contents:
            start, nbytes = pointer - (array.pointer - owner.pointer), owner.block.contents.nbytes
        self.spans.append((start, start + nbytes))
        return pointer


class _Snapshot(Pointers):
    """A virtual GPU's memory that holds copies of a card's. It gives their addresses, in turn."""

    def __init__(self, dispatch: Dispatch, originals: _MeasuredPointers) -> None:
        super().__init__(dispatch)
        self.memory = ptx.AddressSpace()
        self._given = iter(originals.given)
        self._copies: list[tuple[int, int, int, NDArray[np.uint8]]] = []
        for start, end in _merge(originals.spans):
            # Sectors and alignment depend on an address's low bits, so those are kept.
            skew = start % _ALIGNMENT
            copy = np.zeros(skew + end - start, np.uint8)
            self.download(copy.ctypes.data + skew, start, end - start)
            self._copies.append(
                (start, end, self.memory.map(copy.ctypes.data, copy.size) + skew, copy)
            )
        self.shapes = {self._translate(at): shape for at, shape in originals.shapes.items()}

    def download(self, address: int, pointer: int, nbytes: int) -> None:
        self._dispatch.copy("to host", address, pointer, nbytes, ())

    def address(self, parameter: Parameter, value: Any) -> int:
        pointer = next(self._given)[1]
        if pointer and not self._translate(pointer):
            problem = "is a raw address on a card, and inspect cannot tell how much to copy."
            raise Mismatch(TypeError, parameter, f"{problem} Pass a tensor.")
        return self._translate(pointer)

    def _translate(self, pointer: int) -> int:
        moved = (
            new + pointer - start for start, end, new, _ in self._copies if start <= pointer < end
        )
        return next(moved, 0)


def _merge(spans: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


class Staged(NamedTuple):
    """A launch as the virtual GPU would run it."""

    kernel: ptx.Kernel
    call: Call
    setting: Setting
    shapes: Shapes
    held: object
    """What keeps its memory alive."""

    def inspect(self, timeout: float) -> Report:
        return launches.inspect(self.kernel, self.call, self.setting, self.shapes, timeout)

    def replay(self, limit: int) -> ptx.Replay | None:
        return ptx.Replay.take(self.kernel, self.call, self.shapes, limit)


def stage(
    program: Program,
    signature: Signature,
    function: int,
    dispatch: Dispatch,
    configuration: Configuration,
    arguments: tuple[Any, ...],
) -> Staged:
    """`function` is the driver's handle for the kernel."""
    dispatch.synchronize(_CALLER)
    driver, packer, pointers = (
        drivers.get_driver(),
        ArgumentPacker(signature),
        _MeasuredPointers(dispatch),
    )
    packed = packer.pack(arguments, pointers)
    shapes: Shapes = pointers.shapes
    dispatch.synchronize(_CALLER)
    if isinstance(driver, VirtualDriver):
        context = driver.context(dispatch.device)
        kernel = context.functions[function].kernel
        setting = Setting(True, Validity(driver.machine).planes_of)
        held: object = (narrowed := context.narrow(kernel, packed))
        if narrowed:
            driver.machine.unwritten.mark_unset(narrowed)
            packed, shapes = narrowed.arguments, _with_moved(shapes, narrowed.moved)
    else:
        held = snapshot = _Snapshot(dispatch, pointers)
        packed, shapes = packer.pack(arguments, snapshot), snapshot.shapes
        kernel, setting = _rebuild(program, signature, snapshot, dispatch.device), Setting(True)
    grid, block, _, shared_bytes = configuration
    limits = kernel.max_threads_per_block, kernel.static_shared_bytes
    properties = driver.properties(dispatch.device)
    LaunchLimits(signature.name, properties, *limits).check(grid, block, shared_bytes)
    call = Call(grid, block, shared_bytes, packed, signature.is_cooperative)
    return Staged(kernel, call, setting, shapes, (pointers, held))


def inspect_prepared(
    work: KernelLaunch, stream: NativeStream, shapes: Shapes, timeout: float
) -> Report:
    """For a launch that the virtual GPU has accepted, and not run."""
    driver = drivers.get_driver()
    assert isinstance(driver, VirtualDriver)
    Dispatch(stream).synchronize(_CALLER)
    setting = Setting(True, Validity(driver.machine).planes_of)
    if work.narrowed:
        driver.machine.unwritten.mark_unset(work.narrowed)
        shapes = _with_moved(shapes, work.narrowed.moved)
    call, dialect = Call.of(work.launch), Submitter.here().dialect
    return launches.inspect(work.kernel, call, setting, shapes, timeout, dialect)


def _with_moved(shapes: Shapes, moved: dict[int, int]) -> Shapes:
    return {**shapes, **{new: shapes[old] for old, new in moved.items() if old in shapes}}


def _rebuild(
    program: Program, signature: Signature, snapshot: _Snapshot, device: int
) -> ptx.Kernel:
    """The kernel as the virtual GPU runs it, with its variables as they are on the card."""
    optimised, debug = (program.ptx(_ARCHITECTURE, is_debug) for is_debug in (False, True))
    module = ptx.Module(optimised, snapshot.memory, SourceLines.of(program.recipe.source.text))
    for variable in program.declarations.variables:
        # The optimiser drops a variable that nothing uses.
        with contextlib.suppress(KeyError):
            pointer, nbytes = module.variable(variable.symbol)
            original, _ = program.variable(device, variable.symbol)
            snapshot.download(snapshot.memory.resolve(pointer, nbytes) or 0, original, nbytes)
    signature = dataclasses.replace(signature, debug_ptx=debug, recipe=program.recipe)
    return module.kernel(signature.symbol, signature)
