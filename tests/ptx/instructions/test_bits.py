import operator

import pytest

from tests.ptx.instructions.oracle import check, edges

POSITIONS = [0, 1, 5, 31, 32, 63, 64, 255, 256 + 4]


@pytest.mark.parametrize("kind", ["b16", "b32", "b64", "pred"])
def test_logic(kind):
    for name in ("and", "or", "xor"):
        check(f"{name}.{kind} d, a, b", f"{kind} " * 3, getattr(operator, f"__{name}__"))
    check(f"not.{kind} d, a", f"{kind} {kind}", operator.invert)
    check(f"mov.{kind} d, a", f"{kind} {kind}", int)


def test_cnot_and_truth_tables():
    check("cnot.b32 d, a", "b32 b32", operator.not_)
    table = (0xF0 & 0xCC | ~0xAA) % 256
    check(f"lop3.b32 d, a, b, c, {table}", "b32 " * 4, lambda a, b, c: a & b | ~c)


@pytest.mark.parametrize("bits", [16, 32, 64])
def test_large_shifts_clamp(bits):
    check(f"shl.b{bits} d, a, b", f"b{bits} b{bits} u32", lambda a, b: a << min(b, 64))
    for kind in (f"s{bits}", f"u{bits}"):
        check(f"shr.{kind} d, a, b", f"{kind} {kind} u32", operator.rshift)
        check(f"shr.{kind} d, a, 70", f"{kind} {kind}", lambda a: a >> 70)


@pytest.mark.parametrize(
    ("mode", "limit"), [("clamp", lambda n: min(n, 32)), ("wrap", lambda n: n % 32)]
)
def test_funnel_shifts_masks_and_extension(mode, limit):
    words = "b32 " * 4
    check(f"shf.l.{mode}.b32 d, a, b, c", words, lambda a, b, c: (b << 32 | a) << limit(c) >> 32)
    check(f"shf.r.{mode}.b32 d, a, b, c", words, lambda a, b, c: (b << 32 | a) >> limit(c))
    check(f"bmsk.{mode}.b32 d, a, b", "b32 " * 3, lambda a, b: 2 ** limit(b) - 1 << limit(a))
    check(f"szext.{mode}.u32 d, a, b", "b32 " * 3, lambda a, b: a % 2 ** limit(b))
    check(f"szext.{mode}.s32 d, a, b", "s32 s32 u32", lambda a, b: field(a, 0, limit(b), True))


def field(value, position, length, signed):
    kept = value >> position & 2**length - 1
    return kept - 2**length if signed and length and kept >> length - 1 else kept


@pytest.mark.parametrize("bits", [32, 64])
def test_counting(bits):
    word = f"b{bits}"
    check(f"popc.{word} d, a", f"u32 {word}", int.bit_count)
    check(f"clz.{word} d, a", f"u32 {word}", lambda a: bits - a.bit_length())
    check(f"brev.{word} d, a", f"{word} {word}", lambda a: int(f"{a:0{bits}b}"[::-1], 2))
    for kind in (f"s{bits}", f"u{bits}"):
        check(f"bfind.{kind} d, a", f"u32 {kind}", lambda a: max(a, ~a).bit_length() - 1)
    check(
        f"bfind.shiftamt.u{bits} d, a", f"u32 {word}", lambda a: bits - a.bit_length() if a else -1
    )


@pytest.mark.parametrize("kind", ["s32", "u32", "s64", "u64"])
def test_fields(kind):
    # As an H100 answers. The manual has 256 for 64 bits too.
    wrap = 256 if kind[1:] == "32" else 2**32

    def insert(a, b, position, length):
        changed = 2 ** (length % wrap) - 1 << position % wrap
        return b & ~changed | a << position % wrap & changed

    def extract(a, position, length):
        return field(a, position % wrap, length % wrap, kind[0] == "s")

    values = edges(kind)
    check(f"bfe.{kind} d, a, b, c", f"{kind} {kind} u32 u32", extract, [values, *[POSITIONS] * 2])
    columns = [values[::3], values[::4], POSITIONS, POSITIONS]
    check(f"bfi.b{kind[1:]} d, a, b, c, e", f"{kind} " * 3 + "u32 u32", insert, columns)


def test_nth_set_bit():
    def model(mask, base, offset):
        order = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
        found = [position for position in order if mask >> position & 1]
        return found[max(abs(offset) - 1, 0)] if len(found) >= max(abs(offset), 1) else -1

    columns = [edges("b32"), [0, 3, 30, 31], [0, 1, 2, 5, 32, 33, -1, -2, -32]]
    check("fns.b32 d, a, b, c", "b32 b32 u32 s32", model, columns)


@pytest.mark.parametrize(
    ("mode", "selector", "expected"),
    [
        ("", 0x7531, 0xF7D53311),
        ("", 0xFF89F, 0xFF0000FF),
        (".f4e", 1, 0xC4332211),
        (".b4e", 0, 0xD5E6F700),
        (".rc8", 6, 0x22222222),
        (".ecl", 1, 0x33221111),
        (".ecr", 2, 0x22221100),
        (".rc16", 1, 0x33223322),
    ],
)
def test_byte_permutation(mode, selector, expected):
    columns = [[0x33221100], [0xF7E6D5C4], [selector]]
    check(f"prmt.b32{mode} d, a, b, c", "b32 " * 4, lambda *_: expected, columns)
