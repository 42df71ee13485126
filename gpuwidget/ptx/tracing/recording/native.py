"""The function that a recorded kernel's probes call. It wraps the tracing runtime's own.

A probe comes before its store, so what was stored is read from memory later, when the step ends.
That serves atomics, asynchronous copies and tensor cores as it does a plain store.
"""

from __future__ import annotations

from gpuwidget.ptx import address_space as spaces
from gpuwidget.ptx.native import local_memory
from gpuwidget.ptx.native.ir import LANES, IrFunction, IrModule, Value, first_lane
from gpuwidget.ptx.native.records import View, WorkerView
from gpuwidget.ptx.native.translation import read_region, table_entry
from gpuwidget.ptx.tracing.native.runtime import ENTRY, ENTRY_ARGUMENTS
from gpuwidget.ptx.tracing.recording.records import (
    MAX_OTHERS_PROBES,
    MAX_ROWS,
    MAX_STEPS,
    Ending,
    Event,
    Mark,
    Row,
    Tape,
)
from gpuwidget.ptx.tracing.records import Probe, Request, TraceView, item
from gpuwidget.ptx.tracing.sites import Action

MAX_EVENTS = MAX_ROWS + 2 * MAX_STEPS
_IN_LANE = (1 << spaces.LOCAL_LANE_BITS) - 1


def write() -> str:
    module = IrModule()
    _define_settle(module)
    _Entry(module).define()
    return str(module)


def _define_settle(module: IrModule) -> None:
    code = IrFunction(module, "settle", "void", "ptr", linkage="internal")
    tape = View(Tape, code.arguments[0])
    with code.count(tape["row_count"] - tape["settled"]) as number:
        row = item(Row, tape.pointer("rows"), tape["settled"] + number)
        host, is_local = row.at("data").load("ptr"), _in_window(row["address"], spaces.LOCAL_WINDOW)
        with code.count(row["unsettled_bytes"].resize(64)) as byte:
            apart = is_local.select(local_memory.position(byte, byte.like(0)), byte)
            (row.at("data") + byte).store((host + apart).load("i8"))
        row["unsettled_bytes"] = 0
    tape["settled"] = tape["row_count"]
    code.finish()


def _in_window(address: Value, window: int) -> Value:
    return (address >> spaces.WINDOW_BITS).compare("eq", window >> spaces.WINDOW_BITS)


class _Entry:
    def __init__(self, module: IrModule) -> None:
        self.code = code = IrFunction(module, ENTRY, "i1", *ENTRY_ARGUMENTS)
        self.trace, self.worker = TraceView(code.arguments[0]), WorkerView(code.arguments[1])
        self.probe, self.number, self.warp, self.mask, self.chosen = code.arguments[2:]
        self.tape = View(Tape, self.trace.pointer("ledger"))
        self.given = code.stash(self.trace.at("addresses").load("i64", LANES))

    def define(self) -> None:
        code, trace, tape = self.code, self.trace, self.tape
        is_ours = self.worker.block["index"].compare("eq", tape["block"])
        with code.when(is_ours & tape["has_begun"].is_zero()):
            tape["has_begun"] = 1
            trace.ask(Request.BEGIN)
        with code.when(~is_ours | self._is(Probe.FREE)):
            self._settle()
        with code.when(~code.call(tape.pointer("tracer"), "i1", *code.arguments)):
            code.finish(code.constant("i1", 0))
        with code.when(is_ours):
            self._record()
        with code.when(~is_ours):
            self._pass_by()
        is_full = tape["steps"].compare("uge", MAX_STEPS)
        is_full |= tape["row_count"].compare("ugt", MAX_ROWS - LANES)
        self._end_if(is_full | tape["event_count"].compare("ugt", MAX_EVENTS - 2), Ending.FULL)
        code.finish(code.constant("i1", 1))

    def _is(self, *kinds: int) -> Value:
        found = self.probe.compare("eq", kinds[0])
        return found | self._is(*kinds[1:]) if kinds[1:] else found

    def _settle(self) -> None:
        self.code.call("settle", "void", self.tape.address)

    def _end_if(self, condition: Value, ending: Ending) -> None:
        with self.code.when(condition, likely=False):
            self.tape["ending"], self.trace["halt"] = ending, 1
            self.code.finish(self.code.constant("i1", 0))

    def _record(self) -> None:
        code, tape, trace = self.code, self.tape, self.trace
        argument = (trace.at("values") + first_lane(self.mask).resize(64) * 4).load("i32")
        with code.when(self._is(Mark.STEP, Mark.ENTER, Mark.LEAVE)):
            self._begin_step(self.probe, argument)
        with code.when(self._is(Mark.EXIT)):
            self._settle()
            tape["living"] -= self.mask.intrinsic("ctpop").resize(64)
            self._end_if(tape["living"].is_zero(), Ending.FINISHED)
        with code.when(self._is(Probe.ACCESS, Mark.LOCAL_WRITE, Mark.DECLARE, Mark.BARRIER)):
            is_new = (self.mask.resize(64) & ~tape["covered"]).is_set()
            with code.when(is_new | self.warp.compare("ne", tape["warp"])):
                self._begin_step(self.probe.like(Mark.RESUME), argument)
        with code.when(self._is(Mark.BARRIER)):
            self._add_event(self.probe, argument, self.number)
        with code.when(self._is(Mark.UNCHANGED) & self.chosen.is_set()):
            self._add_event(self.probe, self.chosen, self.number)
        with code.when(self._is(Mark.DECLARE)):
            self._add_event(self.probe, argument, self.number)
            with code.each_lane(self.mask) as lane:
                self._add_row(lane)
        with code.when(self._is(Mark.LOCAL_WRITE)):
            self._add_event(self.probe.like(Mark.WRITE), argument, self.number)
            with code.each_lane(self.mask) as lane:
                row = self._add_row(lane)
                row["address"] = address = (row["address"] & _IN_LANE) + spaces.LOCAL_WINDOW
                end = (address & _IN_LANE) + self.number
                with code.when(end.compare("ule", self.worker.grid["local_bytes"])):
                    self._await(row, lane, address, self.number)
        with code.when(self._is(Probe.ACCESS)):
            is_read = trace.site(self.number)["action"].compare("eq", Action.READ)
            self._add_access(is_read.select(self.probe.like(Mark.READ), Mark.WRITE))

    def _pass_by(self) -> None:
        code, tape, trace = self.code, self.tape, self.trace
        tape["covered"] = 0
        tape["others_probes"] += 1
        self._end_if(
            tape["others_probes"].compare("ugt", MAX_OTHERS_PROBES), Ending.OTHERS_TOO_LONG
        )
        with code.when(self._is(Probe.ACCESS)):
            site = trace.site(self.number)
            with code.when(site["action"].compare("ne", Action.READ)):
                before = tape["watched"] - self.given.load("i64", LANES)
                hits = before.compare("ult", site["nbytes"]).as_mask() & self.chosen
                tape["watched_lanes"] = hits.resize(64)
                tape["earlier_writer_block"] = tape["writer_block"]
                with code.when(hits.is_set()):
                    tape["writer_block"] = self.worker.block["index"] + 1
                with code.when(tape["has_begun"].is_set()):
                    self._add_access(self.probe.like(Mark.OTHERS_WRITE))
        has_stored = (tape["watched_lanes"] & ~self.chosen.resize(64)).is_set()
        with code.when(self._is(Mark.UNCHANGED) & ~has_stored):
            tape["writer_block"] = tape["earlier_writer_block"]

    def _begin_step(self, kind: Value, argument: Value) -> None:
        tape = self.tape
        self._settle()
        self._add_event(kind, argument, self.number)
        tape["warp"], tape["covered"] = self.warp, self.mask.resize(64)
        tape["steps"] += 1

    def _add_event(self, kind: Value, number: Value, detail: Value) -> None:
        tape = self.tape
        event = item(Event, tape.pointer("events"), tape["event_count"])
        fields = {"kind": kind, "number": number, "detail": detail}
        for name, value in (fields | {"warp": self.warp, "mask": self.mask}).items():
            event[name] = value.resize(32)
        tape["event_count"] += 1

    def _add_row(self, lane: Value) -> View:
        tape = self.tape
        row = item(Row, tape.pointer("rows"), tape["row_count"])
        row["address"] = (self.given + lane * 8).load("i64")
        row["event"] = (tape["event_count"] - 1).resize(32)
        row["thread"] = (self.warp * LANES + lane).resize(16)
        tape["row_count"] += 1
        return row

    def _add_access(self, kind: Value) -> None:
        code, trace = self.code, self.trace
        nbytes = trace.site(self.number)["nbytes"]
        targets, given = (each.load("i64", LANES) for each in (trace.at("addresses"), self.given))
        bad = targets.compare("eq", trace["zeros"]) | targets.compare("eq", trace["dump"])
        own = _in_window(given, spaces.LOCAL_WINDOW) | _in_window(given, spaces.PARAMETER_WINDOW)
        unseen = bad | own | _in_window(given, spaces.SHARED_WINDOW)
        is_read = kind.compare("eq", Mark.READ)
        left_out = is_read.select((own & ~bad).as_mask(), 0)
        left_out |= kind.compare("eq", Mark.OTHERS_WRITE).select(unseen.as_mask(), 0)
        with code.when((lanes := self.chosen & ~left_out).is_set()):
            self._add_event(kind, self.number, nbytes)
            with code.each_lane(lanes) as lane:
                row, target = self._add_row(lane), (trace.at("addresses") + lane * 8).load("i64")
                row["is_bad"] = is_bad = bad.lane(lane).resize(8)
                is_stored = ~is_read & is_bad.is_zero()
                with code.when(is_stored & ~_in_window(target, spaces.PARAMETER_WINDOW)):
                    self._await(row, lane, target, nbytes)

    def _await(self, row: View, lane: Value, address: Value, nbytes: Value) -> None:
        """Note where on the host the bytes will be."""
        worker, offset = self.worker, address & _IN_LANE
        start, _, host = read_region(table_entry(worker.grid.pointer("table"), address))
        found = _in_window(address, spaces.SHARED_WINDOW).select(
            worker.shared.as_integer() + offset, host.as_integer() + (address - start)
        )
        local = worker["locals"] + local_memory.position(offset, lane)
        row.at("data").store(_in_window(address, spaces.LOCAL_WINDOW).select(local, found))
        row["unsettled_bytes"] = nbytes.resize(8)
