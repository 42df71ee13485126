"""Triton's kernels: their results, and messages in their own lines and words."""

import inspect
import os
import re
import subprocess
import sys

import pytest
import torch
import triton
import triton.language as tl

import gpuwidget as gw
from gpuwidget.cuda import activity
from gpuwidget.exercises import course

pytestmark = pytest.mark.virtual_only


@triton.jit
def add(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets, mask=offsets < n)
    y = tl.load(y_ptr + offsets)
    tl.store(out_ptr + offsets, x + y, mask=offsets < n)


@triton.jit
def fill(x_ptr, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(
        x_ptr + offsets,
        1.0,
        offsets <= n,
    )


@triton.jit
def increment(x_ptr, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + offsets)
    tl.store(x_ptr + offsets, x + 1)


@triton.jit
def shift(x_ptr, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    tl.store(x_ptr + offsets, tl.load(x_ptr + offsets + 1))


@triton.jit
def total(x_ptr, out_ptr, IS_ATOMIC: tl.constexpr):
    part = tl.sum(tl.load(x_ptr + tl.program_id(0) * 256 + tl.arange(0, 256)))
    if IS_ATOMIC:
        tl.atomic_add(out_ptr, part)
    else:
        tl.store(out_ptr, tl.load(out_ptr) + part)


@triton.jit
def matmul(a_ptr, b_ptr, c_ptr, n, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, n, TILE):
        k = start + tl.arange(0, TILE)
        a = tl.load(a_ptr + rows * n + k[None, :], (rows < n) & (k[None, :] < n), 0)
        b = tl.load(b_ptr + k[:, None] * n + columns, (k[:, None] < n) & (columns < n), 0)
        total = tl.dot(a, b, total)
    tl.store(c_ptr + rows * n + columns, total, (rows < n) & (columns < n))


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(number for number, line in enumerate(lines) if text in line)


def ones(*shape):
    return torch.ones(shape, device="cuda")


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("n", [48, 50])
def test_a_product_on_tensor_cores_is_exact_for_small_integers_and_has_no_findings(dtype, n):
    a, b = torch.randint(-4, 5, (2, n, n), device="cuda").to(dtype)
    c = torch.empty(n, n, device="cuda")
    assert "mma.sync" in matmul[2, 2](a, b, c, n, TILE=32).asm["ptx"]
    assert torch.equal(c.cpu(), a.cpu().float() @ b.cpu().float())
    report = gw.inspect(matmul)[2, 2](a, b, c, n, TILE=32)
    assert (report.findings, report.gaps) == ([], [])
    assert "bank-conflict" not in [hint.kind for hint in report.hints]


def test_an_autotuned_kernel_is_inspected_as_it_was_chosen():
    configurations = [triton.Config({"BLOCK": size}) for size in (128, 256)]
    tuned = triton.autotune(configurations, key=["n"])(add)
    x, out = torch.rand(512, device="cuda"), ones(512)

    def grid(meta):
        return (512 // meta["BLOCK"],)

    tuned[grid](x, x, out, 512)
    assert torch.equal(out, 2 * x)
    (kernel,) = gw.inspect(tuned)[grid](x, x, out, 512).kernels
    assert kernel.grid[0] == 512 // tuned.best_config.kwargs["BLOCK"]


def test_a_missing_mask_is_shown_on_its_line_and_nothing_else_is():
    report = gw.inspect(add)[(4,)](ones(1000), ones(1000), ones(1000), 1000, BLOCK=256)
    (finding,) = report.findings
    assert (finding.kind, finding.lines) == ("out-of-bounds", (line_of(add, "y = "),))
    assert "`y_ptr` has 1,000 elements. This `tl.load` has no mask." in finding.problem
    assert finding.fix == "Give it a mask, as in `mask=offsets < n`."
    assert not report.hints


def test_a_mask_that_is_too_wide_is_quoted():
    (finding,) = gw.inspect(fill)[(1,)](ones(100), 100, BLOCK=128).findings
    assert "The mask `offsets <= n` lets this offset through." in finding.problem


def test_counters_are_on_the_lines_that_move_the_bytes():
    report = gw.inspect(add)[(4,)](ones(1024), ones(1024), ones(1024), 1024, BLOCK=256)
    moved = {line: each.bytes_used for line, each in report.lines.items() if each.bytes_used}
    assert moved == {line_of(add, text): 4096 for text in ("x = ", "y = ", "tl.store")}


@pytest.mark.parametrize("block", [1, 16, 64, 1024])
def test_threads_that_triton_gives_one_element_do_not_race(block):
    assert not gw.inspect(increment)[(2,)](ones(2 * block), BLOCK=block).findings


def test_a_race_inside_a_program_is_told_in_tritons_words():
    x = torch.arange(257.0, device="cuda")
    (finding,) = gw.inspect(shift)[(1,)](x, BLOCK=256).findings
    assert (finding.kind, finding.severity) == ("race", "error")
    assert "`tl.debug_barrier()`" in finding.fix


def test_programs_that_update_one_element_race_until_it_is_atomic():
    (finding,) = gw.inspect(total)[(4,)](ones(1024), ones(1), False).errors
    assert finding.lines == (line_of(total, "tl.store"),)
    assert "`tl.atomic_add`" in finding.fix
    assert not gw.inspect(total)[(4,)](ones(1024), ones(1), True).findings


def test_a_launch_is_on_the_timeline_and_in_a_graph():
    x, graph = ones(64), torch.cuda.CUDAGraph()
    increment[(1,)](x, BLOCK=64)
    assert activity.read()[1][-1] == "increment"
    with torch.cuda.graph(graph):
        increment[(1,)](x, BLOCK=64)
    graph.replay(), graph.replay()
    assert x.tolist() == [4] * 64


@triton.jit
def reverse(out, x, n, BLOCK: tl.constexpr = 256):
    for start in range(tl.program_id(0) * BLOCK, n, tl.num_programs(0) * BLOCK):
        offsets = start + tl.arange(0, BLOCK)
        tl.store(out + offsets, tl.load(x + n - 1 - offsets, offsets < n), offsets < n)


def test_an_exercise_takes_it_as_an_answer():
    verdict = course.reverse.check(reverse)
    assert verdict, verdict


SCRIPT = """
import torch, triton, triton.language as tl

@triton.jit
def show(x_ptr):
    tl.device_print("x", tl.load(x_ptr + tl.arange(0, 32)))

show[(1,)](torch.arange({}, device="cuda"), num_warps=1)
torch.cuda.synchronize()
"""


def run_with_own_cache(script):
    command = [sys.executable, "-m", "gpuwidget", "run", script.name]
    environment = os.environ | {"TRITON_CACHE_DIR": str(script.with_name("cache"))}
    return subprocess.run(
        command, cwd=script.parent, env=environment, capture_output=True, text=True
    )


def test_a_kernel_prints_and_its_fault_has_its_line_when_the_cache_is_another_files(tmp_path):
    def run(name, length):
        (tmp_path / name).write_text(SCRIPT.format(length))
        result = run_with_own_cache(tmp_path / name)
        (tmp_path / name).unlink()
        return result

    assert re.findall(r"x: (\d+)", run("one.py", 32).stdout) == [*map(str, range(32))]
    fault = run("other.py", 30).stderr
    assert "show, line 6: block (0, 0, 0), thread (30, 0, 0) read x_ptr[30]" in fault
    assert '6 | tl.device_print("x"' in fault


@pytest.mark.parametrize("folder", ["site-packages", "python"], ids=["installed", "editable"])
def test_another_environments_triton_in_the_cache_is_not_taken_for_the_users_code(tmp_path, folder):
    summing = SCRIPT.format(30).replace("tl.load(", "tl.sum(tl.load(").replace("32)))", "32))))")
    (script := tmp_path / "one.py").write_text(summing)
    assert "show, line 6: block" in run_with_own_cache(script).stderr
    (other := tmp_path / folder).mkdir()
    (other / "triton").symlink_to(triton.__path__[0])
    (ptx,) = tmp_path.glob("cache/*/show.ptx")
    text = ptx.read_text()
    assert triton.__path__[0] in text
    ptx.write_text(text.replace(triton.__path__[0], str(other / "triton")))
    assert "show, line 6: block" in run_with_own_cache(script).stderr
