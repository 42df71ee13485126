"""The lines and the static variables of a linked program, in each system's format.

Addresses are those in the file, to which the loader adds the same amount throughout.
"""

from __future__ import annotations

import bisect
import functools
import io
import itertools
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from elftools.elf.elffile import ELFFile

from gpuwidget.programs.running.line_tables import SECTIONS, LineTables, Place


class Binary(Protocol):
    def places(self, address: int) -> Iterator[Place]: ...

    def variables(self) -> list[range]: ...


def read_binary(content: bytes, objects: Sequence[bytes]) -> Binary:
    if content.startswith(b"\x7fELF"):
        return _Elf(content)
    return _PortableExecutable(content) if content.startswith(b"MZ") else _MachO(content, objects)


class _Elf:
    _SYMBOL, _OBJECT = struct.Struct("<4xB3xQQ"), 1

    def __init__(self, content: bytes) -> None:
        self._file = ELFFile(io.BytesIO(content))

    def _section(self, name: str) -> bytes:
        section = self._file.get_section_by_name(f".{name}")
        return section.data() if section else b""

    @functools.cached_property
    def _lines(self) -> LineTables:
        return LineTables({name: self._section(name) for name in SECTIONS})

    def places(self, address: int) -> Iterator[Place]:
        return self._lines.places(address)

    def variables(self) -> list[range]:
        # pyelftools would take a second over the symbols of the C++ library.
        symbols = self._SYMBOL.iter_unpack(self._section("symtab"))
        return [range(at, at + size) for kind, at, size in symbols if kind & 0xF == self._OBJECT]


class _Section(NamedTuple):
    name: str
    span: range
    content: bytes


class _Symbol(NamedTuple):
    name: bytes
    kind: int
    address: int


class _MachO:
    """Its lines stay in its objects. Symbols for debuggers say where each one's functions went."""

    _SEGMENT, _SYMBOLS = 0x19, 2
    _DEFINED, _FOR_DEBUGGERS, _FUNCTION, _OBJECT_FILE = 0x0E, 0xE0, 0x24, 0x66

    def __init__(self, content: bytes, objects: Sequence[bytes] = ()) -> None:
        self._objects = [_MachO(each) for each in objects]
        self._sections: list[_Section] = []
        self._symbols: list[_Symbol] = []
        at = 32
        for _ in range(*struct.unpack_from("<16xI", content)):
            command, size = struct.unpack_from("<II", content, at)
            if command == self._SEGMENT:
                for name, start, nbytes, offset in struct.iter_unpack(
                    "<16s16xQQI28x", content[at + 72 : at + size]
                ):
                    spelt, span = name.strip(b"\0_").decode(), range(start, start + nbytes)
                    self._sections.append(_Section(spelt, span, content[offset:][:nbytes]))
            elif command == self._SYMBOLS:
                table, count, names = struct.unpack_from("<8xIII", content, at)
                self._symbols = [
                    _Symbol(_text_at(content, names + name), kind, address)
                    for name, kind, address in struct.iter_unpack(
                        "<IB3xQ", content[table : table + 16 * count]
                    )
                ]
            at += size

    @functools.cached_property
    def _lines(self) -> LineTables:
        return LineTables({each.name: each.content for each in self._sections})

    @functools.cached_property
    def _defined(self) -> dict[bytes, int]:
        return {
            each.name: each.address
            for each in self._symbols
            if each.kind & (self._FOR_DEBUGGERS | self._DEFINED) == self._DEFINED
        }

    @functools.cached_property
    def _functions(self) -> list[tuple[int, bytes, bytes]]:
        """Each one's address and name, and the path of its object."""
        functions, path = [], b""
        for name, kind, address in self._symbols:
            path = name if kind == self._OBJECT_FILE else path
            functions += [(address, name, path)] if kind == self._FUNCTION and name else []
        return sorted(functions)

    def places(self, address: int) -> Iterator[Place]:
        after = bisect.bisect_left(self._functions, (address + 1,))
        for start, name, path in self._functions[max(after - 1, 0) : after]:
            for number, each in enumerate(self._objects):
                if path.endswith(b"unit%d.o" % number) and name in each._defined:
                    inside = each._defined[name] + address - start
                    own = _up_to_the_next(each._defined.values(), each._sections)
                    if any(inside in span and span.start == each._defined[name] for span in own):
                        yield from each._lines.places(inside)

    def variables(self) -> list[range]:
        data = [each for each in self._sections if each.name in ("data", "bss", "common", "const")]
        return _up_to_the_next((each for each in self._defined.values()), data)


class _PortableExecutable:
    """Zig's linker keeps no symbols in it, so the size of a static variable is not known."""

    def __init__(self, content: bytes) -> None:
        (header,) = struct.unpack_from("<60xI", content)
        count, table, symbols, skipped = struct.unpack_from("<6xH4xIIH", content, header)
        start, self._sections = header + 24 + skipped, {}
        for name, nbytes, offset in struct.iter_unpack("<8sI8xI16x", content[start:][: 40 * count]):
            name = name.rstrip(b"\0")
            if name.startswith(b"/"):
                name = _text_at(content, table + 18 * symbols + int(name[1:]))
            self._sections[name.decode().lstrip(".")] = content[offset:][:nbytes]

    @functools.cached_property
    def _lines(self) -> LineTables:
        return LineTables(self._sections)

    def places(self, address: int) -> Iterator[Place]:
        return self._lines.places(address)

    def variables(self) -> list[range]:
        return []


def _text_at(content: bytes, offset: int) -> bytes:
    return content[offset : content.index(b"\0", offset)]


def _up_to_the_next(addresses: Iterable[int], sections: Iterable[_Section]) -> list[range]:
    """A symbol that has no size is no larger than this."""
    every = sorted({*addresses})
    inside = ([*(at for at in every if at in each.span), each.span.stop] for each in sections)
    return [range(*pair) for starts in inside for pair in itertools.pairwise(starts)]
