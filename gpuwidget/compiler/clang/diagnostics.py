"""Clang's messages, in the form that every compiler's log has."""

from __future__ import annotations

import re

from gpuwidget.compiler.sources import SOURCE_NAME

_MESSAGE = re.compile(
    r"^(?:(?P<file>.+?):(?P<line>\d+):\d+: |zig(?:\.exe)?: )?"
    r"(?P<kind>note|warning|(?:fatal )?error): (?P<text>.*)\n?(?P<quote>(?:[ \d]+ \|.*\n?)*)",
    re.M,
)
_GUTTER = re.compile(r"^[ \d]+ \|", re.M)
_NOT_FOUND = re.compile(r"'(.+)' file not found.*")
_LIBRARY_FOLDER = re.compile(r".*[/\\](?:compiler[/\\]clang|ziglang[/\\]lib(?:.libcxx)?).include.")
_MOST_NOTES = 4


def missing_header(name: str) -> str:
    return f'cannot open source file "{name}"'


def as_log(printed: str) -> str:
    """A message's notes are part of its paragraph."""
    groups: list[list[re.Match[str]]] = []
    for message in _MESSAGE.finditer(printed):
        if message["text"].startswith("expanded from macro '__GW_"):
            continue
        if message["kind"] != "note" or not groups:
            groups.append([])
        groups[-1].append(message)
    return "".join(f"{_paragraph(*group)}\n" for group in groups)


def _paragraph(first: re.Match[str], *notes: re.Match[str]) -> str:
    """However many overloads there are, the notes on the user's own lines stay."""
    kept = [n for at, n in enumerate(notes) if at < _MOST_NOTES or n["file"] == SOURCE_NAME]
    return _spell(first) + "".join(f"  {_spell(note)}" for note in kept)


def _spell(message: re.Match[str]) -> str:
    file = _LIBRARY_FOLDER.sub("", message["file"] or "")
    place = f"{file}({message['line']}): " if file else ""
    kind = message["kind"].replace("fatal", "catastrophic")
    text = _NOT_FOUND.sub(lambda found: missing_header(found[1]), message["text"])
    is_quoted = message["kind"] != "note" or message["file"] == SOURCE_NAME
    return f"{place}{kind}: {text}\n" + _GUTTER.sub(" ", message["quote"]) * is_quoted
