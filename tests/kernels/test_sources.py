"""Where `gw.compile` takes its text from, and what it says about host code."""

import os
from pathlib import Path

import pytest

import gpuwidget as gw


@pytest.mark.posix_only
def test_a_pipe_is_read_only_once():
    reading, writing = os.pipe()
    os.write(writing, b"__global__ void k() {}")
    os.close(writing)
    try:
        assert gw.compile(Path(f"/dev/fd/{reading}")).names == ("k",)
    finally:
        os.close(reading)


@pytest.mark.parametrize(
    ("caller", "is_blamed"),
    [("__global__ void k", True), pytest.param("int main", False, marks=pytest.mark.needs_nvidia)],
)
def test_only_a_kernel_is_told_not_to_synchronise(caller, is_blamed):
    with pytest.raises(gw.CompileError) as raised:
        gw.compile(f"{caller}() {{ cudaDeviceSynchronize(); }}")
    assert ("A kernel cannot call" in str(raised.value)) == is_blamed
