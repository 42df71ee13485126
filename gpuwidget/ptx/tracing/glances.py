"""The pseudo-instruction ``glance``: a probe's work on a plain read of shared memory, with no call.

It succeeds where the lanes' addresses are regular and in bounds, cost what the site's last request
did, and can race with nothing yet. The read can then go ahead as it was written.
"""

from __future__ import annotations

from gpuwidget.assembly.syntax import TYPE_BITS, Address, Immediate, Instruction, Operand, Register
from gpuwidget.ptx.address_space import SHARED_WINDOW
from gpuwidget.ptx.analysis.linear import Linear
from gpuwidget.ptx.instructions.table import lowers
from gpuwidget.ptx.lowering.context import Context
from gpuwidget.ptx.lowering.places import all_of
from gpuwidget.ptx.lowering.rows import footprint
from gpuwidget.ptx.native.translation import fits
from gpuwidget.ptx.tracing.native import counting, quiet_reads
from gpuwidget.ptx.tracing.probes import trace_of
from gpuwidget.ptx.tracing.records import Space


def glance(
    result: Register, read: Instruction, site: int, checks: bool, counts: bool
) -> Instruction:
    nbytes = TYPE_BITS[read.types[0]] // 8 * read.vector_size
    words = ["glance", *["shared"] * (read.space == "shared")]
    words += [*["checks"] * checks, *["counts"] * counts]
    operands = result, read.operands[1], Immediate(site), Immediate(nbytes)
    return Instruction(".".join(words), *operands, line=read.line)


def _generic_address(instruction: Instruction, address: Operand, context: Context) -> Linear | None:
    assert isinstance(address, Address)
    wide = context.regular_address(address.base, address.offset)
    return wide and wide.shifted(SHARED_WINDOW * (instruction.space == "shared"))


@lowers("glance", "shared checks counts", 4)
def _lower(instruction: Instruction, context: Context) -> None:
    result, address, *numbers = instruction.operands
    number, nbytes = (int(each.value) for each in numbers if isinstance(each, Immediate))
    code, trace = context.code, trace_of(context)
    generic = _generic_address(instruction, address, context)
    if not (found := generic and footprint(context, generic, nbytes)):
        context.write(result, code.constant("i1", 0))
        return
    site_number = code.constant("i64", number)
    site, mask = trace.site(site_number), context.mask
    is_inside = fits(found.start - site["start"], found.extent, site["size"])
    conditions = [*found.conditions, is_inside, trace["may_glance"].is_set()]
    is_good = all_of(context, conditions)
    if "checks" in instruction.modifiers:
        is_good = code.choose(
            is_good & trace.block["shared"].is_set(),
            lambda: [quiet_reads.has_room_for(trace, nbytes)],
            lambda: [is_good.like(0)],
            likely=True,
        )[0]
    traffic = counting.traffic_of(trace, site_number, site_number.like(Space.SHARED))
    if "counts" in instruction.modifiers:
        pattern = mask.resize(64) | found.pattern << 32
        is_repeat = traffic["pattern"].compare("eq", pattern)
        traffic["coming_pattern"] = (is_good & ~is_repeat).select(pattern, 0)
        is_good &= is_repeat
    with code.when(is_good, likely=True):
        if "counts" in instruction.modifiers:
            counting.count_as_last(traffic)
        if "checks" in instruction.modifiers:
            offsets = found.start.resize(32) + code.vector("i32", found.offsets)
            quiet_reads.keep(trace, offsets, site_number, mask, context.warp_index)
        # The search for unset values looks here for lanes that were refused.
        trace.at("addresses").store(found.start.like(0).spread())
    context.write(result, is_good)
