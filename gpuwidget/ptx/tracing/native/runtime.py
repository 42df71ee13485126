"""The one function that every probe calls."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

from gpuwidget.ptx.native.ir import IrFunction, IrModule
from gpuwidget.ptx.native.jit import Compiler
from gpuwidget.ptx.native.records import WorkerView
from gpuwidget.ptx.tracing.native import async_copies, barriers, clocks, counting
from gpuwidget.ptx.tracing.native.accesses import define_access
from gpuwidget.ptx.tracing.native.quiet_reads import define_quiet_reads
from gpuwidget.ptx.tracing.native.races import define_races
from gpuwidget.ptx.tracing.records import (
    Probe,
    Request,
    TraceView,
    WarpState,
    first_warp,
    item,
)

# The name by which the engine finds the entry of the code that it loads.
ENTRY = "kernel"
ENTRY_ARGUMENTS = "ptr", "ptr", "i64", "i64", "i64", "i32", "i32"
_lock = threading.Lock()


def entry_address(compiler: Compiler, write: Callable[[], str]) -> int:
    """Of the library whose IR `write` gives."""
    # Without the lock, two threads could each load one, and the code that lost would be freed.
    with _lock:
        return int(_library(compiler, write)[ENTRY])


@functools.cache
def _library(compiler: Compiler, write: Callable[[], str]) -> Any:
    image = compiler.cached(write.__module__, lambda: compiler.compile(write()))
    return compiler.load_kernel(image)


def write() -> str:
    module = IrModule()
    for define in (
        counting.define_counting,
        clocks.define_clocks,
        define_races,
        define_quiet_reads,
        define_access,
    ):
        define(module)
    _define_note(module)
    _define_entry(module)
    return str(module)


def _define_note(module: IrModule) -> None:
    code = IrFunction(module, "note", "void", "ptr", *["i64"] * 5, linkage="internal")
    trace, (problem, site, lane, address, earlier) = (
        TraceView(code.arguments[0]),
        code.arguments[1:],
    )
    sites = trace["site_count"]
    index = (problem * sites + site) * sites + trace.site_of(earlier)
    tally = trace.pointer("tallies") + index * 8
    with code.when(tally.load("i64").is_zero()):
        peer = trace.thread_of(earlier)
        trace.ask(Request.EXAMPLE, index, trace.first_thread() + lane, address, peer)
    tally.store(tally.load("i64") + 1)
    code.finish()


def _define_entry(module: IrModule) -> None:
    """Gives whether the run may go on. ``chosen`` is the lanes for which a condition holds."""
    code = IrFunction(module, ENTRY, "i1", *ENTRY_ARGUMENTS)
    trace, worker = TraceView(code.arguments[0]), WorkerView(code.arguments[1])
    probe, number, warp, mask, chosen = code.arguments[2:]
    with code.when(worker["block"].compare("ne", trace["resident"]), likely=False):
        slot = (worker["block"] - worker["arena"]) // worker.grid["block_bytes"]
        trace["resident"] = worker["block"]
        trace["block"] = trace["blocks"] + slot * trace["block_bytes"]
    trace["warp_index"] = warp
    trace["warp"] = item(WarpState, first_warp(trace.pointer("block")), warp).address.as_integer()
    handlers: dict[Probe, Callable[[], object]] = {
        Probe.ACCESS: lambda: code.call("access", "void", trace.address, number, chosen),
        Probe.STEP: lambda: counting.step(trace, number, mask, chosen),
        Probe.ENTER: lambda: barriers.enter(trace, worker.block["index"]),
        Probe.RETURN: lambda: barriers.excuse(trace, mask),
        Probe.LEAVE: lambda: barriers.leave(trace, mask),
        Probe.ARRIVE: lambda: barriers.arrive(trace, number, mask),
        Probe.DEPART: lambda: barriers.depart(trace, mask),
        Probe.SYNC_WARP: lambda: barriers.sync_warp(trace, number, mask),
        Probe.COLLECTIVE: lambda: barriers.collective(trace, number, mask),
        Probe.FENCE: lambda: clocks.fence(trace, number, mask),
        Probe.ACQUIRE: lambda: clocks.acquire(trace, number),
        Probe.COMMIT: lambda: async_copies.commit(trace, mask),
        Probe.AWAIT: lambda: async_copies.wait(trace, number, mask),
        Probe.MALLOC: lambda: trace.ask(Request.MALLOC, mask),
        Probe.FREE: lambda: trace.ask(Request.FREE, mask, number, trace.first_thread()),
        Probe.DEVICE_CALL: trace.tick,
    }
    labels, end = {int(kind): code.label() for kind in handlers}, code.label()
    code.switch(probe, end, labels)
    for kind, handle in handlers.items():
        code.place(labels[kind])
        handle()
        code.jump(end)
    code.place(end)
    code.finish(trace["halt"].is_zero())
