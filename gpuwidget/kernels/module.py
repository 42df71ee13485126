"""`gw.compile`, and the module that it returns."""

from __future__ import annotations

import dataclasses
import os
import threading
from collections.abc import Iterable
from typing import Any

from gpuwidget.compiler.own_code import OwnCode
from gpuwidget.compiler.signature import Signature
from gpuwidget.compiler.sources import read_source
from gpuwidget.cuda.device_name import current
from gpuwidget.kernels import variable
from gpuwidget.kernels.arguments import declaration
from gpuwidget.kernels.kernel import Kernel
from gpuwidget.kernels.program import Program


def compile(
    source: str | os.PathLike[str],
    options: str | Iterable[str] = (),
    *,
    instances: Iterable[str] = (),
) -> Module:
    """Compile CUDA C++ device code, with NVRTC or Clang.

    Parameters
    ----------
    source : str or pathlib.Path
        The code, or the path of a ``.cu`` file. Kernels need no ``extern "C"``.
    options : str or list of str
        NVRTC's options, such as ``["-DTILE=16", "--use_fast_math"]``.
    instances : list of str
        Template instances to build with the rest, such as ``"reduce<float, 256>"``. Any other is
        built when it is first named.

    Returns
    -------
    Module
        The kernels and the variables are its attributes.

    Raises
    ------
    CompileError
        If the source does not compile.
    OSError
        If the file cannot be read.

    Examples
    --------
    >>> module = gw.compile("__global__ void twice(float* x) { x[threadIdx.x] *= 2; }")
    >>> x = gw.ones(4)
    >>> module.twice[1, 4](x)
    >>> x.tolist()
    [2.0, 2.0, 2.0, 2.0]
    """
    wanted = [instances] if isinstance(instances, str) else [*instances]
    return Module(Program(read_source(source, options), wanted))


class Module:
    """Compiled code, as `gw.compile` returns it.

    ``module.saxpy`` is a `Kernel`. Square brackets reach a template's instance, as in
    ``module["reduce<float, 256>"]``, and an overload, as in ``module["scale(float *, int)"]``. They
    also reach names that clash with the attributes here. A name that is missing or ambiguous raises
    `AttributeError`, or `KeyError` in brackets.

    A ``__device__`` or ``__constant__`` variable is a tensor on the current device, and assigning
    to it copies.

    Examples
    --------
    >>> module = gw.compile('''
    ... __constant__ float offset;
    ... template <class T> __global__ void fill(T* out) { out[threadIdx.x] = offset; }
    ... ''', instances=["fill<float>"])
    >>> module.offset = 0.5
    >>> x = gw.empty(2)
    >>> module["fill<float>"][1, 2](x)
    >>> x.tolist()
    [0.5, 0.5]
    """

    def __init__(self, program: Program) -> None:
        self._program = program
        self._builds = [program]
        """That one, and then the template instances that were named later."""
        self._lock = threading.Lock()
        self._kernels: dict[str, Kernel] = {}
        self._variables = {each.name: each for each in program.declarations.variables}

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the source's kernels, but for templates that nothing instantiated."""
        return tuple(dict.fromkeys(each.name for each in self._program.declarations.kernels))

    @property
    def log(self) -> str:
        """The compiler's warnings."""
        return self._program.log

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise TypeError(f"Name a kernel first, as in module.kernel[grid, block], not {name!r}.")
        if name in self._variables:
            return variable.tensor_of(self._program, self._variables[name], current.index)
        if name not in self._kernels:
            # Threads must agree on which build owns a variable.
            with self._lock:
                self._kernels[name] = self._kernels.get(name) or self._find_kernel(name)
        return self._kernels[name]

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._variables:
            known = ", ".join(self._variables) or "none"
            raise KeyError(f"The module has no variable {name!r}. It has: {known}.")
        self[name].fill_(value)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_program" not in vars(self):
            raise AttributeError(name)
        try:
            found = self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None
        if isinstance(found, Kernel):
            vars(self)[name] = found
        return found

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("_program", "_builds", "_lock", "_kernels", "_variables"):
            super().__setattr__(name, value)
            return
        try:
            self[name] = value
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __contains__(self, name: object) -> bool:
        return name in self.names or name in self._variables

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, (*self.names, *self._variables))]

    def __repr__(self) -> str:
        return f"<module of kernels: {', '.join(self.names) or 'none'}>"

    def _find_kernel(self, name: str) -> Kernel:
        program = self._program
        matches = _matching(program, name)
        if not matches and "<" in name:
            program = Program.of_instance(name, self._builds)
            self._builds.append(program)
            matches = _matching(program, name)
        if len(matches) == 1:
            signature = dataclasses.replace(matches[0], name=name.partition("(")[0].strip())
            return Kernel(program, signature)
        if matches:
            raise KeyError(
                f"{name!r} could be {' or '.join(map(declaration, matches))}. Choose with "
                f"module[{_overload(matches[0])!r}]."
            )
        if OwnCode(program.recipe.source).has_template(name.rpartition("::")[2]):
            raise KeyError(f"{name!r} is a template. Name an instance: module['{name}<...>'].")
        known = ", ".join(self.names) or "none: a kernel is declared `__global__ void name(...)`"
        raise KeyError(f"The module has no kernel {name!r}. It has {known}.")


def _matching(program: Program, name: str) -> list[Signature]:
    kernels = program.declarations.kernels
    if name in program.symbols:
        return [each for each in kernels if each.symbol == program.symbols[name]]
    wanted = _squeeze(name)
    exact = [each for each in kernels if wanted in map(_squeeze, (each.name, _overload(each)))]
    return exact or [each for each in kernels if each.name.endswith(f"::{name}")]


def _overload(signature: Signature) -> str:
    return f"{signature.name}({', '.join(each.type_name for each in signature.parameters)})"


def _squeeze(text: str) -> str:
    return "".join(text.split())
