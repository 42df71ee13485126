"""An exercise, and the order in which it judges an answer."""

from __future__ import annotations

import itertools
import numbers
import os
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from gpuwidget.errors import CompileError
from gpuwidget.exercises.case import Case, Output, check_alike
from gpuwidget.exercises.guest_kernels import GuestKernel
from gpuwidget.exercises.submissions import NoAnswer, find_kernel
from gpuwidget.exercises.trial import Found, Trial
from gpuwidget.exercises.values import EXTREMES
from gpuwidget.exercises.verdict import Outcome, Verdict
from gpuwidget.kernels.guest_inspection import is_guest_kernel
from gpuwidget.kernels.kernel import Kernel
from gpuwidget.kernels.module import Module

Answer: TypeAlias = Kernel | Module | str | os.PathLike[str] | Callable[..., Any]

TIMEOUT_SECONDS = 20.0
_MAX_PROBLEMS = 3


class Exercise:
    """A decorator that makes an exercise of a function that yields its cases.

    Parameters
    ----------
    cases : callable
        It takes a NumPy random generator, and yields each `Case`.

    Attributes
    ----------
    name : str
        The function's name, which is that of the kernel to look for in a module or a file.

    Examples
    --------
    >>> from gpuwidget.exercises import Case, Exercise, Output
    >>> @Exercise
    ... def twice(rng):
    ...     x = rng.standard_normal(32, np.float32)
    ...     yield Case(Output(2 * x, start=x), grid=1, block=32)
    >>> twice.check("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")
    twice passed.
    """

    def __init__(self, cases: Callable[[np.random.Generator], Iterable[Case]]) -> None:
        self.name = cases.__name__
        self.__doc__ = cases.__doc__
        self._cases = cases

    def __repr__(self) -> str:
        return f"<exercise {self.name}>"

    def check(self, answer: Answer, *, seed: int = 0, timeout: float = TIMEOUT_SECONDS) -> Verdict:
        """Try an answer on every case. Budgets count only once every result is right.

        Parameters
        ----------
        answer
            A kernel, a module, CUDA source, or the path of a ``.cu`` file or a notebook; or a
            kernel of Numba's or Triton's. For an exercise with no launch, a Python function.
        seed : int
            It chooses the inputs.
        timeout : float
            The seconds after which one launch or call is taken to be endless.

        Returns
        -------
        Verdict
            It is true if the answer passed. An answer that does not compile gets a verdict too.

        Raises
        ------
        TypeError
            If the answer is of the wrong kind, or the exercise yields no case, or cases that no one
            answer could fit.
        ValueError
            If the timeout is not above 0. A `Case` may raise this too.
        """
        check_timeout(timeout)
        try:
            return self._judge(answer, self._draw(seed), timeout)
        except KeyboardInterrupt as interrupt:
            notes = getattr(interrupt, "__notes__", ())
            shown = [f"The check of {self.name} was interrupted.", *notes]
            # IPython shows these lines in place of a traceback.
            vars(interrupt)["_render_traceback_"] = lambda: shown
            raise

    def _judge(self, answer: Answer, cases: list[Case], timeout: float) -> Verdict:
        try:
            found = self._resolve(answer, wants_kernel=cases[0].grid is not None)
        except (CompileError, NoAnswer) as error:
            return Verdict(self.name, "wrong", problems=(str(error),))
        trials = []
        for case in cases:
            trials.append(trial := Trial(case, found, timeout))
            if trial.mistakes:
                return self._fail("wrong", trial, trial.mistakes)
        for case, garbage in itertools.product(filter(_has_garbage, cases), EXTREMES):
            if (trial := Trial(case, found, timeout, garbage)).mistakes:
                return self._fail("wrong", trial, trial.mistakes)
        for trial in trials:
            if complaints := trial.overspending:
                return self._fail("over budget", trial, complaints)
        last = trials[-1]
        return Verdict(self.name, "passed", notes=(*last.notes,), report=last.report)

    def _draw(self, seed: int) -> list[Case]:
        cases = [*(self._cases(np.random.default_rng(seed)) or ())]
        if not cases or not all(isinstance(case, Case) for case in cases):
            raise TypeError(f"The exercise {self.name} must yield at least one Case, and no other.")
        check_alike(cases, self.name)
        return cases

    def _resolve(self, answer: Answer, wants_kernel: bool) -> Found:
        if wants_kernel and isinstance(answer, Module | str | os.PathLike):
            return find_kernel(answer, self.name)
        if is_guest_kernel(answer):
            if wants_kernel:
                return GuestKernel(answer)
        elif callable(answer) and isinstance(answer, Kernel) == wants_kernel:
            return answer
        wanted = "a kernel, its source or its file" if wants_kernel else "a Python function"
        raise TypeError(f"The answer to {self.name} is {wanted}, not a {type(answer).__name__}.")

    def _fail(self, outcome: Outcome, trial: Trial, problems: list[str]) -> Verdict:
        shown = (*problems[:_MAX_PROBLEMS],)
        notes, record = (*trial.notes,), trial.record
        return Verdict(self.name, outcome, trial.description, shown, notes, trial.report, record)


def check_timeout(timeout: float) -> None:
    if not (isinstance(timeout, numbers.Real) and timeout > 0):
        raise ValueError(f"The timeout is {timeout!r}. Give a number of seconds above 0.")


def _has_garbage(case: Case) -> bool:
    return any(isinstance(each, Output) and each.start is None for each in case.arguments)
