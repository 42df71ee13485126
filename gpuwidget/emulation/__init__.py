"""The virtual GPU as the CUDA device of this process, and of the commands that it starts."""

from __future__ import annotations

import os
import sys
import threading

from gpuwidget import drivers

_lock = threading.RLock()
_is_emulating = False


def emulate_cuda() -> bool:
    """Make the virtual GPU this process's CUDA device, unless a card works.

    Code that uses cuda-python, PyTorch, Triton or Numba then runs on it unchanged, and the panel
    and `gw.check` see its work. Shell commands find ``nvcc`` and ``nvidia-smi``. Call this before
    you import those libraries. Calling it again is harmless.

    Returns
    -------
    bool
        False if nothing was done, since a card works and the virtual back end was not asked for.

    Raises
    ------
    RuntimeError
        If NVIDIA's own libraries are loaded already, or the system is not Linux.
    """
    global _is_emulating
    with _lock:
        if not _is_emulating:
            if drivers.backend_sparing_libcuda() == "cuda":
                return False
            if sys.platform != "linux":
                raise RuntimeError(
                    "gw.emulate_cuda() works on Linux only. On Windows, use WSL; on macOS, a Linux "
                    "container."
                )
            from gpuwidget.emulation import in_process, tools

            in_process.start()
            os.environ.update(tools.environment())
            _is_emulating = True
        return True
