"""Programs in cells, as a client of a real kernel sees them."""

import time
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

pytestmark = [pytest.mark.virtual_only, pytest.mark.usefixtures("run")]

PROGRAM = r"""
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include <gpuwidget/tensor_debug.cuh>

__global__ void show(int* x) {
  *x = FACTOR * 7;
  gpuwidget::print("answer", x, 1);
}
__global__ void forever(volatile int* x) {
  while (true) *x = *x + 1;
}

int32_t main(int count, char** arguments) {
  std::string job = count > 1 ? arguments[1] : "";
  int *x, number, sum = 0;
  cudaMalloc(&x, sizeof *x);
  if (job == "add") {
    printf("Numbers? ");
    while (scanf("%d", &number) == 1) sum += number;
    fprintf(stderr, "sum %d\n", sum);
    return 3;
  }
  if (job == "echo") {
    FILE* input = fopen("/dev/stdin", "r");
    while ((number = getc(input)) != EOF) putchar(number);
    return cudaFree(x);
  }
  if (job == "need") return !(scanf("%d", &number) == 1 && number == 5);
  if (job == "once") return !fopen("once", "wx");
  if (job == "endless") {
    while (true) printf("line\n");
  }
  if (job == "flood") {
    for (int i = 0; i < 300000; ++i) printf("line\n");
  }
  if (job == "hang") {
    system("sleep 1000 & echo $!");
    printf("%d\n", getpid());
    forever<<<1, 1>>>(x);
  }
  show<<<1, 1>>>(x);
  cudaMemcpy(&number, x, sizeof *x, cudaMemcpyDeviceToHost);
  cudaFree(x);
}
"""


def cell(options=""):
    return f'%%cuda -c "-DFACTOR=6 -O1" {options}{PROGRAM}'


def test_records_and_the_timeline_reach_the_notebook(run):
    run("from gpuwidget.cuda import activity\nbefore = len(activity.read()[1])")
    assert run(cell()).endswith("[TensorDebug] data  :\n[42]\n")
    assert run("print([(r.name, r.array.item()) for r in gw.records()])") == "[('answer', 42)]\n"
    entries = "rows, names = activity.read(); print(names[before:], rows['device_duration'] > 0)"
    assert run(entries) == "['show', '4 bytes, device to host'] [ True  True]\n"


def test_an_unchanged_cell_is_not_compiled_again(run):
    run(cell())
    run("from gpuwidget.programs.building.toolchain import Toolchain")
    run("real, Toolchain.run = Toolchain.run, None")
    try:
        assert "[42]" in run(cell().replace("%%cuda", "%%cu"))
    finally:
        run("Toolchain.run = real")


def test_input_arguments_and_status(run):
    run("job = 'add'")
    text = run(cell(r'--stdin "1\n20" -- {job}'))
    assert text == "Numbers? sum 21\ngpuwidget: The program exited with status 3.\n"
    assert run("print(_exit_code)") == "3\n"


def test_input_stays_text(run):
    assert run(cell('--stdin "$job {1,2}" -- echo')) == "$job {1,2}\n"


def test_check_shows_the_report_under_the_cell(execute):
    checked = execute(cell("--check"))
    assert checked.text.endswith("gpuwidget: Checked 1 launch: no findings.\n")
    widget, *stills = checked.shown
    assert "application/vnd.jupyter.widget-view+json" in widget
    assert widget["text/plain"].startswith("Report on show: no findings")
    assert any("FACTOR * 7" in text for still in stills for text in still.values())


def test_a_flood_of_output_is_cut_short(run):
    text = run(cell("-- flood"))
    assert text.count("line\n") == 200_000
    assert "more characters were left out" in text


def test_groups_are_built_with_the_shared_one(run):
    run("%%cuda_group_save -g shared -n 'number.h'\nint number();")
    run("%%cuda_group_save --group=shared --name number.cpp\nint number() { return NUMBER; }")
    run('%%cuda_group_save -g a -n main.cpp\n#include "number.h"\nint main() { return number(); }')
    assert "status 5" in run('%cuda_group_run -g a --compiler-args="-DNUMBER=5"')
    run("%cuda_group_delete -g a\n%cuda_group_delete -g shared")
    assert "There is no group 'a'" in run("%cuda_group_run -g a")
    assert "needs a file's name" in run("%%cuda_group_save -g a -n ../b.h\nint x;")


def test_a_main_that_only_the_hosts_compiler_sees(run):
    source = "#ifdef _OPENMP\nint main() { return 4; }\n#endif"
    assert "status 4" in run(f"%%cuda -Xcompiler -fopenmp\n{source}")


def test_an_error_is_on_the_cells_line_with_no_traceback(execute):
    error = execute("\n%%cuda\nint main() {\n  return missing;\n}").error
    causes = 'identifier "missing" is undefined', "use of undeclared identifier 'missing'"
    assert any(f"cell.cu(4): error: {cause}" in error for cause in causes)
    assert "Traceback" not in error


@pytest.mark.release
def test_timeit_reports_as_nvcc4jupyter_does(run):
    assert "per loop (mean ± std. dev. of 7 runs, 1 loop each)" in run(cell("--timeit"))


@pytest.fixture(scope="module")
def kernel(run):
    """A kernel to type into and to interrupt. It shares the other's folder, and so its build."""
    manager, client = start_new_kernel(cwd=run("import os; print(os.getcwd())").strip())
    client.execute_interactive("%load_ext gpuwidget")
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def read_until(client, is_enough):
    text = ""
    while not is_enough(text):
        content = client.get_iopub_msg(timeout=60)["content"]
        text += content.get("text", "") + content.get("ename", "")
    return text


def test_a_program_that_reads_asks_the_user(kernel):
    _, client = kernel
    client.execute(cell("-- add"), allow_stdin=True)
    read_until(client, lambda text: "Numbers? " in text)
    for line in ("1 2", "40", "\x04"):
        client.get_stdin_msg(timeout=60)
        client.input(line)
    assert "sum 43" in read_until(client, lambda text: "status 3" in text)


def test_a_long_line_arrives_whole_through_any_descriptor(kernel):
    _, client = kernel
    line = "é\x15" * 20_000
    client.execute(cell("-- echo"), allow_stdin=True)
    for typed in (line, "last^D"):
        client.get_stdin_msg(timeout=60)
        client.input(typed)
    assert read_until(client, lambda text: "last\n" in text).endswith(f"{line}\nlast\n")


@pytest.mark.release
def test_timed_runs_get_what_was_typed(kernel):
    _, client = kernel
    client.execute(cell("--timeit -- need"), allow_stdin=True, stop_on_error=False)
    client.get_stdin_msg(timeout=60)
    client.input("5")
    assert "per loop" in read_until(client, lambda text: "CPU time" in text or "Error" in text)


def test_a_timed_run_that_fails_is_an_error(execute):
    result = execute(cell("--timeit -- once"))
    assert "a timed run exited with status 1" in result.error
    assert "per loop" not in result.text


def interrupt(kernel):
    """What the cell then shows, and the status that it leaves."""
    manager, client = kernel
    manager.interrupt_kernel()
    while "traceback" not in (content := client.get_iopub_msg(timeout=60)["content"]):
        pass
    reply = client.execute_interactive("", user_expressions={"status": "_exit_code"})
    return content["traceback"], reply["content"]["user_expressions"]["status"]["data"][
        "text/plain"
    ]


def test_endless_output_is_cut_with_a_note_while_it_runs(kernel):
    kernel[1].execute(cell("-- endless"), stop_on_error=False)
    read_until(kernel[1], lambda text: "The output is cut here" in text)
    assert interrupt(kernel) == (["The program was interrupted."], "130")


@pytest.mark.needs_nvidia
def test_stopping_a_build_gives_one_line(kernel, tmp_path):
    compiler = tmp_path / "g++"
    compiler.write_text(f"#!/bin/sh\ntouch {tmp_path}/started\nsleep 100")
    compiler.chmod(0o700)
    kernel[1].execute_interactive("_exit_code = 0")
    kernel[1].execute(cell(f"-ccbin {compiler}"), stop_on_error=False)
    while not (tmp_path / "started").exists():
        time.sleep(0.05)
    assert interrupt(kernel) == (["The build was interrupted."], "130")


def test_with_nobody_to_ask_the_input_ends(kernel):
    _, client = kernel
    client.execute(cell("-- add"), allow_stdin=False)
    assert "sum 0" in read_until(client, lambda text: "status 3" in text)


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def test_output_streams_and_an_interrupt_leaves_no_process(kernel):
    manager, client = kernel
    client.execute(cell("-- hang"), stop_on_error=False)
    pids = read_until(client, lambda text: text.count("\n") == 2).split()
    assert all(map(is_running, pids))
    manager.interrupt_kernel()
    read_until(client, lambda text: "KeyboardInterrupt" in text)
    deadline = time.monotonic() + 10
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_running, pids))
