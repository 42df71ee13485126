"""The line of a ``%%cuda`` cell, read the same way by the magic and by grading."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from gpuwidget.compiler.options import shell_words

# Each option that has a value, by its names. All but the last four are nvcc4jupyter's.
RUN_OPTIONS = {
    **dict.fromkeys(("-c", "--compiler-args"), "compiler-args"),
    **dict.fromkeys(("-a", "--profiler-args"), "profiler-args"),
    **dict.fromkeys(("-l", "--profiler"), "profiler"),
    "--stdin": "stdin",
    "--stdin-file": "stdin-file",
    "--step": "step",
    "--step-block": "step-block",
}
GROUP_OPTION = dict.fromkeys(("-g", "--group"), "group")
NAME_OPTION = dict.fromkeys(("-n", "--name"), "name")
_SWITCHES = {"-t": "timeit", "--timeit": "timeit", "-p": "profile", "--profile": "profile"}
_SWITCHES["--check"] = "check"


class BadLine(ValueError):
    """A magic's line that cannot be followed."""


@dataclass
class MagicLine:
    values: dict[str, str] = field(default_factory=dict)
    switches: set[str] = field(default_factory=set)
    for_compiler: list[str] = field(default_factory=list)
    for_program: list[str] = field(default_factory=list)

    def required(self, option: str) -> str:
        if not self.values.get(option):
            raise BadLine(f"--{option} is needed, with a value.")
        return self.values[option]


def split_words(line: str) -> list[str]:
    """As a shell would, except that a Windows path keeps its backslashes."""
    try:
        return shell_words(line, keeps_backslashes=True)
    except ValueError:
        raise BadLine(f"A quote is left open in: {line}") from None


def read_line(line: str, valued: Mapping[str, str] = RUN_OPTIONS | NAME_OPTION) -> MagicLine:
    """Not argparse, which takes neither ``-c "-O3"`` nor a compiler's own options."""
    parsed, words = MagicLine(), iter(split_words(line))
    for word in words:
        name, equals, value = word.partition("=")
        if word == "--":
            parsed.for_program = list(words)
        elif word in _SWITCHES:
            parsed.switches.add(_SWITCHES[word])
        elif name not in valued:
            parsed.for_compiler.append(word)
        elif (given := value if equals else next(words, None)) is None:
            raise BadLine(f"{word} needs a value.")
        elif valued[name] == "compiler-args":
            parsed.for_compiler += split_words(given)
        elif name == "-l" and given not in ("ncu", "nsys"):
            parsed.for_compiler += [name, given]
        else:
            parsed.values[valued[name]] = given
    return parsed
