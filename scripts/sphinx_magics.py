"""A Sphinx extension that heads a magic's description with what users type, such as `%%cuda`."""

import re

from docutils import nodes
from sphinx.addnodes import desc, desc_name
from sphinx.application import Sphinx


def setup(app: Sphinx) -> None:
    # Before Sphinx collects the page's table of contents.
    app.connect("doctree-read", _spell_as_typed, priority=400)


def _spell_as_typed(app: Sphinx, page: nodes.document) -> None:
    for description in page.findall(desc):
        signature = description[0]
        if description["objtype"] == "function" and ".magics." in signature["module"]:
            usage = description.next_node(nodes.literal_block).astext()
            spelling = re.match(r"%+\w+", usage)[0]
            signature[:] = [desc_name(spelling, spelling)]
            signature["_toc_name"] = spelling
