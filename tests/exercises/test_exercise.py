"""What a teacher can rely on when writing an exercise."""

import json

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.exercises import Case, Exercise, Output, course

HEAD = "__global__ void twice(float* out, float* x, int n) {\nint i = threadIdx.x;\n"
RIGHT = HEAD + "if (i < n) out[i] = 2 * x[i];\n}"


@Exercise
def twice(rng):
    for n in 64, 50:
        x = rng.random(n, np.float32)
        yield Case(Output(2 * x), x, n, grid=1, block=64, at_most={"global_requests": 4})


@Exercise
def negate(rng):
    x = rng.integers(1, 9, (2, 3))
    yield Case(Output(-x), x)


def test_an_answer_is_a_kernel_a_module_source_or_a_file(tmp_path):
    module, path = gw.compile(RIGHT), tmp_path / "answer.cu"
    path.write_text(RIGHT, "utf-8-sig", newline="\r\n")
    for answer in module.twice, module, RIGHT, path, str(path):
        assert repr(twice.check(answer)) == "twice passed."


PROGRAM = f"""#include <cstdio>
#include <vector>
int failures;
void report(const char* text);
/* A brace: {{
#error A directive in a comment
*/
void on_cpu(float* x) {{ std::vector<float> copy{{x[0]}}; printf("}}"); }}
#define FACTOR \\
    2
static inline int blocks(int n) {{ return n; }}
__device__ float scaled(float x) {{ return FACTOR * x; }}
{RIGHT.replace("2 * x[i]", "scaled(x[i])")}
int main() {{ twice<<<1, 64>>>(0, 0, 0); cudaDeviceSynchronize(); }}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_whole_program_is_judged_by_its_kernel(tmp_path, encoding):
    (path := tmp_path / "answer.cu").write_text(f"{PROGRAM}// Résumé", encoding, newline="\r\n")
    assert repr(twice.check(path)) == "twice passed."
    assert twice.check(PROGRAM.replace("if (i < n)", "")).problems[0].startswith("Line 15:")


def test_bools_must_all_be_written_and_halves_may_be_rounded():
    @Exercise
    def mixed(rng):
        x = rng.uniform(-2, 2, 32).astype(np.float16)
        exact = x.astype(np.float64) ** 2 + x
        yield Case(Output(x > 0), Output(exact.astype(np.float16)), x, grid=1, block=32)

    source = """#include <cuda_fp16.h>
    __global__ void mixed(bool* sign, half* out, const half* x) {
        half v = x[threadIdx.x];
        out[threadIdx.x] = __hadd_rn(__hmul_rn(v, v), v);
        if (WRITES) sign[threadIdx.x] = float(v) > 0;
    }"""
    assert mixed.check(source.replace("WRITES", "true"))
    assert "is False, but should be True" in repr(
        mixed.check(source.replace("WRITES", "float(v) <= 0"))
    )


def test_a_notebooks_last_attempt_counts_and_its_python_is_not_run(tmp_path):
    cells = [
        f"%%cuda\n{RIGHT}",
        "raise SystemExit",
        f"\n%%cuda --name m -D LAST=n\n{RIGHT.replace('i < n', 'i <= LAST')}",
        "%%cuda\n// __global__ void twice()",
    ]
    path = tmp_path / "answer.ipynb"
    path.write_text(json.dumps({"cells": [{"cell_type": "code", "source": [c]} for c in cells]}))
    assert twice.check(path).problems[0].startswith("Line 5: block 0, thread 50 read `x[50]`")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"cells": [', "not a whole notebook"),
        ('{"cells": []}', "no %%cuda"),
        (
            json.dumps({"cells": [{"cell_type": "code", "source": "%%cuda -DN={n}\n" + RIGHT}]}),
            "-DN={n} needs Python",
        ),
    ],
)
def test_a_notebook_without_an_answer(tmp_path, text, message):
    (path := tmp_path / "answer.ipynb").write_text(text)
    assert message in twice.check(path).problems[0]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (HEAD + "out[i] = y; }", "kernel.cu(3): error: "),
        ("__global__ void other() {}", "no kernel 'twice'"),
        ("__device__ int twice; __global__ void k() { twice++; }", "is a variable"),
        ("__global__ void twice(float* out) {}", "takes 1 argument, but it was given 3"),
        (
            "__global__ void twice(int* out, float* x, int n) {}",
            "passes: an array of float32, an array of float32, int.",
        ),
        (HEAD + "if (i < n) out[i] = x[i] *= 2; }", "`x` is an input, but it was changed."),
        (HEAD + "if (i < n) out[i] = 2 * x[0]; }", "63 of 64 elements are wrong"),
        (HEAD + "__trap(); }", "trap"),
    ],
)
def test_a_bad_answer_is_a_verdict_and_leaves_the_device_usable(source, message):
    verdict = twice.check(source)
    assert (verdict.outcome, bool(verdict)) == ("wrong", False)
    assert message in repr(verdict)
    assert twice.check(RIGHT)


def test_an_endless_kernel_is_stopped():
    endless = HEAD + "for (int k = 0; k != n; k += 0) out[i] = clock(); }"
    assert "had not ended after 0.2 seconds" in repr(twice.check(endless, timeout=0.2))
    assert twice.check(RIGHT)


def test_a_wrong_result_is_reported_before_any_budget():
    wasteful = HEAD + "if (GUARD) { *(volatile float*)&out[i] = 0; out[i] = 2 * x[i]; } }"
    assert twice.check(wasteful.replace("GUARD", "true")).case == "n = 50, grid = 1, block = 64"
    assert twice.check(wasteful.replace("GUARD", "i < n")).outcome == "over budget"


def test_what_an_answer_prints_is_in_the_report_alone(capfd):
    verdict = twice.check(RIGHT.replace("if (i < n)", 'if (!i) printf("%d\\n", n); if (i < n)'))
    assert verdict.report.output == "50\n"
    assert capfd.readouterr().out == ""


def test_a_functions_mistakes():
    def raises(out, x):
        raise KeyError("oops")

    assert negate.check(lambda out, x: out.copy_(-x))
    assert "`out[0][0]` was never written" in repr(negate.check(lambda out, x: -x))
    line = raises.__code__.co_firstlineno + 1
    assert negate.check(raises).problems == (f"Line {line} raised KeyError: 'oops'",)


@pytest.mark.cuda_only
def test_a_card_says_what_it_could_not_check():
    assert "GPUWIDGET_BACKEND=virtual" in negate.check(lambda out, x: out.copy_(-x)).notes[0]


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda: Case(np.zeros(1)), TypeError, "nothing to check"),
        (lambda: Case(Output(1), grid=1), TypeError, "Give both"),
        (lambda: Case(Output(1), at_most={"sectors": 1}), ValueError, "no budget 'sectors'"),
        (lambda: Case(Output(1), grid=1, block=1, at_most={"streams": 1}), ValueError, "kernel"),
        (lambda: Exercise(lambda rng: []).check(print), TypeError, "at least one Case"),
        (lambda: twice.check(print), TypeError, "is a kernel"),
        (lambda: negate.check(RIGHT), TypeError, "is a Python function"),
    ],
)
def test_a_teachers_mistake_is_raised(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()


class _Guest:
    """Is launched as Numba's kernels are."""

    def __call__(self, out, x, n): ...

    def __getitem__(self, configuration):
        return lambda out, x, n: out.copy_(gw.tensor(x.numpy()[::-1].copy()))


@pytest.mark.cuda_only
def test_on_a_card_another_librarys_kernel_is_checked_for_its_results_alone():
    verdict = course.reverse.check(_Guest())
    assert verdict
    assert "checked only for its results" in verdict.notes[0]


def test_a_python_file_is_not_run():
    with pytest.raises(TypeError, match="gpuwidget grade"):
        course.reverse.check("answer.py")
