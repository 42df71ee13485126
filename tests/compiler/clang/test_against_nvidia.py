"""Our headers agree with NVIDIA's, and NVIDIA's assembler takes what Clang makes of them."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.compiler import build
from gpuwidget.compiler.headers import folders_in_wheel
from tests.compiler.clang.expressions import EXACT, maths, source_of

pytestmark = [pytest.mark.release, pytest.mark.virtual_only, pytest.mark.needs_nvidia]

THREADS = 4096
CLASSICS = Path(__file__).parents[2] / "classics/kernels"


def inputs():
    random = np.random.default_rng(0)
    edges = [0.0, -0.0, 1, -1, 0.5, 2, 2.5, -3.5, np.inf, -np.inf, np.nan, 65504, 65520, 1e-40]
    reals = random.normal(size=(3, THREADS)) * 10.0 ** random.choice([-6, -1, 0, 0, 1, 4], THREADS)
    reals[:, :512] = random.choice(edges, (3, 512))
    words = random.integers(0, 2**64, (2, THREADS), np.uint64)
    words[:, :1024] = random.choice([0, 1, 127, 128, 255], (2, 8192)).astype("u1").view("u8")
    words[:, 1024:2048] >>= random.integers(0, 64, (2, 1024), np.uint64)
    return reals, words


def results(compiler, expressions):
    gw.configure(compiler=compiler)
    out = np.zeros((len(expressions), THREADS, 2))
    gw.compile(source_of(expressions)).k[THREADS // 64, 64](out, *inputs())
    return out


def disagreements(expressions, **tolerance):
    """Each with the first thread that disagrees, and the two results."""
    ours, theirs = (results(compiler, expressions) for compiler in ("clang", "nvrtc"))
    differ = ~np.isclose(ours, theirs, equal_nan=True, **tolerance).all(axis=2)
    return [
        f"{expression}: thread {at} gave {ours[row, at]}, not {theirs[row, at]}"
        for row, expression in enumerate(expressions)
        for at in np.flatnonzero(differ[row])[:1]
    ]


@pytest.mark.parametrize("expressions", EXACT.values(), ids=EXACT)
def test_intrinsics_give_the_same_numbers(expressions):
    assert disagreements(expressions, rtol=0, atol=0) == []


@pytest.mark.parametrize(
    ("suffix", "names", "dtype"), [("f", "xyz", np.float32), ("", "XYZ", np.float64)]
)
def test_maths_is_within_a_few_last_places_of_libdevices(suffix, names, dtype):
    facts = np.finfo(dtype)
    assert disagreements(maths(suffix, *names), rtol=10 * facts.eps, atol=facts.tiny) == []


def assemble(source, architecture, folder):
    ((tools, _),) = folders_in_wheel("nvidia-cuda-nvcc", "ptxas")
    (folder / "k.ptx").write_bytes(build(source, architecture).image)
    command = [tools / "ptxas", f"-arch={architecture}", "k.ptx"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stderr


@pytest.mark.parametrize("architecture", ["sm_80", "sm_120"])
@pytest.mark.parametrize("group", [*EXACT, "maths"])
def test_a_build_for_a_card_assembles_with_nothing_undefined(group, architecture, tmp_path):
    expressions = EXACT.get(group) or [*maths("f", *"xyz"), *maths("", *"XYZ")]
    assert assemble(source_of(expressions), architecture, tmp_path) == (0, "")


def test_the_classic_kernels_assemble(tmp_path):
    sources = {path.name: path.read_text() for path in CLASSICS.glob("*.cu")}
    del sources["cub_scan.cu"]
    outcomes = {name: assemble(source, "sm_80", tmp_path) for name, source in sources.items()}
    assert outcomes == dict.fromkeys(sources, (0, ""))
