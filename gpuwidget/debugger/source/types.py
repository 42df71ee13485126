"""The types of the marked variables, from the DWARF of the marker's instances."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

import numpy as np

from gpuwidget.compiler import cpp_types
from gpuwidget.compiler.dwarf import DebugInfo, Entry, text_of, type_of
from gpuwidget.compiler.frames import symbol_of_function
from gpuwidget.dtypes import DType

POINTER = np.dtype(np.uint64, metadata={"is_pointer": True})
_OPEN_ARRAY = re.compile(r"\[0\]((?:\[\d+\])*)$")


class CppType(NamedTuple):
    name: str
    layout: DType
    """With `POINTER` for each pointer in it. Of one row, if it `is_open`."""
    is_open: bool
    """Whether it is an array of no stated length, as dynamic shared memory is."""


def is_pointer(layout: DType) -> bool:
    return bool(layout.metadata)


def _read(entry: Entry | None) -> CppType:
    name, layout = cpp_types.spell(entry), cpp_types.layout_of(entry, POINTER)
    if rows := _OPEN_ARRAY.search(name):
        layout = np.dtype((layout, (*map(int, re.findall(r"\d+", rows[1])),)))
    return CppType(name, layout, is_open=bool(rows))


@functools.lru_cache(maxsize=8)
def types_in(ptx: str) -> dict[str, CppType]:
    """By the symbol of the instance."""
    return {
        symbol_of_function(function): _read(type_of(type_of(parameter)))
        for function in DebugInfo(ptx).declarations()
        if text_of(function, "name").startswith("gpuwidget_mark_declare")
        for parameter in function.iter_children()
        if text_of(parameter, "name") == "variable"
    }
