"""NVRTC, with NVIDIA's headers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from gpuwidget.compiler import nvrtc
from gpuwidget.compiler.ascii_paths import AsciiPaths
from gpuwidget.compiler.headers import OWN_FOLDER, include_directories
from gpuwidget.compiler.options import DEBUG_FLAGS
from gpuwidget.compiler.standard_headers import STANDARD_HEADERS
from gpuwidget.compiler.toolchain import Binary, Job, RejectedSource, Toolchain, stand_ins_folder


class Nvrtc(Toolchain):
    makes_cubins = True

    def describe(self) -> str:
        return "NVRTC {}.{}".format(*nvrtc.version())

    def architectures(self) -> tuple[int, ...]:
        return nvrtc.architectures()

    def identity(self) -> str:
        return repr((self.describe(), [*include_directories().values()]))

    def library_folders(self) -> Sequence[Path]:
        return OWN_FOLDER, *include_directories()

    def stand_ins(self) -> Mapping[str, str]:
        return STANDARD_HEADERS

    def compile(self, job: Job, expressions: Sequence[str]) -> Binary:
        return self._compile(job, expressions, AsciiPaths())

    def _compile(self, job: Job, expressions: Sequence[str], paths: AsciiPaths) -> Binary:
        libraries = () if job.is_bare else self.library_folders()
        # NVRTC prefers a header that it is given by name even to one beside the source, so the
        # stand-ins are files.
        folders = stand_ins_folder(job.scratch), *job.folders, *libraries, job.last_folder
        flags = [
            *_debugging_once(job.flags),
            *(f"--pre-include={paths.spell(name)}" for name in job.first_headers),
            *(f"--include-path={paths.spell(folder)}" for folder in folders),
        ]
        headers = {paths.spell(n): paths.spell_includes(t) for n, t in job.named_headers.items()}
        code = paths.spell_includes(job.code)
        program = code, paths.spell(job.path), job.architecture, flags, expressions, headers
        try:
            binary = nvrtc.compile_program(*program)
        except RejectedSource as rejection:
            raise RejectedSource(paths.explain(str(rejection))) from None
        is_ptx = job.architecture.startswith("compute_")
        image = paths.restore_in_ptx(binary.image) if is_ptx else binary.image
        return Binary(image, binary.symbols, paths.restore(binary.log))

    def preprocess(self, job: Job) -> tuple[str, str]:
        output, paths = job.scratch / "expanded", AsciiPaths()
        # NVRTC has no -E or -M, but its front end has.
        flags = [*job.flags, "-Xcudafe=--preprocess", f"-Xcudafe=--output={paths.spell(output)}"]
        try:
            log = self._compile(job._replace(flags=flags), (), paths).log
        except RejectedSource as rejection:
            if not output.exists():
                raise
            log = str(rejection)
        return paths.restore(output.read_text("utf-8", "replace")), log


def _debugging_once(flags: Sequence[str]) -> list[str]:
    """NVRTC 12.6 refuses the option twice, and both gpuwidget and the user may give it."""
    others = [flag for flag in flags if flag not in DEBUG_FLAGS]
    return others if len(others) == len(flags) else [DEBUG_FLAGS[0], *others]
