"""The kernels, each with its launch, its data and the answer that it must give."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

DIALECT = (Path(__file__).parent / "dialect.h").read_text()


class Case(NamedTuple):
    body: str
    grid: tuple
    block: tuple
    arguments: list
    """The first is the output."""
    expected: Callable
    tolerance: float = 1e-3

    @property
    def source(self):
        return f"{DIALECT}KERNEL k{self.body}"

    def check(self, output):
        np.testing.assert_allclose(output, self.expected(), self.tolerance, self.tolerance)


def random(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def saxpy(n=2**24):
    body = """(GLOBAL float *y, GLOBAL const float *x, float a, int n) {
        int i = GLOBAL_X;
        if (i < n) y[i] = a * x[i] + y[i];
    }"""
    x = random(n)
    return Case(body, (n // 256,), (256,), [np.ones_like(x), x, 2.0, n], lambda: 2 * x + 1)


def _matmul(body, n, side):
    a, b, c = random(3, n, n)
    body = f"(GLOBAL float *c, GLOBAL const float *a, GLOBAL const float *b, int n) {body}"
    return Case(body, (n // side,) * 2, (side, side), [c, a, b, n], lambda: a @ b)


def naive_matmul(n=512):
    body = """{
        int row = GLOBAL_Y, column = GLOBAL_X;
        if (row >= n || column >= n) return;
        float sum = 0;
        for (int i = 0; i < n; i++) sum += a[row * n + i] * b[i * n + column];
        c[row * n + column] = sum;
    }"""
    return _matmul(body, n, 16)


def tiled_matmul(side, n=512):
    body = """{
        __shared__ float left[SIDE][SIDE], right[SIDE][SIDE];
        int x = LOCAL_X, y = LOCAL_Y, row = GLOBAL_Y, column = GLOBAL_X;
        float sum = 0;
        for (int start = 0; start < n; start += SIDE) {
            left[y][x] = a[row * n + start + x];
            right[y][x] = b[(start + y) * n + column];
            __syncthreads();
            for (int i = 0; i < SIDE; i++) sum += left[y][i] * right[i][x];
            __syncthreads();
        }
        c[row * n + column] = sum;
    }"""
    return _matmul(body.replace("SIDE", str(side)), n, side)


def transpose(n=2048):
    body = """(GLOBAL float *out, GLOBAL const float *in, int n) {
        __shared__ float tile[32][33];
        int x = LOCAL_X, y = LOCAL_Y, left = BLOCK_X * 32, top = BLOCK_Y * 32;
        tile[y][x] = in[(top + y) * n + left + x];
        __syncthreads();
        out[(left + y) * n + top + x] = tile[x][y];
    }"""
    out, a = random(2, n, n)
    return Case(body, (n // 32,) * 2, (32, 32), [out, a, n], lambda: a.T)


def stencil(n=2048):
    body = """(GLOBAL float *out, GLOBAL const float *in, int n) {
        int x = GLOBAL_X, y = GLOBAL_Y, i = y * n + x;
        if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
            out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
    }"""
    a = random(n, n)

    def expected():
        sums = a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]
        return np.pad(0.2 * sums, 1)

    return Case(body, (n // 16,) * 2, (16, 16), [np.zeros_like(a), a, n], expected)


def reduction(n=2**22):
    body = """(GLOBAL float *sums, GLOBAL const float *in, int n) {
        __shared__ float part[256];
        int t = LOCAL_X, i = GLOBAL_X;
        part[t] = i < n ? in[i] : 0;
        __syncthreads();
        for (int step = 128; step > 0; step /= 2) {
            if (t < step) part[t] += part[t + step];
            __syncthreads();
        }
        if (t == 0) sums[BLOCK_X] = part[0];
    }"""
    a = random(n // 256, 256)
    return Case(body, (n // 256,), (256,), [random(n // 256), a, n], lambda: a.sum(1))


def scan(n=2**22):
    body = """(GLOBAL float *out, GLOBAL const float *in) {
        __shared__ float part[256];
        int t = LOCAL_X;
        part[t] = in[GLOBAL_X];
        for (int step = 1; step < 256; step *= 2) {
            __syncthreads();
            float earlier = t >= step ? part[t - step] : 0;
            __syncthreads();
            part[t] += earlier;
        }
        out[GLOBAL_X] = part[t];
    }"""
    out, a = random(2, n // 256, 256)
    return Case(body, (n // 256,), (256,), [out, a], lambda: a.cumsum(1))


def histogram(n=2**22):
    body = """(GLOBAL int *counts, GLOBAL const unsigned char *in, int n) {
        __shared__ int own[256];
        int t = LOCAL_X;
        own[t] = 0;
        __syncthreads();
        for (int i = GLOBAL_X; i < n; i += THREADS_X) atomicAdd(&own[in[i]], 1);
        __syncthreads();
        atomicAdd(&counts[t], own[t]);
    }"""
    a = (256 * random(n)).astype(np.uint8)
    return Case(body, (256,), (256,), [np.zeros(256, np.int32), a, n], lambda: np.bincount(a), 0)


def sparse_product(n=2**17):
    body = """(GLOBAL float *y, GLOBAL const int *starts, GLOBAL const int *columns,
               GLOBAL const float *values, GLOBAL const float *x, int n) {
        int row = GLOBAL_X;
        if (row >= n) return;
        float sum = 0;
        for (int i = starts[row]; i < starts[row + 1]; i++) sum += values[i] * x[columns[i]];
        y[row] = sum;
    }"""
    rng = np.random.default_rng(0)
    starts = np.cumsum([0, *rng.integers(8, 25, n)], dtype=np.int32)
    columns, values, x = rng.integers(0, n, starts[-1], np.int32), random(starts[-1]), random(n)
    expected = partial(np.add.reduceat, values * x[columns], starts[:-1])
    return Case(body, (n // 256,), (256,), [random(n), starts, columns, values, x, n], expected)


def look_up(entries, n=2**22):
    body = """(GLOBAL float *out, GLOBAL const int *keys, GLOBAL const float *table, int n) {
        int i = GLOBAL_X;
        if (i < n) out[i] = table[keys[i]];
    }"""
    keys, table = np.random.default_rng(0).integers(0, entries, n, np.int32), random(entries)
    return Case(body, (n // 256,), (256,), [random(n), keys, table, n], lambda: table[keys], 0)


def row_sums(n=2048):
    body = """(GLOBAL float *y, GLOBAL const float *a, GLOBAL const float *x, int n) {
        int row = GLOBAL_X;
        for (int i = 0; i < n; i++) y[row] += a[row * n + i] * x[i];
    }"""
    a, x = random(n, n), random(n)
    return Case(body, (n // 256,), (256,), [np.zeros_like(x), a, x, n], lambda: a @ x)


def n_body(n=4096):
    body = """(GLOBAL float *pull, GLOBAL const float4 *bodies, int n) {
        __shared__ float4 tile[256];
        float4 self = bodies[GLOBAL_X];
        float ax = 0, ay = 0, az = 0;
        for (int start = 0; start < n; start += 256) {
            tile[LOCAL_X] = bodies[start + LOCAL_X];
            __syncthreads();
            for (int j = 0; j < 256; j++) {
                float dx = tile[j].x - self.x, dy = tile[j].y - self.y, dz = tile[j].z - self.z;
                float near = rsqrtf(dx * dx + dy * dy + dz * dz + 0.1f);
                float force = tile[j].w * near * near * near;
                ax += dx * force, ay += dy * force, az += dz * force;
            }
            __syncthreads();
        }
        pull[3 * GLOBAL_X] = ax, pull[3 * GLOBAL_X + 1] = ay, pull[3 * GLOBAL_X + 2] = az;
    }"""
    bodies = random(n, 4)

    def pull(body):
        apart = bodies[:, :3].astype(float) - body[:3]
        return (bodies[:, 3] * ((apart**2).sum(1) + 0.1) ** -1.5) @ apart

    arguments = [random(n, 3), bodies, n]
    return Case(body, (n // 256,), (256,), arguments, lambda: [*map(pull, bodies)], 1e-2)


def mandelbrot(n=512):
    body = """(GLOBAL int *steps, int n) {
        int column = GLOBAL_X, row = GLOBAL_Y, i = 0;
        float cx = column * 3.0f / n - 2, cy = row * 3.0f / n - 1.5f, x = 0, y = 0;
        for (; i < 256 && x * x + y * y < 4; i++) {
            float next = x * x - y * y + cx;
            y = 2 * x * y + cy, x = next;
        }
        steps[row * n + column] = i;
    }"""

    def expected():
        axis = np.arange(n) * 3 / n
        c = axis - 2 + 1j * (axis[:, None] - 1.5)
        z, steps = np.zeros_like(c), np.zeros((n, n), int)
        for _ in range(256):
            inside = abs(z) < 2
            z, steps = np.where(inside, z * z + c, z), steps + inside
        return steps

    return _Chaotic(body, (n // 16,) * 2, (16, 16), [np.zeros((n, n), np.int32), n], expected)


class _Chaotic(Case):
    def check(self, output):
        """On the set's edge, the count depends on the last bit of each rounding."""
        assert np.mean(output == self.expected()) > 0.995


CASES = {
    "saxpy": saxpy,
    "naive matmul": naive_matmul,
    "tiled matmul 16": partial(tiled_matmul, 16),
    "tiled matmul 32": partial(tiled_matmul, 32),
    "transpose": transpose,
    "stencil": stencil,
    "reduction": reduction,
    "scan": scan,
    "histogram": histogram,
    "sparse product": sparse_product,
    "look-up in 1 KB": partial(look_up, 2**8),
    "look-up in 4 MB": partial(look_up, 2**20),
    "a row for each thread": row_sums,
    "n-body": n_body,
    "Mandelbrot": mandelbrot,
}
