"""Link a marked build, with probes for its markers and for every store."""

from __future__ import annotations

import re

from gpuwidget.assembly.effects import Effect
from gpuwidget.assembly.syntax import (
    TYPE_BITS,
    Address,
    Instruction,
    Operand,
    PtxFunction,
    Register,
)
from gpuwidget.ptx.linker import Program, _Copy
from gpuwidget.ptx.parsed import ParsedPtx
from gpuwidget.ptx.tracing.instrument import Instrumented
from gpuwidget.ptx.tracing.probes import probe
from gpuwidget.ptx.tracing.recording.records import Mark
from gpuwidget.ptx.tracing.uses import address_of

MARKERS = """
#line 1 "gpuwidget markers"
#define GPUWIDGET_MARKER __host__ __device__ __attribute__((noinline))
static GPUWIDGET_MARKER void gpuwidget_mark_step(int) {}
template <class T> GPUWIDGET_MARKER void gpuwidget_mark_declare(int, T& variable) {}
struct gpuwidget_mark_call {
  GPUWIDGET_MARKER gpuwidget_mark_call(int) {}
  GPUWIDGET_MARKER ~gpuwidget_mark_call() {}
};
"""
"""What a marked source starts with. Taking a variable's address keeps it in memory."""

_MARKER = re.compile(r"gpuwidget_mark_(step|declare|callC|callD)")
_KINDS = {"step": Mark.STEP, "declare": Mark.DECLARE, "callC": Mark.ENTER, "callD": Mark.LEAVE}
_STORES_NOTHING_IF = {"cas": "ne", "max": "ge", "min": "le"}
"""How what an atomic found compares with its operand."""


class MarkedProgram(Program):
    def __init__(self, source: ParsedPtx, kernel: PtxFunction) -> None:
        self.declarers: dict[str, int] = {}
        """The instances of the marker for variables, one for each type, with their numbers."""
        super().__init__(source, kernel)

    def _call(
        self,
        callee: PtxFunction,
        results: list[list[Operand]],
        arguments: list[list[Operand]],
        caller: _Copy,
        at: int,
    ) -> None:
        if not (marker := _MARKER.search(callee.name)):
            super()._call(callee, results, arguments, caller, at)
            return
        kind = _KINDS[marker[1]]
        marked = probe(kind) if kind is Mark.LEAVE else probe(kind, values=arguments[-1][0])
        if kind is Mark.DECLARE:
            (number,), (address,) = arguments
            declarer = self.declarers.setdefault(callee.name, len(self.declarers))
            marked = probe(kind, declarer, values=number, address=Address(address))
        self._emit(marked.spelling, *marked.operands, line=at)


class Recorded(Instrumented):
    def _rewrite(self, instruction: Instruction) -> None:
        if instruction.opcode == "exit":
            self._probe(Mark.EXIT)
        elif instruction.has(Effect.BARRIER):
            self._probe(Mark.BARRIER)
        elif instruction.opcode == "st" and not self._is_probed(instruction):
            nbytes = TYPE_BITS[instruction.types[0]] // 8 * instruction.vector_size
            self._probe(Mark.LOCAL_WRITE, nbytes, address=address_of(instruction))
        super()._rewrite(instruction)
        if instruction.opcode == "atom" and self._is_probed(instruction):
            self._note_failure(instruction)

    def _note_failure(self, atomic: Instruction) -> None:
        (found, _, operand, *_), type_name = atomic.operands, atomic.types[0]
        operation = atomic.choice(*_STORES_NOTHING_IF)
        if operation and isinstance(found, Register) and found.bits <= 64 and found != operand:
            test = f"setp.{_STORES_NOTHING_IF[operation]}.{type_name}"
            self._probe(Mark.UNCHANGED, condition=self._compute(test, 1, found, operand))
