"""Random kernels give the same bytes on the device as when g++ compiles them for the host."""

import ctypes
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest

from gpuwidget.ptx.analysis.serial import can_run_serially
from tests.ptx.differential.generator import SLOTS, Generator
from tests.ptx.rig import ON_A_CARD, Program, compiler_for

pytestmark = [pytest.mark.capability(80), pytest.mark.posix_only]

_OPTIONS = ["--fmad=false", *["-DON_A_CARD"] * ON_A_CARD]
_HERE = Path(__file__).parent
_INPUT = np.random.default_rng(0).integers(0, 2**32, 4096, np.uint32)


def differences(seeds, directory, debug=False, compiler=None):
    """The seeds whose programs disagree."""
    programs = [Generator(seed) for seed in seeds]
    source = (_HERE / "prelude.h").read_text() + "".join(program.source for program in programs)
    library = directory / f"{programs[0].name}.so"
    flags = ["-std=c++20", "-w", "-shared", "-fPIC", "-ffp-contract=off", "-fwrapv"]
    command = ["g++", *flags, "-include", _HERE / "host.h", "-o", library, "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    host, device = ctypes.CDLL(library), Program(source, debug, _OPTIONS, compiler)
    return [
        seed
        for seed, program in zip(seeds, programs, strict=True)
        if not np.array_equal(_on_host(program, host), _on_device(program, device))
    ]


def _outputs(program):
    memory = np.zeros(16 + SLOTS * math.prod(program.grid + program.block), np.uint32)
    return memory, (_INPUT, memory[16:], memory[:16])


def _on_host(program, host):
    memory, arrays = _outputs(program)
    sizes = (ctypes.c_uint32 * 6)(*program.grid, *program.block)
    pointers = (ctypes.c_void_p * 3)(*(array.ctypes.data for array in arrays))
    host.launch(host[program.name], sizes, pointers, (ctypes.c_uint32 * 3)(*program.numbers))
    return memory


def _on_device(program, device):
    memory, arrays = _outputs(program)
    device.run(program.grid, program.block, *arrays, *program.numbers, name=program.name)
    return memory


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_optimised(first, tmp_path):
    assert differences(range(first, first + 20), tmp_path) == []


def test_debug_builds(tmp_path):
    assert differences(range(100, 112), tmp_path, debug=True) == []


@pytest.mark.virtual_only
@pytest.mark.parametrize("level", ["x86-64-v3", "baseline"])
def test_with_fewer_cpu_features(level, tmp_path):
    assert differences(range(200, 210), tmp_path, compiler=compiler_for(level)) == []


@pytest.mark.virtual_only
def test_one_thread_at_a_time(tmp_path, monkeypatch):
    chosen = _run_serially_where_possible(monkeypatch, tmp_path)
    assert differences(range(300, 330), tmp_path) == []
    assert sum(chosen) >= 5


@pytest.mark.virtual_only
def test_as_if_they_were_long(tmp_path, monkeypatch):
    _treat_as_long(monkeypatch, tmp_path)
    assert differences(range(400, 420), tmp_path) == []


def _treat_as_long(monkeypatch, directory):
    monkeypatch.setenv("GPUWIDGET_CACHE_DIR", str(directory))
    monkeypatch.setattr("gpuwidget.ptx.analysis.accesses._MOST_IN_LINE", 0)
    monkeypatch.setattr("gpuwidget.ptx.analysis.waiting._MOST_SAVES", 0)


def _run_serially_where_possible(monkeypatch, directory):
    chosen = []

    def choose(lanes):
        chosen.append(can_run_serially(lanes.flow))
        return chosen[-1]

    monkeypatch.setenv("GPUWIDGET_CACHE_DIR", str(directory))
    monkeypatch.setattr("gpuwidget.ptx.warp_function.is_better_serial", choose)
    return chosen


@pytest.mark.virtual_only
@pytest.mark.release
@pytest.mark.parametrize("first", range(1000, 11_000, 50))
def test_ten_thousand(first, tmp_path, monkeypatch):
    """Of ten batches, one each is a debug build, uses only AVX2, is serial, or is taken as long."""
    turn = first // 50 % 10
    if turn == 3:
        _run_serially_where_possible(monkeypatch, tmp_path)
    if turn == 7:
        _treat_as_long(monkeypatch, tmp_path)
    compiler = compiler_for("x86-64-v3") if turn == 5 else None
    assert differences(range(first, first + 50), tmp_path, turn == 0, compiler) == []
