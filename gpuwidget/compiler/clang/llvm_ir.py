"""Changes to the text of LLVM's IR, between Clang's front end and its code generator."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterator

_NODE = re.compile(r"^(!\d+) = (?:distinct )?!DI\w+\((.*)\)$", re.M)
_PLACE = re.compile(r"(?<=, !dbg )!\d+")
_WITHOUT_SYMBOL = re.compile(r'= distinct !DISubprogram\(name: ("[\w$]+"), (?!linkageName)')
_JUMP = re.compile(r"^(  br label %[\w.]+, !dbg )(!\d+)$", re.M)
# Not a function's own, and not threadIdx and its like.
_STATIC = re.compile(
    r"^(@_Z[LN]\w+) = internal (addrspace\([14]\)) (?=global|constant (?!%struct\.__))", re.M
)
_BODY = re.compile(r"^define .*?^\}", re.M | re.S)
_SLOT = re.compile(r"^  (%[\w.]+) = alloca (.+?), align", re.M)
_DECLARATION = re.compile(r"\s+#dbg_declare\(ptr (%[\w.]+), (!\d+),")
_IN_SLOT = r", ptr (%[\w.]+), align \d+((?:, !dbg !\d+)?)"
_STORE = re.compile(rf"  store (\w+) (.+){_IN_SLOT}")
_NAME = re.compile(r"%[\w.]+")
_DIRECT_USE = re.compile(r"%[\w.]+ = alloca|#dbg_declare.*|, ptr %[\w.]+, align")
_LOAD_OF_FLOAT = re.compile(rf"  (%[\w.]+) = load (float|double){_IN_SLOT}")
# The constraint and the width of the register that holds each type.
_REGISTERS = {
    **dict.fromkeys(("i8", "i16", "half", "bfloat"), ("h", 16)),
    **dict.fromkeys(("i32", "float"), ("r", 32)),
    **dict.fromkeys(("i64", "double", "ptr"), ("l", 64)),
}


def attributed_to_callers(code: str, is_listed: Callable[[str], bool]) -> str:
    """Code that was inlined from a file that is not listed gets the place that called it.

    NVIDIA's compilers name both places in their PTX, and Clang only the innermost.
    """
    nodes = dict(_NODE.findall(code))

    @functools.cache
    def is_in_listed_file(scope: str) -> bool:
        name = re.match(r'filename: "([^"]*)"', nodes.get(_field(nodes[scope], "file"), ""))
        return bool(name and is_listed(_unescaped(name[1])))

    @functools.cache
    def listed_place(place: str) -> str:
        while place and not is_in_listed_file(_field(nodes[place], "scope")):
            place = _field(nodes[place], "inlinedAt")
        return place

    def move(place: re.Match[str]) -> str:
        return ("inlinedAt" in nodes[place[0]] and listed_place(place[0])) or place[0]

    return _PLACE.sub(move, code)


def without_lines_for_implied_jumps(code: str) -> str:
    """So that the end of an ``if`` is not taken for a ``return`` on the same line.

    Clang's key instructions tell them apart: only a jump that was written belongs to an atom.
    """
    nodes = dict(_NODE.findall(code))
    added: list[str] = []
    first = 1 + max(map(int, re.findall(r"^!(\d+) =", code, re.M)), default=0)

    def move(jump: re.Match[str]) -> str:
        if "atomGroup" in nodes[jump[2]]:
            return jump[0]
        node = f"!{first + len(added)}"
        added.append(f"{node} = !DILocation(line: 0, scope: {_field(nodes[jump[2]], 'scope')})\n")
        return jump[1] + node

    return _JUMP.sub(move, code) + "".join(added)


def with_static_variables_kept(code: str) -> str:
    """The host may read and write them, though nothing in the source says so."""
    kept = [
        f"ptr addrspacecast (ptr {space} {name} to ptr)" for name, space in _STATIC.findall(code)
    ]
    if not kept:
        return code
    code = _STATIC.sub(r"\g<0>externally_initialized ", code)
    used = f'[{len(kept)} x ptr] [{", ".join(kept)}], section "llvm.metadata"'
    return f"{code}\n@gpuwidget.kept = appending global {used}\n"


def with_linkage_names(code: str) -> str:
    """Clang leaves out the symbol of an ``extern "C"`` function, which is its name."""
    return _WITHOUT_SYMBOL.sub(r"\g<0>linkageName: \1, ", code)


def with_variables_pinned(code: str) -> str:
    """Ready for the promotion of memory to registers, which would otherwise lose the variables.

    Each value of a scalar gets a register of its own, starting with one that nothing sets, and
    arrays, structs and whatever has its address taken stay in memory. Only the compiler's own
    temporaries then melt away.
    """
    nodes = dict(_NODE.findall(code))
    return _BODY.sub(lambda body: "\n".join(_pinned(body[0], nodes)), code)


def _pinned(body: str, nodes: dict[str, str]) -> Iterator[str]:
    types, lines = dict(_SLOT.findall(body)), body.split("\n")
    variables = {found[1] for found in map(_DECLARATION.match, lines) if found} & {*types}
    addressed = {*_NAME.findall(_DIRECT_USE.sub("", body))}
    scalars = {slot for slot in variables - addressed if types[slot] in _REGISTERS}
    names = (f"%pinned.{number}" for number in itertools.count())
    stored = set()
    for line in lines:
        if (store := _STORE.match(line)) and store[3] in scalars and store[1] in _REGISTERS:
            (kind, value, slot, place), copy = store.groups(), next(names)
            stored.add(slot)
            yield _move(kind, copy, value, place)
            yield f"  store {kind} {copy}, ptr {slot}{place}"
        elif (load := _LOAD_OF_FLOAT.match(line)) and load[3] in scalars:
            # Or two lines would share one `a / b`, and the first be blamed for the second's NaN.
            (value, kind, slot, place), copy = load.groups(), next(names)
            yield f"  {copy} = load {kind}, ptr {slot}{place}"
            yield _move(kind, value, copy, place)
        else:
            yield line
        if (declaration := _DECLARATION.match(line)) and (slot := declaration[1]) in variables:
            if slot not in scalars:
                yield f'  call void asm sideeffect "", "l"(ptr {slot})'
            # An inherited constructor's parameters are set first too, but are not called so.
            elif ", arg: " not in nodes[declaration[2]] and slot not in stored:
                kind, unset = types[slot], next(names)
                yield f'  {unset} = call {kind} asm sideeffect "", "={_REGISTERS[kind][0]}"()'
                yield f"  store {kind} {unset}, ptr {slot}"


def _move(kind: str, result: str, value: str, place: str) -> str:
    """One that no pass can see through."""
    letter, bits = _REGISTERS[kind]
    text = f'"mov.b{bits} $0, $1;", "={letter},{letter}"'
    return f"  {result} = call {kind} asm sideeffect {text}({kind} {value}){place}"


def _field(node: str, name: str) -> str:
    found = re.search(rf"\b{name}: (!\d+)", node)
    return found[1] if found else ""


def _unescaped(text: str) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        return bytes.fromhex(escape[1].decode()) if escape[1] else b"\\"

    return re.sub(rb"\\(?:\\|([0-9A-F]{2}))", byte, text.encode()).decode(errors="replace")
