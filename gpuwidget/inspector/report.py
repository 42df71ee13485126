"""What `kernel.inspect` and `gw.check` give."""

from __future__ import annotations

import collections
import dataclasses
import math
import os
from dataclasses import dataclass, field
from importlib import import_module

from gpuwidget.compiler.registers import count_registers
from gpuwidget.compiler.signature import Signature
from gpuwidget.compiler.source_lines import SourceLines
from gpuwidget.drivers.contract import Dim3
from gpuwidget.inspector import models
from gpuwidget.inspector.pictures import Pictures
from gpuwidget.inspector.plurals import plural
from gpuwidget.inspector.results import SECTOR_BYTES, Caveat, Counters, Finding, Hint, LineCounters


@dataclass(repr=False, eq=False)
class KernelReport:
    """One kernel's part of a `Report`. The shape, hints and pictures are of its first launch.

    Attributes
    ----------
    name : str
        The kernel's name.
    source : str
        The text that the lines refer to.
    grid : tuple of int
        The blocks along x, y and z.
    block : tuple of int
        The threads of a block along x, y and z.
    shared_bytes : int
        A block's shared memory, static and dynamic.
    findings : list of Finding
        Its bugs.
    hints : list of Hint
        What may be slow or unintended.
    caveats : list of Caveat
        What the report leaves out.
    lines : LineCounters
        The counters of each line, added up over its launches.
    pictures : Pictures
        The numbers behind the pictures.
    launches : int
        How often it was launched.
    """

    name: str
    source: str
    grid: Dim3
    block: Dim3
    shared_bytes: int
    findings: list[Finding]
    hints: list[Hint]
    caveats: list[Caveat]
    lines: LineCounters
    pictures: Pictures
    _flops: collections.Counter[str]
    _signature: Signature | None
    _source: SourceLines
    launches: int = 1

    @property
    def notes(self) -> list[str]:
        """The texts of the caveats, which say what the report leaves out, and why."""
        return [caveat.text for caveat in self.caveats]

    @property
    def is_complete(self) -> bool:
        """Whether all of the kernel's work was checked."""
        return not any(caveat.is_gap for caveat in self.caveats)

    @property
    def totals(self) -> Counters:
        """The counters of all its lines, added up."""
        return sum(self.lines.values(), Counters())

    def occupancy(self, gpu: str = "A100") -> models.Occupancy:
        """Return this kernel's modelled `Occupancy` on `gpu`, as `Report.occupancy` does."""
        model = models.find_gpu(gpu)
        registers = count_registers(self._signature, model.multiprocessor.architecture)
        return models.occupancy(model, math.prod(self.block), registers, self.shared_bytes)

    def roofline(self, gpu: str = "A100") -> models.Roofline:
        """Return this kernel's modelled `Roofline` on `gpu`, as `Report.roofline` does."""
        sectors = self.totals.global_sectors + self.totals.atomic_sectors
        return models.roofline(models.find_gpu(gpu), self._flops, sectors * SECTOR_BYTES)

    def __repr__(self) -> str:
        return f"<report on {self.name}>"


@dataclass(repr=False, eq=False)
class Report:
    """The bugs and the costs that `Kernel.inspect`, `gw.inspect` or `gw.check` found.

    In a notebook it shows itself as a widget. Elsewhere, print it.

    Attributes
    ----------
    kernels : list of KernelReport
        The same for each of the user's kernels alone, with its pictures.
    hazards : list of Finding
        The findings that belong to no one kernel: between streams, or on copies to the host.
    output : str
        What an inspected kernel printed.

    Examples
    --------
    >>> module = gw.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")
    >>> report = module.twice.inspect[1, 32](gw.ones(32))
    >>> report.findings
    []
    >>> report.totals.global_requests, report.totals.global_sectors
    (2, 8)
    """

    kernels: list[KernelReport] = field(default_factory=list)
    output: str = ""
    hazards: list[Finding] = field(default_factory=list)
    _hazard_gaps: list[str] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        """Every bug that was found, errors first. The hazards are among them."""
        found = [*self.hazards, *(each for kernel in self.kernels for each in kernel.findings)]
        return sorted(found, key=lambda each: each.severity)

    @property
    def errors(self) -> list[Finding]:
        """The findings without the warnings."""
        return [each for each in self.findings if each.severity == "error"]

    @property
    def hints(self) -> list[Hint]:
        """What may be slow or unintended, but is no bug by itself."""
        return [hint for kernel in self.kernels for hint in kernel.hints]

    @property
    def notes(self) -> list[str]:
        """What the report leaves out, and why."""
        of_kernels = (note for kernel in self.kernels for note in kernel.notes)
        return [*dict.fromkeys([*self._hazard_gaps, *of_kernels])]

    @property
    def gaps(self) -> list[str]:
        """The notes on what went unchecked. While there are any, a report is not a clean one."""
        caveats = (caveat for kernel in self.kernels for caveat in kernel.caveats)
        return [*dict.fromkeys([*self._hazard_gaps, *(c.text for c in caveats if c.is_gap)])]

    @property
    def totals(self) -> Counters:
        """The counters of all the kernels, added up."""
        return sum((kernel.totals for kernel in self.kernels), Counters())

    @property
    def lines(self) -> LineCounters:
        """The counters by line of the source, as in ``report.lines[4].global_sectors``."""
        lines = LineCounters()
        for kernel in self.kernels:
            for line, counters in kernel.lines.items():
                lines.add(line, counters)
        return lines

    @property
    def pictures(self) -> Pictures:
        """The numbers behind the pictures, for tests and grading.

        Raises
        ------
        ValueError
            Unless the report covers exactly one kernel. Choose one from `kernels`.
        """
        return self._only_kernel().pictures

    def occupancy(self, gpu: str = "A100") -> models.Occupancy:
        """Model how much of a real GPU's multiprocessor the launch can fill.

        Parameters
        ----------
        gpu : {"T4", "A100", "H100"}
            The GPU to model.

        Raises
        ------
        ValueError
            If there is no such model, or the report does not cover exactly one kernel.
        """
        return self._only_kernel().occupancy(gpu)

    def roofline(self, gpu: str = "A100") -> models.Roofline:
        """Model whether memory or arithmetic would limit the launch on a real GPU.

        Parameters
        ----------
        gpu : {"T4", "A100", "H100"}
            The GPU to model.

        Raises
        ------
        ValueError
            If there is no such model, or the report does not cover exactly one kernel.

        Examples
        --------
        >>> module = gw.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")
        >>> module.twice.inspect[1, 32](gw.ones(32)).roofline("T4").bound
        'memory'
        """
        return self._only_kernel().roofline(gpu)

    def export_html(self, path: str | os.PathLike[str]) -> None:
        """Write the widget to `path` as one interactive page, which needs no Python or network."""
        # The widget is a layer above, and needs Jupyter.
        import_module("gpuwidget.notebook.report.widget").export_report(self, path)

    def __repr__(self) -> str:
        return describe(self)

    def _only_kernel(self) -> KernelReport:
        if len(self.kernels) != 1:
            raise ValueError(
                f"The report covers {len(self.kernels)} kernels. Choose one from report.kernels."
            )
        return self.kernels[0]


def describe(report: Report, fixes: bool = True) -> str:
    """The report as text, with or without the suggested fixes."""
    findings = report.findings
    names = ", ".join(dict.fromkeys(kernel.name for kernel in report.kernels)) or "no kernel"
    lines = [f"Report on {names}: {summarise(findings, not report.gaps)}"]
    remarks: list[tuple[str, Finding | Hint, str]] = [("", each, "") for each in report.hazards]
    for kernel in report.kernels:
        owner = f"{kernel.name}: " if len(report.kernels) > 1 else ""
        remarks += [(owner, each, _quotes(kernel, each)) for each in kernel.findings]
        remarks += [(owner, each, _quotes(kernel, each)) for each in kernel.hints]
    for owner, each, quotes in remarks:
        lines.append(f"  {owner}{each if fixes else dataclasses.replace(each, fix='')}{quotes}")
    if report.kernels:
        lines += (f"  {each}" for each in spell_counters(report.totals))
    return "\n".join([*lines, *(f"  note: {note}" for note in report.notes)])


def _quotes(kernel: KernelReport, remark: Finding | Hint) -> str:
    source = kernel._source
    quoted = "".join(map(source.quote, remark.lines)) if source.is_out_of_sight else ""
    return quoted.replace("\n", "\n  ")


def spell_counters(totals: Counters) -> list[str]:
    return [
        f"global: {plural(totals.global_requests, 'request')}, "
        f"{plural(totals.global_sectors, 'sector')}",
        f"shared: {plural(totals.shared_requests, 'request')}, "
        f"{plural(totals.shared_wavefronts, 'wavefront')}",
        f"{plural(totals.divergent_branches, 'divergent branch')}, {plural(totals.flops, 'flop')}",
    ]


def summarise(findings: list[Finding], is_complete: bool = True) -> str:
    counts = collections.Counter(each.severity for each in findings)
    parts = [plural(count, kind) for kind, count in sorted(counts.items())]
    return ", ".join(parts + ["the check is incomplete"] * (not is_complete)) or "no findings"
