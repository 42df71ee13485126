"""Loads, stores, asynchronous copies and the conversion of addresses."""

from __future__ import annotations

from gpuwidget.assembly.syntax import (
    TEXEL,
    TYPE_BITS,
    Group,
    Immediate,
    Instruction,
    Operand,
    Unsupported,
)
from gpuwidget.ptx import address_space as spaces
from gpuwidget.ptx.instructions.table import BITS, BYTES, FLOATS, INTEGERS, is_signed, lowers
from gpuwidget.ptx.lowering.access import Access
from gpuwidget.ptx.lowering.context import Context
from gpuwidget.ptx.native.ir import Value

SPACES = "global shared shared::cta local const param"
ORDERING = "relaxed acquire release acq_rel cta gpu sys"
CACHE_HINTS = " ".join(
    [
        "ca cg cs lu cv wb wt nc L1 L2 L1::no_allocate L2::cache_hint L2::64B L2::128B L2::256B",
        *(f"L{n}::evict_{x}" for n in "12" for x in ("normal", "unchanged", "first", "last")),
    ]
)
_MODIFIERS = (
    f"{BITS} {BYTES} {INTEGERS} {FLOATS} v2 v4 {SPACES} {ORDERING} weak volatile mmio {CACHE_HINTS}"
    f" {TEXEL}"
)


def _elements(instruction: Instruction, data: Operand) -> tuple[Operand, ...]:
    items = data.items if isinstance(data, Group) else (data,)
    if len(items) != instruction.vector_size:
        raise Unsupported(f"`{instruction.spelling}` with {len(items)} values")
    return items


def _is_between_cores(instruction: Instruction) -> bool:
    """Such an access keeps its place among the others, on ARM64 just as it does on x86."""
    return instruction.space != "shared" or instruction.choice("acquire", "release") is not None


@lowers("ld ldu", _MODIFIERS, 2, 3)
def _load(instruction: Instruction, context: Context) -> None:
    results, bits = _elements(instruction, instruction.operands[0]), TYPE_BITS[instruction.types[0]]
    access = Access(context, instruction, instruction.operands[1], bits, len(results))
    if instruction.observes_others and context.polls:
        context.worker["polled"] = access.first_address()
    values = access.load("volatile" if instruction.observes_others else "")
    if instruction.observes_others and _is_between_cores(instruction):
        context.code.emit("fence acquire")
    for result, value in zip(results, values, strict=True):
        context.write(result, value, is_signed(instruction))


@lowers("st", _MODIFIERS, 2, 3)
def _store(instruction: Instruction, context: Context) -> None:
    sources = _elements(instruction, instruction.operands[1])
    values = [context.read(source, instruction.types[0]) for source in sources]
    if instruction.choice("volatile", "relaxed", "release") and _is_between_cores(instruction):
        context.code.emit("fence release")
    Access(context, instruction, instruction.operands[0], values[0].bits, len(values)).store(values)


@lowers("cp", "async commit_group wait_group wait_all", 0, 1)
@lowers("prefetch prefetchu", f"{SPACES} {CACHE_HINTS}", 1)
def _nothing(instruction: Instruction, context: Context) -> None:
    """There is no cache to warm, and a copy is complete as soon as it is issued."""


@lowers("createpolicy", f"fractional b64 {CACHE_HINTS}", 1, 2)
def _create_policy(instruction: Instruction, context: Context) -> None:
    """It is opaque, and only ever a hint."""
    context.write(instruction.operands[0], context.code.constant("i64", 0))


@lowers("cp", f"async {SPACES} {CACHE_HINTS}", 3, 4, 5)
def _copy(instruction: Instruction, context: Context) -> None:
    target, source, size, *rest = instruction.operands
    if not isinstance(size, Immediate) or size.value not in (4, 8, 16):
        raise Unsupported("`cp.async` of other than 4, 8 or 16 bytes")
    code, nbytes = context.code, int(size.value)
    wanted = code.constant("i32", nbytes)
    if len(rest) > ("L2::cache_hint" in instruction.modifiers):
        wanted = context.read(rest[0], "u32")
        if getattr(rest[0], "bits", 32) == 1:
            wanted = wanted.is_set().select(0, wanted.like(nbytes))

    def copy(bits: int, count: int, lanes: Value, offset: Value | None = None) -> None:
        reader = Access(context, instruction, source, bits, count, "global")
        writer = Access(context, instruction, target, bits, count, "shared")
        reader.mask = writer.mask = lanes.as_mask() & context.mask
        with code.when(reader.mask.is_set()):
            if offset:
                reader.displace(offset)
                writer.displace(offset)
            writer.store(reader.load())

    is_whole = wanted.compare("uge", nbytes)
    copy(32, nbytes // 4, is_whole)
    if is_whole.known == 1:
        return
    # What is not read is filled with zeros.
    padding = Access(context, instruction, target, 32, nbytes // 4, "shared")
    padding.mask = (~is_whole).as_mask() & context.mask
    with code.when(padding.mask.is_set()):
        padding.store([wanted.like(0)] * (nbytes // 4))
        with code.count(wanted.like(nbytes)) as byte:
            copy(8, 1, ~is_whole & wanted.compare("ugt", byte), byte.resize(64))


@lowers("cvta", f"to {SPACES} u64", 2)
def _convert_address(instruction: Instruction, context: Context) -> None:
    geometry, address = context.geometry, context.read(instruction.sources[0], "u64")
    window = geometry.window(instruction.space).materialize(context.code, geometry.width)
    result = address - window if "to" in instruction.modifiers else address + window
    context.write(instruction.operands[0], result)


@lowers("isspacep", SPACES, 2)
def _is_in_space(instruction: Instruction, context: Context) -> None:
    number = context.read(instruction.sources[0], "u64") >> spaces.WINDOW_BITS
    in_shared, in_local, in_parameters = (
        number.compare("eq", window >> spaces.WINDOW_BITS)
        for window in (spaces.SHARED_WINDOW, spaces.LOCAL_WINDOW, spaces.PARAMETER_WINDOW)
    )
    outcomes = {
        "shared": in_shared,
        "local": in_local,
        "param": in_parameters,
        "global": ~(in_shared | in_local),
        "const": in_local.like(0),
    }
    context.write(instruction.operands[0], outcomes[instruction.space])
