"""The libraries as programs meet them: their headers, linking, and notes on the right lines."""

import re
import subprocess
from pathlib import Path

import pytest

from gpuwidget.errors import CompileError
from gpuwidget.programs import process
from gpuwidget.programs.building.build import build
from tests.emulation.test_shell import shell

pytestmark = pytest.mark.virtual_only

SOURCE = Path(__file__).with_name("program.cu")
C_PROGRAM = """
#include <cublas_v2.h>
#include <cufft.h>
#include <cusparse_v2.h>
int main() {
  cublasHandle_t handle;
  printf("%d", cublasCreate(&handle));
}
"""


@pytest.fixture(scope="module")
def run():
    program = build([str(SOURCE), "-lcublas", "-lcurand"])

    def run(argument, check=False):
        pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
        with process.start(program, [argument], check, **pipes) as child:
            stdout, stderr = (text.decode() for text in child.communicate(timeout=120))
        return stdout, stderr, process.exit_status(child)

    return run


@pytest.mark.needs_nvidia
def test_each_library_works_and_curands_numbers_are_those_of_its_kernels(run):
    assert run("each") == ("0 differ from 0.145468 on\n60 CUSPARSE_STATUS_ZERO_PIVOT\n", "", 0)


@pytest.mark.needs_nvidia
def test_each_mistake_is_noted_on_its_line(run):
    _, notes, status = run("mistakes")
    found = {name: note for note, name in re.findall(r"program.cu:\d+: (.*)\n.*@(\w+)", notes)}
    assert "The host read memory that cublasSscal writes" in found["early"]
    assert "covers 4100 bytes, but its memory from cudaMallocManaged on line" in found["overrun"]
    assert "nothing has set it" in found["unset"]
    assert status == 0


@pytest.mark.needs_nvidia
def test_a_check_fails_for_a_missing_wait_and_for_a_failed_call(run):
    _, notes, status = run("mistakes", check=True)
    assert re.search(r"error: .*The host read `x.*`cublasSscal`", notes)
    assert notes.endswith("1 error, but 1 library call failed.\n")
    assert status == 1


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            "#include <cusparse.h>\nint main() { cusparseCreate(0), cusparseScsrmv(0); }",
            r"Of cuSPARSE: cusparseScsrmv\n.*\nToday's cuSPARSE has no cusparseScsrmv",
        ),
        (
            "int main() { cublasCreate(0); }",
            "'cublasCreate' was not declared|undeclared identifier 'cublasCreate'",
        ),
    ],
)
def test_only_what_is_absent_is_called_so(source, words):
    with pytest.raises(CompileError, match=words):
        build([], {"main.cpp": source})


@pytest.mark.release
@pytest.mark.needs_nvidia
def test_in_a_shell_a_library_must_be_named_as_for_a_card(tmp_path):
    (tmp_path / "a.c").write_text(C_PROGRAM)
    result = shell(
        tmp_path, "nvcc a.c; nvcc a.c -lcublas && ./a.out && gcc a.c -lcublas && ./a.out"
    )
    assert "Link with -lcublas." in result.stderr
    assert (result.stdout, result.returncode) == ("00", 0), result.stderr
