"""The types of the marked variables, from the DWARF of the marker's instances."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from gpuwidget.compiler import cpp_types
from gpuwidget.compiler.dwarf import DebugInfo, text_of, type_of
from gpuwidget.compiler.frames import symbol_of_function
from gpuwidget.dtypes import DType

POINTER = np.dtype(np.uint64, metadata={"is_pointer": True})


class CppType(NamedTuple):
    name: str
    layout: DType
    """With `POINTER` for each pointer in it."""


def is_pointer(layout: DType) -> bool:
    return bool(layout.metadata)


@functools.lru_cache(maxsize=8)
def types_in(ptx: str) -> dict[str, CppType]:
    """By the symbol of the instance."""
    return {
        symbol_of_function(function): CppType(
            cpp_types.spell(target := type_of(type_of(parameter))),
            cpp_types.layout_of(target, POINTER),
        )
        for function in DebugInfo(ptx).declarations()
        if text_of(function, "name").startswith("gpuwidget_mark_declare")
        for parameter in function.iter_children()
        if text_of(parameter, "name") == "variable"
    }
