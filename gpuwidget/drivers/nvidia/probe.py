"""Whether a card can be used, and if not, why and what to do about it."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from gpuwidget.compiler import nvrtc
from gpuwidget.compiler.choice import chosen_compiler
from gpuwidget.compiler.clang.device import OLDEST_CUDA
from gpuwidget.compiler.toolchain import Toolchain
from gpuwidget.compiler.toolchains import chosen_toolchain
from gpuwidget.drivers.contract import VIRTUAL_NAME
from gpuwidget.errors import CompileError, CudaError, Status

_STUB_LIBRARY = 34
_NAME_BYTES = 256
_CARD_NODE = Path("/dev/nvidiactl")
_WSL_DRIVER = Path("/usr/lib/wsl/lib/libcuda.so.1")
_USE_CUDA_12 = "install gpuwidget with its cu12 extra (`pip install '.[cu12]'` in its folder)"


class CardUnusable(CudaError):
    card_present = True


class NoCard(CardUnusable):
    card_present = False


def card_is_present() -> bool:
    """Whether the system shows one, working or not. Only Linux and WSL tell without a driver."""
    return sys.platform != "linux" or _CARD_NODE.exists() or _WSL_DRIVER.exists()


def start_driver() -> tuple[int, int]:
    """Initialise CUDA and return the driver's version, or raise `CardUnusable`."""
    try:
        from gpuwidget.drivers.nvidia.calls import check, cuda
    except ImportError as cause:
        raise _without_driver(
            f"cuda-python's bindings did not load ({cause}). On Linux or Windows, "
            "`pip install cuda-bindings`."
        ) from cause
    try:
        version = check(cuda.cuDriverGetVersion())
        check(cuda.cuInit(0))
        if check(cuda.cuDeviceGetCount()) == 0:
            raise CudaError(Status.NO_DEVICE)
        if check(cuda.cuDeviceGetName(_NAME_BYTES, 0)).startswith(VIRTUAL_NAME.encode()):
            raise NoCard(Status.NO_DEVICE, "The libcuda that is loaded is the virtual GPU's own.")
    except NoCard:
        raise
    except CudaError as refusal:
        raise _explain_refusal(refusal) from refusal
    except RuntimeError as cause:
        raise _without_driver(
            "NVIDIA's driver (libcuda) was not found. If this machine has a card, install its "
            "driver; in a container, start it with `--gpus all`."
        ) from cause
    driver_version = version // 1000, version % 1000 // 10
    _check_compiler(driver_version)
    return driver_version


def choose_architecture(name: str, capability: int, toolchain: Toolchain) -> str:
    """A CUBIN runs on later cards of its own major version; newer cards need PTX."""
    supported = toolchain.architectures()
    if capability < min(supported):
        raise CardUnusable(
            Status.NOT_SUPPORTED,
            f"{name} is sm_{capability}, and {toolchain.describe()} starts at sm_{min(supported)}. "
            f"For cards from sm_50 on, {_USE_CUDA_12}; or hide it with CUDA_VISIBLE_DEVICES.",
        )
    # Only X.0 is safe for a minor version that NVRTC lacks: those between may be for Tegra.
    for candidate in (capability, capability // 10 * 10):
        if candidate in supported:
            return f"sm_{candidate}"
    nearest = max(candidate for candidate in supported if candidate < capability)
    return f"compute_{nearest}" if toolchain.makes_cubins else f"sm_{nearest}"


def _without_driver(detail: str) -> CardUnusable:
    return (CardUnusable if _CARD_NODE.exists() else NoCard)(Status.NO_DEVICE, detail)


def _explain_refusal(refusal: CudaError) -> CardUnusable:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if refusal.code in (Status.NO_DEVICE, Status.INVALID_DEVICE) and visible is not None:
        return CardUnusable(
            refusal.code,
            f"CUDA_VISIBLE_DEVICES is {visible!r}, which leaves no card visible. Unset it, or "
            "name a card such as '0', and restart Python.",
        )
    if refusal.code == Status.NO_DEVICE:
        return NoCard(refusal.code, "NVIDIA's driver sees no card. Check it with `nvidia-smi`.")
    if refusal.code == Status.NOT_INITIALIZED:
        return CardUnusable(
            refusal.code,
            "NVIDIA's driver did not start, as happens in a process that was forked after its "
            "parent had used CUDA. Start workers with multiprocessing.get_context('spawn').",
        )
    if refusal.code == _STUB_LIBRARY:
        return _without_driver(
            "The libcuda that loaded is the toolkit's stub. Take its folder off LD_LIBRARY_PATH."
        )
    return CardUnusable(
        refusal.code,
        f"NVIDIA's driver did not start: {refusal.text} (error {refusal.code}). Check it with "
        "`nvidia-smi`; after a driver update, restart the machine.",
        refusal.text,
    )


def _check_compiler(driver_version: tuple[int, int]) -> None:
    is_nvrtc = chosen_compiler() == "nvrtc"
    try:
        name = chosen_toolchain().describe()
        needed = nvrtc.version()[0] if is_nvrtc else OLDEST_CUDA
    except CompileError as cause:
        raise CardUnusable(Status.NOT_SUPPORTED, str(cause)) from cause
    if driver_version[0] < needed:
        other_way = f", or {_USE_CUDA_12}" if driver_version[0] == 12 else ""
        raise CardUnusable(
            Status.INSUFFICIENT_DRIVER,
            "The driver supports CUDA {}.{}, ".format(*driver_version)
            + f"but the compiler is {name}. Update the driver to one for CUDA {needed}{other_way}.",
        )
