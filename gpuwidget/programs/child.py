"""The start of a program's own process: ``python -m gpuwidget.programs.child JOB``."""

from __future__ import annotations

import ctypes
import os
import pickle
import signal
import sys
import threading
import time
from pathlib import Path

from gpuwidget import drivers
from gpuwidget.programs.process import Job, receive_descriptor
from gpuwidget.programs.running.executable import Executable
from gpuwidget.programs.running.host import Host

_PR_SET_PDEATHSIG = 1
_PARENT_POLL_SECONDS = 0.5


def main(job: Job) -> None:
    # Even a notebook's kernel that is killed leaves no program behind.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != job.parent:
            return
    else:
        threading.Thread(target=_end_with, args=[job.parent], daemon=True).start()
    # The program gets what a new process has, not what Python has chosen.
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGPIPE", "SIGXFSZ"):
            signal.signal(number, signal.SIG_DFL)
    if job.program.bridge is None:
        os.environ["GPUWIDGET_TIMELINE"] = str(-1 if job.timeline is None else job.timeline)
        os.execv(job.path, job.arguments)

    drivers.configure("virtual", job.devices, job.memory_bytes)
    program = job.program
    host = Host(
        Executable(job.path, program.listing, program.objects),
        job.program.bridge,
        program.units,
        job.check,
        None if job.timeline is None else receive_descriptor(job.timeline),
        job.report_file,
        program.libraries,
    )
    if job.chosen:
        host.runtime.machine.before_kernel = job.chosen.catcher()
    host.run(job.arguments)


def _end_with(parent: int) -> None:
    if sys.platform == "win32":
        import _winapi

        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, parent)
        _winapi.WaitForSingleObject(handle, _winapi.INFINITE)
    else:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main(pickle.loads(Path(sys.argv[1]).read_bytes()))
