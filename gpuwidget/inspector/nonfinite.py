"""Say where a NaN or an infinity was made, where it went, and what to do about it."""

from __future__ import annotations

import collections
import dataclasses
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuwidget.inspector import wording
from gpuwidget.inspector.naming import Names
from gpuwidget.inspector.results import Finding
from gpuwidget.ptx.tracing import Arrival, TaggedRun

KIND = "non-finite"

_TYPES = {
    "f16": ("half", "65504"),
    "bf16": ("__nv_bfloat16", "about 3.4e38"),
    "f32": ("float", "about 3.4e38"),
    "f64": ("double", "about 1.8e308"),
}
_FORMULAS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "rcp": "1 / {}",
    "fma": "{} * {} + {}",
    "mad": "{} * {} + {}",
    "ex2": "exp2({})",
    "lg2": "log2({})",
}
# The operators of the 16-bit types call these, so the user may never have written their names.
_OPERATOR = re.compile(r"__h2?(add|sub|mul|div)2?")


def find(run: TaggedRun) -> Iterator[Finding]:
    """One for each line."""
    names, by_line = Names(run), collections.defaultdict(list)
    for arrival in run.arrivals:
        by_line[arrival.operation.line].append(arrival)
    for line, arrivals in by_line.items():
        first, count = arrivals[0], sum(each.stores for each in arrivals)
        variable = names.variable(first.store, first.address, run.regions.find(first.address))
        start = first.address - (first.address - variable.start) % variable.element_bytes
        journey = f"It reached {wording.spell_element(variable, start, 1)}"
        if first.store.line not in (0, line):
            journey += names.source.on_line(first.store.line)
        if first.is_nan and not math.isnan(first.result):
            journey += ", as NaN"
        cause, fix = _explain(first)
        problem = (
            f"{wording.at_line(names, line)}in {names.who(first.thread)}, {_deed(first)} gave "
            f"{_spell(first.result)}{cause}. {journey}."
        )
        if count > 1:
            problem += f" In all, {count:,} stored values came from this line."
        lines = (line,) if line else ()
        about = run.kernel.name, variable.name, (), names.spot(first.thread, line)
        yield Finding(KIND, "warning", lines, count, problem, fix, *about)


def date(finding: Finding, launch: int) -> Finding:
    """Values can drift for many launches before they overflow, so say which it was."""
    if finding.kind != KIND:
        return finding
    when = f" That was in launch {launch:,} of this kernel."
    return dataclasses.replace(finding, problem=finding.problem + when)


def _spell(number: Any) -> str:
    """With as few digits as tell it from its neighbours."""
    if math.isnan(number):
        return "NaN"
    if isinstance(number, np.float16) and math.isfinite(number) and abs(number) >= 1000:
        return f"{float(number):g}"
    if isinstance(number, np.float32) and abs(number) >= 1e6:
        # Before NumPy 2.3, str() would write out 16 digits.
        return np.format_float_scientific(number, trim="-")
    return str(number).removesuffix(".0")


def _deed(arrival: Arrival) -> str:
    name, (result_type, *_) = arrival.operation.name, arrival.operation.types
    numbers, type_name = [*map(_spell, arrival.operands)], _TYPES[result_type][0]
    terms = [numbers[0], *(f"({text})" if text[0] == "-" else text for text in numbers[1:])]
    if name == "cvt":
        return f"converting {numbers[0]} to `{type_name}`"
    if name == "atomic":
        return f"atomically adding {numbers[1]} to {numbers[0]}"
    if name == "wmma":
        return (
            f"a warp matrix product, whose largest term was `{numbers[1]} * {terms[2]}` and whose "
            f"sum began at {numbers[0]},"
        )
    operator = _OPERATOR.fullmatch(name)
    if formula := _FORMULAS.get(operator[1] if operator else name):
        return f"`{formula.format(*terms)}`"
    return f"`{name}({', '.join(numbers)})`"


def _explain(arrival: Arrival) -> wording.Words:
    """The end of the sentence that gives the result, and the fix."""
    name, operands = arrival.operation.name, [*map(float, arrival.operands)]
    if any(map(math.isinf, operands)):
        return (
            ", from an infinity that the kernel was given or set itself",
            "If it is a mask or a starting value, handle this case apart, as for a row that is "
            "masked throughout. Otherwise find the work that stored it.",
        )
    if re.search("div|rcp|rsqrt|fmod|remainder", name) and operands[-1] == 0:
        return "", "Test the divisor for zero, or add a small constant to it."
    if re.search("log|lg2", name):
        return "", "Keep the argument of a logarithm positive, with `fmaxf` or a small constant."
    if "sqrt" in name and operands[0] < 0:
        return "", "Keep the argument from going below zero, as with `fmaxf(x, 0.0f)`."
    is_overflow = math.isinf(arrival.result) or name == "wmma"
    is_pole = re.search("atanh|inv|gamma", name) or ("pow" in name and operands[0] == 0)
    if is_pole or not is_overflow:
        return "", "Keep the arguments where the function is defined."
    type_name, largest = _TYPES[arrival.operation.types[0]]
    cause = f", since the largest `{type_name}` is {largest}"
    if re.search("exp|ex2", name) and "ldexp" not in name:
        return cause, "Keep the argument small. In a softmax, subtract the largest one first."
    return cause, "Scale the values down, clamp them, or use a type with a wider range."
