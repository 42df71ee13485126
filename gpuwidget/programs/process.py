"""Run a built program in a child process, so that its exit or its crash is only its own."""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuwidget import drivers
from gpuwidget.programs.building.build import Program
from gpuwidget.programs.building.toolchain import end_group
from gpuwidget.programs.chosen_launch import ChosenLaunch

_QUIET_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGPIPE")]


@dataclass(frozen=True)
class Job:
    program: Program
    path: Path
    arguments: list[str]
    check: bool
    parent: int
    devices: int | None
    memory_bytes: int | None
    timeline: int | None
    """The descriptor that takes the activity log, if anyone wants it."""
    report_file: Path | None
    """Where a check leaves its pickled report, if anyone wants it."""
    chosen: ChosenLaunch | None


@contextlib.contextmanager
def start(
    program: Program,
    arguments: Sequence[str],
    check: bool = False,
    timeline: int | None = None,
    report_file: Path | None = None,
    chosen: ChosenLaunch | None = None,
    **streams: Any,
) -> Iterator[subprocess.Popen[bytes]]:
    """The running program, which is killed on leaving the block.

    With no `streams`, it shares this process's terminal. With some, it leads a session, and all
    that it starts is killed with it.
    """
    devices = memory_bytes = None
    if drivers.backend() == "virtual":
        driver = drivers.get_driver()
        devices, memory_bytes = driver.device_count(), driver.properties(0).total_memory
    with tempfile.TemporaryDirectory(prefix="gpuwidget-") as folder:
        path = Path(folder, "program.dll" if sys.platform == "win32" else "program")
        path.write_bytes(program.binary)
        path.chmod(0o700)
        words = [f"./{program.name}", *arguments]
        timeline, passing = (None, {}) if timeline is None else _send_descriptor(timeline)
        wanted = timeline, report_file, chosen
        job = Job(program, path, words, check, os.getpid(), devices, memory_bytes, *wanted)
        path.with_name("job").write_bytes(pickle.dumps(job))
        # -P keeps a student's random.py from standing in for Python's.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gpuwidget.programs.child", path.with_name("job")],
            start_new_session=bool(streams),
            **passing | streams,
        )
        try:
            yield process
        finally:
            if streams:
                end_group(process)
            process.kill()
            process.wait()


def _send_descriptor(descriptor: int) -> tuple[int, dict[str, Any]]:
    """The number that the child finds it by, and the arguments that let it."""
    if sys.platform == "win32":
        import msvcrt

        os.set_handle_inheritable(handle := msvcrt.get_osfhandle(descriptor), True)
        inherited = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handle]})
        return handle, {"startupinfo": inherited}
    return descriptor, {"pass_fds": (descriptor,)}


def receive_descriptor(number: int) -> int:
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.open_osfhandle(number, os.O_WRONLY)
    return number


def exit_status(process: subprocess.Popen[bytes]) -> int:
    """As a shell gives it."""
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def cause_of_death(process: subprocess.Popen[bytes]) -> str | None:
    if process.returncode >= 0 or -process.returncode in _QUIET_SIGNALS:
        return None
    return f"The program was ended by a signal: {signal.strsignal(-process.returncode)}."
