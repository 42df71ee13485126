"""How long `gpuwidget run` keeps its user waiting, beside nvcc, Python and the host's own code.

    python -m benchmarks.programs

Each time is that of a command with all its children. Exits with 1 on a missed target.
"""

import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from gpuwidget.programs.building.toolchain import find_toolchain

SOURCES = Path(__file__).parent / "sources"
RUN = sys.executable, "-P", "-m", "gpuwidget", "run"
LARGEST_DIFFERENCE = 0.01

_values = itertools.count()


class Cost(NamedTuple):
    cpu: float
    clock: float
    output: str


def cost_of(*command):
    def children():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    cpu, clock = children(), time.perf_counter()
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return Cost(children() - cpu, time.perf_counter() - clock, output)


def edit(name):
    """Write the program with a new value on one line, which it prints if its result is right."""
    value = next(_values)
    Path(name).write_text((SOURCES / name).read_text().replace("VALUE", str(value)))
    return f"{value}\n"


def run(name, expected):
    cost = cost_of(*RUN, name)
    assert cost.output == expected, cost.output
    return cost


def plain_build(name):
    nvcc = Path(find_toolchain(None, None).program)
    return cost_of(nvcc, "-arch=sm_80", f"-L{nvcc.parents[1] / 'lib'}", name)


def figures():
    """Each is a description, our seconds, the peer's, and the most that their ratio should be."""
    run("three_lines.cu", expected := edit("three_lines.cu"))
    turns = [
        (run("three_lines.cu", expected).cpu, cost_of(sys.executable, "-c", "import numpy").cpu)
        for _ in range(5)
    ]
    yield "Three lines again / importing NumPy, CPU", *map(min, zip(*turns, strict=True)), 4

    for name in ("radix_sort.cu", "unrolled_wmma.cu"):
        first, nvcc = run(name, edit(name)), plain_build(name)
        yield f"First result of {name} / nvcc, CPU", first.cpu, nvcc.cpu, None
    for name in ("three_lines.cu", "radix_sort.cu"):
        again, nvcc = run(name, edit(name)), plain_build(name)
        yield f"{name} after an edit / nvcc, CPU", again.cpu, nvcc.cpu, 1.2
        yield f"{name} after an edit / nvcc, by the clock", again.clock, nvcc.clock, 1.2

    optimised = "-O3", "-Xcompiler", "-march=native", SOURCES / "path_tracer.cu"
    device, host, difference = map(float, cost_of(*RUN, *optimised).output.split())
    assert difference < LARGEST_DIFFERENCE, difference
    yield "Path tracer / its host build, CPU", device, host, 1.5


def main():
    missed = False
    for label, ours, peer, most in figures():
        is_met = most is None or ours / peer <= most
        target = "" if most is None else f"<= {most}{'' if is_met else '  MISSED'}"
        print(f"{label:55}{ours:6.2f} /{peer:6.2f} s ={ours / peer:6.2f}  {target}", flush=True)
        missed |= not is_met
    return int(missed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"GPUWIDGET_CACHE_DIR": f"{folder}/cache", "GPUWIDGET_BACKEND": "virtual"}
        sys.exit(main())
