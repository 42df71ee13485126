"""One function of generated code: the kernel's own, or one that many of its instructions share."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from gpuwidget.assembly.syntax import Placed
from gpuwidget.ptx.analysis.indexing import Geometry
from gpuwidget.ptx.analysis.linear import Linear
from gpuwidget.ptx.native.ir import LANES, IrFunction, Value
from gpuwidget.ptx.native.jit import Target
from gpuwidget.ptx.native.records import WorkerView


class Frame:
    """The function's first argument is the worker."""

    def __init__(self, code: IrFunction, geometry: Geometry, target: Target, mask: Value) -> None:
        self.code, self.geometry, self.target = code, geometry, target
        self.mask = mask
        """The lanes that are running."""
        self.halted = code.label()
        """Where to go once the run must end."""
        self.worker = WorkerView(code.arguments[0])
        self.grid, self.block, self.shared = self.worker.grid, self.worker.block, self.worker.shared
        self.parameters = self.worker.parameters
        self._shared_names: dict[Hashable, str] = {}

    @property
    def lane(self) -> Value:
        return self.code.vector("i32", range(LANES))

    def variable_entry(self, variable: Placed) -> Value:
        """Where a global variable's pointer is kept, with its host address in the next word."""
        return self.grid.pointer("variables") + 16 * variable.start

    def require(self, succeeded: Value) -> None:
        self.code.branch(succeeded, onward := self.code.label(), self.halted, likely=True)
        self.code.place(onward)

    def finish(self) -> None:
        """The function gives whether the run may go on."""
        self.code.finish(self.code.constant("i1", 1))
        self.code.place(self.halted)
        self.code.finish(self.code.constant("i1", 0))

    def call_shared(
        self, key: Hashable, write: Callable[..., None], mask: Value, *operands: Value | Linear
    ) -> None:
        """Call the code that `write` makes of a frame and the operands, once for each key.

        LLVM's time grows faster than a function's length, so long, repeated code is kept apart.
        """
        shapes = [each.generalised() if isinstance(each, Linear) else None for each in operands]
        values = [
            each.values_for(shape, self.code) if shape and isinstance(each, Linear) else [each]
            for each, shape in zip(operands, shapes, strict=True)
        ]
        passed = [self.worker.address, mask, *_only_values(values)]
        types = [value.type for value in passed]
        names = self._shared_names
        name = names.setdefault((key, *shapes, *types), f"shared{len(names)}")
        if code := self.code.module.helper(name, "i1", *types):
            _, mask, *received = code.like_arguments(passed)
            frame, rest = Frame(code, self.geometry, self.target, mask), iter(received)
            frame._shared_names = names
            write(frame, *(shape.filled(rest) if shape else next(rest) for shape in shapes))
            frame.finish()
        self.require(self.code.call(name, "i1", *passed))


def _only_values(groups: Sequence[Sequence[Value | Linear]]) -> list[Value]:
    return [each for group in groups for each in group if isinstance(each, Value)]
