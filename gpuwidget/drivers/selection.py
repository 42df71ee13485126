"""The choice of driver, made at first use and kept for the life of the process."""

from __future__ import annotations

import os
import threading
import warnings
from typing import Any

from gpuwidget.compiler.choice import choose_compiler
from gpuwidget.drivers.contract import Backend, Context, Driver
from gpuwidget.drivers.nvidia.probe import CardUnusable, card_is_present, start_driver
from gpuwidget.drivers.settings import Settings, parse_arguments, read_settings
from gpuwidget.drivers.shell import in_notebook
from gpuwidget.errors import CudaError, Status

_NO_CARD_NOTICE = "gpuwidget: no NVIDIA card was found, so the virtual GPU runs CUDA on the CPU."

_lock = threading.RLock()
_overrides: dict[str, Any] = {}
_settings: Settings | None = None
_driver: Driver | None = None
_contexts: dict[int, Context] = {}
_reason = ""
_forked = False


def configure(
    backend: str | None = None,
    virtual_devices: int | None = None,
    virtual_memory: int | str | None = None,
    compiler: str | None = None,
) -> None:
    """Choose the back end from Python, before its first use.

    The back end is what runs the kernels: a card, or the virtual GPU. Each argument overrides an
    environment variable, such as ``GPUWIDGET_BACKEND`` for `backend`. One that is left out
    changes nothing.

    Parameters
    ----------
    backend : {"auto", "cuda", "virtual"}, optional
        "auto" takes a card if one works. With "cuda", the first use raises `CudaError` if none
        does. "virtual" never looks for one.
    virtual_devices : int, optional
        How many devices the virtual GPU has, from 1 to 64. It starts with 1.
    virtual_memory : int or str, optional
        The memory of each, in bytes or as in ``"512MiB"``. It starts with 4 GiB.
    compiler : {"auto", "nvrtc", "clang"}, optional
        "auto" takes NVRTC where it is installed. This may change at any time, and a module keeps
        the compiler that first built it.

    Raises
    ------
    ValueError
        If a value is none of these.
    RuntimeError
        If the back end is in use already, with other settings.

    Examples
    --------
    >>> gw.configure(backend="virtual")
    >>> gw.backend()
    'virtual'
    """
    wanted = parse_arguments(
        backend=backend, virtual_devices=virtual_devices, virtual_memory=virtual_memory
    )
    if compiler is not None:
        choose_compiler(compiler)
    with _lock:
        if _settings is None or _driver is None:
            _overrides.update(wanted)
            return
        # Running a notebook's first cell again asks for what is already so.
        for name, value in wanted.items():
            if value not in (getattr(_settings, name), _driver.backend):
                raise RuntimeError(
                    f"Cannot change {name} to {value!r}: the {_driver.backend} back end is already "
                    "in use. Restart Python, and call gw.configure() first."
                )


def backend() -> Backend:
    """Return ``"cuda"`` on a card, or ``"virtual"`` on the virtual GPU.

    This chooses the back end if nothing has yet, so call `configure` first.

    Raises
    ------
    CudaError
        If the cuda back end was asked for, and no card works.
    """
    return get_driver().backend


def backend_sparing_libcuda() -> Backend:
    """Where no card is present, NVIDIA's libcuda is not loaded to learn that: it would stay."""
    with _lock:
        if (
            _driver is None
            and read_settings(_overrides).backend == "auto"
            and not card_is_present()
        ):
            configure("virtual")
    return backend()


def reason_for_backend() -> str:
    get_driver()
    return _reason


def is_initialized() -> bool:
    """Whether this process has chosen its back end and can use it."""
    return _driver is not None


def get_driver() -> Driver:
    global _driver, _settings, _reason
    if _driver is not None:
        return _driver
    if _forked:
        raise CudaError(
            Status.NOT_INITIALIZED,
            "The GPU cannot be used in a process that was forked after its parent had used it. "
            "Start workers with multiprocessing.get_context('spawn') instead.",
        )
    with _lock:
        if _driver is None:
            _settings = read_settings(_overrides)
            _driver, _reason = _choose(_settings)
        return _driver


def get_context(device: int) -> Context:
    try:
        return _contexts[device]
    except KeyError:
        driver = get_driver()
    with _lock, driver.relaxed():
        if device not in _contexts:
            _contexts[device] = driver.context(device)
        return _contexts[device]


def devices_in_use() -> list[int]:
    return sorted(_contexts)


def _choose(settings: Settings) -> tuple[Driver, str]:
    reason = "The virtual GPU was asked for."
    if settings.backend != "virtual":
        try:
            version = start_driver()
            from gpuwidget.drivers.nvidia.driver import NvidiaDriver

            return NvidiaDriver(version), "An NVIDIA card works."
        except CardUnusable as problem:
            reason = problem.detail
            if settings.backend == "cuda":
                raise CudaError(
                    problem.code,
                    f"The cuda back end was asked for, but no card works. {reason} "
                    "To run on the CPU instead, set GPUWIDGET_BACKEND=virtual.",
                    problem.text,
                ) from problem.__cause__
            if problem.card_present:
                message = f"Using the virtual GPU, since the NVIDIA card is unusable. {reason}"
                warnings.warn(message, RuntimeWarning, stacklevel=2)
            elif in_notebook():
                print(_NO_CARD_NOTICE)

    from gpuwidget.drivers.virtual.driver import VirtualDriver

    return VirtualDriver(settings.virtual_devices, settings.virtual_memory), reason


def _disown_after_fork() -> None:
    global _driver, _forked, _lock
    _lock = threading.RLock()
    _forked = _forked or _driver is not None
    _driver = None
    _contexts.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_after_fork)
