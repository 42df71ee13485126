"""The native code that keeps memory's shadows and tags, and notes the uses of unset values."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from gpuwidget.ptx import address_space as spaces
from gpuwidget.ptx.native.ir import LANES, IrFunction, IrModule, Value, first_lane
from gpuwidget.ptx.native.records import RESERVED_SHARED_BYTES, View, WorkerView
from gpuwidget.ptx.native.translation import fits
from gpuwidget.ptx.tracing.records import RegionRecord, Request, TraceView, item
from gpuwidget.ptx.tracing.validity import records
from gpuwidget.ptx.tracing.validity.records import (
    FIRST_TAG,
    HEAD_BYTES,
    Attendance,
    Event,
    Manner,
    Step,
    Tally,
)
from gpuwidget.ptx.tracing.validity.roll_call import RollCall

_SET_UP_TO = 8


def write() -> str:
    module = IrModule()
    _Steps(IrFunction(module, "kernel", "void", "ptr", "ptr", *["i64"] * 5, "i32")).write()
    return str(module)


def are_surely_set(ledger: View, start: Value, nbytes: Value | int) -> Value:
    """Whether they lie in the part of the resident block's shared memory that is all set."""
    set_bytes = ledger.pointer("set_up_to").load("i64") - RESERVED_SHARED_BYTES
    return fits(start - (spaces.SHARED_WINDOW + RESERVED_SHARED_BYTES), nbytes, set_bytes)


class _Planes(NamedTuple):
    """Where some lanes' memory has its planes. `bits` is null if all of that memory is set."""

    lanes: Value
    bits: Value
    tags: Value
    region: Value
    """Null for shared and local memory."""


class _Steps:
    def __init__(self, code: IrFunction) -> None:
        self._code, self._trace = code, TraceView(code.arguments[0])
        self._worker = worker = WorkerView(code.arguments[1])
        self._step, self._number, self._nbytes, self._manner = code.arguments[2:6]
        self._warp, self._mask = code.arguments[6:]
        self._ledger = ledger = View(records.Ledger, self._trace.pointer("validity"))
        slot = (worker["block"] - worker["arena"]) // worker.grid["block_bytes"]
        self._block = ledger.pointer("blocks") + slot * ledger["block_bytes"]
        self._own = self._block + (ledger["warps_offset"] + self._warp * ledger["warp_bytes"])
        self._offsets = code.allocate(f"[{LANES} x i64]")

    def write(self) -> None:
        code = self._code
        self._ledger["resident"] = self._worker["block"]
        self._ledger["set_up_to"] = (self._block + _SET_UP_TO).as_integer()
        roll_call = RollCall(self._ledger, self._own, self._worker, self._warp, self._mask)
        handlers: dict[Step, Callable[[], object]] = {
            Step.ENTER: lambda: self._enter(roll_call),
            Step.FORGET: self._forget,
            Step.RECALL: self._recall,
            Step.REMEMBER: self._remember,
            Step.USE: lambda: self._use(self._misusers()),
            Step.RECEIVE: self._receive,
            Step.MULTIPLY: self._multiply,
            Step.MEET: lambda: roll_call.meet(self._number),
            Step.WAIT: lambda: roll_call.wait(self._number.is_set()),
            Step.LEAVE: roll_call.leave,
        }
        labels, end = {int(step): code.label() for step in handlers}, code.label()
        code.switch(self._step, end, labels)
        for step, handle in handlers.items():
            code.place(labels[step])
            handle()
            code.jump(end)
        code.place(end)
        code.finish()

    def _row(self, name: str, lane: Value) -> Value:
        return self._ledger.at(name) + lane * (8 if name in ("addresses", "shadows") else 4)

    def _clear(self, start: Value, nbytes: Value) -> None:
        zero, no = self._code.constant("i8", 0), self._code.constant("i1", 0)
        self._code.call("llvm.memset.p0.i64", "void", start, zero, nbytes, no)

    def _enter(self, roll_call: RollCall) -> None:
        number = self._worker.block["index"] + 1
        with self._code.when(self._block.load("i64").compare("ne", number)):
            self._block.store(number)
            self._doubt_shared()
            self._clear(self._block + HEAD_BYTES, self._ledger["shared_bytes"] * 2)
        roll_call.enter()

    @contextlib.contextmanager
    def _each_region(self) -> Iterator[_Planes]:
        """Leaves each lane's offset in `_offsets`. A lane whose access is bad is left out."""
        code, ledger, trace = self._code, self._ledger, self._trace
        addresses, targets = (x.at("addresses").load("i64", LANES) for x in (ledger, trace))
        is_refused = targets.compare("eq", trace["zeros"]) | targets.compare("eq", trace["dump"])
        refused = (self._manner & int(Manner.PROBED)).is_set().select(is_refused.as_mask(), 0)
        remaining, null = code.variable(self._mask & ~refused), code.constant("ptr", 0)
        lanes = code.vector("i64", range(LANES))
        with code.repeat(lambda: remaining.get().is_set()):
            first = self._row("addresses", first_lane(remaining.get()).resize(64)).load("i64")
            window = first >> spaces.WINDOW_BITS
            group = (addresses >> spaces.WINDOW_BITS).compare("eq", window).as_mask()
            group &= remaining.get()
            remaining.set(remaining.get() ^ group)

            def in_shared() -> list[Value]:
                size, offsets = ledger["shared_bytes"], addresses - spaces.SHARED_WINDOW
                inside = fits(offsets, self._nbytes, size - records.SLACK_BYTES)
                inside &= offsets.compare("uge", RESERVED_SHARED_BYTES)
                self._offsets.store(offsets)
                bits = self._block + HEAD_BYTES
                return [inside.as_mask(), bits, bits + size, null]

            def in_local() -> list[Value]:
                size = ledger["local_bytes"]
                offsets = addresses - spaces.LOCAL_WINDOW - (lanes << spaces.LOCAL_LANE_BITS)
                self._offsets.store(offsets + lanes * size)
                bits = self._own + ctypes.sizeof(Attendance)
                inside = fits(offsets, self._nbytes, size - records.SLACK_BYTES)
                return [inside.as_mask(), bits, bits + size * LANES, null]

            def in_region(region: View) -> list[Value]:
                self._offsets.store(offsets := addresses - region["start"])
                inside = fits(offsets, self._nbytes, region["size"]).as_mask()
                return [inside, region.pointer("bits"), region.pointer("tags"), region.address]

            def in_global(window: Value = window, first: Value = first) -> Sequence[Value]:
                entry = trace.pointer("regions") + (window & (spaces.NUMBERS - 1)) * 8
                # The host writes its own memory unseen.
                is_known = entry.load("i64").is_set() & first.compare("uge", spaces.HOST_LIMIT)
                return code.choose(
                    is_known,
                    lambda: in_region(View(RegionRecord, entry.load("ptr"))),
                    lambda: [self._mask.like(0), null, null, null],
                )

            is_shared, is_local = (
                window.compare("eq", each >> spaces.WINDOW_BITS)
                for each in (spaces.SHARED_WINDOW, spaces.LOCAL_WINDOW)
            )
            inside, *rest = code.choose(
                is_shared, in_shared, partial(code.choose, is_local, in_local, in_global)
            )
            yield _Planes(inside & group, *rest)

    def _offset(self, lane: Value) -> Value:
        return (self._offsets + lane * 8).load("i64")

    def _width(self) -> Value:
        return self._nbytes.like(-1) >> self._nbytes.like(64) - self._nbytes * 8

    def _doubt_shared(self) -> None:
        (self._block + _SET_UP_TO).store(self._nbytes.like(RESERVED_SHARED_BYTES))

    def _extend_set_shared(self) -> None:
        slot, bits = self._block + _SET_UP_TO, self._block + HEAD_BYTES
        # The slack after the bits is never set, and so ends this.
        with self._code.repeat(lambda: (~(bits + slot.load("i64")).load("i32")).is_zero()):
            slot.store(slot.load("i64") + 4)

    def _forget(self) -> None:
        with self._each_region() as planes, self._code.each_lane(planes.lanes) as lane:
            for plane in (planes.bits, planes.tags):
                self._clear(plane + self._offset(lane), self._nbytes)

    def _recall(self) -> None:
        code, ledger, width = self._code, self._ledger, self._width()
        ledger.at("shadows").store(width.like(0).spread())
        ledger.at("tags").store(self._mask.like(0).spread())
        are_set = are_surely_set(ledger, ledger.at("addresses").load("i64", LANES), self._nbytes)
        with code.when((~are_set.as_mask() & self._mask).is_zero()):
            code.finish()
        self._extend_set_shared()
        with self._each_region() as planes:
            lanes = planes.bits.as_integer().is_set().select(planes.lanes, 0)
            with code.each_lane(lanes) as lane:
                offset = self._offset(lane)
                shadow = ~(planes.bits + offset).load("i64") & width
                with code.when(shadow.is_set(), likely=False):
                    self._explain(planes, lane, offset, shadow)

    def _explain(self, planes: _Planes, lane: Value, offset: Value, shadow: Value) -> None:
        """Bits that no store has left unset have been so from the start."""
        code, end = self._code, self._code.label()
        byte = offset + (shadow.intrinsic("cttz", flag=True) >> 3)
        tag = code.variable((planes.tags + (byte & -4)).load("i32"))
        with code.when(tag.get().is_zero()):
            with code.when(planes.region.as_integer().is_set()):
                region = View(RegionRecord, planes.region)
                region["was_doubted"] = region["is_doubtful"]
                code.jump_if(region["is_doubtful"].is_set(), end)
            tag.set(self._add_event(lane, self._row("addresses", lane).load("i64")))
        self._row("shadows", lane).store(shadow)
        self._row("tags", lane).store(tag.get())
        code.place(end)

    def _remember(self) -> None:
        """A value that is reported as it leaves the kernel counts as set from then on."""
        code, ledger, width = self._code, self._ledger, self._width()
        with code.when((self._manner & int(Manner.CLEAN)).is_set()):
            ledger.at("shadows").store(width.like(0).spread())
            ledger.at("misuses").store(self._mask.like(0).spread())
        with self._each_region() as planes:
            is_global = planes.region.as_integer().is_set()
            reported = is_global.select(self._misusers() & planes.lanes, 0)
            self._use(reported)
            unset = (ledger.at("shadows").load("i64", LANES) & width).is_set().as_mask()
            unset &= planes.lanes & ~reported

            def provide(planes: _Planes = planes) -> list[Value]:
                region = View(RegionRecord, planes.region)
                self._trace.ask(Request.PLANES, region["number"])
                return [region.pointer("bits"), region.pointer("tags")]

            with code.when(~is_global & unset.is_set()):
                self._doubt_shared()
            with code.when(is_global & unset.is_set(), likely=False):
                View(RegionRecord, planes.region)["carries"] = 1
            is_lacking = planes.bits.as_integer().is_zero() & unset.is_set()
            bits, tags = code.choose(is_lacking, provide, lambda: planes[1:3], likely=False)
            with code.each_lane(bits.as_integer().is_set().select(planes.lanes, 0)) as lane:
                offset, is_unset = self._offset(lane), (unset >> lane.resize(32) & 1).is_set()
                shadow = is_unset.select(self._row("shadows", lane).load("i64"), 0)
                (bits + offset).store(((bits + offset).load("i64") | width) ^ (shadow & width))
                with code.when(is_unset, likely=False):
                    for byte in (offset, offset + self._nbytes - 1):
                        (tags + (byte & -4)).store(self._row("tags", lane).load("i32"))

    def _add_event(self, lane: Value, detail: Value) -> Value:
        """Once there are too many, each place gets one more, which stands for all the rest."""
        ledger = self._ledger
        tally = item(Tally, ledger.pointer("tallies"), self._number)
        with self._code.when(tally["latest"].compare("ule", records.MAX_EVENTS)):
            tally["latest"] = ledger["event_count"] = ledger["event_count"] + 1
            event = item(Event, ledger.pointer("events"), tally["latest"])
            event["block"], event["detail"] = self._worker.block["index"], detail
            event["thread"] = (self._warp * LANES + lane).resize(32)
            event["place"] = self._number.resize(32)
        return (detail.like(FIRST_TAG) - tally["latest"]).resize(32)

    def _misusers(self) -> Value:
        return self._ledger.at("misuses").load("i32", LANES).is_set().as_mask() & self._mask

    def _use(self, lanes: Value) -> None:
        code, ledger = self._code, self._ledger
        with code.each_lane(lanes) as lane:
            number = lane.like(FIRST_TAG) - self._row("misuses", lane).load("i32").resize(64)
            event = item(Event, ledger.pointer("events"), number)
            tally = item(Tally, ledger.pointer("tallies"), event["place"])
            with code.when(tally["count"].is_zero()):
                tally["event"], tally["use"] = number, self._number
                tally["block"] = self._worker.block["index"]
                tally["thread"] = self._warp * LANES + lane
                tally["address"] = self._row("addresses", lane).load("i64")
            tally["count"] += event["is_used"].is_zero().resize(64)
            event["is_used"] = 1

    def _receive(self) -> None:
        """Unpack what a shuffle's companion brought. A lane that is not there gives zero."""
        ledger = self._ledger
        words, members = (ledger.at(name).load("i32", LANES) for name in ("tags", "misuses"))
        sender, shadows = words & (1 << records.SENDER_BITS) - 1, words.like(0)
        for byte in range(4):
            shadows |= (words >> records.SENDER_BITS + byte & 1) * (0xFF << 8 * byte)
        ledger.at("shadows").store(shadows.resize(64))
        ledger.at("tags").store(words >> records.SENT_TAG_SHIFT)
        is_absent = sender.is_zero() | (members >> (sender - 1 & LANES - 1) & 1).is_zero()
        with self._code.each_lane(is_absent.as_mask() & self._mask) as lane:
            mask = self._row("misuses", lane).load("i32").resize(64)
            self._row("shadows", lane).store(lane.like(-1))
            self._row("tags", lane).store(self._add_event(lane, mask))

    def _multiply(self) -> None:
        code, ledger = self._code, self._ledger
        a, b, c = (ledger.at("matrices") + 4 * at * records.MATRIX_ELEMENTS for at in range(3))
        m, n = ledger["m"], ledger["n"]
        for factor, lines, step, inner, others, along, across in (
            (a, m, ledger["a_row"], ledger["a_inner"], n, n, n.like(1)),
            (b, n, ledger["b_column"], ledger["b_inner"], m, n.like(1), n),
        ):
            with code.count(lines) as line:
                tag = code.variable(self._mask.like(0))
                with code.count(ledger["k"]) as at:
                    found = (factor + (line * step + at * inner) * 4).load("i32")
                    tag.set(tag.get().intrinsic("umax", found))
                with code.count(tag.get().is_set().select(others, 0)) as at:
                    element = c + (line * along + at * across) * 4
                    element.store(element.load("i32").intrinsic("umax", tag.get()))
