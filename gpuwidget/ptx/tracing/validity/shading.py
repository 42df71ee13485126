"""The instructions that go before and after each of a kernel's, to follow its unset values."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Callable, Iterable, Sequence

from gpuwidget.assembly.effects import Effect
from gpuwidget.assembly.syntax import (
    INNER,
    TYPE_BITS,
    Address,
    Group,
    Immediate,
    Instruction,
    Operand,
    Register,
    Special,
    leaves,
)
from gpuwidget.ptx.analysis.flow import Flow, is_barrier, member_mask
from gpuwidget.ptx.tracing.nonfinite import fragments
from gpuwidget.ptx.tracing.origins import Origins
from gpuwidget.ptx.tracing.sites import IN_LIBRARY, WINDOWS
from gpuwidget.ptx.tracing.uses import address_of
from gpuwidget.ptx.tracing.validity import copies, steps
from gpuwidget.ptx.tracing.validity.aftermath import Aftermaths
from gpuwidget.ptx.tracing.validity.arithmetic import CLEAN, Arithmetic, Validity, type_of
from gpuwidget.ptx.tracing.validity.linking import AnnotatedProgram
from gpuwidget.ptx.tracing.validity.records import FIRST_TAG, Manner, Place, Role, Step

# It tells the engine that a result differs from lane to lane.
_LANE = Special("%laneid")
_STRETCH = Register("last stretch", 32)


class Shading:
    def __init__(
        self,
        program: AnnotatedProgram,
        origins: Origins,
        is_probed: Callable[[Instruction], bool],
        is_debug_build: bool,
        reports: bool,
    ) -> None:
        """Unless it `reports` uses, it only carries unset values from memory to memory."""
        original = program.instructions
        self._program, self._origins, self._is_probed = program, origins, is_probed
        self._reports, self._original = reports, original
        flow = Flow(original)
        # The optimiser leaves registers unset where it knows that their values do not matter.
        unwritten = flow.unpack(flow.blocks[0].live_in * is_debug_build)
        self._undefined = [each for each in unwritten if each not in program.parameters]
        self._suspects = self._find_suspects()
        self._code = Arithmetic(self._suspects)
        self._numbers: dict[Place, int] = {}
        self._aftermaths = Aftermaths(flow)
        self.stretches = self._aftermaths.count
        self.collectives: list[tuple[Place, int]] = []
        """Each with its aftermath."""
        self._is_meeting = reports and bool(self._aftermaths.of)
        groups = copies.plain_copies(original, origins, program.cell_loads)
        self._copies = {store: group for group in groups for store in group}
        self._merges = {*copies.copying_loops(original), *copies.bit_field_stores(original)}
        self._printed = {*copies.printed(original, origins)}
        self.before: dict[Instruction, list[Instruction]] = {}
        self.after: dict[Instruction, list[Instruction]] = {}
        for instruction in original:
            self._code.line = instruction.line
            self._code.emitted = self.before[instruction] = []
            self.after[instruction] = []
            self._prepare(instruction)
            self._follow(instruction)
        self.places = [*self._numbers]
        self._prune()

    def _find_suspects(self) -> set[Register]:
        program = self._program
        readers: dict[Operand, list[Register]] = collections.defaultdict(list)
        pooled = [x for i in self._original if _pools(i) for x in i.writes]
        waiting = [*self._undefined]
        for each in self._original:
            # Lanes may meet at different instructions.
            results = pooled if _pools(each) else each.writes
            for register in each.reads:
                readers[register] += results
            if each.guard and each in program.doubts:
                readers[next(leaves(each.guard))].append(program.doubts[each])
            if each in program.results:
                readers[program.results[each]] += results
            if each.opcode == "shfl" or (address_of(each) and each.space not in ("param", "const")):
                waiting += results
        found: set[Register] = set()
        while waiting:
            found.add(register := waiting.pop())
            waiting += readers.pop(register, ())
        return found

    def _prune(self) -> None:
        """Drop the work on shadows and tags that nothing looks at."""
        lists = [*self.before.values(), *self.after.values()]
        writers, waiting = collections.defaultdict(list), []
        for instruction in itertools.chain(*lists):
            if member_mask(instruction) or not instruction.writes:
                waiting.append(instruction)
            for register in instruction.writes:
                writers[register].append(instruction)
        needed = {*waiting}
        while waiting:
            for register in waiting.pop().reads:
                found = writers.pop(register, [])
                needed.update(found)
                waiting += found
        for each in lists:
            each[:] = filter(needed.__contains__, each)

    def _place(self, place: Place) -> int:
        return self._numbers.setdefault(place, len(self._numbers))

    def _step(
        self,
        step: Step,
        number: int = 0,
        *,
        nbytes: int = 0,
        results: Operand = steps.NOTHING,
        is_probed: bool = False,
        is_shared: bool = False,
        sign: str = "u",
        **rows: Operand,
    ) -> None:
        manner = Manner.PROBED * is_probed | Manner.SHARED * is_shared
        if step is Step.REMEMBER and rows["tags"] == rows["misuses"] == CLEAN:
            rows, manner = {"addresses": rows["addresses"]}, manner | Manner.CLEAN
        operands = Group(tuple(rows.get(name, steps.NOTHING) for name in steps.ROWS))
        self._code.emit(
            f"validity.{sign}", results, operands, step, number, nbytes, int(manner), _LANE
        )

    def _use(self, role: Role, tag: Operand) -> None:
        if self._reports and tag != CLEAN:
            self._step(Step.USE, self._place(Place(role, self._code.line)), misuses=tag)

    def _then(self, instruction: Instruction) -> None:
        """What is written from now on comes after the instruction."""
        self._code.emitted = self.after[instruction]

    def _prepare(self, instruction: Instruction) -> None:
        code, program = self._code, self._program
        if instruction is self._original[0]:
            self._step(Step.ENTER)
        for prefix in program.entries.get(instruction, ()):
            for register in self._undefined:
                if _split(register)[0] == prefix:
                    tag = Immediate(FIRST_TAG - self._place(self._place_of(register)))
                    code.give([register], [Validity(Immediate(-1), tag)])
        for function, (variable, line) in program.folded.get(instruction, ()):
            place = Place(Role.REGISTER, line, function=function, variable=variable)
            self._use(Role.REGISTER, Immediate(FIRST_TAG - self._place(place)))
        if instruction in program.calls:
            code.emit("mov.b32", program.calls[instruction], 0)
        if self._is_meeting and instruction in self._aftermaths.stretches:
            code.emit("mov.b32", _STRETCH, self._aftermaths.stretches[instruction])

    def _place_of(self, register: Register) -> Place:
        """Its line is that of the first instruction that does more than move it."""
        copied, line = [register], 0
        for each in self._original * 2:
            if any(source in copied for source in each.reads):
                if each.opcode == "mov":
                    copied += (result for result in each.writes if result not in copied)
                else:
                    line = line or each.line
        prefix = _split(register)[0]
        names = (name for owner, name in map(_split, copied) if owner == prefix)
        function = self._program.functions[prefix]
        return Place(Role.REGISTER, line, function=function, registers=tuple(names))

    def _follow(self, instruction: Instruction) -> None:
        code, opcode = self._code, instruction.opcode
        if opcode == "bra":
            self._decide(instruction, code.tag(instruction.guard or CLEAN))
        elif opcode == "ballot":
            self._use(Role.BRANCH, code.tag(*instruction.sources))
        elif opcode == "exit" and self._is_meeting:
            self._step(Step.LEAVE, tags=_STRETCH)
        elif is_barrier(instruction) and self._is_meeting:
            self._step(Step.WAIT, 1)
            self._then(instruction)
            self._step(Step.WAIT, 0)
        elif members := member_mask(instruction):
            self._meet(instruction, members)
        elif instruction.has(Effect.ASYNCHRONOUS):
            self._copy(instruction)
        elif (address := address_of(instruction)) and instruction.types:
            self._access(instruction, address)
        elif opcode == "wmma":
            self._multiply(instruction)
        elif opcode == "deal":
            self._deal(instruction)
        elif opcode == "service":
            self._use(Role.CALL, code.tag(*instruction.sources))
            code.give(instruction.writes, [Validity()] * len(instruction.writes))
        elif instruction.writes:
            self._compute(instruction)

    def _decide(self, branch: Instruction, tag: Operand) -> None:
        """A header's function may branch on a value whose result the caller then drops."""
        if tag == CLEAN or IN_LIBRARY in branch.modifiers:
            return
        if doubt := self._program.doubts.get(branch):
            self._code.emit("max.u32", doubt, doubt, tag)
        else:
            self._use(Role.BRANCH, tag)

    def _compute(self, instruction: Instruction) -> None:
        code, results = self._code, instruction.writes
        validities = code.follow(instruction)
        if (doubt := self._program.results.get(instruction)) in self._suspects and doubt:
            validities = [
                code.joined(each, code.smeared(doubt, result.bits), result.bits)
                for each, result in zip(validities, results, strict=True)
            ]
        code.give(results, validities)
        if nbytes := self._program.frames.get(instruction):
            self._then(instruction)
            start = code.compute("cvta.local.u64", 64, results[0])
            self._step(Step.FORGET, nbytes=nbytes, addresses=start)

    # Collectives

    def _meet(self, instruction: Instruction, members: Operand) -> None:
        """Lanes may meet from two branches, so all of one kind have the same companions."""
        code, results, value = self._code, instruction.writes, instruction.sources[0]
        validities = [Validity()] * len(results)
        if instruction.opcode == "shfl":
            validities = self._shuffle(instruction, members)
        elif results and results[0] in self._suspects:
            tag = code.compute("redux.sync.max.u32", 32, code.tag(value, members), members)
            validities = [code.smeared(tag, result.bits) for result in results]
            if "ballot" in instruction.modifiers:
                shadow = code.compute(instruction.spelling, 32, code.shadow(value), members)
                validities = [code.exact(shadow, tag, 32)]
        self._then(instruction)
        if self._is_meeting and instruction in self._aftermaths.of:
            role = Role.SYNC_WARP if instruction.has(Effect.ORDERS_WARP) else Role.COLLECTIVE
            role = Role.WHOLE_WARP if INNER in instruction.modifiers else role
            self._step(Step.MEET, len(self.collectives), tags=members)
            self.collectives.append((Place(role, code.line), self._aftermaths.of[instruction]))
        code.give(results, validities)

    def _shuffle(self, instruction: Instruction, members: Operand) -> list[Validity]:
        code, (value, *rest) = self._code, instruction.sources
        sent = code.compute("pack", 32, *code.of(value), _LANE)
        received = code.compute(instruction.spelling, 32, sent, *rest)
        arrived = Validity(code.temporary(32), code.temporary(32))
        number = self._place(Place(Role.SHUFFLE, code.line))
        self._step(Step.RECEIVE, number, results=Group(arrived), tags=received, misuses=members)
        steering = code.tag(*rest)
        return [
            code.joined(
                arrived if x.bits > 1 else Validity(), code.smeared(steering, x.bits), x.bits
            )
            for x in instruction.writes
        ]

    def _deal(self, instruction: Instruction) -> None:
        code, (results, words, order) = self._code, instruction.operands
        bits = TYPE_BITS[instruction.types[0]]
        shadows, tags = (tuple(code.temporary(n) for _ in leaves(results)) for n in (bits, 32))
        code.emit(instruction.spelling, Group(shadows), code.shadow(words), order)
        code.emit("deal.b32", Group(tags), Group(tuple(map(code.tag, leaves(words)))), order)
        code.give([*leaves(results)], [*map(Validity, shadows, tags)])

    def _multiply(self, instruction: Instruction) -> None:
        code, results = self._code, instruction.writes
        validities = [Validity(code.temporary(x.bits), code.temporary(32)) for x in results]
        factors = ([code.of(word) for word in leaves(each)] for each in instruction.sources)
        spelling = ".".join(["spread", *instruction.modifiers])
        code.emit(spelling, _grouped(validities), *map(_grouped, factors), _LANE)
        code.give(results, validities)

    # Memory

    def _generic(self, address: Address, space: str) -> Register:
        code = self._code
        bits = address.base.bits if isinstance(address.base, Register) else 64
        place = code.compute("mov.u64" if bits == 64 else f"cvt.u64.u{bits}", 64, address.base)
        place = code.compute("add.u64", 64, place, address.offset)
        return code.compute(f"cvta.{space}.u64", 64, place) if space in WINDOWS else place

    def _check_address(self, instruction: Instruction, address: Address) -> Operand:
        """Gives the tag of an address that is not judged here, and so spoils what is read."""
        code, tag = self._code, self._code.tag(address)
        origin = self._origins.of(address.base).origin
        is_inner = instruction.opcode in ("ld", "ldu") or (origin and origin.space == "local")
        if IN_LIBRARY in instruction.modifiers or (
            instruction in self._program.doubts and is_inner
        ):
            return tag if tag == CLEAN else code.compute("mov.b32", 32, tag)
        self._use(Role.ADDRESS, tag)
        return CLEAN

    def _memory_place(self, role: Role, address: Address, nbytes: int) -> int:
        return self._place(
            Place(role, self._code.line, self._origins.of(address.base).origin, nbytes)
        )

    def _access(self, instruction: Instruction, address: Address) -> None:
        code, opcode, type_name = self._code, instruction.opcode, instruction.types[0]
        spoiler = self._check_address(instruction, address)
        if instruction.space in ("param", "const"):
            code.give(
                instruction.writes, [code.smeared(spoiler, x.bits) for x in instruction.writes]
            )
            return
        start, nbytes = self._generic(address, instruction.space), TYPE_BITS[type_name] // 8
        if opcode == "wmma":
            self._transfer_matrix(instruction, address, start)
            return
        self._then(instruction)
        if instruction.has(Effect.ATOMIC):
            self._update(instruction, address, start, nbytes)
            return
        values = [*leaves(instruction.operands[1 if opcode == "st" else 0])]
        places = [code.compute("add.u64", 64, start, at * nbytes) for at in range(len(values))]
        is_probed = self._is_probed(instruction)
        if opcode == "st":
            misuse = self._misuse(instruction, values, nbytes)
            for place, value in zip(places, values, strict=True):
                self._remember(address, place, nbytes, code.of(value), misuse, is_probed)
            return
        sign = "s" if type_name[0] == "s" else "u"
        for place, value in zip(places, values, strict=True):
            if isinstance(value, Register):
                found = self._recall(address, place, nbytes, value.bits, is_probed, sign)
                spoiled = code.smeared(spoiler, value.bits)
                code.give([value], [code.joined(found, spoiled, value.bits)])

    def _misuse(self, store: Instruction, values: Sequence[Operand], nbytes: int) -> Operand:
        """The tag to report, should the store go to global memory."""
        code = self._code
        if store in self._merges or not self._reports:
            return CLEAN
        tag = code.earliest(*(code.exact(*code.of(x), 8 * nbytes).tag for x in values))
        if store in self._printed:
            self._use(Role.CALL, tag)
        if not (group := self._copies.get(store)):
            return tag
        if store is not group[-1]:
            return CLEAN
        # An object may have padding or spare members, so its copy counts if none of it is set.
        pieces = [(x, TYPE_BITS[each.types[0]]) for each in group for x in leaves(each.operands[1])]
        tag = code.tag(*(value for value, _ in pieces))
        for value, bits in pieces:
            tag = code.compute(f"whole.{type_of(bits)}", 32, code.shadow(value), tag)
        return tag

    def _recall(
        self,
        address: Address,
        place: Operand,
        nbytes: int,
        bits: int,
        is_probed: bool = False,
        sign: str = "u",
    ) -> Validity:
        found = Validity(self._code.temporary(bits), self._code.temporary(32))
        number = self._memory_place(Role.READ, address, nbytes)
        origin = self._origins.of(address.base).origin
        self._step(
            Step.RECALL,
            number,
            nbytes=nbytes,
            results=Group(found),
            is_probed=is_probed,
            is_shared=bool(origin and origin.space == "shared"),
            sign=sign,
            addresses=place,
        )
        return found

    def _remember(
        self,
        address: Address,
        place: Operand,
        nbytes: int,
        validity: Validity,
        misuse: Operand = CLEAN,
        is_probed: bool = False,
    ) -> None:
        self._step(
            Step.REMEMBER,
            self._memory_place(Role.STORE, address, nbytes),
            nbytes=nbytes,
            is_probed=is_probed,
            addresses=place,
            shadows=validity.shadow,
            tags=validity.tag,
            misuses=misuse if self._reports else CLEAN,
        )

    def _update(self, atomic: Instruction, address: Address, start: Register, nbytes: int) -> None:
        code, operands = self._code, atomic.sources[1:]
        old = self._recall(address, start, nbytes, 8 * nbytes, is_probed=True)
        if "exch" in atomic.modifiers:
            new = code.of(operands[0])
            self._remember(address, start, nbytes, new, new.tag, is_probed=True)
        else:
            self._use(Role.UPDATE, code.earliest(old.tag, code.tag(*operands)))
            self._remember(address, start, nbytes, old := Validity(), is_probed=True)
        code.give(atomic.writes, [old] * len(atomic.writes))

    def _copy(self, instruction: Instruction) -> None:
        code = self._code
        match instruction.operands:
            case Address() as target, Address() as source, Immediate(int(nbytes)), *rest:
                self._use(Role.ADDRESS, code.tag(target, source))
                self._then(instruction)
                read: Operand = Immediate(nbytes)
                if len(rest) > ("L2::cache_hint" in instruction.modifiers):
                    read = rest[0]
                if isinstance(read, Register) and read.bits == 1:
                    read = code.compute("selp.u32", 32, 0, nbytes, read)
                starts = self._generic(source, "global"), self._generic(target, "shared")
                for offset in range(0, nbytes, 4):
                    first, second = (code.compute("add.u64", 64, x, offset) for x in starts)
                    # What is not read is filled with zeros, and a null address counts as set.
                    is_read = code.compute("setp.ge.u32", 1, read, offset + 4)
                    first = code.compute("selp.b64", 64, first, 0, is_read)
                    self._remember(target, second, 4, self._recall(source, first, 4, 32))

    def _transfer_matrix(self, instruction: Instruction, address: Address, start: Register) -> None:
        code, element_bits = self._code, TYPE_BITS[instruction.types[0]]
        word_bits, is_load = max(32, element_bits), bool(instruction.writes)
        # The elements in a word of a factor are neighbours in memory.
        bits = word_bits if instruction.choice("a", "b") else element_bits
        offsets = [*fragments.offsets(instruction, code.compute)][:: bits // element_bits]
        places = iter([code.compute("add.u64", 64, start, offset) for offset in offsets])
        self._then(instruction)
        for word in leaves(instruction.operands[0 if is_load else 1]):
            parts = [*itertools.islice(places, word_bits // bits)]
            if is_load:
                found = [self._recall(address, place, bits // 8, bits) for place in parts]
                shadows, tags = zip(*found, strict=True)
                shadow = code.compute(f"mov.b{word_bits}", word_bits, Group(shadows))
                code.give([word], [Validity(shadow, code.earliest(*tags))])
                continue
            for at, place in enumerate(parts):
                shadow = code.compute(f"shr.b{word_bits}", word_bits, code.shadow(word), at * bits)
                part = code.exact(shadow, code.tag(word), bits)
                self._remember(address, place, bits // 8, part, part.tag)


def _pools(instruction: Instruction) -> bool:
    """Whether its result comes from all the lanes that take part."""
    return instruction.has(Effect.MASKED) and instruction.opcode != "shfl"


def _split(register: Register) -> tuple[str, str]:
    """The prefix of its function's copy, and its name in that function."""
    prefix, colon, name = register.name.rpartition(":")
    return prefix + colon, name


def _grouped(validities: Iterable[Validity]) -> Group:
    return Group(tuple(map(Group, validities)))
