"""An nvcc command line, sorted into files, options to pass on, and choices that are ours."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from gpuwidget.errors import CompileError

SOURCE_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c")
_LINKED_SUFFIXES = (".o", ".a", ".so")

# The options whose value may be the next word, by each of their names.
_LONG_NAMES = {
    "-arch": "--gpu-architecture",
    "-ccbin": "--compiler-bindir",
    "-code": "--gpu-code",
    "-cudart": "--cudart",
    "-cudadevrt": "--cudadevrt",
    "-D": "--define-macro",
    "-default-stream": "--default-stream",
    "-diag-suppress": "--diag-suppress",
    "-diag-error": "--diag-error",
    "-diag-warn": "--diag-warn",
    "-dopt": "--dopt",
    "-fmad": "--fmad",
    "-ftz": "--ftz",
    "-ftemplate-depth": "--ftemplate-depth",
    "-gencode": "--generate-code",
    "-I": "--include-path",
    "-include": "--pre-include",
    "-isystem": "--system-include",
    "-keep-dir": "--keep-dir",
    "-L": "--library-path",
    "-l": "--library",
    "-m": "--machine",
    "-maxrregcount": "--maxrregcount",
    "-O": "--optimize",
    "-o": "--output-file",
    "-optf": "--options-file",
    "-prec-div": "--prec-div",
    "-prec-sqrt": "--prec-sqrt",
    "-rdc": "--relocatable-device-code",
    "-split-compile": "--split-compile",
    "-std": "--std",
    "-t": "--threads",
    "-U": "--undefine-macro",
    "-Werror": "--Werror",
    "-x": "--x",
    "-Xcompiler": "--compiler-options",
    "-Xcudafe": "--cudafe-options",
    "-Xfatbin": "--fatbin-options",
    "-Xlinker": "--linker-options",
    "-Xnvlink": "--nvlink-options",
    "-Xptxas": "--ptxas-options",
}
_LONG_NAMES |= {"-MF": "--dependency-output", "-MT": "--dependency-target-name"}
_LONG_NAMES |= {"-run-args": "--run-args"}
# The options that choose what nvcc makes, if not a program.
_PRODUCTS = {"-c": "--compile", "-dc": "--device-c", "-dlink": "--device-link", "-lib": "--lib"}
_PRODUCTS |= {"-ptx": "--ptx", "-cubin": "--cubin", "-fatbin": "--fatbin", "-cuda": "--cuda"}
_PRODUCTS |= {"-E": "--preprocess", "-M": "--generate-dependencies", "-shared": "--shared"}
_PRODUCTS |= {"-MM": "--generate-nonsystem-dependencies", "-dryrun": "--dryrun"}
_RULES = {"-MD": "--generate-dependencies-with-compile", "-MP": "--generate-dependency-targets"}
_RULES |= {"-MMD": "--generate-nonsystem-dependencies-with-compile"}
_SHORT_NAMES = {long: short for short, long in (_LONG_NAMES | _PRODUCTS | _RULES).items()}
_DEPENDENCIES = {*_RULES, "-MF", "-MT"}
# What a program runs on is decided here, not by a course's makefile.
_OVERRIDDEN = {"-arch", "-code", "-gencode", "-cudart", "-link", "--link"}
_OVERRIDDEN |= {"-cudadevrt", "-lineinfo", "--generate-line-info"}


@dataclass
class Options:
    sources: list[str] = field(default_factory=list)
    objects: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)
    library_folders: list[str] = field(default_factory=list)
    include_folders: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """Those that hold more options."""
    passed_on: list[str] = field(default_factory=list)
    host_compiler: str | None = None
    language: str | None = None
    is_relocatable: bool = False
    product: str = ""
    """The option that asks for something other than a program."""
    # These change nothing in what is built.
    output: str | None = field(default=None, repr=False, compare=False)
    dependencies: dict[str, str | None] = field(default_factory=dict, repr=False, compare=False)
    """The options that ask for a rule for make."""
    runs: bool = field(default=False, repr=False, compare=False)
    arguments: list[str] = field(default_factory=list, repr=False, compare=False)

    def is_cuda(self, source: str) -> bool:
        return self.language == "cu" if self.language else source.endswith(".cu")

    @property
    def linked_files(self) -> list[Path]:
        """With each archive that the linker may look for, and the files of options."""
        archives = [f"{at}/lib{name}.a" for at in self.library_folders for name in self.libraries]
        return [Path(path).absolute() for path in (*self.objects, *self.files, *archives)]

    @property
    def is_debug(self) -> bool:
        return "-G" in self.passed_on or "--device-debug" in self.passed_on


def parse_options(words: Iterable[str]) -> Options:
    """Of a program that is built in one step."""
    options = parse_command(words, _add_file)
    if options.product:
        raise CompileError(
            f"With {options.product}, nvcc makes no program to run. Leave it out, and name all the "
            "source files at once."
        )
    return options


def parse_command(
    words: Iterable[str], add_file: Callable[[Options, str], None] | None = None
) -> Options:
    options, rest = Options(), iter(words)
    for word in rest:
        if not word.startswith("-"):
            (add_file or _sort_file)(options, word)
            continue
        name, value = _split(word)
        if name in _LONG_NAMES and value is None and (value := next(rest, None)) is None:
            raise CompileError(f"The option {word} needs a value.")
        if name in _OVERRIDDEN:
            continue
        if name in _PRODUCTS:
            # A makefile may give every step -shared, or -c beside -dc.
            options.product = options.product or name if name == "-shared" else name
            options.is_relocatable |= name == "-dc"
        elif name in _DEPENDENCIES:
            options.dependencies[name] = value
        elif name == "-o":
            options.output = value
        elif name in ("-run", "--run", "-run-args"):
            options.runs, options.arguments = True, value.split(",") if value else options.arguments
        elif value is None or name not in _LONG_NAMES:
            options.passed_on.append(word)
        elif name == "-ccbin":
            options.host_compiler = value
        elif name == "-x":
            options.language = value
        elif name == "-rdc":
            options.is_relocatable = value == "true"
        elif name == "-l":
            options.libraries += value.split(",")
        elif name == "-L":
            options.library_folders += value.split(",")
        elif name in ("-I", "-isystem") and Path(value, "cuda_runtime_api.h").exists():
            # A makefile's toolkit may not be this nvcc's, whose own headers must come first.
            options.passed_on += ["-Xcompiler", f"-idirafter,{value}"]
        else:
            options.passed_on += [name, value]
            options.include_folders += value.split(",") if name in ("-I", "-isystem") else []
            if name == "-Xcompiler":
                options.include_folders += re.findall(
                    r"(?:^|[, ])-(?:I|isystem)[, ]?([^, ]+)", value
                )
            options.files += value.split(",") if name == "-optf" else []
    return options


def _split(word: str) -> tuple[str, str | None]:
    name, equals, value = word.partition("=")
    name = _SHORT_NAMES.get(name, name)
    if name in _LONG_NAMES or name in _OVERRIDDEN or name in _PRODUCTS or name in _RULES:
        return name, value if equals else None
    is_library = word.startswith("-l") and not word.startswith(("-ldir", "-lto"))
    return (word[:2], word[2:]) if is_library or word.startswith(("-L", "-I")) else (word, None)


def _add_file(options: Options, path: str) -> None:
    if not Path(path).is_file():
        raise CompileError(
            f"There is no file {path}. Arguments for the program itself go after --."
        )
    unsafe = set('$`"\\') & set(str(Path(path).resolve()) + path) | {","} & set(Path(path).name)
    if unsafe and sys.platform == "linux":
        raise CompileError(
            f"nvcc would act on the {min(unsafe)!r} in "
            f"{Path(path).absolute()}. Rename or move the file."
        )
    if not (path.endswith(_LINKED_SUFFIXES + SOURCE_SUFFIXES) or options.language):
        raise CompileError(
            f"{path} is not a source file: those end in {', '.join(SOURCE_SUFFIXES)}. Headers "
            "need not be named, and arguments for the program itself go after --."
        )
    _sort_file(options, path)


def _sort_file(options: Options, path: str) -> None:
    (options.objects if path.endswith(_LINKED_SUFFIXES) else options.sources).append(path)


def takes_value(word: str) -> bool:
    """Of a word in `Options.passed_on`, whose value is then the next."""
    return word in _LONG_NAMES
