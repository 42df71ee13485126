"""Add a printf of each variable to each line of a source, by its text alone."""

import collections
import re

NO_TURN = "no turn"

_IS_WATCHED = """
#define BLOCK_NUMBER ((blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x)
#define THREAD ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x)
#define IS_WATCHED (BLOCK_NUMBER == %d && THREAD %% %d == 0)
#line 1
"""
_UNITS = {1: "char", 2: "short", 4: "int"}
_MOST_ARGUMENTS = 30
MOST_BYTES = 64


def with_prints(source, names, block, every):
    """Also gives the lines that got one. `names` has each line's variables, with their dtypes."""
    lines = [line.partition("//")[0].rstrip() for line in source.split("\n")]
    code = [(at, line.strip()) for at, line in enumerate(lines) if line and line[0] != "#"]
    printed = set()
    for (_, before), (at, text), (_, after) in zip(code, code[1:], code[2:], strict=False):
        is_whole = text.endswith(";") and text.count("(") == text.count(")") and "{ " not in text
        starts_here = before.endswith((";", "{", "}", ")", "else")) and not text.startswith("}")
        if is_whole and starts_here and not after.startswith("else") and names.get(at + 1):
            lines[at] = _printing(text, at + 1, names[at + 1], before.endswith((")", "else")))
            printed.add(at + 1)
    return _IS_WATCHED % (block, every) + "\n".join(lines), printed


def _prints(line, names, has_run):
    """Each variable as `name:unit:piece:piece`, in as few calls as their arguments allow."""
    calls = [("", [])]
    for name, dtype in names.items():
        unit = 4 if dtype.base.itemsize % 4 == 0 else 2 - dtype.base.itemsize % 2
        count = dtype.itemsize // unit * has_run
        pieces = [f"((const unsigned {_UNITS[unit]}*)&{name})[{at}]" for at in range(count)]
        calls += [("", [])] * (len(calls[-1][1]) + count > _MOST_ARGUMENTS)
        calls[-1] = f"{calls[-1][0]} {name}:{unit}{':%x' * count}", calls[-1][1] + pieces
    printing = (
        f"""printf("@ {line} %d{text}\\n", {", ".join(["THREAD", *pieces])});"""
        for text, pieces in calls
    )
    return f" if (IS_WATCHED) {{ {' '.join(printing)} }}"


def _printing(text, line, names, is_body):
    show, no_turn = _prints(line, names, True), _prints(line, names, False)
    if text.startswith("else "):
        return "else " + _printing(text[5:], line, names, is_body=True)
    if re.match(r"(for|while) \(", text):
        end = next(
            at for at in range(6, len(text)) if text[:at].count("(") == text[:at].count(")") > 0
        )
        body = f"{{ {text[end:]} turned = true; {show} }}"
        return f"{{ bool turned = false; {text[:end]} {body} if (!turned) {{ {no_turn} }} }}"
    if re.search(r"\b(return|break|continue)\b", text):
        return f"{{ {show} {text} }}"
    return f"{{ {text} {show} }}" if is_body else text + show


def read_prints(text):
    """By line, name and thread, the bytes of each visit."""
    found = collections.defaultdict(list)
    for line, thread, *variables in (x.split()[1:] for x in text.splitlines() if x[0] == "@"):
        for name, unit, *pieces in (each.split(":") for each in variables):
            data = b"".join(int(piece, 16).to_bytes(int(unit), "little") for piece in pieces)
            found[int(line), name, int(thread)].append(data or NO_TURN)
    return found
