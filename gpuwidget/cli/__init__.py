"""The ``gpuwidget`` command.

Each subcommand is a module with ``add_arguments(parser)`` and ``run(arguments)``, which returns
the exit status. The first line of its docstring is its help. All are imported for the list of
commands, so one that needs CUDA, LLVM or Jupyter imports them inside ``run``.
"""

from __future__ import annotations

import argparse
import errno
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from gpuwidget.errors import CompileError

COMMANDS = ("lab", "parse", "diff", "doctor", "run", "course", "shell", "grade")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    words = sys.argv[1:] if argv is None else [*argv]
    arguments = _parser(words[0] if words else "").parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name from a log may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = int(import_module(f"{__name__}.{arguments.command}").run(arguments))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except (OSError, ValueError, CompileError) as error:
        if _is_broken_pipe(error):
            # The reader, such as head, has had enough. Python would flush again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {_reason_for(error)}."
        print(f"gpuwidget {arguments.command}: {cause}", file=sys.stderr)
        return 2
    return status


def _is_broken_pipe(error: Exception) -> bool:
    """Windows calls it an invalid argument."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (is_invalid and sys.platform == "win32")


def _reason_for(error: OSError) -> str | None:
    """In the same words everywhere. Windows denies permission to open a folder as a file."""
    if sys.platform != "win32" or not error.errno:
        return error.strerror
    is_folder = error.errno == errno.EACCES and Path(error.filename).is_dir()
    return os.strerror(errno.EISDIR if is_folder else error.errno)


def _parser(first_word: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gpuwidget", description="See what a GPU is doing, with or without a GPU."
    )
    if first_word not in COMMANDS:
        version = f"gpuwidget {import_module('gpuwidget').__version__}"
        parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in [first_word] if first_word in COMMANDS else COMMANDS:
        module = import_module(f"{__name__}.{name}")
        about = module.__doc__ or ""
        module.add_arguments(
            commands.add_parser(name, help=about.partition("\n")[0], description=about)
        )
    return parser
