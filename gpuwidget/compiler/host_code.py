"""Leave the host code out of a program, so that the compiler takes its kernels.

The compiler decides. Whatever it refuses is dropped, unless it is marked for the device or would be
a mistake in any program.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from gpuwidget.compiler.build import build
from gpuwidget.compiler.expansion import Token, render
from gpuwidget.compiler.outline import Declaration, tokens_of, walk
from gpuwidget.compiler.own_code import OwnCode
from gpuwidget.compiler.sources import Source
from gpuwidget.errors import CompileError

_FOR_THE_DEVICE = {"__global__", "__device__", "__constant__", "__shared__", "__managed__"}
# With spaces, so that it is told from the user's own.
_ALSO_ON_THE_DEVICE = " __device__ "
_ERROR = re.compile(r"\): (?:catastrophic )?error(?!: (?:static assertion|expected a declaration))")
_BLAMED = re.compile(r"\bdeclaration#(\d+)")


def without_host_code(source: Source, architecture: str) -> Iterator[Source]:
    """Sources with ever less of it, to try in turn. The last fails only by its own fault."""
    code = OwnCode(source, architecture)
    errors = _refusals(code, architecture) if code.read_with_libraries() else None
    if errors is None or not all(map(_BLAMED.search, errors)):
        # Host libraries, such as Thrust, fail by being included at all.
        hosts = [
            name for name in code.libraries if _errors(code.source_of("", [name]), architecture)
        ]
        if not code.read_with_libraries(but_for=hosts):
            return
        errors = _refusals(code, architecture)
    is_first = True
    while _settle_blamed(code.declarations, errors) or is_first:
        yield code.source_of()
        errors, is_first = _refusals(code, architecture), False


def _refusals(code: OwnCode, architecture: str) -> list[str]:
    numbers = {each: number for number, each in enumerate(walk(code.declarations))}
    return _errors(code.source_of("".join(_labelled(code.declarations, numbers))), architecture)


def _errors(source: Source, architecture: str) -> list[str]:
    try:
        build(source, architecture)
    except CompileError as error:
        return [part for part in str(error).split("\n\n") if _ERROR.search(part)]
    return []


def _labelled(declarations: list[Declaration], numbers: dict[Declaration, int]) -> Iterator[str]:
    """Each as a file of its own, so that an error names it even if others share its line."""
    for each in declarations:
        yield render(each.head, f"declaration#{numbers[each]}")
        yield from _labelled(each.members, numbers)
        yield render(each.tail, f"declaration#{numbers[each]}")


def _settle_blamed(declarations: list[Declaration], errors: list[str]) -> bool:
    blamed = {int(found[1]) for error in errors if (found := _BLAMED.search(error))}
    everything = [*walk(declarations)]
    scopes = {member: each for each in everything for member in each.members}
    hosts = [everything[number] for number in sorted(blamed) if _is_hosts(everything[number])]
    for declaration in hosts:
        _settle(declaration, scopes.get(declaration))
    return bool(hosts)


def _is_hosts(declaration: Declaration) -> bool:
    words = [token.text for token in tokens_of([declaration])]
    # The compiler refuses a missing brace too, but that mistake is not to be hidden.
    is_whole = bool(words) and words.count("{") == words.count("}")
    # A host function's body may hold a lambda for the device.
    marks = (token.text for each in walk([declaration]) for token in _before("{", each.head))
    return is_whole and _FOR_THE_DEVICE.isdisjoint(marks)


def _settle(declaration: Declaration, scope: Declaration | None) -> None:
    """Two kinds of function get a second form first. If that is refused too, they go."""
    head, words = declaration.head, [token.text for token in declaration.head]
    is_first_refusal = declaration.function and _ALSO_ON_THE_DEVICE not in words
    if is_first_refusal and "constexpr" in words:
        # nvcc lets a kernel's constants call such a function.
        at = words.index("constexpr")
        head.insert(at, head[at]._replace(text=_ALSO_ON_THE_DEVICE))
    elif is_first_refusal and scope and _is_special_member(declaration, scope):
        # If it went, a kernel that uses it would get the compiler's own in its place.
        signature = _before(")", head)
        mark = head[0]._replace(text=_ALSO_ON_THE_DEVICE)
        declaration.head = [mark, *signature, signature[-1]._replace(text=") = delete;")]
    else:
        declaration.head, declaration.members, declaration.tail = [], [], []


def _is_special_member(member: Declaration, scope: Declaration) -> bool:
    """A constructor or an assignment."""
    is_destructor = any(token.text == "~" for token in _before("(", member.head))
    return member.function == "=" or (scope.has(member.function) and not is_destructor)


def _before(word: str, tokens: list[Token]) -> list[Token]:
    return [*itertools.takewhile(lambda token: token.text != word, tokens)]
