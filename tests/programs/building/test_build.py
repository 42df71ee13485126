import re
from pathlib import Path

import pytest

import gpuwidget as gw
from gpuwidget.programs.building.build import build

pytestmark = pytest.mark.virtual_only

SOURCES = Path(__file__).parents[1] / "sources"


def refusal(source, *options, name="main.cpp"):
    with pytest.raises(gw.CompileError) as caught:
        build(options, {name: source})
    return caught.value


@pytest.mark.needs_nvidia
def test_the_runtimes_wheel_may_be_older_than_nvcc(run_program):
    source = """
    #undef CUDART_VERSION
    #define CUDART_VERSION 13000
    #include <cuda/std/type_traits>
    int main() { return cuda::std::rank<int[1][2][3]>::value; }
    """
    assert run_program(build([], {"main.cu": source})).returncode == 3


@pytest.mark.needs_nvidia
def test_absent_calls_are_named_unless_main_cannot_reach_them():
    message = str(
        refusal(
            """
            #include <cuda.h>
            #include <cuda_runtime_api.h>
            extern "C" int cublasXerbla(void*);
            void unused() { cudaIpcCloseMemHandle(0); }
            int main() {
              cublasXerbla(0), cuInit(0), cuGreenCtxDestroy(0), cuTexRefDestroy(0);
            }
            """,
            "-lcublas",
            "-lcuda",
        )
    )
    assert message.splitlines()[1:-1] == [
        "  Of cuBLAS: cublasXerbla",
        "  Of the driver API: cuGreenCtxDestroy",
        "  Of texture and surface references: cuTexRefDestroy",
    ]


def test_a_library_whose_header_is_missing_is_named_too():
    error = refusal("#include <cudnn_absent.h>\nint main() { cudnnCreate(0); }")
    assert "Of cuDNN: cudnnCreate" in str(error)


def test_an_error_has_its_line_and_no_temporary_path():
    error = refusal("int main() {\n  return missing;\n}")
    assert error.lines == (2,)
    assert re.search(r"^main.cpp(:2:|\(2\):)", str(error), re.M)


def test_a_missing_main_is_named():
    assert "None of the files has a main()" in str(refusal("int mane() { return 0; }"))


def test_what_a_cards_assembler_refuses_is_refused():
    source = """
    __device__ int elsewhere();
    __global__ void f(int* x) { *x = elsewhere(); }
    int main() {}
    """
    assert "add -rdc=true" in str(refusal(source, name="main.cu"))


@pytest.mark.release
@pytest.mark.needs_nvidia
def test_thrust_and_curands_device_api_run_whatever_dialect_the_makefile_asks_for(run_program):
    source = """
    #include <curand_kernel.h>
    #include <thrust/device_vector.h>
    #include <thrust/sort.h>
    __global__ void draw(float* x) {
      curandState state;
      curand_init(1, threadIdx.x, 0, &state);
      x[threadIdx.x] = curand_uniform(&state);
    }
    int main() {
      thrust::device_vector<float> x(1000);
      draw<<<1, 1000>>>(x.data().get());
      thrust::sort(x.begin(), x.end());
      printf("%d %.1f", thrust::is_sorted(x.begin(), x.end()), float(x[500]));
    }
    """
    program = build(["-std=c++11"], {"main.cu": source})
    assert "built as C++17" in program.log
    assert run_program(program).stdout == "1 0.5"


@pytest.mark.release
def test_a_file_saved_on_windows_keeps_its_lines_and_its_text(tmp_path, run_program):
    path = tmp_path / "mon é 1.cu"
    lines = ["#include <cstdio>", "__global__ void f(int* x) {", "*x = 1; // é", "}"]
    lines += ['int main() { f<<<1, 1>>>(0); printf("é %d", cudaDeviceSynchronize()); }']
    path.write_text("\r\n".join(lines), "utf-8-sig")
    result = run_program(build([str(path)]))
    assert result.stdout == "é 700"
    assert "\n  3 | *x = 1; // é\n" in result.stderr
    assert "launched on line 5" in result.stderr


@pytest.mark.needs_nvidia
def test_an_old_dialect_gives_way_to_the_one_that_the_headers_need():
    program = build(["-std=c++11"], {"main.cpp": "#include <cuda/std/limits>\nint main() {}"})
    assert "built as C++17" in program.log


@pytest.mark.release
@pytest.mark.parametrize(
    ("header", "value", "expected"),
    [
        ("cstdio", "__any(threadIdx.x)", "1"),
        pytest.param(
            "cub/thread/thread_operators.cuh",
            "cub::Max()(2, 5)",
            "5",
            marks=pytest.mark.needs_nvidia,
        ),
    ],
)
def test_one_removed_name_is_enough_to_get_its_replacement(run_program, header, value, expected):
    source = f"""
    #include <cstdio>
    #include <{header}>
    __global__ void f() {{ int x = {value}; if (!threadIdx.x) printf("%d", x); }}
    int main() {{ f<<<1, 2>>>(); cudaDeviceSynchronize(); }}
    """
    assert run_program(build([], {"main.cu": source})).stdout == expected


def test_a_name_that_nvcc_would_act_on_is_refused(tmp_path):
    (tmp_path / "a$b.cu").touch()
    with pytest.raises(gw.CompileError, match="Rename or move"):
        build([str(tmp_path / "a$b.cu")])


def test_what_cuda_has_removed_is_supplied_and_its_replacement_named(run_program):
    program = build([str(SOURCES / "removed.cu")])
    assert "cudaThreadSynchronize (now cudaDeviceSynchronize)" in program.log
    assert "cudaDeviceProp::clockRate (now cudaDeviceGetAttribute)" in program.log
    assert run_program(program).stdout == "496 1000000 1\n"
