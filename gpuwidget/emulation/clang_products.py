"""What our ``nvcc`` makes with Clang when it is asked for no program, object or library."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from gpuwidget.compiler.clang import wheel
from gpuwidget.compiler.toolchain import RejectedSource
from gpuwidget.errors import CompileError
from gpuwidget.programs.building.bridge import api_of, get_bridge
from gpuwidget.programs.building.clang_build import ClangBuild
from gpuwidget.programs.building.options import Options
from gpuwidget.programs.building.toolchain import ClangToolchain


def make(toolchain: ClangToolchain, options: Options) -> int:
    bridge, product = get_bridge(toolchain), options.product
    if {"--version", "-V"} & {*options.passed_on}:
        major, rest = divmod(api_of(bridge).release, 1000)
        print(f"nvcc: this is gpuwidget's stand-in, which builds with Clang {wheel.version()}.")
        # Makefiles read the release from such a line.
        print(f"Its headers are for CUDA, release {major}.{rest // 10}, V{major}.{rest // 10}.0")
        return 0
    if not options.sources:
        raise CompileError("There is nothing to build. Name a source file, such as main.cu.")
    if product not in ("-ptx", "-E", "-M", "-MM"):
        raise CompileError(
            f"This nvcc builds with Clang, which cannot make what {product} asks for. It makes "
            "programs, objects and libraries, and takes -ptx, -E, -M and -MM."
        )
    with tempfile.TemporaryDirectory(prefix="gpuwidget-") as scratch:
        build = ClangBuild(toolchain, options, {}, [], bridge, Path(scratch))
        build.join_chevrons(options.sources)
        try:
            for source in options.sources:
                _write(build, options, source)
        except RejectedSource as rejection:
            raise CompileError(str(rejection).strip()) from None
    return 0


def _write(build: ClangBuild, options: Options, source: str) -> None:
    output = options.output
    if options.product == "-ptx":
        text, warnings = build.device_code(source, options.is_debug)
        sys.stderr.write(warnings)
        output = output or f"{Path(source).stem}.ptx"
    else:
        target = options.dependencies.get("-MT")
        text = build.preprocess(source, options.product, *(["-MT", target] if target else []))
    if output in (None, "-"):
        sys.stdout.write(text)
    else:
        Path(str(output)).write_text(text, "utf-8")
