"""Tensors, records, devices, graphs and verdicts."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gpuwidget import cuda
from gpuwidget.cuda.device_name import Device
from gpuwidget.errors import CudaError
from gpuwidget.inspector.plurals import plural
from gpuwidget.notebook.device_facts import describe_device
from gpuwidget.notebook.html import arrays
from gpuwidget.notebook.html.markup import VIRTUAL, block, callout, heading, note, scrolling, table
from gpuwidget.notebook.protocol import label
from gpuwidget.tensordebug.record import Record
from gpuwidget.tensors.display import is_hidden_by_a_capture
from gpuwidget.tensors.tensor import Tensor

if TYPE_CHECKING:
    from gpuwidget.exercises.verdict import Verdict

# Of a larger tensor, only the elements that are shown leave the device.
_MAX_COPIED_ELEMENTS = 2**22
_MAX_NODES = 30
_HOW_TO_DEBUG = "To step through it from there, call debug() on this verdict."


def verdict_html(verdict: Verdict) -> str:
    mood = {"passed": "good", "over budget": "warning", "wrong": "error"}[verdict.outcome]
    problems = "".join(f"\n{problem}" for problem in verdict.problems)
    notes = *verdict.notes, *[_HOW_TO_DEBUG] * (verdict._record is not None)
    return block(callout(mood, verdict.headline, problems), *map(note, notes))


def record_html(record: Record) -> str:
    array = record.array
    title = heading(
        label(record.name or "Record"),
        f"{array.dtype.name} {list(array.shape)}",
        record.device,
        None if record.replay is None else f"replay {record.replay:,}",
        None if record.rank is None else f"rank {record.rank}",
        None if record.line is None else f"line {record.line}",
    )
    return block(title, arrays.summary(array), *_first_plane(array, np.asarray, exact=True))


def tensor_html(tensor: Tensor) -> str | None:
    title = heading("Tensor", f"{tensor.dtype.name} {list(tensor.shape)}", str(tensor.device))
    if is_hidden_by_a_capture(tensor._view):
        return block(title, note("Values cannot be read while a graph is being captured."))
    if tensor.numel() <= _MAX_COPIED_ELEMENTS:
        array = tensor.numpy()
        return block(title, arrays.summary(array), *_first_plane(array, np.asarray, exact=True))
    return block(title, *_first_plane(tensor, lambda part: part.numpy(), exact=False))


def _first_plane(values: Any, fetch: Callable[[Any], NDArray[Any]], exact: bool) -> list[str]:
    """`values` is an array or a tensor. Unless `exact`, the picture is made from a sample."""
    shape = tuple(values.shape)
    if 0 in shape:
        return [note("No elements.")]
    leading = (0,) * len(shape[:-2])
    plane = values[leading] if len(shape) >= 2 else values.reshape([1, -1])
    height, width = plane.shape
    rows = arrays.shown_indices(height, arrays.MAX_ROWS)
    columns = arrays.shown_indices(width, arrays.MAX_COLUMNS)
    corners = np.block(
        [[fetch(plane[r.start : r.stop, c.start : c.stop]) for c in columns] for r in rows]
    )
    down, across = (1 if exact else math.ceil(n / arrays.PICTURE_SIDE) for n in (height, width))
    overview = fetch(plane[::down, ::across])
    reach = arrays.color_reach(overview)

    parts = []
    if math.prod(shape[:-2]) > 1:
        parts.append(note(f"The plane [{'0, ' * len(leading)}:, :], of {math.prod(shape[:-2]):,}:"))
    if corners.size < height * width:
        parts.append(arrays.picture(overview, reach))
    if overview.size < height * width:
        parts.append(note(f"The picture shows the sample [::{down}, ::{across}]."))
    return [*parts, arrays.corner_table(corners, rows, columns, min(len(shape), 2), reach)]


def device_html(device: Device) -> str | None:
    if not device.is_cuda:
        return None
    try:
        facts = describe_device(cuda.current_device() if device.index is None else device.index)
    except (CudaError, ValueError):
        # A Device is only a name, so there need be no such device.
        return None
    rows = (
        [fact["label"], fact["value"], fact["meaning"]]
        for section in facts["sections"]
        for fact in section["facts"]
    )
    return block(
        heading(str(device), facts["name"], VIRTUAL if facts["isVirtual"] else None),
        scrolling(table(["Property", "Value", "Meaning"], rows)),
    )


def graph_html(graph: cuda.CUDAGraph) -> str | None:
    captured = graph._captured
    if captured is None:
        return None
    nodes = captured.nodes
    kinds = Counter(node.kind for node in nodes)
    title = heading(
        captured.name.capitalize(),
        f"cuda:{captured.device}",
        ", ".join(plural(count, f"{kind} node") for kind, count in kinds.items()) or "no nodes",
        plural(captured.replays, "replay"),
    )
    rows = (
        [str(index), node.kind, label(node.label), label(", ".join(map(str, node.dependencies)))]
        for index, node in enumerate(nodes[:_MAX_NODES])
    )
    rest = len(nodes) - _MAX_NODES
    return block(
        title,
        table(["Node", "Kind", "Work", "Waits for"], rows) if nodes else "",
        note(f"And {plural(rest, 'more node')}, which the panel draws.") if rest > 0 else "",
    )
