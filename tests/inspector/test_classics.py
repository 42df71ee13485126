"""The classic kernels are correct, and each of their barriers is needed."""

import re

import numpy as np
import pytest

import gpuwidget as gw
from tests.classics.cases import CASES

BARRIER = re.compile(r"__syncthreads\(\)|__syncwarp\(\)|\b(?:block|grid)\.sync\(\)")
# A warp matrix instruction is itself a meeting of the warp.
SPARE = {"matmul_wmma"}
SLOW_TO_BUILD = {"cub_scan", "normalize_grid", "reduce_tiles"}


def each_case():
    for name, case in CASES.items():
        marks = [pytest.mark.release] * (name in SLOW_TO_BUILD)
        yield pytest.param(case, id=name, marks=[*marks, *case.marks])


@pytest.mark.virtual_only
@pytest.mark.parametrize("case", [*each_case()])
def test_is_silent_and_computes_the_same_under_check(case):
    module = gw.compile(case.source)
    with gw.check() as report:
        computed, expected = case.run(module)
    assert report.findings == []
    assert report.totals.instructions > 0
    assert not [note for note in report.notes if "sampled" not in note]
    np.testing.assert_allclose(computed, expected, rtol=case.tolerance, atol=case.tolerance)


class Inspected(Exception):
    """Ends a case at its first launch."""


class Inspecting:
    """Stands in for a module, or for one of its kernels."""

    def __init__(self, real):
        vars(self)["real"] = real

    def __getattr__(self, name):
        return Inspecting(self.real[name])

    def __setattr__(self, name, value):
        self.real[name] = value

    def __getitem__(self, key):
        if isinstance(key, str):
            return Inspecting(self.real[key])

        def inspect(*arguments):
            raise Inspected(self.real.inspect[key](*arguments))

        return inspect


def without_each_barrier():
    for name, case in CASES.items():
        source = case.source
        for number, found in enumerate(BARRIER.finditer(source) if name not in SPARE else ()):
            line = source.count("\n", 0, found.start()) + 1
            broken = source[: found.start()] + "(void)0" + source[found.end() :]
            marks = [pytest.mark.release] * (name in SLOW_TO_BUILD or number > 0)
            yield pytest.param(case, broken, id=f"{name}:{line}", marks=[*marks, *case.marks])


@pytest.mark.parametrize(("case", "source"), [*without_each_barrier()])
def test_removing_a_barrier_is_a_race(case, source):
    with pytest.raises(Inspected) as stopped:
        case.run(Inspecting(gw.compile(source)))
    (report,) = stopped.value.args
    assert "race" in {finding.kind for finding in report.errors}
