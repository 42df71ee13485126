"""Sphinx's settings. `make docs` builds the site."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]

project = "gpuwidget"
release = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]

# The same anchors as a code host gives to headings.
myst_heading_anchors = 4

# A name in single backticks is code, and a link where the reference has that name.
default_role = "py:obj"
napoleon_google_docstring = False
autodoc_member_order = "bysource"

html_theme = "furo"
html_title = f"gpuwidget {release}"
html_show_copyright = False
html_copy_source = False
