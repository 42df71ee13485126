import ctypes
import dataclasses

import numpy as np
import pytest

import gpuwidget as gw

SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>
typedef float real;
enum Mode { slow, fast };
struct Base { char tag; };
struct Job : Base { double scale; const float* in; short shifts[3]; int2 at; };
struct Particle { int id; float x[2]; };

__global__ void saxpy(real a, const real* __restrict__ x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
__global__ void scalars(double* out, bool a, int8_t b, double c, uint16_t d, half e, int64_t f,
                        __nv_bfloat16 g, size_t h, Mode i) {
  const double all[] = {double(a), double(b), c, double(d), __half2float(e), double(f),
                        __bfloat162float(g), double(h), double(i)};
  for (int k = 0; k < 9; ++k) out[k] = all[k];
}
__global__ void run(char pad, Job job, double* out) {
  *out = pad + job.tag + job.scale * job.in[1] + job.shifts[2] + job.at.y;
}
__global__ void move(Particle* particles, Particle by) { particles[threadIdx.x].x[1] += by.x[1]; }
__global__ void shapes(float4* vectors, const float rows[][2], void* any, const char* text) {
  vectors->w = rows[1][0] + (any == nullptr ? 0 : *(int*)any) + text[0];
}
__global__ void alias(int* a, int* b) { *a += 1; *b += 1; }
"""


@pytest.fixture(scope="module")
def module():
    return gw.compile(SOURCE)


def test_numbers_convert_to_each_parameters_type(module):
    values = [True, -128, 0.1, 65535, 1.5, -(2**40), 3, 2**63, 1]
    out = gw.zeros(9, dtype="float64")
    module.scalars[1, 1](out, *values)
    assert out.tolist() == values
    module.scalars[1, 1](out, 0, np.int64(5), np.float32(2), 8 / 2, 1, True, 0.5, 0, 0)
    assert out.tolist() == [0, 5, 2, 4, 1, 1, 0.5, 0, 0]


def test_arguments_may_be_named(module):
    y = gw.zeros(3)
    module.saxpy[1, 3](2, n=2, y=y, x=gw.ones(3))
    assert y.tolist() == [2, 2, 0]


class AnotherLibrarysCpuTensor:
    def __init__(self):
        array = np.ones(4, np.float32)
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    ("name", "make", "error", "words"),
    [
        ("x", lambda: gw.ones(4, dtype="float64"), TypeError, "float32 elements, not float64"),
        ("x", lambda: np.ones(4), TypeError, "float32 elements, not float64"),
        ("x", lambda: np.ones(4, ">f4"), TypeError, ">f4"),
        ("x", lambda: gw.ones(4, device="cpu"), ValueError, "on the CPU"),
        ("x", AnotherLibrarysCpuTensor, ValueError, "on the CPU"),
        ("y", lambda: gw.ones([2, 2]).T, ValueError, "contiguous"),
        ("y", lambda: 4, TypeError, "not 4"),
        ("y", lambda: [1.0], TypeError, "not a list"),
        ("a", lambda: gw.ones(1), TypeError, "needs a number"),
        ("a", lambda: "2", TypeError, "needs a number"),
        ("a", lambda: 1e300, ValueError, r"1e\+300"),
        ("a", lambda: 10**400, ValueError, "cannot hold"),
        ("n", lambda: 2.5, TypeError, "whole number, not 2.5"),
        ("n", lambda: float("nan"), TypeError, "nan"),
        ("n", lambda: 2**31, ValueError, "2147483647, not 2147483648"),
    ],
)
def test_a_wrong_argument_names_its_parameter(module, name, make, error, words):
    arguments = {"a": 1.0, "x": gw.ones(4), "y": gw.ones(4), "n": 4} | {name: make()}
    with pytest.raises(error, match=f"saxpy: parameter '{name}'.*{words}"):
        module.saxpy[1, 4](*arguments.values())


@pytest.mark.parametrize(
    ("count", "named", "words"),
    [(2, {}, "nothing was given for 'y', 'n'"), (5, {}, "given 5"), (3, {"a": 1}, "'a' is not")],
)
def test_a_wrong_count_shows_the_signature(module, count, named, words):
    with pytest.raises(TypeError, match=rf"saxpy\(real a, const real \*x.*takes 4.*{words}"):
        module.saxpy[1, 1](*[0] * count, **named)


@pytest.mark.two_devices
def test_a_kernel_runs_where_its_tensors_are(module):
    x, y = gw.ones(2, device=1), gw.ones(2, device=1)
    module.saxpy[1, 2](2, x, y, 2)
    assert y.tolist() == [3, 3]
    with pytest.raises(ValueError, match=r"'y'.*on cuda:1.*is on cuda:0"):
        module.saxpy[1, 2](2, x, y.cuda(0), 2)


def test_numpy_arrays_are_copied_in_and_back(module):
    x, y = np.arange(4, dtype=np.float32), np.ones((2, 4), np.float32)
    x.flags.writeable = False
    module.saxpy[1, 4, gw.cuda.Stream()](2, x, y[:, ::2], 4)
    assert y.tolist() == [[1, 1, 3, 1], [5, 1, 7, 1]]
    module.saxpy[1, 4](2, y, x, 0)
    with pytest.raises(ValueError, match=r"'y'.*read-only"):
        module.saxpy[1, 4](2, y, x, 4)


def test_one_array_passed_twice_is_one_buffer(module):
    both = np.zeros(3, np.int32)
    module.alias[1, 1](both, both)
    assert both[0] == 2
    with pytest.raises(ValueError, match="overlaps"):
        module.alias[1, 1](both[:2], both[1:])


def test_a_graph_freezes_const_arrays_and_refuses_others(module):
    x, y, graph = np.ones(2, np.float32), gw.zeros(2), gw.cuda.CUDAGraph()
    with gw.cuda.graph(graph):
        with pytest.raises(gw.CudaError, match="'y' would have to be copied back"):
            module.saxpy[1, 2](1, y, x, 2)
        module.saxpy[1, 2](3, x, y, 2)
    x[:] = 0
    graph.replay()
    assert y.tolist() == [3, 3]


def test_structs_are_packed_from_dicts_tuples_and_dataclasses(module):
    out = gw.zeros(1, dtype="float64")
    job = {"tag": 2, "scale": 0.5, "in": gw.tensor([0, 20.0]), "shifts": [0, 0, 300]}
    Point = dataclasses.make_dataclass("Point", ["x", "y"])  # noqa: N806
    for value in (job | {"at": Point(0, 4000)}, (*job.values(), (0, 4000))):
        module.run[1, 1](1, value, out.zero_())
        assert out.item() == 4313
    with pytest.raises(TypeError, match="tag, scale, in, shifts, at"):
        module.run[1, 1](1, job, out)
    with pytest.raises(TypeError, match=r"'job\.at\.y'"):
        module.run[1, 1](1, job | {"at": (0, "4")}, out)


def test_records_are_matched_by_layout(module):
    particles = np.zeros(2, [("n", "i4"), ("position", "f4", 2)])
    module.move[1, 2](particles, np.array([(0, [0, 2.5])], particles.dtype)[0])
    assert particles["position"].tolist() == [[0, 2.5]] * 2
    with pytest.raises(TypeError, match="'particles'"):
        module.move[1, 2](np.zeros(2, "f4,f4,f4"), (0, (0, 0)))


def test_vectors_rows_void_and_text(module):
    out, rows, text = gw.zeros(4), gw.tensor([[0, 0], [0.5, 0]]), np.frombuffer(b"A", np.uint8)
    seven = gw.tensor([7], dtype="int32")
    for anything, extra in ((None, 0), (seven, 7), (ctypes.c_void_p(seven.data_ptr()), 7)):
        module.shapes[1, 1](out, rows, anything, text)
        assert out[3].item() == 65.5 + extra


@pytest.mark.parametrize("alignment", [32, 128])
@pytest.mark.parametrize("wait", ["", "cooperative_groups::this_grid().sync();"], ids=bool)
def test_an_over_aligned_struct_and_its_neighbours_arrive_whole(alignment, wait):
    kernel = gw.compile(f"""
        {"#include <cooperative_groups.h>" * bool(wait)}
        struct alignas({alignment}) Wide {{ int values[5]; }};
        __global__ void unpack(char before, Wide wide, short after, int* out) {{
            {wait}
            out[0] = before, out[1] = wide.values[0], out[2] = wide.values[4], out[3] = after;
        }}
    """).unpack
    out, graph = gw.zeros([2, 4], dtype="int32"), gw.cuda.CUDAGraph()
    with gw.cuda.graph(graph):
        kernel[1, 1](1, [range(2, 7)], 7, out[0])
    kernel[1, 1](8, [range(9, 14)], 14, out[1])
    graph.replay()
    assert out.tolist() == [[1, 2, 6, 7], [8, 9, 13, 14]]
