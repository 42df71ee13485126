"""Count sectors, wavefronts, active lanes and divergent branches."""

from __future__ import annotations

from gpuwidget.ptx.native.ir import LANES, IrFunction, IrModule, Value, first_lane
from gpuwidget.ptx.native.records import View
from gpuwidget.ptx.tracing.records import (
    FILM_STEPS,
    FILMS,
    Film,
    SegmentCounts,
    SiteRecord,
    Space,
    TraceView,
    Traffic,
    item,
)
from gpuwidget.ptx.tracing.sites import Action

SECTOR_BYTES = 32
BANKS = 32
BANK_BYTES = 4

_SUMS = ("units", "ideal_units", "used_bytes")
_IDLE = 1 << 63


def define_counting(module: IrModule) -> None:
    _define_measure(module)
    _define_count_request(module)


def _group(keys: Value, mask: Value) -> tuple[Value, Value]:
    """Among lanes with equal keys: the mask of each group's first, and the largest group's size."""
    code = keys.code
    slots, remaining = code.stash(keys), code.variable(mask)
    leaders, largest = code.variable(mask.like(0)), code.variable(mask.like(0))
    with code.repeat(lambda: remaining.get().is_set()):
        lane = first_lane(remaining.get())
        group = keys.compare("eq", (slots + lane * 8).load("i64")).as_mask() & remaining.get()
        leaders.set(leaders.get() | mask.like(1) << lane)
        largest.set(largest.get().intrinsic("umax", group.intrinsic("ctpop")))
        remaining.set(remaining.get() ^ group)
    return leaders.get(), largest.get().resize(64)


def _count_distinct(keys: Value, mask: Value) -> Value:
    return _group(keys, mask)[0].intrinsic("ctpop").resize(64)


def _is_paired(offsets: Value, mask: Value) -> Value:
    """Whether every lane n agrees with lane n ^ 1, or every lane with n ^ 2, unless it is idle."""

    def agrees(step: int) -> Value:
        others = offsets.shuffle([lane ^ step for lane in range(LANES)])
        differs = others.compare("ne", offsets) & others.compare("ne", _IDLE)
        return (differs.as_mask() & mask).is_zero()

    return agrees(1) | agrees(2)


def _define_measure(module: IrModule) -> None:
    """Work out the cost of the request whose offsets are the traffic's last."""
    code = IrFunction(module, "measure", "void", "ptr", "ptr", "i64", "i32", linkage="internal")
    traffic, site = View(Traffic, code.arguments[0]), View(SiteRecord, code.arguments[1])
    space, mask = code.arguments[2:]
    offsets, nbytes = traffic.at("last_offsets").load("i64", LANES), site["nbytes"]
    traffic["last_used_bytes"] = used = _count_distinct(offsets, mask) * nbytes
    with code.when(space.compare("eq", Space.GLOBAL)):
        traffic["last_units"] = _count_distinct(offsets // SECTOR_BYTES, mask)
        traffic["last_ideal_units"] = (used + (SECTOR_BYTES - 1)) // SECTOR_BYTES
        code.finish()
    # Accesses of 8 bytes are served half a warp at a time, and of 16 bytes a quarter.
    # A load whose lanes ask in pairs serves twice as many at a time.
    is_packed = site["action"].compare("eq", Action.READ) & _is_paired(offsets, mask)
    phases = (nbytes // BANK_BYTES >> is_packed.resize(64)).intrinsic("umax", 1)
    lanes = (phases.like(LANES) // phases).resize(32)
    words = offsets // BANK_BYTES
    traffic["last_units"] = traffic["last_ideal_units"] = 0
    with code.count(phases.resize(32)) as phase:
        served = mask & (mask.like(-1) >> (lanes.like(LANES) - lanes) << (phase * lanes))
        traffic["last_units"] += _group(words % BANKS, _group(words, served)[0])[1]
        traffic["last_ideal_units"] += served.is_set().resize(64)
    code.finish()


def _define_count_request(module: IrModule) -> None:
    """A site's requests mostly repeat one pattern, so the last one's cost is remembered."""
    code = IrFunction(
        module, "count_request", "void", "ptr", "i64", "i64", "i32", linkage="internal"
    )
    trace, (site, space, mask) = TraceView(code.arguments[0]), code.arguments[1:]
    traffic = traffic_of(trace, site, space)
    addresses = trace.at("addresses").load("i64", LANES)
    first = (trace.at("addresses") + first_lane(mask) * 8).load("i64")
    unit = space.compare("eq", Space.GLOBAL).select(space.like(SECTOR_BYTES), BANK_BYTES)
    offsets = mask.as_lanes().select(addresses - (first & -unit), _IDLE)
    differs = offsets.compare("ne", traffic.at("last_offsets").load("i64", LANES)).as_mask()
    with code.when(differs.is_set() | traffic["requests"].is_zero()):
        traffic.at("last_offsets").store(offsets)
        code.call("measure", "void", traffic.address, trace.site(site).address, space, mask)
        score = (traffic["last_units"] << 6) + mask.intrinsic("ctpop").resize(64)
        with code.when(score.compare("ugt", traffic["worst_score"])):
            traffic.at("worst_addresses").store(addresses)
            traffic["worst_score"], traffic["worst_mask"] = score, mask.resize(64)
            traffic["worst_units"] = traffic["last_units"]
            traffic["worst_ideal_units"] = traffic["last_ideal_units"]
            traffic["worst_block"] = trace.block["number"] - 1
            traffic["worst_warp"] = trace["warp_index"]
    traffic["pattern"], traffic["coming_pattern"] = traffic["coming_pattern"], 0
    count_as_last(traffic)
    code.finish()


def traffic_of(trace: TraceView, site: Value, space: Value) -> View:
    return item(Traffic, trace.pointer("traffic"), site * 2 + space)


def count_as_last(traffic: View) -> None:
    traffic["requests"] += 1
    for name in _SUMS:
        traffic[name] += traffic[f"last_{name}"]


def step(trace: TraceView, segment: Value, mask: Value, taken: Value) -> None:
    """A warp has run a segment, and ``taken`` of its lanes take the branch at its end."""
    code, warp = trace.code, trace.warp
    counts = item(SegmentCounts, trace.pointer("segments"), segment)
    counts["runs"] += 1
    counts["lanes"] += mask.intrinsic("ctpop").resize(64)
    with code.when(taken.is_set() & taken.compare("ne", mask)):
        counts["divergences"] += 1
        is_free = (counts["is_filmed"] | warp["film"]).is_zero()
        with code.when(is_free & trace["film_count"].compare("ult", FILMS), likely=False):
            film = item(Film, trace.pointer("films"), trace["film_count"])
            film["block"], film["warp"] = trace.block["number"] - 1, trace["warp_index"]
            counts["is_filmed"], warp["film"] = 1, film.address.as_integer()
            trace["film_count"] += 1
    with code.when(warp["film"].is_set(), likely=False):
        film = View(Film, warp.pointer("film"))
        for name, value in (("segments", segment.resize(32)), ("masks", mask), ("taken", taken)):
            (film.at(name) + film["length"] * 4).store(value)
        film["length"] += 1
        warp["film"] = film["length"].compare("eq", FILM_STEPS).select(0, warp["film"])
