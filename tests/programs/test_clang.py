"""What is particular to programs that Clang builds. ``--compiler clang`` runs the rest with it."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpuwidget as gw
from gpuwidget.programs.building.bridge import get_bridge
from gpuwidget.programs.building.build import build, make_program
from gpuwidget.programs.building.clang_build import ClangBuild
from gpuwidget.programs.building.options import parse_options
from gpuwidget.programs.building.targets import Target
from gpuwidget.programs.building.toolchain import ClangToolchain
from gpuwidget.programs.running.binaries import read_binary

pytestmark = pytest.mark.virtual_only

SOURCES = Path(__file__).with_name("sources")
SOURCE = SOURCES / "without_nvcc.cu"
LINES = {
    line.rpartition("// @")[2]: number
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if "// @" in line
}
WITH_THE_LIBRARY = """
#include <bits/stdc++.h>
#include <cublas_v2.h>
#include <omp.h>
using namespace std;
__global__ void f(float* x) { x[threadIdx.x] = std::pow(x[threadIdx.x], 2) + max(1.f, abs(-3.f)); }
int main() {
  vector<float> numbers(4, 3), few(2);
  float *x, two = 1 / rsqrtf(4);
  cublasHandle_t handle;
  cudaMalloc(&x, 16), cublasCreate(&handle);
  cudaMemcpy(x, numbers.data(), 16, cudaMemcpyHostToDevice);
  thread([=] { f<<<1, 4>>>(x); }).join();
  cublasSscal(handle, 4, &two, x, 1);
  cudaMemcpy(numbers.data(), x, 16, cudaMemcpyDeviceToHost);
  cudaMemcpy(few.data(), x, 16, cudaMemcpyDeviceToHost);
  cudaThreadSynchronize();
  try { numbers.at(4); } catch (out_of_range&) { cout << numbers[3] << omp_get_num_threads(); }
  return (*(vector<float>*)(size_t)few[0])[0];
}
"""
MAKEFILE = """
sums: main.o libsums.a
\tnvcc main.o -L. -lsums -o $@
libsums.a: sums.o scaled.o
\tnvcc -lib $^ -o $@
%.o: %.cu
\tnvcc -arch=sm_35 -Iinclude -DSCALE=2 -MMD -dc $< -o $@
main.o: main.cpp
\t$(CUDA_HOME)/bin/nvcc -Iinclude -c $<
"""
LIBRARY = """
__managed__ int value;
__global__ void set() { value = 42; }
extern "C" int answer() { return set<<<1, 1>>>(), cudaDeviceSynchronize(), value; }
"""


@pytest.fixture(scope="module", autouse=True)
def _with_clang_and_no_other_tool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    if make := shutil.which("make"):
        (folder / "make").symlink_to(make)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUWIDGET_COMPILER", "clang")
        # Wine finds Python's own libraries by PATH.
        patch.setenv("PATH", os.environ["PATH"] if sys.platform == "win32" else str(folder))
        yield


@pytest.fixture(scope="module")
def program():
    return build([str(SOURCE)])


def notes_of(result):
    return {int(n): note for n, note in re.findall(r"gpuwidget: \S+?:(\d+): (.*)", result.stderr)}


def refusal(source, *options):
    with pytest.raises(gw.CompileError) as caught:
        build(options, {"main.cu": source})
    return caught.value


def shell(folder, line, **options):
    environment = {k: v for k, v in os.environ.items() if k not in ("CUDA_HOME", "CUDA_PATH")}
    command = [sys.executable, "-P", "-m", "gpuwidget", "shell", "-c", line]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, **options
    )


def test_a_program_runs_and_its_mistakes_have_their_lines(program, run_program):
    result = run_program(program)
    assert (result.stdout.split(), result.returncode, program.log) == (["112", "farewell"], 0, "")
    notes = notes_of(result)
    assert "add_roots<float> was not launched" in notes[LINES["launch"]]
    assert "The program never checked" in notes[LINES["launch"]]
    assert "covers 8 bytes, and there is room for 4" in notes[LINES["heap"]]
    assert f"16 bytes from cudaMalloc on line {LINES['allocation']}: call" in result.stderr


def test_a_crash_has_its_line(program, run_program):
    result = run_program(program, "crash")
    assert "The host used a device pointer" in notes_of(result)[LINES["crash"]]
    assert result.returncode == 139


def test_the_build_reads_no_file_of_nvidias_or_of_the_systems(program):
    folders = {part for path in program.inputs for part in Path(path).parts}
    assert "ziglang" in folders
    assert "nvidia" not in folders
    assert not [path for path in program.inputs if path.startswith("/usr/include")]


def test_only_the_mistake_is_an_error_beside_the_cpp_library():
    source = "#include <iostream>\nint main() {\n  std::cout << 1;\n  return missing;\n}"
    assert refusal(source, "-DT=float", "-DN=4").lines == (4,)


def test_a_missing_header_is_named_with_the_way_to_get_it():
    error = refusal("\n#include <thrust/sort.h>\nint main() {}")
    assert error.lines == (2,)
    assert str(error).startswith("main.cu(2): ")
    assert re.search(r"without thrust/sort.h. .*nvcc.*pip install '.\[programs\]'", str(error))


@pytest.mark.release
@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("#include <curand.h>", "Clang builds without curand.h"),
        ("#include <cudnn.h>\nvoid f() { cudnnCreate(0); }", "Of cuDNN: cudnnCreate"),
        ("void f() { cudaIpcCloseMemHandle(0); }", "between processes: cudaIpcCloseMemHandle"),
        ("void f() { cudaImportExternalMemory(); }", "If cudaImportExternalMemory is spelt right"),
        ("void f() { cudaMaloc((void**)0, 4); }", r"did you mean 'cudaMalloc'\?(?!(?s:.*)nvcc)"),
        ("__global__ void f() { cudaDeviceSynchronize(); }", "CUDA 12 removed that"),
        ("__global__ void f() {}\n__global__ void g() { f<<<1, 1>>>(); }", "option -rdc=true"),
        ("texture<float> t;", "CUDA 12 removed texture references"),
        ("__constant__ char table[65537];", "too much constant data: 65537 bytes"),
        (
            "__global__ void f(int* x) { __shared__ int s[12289]; s[*x] = 1, *x = s[x[1]]; }",
            "too much shared data: 49156 bytes",
        ),
    ],
)
def test_a_refusal_says_why(source, words):
    assert re.search(words, str(refusal(f"{source}\nint main() {{}}")))


@pytest.mark.release
def test_a_warp_prints_together_between_the_lines_of_one_thread(run_program):
    source = """__global__ void f() {
      if (threadIdx.x == 0) printf("[");
      printf("%d", threadIdx.x);
      if (threadIdx.x == 0) printf("]");
    }
    int main() { f<<<1, 3>>>(), cudaDeviceSynchronize(); }"""
    assert run_program(build([], {"main.cu": source})).stdout == "[012]"


@pytest.mark.release
def test_relocatable_code_must_define_what_it_calls():
    source = "__device__ int g();\n__global__ void f(int* x) { *x = g(); }\nint main() {}"
    assert "No file defines the device's function '_Z1gv'" in str(refusal(source, "-rdc=true"))


@pytest.mark.release
@pytest.mark.timeout(900)
def test_the_cpp_library_cublas_and_optimised_code(run_program):
    program = build(["-O2", "-Xcompiler", "-fopenmp"], {"main.cu": WITH_THE_LIBRARY})
    assert "OpenMP's code runs on one thread" in program.log
    result = run_program(program)
    assert result.stdout == "241"
    assert "there is room for 8" in notes_of(result)[16]
    assert "null pointer" in notes_of(result)[19]


@pytest.mark.release
@pytest.mark.linux_only
@pytest.mark.timeout(900)
def test_make_builds_with_our_nvcc(tmp_path):
    shutil.copytree(SOURCES / "project", folder := tmp_path / "my course")
    (folder / "Makefile").write_text(MAKEFILE)
    result = shell(folder, "make -s && ./sums 7", input="1 2 3")
    assert (result.stdout, result.stderr) == ("from sums.cu\nfrom scaled.cu\nsum 312\n", "")
    assert result.returncode == 7
    assert "accumulate.cuh" in (folder / "sums.d").read_text().partition("sums.o : ")[2]
    faulty = shell(folder, "./sums 0", input="2 " * 9).stderr
    assert "accumulate, line 6 of accumulate.cuh" in faulty
    assert "launched on line 16 of sums.cu" in faulty


@pytest.mark.release
@pytest.mark.linux_only
def test_our_nvcc_makes_a_library_for_ctypes_and_ptx_but_no_cubin(tmp_path):
    (tmp_path / "set.cu").write_text(LIBRARY)
    load = f"{sys.executable} -c \"import ctypes; print(ctypes.CDLL('./set.so').answer())\""
    steps = ["nvcc -shared set.cu -o set.so", load, "nvcc --version", "nvcc -ptx set.cu"]
    result = shell(tmp_path, " && ".join([*steps, "nvcc -cubin set.cu"]))
    assert re.match(r"42\n.*Clang.*\n.*release 13.0,", result.stdout), result.stderr
    assert ".entry _Z3setv" in (tmp_path / "set.ptx").read_text()
    assert "cannot make what -cubin asks for" in result.stderr


@pytest.mark.release
@pytest.mark.linux_only
@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("target", "mark", "start"),
    [
        (Target("darwin", "aarch64"), b"\xcf\xfa\xed\xfe\x0c\0\0\1", 0),
        (Target("darwin", "x86_64"), b"\xcf\xfa\xed\xfe\7\0\0\1", 0),
        (Target("linux", "aarch64"), b"\3\0\xb7\0", 0x10000),
        (Target("win32", "x86_64"), b"PE\0\0\x64\x86", 0x180000000),
    ],
    ids=lambda value: value.for_zig if isinstance(value, Target) else "",
)
def test_a_program_and_the_runtime_link_for_another_system(
    tmp_path, monkeypatch, target, mark, start
):
    monkeypatch.setattr(platform, "machine", lambda: target.machine)
    bridge = get_bridge(toolchain := ClangToolchain.of(target))
    steps = ClangBuild(toolchain, parse_options([str(SOURCE)]), {}, [], bridge, tmp_path)
    program = make_program(steps, bridge, tmp_path / "program.out")
    assert mark in program.binary[:256]
    assert mark in program.libraries["cudart"].read_bytes()[:256]
    binary = read_binary(program.binary, program.objects)
    if target.system == "darwin":
        assert b"_malloc" in binary._defined, "The bridge would not see the heap."
    places = (binary.places(address) for address in range(start, start + 0x8000, 4))
    assert {(SOURCE, line) for line in LINES.values()} <= {x for each in places for x in each}
