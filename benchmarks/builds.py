"""How the time to a first result grows with a kernel's length, and how soon Ctrl-C acts.

    python -m benchmarks.builds

Times are CPU times, with nothing in the cache. Exits with 1 on a missed target.
"""

import os
import signal
import sys
import tempfile
import threading
import time

import numpy as np

import gpuwidget as gw

LENGTHS, THREADS = (100, 200, 400), 256
GROWTH, INTERRUPT_SECONDS = 1.2, 0.3


def branching(lines):
    head = "__global__ void k(float* x, const int* y) { int i = threadIdx.x;"
    head += " i += blockIdx.x * blockDim.x; float a = i;"
    body = (
        f"if (y[i + {n}] > {n % 7}) "
        f"{{ a = a * 0.9f + x[i + {n * THREADS}]; x[i + {n * THREADS}] = a; }}"
        for n in range(lines)
    )
    return gw.compile("\n".join([head, *body, "}"])).k


def first_result(lines):
    x = np.ones((lines, THREADS), np.float32)
    y = np.random.default_rng(0).integers(8, size=lines + THREADS, dtype=np.int32)
    start = time.process_time()
    branching(lines)[1, THREADS](x, y)
    seconds, a = time.process_time() - start, np.arange(THREADS)
    for n, row in enumerate(x):
        is_taken = y[n : n + THREADS] > n % 7
        a = np.where(is_taken, a * 0.9 + 1, a)
        np.testing.assert_allclose(row, np.where(is_taken, a, 1), rtol=1e-4)
    return seconds


def delay_of_interrupt(lines):
    """The signal comes as soon as LLVM has the kernel."""
    kernel, sent = branching(lines), []

    def interrupt():
        while not any("compiler" in each.name for each in threading.enumerate()):
            time.sleep(0.01)
        time.sleep(0.1)
        sent.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    try:
        kernel[1, THREADS](gw.zeros([lines, THREADS]), gw.zeros(lines + THREADS, "int32"))
    except KeyboardInterrupt:
        return time.monotonic() - sent[0]
    return float("inf")


def main():
    first_result(2)
    seconds = [*map(first_result, LENGTHS)]
    growth = seconds[-1] / LENGTHS[-1] / (seconds[0] / LENGTHS[0])
    print(", ".join(f"{n} lines: {each:.1f} s" for n, each in zip(LENGTHS, seconds, strict=True)))
    print(f"A line of the longest costs {growth:.1f} times one of the shortest (target {GROWTH})")
    time.sleep(0.5)
    delay = delay_of_interrupt(LENGTHS[-1] + 1)
    print(f"Ctrl-C acts after {delay:.2f} s (target {INTERRUPT_SECONDS})")
    return 0 if growth <= GROWTH and delay <= INTERRUPT_SECONDS else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["GPUWIDGET_CACHE_DIR"] = cache
        gw.configure(backend="virtual")
        sys.exit(main())
