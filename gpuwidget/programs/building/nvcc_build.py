"""Build a program with nvcc and the host's C++ compiler."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from gpuwidget.compiler.expansion import Expansion
from gpuwidget.compiler.headers import OWN_FOLDER
from gpuwidget.compiler.returns import mark_returns
from gpuwidget.compiler.unset_reads import note_unset_reads
from gpuwidget.programs.building import diagnosis, inputs
from gpuwidget.programs.building.bridge import WRAPPED, header_options, library_in
from gpuwidget.programs.building.steps import Build
from gpuwidget.programs.building.toolchain import Outcome

# The virtual GPU runs the PTX. The assembler runs too, since it refuses what a card would refuse,
# such as too much shared memory, and answers -Xptxas -v.
_VIRTUAL_TARGETS = ["compute_80", "sm_80"]
_TRACER = Path(__file__).with_name("tracer.cpp")
_TRACED = re.compile(r"^(?:WRAP|TRACE|TRACE_LAUNCH)\((\w+)", re.M)


class NvccBuild(Build):
    @property
    def _targets(self) -> list[str]:
        return [
            f"-gencode=arch=compute_{target.partition('_')[2]},code={target}"
            for target in self._cards or _VIRTUAL_TARGETS
        ]

    @property
    def _nvcc_flags(self) -> list[str]:
        flags = [*self._flags, f"-I{OWN_FOLDER}", "-Wno-deprecated-gpu-targets"]
        flags += [f"-rdc={str(self._options.is_relocatable).lower()}"]
        return flags + (header_options(self._bridge) if self._bridge else [])

    def expand(self, source: str) -> Expansion | None:
        output = self._scratch / "expanded"
        command = [*self._nvcc_flags, "-E", source, "-o", str(output)]
        if self._toolchain.run([command], self._scratch)[0].succeeded:
            return Expansion(output.read_text("utf-8", "replace"))
        return None

    def _compile(self) -> Outcome:
        options, commands, extras = self._options, [], []
        flags = [*self._nvcc_flags, *(["-x", options.language] if options.language else [])]
        host = [] if options.is_debug else ["-lineinfo"]
        if self._bridge:
            # Sections let the linker drop what main() cannot reach, with its absent calls.
            host += ["--no-compress", "-Xcompiler", "-fPIC,-ffunction-sections"]
            # With DWARF 5, addr2line names the wrong file for what nvcc 13.0 and earlier generate.
            host += ["-Xcompiler", "-gdwarf-4,-g1"]
            # Otherwise a huge local array can reach past the stack, into the runtime's memory.
            host += ["-Xcompiler", "-fstack-clash-protection"]
        self._read = self._digest_inputs(flags)
        for source, stem in zip(self._sources, self._stems, strict=True):
            outputs = ["-MMD", "-MF", f"{stem}.d", "-o", f"{stem}.o"]
            commands.append([*host, *flags, *self._targets, "-c", source, *outputs])
            if self._bridge and options.is_cuda(source):
                # Among the files that it keeps is the preprocessed source.
                stem.mkdir(exist_ok=True)
                debug = ["-G", "-w", "-ptx", "--keep", "--keep-dir", str(stem)]
                extras.append([*flags, self._targets[0], *debug, source, "-o", f"{stem}.ptx"])
        # Only names and checks depend on the debug builds, so the program can do without them.
        outcomes = self._toolchain.run(commands + extras, self._scratch)[: len(commands)]
        return Outcome(all(each.succeeded for each in outcomes), "".join(e.log for e in outcomes))

    def link_program(self, output: Path) -> str:
        # As in an executable, the program's own names win over those of any library.
        (exports := self._scratch / "exports").write_text("{ global: main; local: *; };")
        linker = f"--no-undefined,--require-defined=main,--version-script={exports}"
        more = ["-shared", "-Xlinker", linker] if self._bridge else []
        return self.link(output, more, adds_libraries=True)

    def link(self, output: Path, more: Sequence[str], adds_libraries: bool = False) -> str:
        options = self._options
        objects, libraries = [*map(str, self.objects), *options.objects], options.libraries
        flags = [*self._nvcc_flags, *self._targets, *more]
        if bridge := self._bridge:
            linker = ["--gc-sections", *(f"--wrap={name}" for name in WRAPPED)]
            flags += [
                "-cudart",
                "none",
                "-cudadevrt",
                "none",
                "--no-device-link",
                f"-L{bridge}/lib64",
            ]
            flags += [
                "-Xcompiler",
                "-fPIC",
                "-Xlinker",
                ",".join([*linker, f"-rpath={bridge}/run"]),
            ]
            if self._relocatable():
                objects.append(str(self.link_device_code()))
            objects.append(str(library_in(bridge)))
            libraries = [name for name in libraries if not diagnosis.is_left_out(name)]
            libraries += ["cudart", "cuda", "nvidia-ml"]
        else:
            traced = _TRACED.findall(_TRACER.read_text("utf-8"))
            wraps = (f"--wrap={name}{end}" for name in traced for end in ("", "_ptds", "_ptsz"))
            flags += ["-Xlinker", ",".join(wraps)]
            objects.append(str(_TRACER))
        flags += [f"-L{folder}" for folder in options.library_folders]
        command = [*objects, *flags, *(f"-l{name}" for name in libraries), "-o", str(output)]
        outcome = self._toolchain.run([command], self._scratch)[0]
        if adds_libraries and (unnamed := diagnosis.unnamed_with_driver(outcome.log, libraries)):
            outcome = self._toolchain.run([[*command, *unnamed]], self._scratch)[0]
        return self._checked(outcome)

    def archive(self, output: Path) -> None:
        self._run(["-lib", *map(str, self.objects), *self._options.objects, "-o", str(output)])

    def _compile_c(self, source: Path, output: Path) -> None:
        self._run(["-c", "-Xcompiler", "-fPIC", str(source), "-o", str(output)])

    def _add_section(self, path: Path, name: str, content: Path) -> None:
        subprocess.run(["objcopy", f"--add-section={name}={content}", path], check=True)

    def _digest_inputs(self, flags: list[str]) -> inputs.Digests:
        """Before the compiler reads them, so that one which is saved meanwhile is noticed."""
        rules = [stem.with_suffix(".all") for stem in self._stems]
        commands = [
            [*flags, *self._targets, "-M", source, "-o", str(rule)]
            for source, rule in zip(self._sources, rules, strict=True)
        ]
        named = inputs.digests([*map(Path, self._sources), *self._options.linked_files])
        self._toolchain.run(commands, self._scratch)
        included = (path for rule in rules if rule.exists() for path in inputs.read_rule(rule))
        return inputs.digests(included) | named

    def _debug_ptx(self, stem: Path) -> str:
        if not stem.with_suffix(".ptx").exists():
            return ""
        expanded = "".join(file.read_text("utf-8", "replace") for file in stem.glob("*.ii"))
        ptx = stem.with_suffix(".ptx").read_text("utf-8", "replace")
        return note_unset_reads(mark_returns(ptx, Expansion(expanded), Path.cwd()), self._warnings)
