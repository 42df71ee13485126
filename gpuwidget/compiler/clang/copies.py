"""Spell out the small copies of structs in LLVM's IR, as NVIDIA's compilers would make them.

LLVM moves eight bytes at most, where CUDA promises that a ``float4`` is one access. It also stores
each piece as soon as it has it, which the inspector cannot tell from the use of a single value.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

VECTOR_BYTES = 16

# LLVM makes a loop of anything larger.
_MOST_BYTES = 128
_POINTER = (
    r"(?P<{0}_type>ptr(?: addrspace\(\d\))?) (?:\w+ )*align (?P<{0}_alignment>\d+) "
    r"(?:\w+\(\d+\) )?(?P<{0}>%[\w.]+|@[\w.$]+|(?:getelementptr|addrspacecast) .*?\))"
)
_COPY = re.compile(
    rf"^  (?:tail )?call void @llvm\.mem(?:cpy|move|set)[\w.]+\({_POINTER.format('to')}, "
    rf"(?:{_POINTER.format('from')}|i8 0), i64 (?P<nbytes>\d+), i1 false\)"
    r"(?: #\d+)?(?P<place>, !dbg !\d+)?.*",
    re.M,
)


def with_copies_in_pieces(code: str, least_bytes: int) -> str:
    """Those whose pieces would be smaller than `least_bytes` are left as they are."""

    def spell(copy: re.Match[str]) -> str:
        nbytes = int(copy["nbytes"])
        alignments = (int(copy[f"{side}_alignment"] or VECTOR_BYTES) for side in ("to", "from"))
        piece = min(*alignments, nbytes & -nbytes, VECTOR_BYTES)
        if piece < least_bytes or nbytes > _MOST_BYTES:
            return copy[0]
        lines = _loads_then_stores(copy, range(0, nbytes, piece), f"%copy.{least_bytes}")
        return "\n".join(f"  {line}{copy['place'] or ''}" for line in lines)

    return _COPY.sub(spell, code)


def _loads_then_stores(copy: re.Match[str], offsets: range, prefix: str) -> Iterator[str]:
    kind = "<4 x i32>" if offsets.step == VECTOR_BYTES else f"i{8 * offsets.step}"
    for side in ("from", "to") if copy["from"] else ("to",):
        for offset in offsets:
            value = f"{prefix}.{copy.start()}.{offset}"
            address, pointer = f"{value}.{side}", copy[f"{side}_type"]
            yield f"{address} = getelementptr inbounds i8, {pointer} {copy[side]}, i64 {offset}"
            place = f"{pointer} {address}, align {offsets.step}"
            if side == "from":
                yield f"{value} = load {kind}, {place}"
            else:
                yield f"store {kind} {value if copy['from'] else 'zeroinitializer'}, {place}"
