"""Memory that a launch reaches in other ways than through its arguments."""

import numpy as np
import pytest

import gpuwidget as gw

pytestmark = [pytest.mark.virtual_only, pytest.mark.release]


def test_the_heap_and_virtual_calls_from_an_earlier_launch():
    module = gw.compile("""
    struct Shape { __device__ virtual int area() const = 0; };
    struct Square : Shape {
        int side;
        __device__ int area() const override { return side * side; }
    };
    __device__ Shape* kept;
    __global__ void make(int side) { Square* s = new Square; s->side = side; kept = s; }
    __global__ void use(int* out) {
        int* scratch = (int*)malloc(8);
        int& second = scratch[1];
        second = kept->area();
        *out = second;
        free(scratch);
    }""")
    module.make[1, 1](7)
    run = module.use.debug[1, 1](np.zeros(1, np.int32))
    assert run.values("second", 11).count() == 0
    assert run.values("second", 12).tolist() == [[49]]
    assert "area" in {step.function for step in run.steps}


def test_a_kernel_with_nothing_in_it(tmp_path):
    run = gw.compile("__global__ void idle() {}").idle.debug[1, 33]()
    assert [(step.line, step.warp) for step in run.steps] == [(1, 0), (1, 1)]
    run.export_html(tmp_path / "idle.html")


def test_a_kernel_that_launches_another():
    module = gw.compile(
        """__global__ void child(int* out) { out[1] = 2; }
        __global__ void parent(int* out) { out[0] = 1; child<<<1, 1>>>(out); }""",
        options="-rdc=true",
    )
    run = module.parent.debug[1, 1](np.zeros(2, np.int32))
    assert run.array("out").tolist() == [1, 0]
    assert run.notes == ["The work that the block launches was not run."]


def test_shared_memory_outside_functions_and_writes_of_every_width():
    module = gw.compile("""
    __shared__ alignas(16) unsigned char bytes[16];
    __global__ void widths() {
        *(uint4*)bytes = make_uint4(0x01010101, 0x02020202, 0x03030303, 0x04040404);
        bytes[5] = 9; *(short*)(bytes + 8) = 0x0708;
        atomicAdd((int*)bytes, 1);
    }""")
    run = module.widths.debug[1, 3]()
    assert run.array("bytes").tolist() == [4, 1, 1, 1, 2, 9, 2, 2, 8, 7, 3, 3, 4, 4, 4, 4]
    assert [run.writer("bytes", at).line for at in (1, 4, 5, 9)] == [6, 4, 5, 5]


def test_an_atomic_that_stores_nothing_is_no_write():
    module = gw.compile("""__global__ void contest(int* out, unsigned long long* wide) {
        int t = threadIdx.x;
        atomicMax(out, t == 3 ? 50 : t);
        atomicCAS(out + 1, 0, t + 1);
        atomicMin(out + 2, t == 34 ? -9 : -1);
        atomicCAS(out + 3, 77, 1);
        atomicMax(wide, t == 5 ? ~0ull : t);
    }""")
    run = module.contest.debug[1, 40](np.zeros(4, np.int32), np.zeros(1, np.uint64))
    assert run.array("out").tolist() == [50, 1, -9, 0]
    assert [run.writer("out", at).thread for at in range(3)] == [3, 0, 34]
    assert run.writer("out", 3) is None
    assert run.writer("wide").thread == 5


def test_each_array_has_its_own_name_and_its_whole_length():
    module = gw.compile("""struct Limit { int n; };
    template <int N> __device__ void keep() { __shared__ int data[N]; data[0] = N; }
    __global__ void k(int* data, const int* head, const __grid_constant__ Limit limit) {
        extern __shared__ float rows[][2];
        keep<2>(); keep<3>();
        rows[threadIdx.x][1] = limit.n;
    }""")
    numbers = gw.arange(6, dtype="int32")
    run = module.k.debug[1, 2, None, 16](numbers, numbers[:2], (7,))
    assert run.array("data").tolist() == [0, 1, 2, 3, 4, 5]
    assert run.array("data#2").tolist() == [2, None]
    assert run.array("data#3").tolist() == [3, None, None]
    assert run.array("rows").tolist() == [[None, 7], [None, 7]]
    assert run.values("rows", 6)[0, 0].tolist() == [[None, 7], [None, 7]]
    assert run.values("limit", 6)["n"].tolist() == [[7, 7]]
    with pytest.raises(KeyError, match="no array 'limit'"):
        run.array("limit")


@pytest.mark.filterwarnings("error")
def test_a_struct_of_halves():
    module = gw.compile("""#include <cuda_fp16.h>
    __global__ void k() { __half2 pair = __floats2half2_rn(1, 2); }""")
    assert module.k.debug[1, 1]().values("pair", 2).tolist() == [[(1, 2)]]


def test_freed_memory_is_called_so():
    module = gw.compile("""__global__ void k(int* out) {
        int* p = (int*)malloc(8);
        p[0] = 1; free(p);
        *out = p[0];
    }""")
    assert "[0]`, which has been freed" in module.k.debug[1, 1](np.zeros(1, np.int32)).notes[0]


def test_an_overrun_spares_the_next_variable_and_names_its_own():
    module = gw.compile("""namespace ours { __device__ int seen; }
    __global__ void own() {
        int pair[2] = {1, 2}, next = 5;
        pair[threadIdx.x] = 7;
        ours::seen = next;
    }
    __global__ void common() {
        __shared__ int first[2], second[2];
        second[0] = 1; first[threadIdx.x] = 7;
        second[threadIdx.x] = 7;
    }""")
    run = module.own.debug[1, 3]()
    assert run.values("next", 4).tolist() == [[5, 5, 5]]
    assert run.values("pair", 4).tolist() == [[[7, 2], [1, 7], [1, 2]]]
    assert "thread 2 wrote a part of its array `pair` that is out of bounds" in run.notes[0]
    assert run.array("seen") == 5
    with pytest.raises(KeyError, match=r"There are: seen\."):
        run.array("pair")
    assert "wrote `first[2]`, which is out of bounds" in module.common.debug[1, 3]().notes[0]
