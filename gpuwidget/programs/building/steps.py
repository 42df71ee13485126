"""The steps of a build, and what they have in common under nvcc and under Clang."""

from __future__ import annotations

import abc
import functools
import itertools
import re
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path

from gpuwidget.compiler.expansion import Expansion
from gpuwidget.compiler.options import Options as KernelOptions
from gpuwidget.compiler.options import sort_options
from gpuwidget.errors import CompileError
from gpuwidget.libraries.images import embedded_ptx
from gpuwidget.programs.building import diagnosis, inputs, marked_objects
from gpuwidget.programs.building.device_code import Compiled
from gpuwidget.programs.building.options import SOURCE_SUFFIXES, Options
from gpuwidget.programs.building.toolchain import Outcome, Toolchain
from gpuwidget.programs.listing import File

_REMOVED_API = Path(__file__).with_name("removed_api.h")
_LINKED_BINARY = re.compile(rb"__cudaRegisterLinkedBinary\w*")
_FOR_KERNELS = ("-D", "-U", "-I", "-isystem", "-include")
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")


class Build(abc.ABC):
    """`cards` are the architectures to build for. With none, `bridge` is what to link to."""

    def __init__(
        self,
        toolchain: Toolchain,
        options: Options,
        texts: Mapping[str, str],
        cards: list[str],
        bridge: Path | None,
        scratch: Path,
    ) -> None:
        self._toolchain, self._options = toolchain, options
        self._cards, self._bridge, self._scratch = cards, bridge, scratch
        self._written = scratch / "sources"
        self._written.mkdir()
        for name, text in texts.items():
            (self._written / name).write_text(text, "utf-8", errors="replace", newline="")
        own = [str(self._written / name) for name in texts if name.endswith(SOURCE_SUFFIXES)]
        self._sources = [*own, *options.sources]
        self._stems = [scratch / f"unit{number}" for number in range(len(self._sources))]
        self._flags = [*options.passed_on]
        """As nvcc takes them."""
        self._include_folders = [*options.include_folders, *["."] * bool(texts)]
        self._read: inputs.Digests = {}
        self._warnings = ""
        self.libraries: dict[str, Path] = {}
        """Those that `link_program` linked to and that must be loaded first, as -l names them."""
        if texts:
            self._flags += ["-I", str(self._written), "-I", "."]
            self._flags += ["-Xcompiler", f"-fmacro-prefix-map={self._written}/="]

    def kernel_options(self, files: Sequence[File]) -> KernelOptions:
        """What the preprocessor was told, as a compiler of kernels alone takes it."""
        pairs = itertools.pairwise(["", *self._options.passed_on])
        wanted = (pair for pair in pairs if pair[0] in _FOR_KERNELS or pair[1][:2] in ("-D", "-U"))
        words = [
            word for name, value in wanted for word in [name] * (name in _FOR_KERNELS) + [value]
        ]
        folders = {Path(file.path).parent: None for file in files} | {Path.cwd(): None}
        return sort_options([*words, *(f"-I{each}" for each in folders)], Path.cwd())

    @abc.abstractmethod
    def expand(self, source: str) -> Expansion | None:
        """None if the preprocessor refuses it."""

    @abc.abstractmethod
    def link_program(self, output: Path) -> str:
        """What `process.start` runs. Returns the warnings."""

    @abc.abstractmethod
    def link(self, output: Path, more: Sequence[str], adds_libraries: bool = False) -> str:
        """With `adds_libraries`, a program need not name cuBLAS and its like with -l."""

    @abc.abstractmethod
    def archive(self, output: Path) -> None: ...

    @abc.abstractmethod
    def _compile(self) -> Outcome:
        """Make each stem's object, and its rules for make: .all, and .d without system headers."""

    @abc.abstractmethod
    def _compile_c(self, source: Path, output: Path) -> None: ...

    @abc.abstractmethod
    def _add_section(self, path: Path, name: str, content: Path) -> None: ...

    @abc.abstractmethod
    def _debug_ptx(self, stem: Path) -> str:
        """Empty if the debug build failed."""

    @property
    def sources(self) -> list[str]:
        return self._sources

    @property
    def objects(self) -> list[Path]:
        return [stem.with_suffix(".o") for stem in self._stems]

    def compile(self) -> str:
        """Make `objects`, and return the warnings."""
        outcome = self._compile()
        notes = ""
        if not outcome.succeeded and diagnosis.needs_newer_dialect(outcome.log):
            self._flags = [re.sub(r"^c\+\+\d\d$", "c++17", flag) for flag in self._flags]
            notes += "gpuwidget: built as C++17, which CUDA's headers now need.\n"
            outcome = self._compile()
        if not outcome.succeeded and (removed := diagnosis.removed_names(outcome.log)):
            self._flags += ["-include", str(_REMOVED_API)]
            notes += f"gpuwidget: supplied what CUDA has removed: {'; '.join(removed)}.\n"
            outcome = self._compile()
        self._warnings = outcome.log
        return self._checked(outcome) + notes

    @functools.cached_property
    def compiled(self) -> list[Compiled]:
        made = [path.read_bytes() for path in self.objects]
        return [
            Compiled(
                _own_files(source, stem),
                embedded_ptx(content),
                self._debug_ptx(stem),
                _registration(content) if self._options.is_relocatable else "",
            )
            for source, stem, content in zip(self._sources, self._stems, made, strict=True)
        ]

    def watched(self, files: Sequence[File]) -> inputs.Digests:
        """The files that the build read or looked for, as they were before it."""
        folders = {Path(file.path).parent for file in files}
        folders |= {Path(folder).absolute() for folder in self._include_folders}
        texts = ("\n".join(file.lines) for file in files)
        every = self._read | inputs.absent_headers(texts, folders)
        return {path: was for path, was in every.items() if not path.startswith(str(self._scratch))}

    def mark(self, path: Path, sources: Sequence[Compiled]) -> None:
        """Let an object file carry its sources and debug builds."""
        (content := path.with_suffix(".section")).write_bytes(marked_objects.encode(sources))
        self._add_section(path, marked_objects.SECTION, content)

    def link_device_code(self, is_marked: bool = True) -> Path:
        """An object that carries the relocatable code, to be joined as the program starts."""
        source, made = self._scratch / "register.c", self._scratch / "register.o"
        sources = self._relocatable()
        lines = ["void** __cudaRegisterFatBinary(void*);"] + [
            f"__attribute__((weak)) void {name}(void (*add)(void**), void* wrapper) "
            "{ add(__cudaRegisterFatBinary(wrapper)); }"
            for name in {each.registration for each in sources}
        ]
        source.write_text("\n".join(lines))
        self._compile_c(source, made)
        if is_marked:
            self.mark(made, sources)
        return made

    def _run(self, command: Sequence[str]) -> str:
        return self._checked(self._toolchain.run([command], self._scratch)[0])

    def _relocatable(self) -> list[Compiled]:
        linked = filter(Path.is_file, self._options.linked_files)
        sources = [*self.compiled, *(each for path in linked for each in marked_objects.read(path))]
        return [each for each in sources if each.registration]

    def _checked(self, outcome: Outcome) -> str:
        log = outcome.log
        for folder in (self._written, self._scratch):
            log = re.sub(rf"{re.escape(str(folder))}[/\\]", "", log)
        if outcome.succeeded:
            return log
        sources = "".join(Path(path).read_text("utf-8", "replace") for path in self._sources)
        if self._bridge and (absent := diagnosis.absent_calls(log, sources)):
            raise CompileError(absent)
        first = re.escape(Path([*self._sources, ""][0]).name)
        lines = re.findall(rf"(?m)^(?:\S*/)?{first}[(:](\d+)\S* (?:\w+ )?error", log)
        message = "\n\n".join([log.strip(), *diagnosis.hints_for(log)])
        raise CompileError(message, tuple(sorted({*map(int, lines)})))


def _own_files(source: str, stem: Path) -> list[File]:
    read = Path(source), *inputs.read_rule(stem.with_suffix(".d"))
    paths = [*dict.fromkeys(path.resolve() for path in read)]
    toolkit = [path.parent for path in paths if path.name == "cuda_runtime.h"]
    # Such as PyTorch's thousands of headers, unless the source is part of the same package.
    packages = {_package_of(path) for path in paths} - {_package_of(paths[0])}
    packages.add(Path(sysconfig.get_path("include")).resolve())
    others = [*toolkit, *filter(None, packages), Path(__file__).parents[2].resolve()]
    return [
        File(str(path), path.name, path.read_text("utf-8-sig", "replace").split("\n"))
        for path in paths
        if path == paths[0] or not any(map(path.is_relative_to, others))
    ]


def _package_of(path: Path) -> Path | None:
    return next((each for each in path.parents if each.parent.name in _PACKAGE_FOLDERS), None)


def _registration(content: bytes) -> str:
    return found[0].decode() if (found := _LINKED_BINARY.search(content)) else ""
