"""Each recorded variable is what a printf added to that line prints in a plain, optimised run."""

import collections
import math

import numpy as np
import pytest
from numpy.lib import recfunctions

import gpuwidget as gw
from gpuwidget.compiler.frames import variables_in
from gpuwidget.debugger.source.types import is_pointer
from tests.classics.cases import CASES
from tests.debugger.printing import MOST_BYTES, NO_TURN, read_prints, with_prints

EVERY = 7
QUICK = {"softmax", "reduce_last_warp"}
# The optimiser would otherwise round `a * b + c` once, where a debug build rounds twice.
OPTIONS = ["--fmad=false"]


class FirstLaunch(Exception):
    pass


class StoppingModule:
    """Hands a case's first launch to a function, and ends the case."""

    def __init__(self, module, launch):
        vars(self).update(module=module, launch=launch)

    def __setattr__(self, name, value):
        setattr(self.module, name, value)

    def __getitem__(self, name):
        kernel, launch = self.module[name], self.launch

        class Stopping:
            def __getitem__(self, shape):
                def stop(*arguments):
                    raise FirstLaunch(launch(kernel, shape, arguments))

                return stop

        return Stopping()

    __getattr__ = __getitem__


def first_launch(case, source, launch):
    with pytest.raises(FirstLaunch) as stopped:
        case.run(StoppingModule(gw.compile(source, options=OPTIONS), launch))
    return stopped.value.args[0]


def record(kernel, shape, arguments):
    block = min(1, math.prod(np.atleast_1d(shape[0])) - 1)
    return kernel.debug(block=block)[shape](*arguments), kernel


def run_plainly(kernel, shape, arguments):
    with gw.capture_output() as output:
        kernel[shape](*arguments)
    return output.text


def has_pointer(layout):
    members = (member for member, *_ in (layout.base.fields or {}).values())
    return is_pointer(layout.base) or any(map(has_pointer, members))


def printable(run):
    """By line. Addresses differ from run to run, and other threads change what is shared."""
    contents, names = run._contents, {}
    marks, bindings = contents.marks, contents.bindings
    own = {
        each.variable: each.type.layout
        for number, each in enumerate(bindings.instances)
        if 0 <= bindings.first_offset(number) < contents.memory.local_end
        if each.type.layout.itemsize <= MOST_BYTES and not has_pointer(each.type.layout)
        if each.type.layout.kind != "V" or each.type.layout.names or each.type.layout.shape
    }
    for statement in marks.statements:
        visible = {marks.variables[at].name: own[at] for at in statement.visible if at in own}
        names.setdefault(statement.lines[0], visible)
    return names


def numbers(values):
    return recfunctions.structured_to_unstructured(values) if values.dtype.names else values


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(c, id=n, marks=c.marks + [pytest.mark.release] * (n not in QUICK))
        for n, c in CASES.items()
    ],
)
def test_every_variable_is_what_printf_prints(case, monkeypatch, record_property):
    # On one core, blocks and their atomics come in the order that the debugger gives them.
    monkeypatch.setattr("gpuwidget.ptx.running.executor.usable_cores", lambda: 1)
    run, kernel = first_launch(case, case.source, record)
    assert not run.notes
    names = printable(run)
    source, lines = with_prints(case.source, names, run.block, EVERY)
    printed = read_prints(first_launch(case, source, run_plainly))
    counts = collections.Counter()
    for line, name in ((at, each) for at in lines for each in names[at]):
        values = run.values(name, line)
        data, unset = numbers(values.data), numbers(np.ma.getmaskarray(values))
        for thread in range(0, values.shape[1], EVERY):
            visits, where = printed[line, name, thread], f"{name} on line {line}, thread {thread}"
            assert len(visits) <= len(values), where
            assert unset[len(visits) :, thread].all(), where
            for visit, expected in enumerate(visits):
                if expected != NO_TURN:
                    expected = numbers(np.frombuffer(expected, values.dtype))
                    is_set = ~np.ravel(unset[visit, thread])
                    found = np.ravel(data[visit, thread])[is_set]
                    assert found.tobytes() == np.ravel(expected)[is_set].tobytes(), where
                    counts["set" if is_set.any() else "unset"] += 1
    record_property("values", dict(counts))
    assert counts["set"] > 3 * counts["unset"]

    # The compiler's own list shows that no variable was overlooked.
    marked = {each.name for each in run._contents.marks.variables}
    words = [line.replace("*", " ").split() for line in case.source.split("\n")]
    for each in variables_in(kernel._signature.debug_ptx):
        if each.function and each.line <= len(words) and each.name in words[each.line - 1]:
            assert each.name in marked
