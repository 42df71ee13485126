"""Compare each access with those that its bytes remember.

A cell keeps the last write, and two reads and two atomics: the last, and the furthest from it that
nothing orders before it. Every pair that is reported is unordered, whatever the schedule was.
"""

from __future__ import annotations

from gpuwidget.ptx.native.ir import LANES, IrFunction, IrModule, Value, first_lane
from gpuwidget.ptx.native.records import View
from gpuwidget.ptx.tracing.native import async_copies, clocks
from gpuwidget.ptx.tracing.records import (
    GRAIN_MASK,
    PAGE_BITS,
    UNTRACKED,
    Cell,
    Problem,
    RegionRecord,
    Request,
    Space,
    TraceView,
    item,
)
from gpuwidget.ptx.tracing.sites import Action

VISITORS = {action: f"visit_{action.name}" for action in (Action.READ, Action.WRITE, Action.UPDATE)}


def define_races(module: IrModule) -> None:
    _define_judge(module)
    for action in VISITORS:
        _Visitor(module, action).write()


def _define_judge(module: IrModule) -> None:
    """For two accesses that no barrier orders: note a race, unless something else orders them."""
    code = IrFunction(module, "judge", "i1", "ptr", *["i64"] * 4, "i1", linkage="internal")
    trace = TraceView(code.arguments[0])
    site, lane, address, earlier, is_same_value = code.arguments[1:]
    warp, time, thread = trace.warp, trace.time_of(earlier), trace.thread_of(earlier)
    apart = thread ^ trace.first_thread()
    in_warp, in_block = apart.compare("ult", LANES), (apart >> trace["thread_bits"]).is_zero()
    seen = (warp.at("lane_synced") + (lane * LANES + thread % LANES) * 4).load("i32")
    with code.when(in_warp & time.compare("ult", seen)):
        code.finish(code.constant("i1", 0))
    with code.when(trace["has_fences"].is_set()):  # noqa: SIM117  Each is a branch.
        with code.when(clocks.is_known(trace, lane, thread, time, in_block)):
            record = trace.site(site)
            is_plain_read = (
                record["action"].compare("eq", Action.READ) & record["is_strong"].is_zero()
            )
            is_stale = ~is_same_value & ~clocks.is_acquired(trace, thread, time, in_block)
            with code.when(is_plain_read & is_stale):
                trace.note(Problem.UNFENCED_READ, site, lane, address, earlier)
            code.finish(code.constant("i1", 0))
    problem = site.like(Problem.BETWEEN_BLOCKS)
    for applies, closer in (
        (in_block, Problem.BETWEEN_WARPS),
        (in_warp, Problem.BETWEEN_LANES),
        (in_warp & time.compare("ult", warp["met"]), Problem.ACROSS_COLLECTIVE),
        (is_same_value, Problem.SAME_VALUE),
    ):
        problem = applies.select(closer, problem)
    trace.note(problem, site, lane, address, earlier)
    code.finish(code.constant("i1", 1))


class _Visitor:
    """Writes the function that takes each lane of one kind of access through its cells."""

    def __init__(self, module: IrModule, action: Action) -> None:
        types = "ptr", "ptr", "i64", "i32"
        self._code = code = IrFunction(module, VISITORS[action], "void", *types, linkage="internal")
        self._action = action
        self._trace = trace = TraceView(code.arguments[0])
        self._region = region = View(RegionRecord, code.arguments[1])
        self._number, self._mask = code.arguments[2:]
        self._site = trace.site(self._number)
        self._is_shared = region["space"].compare("eq", Space.SHARED)
        self._time_shift, self._site_bits = trace["time_shift"], trace["site_bits"]
        barrier, one = trace.block["barrier"], self._number.like(1)
        self._block_met = self._from(barrier)
        self._warp_met = self._from(barrier.intrinsic("umax", trace.warp["synced"]))
        self._started = self._from(trace.block["started"])
        first_time, first_thread = one << self._time_shift, one << self._site_bits
        self._lane_bits = first_thread * (LANES - 1)
        self._warp_bits = first_time - first_thread * LANES
        # Whatever another block left in shared memory is older than this block's last barrier.
        others = first_time - (first_thread << trace["thread_bits"])
        self._block_bits = self._is_shared.select(0, others)

    def _from(self, time: Value) -> Value:
        """The least stamp of that time."""
        return time.resize(64) << self._time_shift

    def write(self) -> None:
        code, trace, region = self._code, self._trace, self._region
        nbytes, start, pages = self._site["nbytes"], region["start"], region.pointer("pages")
        fineness = nbytes.intrinsic("cttz", flag=True)
        first_stamp = (
            self._from(trace["time"]) | trace.first_thread() << self._site_bits | self._number
        )
        birth = self._is_shared.select(self._started, 0)
        remaining, echoes = code.variable(self._mask), self._find_echoes()
        with code.repeat(lambda: remaining.get().is_set()):
            self._lane = first_lane(remaining.get()).resize(64)
            remaining.set(remaining.get() & (remaining.get() - 1))
            self._address = (trace.at("addresses") + self._lane * 8).load("i64")
            self._stamp = first_stamp | self._lane << self._site_bits
            offset = self._address - start
            slot = pages + (offset >> PAGE_BITS) * 8
            entry, done = slot.load("i64"), code.label()
            with code.when(entry.is_zero() | (entry & GRAIN_MASK).compare("ugt", fineness), False):
                code.jump_if(entry.compare("eq", UNTRACKED), done)
                trace.ask(Request.PAGE, region["number"], offset >> PAGE_BITS, fineness)
                code.jump_if(
                    slot.load("i64").compare("eq", UNTRACKED) | trace["halt"].is_set(), done
                )
            entry = slot.load("i64")
            grain, cells = entry & GRAIN_MASK, (entry & ~GRAIN_MASK).as_pointer()
            first = (offset & ((1 << PAGE_BITS) - 1)) >> grain
            index, newest = code.variable(first), code.variable(offset.like(0))
            with code.repeat() as last:
                cell = item(Cell, cells, index.get())
                with code.when(cell["is_pending"].is_set(), likely=False):
                    with code.when(self._is_shared):
                        self._check_copy(cell)
                    if self._action is not Action.READ:
                        with code.when(~self._is_shared):
                            self._check_source(cell)
                newest.set(
                    newest.get().intrinsic("umax", cell["write"]).intrinsic("umax", cell["update"])
                )
                getattr(self, f"_{self._action.name.lower()}")(cell)
                index.set(index.get() + 1)
                code.jump_if(index.get().compare("eq", first + (nbytes >> grain)), last, True)
            if self._action is Action.READ:
                # What this lane found to be in order, the lanes that echo it would find too.
                is_settled = (newest.get() - birth).compare("ult", self._block_met - birth)
                following = echoes & ~(echoes + (echoes.like(2) << self._lane.resize(32)))
                is_plain = is_settled & (cell["update"] | cell["is_pending"].resize(64)).is_zero()
                remaining.set(remaining.get() & ~is_plain.select(following, 0))
            code.place(done)
        code.finish()

    def _find_echoes(self) -> Value:
        """The lanes that read the same shared address as both their neighbours."""
        addresses = self._trace.at("addresses").load("i64", LANES)
        above = addresses.shuffle([*range(1, LANES), 0])
        pairs = addresses.compare("eq", above).as_mask() & self._mask & (self._mask >> 1)
        return self._is_shared.select(pairs & (pairs << 1), 0)

    def _distance(self, stamp: Value) -> Value:
        """0 if it is plainly ordered before this access; else 1, 2 or 3 for lane, warp or block."""
        apart = stamp ^ self._stamp
        lane = (apart & self._lane_bits).is_set() & stamp.compare("uge", self._warp_met)
        warp = (apart & self._warp_bits).is_set() & stamp.compare("uge", self._block_met)
        block = (apart & self._block_bits).is_set() & stamp.is_set()
        return block.select(3, warp.select(2, lane.resize(32)))

    def _races(self, stamp: Value, is_same_value: Value | None = None) -> Value:
        code, no = self._code, self._code.constant("i1", 0)
        arguments = self._trace.address, self._number, self._lane, self._address, stamp

        def judge() -> list[Value]:
            return [code.call("judge", "i1", *arguments, is_same_value or no)]

        return code.choose(self._distance(stamp).is_set(), judge, lambda: [no], likely=False)[0]

    def _remember(self, cell: View, name: str, count: str) -> None:
        last, other = cell[name], cell[f"other_{name}"]
        distance = self._distance(last)
        is_further = distance.is_set() & distance.compare("uge", self._distance(other))
        cell[f"other_{name}"], cell[name] = is_further.select(last, other), self._stamp
        cell[count] = cell[count].intrinsic("uadd.sat", 1)

    def _as_own(self, stamp: Value) -> Value:
        return stamp.is_set().select(self._stamp ^ self._number | self._trace.site_of(stamp), 0)

    def _own_stores(self) -> tuple[Value, Value]:
        """A small set of the addresses that the lane has stored to, and this address's bit."""
        slot = self._trace.warp.at("stored") + self._lane * 8
        return slot, self._address.like(1) << clocks.scatter(self._address, 6)

    def _read(self, cell: View) -> None:
        code = self._code
        with code.when(self._site["is_texel"].is_set(), likely=False):
            # The texture cache misses even the thread's own writes.
            written = cell["write"].intrinsic("umax", cell["update"])
            with code.when(written.is_set()):
                self._trace.note(
                    Problem.STALE_TEXEL, self._number, self._lane, self._address, written
                )
        with code.when(self._distance(cell["write"]).is_set(), likely=False):
            slot, bit = self._own_stores()
            self._races(
                cell["write"], cell["is_repeated"].is_set() & (slot.load("i64") & bit).is_set()
            )
        with code.when(cell["update"].is_set(), likely=False):
            self._races(cell["update"])
            self._races(cell["other_update"])
            with code.when(self._site["observes"].is_set()):
                # It has seen them, so they come before all that it does next.
                cell["update"], cell["other_update"] = self._as_own(cell["update"]), 0
        self._remember(cell, "read", "reads")
        cell["is_pending"] |= self._site["is_async"].resize(8)

    def _write(self, cell: View) -> None:
        value = (self._trace.at("values") + self._lane * 4).load("i32")
        is_same = value.compare("eq", cell["value"]) & self._site["is_opaque"].is_zero()

        def compare() -> list[Value]:
            is_repeated = self._races(cell["write"], is_same) & is_same
            for name in ("read", "other_read"):
                self._races(cell[name], is_repeated)
            for name in ("update", "other_update"):
                self._races(cell[name])
            return [is_repeated]

        newest = cell["write"]
        for name in ("read", "other_read", "update", "other_update"):
            newest = newest.intrinsic("umax", cell[name])
        may_race = newest.compare("uge", self._is_shared.select(self._block_met, 1))
        (is_repeated,) = self._code.choose(may_race, compare, lambda: [is_same.like(0)])
        cell["write"], cell["value"] = self._stamp, value
        cell["writes"] = cell["writes"].intrinsic("uadd.sat", 1)
        cell["is_repeated"] = is_repeated.resize(8)
        cell["is_pending"] = self._site["is_async"].resize(8)
        slot, bit = self._own_stores()
        slot.store(slot.load("i64") | bit)

    def _update(self, cell: View) -> None:
        for name in ("write", "read", "other_read"):
            self._races(cell[name])
        with self._code.when(self._site["is_scoped"].is_set(), likely=False):
            self._races(cell["update"])
        self._remember(cell, "update", "writes")
        # An atomic whose result is used has seen the earlier ones, as a block's ticket does.
        cell["other_update"] = self._site["observes"].is_set().select(0, cell["other_update"])

    def _check_copy(self, cell: View) -> None:
        """An asynchronous copy counts as written when its own thread waits for it."""
        code, trace, stamp = self._code, self._trace, cell["write"]
        cell["is_pending"] = 0
        with code.when(stamp.compare("uge", self._started)):
            issued = trace.time_of(stamp)
            landed = async_copies.landing_time(trace, trace.thread_of(stamp), issued)
            is_pending = landed.compare("eq", async_copies.NOT_YET)
            cell["is_pending"] = is_pending.resize(8)
            cell["write"] = is_pending.select(stamp, stamp + self._from(landed - issued))
            value = (trace.at("values") + self._lane * 4).load("i32")
            is_repeat = self._site["is_async"].is_set() & value.compare("eq", cell["value"])
            with code.when(is_pending & ~is_repeat):
                trace.note(Problem.UNFINISHED_COPY, self._number, self._lane, self._address, stamp)

    def _check_source(self, cell: View) -> None:
        """Until then, it may also be reading its source."""
        code, trace = self._code, self._trace
        for name in ("read", "other_read"):
            stamp = cell[name]
            is_near = ((stamp ^ self._stamp) & self._block_bits).is_zero() & stamp.is_set()
            with code.when(is_near & trace.site(trace.site_of(stamp))["is_async"].is_set()):
                issued = trace.time_of(stamp)
                landed = async_copies.landing_time(trace, trace.thread_of(stamp), issued)
                is_pending = landed.compare("eq", async_copies.NOT_YET)
                cell[name] = is_pending.select(0, stamp + self._from(landed - issued))
                with code.when(is_pending):
                    trace.note(
                        Problem.UNFINISHED_COPY, self._number, self._lane, self._address, stamp
                    )
