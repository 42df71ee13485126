"""``%%cuda``."""

from __future__ import annotations

import contextlib
import keyword
import re
import sys

from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand

from gpuwidget.compiler.own_code import OwnCode, has_main
from gpuwidget.compiler.sources import UNNAMED, Source, text_source
from gpuwidget.errors import CompileError
from gpuwidget.kernels.kernel import Kernel
from gpuwidget.kernels.magic_line import MagicLine, read_line
from gpuwidget.kernels.module import Module
from gpuwidget.kernels.program import Program
from gpuwidget.notebook.magics import kernel_names, programs
from gpuwidget.notebook.magics.cell_errors import as_in_the_editor, stoppable, without_traceback
from gpuwidget.notebook.magics.lines import as_usage_error, with_variables

_PLACE = re.compile(rf"(?<![\w/\\]){re.escape(UNNAMED)}\((\d+)\)")
_NOT_COMPILED = "its %%cuda cell did not compile when it last ran. Fix that cell and run it again."
_NOT_DEFINED = (
    "its %%cuda cell has changed, and gives Python nothing of that name. Templates and overloads "
    'are reached through `%%cuda --name m`, as in m["kernel<float>"].'
)


@no_var_expand  # type: ignore[untyped-decorator, unused-ignore]
def cuda(line: str, cell: str) -> None:
    """Compile a cell of CUDA C++. Its kernels become variables, or its ``main()`` is run.

    Usage::

        %%cuda [--name MODULE] [NVRTC OPTIONS]
        __global__ void scale(float* x, float factor) { x[threadIdx.x] *= factor; }

    Then ``scale[1, 32](x, 2.0)`` launches it. ``--name`` also binds the module, which is the way to
    ``__constant__`` variables and to templates: ``MODULE["reduce<float, 256>"]``. Other options,
    such as ``-DTILE={tile}``, go to the compiler. A cell that does not compile raises
    `CompileError`.

    A cell that has a ``main()`` is built and run as a program. Its exit status is left in
    ``_exit_code``::

        %%cuda [OPTIONS] [NVCC OPTIONS] [-- ARGUMENTS]

    ``--check``
        Inspect all its work, as `gw.check` does.
    ``--step KERNEL``, ``--step KERNEL:3``
        Show the kernel's first launch, or its third, in the debugger, and keep the recording as
        ``_recording``.
    ``--step-block 2,1``
        Choose the block to record.
    ``--stdin TEXT``, ``--stdin-file PATH``
        Give it standard input. Without either, the notebook asks for each line.
    ``-t``, ``--timeit``
        Time seven more runs after the first.
    ``-c OPTIONS``, ``--compiler-args OPTIONS``
        Give the compiler's options as one word.

    ``%%cu`` is another name for this magic.
    """
    kernel_names.retire((), _NOT_COMPILED)
    text = as_in_the_editor(cell)
    with as_usage_error():
        parsed = read_line(with_variables(line))
    try:
        with stoppable("The build"):
            source = text_source(text, parsed.for_compiler)
            if not (has_main(source) or programs.has_conditional_main(parsed, text)):
                _define_kernels(source, parsed)
                return
    except CompileError as error:
        raise without_traceback(_at_cell_lines(str(error)), error.lines) from None
    kernel_names.retire((), _NOT_DEFINED)
    programs.run_cell(parsed, text)


def _define_kernels(source: Source, line: MagicLine) -> None:
    module_name, declared = line.values.get("name"), OwnCode(source).kernel_names
    kernel_names.retire([*declared, module_name or ""], _NOT_COMPILED)
    _check_line(line)
    module = Module(Program(source, ()))
    if module.log.strip():
        print(_at_cell_lines(module.log).strip(), file=sys.stderr)

    kernels: dict[str, Kernel] = {}
    for name in module.names:
        # An overloaded kernel has no one name.
        with contextlib.suppress(KeyError):
            if _is_variable(short := name.rpartition("::")[2]):
                kernels[short] = module[short]
    kernel_names.retire(declared, _NOT_DEFINED)
    kernel_names.bind(kernels)
    if module_name:
        kernel_names.bind({module_name: module})
    elif not kernels or len(kernels) < len(declared):
        print(
            f"The cell compiled, and defined {', '.join(kernels) or 'no kernel'} in Python. To "
            'reach a template or an overload, write %%cuda --name m and use m["kernel<float>"].'
        )


def _check_line(line: MagicLine) -> None:
    name = line.values.get("name")
    if name is not None and not _is_variable(name):
        raise UsageError(f"--name needs the name of a Python variable, not {name!r}.")
    given = [*sorted(line.switches), *line.values.keys() - {"name"}, *[""] * bool(line.for_program)]
    if given:
        raise UsageError(
            f"--{given[0]} is for a program, and this cell has no main(). For its kernels, use "
            "kernel.inspect[grid, block](...) to check one, or %gpu_timeit to time it."
        )


def _is_variable(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _at_cell_lines(log: str) -> str:
    return _PLACE.sub(r"line \1", log).replace(f'"{UNNAMED}"', "this cell")
