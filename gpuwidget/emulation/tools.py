"""The environment in which shell commands find our nvcc, nvidia-smi and libraries."""

from __future__ import annotations

import atexit
import contextlib
import os
import shlex
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from gpuwidget import drivers
from gpuwidget.emulation import parent
from gpuwidget.errors import CompileError
from gpuwidget.programs.building import inputs
from gpuwidget.programs.building.bridge import NUMERICAL_HEADERS, get_bridge
from gpuwidget.programs.building.folders import cached_folder
from gpuwidget.programs.building.toolchain import OWN_TOOLS_MARK, find_toolchain

_MODULES = {"nvcc": "nvcc", "nvidia-smi": "nvidia_smi"}


def environment() -> dict[str, str]:
    """The variables to set."""
    if sys.platform != "linux":
        raise CompileError(
            "A shell with nvcc and nvidia-smi needs Linux or WSL. Here, use gpuwidget run."
        )
    private = Path(tempfile.mkdtemp(prefix="gpuwidget-cuda-"))
    atexit.register(_remove, private, os.getpid())
    variables = {parent.VARIABLE: parent.serve(private), "GPUWIDGET_BACKEND": "virtual"}

    # A card's own tools and libraries always come first.
    has_card = drivers.card_is_present()
    bridge = None if has_card else _bridge()
    home = _home(bridge)
    paths: dict[str, object] = {
        "PATH": home / "bin",
        "PYTHONPATH": Path(__file__).with_name("startup"),
    }
    if bridge:
        # With the last, a program that g++ links to a real toolkit still runs with ours.
        headers = os.pathsep.join(str(bridge / each) for each in ("include", NUMERICAL_HEADERS))
        paths |= {"CPATH": headers, "LIBRARY_PATH": bridge / "lib64"}
        paths |= {"LD_RUN_PATH": bridge / "run"}
        homes = ("CUDA_HOME", "CUDA_PATH")
        if not any(map(os.environ.get, homes)):
            variables |= dict.fromkeys(homes, str(home))
    for name, folder in paths.items():
        both = str(folder), os.environ.get(name, os.defpath if name == "PATH" else "")
        variables[name] = os.pathsep.join(filter(None, both[::-1] if has_card else both))
    return variables


def toolkit() -> Path:
    """A folder that is laid out as CUDA's toolkit is, and builds for the virtual GPU."""
    return _home(_bridge())


def _bridge() -> Path | None:
    # Without a compiler, our nvcc says what to install.
    with contextlib.suppress(CompileError):
        return get_bridge(find_toolchain(None, None))
    return None


def _home(bridge: Path | None) -> Path:
    """Ninja builds again when a command changes, so the path changes only when its output would."""
    own = [inputs.digest(Path(__file__).with_name(name)) for name in ("tools.py", "nvcc.py")]
    key = sys.executable, bridge, own, inputs.recipe()
    return cached_folder(key, "bin/nvcc", partial(_fill_home, bridge))


def _fill_home(bridge: Path | None, draft: Path, final: Path) -> None:
    (tools := draft / "bin").mkdir()
    (tools / OWN_TOOLS_MARK).touch()
    for name, module in _MODULES.items():
        # -P keeps a student's random.py from standing in for Python's.
        command = shlex.join([sys.executable, "-P", "-m", f"gpuwidget.emulation.{module}"])
        (tools / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n', "utf-8")
        (tools / name).chmod(0o700)
    if bridge:
        for name in ("include", "lib64"):
            (draft / name).symlink_to(bridge / name)


def _remove(folder: Path, pid: int) -> None:
    if os.getpid() == pid:
        shutil.rmtree(folder, ignore_errors=True)
