"""A small writer of LLVM IR text.

A value is one scalar or a vector with one element for each lane, and operations mix the two
freely, so each instruction's meaning is written once. llvmlite's own builder has no such mixing,
and takes longer than LLVM does to compile the result.
"""

from __future__ import annotations

import contextlib
import functools
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from gpuwidget.ptx.native import folding, llvm_releases

LANES = 32
ATTRIBUTES = "#0"
"""Every function is in this group, which the compiler defines for its system."""

_FLOAT_BITS = {"half": 16, "float": 32, "double": 64}
_MANGLED = {"half": "f16", "float": "f32", "double": "f64", "ptr": "p0"}
_COMMUTATIVE = ("add", "mul", "and", "or", "xor")
_LIKELY = ', !prof !{!"branch_weights", i32 100000, i32 1}'
_UNLIKELY = ', !prof !{!"branch_weights", i32 1, i32 100000}'

Operand: TypeAlias = "Value | int | float"


def type_text(element: str, lanes: int) -> str:
    return f"<{lanes} x {element}>" if lanes else element


@functools.cache
def element_bits(element: str) -> int:
    return 64 if element == "ptr" else _FLOAT_BITS.get(element) or int(element[1:])


@functools.lru_cache(1024)
def _order_text(indices: tuple[int, ...]) -> str:
    listed = f"<{', '.join(f'i32 {index}' for index in indices)}>"
    return f"{type_text('i32', len(indices))} {listed if any(indices) else 'zeroinitializer'}"


class Value:
    """The result of an instruction, or a constant. ``lanes`` is 0 for a scalar."""

    __slots__ = ("code", "element", "known", "lanes", "text")

    def __init__(
        self,
        code: IrFunction,
        element: str,
        lanes: int,
        text: str,
        known: folding.Known | None = None,
    ) -> None:
        self.code, self.element, self.lanes, self.text = code, element, lanes, text
        self.known = known
        """The value of an integer constant."""

    def __str__(self) -> str:
        return f"{self.type} {self.text}"

    @property
    def type(self) -> str:
        return type_text(self.element, self.lanes)

    @property
    def bits(self) -> int:
        return element_bits(self.element)

    @property
    def is_float(self) -> bool:
        return self.element in _FLOAT_BITS

    @property
    def mangled(self) -> str:
        """The type as the names of intrinsics spell it."""
        return (f"v{self.lanes}" if self.lanes else "") + _MANGLED.get(self.element, self.element)

    def like(self, other: Operand) -> Value:
        return other if isinstance(other, Value) else self.code.constant(self.element, other)

    def spread(self, lanes: int = LANES) -> Value:
        """This value in every lane."""
        if self.lanes or not lanes:
            return self
        if self.text[0] != "%":
            return Value(
                self.code, self.element, lanes, llvm_releases.splat(str(self), lanes), self.known
            )
        empty = f"{type_text(self.element, 1)} poison"
        single = self.code.assign(self.element, 1, f"insertelement {empty}, {self}, i32 0")
        return single.shuffle([0] * lanes)

    def shuffle(self, indices: Sequence[int], other: Value | None = None) -> Value:
        indices = tuple(indices)
        if indices == tuple(range(self.lanes)):
            return self
        text = f"shufflevector {self}, {other or self}, {_order_text(indices)}"
        return self.code.assign(self.element, len(indices), text)

    def lane(self, index: Value | int) -> Value:
        if not self.lanes:
            return self
        position = index if isinstance(index, Value) else f"i32 {index}"
        return self.code.assign(self.element, 0, f"extractelement {self}, {position}")

    def with_lane(self, index: int, value: Value) -> Value:
        text = f"insertelement {self}, {value}, i32 {index}"
        return self.code.assign(self.element, self.lanes, text)

    def binary(self, opcode: str, other: Operand) -> Value:
        other = self.like(other)
        if folded := self._fold(opcode, other, self.element):
            return folded
        if folding.is_identity(opcode, other.known, self.bits):
            return self.spread(other.lanes)
        if opcode in _COMMUTATIVE and folding.is_identity(opcode, self.known, self.bits):
            return other.spread(self.lanes)
        left, right = _together(self, other)
        return self.code.assign(left.element, left.lanes, f"{opcode} {left}, {right.text}")

    def _fold(self, name: str, other: Value, element: str) -> Value | None:
        known = folding.fold(name, self.known, other.known, self.bits)
        if known is None:
            return None
        return self.code.known(element, known).spread(self.lanes or other.lanes)

    def __add__(self, other: Operand) -> Value:
        if self.element == "ptr":
            if other == 0:
                return self
            offset = other if isinstance(other, Value) else self.code.constant("i64", other)
            text = f"getelementptr i8, {self}, {offset}"
            return self.code.assign("ptr", self.lanes or offset.lanes, text)
        return self.binary("fadd" if self.is_float else "add", other)

    def __sub__(self, other: Operand) -> Value:
        return self.binary("fsub" if self.is_float else "sub", other)

    def __mul__(self, other: Operand) -> Value:
        return self.binary("fmul" if self.is_float else "mul", other)

    def __truediv__(self, other: Operand) -> Value:
        return self.binary("fdiv", other)

    def __floordiv__(self, other: Operand) -> Value:
        return self.binary("udiv", other)

    def __mod__(self, other: Operand) -> Value:
        return self.binary("urem", other)

    def __and__(self, other: Operand) -> Value:
        return self.binary("and", other)

    def __or__(self, other: Operand) -> Value:
        return self.binary("or", other)

    def __xor__(self, other: Operand) -> Value:
        return self.binary("xor", other)

    def __lshift__(self, other: Operand) -> Value:
        return self.binary("shl", other)

    def __rshift__(self, other: Operand) -> Value:
        return self.binary("lshr", other)

    def __invert__(self) -> Value:
        return self ^ -1

    def __neg__(self) -> Value:
        if self.is_float:
            return self.code.assign(self.element, self.lanes, f"fneg {self}")
        return self.like(0) - self

    def compare(self, predicate: str, other: Operand) -> Value:
        if folded := self._fold(predicate, self.like(other), "i1"):
            return folded
        left, right = _together(self, self.like(other))
        opcode = "fcmp" if self.is_float else "icmp"
        return self.code.assign("i1", left.lanes, f"{opcode} {predicate} {left}, {right.text}")

    def is_zero(self) -> Value:
        return self.compare("eq", 0)

    def is_set(self) -> Value:
        return self.compare("ne", 0)

    def is_nan(self) -> Value:
        return self.compare("uno", self)

    def select(self, chosen: Operand, otherwise: Operand) -> Value:
        model = chosen if isinstance(chosen, Value) else otherwise
        assert isinstance(model, Value)
        first, second = _together(model.like(chosen).spread(self.lanes), model.like(otherwise))
        if isinstance(self.known, int):
            return first if self.known else second
        if self.known and first.known is not None and second.known is not None:
            known = folding.each(
                lambda c, a, b: a if c else b, self.known, first.known, second.known
            )
            return self.code.known(first.element, known)
        return self.code.assign(first.element, first.lanes, f"select {self}, {first}, {second}")

    def cast(self, opcode: str, element: str) -> Value:
        if element == self.element:
            return self
        text = f"{opcode} {self} to {type_text(element, self.lanes)}"
        return self.code.assign(element, self.lanes, text)

    def resize(self, bits: int, signed: bool = False) -> Value:
        if self.known is not None and bits != self.bits:
            known = folding.each(
                lambda n: folding.signed(n, self.bits) if signed else n, self.known
            )
            return self.code.known(f"i{bits}", known).spread(self.lanes)
        return self.cast("trunc" if bits < self.bits else "sext" if signed else "zext", f"i{bits}")

    def reinterpret(self, element: str, lanes: int) -> Value:
        return self.code.assign(element, lanes, f"bitcast {self} to {type_text(element, lanes)}")

    def as_integer(self) -> Value:
        return self.cast("ptrtoint" if self.element == "ptr" else "bitcast", f"i{self.bits}")

    def as_float(self) -> Value:
        return self.cast("bitcast", {16: "half", 32: "float", 64: "double"}[self.bits])

    def as_pointer(self) -> Value:
        return self.cast("inttoptr", "ptr")

    def as_mask(self) -> Value:
        """One bit for each lane of a predicate."""
        return self.spread().frozen().reinterpret("i32", 0)

    def as_lanes(self) -> Value:
        """The predicate that a mask stands for."""
        return self.reinterpret("i1", self.bits)

    def frozen(self) -> Value:
        """The same value, with whatever LLVM holds to be undefined in it fixed."""
        return self.code.assign(self.element, self.lanes, f"freeze {self}")

    def intrinsic(self, name: str, *others: Operand, flag: bool = False) -> Value:
        """Call an element-wise intrinsic. ``flag`` adds the argument that some need, as false."""
        if len(others) == 1 and (folded := self._fold(name, self.like(others[0]), self.element)):
            return folded
        arguments = _together(self, *(self.like(other) for other in others))
        flags = [self.code.constant("i1", 0)] if flag else []
        first = arguments[0]
        name = f"llvm.{name}.{first.mangled}"
        return self.code.call(name, first.element, *arguments, *flags, lanes=first.lanes)

    def reduce(self, name: str) -> Value:
        return self.code.call(f"llvm.vector.reduce.{name}.{self.mangled}", self.element, self)

    def load(self, element: str, lanes: int = 0, ordering: str = "") -> Value:
        text = f"{type_text(element, lanes)}, {self}"
        if ordering == "volatile":
            return self.code.assign(element, lanes, f"load volatile {text}, align 1")
        if ordering:
            alignment = element_bits(element) // 8
            return self.code.assign(element, 0, f"load atomic {text} {ordering}, align {alignment}")
        return self.code.assign(element, lanes, f"load {text}, align 1")

    def store(self, value: Value, ordering: str = "") -> None:
        if ordering:
            self.code.emit(f"store atomic {value}, {self} {ordering}, align {value.bits // 8}")
        else:
            self.code.emit(f"store {value}, {self}, align 1")

    def load_lanes(self, element: str, active: Value) -> Value:
        zeros = self.code.constant(element, 0).spread(active.lanes)
        arguments = self, self.code.constant("i32", 1), active, zeros
        name = f"llvm.masked.load.{zeros.mangled}.p0"
        return self.code.call(name, element, *arguments, lanes=active.lanes)

    def store_lanes(self, value: Value, active: Value) -> None:
        name = f"llvm.masked.store.{value.mangled}.p0"
        self.code.call(name, "void", value, self, self.code.constant("i32", 1), active)

    def update(self, operation: str, value: Value) -> Value:
        """Change memory atomically, and give what it held."""
        return self.code.assign(value.element, 0, f"atomicrmw {operation} {self}, {value} seq_cst")

    def replace(self, expected: Value, value: Value) -> Value:
        """Store atomically if memory holds what is expected, and give whether it did."""
        text = f"cmpxchg {self}, {expected}, {value} seq_cst seq_cst"
        pair = self.code.assign(f"{{{value.type}, i1}}", 0, text)
        return self.code.assign("i1", 0, f"extractvalue {pair}, 1")


def concatenate(values: Sequence[Value]) -> Value:
    """Join a power-of-two number of equally long vectors."""
    while len(values) > 1:
        order = range(2 * values[0].lanes)
        values = [a.shuffle(order, b) for a, b in zip(values[::2], values[1::2], strict=True)]
    return values[0]


def _together(*values: Value) -> Sequence[Value]:
    lanes = max(value.lanes for value in values)
    return [value.spread(lanes) for value in values] if lanes else values


class IrVariable:
    """A value that can be assigned again. LLVM keeps it in registers, unless it is volatile."""

    def __init__(
        self, code: IrFunction, element: str, lanes: int = 0, is_volatile: bool = False
    ) -> None:
        self._code, self.element, self.lanes = code, element, lanes
        self._load = "load volatile" if is_volatile else "load"
        self._slot = code.allocate(type_text(element, lanes))

    def get(self) -> Value:
        text = f"{self._load} {type_text(self.element, self.lanes)}, {self._slot}"
        return self._code.assign(self.element, self.lanes, text)

    def set(self, value: Operand) -> None:
        if not isinstance(value, Value):
            value = self._code.constant(self.element, value)
        self._code.emit(f"store {value.spread(self.lanes)}, {self._slot}")

    def forget(self) -> None:
        self._code.emit(f"store {type_text(self.element, self.lanes)} undef, {self._slot}")


class IrModule:
    def __init__(self) -> None:
        self.functions: dict[str, IrFunction] = {}
        self.declarations: dict[str, str] = {}

    def helper(self, name: str, result: str, *types: str) -> IrFunction | None:
        """A private function for the caller to fill in, or None if that has been done."""
        if name in self.functions:
            return None
        return IrFunction(self, name, result, *types, linkage="internal")

    def __str__(self) -> str:
        external = [text for name, text in self.declarations.items() if name not in self.functions]
        return "\n".join([*external, *map(str, self.functions.values())])


class IrFunction:
    def __init__(
        self, module: IrModule, name: str, result: str, *types: str, linkage: str = ""
    ) -> None:
        self.module = module
        module.functions[name] = self
        self.arguments = [Value(self, type_, 0, f"%a{index}") for index, type_ in enumerate(types)]
        self._header = f"define {linkage} {result} @{name}({', '.join(map(str, self.arguments))})"
        self._allocations: list[str] = []
        self._lines: list[str] = []
        self._count = 0
        self._is_open = True
        self.here = "entry"
        """The label of the basic block that is being written."""

    def __str__(self) -> str:
        return "\n".join(
            [f"{self._header} {ATTRIBUTES} {{\nentry:", *self._allocations, *self._lines, "}"]
        )

    def emit(self, text: str) -> None:
        self._lines.append(text)

    def assign(self, element: str, lanes: int, text: str) -> Value:
        self._count += 1
        name = f"%v{self._count}"
        self._lines.append(f"{name} = {text}")
        return Value(self, element, lanes, name)

    def allocate(self, type_: str) -> Value:
        name = f"%s{len(self._allocations)}"
        self._allocations.append(f"{name} = alloca {type_}")
        return Value(self, "ptr", 0, name)

    def constant(self, element: str, number: int | float) -> Value:
        if element == "ptr":
            return Value(self, element, 0, "null")
        if element in _FLOAT_BITS:
            if element == "float":
                (number,) = struct.unpack("f", struct.pack("f", number))
            return Value(self, element, 0, "0x" + struct.pack(">d", number).hex())
        known = int(number) % (1 << element_bits(element))
        return Value(self, element, 0, str(known), known)

    def vector(self, element: str, numbers: Sequence[int]) -> Value:
        modulus = 1 << element_bits(element)
        known = tuple(number % modulus for number in numbers)
        text = ", ".join(f"{element} {number}" for number in known)
        return Value(self, element, len(numbers), f"<{text}>", known)

    def known(self, element: str, known: folding.Known) -> Value:
        if isinstance(known, tuple):
            return self.vector(element, known)
        return self.constant(element, known)

    def like_arguments(self, models: Sequence[Value]) -> list[Value]:
        """This function's arguments, with the elements and lanes of the values passed to it."""
        pairs = zip(self.arguments, models, strict=True)
        return [Value(self, model.element, model.lanes, argument.text) for argument, model in pairs]

    def stash(self, value: Value) -> Value:
        """The address of a copy, whose lanes a loop can index."""
        slot = self.allocate(value.type)
        slot.store(value)
        return slot

    def variable(self, initial: Value) -> IrVariable:
        variable = IrVariable(self, initial.element, initial.lanes)
        variable.set(initial)
        return variable

    def call(self, callee: str | Value, result: str, *arguments: Value, lanes: int = 0) -> Value:
        returned = type_text(result, lanes)
        if isinstance(callee, str):
            types = ", ".join(argument.type for argument in arguments)
            self.module.declarations[callee] = f"declare {returned} @{callee}({types})"
        target = f"@{callee}" if isinstance(callee, str) else callee.text
        text = f"call {returned} {target}({', '.join(map(str, arguments))})"
        if result != "void":
            return self.assign(result, lanes, text)
        self.emit(text)
        return Value(self, result, 0, "")

    def label(self) -> str:
        self._count += 1
        return f"b{self._count}"

    def place(self, label: str) -> None:
        """Start a basic block, falling into it from the one before unless that has ended."""
        self.jump(label)
        self.emit(f"{label}:")
        self.here = label
        self._is_open = True

    def _end(self, text: str) -> None:
        if self._is_open:
            self.emit(text)
        self._is_open = False

    def jump(self, label: str) -> None:
        self._end(f"br label %{label}")

    def branch(self, condition: Value, yes: str, no: str, likely: bool | None = None) -> None:
        weights = "" if likely is None else _LIKELY if likely else _UNLIKELY
        self._end(f"br {condition}, label %{yes}, label %{no}{weights}")

    def jump_if(self, condition: Value, label: str, likely: bool | None = None) -> None:
        otherwise = self.label()
        self.branch(condition, label, otherwise, likely)
        self.place(otherwise)

    def switch(self, value: Value, default: str, labels: dict[int, str]) -> None:
        cases = " ".join(f"{value.type} {case}, label %{label}" for case, label in labels.items())
        self._end(f"switch {value}, label %{default} [{cases}]")

    def finish(self, value: Value | None = None) -> None:
        self._end(f"ret {value or 'void'}")

    @contextlib.contextmanager
    def when(self, condition: Value, likely: bool | None = None) -> Iterator[None]:
        body, after = self.label(), self.label()
        self.branch(condition, body, after, likely)
        self.place(body)
        yield
        self.place(after)

    def choose(
        self,
        condition: Value,
        yes: Callable[[], Sequence[Value]],
        no: Callable[[], Sequence[Value]],
        likely: bool | None = None,
    ) -> Sequence[Value]:
        """Run one of two pieces of code, and give the values that it made."""
        if condition.known is not None:
            return yes() if condition.known else no()
        labels, after = (self.label(), self.label()), self.label()
        self.branch(condition, *labels, likely)
        outcomes, ends = [], []
        for label, write in zip(labels, (yes, no), strict=True):
            self.place(label)
            outcomes.append(write())
            ends.append(self.here)
            self.jump(after)
        self.place(after)
        return [
            self.assign(
                a.element, a.lanes, f"phi {a.type} [{a.text}, %{ends[0]}], [{b.text}, %{ends[1]}]"
            )
            for a, b in zip(*outcomes, strict=True)
        ]

    @contextlib.contextmanager
    def repeat(self, condition: Callable[[], Value] | None = None) -> Iterator[str]:
        """Loop while the condition holds. Gives the label that leaves the loop."""
        top, after = self.label(), self.label()
        self.place(top)
        if condition:
            self.jump_if(~condition(), after)
        yield after
        self.jump(top)
        self.place(after)

    @contextlib.contextmanager
    def count(self, stop: Value) -> Iterator[Value]:
        counter = self.variable(stop.like(0))
        with self.repeat(lambda: counter.get().compare("ult", stop)):
            index = counter.get()
            counter.set(index + 1)
            yield index

    @contextlib.contextmanager
    def each_lane(self, mask: Value) -> Iterator[Value]:
        """Loop over the lanes of a mask, lowest first, as 64-bit indices."""
        remaining = self.variable(mask)
        with self.repeat(lambda: remaining.get().is_set()):
            lanes = remaining.get()
            remaining.set(lanes & (lanes - 1))
            yield first_lane(lanes).resize(64)


def first_lane(mask: Value) -> Value:
    return mask.intrinsic("cttz", flag=True) & (LANES - 1)
