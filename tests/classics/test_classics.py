from pathlib import Path

import numpy as np
import pytest

import gpuwidget as gw
from tests.classics.cases import CASES


@pytest.mark.parametrize(
    "case", [pytest.param(case, id=name, marks=case.marks) for name, case in CASES.items()]
)
def test_matches_numpy(case):
    computed, expected = case.run(gw.compile(case.source))
    if case.tolerance:
        np.testing.assert_allclose(computed, expected, rtol=case.tolerance, atol=case.tolerance)
    else:
        np.testing.assert_array_equal(computed, expected)


def test_every_kernel_has_a_case():
    assert {path.stem for path in Path(__file__).parent.glob("kernels/*.cu")} == set(CASES)
