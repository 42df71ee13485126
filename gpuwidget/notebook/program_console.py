"""A cell as a program's terminal: output as it comes, records, a timeline and typed input."""

from __future__ import annotations

import codecs
import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from IPython.display import display

from gpuwidget.notebook.program_keyboard import Keyboard
from gpuwidget.programs import channels, process
from gpuwidget.programs.building.build import Program
from gpuwidget.programs.building.toolchain import end_group
from gpuwidget.programs.chosen_launch import ChosenLaunch
from gpuwidget.programs.timeline import TimelineReceiver
from gpuwidget.tensordebug import intake
from gpuwidget.tensordebug.record import Record
from gpuwidget.tensordebug.text import LogReader

MAX_CHARACTERS = 1_000_000

_IDLE_SECONDS = 0.05


def run_in_cell(
    program: Program,
    arguments: Sequence[str],
    check: bool,
    standard_input: IO[bytes] | None,
    chosen: ChosenLaunch | None,
) -> tuple[subprocess.Popen[bytes], bytes]:
    """Returns the ended process and what was typed. With no input given, the user is asked."""
    output, timeline = _Output(), TimelineReceiver()
    with contextlib.ExitStack() as ours:
        report_file = ours.enter_context(_showing_report()) if check else None
        with contextlib.ExitStack() as theirs:
            # C buffers its output unless that is a terminal.
            pairs = [channels.open_terminal(), channels.open_pipe(), channels.open_pipe()]
            for near, far in pairs:
                ours.callback(os.close, near)
                theirs.callback(os.close, far)
            (terminal, console), (errors, stderr), (activity, sender) = pairs
            device = channels.device_of(console)
            typing = subprocess.DEVNULL if device is None else console
            streams = {"stdin": standard_input or typing, "stdout": console, "stderr": stderr}
            starting = process.start(
                program, arguments, check, sender, report_file, chosen, **streams
            )
            child = ours.enter_context(starting)
        ours.callback(output.finish)
        readers: dict[int, Callable[[bytes], None]] = {
            terminal: output.take_output,
            errors: output.take_errors,
            activity: timeline.feed,
        }
        keyboard = ours.enter_context(contextlib.closing(Keyboard(terminal, device, child.pid)))
        while child.poll() is None:
            is_typing = keyboard.type_ahead()
            if not _relay(readers, 0 if is_typing else _IDLE_SECONDS) and not is_typing:
                sys.stdout.flush()
                if standard_input is None:
                    keyboard.serve()
        end_group(child)
        while _relay(readers, 0):
            pass
    return child, bytes(keyboard.typed)


@contextlib.contextmanager
def _showing_report() -> Iterator[Path]:
    """The file for a check's report. A program that is killed leaves none, or half of one."""
    with tempfile.TemporaryDirectory(prefix="gpuwidget-") as folder:
        yield (path := Path(folder, "report"))
        try:
            report = pickle.loads(path.read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return
    if report.kernels or report.hazards:
        display(report)  # type: ignore[no-untyped-call, unused-ignore]


def _relay(readers: dict[int, Callable[[bytes], None]], patience: float) -> bool:
    """Hand on what is there to read, in the order of `readers`. False if there was nothing."""
    if not channels.wait_for_output(readers, patience):
        return False
    for descriptor, reader in list(readers.items()):
        if (data := channels.read_output(descriptor)) is None:
            continue
        if data:
            reader(data)
        else:
            del readers[descriptor]
    return True


class _Output:
    def __init__(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")
        self._output, self._errors = decoder("replace"), decoder("replace")
        self._records = LogReader(self._complain)
        self._characters = {"stdout": 0, "stderr": 0}

    def take_output(self, data: bytes) -> None:
        text = self._output.decode(data)
        self._show("stdout", text)
        self._keep(self._records.feed(text))

    def take_errors(self, data: bytes) -> None:
        sys.stdout.flush()
        self._show("stderr", self._errors.decode(data))
        sys.stderr.flush()

    def finish(self) -> None:
        self._keep(self._records.finish())
        sys.stdout.flush()
        if left_out := sum(max(count - MAX_CHARACTERS, 0) for count in self._characters.values()):
            print(f"gpuwidget: {left_out:,} more characters were left out.", file=sys.stderr)

    def _show(self, stream: str, text: str) -> None:
        room = MAX_CHARACTERS - self._characters[stream]
        self._characters[stream] += len(text)
        if room > 0:
            getattr(sys, stream).write(text[:room])
        if 0 <= room < len(text):
            sys.stdout.flush()
            print(
                f"\ngpuwidget: The output is cut here, since a cell shows {MAX_CHARACTERS:,} "
                "characters at most. The program runs on until it ends or is interrupted. To keep "
                "all, redirect `gpuwidget run` to a file.",
                file=sys.stderr,
                flush=True,
            )

    def _keep(self, records: list[Record]) -> None:
        for record in records:
            intake.add_parsed(replace(record, time=time.time()))

    def _complain(self, message: str, skipped: bool) -> None:
        self._show("stderr", f"gpuwidget: in the program's [TensorDebug] text, {message}\n")
