"""Tells IPython how to display our objects, without importing IPython or the code that does it."""

from __future__ import annotations

import importlib
from functools import partial
from typing import Any

from gpuwidget.drivers.shell import current_cell_run, current_shell

_FORMATTERS = {
    ("gpuwidget.tensors.tensor", "Tensor"): "tensor_html",
    ("gpuwidget.tensordebug.record", "Record"): "record_html",
    ("gpuwidget.cuda.device_name", "Device"): "device_html",
    ("gpuwidget.cuda.graphs", "CUDAGraph"): "graph_html",
    ("gpuwidget.exercises.verdict", "Verdict"): "verdict_html",
}
_VIEWS = {
    ("gpuwidget.inspector.report", "Report"): "ReportView",
    ("gpuwidget.debugger.recording", "Recording"): "DebuggerView",
}


def register_in_running_shell() -> None:
    if (shell := current_shell()) is not None:
        register(shell)


def register(shell: Any) -> None:
    html = shell.display_formatter.formatters["text/html"]
    for (module, name), function in _FORMATTERS.items():
        html.for_type_by_name(module, name, partial(_format, function))
    formatter = shell.display_formatter
    for shown, view in _VIEWS.items():
        formatter.ipython_display_formatter.for_type_by_name(*shown, partial(_display, view))
        formatter.mimebundle_formatter.for_type_by_name(*shown, partial(_bundle, view))


def _display(view: str, value: object) -> None:
    if current_cell_run() is None:
        # This sends IPython on to the bundle.
        raise NotImplementedError
    _view_of(view, value)._ipython_display_()


def _bundle(view: str, value: object) -> Any:
    return _view_of(view, value)._repr_mimebundle_()


def _view_of(view: str, value: object) -> Any:
    return getattr(importlib.import_module("gpuwidget"), view)(value)


def _format(function: str, value: object) -> Any:
    return getattr(importlib.import_module("gpuwidget.notebook.html.objects"), function)(value)
