"""C++ for which Clang writes PTX of another kind than NVRTC does."""

import numpy as np
import pytest

import gpuwidget as gw
from tests.ptx.rig import Program

pytestmark = [pytest.mark.release, pytest.mark.virtual_only]

T = np.arange(32)
BEFORE = """
#include <algorithm>
#include <array>
#include <complex>
#include <cuda/atomic>
#include <cuda_bf16.h>
#include <tuple>
struct __attribute__((packed)) Packed { char tag; int value; const int* where; };
struct Bits { unsigned low : 3; int middle : 9; bool flag : 1; };
struct Sides { int a, b; __device__ Sides(int x, int y) : a(x), b(y) {} };
struct Heir : Sides { using Sides::Sides; };
struct Shape {
  __device__ virtual int area() const = 0;
  __device__ virtual ~Shape() {}
};
struct Square : Shape {
  int side;
  __device__ Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
};
struct Big { short items[99]; };
__device__ int table[4] = {5, 6, 7, 8};
__device__ Packed packed = {1, 2, table + 1};
__constant__ const char* words[] = {"ab", "cd"};
__device__ __noinline__ Big reversed(Big big) {
  for (int at = 0; at < 49; ++at) std::swap(big.items[at], big.items[98 - at]);
  return big;
}
__device__ __noinline__ char3 turned(char3 c, bool twice) { return {c.y, c.z, twice ? c.y : c.x}; }
__device__ __noinline__ half2 doubled(half2 h) { return h + h; }
__device__ __noinline__ int falls_off(int* out) { *out = 3; }
"""
CASES = {
    "a value that one lane has set": (
        "int v; if (t == 3) v = atomicAdd(out + 32, 7) + 4;"
        "out[t] = __shfl_sync(~0u, v, 3) + out[32];",
        0 * T + 11,
    ),
    "no return": ("falls_off(out + t); out[t] += t;", T + 3),
    "128 bits": (
        "out[t] = (((__int128)t << 70) + t) / (((__int128)1 << 68) + t % 2);",
        4 * T - T % 2,
    ),
    "packed": (
        "Packed* p = (Packed*)(out + 64) + t; p->value = t; out[t] = p->value + *packed.where;",
        T + 6,
    ),
    "bit fields": (
        "Bits b{t & 7u, -t, t > 9}; out[t] = b.low + b.middle + b.flag;",
        T % 8 - T + (T > 9),
    ),
    "virtual": ("Shape* s = new Square(t); out[t] = s->area(); delete s;", T * T),
    "by value": ("Big b{}; b.items[t] = t; out[t] = reversed(b).items[98 - t];", T),
    "small structs": ("out[t] = turned(make_char3(1, -t, t), t % 2).z;", np.where(T % 2, -T, 1)),
    "strings": ("out[t] = words[t % 2][1];", 98 + 2 * (T % 2)),
    "bytes": (
        "uchar4 c = make_uchar4(t, 2 * t, 200 + t, 1); c.z += 100; out[t] = *(int*)&c >> 8;",
        2 * T + ((44 + T) << 8) + (1 << 16),
    ),
    "halves": (
        "out[t] = (int)doubled(half2(t, -t)).y + (int)(nv_bfloat16(t) * nv_bfloat16(4));",
        2 * T,
    ),
    "switch": (
        "switch (t % 6) { case 0: out[t] = 4; break; case 1: atomicAdd(out + t, 2);"
        "case 2: ++out[t]; break; case 3: out[t] = t; break; case 4: out[t] = -t; }",
        np.choose(T % 6, [4, 3, 1, T, -T, 0]),
    ),
    "an array as vectors": (
        "char skew[3] = {}; int own[8]; *(int4*)&own[t % 2 * 4] = make_int4(1, 2, 3, t);"
        "out[t] = own[t % 2 * 4 + 3] + skew[t % 3];",
        T,
    ),
    "the standard library": (
        "std::array<int, 2> a{t, 9}; auto [low, high] = std::minmax(a[0], a[1]);"
        "std::complex<float> z(3 * t, 4 * t);"
        "out[t] = low + std::get<1>(std::make_tuple(1, high)) + rintf(std::abs(z));",
        6 * T + 9,
    ),
    "atomic_ref": (
        "cuda::atomic_ref<int> a(out[t]); a = t; a += 2; a.fetch_max(9); int seen = 9;"
        "a.compare_exchange_strong(seen, 1); cuda::atomic_ref<char>(*(char*)(out + t)) += 1;",
        np.where(T > 7, T + 3, 2),
    ),
    "an inherited constructor": ("Heir h(t, 3); out[t] = h.a * h.b;", 3 * T),
    "rotations and overflow": (
        "int n;out[t] = __builtin_rotateleft32(t, 31) + __builtin_add_overflow(t, 2147483640, &n);",
        (T // 2 + (T % 2 << 31) + (T > 7)).astype(np.int32),
    ),
}


@pytest.mark.parametrize("debug", [False, True], ids=["optimised", "debug"])
def test_each_gives_its_numbers(debug):
    kernels = (
        f"KERNEL k{number}(int* out) {{ const int t = threadIdx.x; {body} }}\n"
        for number, (body, _) in enumerate(CASES.values())
    )
    program, computed = Program(BEFORE + "".join(kernels), debug), {}
    for number, name in enumerate(CASES):
        program.run(1, 32, out := np.zeros(256, np.int32), name=f"k{number}")
        computed[name] = out[:32].tolist()
    assert computed == {name: expected.tolist() for name, (_, expected) in CASES.items()}


@pytest.mark.parametrize(
    ("body", "kinds"),
    [
        ("Guard g;\nif (threadIdx.x >= n) return;\n__syncthreads();", []),
        ("{ Guard g, h;\nif (threadIdx.x >= n) return;\n}\n__syncthreads();", []),
        ("Guard g;\nif (threadIdx.x < n)\n__syncthreads();", ["divergent-barrier"]),
        (
            "for (;;) { Guard g;\nif (threadIdx.x >= n) break;\n__syncthreads(); break; }",
            ["divergent-barrier"],
        ),
    ],
)
def test_a_return_past_a_destructor_excuses_a_thread_from_barriers(body, kinds):
    source = (
        f"struct Guard {{ __device__ ~Guard() {{}} }};\n__global__ void k(int n) {{\n{body}\n}}"
    )
    assert [each.kind for each in gw.compile(source).k.inspect[1, 64](40).findings] == kinds
