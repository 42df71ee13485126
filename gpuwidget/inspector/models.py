"""How a kernel would sit on a real GPU. These are models from published figures, not timings."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from gpuwidget.compiler.multiprocessors import A100, H100, T4, Multiprocessor, blocks_by

_WARP = 32


@dataclass(frozen=True)
class Gpu:
    name: str
    multiprocessor: Multiprocessor
    gigabytes_per_second: float
    teraflops: Mapping[str, float]


# Dense TFLOP/s of the T4, A100 and H100, from NVIDIA's data sheets and architecture whitepapers.
_TERAFLOPS: dict[str, tuple[float | None, ...]] = {
    "float64": (0.25, 9.7, 34),
    "float32": (8.1, 19.5, 67),
    "float16": (16.2, 78, 134),
    # For a T4, cuda_bf16.h computes in float32.
    "bfloat16": (8.1, 39, 134),
    "float64 tensor": (None, 19.5, 67),
    "tf32 tensor": (None, 156, 495),
    "float16 tensor": (65, 312, 989),
    "bfloat16 tensor": (None, 312, 989),
}


def _peaks(column: int) -> dict[str, float]:
    return {unit: peak for unit, row in _TERAFLOPS.items() if (peak := row[column])}


# The A100 is the 40 GB one, and the H100 the SXM one.
GPUS = {
    gpu.name: gpu
    for gpu in (
        Gpu("T4", T4, 320, _peaks(0)),
        Gpu("A100", A100, 1555, _peaks(1)),
        Gpu("H100", H100, 3350, _peaks(2)),
    )
}


@dataclass(frozen=True)
class Occupancy:
    """How much of one multiprocessor a launch can fill. It is modelled, and not measured.

    Attributes
    ----------
    gpu : str
        The GPU's name.
    limits : dict
        How many blocks would fit by each of ``warps``, ``blocks``, ``registers`` and ``shared
        memory`` alone.
    warps_per_block : int
        The warps in one of the launch's blocks.
    max_warps : int
        The most warps that a multiprocessor holds.
    registers : int or None
        For each thread, from NVIDIA's assembler. None if the kernel does not build for this GPU, or
        is built by Clang, which has no assembler.
    shared_bytes : int
        The shared memory of a block.
    """

    gpu: str
    limits: Mapping[str, int]
    warps_per_block: int
    max_warps: int
    registers: int | None
    shared_bytes: int

    @property
    def limiter(self) -> str:
        """The key of `limits` that lets the fewest blocks fit."""
        return min(self.limits, key=self.limits.__getitem__)

    @property
    def blocks(self) -> int:
        """How many blocks a multiprocessor holds at once."""
        return self.limits[self.limiter]

    @property
    def warps(self) -> int:
        """How many warps those blocks have."""
        return self.blocks * self.warps_per_block

    @property
    def fraction(self) -> float:
        """The occupancy, which is `warps` as a share of `max_warps`, from 0 to 1."""
        return self.warps / self.max_warps

    def __str__(self) -> str:
        return (
            f"{self.fraction:.0%} occupancy on the {self.gpu} (modelled): {self.warps} of "
            f"{self.max_warps} warps, limited by {self.limiter}"
            + ", if it has registers enough"
            * (self.registers is None)
        )


@dataclass(frozen=True)
class Roofline:
    """The most that a launch could achieve if no cache helped. It is modelled, and not measured.

    Attributes
    ----------
    gpu : str
        The GPU's name.
    intensity : float
        The flops for each byte of the sectors that were requested.
    peak_flops_per_second : float
        The GPU's peak for the kernel's own mix of precisions.
    bytes_per_second : float
        The GPU's memory bandwidth.
    lacks : tuple of str
        The units that the kernel uses and this GPU does not have. With any, the peak is zero.
    """

    gpu: str
    intensity: float
    peak_flops_per_second: float
    bytes_per_second: float
    lacks: tuple[str, ...] = ()

    @property
    def ridge(self) -> float:
        """The intensity at which memory stops being the limit."""
        return self.peak_flops_per_second / self.bytes_per_second

    @property
    def bound(self) -> str:
        """What limits the launch. It is ``"memory"`` below the ridge, or else ``"compute"``."""
        return "memory" if self.intensity < self.ridge else "compute"

    @property
    def flops_per_second(self) -> float:
        """The most that the launch could reach at its intensity."""
        return min(self.intensity, self.ridge) * self.bytes_per_second

    def __str__(self) -> str:
        if self.lacks:
            return f"cannot run on the {self.gpu}, which has no {' or '.join(self.lacks)} cores"
        return (
            f"{self.bound}-bound on the {self.gpu} (modelled): {self.intensity:.3g} flops a byte, "
            f"at most {self.flops_per_second / 1e12:.3g} TFLOP/s"
        )


def find_gpu(name: str) -> Gpu:
    if str(name).upper() not in GPUS:
        raise ValueError(f"There is no model of {name!r}. Choose from {', '.join(GPUS)}.")
    return GPUS[name.upper()]


def occupancy(gpu: Gpu, threads: int, registers: int | None, shared_bytes: int) -> Occupancy:
    unit, warps = gpu.multiprocessor, -(-threads // _WARP)
    limits = blocks_by(unit, threads, registers, shared_bytes)
    return Occupancy(gpu.name, limits, warps, unit.max_warps, registers, shared_bytes)


def roofline(gpu: Gpu, flops: Mapping[str, int], nbytes: int) -> Roofline:
    total = sum(flops.values())
    intensity = total / nbytes if nbytes else float("inf") if total else 0.0
    bandwidth = gpu.gigabytes_per_second * 1e9
    if lacks := tuple(sorted(flops.keys() - gpu.teraflops.keys())):
        return Roofline(gpu.name, intensity, 0.0, bandwidth, lacks)
    seconds = sum(count / gpu.teraflops[unit] for unit, count in flops.items())
    peak = total / seconds if total else gpu.teraflops["float32"]
    return Roofline(gpu.name, intensity, peak * 1e12, bandwidth)
