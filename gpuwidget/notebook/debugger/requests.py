"""A widget whose page can ask for a block to be recorded."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import traitlets

from gpuwidget.inspector.results import Finding
from gpuwidget.notebook.messages.recordings import RecordReply, RecordRequest
from gpuwidget.notebook.saved_widget import SavedWidget

if TYPE_CHECKING:
    from gpuwidget.debugger import Recording


class RecordingWidget(SavedWidget):
    recording: Recording | None = None
    _findings: Sequence[Finding] = ()
    _recording = traitlets.Bytes().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self.on_msg(self._answer)

    def _answer(self, _widget: object, request: RecordRequest, _buffers: object) -> None:
        reply: RecordReply = {"type": "recorded", "error": ""}
        try:
            if "finding" in request:
                self._show(self._findings[request["finding"]].debug())
            elif self.recording:
                self._show(self.recording.of_block(request["block"]))
        except (Exception, KeyboardInterrupt) as error:
            # No cell is running, so the page is the only place to say it.
            reply["error"] = str(error) or "The recording was interrupted."
        self.send(reply)

    def _show(self, recording: Recording) -> None:
        # A report that is never debugged loads none of the debugger.
        from gpuwidget.notebook.debugger.packing import pack

        self.recording, self._recording = recording, pack(recording)
