"""The numbers behind the report's pictures.

A block is given by its number in the grid and a thread by its number in its block, with x
changing fastest. -1 is no thread.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class ArrayMap:
    """Who touched the elements of an array in global memory.

    Attributes
    ----------
    name : str
        The array's name.
    length : int
        How many elements it has.
    width : int
        The elements in a row, or 0 if it has no rows.
    indices : numpy.ndarray
        The elements that the arrays below describe: all, or the first and last rows of many.
    writer : numpy.ndarray
        The last thread to write each, as ``block * threads_per_block + thread``, or -1.
    reader : numpy.ndarray
        The last thread to read each, in the same form.
    writes : numpy.ndarray
        How often each was written, up to 255.
    reads : numpy.ndarray
        How often each was read, up to 255.
    is_known : numpy.ndarray
        False where the inspector ran out of room, and forgot.
    """

    name: str
    length: int
    width: int
    indices: NDArray[np.int64]
    writer: NDArray[np.int64]
    reader: NDArray[np.int64]
    writes: NDArray[np.uint8]
    reads: NDArray[np.uint8]
    is_known: NDArray[np.bool_]

    @property
    def never_written(self) -> NDArray[np.int64]:
        """The indices of the elements that are known not to have been written."""
        return np.extract((self.writes == 0) & self.is_known, self.indices)

    @property
    def written_twice(self) -> NDArray[np.int64]:
        """The indices of the elements that were written more than once."""
        return self.indices[self.writes > 1]


@dataclass(frozen=True)
class WarpRequest:
    """The costliest request that a line made to one variable.

    Attributes
    ----------
    line : int
        The line of the source.
    space : str
        The kind of memory, such as ``global`` or ``shared``.
    action : str
        What the request did, such as ``read`` or ``write``.
    variable : str
        The array's name.
    block : int
        The block that made it.
    warp : int
        The warp's number in that block.
    nbytes : int
        The bytes that each lane asked for.
    addresses : tuple
        For each lane, in bytes from a multiple of 128. None for one that took no part.
    elements : tuple of str
        For each lane, its element as text.
    cost : int
        The sectors of a global request, or the wavefronts of a shared one.
    ideal_cost : int
        The fewest that such a request could need.
    """

    line: int
    space: str
    action: str
    variable: str
    block: int
    warp: int
    nbytes: int
    addresses: tuple[int | None, ...]
    elements: tuple[str, ...]
    cost: int
    ideal_cost: int


@dataclass(frozen=True)
class Step:
    """What a warp ran with one set of lanes.

    Attributes
    ----------
    lines : tuple of int
        The lines that it ran. The one with the most instructions is first.
    mask : int
        Bit ``n`` is set if lane ``n`` took part.
    instructions : int
        How many PTX instructions it ran.
    parts_at : int
        The line of the branch at which the lanes then part, or 0.
    """

    lines: tuple[int, ...]
    mask: int
    instructions: int
    parts_at: int


@dataclass(frozen=True)
class Divergence:
    """One warp's steps, from the first time that its lanes parted at a branch.

    Attributes
    ----------
    line : int
        The line of the branch.
    block : int
        The warp's block.
    warp : int
        Its number in that block.
    steps : tuple of Step
        What it ran from there on.
    is_cut_short : bool
        Whether the steps stop at their limit, before the warp did.
    """

    line: int
    block: int
    warp: int
    steps: tuple[Step, ...]
    is_cut_short: bool


@dataclass(frozen=True, eq=False)
class SharedArray:
    """A shared variable at a barrier.

    Attributes
    ----------
    name : str
        The variable's name.
    values : numpy.ndarray or None
        Its elements, or None if they are not plain numbers.
    is_set : numpy.ndarray
        Whether anything has set each.
    writer : numpy.ndarray
        The last thread to write each since the barrier before, or -1.
    reader : numpy.ndarray
        The last thread to read each since then, or -1.
    """

    name: str
    values: NDArray[Any] | None
    is_set: NDArray[np.bool_]
    writer: NDArray[np.int64]
    reader: NDArray[np.int64]


@dataclass(frozen=True)
class SharedFrame:
    """One block's shared memory at one barrier.

    Attributes
    ----------
    block : int
        The block.
    line : int
        The line of the barrier, or 0 at the end of the kernel.
    arrays : tuple of SharedArray
        The shared variables.
    """

    block: int
    line: int
    arrays: tuple[SharedArray, ...]


@dataclass(frozen=True)
class Pictures:
    """The numbers behind a report's pictures.

    A block is given by its number in the grid, and a thread by its number in its block. In both, x
    changes fastest.

    Attributes
    ----------
    arrays : dict of str to ArrayMap
        Who touched each array in global memory, by the array's name.
    requests : list of WarpRequest
        Each line's costliest requests.
    divergences : list of Divergence
        A warp for each branch at which lanes parted.
    shared : list of SharedFrame
        The shared memory of a few blocks, from barrier to barrier.
    """

    arrays: dict[str, ArrayMap]
    requests: list[WarpRequest]
    divergences: list[Divergence]
    shared: list[SharedFrame]
