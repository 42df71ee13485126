"""A C++ type in DWARF, as its spelling and as the NumPy dtype with the same bytes."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gpuwidget import dtypes
from gpuwidget.compiler.dwarf import Entry, text_of, type_of, value_of
from gpuwidget.compiler.signature import Parameter
from gpuwidget.dtypes import DType

_QUALIFIERS = {"DW_TAG_const_type": "const", "DW_TAG_volatile_type": "volatile"}
_ALIASES = {*_QUALIFIERS, "DW_TAG_restrict_type", "DW_TAG_typedef"}
_POINTERS = {"DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type"}
_KIND_OF_ENCODING = {2: "b", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u", 16: "u"}
_SMALL_FLOATS = {"__half": "float16", "__nv_bfloat16": "bfloat16"}
_WIDEST_NUMBER_BYTES = 8


def describe(name: str, cpp_type: Entry | None, offset: int) -> Parameter:
    bare, _ = strip(cpp_type)
    layout = layout_of(cpp_type)
    if bare is not None and bare.tag in _POINTERS:
        target, is_const = strip(type_of(bare))
        pointee = layout_of(target)
        return Parameter(
            name,
            spell(cpp_type),
            layout,
            offset,
            is_pointer=True,
            pointee=pointee if pointee.itemsize else None,
            points_to_const=is_const,
        )
    fields = tuple(describe(*member) for member in _members(bare)) if layout.names else ()
    return Parameter(name, spell(cpp_type), layout, offset, fields=fields)


def layout_of(cpp_type: Entry | None, pointer: DType = dtypes.uint64) -> DType:
    """What NumPy cannot express is opaque bytes, and ``void`` is none of them."""
    bare, _ = strip(cpp_type)
    if bare is None:
        return np.dtype("V0")
    if bare.tag in _POINTERS:
        return pointer
    if bare.tag == "DW_TAG_array_type":
        element, shape = layout_of(type_of(bare), pointer), _extents(bare)
        return np.dtype((element, shape)) if element.itemsize * math.prod(shape) else element
    size = value_of(bare, "byte_size") or 0
    if bare.tag == "DW_TAG_enumeration_type":
        return layout_of(type_of(bare)) if type_of(bare) else np.dtype(f"i{size}")
    kind = _KIND_OF_ENCODING.get(value_of(bare, "encoding"))
    if kind and size <= _WIDEST_NUMBER_BYTES:
        return np.dtype(f"{kind}{size}")
    if text_of(bare, "name") in _SMALL_FLOATS:
        return dtypes.as_dtype(_SMALL_FLOATS[text_of(bare, "name")])
    members = list(_members(bare))
    names = [name for name, _, _ in members]
    has_bit_fields = any(value_of(child, "bit_size") for child in bare.iter_children())
    if not members or has_bit_fields or len(set(names)) < len(names):
        return np.dtype(f"V{size}")
    return np.dtype(
        {
            "names": names,
            "formats": [layout_of(member, pointer) for _, member, _ in members],
            "offsets": [offset for _, _, offset in members],
            "itemsize": size,
        }
    )


def strip(cpp_type: Entry | None) -> tuple[Entry | None, bool]:
    """The type under its typedefs and qualifiers, and whether it is const."""
    is_const = False
    while cpp_type is not None and cpp_type.tag in _ALIASES:
        is_const |= cpp_type.tag == "DW_TAG_const_type"
        cpp_type = type_of(cpp_type)
    if cpp_type is not None and cpp_type.tag == "DW_TAG_array_type":
        is_const |= strip(type_of(cpp_type))[1]
    return cpp_type, is_const


def _extents(array: Entry) -> tuple[int, ...]:
    return tuple(
        value_of(axis, "count")
        or (0 if value_of(axis, "upper_bound") is None else value_of(axis, "upper_bound") + 1)
        for axis in array.iter_children()
    )


def _members(struct: Entry, start: int = 0) -> Iterator[tuple[str, Entry, int]]:
    """Each name, type and offset, with those of base classes and anonymous members in line."""
    for member in struct.iter_children():
        location = value_of(member, "data_member_location")
        if member.tag not in ("DW_TAG_member", "DW_TAG_inheritance") or location is None:
            continue
        # One operation, DW_OP_plus_uconst, with seven bits of the offset in each later byte.
        offset = start + sum((byte & 0x7F) << 7 * at for at, byte in enumerate(location[1:]))
        name = text_of(member, "name")
        if not name or name.startswith("__b_") or member.tag == "DW_TAG_inheritance":
            yield from _members(strip(type_of(member))[0], offset)
        else:
            yield name, type_of(member), offset


def spell(cpp_type: Entry | None) -> str:
    if cpp_type is None:
        return "void"
    if name := text_of(cpp_type, "name"):
        return name
    target = type_of(cpp_type)
    if cpp_type.tag in _QUALIFIERS:
        on_pointer = target is not None and target.tag in _POINTERS
        return spell(target) if on_pointer else f"{_QUALIFIERS[cpp_type.tag]} {spell(target)}"
    if cpp_type.tag in _POINTERS:
        return f"{spell(target)} *".replace("* *", "**")
    if cpp_type.tag == "DW_TAG_array_type":
        return spell(target) + "".join(f"[{extent}]" for extent in _extents(cpp_type))
    return spell(target) if cpp_type.tag in _ALIASES else "an unnamed type"
