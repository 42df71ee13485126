"""What to do about the compiler errors that older books and whole programs lead to."""

from __future__ import annotations

import re

OLD_VOTES = (
    "CUDA has removed __all, __any and __ballot. Use __all_sync, __any_sync or __ballot_sync, "
    "whose first argument is the mask of the lanes that take part: 0xffffffff for a whole warp."
)

UNDEFINED = r"""(?:identifier|type name|template named) ["']({})["']"""
"""How either compiler speaks of an unknown name. It is formatted with a pattern for the name."""

_NVIDIAS = r'(?:cuda/|cub/|crt/|nv/|cooperative_groups|cuda_(?:fp|bf|runtime)|mma\.h)[^"]*'
_ONLY_WITH_NVRTC = r'(?:cuda[/_]|cub/|crt/|nv/|cooperative_groups/|curand|cuComplex)[^"]*'
_ONLY_DEVICE_CODE = (
    "Only device code is compiled here. Mark each helper __device__, and leave out main() and "
    "other host code: Python allocates the memory and launches the kernels."
)
_NO_SYNCHRONISING = (
    r"A kernel cannot call \1: CUDA 12 removed that. Split the work into two launches, launch "
    "what follows a child into cudaStreamTailLaunch, or use "
    "cooperative_groups::this_grid().sync()."
)
_MARK_FUNCTION = r"A kernel can call `\1` only if it is marked __device__."
MARK_MEMBER = "A kernel can use a constructor or operator only if it is marked __device__."
# Among the notes of one of Clang's messages.
_IS_THE_HOSTS = r"\n(?:.+\n)*?.*call to __host__ function from __(?:global|device)__"
_OWN_HEADER = r"If \1 is your own, name its folder: options=['-I', folder]."

_COMMON = {
    UNDEFINED.format("__(?:shfl(?:_up|_down|_xor)?|ballot|any|all)"): (
        r"CUDA has removed \1. Use \1_sync, whose first argument is the mask of the lanes that "
        "take part: 0xffffffff for a whole warp."
    ),
    r"""\b(texture|surface)(?:"? is (?:not a template|undefined)|'$)""": (
        r"CUDA 12 removed \1 references. Use a \1 object, or read the array through "
        "a `const T* __restrict__` parameter."
    ),
    r"device-side kernel launch could not be processed|requires relocatable device code": (
        "A kernel that launches kernels needs the option -rdc=true."
    ),
    UNDEFINED.format(r"u?int\d+_t"): r"\1 needs #include <stdint.h>.",
    UNDEFINED.format("(?:FLT|DBL)_[A-Z]+"): r"\1 needs #include <float.h>.",
    UNDEFINED.format("(?:__)?half2?"): "Half precision needs #include <cuda_fp16.h>.",
}
_NVRTC = {
    r"Broken module found": (
        "That is a fault in NVRTC itself. Release 12.6 has it with libcu++'s atomics and barriers. "
        "Install NVRTC 12.8 or later, or use atomicAdd and __syncthreads."
    ),
    r"Instruction 'vote' without '\.sync'": OLD_VOTES,
    # Not if there is host code, where the call is fine.
    r'(?s)\A(?!.*host functions are not allowed).*?"(cuda(?:Device|Thread)Synchronize)"': (
        _NO_SYNCHRONISING
    ),
    r"host functions are not allowed in JIT mode": _ONLY_DEVICE_CODE,
    r"host variables are not allowed in JIT mode": (
        "Mark a variable outside any function __device__, __constant__ or constexpr."
    ),
    r"^(.+)\(1\): error: unrecognized token\n\s*[\ufeff\ufffd]": (
        r"\1 starts with a byte-order mark, which NVRTC cannot read in a header. Save it as UTF-8 "
        "without one."
    ),
    r"unrecognized option (\S+) found": (
        r"Kernels are compiled by NVRTC, which has fewer options than nvcc. Leave out \1."
    ),
    r'cannot open source file "curand\w*\.h"': (
        "cuRAND's headers come with `pip install nvidia-curand`."
    ),
    rf'cannot open source file "({_NVIDIAS})"': (
        r"\1 is one of NVIDIA's headers, and was not found. If the name is right, install "
        "gpuwidget again with its dependencies, and with its cu12 extra if you use CUDA 12."
    ),
    rf'cannot open source file "(?!curand|{_NVIDIAS})([^"]+)"': _OWN_HEADER,
}
_CLANG = {
    rf"call to '(cuda(?:Device|Thread)Synchronize)'{_IS_THE_HOSTS}": _NO_SYNCHRONISING,
    rf"call to (?:member function )?'(?!cuda)(\w+)'{_IS_THE_HOSTS}": _MARK_FUNCTION,
    r"reference to __host__ function '(\w+)": _MARK_FUNCTION,
    rf"(?:matching constructor|overloaded '|invalid operands).*{_IS_THE_HOSTS}": MARK_MEMBER,
    r"reference to __host__ variable": _NVRTC["host variables are not allowed in JIT mode"],
    r"undeclared identifier '?cuda[A-Z]": _ONLY_DEVICE_CODE,
    r"UTF-16 \(.E\) byte order mark detected in '(.+)'": (
        r"\1 starts with a byte-order mark of UTF-16, which Clang cannot read. Save it as UTF-8."
    ),
    r"(?:unknown argument:?|unsupported option) '([^']+)'": (
        r"Kernels are compiled by Clang, which lacks that option of NVIDIA's. Leave out \1."
    ),
    rf'cannot open source file "({_ONLY_WITH_NVRTC})"': (
        r"\1 is one of NVIDIA's headers, which Clang does not have. On Linux and Windows, "
        "gw.configure(compiler='nvrtc') chooses NVRTC, which does. On a Mac, use a Linux container."
    ),
    rf'cannot open source file "(?!{_ONLY_WITH_NVRTC})([^"]+)"': _OWN_HEADER,
}
_HINTS = {"nvrtc": _COMMON | _NVRTC, "clang": _COMMON | _CLANG}


def hints_for(log: str, compiler: str) -> list[str]:
    found = (
        match.expand(hint)
        for pattern, hint in _HINTS[compiler].items()
        for match in re.finditer(pattern, log, re.M)
    )
    return list(dict.fromkeys(found))
