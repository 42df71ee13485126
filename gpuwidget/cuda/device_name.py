"""`Device`, the value that names a device, and the spellings that stand for one."""

from __future__ import annotations

import operator
import re
import threading
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any, Protocol, TypeAlias

from gpuwidget import drivers
from gpuwidget.cuda.scopes import Scope, Steps
from gpuwidget.errors import CudaError, Status

MAX_INDEX = 127

_SPELLING = re.compile(r"([a-z]+)(?::(0|[1-9][0-9]*))?")


class DeviceType(StrEnum):
    """A kind of device. Only the CPU and CUDA devices hold tensors.

    A member equals its canonical spelling, which is what `str` gives.

    Attributes
    ----------
    CPU
        ``"cpu"``, the host.
    CUDA
        ``"cuda"``, a card or the virtual GPU.
    GPU
        Another name for `CUDA`.
    XPU
        ``"xpu"``.
    IPU
        ``"ipu"``.
    CUSTOM
        ``"privateuseone"``, any other maker's device.
    PrivateUse1
        Another name for `CUSTOM`.
    """

    CPU = "cpu"
    CUDA = "cuda"
    GPU = "cuda"
    XPU = "xpu"
    IPU = "ipu"
    CUSTOM = "privateuseone"
    PrivateUse1 = "privateuseone"


_TYPES = {str(kind): kind for kind in DeviceType} | {"gpu": DeviceType.CUDA}


class Place(Protocol):
    """A Paddle-style place."""

    def is_cpu_place(self) -> bool: ...
    def is_gpu_place(self) -> bool: ...


@dataclass(frozen=True, init=False, repr=False)
class Device(Scope):
    """An immutable name of a device, such as ``Device("cuda:1")``.

    Inside ``with device:``, new tensors go to it. Wherever a function takes a device, it also takes
    an index, a string or a Paddle place.

    Parameters
    ----------
    type : str, DeviceType, int, gw.Device or Place
        A kind of device, or a whole name such as ``"cuda:1"``. An integer is a CUDA device's index.
    index : int, optional
        From 0 to 127. Without one, ``cuda`` means the device that is current when it is used.
    vendor : str, optional
        The maker's name for a ``DeviceType.CUSTOM`` device, such as ``"npu"``.

    Raises
    ------
    ValueError
        If the string names no device, or the index is out of range or is given twice.
    TypeError
        If an argument is of another type.

    Attributes
    ----------
    type : DeviceType
        The kind of device.
    index : int or None
        Its number among those of its kind.
    vendor : str or None
        The maker's name, for a custom device.

    Examples
    --------
    >>> gw.Device("gpu", 1)
    Device('cuda:1')
    >>> with gw.Device("cpu"):
    ...     gw.zeros(3).is_cuda
    False
    """

    type: DeviceType
    index: int | None
    vendor: str | None

    def __init__(
        self,
        type: Device | DeviceType | str | int | Place,
        index: int | None = None,
        vendor: str | None = None,
    ) -> None:
        kind, own_index, own_vendor = _interpret(type)
        if index is not None and own_index is not None:
            raise ValueError(f"{type!r} has an index already, so {index!r} is one too many.")
        if vendor and kind is not DeviceType.CUSTOM:
            raise ValueError(f"Only DeviceType.CUSTOM takes a vendor's name, not {kind}.")
        object.__setattr__(self, "type", kind)
        object.__setattr__(self, "index", _checked_index(own_index if index is None else index))
        object.__setattr__(self, "vendor", vendor or own_vendor)

    @property
    def has_index(self) -> bool:
        """Whether the name has an index, as ``cuda:0`` has and ``cuda`` has not."""
        return self.index is not None

    @property
    def is_cpu(self) -> bool:
        """Whether it is the host."""
        return self.type is DeviceType.CPU

    @property
    def is_cuda(self) -> bool:
        """Whether it is a CUDA device, which is a card or the virtual GPU."""
        return self.type is DeviceType.CUDA

    @property
    def is_xpu(self) -> bool:
        """Whether its type is ``xpu``."""
        return self.type is DeviceType.XPU

    @property
    def is_ipu(self) -> bool:
        """Whether its type is ``ipu``."""
        return self.type is DeviceType.IPU

    @property
    def is_privateuseone(self) -> bool:
        """Whether its type is ``DeviceType.CUSTOM``."""
        return self.type is DeviceType.CUSTOM

    @property
    def is_mps(self) -> bool:
        """False, since a `Device` cannot name an MPS, HIP or meta device."""
        return False

    is_hip = is_meta = is_mps

    @property
    def supports_as_strided(self) -> bool:
        """Whether its type allows views with any strides. All but ``ipu`` do."""
        return not self.is_ipu

    def with_index(self, index: int | None) -> Device:
        """Return the same kind of device with that `index`, or with none for None."""
        return Device(self.type, index, self.vendor)

    def __str__(self) -> str:
        return str(self.type) if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        vendor = f", vendor={self.vendor!r}" if self.vendor else ""
        return f"Device({str(self)!r}{vendor})"

    def __enter__(self) -> Device:
        chosen = tensor_device(self)
        current.undo_steps.append(partial(current.choose, current.default_is_cpu, current.index))
        set_default_device(chosen)
        return self

    def _undo_steps(self) -> Steps:
        return current.undo_steps


DeviceLike: TypeAlias = Device | str | int | Place | None


def _interpret(spelling: Any) -> tuple[DeviceType, int | None, str | None]:
    if isinstance(spelling, Device):
        return spelling.type, spelling.index, spelling.vendor
    if isinstance(spelling, str):
        match = _SPELLING.fullmatch(spelling)
        if match is None or match[1] not in _TYPES:
            raise ValueError(
                f"{spelling!r} does not name a device. Write a type ({', '.join(_TYPES)}), "
                "with an index if you like, as in 'cuda:0'."
            )
        return _TYPES[match[1]], None if match[2] is None else int(match[2]), None
    if hasattr(spelling, "is_gpu_place"):
        return _interpret_place(spelling)
    if hasattr(spelling, "__index__") and not isinstance(spelling, bool):
        return DeviceType.CUDA, operator.index(spelling), None
    if isinstance(getattr(spelling, "type", None), str) and hasattr(spelling, "index"):
        return _interpret(spelling.type)[0], spelling.index, None  # PyTorch's device
    raise TypeError(
        f"{spelling!r} does not name a device. Pass an index, a string such as 'cuda:0', "
        "a Device or a place."
    )


def _interpret_place(place: Any) -> tuple[DeviceType, int | None, str | None]:
    def is_a(kind: str) -> bool:
        return hasattr(place, f"is_{kind}_place") and getattr(place, f"is_{kind}_place")()

    if is_a("gpu"):
        number = place.get_device_id if hasattr(place, "get_device_id") else place.gpu_device_id
        return DeviceType.CUDA, number(), None
    if is_a("cpu") or is_a("cuda_pinned"):
        return DeviceType.CPU, None, None
    if is_a("xpu"):
        return DeviceType.XPU, place.xpu_device_id(), None
    if is_a("ipu"):
        return DeviceType.IPU, None, None
    if is_a("custom"):
        return DeviceType.CUSTOM, place.custom_device_id(), place.custom_device_type()
    raise ValueError(f"{place!r} is not a place on any device.")


def _checked_index(index: Any) -> int | None:
    if index is None:
        return None
    if isinstance(index, bool) or not hasattr(index, "__index__"):
        raise TypeError(f"A device's index must be an integer, not {index!r}.")
    if not 0 <= index <= MAX_INDEX:
        raise ValueError(f"A device's index must be from 0 to {MAX_INDEX}, not {index}.")
    return operator.index(index)


class _Current(threading.local):
    """Each thread's current CUDA device, and whether its new tensors go to the CPU instead."""

    def __init__(self) -> None:
        self.index = 0
        self.default_is_cpu = False
        self.undo_steps: Steps = []

    def choose(self, default_is_cpu: bool, index: int) -> None:
        self.default_is_cpu, self.index = default_is_cpu, index


current = _Current()

CPU = Device(DeviceType.CPU)
CUDA_DEVICES = tuple(Device(DeviceType.CUDA, index) for index in range(MAX_INDEX + 1))


def get_default_device() -> Device:
    """Return the device that this thread's new tensors go to.

    That is the current CUDA device, unless the CPU was chosen.
    """
    return CPU if current.default_is_cpu else CUDA_DEVICES[current.index]


def set_default_device(device: DeviceLike) -> None:
    """Put this thread's new tensors on a device.

    Parameters
    ----------
    device : gw.Device, str, int or None
        A CUDA device also becomes the current one. None means the current CUDA device.

    Raises
    ------
    ValueError
        If it is neither the CPU nor a CUDA device.
    CudaError
        If there is no such CUDA device.
    """
    chosen = tensor_device("cuda" if device is None else device)
    current.default_is_cpu = chosen.is_cpu
    if chosen.index is not None:
        current.index = chosen.index


def tensor_device(device: DeviceLike) -> Device:
    """The CPU, or the existing CUDA device, that `device` means at this moment."""
    if device is None:
        return get_default_device()
    named = device if isinstance(device, Device) else Device(device)
    if named.is_cpu:
        return CPU
    if not named.is_cuda:
        raise ValueError(f"Tensors cannot be on {named}: only 'cpu' and 'cuda' hold them.")
    return CUDA_DEVICES[cuda_index(named)]


def cuda_index(device: DeviceLike) -> int:
    """The index of the existing CUDA device that `device` means at this moment."""
    if device is None:
        return current.index
    named = device if isinstance(device, Device) else Device(device)
    if not named.is_cuda:
        raise ValueError(f"Expected a cuda device, but got: {named}. Pass one such as 'cuda:0'.")
    if named.index is None:
        return current.index
    driver = drivers.get_driver()
    if named.index >= driver.device_count():
        more = " Set GPUWIDGET_VIRTUAL_DEVICES for more." if driver.backend == "virtual" else ""
        raise CudaError(
            Status.INVALID_DEVICE,
            f"There is no {named}: the last device is cuda:{driver.device_count() - 1}.{more}",
        )
    return named.index
