"""Compile PTX for the CPU and run one grid, with every access checked.

The rest of gpuwidget imports these names and those of `gpuwidget.ptx.tracing` and
`gpuwidget.ptx.causes`, and nothing deeper.
"""

from gpuwidget.ptx.address_space import (
    DEFAULT_STACK_LIMIT,
    HOST_LIMIT,
    LOCAL_LANE_BITS,
    LOCAL_WINDOW,
    PARAMETER_WINDOW,
    SHARED_WINDOW,
    WINDOW_BITS,
    AddressSpace,
    Constant,
    private_space,
)
from gpuwidget.ptx.analysis.meetings import IN_MEMORY
from gpuwidget.ptx.cores import usable_cores
from gpuwidget.ptx.device_runtime import DEVICE_CALLS, PER_THREAD, DeviceCall, Moment
from gpuwidget.ptx.kernel import MAX_LOCAL_BYTES, Kernel, Launch
from gpuwidget.ptx.module import Module
from gpuwidget.ptx.native.ir import LANES
from gpuwidget.ptx.replay import MAX_UNASKED_BYTES, Call, Replay
from gpuwidget.ptx.running.executor import Executor, Progress
from gpuwidget.ptx.symbols import source_name
from gpuwidget.ptx.textures import FACES, AddressMode, Descriptor, Encoding, Offer

__all__ = [
    "DEFAULT_STACK_LIMIT",
    "DEVICE_CALLS",
    "FACES",
    "HOST_LIMIT",
    "IN_MEMORY",
    "LANES",
    "LOCAL_LANE_BITS",
    "LOCAL_WINDOW",
    "MAX_LOCAL_BYTES",
    "MAX_UNASKED_BYTES",
    "PARAMETER_WINDOW",
    "PER_THREAD",
    "SHARED_WINDOW",
    "WINDOW_BITS",
    "AddressMode",
    "AddressSpace",
    "Call",
    "Constant",
    "Descriptor",
    "DeviceCall",
    "Encoding",
    "Executor",
    "Kernel",
    "Launch",
    "Module",
    "Moment",
    "Offer",
    "Progress",
    "Replay",
    "private_space",
    "source_name",
    "usable_cores",
]
