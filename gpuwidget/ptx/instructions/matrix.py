"""Warp matrix instructions.

PTX leaves open which lane holds which element of a fragment. Here a fragment is the bytes of its
matrix, dealt to the lanes a word at a time: A and B in the order that they have in memory, and an
accumulator row by row. A fragment with room to spare repeats itself.
"""

from __future__ import annotations

from typing import NamedTuple

from gpuwidget.assembly.syntax import TYPE_BITS, Instruction, Operand, Order, leaves, matrix_sizes
from gpuwidget.ptx.analysis.linear import Linear
from gpuwidget.ptx.instructions.formats import decode, encode
from gpuwidget.ptx.instructions.table import lowers
from gpuwidget.ptx.lowering.access import Access, call_transfer
from gpuwidget.ptx.lowering.context import Context
from gpuwidget.ptx.lowering.frame import Frame
from gpuwidget.ptx.lowering.places import each_lane
from gpuwidget.ptx.native.ir import LANES, IrFunction, Value, concatenate
from gpuwidget.ptx.native.jit import Target
from gpuwidget.ptx.native.records import TILE_BYTES

_SHAPES = "m16n16k16 m32n8k16 m8n32k16 m16n16k8 m8n8k4"
_MMA_SHAPES = "m16n8k4 m16n8k8 m16n8k16 m16n8k32 m8n8k16"
_COMMON = f"sync aligned row col {_SHAPES} f16 bf16 tf32 f32 f64 s8 u8 s32"
_MEMORY = f"{_COMMON} global shared shared::cta"


class _Tile(NamedTuple):
    rows: int
    columns: int
    type_name: str

    @classmethod
    def of(cls, instruction: Instruction, role: str | None, type_name: str) -> _Tile:
        m, n, k = matrix_sizes(instruction)
        return cls(*{"a": (m, k), "b": (k, n)}.get(role or "", (m, n)), type_name)

    @property
    def bits(self) -> int:
        return TYPE_BITS[self.type_name]

    @property
    def word_bits(self) -> int:
        return max(self.bits, 32)

    @property
    def words(self) -> int:
        """How many registers it takes to hold it once."""
        return -(-8 * self.nbytes // (LANES * self.word_bits))

    @property
    def nbytes(self) -> int:
        return self.rows * self.columns * self.bits // 8

    def find(self, fragment: Operand, spare: int, context: Context) -> Value:
        """Where its bytes are: in the worker's tile of that number, unless they have a place."""
        registers = [*leaves(fragment)][: self.words]
        if memory := context.registers.fragments.find(registers):
            return memory
        memory = context.worker.at("tiles") + spare * TILE_BYTES
        for number, register in enumerate(registers):
            word = context.read(register, f"b{self.word_bits}").spread()
            (memory + number * LANES * self.word_bits // 8).store(word)
        return memory


@lowers("wmma", f"load store a b c d {_MEMORY}", 2, 3)
def _transfer(instruction: Instruction, context: Context) -> None:
    role, is_load = instruction.choice("a", "b"), "load" in instruction.modifiers
    tile, by_rows = (
        _Tile.of(instruction, role, instruction.types[0]),
        "row" in instruction.modifiers,
    )
    fragment, address = instruction.operands[:2] if is_load else instruction.operands[1::-1]
    stride = context.code.constant("i32", tile.columns if by_rows else tile.rows)
    line = tile.rows if role and not by_rows else tile.columns
    if len(instruction.operands) > 2:
        stride = context.read(instruction.operands[2], "u32")
    bits = tile.word_bits if role else tile.bits
    access = Access(context, instruction, address, bits)
    place = access.place._replace(is_store=not is_load)

    def write(
        frame: Frame, start: Linear | Value, stride: Value, memory: Value, site: Value
    ) -> None:
        code, data = frame.code, frame.worker.at("data")
        with code.count(code.constant("i32", tile.nbytes * 8 // bits // LANES)) as step:
            element = (frame.lane + step * LANES) * (bits // tile.bits)
            major, minor = element >> line.bit_length() - 1, element & line - 1
            index = major * stride + minor if by_rows or role else minor * stride + major
            addresses = each_lane(frame, start) + index.resize(64) * (tile.bits // 8)
            share = memory + step * (LANES * bits // 8)
            if not is_load:
                data.store(share.load(f"i{bits}", LANES))
            call_transfer(frame, place, addresses, frame.mask, site)
            if is_load:
                share.store(data.load(f"i{bits}", LANES))

    memory = (
        context.registers.fragments.take(instruction, tile.words)
        if is_load
        else tile.find(fragment, 0, context)
    )
    operands = access.address, stride, memory, access.new_site("read" if is_load else "write")
    context.call_shared((instruction.spelling, place), write, context.mask, *operands)


@lowers("deal", "b32 b64", 3)
def _deal(instruction: Instruction, context: Context) -> None:
    """Rearrange a warp's words among its lanes and registers."""
    results, words, order = instruction.operands
    assert isinstance(order, Order)
    whole = concatenate([context.read(x, instruction.types[0]).spread() for x in leaves(words)])
    for number, result in enumerate(leaves(results)):
        context.write(result, whole.shuffle(order.words[number * LANES :][:LANES]))


@lowers("wmma", f"mma rn satfinite {_COMMON} {_MMA_SHAPES}", 4)
def _multiply(instruction: Instruction, context: Context) -> None:
    types = instruction.types
    types = types if len(types) == 4 else [types[0], "f16", "f16", types[1]]
    result, *sources = (_Tile.of(instruction, *pair) for pair in zip("dabc", types, strict=True))
    given = enumerate(zip(sources, instruction.sources, strict=True))
    places = [tile.find(fragment, number, context) for number, (tile, fragment) in given]
    if helper := context.code.module.helper(instruction.spelling, "void", *["ptr"] * 4):
        _define_multiply(helper, instruction, result, sources, context.target)
    memory = context.registers.fragments.take(instruction, result.words)
    context.code.call(instruction.spelling, "void", memory, *places)


def _define_multiply(
    code: IrFunction, instruction: Instruction, result: _Tile, sources: list[_Tile], target: Target
) -> None:
    (memory, *places), (m, n, _), k = code.arguments, result, sources[0].columns
    element = {"f64": "double", "s32": "i64"}.get(result.type_name, "float")
    size = 4 if element == "float" else 8
    a, b, c, transposed = (code.allocate(f"[512 x {element}]") for _ in range(4))
    for tile, place, numbers in zip(sources, places, (a, b, c), strict=True):
        with code.count(code.constant("i32", tile.rows * tile.columns // LANES)) as step:
            share = place + step * (LANES * tile.bits // 8)
            bits, name = share.load(f"i{tile.bits}", LANES), tile.type_name
            bits = bits & -(1 << 13) if name == "tf32" else bits
            value = decode(bits, name, target) if "f" in name else bits.resize(64, name[0] == "s")
            (numbers + step * (LANES * size)).store(value)

    a_layout, b_layout = (name for name in instruction.modifiers if name in ("row", "col"))
    if b_layout == "col":
        with code.count(code.constant("i32", n)) as column:
            for inner in range(k):
                value = (b + (column * k + inner) * size).load(element)
                (transposed + (column + inner * n) * size).store(value)
        b = transposed

    with code.count(code.constant("i32", m)) as row:
        total = (c + row * (n * size)).load(element, n)
        for inner in range(k):
            factor = (a + (row * k + inner if a_layout == "row" else row + inner * m) * size).load(
                element
            )
            others = (b + inner * n * size).load(element, n)
            total = (
                factor.intrinsic("fma", others, total)
                if total.is_float
                else factor * others + total
            )
        if not total.is_float and "satfinite" in instruction.modifiers:
            total = total.intrinsic("smax", -(1 << 31)).intrinsic("smin", (1 << 31) - 1)
        bits = encode(total, result.type_name, target) if total.is_float else total.resize(32)
        (memory + row * (n * result.bits // 8)).store(bits)
    code.finish()
