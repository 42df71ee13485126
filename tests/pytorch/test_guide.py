import pytest

pytestmark = pytest.mark.virtual_only


def test_the_guide_shows_what_it_says(tmp_path):
    # Imported here, since a machine with a card may lack Jupyter.
    from scripts.guides import GUIDES, follow, needs_pytorch

    (guide,) = filter(needs_pytorch, GUIDES)
    follow(guide, tmp_path)
