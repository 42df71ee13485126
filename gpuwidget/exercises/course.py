"""The exercises that end the lessons, in their order. Each lesson states all of its budgets.

Where a budget caps what one thread does, some case has so many blocks that one block could not
do it all within the cap.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gpuwidget.exercises.case import Case, Output
from gpuwidget.exercises.exercise import Exercise

_WARP = 32


def _floats(rng: Generator, *shape: int) -> NDArray[np.float32]:
    return rng.standard_normal(shape, np.float32)


def _groups(count: int, size: int) -> int:
    return math.ceil(count / size)


def _share(count: int, threads: int) -> int:
    """The most that one thread may take: four times what an even split gives it."""
    return 4 * _groups(count, threads)


def _pieces(array: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return np.split(array, range(size, len(array), size))


@Exercise
def newton(rng: Generator) -> Iterator[Case]:
    """A function ``(out, x, steps)`` that takes Newton's steps to square roots, on the device."""
    for n, steps in (1000, 3), (77, 1), (300, 5):
        guess = x = rng.uniform(1, 100, n).astype(np.float32)
        for _ in range(steps):
            guess = ((guess + x / guess) / 2).astype(np.float32)
        yield Case(Output(guess), x, steps, at_most={"host_copies": 0})


@Exercise
def reverse(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, in, n)`` that reverses the elements, with any size of grid."""
    for n, grid in (512, 2), (1000, 4), (7, 1), (3001, 2), (9000, 8):
        x = _floats(rng, n)
        budget = {"bytes_used": 8 * n, "writes_per_thread": _share(n, grid * 256)}
        yield Case(Output(x[::-1]), x, n, grid=grid, block=256, at_most=budget)


@Exercise
def group_sums(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, in, groups)`` that sums each four elements, with any size of grid."""
    for groups, grid in (12, 2), (40, 2), (900, 8):
        x = rng.integers(1, 10, 4 * groups).astype(np.float32)
        budget = {"bytes_used": 20 * groups, "writes_per_thread": _share(groups, grid * 8)}
        yield Case(Output(x.reshape(-1, 4).sum(1)), x, groups, grid=grid, block=8, at_most=budget)


@Exercise
def blur(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, in, width, height)`` that averages each pixel's 3x3 neighbourhood.

    The edges are repeated.
    """
    for width, height in (32, 32), (50, 21), (9, 35), (70, 40):
        image = _floats(rng, height, width)
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
        yield Case(
            Output(windows.mean((2, 3), np.float64).astype(np.float32)),
            image,
            width,
            height,
            grid=(_groups(width, 16), _groups(height, 16)),
            block=(16, 16),
            at_most={"writes_per_thread": 4},
        )


@Exercise
def settle(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, in, n, rounds)`` with one rule for even elements and one for odd.

    Its warps must stay full.
    """
    for n, rounds in (1024, 40), (2001, 50):
        x = rng.uniform(1, 2, n).astype(np.float32)
        result = x.copy()
        for _ in range(rounds):
            result[::2] = result[::2] * 0.99 + 0.5
            result[1::2] = result[1::2] + 1 / result[1::2]
        yield Case(
            Output(result),
            x,
            n,
            rounds,
            grid=_groups(n, 256),
            block=256,
            # Padding can raise the average of active lanes, but cannot take an idle one away.
            at_most={"idle_lanes": n * rounds, "flops": 2.5 * n * rounds, "writes_per_thread": 4},
            at_least={"active_lanes": 28},
        )


@Exercise
def scale_rows(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, in, factors, rows, columns)`` that multiplies each row by its factor.

    Its accesses must be coalesced.
    """
    for rows, columns in (64, 96), (300, 45):
        matrix, factors = _floats(rng, rows, columns), _floats(rng, rows)
        yield Case(
            Output(matrix * factors[:, None]),
            matrix,
            factors,
            rows,
            columns,
            grid=4,
            block=256,
            at_most={"sectors_per_request": 5, "global_requests": rows * columns // 4},
        )


@Exercise
def matmul(rng: Generator) -> Iterator[Case]:
    """A kernel ``(c, a, b, m, k, n)`` that multiplies an m x k matrix by a k x n one, in tiles."""
    for m, k, n in (32, 32, 32), (37, 50, 21), (16, 7, 40):
        a, b = _floats(rng, m, k), _floats(rng, k, n)
        grid = _groups(n, 16), _groups(m, 16)
        warps = math.prod(grid) * 256 // _WARP
        budget = {"global_requests": warps * (2 * _groups(k, 16) + 1), "writes_per_thread": 4}
        yield Case(Output(a @ b), a, b, m, k, n, grid=grid, block=(16, 16), at_most=budget)


@Exercise
def transpose(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, in, rows, columns)`` that transposes a matrix.

    It must be coalesced, and have no bank conflicts.
    """
    for rows, columns in (64, 64), (70, 45), (33, 100):
        matrix = _floats(rng, rows, columns)
        yield Case(
            Output(matrix.T),
            matrix,
            rows,
            columns,
            grid=(_groups(columns, 32), _groups(rows, 32)),
            block=(32, 8),
            at_most={
                "sectors_per_request": 5,
                "bank_conflicts": 0,
                "global_requests": rows * columns // 4,
                "writes_per_thread": 16,
            },
        )


@Exercise
def block_max(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, in, n)`` that finds the largest of each block's 256 elements.

    It must work mostly through shuffles.
    """
    for n, shift in (2048, 0), (1000, -10), (270, -10), (4200, 0):
        x = _floats(rng, n) + shift
        largest = np.array([piece.max() for piece in _pieces(x, 256)])
        blocks = len(largest)
        budget = {
            "shared_requests": 24 * blocks,
            "global_requests": 12 * blocks,
            "reads_per_thread": 8,
        }
        yield Case(Output(largest), x, n, grid=blocks, block=256, at_most=budget)


@Exercise
def histogram(rng: Generator) -> Iterator[Case]:
    """A kernel ``(counts, bytes, n)`` that counts each of 256 values, with few global atomics."""
    for n, grid, block in (8192, 4, 256), (10_001, 3, 128), (60_003, 16, 256):
        data = (rng.random(n) ** 2 * 256).astype(np.uint8)
        counts = Output(np.bincount(data, minlength=256).astype(np.int32), start=0)
        budget = {
            "atomic_sectors": 256 * grid,
            "bytes_used": n,
            "reads_per_thread": _share(n, grid * block),
        }
        yield Case(counts, data, n, grid=grid, block=block, at_most=budget)


@Exercise
def offsets(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, in, n)`` that sums the elements before each one in its block of 128."""
    for n in 256, 1000, 5:
        x = rng.integers(1, 100, n, np.int32)
        sums = np.concatenate([piece.cumsum(dtype=np.int32) - piece for piece in _pieces(x, 128)])
        blocks = _groups(n, 128)
        budget = {
            "global_requests": 12 * blocks,
            "shared_requests": 128 * blocks,
            "writes_per_thread": 4,
        }
        yield Case(Output(sums), x, n, grid=blocks, block=128, at_most=budget)


@Exercise
def powers(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, in, n, terms)`` that gives ``1 + x + x**2 + ...`` for each element.

    It must touch each element of each array only once.
    """
    for n, terms in (1024, 24), (2000, 9), (33, 1):
        x = rng.uniform(-0.95, 0.95, n).astype(np.float32)
        total = np.vander(x, terms).sum(1).astype(np.float32)
        budget = {"bytes_used": 8 * n, "writes_per_thread": 4}
        yield Case(Output(total), x, n, terms, grid=_groups(n, 256), block=256, at_most=budget)


@Exercise
def two_chains(rng: Generator) -> Iterator[Case]:
    """A function ``(out, a, b)`` that gives ``(a * a + 1) * (b * b - 1)``.

    The two brackets must be free to overlap.
    """
    for n in 1000, 77:
        a, b = _floats(rng, 2, n)
        yield Case(Output((a * a + 1) * (b * b - 1)), a, b, at_least={"overlap": 1})


@Exercise
def grow(rng: Generator) -> Iterator[Case]:
    """A function ``(x, rate, steps)`` that does logistic growth in place, by replaying a graph."""
    for n, steps in (1000, 20), (77, 9):
        x = start = rng.uniform(0.01, 0.1, n).astype(np.float32)
        rate = rng.uniform(0.05, 0.2, n).astype(np.float32)
        for _ in range(steps):
            x = x + rate * x * (1 - x)
        budget = {"submissions": steps + 4, "uncaptured": 12, "graphs": 2, "host_copies": 0}
        yield Case(Output(x, start=start), rate, steps, at_most=budget, at_least={"graphs": 1})


@Exercise
def softmax(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, in, columns)`` that gives each row's softmax, for scores of any size.

    Each row has one warp.
    """
    shapes = (4, 64, 0, 3), (5, 45, 200, 3), (3, 20, -1e5, 3), (6, 70, 0, 2000), (2, 9, -1e30, 0)
    for rows, columns, centre, spread in shapes:
        scores = spread * _floats(rng, rows, columns) + centre
        weights = np.exp(scores - scores.max(1, keepdims=True), dtype=np.float64)
        yield Case(
            Output((weights / weights.sum(1, keepdims=True)).astype(np.float32)),
            scores,
            columns,
            grid=rows,
            block=_WARP,
            at_most={
                "global_requests": 6 * rows * _groups(columns, _WARP),
                "writes_per_thread": _share(columns, _WARP),
            },
        )


@Exercise
def linear(rng: Generator) -> Iterator[Case]:
    """A kernel ``(out, x, weight, k, n)`` that multiplies x by the transpose of an n x k weight.

    It must use tensor cores.
    """
    for m, k, n in (16, 16, 16), (32, 64, 48), (48, 160, 16):
        x, weight = (_floats(rng, rows, k).astype(np.float16) for rows in (m, n))
        grid = n // 16, m // 16
        yield Case(
            Output(x.astype(np.float32) @ weight.astype(np.float32).T),
            *(x, weight, k, n),
            grid=grid,
            block=_WARP,
            at_most={"instructions": math.prod(grid) * (100 + 30 * k // 16)},
        )
