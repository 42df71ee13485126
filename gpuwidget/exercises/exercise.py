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
    """Decorates a function that takes a NumPy random generator and yields each `Case`.

    The function's name is that of the kernel which is looked for in a module or a file.
    """

    def __init__(self, cases: Callable[[np.random.Generator], Iterable[Case]]) -> None:
        self.name = cases.__name__
        self.__doc__ = cases.__doc__
        self._cases = cases

    def __repr__(self) -> str:
        return f"<exercise {self.name}>"

    def check(self, answer: Answer, *, seed: int = 0, timeout: float = TIMEOUT_SECONDS) -> Verdict:
        """Try every case. Budgets count only once every result is right.

        Parameters
        ----------
        answer
            A kernel, a module, CUDA source, or the path of a ``.cu`` file or a notebook; or a
            kernel of Numba's or Triton's. For an exercise with no launch, a Python function.
        seed : int
            Chooses the inputs.
        timeout : float
            The seconds after which one launch or call is taken to be endless.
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
