"""Device code that a caller has registered or loaded. Each device loads it at first use."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuwidget.compiler.registers import cubin_in, registers_in
from gpuwidget.compiler.signature import Signature
from gpuwidget.compiler.source_lines import SourceLines
from gpuwidget.drivers.virtual import LoadedKernel, VirtualDriver, new_handle
from gpuwidget.errors import CudaError, Status

MANAGED = ".attribute(.managed)"

# A conditional node's handle points to its value.
_SET_CONDITIONAL = """
.func cudaGraphSetConditional(.param .b64 handle, .param .b32 value) {
  .reg .b64 %at;
  .reg .b32 %word;
  ld.param.b64 %at, [handle];
  ld.param.b32 %word, [value];
  st.volatile.global.b32 [%at], %word;
  ret;
}
"""


def with_device_runtime(ptx: str) -> str:
    """With the functions that a card's driver supplies as it loads the code."""
    return ptx + _SET_CONDITIONAL * ("cudaGraphSetConditional" in ptx)


@dataclass(eq=False)
class Unit:
    """A module's code, or that of one of a program's source files."""

    ptx: str
    signatures: dict[str, Signature] = field(default_factory=dict)
    source: SourceLines | None = None
    images: list[bytes] = field(default_factory=list)
    """As the caller gave them."""
    build_cubin: Callable[[], bytes] = bytes
    """For images that hold none."""

    def is_managed(self, name: str) -> bool:
        return bool(re.search(rf"{re.escape(MANAGED)} [^;=]* {re.escape(name)}\b", self.ptx))

    def count_registers(self, symbol: str) -> int | None:
        cubins = (cubin for image in self.images if (cubin := cubin_in(image)))
        counts = (
            registers_in(cubin).get(symbol)
            for cubin in [*cubins] or filter(None, [self.build_cubin()])
        )
        return next(filter(None, counts), None)


class Symbol(NamedTuple):
    unit: Unit
    name: str


class Symbols(dict[int, Symbol]):
    def __init__(self) -> None:
        self.unread: dict[int, Callable[[], Symbol]] = {}
        """Those whose binary is read when they are first asked for."""

    def __contains__(self, address: object) -> bool:
        return address in self.unread or super().__contains__(address)

    def __missing__(self, address: int) -> Symbol:
        return self.setdefault(address, self.unread[address]())


class Code:
    def __init__(self, driver: VirtualDriver) -> None:
        self.units: dict[int, Unit] = {}
        """By the handles of modules, and the addresses of fat binaries."""
        self.kernels = Symbols()
        """By the handles of functions, and the addresses of their stubs."""
        self.variables = Symbols()
        """By the addresses of their shadows on the host."""
        self._driver = driver
        self._managed: dict[int, int] = {}
        self._modules: dict[tuple[Unit, int], int] = {}
        self._functions: dict[tuple[Symbol, int], int] = {}
        self._lock = threading.RLock()

    def handle_of(self, symbol: Symbol) -> int:
        with self._lock:
            known = (handle for handle, each in self.kernels.items() if each == symbol)
            self.kernels[handle := next(known, None) or new_handle()] = symbol
            return handle

    def symbol_of(self, function: int) -> Symbol:
        """`function` is a device's handle."""
        return next(key[0] for key, each in self._functions.items() if each == function)

    def add_managed_variable(self, symbol: Symbol, home: int = 0) -> int:
        """The address at which the host finds it, which is `home` if that is given."""
        if home:
            module = self._driver.context(0).modules[self.module(symbol.unit, 0)]
            module.code.variables.homes[symbol.name] = home
        pointer, nbytes = self.place(symbol, 0)
        address = self._driver.machine.host_address(pointer, nbytes)
        if address not in self._managed:
            self._driver.machine.space.map_host(address, nbytes)
            self._managed[address] = nbytes
        return address

    def function(self, handle: int, device: int) -> tuple[int, LoadedKernel]:
        """The device's own handle, and the kernel."""
        if handle not in self.kernels:
            problem = f"{handle:#x} is not a __global__ function, or its module was unloaded."
            raise CudaError(Status.INVALID_DEVICE_FUNCTION, problem)
        symbol, context = self.kernels[handle], self._driver.context(device)
        with self._lock:
            if (symbol, device) not in self._functions:
                unit, name = symbol
                loaded = context.get_function(
                    self.module(unit, device), name, unit.signatures.get(name)
                )
                self._functions[symbol, device] = loaded
                context.functions[loaded].allow_dynamic_shared(None)
            loaded = self._functions[symbol, device]
        return loaded, context.functions[loaded]

    def variable(self, shadow: int, device: int) -> tuple[int, int]:
        """Its pointer and size."""
        if shadow in self._managed:
            return shadow, self._managed[shadow]
        if shadow not in self.variables:
            raise CudaError(
                Status.INVALID_SYMBOL,
                "The symbol is not a __device__ or __constant__ variable. Pass the variable "
                "itself: not its address, its name in quotes, or a pointer from cudaMalloc.",
            )
        return self.place(self.variables[shadow], device)

    def place(self, symbol: Symbol, device: int) -> tuple[int, int]:
        return self._driver.context(device).get_variable(
            self.module(symbol.unit, device), symbol.name
        )

    def module(self, unit: Unit, device: int) -> int:
        with self._lock:
            if (unit, device) not in self._modules:
                context = self._driver.context(device)
                module = context.load_module(with_device_runtime(unit.ptx).encode(), unit.source)
                context.modules[module].count_registers = unit.count_registers
                context.modules[module].signatures = unit.signatures
                self._modules[unit, device] = module
            return self._modules[unit, device]

    def reset(self, device: int) -> None:
        """Variables get their first values again, unless the host points at managed ones."""
        if not self._managed:
            self._unload(lambda _, on: on == device)

    def remove(self, handle: int) -> None:
        unit = self.units.pop(handle)
        self._unload(lambda each, _: each is unit)
        for key in [key for key, each in self.kernels.items() if each.unit is unit]:
            del self.kernels[key]

    def _unload(self, is_meant: Callable[[Unit, int], bool]) -> None:
        with self._lock:
            for key in [key for key in self._modules if is_meant(*key)]:
                self._driver.context(key[1]).unload_module(self._modules.pop(key))
            for symbol, device in [key for key in self._functions if is_meant(key[0].unit, key[1])]:
                del self._functions[symbol, device]
