"""``nvcc`` for the virtual GPU: Clang, or the real one with options that suit it."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from gpuwidget.emulation import clang_products
from gpuwidget.errors import CompileError
from gpuwidget.programs.building.bridge import get_bridge
from gpuwidget.programs.building.build import steps_for
from gpuwidget.programs.building.options import Options, parse_command
from gpuwidget.programs.building.toolchain import ClangToolchain, Toolchain, find_toolchain

# What the real nvcc makes, with what the virtual GPU needs to find PTX in it.
_READABLE = {"-cubin": ["-lineinfo"], "-fatbin": ["--no-compress"]}
_NATIVE = ("native", "-arch=native", "--gpu-architecture=native")


def main(words: list[str]) -> int:
    try:
        options = parse_command(words)
        toolchain = find_toolchain(options.host_compiler, None)
        if options.product not in ("", "-c", "-dc", "-dlink", "-lib", "-shared") or not (
            options.sources or options.objects
        ):
            if isinstance(toolchain, ClangToolchain):
                return clang_products.make(toolchain, options)
            more = [] if options.is_debug else _READABLE.get(options.product, [])
            words = [word.replace("native", "sm_80") if word in _NATIVE else word for word in words]
            os.execv(toolchain.program, [toolchain.program, *words, *more])
        with tempfile.TemporaryDirectory(prefix="gpuwidget-") as scratch:
            output = _make(toolchain, options, Path(scratch).resolve())
    except CompileError as error:
        print(error, file=sys.stderr)
        return 1
    except OSError as error:
        print(f"nvcc: {error.filename}: {error.strerror}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return subprocess.call([output.absolute(), *options.arguments]) if options.runs else 0


def _make(toolchain: Toolchain, options: Options, scratch: Path) -> Path:
    product = options.product
    output = Path(options.output or {"-dlink": "a_dlink.o", "-lib": "a.a"}.get(product, "a.out"))
    build = steps_for(toolchain)(toolchain, options, {}, [], get_bridge(toolchain), scratch)
    print(build.compile(), end="", file=sys.stderr)
    for path, source in zip(build.objects, build.compiled, strict=True):
        build.mark(path, [source])
    if product in ("-c", "-dc"):
        if options.output and len(build.objects) > 1:
            raise CompileError("With -c and several files, -o cannot be given. Leave it out.")
        for path, name in zip(build.objects, options.sources, strict=True):
            output = Path(options.output or f"{Path(name).stem}.o")
            shutil.copyfile(path, output)
            _write_dependencies(options, path, output)
    elif product == "-dlink":
        shutil.copyfile(build.link_device_code(), output)
    elif product == "-lib":
        build.archive(output)
    else:
        print(build.link(output, ["-shared"] * (product == "-shared")), end="", file=sys.stderr)
    return output


def _write_dependencies(options: Options, made: Path, output: Path) -> None:
    asked = options.dependencies
    if "-MD" in asked or "-MMD" in asked:
        rule = made.with_suffix(".all" if "-MD" in asked else ".d")
        read = rule.read_bytes().partition(b": ")[2]
        target = os.fsencode(asked.get("-MT") or output)
        Path(asked.get("-MF") or output.with_suffix(".d")).write_bytes(target + b" : " + read)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
