"""Putting off the reads of shared memory changes no finding, on random kernels."""

import random

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.ptx.tracing import Run

pytestmark = pytest.mark.virtual_only

# One kernel obeys a random program, so that nothing is compiled for each.
SOURCE = """
__global__ void obey(const int* program, int length, int* out) {
    __shared__ int words[64];
    int t = threadIdx.x, sum = 0;
    if (t < 64) words[t] = t;
    __syncthreads();
    // The first and the last block are pictured, and so have every read looked at.
    for (int at = 0; at < length * (blockIdx.x == 1); at += 4) {
        int kind = program[at], index = (t * program[at + 1] / 2 + program[at + 2]) % 64;
        if (kind == 0) __syncthreads();
        else if (kind == 1) __syncwarp();
        else if (t % program[at + 3]) continue;
        else if (kind == 2) words[index] = t;
        else if (kind == 3) sum += atomicAdd(words + index, 1);
        else if (kind == 4) ((char*)words)[index] = 1;
        else if (kind == 5) sum += ((volatile int*)words)[index];
        else if (kind == 6) sum += ((short*)words)[index];
        else sum += words[index];
    }
    out[blockIdx.x * blockDim.x + t] = sum;
}"""
KINDS = [0, 0, 0, 1, 2, 3, 4, 5, 6, 6, 7, 7, 7, 7]


def random_program(rng):
    def step():
        return rng.choice(KINDS), rng.randrange(5), rng.randrange(64), rng.choice([1, 3, 32, 96])

    return np.array([step() for _ in range(rng.randrange(2, 9))], np.int32)


@pytest.mark.parametrize("count", [20, pytest.param(1000, marks=pytest.mark.release)])
def test_the_checker_agrees_with_one_that_looks_at_every_read(count, monkeypatch):
    obey, rng, outcomes = gw.compile(SOURCE).obey, random.Random(count), set()
    for _ in range(count):
        program, threads, found = random_program(rng), rng.choice([64, 96]), []
        for puts_off in (True, False):
            monkeypatch.setattr(Run, "puts_off_reads", puts_off)
            found.append(
                obey.inspect[8, threads](program, program.size, gw.zeros(768, "int32")).findings
            )
        assert found[0] == found[1], program.tolist()
        outcomes.add(bool(found[0]))
    assert outcomes == {True, False}


# Its addresses are regular, so a glance can pass its reads.
REGULAR = """
__global__ void obey(const int* program, int length, int* out) {
    __shared__ __align__(16) int words[192];
    int x = threadIdx.x, y = threadIdx.y, t = 16 * y + x, sum = 0;
    words[t] = words[t + 64] = t;
    __syncthreads();
    for (int at = 0; at < length * (blockIdx.x == 1); at += 3) {
        int kind = program[at], start = program[at + 1];
        if (kind == 0) __syncthreads();
        else if (t % program[at + 2]) continue;
        else if (kind == 1) words[start + t] = t;
        else if (kind == 2) sum += words[start + t];
        else if (kind == 3) sum += words[start + 32 * y] + words[start + 2 * x];
        else if (kind == 4) sum += words[start + 63 - t];
        else if (kind == 5) sum += ((int2*)(words + start))[x].y + ((int2*)words)[y].x;
        else if (kind == 6) ((char*)words)[start + t] = 1;
    }
    out[blockIdx.x * 64 + t] = sum;
}"""


@pytest.mark.parametrize("count", [25, pytest.param(1000, marks=pytest.mark.release)])
def test_glances_change_no_finding_and_no_counter(count, monkeypatch):
    obey, rng, kinds = gw.compile(REGULAR).obey, random.Random(count), set()
    for _ in range(count):
        # Past 128 the memory is unset, and past 192 there is none.
        starts = [0, 0, 2, 32, 64, 64, 65, 100, 140, -2]
        steps = [
            (rng.choice([0, 0, 1, 2, 2, 3, 3, 4, 5, 6]), rng.choice(starts), rng.choice([1, 1, 3]))
            for _ in range(rng.randrange(2, 9))
        ]
        program, found = np.array(steps * 2, np.int32), []
        for puts_off in (True, False):
            monkeypatch.setattr(Run, "puts_off_reads", puts_off)
            report = obey.inspect[8, (16, 4)](program, program.size, gw.zeros(512, "int32"))
            found.append((report.findings, report.lines))
        assert found[0] == found[1], steps
        kinds.update(each.kind for each in found[0][0])
    assert len(kinds) >= 3
