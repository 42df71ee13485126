"""Putting the libraries in a process."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from gpuwidget import drivers
from gpuwidget.drivers.error_words import names_in_headers
from gpuwidget.drivers.virtual import VirtualDriver
from gpuwidget.libraries.api import Api, read_api
from gpuwidget.libraries.callers import Caller
from gpuwidget.libraries.calls import HANDLERS
from gpuwidget.libraries.files import library_names
from gpuwidget.libraries.own_api import read_own_api
from gpuwidget.libraries.state import Runtime

# The numerical libraries add theirs later.
_CUDAS_OWN_CALLS = frozenset(HANDLERS)

_runtimes: list[Runtime] = []


def api_in(header_folders: Sequence[Path]) -> Api:
    return read_api(header_folders, _CUDAS_OWN_CALLS)


def own_api() -> Api:
    return read_own_api(_CUDAS_OWN_CALLS)


def load(api: Api, caller: Caller, files: Sequence[str] = ()) -> Runtime:
    """`files` are loaded libraries that take the place of those with CUDA's names."""
    driver = drivers.get_driver()
    assert isinstance(driver, VirtualDriver)
    names_in_headers.update(api.enums["cudaError_t"])
    runtime = Runtime(driver, api, caller)
    runtime.entry_points.load(files or library_names(api))
    _runtimes.append(runtime)
    return runtime


def loaded_runtime() -> Runtime:
    return _runtimes[-1]
