"""What other code compiles with NVRTC. The virtual GPU needs its PTX, lines and names."""

from __future__ import annotations

import contextlib
import ctypes
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gpuwidget import dtypes
from gpuwidget.compiler import SOURCE_NAME, nvrtc
from gpuwidget.compiler.toolchain import RejectedSource
from gpuwidget.cuda.interrupts import uninterrupted
from gpuwidget.emulation import bindings, compilers
from gpuwidget.emulation.known_images import KnownImages
from gpuwidget.errors import CompileError
from gpuwidget.libraries.api import Api, Prototype
from gpuwidget.libraries.code import Unit
from gpuwidget.libraries.entry_points import EntryPoints
from gpuwidget.libraries.images import image_at
from gpuwidget.libraries.table import text_at, words_at
from gpuwidget.programs.building.device_code import make_unit
from gpuwidget.programs.listing import File, Listing

_WORD, _INT = dtypes.uint64, dtypes.int32
_PARAMETERS = {
    "nvrtcCreateProgram": (_WORD, _WORD, _WORD, _INT, _WORD, _WORD),
    "nvrtcAddNameExpression": (_WORD, _WORD),
    "nvrtcCompileProgram": (_WORD, _INT, _WORD),
    "nvrtcDestroyProgram": (_WORD,),
    "nvrtcGetProgramLog": (_WORD, _WORD),
}
# Python has one object for each single byte. NVIDIA's examples pass b" " * size for the log, so an
# empty one would turn every space that this process reads from a file into a zero.
_SHARED_BYTES = {
    ctypes.cast(ctypes.c_char_p(bytes([each])), ctypes.c_void_p).value for each in range(256)
}
_ARCHITECTURE = re.compile(r"(?:-arch|--gpu-architecture)[= ]\s*(?:sm|compute)_(\w+)")
_SPLIT_OPTION = re.compile(r"^(?:-arch|--gpu-architecture)\n", re.M)
_FOR_A_LINKER = {"-dlto", "--dlink-time-opt"}
"""With these, NVRTC gives nothing that can be loaded."""
_DEBUGGING = ("-G", "--device-debug", "-lineinfo", "--generate-line-info")


@dataclass
class _Program:
    source: str
    name: str
    headers: dict[str, str]
    expressions: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)

    def build(self, architecture: str, *more: str) -> bytes:
        """Empty if that fails."""
        given = (each for each in self.options if each not in _DEBUGGING)
        options = [*(each for each in given if not _ARCHITECTURE.match(each)), *more]
        with contextlib.suppress(RejectedSource, CompileError, UnicodeError):
            recipe = self.source, self.name, architecture, options, self.expressions, self.headers
            return nvrtc.compile_program(*recipe).image
        return b""


class NvrtcSources:
    def __init__(self, api: Api, images: KnownImages) -> None:
        self._entry_points = EntryPoints(api, self._answer)
        self._originals: dict[str, int] = {}
        self._programs: dict[int, _Program] = {}
        self._images = images

    def start_recording(self) -> None:
        def replacement(name: str) -> int | None:
            if name not in _PARAMETERS:
                return None
            return self._entry_points.address(Prototype(name, _INT, _PARAMETERS[name]), False)

        self._originals = bindings.redirect("cuda.bindings.cynvrtc", replacement)

    def _call(self, name: str, *arguments: int) -> int:
        kind = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_uint64] * len(arguments))
        with compilers.at_work():
            return int(kind(self._originals[name])(*arguments))

    def _answer(self, name: str, per_thread: bool, arguments: tuple[Any, ...]) -> int:
        with uninterrupted():
            first = arguments[0]
            if name == "nvrtcGetProgramLog" and arguments[1] in _SHARED_BYTES:
                return 0
            if name == "nvrtcDestroyProgram" and first:
                self._programs.pop(words_at(first, 1)[0], None)
            if (status := self._call(name, *arguments)) or compilers.is_at_work.get():
                return status
            if name == "nvrtcCreateProgram":
                self._note_creation(*arguments)
            elif name == "nvrtcAddNameExpression" and first in self._programs:
                self._programs[first].expressions.append(text_at(arguments[1]))
            elif name == "nvrtcCompileProgram" and first in self._programs:
                options = "\n".join(_texts(arguments[2], arguments[1]))
                self._programs[first].options = _SPLIT_OPTION.sub("-arch=", options).splitlines()
                if _FOR_A_LINKER.isdisjoint(self._programs[first].options):
                    self._note_build(first)
            return status

    def _note_creation(
        self, result: int, source: int, name: int, count: int, *headers: int
    ) -> None:
        # Our own kernels never come back through the libraries.
        if SOURCE_NAME not in (text := text_at(source)):
            texts, names = (_texts(address, count) for address in headers)
            spelt = (name and text_at(name)) or "default_program"
            program = _Program(text, spelt, dict(zip(names, texts, strict=True)))
            self._programs[words_at(result, 1)[0]] = program

    def _note_build(self, handle: int) -> None:
        """It is built again at once, while its headers are as they were."""
        program = replace(self._programs[handle])
        named = filter(None, map(_ARCHITECTURE.match, program.options))
        target = "compute_" + next((each[1] for each in named), "80")
        with compilers.at_work():
            builds = [
                program.build(target, flag).decode(errors="replace") for flag in ("-lineinfo", "-G")
            ]
        listing = Listing(
            [File(str(Path(program.name).resolve()), program.name, program.source.split("\n"))]
        )

        def make() -> Unit:
            unit = make_unit([(builds[0], builds[1])], listing)
            unit.build_cubin = lambda: program.build("sm_80")
            return unit

        for product in ("PTX", "CUBIN") if builds[0] else ():
            size = ctypes.c_uint64()
            self._call(f"nvrtcGet{product}Size", handle, ctypes.addressof(size))
            if size.value > 1:
                image = ctypes.addressof(buffer := ctypes.create_string_buffer(size.value))
                self._call(f"nvrtcGet{product}", handle, image)
                self._images.add(image_at(image), make)
                del buffer


def _texts(address: int, count: int) -> list[str]:
    return [text_at(each) for each in words_at(address, count)]
