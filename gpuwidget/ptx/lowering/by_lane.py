"""The way through the runtime, which any access can take, and which alone judges faults."""

from __future__ import annotations

from gpuwidget.ptx.analysis.linear import Linear
from gpuwidget.ptx.lowering.frame import Frame
from gpuwidget.ptx.lowering.places import Place, each_lane
from gpuwidget.ptx.native.ir import Value
from gpuwidget.ptx.native.translation import NO_VARIABLE


def call_runtime(
    frame: Frame, name: str, place: Place, address: Linear | Value, site: Value
) -> None:
    code, worker, variable = frame.code, frame.worker, place.variable
    window = frame.geometry.window(place.space)
    worker.at("addresses").store((each_lane(frame, address) + each_lane(frame, window)).spread())
    worker["site"] = site
    start, size = 0, code.constant("i64", NO_VARIABLE)
    if variable and variable.space != "global":
        start, size = variable.start, place.variable_size(frame)
    guess = size.like(0), size.like(0), code.constant("ptr", 0)
    if place.has_known_region:
        first, nbytes, host = place.region(frame, size)
        guess = first + (window.constant or 0), nbytes, host
    bounds = size.like(place.nbytes), *guess, size.like(start), size
    frame.require(code.call(name, "i1", worker.address, frame.mask, *bounds))
