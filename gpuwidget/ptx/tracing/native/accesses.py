"""Check a warp's access, and give each lane the address that it is really to use.

That is the same place in a copy, if the run works on copies. A lane that would fault reads zeros
and writes to a dump, so that the kernel can go on and show its other faults.
"""

from __future__ import annotations

from gpuwidget.ptx import address_space as spaces
from gpuwidget.ptx.native.ir import LANES, IrFunction, IrModule, Value, first_lane
from gpuwidget.ptx.native.records import View
from gpuwidget.ptx.tracing.native import quiet_reads
from gpuwidget.ptx.tracing.native.races import VISITORS
from gpuwidget.ptx.tracing.records import (
    MAX_BAD_ACCESSES,
    Problem,
    RegionRecord,
    Request,
    Space,
    TraceView,
)
from gpuwidget.ptx.tracing.sites import Action

WIDEST_ACCESS_BYTES = 16


def define_access(module: IrModule) -> None:
    code = IrFunction(module, "access", "void", "ptr", "i64", "i32", linkage="internal")
    trace, (number, mask) = TraceView(code.arguments[0]), code.arguments[1:]
    site, slots = trace.site(number), trace.at("addresses")
    nbytes, is_read = site["nbytes"], site["action"].compare("eq", Action.READ)
    with code.when(site["is_shared"].is_set() & trace.block["shared"].is_set() & mask.is_set()):
        _pass_if_good(trace, number, mask)
    remaining = code.variable(mask)
    with code.repeat(lambda: remaining.get().is_set()):
        lane = first_lane(remaining.get())
        region = _find_region(trace, (slots + lane * 8).load("i64"))
        addresses = slots.load("i64", LANES)
        group = (addresses - region["low"]).compare("ult", region["span"]).as_mask()
        group = (group | mask.like(1) << lane) & remaining.get()
        remaining.set(remaining.get() ^ group)

        # Each lane's local addresses are its own.
        is_local = region["start"].compare("eq", spaces.LOCAL_WINDOW)
        own = code.vector("i64", [lane << spaces.LOCAL_LANE_BITS for lane in range(LANES)])
        common = addresses - is_local.select(own, 0)
        inside = _fits(common, nbytes, region) & group
        inside &= site["has_bounds"].is_set().select(_fits(common, nbytes, site), -1)
        good = inside & (addresses & (nbytes - 1)).is_zero().as_mask()
        with code.when(good.compare("ne", group), likely=False):
            _note_faults(trace, number, group ^ good, inside)
        with code.when(~is_read & good.is_set() & region["must_copy"].is_set(), likely=False):
            trace.ask(Request.COPY, region["number"])
            _leave_if_halted(trace)
        with code.when(site["is_counted"].is_set() & region["space"].compare("ne", Space.PRIVATE)):
            code.call("count_request", "void", trace.address, number, region["space"], group)
        with code.when(region["pages"].is_set() & trace["tracks"].is_set()):
            _check_order(trace, region, number, good)
        with code.when(region["touched"].is_set() & good.is_set(), likely=False):
            _mark_touched(trace, region, number, good)
        elsewhere = is_read.select(trace["zeros"], trace["dump"])
        targets = good.as_lanes().select(addresses + region["shift"], elsewhere)
        slots.store(group.as_lanes().select(targets, addresses))
    code.finish()


def _pass_if_good(trace: TraceView, number: Value, mask: Value) -> None:
    """Most accesses stay within a shared variable, and need no region found and no new address."""
    code, site = trace.code, trace.site(number)
    addresses, nbytes = trace.at("addresses").load("i64", LANES), site["nbytes"]
    good = _fits(addresses, nbytes, site) & (addresses & (nbytes - 1)).is_zero().as_mask()
    with code.when((mask & ~good).is_zero(), likely=True):
        with code.when(site["is_counted"].is_set()):
            code.call(
                "count_request", "void", trace.address, number, number.like(Space.SHARED), mask
            )
        with code.when(trace["tracks"].is_set()):
            _check_order(trace, View(RegionRecord, trace.block.pointer("shared")), number, mask)
        code.finish()


def _leave_if_halted(trace: TraceView) -> None:
    """Python halts the run when it cannot serve a request."""
    with trace.code.when(trace["halt"].is_set(), likely=False):
        trace.code.finish()


def _fits(addresses: Value, nbytes: Value, bounds: View) -> Value:
    room = bounds["size"].intrinsic("usub.sat", nbytes - 1)
    return (addresses - bounds["start"]).compare("ult", room).as_mask()


def _find_region(trace: TraceView, address: Value) -> View:
    code, window = trace.code, address >> spaces.WINDOW_BITS
    is_shared = window.compare("eq", spaces.SHARED_WINDOW >> spaces.WINDOW_BITS)
    entry = trace.pointer("regions") + (window & (spaces.NUMBERS - 1)) * 8
    slot = is_shared.select(trace.block.at("shared"), entry)
    found = code.label()
    with code.when(slot.load("i64").is_set(), likely=True):
        region = View(RegionRecord, slot.load("ptr"))
        code.jump_if((address - region["low"]).compare("ult", region["span"]), found, likely=True)
    trace.ask(Request.REGION, address, slot.as_integer())
    _leave_if_halted(trace)
    code.place(found)
    return View(RegionRecord, slot.load("ptr"))


def _note_faults(trace: TraceView, site: Value, bad: Value, inside: Value) -> None:
    with trace.code.each_lane(bad) as lane:
        is_inside = ((inside >> lane.resize(32)) & 1).is_set()
        problem = is_inside.select(site.like(Problem.MISALIGNED), Problem.OUTSIDE)
        trace.note(problem, site, lane, (trace.at("addresses") + lane * 8).load("i64"))
    trace["bad_accesses"] += bad.intrinsic("ctpop").resize(64)
    trace["halt"] |= trace["bad_accesses"].compare("ugt", MAX_BAD_ACCESSES).resize(64)


def _check_order(trace: TraceView, region: View, number: Value, mask: Value) -> None:
    code, site, done = trace.code, trace.site(number), trace.code.label()
    with code.when(region["space"].compare("eq", Space.SHARED) & trace["is_quiet"].is_set()):
        is_plain = site["is_strong"].is_zero() & quiet_reads.may_put_off(
            trace, region, site["nbytes"]
        )
        with code.when(site["action"].compare("eq", Action.READ) & is_plain):
            quiet_reads.put_off(trace, number, mask)
            code.jump(done)
        quiet_reads.end_quiet(trace)
    for action, visitor in VISITORS.items():
        with code.when(site["action"].compare("eq", action)):
            code.call(visitor, "void", trace.address, region.address, number, mask)
    may_signal = (site["is_strong"] & trace["has_fences"]).is_set()
    with code.each_lane(may_signal.select(mask, 0)) as lane:
        address = (trace.at("addresses") + lane * 8).load("i64")
        code.call("signal", "void", trace.address, number, lane, address)
    code.place(done)


def _mark_touched(trace: TraceView, region: View, number: Value, mask: Value) -> None:
    """Set the action's bit in a map that has a byte for each byte."""
    code, site = trace.code, trace.site(number)
    action = site["is_strong"].is_set().select(Action.UPDATE, site["action"])
    (region.at("last_sites") + action * 8).store(number)
    within = code.vector("i8", range(WIDEST_ACCESS_BYTES)).compare("ult", site["nbytes"].resize(8))
    marks = within.select((action.like(1) << action).resize(8), 0)
    with code.each_lane(mask) as lane:
        offset = (trace.at("addresses") + lane * 8).load("i64") - region["start"]
        region["lowest"] = region["lowest"].intrinsic("umin", offset)
        region["highest"] = region["highest"].intrinsic("umax", offset + site["nbytes"])
        place = region.pointer("touched") + offset
        place.store(place.load("i8", WIDEST_ACCESS_BYTES) | marks)
