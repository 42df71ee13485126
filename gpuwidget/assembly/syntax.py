"""What a PTX module is made of."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from gpuwidget.assembly.effects import Effect, effects_of

TYPE_BITS = {
    **{f"{kind}{bits}": bits for kind in "bsu" for bits in (8, 16, 32, 64)},
    "f16": 16,
    "f16x2": 32,
    "bf16": 16,
    "bf16x2": 32,
    "tf32": 32,
    "f32": 32,
    "f64": 64,
    "pred": 1,
}

INNER = "inner"
"""Marks a branch or a vote that is one step of an instruction, and so is not the user's own."""
TEXEL = "texel"
"""Marks a load or a store that goes through a texture or a surface."""


class Unsupported(Exception):
    """A feature that the virtual GPU lacks. The message is a noun phrase that names it."""

    def __init__(self, feature: str, line: int = 0) -> None:
        super().__init__(feature)
        self.line = line


class Register(NamedTuple):
    name: str
    bits: int


@dataclass(frozen=True)
class Immediate:
    value: int | float
    is_single: bool = False
    """Whether the integer is the bits of a float32, which a wider instruction must convert."""

    def bits(self, type_name: str) -> int:
        number = self.value
        if self.is_single and type_name == "f64":
            (number,) = struct.unpack("<f", struct.pack("<I", number))
        elif self.is_single or (isinstance(number, int) and type_name not in ("f32", "f64")):
            return int(number)
        code = {16: "<e", 32: "<f", 64: "<d"}[TYPE_BITS[type_name]]
        return int.from_bytes(struct.pack(code, number), "little")


@dataclass(frozen=True)
class Special:
    """A special register, such as ``%tid.x``."""

    name: str


@dataclass(frozen=True)
class Symbol:
    """The name of a variable, function or label."""

    name: str
    offset: int = 0


@dataclass(frozen=True)
class Placed:
    """The address of a variable that has been given its place in a state space."""

    space: str
    name: str
    start: int
    """Where it starts; for global and constant variables, its index in the module's table."""
    nbytes: int | None
    """None for dynamic shared memory, whose size belongs to the launch."""
    offset: int = 0


@dataclass(frozen=True)
class Address:
    base: Operand
    offset: int = 0


@dataclass(frozen=True)
class Group:
    """Operands in braces or parentheses, results joined by a bar, or a texture and coordinates."""

    items: tuple[Operand, ...]


@dataclass(frozen=True)
class Negated:
    predicate: Register


@dataclass(frozen=True)
class Sink:
    """The result ``_``, which is thrown away."""


@dataclass(frozen=True)
class Order:
    """For each word that ``deal`` gives, the number of the one that it copies."""

    words: tuple[int, ...]


Operand: TypeAlias = (
    Register | Immediate | Special | Symbol | Placed | Address | Group | Negated | Sink | Order
)


def leaves(operand: Operand) -> Iterator[Operand]:
    if isinstance(operand, Group):
        for item in operand.items:
            yield from leaves(item)
    elif isinstance(operand, Address):
        yield operand.base
    elif isinstance(operand, Negated):
        yield operand.predicate
    else:
        yield operand


def _registers(operands: tuple[Operand, ...]) -> tuple[Register, ...]:
    return tuple(leaf for item in operands for leaf in leaves(item) if isinstance(leaf, Register))


class Instruction:
    """One instruction. A label is the pseudo-instruction ``label``, with its name as operand."""

    def __init__(
        self,
        spelling: str,
        *operands: Operand,
        line: int = 0,
        guard: Register | Negated | None = None,
    ) -> None:
        self.spelling = spelling
        self.opcode, *self.modifiers = spelling.split(".")
        self.types = [modifier for modifier in self.modifiers if modifier in TYPE_BITS]
        self.effects = effects_of(spelling)
        self.operands = operands
        self.line = line
        """The line of the user's source, or 0 if that is unknown."""
        self.guard = guard
        results = int(self._has_result())
        self.sources = operands[results:]
        self.writes = _registers(operands[:results])
        self.reads = _registers(self.sources)

    def _has_result(self) -> bool:
        writes_first = bool(self.operands) and not isinstance(self.operands[0], Address)
        return writes_first and not self.has(Effect.NO_RESULT)

    def has(self, effects: Effect) -> bool:
        """Whether it has any of them."""
        return bool(self.effects.value & effects.value)

    def choice(self, *modifiers: str) -> str | None:
        """Whichever of these modifiers the instruction has."""
        return next((modifier for modifier in self.modifiers if modifier in modifiers), None)

    @property
    def space(self) -> str:
        named = self.choice("global", "shared", "shared::cta", "local", "const", "param")
        return named.partition(":")[0] if named else "generic"

    @property
    def vector_size(self) -> int:
        return int((self.choice("v2", "v4") or "v1")[1])

    @property
    def observes_others(self) -> bool:
        """Whether it is meant to see what other threads have just written."""
        if self.opcode == "ld":
            return self.choice("volatile", "relaxed", "acquire", "cv") is not None
        return self.opcode == "atom"

    def __repr__(self) -> str:
        return f"{self.spelling} {self.operands}"


def matrix_sizes(instruction: Instruction) -> tuple[int, ...]:
    """The m, n and k of a warp matrix instruction."""
    shape = next(word for word in instruction.modifiers if re.fullmatch(r"m\d+n\d+k\d+", word))
    return tuple(map(int, re.findall(r"\d+", shape)))


@dataclass(frozen=True)
class PtxVariable:
    name: str
    space: str
    type: str
    alignment: int
    nbytes: int
    is_array: bool = False
    is_extern: bool = False
    initializer: str = ""


@dataclass
class Body:
    instructions: list[Instruction] = field(default_factory=list)
    variables: dict[str, PtxVariable] = field(default_factory=dict)
    prototypes: dict[str, tuple[list[PtxVariable], list[PtxVariable]]] = field(default_factory=dict)
    """The results and parameters of each indirect call."""
    has_locations: bool = False


@dataclass
class PtxFunction:
    name: str
    is_kernel: bool
    results: list[PtxVariable]
    parameters: list[PtxVariable]
    max_threads: int | None
    """In a block, if it has launch bounds."""
    text: str | None
    """The body, which is parsed when a kernel needs it; None if it is defined elsewhere."""

    def parameter_layout(self) -> list[Placed]:
        placed, end = [], 0
        for parameter in self.parameters:
            start = align(end, parameter.alignment)
            placed.append(Placed("param", parameter.name, start, parameter.nbytes))
            end = start + parameter.nbytes
        return placed


def align(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
