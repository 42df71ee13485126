"""What our own headers declare, as Clang reads them. Programs that Clang builds include these."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from gpuwidget.compiler import cpp_types
from gpuwidget.compiler.clang import device, wheel
from gpuwidget.compiler.dwarf import DebugInfo, Entry, text_of, type_of, value_of
from gpuwidget.libraries.api import GENERATED_CALLS, STRUCTS, Api, handler_among, prototype_of

HEADERS = Path(__file__).with_name("include")

_OPENING = f"""
#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#include <library_types.h>
#define CUDARTAPI
#include "{GENERATED_CALLS.name}"
"""
_CALL = re.compile(r"\b((?:__)?cu\w+)\(")


def read_own_api(supported: Collection[str]) -> Api:
    """A call that the headers declare and that has no handler is absent."""
    text = _clang(_OPENING, "-E")
    handlers = {symbol: handler_among(supported, symbol) for symbol in _CALL.findall(text)}
    symbols = [symbol for symbol, handler in handlers.items() if handler in supported]
    members = "".join(f"decltype(&::{symbol}) {symbol};" for symbol in symbols)
    source = f"{_OPENING}struct Functions {{ {members} char release[CUDART_VERSION]; }} functions;"
    ptx = _clang(source, "-S", "-g", "-fstandalone-debug", "-fno-eliminate-unused-debug-types")
    types = {text_of(each, "name"): each for each in DebugInfo(ptx).declarations()}
    *functions, release = types["Functions"].iter_children()
    bare = {name: cpp_types.strip(each)[0] for name, each in types.items()}
    return Api(
        symbols={
            symbol: prototype_of(handlers[symbol], member)
            for symbol, member in zip(symbols, functions, strict=True)
        },
        absent=sorted({*handlers} - {*symbols}),
        versions={},
        structs={name: cpp_types.layout_of(types[name]) for name in STRUCTS if name in types},
        enums={
            name: _names_of_values(each)
            for name, each in bare.items()
            if each is not None and each.tag == "DW_TAG_enumeration_type"
        },
        release=cpp_types.layout_of(type_of(release)).itemsize,
    )


def _names_of_values(enum: Entry) -> dict[int, str]:
    return {value_of(each, "const_value"): text_of(each, "name") for each in enum.iter_children()}


def _clang(source: str, *flags: str) -> str:
    """For PTX, whose debug information reads the same on every system."""
    folders = (
        HEADERS,
        GENERATED_CALLS.parent,
        device.HEADERS,
        wheel.executable().parent / "lib/include",
    )
    target = ["--target=nvptx64-nvidia-cuda", "-march=sm_80", "-w"]
    target += [f"--cuda-path={HEADERS}", "-Xclang", "-target-feature", "-Xclang", "+ptx80"]
    language = ["-x", "c++", "-ffreestanding", "-nostdinc", *(f"-I{each}" for each in folders)]
    return wheel.run([*target, *language, *flags, "-", "-o", "-"], source)[0]
