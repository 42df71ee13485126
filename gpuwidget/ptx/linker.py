"""Join a kernel and all that it calls into one list of instructions, without calls or names.

Functions are inlined, and their parameters become registers. One that is recursive, or too large
to copy, appears once, and its callers branch to it and keep their state on each thread's stack.
Either way a barrier or a polling loop in a callee is no different from one in the kernel.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from gpuwidget.assembly.maths import instruction_for
from gpuwidget.assembly.syntax import (
    TYPE_BITS,
    Address,
    Group,
    Immediate,
    Instruction,
    Negated,
    Operand,
    Placed,
    PtxFunction,
    PtxVariable,
    Register,
    Symbol,
    Unsupported,
    align,
    leaves,
)
from gpuwidget.ptx.calls import CallGraph, parse_call
from gpuwidget.ptx.native.records import RESERVED_SHARED_BYTES
from gpuwidget.ptx.parsed import ParsedPtx
from gpuwidget.ptx.rewrites import expand
from gpuwidget.ptx.rewrites.device_calls import is_device_call, write_device_call
from gpuwidget.ptx.rewrites.writer import Writer
from gpuwidget.ptx.stack import STACK_POINTER, Routine, connect

SERVICES = ("vprintf", "__assertfail", "malloc", "free")
MAX_INSTRUCTIONS = 200_000
_CELL_BYTES = 4
_MOST_FAMILIES = 4


@dataclass
class _Copy:
    """One copy of a function's body."""

    prefix: str
    frame_end: int
    places: dict[str, Placed] = field(default_factory=dict)
    cells: dict[str, list[Register]] = field(default_factory=dict)
    """The registers that stand for each parameter."""
    family: str = ""
    """Names its own copies of the recursive functions, if it has any."""

    def register(self, name: str, bits: int) -> Register:
        return Register(self.prefix + name, bits)

    def declare_cells(self, variable: PtxVariable) -> list[Register]:
        bits = 8 * (_CELL_BYTES if variable.is_array else variable.nbytes)
        count = -(-8 * variable.nbytes // bits)
        cells = [self.register(f"{variable.name}[{index}]", bits) for index in range(count)]
        return self.cells.setdefault(variable.name, cells)

    def declare_local(self, variable: PtxVariable) -> None:
        start = align(self.frame_end, max(variable.alignment, _CELL_BYTES))
        self.frame_end = start + align(variable.nbytes, _CELL_BYTES)
        self.places[variable.name] = Placed("local", variable.name, start, self.frame_end - start)


class Program:
    """A kernel, ready for analysis."""

    def __init__(self, source: ParsedPtx, kernel: PtxFunction) -> None:
        self._source = source
        self._calls = CallGraph(source, kernel)
        self._numbers = itertools.count()
        self._shared: dict[tuple[str, str], Placed] = {}
        self.variables: list[str] = []
        """The global and constant variables that the kernel names."""
        self.kernels: list[str] = []
        """Those that it names, and so may launch."""
        self.static_shared_bytes = 0
        self.dynamic_shared_start = RESERVED_SHARED_BYTES
        self._place_shared_variables()

        self._routines: dict[str, Routine] = {}
        self._unwritten: list[tuple[Routine, PtxFunction, _Copy]] = []
        self._families = 0
        self._routine = main = Routine(kernel.name)
        top = _Copy("", 0, {placed.name: placed for placed in kernel.parameter_layout()})
        self._copy_body(kernel, top, line=0)
        self._emit("exit")
        while self._unwritten:
            self._routine, function, copy = self._unwritten.pop(0)
            self._copy_body(function, copy, line=0)

        self.has_stack = bool(self._routines)
        self.local_bytes = align(main.frame_bytes, 16)
        """Without the stack."""
        self.instructions = connect(main, [*self._routines.values()])

    def _place_shared_variables(self) -> None:
        used: dict[tuple[str, str], PtxVariable] = {}
        for function in self._calls.functions:
            body = self._source.body(function)
            for name in self._calls.symbols[function.name]:
                variable = body.variables.get(name) or self._source.variable(name)
                if variable and variable.space == "shared":
                    used[function.name if name in body.variables else "", name] = variable
        end = RESERVED_SHARED_BYTES
        for key, variable in used.items():
            if variable.nbytes:
                start = align(end, variable.alignment)
                self._shared[key] = Placed("shared", variable.name, start, variable.nbytes)
                end = start + variable.nbytes
        self.static_shared_bytes = end - RESERVED_SHARED_BYTES
        dynamic = {key: variable for key, variable in used.items() if not variable.nbytes}
        self.dynamic_shared_start = align(end, max([16, *(v.alignment for v in dynamic.values())]))
        for key, variable in dynamic.items():
            self._shared[key] = Placed("shared", variable.name, self.dynamic_shared_start, None)

    def _routine_for(self, function: PtxFunction, family: str) -> Routine:
        is_recursive = function.name in self._calls.recursive
        family = family if is_recursive else ""
        if (name := family + function.name) not in self._routines:
            copy = _Copy(f"{name}:", 0, family=family)
            results, parameters = (
                [cell for variable in variables for cell in copy.declare_cells(variable)]
                for variables in (function.results, function.parameters)
            )
            self._routines[name] = Routine(name, parameters, results, is_recursive)
            self._unwritten.append((self._routines[name], function, copy))
        return self._routines[name]

    def _emit(
        self,
        spelling: str,
        *operands: Operand,
        line: int = 0,
        guard: Register | Negated | None = None,
    ) -> None:
        if len(self._routine.instructions) > MAX_INSTRUCTIONS:
            raise Unsupported(f"more than {MAX_INSTRUCTIONS} instructions")
        self._routine.instructions.append(Instruction(spelling, *operands, line=line, guard=guard))

    def _temporary(self, bits: int) -> Register:
        return Register(f"temporary{next(self._numbers)}", bits)

    def _label(self) -> Symbol:
        return Symbol(f"label {next(self._numbers)}")

    def _copy_body(self, function: PtxFunction, copy: _Copy, line: int) -> None:
        body = self._source.body(function)
        for variable in body.variables.values():
            if variable.space == "param":
                copy.declare_cells(variable)
            elif variable.space == "local":
                copy.declare_local(variable)
        if not function.is_kernel:
            for variable in (*function.results, *function.parameters):
                copy.declare_cells(variable)
            self._spill_addressed_parameters(function, copy)
        self._routine.frame_bytes = max(self._routine.frame_bytes, copy.frame_end)

        end = self._label()
        for original in body.instructions:
            at, guard = original.line or line, original.guard
            if guard:
                renamed = self._resolve(guard, function, copy, at)
                assert isinstance(renamed, Register | Negated)
                guard = renamed
            if original.opcode in ("label", "bra", "ret"):
                names = [copy.prefix + s.name for s in original.operands if isinstance(s, Symbol)]
                spelling = "bra" if original.opcode == "ret" else original.spelling
                self._emit(spelling, *[*map(Symbol, names)] or [end], line=at, guard=guard)
            elif guard:
                skip = self._label()
                opposite = guard.predicate if isinstance(guard, Negated) else Negated(guard)
                self._emit("bra", skip, line=at, guard=opposite)
                self._copy_instruction(original, function, copy, at)
                self._emit("label", skip)
            else:
                self._copy_instruction(original, function, copy, at)
        self._emit("label", end)

    def _spill_addressed_parameters(self, function: PtxFunction, copy: _Copy) -> None:
        """Taking a parameter's address gives the address of a copy in local memory."""
        instructions = self._source.body(function).instructions
        moved = {i.operands[-1] for i in instructions if i.opcode == "mov"}
        for parameter in function.parameters:
            if Symbol(parameter.name) in moved:
                copy.declare_local(parameter)
                for index, cell in enumerate(copy.cells[parameter.name]):
                    base = self._resolve(Symbol(parameter.name), function, copy, 0)
                    self._emit(f"st.local.b{cell.bits}", Address(base, index * _CELL_BYTES), cell)

    def _copy_instruction(
        self, original: Instruction, within: PtxFunction, copy: _Copy, at: int
    ) -> None:
        if original.opcode == "call":
            self._copy_call(original, within, copy, at)
            return
        spelling, operands = original.spelling, original.operands
        if original.space == "param" and original.opcode in ("ld", "st"):
            data, address = operands[:2] if original.opcode == "ld" else operands[1::-1]
            base = address.base if isinstance(address, Address) else None
            if (
                isinstance(address, Address)
                and isinstance(base, Symbol)
                and base.name in copy.cells
            ):
                values = leaves(self._resolve(data, within, copy, at))
                self._access_cells(original, copy.cells[base.name], address.offset, values, at)
                return
            if not within.is_kernel:
                spelling = spelling.replace(".param", ".local")
        resolved = [self._resolve(operand, within, copy, at) for operand in operands]
        instruction = Instruction(spelling, *resolved, line=at)
        self._routine.instructions += expand(instruction, self._numbers)

    def _access_cells(
        self,
        access: Instruction,
        cells: list[Register],
        offset: int,
        data: Iterator[Operand],
        at: int,
    ) -> None:
        (type_name,) = access.types
        bits, cell_bits, is_load = TYPE_BITS[type_name], cells[0].bits, access.opcode == "ld"
        for number, value in enumerate(data):
            index, position = divmod(8 * offset + number * bits, cell_bits)
            used = cells[index : index + max(1, bits // cell_bits)]
            if len(used) * cell_bits < position + bits:
                raise Unsupported("an access outside a function's parameter", at)
            whole = used[0] if len(used) == 1 else Group(tuple(used))
            if bits >= cell_bits and not (is_load and type_name[0] == "s"):
                moved = (value, whole) if is_load else (whole, value)
                self._emit(f"mov.{type_name if 'f' in type_name else f'b{bits}'}", *moved, line=at)
            elif bits == 64:
                self._emit("mov.b64", value, whole, line=at)
            elif is_load:
                part, kind = self._temporary(cell_bits), "s" if type_name[0] == "s" else "u"
                self._emit(f"shr.b{cell_bits}", part, whole, Immediate(position), line=at)
                self._emit(f"cvt.{kind}{bits}.{kind}{bits}", value, part, line=at)
            else:
                field_ = Immediate(position), Immediate(bits)
                self._emit(f"bfi.b{cell_bits}", whole, value, whole, *field_, line=at)

    def _copy_call(
        self, instruction: Instruction, within: PtxFunction, copy: _Copy, at: int
    ) -> None:
        call = parse_call(instruction)
        results, arguments = (
            [self._argument_cells(item, within, copy, at) for item in items]
            for items in (call.results, call.arguments)
        )
        if isinstance(call.target, Symbol):
            self._call(self._source.functions[call.target.name], results, arguments, copy, at)
            return
        pointer, done = self._resolve(call.target, within, copy, at), self._label()
        for callee in self._calls.targets(instruction, within):
            matches, other = self._temporary(1), self._label()
            address = Immediate(self._source.function_address(callee.name))
            self._emit("setp.eq.u64", matches, pointer, address, line=at)
            self._emit("bra", other, line=at, guard=Negated(matches))
            self._call(callee, results, arguments, copy, at)
            self._emit("bra", done, line=at)
            self._emit("label", other)
        self._emit("fault.bad_call", line=at)
        self._emit("label", done)

    def _starts_family(self, callee: PtxFunction, caller: _Copy) -> bool:
        """A virtual function often only seems recursive, and inlined its values stay uniform.

        Its deeper calls need routines of their own: a shared one could return to another caller.
        """
        is_outermost = self._routine.name not in self._routines and not caller.family
        has_room = self._families < _MOST_FAMILIES
        return is_outermost and has_room and callee.name in self._calls.may_be_plain

    def _argument_cells(
        self, item: Operand, within: PtxFunction, copy: _Copy, at: int
    ) -> list[Operand]:
        if isinstance(item, Symbol) and item.name in copy.cells:
            return [*copy.cells[item.name]]
        return [self._resolve(item, within, copy, at)]

    def _call(
        self,
        callee: PtxFunction,
        results: list[list[Operand]],
        arguments: list[list[Operand]],
        caller: _Copy,
        at: int,
    ) -> None:
        outputs, inputs = (Group(tuple(itertools.chain(*x))) for x in (results, arguments))
        starts_family = self._starts_family(callee, caller)
        self._families += starts_family
        if callee.name in self._calls.outlined and not starts_family:
            routine = self._routine_for(callee, caller.family)
            self._emit("call", outputs, Symbol(routine.name), inputs, line=at)
        elif callee.text is not None:
            prefix = f"{next(self._numbers)}:"
            copy = _Copy(
                prefix, caller.frame_end, family=prefix if starts_family else caller.family
            )
            formal = [cell for p in callee.parameters for cell in copy.declare_cells(p)]
            for cell, value in zip(formal, inputs.items, strict=False):
                self._emit(f"mov.b{cell.bits}", cell, value, line=at)
            self._copy_body(callee, copy, at)
            formal = [cell for result in callee.results for cell in copy.cells[result.name]]
            for cell, value in zip(formal, outputs.items, strict=False):
                self._emit(f"mov.b{cell.bits}", value, cell, line=at)
        elif callee.name in SERVICES:
            self._emit(f"service.{callee.name.lstrip('_')}", outputs, inputs, line=at)
        elif spelling := instruction_for(callee.name):
            self._emit(spelling, *outputs.items, *inputs.items, line=at)
        elif is_device_call(callee.name):
            code = Writer(at, self._numbers)
            write_device_call(callee.name, outputs.items, inputs.items, code)
            self._routine.instructions += code.instructions
        else:
            raise Unsupported(f"a call to the external function `{callee.name}`", at)

    def _resolve(self, operand: Operand, within: PtxFunction, copy: _Copy, at: int) -> Operand:
        match operand:
            case Register(name, bits):
                return copy.register(name, bits)
            case Negated(predicate):
                return Negated(copy.register(*predicate))
            case Group(items):
                return Group(tuple(self._resolve(item, within, copy, at) for item in items))
            case Address(base, offset):
                return Address(self._resolve(base, within, copy, at), offset)
            case Symbol(name, offset):
                return self._locate(name, offset, within, copy, at)
        return operand

    def _locate(self, name: str, offset: int, within: PtxFunction, copy: _Copy, at: int) -> Operand:
        shared = self._shared.get((within.name, name)) or self._shared.get(("", name))
        place = copy.places.get(name) or shared
        if place and place.space == "local" and self._routine.name in self._routines:
            address = self._temporary(64)
            self._emit("add.u64", address, STACK_POINTER, Immediate(place.start + offset), line=at)
            return address
        if place:
            return Placed(place.space, name, place.start, place.nbytes, offset)
        if function := self._source.functions.get(name):
            self.kernels += [name] * (function.is_kernel and name not in self.kernels)
            return Immediate(self._source.function_address(name))
        variable = self._source.variable(name)
        if variable is None or variable.is_extern:
            raise Unsupported(f"the undefined symbol `{name}`", at)
        if name not in self.variables:
            self.variables.append(name)
        return Placed("global", name, self.variables.index(name), variable.nbytes, offset)
