import re

import pytest

from scripts.lesson_outputs import NOTEBOOKS, expected_file, transcript

# The saved text is NVRTC's. Clang unrolls loops and fuses products in its own way, and
# counts no registers.
_COMPILERS_OWN = re.compile(
    r".*(instructions|divergent|global: .* requests|Active lanes|gave NaN).*"
)


def without_the_compilers_figures(text):
    text = text.replace(", if it has registers enough", "")
    return _COMPILERS_OWN.sub(lambda line: re.sub(r"\d[\d,.]*|(?<=branch)es", "", line[0]), text)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_each_cell_shows_what_it_should(path, pytestconfig):
    """After a change that is meant, run `make outputs` and read the difference."""
    shown, expected = transcript(path), expected_file(path).read_text("utf-8")
    if pytestconfig.getoption("compiler") == "clang":
        shown, expected = map(without_the_compilers_figures, (shown, expected))
    assert shown == expected
