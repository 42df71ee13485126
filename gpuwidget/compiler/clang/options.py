"""NVRTC's options, as Clang spells them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

_FLUSH = "-fgpu-flush-denormals-to-zero"
# A long option of NVRTC's has a short form too, with one dash.
_SPELLINGS = {
    r"-?-(?:fmad)=false": ["-ffp-contract=off"],
    r"-?-(?:fmad)(?:=true)?": ["-ffp-contract=fast-honor-pragmas"],
    r"-?-ftz(?:=true)?": [_FLUSH],
    r"-?-ftz=false": ["-fno-gpu-flush-denormals-to-zero"],
    r"-?-use_fast_math": [_FLUSH, "-fapprox-func", "-D__USE_FAST_MATH__"],
    r"-?-std=(.+)": [r"-std=\1"],
    r"(?:-rdc|--relocatable-device-code)=true|-dc|--device-c": ["-fgpu-rdc"],
    r"-w|--disable-warnings": ["-w"],
    r"-Werror=all-warnings|--warning-as-error=all-warnings": ["-Werror"],
}
# These tune NVIDIA's own tools, or ask for what Clang does anyway.
_WITHOUT_EFFECT = re.compile(
    r"-?-(?:generate-line-info|lineinfo|device-debug|G|maxrregcount|Xptxas|ptxas-options|restrict"
    r"|prec-div|prec-sqrt|extra-device-vectorization|dopt|diag-\w+|device-int128|rdc"
    r"|relocatable-device-code|builtin-[\w-]+|minimal|(?:no-)?display-error-number|split-compile"
    r")(?:=.*)?"
)


def translated(flags: Iterable[str]) -> Iterator[str]:
    """What is not known here is left for Clang to take or to refuse."""
    for flag in flags:
        for pattern, spelling in _SPELLINGS.items():
            if found := re.fullmatch(pattern, flag):
                yield from map(found.expand, spelling)
                break
        else:
            if not _WITHOUT_EFFECT.fullmatch(flag):
                yield flag
