"""Counting, choosing, describing and synchronising CUDA devices."""

from __future__ import annotations

from functools import partial

from gpuwidget import drivers
from gpuwidget.cuda.device_name import DeviceLike, cuda_index, current
from gpuwidget.cuda.scopes import Scope, Steps, ThreadSteps
from gpuwidget.cuda.synchronization import wait_for_device
from gpuwidget.drivers.contract import DeviceProperties
from gpuwidget.errors import CudaError


def is_available() -> bool:
    """Return whether a device can be used.

    The virtual GPU counts. `gw.backend()` tells it from a card.
    """
    return device_count() > 0


def is_initialized() -> bool:
    """Return whether this process has started to use a device."""
    return bool(drivers.devices_in_use())


def init() -> None:
    """Start using the current device now rather than at first need."""
    drivers.get_context(current.index)


def device_count() -> int:
    """Return the number of devices, or 0 if the back end cannot start."""
    try:
        return drivers.get_driver().device_count()
    except CudaError:
        return 0


def current_device() -> int:
    """Return the index of this thread's current device."""
    return current.index


def set_device(device: DeviceLike) -> None:
    """Make a device this thread's current device.

    Parameters
    ----------
    device : gw.Device, str or int
        A negative index changes nothing.

    Raises
    ------
    ValueError
        If it is not a CUDA device.
    CudaError
        If there is no such device.
    """
    if not _is_negative(device):
        current.index = cuda_index(device)


_blocks = ThreadSteps()


class device(Scope):  # noqa: N801 - torch.cuda's name
    """Make a device current inside a ``with`` block.

    Parameters
    ----------
    device : gw.Device, str, int or None
        None or a negative index changes nothing.

    Raises
    ------
    ValueError
        If it is not a CUDA device.
    CudaError
        If there is no such device.

    Attributes
    ----------
    idx : int
        The device's index, or -1.

    Examples
    --------
    >>> with gw.cuda.device(0):
    ...     gw.empty(3).device
    Device('cuda:0')
    """

    def __init__(self, device: DeviceLike) -> None:
        self.idx = -1 if device is None or _is_negative(device) else cuda_index(device)

    def __enter__(self) -> None:
        _blocks.steps.append(partial(setattr, current, "index", current.index))
        set_device(self.idx)

    def _undo_steps(self) -> Steps:
        return _blocks.steps


def _is_negative(device: DeviceLike) -> bool:
    return isinstance(device, int) and device < 0


def get_device_properties(device: DeviceLike = None) -> DeviceProperties:
    """Return the `DeviceProperties` of `device`, by default the current one.

    Examples
    --------
    >>> gw.cuda.get_device_properties().warp_size
    32
    """
    return drivers.get_driver().properties(cuda_index(device))


def get_device_name(device: DeviceLike = None) -> str:
    """Return the name of `device`, by default the current one."""
    return get_device_properties(device).name


def get_device_capability(device: DeviceLike = None) -> tuple[int, int]:
    """Return the (major, minor) compute capability of `device`, by default the current one."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def can_device_access_peer(device: DeviceLike, peer_device: DeviceLike) -> bool:
    """Return whether `device` can reach the memory of `peer_device` directly."""
    return drivers.get_driver().can_access_peer(cuda_index(device), cuda_index(peer_device))


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Return whether bfloat16 works on the current device.

    Parameters
    ----------
    including_emulation : bool
        Tensors of bfloat16 work everywhere. With False, this asks whether the device itself has the
        type, as it does from compute capability 8.0.
    """
    return including_emulation or get_device_properties().major >= 8


def synchronize(device: DeviceLike = None) -> None:
    """Wait for the work in all of a device's streams, and for the text that it prints.

    Parameters
    ----------
    device : gw.Device, str or int, optional
        By default the current device.

    Raises
    ------
    KernelFault
        If a kernel has faulted.
    CudaError
        If a graph is being captured on the device. That spoils the capture.
    """
    index = cuda_index(device)
    wait_for_device("gw.cuda.synchronize()", drivers.get_context(index).synchronize)
