"""Put off the reads of shared memory that nothing has written since the block's last barrier.

Such a read races with no earlier access. If the next barrier comes before any write, it can race
with no later one either, and is dropped unseen. Otherwise the first write has it remembered.
"""

from __future__ import annotations

from gpuwidget.ptx.address_space import SHARED_WINDOW
from gpuwidget.ptx.native.ir import LANES, IrFunction, IrModule, Value
from gpuwidget.ptx.native.records import View
from gpuwidget.ptx.tracing.native.races import VISITORS
from gpuwidget.ptx.tracing.records import (
    QUIET_READS,
    QuietRead,
    RegionRecord,
    TraceView,
    WarpState,
    first_warp,
    item,
)
from gpuwidget.ptx.tracing.sites import Action


def define_quiet_reads(module: IrModule) -> None:
    code = IrFunction(module, "catch_up", "void", "ptr", linkage="internal")
    trace = TraceView(code.arguments[0])
    addresses = trace.at("addresses").load("i64", LANES)
    now = {name: trace[name] for name in ("time", "warp", "warp_index")}
    with code.count(trace["quiet_count"]) as number:
        read = item(QuietRead, trace.pointer("quiet_reads"), number)
        trace.at("addresses").store(
            read.at("offsets").load("i32", LANES).resize(64) + SHARED_WINDOW
        )
        trace["time"], trace["warp_index"] = read["time"].resize(64), read["warp"].resize(64)
        warp = item(WarpState, first_warp(trace.pointer("block")), read["warp"])
        trace["warp"] = warp.address.as_integer()
        region, site = trace.block.pointer("shared"), read["site"].resize(64)
        code.call(VISITORS[Action.READ], "void", trace.address, region, site, read["mask"])
    trace["quiet_count"] = 0
    trace.at("addresses").store(addresses)
    for name, value in now.items():
        trace[name] = value
    code.finish()


def begin_interval(trace: TraceView) -> None:
    """A block that is pictured shows its readers."""
    trace["quiet_count"] = 0
    trace["is_quiet"] = trace.block["is_sampled"].is_zero().select(trace["may_put_off"], 0)


def catch_up(trace: TraceView) -> None:
    with trace.code.when(trace["quiet_count"].is_set()):
        trace.code.call("catch_up", "void", trace.address)


def end_quiet(trace: TraceView) -> None:
    catch_up(trace)
    trace["is_quiet"] = 0


def put_off(trace: TraceView, site: Value, mask: Value) -> None:
    with trace.code.when(trace["quiet_count"].compare("eq", QUIET_READS), likely=False):
        catch_up(trace)
    keep(
        trace, trace.at("addresses").load("i64", LANES).resize(32), site, mask, trace["warp_index"]
    )


def may_put_off(trace: TraceView, region: View, nbytes: Value | int) -> Value:
    """Of a plain read. A narrower one would split cells, by which pairs are counted."""
    return trace["is_quiet"].is_set() & region["coarsest_cell"].compare("ule", nbytes)


def has_room_for(trace: TraceView, nbytes: int) -> Value:
    """Whether a plain read can be kept at once."""
    is_due = may_put_off(trace, View(RegionRecord, trace.block.pointer("shared")), nbytes)
    return is_due & trace["tracks"].is_set() & trace["quiet_count"].compare("ult", QUIET_READS)


def keep(trace: TraceView, offsets: Value, site: Value, mask: Value, warp: Value) -> None:
    read = item(QuietRead, trace.pointer("quiet_reads"), trace["quiet_count"])
    read.at("offsets").store(offsets)
    read["site"], read["mask"] = site.resize(32), mask
    read["time"], read["warp"] = trace["time"].resize(32), warp.resize(32)
    trace["quiet_count"] += 1
