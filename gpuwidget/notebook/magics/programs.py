"""Cells with a ``main()``, and the groups of source files that nvcc4jupyter's notebooks use."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand
from IPython.core.magics.execution import TimeitResult
from IPython.display import display

from gpuwidget.drivers.shell import current_shell
from gpuwidget.errors import CompileError
from gpuwidget.kernels.magic_line import (
    GROUP_OPTION,
    NAME_OPTION,
    RUN_OPTIONS,
    MagicLine,
    read_line,
)
from gpuwidget.notebook.magics.cell_errors import (
    as_in_the_editor,
    in_brief,
    stoppable,
    without_traceback,
)
from gpuwidget.notebook.magics.lines import as_usage_error, with_variables

if TYPE_CHECKING:
    from gpuwidget.programs.building.build import Program
    from gpuwidget.programs.chosen_launch import ChosenLaunch

_CELL_FILE = "cell.cu"
_SHARED_GROUP = "shared"
_FILE_NAME = re.compile(r"\w[\w.+-]*\.(cu|cuh|cpp|cc|cxx|c|h|hpp)")
_MAIN = re.compile(r"\bmain\s*\(")
_TIMED_RUNS = 7
# As a shell gives them, and `gpuwidget run`.
_NOT_BUILT, _INTERRUPTED = 2, 130

_groups: dict[str, dict[str, str]] = {}


def run_cell(line: MagicLine, text: str) -> None:
    if "name" in line.values:
        raise UsageError(
            "--name binds a cell of kernels, and this cell has a main(). To save it as a file, "
            "use %%cuda_group_save or %%writefile."
        )
    _run({_CELL_FILE: text}, line)


def has_conditional_main(line: MagicLine, text: str) -> bool:
    """Whether nvcc sees a main() that NVRTC does not, through macros of the host or of a group."""
    from gpuwidget.programs.building.entry_point import nvcc_finds_main

    texts = _groups.get(_SHARED_GROUP, {}) | {_CELL_FILE: text}
    # Starting nvcc takes longer than compiling a kernel.
    return bool(_MAIN.search(text)) and nvcc_finds_main(line.for_compiler, texts, _CELL_FILE)


def cuda_group_save(line: str, cell: str) -> None:
    """Keep the cell as a source file or a header in a group, for ``%cuda_group_run``.

    Usage::

        %%cuda_group_save --name FILE --group GROUP

    The name is one such as ``main.cu`` or ``util.h``. ``-n`` and ``-g`` are short for the two
    options. Every program gets the files of the group ``shared``.
    """
    with as_usage_error():
        parsed = read_line(line, GROUP_OPTION | NAME_OPTION)
        name, group = parsed.required("name"), parsed.required("group")
    if not _FILE_NAME.fullmatch(name):
        raise UsageError(f"--name needs a file's name, such as main.cu or util.h, not {name!r}.")
    _groups.setdefault(group, {})[name] = as_in_the_editor(cell)


@no_var_expand  # type: ignore[untyped-decorator, unused-ignore]
def cuda_group_run(line: str) -> None:
    """Build the files of a group into a program, and run it. It takes the options of ``%%cuda``.

    Usage::

        %cuda_group_run --group GROUP [OPTIONS] [-- ARGUMENTS]
    """
    with as_usage_error():
        parsed = read_line(with_variables(line), RUN_OPTIONS | GROUP_OPTION)
        group = parsed.required("group")
    if group not in _groups:
        raise UsageError(f"There is no group {group!r}. Make it with %%cuda_group_save.")
    _run(_groups[group], parsed)


def cuda_group_delete(line: str) -> None:
    """Forget the files of a group.

    Usage::

        %cuda_group_delete --group GROUP
    """
    with as_usage_error():
        _groups.pop(read_line(line, GROUP_OPTION).required("group"), None)


def _run(files: dict[str, str], line: MagicLine) -> None:
    # As after a shell command.
    namespace = current_shell().user_ns
    namespace["_exit_code"] = _NOT_BUILT
    try:
        with stoppable("The build"):
            program = _build(files, line)
        with stoppable("The program"), _standard_input(line) as given:
            _run_built(program, line, given, namespace)
    except KeyboardInterrupt:
        namespace["_exit_code"] = _INTERRUPTED
        raise


def _build(files: dict[str, str], line: MagicLine) -> Program:
    # These need the virtual driver, which loading the extension does not.
    from gpuwidget.programs.building.build import build

    shared = {
        name: text for name, text in _groups.get(_SHARED_GROUP, {}).items() if name not in files
    }
    try:
        program = build(
            line.for_compiler,
            files | shared,
            virtual="check" in line.switches or "step" in line.values,
        )
    except CompileError as error:
        raise without_traceback(str(error), error.lines) from None
    print(program.log, end="", file=sys.stderr)
    if "profile" in line.switches:
        _say("Nsight is not run from here. The panel's timeline shows the program's work.")
    return program


def _run_built(
    program: Program, line: MagicLine, given: IO[bytes] | None, namespace: dict[str, Any]
) -> None:
    # These need the virtual driver too.
    from gpuwidget.notebook.program_console import run_in_cell
    from gpuwidget.programs import process
    from gpuwidget.programs.chosen_launch import choosing

    check, value = "check" in line.switches, line.values.get
    with contextlib.ExitStack() as stack:
        try:
            chosen = stack.enter_context(
                choosing(program, value("step"), value("step-block"), check)
            )
        except ValueError as error:
            raise UsageError(str(error)) from None
        child, typed = run_in_cell(program, line.for_program, check, given, chosen)
        status = namespace["_exit_code"] = process.exit_status(child)
        if chosen:
            _show_launch(chosen, namespace)
    if status:
        _say(process.cause_of_death(child) or f"The program exited with status {status}.")
    elif "timeit" in line.switches:
        with contextlib.nullcontext(given) if given else _file_of(typed) as same_input:
            _time(program, line.for_program, same_input, namespace)


def _show_launch(chosen: ChosenLaunch, namespace: dict[str, Any]) -> None:
    try:
        namespace["_recording"] = recording = chosen.record()
    except (CompileError, ValueError) as error:
        raise in_brief(error, str(error)) from None
    display(recording)  # type: ignore[no-untyped-call, unused-ignore]


def _time(
    program: Program, arguments: list[str], same_input: IO[bytes], namespace: dict[str, Any]
) -> None:
    from gpuwidget.programs import process

    def run() -> None:
        os.lseek(same_input.fileno(), 0, os.SEEK_SET)
        streams = {"stdin": same_input, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with process.start(program, arguments, False, None, None, None, **streams) as child:
            child.wait()
        if status := process.exit_status(child):
            namespace["_exit_code"] = status
            message = (
                f"There is no time to report, since a timed run exited with status {status}. "
                "--timeit needs a program that can be run again with the same input."
            )
            raise in_brief(RuntimeError(message), message)

    seconds = timeit.repeat(run, number=1, repeat=_TIMED_RUNS)
    print(TimeitResult(1, _TIMED_RUNS, min(seconds), max(seconds), seconds, 0, 3))  # type: ignore[no-untyped-call, unused-ignore]
    print(
        "That includes starting the process"
        + (", and is CPU time: it says nothing about a card's speed." if program.bridge else ".")
    )


def _standard_input(line: MagicLine) -> contextlib.AbstractContextManager[IO[bytes] | None]:
    if (path := line.values.get("stdin-file")) is not None:
        if not Path(path).is_file():
            raise UsageError(f"--stdin-file names {path}, which is not a file.")
        return Path(path).open("rb")
    if (text := line.values.get("stdin")) is not None:
        return _file_of(text.replace(r"\n", "\n").encode(errors="replace") + b"\n" * bool(text))
    return contextlib.nullcontext()


@contextlib.contextmanager
def _file_of(data: bytes) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


def _say(message: str) -> None:
    print(f"gpuwidget: {message}", file=sys.stderr)
