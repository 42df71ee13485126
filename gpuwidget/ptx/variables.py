"""A module's global and constant variables. Each gets its memory when it is first needed."""

from __future__ import annotations

import ctypes
import re
import threading
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuwidget.assembly.bodies import parse_number
from gpuwidget.assembly.syntax import TYPE_BITS, PtxVariable, Unsupported
from gpuwidget.ptx.address_space import AddressSpace
from gpuwidget.ptx.parsed import ParsedPtx

# An address, or one byte of it: `generic(table)+4`, or `0xFF00(generic(table)+4)`.
_ADDRESS = re.compile(r"(?:(0[xX]\w+)\()?(?:generic\()?([A-Za-z_$][\w$]*)\)?(?:\+(-?\d+))?\)?")


class Placement(NamedTuple):
    pointer: int
    memory: NDArray[np.uint8]


class Variables:
    """Those that are `borrowed` stay another module's."""

    def __init__(
        self,
        source: ParsedPtx,
        space: AddressSpace,
        borrowed: Mapping[str, Variables] | None = None,
    ) -> None:
        self._source, self._space, self._borrowed = source, space, borrowed or {}
        self._lock = threading.RLock()
        self._placed: dict[str, Placement] = {}
        self.homes: dict[str, int] = {}
        """The addresses of those that are to live in memory of the host's."""

    @property
    def placed(self) -> list[str]:
        with self._lock:
            return [*self._placed, *self._borrowed]

    def has(self, name: str) -> bool:
        variable = self._source.variable(name)
        return bool(variable and variable.space in ("global", "const") and not variable.is_extern)

    def place(self, name: str) -> Placement:
        if name in self._borrowed:
            return self._borrowed[name].place(name)
        with self._lock:
            if name not in self._placed:
                variable = self._source.variable(name)
                if not variable or not self.has(name):
                    raise Unsupported(f"the undefined variable `{name}`")
                memory = np.zeros(variable.nbytes, np.uint8)
                if name in self.homes:
                    lent = (ctypes.c_char * memory.size).from_address(self.homes[name])
                    memory = np.frombuffer(memoryview(lent), np.uint8)
                    memory[:] = 0
                # It is placed before it is filled, since it may hold its own address.
                self._placed[name] = Placement(
                    self._space.map(memory.ctypes.data, memory.size), memory
                )
                content = self._initial_bytes(variable)[: memory.size]
                memory[: len(content)] = np.frombuffer(content, np.uint8)
            return self._placed[name]

    def close(self) -> None:
        with self._lock:
            while self._placed:
                self._space.unmap(self._placed.popitem()[1].pointer)

    def _initial_bytes(self, variable: PtxVariable) -> bytes:
        size = TYPE_BITS[variable.type] // 8
        items = re.findall(r"[^,{}]+", "".join(variable.initializer.split()))
        return b"".join(
            (self._bits(item, variable.type) % (1 << 8 * size)).to_bytes(size, "little")
            for item in items
        )

    def _bits(self, item: str, type_name: str) -> int:
        if item.isdigit() and type_name[0] != "f":
            return int(item)
        address = _ADDRESS.fullmatch(item)
        if not address:
            return parse_number(item).bits(type_name)
        mask, name, offset = address.groups()
        if name in self._source.functions:
            pointer = self._source.function_address(name)
        else:
            pointer = self.place(name).pointer + int(offset or 0)
        return pointer // _lowest_bit(mask)


def _lowest_bit(mask: str | None) -> int:
    number = int(mask, 0) if mask else 1
    return number & -number
