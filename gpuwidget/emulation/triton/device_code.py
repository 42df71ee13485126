"""What Triton compiled for a kernel, with the names and the lines of its Python."""

from __future__ import annotations

import itertools
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpuwidget import dtypes
from gpuwidget.assembly.locations import files_of
from gpuwidget.assembly.syntax import PtxFunction
from gpuwidget.compiler.declarations import outline_of
from gpuwidget.compiler.languages import TRITON
from gpuwidget.compiler.signature import Parameter, Signature
from gpuwidget.emulation import python_sources
from gpuwidget.libraries.code import Unit
from gpuwidget.programs.building.device_code import make_unit

# As it is installed, or in its repository. A folder of the user's may be named triton too.
_IN_TRITON = re.compile(r".*(?:-packages|/python(?=/triton/language/))/triton/(.+)")
_INLINE_ASSEMBLY = re.compile(r"// begin inline asm.*?// end inline asm", re.S)
_LOCATION = re.compile(r"^\s*\.loc\s+(\d+).*", re.M)
_VECTOR_OF_ONE = re.compile(r"\{ (%\w+) \}")
_OVERWRITTEN_ZERO = re.compile(r"mov\.u\d+ (%\w+), 0x0;(?=\s+ld\.global\S* \1,)")
_NUMBER = re.compile(r"(i|u|fp|bf)(\d+)\w*")
_KINDS = {"i": "int", "u": "uint", "fp": "float", "bf": "bfloat"}


class Definition(NamedTuple):
    """It does not keep Triton's kernel, which unloads its module when it is dropped."""

    name: str
    symbol: str
    file: str
    types: dict[str, Any]
    """Of each parameter that is no constant, as Triton spells them."""
    ptx: str

    @classmethod
    def of(cls, kernel: Any) -> Definition:
        source, function = kernel.src, kernel.src.fn.fn
        constants = {source.fn.arg_names[path[0]] for path in source.constants if len(path) == 1}
        types = {name: kind for name, kind in source.signature.items() if name not in constants}
        file = function.__code__.co_filename
        return cls(function.__name__, kernel.name, file, types, kernel.asm["ptx"])


def unit_of(definition: Definition) -> Unit:
    ptx = _with_present_paths(_INLINE_ASSEMBLY.sub(_plainly, definition.ptx), definition)
    listing = python_sources.listing_of(definition.file, [ptx])
    unit = make_unit([(python_sources.with_lines_as_typed(ptx), "")], listing)
    symbol = definition.symbol
    unit.signatures[symbol] = Signature(
        definition.name,
        symbol,
        _parameters_of(definition, outline_of(unit.ptx).functions[symbol]),
        # Triton has no other build, and its optimiser keeps every load that is used.
        debug_ptx=unit.ptx,
        language=TRITON,
    )
    return unit


def _plainly(assembly: re.Match[str]) -> str:
    """Each load and store is inline assembly, for whose every line LLVM counts on by one."""
    text = _LOCATION.sub("", assembly[0])
    # In these forms, the search for a finding's cause can follow the value.
    text = _VECTOR_OF_ONE.sub(r"\1", text)
    return _OVERWRITTEN_ZERO.sub("", text)


def _with_present_paths(ptx: str, definition: Definition) -> str:
    """Triton's cache goes by text and line, so its PTX may name a file of another day."""
    own, first = Path(definition.file), _LOCATION.search(ptx)
    for number, path in files_of(ptx):
        if (inside := _IN_TRITON.fullmatch(path)) and Path(path) != own:
            # Environments share the cache, so it may be another copy of Triton's own code.
            present = Path(sys.modules["triton"].__path__[0], inside[1])
            ptx = ptx.replace(f'"{path}"', f'"{present}"')
            continue
        # A cell's file is named for its text, in a folder that is new in each session.
        present = own if first and number == first[1] else own.with_name(Path(path).name)
        is_gone = not Path(path).exists() and python_sources.is_the_users(str(present))
        if present == own or is_gone:
            ptx = ptx.replace(f'"{path}"', f'"{present}"')
    return ptx


def _parameters_of(definition: Definition, entry: PtxFunction) -> tuple[Parameter, ...]:
    """One for each of the entry's. Triton adds some of its own at the end."""
    listed = (word for name, kind in definition.types.items() for word in _words(name, kind))
    # A descriptor is passed as parts whose number changes between releases.
    words = itertools.takewhile(lambda word: not word.type_name.startswith("tensordesc"), listed)
    placed = []
    for number, place in enumerate(entry.parameter_layout()):
        word = next(words, None)
        if word is None or word.layout.itemsize != place.nbytes:
            name = word.name if word else f"#{number + 1}"
            word = Parameter(name, "", np.dtype(f"V{place.nbytes}"), 0)
        placed.append(replace(word, offset=place.start))
    return (*placed,)


def _words(name: str, kind: Any) -> Iterator[Parameter]:
    if isinstance(kind, tuple | list):
        for index, each in enumerate(kind):
            yield from _words(f"{name}[{index}]", each)
    elif kind.startswith("*"):
        element = _dtype_of(kind.removeprefix("*").removeprefix("k"))
        yield Parameter(name, kind, dtypes.uint64, 0, True, element, kind.startswith("*k"))
    elif kind != "constexpr":
        yield Parameter(name, kind, _dtype_of(kind), 0)


def _dtype_of(kind: str) -> dtypes.DType:
    """Plain bytes, for a type that our tensors lack."""
    if (number := _NUMBER.fullmatch(kind)) is None:
        return np.dtype("V1")
    if (bits := int(number[2])) == 1:
        return dtypes.bool_
    return dtypes.BY_NAME.get(f"{_KINDS[number[1]]}{bits}", np.dtype(f"V{bits // 8}"))
