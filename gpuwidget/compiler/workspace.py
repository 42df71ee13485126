"""The files that one run of a compiler sees."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from gpuwidget.compiler.expansion import Expansion, find_file
from gpuwidget.compiler.headers import PRELUDE
from gpuwidget.compiler.sources import SOURCE_NAME, Source
from gpuwidget.compiler.toolchain import Binary, Job, RejectedSource, stand_ins_folder
from gpuwidget.compiler.toolchains import TOOLCHAINS

# Only its folder matters. The name ends up in the symbols of an anonymous namespace.
_PROGRAM = "gpuwidget_source.cu"


@contextlib.contextmanager
def workspace(
    source: Source, architecture: str, *, bare: bool = False, emptied: Collection[str] = ()
) -> Iterator[Workspace]:
    """A `bare` one has no headers but the user's. Those that are `emptied` hold nothing."""
    with tempfile.TemporaryDirectory(prefix="gpuwidget-") as scratch:
        yield Workspace(source, architecture, Path(scratch), bare, emptied)


class Workspace:
    """Headers are read where they are or, if they changed since the first build, from copies."""

    def __init__(
        self, source: Source, architecture: str, scratch: Path, bare: bool, emptied: Collection[str]
    ) -> None:
        self.toolchain = TOOLCHAINS[source.compiler]
        self._scratch = scratch
        self.reads_copies = source.headers.differ_from_disk
        by_name = dict.fromkeys(emptied, "")
        if self.reads_copies:
            for path, data in [*source.headers.files.items()]:
                _write(self._located(path), data)
                by_name[str(path)] = f'#include "{self._located(path)}"\n'
        self._unwritten = {} if bare else {**self.toolchain.stand_ins()}
        options, folder = source.options, self._located(source.folder)
        self._job = Job(
            code=f'#line 1 "{SOURCE_NAME}"\n{source.code}',
            path=folder / _PROGRAM,
            architecture=architecture,
            flags=(*options.macros, *options.others),
            first_headers=options.headers if bare else (PRELUDE, *options.headers),
            folders=[*map(self._located, options.folders)],
            last_folder=folder,
            is_bare=bare,
            named_headers=by_name,
            scratch=scratch,
        )

    def expand(self, flags: Sequence[str] = ()) -> Expansion:
        with self._running(flags) as job:
            text, log = self.toolchain.preprocess(job)
        return Expansion(
            self._as_if_in_place(text.replace(str(job.path), _PROGRAM)), self._tidy(log)
        )

    def compile(self, flags: Sequence[str], expressions: Sequence[str] = ()) -> Binary:
        with self._running(flags) as job:
            binary = self.toolchain.compile(job, expressions)
        return Binary(binary.image, binary.symbols, self._tidy(binary.log))

    def own_names(self, expansion: Expansion) -> set[str]:
        """What the expansion calls the source and the user's headers. `#line` can add names."""
        folders = stand_ins_folder(self._scratch), *self.toolchain.library_folders()
        libraries = tuple(f"{folder}{os.sep}" for folder in folders)
        return {
            name
            for name in expansion.files
            if not (name in self.toolchain.stand_ins() or name.startswith(("__nv_", "<", _PROGRAM)))
            and not str(find_file(name)).startswith(libraries)
        }

    def own_headers(self, expansion: Expansion) -> list[Path]:
        return sorted(filter(None, map(find_file, self.own_names(expansion))))

    @contextlib.contextmanager
    def _running(self, flags: Sequence[str]) -> Iterator[Job]:
        while self._unwritten:
            name, text = self._unwritten.popitem()
            _write(stand_ins_folder(self._scratch) / name, text.encode())
        try:
            yield self._job._replace(flags=[*flags, *self._job.flags])
        except RejectedSource as rejection:
            raise RejectedSource(self._tidy(str(rejection))) from None

    def _located(self, path: Path) -> Path:
        if not self.reads_copies:
            return path
        return self._scratch / path.drive.strip(":\\") / path.relative_to(path.anchor)

    def _tidy(self, log: str) -> str:
        return self._as_if_in_place(log.replace(str(self._job.path), SOURCE_NAME))

    def _as_if_in_place(self, text: str) -> str:
        """The scratch folder's name is random, and means nothing to the user."""
        for prefix in (f"{stand_ins_folder(self._scratch)}{os.sep}", str(self._scratch)):
            text = text.replace(prefix, "").replace(prefix.replace("\\", "\\\\"), "")
        return text


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
