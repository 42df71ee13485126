"""Choosing the device, and asking what this "build" of Paddle supports."""

from __future__ import annotations

from typing import Any

import gpuwidget as gw
from gpuwidget.cuda.device_name import DeviceLike
from gpuwidget.cuda.scopes import Scope, Steps
from gpuwidget.paddle._places import Device, Place, device_to_place, spell


def get_device(input: gw.Tensor | None = None) -> Any:
    """Return the default device's name, such as ``"gpu:0"``.

    With a tensor as `input`, return its GPU's index instead, or -1 if it is on the CPU.
    """
    if input is None:
        return _device_to_paddle()
    return Place(input.device).get_device_id() if input.is_cuda else -1


def set_device(device: DeviceLike) -> Place:
    """Do as `gw.set_default_device` does with `device`, and return its `Place`."""
    gw.set_default_device(device)
    return device_to_place()


def get_default_device() -> Device:
    """Return the device that this thread's new tensors go to."""
    return Device()


def _device_to_paddle(dev: DeviceLike = None) -> str:
    """Return Paddle's name for the device `dev`, such as ``"gpu:0"``. None is the default."""
    return spell(Place(dev))


class device_guard(Scope):  # noqa: N801 - Paddle's name
    """Inside ``with``, new tensors go to `device`."""

    def __init__(self, device: DeviceLike = None) -> None:
        self._device = Device(device)

    def __enter__(self) -> None:
        self._device.__enter__()

    def _undo_steps(self) -> Steps:
        return self._device._undo_steps()


def synchronize(device: DeviceLike = None) -> None:
    """Wait for all the work on `device`, by default the current one. The CPU has none."""
    if device is None or not gw.Device(device).is_cpu:
        gw.cuda.synchronize(device)


def get_available_device() -> list[str]:
    """Return the name of each GPU, such as ``["gpu:0"]``."""
    return [f"gpu:{index}" for index in range(gw.cuda.device_count())]


def get_all_device_type() -> list[str]:
    """Return the kinds of device that hold tensors, which are ``["cpu", "gpu"]``."""
    return ["cpu", "gpu"]


def is_compiled_with_cuda() -> bool:
    """Return True: there is always a GPU, if only the virtual one."""
    return True


def is_compiled_with_other_hardware(device_type: str | None = None) -> bool:
    """Return False, whatever the `device_type`: only CUDA devices are supported."""
    return False
