"""A Sphinx extension for what the site has and the Markdown cannot: live widgets and the changelog.

`![...](images/NAME.png) <!-- live -->` is a picture on a code host. On the site it is the page
`NAME.html` that a guide exports, so it is just what that guide's reader gets.
"""

import html
import re
import shutil
import tempfile
from pathlib import Path

from sphinx.application import Sphinx

from scripts.guides import DOCS, exporting_guide, follow

_LIVE = re.compile(r"^!\[(.*)\]\((.*)images/(.*)\.png\) <!-- live -->$", re.M)
_FRAME = """<figure class="live live-{name}">
<iframe src="{address}" title="{title}" loading="lazy"></iframe>
<figcaption>This is live, so try it. <a href="{address}">Open it on its own.</a></figcaption>
</figure>"""


def setup(app: Sphinx) -> None:
    app.connect("source-read", _rewrite)
    app.connect("build-finished", _export_live_pages)


def _rewrite(app: Sphinx, name: str, source: list[str]) -> None:
    if name == "changelog":
        source[0] = (DOCS.parent / "CHANGELOG.md").read_text("utf-8").replace("](docs/", "](")
    source[0] = _LIVE.sub(_frame, source[0])


def _frame(picture: re.Match[str]) -> str:
    title, way_up, name = picture.groups()
    return _FRAME.format(name=name, address=f"{way_up}live/{name}.html", title=html.escape(title))


def _export_live_pages(app: Sphinx, failure: Exception | None) -> None:
    if failure or app.builder.format != "html":
        return
    pages = [Path(app.env.doc2path(name)) for name in app.env.found_docs]
    names = {name for page in pages for _, _, name in _LIVE.findall(page.read_text("utf-8"))}
    (live := Path(app.outdir, "live")).mkdir(exist_ok=True)
    for name in sorted(names):
        with tempfile.TemporaryDirectory() as folder:
            follow(exporting_guide(name), Path(folder))
            shutil.copy(Path(folder, f"{name}.html"), live)
