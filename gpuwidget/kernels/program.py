"""A user's source, built for the devices that it is used on."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Sequence

from gpuwidget import compiler, drivers
from gpuwidget.compiler import declarations
from gpuwidget.compiler.declarations import outline_of
from gpuwidget.compiler.signature import Recipe, Signature
from gpuwidget.compiler.toolchains import TOOLCHAINS
from gpuwidget.cuda.device_name import current
from gpuwidget.cuda.modules import Function, LoadedModule
from gpuwidget.errors import CompileError


class Program:
    def __init__(self, source: compiler.Source, instances: Sequence[str]) -> None:
        self.recipe = Recipe(source, (*instances,))
        self._lock = threading.Lock()
        self._loaded: dict[int, LoadedModule] = {}
        self._binaries: dict[tuple[str, bool], compiler.Binary] = {}
        self._owners: dict[str, Program] = {}
        architecture = drivers.get_driver().architecture(current.index)
        self.log = self._binary(architecture).log
        self._portable = _portable(architecture)
        self.symbols = self._binary(self._portable, debug=True).symbols
        self.declarations = declarations.read_declarations(
            self.ptx(self._portable, debug=True), lambda: self.ptx(self._portable)
        )

    @classmethod
    def of_instance(cls, instance: str, earlier: Sequence[Program]) -> Program:
        """A template instance that was named late. It uses the variables of the earlier builds."""
        late = cls(earlier[0].recipe.source, [instance])
        kernel, target = late.symbols[instance], late._portable
        # The compiler's own constants, such as strings, have names that differ from build to build.
        declared = {each.symbol for each in late.declarations.variables}
        debug = outline_of(late.ptx(target, debug=True))
        used = {*filter(debug.has_in_memory, declarations.mentioned_by(debug, kernel))}
        used = {each for each in used if each in declared or _is_a_functions_own(each)}
        for program in reversed(earlier if used else ()):
            present = filter(outline_of(program.ptx(target)).has_in_memory, used)
            late._owners |= dict.fromkeys(present, program)
        if late._owners and declarations.uses_function_pointers(
            outline_of(late.ptx(target)), kernel
        ):
            raise CompileError(
                f"{instance} uses both the module's variables and function pointers or virtual "
                "calls, so it must be built with the rest of the module. Instantiate it in the "
                f"source, or pass instances=[{instance!r}] to gw.compile."
            )
        return late

    def ptx(self, architecture: str, debug: bool = False) -> str:
        return self._binary(architecture, debug).image.decode(errors="replace")

    def loaded(self, device: int) -> LoadedModule:
        with self._lock:
            if device not in self._loaded:
                borrowed = {name: owner.loaded(device) for name, owner in self._owners.items()}
                architecture = drivers.get_driver().architecture(device)
                # The addresses of borrowed variables are written into PTX.
                if borrowed and TOOLCHAINS[self.recipe.source.compiler].makes_cubins:
                    architecture = _portable(architecture)
                image = self._binary(architecture).image
                self._loaded[device] = LoadedModule(
                    device, image, self.recipe.source.text, stoppable=True, borrowed=borrowed
                )
            return self._loaded[device]

    def variable(self, device: int, symbol: str) -> tuple[int, int]:
        """Its pointer and size."""
        return self._owners.get(symbol, self).loaded(device).variable(symbol)

    def function(self, device: int, signature: Signature) -> Function:
        return self.loaded(device).function(dataclasses.replace(signature, recipe=self.recipe))

    def _binary(self, architecture: str, debug: bool = False) -> compiler.Binary:
        if (architecture, debug) not in self._binaries:
            source, instances = self.recipe
            self._binaries[architecture, debug] = compiler.build(
                source, architecture, expressions=instances, debug=debug
            )
        return self._binaries[architecture, debug]


def _portable(architecture: str) -> str:
    return architecture.replace("sm_", "compute_")


def _is_a_functions_own(symbol: str) -> bool:
    """A static variable inside a function."""
    return symbol.startswith("_ZZ")
