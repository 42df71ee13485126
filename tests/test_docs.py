import re
import tomllib
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import gpuwidget as gw
from scripts.guides import DOCS, GUIDES, follow, needs_pytorch

ROOT = Path(__file__).parents[1]
MANUAL = sorted([*DOCS.glob("*.md"), *DOCS.glob("[!_]*/*.md")])
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
NOTEBOOK_CELLS = "(?:ipython|cpp)"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)


def anchors_of(page):
    text = page.read_text("utf-8")
    headings = re.findall(r"^#+ (.*)", text, re.M)
    slugs = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    return slugs + re.findall(r'<a id="(.*?)">', text)


def each_of(pages):
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def pages_with(language):
    return each_of([page for page in PAGES if page not in GUIDES and examples(page, language)])


@pages_with("python")
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in examples(page, "python"):
        exec(example, namespace)
    gw.cuda.synchronize()


@pages_with(NOTEBOOK_CELLS)
def test_the_notebook_examples_run(page, tmp_path):
    cells = ["%load_ext gpuwidget", *examples(page, NOTEBOOK_CELLS)]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    NotebookClient(notebook).execute(cwd=tmp_path)
    assert any(cell.outputs for cell in notebook.cells[1:])


# tests/pytorch follows the one that needs PyTorch.
@each_of([page for page in GUIDES if not needs_pytorch(page)])
def test_a_guide_shows_what_it_says(page, tmp_path):
    follow(page, tmp_path)


def test_a_guide_that_shows_something_else_fails(tmp_path):
    page = tmp_path / "guide.md"
    page.write_text("```python\nprint(1 + 1)\n```\n```text\n3\n```\n```console\n$ echo a\nb\n```\n")
    with pytest.raises(ValueError, match=r"(?s)has:\n3\s+But it showed:\n2.*has:\nb\s+But it"):
        follow(page, tmp_path)


def test_the_index_links_to_every_page():
    """A code host does not show Sphinx's tables of contents."""
    index = (DOCS / "index.md").read_text("utf-8")
    names = [
        page.relative_to(DOCS).as_posix() for page in MANUAL if page.parent.name != "reference"
    ]
    assert [name for name in names if f"]({name})" not in index] == ["index.md"]


def test_the_docs_name_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert f"gpuwidget-{version}-py3" in (DOCS / "installing.md").read_text("utf-8")


@each_of(PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r'(?:\]\(|src=")(?!http)([^)"#]*)#?([^)"]*)', prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in anchors_of(target)
