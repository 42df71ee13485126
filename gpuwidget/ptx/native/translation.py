"""The runtime's half of memory access: the lane-by-lane path that any address can take.

A kernel puts generic addresses in ``Worker.addresses``; values travel in ``Worker.data``, one row
of lanes for each element of a vector access.
"""

from __future__ import annotations

from collections.abc import Callable

from gpuwidget.ptx import address_space as spaces
from gpuwidget.ptx.native import local_memory
from gpuwidget.ptx.native.ir import LANES, IrFunction, IrModule, Value, first_lane
from gpuwidget.ptx.native.records import Fault, WorkerView

ROW_BYTES = 8 * LANES
WIDTHS = (8, 16, 32, 64)

NO_VARIABLE = 1 << 62

# The worker, the mask and the bytes that each lane touches; then a region that probably holds
# them all; then the variable that they must stay in, as its start in its state space and its size.
_ACCESS = ("ptr", "i32", "i64", "i64", "i64", "ptr", "i64", "i64")


def define_translation(module: IrModule) -> None:
    _define_find_region(module)
    _define_translate(module)
    _define_locate(module)
    for bits in WIDTHS:
        for direction in ("load", "store"):
            _define_move(module, direction, bits)
            _define_transfer(module, direction, bits)


def table_entry(table: Value, address: Value) -> Value:
    number = (address >> spaces.WINDOW_BITS) & (spaces.NUMBERS - 1)
    return table + number * (8 * spaces.ENTRY_WORDS)


def read_region(entry: Value) -> tuple[Value, Value, Value]:
    """The first address, the size and the host address of a run of valid bytes."""
    return entry.load("i64"), (entry + 8).load("i64"), (entry + 16).load("ptr")


def fits(offset: Value, nbytes: Value | int, size: Value) -> Value:
    """Whether ``nbytes`` at ``offset`` lie within ``size``, with no sum that could wrap."""
    return offset.compare("ult", size.intrinsic("usub.sat", size.like(nbytes) - 1))


def _define_find_region(module: IrModule) -> None:
    """Write to the last argument the region that an address would have to lie in."""
    code = IrFunction(module, "find_region", "void", "ptr", "i64", "ptr")
    _, address, found = code.arguments
    worker = WorkerView(code.arguments[0])
    grid = worker.grid

    def answer(*region: Value) -> None:
        for index, value in enumerate(region):
            (found + 8 * index).store(value)
        code.finish()

    def within(window: int) -> Value:
        return (address >> spaces.WINDOW_BITS).compare("eq", window >> spaces.WINDOW_BITS)

    with code.when(within(spaces.SHARED_WINDOW)):
        first = grid["shared_start"]
        answer(first + spaces.SHARED_WINDOW, grid["shared_end"] - first, worker.shared + first)
    with code.when(within(spaces.LOCAL_WINDOW)):
        answer(address.like(spaces.LOCAL_WINDOW), grid["local_bytes"], worker.pointer("locals"))
    with code.when(within(spaces.PARAMETER_WINDOW)):
        answer(address.like(spaces.PARAMETER_WINDOW), grid["parameter_bytes"], worker.parameters)
    with code.when(address.compare("ult", spaces.HOST_LIMIT)):
        ranges = grid.pointer("host_ranges")
        slots = ranges.load("i64", ordering="acquire")
        with code.count(slots) as step:
            slot = (worker["host_slot"] + step) % slots
            entry = ranges + (slot * 24 + 8)
            start = entry.load("i64", ordering="acquire")
            size = (entry + 8).load("i64", ordering="acquire")
            host = (entry + 16).load("i64", ordering="acquire")
            unchanged = entry.load("i64", ordering="acquire").compare("eq", start)
            with code.when((address - start).compare("ult", size) & unchanged):
                worker["host_slot"] = slot
                answer(start, size, host)
    answer(*read_region(table_entry(grid.pointer("table"), address)))


def _define_translate(module: IrModule) -> None:
    """Replace each lane's address by the host's, or record a fault and return false."""
    code = IrFunction(module, "translate", "i1", *_ACCESS)
    _, mask, nbytes, *_, variable_start, variable_size = code.arguments
    worker = WorkerView(code.arguments[0])
    slots, region = worker.at("addresses"), worker.at("region")
    addresses, lanes = slots.load("i64", LANES), code.vector("i64", range(LANES))
    aligned = (addresses & (nbytes - 1)).is_zero().as_mask()
    in_variable = fits((addresses & 0xFFFFFFFF) - variable_start, nbytes, variable_size).as_mask()
    remaining, hosts = code.variable(mask), code.stash(addresses)
    worker["local_lanes"] = 0
    with code.repeat(lambda: remaining.get().is_set()):
        # One look-up serves every lane that is in the same region as the first.
        lane = first_lane(remaining.get()).resize(64)
        address = (slots + lane * 8).load("i64")
        code.call("find_region", "void", worker.address, address, region)
        start, size, host = read_region(region)
        is_local = start.compare("eq", spaces.LOCAL_WINDOW)
        offsets = addresses - start - is_local.select(lanes << spaces.LOCAL_LANE_BITS, 0)
        inside = fits(offsets, nbytes, size).as_mask() & in_variable
        served, first = inside & aligned & remaining.get(), mask.like(1) << lane.resize(32)
        with code.when((served & first).is_zero(), likely=False):
            misaligned = lane.like(Fault.MISALIGNED)
            worker["fault"] = (inside & first).is_set().select(misaligned, Fault.OUT_OF_BOUNDS)
            worker["lane"], worker["address"] = lane, address
            code.finish(code.constant("i1", 0))
        found = is_local.select(local_memory.position(offsets, lanes), offsets) + host.as_integer()
        hosts.store(served.as_lanes().select(found, hosts.load("i64", LANES)))
        worker["local_lanes"] |= is_local.select(served, 0).resize(64)
        remaining.set(remaining.get() ^ served)
        # Lanes that differ in their region mostly follow pointers to objects of their own.
        with code.each_lane(remaining.get() & aligned & in_variable) as lane:
            address = (slots + lane * 8).load("i64")
            start, size, host = read_region(table_entry(worker.grid.pointer("table"), address))
            with code.when(fits(address - start, nbytes, size), likely=True):
                (hosts + lane * 8).store(host + (address - start))
                remaining.set(remaining.get() ^ mask.like(1) << lane.resize(32))
    slots.store(hosts.load("i64", LANES))
    code.finish(code.constant("i1", 1))


def _fold_quarters(value: Value, combine: Callable[[Value, Value], Value]) -> Value:
    """A shorter vector, since testing one costs much less than testing all the lanes."""
    a, b, c, d = (value.shuffle(range(at, at + LANES // 4)) for at in range(0, LANES, LANES // 4))
    return combine(combine(a, b), combine(c, d))


def _find_hosts(code: IrFunction) -> tuple[Value, Value]:
    """Each active lane's host address, and which are local. A fault returns from the function."""
    _, mask, nbytes, start, size, host, *_ = code.arguments
    worker = WorkerView(code.arguments[0])
    slots = worker.at("addresses")
    offsets = mask.as_lanes().select(slots.load("i64", LANES) - start, 0)
    furthest = _fold_quarters(offsets, lambda a, b: a.intrinsic("umax", b))
    low_bits = (_fold_quarters(offsets, Value.__or__) | start) & (nbytes - 1)
    is_plain = ~(~fits(furthest, nbytes, size) | low_bits.is_set()).reduce("or")

    def translate() -> list[Value]:
        with code.when(~code.call("translate", "i1", *code.arguments)):
            code.finish(code.constant("i1", 0))
        return [slots.load("i64", LANES), worker["local_lanes"].resize(32)]

    hosts, local_lanes = code.choose(
        is_plain, lambda: [offsets + host.as_integer(), mask.like(0)], translate, likely=True
    )
    return hosts, local_lanes


def _define_locate(module: IrModule) -> None:
    """For an atomic."""
    code = IrFunction(module, "locate", "i1", *_ACCESS)
    worker, (hosts, local_lanes) = WorkerView(code.arguments[0]), _find_hosts(code)
    with code.when(local_lanes.is_set(), likely=False):
        worker["fault"], worker["lane"] = Fault.LOCAL_ATOMIC, first_lane(local_lanes).resize(64)
        code.finish(code.constant("i1", 0))
    worker.at("addresses").store(hosts)
    code.finish(code.constant("i1", 1))


def _define_transfer(module: IrModule, direction: str, bits: int) -> None:
    code = IrFunction(module, f"{direction}{bits}", "i1", *_ACCESS)
    worker, (mask, nbytes) = WorkerView(code.arguments[0]), code.arguments[1:3]
    (hosts, local_lanes), data = _find_hosts(code), worker.at("data")

    def move(bits: int, hosts: Value, rows: Value, count: Value) -> None:
        # Idle lanes go through the motions on spare bytes, which is cheaper than testing each.
        spare = worker.at("spare").as_integer()
        worker.at("addresses").store(mask.as_lanes().select(hosts, spare))
        code.call(f"move_{direction}{bits}", "void", worker.at("addresses"), mask, rows, count)

    with code.when(local_lanes.is_zero() | nbytes.compare("ule", local_memory.WORD_BYTES), True):
        move(bits, hosts, data, nbytes // (bits // 8))
        code.finish(code.constant("i1", 1))

    # A lane's local words are not adjacent, so they move one by one, eight bytes in each turn.
    stride = local_lanes.as_lanes().select(
        nbytes.like(local_memory.WORD_STRIDE), local_memory.WORD_BYTES
    )
    words = [code.allocate(f"<{LANES} x i32>") for _ in range(2)]
    with code.count(nbytes // 8) as turn:
        rows = [data + (turn * (64 // bits) + row) * ROW_BYTES for row in range(64 // bits)]
        if direction == "store":
            values = local_memory.words_of([row.load(f"i{bits}", LANES) for row in rows])
            for word, value in zip(words, values, strict=True):
                word.store(value)
        for half, word in enumerate(words):
            move(32, hosts + stride * (turn * 2 + half), word, nbytes.like(1))
        if direction == "load":
            values = local_memory.elements_of([word.load("i32", LANES) for word in words], bits)
            for row, value in zip(rows, values, strict=True):
                row.store(value)
    code.finish(code.constant("i1", 1))


def _define_move(module: IrModule, direction: str, bits: int) -> None:
    """Between each lane's host address and some rows of values."""
    types = "ptr", "i32", "ptr", "i64"
    code = IrFunction(module, f"move_{direction}{bits}", "void", *types, linkage="internal")
    slots, mask, data, count = code.arguments
    active, step, element = mask.as_lanes(), bits // 8, f"i{bits}"

    def address_of(lane: Value | int) -> Value:
        # Volatile keeps LLVM from taking the vector apart in registers, which is slower.
        return (slots + lane * 8).load("ptr", ordering="volatile")

    def all_are(ideal: Value) -> Value:
        return (slots.load("i64", LANES).compare("ne", ideal).as_mask() & mask).is_zero()

    # Lanes are often adjacent, or all alike, where the compiler could not prove it.
    lane, last = first_lane(mask).resize(64), (mask.intrinsic("ctlz", flag=True) ^ 31).resize(64)
    lowest, highest = address_of(lane), address_of(last)
    start = lowest + lane * -step
    with code.when(highest.compare("eq", start + last * step) & count.compare("eq", 1)):  # noqa: SIM117
        with code.when(all_are(start.as_integer() + code.vector("i64", range(LANES)) * step)):
            if direction == "load":
                data.store(start.load_lanes(element, active))
            else:
                start.store_lanes(data.load(element, LANES), active)
            code.finish()
    if direction == "load":
        with code.when(highest.compare("eq", lowest)), code.when(all_are(lowest.as_integer())):
            with code.count(count) as number:
                (data + number * ROW_BYTES).store((lowest + number * step).load(element).spread())
            code.finish()

    with code.count(count) as number:
        row, values = data + number * ROW_BYTES, code.constant(element, 0).spread()
        for index in range(LANES):
            memory = address_of(index) + number * step
            if direction == "load":
                values = values.with_lane(index, memory.load(element))
            else:
                memory.store((row + index * step).load(element))
        if direction == "load":
            row.store(values)
    code.finish()
