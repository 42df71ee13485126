"""The virtual GPU. The names here are all that the rest of the package may use of it."""

from gpuwidget.drivers.virtual.checked_host_access import CheckedHostAccess
from gpuwidget.drivers.virtual.children import Child, descendants
from gpuwidget.drivers.virtual.context import VirtualContext
from gpuwidget.drivers.virtual.device_runtime import children_of
from gpuwidget.drivers.virtual.driver import VirtualDriver, serve_alone
from gpuwidget.drivers.virtual.functions import DEFAULT_PENDING_LIMIT
from gpuwidget.drivers.virtual.graph import Conditional, Executable, Graph, Node
from gpuwidget.drivers.virtual.handles import Handles, new_handle
from gpuwidget.drivers.virtual.machine import Machine
from gpuwidget.drivers.virtual.modules import LoadedKernel
from gpuwidget.drivers.virtual.progress import ProgressBar, hide_progress
from gpuwidget.drivers.virtual.reservations import GRANULE_BYTES, Backing, Reservation, can_reserve
from gpuwidget.drivers.virtual.stream import VirtualStream
from gpuwidget.drivers.virtual.unset import Blank
from gpuwidget.drivers.virtual.work import (
    Copy,
    EventRecord,
    Extent,
    Fill,
    HostCall,
    KernelLaunch,
    LibraryKernel,
    Lifetime,
    Operand,
    Region,
    Work,
)
from gpuwidget.drivers.virtual.work_queue import Past, Position, join

__all__ = [
    "DEFAULT_PENDING_LIMIT",
    "GRANULE_BYTES",
    "Backing",
    "Blank",
    "CheckedHostAccess",
    "Child",
    "Conditional",
    "Copy",
    "EventRecord",
    "Executable",
    "Extent",
    "Fill",
    "Graph",
    "Handles",
    "HostCall",
    "KernelLaunch",
    "LibraryKernel",
    "Lifetime",
    "LoadedKernel",
    "Machine",
    "Node",
    "Operand",
    "Past",
    "Position",
    "ProgressBar",
    "Region",
    "Reservation",
    "VirtualContext",
    "VirtualDriver",
    "VirtualStream",
    "Work",
    "can_reserve",
    "children_of",
    "descendants",
    "hide_progress",
    "join",
    "new_handle",
    "serve_alone",
]
