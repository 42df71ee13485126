"""What happens when a process loads the libraries that our nvcc links to. boot.c calls this."""

from __future__ import annotations

import os
from pathlib import Path

from gpuwidget import drivers
from gpuwidget.emulation import emulate_cuda, parent
from gpuwidget.programs.building import marked_objects
from gpuwidget.programs.building.device_code import listing_of, units_of
from gpuwidget.programs.running.executable import Executable
from gpuwidget.programs.running.host import Host

_hosts: list[Host] = []


def on_load(is_program: bool) -> None:
    """Otherwise the process is Python's, and has loaded a shared library that we built."""
    if not is_program:
        drivers.configure("virtual")
        emulate_cuda()
        return
    _, timeline = parent.join()
    path = Path("/proc/self/exe").resolve()
    sources = marked_objects.read(path)
    listing, check = listing_of(sources), os.environ.get("GPUWIDGET_CHECK") == "1"
    units = units_of(sources, listing)
    _hosts.append(Host(Executable(path, listing), _bridge(), units, check, timeline))


def _bridge() -> Path:
    lines = Path("/proc/self/maps").read_text("utf-8", "surrogateescape").splitlines()
    return next(
        Path(line.split(maxsplit=5)[5]) for line in lines if line.endswith("_boot.so")
    ).parents[1]
