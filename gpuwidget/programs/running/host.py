"""Answer a program's calls in its own process, and see it to its end."""

from __future__ import annotations

import ctypes
import locale
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NoReturn

from gpuwidget.drivers.c_stdout import flush_c_stdout
from gpuwidget.drivers.virtual import hide_progress
from gpuwidget.libraries import loading
from gpuwidget.libraries.code import Unit
from gpuwidget.libraries.state import Runtime
from gpuwidget.libraries.table import words_at
from gpuwidget.programs.building.bridge import api_of, library_in
from gpuwidget.programs.running import endings
from gpuwidget.programs.running.caller import ProgramCaller
from gpuwidget.programs.running.executable import Executable
from gpuwidget.programs.running.native import Native
from gpuwidget.programs.timeline import TimelineSender

_WORD_BYTES = 8
_FAILED_CHECK_STATUS = 1


class Host:
    """`timeline` is the descriptor that takes the activity log, if anyone wants it.

    `libraries` are those of a program that Clang built, which start no Python as they load.
    """

    def __init__(
        self,
        executable: Executable,
        bridge: Path,
        units: dict[bytes, Unit],
        check: bool,
        timeline: int | None,
        report_file: Path | None = None,
        libraries: Mapping[str, Path] | None = None,
    ) -> None:
        # The program gets what a new process has, not what Python has chosen.
        locale.setlocale(locale.LC_ALL, "C")
        if timeline is None and not os.isatty(2):
            # Nobody is watching, and a progress bar would only litter the program's log.
            hide_progress()
        self._path, self._pid, listing = executable.path, os.getpid(), executable.listing
        self._has_begun = False
        self._native = Native(library_in(bridge))
        self._caller = ProgramCaller(self._native, executable, units, self)
        self.runtime = self._load(bridge, {**(libraries or {})})
        self.runtime.driver.printf_listener = self._caller.hold_printed
        self._checks = None
        if check:
            # A plain run starts in half the time without the inspector.
            from gpuwidget.programs.running.checks import Checks

            self._checks = Checks(self._caller, listing, self.runtime, report_file)
        self._sender = None if timeline is None else TimelineSender(timeline)
        self._native.on_crash(self._crash, self._touch)
        self.runtime.machine.pinned.has_aliases = sys.platform != "win32"
        self.runtime.machine.pinned.catches_faults = self._native.catches_faults

    def _load(self, bridge: Path, libraries: dict[str, Path]) -> Runtime:
        self._loaded = [ctypes.CDLL(str(path)) for path in libraries.values()]
        files = [str(libraries.pop("cudart"))] if libraries else []
        runtime = loading.load(api_of(bridge), self._caller, files)
        for name, path in libraries.items():
            from gpuwidget.libraries.numerics import binding, catalogue

            binding.bind(runtime, catalogue.library_named(name), str(path))
        return runtime

    def begin(self) -> None:
        """An exit handler from before the program starts would run after Python's libraries end."""
        if not self._has_begun:
            self._has_begun = True
            self._native.on_exit(self._exit)

    def run(self, arguments: list[str]) -> NoReturn:
        """For a program that was built as a shared library."""
        self.begin()
        self._caller.refuse(
            f"The program cannot be loaded: {self._native.start(self._path, arguments)}"
        )

    def _touch(self, address: int, is_write: int) -> bool:
        # No call is in progress, so the last one's place does not apply.
        self.runtime.thread.site = None
        mistake = self.runtime.machine.host.touched(address, bool(is_write))
        if mistake:
            self._caller.at(self._caller.site(), mistake)
        return mistake is not None

    def _crash(self, number: int, code: int, address: int, at: int, size: int) -> None:
        words = [address, *words_at(at, size // _WORD_BYTES)]
        self._native.print(b"")
        endings.note_crash(self.runtime, number, code, words)
        self.end()

    def _exit(self, status: int) -> None:
        if os.getpid() == self._pid:
            endings.note_exit(self.runtime, self._caller, status, is_checked=bool(self._checks))
            self.end()
            if status == 0 and self._checks and self._checks.found_errors:
                flush_c_stdout()
                os._exit(_FAILED_CHECK_STATUS)

    def end(self) -> None:
        if self._checks:
            self._checks.report()
        if self._sender:
            self._sender.send()
