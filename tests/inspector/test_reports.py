"""What a report holds besides findings and counters, and the limits of a trace."""

import gc
import signal
import threading
import time

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.inspector import models
from tests.classics.cases import CASES
from tests.inspector.bugs import inspect, source_of

SOURCE = """
__constant__ int step;
__global__ void shift(int *from, int *to, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = from[i + step] + 1;
    if (i == 0) printf("from %d\\n", from[step]);
}
__global__ void endless(int *n) { while (true) atomicAdd(n, 1); }
"""


@pytest.fixture(scope="module")
def module():
    return gw.compile(SOURCE)


def test_inspecting_changes_nothing_and_keeps_what_was_printed(module):
    module.step = 2
    tensor, array = gw.zeros(8, dtype="int32"), np.zeros(8, np.int32)
    with gw.capture_output() as out:
        for target in (tensor, array):
            report = module.shift.inspect[1, 8](np.arange(10, 20, dtype=np.int32), target, n=8)
            assert (report.findings, report.output) == ([], "from 12\n")
    assert out.text == ""
    assert not tensor.numpy().any()
    assert not array.any()


def test_views_of_one_tensor_are_one_memory(module):
    module.step = 0
    whole = gw.zeros(64, dtype="int32")
    assert module.shift.inspect[1, 32](whole[:32], whole[32:], 32).findings == []
    assert module.shift.inspect[1, 32](whole[:32], whole[16:48], 32).errors[0].kind == "race"
    report = module.shift.inspect[1, 32](whole[1:], gw.zeros(32, dtype="int32"), 32)
    assert report.lines[5].global_sectors == 5 + 4


def test_a_launch_is_checked_as_any_other(module):
    numbers = gw.zeros(8, dtype="int32")
    with pytest.raises(TypeError, match="parameter 'to'"):
        module.shift.inspect[1, 8](numbers, gw.zeros(8), 8)
    with pytest.raises(gw.CudaError, match="4096 threads"):
        module.shift.inspect[1, (64, 64)](numbers, numbers, 8)
    with pytest.raises(TypeError, match=r"shift\.inspect\[blocks, threads\]"):
        module.shift.inspect(numbers, numbers, 8)


def test_ctrl_c_stops_an_endless_kernel(module):
    def interrupt():
        while not any(each.name == "gpuwidget inspector" for each in threading.enumerate()):
            time.sleep(0.01)
        time.sleep(0.1)
        signal.raise_signal(signal.SIGINT)

    # A shell's background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        module.endless.inspect[1, 32](gw.zeros(1, dtype="int32"))
    for each in threading.enumerate():
        if each.name == "gpuwidget inspector":
            each.join()


def test_a_report_does_not_keep_its_run_or_its_module():
    from gpuwidget.ptx.tracing.kernel import TracedKernel
    from gpuwidget.ptx.tracing.run import Run

    def census():
        for _ in range(2):
            gc.collect()
            gw.cuda.empty_cache()
        return sum(type(each) in (Run, TracedKernel) for each in gc.get_objects())

    before = census()
    report = inspect(source_of("b[i + 1] = 1;"))
    assert report.findings
    assert census() <= before


def test_the_pictures_are_numbers():
    pictures = inspect(
        source_of("""
        __shared__ unsigned short s[8][8];
        s[t / 8][t % 8] = 40000 + i;
        __syncthreads();
        if (t < 3) b[2 * blockIdx.x + t] = s[7][t];""")
    ).pictures
    b = pictures.arrays["b"]
    assert b.writer[:6].tolist() == [0, 1, 64, 65, 66, -1]
    assert (b.written_twice.tolist(), b.never_written[0]) == ([2], 5)
    (divergence,) = pictures.divergences
    assert (divergence.line, [step.mask for step in divergence.steps]) == (6, [2**32 - 1, 7])
    assert [(frame.block, frame.line) for frame in pictures.shared] == [
        (0, 5),
        (0, 0),
        (1, 5),
        (1, 0),
    ]
    (filled,), (used,) = pictures.shared[2].arrays, pictures.shared[3].arrays
    np.testing.assert_array_equal(filled.values, 40064 + np.arange(64).reshape(8, 8))
    np.testing.assert_array_equal(filled.writer, np.arange(64).reshape(8, 8))
    assert (used.reader[7, :4].tolist(), used.writer.max()) == ([0, 1, 2, -1], -1)


def test_a_shape_is_told_from_the_index_arithmetic_if_the_declaration_is_hidden():
    body = "SHARED int tile[8][6]; tile[t / 6][t % 6] = 1;"
    (finding,) = inspect(source_of(body, "#define SHARED __shared__")).findings
    assert "`tile[8][0]`, but `tile` has 8 \N{MULTIPLICATION SIGN} 6 elements" in finding.message


def test_a_large_launch_is_sampled_for_pictures_but_checked_whole():
    n = 100_000
    kernel = gw.compile(CASES["stencil_halo"].source).stencil_halo
    values, out = gw.zeros(n, dtype="int32"), gw.zeros(n - 1, dtype="int32")
    report = kernel.inspect[n // 64 + 1, 64](values, out, n)
    assert "`out[99999]`" in report.errors[0].message
    assert "sampled: 4 of 1,563 blocks" in report.notes[0]
    assert report.pictures.arrays["out"].writer[-1] == n - 2


@pytest.mark.parametrize(
    ("gpu", "threads", "registers", "shared_bytes", "blocks", "limiter"),
    [
        ("A100", 256, 32, 0, 8, "warps"),
        ("A100", 32, 32, 0, 32, "blocks"),
        ("A100", 256, 33, 0, 6, "registers"),
        ("A100", 1024, 65, 0, 0, "registers"),
        ("A100", 128, 32, 48 * 1024, 3, "shared memory"),
        ("T4", 128, 32, 32 * 1024, 2, "shared memory"),
        ("T4", 768, 32, 0, 1, "warps"),
        ("H100", 128, 32, 57 * 1024, 3, "shared memory"),
    ],
)
def test_occupancy(gpu, threads, registers, shared_bytes, blocks, limiter):
    occupancy = models.occupancy(models.GPUS[gpu], threads, registers, shared_bytes)
    assert (occupancy.blocks, occupancy.limiter) == (blocks, limiter)


@pytest.mark.needs_nvidia
def test_models_use_the_kernels_own_registers_and_intensity():
    x = gw.ones(1024)
    report = gw.compile(CASES["saxpy"].source).saxpy.inspect[4, 256](2, x, gw.ones(1024), 1024)
    assert 4 < report.occupancy("T4").registers < 32
    assert "100% occupancy on the H100 (modelled)" in str(report.occupancy("h100"))
    roofline = report.roofline("A100")
    assert (roofline.intensity, roofline.bound) == (2 / 12, "memory")
    assert roofline.flops_per_second == pytest.approx(1555e9 / 6)
    with pytest.raises(ValueError, match="T4, A100, H100"):
        report.occupancy("RTX")


def test_a_mix_of_units_takes_the_time_of_each():
    mixed = models.roofline(models.GPUS["A100"], {"tf32 tensor": 312, "float32": 39}, 1)
    assert mixed.peak_flops_per_second == pytest.approx(351 / (2 + 2) * 1e12)


def test_a_gpu_that_lacks_a_unit_has_no_peak():
    roofline = models.roofline(models.GPUS["T4"], {"tf32 tensor": 4096, "float32": 1}, 32)
    assert (roofline.lacks, roofline.flops_per_second) == (("tf32 tensor",), 0)
    assert str(roofline) == "cannot run on the T4, which has no tf32 tensor cores"
