"""The debugger's widget."""

from __future__ import annotations

import base64
import math
import os
from pathlib import Path
from typing import Any

import orjson
import traitlets

from gpuwidget.debugger import Recording
from gpuwidget.notebook import exported_page
from gpuwidget.notebook.debugger.packing import pack
from gpuwidget.notebook.debugger.requests import RecordingWidget
from gpuwidget.notebook.debugger.static_form import recording_html
from gpuwidget.notebook.messages.recordings import DebuggerTraits
from gpuwidget.notebook.saved_widget import Still

_STATIC = Path(__file__).parents[1] / "static"
_SCRIPT = (_STATIC / "debugger.js").read_text("utf-8")
_STYLE = (_STATIC / "debugger.css").read_text("utf-8")
_WITHOUT_A_KERNEL = """{
  const script = URL.createObjectURL(new Blob([%s], {type: "text/javascript"}));
  import(script).then((debugging) => debugging.reviveStill(...%s));
}"""


class DebuggerView(RecordingWidget):
    """The widget that steps through a `Recording`. Make one to choose where it opens.

    Parameters
    ----------
    recording : Recording
        What `Kernel.debug` gave, or the ``debug()`` of a finding, a fault or a verdict.
    step, thread : int, optional
        Where it opens, in a saved notebook too. A negative number counts from the end.

    Raises
    ------
    TypeError
        If it is given anything but a recording.
    IndexError
        If there is no such step or thread.

    Attributes
    ----------
    recording : Recording
        The one that is shown. It changes when the page asks for another block.
    step : int
        The step that is shown. It follows the page, and can be set.
    thread : int
        The thread that is chosen. It follows the page, and can be set.
    """

    _esm = _SCRIPT
    _css = _STYLE

    step = traitlets.Int().tag(sync=True)
    thread = traitlets.Int().tag(sync=True)

    def __init__(
        self, recording: Recording, *, step: int | None = None, thread: int | None = None
    ) -> None:
        if not isinstance(recording, Recording):
            raise TypeError(
                "DebuggerView shows what kernel.debug[grid, block](...) gives, not a "
                f"{type(recording).__name__}."
            )
        self.recording: Recording = recording
        opening = recording._opening
        step = opening.step if step is None else step
        thread = thread if thread is not None else _thread_for(recording, step)
        super().__init__(_recording=pack(recording), step=step, thread=thread)
        self.layout.width, self.layout.min_width = "100%", "0"

    @traitlets.validate("step", "thread")
    def _within_recording(self, proposal: Any) -> int:
        name, value = proposal["trait"].name, proposal["value"]
        recording = self.recording
        count = len(recording.steps) if name == "step" else math.prod(recording.block_shape)
        if not -count <= value < count:
            raise IndexError(f"There is no {name} {value}. The recording has 0 to {count - 1}.")
        return int(value % count)

    def __repr__(self) -> str:
        return repr(self.recording)

    def _show(self, recording: Recording) -> None:
        with self.hold_sync():
            super()._show(recording)
            self.step = self.thread = 0
        self._refresh_still()

    def _static_html(self) -> str:
        return recording_html(self.recording)

    def _still(self) -> Still:
        """It carries the recording, since a notebook does not keep a widget's state."""
        packed = base64.b64encode(self._recording).decode()
        arguments = self._still_id, _STYLE, packed, self.step, self.thread
        script = _WITHOUT_A_KERNEL % (*(orjson.dumps(x).decode() for x in (_SCRIPT, arguments)),)
        tag = self._still_id
        # An export puts the script between tags, which "</script>" in a string would end.
        return Still(f"<{tag}></{tag}>{self._static_html()}", script=script.replace("</", "<\\/"))


def _thread_for(recording: Recording, step: int) -> int:
    opening, steps = recording._opening, recording.steps
    is_another = step != opening.step and -len(steps) <= step < len(steps)
    return steps[step].threads[0] if is_another else opening.thread


def export_recording(recording: Recording, path: str | os.PathLike[str]) -> None:
    """As `DebuggerView.export_html`, but with no widget, which a notebook would be sent."""
    step, thread, *_ = recording._opening
    traits: DebuggerTraits = {
        "_recording": pack(recording),
        "step": step,
        "thread": thread,
        "_still_id": "none",
    }
    static = recording_html(recording)
    exported_page.write_page(path, _SCRIPT, _STYLE, traits, exported_page.Recording(), static)
