"""Compile and link a program, unless the cache has it already."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpuwidget import drivers
from gpuwidget.compiler.cache import DiskCache
from gpuwidget.errors import CompileError
from gpuwidget.libraries.code import Unit
from gpuwidget.programs.building import inputs
from gpuwidget.programs.building.bridge import get_bridge
from gpuwidget.programs.building.clang_build import ClangBuild
from gpuwidget.programs.building.device_code import listing_of, units_of
from gpuwidget.programs.building.nvcc_build import NvccBuild
from gpuwidget.programs.building.options import SOURCE_SUFFIXES, parse_options
from gpuwidget.programs.building.steps import Build
from gpuwidget.programs.building.toolchain import ClangToolchain, Toolchain, find_toolchain
from gpuwidget.programs.listing import Listing

_MACH_O = b"\xcf\xfa\xed\xfe"

_cache = DiskCache("programs")


@dataclass(frozen=True)
class Program:
    name: str
    binary: bytes
    """An executable for a card, or a shared library for the virtual GPU."""
    log: str
    """The compiler's warnings."""
    listing: Listing
    units: dict[bytes, Unit]
    """By the fingerprint of the PTX in each fat binary."""
    inputs: inputs.Digests
    """The files that the build read or looked for, as they were before it."""
    bridge: Path | None
    """The folder that it was linked to. None for a card."""
    libraries: dict[str, Path]
    """Those to load before it, as -l names them."""
    objects: list[bytes]
    """Only for macOS, whose linker leaves the lines of code in them."""


def build(
    words: Sequence[str], texts: Mapping[str, str] | None = None, virtual: bool = False
) -> Program:
    """Build for the back end in use.

    Parameters
    ----------
    words
        Files and options, as nvcc takes them.
    texts
        More sources and headers, by their file names.
    virtual
        Build for the virtual GPU even if there is a card.
    """
    options, texts = parse_options(words), dict(texts or {})
    if not options.sources and not any(name.endswith(SOURCE_SUFFIXES) for name in texts):
        raise CompileError("There is nothing to build. Name a source file, such as main.cu.")
    driver = None if virtual or drivers.backend() == "virtual" else drivers.get_driver()
    toolchain = find_toolchain(options.host_compiler, driver.version()[0] if driver else None)
    cards = sorted({*map(driver.architecture, range(driver.device_count()))}) if driver else []

    with tempfile.TemporaryDirectory(prefix="gpuwidget-") as folder:
        scratch = Path(folder).resolve()
        bridge = None if cards else get_bridge(toolchain)
        maker = inputs.recipe(), toolchain.identity, cards or bridge
        key = repr((maker, options, texts, Path.cwd()))
        program: Program | None = pickle.loads(entry) if (entry := _cache.get(key)) else None
        if program is None or not _is_current(program):
            steps = steps_for(toolchain)(toolchain, options, texts, cards, bridge, scratch)
            program = make_program(steps, bridge, scratch / "program.out")
            # An editor may have saved one meanwhile.
            if inputs.are_unchanged(program.inputs):
                _cache.put(key, pickle.dumps(program))
    return program


def steps_for(toolchain: Toolchain) -> type[Build]:
    return ClangBuild if isinstance(toolchain, ClangToolchain) else NvccBuild


def _is_current(program: Program) -> bool:
    has_libraries = all(path.exists() for path in program.libraries.values())
    return has_libraries and inputs.are_unchanged(program.inputs)


def make_program(steps: Build, bridge: Path | None, output: Path) -> Program:
    log = steps.compile() + steps.link_program(output)
    listing, binary = listing_of(steps.compiled), output.read_bytes()
    listing = replace(listing, options=steps.kernel_options(listing.files))
    return Program(
        Path(steps.sources[0]).stem,
        binary,
        log,
        listing,
        units_of(steps.compiled, listing) if bridge else {},
        steps.watched(listing.files),
        bridge,
        steps.libraries,
        [path.read_bytes() for path in steps.objects if binary.startswith(_MACH_O)],
    )
