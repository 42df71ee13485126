"""Put together the lines that a launcher or a container passed on in parts."""

from __future__ import annotations

import re

import orjson

# Open MPI tags each read from a rank, so a tag can stand inside a line, even inside a number.
_MPIRUN_TAG = re.compile(r"(\[[^\s\[\],]{1,80}+,\d++\]<std(?:out|err)>:)")
_MPIRUN_TIME = re.compile(r"[A-Z]\w\w [A-Z]\w\w [ \d]\d \d\d:\d\d:\d\d \d{4}$")
_MPIRUN_TIME_LENGTH = 24

# srun -l ends the line after each full message.
_SRUN_LENGTH = 1024
_SRUN_LINE = re.compile(r"( *+\d++: )(.*?)\r?")
_SRUN_PART = re.compile(rf"\n *+\d++: [^\n]{{{_SRUN_LENGTH}}}")

# Container engines store a long line in parts, and `docker logs -t` stamps each of them.
_CONTAINER_LENGTH = 16384
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z ")
_KUBERNETES_LINE = re.compile(r"(\S++) (stdout|stderr) ([PF]) (.*)")
_DOCKER_LINE = re.compile(r'\{"log": ?(".*"), ?"stream": ?"(\w++)", ?"time": ?"([^"]++)"\}\r?')

_SIGNS = ("]<std", " stdout P ", " stderr P ", '{"log":')


def has_inner_marks(line: str) -> bool:
    """Whether a very long line must stay whole to be mended."""
    return ":" in line and ("]<std" in line or len(_STAMP.findall(line)) > 1)


class Fragments:
    """Each line comes out where its last part stood, so the lines keep their numbers."""

    def __init__(self) -> None:
        self._waiting: dict[str, list[str]] = {}

    def mend(self, block: str) -> str:
        if ":" not in block:
            return block
        # A look at every so many characters rules out a long line, at no cost.
        starts = range(0, len(block) - _SRUN_LENGTH // 2, _SRUN_LENGTH // 2)
        has_long_line = any(block.find("\n", at, at + _SRUN_LENGTH // 2) < 0 for at in starts)
        if has_long_line:
            block = "\n".join(map(_without_inner_stamps, block.split("\n")))
        if (
            self._waiting
            or any(sign in block for sign in _SIGNS)
            or (has_long_line and _SRUN_PART.search("\n" + block))
        ):
            return "\n".join(map(self._mend_line, block.split("\n")))
        return block

    def _mend_line(self, line: str) -> str:
        if match := _DOCKER_LINE.fullmatch(line):
            try:
                text = orjson.loads(match[1])
            except ValueError:
                return line
            prefix = f"{match[3]} {match[2]} "
            return self._join(match[2], prefix, text.removesuffix("\n"), text.endswith("\n"))
        if match := _KUBERNETES_LINE.fullmatch(line):
            time, stream, kind, text = match.groups()
            if kind == "P":
                return self._join(stream, "", text.removesuffix("\r"), is_last=False)
            return self._join(stream, f"{time} {stream} F ", text, is_last=True)
        if "]<std" in line:
            return self._mend_mpirun_line(line)
        if match := _SRUN_LINE.fullmatch(line):
            label, text = match.groups()
            is_full = len(text) == _SRUN_LENGTH and "," in text and not text.endswith(("]", "],"))
            return self._join(label, label, text, is_last=not is_full)
        return line

    def _mend_mpirun_line(self, line: str) -> str:
        before, *rest = _MPIRUN_TAG.split(line)
        if not rest:
            return line
        *parts, (last_tag, last_text) = zip(rest[::2], rest[1::2], strict=True)
        is_timed = _MPIRUN_TIME.search(before[-_MPIRUN_TIME_LENGTH:])
        for tag, text in parts:
            self._join(tag, "", text[:-_MPIRUN_TIME_LENGTH] if is_timed else text, is_last=False)
        return self._join(last_tag, before + last_tag, last_text, is_last=True)

    def _join(self, writer: str, prefix: str, text: str, is_last: bool) -> str:
        if is_last:
            return "".join([prefix, *self._waiting.pop(writer, ()), text])
        self._waiting.setdefault(writer, []).append(text)
        return ""


def _without_inner_stamps(line: str) -> str:
    if len(line) > _CONTAINER_LENGTH and ":" in line and (first := _STAMP.search(line)):
        return line[: first.end()] + _STAMP.sub("", line[first.end() :])
    return line
