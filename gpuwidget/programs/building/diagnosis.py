"""What a failed build means, and what to do about it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection

from gpuwidget.compiler.choice import VARIABLE
from gpuwidget.programs.building.toolchain import INSTALL_EXTRA

REFUSAL = "The program was not started, since it makes calls that the virtual GPU lacks."

_LIBRARIES = {
    "cublas": "cuBLAS",
    "cudnn": "cuDNN",
    "cufft": "cuFFT",
    "curand": "cuRAND's host API",
    "cusolver": "cuSOLVER",
    "cusparse": "cuSPARSE",
    "cutensor": "cuTENSOR",
    "nccl": "NCCL",
    "npp": "NPP",
    "nvjpeg": "nvJPEG",
    "nvml": "NVML",
    "nvrtc": "NVRTC",
}
_ANY_LIBRARY = "|".join(_LIBRARIES)
_OF_THE_DRIVER = r"cu[A-Z]"
_FEATURES = {
    r"cu(Tex|Surf)Ref": "texture and surface references",
    r"cuda(Graphics|GL)": "graphics",
    r"cudaIpc": "memory shared between processes",
    r"_*cuda[A-Z]": "the runtime API",
    _OF_THE_DRIVER: "the driver API",
} | _LIBRARIES
_CUDA_LIBRARY = re.compile(rf"cuda$|cudart|cudadevrt|culibos|nvidia-ml|nvToolsExt|{_ANY_LIBRARY}")
_UNDEFINED = re.compile(r"undefined reference to [`']([^'\n]+)'")
# As -l takes them. Each is how its routines' names start, and the first that fits counts.
_SUPPLIED = ("cublasLt", "cublas", "curand", "cufft", "cusparse")
_UNDECLARED = re.compile(
    rf"""error: (?:identifier )?["']((?i:{"|".join(_SUPPLIED)})\w+)["'] """
    "(?:is undefined|was not declared|does not name|has not been declared)"
)
_ONLY_ON_A_CARD = re.compile(r'"(cuda(?:Graphics|GL|Ipc)\w+|cu(?:Tex|Surf)Ref\w+)" is undefined')
_MISSING_HEADER = re.compile(r"fatal error: (\S+): No such file")
_LIBRARY_CALL = re.compile(rf"\b((?:{_ANY_LIBRARY})[A-Z]\w*)\s*\(")

# What removed_api.h supplies, by the error that its absence causes, and what replaced it.
_REMOVED = {
    r'"__(shfl(?:_up|_down|_xor)?|ballot|any|all)" (?:is undefined|was declared dep)': (
        r"__\1 (now __\1_sync)"
    ),
    r'namespace "cub" has no member "(Sum|Min|Max)"': r"cub::\1 (now in <cuda/functional>)",
    r"\bcudaThread(Synchronize|[GS]etLimit|[GS]etCacheConfig)\b": (
        r"cudaThread\1 (now cudaDevice\1)"
    ),
    r"\bcudaThreadExit\b": "cudaThreadExit (now cudaDeviceReset)",
    r"cudaDeviceProp\W+ has no member (?:named )?\W(clockRate|memoryClockRate|deviceOverlap"
    r"|kernelExecTimeoutEnabled|computeMode|maxTexture1DLinear|singleToDoublePrecisionPerfRatio"
    r"|cooperativeMultiDeviceLaunch)\b": r"cudaDeviceProp::\1 (now cudaDeviceGetAttribute)",
    r"error.*cudaMemLocation|error.*\"cudaMem(?:PrefetchAsync|Advise)\"": (
        "a device's number in cudaMemPrefetchAsync and cudaMemAdvise (now a cudaMemLocation)"
    ),
    r"error.*cudaGraphEdgeData": "the graph calls without edge data",
}
_OUTDATED = {
    r"fatal error: cublas\.h: No such": (
        "cublas.h is cuBLAS's older interface, which cannot be included beside cublas_v2.h. "
        "Include only that."
    ),
    r"\bcusparse[SDCZ](?:csrmv|csrmm2?|csrgemm2?|csrsv2?_\w+|dense2cs[rc]|cs[rc]2dense)\b": (
        r"Today's cuSPARSE has no \g<0> for a card either. Use its generic routines, such as "
        "cusparseSpMV."
    ),
}
_HINTS = {
    r'"?\b(texture|surface)"? is (?:not a template|undefined)': (
        r"CUDA 12 removed \1 references. Use a \1 object, or read the array through "
        "a `const T* __restrict__` parameter."
    ),
    r'host__ function\("cudaDeviceSynchronize"\)|"cudaDeviceSynchronize" is undefined in device': (
        "A kernel cannot call cudaDeviceSynchronize: CUDA 12 removed that. Split the work into "
        "two launches, or launch what follows a child into cudaStreamTailLaunch."
    ),
    r"fatal error: (curand\w*\.h|cuda_profiler_api\.h|nvtx3/\S+): No such": (
        rf"To get \1, {INSTALL_EXTRA}."
    ),
    r"fatal error: (helper_\w+\.h): No such": (
        r"\1 is in the Common folder of NVIDIA's cuda-samples. Name that folder with -I."
    ),
    r"undefined reference to `main'|required symbol `main' not defined": (
        "None of the files has a main()."
    ),
    r"undefined reference to `(?:omp_|GOMP_)": "OpenMP needs the options -Xcompiler -fopenmp.",
    r"invalid multibyte character|stray '\\37[67]'": "Save the file as UTF-8.",
    r"Unresolved extern function": "To call a __device__ function of another file, add -rdc=true.",
}


# Clang's and Zig's words, and those of nvcc and g++ that the patterns above are for.
_CLANGS_WORDS = {
    r"(?:use of undeclared identifier|unknown type name) '(\w+)'": r'identifier "\1" is undefined',
    r'catastrophic error: cannot open source file "(.+)"': r"fatal error: \1: No such file",
    r"undefined symbol: (?:_(?=cu|main\b))?(.+)": r"undefined reference to `\1'",
    r"no template named '(texture|surface)'": r'"\1" is not a template',
    r"no member named '(\w+)' in '(?:\w+ )*cudaDeviceProp'": r'cudaDeviceProp" has no member "\1"',
    r"no matching function for call to '(cudaMem(?:PrefetchAsync|Advise))'": r'"\1"',
    r"function for call to 'cudaGraph(?:AddDependencies|GetEdges)'": "cudaGraphEdgeData",
    r"(?:__host__ function|function for call to) 'cudaDeviceSynchronize'": (
        '"cudaDeviceSynchronize" is undefined in device'
    ),
}
_WITH_NVCC = (
    f"It comes with nvcc, on Linux or in WSL. To build with that, {INSTALL_EXTRA}, install g++, "
    f"and leave {VARIABLE} unset."
)
_CLANGS_HINTS = {
    r'cannot open source file "((?:thrust|cub|cuda|crt|nv|nvtx3|cooperative_groups)/\S+'
    r'|(?:curand|cuda|nv|sm_)\w*\.h(?:pp)?)"': rf"Clang builds without \1. {_WITH_NVCC}",
    r"(?:undeclared identifier|unknown type name) '((?:cu(?:da)?[A-Z]|CU)\w+)'(?!; did you)": (
        r"If \1 is spelt right and its header is included, then Clang builds without it. "
        + _WITH_NVCC
    ),
    r"(?:kernel launch from __device__ or __global__ function requires relocatable)": (
        "A kernel that launches kernels needs the option -rdc=true."
    ),
}


def in_nvccs_words(log: str) -> str:
    for clangs, nvccs in _CLANGS_WORDS.items():
        log = re.sub(clangs, nvccs, log)
    return log


def is_cudas_library(library: str) -> bool:
    return bool(_CUDA_LIBRARY.match(library))


def is_supplied_library(library: str) -> bool:
    return library.removesuffix("_static") in _SUPPLIED


def is_left_out(library: str) -> bool:
    """Whether the virtual GPU does without the library that -l names, or always has it."""
    return is_cudas_library(library) and not is_supplied_library(library)


def unnamed_libraries(log: str, named: Collection[str] = ()) -> list[str]:
    """The options for the libraries that have routines which the linker missed."""
    found = filter(None, map(_library_of, _UNDEFINED.findall(in_nvccs_words(log))))
    return [f"-l{name}" for name in dict.fromkeys(found) if name not in named]


def unnamed_with_driver(log: str, named: Collection[str]) -> list[str]:
    """The same with the driver's library, which only a build for a card can lack."""
    is_missed = any(re.match(_OF_THE_DRIVER, name) for name in _UNDEFINED.findall(log))
    driver = ["-lcuda"] if is_missed and "cuda" not in named else []
    return [*unnamed_libraries(log, named), *driver]


def _library_of(symbol: str) -> str | None:
    return next((name for name in _SUPPLIED if symbol.startswith(name)), None)


def _is_supplied(name: str) -> bool:
    if not _library_of(name):
        return False
    # Most builds never need the table, which takes a while to make.
    from gpuwidget.libraries.numerics.catalogue import LIBRARIES

    return any(name in (each.name, each.symbol) for x in LIBRARIES for each in x.routines)


def needs_newer_dialect(log: str) -> bool:
    return bool(re.search(r"requires at least C\+\+ ?17", log))


def removed_names(log: str) -> list[str]:
    return _expand(_REMOVED, in_nvccs_words(log))


def hints_for(log: str) -> list[str]:
    # A header that Clang lacks is not one that an extra would add to it.
    hints = _expand(_CLANGS_HINTS, log)
    known = _expand(_HINTS, in_nvccs_words(log))
    hints += [hint for hint in known if not (hints and INSTALL_EXTRA in hint)]
    if unnamed := unnamed_libraries(log):
        hints.append(f"Those calls need a library. Link with {' '.join(unnamed)}.")
    return hints


def absent_calls(log: str, sources: str) -> str | None:
    """The message for a build that failed for want of calls which only a card has."""
    log = in_nvccs_words(log)
    # Only NVIDIA's headers declare these, so under Clang it is not the linker that misses them.
    names = _UNDEFINED.findall(log) + _ONLY_ON_A_CARD.findall(log)
    # If the names that we have are unknown too, it is an #include that is missing.
    undeclared = _UNDECLARED.findall(log)
    names += [] if any(map(_is_supplied, undeclared)) else undeclared
    missing = [header for header in _MISSING_HEADER.findall(log) if "curand" not in header]
    if headers := [header for header in missing if re.match(_ANY_LIBRARY, header)]:
        calls = itertools.filterfalse(_is_supplied, _LIBRARY_CALL.findall(sources))
        names += [*calls] or headers
    groups: dict[str, dict[str, None]] = {}
    for name in itertools.filterfalse(_is_supplied, names):
        for pattern, feature in _FEATURES.items():
            if re.match(pattern, name.lower() if pattern in _LIBRARIES else name):
                groups.setdefault(feature, {})[re.sub(r"_(v\d|pt[sd][sz])$", "", name)] = None
                break
    if not groups:
        return None
    return "\n".join(
        [
            REFUSAL,
            *(f"  Of {feature}: {', '.join(calls)}" for feature, calls in groups.items()),
            "Replace them, with kernels of your own for instance, or run the program on a card.",
            *_expand(_OUTDATED, log),
        ]
    )


def _expand(templates: dict[str, str], log: str) -> list[str]:
    found = (
        match.expand(template)
        for pattern, template in templates.items()
        for match in re.finditer(pattern, log)
    )
    return list(dict.fromkeys(found))
