"""Run an answer on one case."""

from __future__ import annotations

import contextvars
import functools
import inspect
import threading
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from gpuwidget import cuda, debugger, drivers
from gpuwidget.cuda import releases
from gpuwidget.debugger import Recording
from gpuwidget.errors import CompileError, CudaError, KernelFault
from gpuwidget.exercises import data_flow, host_work, time_limit, values
from gpuwidget.exercises.budgets import Spending
from gpuwidget.exercises.case import Case, Output
from gpuwidget.exercises.guest_kernels import UNCHECKED, GuestKernel, Refused
from gpuwidget.inspector.checking import Checker, watching
from gpuwidget.inspector.hazards import Touch
from gpuwidget.inspector.report import Report
from gpuwidget.inspector.results import Finding
from gpuwidget.inspector.submitters import Submitter
from gpuwidget.kernels.configuration import read_configuration
from gpuwidget.kernels.kernel import Inspection, Kernel
from gpuwidget.tensordebug.capturing import capture_output
from gpuwidget.tensors.creation import tensor
from gpuwidget.tensors.tensor import Tensor

Found: TypeAlias = Kernel | GuestKernel | Callable[..., Any]

_UNCHECKED = (
    "On a card, a function is checked only for its results and the host's work. Set "
    "GPUWIDGET_BACKEND=virtual to check its kernels, its waits and the flow of its data too."
)

# A function's work is told from other work only by when it is submitted.
_one_at_a_time = threading.Lock()
_is_in_answer = contextvars.ContextVar("is_in_answer", default=False)


class _Caller(Submitter):
    """Submits the work that stands for what comes before and after the answer."""

    @property
    def place(self) -> str:
        return "the exercise itself"


class Trial:
    def __init__(
        self,
        case: Case,
        answer: Found,
        timeout: float,
        garbage: values.Garbage = "ordinary",
    ) -> None:
        if _is_in_answer.get():
            raise RuntimeError(
                "check() was called inside an answer that is being checked. Move the check out of "
                "the function."
            )
        self.report: Report | None = None
        self.notes: list[str] = []
        self.record: Callable[[], Recording] | None = None
        """Opens the debugger at the first mistake, if that is a kernel's."""
        self._case, self._timeout, self._garbage = case, timeout, garbage
        self._host = host_work.HostWork()
        self._touches: list[Touch] | None = None
        self._names = _parameter_names(answer, len(case.arguments))
        with _one_at_a_time:
            self._before = [values.starting_value(each, garbage) for each in case.arguments]
            self._tensors = {at: tensor(self._before[at], device="cuda") for at in case._arrays}
            arguments = [self._tensors.get(at, value) for at, value in enumerate(self._before)]
            cuda.synchronize()
            if isinstance(answer, Kernel | GuestKernel):
                self.mistakes = self._launch(answer, arguments)
            elif drivers.backend() == "virtual":
                self.mistakes = self._call_watched(functools.partial(answer, *arguments))
            else:
                self.notes.append(_UNCHECKED)
                self.mistakes = self._call_on_card(functools.partial(answer, *arguments))

    @property
    def overspending(self) -> list[str]:
        spending = Spending(
            self.report, self._host, None if self._touches is None else self._origins
        )
        complaints = (budget.complaint(spending) for budget in self._case._budgets)
        return [*dict.fromkeys(filter(None, complaints))]

    @property
    def description(self) -> str:
        """Such as ``n = 1000, grid = 4, block = 256``."""
        case = self._case
        facts = [
            f"{name} = {value!s}"
            for name, value in zip(self._names, self._before, strict=True)
            if np.isscalar(value)
        ] or [f"{self._names[at]}.shape = {each.shape}" for at, each in self._tensors.items()][:1]
        if case.grid is not None:
            facts.append(f"grid = {case.grid}, block = {case.block}")
        return ", ".join(facts)

    def _launch(self, kernel: Kernel | GuestKernel, arguments: list[Any]) -> list[str]:
        case = self._case
        launch = case.grid, case.block, None, case.shared_bytes
        try:
            if isinstance(kernel, Kernel):
                self.report = Inspection(kernel, self._timeout)[launch](*arguments)
                run = functools.partial(kernel[launch], *arguments)
            else:
                self.report = kernel.inspect(case, arguments, self._timeout)
                self.notes += [UNCHECKED] * (self.report is None)
                run = functools.partial(kernel.launch, case, arguments)
            # A kernel with findings never reaches a card, where a fault would cost the context.
            if bugs := self._read_findings():
                return bugs
            with capture_output():
                run()
                wrong = self._compare()
            if wrong and isinstance(kernel, Kernel):
                self.record = self._recorder_of_writer(kernel)
            return wrong
        except TimeoutError as error:
            if isinstance(kernel, Kernel):
                self.record = functools.partial(kernel.debug[launch], *arguments)
            return [f"{error} One of its loops may be endless."]
        except TypeError as error:
            given = ", ".join(map(_type_name, self._before))
            return [
                f"The kernel's parameters must fit what the exercise passes: {given}.",
                str(error),
            ]
        except (CompileError, CudaError, Refused, ValueError) as error:
            self.record = error.debug if isinstance(error, KernelFault) else None
            return [getattr(error, "detail", "") or str(error)]

    def _call_on_card(self, call: Callable[[], object]) -> list[str]:
        wrong: list[str] = []

        def run() -> None:
            self._call(call)
            cuda.synchronize()
            wrong.extend(self._compare())

        problem = time_limit.attempt(run, self._timeout)
        return [problem] if problem else wrong

    def _call_watched(self, call: Callable[[], object]) -> list[str]:
        wrong: list[str] = []
        caller = _Caller.knowing((self._names[at], each) for at, each in self._tensors.items())

        def run() -> None:
            # A stream that has not waited for the current one then meets a hazard.
            with checker.standing_in("the caller's earlier work", caller):
                for each in self._tensors.values():
                    each.copy_(each.clone())
            self._call(call)
            # So does a result that the current stream has not waited for.
            with checker.standing_in("the caller's next work", caller):
                wrong.extend(self._compare())
            cuda.synchronize()

        problem = ""
        touches: list[Touch] = []
        try:
            with watching() as checker:
                self.report = checker.report
                checker.touches = touches
                problem = time_limit.attempt(run, self._timeout, lambda: _give_up(checker))
                # What is left after an exception may be endless too.
                checker.abandon()
        except CudaError as fault:
            self.record = fault.debug if isinstance(fault, KernelFault) else None
            problem = problem or str(fault)
        self._touches = [each for each in touches if each.operation.submitter is not caller]
        self._host.host_copies += checker.host_visitors
        return [problem] if problem else self._read_findings() or wrong

    def _call(self, call: Callable[[], object]) -> None:
        """The caller's stream is current afterwards, whichever the answer chose."""
        _is_in_answer.set(True)  # In the answer's own copy of the context.
        with host_work.counting(self._host), cuda.current_stream():
            call()
        if releases.capture_in_progress():
            raise RuntimeError("A capture was left open. End it with capture_end().")

    def _origins(self) -> data_flow.Origins:
        inputs, outputs = {}, []
        for at, each in self._tensors.items():
            span, argument = (
                range(each.data_ptr(), each.data_ptr() + each.nbytes),
                self._case.arguments[at],
            )
            if isinstance(argument, Output):
                outputs.append(span)
            if not isinstance(argument, Output) or argument.start is not None:
                inputs[self._names[at]] = span
        return data_flow.trace(self._touches or (), inputs, outputs)

    def _read_findings(self) -> list[str]:
        findings = self.report.findings if self.report else []
        self.notes += [each.problem for each in findings if not _is_a_bug(each)]
        gaps = self.report.gaps if self.report else []
        bugs = [each.problem for each in findings if _is_a_bug(each)]
        self.record = next(
            (each.debug for each in findings if _is_a_bug(each) and each._spot), None
        )
        return bugs or [f"The check is incomplete. {gap}" for gap in gaps]

    def _complaint(self, at: int) -> str | None:
        argument, after = self._case.arguments[at], self._tensors[at].numpy()
        return values.complaint(self._names[at], argument, self._garbage, self._before[at], after)

    def _compare(self) -> list[str]:
        return [*filter(None, map(self._complaint, self._tensors))]

    def _recorder_of_writer(self, kernel: Kernel) -> Callable[[], Recording]:
        """Of the first wrong element, in a launch on the case's arrays as they were."""
        case = self._case
        launch = read_configuration(kernel.name, (case.grid, case.block, None, case.shared_bytes))

        def record() -> Recording:
            at = next(filter(self._complaint, self._tensors))
            after = self._tensors[at].numpy()
            within = (
                values.first_wrong(case.arguments[at], self._before[at], after) * after.itemsize
            )
            replay = kernel._stage(launch, *self._before).replay(debugger.MAX_BYTES)
            return debugger.record_writer(
                replay, self._names[at], within, self._complaint(at) or ""
            )

        return record


def _give_up(checker: Checker) -> str:
    running = [each.name for each in checker.running.copy()]
    checker.abandon()
    return f" The device was running {running[0]}." if running else ""


def _type_name(value: Any) -> str:
    if isinstance(value, np.ndarray | Tensor):
        return f"an array of {value.dtype}"
    return "a struct by value" if isinstance(value, tuple) else type(value).__name__


def _is_a_bug(finding: Finding) -> bool:
    return finding.severity == "error" or finding.kind == "warp-lockstep"


def _parameter_names(answer: Found, count: int) -> list[str]:
    if isinstance(answer, Kernel):
        names = [parameter.name for parameter in answer._signature.parameters]
    elif isinstance(answer, GuestKernel):
        names = answer.parameter_names
    else:
        parameters = inspect.signature(answer).parameters.values()
        names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return names[:count] if len(names) >= count else [f"argument {at + 1}" for at in range(count)]
