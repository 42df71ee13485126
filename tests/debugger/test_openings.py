"""A finding, a fault and a failed exercise each open the debugger where they arose."""

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.exercises import Case, Exercise, Output

SOURCE = """
__global__ void shift(float* out, const float* in, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < 3 && i < n; k++)
        sum += in[i + k];
    if (i < n) out[i] = sum;
}
"""


@pytest.fixture(scope="module")
def shift():
    return gw.compile(SOURCE).shift


def opened(run):
    """The block, the thread, the line, and the loop's counter if there is one."""
    step, thread = run.steps[run._opening.step], run._opening.thread
    assert thread in step.threads
    earlier = [s for s in run.steps[: step.number] if s.line == step.line and thread in s.threads]
    return run.block, thread, step.line, len(earlier)


def test_a_finding_opens_at_its_access_whatever_has_become_of_the_arrays(shift):
    x = gw.ones(20)
    (finding,) = shift.inspect[3, 8](gw.zeros(20), x, 20).findings
    x.fill_(5)
    del x
    run = finding.debug()
    assert "block 2, thread 3" in finding.problem
    assert finding.problem in repr(run)
    assert opened(run) == (2, 3, 6, 1)
    assert run.values("sum", 6)[0, 3] == 1


@pytest.mark.virtual_only
def test_a_finding_of_a_check_starts_from_the_memory_before_its_launch(shift):
    x = gw.ones(20)
    with gw.check() as report:
        shift[3, 8](x, x, 20)
    finding = next(each for each in report.findings if each.kind == "out-of-bounds")
    assert finding.debug().of_block(0).array("in", 0).tolist() == [1] * 20


@pytest.mark.virtual_only
def test_a_fault_opens_at_its_thread(shift):
    shift[3, 8](gw.zeros(20), gw.ones(20), 20)
    with pytest.raises(gw.KernelFault, match=r"block \(2, 0, 0\), thread \(3, 0, 0\)") as caught:
        gw.cuda.synchronize()
    run = caught.value.debug()
    assert opened(run) == (2, 3, 6, 1)
    assert "as the fault left them" in run.notes[-1]


def test_a_wrong_answer_opens_at_the_write_of_its_first_wrong_element(shift):
    @Exercise
    def window(rng):
        x, expected = np.ones(22, np.float32), np.full(20, 3, np.float32)
        expected[13:] = 4
        yield Case(Output(expected), x, 20, grid=3, block=8)

    run = window.check(shift).debug()
    assert opened(run)[:3] == (1, 5, 7)
    assert "`out[13]` is 3.0, but should be 4.0" in repr(run)


@pytest.mark.card_or_release
def test_an_infinity_opens_at_the_turn_that_made_it():
    kernel = gw.compile("""__global__ void grow(float* x) {
        for (int k = 0; k < 9; k++)
            *x *= 1e10f;
    }""").grow
    (finding,) = kernel.inspect[1, 1](gw.ones(1)).findings
    assert opened(finding.debug()) == (0, 0, 3, 3)


def test_what_has_no_thread_says_so():
    with pytest.raises(ValueError, match=r"no step to open.*kernel\.debug"):
        gw.KernelFault(700, "from a card").debug()


@pytest.mark.release
def test_a_wrong_maximum_opens_at_the_thread_that_won():
    kernel = gw.compile("""__global__ void most(int* out) {
        atomicMax(out, blockIdx.x == 1 && threadIdx.x == 2 ? 9 : 1);
    }""").most

    @Exercise
    def most(rng):
        yield Case(Output(np.ones(1, np.int32), start=0), grid=3, block=8)

    assert opened(most.check(kernel).debug())[:3] == (1, 2, 2)


@pytest.mark.release
def test_a_race_opens_at_the_first_turn_that_has_it():
    kernel = gw.compile("""__global__ void tiles(int* out) {
        __shared__ int tile[64];
        for (int k = 0; k < 4; k++) {
            tile[threadIdx.x] = k;
            __syncthreads();
            out[threadIdx.x] += tile[63 - threadIdx.x];
            if (k != 2) __syncthreads();
        }
    }""").tiles
    (finding,) = kernel.inspect[1, 64](np.zeros(64, np.int32)).findings
    assert opened(finding.debug())[2:] in [(4, 3), (6, 2)]


@pytest.mark.release
def test_a_divergent_barrier_opens_at_the_turn_that_some_threads_miss():
    kernel = gw.compile("""__global__ void strides(int* out, int n) {
        for (int i = threadIdx.x; i < n; i += blockDim.x) {
            out[i] = i;
            __syncthreads();
        }
        __syncthreads();
    }""").strides
    finding = kernel.inspect[1, 64](np.zeros(150, np.int32), 150).findings[0]
    assert opened(finding.debug())[2:] == (4, 2)
