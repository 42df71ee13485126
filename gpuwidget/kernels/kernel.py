"""A kernel, and its launches."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuwidget.compiler.signature import Signature
from gpuwidget.cuda.device_name import current
from gpuwidget.cuda.dispatch import Dispatch
from gpuwidget.cuda.modules import Function
from gpuwidget.cuda.native_stream import NativeStream
from gpuwidget.cuda.stream_choice import as_native
from gpuwidget.drivers.contract import DEFAULT_STREAM
from gpuwidget.inspector.report import Report
from gpuwidget.kernels.arguments import ArgumentPacker, declaration
from gpuwidget.kernels.configuration import USAGE, Configuration, read_configuration
from gpuwidget.kernels.pointers import Pointers, first_device, library_stream
from gpuwidget.kernels.program import Program
from gpuwidget.kernels.values import Mismatch
from gpuwidget.tensordebug import printf
from gpuwidget.tensors.node_arguments import watching

if TYPE_CHECKING:
    from gpuwidget.debugger import Recording
    from gpuwidget.kernels.inspection import Staged


class Kernel:
    """A ``__global__`` function of a `Module`. Launch it with ``kernel[grid, block](arguments)``.

    A grid or a block is an integer, or up to three. The brackets can also be ``[grid, block,
    stream, shared_bytes]``, where a stream of None is the current one.

    The arguments go by position or by name, and are checked against the C++ signature. A pointer
    takes a contiguous tensor, another library's GPU array, None, or a NumPy array. That array is
    copied in and, unless the pointer is ``const``, back, so such a launch waits for the kernel. A
    struct takes a tuple, a dict or a dataclass.

    The kernel runs on the stream's device, or else on that of its first tensor, or else on the
    current one. If no stream has been chosen and all its GPU arrays are PyTorch's, CuPy's or
    Paddle's, it runs in that library's current stream.

    A launch raises `TypeError` or `ValueError` for an argument that does not fit its parameter, and
    `CudaError` for a grid or a block that the device refuses. A bad access raises `KernelFault` at
    the next wait.

    Examples
    --------
    >>> module = gw.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")
    >>> x = np.arange(4, dtype=np.float32)
    >>> module.twice[1, 4](x)
    >>> x
    array([0., 2., 4., 6.], dtype=float32)
    """

    def __init__(self, program: Program, signature: Signature) -> None:
        self._program = program
        self._signature = signature
        self._packer = ArgumentPacker(signature)
        self._functions: dict[int, Function] = {}

    @property
    def name(self) -> str:
        """The kernel's name in the source."""
        return self._signature.name

    def __getitem__(self, configuration: Any) -> Callable[..., None]:
        return functools.partial(self._launch, read_configuration(self.name, configuration))

    @property
    def inspect(self) -> Inspection:
        """``kernel.inspect[grid, block](arguments)`` gives a `Report` of its bugs and its costs.

        It waits for the stream, and then runs on the virtual GPU, with or without a card. It works
        on copies, so the arguments stay as they are. A bad access becomes a finding.

        Examples
        --------
        >>> module = gw.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")
        >>> report = module.twice.inspect[1, 5](gw.ones(4))
        >>> [finding.kind for finding in report.findings]
        ['out-of-bounds']
        """
        return Inspection(self)

    @property
    def debug(self) -> Debugging:
        """``kernel.debug[grid, block](arguments)`` gives a `Recording` of the first block.

        ``kernel.debug(block=(3, 1))[grid, block](arguments)`` records another. It runs on the
        virtual GPU, on copies, so the arguments stay as they are. It raises `ValueError` if the
        grid has no such block, or the launch can reach more than 1 GiB of memory.

        Examples
        --------
        >>> module = gw.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")
        >>> run = module.twice.debug[1, 4](gw.ones(4))
        >>> run.array("x").tolist()
        [2.0, 2.0, 2.0, 2.0]
        """
        return Debugging(self)

    def __call__(self, *arguments: Any, **named: Any) -> None:
        raise TypeError(
            f"A kernel needs {USAGE} before its arguments: {self.name}[blocks, threads](...)."
        )

    # Without this, Python would iterate by calling __getitem__ with 0.
    __iter__ = None

    def __repr__(self) -> str:
        return f"<kernel {declaration(self._signature)}>"

    def _launch(self, configuration: Configuration, /, *positional: Any, **named: Any) -> None:
        arguments = self._packer.arrange(positional, named)
        dispatch = Dispatch(_choose_stream(configuration.stream, arguments))
        function = self._functions.get(dispatch.device) or self._load(dispatch.device)
        pointers = Pointers(dispatch)
        try:
            launch = (
                function,
                configuration.grid,
                configuration.block,
                self._packer.pack(arguments, pointers),
                pointers.uses,
                configuration.shared_bytes,
                self._signature.is_cooperative,
            )
            if self._signature.can_print or pointers.arguments is not None:
                with self._observing(dispatch, pointers, arguments):
                    dispatch.launch(*launch)
            else:
                dispatch.launch(*launch)
            pointers.copy_back(self.name)
        except Mismatch as mismatch:
            raise self._packer.explain(mismatch) from None

    @contextlib.contextmanager
    def _observing(
        self, dispatch: Dispatch, pointers: Pointers, arguments: tuple[Any, ...]
    ) -> Iterator[None]:
        numbers = [float(each) for each in arguments if isinstance(each, float | np.floating)]
        can_print = self._signature.can_print
        with (
            printf.launching(dispatch, self.name) if can_print else contextlib.nullcontext(),
            watching(dispatch, self.name, pointers.arguments or (), numbers),
        ):
            yield

    def _stage(self, configuration: Configuration, /, *positional: Any, **named: Any) -> Staged:
        from gpuwidget.kernels.inspection import stage

        arguments = self._packer.arrange(positional, named)
        dispatch = Dispatch(_choose_stream(configuration.stream, arguments))
        function = self._functions.get(dispatch.device) or self._load(dispatch.device)
        try:
            return stage(
                self._program, self._signature, function.handle, dispatch, configuration, arguments
            )
        except Mismatch as mismatch:
            raise self._packer.explain(mismatch) from None

    def _load(self, device: int) -> Function:
        self._functions[device] = self._program.function(device, self._signature)
        return self._functions[device]


class Inspection:
    """A kernel that is ready to be inspected: ``[grid, block](arguments)`` gives a `Report`."""

    def __init__(self, kernel: Kernel, timeout: float = math.inf) -> None:
        self._kernel = kernel
        self._timeout = timeout

    def __getitem__(self, configuration: Any) -> Callable[..., Report]:
        launch = read_configuration(self._kernel.name, configuration)

        def inspect(*positional: Any, **named: Any) -> Report:
            return self._kernel._stage(launch, *positional, **named).inspect(self._timeout)

        return inspect

    def __call__(self, *arguments: Any, **named: Any) -> None:
        raise TypeError(
            f"inspect needs {USAGE} before the arguments: "
            f"{self._kernel.name}.inspect[blocks, threads](...)."
        )

    __iter__ = None


class Debugging:
    """A kernel that is ready to be recorded: ``[grid, block](arguments)`` gives a `Recording`.

    Call it first with ``block=`` to choose the block, by one number or by up to three.
    """

    def __init__(self, kernel: Kernel, block: int | Sequence[int] = 0) -> None:
        self._kernel = kernel
        self._block = block

    def __getitem__(self, configuration: Any) -> Callable[..., Recording]:
        from gpuwidget.debugger import MAX_BYTES, record

        launch = read_configuration(self._kernel.name, configuration)

        def debug(*positional: Any, **named: Any) -> Recording:
            staged = self._kernel._stage(launch, *positional, **named)
            return record(staged.replay(MAX_BYTES), self._block)

        return debug

    def __call__(self, *arguments: Any, block: int | Sequence[int] = 0, **named: Any) -> Debugging:
        if arguments or named:
            name = self._kernel.name
            raise TypeError(
                f"debug needs {USAGE} before the arguments: {name}.debug[blocks, threads](...). "
                f"To choose the block, write {name}.debug(block=3)[blocks, threads](...)."
            )
        return Debugging(self._kernel, block)

    __iter__ = None


def _choose_stream(stream: Any, arguments: tuple[Any, ...]) -> NativeStream:
    device = first_device(arguments)
    native = as_native(stream, current.index if device is None else device)
    if stream is None and native.handle == DEFAULT_STREAM:
        return library_stream(arguments, native.device) or native
    return native
