"""A widget that leaves what it last showed in a saved notebook.

A notebook does not keep a widget's state, and JupyterLab shows an error for one that it lacks. So
the widget is followed by its *still*, which the kernel keeps up to date: an output for a picture,
and one of plain HTML. The live widget hides its still, and otherwise the still hides its place.
"""

from __future__ import annotations

import base64
import os
import secrets
import sys
import threading
from typing import Any, NamedTuple, TypeAlias

import anywidget
import traitlets

from gpuwidget.drivers.shell import current_cell_run, current_shell
from gpuwidget.notebook.exported_page import Recording, write_page

MimeBundle: TypeAlias = tuple[dict[str, Any], dict[str, Any]]
"""IPython's data and metadata."""

# js/src/still.ts marks a live widget. This is a script, because sanitised exports print a <style>
# as text. A notebook that is not trusted does not run it, but then runs no widget either.
_HIDE_THE_WIDGETS_PLACE = """{
  const row = ".jp-OutputArea-child";
  const place = `${row}:has(+ * + ${row} .gw-still):not(:has(.gw-live))`;
  const style = document.getElementById("gw-stills") ?? document.createElement("style");
  style.id = "gw-stills";
  style.textContent = `${place}, ${row}:has(.gw-still) + ${row} {display: none}`;
  document.head.append(style);
}"""


class Still(NamedTuple):
    html: str
    png: bytes = b""
    width: int = 0
    """Of the picture, in the page's pixels."""
    script: str = ""
    """Brings the HTML to life, where a notebook is trusted."""


class SavedWidget(anywidget.AnyWidget):
    _esm: str
    _css: str

    _still_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        self._sent_still: Still | None = None
        self._still_lock = threading.RLock()
        super().__init__(_still_id=f"gw-still-{secrets.token_hex(8)}", **traits)

    def export_html(self, path: str | os.PathLike[str]) -> None:
        """Write the widget to `path` as one interactive page, which needs no Python or network."""
        recording = self._record()
        own = set(self.keys) - set(anywidget.AnyWidget.class_trait_names()) - {"_esm", "_css"}
        traits = {name: getattr(self, name) for name in own}
        write_page(path, self._esm, self._css, traits, recording, self._static_html())

    def _record(self) -> Recording:
        """What an exported page needs beside the traits."""
        return Recording()

    def _static_html(self) -> str:
        raise NotImplementedError

    def _still(self) -> Still:
        return Still(self._static_html())

    def _repr_mimebundle_(self, **kwargs: Any) -> MimeBundle:
        """For hosts that take one output."""
        return self._bundle_with(self._static_html())

    def _ipython_display_(self) -> None:
        if current_cell_run() is None or self.comm is None:
            # This sends IPython on to the bundle. ipywidgets 7's own method would leave it out.
            raise NotImplementedError
        publish = current_shell().display_pub.publish
        # Viewers that run no widgets would otherwise show its repr above the still.
        publish(*self._bundle_with("<div></div>"))
        with self._still_lock:
            self._send_still(self._still(), update=False)

    def _refresh_still(self, _change: object = None) -> None:
        with self._still_lock:
            if self._sent_still and (still := self._still()) != self._sent_still:
                self._send_still(still, update=True)

    def _remove_still(self) -> None:
        # A kernel that shuts down closes its widgets, which is just when the still is needed.
        if self._sent_still and not sys.is_finalizing():
            with self._still_lock:
                self._send_still(Still(""), update=True)
                self._sent_still = None

    def _send_still(self, still: Still, update: bool) -> None:
        self._sent_still = still
        picture = {"image/png": base64.b64encode(still.png).decode()} if still.png else {}
        html = f'<div class="gw-still {self._still_id}">{still.html}</div>'
        for part, data, metadata in (
            ("picture", picture, {"image/png": {"width": still.width}} if picture else {}),
            ("html", {"text/html": html}, {}),
            ("script", {"application/javascript": _HIDE_THE_WIDGETS_PLACE + still.script}, {}),
        ):
            if part == "script" and update and not still.script:
                continue
            transient = {"display_id": f"{self._still_id}-{part}"}
            current_shell().display_pub.publish(
                data | {"text/plain": ""}, metadata, transient=transient, update=update
            )

    def _bundle_with(self, html: str) -> MimeBundle:
        data, metadata = super()._repr_mimebundle_() or ({}, {})
        return {**data, "text/plain": repr(self), "text/html": html}, metadata
