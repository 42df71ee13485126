"""The traced twins of a kernel: its optimised build and its debug build, with probes."""

from __future__ import annotations

import copy
import dataclasses
import functools
import hashlib
import re
import threading
import weakref
from collections.abc import Iterator

from gpuwidget.assembly.syntax import PtxVariable, align
from gpuwidget.compiler.frames import Declared, last_declared, variables_in
from gpuwidget.compiler.unset_reads import unset_reads_in
from gpuwidget.ptx.instructions import check
from gpuwidget.ptx.kernel import Kernel
from gpuwidget.ptx.linker import Program
from gpuwidget.ptx.loaded import LoadedPtx
from gpuwidget.ptx.parsed import ParsedPtx
from gpuwidget.ptx.tracing.instrument import Instrumented, Purpose
from gpuwidget.ptx.tracing.nonfinite.library import ProgramWithCalls
from gpuwidget.ptx.tracing.nonfinite.tagging import Tagged
from gpuwidget.ptx.tracing.probes import HIDDEN_BYTES
from gpuwidget.ptx.tracing.recording.linking import MarkedProgram, Recorded
from gpuwidget.ptx.tracing.sites import IN_LIBRARY
from gpuwidget.ptx.tracing.validity.linking import AnnotatedProgram, FoldedRead
from gpuwidget.ptx.variables import Placement, Variables

_HIDDEN = PtxVariable("hidden arguments", "param", "b8", 8, HIDDEN_BYTES, is_array=True)
_LIBRARY_FOLDER = re.compile(r"[/\\](?:cub|cccl|cooperative_groups)\b")

_lock = threading.Lock()
_twins: weakref.WeakKeyDictionary[Kernel, dict[Purpose, TracedKernel]] = weakref.WeakKeyDictionary()
_debug_modules: weakref.WeakKeyDictionary[LoadedPtx, LoadedPtx] = weakref.WeakKeyDictionary()


def traced(kernel: Kernel, purpose: Purpose) -> TracedKernel:
    with _lock:
        twins = _twins.setdefault(kernel, {})
        if purpose not in twins:
            twins[purpose] = TracedKernel(kernel, purpose)
        return twins[purpose]


class TracedKernel(Kernel):
    def __init__(self, plain: Kernel, purpose: Purpose) -> None:
        self.purpose = purpose
        self.argument_bytes = plain.parameter_bytes
        self._debug_ptx = plain.signature.debug_ptx if plain.signature else ""
        module = plain.module
        if purpose.is_debug_build:
            if module not in _debug_modules:
                _debug_modules[module] = _debug_module(module, self._debug_ptx)
            module = _debug_modules[module]
        module = copy.copy(module)
        # Compiled code is cached by this.
        module.digest = hashlib.sha256(repr((module.digest, purpose)).encode()).hexdigest()
        function = module.ptx.functions[plain._function.name]
        function = dataclasses.replace(function, parameters=[*function.parameters, _HIDDEN])
        super().__init__(module, function, plain.signature)
        with module.refusing(self.name):
            _ = self._program

    def with_hidden(self, arguments: bytes, hidden: bytes) -> bytes:
        return arguments.ljust(align(len(arguments), _HIDDEN.alignment), b"\0") + hidden

    @functools.cached_property
    def _program(self) -> Program:
        has_variables = self.purpose.is_debug_build or self.purpose.records
        declared = variables_in(self._debug_ptx) if has_variables else []
        if self.purpose.follows_tags:
            program: Program = ProgramWithCalls(self.module.ptx, self._function)
            self.tagged = Tagged(program.instructions)
            program.instructions = self.tagged.instructions
        elif self.purpose.records:
            program = MarkedProgram(self.module.ptx, self._function)
            self.declarers = [*program.declarers]
        elif self.purpose.checks or self.purpose.carries_unset:
            program = AnnotatedProgram(self.module.ptx, self._function, [*self._folded(declared)])
        else:
            program = Program(self.module.ptx, self._function)
        variables = {
            (each.symbol, each.offset): (each.name, each.layout.itemsize)
            for each in declared
            if each.symbol and each.layout.shape
        }
        instrument = Recorded if self.purpose.records else Instrumented
        self.probed = instrument(program, self.purpose, variables)
        program.instructions = self.probed.instructions
        for instruction in program.instructions:
            check(instruction)
        return program

    def _folded(self, declared: list[Declared]) -> Iterator[FoldedRead]:
        """Variables in memory are followed like any other memory."""
        for name, line in dict.fromkeys(
            unset_reads_in(self._debug_ptx, self.module.ptx.users_file)
        ):
            variable = last_declared(declared, name, line)
            if self.purpose.is_debug_build and not (variable and variable.symbol):
                yield FoldedRead(name, line)


def _debug_module(optimised: LoadedPtx, text: str) -> LoadedPtx:
    module = copy.copy(optimised)
    module.digest = hashlib.sha256((optimised.digest + text).encode()).hexdigest()
    with module.refusing("The module"):
        module.ptx = _DebugPtx(text, optimised.ptx)
    module.variables = _SharedVariables(module, optimised)
    weakref.finalize(optimised, module.variables.close)
    return module


class _DebugPtx(ParsedPtx):
    """Functions keep the addresses that the optimised build may have left in memory."""

    def __init__(self, text: str, optimised: ParsedPtx) -> None:
        super().__init__(text)
        self.number_functions_as([*optimised.functions])
        self._marks = {n: IN_LIBRARY for n, path in self.files if _LIBRARY_FOLDER.search(path)}


class _SharedVariables(Variables):
    """A variable that both builds declare alike is one and the same."""

    def __init__(self, debug: LoadedPtx, optimised: LoadedPtx) -> None:
        super().__init__(debug.ptx, debug.memory)
        self._both = debug.ptx, optimised.ptx
        self._optimised = optimised.variables

    def place(self, name: str) -> Placement:
        ours, theirs = (source.variable(name) for source in self._both)
        return self._optimised.place(name) if ours == theirs else super().place(name)
