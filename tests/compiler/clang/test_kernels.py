"""The part of Clang's checks that every change takes. `make test-clang` has the rest."""

import math
import re

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.compiler import build
from gpuwidget.compiler.clang import libdevice
from gpuwidget.compiler.frames import variables_in
from tests.ptx.differential.test_against_host import differences

pytestmark = pytest.mark.virtual_only

WHO = """template <class T> __global__ void who(T* x) {
#ifdef __clang__
  *x = 1;
#else
  *x = 2;
#endif
}"""


def who(module, dtype):
    module[f"who<{dtype}>"][1, 1](x := np.zeros(1, {"int": "i4", "float": "f4"}[dtype]))
    return {1: "clang", 2: "nvrtc"}[x.item()]


@pytest.mark.needs_nvidia
def test_a_module_keeps_its_compiler_and_the_cache_tells_them_apart():
    first = gw.compile(WHO)
    gw.configure(compiler="auto")
    assert (who(gw.compile(WHO), "int"), who(first, "int")) == ("nvrtc", "clang")


def test_an_unknown_compiler_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="compiler is 'gcc', but must be 'auto', 'nvrtc' or"):
        gw.configure(compiler="gcc")
    monkeypatch.setenv("GPUWIDGET_COMPILER", "gcc")
    with pytest.raises(ValueError, match="GPUWIDGET_COMPILER is 'gcc'"):
        gw.compile(WHO)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("\n#include <cub/cub.cuh>", r"cub/cub.cuh is one of NVIDIA's.*compiler='nvrtc'"),
        ('\n#include "mine.h"', r"If mine.h is your own, name its folder"),
        ("int f();\n__global__ void k() { f(); }", "only if it is marked __device__"),
        ("__global__ void k() {\n  uint8_t x;\n}", r"(?s)kernel.cu\(2\): error.*<stdint.h>"),
    ],
)
def test_an_error_has_its_line_and_its_remedy(source, words):
    with pytest.raises(gw.CompileError, match=words) as raised:
        gw.compile(source)
    assert raised.value.lines == (2,)


def test_nvrtcs_options_are_translated():
    def arithmetic(*options):
        source = "__global__ void k(float* x) { *x = sinf(x[1] * x[2] + x[3]); }"
        ptx = build(source, "compute_80", options=options).image.decode()
        return {*re.findall(r"\bfma\b|ftz|sin\.approx", ptx)}

    assert arithmetic() == {"fma"}
    assert arithmetic("--fmad=false", "--maxrregcount=32") == set()
    assert arithmetic("--use_fast_math") == {"fma", "ftz", "sin.approx"}


def test_the_host_reaches_static_variables_and_a_macro_may_have_any_name():
    source = """static __constant__ int factor = 1; namespace { __device__ int product; }
    __global__ void k() { product = factor * B * T; }"""
    module = gw.compile(source, "-DB=2 -DT=3")
    module.factor = np.int32(7)
    module.k[1, 1]()
    assert module.product.item() == 42


def test_maths_agrees_with_pythons():
    source = """#include <cmath>
    __global__ void k(const double* in, double* out) {
      const double x = in[threadIdx.x];
      const double all[] = {std::exp(x), logf(x), pow(x, 3), erf(erfinv(x)), nextafterf(x, 2)};
      if (threadIdx.x % 3) memcpy(out + 5 * threadIdx.x, all, sizeof all);
    }"""
    x, out = np.arange(1, 41) / 64, np.zeros((40, 5))
    gw.compile(source).k[1, 40](x, out)
    single = x.astype(np.float32)
    columns = np.exp(x), np.log(x).astype(np.float32), x**3, x, np.nextafter(single, 2)
    expected = np.stack(columns, axis=1) * (np.arange(40) % 3 > 0)[:, None]
    np.testing.assert_allclose(out, expected, rtol=1e-14)


def test_a_card_is_not_given_calls_that_only_the_virtual_gpu_answers(monkeypatch, tmp_path):
    monkeypatch.setenv("GPUWIDGET_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(libdevice, "_FILE", "absent.bc")
    assert b".entry" in build("__global__ void k(float* x) { *x = sqrtf(*x); }", "sm_80").image
    with pytest.raises(gw.CompileError, match="pip install nvidia-nvvm"):
        build("__global__ void k(float* x) { *x = expf(*x); }", "sm_80")


@pytest.mark.parametrize("debug", [False, True])
def test_a_float4_is_one_access_and_atomics_bring_no_fence(debug):
    source = """__global__ void k(float* x, int* lock) {
      __shared__ float tile[128];
      *(float4*)&tile[4 * threadIdx.x] = ((float4*)x)[threadIdx.x];
      __syncthreads();
      atomicAdd(x, tile[atomicCAS(lock, 0, 1)]);
    }"""
    ptx = build(source, "compute_80", debug=debug).image.decode()
    assert re.findall(r"\b(ld|st)[.\w]*\.v4\.", ptx) == ["ld", "st"]
    assert not re.search("fence|membar|acquire", ptx)


def test_the_debug_build_names_and_types_every_variable():
    source = """extern "C" __global__ void k(const float* x, signed char unused) {
      __shared__ float tile[4][8];
      int window[3], sum;
      for (short turn = 0; turn < 3; ++turn) sum += window[turn] + tile[0][turn];
    }"""
    kernel = gw.compile(source).k
    assert repr(kernel) == "<kernel k(const float *x, signed char unused)>"
    ptx = build(source, "compute_80", debug=True).image.decode()
    found = {each.name: (each.layout, bool(each.registers)) for each in variables_in(ptx)}
    assert found == {
        "tile": (np.dtype(("f4", (4, 8))), False),
        "window": (np.dtype(("i4", 3)), False),
        "sum": (np.dtype("i4"), True),
        "turn": (np.dtype("i2"), True),
    }


def test_the_inspector_blames_the_users_lines_and_names(tmp_path):
    (tmp_path / "put.h").write_text("\n\n__device__ __forceinline__ void put(float* p) { *p = 1; }")
    source = """#include "put.h"
    __global__ void k(float* out) {
      __shared__ float tile[2][32];
      float scale;
      put(&tile[1][threadIdx.x / 2]);
      if (threadIdx.x) scale = expf(90 + threadIdx.x);
      out[threadIdx.x] = scale;
    }"""
    report = gw.compile(source, ["-I", tmp_path]).k.inspect[1, 64](gw.zeros(64))
    found = {each.kind: (each.lines, each.variable) for each in report.findings}
    assert found["race"] == ((5,), "tile")
    assert found["uninitialized"][1] == "scale"


def test_halves_groups_and_tensor_cores():
    source = """#include <mma.h>
    #include <cooperative_groups.h>
    #include <cooperative_groups/reduce.h>
    using namespace nvcuda::wmma;
    namespace cg = cooperative_groups;
    __global__ void k(const half* a, float* c, float* sums) {
      fragment<matrix_a, 16, 16, 16, half, row_major> left;
      fragment<matrix_b, 16, 16, 16, half, col_major> right;
      fragment<accumulator, 16, 16, 16, float> total;
      fill_fragment(total, 1);
      load_matrix_sync(left, a, 16), load_matrix_sync(right, a, 16);
      mma_sync(total, left, right, total);
      store_matrix_sync(c, total, 16, mem_row_major);
      const auto tile = cg::tiled_partition<16>(cg::this_thread_block());
      const float twice = __nv_bfloat16(float(a[threadIdx.x] * half(2)));
      const float sum = cg::reduce(tile, twice, cg::plus<float>());
      if (!tile.thread_rank()) sums[tile.meta_group_rank()] = sum;
    }"""
    a = np.random.default_rng(0).integers(-9, 9, (16, 16)).astype(np.float16)
    gw.compile(source).k[1, 32](a, c := np.zeros((16, 16), "f4"), sums := np.zeros(2, "f4"))
    assert c.tolist() == (a @ a.T + 1).tolist()
    assert sums.tolist() == [2 * math.fsum(row) for row in a[:2]]


@pytest.mark.parametrize("debug", [False, True])
def test_random_kernels_agree_with_the_host(debug, tmp_path):
    assert differences(range(4), tmp_path, debug) == []
