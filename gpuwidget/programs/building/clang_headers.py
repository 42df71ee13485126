"""The folder of CUDA's headers for a program that Clang builds."""

from __future__ import annotations

import shutil
from pathlib import Path

from gpuwidget.compiler.clang import device
from gpuwidget.compiler.clang.stand_ins import STAND_INS
from gpuwidget.compiler.standard_headers import HOST_ONLY
from gpuwidget.libraries import own_api
from gpuwidget.libraries.api import GENERATED_CALLS, Api

_VECTORS = device.BUILT_INS.with_name("vectors.h")


def sources() -> list[Path]:
    return [*own_api.HEADERS.rglob("*.h"), GENERATED_CALLS, _VECTORS]


def write(folder: Path, api: Api) -> None:
    """Host code needs no other folder, so g++ can use it too."""
    shutil.copytree(own_api.HEADERS, folder, copy_function=shutil.copyfile)
    # The bridge answers for a launch's configuration, and only by its plain names.
    calls = (name for name in api.symbols if not name.endswith("CallConfiguration"))
    renames = (f"#pragma redefine_extname {name} {name}_ptds\n" for name in calls)
    texts = {
        # A kernel does without the host's own headers, and a program has the real ones.
        **{name: text for name, text in STAND_INS.items() if name not in HOST_ONLY.split()},
        "gpuwidget/per_thread.h": "".join(["#pragma once\n", *renames]),
        _VECTORS.relative_to(device.HEADERS).as_posix(): _VECTORS.read_text("utf-8"),
    }
    for name, text in texts.items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
