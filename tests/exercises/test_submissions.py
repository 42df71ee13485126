"""A kernel is judged alone, whatever is handed in around it."""

import json
import re

import numpy as np
import pytest

from gpuwidget.exercises import Case, Exercise, Output

KERNEL = (
    "__global__ void twice(float* out, const float* x) { out[threadIdx.x] = K * x[threadIdx.x]; }"
)


@Exercise
def twice(rng):
    x = rng.standard_normal(32, np.float32)
    yield Case(Output(2 * x), x, grid=1, block=32)


PROGRAM = f"""
#include <memory>
#include <vector>
#include <cuda_fp16.h>
#include <thrust/device_vector.h>
#include "timer.h"
using namespace std;
void fill(vector<float>& values);
const dim3 block(32); std::unique_ptr<float[]> kept; int counts[] = {{1, 2}};
constexpr int halve(int n) {{ return n / 2; }}
namespace maths {{
struct Factor {{
  float value;
 public:
  __device__ float get() const {{ return __half2float(__float2half(value)); }}
  void show() const {{ std::cout << value; }}
}};
template <class T> T on_the_host(T x) {{ return std::accumulate(x); }}
}}
constexpr int TWO = halve(4);
#define K maths::Factor{{TWO}}.get()
__host__ void check(cudaError_t e) {{ exit(e); }} {KERNEL} int main() {{ twice<<<1, 32>>>(0, 0); }}
"""


def test_host_code_of_every_kind_is_left_out(tmp_path):
    (tmp_path / "timer.h").write_text(
        "struct Timer { cudaEvent_t a; Timer() : a{} { cudaEventCreate(&a); } };"
    )
    (tmp_path / "ANSWER.CU").write_text(PROGRAM)
    assert twice.check(str(tmp_path / "ANSWER.CU")).outcome == "passed"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (f"int main() {{}}\n\n{KERNEL}", r"kernel.cu\(3\): error: .*identifier .K."),
        (f"#define K two()\nint two() {{ return 2; }}\n{KERNEL}", "`two` only if it is marked"),
        (f"#define K 2\nint main() {{}}\n{KERNEL} }}", "expected a declaration|extraneous"),
        (f"#define K x[32]\nint main() {{}}\n{KERNEL}", "Line 3"),
        (
            f"struct S {{ int k = 2; S() {{ k = 3; }} }};\n#define K S().k\n{KERNEL}",
            "constructor or",
        ),
        (f'#define K 2\nstatic_assert(K > 2, "small");\n{KERNEL}', "static assertion failed"),
        (f"#define K 2\n#error unfinished\n{KERNEL}\nint main() {{}}", "unfinished"),
    ],
    ids=["undefined", "host helper", "brace", "bounds", "constructor", "assertion", "#error"],
)
def test_the_kernels_own_mistakes_are_still_reported(source, words):
    verdict = twice.check(source)
    assert verdict.outcome == "wrong"
    assert re.search(words, str(verdict))


@pytest.mark.parametrize(
    "before",
    [
        "#include <cuda.h>\n#if CUDA_VERSION >= 9000\n#define K 2\n#endif",
        "#ifndef M_PI\n#define M_PI 0\n#endif\n#define K int(M_PI - 1)",
        "#define K 2\nvoid start() { launch([] __device__ () {}); }",
        '#line 1 "answer.cu"\n#define K 2',
    ],
    ids=["library's macro", "prelude's macro", "lambda", "#line"],
)
def test_a_kernel_means_the_same_beside_a_main(before):
    assert twice.check(f"{before}\n{KERNEL}\nint main() {{}}").outcome == "passed"


def notebook(path, *cells):
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": c} for c in cells]}))
    return path


@pytest.mark.parametrize("options", ['-D"K=2"', "-D 'K=1 * 2' -O3", '-c "-O2 -DK=2"', "-DH"])
def test_a_cells_options_are_read_as_the_notebook_reads_them(tmp_path, options):
    (tmp_path / "k.h").write_text("#define K 2")
    attempt = f'%%cuda {options}\n#ifdef H\n#include "k.h"\n#endif\n{KERNEL}'
    switched_off = f"%%cuda\n#if 0\n{KERNEL}\n#endif"
    assert twice.check(notebook(tmp_path / "A.IPYNB", attempt, switched_off)).outcome == "passed"


def test_a_broken_last_attempt_is_not_passed_for_an_earlier_one(tmp_path):
    cells = f"%%cuda -DK=2\n{KERNEL}", f"%%cuda -DK=2\n__device__ void unclosed() {{\n{KERNEL}"
    assert twice.check(notebook(tmp_path / "a.ipynb", *cells)).outcome == "wrong"


def test_a_cells_options_cannot_write_the_graders_files(tmp_path):
    cell = f"%%cuda -DK=2 --time={tmp_path / 'marks.csv'}\n{KERNEL}"
    assert twice.check(notebook(tmp_path / "a.ipynb", cell)).outcome == "passed"
    assert not (tmp_path / "marks.csv").exists()
