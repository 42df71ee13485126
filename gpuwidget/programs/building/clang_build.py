"""Build a program with Clang, and link it with Zig's linkers and libraries."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from gpuwidget.compiler.clang import device, wheel
from gpuwidget.compiler.expansion import Expansion
from gpuwidget.compiler.headers import OWN_FOLDER
from gpuwidget.compiler.returns import mark_returns
from gpuwidget.compiler.toolchain import RejectedSource
from gpuwidget.compiler.unset_reads import note_unset_reads
from gpuwidget.libraries.files import library_symbols
from gpuwidget.programs.building import chevrons, clang_ptx, diagnosis, inputs
from gpuwidget.programs.building.bridge import FORWARDERS, NUMERICAL_HEADERS, api_of, library_in
from gpuwidget.programs.building.clang_flags import clang_flags
from gpuwidget.programs.building.own_libraries import calls_library
from gpuwidget.programs.building.steps import Build
from gpuwidget.programs.building.toolchain import ClangToolchain, Outcome
from gpuwidget.ptx import usable_cores

_ARCHITECTURE = "compute_80"
_HEADERS = Path(__file__).with_name("include")
# What g++ and nvcc let pass, or only warn of.
_LENIENT = (
    *(*device.LENIENCE, "-Wno-c++11-narrowing", "-Wno-reserved-user-defined-literal", "-Wno-vla"),
    *("-Wno-unknown-warning-option", "-Wno-unused-command-line-argument"),
    "-Wno-implicit-const-int-float-conversion",
    *("-Wno-error=implicit-function-declaration", "-Wno-error=implicit-int", "-Wno-pragma-pack"),
    *("-Wno-error=int-conversion", "-Wno-error=incompatible-pointer-types", "-fno-strict-return"),
    *("-Wno-error=non-pod-varargs", "-Wno-error=address-of-temporary", "-Wno-unused-value"),
    *(f"-D_LIBCPP_ENABLE_CXX17_REMOVED_{each}" for each in ("RANDOM_SHUFFLE", "BINDERS")),
    *("-D_LIBCPP_ENABLE_CXX17_REMOVED_UNARY_BINARY_FUNCTION", "-D_USE_MATH_DEFINES"),
)
# Clang registers and launches kernels as the release of CUDA that it is told of.
_RELEASE = ("-Xclang", "-target-sdk-version=12.8")
_HOST_PASS = (*device.LANGUAGE, "--cuda-host-only")
_FOR_NOTES = ("-gline-tables-only", "-gdwarf-4", "-fasynchronous-unwind-tables")
_FOR_EACH_SYSTEM = {
    # Otherwise a huge local array can reach past the stack, into the runtime's memory.
    "linux": ["-fstack-clash-protection"],
    "darwin": [],
    # The bridge runs the destructors.
    "win32": ["-fuse-cxa-atexit", "-Datexit=gpuwidget_atexit"],
}
_NEEDS_CPP_LIBRARY = re.compile(
    r"undefined symbol: (?:.*std::|operator |(?:vtable|typeinfo) for |_+(?:cxa|gxx|Unwind|dynamic)_"
    r"|_+Z(?:N?K?S[a-z]|n[wa]|d[la]|T[VI]))"
)
# Zig's C and C++ libraries hold these, and OpenMP is done without.
_BUILT_IN_LIBRARIES = ("m", "c", "dl", "rt", "pthread", "stdc++", "c++", "gomp", "omp")
_FIRST_LINK = "gpuwidget: Clang is building its C++ library. That takes a minute or two, only once."
_ONE_THREAD = (
    "gpuwidget: Clang's wheel has no OpenMP library, so OpenMP's code runs on one thread.\n"
)


class _Unit(NamedTuple):
    source: str
    stem: Path
    is_cuda: bool


class ClangBuild(Build):
    _toolchain: ClangToolchain
    _bridge: Path
    _replacements: Sequence[str] = ()

    def expand(self, source: str) -> Expansion | None:
        try:
            return Expansion(self.preprocess(source))
        except RejectedSource:
            return None

    def preprocess(self, source: str, *flags: str) -> str:
        """As the device sees it. Raises `RejectedSource`."""
        own = device.device_flags(_ARCHITECTURE) if self._options.is_cuda(source) else []
        return wheel.run([*own, *self._arguments(source), *flags, "-E", "-o", "-"])[0]

    def _arguments(self, source: str) -> list[str]:
        """For every pass over it."""
        flags, options = clang_flags(self._flags), self._options
        is_c = options.language == "c" if options.language else source.endswith(".c")
        words = [*_LENIENT, "-fno-color-diagnostics", *[f"-std={flags.dialect}"] * (not is_c)]
        if options.is_cuda(source):
            # Both passes must give the same names to what is private to the file.
            unique = hashlib.sha256(str(Path(source).absolute()).encode()).hexdigest()[:16]
            words += ["--no-offload-new-driver", "-Xclang", f"-cuid={unique}", "-fuse-cuid=none"]
            words += ["-Xclang", "-fgpu-default-stream=per-thread"]
            words += [*["-fgpu-rdc"] * options.is_relocatable, *self._replacements]
            words += [*_RELEASE, "-include", str(_HEADERS / "gpuwidget" / "program.h")]
        else:
            words += ["-x", "c" if is_c else "c++"]
        first = self._bridge / "include", _HEADERS, OWN_FOLDER
        last = device.HEADERS, self._bridge / NUMERICAL_HEADERS
        words += [*(f"-isystem{each}" for each in first), *self._toolchain.target.flags(not is_c)]
        return [*words, *(f"-isystem{each}" for each in last), *flags.shared, source]

    def _compile(self) -> Outcome:
        units = [
            _Unit(source, stem, self._options.is_cuda(source))
            for source, stem in zip(self._sources, self._stems, strict=True)
        ]
        cuda, partial = [unit for unit in units if unit.is_cuda], functools.partial
        # Before the compiler reads them, so that one which is saved meanwhile is noticed.
        named = inputs.digests([*map(Path, self._sources), *self._options.linked_files])
        _side_by_side(
            [partial(self._list_inputs, unit) for unit in units]
            + [partial(self._expand_for_device, unit) for unit in cuda]
        )
        rules = self._scratch.glob("unit*.*all")
        self._read = (
            inputs.digests(path for rule in rules for path in inputs.read_rule(rule)) | named
        )
        self.join_chevrons(self._read)
        # Only names and checks depend on the debug builds, so the program can do without them.
        outcomes = _side_by_side(
            [partial(self._compile_unit, unit) for unit in units]
            + [partial(self._compile_for_debugging, unit) for unit in cuda]
        )[: len(units)]
        # Each pass has its say on the same lines.
        said = dict.fromkeys(part for each in outcomes for part in each.log.split("\n\n") if part)
        log = "".join(f"{part.rstrip()}\n\n" for part in said)
        log += _ONE_THREAD * clang_flags(self._flags).asks_for_openmp
        return Outcome(all(each.succeeded for each in outcomes), log)

    def join_chevrons(self, paths: Iterable[str]) -> None:
        """From now on, Clang reads a mended copy of each of these files that needs one."""
        replacements: list[str] = []
        for path in filter(self._is_users, {str(Path(each).absolute()) for each in paths}):
            with contextlib.suppress(OSError):
                if (mended := chevrons.joined(text := Path(path).read_bytes())) != text:
                    (copy := self._scratch / f"mended{len(replacements)}").write_bytes(mended)
                    replacements += device.for_front_end("-remap-file", f"{path};{copy}")
        self._replacements = replacements

    def _is_users(self, path: str) -> bool:
        ours = str(self._bridge), str(_HEADERS), str(OWN_FOLDER)
        return device.is_users(path) and not path.startswith(ours)

    def _host_pass(self, unit: _Unit, *flags: str) -> str:
        own = [*(_HOST_PASS if unit.is_cuda else ()), *clang_flags(self._flags).host]
        return wheel.run([*own, *self._arguments(unit.source), *flags])[1]

    def _list_inputs(self, unit: _Unit) -> str:
        return self._host_pass(unit, "-M", "-MF", f"{unit.stem}.all")

    def _expand_for_device(self, unit: _Unit) -> str:
        text = self.preprocess(unit.source, "-MD", "-MF", f"{unit.stem}.device_all")
        unit.stem.with_suffix(".ii").write_text(text, "utf-8")
        return ""

    def device_code(self, source: str, debug: bool) -> tuple[str, str]:
        """The PTX and the warnings. Raises `RejectedSource`."""
        # A malloc whose block is never used must still be able to fail.
        arguments = ["-fno-builtin-malloc", *clang_flags(self._flags).device]
        arguments += self._arguments(source)
        return device.compile_device(arguments, _ARCHITECTURE, debug, self._is_users)

    def _compile_unit(self, unit: _Unit) -> str:
        flags, log = [*_FOR_NOTES, "-MMD", "-MF", f"{unit.stem}.d", "-c"], ""
        flags += _FOR_EACH_SYSTEM[self._toolchain.target.system]
        if unit.is_cuda:
            ptx, log = self.device_code(unit.source, self._options.is_debug)
            clang_ptx.check_fits_a_card(ptx, self._options.is_relocatable)
            ptx = clang_ptx.with_managed(ptx, self._annotated_code(unit))
            (image := unit.stem.with_suffix(".image")).write_bytes(ptx.encode() + b"\0")
            flags += ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", str(image)]
        return log + self._host_pass(unit, *flags, "-o", f"{unit.stem}.o")

    def _annotated_code(self, unit: _Unit) -> str:
        """PTX loses the mark of a managed variable, so a source that has one is read once more."""
        if clang_ptx.MANAGED_MARK not in unit.stem.with_suffix(".ii").read_text("utf-8"):
            return ""
        flags = [*device.device_flags(_ARCHITECTURE), *self._arguments(unit.source)]
        return wheel.run([*flags, "-O0", "-S", "-emit-llvm", "-o", "-"])[0]

    def _compile_for_debugging(self, unit: _Unit) -> str:
        ptx, _ = self.device_code(unit.source, debug=True)
        unit.stem.with_suffix(".ptx").write_text(ptx, "utf-8")
        return ""

    def _debug_ptx(self, stem: Path) -> str:
        if not stem.with_suffix(".ptx").exists():
            return ""
        ptx, expanded = (stem.with_suffix(each).read_text("utf-8") for each in (".ptx", ".ii"))
        return note_unset_reads(mark_returns(ptx, Expansion(expanded), Path.cwd()), self._warnings)

    def link_program(self, output: Path) -> str:
        (source := self._scratch / "main.c").write_text("int main(); void* gpuwidget_main = main;")
        self._compile_c(source, needs_main := source.with_suffix(".o"))
        # As in an executable, the program's own names win over those of any library.
        own = ["-Wl,-z,defs", "-Wl,-Bsymbolic"] * (self._toolchain.target.system == "linux")
        words = ["-shared", *own, str(needs_main)]
        words += [str(self.link_device_code(is_marked=False))] if self._relocatable() else []

        def file_of(name: str) -> Path:
            self.libraries[name] = calls_library(self._toolchain, name, self._symbols_of(name))
            return self.libraries[name]

        return self._link(output, words, file_of, adds_libraries=True)

    def link(self, output: Path, more: Sequence[str], adds_libraries: bool = False) -> str:
        words = [*more, f"-Wl,-rpath,{self._bridge}/run", f"{self._bridge}/lib64/libcuda.so"]
        words += [str(self.link_device_code())] if self._relocatable() else []
        # The runtime starts Python, which must then be there for a program that never calls it.
        words.insert(0, "-Wl,--no-as-needed")
        return self._link(output, words, lambda name: self._bridge / f"lib64/lib{name}.so", False)

    def _symbols_of(self, name: str) -> list[str]:
        if name == "cudart":
            exports = library_symbols(api_of(self._bridge), with_absent=False)
            return [symbol for symbols in exports.values() for symbol in symbols]
        from gpuwidget.libraries.numerics.catalogue import library_named

        return [routine.symbol for routine in library_named(name).routines]

    def _link(
        self, output: Path, more: list[str], file_of: Callable[[str], Path], adds_libraries: bool
    ) -> str:
        options = self._options
        named = [name.removesuffix("_static") for name in options.libraries]
        ours = ["cudart", *filter(diagnosis.is_supplied_library, named)]
        words = [*map(str, self.objects), *options.objects, str(self._bridge / FORWARDERS)]
        words += [str(library_in(self._bridge)), *clang_flags(self._flags).linker]
        words += [f"-L{each}" for each in options.library_folders if Path(each).is_dir()]
        words += [
            f"-l{name}"
            for name in options.libraries
            if not (diagnosis.is_cudas_library(name) or name in _BUILT_IN_LIBRARIES)
        ]
        # The C++ library takes long to build, so it waits for a program that needs it.
        is_cpp, witness = False, self._toolchain.cache / f"c++ for {self._toolchain.target.for_zig}"
        while True:
            files = [str(file_of(name)) for name in dict.fromkeys(ours)]
            command = [*self._toolchain.linking(is_cpp), *more[:1], *words, *more[1:], *files]
            outcome = self._toolchain.run([[*command, "-o", str(output)]], self._scratch)[0]
            unnamed = diagnosis.unnamed_libraries(outcome.log, ours) if adds_libraries else []
            if not is_cpp and _NEEDS_CPP_LIBRARY.search(outcome.log):
                is_cpp = True
                if not witness.exists():
                    print(_FIRST_LINK, file=sys.stderr, flush=True)
            elif unnamed:
                ours += [name.removeprefix("-l") for name in unnamed]
            else:
                break
        if is_cpp and outcome.succeeded:
            witness.touch()
        if outcome.succeeded and options.is_relocatable:
            outcome = clang_ptx.unresolved([each.ptx for each in self._relocatable()]) or outcome
        return self._checked(outcome)

    def archive(self, output: Path) -> None:
        output.unlink(missing_ok=True)
        self._run(["ar", "rcs", str(output), *map(str, self.objects), *self._options.objects])

    def _compile_c(self, source: Path, output: Path) -> None:
        flags = self._toolchain.target.flags(is_cpp=False)
        self._run(["clang", *flags, "-w", "-c", str(source), "-o", str(output)])

    def _add_section(self, path: Path, name: str, content: Path) -> None:
        source, section, joined = (path.with_suffix(each) for each in (".s", ".marks", ".joined"))
        # Every byte is spelt in octal, since the folder's name may have any.
        spelt = "".join(f"\\{byte:03o}" for byte in bytes(content))
        source.write_text(f'.section {name},"R"\n.incbin "{spelt}"\n')
        self._compile_c(source, section)
        self._run(["ld.lld", "-r", str(path), str(section), "-o", str(joined)])
        joined.replace(path)


def _side_by_side(jobs: Sequence[Callable[[], str]]) -> list[Outcome]:
    """Each job returns its warnings, or raises `RejectedSource`."""

    def attempt(job: Callable[[], str]) -> Outcome:
        try:
            return Outcome(True, job())
        except RejectedSource as rejection:
            return Outcome(False, str(rejection))

    pool = ThreadPoolExecutor(usable_cores())
    try:
        return [*pool.map(attempt, jobs)]
    finally:
        pool.shutdown(cancel_futures=True)
