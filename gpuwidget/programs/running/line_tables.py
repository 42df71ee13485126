"""The places in the source that DWARF gives for an address of the host's code."""

from __future__ import annotations

import bisect
import functools
import inspect
import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from gpuwidget.compiler.dwarf import Entry, value_of

Place = tuple[Path, int]

SECTIONS = ("debug_info", "debug_abbrev", "debug_str", "debug_line", "debug_ranges")
# What we build has this version. Other objects have no lines in the listing.
_VERSION = 4


class LineTables:
    """`sections` are by the names in `SECTIONS`."""

    def __init__(self, sections: Mapping[str, bytes]) -> None:
        given: dict[str, Any] = dict.fromkeys(inspect.signature(DWARFInfo).parameters)
        for name in SECTIONS:
            data = sections.get(name, b"")
            given[f"{name}_sec"] = DebugSectionDescriptor(io.BytesIO(data), name, 0, len(data), 0)
        dwarf = DWARFInfo(**given | {"config": DwarfConfig(True, "x64", 8)})
        self._units = [_Unit(each) for each in dwarf.iter_CUs() if each["version"] <= _VERSION]

    def places(self, address: int) -> Iterator[Place]:
        """The line that made it, and then each line that this was inlined into."""
        for unit in self._units:
            if any(address in span for span in unit.spans):
                yield from unit.places(address)
                return


class _Unit:
    def __init__(self, unit: Any) -> None:
        self._unit = unit

    @functools.cached_property
    def spans(self) -> list[range]:
        return self._spans_of(self._unit.get_top_DIE())

    def places(self, address: int) -> Iterator[Place]:
        # A linker moves the code that it drops to address 0, so the latest start is the true one.
        for addresses, rows in self._sequences:
            if addresses[0] <= address < addresses[-1]:
                yield self._place(*rows[bisect.bisect_right(addresses, address) - 1])
                break
        for spans, call in reversed(self._inlined):
            if any(address in span for span in spans):
                yield self._place(value_of(call, "call_file"), value_of(call, "call_line"))

    @functools.cached_property
    def _program(self) -> Any:
        return self._unit.dwarfinfo.line_program_for_CU(self._unit)

    @functools.cached_property
    def _sequences(self) -> list[tuple[list[int], list[tuple[int, int]]]]:
        sequences: list[tuple[list[int], list[tuple[int, int]]]] = [([], [])]
        for state in filter(None, (entry.state for entry in self._program.get_entries())):
            addresses, rows = sequences[-1]
            addresses.append(state.address)
            # Line 0 is for code that several lines share, of which the last is a fair guess.
            rows.append((state.file, state.line) if state.line or not rows else rows[-1])
            if state.end_sequence:
                sequences.append(([], []))
        return sorted(sequences[:-1], reverse=True)

    @functools.cached_property
    def _inlined(self) -> list[tuple[list[range], Entry]]:
        """An outer call comes before those inside it."""
        calls = (each for each in self._unit.iter_DIEs() if each.tag == "DW_TAG_inlined_subroutine")
        return [(self._spans_of(call), call) for call in calls]

    def _spans_of(self, entry: Entry) -> list[range]:
        if (offset := value_of(entry, "ranges")) is None:
            start, end = value_of(entry, "low_pc") or 0, entry.attributes.get("DW_AT_high_pc")
            return [range(start, end.value + start * (end.form != "DW_FORM_addr"))] if end else []
        spans, base = [], value_of(self._unit.get_top_DIE(), "low_pc") or 0
        for each in self._unit.dwarfinfo.range_lists().get_range_list_at_offset(offset, self._unit):
            if hasattr(each, "base_address"):
                base = each.base_address
            else:
                spans.append(range(base + each.begin_offset, base + each.end_offset))
        return spans

    def _place(self, number: int | None, line: int | None) -> Place:
        file = self._program["file_entry"][(number or 1) - 1]
        folders = [b"", *self._program["include_directory"]]
        parts = value_of(self._unit.get_top_DIE(), "comp_dir") or b"", folders[file.dir_index]
        return Path(*map(os.fsdecode, (*parts, file.name))), line or 0
