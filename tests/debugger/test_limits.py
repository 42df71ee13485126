"""Kernels that never end, wait for other blocks, or go wrong."""

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.ptx.tracing import MAX_STEPS

SOURCE = """
__device__ int tickets;
__constant__ int scale[2];
__global__ void endless(int* x) {
    for (unsigned char i = 0; i < 300; i++) {}
}
__global__ void queue(int* order) {
    int ticket = atomicAdd(&tickets, 1);
    order[ticket] = blockIdx.x * scale[1];
    printf("block %d\\n", blockIdx.x);
}
__global__ void overrun(float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i <= n) out[i] = 1;
    assert(i != 2 * n);
}
"""


@pytest.fixture(scope="module")
def module():
    return gw.compile(SOURCE)


def test_an_endless_kernel_is_cut_and_says_so(module):
    run = module.endless.debug[1, 2](gw.zeros(1, "int32"))
    assert run.is_cut
    assert MAX_STEPS - 2 < len(run.steps) <= MAX_STEPS
    assert f"at most {MAX_STEPS:,} steps" in repr(run)
    assert run.values("i", 5)[254:258, 1].tolist() == [254, 255, 0, 1]


def test_a_block_that_hears_from_others_comes_after_them(module):
    module.scale = np.array([0, 10], np.int32)
    run = module.queue.debug(block=2)[4, 1](np.full(4, -1, np.int32))
    assert not run.is_cut
    assert run.values("ticket", 8).tolist() == [[2]]
    assert run.array("order", 0).tolist() == [0, 10, -1, -1]
    assert run.array("order").tolist() == [0, 10, 20, -1]
    assert run.writer("order", 1) is None
    assert run.writer("tickets").line == 8
    assert run.output == "block 2\n"


def test_a_block_of_a_huge_grid_runs_alone(module):
    run = module.overrun.debug(block=2**26)[2**30, 8](gw.zeros(1), -1)
    assert run.values("i", 13)[0, 1] == 2**29 + 1


def test_a_bad_access_is_noted_and_the_kernel_goes_on(module):
    run = module.overrun.debug[1, 8](gw.zeros(6), 6)
    assert "thread 6 wrote `out[6]`, which is out of bounds" in run.notes[0]
    assert run.steps[-1].line == 15


def test_a_failed_assert_ends_the_recording(module):
    run = module.overrun.debug[1, 8](gw.zeros(6), 2)
    assert run.steps[-1].line == 15
    assert "i != 2 * n" in run.notes[0]


def test_too_much_memory_is_refused(module, monkeypatch):
    monkeypatch.setattr("gpuwidget.debugger.MAX_BYTES", 100)
    with pytest.raises(ValueError, match="Debug it with smaller arrays"):
        module.overrun.debug[1, 8](gw.zeros(26), 2)
