"""The maths functions that Clang's PTX calls and does not define."""

from __future__ import annotations

import re

_OF_ONE = """
    acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 j0 j1 lgamma log log10
    log1p log2 logb sin sinh tan tanh tgamma y0 y1
"""
_OF_TWO = "atan2 fmod hypot nextafter pow remainder"
PARAMETERS = {
    **dict.fromkeys(_OF_ONE.split(), (float,)),
    **dict.fromkeys(_OF_TWO.split(), (float, float)),
    "ldexp": (float, int),
    **dict.fromkeys(("jn", "yn"), (int, float)),
}
"""By each one's name in C."""

_SYMBOL = re.compile(f"__nv_({'|'.join(PARAMETERS)})(f?)")


def instruction_for(symbol: str) -> str | None:
    """The spelling of the instruction that does that function's work."""
    found = _SYMBOL.fullmatch(symbol)
    return found and f"libm.{found[1]}.{'f32' if found[2] else 'f64'}"


def calls_maths(ptx: str) -> bool:
    return _SYMBOL.search(ptx) is not None
