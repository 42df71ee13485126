"""What a card would refuse or get wrong fails in a plain run too, or gets a warning."""

import warnings

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.ptx.running import executor

GREEDY = """
__global__ void %s greedy(float* x) {
  float kept[100];
  for (int i = 0; i < 100; ++i) kept[i] = x[threadIdx.x + i];
  for (int turn = 0; turn < int(x[0]); ++turn)
#pragma unroll
    for (int i = 0; i < 100; ++i) kept[i] *= kept[(i + 7) %% 100];
#pragma unroll
  for (int i = 1; i < 100; ++i) kept[0] += kept[i];
  x[2000 + threadIdx.x] = kept[0];
}"""


@pytest.fixture(autouse=True)
def _no_other_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield
        gw.cuda.synchronize()


@pytest.mark.needs_nvidia
def test_a_block_with_too_few_registers_is_refused_and_launch_bounds_mend_it():
    x = gw.ones(4000)
    with pytest.raises(gw.CudaError, match="greedy was not launched") as caught:
        gw.compile(GREEDY % "").greedy[1, 1024](x)
    assert caught.value.code in (1, 701)
    gw.compile(GREEDY % "__launch_bounds__(1024)").greedy[1, 1024](x)
    assert x[3023].item() == 100


def test_an_empty_capture_is_warned_of():
    with pytest.warns(RuntimeWarning, match="graph is empty"), gw.cuda.graph(gw.cuda.CUDAGraph()):
        pass


@pytest.mark.virtual_only
def test_blocks_wait_in_vain_for_more_than_a_card_holds(monkeypatch):
    monkeypatch.setattr(executor, "DEADLOCK_SECONDS", 0.5)
    meet = gw.compile("""__global__ void meet(unsigned* arrived) {
      if (threadIdx.x) return;
      atomicAdd(arrived, 1);
      while (*(volatile unsigned*)arrived < gridDim.x) continue;
    }""").meet
    meet[217, 1024](gw.zeros(1, dtype="uint32"))
    with pytest.raises(gw.KernelFault, match="An A100 holds 216 of these 217 blocks"):
        gw.cuda.synchronize()
    monkeypatch.undo()
    meet[216, 1024](arrived := gw.zeros(1, dtype="uint32"))
    assert arrived.item() == 216


def run(body, make):
    source = f"__global__ void k(float* out, float beta) {{ const int i = threadIdx.x;\n{body} }}"
    gw.compile(source).k[1, 4](out := make(4), 0.0)
    return out.tolist()


@pytest.mark.virtual_only
@pytest.mark.parametrize(
    "body",
    [
        "atomicAdd(out + i, 2);",
        "out[i] += 2;",
        "out[i] = out[i] + (beta + 1) * (beta + 2);",
        "for (int turn = 0; turn < beta + 2; ++turn) out[i] += 1;",
    ],
)
def test_adding_to_memory_that_nothing_set_is_warned_of_and_zeros_mend_it(body):
    with pytest.warns(RuntimeWarning, match="k adds to `out` on line 2, but nothing has set"):
        run(body, gw.empty)
    assert run(body, gw.zeros) == [2] * 4


@pytest.mark.virtual_only
@pytest.mark.parametrize(
    "body",
    [
        "out[i] = 1; __syncthreads(); atomicAdd(out + 3 - i, 1);",
        "float sum = 2; if (beta) sum += beta * out[i]; out[i] = sum;",
        "float sum = 2; if (beta) sum += out[i]; out[i] = sum;",
        "atomicExch(out + i, 2);",
    ],
)
def test_a_kernel_that_sets_its_own_output_is_not(body):
    assert run(body, gw.empty) == [2] * 4


@pytest.mark.virtual_only
def test_nor_is_memory_that_was_set_through_a_stored_pointer():
    module = gw.compile("""
    __global__ void clear(float** tables) { **tables = 0; }
    __global__ void add(float* total) { *total += 1; }""")
    total = gw.empty(1)
    module.clear[1, 1](gw.tensor([total.data_ptr()], dtype="uint64"))
    module.add[1, 1](total)
    assert total.item() == 1


@pytest.mark.virtual_only
def test_a_kernel_cannot_write_constant_memory_but_the_host_can():
    module = gw.compile("""__constant__ int table[2] = {1, 2};
    __global__ void leak(const int** slot) { *slot = table; }
    __global__ void write(int** slot) { (*slot)[1] = 9; }""")
    module.leak[1, 1](slot := gw.zeros(1, dtype="uint64"))
    module.write[1, 1](slot)
    with pytest.raises(gw.KernelFault, match="write wrote to the __constant__ variable table"):
        gw.cuda.synchronize()
    assert module.table.tolist() == [1, 2]
    assert module.table.fill_(5).tolist() == [5, 5]


@pytest.mark.virtual_only
def test_printf_stops_at_32_arguments_and_says_so():
    source = '__global__ void k() { printf("%s\\n", %s); }' % ("%d" * 33, ", ".join("7" * 33))  # noqa: UP031
    kernel = gw.compile(source).k
    with (
        pytest.warns(RuntimeWarning, match="33 arguments on line 1"),
        gw.capture_output() as output,
    ):
        kernel[1, 1]()
    assert output.text == "7" * 32 + "%d\n"


@pytest.mark.virtual_only
def test_changing_pinned_memory_before_its_upload_is_waited_for_is_warned_of():
    host, device = gw.ones(5000, device="cpu").pin_memory(), gw.zeros(5000)
    device.copy_(host, non_blocking=True)
    np.asarray(host)[:] = 2
    with pytest.warns(RuntimeWarning, match="The host changed pinned memory"):
        gw.cuda.synchronize()
    # A wait mends it, and the device's own answer is no change of the host's.
    device.copy_(host, non_blocking=True)
    host.copy_(device + 1, non_blocking=True)
    gw.cuda.synchronize()
    np.asarray(host)[:] += 1
    assert host.sum().item() == 20_000
