"""Make Clang build template instances, and learn their symbols: a variable points to each."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gpuwidget.compiler.toolchain import RejectedSource

_POINTER = re.compile(r"^.*\b__gpuwidget_instance_(\d+) = (?:generic\()?([\w$]+).*\n", re.M)


def pointers_to(expressions: Sequence[str]) -> str:
    """Code to follow the source. The blank line ends a backslash's continuation."""
    return "\n\n" + "".join(
        f'#line 1 "__nv_name_map"\nextern "C" {{ __attribute__((device, nodebug)) '
        f"auto __gpuwidget_instance_{number} = {expression}; }}\n"
        for number, expression in enumerate(expressions)
    )


def without_pointers(ptx: str, expressions: Sequence[str]) -> tuple[str, dict[str, str]]:
    """Also gives each expression's symbol."""
    symbols = {expressions[int(number)]: symbol for number, symbol in _POINTER.findall(ptx)}
    for expression in expressions:
        if not re.match(r"[A-Za-z_$]", symbols.get(expression, "")):
            raise RejectedSource(f"error: {expression} names neither a kernel nor a variable")
    return _POINTER.sub("", ptx), symbols
