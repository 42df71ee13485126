"""Clang, as one of gpuwidget's compilers."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from gpuwidget.assembly.maths import calls_maths
from gpuwidget.compiler.clang import device, instances, options, wheel
from gpuwidget.compiler.clang.diagnostics import missing_header
from gpuwidget.compiler.clang.libdevice import find_libdevice
from gpuwidget.compiler.clang.stand_ins import STAND_INS
from gpuwidget.compiler.headers import OWN_FOLDER
from gpuwidget.compiler.options import DEBUG_FLAGS
from gpuwidget.compiler.sources import SOURCE_NAME
from gpuwidget.compiler.toolchain import Binary, Job, Toolchain, stand_ins_folder

_KEYWORDS = device.BUILT_INS.with_name("keywords.h")
_DIALECT = (
    *(f"--target={wheel.HOST}", "-nostdinc", "-std=c++17", "-fno-color-diagnostics"),
    # It tells a source that only its device code is wanted.
    "-D__CUDACC_RTC__",
    # Without streams, whose headers are empty here.
    *(macro.replace("LOCALIZATION=1", "LOCALIZATION=0") for macro in wheel.LIBCXX_MACROS),
    *("-D_LIBCPP_REMOVE_TRANSITIVE_INCLUDES", "-ferror-limit=100"),
    *("-Wuninitialized", "-Wunused-variable", "-Wunused-but-set-variable"),
)


class Clang(Toolchain):
    makes_cubins = False

    def describe(self) -> str:
        return f"Clang {wheel.version()}"

    def architectures(self) -> tuple[int, ...]:
        return (*device.PTX_VERSIONS,)

    def identity(self) -> str:
        return f"ziglang {wheel.release()}"

    def library_folders(self) -> Sequence[Path]:
        return OWN_FOLDER, device.HEADERS, *wheel.header_folders()

    def stand_ins(self) -> Mapping[str, str]:
        return STAND_INS

    def compile(self, job: Job, expressions: Sequence[str]) -> Binary:
        job = job._replace(code=job.code + instances.pointers_to(expressions))
        is_debug = any(flag in DEBUG_FLAGS for flag in job.flags)
        # Nothing in the result may depend on the scratch folder's name.
        arguments = [*self._arguments(job), "-cuid=gpuwidget", f"-fdebug-prefix-map={job.scratch}="]
        manner = job.architecture, is_debug, SOURCE_NAME.__eq__
        ptx, log = device.compile_device(arguments, *manner)
        if job.architecture.startswith("sm_") and calls_maths(ptx):
            arguments += device.for_front_end("-mlink-builtin-bitcode", str(find_libdevice()))
            ptx, log = device.compile_device(arguments, *manner)
        ptx, symbols = instances.without_pointers(ptx, expressions)
        return Binary(ptx.encode(), symbols, log)

    def preprocess(self, job: Job) -> tuple[str, str]:
        # Only while it lists what a source depends on does Clang go on past a missing header.
        rule = job.scratch / "dependencies"
        listing = device.for_front_end("-MG", "-MT", "source", "-dependency-file", str(rule))
        flags = [*device.device_flags(job.architecture), *self._arguments(job), *listing]
        text, log = wheel.run([*flags, "-E", "-o", "-"])
        names = re.findall(r"(?:\\ |\S)+", rule.read_text("utf-8", "replace"))[1:]
        missing = (name for name in names if name != "\\" and not Path(name).is_absolute())
        return text, log + "".join(f"error: {missing_header(name)}\n\n" for name in missing)

    def _arguments(self, job: Job) -> Iterator[str]:
        yield from _DIALECT
        yield from options.translated(job.flags)
        named = job.scratch / "gpuwidget-named"
        for name, text in job.named_headers.items():
            if Path(name).is_absolute():
                copy = _written(named / f"{len([*named.glob('*')])}.h", text)
                yield from device.for_front_end("-remap-file", f"{name};{copy}")
            else:
                _written(named / name, text)
        yield from (f"-iquote{job.path.parent}", f"-I{named}")
        yield from (f"-I{folder}" for folder in job.folders)
        libraries = () if job.is_bare else (stand_ins_folder(job.scratch), *self.library_folders())
        yield from (f"-isystem{folder}" for folder in libraries)
        yield f"-idirafter{job.last_folder}"
        for header in (_KEYWORDS if job.is_bare else device.BUILT_INS, *job.first_headers):
            yield from ("-include", str(header))
        yield str(_written(job.scratch / job.path.name, job.code))


def _written(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path
