"""What a report shows. Whatever the widget and the static form have in common is decided here."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import orjson
from numpy.typing import NDArray

from gpuwidget.inspector.models import GPUS
from gpuwidget.inspector.report import KernelReport, Report, summarise
from gpuwidget.inspector.results import Finding
from gpuwidget.notebook.messages import reports as shown
from gpuwidget.notebook.report import source_rows, thread_maps, warp_pictures

_Describe: TypeAlias = Callable[[source_rows.Remark], shown.Remark]

TABS: dict[shown.ReportTab, str] = {
    "source": "Source",
    "arrays": "Arrays",
    "access": "Sectors and banks",
    "divergence": "Divergence",
    "shared": "Shared memory",
    "model": "Real GPUs",
}


def contents_of(reports: Sequence[Report], shows_fixes: bool) -> shown.Reports:
    letters = ["A", "B"] if len(reports) > 1 else [""]
    numbers = {id(each): number for number, each in enumerate(debuggable(reports))}
    remark = functools.partial(_remark, shows_fixes=shows_fixes, numbers=numbers)
    return {
        "tabs": list(TABS.items()),
        "reports": [
            _report(report, letter, remark) for report, letter in zip(reports, letters, strict=True)
        ],
    }


def debuggable(reports: Sequence[Report]) -> list[Finding]:
    """Those of kernels in CUDA C++ whose launch was kept."""
    spots = ((each, each._spot) for report in reports for each in report.findings)
    return [each for each, spot in spots if spot and spot.replay and spot.replay.has_source]


def pack(contents: shown.Reports) -> bytes:
    return zlib.compress(orjson.dumps(contents, default=_pack_numbers), 3)


def _pack_numbers(numbers: NDArray[Any]) -> shown.PackedNumbers:
    return {"differences": np.diff(numbers.astype(np.int64), prepend=0).tolist()}


def _report(report: Report, letter: str, remark: _Describe) -> shown.Report:
    findings = report.findings
    return {
        "letter": letter,
        "summary": summarise(findings, not report.gaps),
        "severity": findings[0].severity if findings else "warning" if report.gaps else "none",
        "hazards": [*map(remark, report.hazards)],
        "hazardSummary": summarise(report.hazards),
        "totals": source_rows.totals_of(report.totals),
        "kernels": [_kernel(kernel, remark) for kernel in report.kernels],
        "output": report.output,
    }


def _remark(remark: source_rows.Remark, shows_fixes: bool, numbers: dict[int, int]) -> shown.Remark:
    return {
        "kind": remark.kind,
        "severity": source_rows.severity_of(remark),
        "lines": remark.lines,
        "problem": remark.problem,
        "fix": remark.fix if shows_fixes else "",
        "finding": numbers.get(id(remark)),
    }


def _kernel(kernel: KernelReport, remark: _Describe) -> shown.Kernel:
    pictures, rows = kernel.pictures, source_rows.rows_of(kernel)
    code = {row["line"]: row["text"].strip() for row in rows}
    return {
        "name": kernel.name,
        "launch": _describe_launch(kernel),
        "summary": summarise(kernel.findings, kernel.is_complete),
        "grid": kernel.grid,
        "block": kernel.block,
        "remarks": [*map(remark, source_rows.remarks_of(kernel))],
        "notes": source_rows.notes_of(kernel),
        "totals": source_rows.totals_of(kernel.totals),
        "columns": [
            {"title": each.title, "meaning": each.meaning, "picture": each.picture}
            for each in source_rows.columns_of(kernel)
        ],
        "rows": rows,
        "arrays": [*map(thread_maps.array_map, pictures.arrays.values())],
        "writerLegend": thread_maps.array_legend(kernel, "writer"),
        "readerLegend": thread_maps.array_legend(kernel, "reader"),
        "requests": [*map(warp_pictures.request_picture, pictures.requests)],
        "divergences": [warp_pictures.divergence_picture(d, code) for d in pictures.divergences],
        "frames": thread_maps.shared_frames(pictures.shared),
        "sharedLegend": thread_maps.shared_legend(),
        "models": [_model(kernel, gpu) for gpu in GPUS],
    }


def _describe_launch(kernel: KernelReport) -> str:
    def spell(sizes: Sequence[int]) -> str:
        used = [*sizes]
        while used[1:] and used[-1] == 1:
            used.pop()
        return "\N{MULTIPLICATION SIGN}".join(map(str, used))

    blocks = "block" if kernel.grid == (1, 1, 1) else "blocks"
    threads = "thread" if kernel.block == (1, 1, 1) else "threads"
    shape = f"{spell(kernel.grid)} {blocks} of {spell(kernel.block)} {threads}"
    return shape if kernel.launches == 1 else f"{kernel.launches:,} launches, the first of {shape}"


def _model(kernel: KernelReport, gpu: str) -> shown.Model:
    occupancy, roofline = kernel.occupancy(gpu), kernel.roofline(gpu)
    return {
        "gpu": gpu,
        "summary": f"{occupancy}; {roofline if roofline.intensity else 'no flops'}",
        "occupancy": f"{occupancy.fraction:.0%}",
        "limits": dict(occupancy.limits),
        "limiter": occupancy.limiter if occupancy.fraction < 1 else None,
        "warps": occupancy.warps,
        "warpsPerBlock": occupancy.warps_per_block,
        "maxWarps": occupancy.max_warps,
        "registers": occupancy.registers,
        "sharedBytes": occupancy.shared_bytes,
        # JSON has no infinity, which is a kernel that touches no global memory.
        "intensity": min(roofline.intensity, 1e9),
        "bound": f"{roofline.bound.capitalize()}-bound",
        "rate": roofline.flops_per_second,
        "peak": roofline.peak_flops_per_second,
        "lacks": roofline.lacks,
        "bandwidth": roofline.bytes_per_second,
    }
