"""Readings of a whole device. They never wait for it, and create no context on it."""

from __future__ import annotations

from gpuwidget import drivers
from gpuwidget.cuda.device_name import DeviceLike, cuda_index
from gpuwidget.drivers.contract import Telemetry


def read_telemetry(device: DeviceLike = None) -> Telemetry:
    return drivers.get_driver().telemetry(cuda_index(device))


def utilization(device: DeviceLike = None) -> int | None:
    """Return the percentage of the recent past in which a kernel ran, or None if it is unknown.

    `device` is the current one by default.
    """
    return read_telemetry(device).utilization_percent


def temperature(device: DeviceLike = None) -> int | None:
    """Return the temperature in degrees Celsius, or None if it is unknown.

    `device` is the current one by default.
    """
    return read_telemetry(device).temperature_celsius


def power_draw(device: DeviceLike = None) -> int | None:
    """Return the power that is drawn, in milliwatts, or None if it is unknown.

    `device` is the current one by default.
    """
    return read_telemetry(device).power_milliwatts


def clock_rate(device: DeviceLike = None) -> int | None:
    """Return the multiprocessors' clock in MHz, or None if it is unknown.

    `device` is the current one by default.
    """
    return read_telemetry(device).clock_mhz
