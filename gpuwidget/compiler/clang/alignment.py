"""Give each access in LLVM's IR the alignment of its type, as NVIDIA's compilers do.

For ``*(float4 *)&tile[i]`` Clang keeps the alignment that ``tile`` was declared with, and so makes
four accesses. Bank conflicts would then be miscounted, and a misaligned address go unnoticed.
The type comes from the tags that Clang makes for alias analysis, which have no other use here:
CUDA code breaks C++'s rules of aliasing freely.
"""

from __future__ import annotations

import re

TYPE_TAGS = ("-fstrict-aliasing", "-Xclang", "-new-struct-path-tbaa")

_ALIGNED_TO_SIZE = (
    r"short|int|long|long long|float|double|(?:any|p\d+) .*"
    r"|_ZTS\d+(?:u?(?:char|short|int|long|longlong)|float|double)[24](?:_\d+a)?"
    r"|_ZTS\d+__(?:half|nv_bfloat16)2?"
)
_TYPE = re.compile(rf'^(!\d+) = !{{!\d+, i64 (\d+), !"(?:{_ALIGNED_TO_SIZE})"', re.M)
# The tag of a member, which may be packed, names two types.
_WHOLE_OBJECT = re.compile(r"^(!\d+) = !\{(!\d+), \2, i64 0,", re.M)
_ACCESS = re.compile(r"^  .*, !tbaa (!\d+).*", re.M)
_TAG = re.compile(r", !tbaa(?:\.struct)? !\d+")
_ALIGNMENT = re.compile(r"(?<=\balign )\d+")
_LOCAL_ARRAY = re.compile(r"^  %[\w.]+ = alloca \[.*", re.M)
_WIDEST_BYTES = 16


def with_types_alignments(code: str) -> str:
    sizes = {node: min(int(size), _WIDEST_BYTES) for node, size in _TYPE.findall(code)}
    least = {tag: sizes.get(node, 1) for tag, node in _WHOLE_OBJECT.findall(code)}
    code = _ACCESS.sub(lambda access: _raised(access[0], least.get(access[1], 1)), code)
    # Such an access to a thread's own array would otherwise work only by luck.
    return _TAG.sub("", _LOCAL_ARRAY.sub(lambda slot: _raised(slot[0], _WIDEST_BYTES), code))


def _raised(line: str, nbytes: int) -> str:
    return _ALIGNMENT.sub(lambda old: str(max(int(old[0]), nbytes)), line)
