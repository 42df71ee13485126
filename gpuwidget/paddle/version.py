"""The release of Paddle whose spellings these are, and the CUDA in use.

`full_version` is that release, and `major`, `minor` and `patch` are its parts, all as strings.
`hip` is None.
"""

from gpuwidget import drivers

__all__ = ["cuda", "full_version", "hip", "major", "minor", "patch"]

major, minor, patch = "3", "3", "0"
full_version = f"{major}.{minor}.{patch}"
hip = None


def cuda() -> str:
    """Return the newest CUDA that the driver supports, such as ``"13.0"``."""
    return ".".join(map(str, drivers.get_driver().version()))
