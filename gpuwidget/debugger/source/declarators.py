"""The variables that a statement, a condition or a parameter declares.

This needs no knowledge of types: two names in a row can only be a declaration, and ``a * b;`` is of
no use as an expression.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from gpuwidget.debugger.source.brackets import Words

WITH_PARENTHESES = {"__attribute__", "alignas", "__declspec", "__align__"}
NOT_NAMES = {
    *("asm", "__asm", "__asm__", "break", "case", "continue", "delete", "do", "else", "goto"),
    *("namespace", "new", "not", "operator", "return", "sizeof", "static_assert", "this"),
    *("typedef", "using", "and", "or", "xor"),
}
_QUALIFIERS = {"const", "volatile", "restrict", "__restrict", "__restrict__"}
_SPECIFIERS = {
    *_QUALIFIERS,
    *("static", "extern", "constexpr", "register", "inline", "typename", "__extension__"),
    *("__shared__", "__device__", "__constant__", "__grid_constant__"),
}
_FUNDAMENTAL = {
    *("auto", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"),
    *("void", "__int128"),
}
_CLASS_KEYS = {"struct", "class", "union", "enum"}
_TYPES_OF = {"decltype", "typeof", "__typeof__"}
_AFTER_NAME = {"=", "[", "(", "{", ")", *WITH_PARENTHESES}


class Declarator(NamedTuple):
    name: str
    is_reference: bool
    is_initialised: bool
    """With ``=``. A constructor may leave some members unset."""


def declarators(words: Words, span: range) -> list[Declarator]:
    at = _after_type(words, span)
    if at is None:
        return []
    pieces = [[*_read(words, piece)] for piece in words.split(range(at, span.stop))]
    return [each for piece in pieces for each in piece] if pieces[0] else []


def _after_type(words: Words, span: range) -> int | None:
    at, has_type = span.start, False
    while at < span.stop:
        word = words[at]
        if word in WITH_PARENTHESES or word in _TYPES_OF:
            at, has_type = words.after(at + 1), has_type or word in _TYPES_OF
        elif word == "[" and words[at + 1] == "[":
            at = words.after(at)
        elif word in _SPECIFIERS or word in _FUNDAMENTAL:
            at, has_type = at + 1, has_type or word in _FUNDAMENTAL
        elif word in _CLASS_KEYS:
            body = words.find("{", range(at, words.find("=", span)))
            at, has_type = (words.after(body), True) if words[body] == "{" else (at + 1, False)
        elif has_type:
            return at
        elif word == ":" or _is_name(word):
            at, has_type = _after_qualified(words, at, span.stop), True
        else:
            return None
    return None


def _after_qualified(words: Words, at: int, stop: int) -> int:
    at += _is_name(words[at])
    while True:
        at = words.after_template(at, stop) or at
        if words[at] != ":" or words[at + 1] != ":":
            return at
        at += 3 + (words[at + 2] == "template")


def _is_name(word: str) -> bool:
    return word.replace("$", "_").isidentifier() and word not in NOT_NAMES


def _read(words: Words, span: range) -> Iterator[Declarator]:
    at = span.start
    if words[at] == "(":
        # Only `float (*rows)[32]` and its like. Anything else here is a call or a cast.
        if words[at + 1] not in ("*", "&") or words[words.after(at)] not in ("[", "("):
            return
        at += 1
    is_reference = False
    while words[at] in ("*", "&") or words[at] in _QUALIFIERS or words[at] in WITH_PARENTHESES:
        is_reference |= words[at] == "&"
        at = words.after(at + 1) if words[at] in WITH_PARENTHESES else at + 1
    if words[at] == "[" and "auto" in (words[span.start - 1], words[span.start - 2]):
        names = (words[each] for each in words.inside(at) if words[each] != ",")
        yield from (Declarator(name, True, True) for name in names)
    elif at < span.stop and _is_name(words[at]):
        is_comparison = words[at + 1] == words[at + 2] == "="
        if at + 1 == span.stop or (words[at + 1] in _AFTER_NAME and not is_comparison):
            rest = {words[each] for each in words.outermost(range(at + 1, span.stop))}
            yield Declarator(words[at], is_reference, "=" in rest)
