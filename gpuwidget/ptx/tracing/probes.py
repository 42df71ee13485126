"""The pseudo-instruction ``probe``, which calls the tracing runtime."""

from __future__ import annotations

from gpuwidget.assembly.syntax import (
    TYPE_BITS,
    Address,
    Group,
    Immediate,
    Instruction,
    Operand,
    Register,
    Sink,
    Special,
    leaves,
)
from gpuwidget.ptx.address_space import SHARED_WINDOW
from gpuwidget.ptx.instructions.table import lowers
from gpuwidget.ptx.lowering.context import Context
from gpuwidget.ptx.native.ir import LANES, Value
from gpuwidget.ptx.tracing.records import TraceView

HIDDEN_BYTES = 16
"""A traced kernel's arguments end with the addresses of the runtime's entry and of the `Trace`."""

_ALWAYS = Immediate(1)
_NOTHING = Sink()
_MIXER = 0x9E3779B1


def probe(
    kind: int,
    number: int = 0,
    *,
    result: Operand = _NOTHING,
    address: Operand = _NOTHING,
    values: Operand = _NOTHING,
    condition: Operand = _ALWAYS,
    modifiers: str = "b32",
) -> Instruction:
    """`result` gets the generic address to use in place of `address`."""
    # The lane's number tells the engine that the result differs from lane to lane.
    rest = Immediate(kind), Immediate(number), Special("%laneid")
    return Instruction(f"probe.{modifiers}", result, address, Group((values,)), condition, *rest)


def _hidden(context: Context) -> Value:
    return context.parameters + context.grid["parameter_bytes"] + -HIDDEN_BYTES


def trace_of(context: Context) -> TraceView:
    return TraceView((_hidden(context) + 8).load("ptr"))


@lowers("probe", f"shared {' '.join(TYPE_BITS)}", 7)
def _lower(instruction: Instruction, context: Context) -> None:
    result, address, values, condition, kind, number, _ = instruction.operands
    code, trace = context.code, trace_of(context)
    if isinstance(address, Address):
        bits = address.base.bits if isinstance(address.base, Register) else 64
        offsets = (context.read(address.base, f"b{bits}") + address.offset).resize(64)
        window = SHARED_WINDOW if instruction.space == "shared" else 0
        trace.at("addresses").store((offsets + window).spread())
    if values != Group((_NOTHING,)):
        digest = code.constant("i32", 0)
        for operand in leaves(values):
            value = context.read(operand, instruction.types[0]).as_integer()
            for shift in range(0, value.bits, 32):
                digest = digest * _MIXER + (value >> shift).resize(32)
        trace.at("values").store(digest.spread())
    chosen = context.mask
    if condition != _ALWAYS:
        chosen &= context.read(condition, "pred").as_mask()
    words = context.read(kind, "b64"), context.read(number, "b64"), context.warp_index.resize(64)
    arguments = trace.address, context.worker.address, *words, context.mask, chosen
    context.require(code.call(_hidden(context).load("ptr"), "i1", *arguments))
    if isinstance(result, Register):
        context.write(result, trace.at("addresses").load("i64", LANES))
