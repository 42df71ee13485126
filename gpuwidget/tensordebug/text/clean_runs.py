"""Read many small records at once, where they have no prefix and nothing comes between their lines.

The first record of each layout is read as any other is. The rest need only have its brackets and
commas. At any doubt nothing is read here, so that the scanner finds and words the problem.
"""

from __future__ import annotations

import collections
import functools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuwidget.dtypes import DType
from gpuwidget.tensordebug.text import headers
from gpuwidget.tensordebug.text.body import MAX_VALUE_LENGTH, Body
from gpuwidget.tensordebug.text.names import TAG, UNREADABLE, read_name
from gpuwidget.tensordebug.text.problems import DamageError
from gpuwidget.tensordebug.text.values import ValueReader

_TAG = re.escape(TAG)
_RECORD = re.compile(
    rf"{_TAG} (?:name  : ([^\n]++)\n{_TAG} )?+dtype : (\w++\n{_TAG} shape : [^\n]++\n"
    rf"{_TAG} numel : \d++)\n{_TAG} data  :( [-+.\w]++|(?:\n[^\n]++(?<=,))*+\n[^\n]++(?<=\]))\n"
)
_HEADER_LINES = 4
_FEWEST_RECORDS = 4
_VALUE_BYTES = b"0123456789.eE+-naifTruFls"
_AS_SPACES = bytes.maketrans(b"[]\n", b"   ")


class CleanRun(NamedTuple):
    records: list[tuple[NDArray[Any], str | None, int]]
    """Each one's array, name and line."""
    rest: str
    next_line: int


def read_clean_run(text: str, line: int) -> CleanRun | None:
    """From the start of whole lines that no record is under way in."""
    parts = _RECORD.split(text)
    others, names, heads, bodies = (parts[at::4] for at in range(4))
    count = next(
        (
            at
            for at, body in enumerate(bodies)
            if len(body) > MAX_VALUE_LENGTH
            or (others[at] and (others[at][-1] != "\n" or TAG in others[at]))
        ),
        len(bodies),
    )
    if count < _FEWEST_RECORDS:
        return None
    by_head = collections.defaultdict(list)
    for at in range(count):
        by_head[heads[at]].append(at)
    arrays: dict[int, NDArray[Any]] = {}
    try:
        spelt = {name: name and _read_name(name) for name in {*names[:count]}}
        for head, members in by_head.items():
            arrays |= zip(members, _read_alike(head, [bodies[at] for at in members]), strict=True)
    except DamageError:
        return None
    records, first = [], line
    for at in range(count):
        line += others[at].count("\n")
        records.append((arrays[at], spelt[names[at]], line))
        line += bodies[at].count("\n") + _HEADER_LINES + (names[at] is not None)
    rest = others[count] if count == len(bodies) else text.split("\n", line - first)[-1]
    return CleanRun(records, rest, line)


def _read_name(text: str) -> str:
    if TAG in text or UNREADABLE in text:
        raise DamageError("")
    return read_name(text.strip())


def _read_alike(head: str, bodies: Sequence[str]) -> list[NDArray[Any]]:
    raw = ",".join(bodies).encode(errors="replace")
    outline = bodies[0].encode(errors="replace").translate(None, _VALUE_BYTES)
    dtype, shape = _layout(head)
    _check_first(dtype, shape, bodies[0])
    slots = np.frombuffer(raw.translate(None, b" \n"), np.uint8)
    opens, closes = (slots == ord(bracket) for bracket in "[]")
    commas = slots == ord(",")
    has_gap = ((opens | commas)[:-1] & (closes | commas)[1:]).any()
    if raw.translate(None, _VALUE_BYTES) != b",".join([outline] * len(bodies)) or has_gap:
        raise DamageError("")
    values = (reader := ValueReader(dtype)).read(raw.translate(_AS_SPACES))
    if reader.rounded is not None or values.size != len(bodies) * math.prod(shape):
        raise DamageError("")
    # Copies, so that keeping one record does not keep them all.
    return [*map(np.array, values.reshape(len(bodies), *shape))]


@functools.lru_cache(maxsize=256)
def _layout(head: str) -> tuple[DType, tuple[int, ...]]:
    dtype, shape, numel = (each.rpartition(" : ")[2].strip() for each in head.split("\n"))
    if head.count(":") != 2:
        raise DamageError("")
    headers.check_numel(numel, sizes := headers.read_shape(shape))
    return headers.read_dtype(dtype), sizes


def _check_first(dtype: DType, shape: tuple[int, ...], text: str) -> None:
    body = Body(dtype, shape)
    for line in text.strip().split("\n"):
        if body.is_closed or not body.add_line(line.strip(), 0):
            raise DamageError("")
    body.to_array()
