"""The exceptions that gpuwidget raises, and CUDA's status codes."""

from __future__ import annotations

from enum import IntEnum
from importlib import import_module
from typing import Any, NamedTuple, Self

INSTALL_CLANG = "Clang comes with gpuwidget's clang extra: `pip install '.[clang]'` in its folder."


class Status(IntEnum):
    """The status codes that gpuwidget itself reports, each with CUDA's wording."""

    text: str

    def __new__(cls, code: int, text: str = "") -> Self:
        status = int.__new__(cls, code)
        status._value_ = code
        status.text = text
        return status

    SUCCESS = 0, "no error"
    INVALID_VALUE = 1, "invalid argument"
    OUT_OF_MEMORY = 2, "out of memory"
    NOT_INITIALIZED = 3, "initialization error"
    INVALID_CONFIGURATION = 9, "invalid configuration argument"
    INVALID_PITCH = 12, "invalid pitch argument"
    INVALID_SYMBOL = 13, "invalid device symbol"
    INVALID_CHANNELS = 20, "invalid channel descriptor"
    INVALID_DIRECTION = 21, "invalid copy direction for memcpy"
    INVALID_FILTER = 26, "linear filtering not supported for non-float type"
    INVALID_NORM = 27, "read as normalized float not supported for data type"
    INSUFFICIENT_DRIVER = 35, "CUDA driver version is insufficient for CUDA runtime version"
    MISSING_CONFIGURATION = 52, "__global__ function call is not configured"
    TOO_MANY_PENDING = (
        69,
        "launch failed because launch would exceed cudaLimitDevRuntimePendingLaunchCount",
    )
    INVALID_DEVICE_FUNCTION = 98, "invalid device function"
    NO_DEVICE = 100, "no CUDA-capable device is detected"
    INVALID_DEVICE = 101, "invalid device ordinal"
    INVALID_IMAGE = 200, "device kernel image is invalid"
    INVALID_CONTEXT = 201, "invalid device context"
    NO_BINARY_FOR_GPU = 209, "no kernel image is available for execution on the device"
    UNSUPPORTED_LIMIT = 215, "limit is not supported on this architecture"
    INVALID_PTX = 218, "a PTX JIT compilation failed"
    FILE_NOT_FOUND = 301, "file not found"
    INVALID_HANDLE = 400, "invalid resource handle"
    ILLEGAL_STATE = 401, "the operation cannot be performed in the present state"
    NOT_FOUND = 500, "named symbol not found"
    NOT_READY = 600, "device not ready"
    ILLEGAL_ADDRESS = 700, "an illegal memory access was encountered"
    LAUNCH_OUT_OF_RESOURCES = 701, "too many resources requested for launch"
    LAUNCH_TIMEOUT = 702, "the launch timed out and was terminated"
    PEER_ACCESS_ALREADY_ENABLED = 704, "peer access is already enabled"
    PEER_ACCESS_NOT_ENABLED = 705, "peer access has not been enabled"
    CONTEXT_IS_DESTROYED = 709, "context is destroyed"
    ASSERT = 710, "device-side assert triggered"
    HOST_MEMORY_ALREADY_REGISTERED = (
        712,
        "part or all of the requested memory range is already mapped",
    )
    HOST_MEMORY_NOT_REGISTERED = 713, "pointer does not correspond to a registered memory region"
    HARDWARE_STACK_ERROR = 714, "hardware stack error"
    ILLEGAL_INSTRUCTION = 715, "an illegal instruction was encountered"
    MISALIGNED_ADDRESS = 716, "misaligned address"
    INVALID_ADDRESS_SPACE = 717, "operation not supported on global/shared address space"
    INVALID_PC = 718, "invalid program counter"
    LAUNCH_FAILED = 719, "unspecified launch failure"
    COOPERATIVE_LAUNCH_TOO_LARGE = 720, "too many blocks in cooperative launch"
    NOT_PERMITTED = 800, "operation not permitted"
    NOT_SUPPORTED = 801, "operation not supported"
    CAPTURE_UNSUPPORTED = 900, "operation not permitted when stream is capturing"
    CAPTURE_INVALIDATED = 901, "operation failed due to a previous error during capture"
    CAPTURE_MERGE = 902, "operation would result in a merge of separate capture sequences"
    CAPTURE_UNMATCHED = 903, "capture was not ended in the same stream as it began"
    CAPTURE_UNJOINED = 904, "capturing stream has unjoined work"
    CAPTURE_ISOLATION = 905, "dependency created on uncaptured work in another stream"
    CAPTURE_IMPLICIT = (
        906,
        "operation would make the legacy stream depend on a capturing blocking stream",
    )
    CAPTURED_EVENT = 907, "operation not permitted on an event last recorded in a capturing stream"
    CAPTURE_WRONG_THREAD = (
        908,
        "attempt to terminate a thread-local capture sequence from another thread",
    )
    GRAPH_UPDATE_FAILURE = (
        910,
        "the graph update was not performed because it included changes which violated "
        "constraints specific to instantiated graph update",
    )
    UNKNOWN = 999, "unknown error"


_TEXTS = {int(status): status.text for status in Status}


class CudaError(RuntimeError):
    """A call that the CUDA driver, real or virtual, refused.

    It is a `RuntimeError`.

    Attributes
    ----------
    code : int
        CUDA's status code.
    text : str
        CUDA's own wording for that code.
    detail : str
        What was being done, why it failed and what to do instead.

    Examples
    --------
    >>> try:
    ...     gw.cuda.set_device(100)
    ... except gw.CudaError as error:
    ...     print(error.code, error.text)
    101 invalid device ordinal
    """

    def __init__(self, code: int | str, detail: str = "", text: str | None = None) -> None:
        self.code: int = int(Status.UNKNOWN if isinstance(code, str) else code)
        self.detail = detail = code if isinstance(code, str) else detail
        self.text = text or _TEXTS.get(self.code, "unrecognized error code")
        summary = f"CUDA error {self.code}: {self.text}"
        super().__init__(f"{summary}\n{detail}" if detail else summary)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, self.detail, self.text)


class Spot(NamedTuple):
    """Where in a launch something went wrong. The block and the thread count along x first."""

    block: int
    thread: int
    line: int
    address: int = 0
    is_end: bool = False
    """Whether the thread got no further."""
    kind: str = ""
    """That of the finding."""
    replay: Any = None
    """The launch, as a `ptx.Replay`, if it was kept."""


class KernelFault(CudaError):
    """A kernel's bad access, trap or failed assert, raised by a later synchronisation.

    It is a `CudaError`. The virtual GPU carries on afterwards. On a card, Python must be restarted.

    Attributes
    ----------
    kernel : str
        The kernel's name, or an empty string if that is not known.
    """

    kernel = ""
    detail_in_c = ""
    pointer = 0
    _spot: Spot | None = None

    def debug(self) -> Any:
        """Open the debugger at the step and thread that faulted.

        The block runs again on the memory as the fault left it. So what the kernel changes in place
        may be changed twice.

        Returns
        -------
        Recording
            The block concerned.

        Raises
        ------
        ValueError
            If the fault was on a card, or the launch had too much memory for a copy to be kept.
        """
        return open_debugger(self._spot, self.detail.partition("\n")[0])

    def _with_replay(self, replay: object) -> Self:
        self._spot = self._spot and self._spot._replace(replay=replay)
        return self


def open_debugger(spot: Spot | None, reason: str) -> Any:
    # It is layers above, and most processes never need it.
    return import_module("gpuwidget.debugger").record_at(spot, reason)


class OutOfMemoryError(RuntimeError):
    """An allocation that does not fit on the device, even after the cache was emptied.

    The message lists the largest tensors and where they were made. It is a `RuntimeError`, but not
    a `CudaError`.
    """


class CompileError(Exception):
    """Source that the compiler rejects, or that uses a feature the virtual GPU lacks.

    Attributes
    ----------
    lines : tuple of int
        The offending lines of the user's source, counted from 1, where they are known.
    """

    def __init__(self, message: str, lines: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.lines = lines
