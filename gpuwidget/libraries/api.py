"""What NVIDIA's headers declare, as NVRTC reads them: no prototype or layout is written here.

A variable with a member for each function is built for debugging, and its DWARF has their types.
"""

from __future__ import annotations

import functools
import pickle
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gpuwidget.compiler import cpp_types, nvrtc
from gpuwidget.compiler.cache import DiskCache
from gpuwidget.compiler.dwarf import DebugInfo, Entry, text_of, type_of
from gpuwidget.compiler.toolchain import RejectedSource
from gpuwidget.dtypes import DType
from gpuwidget.errors import CompileError

_SOURCE = Path(__file__).with_name("api.cu")
GENERATED_CALLS = Path(__file__).with_name("generated_calls.h")
_C_HEADERS = dict.fromkeys(("stdlib.h", "stdint.h", "stddef.h", "limits.h", "string.h"), "")
# Debug information leaves out the fields of a struct that is only pointed to.
STRUCTS = (
    *("CUuuid", "cudaDeviceProp", "cudaFuncAttributes", "cudaPointerAttributes"),
    *("cudaExtent", "cudaPitchedPtr", "cudaMemcpy3DParms", "cudaMemcpy3DPeerParms"),
    *("CUDA_MEMCPY2D", "CUDA_MEMCPY3D", "CUDA_ARRAY_DESCRIPTOR", "CUDA_ARRAY3D_DESCRIPTOR"),
    *("cudaChannelFormatDesc", "cudaMemPoolProps", "cudaLaunchConfig_t", "cudaLaunchAttribute"),
    *("cudaGraphNodeParams", "cudaKernelNodeParams", "CUDA_KERNEL_NODE_PARAMS", "cudaMemsetParams"),
    *(
        "cudaHostNodeParams",
        "cudaMemAllocNodeParams",
        "CUdevResource",
        "CUmemAllocationProp",
        "cudaGraphExecUpdateResultInfo",
    ),
    *("cudaResourceDesc", "cudaTextureDesc", "cudaResourceViewDesc"),
    *("CUDA_RESOURCE_DESC", "CUDA_TEXTURE_DESC"),
)
# These only list the names. What is indented is for NVIDIA's own builds.
_FUNCTION = re.compile(r"^ ?\S.*\bCUDA(?:RT)?API\s+(\w+)\s*\(", re.M)
_LATER_VERSION = re.compile(r"\bcu(?:da)?[A-Z]\w*?_v\d\b")
_VERSION = re.compile(r"^typedef CUresult ?\(CUDAAPI ?\* ?PFN_(\w+?)_v(\d+)\)", re.M)

_cache = DiskCache("apis")


class Prototype(NamedTuple):
    name: str
    result: DType
    parameters: tuple[DType, ...]


@dataclass(frozen=True)
class Api:
    symbols: dict[str, Prototype]
    """By the name that a program links to, such as ``cuMemAlloc_v2``."""
    absent: list[str]
    """The symbols of the calls that the virtual GPU lacks."""
    versions: dict[str, dict[int, Prototype]]
    """For each of the driver's functions, its form from each release on."""
    structs: dict[str, DType]
    enums: dict[str, dict[int, str]]
    release: int
    """As in CUDART_VERSION."""


def read_api(folders: Sequence[Path], supported: Collection[str]) -> Api:
    headers = [_find(name, folders) for name in ("cuda.h", "cuda_runtime_api.h", "cudaTypedefs.h")]
    read = *headers, _SOURCE, GENERATED_CALLS
    stamps = [(path, path.stat().st_mtime_ns) for path in (*read, Path(__file__))]
    key = repr((stamps, sorted(supported)))
    if entry := _cache.get(key):
        api: Api = pickle.loads(entry)
    else:
        text = "\n".join(path.read_text("utf-8", "replace") for path in read)
        api = _read(text, folders, supported)
        _cache.put(key, pickle.dumps(api))
    return api


def _find(header: str, folders: Sequence[Path]) -> Path:
    for folder in folders:
        if (folder / header).exists():
            return folder / header
    raise CompileError(
        f"{header} is not in {', '.join(map(str, folders)) or 'any known folder'}. Install CUDA's "
        "headers with `pip install nvidia-cuda-runtime`."
    )


def handler_among(supported: Collection[str], symbol: str) -> str:
    """A handler takes the arguments of each version, unless one has a handler of its own."""
    return symbol if symbol in supported else re.sub(r"_v\d$", "", symbol)


def _read(text: str, folders: Iterable[Path], supported: Collection[str]) -> Api:
    handler_of = functools.partial(handler_among, supported)
    names = [
        each for each in dict.fromkeys(_FUNCTION.findall(text)) if handler_of(each) in supported
    ]
    versions = [(name, int(number)) for name, number in _VERSION.findall(text) if name in supported]
    # A macro may turn a member's name into that of the function's present version.
    members = [f"decltype(&api::{name}) {name};" for name in names]
    members += [
        f"api::PFN_{name}_v{number} version{at};" for at, (name, number) in enumerate(versions)
    ]
    members += [f"api::{name} struct{at};" for at, name in enumerate(STRUCTS)]
    source = _SOURCE.read_text("utf-8").replace("MEMBERS", "\n".join(members))
    source = source.replace("GENERATED_CALLS", GENERATED_CALLS.read_text("utf-8"))
    options = ["--device-debug", "-default-device", "-w", *(f"-I{folder}" for folder in folders)]
    try:
        ptx = nvrtc.compile_program(source, "api.cu", "compute_80", options, (), _C_HEADERS).image
    except RejectedSource as rejection:
        raise CompileError(f"NVRTC cannot read CUDA's headers.\n\n{rejection}") from None

    declared = DebugInfo(ptx.decode()).declarations()
    holder = next(each for each in declared if text_of(each, "name") == "Functions")
    *found, release = (each for each in holder.iter_children() if each.tag == "DW_TAG_member")
    functions, fields = found[: -len(STRUCTS)], found[-len(STRUCTS) :]
    layouts = (cpp_types.layout_of(type_of(each)) for each in fields)
    structs = dict(zip(STRUCTS, layouts, strict=True))
    api = Api({}, [], {}, structs, _enums(), cpp_types.layout_of(type_of(release)).itemsize)
    for name, member in zip(names, functions[: len(names)], strict=True):
        api.symbols[text_of(member, "name")] = prototype_of(handler_of(name), member)
    for (name, number), member in zip(versions, functions[len(names) :], strict=True):
        api.versions.setdefault(name, {})[number] = prototype_of(name, member)
    # Bindings look for this one by a name that the headers only have as a macro.
    api.symbols["cuGetProcAddress"] = api.symbols["cuGetProcAddress_v2"]
    for symbol in {*_FUNCTION.findall(text), *_LATER_VERSION.findall(text), *_nvml_symbols()}:
        first = api.symbols.get(symbol.partition("_v")[0])
        if first and symbol.startswith("nvml"):
            api.symbols[symbol] = first._replace(name=handler_of(symbol))
        elif symbol not in api.symbols:
            api.absent.append(symbol)
    api.absent.sort()
    return api


def _enums() -> dict[str, dict[int, str]]:
    """From the bindings, since debug information has only those in use. Values never change."""
    from cuda.bindings import driver, runtime

    return {
        name: {int(value): key for key, value in reversed([*kind.__members__.items()])}
        for name, kind in (vars(driver) | vars(runtime)).items()
        if hasattr(kind, "__members__")
    }


def _nvml_symbols() -> list[str]:
    """NVML's header is a package of its own, so these are the names that its bindings ask for."""
    import pynvml

    text = Path(pynvml.__file__).read_text("utf-8")
    return ["nvmlInit_v2", *re.findall(r'_nvmlGetFunctionPointer\("(\w+)"', text)]


def prototype_of(name: str, member: Entry) -> Prototype:
    function = type_of(cpp_types.strip(type_of(member))[0])
    assert function is not None
    parameters = (cpp_types.layout_of(type_of(each)) for each in function.iter_children())
    return Prototype(name, cpp_types.layout_of(type_of(function)), tuple(parameters))
