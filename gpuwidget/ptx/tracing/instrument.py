"""Rewrite a linked kernel so that it reports to the tracing runtime."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

from gpuwidget.assembly.effects import Effect
from gpuwidget.assembly.syntax import (
    INNER,
    TEXEL,
    TYPE_BITS,
    Address,
    Immediate,
    Instruction,
    Negated,
    Operand,
    Register,
    Special,
    Symbol,
    Unsupported,
    leaves,
    matrix_sizes,
)
from gpuwidget.compiler.returns import AFTER_DESTRUCTORS, RETURN
from gpuwidget.ptx.address_space import SHARED_WINDOW
from gpuwidget.ptx.analysis.accesses import busiest_accesses, neighbours_in
from gpuwidget.ptx.analysis.flow import Flow, is_barrier, member_mask
from gpuwidget.ptx.linker import Program
from gpuwidget.ptx.native.ir import LANES
from gpuwidget.ptx.tracing import segments
from gpuwidget.ptx.tracing.glances import glance
from gpuwidget.ptx.tracing.native.accesses import WIDEST_ACCESS_BYTES
from gpuwidget.ptx.tracing.native.counting import BANK_BYTES
from gpuwidget.ptx.tracing.nonfinite.sightings import Sightings
from gpuwidget.ptx.tracing.origins import Locals, Origins
from gpuwidget.ptx.tracing.probes import probe
from gpuwidget.ptx.tracing.records import SITE_BITS, Probe
from gpuwidget.ptx.tracing.sites import IN_LIBRARY, WINDOWS, Action, Segment, Site, Strength, Use
from gpuwidget.ptx.tracing.uses import Uses, address_of
from gpuwidget.ptx.tracing.validity.linking import AnnotatedProgram
from gpuwidget.ptx.tracing.validity.shading import Shading

_ACTIONS = {"ld": Action.READ, "ldu": Action.READ, "st": Action.WRITE}
_SPACES = ("global", "shared", "shared::cta", "const", "nc", IN_LIBRARY)
_MOST_GLANCES = 48
_WHOLE_WARP = Immediate(0xFFFFFFFF)


class Purpose(NamedTuple):
    checks: bool
    counts: bool
    is_debug_build: bool = False
    follows_tags: bool = False
    """Whether it seeks where NaNs and infinities were made."""
    carries_unset: bool = False
    """Whether unset values stay so as it copies them, even if it does not check."""
    records: bool = False
    """Whether it is a marked build, which the debugger records."""


class Instrumented:
    def __init__(self, program: Program, purpose: Purpose, local_variables: Locals) -> None:
        original = program.instructions
        self.instructions = [probe(Probe.ENTER)]
        self.segments: list[Segment] = []
        self.has_fences = False
        self._original, self._purpose = original, purpose
        self._origins = Origins(original, local_variables)
        self._uses = Uses(original, self._origins)
        self._sightings = Sightings(original, self._origins)
        self._labels = {i.operands[0]: at for at, i in enumerate(original) if i.opcode == "label"}
        self.shading = None
        if isinstance(program, AnnotatedProgram):
            self.shading = Shading(
                program, self._origins, self._is_probed, purpose.is_debug_build, purpose.checks
            )
        self._worth_a_glance = _reads_in_loops(original)
        self._numbers: dict[Site, int] = {}
        self._temporaries = itertools.count()
        ends = dict(segments.cut(original)) if purpose.counts else {}
        for self._position, instruction in enumerate(original):
            self._line = instruction.line
            if instruction in ends:
                is_users = INNER not in instruction.modifiers
                taken = instruction.guard if instruction.guard and is_users else Immediate(1)
                self._probe(Probe.STEP, len(self.segments), condition=taken)
                self.segments.append(ends[instruction])
            self.instructions += self.shading.before[instruction] if self.shading else ()
            self._rewrite(instruction)
            self.instructions += self.shading.after[instruction] if self.shading else ()
        self.sites = [*self._numbers]
        named = (self._origins.of(item).origin for i in original for item in i.sources)
        found = dict.fromkeys([*named, *(site.origin for site in self.sites)])
        self.variables = [origin for origin in found if origin and origin.space in WINDOWS]
        """Those in shared and local memory."""

    def _emit(self, spelling: str, *operands: Operand) -> None:
        self.instructions.append(Instruction(spelling, *operands, line=self._line))

    def _compute(self, spelling: str, bits: int, *sources: Operand | int) -> Register:
        result = self._temporary(bits)
        self._emit(spelling, result, *(Immediate(x) if isinstance(x, int) else x for x in sources))
        return result

    def _temporary(self, bits: int) -> Register:
        return Register(f"traced {next(self._temporaries)}", bits)

    def _probe(self, kind: int, number: int = 0, **operands: Any) -> None:
        self.instructions.append(probe(kind, number, **operands))
        self.instructions[-1].line = self._line

    def _check(self, kind: Probe, number: int = 0, **operands: Any) -> None:
        """A probe that only the search for races and bad barriers needs."""
        if self._purpose.checks:
            self._probe(kind, number, **operands)

    def _site(self, action: Action, **facts: Any) -> int:
        number = self._numbers.setdefault(Site(self._line, action, **facts), len(self._numbers))
        if number >> SITE_BITS:
            raise Unsupported(f"more than {1 << SITE_BITS} kinds of access under inspection")
        return number

    def _rewrite(self, instruction: Instruction) -> None:
        opcode, modifiers = instruction.opcode, instruction.modifiers
        if instruction.has(Effect.FENCE) or {"release", "acq_rel"} & {*modifiers}:
            self.has_fences = True
            self._check(Probe.FENCE, "cta" not in modifiers)
        if instruction.has(Effect.ASYNCHRONOUS):
            self._copy(instruction)
        elif opcode == "wmma" and address_of(instruction):
            self._matrix_access(instruction)
        elif instruction.has(Effect.LOADS | Effect.STORES):
            self._access(instruction)
        elif opcode == "service" and modifiers[0] in ("malloc", "free"):
            self._use_heap(instruction)
        elif is_barrier(instruction):
            self._barrier(instruction)
        else:
            if opcode == "exit":
                self._check(Probe.LEAVE)
            elif opcode == "bra" and self._is_early_return(instruction):
                self._check(Probe.RETURN)
            elif "device_call" in modifiers:
                self._check(Probe.DEVICE_CALL)
            self.instructions.append(instruction)
            if members := member_mask(instruction):
                kind = Probe.SYNC_WARP if instruction.has(Effect.ORDERS_WARP) else Probe.COLLECTIVE
                self._check(kind, self._site(Action.WAIT), values=members)
        if instruction.has(Effect.FENCE) or {"acquire", "acq_rel"} & {*modifiers}:
            self._check(Probe.ACQUIRE, "cta" not in modifiers)

    def _probe_address(
        self,
        address: Address,
        space: str,
        action: Action,
        type_name: str,
        operands: dict[str, Operand] | None = None,
        source: Operand | None = None,
        **facts: Any,
    ) -> Register:
        """The generic address to use instead. `source` is what the address was made from."""
        origin, strides = self._origins.of(source or address.base)
        site = self._site(action, origin=origin, strides=strides, **facts)
        result = self._temporary(64)
        modifiers = f"shared.{type_name}" if space == "shared" else type_name
        self._probe(
            Probe.ACCESS,
            site,
            result=result,
            address=address,
            modifiers=modifiers,
            **operands or {},
        )
        return result

    def _access(self, instruction: Instruction) -> None:
        address, opcode, space = address_of(instruction), instruction.opcode, instruction.space
        modifiers = [word for word in instruction.modifiers if word != IN_LIBRARY]
        if not address or not self._is_probed(instruction):
            self._emit(".".join([opcode, *modifiers]), *instruction.operands)
            return
        action, type_name = _ACTIONS.get(opcode, Action.UPDATE), instruction.types[0]
        count = instruction.vector_size
        facts: dict[str, Any] = {
            "nbytes": TYPE_BITS[type_name] // 8 * count,
            "strength": _strength(instruction),
            "use": self._uses.of(instruction),
            "is_in_library": IN_LIBRARY in instruction.modifiers,
            "is_constant": space == "const",
            "is_texel": TEXEL in modifiers,
        }
        done = self._try_a_glance(instruction, ".".join([opcode, *modifiers]), address, facts)
        values = {"values": instruction.operands[1]} if opcode == "st" else None
        target = self._probe_address(address, space, action, type_name, values, **facts)
        modifiers = [word for word in modifiers if word not in _SPACES]
        if instruction in self._uses.waits and not instruction.observes_others:
            # Otherwise the thread that is to set the flag would never get a turn.
            modifiers.append("volatile")
        place, origin = Address(target), self._origins.of(address.base).origin
        if origin and origin.space == "shared":
            # The engine then looks there first. A refused lane's address wraps back to its own.
            place, modifiers = Address(target, -SHARED_WINDOW), [*modifiers, "shared"]
        operands = (place if item is address else item for item in instruction.operands)
        self._emit(".".join([opcode, *modifiers]), *operands)
        self._sight(instruction, Address(target))
        if done:
            self._emit("label", done)

    def _try_a_glance(
        self, read: Instruction, spelling: str, address: Address, facts: dict[str, Any]
    ) -> Symbol | None:
        """Gives the label that it goes on to if it succeeds, which is to follow the probed read."""
        (origin, strides), purpose = self._origins.of(address.base), self._purpose
        is_plain = facts["strength"] is Strength.PLAIN and read not in self._uses.waits
        if not (read in self._worth_a_glance and is_plain and origin and origin.space == "shared"):
            return None
        # The cost of a narrower read depends on where in its word it starts.
        if facts["nbytes"] < BANK_BYTES or not (purpose.checks or purpose.counts):
            return None
        site = self._site(Action.READ, origin=origin, strides=strides, **facts)
        is_good = self._temporary(1)
        probed, done = (Symbol(f"{is_good.name} {name}") for name in ("probed", "done"))
        self.instructions.append(glance(is_good, read, site, purpose.checks, purpose.counts))
        self.instructions.append(Instruction("bra", probed, line=read.line, guard=Negated(is_good)))
        self._emit(spelling, *read.operands)
        self._emit("bra", done)
        self._emit("label", probed)
        return done

    def _sight(self, instruction: Instruction, place: Address) -> None:
        if self._purpose.checks and self._purpose.is_debug_build:
            self.instructions += self._sightings.after(instruction, place)

    def _is_probed(self, instruction: Instruction) -> bool:
        """Not if it stays in the thread's own memory, or else is the engine's to check."""
        address = address_of(instruction)
        if not address or not instruction.types:
            return False
        origin = self._origins.of(address.base).origin
        if origin and self._origins.is_frame(address.base):
            return not 0 <= address.offset < (origin.nbytes or 0)
        return instruction.space not in ("local", "param")

    def _matrix_access(self, instruction: Instruction) -> None:
        """The lanes meet, as at a shuffle. Each stands for some pieces of the matrix's rows."""
        address, type_name = address_of(instruction), instruction.types[0]
        assert address
        m, n, k = matrix_sizes(instruction)
        shape = {"a": (m, k), "b": (k, n)}.get(instruction.choice("a", "b") or "", (m, n))
        rows, columns = shape if "row" in instruction.modifiers else shape[::-1]
        size = TYPE_BITS[type_name] // 8
        piece = min(WIDEST_ACCESS_BYTES, columns * size)
        per_row = columns * size // piece
        stride = instruction.operands[2] if len(instruction.operands) > 2 else Immediate(columns)
        bits = address.base.bits if isinstance(address.base, Register) else 64
        base = self._compute(f"cvt.u64.u{bits}", 64, address.base)
        action = Action.READ if "load" in instruction.modifiers else Action.WRITE
        self._check(Probe.COLLECTIVE, self._site(Action.WAIT), values=_WHOLE_WARP)
        for first in range(0, rows * per_row, LANES):
            number = self._compute("add.u32", 32, Special("%laneid"), first)
            number = self._compute("rem.u32", 32, number, rows * per_row)
            row = self._compute(
                "mul.lo.u32", 32, self._compute("div.u32", 32, number, per_row), size
            )
            along = self._compute(
                "mul.wide.u32", 64, self._compute("rem.u32", 32, number, per_row), piece
            )
            offset = self._compute("mad.wide.u32", 64, row, stride, along)
            place = Address(self._compute("add.u64", 64, base, offset), address.offset)
            facts = {"nbytes": piece, "is_opaque": True, "use": Use.DATA}
            target = self._probe_address(
                place, instruction.space, action, type_name, None, address.base, **facts
            )
        start = Address(self._compute("sub.u64", 64, target, offset))
        spelling = ".".join(["wmma", *(m for m in instruction.modifiers if m not in _SPACES)])
        self._emit(spelling, *(start if item is address else item for item in instruction.operands))
        self._sight(instruction, start)
        self._check(Probe.COLLECTIVE, self._site(Action.WAIT), values=_WHOLE_WARP)

    def _copy(self, instruction: Instruction) -> None:
        match instruction.operands:
            case Address() as target, Address() as source, Immediate(int(nbytes)) as size, *rest:
                pieces: list[tuple[int, Operand]] = [(nbytes, Immediate(1))]
                if len(rest) > ("L2::cache_hint" in instruction.modifiers):
                    pieces = self._pieces_read(nbytes, rest[0])
                origin = source.base
                for read_bytes, condition in pieces:
                    operands = {"condition": condition}
                    facts = {"nbytes": read_bytes, "use": Use.DATA, "is_async": True}
                    source = Address(
                        self._probe_address(
                            source, "global", Action.READ, "b32", operands, origin, **facts
                        )
                    )
                operands = {"values": source.base}
                generic = self._probe_address(
                    target, "shared", Action.WRITE, "b32", operands, nbytes=nbytes, is_async=True
                )
                shared = Address(self._compute("sub.u64", 64, generic, SHARED_WINDOW))
                self._emit(instruction.spelling, shared, source, size, *rest)
                return
            case (Immediate(int(pending)),):
                self._check(Probe.AWAIT, pending)
            case ():
                self._check(Probe.COMMIT)
                if "wait_all" in instruction.modifiers:
                    self._check(Probe.AWAIT)
        self.instructions.append(instruction)

    def _pieces_read(self, nbytes: int, limit: Operand) -> list[tuple[int, Operand]]:
        """Of a copy that is cut short, only the first byte is checked here."""
        if isinstance(limit, Register) and limit.bits == 1:
            return [(nbytes, Negated(limit))]
        is_short = self._compute(
            "setp.lt.u32", 1, self._compute("sub.u32", 32, limit, 1), nbytes - 1
        )
        return [(nbytes, self._compute("setp.ge.u32", 1, limit, nbytes)), (1, is_short)]

    def _use_heap(self, instruction: Instruction) -> None:
        results, (argument,) = ([*leaves(group)] for group in instruction.operands)
        if instruction.modifiers[0] == "free":
            self._probe(Probe.FREE, self._site(Action.WRITE), address=Address(argument))
        else:
            self._probe(Probe.MALLOC, address=Address(argument), result=results[0])

    def _barrier(self, instruction: Instruction) -> None:
        before = reversed(self._original[: self._position])
        around = (i for i in before if i.guard and self._labels[i.operands[0]] > self._position)
        site = self._site(
            Action.WAIT,
            is_aligned=instruction.opcode == "bar" or "aligned" in instruction.modifiers,
            branch_line=next((branch.line for branch in around), 0),
            position=self._position * self._purpose.is_debug_build,
        )
        self._check(Probe.ARRIVE, site)
        self.instructions.append(instruction)
        self._check(Probe.DEPART)

    def _is_early_return(self, branch: Instruction) -> bool:
        """Whether it is a `return` after which the thread does nothing more."""
        if RETURN not in branch.modifiers:
            return AFTER_DESTRUCTORS in branch.modifiers
        position = self._labels[branch.operands[0]]
        if all(i.opcode == "label" for i in self._original[self._position + 1 : position]):
            return False
        while position > self._position:
            step = self._original[position]
            if step.opcode not in ("label", "mov", "bra") or step.guard:
                return step.opcode == "exit"
            target = self._labels[step.operands[0]] if step.opcode == "bra" else position + 1
            position = target if target > position else 0
        return False


def _reads_in_loops(instructions: list[Instruction]) -> set[Instruction]:
    """The innermost, since each glance lengthens the build."""
    flow = Flow(instructions)
    depths = busiest_accesses(flow, neighbours_in(flow))
    reads = (each for each in depths if depths[each] and each.opcode == "ld")
    return {*itertools.islice(reads, _MOST_GLANCES)}


def _strength(instruction: Instruction) -> Strength:
    if instruction.has(Effect.ATOMIC) or instruction.choice("relaxed", "acquire", "release"):
        return Strength.BLOCK_ATOMIC if "cta" in instruction.modifiers else Strength.ATOMIC
    return Strength.VOLATILE if instruction.choice("volatile", "cv") else Strength.PLAIN
