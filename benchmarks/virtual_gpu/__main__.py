"""The virtual GPU's engine beside PoCL, Numba's simulator and NumPy, on Linux.

    python -m benchmarks.virtual_gpu

Needs pyopencl, numba and a PoCL driver. Every result is checked. Times are CPU times on one core,
except where two cores are compared with one. Exits with 1 on a missed target.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile

from llvmlite import binding as llvm

_THREAD_COUNTS = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "OPENBLAS_NUM_THREADS")


def measure(cache, *arguments, cores=1):
    allowed = sorted(os.sched_getaffinity(0))[-cores:]
    environment = {
        **os.environ,
        **dict.fromkeys(_THREAD_COUNTS, str(cores)),
        **dict.fromkeys(("GPUWIDGET_CACHE_DIR", "POCL_CACHE_DIR", "XDG_CACHE_HOME"), cache),
        "NUMBA_ENABLE_CUDASIM": "1",
    }
    output = subprocess.check_output(
        [sys.executable, "-m", "benchmarks.virtual_gpu.measure", *arguments],
        env=environment,
        preexec_fn=lambda: os.sched_setaffinity(0, allowed),
    )
    return json.loads(output)


def figures(cache):
    """Each is a description, a value, and either the least or the most that it should be."""
    cold, theirs, warm = (measure(cache, "first_launches", x) for x in ("engine", "pocl", "engine"))
    for label, times, most in (("cold", cold, 1), ("from the disk cache", warm, 0.1)):
        for which, pick in (("first in a process", lambda x: x[0]), ("median", statistics.median)):
            detail = f"{1e3 * pick(times):.1f} / {1e3 * pick(theirs):.0f} ms"
            yield (
                f"First launch {label} / PoCL's, {which} ({detail})",
                pick(times) / pick(theirs),
                None,
                most,
            )

    pocl = measure(cache, "against_pocl")
    print(pocl["version"])
    for name, (ours, peer) in pocl["times"].items():
        yield (
            f"PoCL / ours, {name} ({1e3 * peer:.1f} / {1e3 * ours:.1f} ms)",
            peer / ours,
            0.8,
            None,
        )
    mean = statistics.geometric_mean(peer / ours for ours, peer in pocl["times"].values())
    yield "PoCL / ours, geometric mean", mean, 4, None

    for name, ratio in measure(cache, "against_simulator").items():
        yield f"Numba's simulator / ours, {name}", ratio, 10_000, None
    limits = measure(cache, "against_limits")
    yield "Saxpy's bytes a second / NumPy's copy", limits["copy"], 0.8, None
    yield "Stencil's time / NumPy's copy of the same bytes", limits["stencil"], None, 1.3
    yield "Tiled matmul 32's speed / BLAS", limits["BLAS"], 0.2, None

    for name, (one, two) in measure(cache, "on_one_core_and_two", cores=2).items():
        yield f"One core / two, {name}", one / two, 1.7, None
    growth = measure(cache, "growth")
    yield "Reduction's time at ten times the size", growth["time"], None, 13
    yield "Megabytes that it uses beside its data", growth["extra bytes"] / 1e6, None, 1
    yield "Microseconds to run a tiny prepared launch", 1e6 * measure(cache, "tiny_launch"), None, 5


def main():
    print(f"CPU: {llvm.get_host_cpu_name()}, load {os.getloadavg()[0]:.1f}")
    missed = False
    with tempfile.TemporaryDirectory() as cache:
        for label, value, least, most in figures(cache):
            is_met = value >= least if most is None else value <= most
            target = f">= {least}" if most is None else f"<= {most}"
            print(f"{label:80}{value:12,.2f}  {target:9}{'' if is_met else 'MISSED'}", flush=True)
            missed |= not is_met
    return int(missed)


sys.exit(main())
