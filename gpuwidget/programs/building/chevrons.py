"""nvcc takes ``<< <grid, block>> >``, as Visual Studio's editor spells a launch. Clang does not."""

from __future__ import annotations

import re

_LAUNCH = re.compile(
    rb"""//[^\n]* | /\*.*?\*/ | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])' | \boperator\s*<<
    | <<(?P<after>\s*)< (?P<sizes>[^;]*?) >>(?P<before>\s*)> (?=[\s\\]*\()""",
    re.S | re.X,
)


def joined(text: bytes) -> bytes:
    """All else keeps its line and its column."""

    def join(found: re.Match[bytes]) -> bytes:
        if found["sizes"] is None:
            return found[0]
        return b"<<<" + found["after"] + found["sizes"] + found["before"] + b">>>"

    return _LAUNCH.sub(join, text)
