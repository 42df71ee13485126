"""The runtime's scheduler: which block, which warp and which of its lanes run next.

A kernel's function runs some lanes of one warp from a given place until each has exited or has
parked: at a barrier, at a warp collective whose members are elsewhere, or in a loop that polls
memory. A kernel that needs none of this runs a whole block in one call.
"""

from __future__ import annotations

import ctypes

from gpuwidget.ptx.address_space import FUNCTION_WINDOW, HOST_LIMIT
from gpuwidget.ptx.native.ir import LANES, IrFunction, IrModule, Value, first_lane
from gpuwidget.ptx.native.records import (
    ELEMENT_SIZES,
    FUEL,
    RESERVED_SHARED_BYTES,
    Block,
    Service,
    View,
    Warp,
    WorkerView,
)
from gpuwidget.ptx.native.systems import System, define_clock
from gpuwidget.ptx.native.translation import define_translation

KERNEL_ARGUMENTS = ("ptr", "ptr", "i32", "i32", "i32")
"""The worker, the warp's memory, its index, the place to start from and the lanes to run."""

_FINISHED, _WAITING, _HALTED = range(3)
_MAX_BLOCKS_PER_CLAIM = 64
_IDLE_ROUNDS_PER_REPORT = 64


def runtime_module(system: System) -> IrModule:
    module = IrModule()
    define_translation(module)
    define_clock(module, system)
    for define in (_refuel, _wake_collectives, _run_warp, _start_block, _run_block, _work):
        define(module)
    return module


def burn_fuel(worker: WorkerView, cost: Value | int, halted: str) -> None:
    """Account for work done, and now and then look whether the run should end."""
    code = worker.address.code
    worker["fuel"] = fuel = worker["fuel"] - cost
    with code.when(fuel.compare("slt", 0), likely=False):
        code.jump_if(~code.call("refuel", "i1", worker.address), halted)


def initial_mask(threads: Value, warp: Value) -> Value:
    present = (threads - warp * LANES).intrinsic("umin", LANES)
    return present.like(-1) >> (present.like(LANES) - present)


def count_votes(block: View) -> None:
    """Close the ballot of a barrier that is being released."""
    block["last_votes"], block["last_voters"] = block["votes"], block["voters"]
    block["votes"] = block["voters"] = 0


def _refuel(module: IrModule) -> None:
    """A run that outlasts its first fuel is long enough to be worth more threads."""
    code = IrFunction(module, "refuel", "i1", "ptr")
    worker = WorkerView(code.arguments[0])
    worker["fuel"] = FUEL
    with code.when(worker["recruits"].is_set()):
        worker["recruits"] = 0
        worker.ask(Service.RECRUIT)
    code.finish(worker.run.at("halt").load("i64", ordering="monotonic").is_zero())


def _lanes_beside_first(warp: View, mask: Value) -> tuple[Value, Value]:
    """The place of a mask's first lane, and all its lanes that are there."""
    place = (warp.at("places") + first_lane(mask) * 4).load("i32")
    return place, warp.at("places").load("i32", LANES).compare("eq", place).as_mask() & mask


def _wake_collectives(module: IrModule) -> None:
    """Make ready the lanes at each collective whose living members have all arrived."""
    code = IrFunction(module, "wake_collectives", "void", "ptr", linkage="internal")
    warp = View(Warp, code.arguments[0])
    waiting = warp["at_collective"]
    living = waiting | warp["spinning"] | warp["at_barrier"]
    members = warp.at("members").load("i32", LANES)
    with code.each_lane(waiting) as lane:
        wanted = (warp.at("members") + lane * 4).load("i32")
        arrived = members.compare("eq", wanted).as_mask() & waiting
        with code.when((wanted & living & ~arrived).is_zero()):
            warp["ready"] |= arrived
    # A mask that names lanes which will never come is a bug, but no reason to hang.
    with code.when((warp["ready"] | warp["spinning"]).is_zero()):
        warp["ready"] = waiting
    warp["at_collective"], warp["met"] = waiting & ~warp["ready"], warp["ready"]
    warp.at("exchanged").store(warp.at("offered").load("i64", LANES))
    code.finish()


def _run_warp(module: IrModule) -> None:
    """Give every lane that can move one turn. Returns false if the run has ended."""
    code = IrFunction(module, "run_warp", "i1", "ptr", "ptr", "i32", linkage="internal")
    worker, warp = WorkerView(code.arguments[0]), View(Warp, code.arguments[1])
    worker["locals"] = warp.address + worker.grid["locals_offset"]
    warp["ready"] |= warp["spinning"]
    warp["spinning"] = 0
    with code.repeat() as idle:
        with code.when(warp["ready"].is_zero()):
            code.jump_if(warp["at_collective"].is_zero(), idle)
            code.call("wake_collectives", "void", warp.address)
            code.jump_if(warp["ready"].is_zero(), idle)
        place, group = _lanes_beside_first(warp, warp["ready"])
        warp["ready"] &= ~group
        with code.when(
            ~code.call(worker.grid.pointer("code"), "i1", *code.arguments, place, group)
        ):
            code.finish(code.constant("i1", 0))
    code.finish(code.constant("i1", 1))


def _warp(worker: WorkerView, index: Value) -> View:
    grid = worker.grid
    return View(Warp, worker.pointer("block") + (grid["warps_offset"] + index * grid["warp_bytes"]))


def _start_block(module: IrModule) -> None:
    code = IrFunction(module, "start_block", "void", "ptr", "i64", linkage="internal")
    worker, index = WorkerView(code.arguments[0]), code.arguments[1]
    grid, block = worker.grid, worker.block
    row = index // grid["width"]
    block["index"], block["x"] = index, index % grid["width"]
    block["y"], block["z"] = row % grid["height"], row // grid["height"]
    zero = code.constant("i32", 0)
    with code.when(grid["shared_start"].is_zero()):
        worker.shared.store(zero.spread(RESERVED_SHARED_BYTES // 4))
    block["votes"] = block["voters"] = 0
    with code.when(grid["suspends"].is_set()), code.count(grid["warps"]) as number:
        warp = _warp(worker, number)
        warp.address.store(zero.spread(ctypes.sizeof(Warp) // 4))
        warp["ready"] = initial_mask(grid["threads"].resize(32), number.resize(32))
    code.finish()


def _run_block(module: IrModule) -> None:
    """Run the worker's block until it is finished or some of it waits for memory to change."""
    code = IrFunction(module, "run_block", "i32", "ptr", linkage="internal")
    worker = WorkerView(code.arguments[0])
    grid, block = worker.grid, worker.block
    zero, halted = code.constant("i32", 0), code.label()
    burn_fuel(worker, grid["cost"], halted)
    with code.when(grid["suspends"].is_zero()):
        warp = _warp(worker, code.constant("i64", 0))
        worker["locals"] = warp.address + grid["locals_offset"]
        arguments = worker.address, warp.address, zero, zero, zero
        code.jump_if(~code.call(grid.pointer("code"), "i1", *arguments), halted)
        code.finish(zero.like(_FINISHED))
    with code.repeat():
        spinning, at_barrier = code.variable(zero), code.variable(zero)
        with code.count(grid["warps"]) as number:
            warp = _warp(worker, number)
            goes_on = code.call("run_warp", "i1", worker.address, warp.address, number.resize(32))
            code.jump_if(~goes_on, halted)
            spinning.set(spinning.get() | warp["spinning"])
            at_barrier.set(at_barrier.get() | warp["at_barrier"])
        with code.when(spinning.get().is_set()):
            code.finish(zero.like(_WAITING))
        with code.when(at_barrier.get().is_zero()):
            code.finish(zero.like(_FINISHED))
        # Every thread has now arrived or exited.
        count_votes(block)
        worker["moved"] = 1
        with code.count(grid["warps"]) as number:
            warp = _warp(worker, number)
            warp["ready"], warp["at_barrier"] = warp["at_barrier"], 0
    code.place(halted)
    code.finish(zero.like(_HALTED))


def _look_up_roots(worker: WorkerView) -> None:
    code, grid = worker.address.code, worker.grid
    with code.count(grid["root_count"]) as root:
        offset = (grid.pointer("root_offsets") + root * 8).load("i64")
        pointer = (worker.parameters + offset).load("i64")
        region = worker.root(root)
        region["size"] = 0
        # The other state spaces move from block to block, so they cannot be looked up ahead.
        with code.when((pointer - HOST_LIMIT).compare("uge", FUNCTION_WINDOW - HOST_LIMIT)):
            code.call("find_region", "void", worker.address, pointer, region.address)
        for shift in range(ELEMENT_SIZES):
            is_aligned = (region["first"] & (1 << shift) - 1).is_zero()
            (region.at("counts") + 8 * shift).store(is_aligned.select(region["size"] >> shift, 0))


def _work(module: IrModule) -> None:
    """Take blocks until none is left, and give whether the run was never halted.

    A block that waits stays resident while others start.
    """
    code = IrFunction(module, "work", "i32", "ptr", "ptr")
    worker = WorkerView(code.arguments[0])
    worker["grid"] = code.arguments[1]
    grid, run = worker.grid, worker.run
    zero, end = code.constant("i64", 0), code.label()
    worker["fuel"], worker["fault"] = FUEL, 0
    _look_up_roots(worker)

    # Blocks that may wait for each other must start in order, so they are claimed one by one.
    share = (grid["blocks"] >> 8).intrinsic("umin", _MAX_BLOCKS_PER_CLAIM) + 1
    claim = grid["residents"].compare("eq", 1).select(share, 1)
    upcoming, claimed, slots, running, finished, idle = (code.variable(zero) for _ in range(6))

    def select_slot(slot: Value) -> View:
        worker["block"] = address = worker.pointer("arena") + slot * grid["block_bytes"]
        return View(Block, address)

    with code.repeat():
        with code.when(upcoming.get().compare("eq", claimed.get())):
            run.at("blocks_done").update("add", finished.get())
            finished.set(0)
        with code.when(running.get().compare("ult", grid["residents"])):
            with code.when(upcoming.get().compare("eq", claimed.get())):
                first = run.at("next_block").update("add", claim)
                upcoming.set(first.intrinsic("umin", grid["blocks"]))
                claimed.set((first + claim).intrinsic("umin", grid["blocks"]))
            with code.when(upcoming.get().compare("ult", claimed.get())):
                found = code.label()
                with code.count(slots.get()) as slot:
                    code.jump_if(select_slot(slot)["running"].is_zero(), found)
                select_slot(slots.get())
                slots.set(slots.get() + 1)
                code.place(found)
                worker.block["running"] = 1
                code.call("start_block", "void", worker.address, upcoming.get())
                upcoming.set(upcoming.get() + 1)
                running.set(running.get() + 1)
                idle.set(0)
        code.jump_if(running.get().is_zero(), end)

        worker["moved"] = 0
        with code.count(slots.get()) as slot, code.when(select_slot(slot)["running"].is_set()):
            outcome = code.call("run_block", "i32", worker.address)
            with code.when(outcome.compare("eq", _HALTED)):
                run.at("halt").store(zero.like(1), "monotonic")
                code.jump(end)
            with code.when(outcome.compare("eq", _FINISHED)):
                worker.block["running"], worker["moved"] = 0, 1
                running.set(running.get() - 1)
                finished.set(finished.get() + 1)
        idle.set(worker["moved"].is_set().select(0, idle.get() + 1))
        with code.when(idle.get().is_set() & (idle.get() % _IDLE_ROUNDS_PER_REPORT).is_zero()):
            worker["address"] = idle.get() // _IDLE_ROUNDS_PER_REPORT
            code.jump_if(~worker.ask(Service.STALLED), end)
    code.place(end)
    code.finish(run["halt"].is_zero().resize(32))
