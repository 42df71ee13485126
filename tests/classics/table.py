"""The table of classic kernels: a .cu file each, with a function that runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

CASES = {}


@dataclass(frozen=True)
class Case:
    name: str
    function: Callable
    tolerance: float

    @property
    def source(self):
        return (Path(__file__).parent / "kernels" / f"{self.name}.cu").read_text()

    @property
    def marks(self):
        return [pytest.mark.needs_nvidia] * ("#include <cub/" in self.source)

    def run(self, module):
        """What the module's kernel computes, and what NumPy does."""
        return self.function(module, np.random.default_rng(0))


def case(tolerance=0.0):
    def register(function):
        CASES[function.__name__] = Case(function.__name__, function, tolerance)

    return register


def blocks(size, per_block):
    return -(-size // per_block)


def floats(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def ints(rng, *shape):
    return rng.integers(-1000, 1000, shape, np.int32)


def runs(array, length):
    """The pieces that consecutive blocks get."""
    return np.split(array, range(length, len(array), length))
