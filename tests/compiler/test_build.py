import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.compiler import build, nvrtc
from gpuwidget.compiler.cache import DiskCache
from gpuwidget.compiler.standard_headers import STANDARD_HEADERS
from gpuwidget.compiler.toolchains import chosen_toolchain
from tests.ptx.rig import Program

EMPTY = "__global__ void k() {}"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUWIDGET_CACHE_DIR", str(tmp_path))
    return tmp_path


@pytest.mark.needs_nvidia
def test_ptx_has_line_information_and_a_cubin_is_elf():
    assert b".loc" in build(EMPTY, "compute_80").image
    assert build(EMPTY, "sm_80").image.startswith(b"\x7fELF")


def test_errors_have_the_users_lines():
    with pytest.raises(gw.CompileError, match=r"identifier .missing.") as caught:
        build("#include <stdio.h>\n__global__ void k() {\n  missing = 1;\n}\n}", "compute_80")
    assert caught.value.lines == (3, 5)


@pytest.mark.parametrize(
    ("source", "remedy"),
    [
        ("__global__ void k(int* x) { *x = __shfl_down(*x, 1); }", "__shfl_down_sync"),
        ("__global__ void k(int* x) { *x = __shfl(*x, 1); }", "__shfl_sync"),
        ("__global__ void k(int* x) { *x = __ballot(*x); }", "__ballot_sync"),
        ("__global__ void k(int* x) { *x = __any(*x); }", "__any_sync"),
        ("texture<float, 2> t;", "texture object"),
        ("__global__ void k() { cudaDeviceSynchronize(); }", "two launches"),
        ("__global__ void k() { uint32_t x; }", "stdint.h"),
        ("int twice(int x) { return 2 * x; }\n__global__ void k() { twice(1); }", "__device__"),
        ("__global__ void k() { char end = '\0'; }", "raw string"),
    ],
)
def test_habits_from_older_books_get_a_remedy(source, remedy):
    with pytest.raises(gw.CompileError, match=remedy):
        gw.compile(source)


@pytest.mark.linux_only
def test_a_fatal_error_leaves_the_processs_stack_limit_alone(run_script):
    code = """
    import contextlib, resource
    limit = 2**23, resource.getrlimit(resource.RLIMIT_STACK)[1]
    resource.setrlimit(resource.RLIMIT_STACK, limit)
    with contextlib.suppress(gw.CompileError):
        gw.compile("#error stop")
    print(resource.getrlimit(resource.RLIMIT_STACK) == limit)
    """
    assert run_script(code).stdout == "True\n"


def test_an_unknown_option_is_named():
    with pytest.raises(gw.CompileError, match="Leave out --no-such-option"):
        build(EMPTY, "compute_80", options=["--no-such-option"])


def test_an_nvcc_commands_options_work_for_kernels():
    options = "-O3 -arch=sm_70 -gencode arch=compute_90,code=sm_90 -std c++20 -lcublas -o a -D N=2"
    source = "template <auto M> requires (M == 2) __global__ void k(int* x) { *x = M; }"
    module, out = gw.compile(source, options), gw.zeros(1, dtype="int32")
    module["k<N>"][1, 1](out)
    assert (out.item(), module.log) == (2, "")


@pytest.mark.parametrize("options", ["-G", "-lineinfo", "--device-debug -G", "-G --dopt=on"])
def test_options_for_debugging_work_beside_gpuwidgets_own(options):
    kernel = gw.compile("__global__ void k(int* x) { *x = 7 + threadIdx.x; }", options).k
    kernel[1, 1](out := gw.zeros(1, dtype="int32"))
    assert out.item() == 7
    assert [each.variable for each in kernel.inspect[1, 64](out).findings] == ["x"]


def test_builds_from_two_processes_agree_on_an_anonymous_namespace(run_script, cache):
    source = "namespace { __global__ void k() {} }"
    code = f"print(gw.compiler.build({source!r}, 'compute_75', expressions=['k']).symbols['k'])"
    here = build(source, "compute_80", expressions=["k"]).symbols["k"]
    assert run_script(code).stdout.strip() == here


def test_the_usual_headers_compile_together_without_warnings(pytestconfig):
    has_cub = pytestconfig.getoption("compiler") == "nvrtc"
    headers = [
        *(name for name in STANDARD_HEADERS if has_cub or name != "cub/cub.cuh"),
        "gpuwidget/tensor_debug.cuh",
        "cuda_runtime.h",
        "cuda_fp16.h",
        "cooperative_groups.h",
    ]
    source = (
        "".join(f"#include <{header}>\n" for header in headers)
        + """
    __global__ void k(double* out) {
      constexpr float lowest = -INFINITY;
      out[0] = std::max(lowest, -FLT_MAX) == std::numeric_limits<float>::lowest();
      out[1] = std::sqrt(M_PI * M_PI) + std::isnan(NAN) + offsetof(int2, y);
      out[2] = uint64_t(INT_MAX) + UINT8_MAX + sizeof(std::size_t) + sizeof(uint);
    }"""
    )
    module, out = gw.compile(source), gw.zeros(3, dtype="float64")
    module.k[1, 1](out)
    assert out.tolist() == [1, pytest.approx(8.141592653589793), 2**31 - 1 + 255 + 12]
    assert module.log == ""


def test_a_second_build_comes_from_the_disk(cache, monkeypatch):
    first = build(EMPTY, "compute_80")
    monkeypatch.setattr(type(chosen_toolchain()), "compile", None)
    assert build(EMPTY, "compute_80") == first
    with pytest.raises(TypeError):
        build(EMPTY, "compute_80", options=["-DOTHER"])


def test_a_damaged_or_unwritable_cache_only_costs_time(cache, monkeypatch):
    first = build(EMPTY, "compute_80")
    (entry,) = cache.glob("kernels/*")
    entry.write_bytes(entry.read_bytes()[:-9])
    assert build(EMPTY, "compute_80") == first
    monkeypatch.setenv("GPUWIDGET_CACHE_DIR", str(entry))
    assert build(EMPTY, "compute_80") == first


def test_readers_never_see_half_an_entry(cache):
    def churn(byte):
        section = DiskCache("test")
        for _ in range(50):
            section.put("key", bytes([byte]) * 200_000)
            value = section.get("key")
            # Windows does not open an entry at the moment that it is replaced.
            if value is not None or sys.platform != "win32":
                assert value == value[:1] * 200_000

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(churn, range(4)))


@pytest.mark.virtual_only
def test_dot_products_build_for_the_inspector_too():
    source = """KERNEL k(int* x) {
      *x = __dp4a(make_char4(1, -2, 3, 4), make_char4(5, 6, 7, 8), 9) + __dp2a_hi(3u, 0x50000u, 1u);
    }"""
    for debug in (False, True):
        Program(source, debug).run(1, 1, x := np.zeros(1, np.int32))
        assert x.item() == 55 + 16


@pytest.mark.needs_nvidia
def test_the_standard_librarys_atomics_run_or_a_newer_nvrtc_is_named():
    source = """#include <cuda/atomic>
    __global__ void count(int* x) { cuda::atomic_ref<int>(*x).fetch_add(1); }"""
    if nvrtc.version() < (12, 8):
        with pytest.raises(gw.CompileError, match=r"Install NVRTC 12\.8"):
            gw.compile(source)
    else:
        gw.compile(source).count[1, 64](x := gw.zeros(1, "int32"))
        assert x.tolist() == [64]
