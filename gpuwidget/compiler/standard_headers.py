"""Stand-ins for the C and C++ headers that kernels include out of habit, and NVRTC lacks.

NVRTC has printf, assert, malloc, memcpy and the maths functions built in, and libcu++ has the
rest, so each stand-in only supplies names.
"""

from __future__ import annotations

_MATH = (
    "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 "
    "expm1 fabs fdim floor fma fmax fmin fmod frexp hypot isfinite isinf isnan ldexp lgamma "
    "llrint llround log log10 log1p log2 lrint lround modf nearbyint nextafter pow remainder rint "
    "round signbit sin sinh sqrt tan tanh tgamma trunc ceilf cosf expf fabsf floorf fmaxf fminf "
    "logf powf sinf sqrtf tanhf"
)
_INTEGERS = " ".join(
    f"{sign}int{width}_t" for sign in ("", "u") for width in ("8", "16", "32", "64", "ptr", "max")
)
_BLOCK_PRIMITIVES = (
    "adjacent_difference discontinuity exchange histogram load merge_sort radix_sort reduce scan "
    "shuffle store"
)
# A kernel can use nothing in these, so they are empty, and a use is an error on its own line.
HOST_ONLY = "chrono fstream iomanip iostream random sstream string sys/time.h unistd.h vector"
# Older releases of libcu++ have no <algorithm>.
_ALGORITHM = """#include <utility>
namespace std {
template <class T> __device__ constexpr const T& min(const T& a, const T& b) {
  return b < a ? b : a;
}
template <class T> __device__ constexpr const T& max(const T& a, const T& b) {
  return a < b ? b : a;
}
template <class T> __device__ constexpr const T& clamp(const T& x, const T& low, const T& high) {
  return std::min(std::max(x, low), high);
}
}
"""
# CUDA 12's libcu++ leaves these out under NVRTC.
_FLOAT_LIMITS = """#ifndef FLT_MAX
#define FLT_RADIX 2
#define FLT_DIG 6
#define FLT_MANT_DIG 24
#define FLT_EPSILON 0x1p-23f
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define DBL_DIG 15
#define DBL_MANT_DIG 53
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#endif
"""


def _using(namespace: str, names: str) -> str:
    return "".join(f"using {namespace}::{name};\n" for name in names.split())


def _in_std(names: str) -> str:
    return f"namespace std {{\n{_using('', names)}}}\n"


def _from_libcudacxx(header: str) -> str:
    return f"#include <cuda/std/{header}>\nnamespace std {{ using namespace ::cuda::std; }}\n"


_C_HEADERS = {
    "assert": "",
    "float": "#include <cuda/std/cfloat>\n" + _FLOAT_LIMITS,
    "inttypes": "#include <stdint.h>\n",
    "limits": "#include <cuda/std/climits>\n",
    "math": _in_std(_MATH),
    "stdbool": "",
    "stddef": _in_std("ptrdiff_t size_t")
    + "#ifndef offsetof\n#define offsetof(type, member) ((size_t)&((type*)0)->member)\n#endif\n",
    "stdint": "#include <cuda/std/cstdint>\n"
    + _using("::cuda::std", _INTEGERS)
    + _in_std(_INTEGERS),
    "stdio": _in_std("printf size_t"),
    "stdlib": "#include <stddef.h>\n" + _in_std("abs free labs llabs malloc"),
    "string": _in_std("memcpy memset size_t"),
    "time": _in_std("clock clock_t"),
}

STANDARD_HEADERS: dict[str, str] = {
    name: f"#pragma once\n{text}"
    for name, text in {
        **{f"{name}.h": text for name, text in _C_HEADERS.items()},
        **{f"c{name}": f"#include <{name}.h>\n" for name in _C_HEADERS},
        **{
            name: _from_libcudacxx(name)
            for name in ("array", "complex", "functional", "limits", "tuple", "type_traits")
        },
        "utility": _from_libcudacxx("utility"),
        "algorithm": _ALGORITHM,
        # The driver's API is all host code, but for its version.
        "cuda.h": "#include <stdint.h>\n"
        "#define CUDA_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)\n",
        # CUB's own refuses NVRTC, because its device-wide half is host code.
        "cub/cub.cuh": "".join(
            f"#include <cub/{name}.cuh>\n"
            for name in (
                *(f"block/block_{primitive}" for primitive in _BLOCK_PRIMITIVES.split()),
                "warp/warp_reduce",
                "warp/warp_scan",
            )
        ),
        **dict.fromkeys(HOST_ONLY.split(), ""),
    }.items()
}
