"""Giving this Python process our libraries in place of NVIDIA's."""

from __future__ import annotations

import sys
from importlib import metadata

from gpuwidget.compiler.headers import include_directories
from gpuwidget.cuda import guests
from gpuwidget.emulation import bindings
from gpuwidget.emulation.caller import PythonCaller
from gpuwidget.emulation.known_images import KnownImages
from gpuwidget.emulation.numba import arrival as numba_arrival
from gpuwidget.emulation.nvrtc_sources import NvrtcSources
from gpuwidget.emulation.pytorch import arrival
from gpuwidget.emulation.triton import arrival as triton_arrival
from gpuwidget.kernels import guest_launches
from gpuwidget.libraries import loading
from gpuwidget.libraries.elf import TABLE
from gpuwidget.libraries.files import library_names, loaded

_LOADERS = ("torch", "triton", "numba", "cupy", "paddle", "jax", "tensorflow", "pycuda", "pynvml")


def start() -> None:
    has_bindings = any(metadata.distributions(name="cuda-bindings"))
    # Without NVIDIA's packages, only what Clang builds can call the libraries.
    api = loading.api_in([*include_directories()]) if has_bindings else loading.own_api()
    for name in library_names(api):
        if (library := loaded(name)) is not None and not hasattr(library, TABLE):
            suspect = next((f"`import {each}`" for each in _LOADERS if each in sys.modules), None)
            raise RuntimeError(
                f"It is too late for gw.emulate_cuda(): NVIDIA's own {name} is loaded already. "
                f"Restart Python, and move the call above {suspect or 'every use of the GPU'}. If "
                "this machine has a card that cannot be used, set GPUWIDGET_BACKEND=virtual too."
            )
    numba_arrival.refuse_if_imported()
    images = KnownImages()
    sources = NvrtcSources(api, images)
    runtime = loading.load(api, PythonCaller(images))
    guest_launches.is_emulated = True
    if has_bindings:
        # They hold a copy of NVIDIA's runtime, which needs the private parts of its driver.
        bindings.redirect("cuda.bindings.cyruntime", runtime.entry_points.for_the_runtime)
        sources.start_recording()
    runtime.driver.is_shared = guests.are_observed = True
    arrival.expect(runtime)
    numba_arrival.expect(runtime, images)
    triton_arrival.expect(images)
