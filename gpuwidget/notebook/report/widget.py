"""The report's widget."""

from __future__ import annotations

import functools
import os
from pathlib import Path

import traitlets

from gpuwidget.inspector.report import Report, describe
from gpuwidget.notebook.debugger.requests import RecordingWidget
from gpuwidget.notebook.exported_page import Recording, write_page
from gpuwidget.notebook.messages.reports import ReportTraits
from gpuwidget.notebook.report.contents import TABS, contents_of, debuggable, pack
from gpuwidget.notebook.report.static_form import report_html

_STATIC = Path(__file__).parents[1] / "static"
_SCRIPT = (_STATIC / "report.js").read_text("utf-8")
_STYLE = (_STATIC / "report.css").read_text("utf-8")


class ReportView(RecordingWidget):
    """The widget that shows a `Report`, or two of them side by side.

    Parameters
    ----------
    report : Report
        What `Kernel.inspect`, `gw.inspect` or `gw.check` gave.
    other : Report, optional
        A second one, to stand beside it.
    tab : {"source", "arrays", "access", "divergence", "shared", "model"}
        The picture to start on.
    fixes : bool
        False leaves out the suggested fixes, as for an exercise.

    Raises
    ------
    TypeError
        If it is given anything but reports.
    traitlets.TraitError
        If there is no such tab.

    Attributes
    ----------
    tab : str
        The picture that is shown. It can be set.
    recording : Recording or None
        The one that "Step through it" last opened.
    """

    _esm = _SCRIPT
    _css = _STYLE

    _reports = traitlets.Bytes().tag(sync=True)
    tab = traitlets.Enum(list(TABS), "source").tag(sync=True)

    def __init__(
        self,
        report: Report,
        other: Report | None = None,
        *,
        tab: str = "source",
        fixes: bool = True,
    ) -> None:
        reports = [report] if other is None else [report, other]
        if strangers := [each for each in reports if not isinstance(each, Report)]:
            raise TypeError(
                "ReportView shows what kernel.inspect[grid, block](...) or gw.check() gives, not "
                f"a {type(strangers[0]).__name__}."
            )
        contents = contents_of(reports, fixes)
        self._draw = functools.cache(functools.partial(report_html, contents))
        self._findings = debuggable(reports)
        self._text = "\n".join(describe(each, fixes) for each in reports)
        super().__init__(_reports=pack(contents), tab=tab)
        self.layout.width, self.layout.min_width = "100%", "0"
        self.observe(self._refresh_still, "tab")

    def to_html(self) -> str:
        """Return the static form as HTML, which needs no script and no Python."""
        return self._draw(self.tab)

    def __repr__(self) -> str:
        return self._text

    def _static_html(self) -> str:
        return self._draw(self.tab)


def export_report(report: Report, path: str | os.PathLike[str]) -> None:
    """As `ReportView.export_html`, but with no widget, which a notebook would be sent."""
    contents = contents_of([report], shows_fixes=True)
    traits: ReportTraits = {
        "_reports": pack(contents),
        "tab": "source",
        "_still_id": "none",
        "_recording": b"",
    }
    write_page(path, _SCRIPT, _STYLE, traits, Recording(), report_html(contents, "source"))
