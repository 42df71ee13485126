"""What generated code must do differently on each operating system."""

from __future__ import annotations

import enum

from gpuwidget.ptx.native.ir import IrFunction, IrModule

_CLOCK_MONOTONIC_RAW = 4  # On Linux and on macOS.
_NANOSECONDS = 10**9


class System(enum.Enum):
    LINUX = enum.auto()
    MACOS = enum.auto()
    WINDOWS = enum.auto()

    @classmethod
    def of(cls, triple: str) -> System:
        return cls.WINDOWS if "windows" in triple else cls.MACOS if "apple" in triple else cls.LINUX

    @property
    def function_attributes(self) -> str:
        """A large frame must touch its pages in order, so as not to jump over the stack's guard.

        For Windows LLVM calls ``__chkstk`` unasked, and would take this word for its name.
        """
        probes = "" if self is System.WINDOWS else '"probe-stack"="inline-asm"'
        return f"nounwind noinline {probes}"


def define_clock(module: IrModule, system: System) -> None:
    code = IrFunction(module, "nanoseconds", "i64")
    first = code.allocate("[2 x i64]")
    second = first + 8
    if system is System.WINDOWS:
        code.call("QueryPerformanceCounter", "i32", first)
        code.call("QueryPerformanceFrequency", "i32", second)
        ticks, rate = first.load("i64"), second.load("i64")
        code.finish(ticks // rate * _NANOSECONDS + ticks % rate * _NANOSECONDS // rate)
    else:
        code.call("clock_gettime", "i32", code.constant("i32", _CLOCK_MONOTONIC_RAW), first)
        code.finish(first.load("i64") * _NANOSECONDS + second.load("i64"))
