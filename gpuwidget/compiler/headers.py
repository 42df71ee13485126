"""Where the headers that kernels include are."""

from __future__ import annotations

import functools
import hashlib
import itertools
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from gpuwidget.compiler import nvrtc

OWN_FOLDER = Path(__file__).with_name("include")
PRELUDE = str(OWN_FOLDER / "gpuwidget" / "prelude.h")

# For each of NVIDIA's header wheels, a file whose folder belongs on the include path.
_LANDMARKS = {"runtime": "cuda_fp16.h", "cccl": "cub/cub.cuh", "crt": "crt/mma.h"}
_CUDA_12_WHEELS = {"runtime": "runtime-cu12", "cccl": "cccl-cu12", "crt": "nvcc-cu12"}


@functools.cache
def own_identity() -> str:
    """Changes with the headers and the code of this package."""
    digest = hashlib.sha256()
    for file in sorted(OWN_FOLDER.parent.rglob("*")):
        if file.suffix != ".pyc" and file.is_file():
            digest.update(file.read_bytes())
    return digest.hexdigest()


@functools.cache
def include_directories() -> dict[Path, str]:
    """Each folder of CUDA headers that suits the loaded NVRTC, with the version that it holds."""
    directories: dict[Path, str] = {}
    for component, landmark in _LANDMARKS.items():
        # PyTorch for CUDA 12 brings only the runtime's headers. CUDA 13's others work with them.
        wheels = [_CUDA_12_WHEELS[component]] if nvrtc.version()[0] == 12 else []
        names = (f"nvidia-cuda-{wheel}" for wheel in (*wheels, component))
        found = (place for name in names for place in folders_in_wheel(name, landmark))
        directories.update(itertools.islice(found, 1))
    return directories or _toolkit_directories()


def folders_in_wheel(wheel: str, landmark: str) -> Iterator[tuple[Path, str]]:
    """Each that holds that file, with the wheel's version."""
    for distribution in metadata.distributions(name=wheel):
        # Not `distribution.files`, which takes longer than a cached kernel's whole launch.
        for line in (distribution.read_text("RECORD") or "").splitlines():
            folder, found, _ = line.partition(f"/{landmark},")
            if found:
                yield Path(str(distribution.locate_file(folder))), distribution.version


def _toolkit_directories() -> dict[Path, str]:
    from cuda.pathfinder import find_nvidia_header_directory

    found = (find_nvidia_header_directory(library) for library in ("cudart", "cccl"))
    return {Path(directory): "toolkit" for directory in found if directory}
