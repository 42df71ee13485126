"""Cut a kernel into straight runs, and count what one lane does in each."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from gpuwidget.assembly.syntax import Instruction, matrix_sizes
from gpuwidget.ptx.analysis.flow import is_barrier
from gpuwidget.ptx.native.ir import LANES
from gpuwidget.ptx.tracing.sites import Segment

_FLOPS = {
    **dict.fromkeys(("add", "sub", "mul", "div", "rcp", "sqrt", "rsqrt"), 1),
    **dict.fromkeys(("ex2", "lg2", "sin", "cos", "tanh", "libm"), 1),
    **dict.fromkeys(("fma", "mad"), 2),
}
_UNITS = {"f64": "float64", "f32": "float32", "tf32": "tf32", "f16": "float16", "bf16": "bfloat16"}
_ENDS = ("bra", "exit", "trap", "fault")


def cut(instructions: Sequence[Instruction]) -> Iterator[tuple[Instruction, Segment]]:
    """Each segment that does any work, with the instruction before which it is counted."""
    segment = Segment()
    for instruction in instructions:
        if instruction.opcode not in ("label", *_ENDS) or instruction.guard:
            segment.instructions[instruction.line] += 1
            if cost := _flops(instruction):
                segment.flops[instruction.line, cost[0]] += cost[1]
        if instruction.opcode in ("label", *_ENDS) or is_barrier(instruction):
            segment.branch_line = instruction.line
            if segment.instructions:
                yield instruction, segment
            segment = Segment()


def _flops(instruction: Instruction) -> tuple[str, int] | None:
    types = instruction.types
    if instruction.opcode == "wmma" and "mma" in instruction.modifiers and "f" in types[0]:
        # The factors' types stand between the sums', unless they are float16.
        factor = types[1] if len(types) == 4 else "f16"
        unit = f"{_UNITS[factor]} tensor"
        return unit, 2 * math.prod(matrix_sizes(instruction)) // LANES
    if instruction.opcode not in _FLOPS or not types or "f" not in types[-1]:
        return None
    unit = _UNITS[types[-1].removesuffix("x2")]
    return unit, _FLOPS[instruction.opcode] * (2 if types[-1].endswith("x2") else 1)
