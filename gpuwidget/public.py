"""The names of ``gpuwidget`` itself, which loads them all at the first use of any."""

from gpuwidget import cuda
from gpuwidget.cuda.device_name import Device, DeviceType, get_default_device, set_default_device
from gpuwidget.cuda.last_exception import clear_traceback
from gpuwidget.cuda.random import manual_seed_all as manual_seed
from gpuwidget.drivers import backend, configure
from gpuwidget.dtypes import (
    bfloat16,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from gpuwidget.dtypes import bool_ as bool
from gpuwidget.emulation import emulate_cuda
from gpuwidget.errors import CompileError, CudaError, KernelFault, OutOfMemoryError
from gpuwidget.inspector import check
from gpuwidget.inspector.report import Report
from gpuwidget.kernels.guest_inspection import inspect
from gpuwidget.kernels.kernel import Kernel
from gpuwidget.kernels.module import Module, compile
from gpuwidget.notebook import formatters as _formatters
from gpuwidget.tensordebug.calls import print_tensor, watch
from gpuwidget.tensordebug.capturing import capture_output
from gpuwidget.tensordebug.compare import compare
from gpuwidget.tensordebug.nonfinite import NonFinite, first_nonfinite, watched
from gpuwidget.tensordebug.recent import records
from gpuwidget.tensordebug.record import Record
from gpuwidget.tensordebug.text import LogWarning, format_tensor, parse_log, parse_tensor, read_log
from gpuwidget.tensors.creation import (
    arange,
    empty,
    empty_like,
    from_dlpack,
    full,
    full_like,
    matmul,
    ones,
    ones_like,
    rand,
    rand_like,
    randn,
    randn_like,
    tensor,
    zeros,
    zeros_like,
)
from gpuwidget.tensors.functions import abs, allclose, argmax, argmin, isfinite, isinf, isnan
from gpuwidget.tensors.tensor import Tensor

# The widgets are left out, since they need Jupyter.
__all__ = [
    "CompileError",
    "CudaError",
    "Device",
    "DeviceType",
    "Kernel",
    "KernelFault",
    "LogWarning",
    "Module",
    "NonFinite",
    "OutOfMemoryError",
    "Record",
    "Report",
    "Tensor",
    "abs",
    "allclose",
    "arange",
    "argmax",
    "argmin",
    "backend",
    "bfloat16",
    "bool",
    "capture_output",
    "check",
    "clear_traceback",
    "compare",
    "compile",
    "configure",
    "cuda",
    "empty",
    "empty_like",
    "emulate_cuda",
    "first_nonfinite",
    "float16",
    "float32",
    "float64",
    "format_tensor",
    "from_dlpack",
    "full",
    "full_like",
    "get_default_device",
    "inspect",
    "int8",
    "int16",
    "int32",
    "int64",
    "isfinite",
    "isinf",
    "isnan",
    "manual_seed",
    "matmul",
    "ones",
    "ones_like",
    "parse_log",
    "parse_tensor",
    "print_tensor",
    "rand",
    "rand_like",
    "randn",
    "randn_like",
    "read_log",
    "records",
    "set_default_device",
    "tensor",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "watch",
    "watched",
    "zeros",
    "zeros_like",
]

_formatters.register_in_running_shell()
