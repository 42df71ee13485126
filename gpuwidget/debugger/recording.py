"""What `kernel.debug` gives."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpuwidget.debugger.arrays import Array
from gpuwidget.debugger.contents import Contents
from gpuwidget.debugger.steps import Step, Steps, Write
from gpuwidget.debugger.variables import visits_of
from gpuwidget.drivers.contract import Dim3
from gpuwidget.dtypes import DType
from gpuwidget.inspector.naming import spell_index
from gpuwidget.inspector.plurals import plural

Masked: TypeAlias = np.ma.MaskedArray[Any, Any]
Index: TypeAlias = int | Sequence[int]

MAX_ANSWER_BYTES = 512 * 2**20
_CHUNK_BYTES = 2**20


class Opening(NamedTuple):
    """Where the widget starts, and why."""

    step: int = 0
    thread: int = 0
    reason: str = ""
    offset: int = -1
    """Of an element to show."""


@dataclass(repr=False, eq=False)
class Recording:
    """One block of a launch at every step, as `Kernel.debug` gives it.

    A step is some lanes of one warp running one statement. In a notebook a recording shows itself
    as a debugger.

    Attributes
    ----------
    name : str
        The kernel's name.
    grid_shape : tuple of int
        The launch's blocks along x, y and z.
    block_shape : tuple of int
        The threads of a block along x, y and z.
    block : int
        Which block it is, counted with x changing fastest. Threads are counted so too.
    is_cut : bool
        Whether it stops before the block ended, at the limit on its length.
    notes : list of str
        What it leaves out, and what went wrong in the block.
    output : str
        What the block printed.

    Examples
    --------
    >>> module = gw.compile('''__global__ void squares(int* out) {
    ...     int t = threadIdx.x;
    ...     out[t] = t * t;
    ... }''')
    >>> run = module.squares.debug[1, 4](gw.empty(4, dtype="int32"))
    >>> run.values("t", line=3).tolist()
    [[0, 1, 2, 3]]
    >>> run.array("out").tolist()
    [0, 1, 4, 9]
    >>> write = run.writer("out", 2)
    >>> write.line, write.thread
    (3, 2)
    """

    name: str
    grid_shape: Dim3
    block_shape: Dim3
    block: int
    is_cut: bool
    notes: list[str]
    output: str
    _contents: Contents
    _record_block: Callable[[Index], Recording]
    _opening: Opening = field(default_factory=Opening)

    @property
    def steps(self) -> Sequence[Step]:
        """The steps as they ran. A warp runs until it must wait, and then the next does."""
        contents = self._contents
        statements = contents.marks.statements
        lines = [contents.source.locate(each.lines.start)[1] for each in statements]
        return Steps(contents.timeline, statements, lines)

    def values(self, name: str, line: int, file: str | None = None) -> Masked:
        """Return a variable just after each thread's first, second and later run of a line.

        Parameters
        ----------
        name : str
            A variable that is in scope on the line.
        line : int
            Counted from 1.
        file : str, optional
            A header, or another of a program's files. By default it is the kernel's own.

        Returns
        -------
        numpy.ma.MaskedArray
            The shape is (visits, threads), followed by the variable's own if it is an array. A
            struct gives a structured array, and a pointer its address. A value is masked where the
            thread did not get there that often, or had not set the variable.

        Raises
        ------
        KeyError
            If the line has no such variable.
        ValueError
            If there is no such file, the line holds no statement, or the answer would take more
            than 512 MiB.
        """
        contents, count = self._contents, math.prod(self.block_shape)
        if not (isinstance(name, str) and isinstance(line, int | np.integer)):
            raise TypeError(
                f"values was given {name!r} and {line!r}. It takes a variable's name and then a "
                "line's number, as in values('i', 5)."
            )
        number = self._number_of(line, file)
        self._check_name(name, line, number)
        threads, ends, variables = visits_of(contents.timeline, contents.marks, number, name)
        ranks = np.arange(threads.size) - np.searchsorted(threads, threads)
        callers, bindings = contents.timeline.caller[ends], contents.bindings
        named = [
            (at, each)
            for at, each in enumerate(bindings.instances)
            if contents.marks.variables[each.variable].name == name
        ]
        parts = [
            (at, self._layout_of(at), rows)
            for at, each in named
            if (
                rows := np.flatnonzero((variables == each.variable) & (callers == each.caller))
            ).size
        ]
        layouts = [part[1] for part in parts] or [self._layout_of(at) for at, _ in named[:1]]
        values = _all_masked((ranks.max(initial=-1) + 1, count), _common(name, layouts))
        for instance, layout, rows in parts:
            offsets, since = bindings.find(np.full(rows.size, instance), threads[rows], ends[rows])
            rows, offsets, since = (each[offsets >= 0] for each in (rows, offsets, since))
            values[ranks[rows], threads[rows]] = self._read(offsets, layout, ends[rows], since)
        return values

    def array(self, name: str, step: int = -1) -> Masked:
        """Return an array as it was just after a step.

        Parameters
        ----------
        name : str
            A pointer parameter, or a shared or ``__device__`` variable. If several are called
            ``tile``, the later ones are ``tile#2`` and so on.
        step : int
            An index into `steps`. By default it is the last.

        Returns
        -------
        numpy.ma.MaskedArray
            What nothing has set is masked.

        Raises
        ------
        KeyError
            If there is no such array.
        IndexError
            If there is no such step.
        """
        found, last = self._array_named(name), self.steps[step].number
        offsets = found.offset + np.arange(math.prod(found.shape)) * found.element.itemsize
        steps = np.full(offsets.size, last)
        return self._read(offsets, found.element, steps, steps * 0).reshape(found.shape)

    def writer(self, array: str, index: Index = 0) -> Write | None:
        """Find the block's last step that wrote an element.

        Parameters
        ----------
        array : str
            A name as for the method `array`.
        index : int or tuple of int
            A number for each axis, or one number that counts through them all.

        Returns
        -------
        Write or None
            The step and its thread, or None if the block never wrote the element.

        Raises
        ------
        KeyError
            If there is no such array.
        IndexError
            If it has no such element.
        """
        found = self._array_named(array)
        indices = indices_in(index, "index", "a number, or one for each axis")
        shape = found.shape if len(indices) > 1 else (math.prod(found.shape),)
        if len(indices) != len(shape) or not all(
            -size <= at < size for at, size in zip(indices, shape, strict=True)
        ):
            raise IndexError(f"{array} has the shape {found.shape}, and so no element {index}.")
        size = found.element.itemsize
        flat = int(np.ravel_multi_index(indices, shape, mode="wrap"))
        write = self._contents.memory.last_write(found.offset + flat * size, size)
        return write and Write(**vars(self.steps[write[0]]), thread=write[1])

    def of_block(self, block: Index) -> Recording:
        """Record another block of the same launch, from the same starting memory.

        Parameters
        ----------
        block : int or tuple of int
            Its ``(x, y)`` or ``(x, y, z)``, or one number that counts along x first.

        Raises
        ------
        ValueError
            If the grid has no such block.
        """
        return self._record_block(block)

    def export_html(self, path: str | os.PathLike[str]) -> None:
        """Write the debugger to `path` as one interactive page that needs no Python or network."""
        # The widget is a layer above, and needs Jupyter.
        import_module("gpuwidget.notebook.debugger.widget").export_recording(self, path)

    def __repr__(self) -> str:
        block, steps = spell_index(self.block, self.grid_shape), plural(len(self.steps), "step")
        lines = [f"Recording of {self.name}, block {block}: {steps}", self._opening.reason]
        return "\n  ".join(filter(None, [*lines, *(f"note: {note}" for note in self.notes)]))

    def _number_of(self, line: int, file: str | None) -> int:
        files, contents = self._contents.source.files, self._contents
        names = [name for name, _ in files]
        if file is None:
            file = self.steps[0].file if len(contents.timeline) else names[0]
        if file not in names:
            raise ValueError(f"There is no file {file!r}. Use one of {', '.join(names)}.")
        return sum(len(lines) for _, lines in files[: names.index(file)]) + int(line)

    def _check_name(self, name: str, line: int, number: int) -> None:
        marks = self._contents.marks
        statements = marks.on_line(number)
        if not statements:
            text = self._contents.source.quote(number)
            raise ValueError(f"Line {line} holds no statement of a device function.{text}")
        known = dict.fromkeys(each for at in statements for each in marks.names_at(at))
        if name not in known:
            raise KeyError(f"Line {line} has no variable {name!r}. It has: {', '.join(known)}.")

    def _layout_of(self, instance: int) -> DType:
        """Dynamic shared memory has the length that the launch gave it."""
        memory, bindings = self._contents.memory, self._contents.bindings
        kind, offset = bindings.instances[instance].type, bindings.first_offset(instance)
        if not kind.is_open or offset < memory.local_end:
            return kind.layout
        end = next(end for zone in memory.zones if (end := zone.offset + zone.nbytes) > offset)
        rows = max((end - offset) // kind.layout.itemsize, 1)
        return np.dtype((kind.layout.base, (rows, *kind.layout.shape)))

    def _array_named(self, name: str) -> Array:
        arrays = self._contents.arrays
        if found := [each for each in arrays if each.name == name]:
            return found[0]
        raise KeyError(
            f"There is no array {name!r}. There are: {', '.join(a.name for a in arrays)}."
        )

    def _read(
        self,
        offsets: NDArray[np.int64],
        layout: DType,
        steps: NDArray[np.int64],
        since: NDArray[np.int64],
    ) -> Masked:
        size, values = layout.itemsize, _all_masked((offsets.size,), layout)
        for start in range(0, offsets.size, chunk := max(_CHUNK_BYTES // size, 1)):
            part = slice(start, start + chunk)
            data, is_set = self._contents.memory.read(offsets[part], size, steps[part], since[part])
            values.data[part] = np.frombuffer(data, layout)
            _mask_unset(np.ma.getmaskarray(values)[part], is_set, layout)
        return values


def indices_in(index: Index, name: str, wanted: str) -> list[int]:
    try:
        return [*map(operator.index, np.atleast_1d(index))]
    except (TypeError, ValueError):
        raise TypeError(f"{name} is {index!r}. Give {wanted}.") from None


def _all_masked(shape: tuple[int, ...], layout: DType) -> Masked:
    if (nbytes := math.prod(shape) * layout.itemsize) > MAX_ANSWER_BYTES:
        raise ValueError(
            f"The answer would take {nbytes >> 20:,} MiB, and the limit is "
            f"{MAX_ANSWER_BYTES >> 20}. Record a smaller launch, or ask for a shared array at one "
            "step with array(name, step)."
        )
    # NumPy's own value for filling overflows a float16.
    fill: Any = np.zeros((), layout.base)
    with np.errstate(over="ignore"):
        return np.ma.MaskedArray(np.zeros(shape, layout), True, fill_value=fill)


def _mask_unset(mask: NDArray[Any], is_set: NDArray[np.bool_], layout: DType) -> None:
    """Each member by its own bytes, since nothing sets a struct's padding."""
    element = layout.base
    is_set = is_set.reshape(*mask.shape, element.itemsize)
    for name, (member, start, *_) in (element.fields or {}).items():
        _mask_unset(mask[name], is_set[..., start : start + member.itemsize], member)
    if not element.fields:
        mask[...] = ~is_set.all(-1)


def _common(name: str, layouts: list[DType]) -> DType:
    """A template's instances may give one variable several types."""
    if len({*layouts}) < 2:
        return layouts[0] if layouts else np.dtype(float)
    if any(each.kind == "V" for each in layouts):
        raise TypeError(f"{name} has several types on that line, which fit no one array.")
    return np.result_type(*layouts)
