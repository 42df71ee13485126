"""One measurement, in a process of its own. Prints JSON."""

import json
import os
import resource
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.virtual_gpu.cases import CASES, random, reduction, saxpy, stencil, tiled_matmul
from benchmarks.virtual_gpu.devices import Engine, PoCL

COMPUTE_BOUND = ("naive matmul", "tiled matmul 32", "n-body", "Mandelbrot")


def timed(action, clock=time.process_time):
    start = clock()
    action()
    return clock() - start


def best(*actions, rounds=25, clock=time.process_time):
    """The actions take turns, so that a busy machine slows them alike."""
    return np.min([[timed(action, clock) for action in actions] for _ in range(rounds)], 0).tolist()


def ready(device, case):
    device.upload(case)
    device.build(case)
    device.run()
    case.check(device.output(case))
    return device.run


def against_pocl():
    engine, pocl, times = Engine(), PoCL(), {}
    for name, make in CASES.items():
        case = make()
        times[name] = best(ready(engine, case), ready(pocl, case))
    return {"version": pocl.version, "times": times}


def against_limits():
    engine, case = Engine(), saxpy()
    y, x = case.arguments[:2]
    ours, copying = best(ready(engine, case), lambda: np.copyto(y, x))
    a, b, c = random(3, 512, 512)
    tiled, blas = best(ready(engine, tiled_matmul(32)), lambda: np.matmul(a, b, c))
    edges = stencil()
    smoothing, moving = best(ready(engine, edges), lambda: np.copyto(*edges.arguments[:2]))
    # For each element, saxpy moves three words and a copy two.
    return {"stencil": smoothing / moving, "copy": (3 / ours) / (2 / copying), "BLAS": blas / tiled}


def against_simulator():
    from benchmarks.virtual_gpu.simulator import SMALL_CASES, simulate

    engine, ratios = Engine(), {}
    for name, (case, kernel) in SMALL_CASES.items():
        (ours,) = best(ready(engine, case), clock=time.perf_counter, rounds=50)
        ratios[name] = simulate(case, kernel) / ours
    return ratios


def on_one_core_and_two():
    cores, engine, times = sorted(os.sched_getaffinity(0)), Engine(), {}

    def run_on(allowed):
        os.sched_setaffinity(0, allowed)
        engine.run()

    for name in COMPUTE_BOUND:
        ready(engine, CASES[name]())
        turns = partial(run_on, cores[:1]), partial(run_on, cores)
        times[name] = best(*turns, clock=time.perf_counter, rounds=200)
    return times


def first_launches(name):
    """From source text to the end of one block's run, with the libraries already imported."""
    device, times = {"engine": Engine, "pocl": PoCL}[name](), []

    def clock():
        # PoCL runs a linker.
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    for make in CASES.values():
        case = make()
        case = case._replace(grid=(1,) * len(case.grid))
        device.upload(case)
        times.append(timed(lambda case=case: (device.build(case), device.run()), clock))
    return times


def growth():
    """Time at ten times the size, and the resident memory that the larger run adds."""
    small, engine, case = ready(Engine(), reduction(2**22)), Engine(), reduction(10 * 2**22)
    engine.upload(case)
    engine.build(case)
    before = _resident_bytes()
    times = best(small, engine.run)
    extra_bytes = _resident_bytes() - before
    case.check(engine.output(case))
    return {"time": times[1] / times[0], "extra bytes": extra_bytes}


def _resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def tiny_launch():
    run = ready(Engine(), saxpy(256))
    return best(lambda: [run() for _ in range(10_000)])[0] / 10_000


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
