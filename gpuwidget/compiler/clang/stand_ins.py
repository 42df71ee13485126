"""Headers that kernels include out of habit, and that need little or no text under Clang."""

from __future__ import annotations

from gpuwidget.compiler.standard_headers import HOST_ONLY, STANDARD_HEADERS

# All that a kernel can use of these is built in.
_BUILT_IN = """
    builtin_types cuda_device_runtime_api cuda_runtime cuda_runtime_api device_atomic_functions
    device_functions device_launch_parameters driver_types math_functions vector_functions
    vector_types
"""
_IN_CUDA_STD = """
    array bit cassert cfloat climits cmath complex cstddef cstdint functional limits tuple
    type_traits utility
"""

STAND_INS = {
    **{f"{name}.h": "" for name in _BUILT_IN.split()},
    **{
        f"cuda/std/{name}": f"#include <{name}>\n"
        "namespace std {}\nnamespace cuda { namespace std { using namespace ::std; } }\n"
        for name in _IN_CUDA_STD.split()
    },
    # The real ones take a second to read.
    **dict.fromkeys(HOST_ONLY.split(), "namespace std {}\n"),
    "cuda.h": STANDARD_HEADERS["cuda.h"],
}
