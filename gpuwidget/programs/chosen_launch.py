"""``--step``: keep one launch of a program as it runs, and record it once the program has ended."""

from __future__ import annotations

import contextlib
import itertools
import pickle
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gpuwidget import ptx
from gpuwidget.inspector.plurals import plural
from gpuwidget.programs.building.build import Program

if TYPE_CHECKING:
    from gpuwidget.debugger import Recording

_CHOICE = re.compile(r"(.+?)(?::([1-9]\d*))?")
_BLOCK = re.compile(r"\(?\d+(?: *, *\d+){0,2}\)?")


class ChosenLaunch(NamedTuple):
    kernel: str
    number: int
    """Among that kernel's launches, from 1."""
    block: tuple[int, ...]
    file: Path
    """Where the program's process leaves it."""

    def is_of(self, name: str) -> bool:
        """A template's arguments and a namespace may be left out."""
        plain = name.partition("<")[0]
        spellings = name.replace(" ", ""), plain, plain.rpartition("::")[2]
        return self.kernel.replace(" ", "") in spellings

    def catcher(self) -> Callable[[ptx.Launch], None]:
        """For the program's process to call before each kernel runs."""
        from gpuwidget.debugger import MAX_BYTES

        count = itertools.count(1)

        def catch(launch: ptx.Launch) -> None:
            kernel = launch.plan.code.kernel
            if self.is_of(kernel.name) and next(count) == self.number:
                replay = ptx.Replay.take(kernel, ptx.Call.of(launch), {}, MAX_BYTES)
                self.file.write_bytes(pickle.dumps(replay))

        return catch

    def record(self) -> Recording:
        from gpuwidget.debugger import record

        if not self.file.exists():
            raise ValueError(
                f"The program ended before it had run {self.kernel} {plural(self.number, 'time')}, "
                "so there is nothing to step through."
            )
        return record(pickle.loads(self.file.read_bytes()), self.block)


@contextlib.contextmanager
def choosing(
    program: Program, launch: str | None, block: str | None, check: bool
) -> Iterator[ChosenLaunch | None]:
    """From the values of --step and --step-block."""
    if launch is None and block is None:
        yield None
        return
    if check:
        raise ValueError("--step and --check each need a run of their own. Leave one out.")
    if not (choice := _CHOICE.fullmatch(launch or "")):
        raise ValueError("--step needs a kernel's name, as in --step add or --step add:3.")
    if not _BLOCK.fullmatch(block := block or "0"):
        raise ValueError(f"--step-block is {block!r}. Give a number, or x,y or x,y,z.")
    with tempfile.TemporaryDirectory(prefix="gpuwidget-") as folder:
        indices = (*map(int, re.findall(r"\d+", block)),)
        chosen = ChosenLaunch(choice[1], int(choice[2] or 1), indices, Path(folder, "launch"))
        names = [each.name for unit in program.units.values() for each in unit.signatures.values()]
        if not any(map(chosen.is_of, names)):
            known = ", ".join(dict.fromkeys(each.partition("<")[0] for each in names)) or "none"
            raise ValueError(f"The program has no kernel {chosen.kernel}. Its kernels: {known}.")
        yield chosen
