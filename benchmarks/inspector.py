"""What a full inspection of a tiled matmul costs, beside its plain run.

    python benchmarks/inspector.py

Times are CPU times, over all threads, once the kernel is compiled. Exits with 1 on a missed target.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import gpuwidget as gw
from gpuwidget.ptx.tracing import MAX_SHADOW_BYTES

SOURCE = Path(__file__).parents[1] / "tests/classics/kernels/matmul_tiled.cu"
SIZE, TILE, MAX_RATIO = 256, 16, 40
# Ten times the elements; then ten times the side, but with a short inner axis to save time.
SHAPES = [(256, 256), (816, 816), (2560, 64)]
# The budget, and the copy of the result that each of the two builds writes.
MAX_GROWTH_BYTES = MAX_SHADOW_BYTES + 2 * 4 * 2560**2 + 32 * 2**20


def prepare(size, depth):
    kernel = gw.compile(SOURCE).matmul_tiled
    arguments = gw.rand(size, depth), gw.rand(depth, size), gw.zeros(size, size), size, size, depth
    kernel.inspect[1, (TILE, TILE)](*arguments)
    return kernel, ((size // TILE, size // TILE), (TILE, TILE)), arguments


def best_seconds(work, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        gw.cuda.synchronize()
        times.append(time.process_time() - start)
    return min(times)


def peak_bytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def measure_growth(size, depth):
    kernel, launch, arguments = prepare(size, depth)
    before = peak_bytes()
    report = kernel.inspect[launch](*arguments)
    assert not report.findings
    assert report.totals.flops == 2 * size * size * depth
    return peak_bytes() - before


def main():
    is_met = True
    for size, depth in SHAPES:
        # A process has only one peak, and a child's starts from its parent's.
        growth = int(subprocess.check_output([sys.executable, __file__, str(size), str(depth)]))
        print(f"{size}² by {depth} deep: peak memory grew by {growth / 2**20:.0f} MiB")
        is_met &= growth <= MAX_GROWTH_BYTES
    kernel, launch, arguments = prepare(SIZE, SIZE)
    plain = best_seconds(lambda: kernel[launch](*arguments), 30)
    inspected = best_seconds(lambda: kernel.inspect[launch](*arguments), 3)
    ratio = inspected / plain
    print(f"{SIZE}²: plain {plain * 1e3:.2f} ms, inspected {inspected:.2f} s: {ratio:.0f} times")
    print(f"The target is {MAX_RATIO} times.")
    is_met &= ratio <= MAX_RATIO
    # The worst case for the search for infinities: every product overflows.
    huge = gw.full((SIZE, SIZE), 1e30), gw.full((SIZE, SIZE), 1e30), *arguments[2:]
    assert [each.kind for each in kernel.inspect[launch](*huge).findings] == ["non-finite"]
    followed = best_seconds(lambda: kernel.inspect[launch](*huge), 3)
    print(f"{SIZE}², all overflowing: {followed:.2f} s, {followed / inspected:.1f} times as long")
    return 0 if is_met else 1


if __name__ == "__main__":
    gw.configure(backend="virtual")
    if sys.argv[1:]:
        print(measure_growth(*map(int, sys.argv[1:])))
    else:
        sys.exit(main())
