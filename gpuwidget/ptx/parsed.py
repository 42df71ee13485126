"""A module's PTX, as the engine reads it. A body is read only when a kernel needs it."""

from __future__ import annotations

import functools

from gpuwidget.assembly.bodies import read_body
from gpuwidget.assembly.outline import CLANGS_MARK, Outline
from gpuwidget.assembly.syntax import Body, PtxFunction
from gpuwidget.compiler import SOURCE_NAME
from gpuwidget.ptx.address_space import FUNCTION_WINDOW
from gpuwidget.ptx.rewrites.textures import drop_unread_channels


class ParsedPtx(Outline):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.is_clangs = CLANGS_MARK in text
        self.users_file = next((n for n, path in self.files if path.endswith(SOURCE_NAME)), "1")
        self._marks: dict[str, str] = {}
        self._bodies: dict[str, Body] = {}
        self._numbered = [*self.functions]

    def body(self, function: PtxFunction) -> Body:
        if function.name not in self._bodies:
            body = read_body(function.text or "", self.users_file, self._marks)
            drop_unread_channels(body.instructions)
            self._bodies[function.name] = body
        return self._bodies[function.name]

    def function_address(self, name: str) -> int:
        """Functions are known by number, which is all that an indirect call compares."""
        return FUNCTION_WINDOW + 16 * self._numbered.index(name)

    def number_functions_as(self, earlier: list[str]) -> None:
        """So that the addresses which another build has left in memory stay right."""
        self._numbered = [*dict.fromkeys([*earlier, *self.functions])]

    @functools.cached_property
    def kernels_by_address(self) -> dict[int, str]:
        kernels = (each for each in self.functions.values() if each.is_kernel and each.text)
        return {self.function_address(each.name): each.name for each in kernels}
