"""Reading a run of small records at once gives what reading line by line does."""

import random
from collections import Counter

import ml_dtypes
import numpy as np
import pytest

from gpuwidget.tensordebug.record import facts_of
from gpuwidget.tensordebug.text import LogReader, clean_runs, format_tensor, scanner

DTYPES = ["float32", "float16", ml_dtypes.bfloat16, "float64", "int8", "uint64", "bool"]
SHAPES = [(), (1,), (3,), (2, 2), (2, 1, 2), (0,)]
NUMBERS = [0.0, -0.0, 1, 0.1, 100, np.nan, -np.inf]
STRAY = [*'[], \n-e.07"\t:', "", "", "nan", "1e999", "true", "[TensorDebug]", "\ufffd", "step 3\n"]


def random_log(rng):
    kinds = [
        (rng.choice(DTYPES), rng.choice(SHAPES), rng.choice([None, "x", " y", "a: b"]))
        for _ in range(rng.randrange(1, 3))
    ]
    text = ""
    for dtype, shape, name in rng.choices(kinds, k=8):
        numbers = np.array(rng.choices(NUMBERS, k=np.prod(shape, dtype=int))).reshape(shape)
        with np.errstate(invalid="ignore"):
            text += rng.choice(["", "loss: 3\n"]) + format_tensor(numbers.astype(dtype), name)
    for _ in range(rng.randrange(3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(STRAY) + text[at + rng.randrange(3) :]
    return text


def outcome(text):
    problems = []
    records = LogReader(lambda *problem: problems.append(problem), counts=Counter()).read([text])
    return [(r.dtype, r.shape, r.array.tobytes(), facts_of(r)) for r in records], problems


@pytest.mark.parametrize("count", [500, pytest.param(10_000, marks=pytest.mark.release)])
def test_sound_and_damaged_logs_read_alike(count, monkeypatch):
    rng, runs = random.Random(count), []

    def counted(text, line):
        runs.append(clean_runs.read_clean_run(text, line))
        return runs[-1]

    monkeypatch.setattr(scanner, "read_clean_run", counted)
    for _ in range(count):
        text, outcomes = random_log(rng), []
        for is_on in (True, False):
            monkeypatch.setattr(scanner.Scanner, "reads_clean_runs", is_on)
            outcomes.append(outcome(text))
        assert outcomes[0] == outcomes[1], text
    assert len([*filter(None, runs)]) > count / 4
