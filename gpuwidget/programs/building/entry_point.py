"""Ask the compiler of whole programs whether a source is one."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from gpuwidget.compiler.own_code import defines_main
from gpuwidget.errors import CompileError
from gpuwidget.programs.building.bridge import get_bridge
from gpuwidget.programs.building.build import steps_for
from gpuwidget.programs.building.options import parse_options
from gpuwidget.programs.building.toolchain import find_toolchain


def nvcc_finds_main(words: Sequence[str], texts: Mapping[str, str], name: str) -> bool:
    """Whether the text of that name defines main(). False too if no compiler can be asked."""
    with tempfile.TemporaryDirectory(prefix="gpuwidget-") as folder:
        try:
            options = parse_options(words)
            toolchain = find_toolchain(options.host_compiler, None)
            bridge = get_bridge(toolchain)
            steps = steps_for(toolchain)(toolchain, options, texts, [], bridge, Path(folder))
            source = next(each for each in steps.sources if Path(each).name == name)
            expansion = steps.expand(source)
        except CompileError:
            return False
        if expansion is None:
            return False
        spellings = {file for file in expansion.files if Path(file) == Path(source)}
        return defines_main([*expansion.tokens(spellings)])
