"""Paddle's two ways to name a device: places, and strings that are context managers."""

from __future__ import annotations

from typing import Any, Self

import gpuwidget as gw
from gpuwidget.cuda.device_name import DeviceLike
from gpuwidget.cuda.scopes import Scope, Steps


class Place:
    """Paddle's name for a device. ``gw.Device(place)`` gives gpuwidget's.

    Parameters
    ----------
    device : gw.Device, str, int, Place or None
        None is the default device, and a GPU with no index is the current one.

    Examples
    --------
    >>> import gpuwidget.paddle as paddle
    >>> paddle.Place("cuda:0")
    Place(gpu:0)
    >>> gw.Device(paddle.CUDAPlace(0))
    Device('cuda:0')
    """

    def __init__(self, device: DeviceLike) -> None:
        named = gw.get_default_device() if device is None else gw.Device(device)
        if named.is_cuda and not named.has_index:
            named = named.with_index(gw.cuda.current_device())
        self._device = named.with_index(None) if named.is_cpu else named

    def is_cpu_place(self) -> bool:
        """Return whether it is the host's memory that is not pinned."""
        return self._device.is_cpu and not self.is_cuda_pinned_place()

    def is_gpu_place(self) -> bool:
        """Return whether it is a CUDA device."""
        return self._device.is_cuda

    def is_cuda_pinned_place(self) -> bool:
        """Return whether it is the host's page-locked memory."""
        return isinstance(self, CUDAPinnedPlace)

    def is_xpu_place(self) -> bool:
        """Return whether it is an XPU."""
        return self._device.is_xpu

    def is_ipu_place(self) -> bool:
        """Return whether it is an IPU."""
        return self._device.is_ipu

    def is_custom_place(self) -> bool:
        """Return whether it is another maker's device."""
        return self._device.is_privateuseone

    def get_device_id(self) -> int:
        """Return the device's index, or 0 if it has none."""
        return self._device.index or 0

    def get_device_type(self) -> str:
        """Return the kind of device, such as ``"gpu"``, ``"cpu"`` or a custom device's maker."""
        if self.is_cuda_pinned_place():
            return "gpu_pinned"
        return "gpu" if self._device.is_cuda else self._device.vendor or str(self._device.type)

    gpu_device_id = xpu_device_id = custom_device_id = get_device_id
    custom_device_type = get_device_type

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return f"Place({spell(self)})"


class CPUPlace(Place):
    """The `Place` of the host's memory."""

    def __init__(self) -> None:
        super().__init__("cpu")


class CUDAPinnedPlace(Place):
    """The `Place` of the host's page-locked memory."""

    def __init__(self) -> None:
        super().__init__("cpu")


class CUDAPlace(Place):
    """The `Place` of the CUDA device with the index `device_id`."""

    def __init__(self, device_id: int) -> None:
        super().__init__(gw.Device("cuda", device_id))


class XPUPlace(Place):
    """The `Place` of the XPU with the index `device_id`. It can hold no tensor."""

    def __init__(self, device_id: int) -> None:
        super().__init__(gw.Device("xpu", device_id))


class IPUPlace(Place):
    """The `Place` of an IPU. It can hold no tensor."""

    def __init__(self) -> None:
        super().__init__("ipu")


class CustomPlace(Place):
    """The `Place` of another maker's device. It can hold no tensor.

    Parameters
    ----------
    device_type : str
        The maker's name for it, such as ``"npu"``.
    device_id : int
        Its index.
    """

    def __init__(self, device_type: str, device_id: int = 0) -> None:
        super().__init__(gw.Device(gw.DeviceType.CUSTOM, device_id, device_type))


def device_to_place(device: DeviceLike = None) -> Place:
    """Return the place, of the right class, for any spelling of `device`. None is the default."""
    if isinstance(device, CUDAPinnedPlace):
        return device
    general = Place(device)
    if general.is_cpu_place():
        return CPUPlace()
    if general.is_gpu_place():
        return CUDAPlace(general.get_device_id())
    if general.is_xpu_place():
        return XPUPlace(general.get_device_id())
    if general.is_ipu_place():
        return IPUPlace()
    return CustomPlace(general.get_device_type(), general.get_device_id())


def spell(place: Place) -> str:
    """Such as ``gpu:0`` or ``cpu``."""
    has_index = not (place._device.is_cpu or place._device.is_ipu)
    return place.get_device_type() + f":{place.get_device_id()}" * has_index


class Device(str, Scope):
    """What ``paddle.device("cuda:0")`` returns: a string, and a context manager too.

    Inside ``with``, new tensors go to it.

    Parameters
    ----------
    type : str, int or Place, optional
        A kind of device, or a whole name. By default it is the default device.
    index : int, optional
        The index, if `type` has none.
    """

    _named: gw.Device

    def __new__(cls, type: Any = None, index: int | None = None) -> Self:
        named = Place(type if index is None else gw.Device(type, index))._device
        is_gpu = isinstance(type, str) and type.startswith("gpu")
        device = super().__new__(cls, str(named).replace("cuda", "gpu") if is_gpu else str(named))
        device._named = named
        return device

    @property
    def type(self) -> str:
        """The part before the colon, such as ``"cuda"``."""
        return self.partition(":")[0]

    @property
    def index(self) -> int | None:  # type: ignore[override]
        """The device's index, or None if it has none."""
        return self._named.index

    def __enter__(self) -> Self:
        self._named.__enter__()
        return self

    def _undo_steps(self) -> Steps:
        return self._named._undo_steps()
