"""Python code in a process of its own."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import time

INTERPRETER = [sys.executable]

_PREAMBLE = "import numpy as np\nimport gpuwidget as gw\n"
_TIMEOUT_SECONDS = 120
# Windows cannot signal one process. There a notebook's kernel interrupts itself, as this does.
_INTERRUPTING_ITSELF = """
import _thread, builtins, threading
def print(*values, **options):
    if values == ("ready",):
        threading.Timer(0.5, _thread.interrupt_main).start()
    else:
        builtins.print(*values, **options)
"""


def _heed_interrupts():
    """A shell's background job inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class ScriptRunner:
    def __init__(self, folder):
        self._path = folder / "script.py"

    def __call__(self, code, status=0, **environment):
        with self._start(code, environment) as process:
            return self._finish(process, status)

    def interrupted(self, code, **environment):
        """Press Ctrl-C each time that the script prints a line with "ready"."""
        if sys.platform == "win32":
            return self(_INTERRUPTING_ITSELF + textwrap.dedent(code), **environment)
        with self._start(code, environment) as process:
            watchdog = threading.Timer(_TIMEOUT_SECONDS, process.kill)
            watchdog.start()
            lines = []
            for line in process.stdout:
                if line.strip() == "ready":
                    # Long enough for it to be inside its wait; it has to cope either way.
                    time.sleep(0.5)
                    process.send_signal(signal.SIGINT)
                else:
                    lines.append(line)
            watchdog.cancel()
            result = self._finish(process, 0)
        result.stdout = "".join(lines)
        return result

    def _start(self, code, environment):
        self._path.write_text(_PREAMBLE + textwrap.dedent(code), "utf-8")
        return subprocess.Popen(
            [*INTERPRETER, self._path],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=None if sys.platform == "win32" else _heed_interrupts,
        )

    def _finish(self, process, status):
        try:
            stdout, stderr = process.communicate(timeout=_TIMEOUT_SECONDS)
        finally:
            process.kill()
        assert process.returncode == status, f"{stdout}\n{stderr}"
        return subprocess.CompletedProcess(process.args, status, stdout, stderr)
