"""The pseudo-instructions with which a kernel works on shadows and tags."""

from __future__ import annotations

from gpuwidget.assembly.syntax import (
    TYPE_BITS,
    Group,
    Immediate,
    Instruction,
    Operand,
    Sink,
    leaves,
    matrix_sizes,
)
from gpuwidget.ptx.instructions.table import BITS, FORMS, lowers
from gpuwidget.ptx.lowering.context import Context
from gpuwidget.ptx.lowering.places import all_of
from gpuwidget.ptx.lowering.rows import footprint
from gpuwidget.ptx.native.ir import LANES, Value, concatenate
from gpuwidget.ptx.native.records import View
from gpuwidget.ptx.tracing.nonfinite import fragments
from gpuwidget.ptx.tracing.probes import trace_of
from gpuwidget.ptx.tracing.validity.native import are_surely_set
from gpuwidget.ptx.tracing.validity.records import (
    MATRIX_ELEMENTS,
    SENDER_BITS,
    SENT_TAG_SHIFT,
    Ledger,
    Manner,
    Step,
)

NOTHING = Sink()
ROWS = {"addresses": "b64", "shadows": "b64", "tags": "b32", "misuses": "b32"}
"""The ledger's fields that hold a value for each lane."""

_TYPES = f"pred b8 {BITS}"


@lowers("smear", _TYPES, 2)
def _smear(instruction: Instruction, context: Context) -> None:
    result, tag = instruction.operands
    context.write(result, context.read(tag, "b32").is_set(), signed=True)


@lowers("blame whole", _TYPES, 3)
def _keep_tag(instruction: Instruction, context: Context) -> None:
    """If any of the shadow's bits is unset, or else if all of them are."""
    result, shadow, tag = instruction.operands
    bits = context.read(shadow, instruction.types[0])
    is_kept = bits.is_set() if instruction.opcode == "blame" else (~bits).is_zero()
    context.write(result, is_kept.select(context.read(tag, "b32"), 0))


@lowers("bitwise", f"and or xor not {_TYPES}", 2, 3)
def _bitwise(instruction: Instruction, context: Context) -> None:
    """A set 0 settles an `and`, and a set 1 settles an `or`."""
    values = [context.read(x, instruction.types[0]) for x in _items(Group(instruction.sources))]
    (a, a_shadow), (b, b_shadow) = values[:2], values[-2:]
    shadow = a_shadow | b_shadow
    if "or" in instruction.modifiers:
        a, b = ~a, ~b
    if instruction.choice("and", "or"):
        shadow &= (a | a_shadow) & (b | b_shadow)
    context.write(instruction.operands[0], shadow)


def _items(pairs: Group) -> list[Operand]:
    return [item for pair in pairs.items if isinstance(pair, Group) for item in pair.items]


@lowers("pack", "", 4)
def _pack(instruction: Instruction, context: Context) -> None:
    shadow, tag, lane = (context.read(source, "b32") for source in instruction.sources)
    word = tag << SENT_TAG_SHIFT | lane + 1
    for byte in range(4):
        word |= (shadow & 0xFF << 8 * byte).is_set().resize(32) << SENDER_BITS + byte
    context.write(instruction.operands[0], word)


def _ledger_of(context: Context) -> View:
    return View(Ledger, trace_of(context).pointer("validity"))


def _call(context: Context, step: int, number: int = 0, nbytes: int = 0, manner: int = 0) -> None:
    code, entry = context.code, _ledger_of(context).pointer("entry")
    words = (code.constant("i64", each) for each in (step, number, nbytes, manner))
    places = trace_of(context).address, context.worker.address
    code.call(entry, "void", *places, *words, context.warp_index.resize(64), context.mask)


@lowers("validity", "u s", 7)
def _step(instruction: Instruction, context: Context) -> None:
    results, rows, *numbers, _ = instruction.operands
    step, number, nbytes, manner = (int(x.value) for x in numbers if isinstance(x, Immediate))
    code, ledger = context.code, _ledger_of(context)
    operands = dict(zip(ROWS, leaves(rows), strict=True))

    def read_rows() -> dict[str, Value]:
        return {name: context.read(x, ROWS[name]) for name, x in operands.items() if x != NOTHING}

    def call() -> list[Value]:
        for name, value in read_rows().items():
            ledger.at(name).store(value.spread())
        if step == Step.MEET:
            ledger["guests"] = context.guests.get().resize(64) if context.guests else 0
        _call(context, step, number, nbytes, manner)
        if not isinstance(results, Group):
            return []
        shadows = ledger.at("shadows").load("i64", LANES).resize(8 * nbytes or 32)
        return [shadows, ledger.at("tags").load("i32", LANES)]

    def leave_out() -> list[Value]:
        widths = (8 * nbytes, 32) if isinstance(results, Group) else ()
        return [code.constant(f"i{bits}", 0).spread() for bits in widths]

    is_due = code.constant("i1", 1)
    if step == Step.USE:
        is_due = (read_rows()["misuses"].is_set().as_mask() & context.mask).is_set()
    elif step == Step.RECALL and manner & Manner.SHARED:
        is_due = ~_is_surely_set(context, ledger, operands["addresses"], nbytes)
    found = code.choose(is_due, call, leave_out)
    if isinstance(results, Group):
        context.write(results.items[0], found[0], "s" in instruction.modifiers)
        context.write(results.items[1], found[1])


def _is_surely_set(context: Context, ledger: View, address: Operand, nbytes: int) -> Value:
    regular = context.regular_address(address)
    if not (found := regular and footprint(context, regular, nbytes)):
        return context.code.constant("i1", 0)
    is_resident = ledger["resident"].compare("eq", context.worker["block"])
    are_set = are_surely_set(ledger, found.start, found.extent)
    return all_of(context, [*found.conditions, is_resident, are_set])


@lowers("spread", " ".join(word for form in FORMS["wmma"] for word in form.modifiers), 5)
def _spread(instruction: Instruction, context: Context) -> None:
    """An element of a matrix product is unset if its row, its column or its sum so far is."""
    ledger, (m, n, k) = _ledger_of(context), matrix_sizes(instruction)
    types = instruction.types
    types = types if len(types) == 4 else [types[0], "f16", "f16", types[1]]
    for matrix, (name, elements) in enumerate(zip(types[1:], (m * k, k * n, m * n), strict=True)):
        bits = TYPE_BITS[name]
        count, words = max(1, 32 // bits), [*leaves(instruction.sources[matrix])]
        for at in range(elements // count // LANES):
            shadow = context.read(words[2 * at], f"b{bits * count}")
            tag = context.read(words[2 * at + 1], "b32").spread()
            parts = [
                (shadow >> x * bits).resize(bits).is_set().select(tag, 0) for x in range(count)
            ]
            order = [part * LANES + lane for lane in range(LANES) for part in range(count)]
            _word(ledger, matrix, at * count).store(concatenate(parts).shuffle(order))
    product = next(fragments.products(instruction))
    ledger["m"], ledger["n"], ledger["k"] = m, n, k
    for name in ("a_row", "a_inner", "b_inner", "b_column"):
        ledger[name] = getattr(product, name)
    _call(context, Step.MULTIPLY)
    bits, results = TYPE_BITS[types[0]], [*leaves(instruction.operands[0])]
    count = max(1, 32 // bits)
    for at in range(len(results) // 2):
        tags = _word(ledger, 2, at * count).load("i32", LANES * count)
        shadow, tag = context.code.constant(f"i{bits * count}", 0), context.code.constant("i32", 0)
        for part in range(count):
            own = tags.shuffle(range(part, LANES * count, count))
            shadow |= own.is_set().resize(bits, True).resize(bits * count) << part * bits
            tag = tag.intrinsic("umax", own)
        context.write(results[2 * at], shadow)
        context.write(results[2 * at + 1], tag)


def _word(ledger: View, matrix: int, row: int) -> Value:
    return ledger.at("matrices") + 4 * (matrix * MATRIX_ELEMENTS + row * LANES)
