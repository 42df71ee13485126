"""The DWARF of a debug build, which PTX spells as lists of numbers and labels."""

from __future__ import annotations

import inspect
import io
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

Entry: TypeAlias = Any
"""One of pyelftools' debugging information entries."""

_SECTION = re.compile(r"^\s*\.section\s+(\.debug_\w+)\s*\{(.*?)\}", re.M | re.S)
_DATA = re.compile(r"^\s*(?:([\w$]+):|\.b(8|16|32|64)\s+([^\n/]+))", re.M)
_OP_ADDRESS = 3
_OP_REGISTER = 0x90


class DebugInfo:
    def __init__(self, ptx: str) -> None:
        self._addresses: dict[str, int] = {}
        self._offsets: dict[str, int] = {}
        bodies = dict(_SECTION.findall(ptx))
        # The sections that the constructor takes differ between releases of pyelftools.
        sections: dict[str, Any] = dict.fromkeys(inspect.signature(DWARFInfo).parameters)
        self._locations = self._assemble(bodies.get(".debug_loc", ""))
        for name in ("debug_info", "debug_abbrev"):
            data = self._assemble(bodies.get(f".{name}", ""))
            sections[f"{name}_sec"] = DebugSectionDescriptor(
                io.BytesIO(data), f".{name}", 0, len(data), 0
            )
        self._dwarf = DWARFInfo(**sections | {"config": DwarfConfig(True, "x64", 8)})
        self._labels = {address: label for label, address in self._addresses.items()}

    def declarations(self) -> Iterator[Entry]:
        """What is declared outside any function."""
        for unit in self._dwarf.iter_CUs():
            yield from _outside_functions(unit.get_top_DIE())

    def symbol_of_variable(self, entry: Entry) -> str | None:
        location = value_of(entry, "location")
        if not isinstance(location, list) or location[:1] != [_OP_ADDRESS]:
            return None
        return self._labels.get(int.from_bytes(location[1:9], "little"))

    def registers_of_variable(self, entry: Entry) -> Iterator[str]:
        """Each that holds it at some time. A register's number is the letters of its name."""
        location = value_of(entry, "location")
        expressions = self._list(location) if isinstance(location, int) else [location or [0]]
        for operation, *digits in expressions:
            if operation == _OP_REGISTER:
                number = sum((byte & 0x7F) << 7 * at for at, byte in enumerate(digits))
                yield number.to_bytes(len(digits), "big").lstrip(b"\0").decode(errors="replace")

    def _list(self, offset: int) -> Iterator[bytes]:
        """The expressions of a list of locations. Each follows two addresses and a size."""
        while any(self._locations[offset : offset + 16]):
            size = int.from_bytes(self._locations[offset + 16 : offset + 18], "little")
            offset += 18 + size
            yield self._locations[offset - size : offset] or b"\0"

    def _assemble(self, body: str) -> bytes:
        data = bytearray()
        for label, bits, items in _DATA.findall(body):
            if label:
                # Clang refers to a list of locations by a label, and NVRTC by its offset.
                self._offsets[label] = len(data)
                continue
            for item in map(str.strip, items.split(",")):
                data += (self._number(item) % 2 ** int(bits)).to_bytes(int(bits) // 8, "little")
        return bytes(data)

    def _number(self, item: str) -> int:
        if item.lstrip("-")[:1].isdigit():
            return int(item, 0)
        if item.startswith(".debug_"):
            return int(item.partition("+")[2] or 0)
        if item in self._offsets:
            return self._offsets[item]
        return self._addresses.setdefault(item, len(self._addresses) + 1)


def _outside_functions(scope: Entry) -> Iterator[Entry]:
    for entry in scope.iter_children():
        if entry.tag == "DW_TAG_namespace":
            yield from _outside_functions(entry)
        else:
            yield entry


def value_of(entry: Entry, attribute: str) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return None if found is None else found.value


def text_of(entry: Entry, attribute: str) -> str:
    return bytes(value_of(entry, attribute) or b"").decode(errors="replace")


def type_of(entry: Entry) -> Entry | None:
    has_type = "DW_AT_type" in entry.attributes
    return entry.get_DIE_from_attribute("DW_AT_type") if has_type else None
