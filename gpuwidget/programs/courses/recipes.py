"""Build a course's program without its makefile, by giving the compiler what it asks for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpuwidget.errors import CompileError
from gpuwidget.programs.building.build import Program, build
from gpuwidget.programs.building.diagnosis import in_nvccs_words
from gpuwidget.programs.courses.contents import Course

_MISSING_HEADER = re.compile(r"fatal error: (.+): No such file")
_OPTIONS_BY_ERROR = {
    r"-rdc=true|requires separate compilation": ["-rdc=true"],
    r"-Xcompiler -fopenmp": ["-Xcompiler", "-fopenmp"],
    r"--extended-lambda": ["--extended-lambda"],
    r"--expt-relaxed-constexpr": ["--expt-relaxed-constexpr"],
}


def build_program(course: Course, path: Path, options: Sequence[str], virtual: bool) -> Program:
    words = [str(path), *options]
    while True:
        try:
            return build(words, virtual=virtual)
        except CompileError as error:
            remedies = _remedies(course, path, in_nvccs_words(str(error)))
            if not (more := next((each for each in remedies if set(each) - set(words)), None)):
                raise
            words += more


def _remedies(course: Course, path: Path, log: str) -> Iterator[list[str]]:
    for header in _MISSING_HEADER.findall(log):
        if folder := course.folder_with(header, path):
            yield [f"-I{folder}"]
    yield from (words for error, words in _OPTIONS_BY_ERROR.items() if re.search(error, log))
    if re.search("undefined reference|undefined symbol|Unresolved extern", log):
        yield [*map(str, course.sources_beside(path))]
