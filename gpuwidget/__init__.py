"""See what a GPU is doing, with or without a GPU.

Start with `compile` for kernels, `tensor` for arrays, `print_tensor` and `watch` for their values,
`check` for bugs, and `Panel` for the live view. `cuda` has streams, graphs and memory.

Importing this loads neither NumPy, CUDA, LLVM nor Jupyter; each comes in when it is first needed.
"""

import sys
from importlib import import_module, util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gpuwidget.debugger import Recording as Recording
    from gpuwidget.notebook.debugger.widget import DebuggerView as DebuggerView
    from gpuwidget.notebook.panel import CompareView as CompareView
    from gpuwidget.notebook.panel import DeviceView as DeviceView
    from gpuwidget.notebook.panel import GraphsView as GraphsView
    from gpuwidget.notebook.panel import MemoryView as MemoryView
    from gpuwidget.notebook.panel import Panel as Panel
    from gpuwidget.notebook.panel import TensorsView as TensorsView
    from gpuwidget.notebook.panel import TimelineView as TimelineView
    from gpuwidget.notebook.report.widget import ReportView as ReportView
    from gpuwidget.public import *  # noqa: F403

_WIDGETS = (
    "CompareView",
    "DeviceView",
    "GraphsView",
    "MemoryView",
    "Panel",
    "TensorsView",
    "TimelineView",
)
_ELSEWHERE = {
    "DebuggerView": "notebook.debugger.widget",
    "Recording": "debugger",
    "ReportView": "notebook.report.widget",
}


def __getattr__(name: str) -> Any:
    if name in _WIDGETS:
        return getattr(import_module("gpuwidget.notebook.panel"), name)
    if name in _ELSEWHERE:
        return getattr(import_module(f"gpuwidget.{_ELSEWHERE[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("gpuwidget")
    if name == "__all__" or (name.isidentifier() and not name.startswith("_")):
        if util.find_spec(f"gpuwidget.{name}"):
            return import_module(f"gpuwidget.{name}")
        if name in (names := _load()):
            return names[name]
    raise AttributeError(f"module 'gpuwidget' has no attribute {name!r}")


def _load() -> dict[str, Any]:
    """A program's own process and the command line need few of these, and start sooner without."""
    public = import_module("gpuwidget.public")
    names = {name: getattr(public, name) for name in ["__all__", *public.__all__]}
    globals().update(names)
    return names


def __dir__() -> list[str]:
    return [*_load()["__all__"], *_WIDGETS, *_ELSEWHERE]


def load_ipython_extension(shell: Any) -> None:
    """What ``%load_ext gpuwidget`` calls."""
    import_module("gpuwidget.notebook.extension").load(shell)


# A shell must know at once how to display our objects.
if "IPython" in sys.modules:
    _load()
