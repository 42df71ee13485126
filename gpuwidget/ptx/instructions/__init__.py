"""What each PTX instruction does, as LLVM IR."""

from __future__ import annotations

from gpuwidget.assembly.syntax import Instruction, Special, Unsupported, leaves
from gpuwidget.ptx.instructions import (  # noqa: F401  Importing them fills the table.
    atomics,
    bits,
    collectives,
    compare,
    convert,
    floating,
    integer,
    libm,
    matrix,
    memory,
    system,
    texels,
)
from gpuwidget.ptx.instructions.table import FORMS, Form
from gpuwidget.ptx.lowering.context import Context
from gpuwidget.ptx.lowering.specials import SPECIALS

_CONTROL = ("label", "bra", "exit")
_FEATURES = {
    **dict.fromkeys(("tex", "tld4", "txq"), "this form of texture access"),
    **dict.fromkeys(("suld", "sust", "sured", "suq"), "this form of surface access"),
    **dict.fromkeys(("mma", "ldmatrix", "stmatrix", "wgmma"), "this form of tensor-core code"),
    **dict.fromkeys(("bar", "barrier"), "a vote at a barrier for part of a block"),
    "mbarrier": "asynchronous barriers of compute capability 9.0",
    "cluster": "thread block clusters",
}


def check(instruction: Instruction) -> None:
    """Raise `Unsupported` for an instruction that cannot be lowered."""
    if instruction.opcode not in _CONTROL:
        _form(instruction)
    for operand in instruction.operands:
        for leaf in leaves(operand):
            if isinstance(leaf, Special) and leaf.name not in SPECIALS:
                raise Unsupported(f"the register `{leaf.name}`", instruction.line)


def lower_instruction(instruction: Instruction, context: Context) -> None:
    try:
        _form(instruction).lower(instruction, context)
    except Unsupported as refusal:
        raise Unsupported(str(refusal), instruction.line) from None
    except (IndexError, KeyError, ValueError) as cause:
        feature = f"`{instruction.spelling}` with these types and operands"
        raise Unsupported(feature, instruction.line) from cause


def _form(instruction: Instruction) -> Form:
    feature = f"the instruction `{instruction.spelling}`"
    for form in FORMS.get(instruction.opcode, ()):
        if form.modifiers.issuperset(instruction.modifiers):
            if len(instruction.operands) in form.operands:
                return form
            feature = f"`{instruction.spelling}` with {len(instruction.operands)} operands"
    for word in (instruction.opcode, *instruction.modifiers):
        if word in _FEATURES:
            raise Unsupported(f"{_FEATURES[word]} (`{instruction.spelling}`)", instruction.line)
    raise Unsupported(feature, instruction.line)
