"""Format the text of a kernel's ``printf``."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable

from gpuwidget.assembly.syntax import align

_CONVERSION = re.compile(
    rb"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t|L)?([diouxXcspeEfFgGaA%])"
)
_INTEGER_CODES = {None: "i", b"hh": "b", b"h": "h"}
_MAX_WIDTH = 4096
MAX_ARGUMENTS = 32
"""For any more, a card prints the conversion itself."""


def format_text(
    template: bytes,
    read: Callable[[int, int], bytes],
    read_string: Callable[[int], bytes],
    long_bytes: int = 8,
) -> tuple[bytes, int]:
    """The text and the number of arguments. ``read`` takes an offset among them, and a size."""
    offset = count = 0
    integer_codes = _INTEGER_CODES | {b"l": "i" if long_bytes == 4 else "q"}

    def take(code: str) -> int:
        nonlocal offset, count
        size = max(4, struct.calcsize(code))
        start = align(offset, size)
        offset, count = start + size, count + 1
        value: int = struct.unpack_from(code, read(start, size))[0]
        return value

    def convert(match: re.Match[bytes]) -> bytes:
        nonlocal count
        flags, kind = match[1].decode(), match[5].decode()
        if kind == "%":
            return b"%"
        if count >= MAX_ARGUMENTS:
            count += 1
            return match[0]
        width = take("i") if match[2] == b"*" else int(match[2] or 0)
        precision = (
            -1 if match[3] is None else take("i") if match[3] == b"*" else int(match[3] or 0)
        )
        flags += "-" * (width < 0)
        width, precision = min(abs(width), _MAX_WIDTH), min(precision, _MAX_WIDTH)
        if kind == "c":
            text = bytes([take("B")])
        elif kind == "s":
            text = read_string(pointer) if (pointer := take("Q")) else b"(null)"
            text = text[:precision] if precision >= 0 else text
        elif kind == "p":
            text = b"%#x" % pointer if (pointer := take("Q")) else b"(nil)"
        elif kind in "diouxX":
            code = integer_codes.get(match[4], "q")
            text = _integer(
                take(code if kind in "di" else code.upper()), kind, flags, width, precision
            )
        else:
            text = _floating(take("d"), kind, flags, width, precision)
        return text.ljust(width) if "-" in flags else text.rjust(width)

    return _CONVERSION.sub(convert, template), count


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " if " " in flags else ""


def _join(prefix: str, digits: str, flags: str, width: int) -> bytes:
    pads = "0" in flags and "-" not in flags
    return (prefix + digits.rjust(width - len(prefix) if pads else 0, "0")).encode()


def _integer(value: int, kind: str, flags: str, width: int, precision: int) -> bytes:
    digits = format(abs(value), kind if kind in "oxX" else "d") if value or precision else ""
    digits, prefix = digits.rjust(precision, "0"), _sign(value < 0, flags) if kind in "di" else ""
    if "#" in flags and kind in "xX" and value:
        prefix = f"0{kind}"
    elif "#" in flags and kind == "o" and not digits.startswith("0"):
        digits = f"0{digits}"
    return _join(prefix, digits, flags, width if precision < 0 else 0)


def _floating(value: float, kind: str, flags: str, width: int, precision: int) -> bytes:
    # A card's NaNs are positive, whatever sign this CPU gave them.
    prefix, size = _sign(math.copysign(1, value) < 0 and not math.isnan(value), flags), abs(value)
    if not math.isfinite(value):
        digits, width = str(size), 0
    elif kind in "aA":
        prefix, digits = prefix + "0x", _hexadecimal(size, precision, "#" in flags)
    else:
        digits = f"%{'#' * ('#' in flags)}.{6 if precision < 0 else precision}{kind}" % size
    text = _join(prefix, digits, flags, width)
    return text.upper() if kind.isupper() else text


def _hexadecimal(size: float, precision: int, keeps_point: bool) -> str:
    significand, exponent = size.hex()[2:].split("p")
    if precision >= 0:
        digits = f"{round(float.fromhex(significand) * 16 ** min(precision, 13)):x}"
        digits = digits.zfill(min(precision, 13) + 1).ljust(precision + 1, "0")
        significand = f"{digits[0]}.{digits[1:]}"
    else:
        significand = significand.rstrip("0")
    return f"{significand if keeps_point else significand.rstrip('.')}p{exponent}"
