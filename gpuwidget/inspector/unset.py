"""The findings on values that were never set, and on lanes that miss a warp function."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from gpuwidget.inspector import unset_members
from gpuwidget.inspector.dialects import Dialect
from gpuwidget.inspector.hazards import Operation
from gpuwidget.inspector.naming import Names
from gpuwidget.inspector.plurals import plural
from gpuwidget.inspector.results import Caveat, Finding, Severity
from gpuwidget.inspector.unset_memory import UnsetDownload
from gpuwidget.inspector.unset_names import Local, UnsetNames
from gpuwidget.inspector.wording import DID, at_line, spell_element
from gpuwidget.ptx import LANES
from gpuwidget.ptx.tracing import Action, MissedCollective, Role, Run, Site, UnsetUse

KIND = "uninitialized"

_USES = {
    Role.BRANCH: "decided a branch",
    Role.ADDRESS: "went into an address",
    Role.UPDATE: "went into an atomic update",
    Role.CALL: "was passed to `printf` or `malloc`",
}


def find_in(
    run: Run, names: Names, racing: Collection[Site], dialect: Dialect
) -> Iterator[Finding]:
    """A read that merely came before the write that it races with is the same bug again."""
    if not run.search:
        return
    early = {(site.line, site.origin) for site in racing}
    missed = [*run.search.missed()]
    yield from (_describe_absence(run, names, each) for each in missed)
    describer, worst = _Describer(run, names, dialect), dict[object, Finding]()
    uses = [*run.search.uses(), *unset_members.copied_out(run, run.search)]
    explained = {use.source.function for use in uses if use.source.variable}
    for use in uses:
        source = use.source
        if source.role is Role.SHUFFLE and any(x.place.line == source.line for x in missed):
            continue
        if source.role is not Role.READ or (source.line, source.origin) not in early:
            found = describer.describe(use)
            if not found.variable and source.registers and source.function in explained:
                continue
            # The pieces of one struct are one mistake, and so are the reads of one register.
            key = found.fix if source.role is Role.REGISTER else (found.lines, found.variable)
            worst[key] = min(worst.get(key, found), found, key=_rank)
    yield from worst.values()


def _rank(finding: Finding) -> tuple[str, tuple[int, ...], int, int]:
    return finding.severity, finding.lines, -finding.count, -len(finding.problem)


def notes(run: Run) -> Iterator[Caveat]:
    names = Names(run)
    for region in run.regions.all:
        if region.record.was_doubted:
            known = (x.name for x in names.arguments.values() if run.regions.met(x.start) is region)
            yield Caveat(describe_doubt(next(known, "")), is_gap=True)


def describe_doubt(name: str) -> str:
    return (
        f"Unset values were not sought in {f'`{name}`' if name else 'an allocation'}, which was "
        "made unset and may have been written by a launch that was not checked. To cover it, make "
        "it and run those launches inside `gw.check()`."
    )


class _Describer:
    def __init__(self, run: Run, names: Names, dialect: Dialect) -> None:
        self._run, self._names, self._dialect = run, names, dialect
        self._unset = UnsetNames(run, names)

    def describe(self, use: UnsetUse) -> Finding:
        source, names = use.source, self._names
        line = source.line or use.use.line
        reader = use.user if source.role is Role.REGISTER else use.reader
        if source.role is Role.SHUFFLE:
            variable, (story, fix) = "", self._of_shuffle(use)
        else:
            variable, story, fix = self._of_read(use)
        more = f" {plural(use.reads - 1, 'more access')} did the same." * (use.reads > 1)
        problem = f"{at_line(names, line)}{names.who(reader)} {story}.{more}{self._fate(use, line)}"
        lines = (line,) * bool(line)
        # A struct may rightly have a member to spare.
        severity: Severity = "warning" if use.use.role is Role.MEMBER else "error"
        about = self._run.kernel.name, variable, (), names.spot(reader, line, use.detail)
        return Finding(KIND, severity, lines, use.reads, problem, fix, *about)

    def _fate(self, use: UnsetUse, line: int) -> str:
        place = use.use
        where = self._names.source.on_line(place.line) if place.line != line else ""
        if self._is_updated(use) or place.role is Role.REGISTER:
            return ""
        if place.role is Role.MEMBER:
            return f" A copy of its struct took it to `{place.variable}`."
        if place.role is not Role.STORE:
            return f" That value {_USES[place.role]}{where}."
        target = self._unset.array(place, use.address)
        return f" That value reached {spell_element(target, use.address, place.nbytes)}{where}."

    def _of_shuffle(self, use: UnsetUse) -> tuple[str, str]:
        story = f"shuffled a value from a lane that did not take part (mask {use.detail:#010x})"
        threads = self._run.threads
        if use.reader % (1 << self._run.thread_bits) >= threads & -LANES:
            return story, (
                f"A block of {threads} threads ends in a warp that is not whole. Launch "
                "a multiple of 32 threads, and give those without data a neutral value, such as 0."
            )
        return story, (
            "Let every lane of the warp reach the shuffle, with no `return` or condition before "
            "it, and name them all in the mask. Give those without data a neutral value, as in "
            "`v = i < n ? x[i] : 0`."
        )

    def _of_read(self, use: UnsetUse) -> tuple[str, str, str]:
        """The variable, what happened, and the fix."""
        source = use.source
        if source.role is Role.REGISTER:
            return self._of_local(self._unset.in_register(source))
        array = self._unset.array(source, use.detail)
        if array.space == "local":
            return self._of_local(self._unset.in_frame(source, use.detail, use.reader))
        element = spell_element(array, use.detail, source.nbytes)
        deed = f"{DID[Action.UPDATE if self._is_updated(use) else Action.READ]} {element}"
        whole = f"`{array.name}`" if array.name else "it"
        if array.space == "shared":
            return (
                array.name,
                f"{deed}, which no thread in this block had written",
                f"Shared memory does not start at zero. Set every element of {whole} that is "
                "read, then call `__syncthreads()`.",
            )
        fix = (
            f"New memory does not start at zero. {self._dialect.zero_it}, or check that whatever "
            f"fills {whole} covers every byte."
        )
        region = self._run.regions.around(use.detail)
        kind, nbytes = (region.planes and region.planes.prefix) or ("", 0)
        if self._dialect.counts_bytes and nbytes == array.length > array.element_bytes > 1:
            fix = (
                f"A {kind} set only the first {nbytes:,} bytes of its {nbytes:,} elements: that "
                f"size counts elements, where bytes are meant. Pass `{nbytes} * "
                f"{array.element_bytes}`."
            )
        if region.is_from_heap:
            fix = "Memory from `malloc` does not start at zero. Set it before it is read."
        return array.name, f"{deed}, which was never set", fix

    def _is_updated(self, use: UnsetUse) -> bool:
        own = use.source.line, use.source.origin, Action.UPDATE
        is_there = (use.use.role, use.use.line) == (Role.UPDATE, use.source.line)
        return is_there and any((x.line, x.origin, x.action) == own for x in self._run.sites)

    def _of_local(self, local: Local | None) -> tuple[str, str, str]:
        if local is None:
            return (
                "",
                "read a local variable that was never set",
                "A local variable does not start at zero. Give it a value where it is declared, "
                "and let every path through a function return one.",
            )
        declared, name = local.declared, local.declared.name
        line = self._unset.line_of(declared)
        where = f"where it is declared{self._names.source.on_line(line)}"
        value = "{}" if declared.layout.kind == "V" else "0"
        brackets = "".join(f"[{size}]" for size in declared.layout.shape)
        fix = (
            f"A local variable does not start at zero. Give `{name}` its first value {where}, as "
            f"in `{name}{brackets} = {value}`."
        )
        if re.search(rf"\*\s*{re.escape(name)}\s*[,;]", self._unset.text_of(line)):
            fix = f"Make `{name}` point at an array or a variable {where}."
        elif "fragment" in self._unset.text_of(line):
            local = local._replace(part=name)
            fix = (
                "A fragment does not start at zero. Load it first, or for an accumulator call "
                f"`wmma::fill_fragment({name}{'[i]' * len(declared.layout.shape)}, 0)`."
            )
        elif any(site.is_aligned for site in self._run.sites) and declared.layout.shape:
            fix = (
                f"Each thread has its own `{name}`. If the block is to share it, add `__shared__` "
                f"{where}. Otherwise start it with `{name}{brackets} = {value}`."
            )
        return name, f"read `{local.part}`, which that thread had never set", fix


def _describe_absence(run: Run, names: Names, missed: MissedCollective) -> Finding:
    line, is_sync = missed.place.line, missed.place.role is Role.SYNC_WARP
    problem = (
        f"{at_line(names, line)}in {names.block(missed.thread)}, the mask {missed.mask:#010x} "
        f"names {plural(missed.mask.bit_count(), 'lane')}, but only {missed.present.bit_count()} "
        f"made this call with it. {names.thread(missed.thread).capitalize()} is named, and went "
        "on without it. On a card that is undefined."
    )
    fix = (
        "Move the call out of the condition or the uneven loop, so that every lane makes it, and "
        "keep only the use of its result inside. If only some lanes are meant to take part, name "
        "just those, with a mask from `__ballot_sync(~0u, condition)` before the branch."
    )
    if missed.place.role is Role.WHOLE_WARP:
        problem = (
            f"{at_line(names, line)}in {names.block(missed.thread)}, only "
            f"{plural(missed.present.bit_count(), 'lane')} ran an instruction that needs the whole "
            f"warp, and {names.thread(missed.thread)} did not. On a card that is undefined."
        )
        fix = "Let whole warps take the condition around it, or move it out of that condition."
    # A `__syncwarp` gives no result that could be wrong, and the optimiser may merge its branches.
    is_sure = run.kernel.purpose.is_debug_build and not is_sync
    lines = (line,) * bool(line)
    return Finding(
        "divergent-barrier",
        "error" if is_sure else "warning",
        lines,
        missed.threads,
        problem,
        fix,
        run.kernel.name,
        _spot=names.spot(missed.thread, line),
    )


def describe_download(found: UnsetDownload, operation: Operation) -> Finding:
    """A buffer that is only partly used may rightly be copied whole, so that is only a warning."""
    submitter, blank, total = operation.submitter, found.blank, found.total_bytes
    parameter, size = blank.parameter or ("", 1)
    name = submitter.tensor_at(found.first) or parameter
    whole, offset = f"`{name}`" if name else submitter.dialect.memory, found.first - blank.pointer
    place = f" at {submitter.place}" if submitter.place else ""
    share = "none of them was ever set"
    if found.nbytes < total:
        first = f"element {offset // size:,}" if parameter else f"byte {offset:,}"
        share = f"{found.nbytes:,} of them were never set, the first in {first}"
    return Finding(
        KIND,
        "error" if found.nbytes == total else "warning",
        (),
        1,
        f"A copy to the host{place} took {plural(total, 'byte')} of {whole}, and {share}.",
        "Check that whatever fills it covers every element, or copy only those that it fills. "
        f"New memory does not start at zero. {submitter.dialect.zero_it} if it should.",
        operation.label,
        name,
    )
