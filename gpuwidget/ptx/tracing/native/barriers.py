"""Blocks starting and ending, and the barriers at which their threads meet."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from gpuwidget.ptx.native.ir import LANES, Value, first_lane
from gpuwidget.ptx.native.records import View
from gpuwidget.ptx.tracing.native import clocks, quiet_reads
from gpuwidget.ptx.tracing.records import (
    SAMPLED_BLOCKS,
    SCOPES,
    Problem,
    Request,
    TraceView,
    WarpState,
    first_warp,
    item,
)


@contextlib.contextmanager
def _each_warp(trace: TraceView) -> Iterator[View]:
    with trace.code.count((trace["threads"] + (LANES - 1)) // LANES) as number:
        yield item(WarpState, first_warp(trace.block.address), number)


def _population(mask: Value) -> Value:
    return mask.intrinsic("ctpop").resize(64)


def enter(trace: TraceView, index: Value) -> None:
    """Times need no clearing, since those of the slot's last block are all too early to matter."""
    code, block = trace.code, trace.block
    zero = code.constant("i32", 0)
    with code.when(block["number"].compare("ne", index + 1)):
        block["number"], block["living"], block["excused"] = index + 1, trace["threads"], 0
        block["started"] = block["barrier"] = trace.tick()
        samples = trace.at("samples").load("i64", SAMPLED_BLOCKS)
        block["is_sampled"] = samples.compare("eq", index).reduce("or").resize(64)
        quiet_reads.begin_interval(trace)
        with _each_warp(trace) as warp:
            warp["film"] = warp["excused"] = warp["informed"] = warp["has_acquired"] = 0
            warp.at("stored").store(index.like(0).spread())
            with code.when(trace["has_fences"].is_set()):
                _forget_fences(warp)
                warp.at("lane_fenced").store(zero.spread(SCOPES * LANES))
        with code.when(trace["has_fences"].is_set()):
            _forget_fences(block)


def _forget_fences(group: View) -> None:
    for name in ("known", "acquired"):
        clocks.clear(group.at(name))
    for name in ("fenced", "published"):
        group.at(name).store(group.address.code.constant("i32", 0).spread(SCOPES))


def excuse(trace: TraceView, mask: Value) -> None:
    """Threads that return are rightly missing from later barriers."""
    trace.block["excused"] += _population(mask & ~trace.warp["excused"])
    trace.warp["excused"] |= mask


def leave(trace: TraceView, mask: Value) -> None:
    block = trace.block
    block["living"] -= _population(mask)
    with trace.code.when(block["living"].is_zero() & block["is_sampled"].is_set()):
        trace.ask(Request.FINISHED)


def arrive(trace: TraceView, site: Value, mask: Value) -> None:
    block, warp = trace.block, trace.warp
    is_elsewhere = block["arrivals"].is_set() & block["place"].compare("ne", site)
    block["is_split"] |= is_elsewhere.resize(64)
    block["place"] = site
    block["arrivals"] += _population(mask)
    warp["arrived"] |= mask
    warp.at("places").store_lanes(site.resize(32).spread(), mask.as_lanes())


def depart(trace: TraceView, mask: Value) -> None:
    """The first thread to go on finds that the barrier has been released."""
    code, block = trace.code, trace.block
    with code.when((trace.warp["arrived"] & mask).is_set()):
        is_short = (block["arrivals"] + block["excused"]).compare("ult", trace["threads"])
        with code.when(is_short | (block["is_split"] | block["is_sampled"]).is_set()):
            trace.ask(Request.BARRIER)
        block["barrier"] = trace.tick()
        block["arrivals"] = block["is_split"] = 0
        quiet_reads.begin_interval(trace)
        clocks.share_fences(block)
        with _each_warp(trace) as warp:
            warp["arrived"] = 0
            with code.when(warp["informed"].is_set()):
                code.call("join", "void", block.at("known"), warp.at("known"))
                warp["informed"] = 0
            with code.when(warp["has_acquired"].is_set()):
                code.call("join", "void", block.at("acquired"), warp.at("acquired"))
                warp["has_acquired"] = 0


def _check_membership(trace: TraceView, site: Value, mask: Value) -> Value:
    code, members = trace.code, trace.at("values").load("i32", LANES)
    strangers = ((members >> code.vector("i32", range(LANES))) & 1).is_zero().as_mask() & mask
    with code.each_lane(strangers) as lane:
        trace.note(Problem.NOT_A_MEMBER, site, lane, (trace.at("values") + lane * 4).load("i32"))
    return members


def collective(trace: TraceView, site: Value, mask: Value) -> None:
    _check_membership(trace, site, mask)
    trace.warp["met"] = trace.tick()


def sync_warp(trace: TraceView, site: Value, mask: Value) -> None:
    """Row ``a`` of ``lane_synced`` says up to what time lane ``a`` has seen each other lane."""
    code, warp = trace.code, trace.warp
    members = _check_membership(trace, site, mask)
    quiet_reads.catch_up(trace)
    warp["last_sync"] = now = trace.tick()
    clocks.share_fences(warp)
    remaining = code.variable(mask)

    def row(lane: Value) -> Value:
        return warp.at("lane_synced") + lane * (4 * LANES)

    with code.repeat(lambda: remaining.get().is_set()):
        named = (trace.at("values") + first_lane(remaining.get()) * 4).load("i32")
        callers = members.compare("eq", named).as_mask() & remaining.get()
        remaining.set(remaining.get() ^ callers)
        warp["informed"] |= (warp["informed"] & named).is_set().select(callers, 0)

        def whole() -> list[Value]:
            warp["synced"] = now
            return []

        def part(named: Value = named, callers: Value = callers) -> list[Value]:
            seen = code.variable(named.as_lanes().select(now, 0))
            with code.each_lane(named) as lane:
                seen.set(seen.get().intrinsic("umax", row(lane).load("i32", LANES)))
            with code.each_lane(callers) as lane:
                row(lane).store(seen.get())
            return []

        code.choose(named.compare("eq", -1), whole, part)
