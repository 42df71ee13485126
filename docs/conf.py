"""Sphinx's settings. `make docs` builds the site."""

import logging
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

project = "gpuwidget"
release = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "scripts.sphinx_links",
    "scripts.sphinx_magics",
    "scripts.sphinx_markdown",
    "scripts.sphinx_pages",
]

# A page of the reference comes from its .myst file. So does the .md beside it, for code hosts.
source_suffix = {".md": "markdown", ".myst": "markdown"}
exclude_patterns = ["_build", "_markdown", "reference/*.md"]
markdown_flavor = "github"

# The same anchors as a code host gives to headings.
myst_heading_anchors = 4

# A name in single backticks is code, and scripts/sphinx_links.py may make it a link.
default_role = "py:obj"
napoleon_google_docstring = False
napoleon_use_rtype = False
autodoc_member_order = "bysource"

# One of the theme's packages turns on every logger, and the guides' notebooks have one.
logging.getLogger("traitlets").setLevel(logging.WARNING)

html_theme = "furo"
html_title = f"gpuwidget {release}"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_show_copyright = False
html_copy_source = False
