"""How fast [TensorDebug] text is written and read, and in how much memory.

    python benchmarks/text.py [--log-megabytes 1000]

Times are CPU times, so other work on the machine matters little. Exits with 1 on a missed target.
"""

import argparse
import math
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gpuwidget.tensordebug.text import format_tensor, parse_log, parse_tensor
from gpuwidget.tensordebug.text.scanner import Scanner

SHAPES = [(1_000_000,), (1000, 1000), (100, 100, 100), (250_000, 4)]
FORMAT_RATIO, PARSE_RATIO, LOG_MEGABYTES, GROWTH = 5, 4, 200, 13
RECORDS, CLEAN_RATIO = 1000, 8

READ_LOG = """
import resource, sys, time
from gpuwidget.tensordebug.text import read_log
start = time.process_time()
count = sum(1 for _ in read_log(sys.argv[1], errors="raise"))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(count, time.process_time() - start, peak * (1 if sys.platform == "darwin" else 1024))
"""


def format_with_numpy(array):
    return ", ".join(array.ravel().astype(str).tolist())


def parse_with_regex(text):
    data = text.partition("data  :")[2]
    return np.array([float(word) for word in re.findall(r"[^\s,\[\]]+", data)], np.float32)


def best_times(ours, peer, argument):
    times = {ours: [], peer: []}
    for _ in range(5):
        for function, seconds in times.items():
            start = time.process_time()
            function(argument)
            seconds.append(time.process_time() - start)
    return min(times[ours]), min(times[peer])


def measure_speed():
    met = True
    for shape in SHAPES:
        array = np.random.default_rng(0).standard_normal(shape, np.float32)
        text = format_tensor(array)
        assert parse_tensor(text).tobytes() == parse_with_regex(text).tobytes() == array.tobytes()
        for job, target, (ours, peer) in [
            ("format", FORMAT_RATIO, best_times(format_tensor, format_with_numpy, array)),
            ("parse", PARSE_RATIO, best_times(parse_tensor, parse_with_regex, text)),
        ]:
            print(
                f"{job:6} {list(shape)!s:16} {ours * 1e3:4.0f} ms, peer {peer * 1e3:4.0f} ms: "
                f"{peer / ours:4.1f} times as fast (target {target})"
            )
            met &= peer / ours >= target
    return met


def small_records():
    arrays = np.random.default_rng(0).standard_normal((RECORDS, 4, 4), np.float32)
    return "".join(f"step {i}\n{format_tensor(array, 'x')}" for i, array in enumerate(arrays))


def read_log_of(megabytes):
    """Seconds and peak megabytes for a fresh process to read a log of 4 by 4 records."""
    text = small_records()
    repeats = -(-megabytes * 10**6 // len(text))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "big.log")
        with path.open("w") as file:
            file.writelines(text for _ in range(repeats))
        output = subprocess.check_output([sys.executable, "-c", READ_LOG, path])
    count, seconds, peak_bytes = map(float, output.split())
    assert count == repeats * RECORDS
    print(f"{megabytes} MB, {count:,.0f} records: {seconds:.1f} s, peak {peak_bytes / 1e6:.0f} MB")
    return seconds, peak_bytes / 1e6


def compare_with_line_by_line():
    text, seconds = small_records() * 30, {}
    for _ in range(3):
        for is_on in (False, True):
            Scanner.reads_clean_runs, start = is_on, time.process_time()
            assert sum(1 for _ in parse_log(text, errors="raise")) == 30 * RECORDS
            seconds[is_on] = min(seconds.get(is_on, math.inf), time.process_time() - start)
    ratio = seconds[False] / seconds[True]
    print(
        f"small records: {len(text) / 1e6 / seconds[True]:.0f} MB a second, {ratio:.1f} times "
        f"reading line by line (target {CLEAN_RATIO})"
    )
    return ratio >= CLEAN_RATIO


def measure_log(megabytes):
    tenth_seconds, _ = read_log_of(megabytes // 10)
    seconds, peak = read_log_of(megabytes)
    print(f"ten times the log took {seconds / tenth_seconds:.1f} times as long")
    return peak < LOG_MEGABYTES and seconds / tenth_seconds < GROWTH


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--log-megabytes", type=int, default=1000, help="at least 10")
    # Logs first: a child's peak memory starts from its parent's.
    results = [measure_log(parser.parse_args().log_megabytes), measure_speed()]
    results.append(compare_with_line_by_line())
    sys.exit(0 if all(results) else 1)
