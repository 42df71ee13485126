"""Check gpuwidget against the other releases of its dependencies that its users have.

    python -m scripts.versions [NAME ...]

Each set of versions gets a scratch environment, with gpuwidget installed from a wheel, and runs the
suites. Where a host or PyTorch came first, installing must leave their packages as they are.
"""

import argparse
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parents[1]
TOOLS = ["hypothesis", "pytest", "pytest-timeout"]
COLAB_PINS = ROOT / "scripts/colab.txt"
NOT_ON_COLAB = {
    "nvidia-cuda-cccl",
    "nvidia-cuda-crt",
    "pyelftools",
    "jedi",
    "xopen",
    "isal",
    "zlib-ng",
    "backports-zstd",
}

# Whole programs need the nvcc of the programs extra, which would move these versions.
PROGRAMS = ["tests/programs", "tests/notebook/test_programs.py", "tests/notebook/test_emulation.py"]
PROGRAMS += ["tests/emulation/test_shell.py", "tests/emulation/test_same_mistakes.py"]
LAB = "tests/cli/test_lab.py"
_NO_PROGRAMS = [f"--ignore={path}" for path in PROGRAMS]
STAND_IN = ["tests", "--backend=stand-in", *_NO_PROGRAMS]
CUDA_PYTHON = ["tests/emulation/test_rules.py", "tests/emulation/test_in_process.py"]
VIRTUAL = [
    *CUDA_PYTHON,
    *(
        f"tests/{name}"
        for name in ("cli", "compiler", "inspector", "notebook", "ptx", "tensordebug")
    ),
    *_NO_PROGRAMS,
    f"--ignore={LAB}",
]


def uv(*arguments, **options):
    command = [Path(sys.executable).with_name("uv"), *arguments, "--system-certs"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, **options)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout + result.stderr


def pins_in(text):
    return dict(re.findall(r"^[ +]*([\w.-]+)==(\S+)", text, re.M))


def spell_cuda_pins(pins):
    shown = re.compile(r"cuda-bindings|nvidia-cuda-nvrtc.*|llvmlite|ipywidgets|traitlets")
    return ", ".join(f"{name} {version}" for name, version in pins.items() if shown.fullmatch(name))


def installed_in(environment):
    return pins_in(uv("pip", "freeze", "--python", environment))


def run_in(environment, program, *arguments, cards="80,75", **options):
    """Away from the checkout unless `cwd` says otherwise, so that the installed copy is used."""
    programs = environment / "bin"
    variables = os.environ | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "STAND_IN_CARDS": cards,
        # uv writes no bytecode, so each of the tests' processes would compile NumPy again.
        "PYTHONDONTWRITEBYTECODE": "",
    }
    options.setdefault("cwd", environment)
    return subprocess.run([programs / program, *arguments], env=variables, **options)


def failures_of(runs, environment, cards="80,75"):
    """Each run is a list of arguments for pytest."""
    return [
        " ".join(run)
        for run in runs
        if run_in(environment, "pytest", "--quiet", *run, cards=cards, cwd=ROOT).returncode
    ]


def outcome(failures, environment):
    pins = spell_cuda_pins(installed_in(environment))
    return not failures, "; ".join([pins, *(f"FAILED {each}" for each in failures)])


@dataclass
class Suite:
    extra: str = ""
    pins: list[str] = field(default_factory=list)
    python = sys.executable

    def check(self, wheel, environment):
        uv("pip", "install", "--python", environment, f"{wheel}{self.extra}", *self.pins, *TOOLS)
        return outcome(failures_of([STAND_IN, CUDA_PYTHON], environment), environment)


@dataclass
class Lowest:
    """Every dependency that pyproject.toml declares, at the lowest version that it allows."""

    extras: list[str]
    runs: list[list[str]]
    python = sys.executable

    def check(self, wheel, environment):
        install = "pip", "install", "--python", environment
        declared = "--requirements", "pyproject.toml", *(f"--extra={name}" for name in self.extras)
        uv(*install, "--resolution", "lowest-direct", *declared)
        lowest = installed_in(environment)
        uv(*install, wheel, *TOOLS, "ipykernel", "playwright")
        moved = [
            f"{name} was moved" for name, _ in lowest.items() - installed_in(environment).items()
        ]
        return outcome(moved + failures_of(self.runs, environment), environment)


@dataclass
class Colab:
    """Colab's own packages come first, and then its pip installs gpuwidget."""

    has_gpu: bool
    python = "3.13"

    def check(self, wheel, environment):
        pins = pins_in(COLAB_PINS.read_text("utf-8"))
        pins = {
            n: v for n, v in pins.items() if self.has_gpu or not re.search("cuda|nvidia|nvtx", n)
        }
        uv("pip", "install", "--python", environment, "--no-deps", *map("==".join, pins.items()))
        before = self._try_hosts_packages(environment)
        run_in(environment, "pip", "install", "--quiet", wheel, check=True)
        now = installed_in(environment)
        failures = [f"{name} was moved" for name, _ in pins.items() - now.items()]
        if self.has_gpu:
            failures += [
                f"{name} is not pinned" for name in now.keys() - pins.keys() - NOT_ON_COLAB
            ]
        if (after := self._try_hosts_packages(environment)) != before:
            failures.append(f"the host's packages gave {before!r}, and then {after!r}")
        shutil.copy(ROOT / "notebooks/00-tour.ipynb", environment)
        if run_in(environment, "jupyter-execute", "00-tour.ipynb").returncode:
            failures.append("the tour")
        if run_in(environment, "python", ROOT / "scripts/beside_numba.py", "gpuwidget").returncode:
            failures.append("the panel and kernels beside Numba")
        uv("pip", "install", "--python", environment, f"{wheel}[clang]", *TOOLS)
        # Colab's usual card is a T4.
        runs = [STAND_IN, VIRTUAL] if self.has_gpu else [["tests/kernels"]]
        return outcome(failures + failures_of(runs, environment, "75,80"), environment)

    def _try_hosts_packages(self, environment):
        script = ROOT / "scripts/beside_numba.py", *["cuda"] * self.has_gpu
        return run_in(environment, "python", *script, stdout=subprocess.PIPE, check=True).stdout


@dataclass
class BesidePyTorch:
    extra: str
    pins: list[str]
    python = sys.executable

    def check(self, wheel, environment):
        """PyTorch's packages take gigabytes, and the installer only reads their metadata."""
        pins = pins_in(
            uv("pip", "compile", "-", "--python", environment, input="\n".join(self.pins))
        )
        (packages,) = environment.glob("lib/*/site-packages")
        for name, version in pins.items():
            folder = packages / f"{name.replace('-', '_')}-{version}.dist-info"
            folder.mkdir()
            (folder / "METADATA").write_text(
                f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            )
        plan = uv("pip", "install", "--python", environment, "--dry-run", f"{wheel}{self.extra}")
        added = pins_in(plan)
        changed = {name: f"{pins[name]} to {added[name]}" for name in pins.keys() & added.keys()}
        outcome = f"changes {changed}" if changed else f"changes none of its {len(pins)} packages"
        return bool(added) and not changed, f"torch {pins['torch']}: {outcome}"


@dataclass
class WheelsFor:
    """Another platform installs it with no build tools, and gets a compiler for kernels."""

    platform: str
    compiler: str
    pythons = ("3.11", "3.12", "3.13", "3.14")
    python = sys.executable

    def check(self, wheel, environment):
        failures = []
        for python, extras in itertools.product(self.pythons, ("", "[lab,clang]")):
            target = "--python-platform", self.platform, "--python-version", python
            wanted = f"gpuwidget{extras} @ {wheel.as_uri()}"
            pins = pins_in(uv("pip", "compile", "-", *target, "--only-binary=:all:", input=wanted))
            if self.compiler not in pins:
                failures.append(f"FAILED Python {python} gets no {self.compiler}")
        return not failures, "; ".join([f"Python {', '.join(self.pythons)}", *failures])


CHECKS = {
    "macos-arm64": WheelsFor("aarch64-apple-darwin", "ziglang"),
    "windows-x86-64": WheelsFor("x86_64-pc-windows-msvc", "nvidia-cuda-nvrtc"),
    "linux-arm64": WheelsFor("aarch64-manylinux_2_28", "nvidia-cuda-nvrtc"),
    "torch-cu12": BesidePyTorch("[cu12]", ["torch==2.10.0"]),
    "torch-cu12-no-extra": BesidePyTorch("", ["torch==2.10.0"]),
    "torch-cu13": BesidePyTorch("", ["torch==2.14.1"]),
    "torch-cu13-older-bindings": BesidePyTorch("", ["torch==2.11.0", "cuda-bindings==13.0.3"]),
    "newest": Suite(),
    "cuda-13.0": Suite(pins=["cuda-bindings==13.0.3", "cuda-toolkit==13.0.2"]),
    "colab": Colab(has_gpu=True),
    "colab-without-gpu": Colab(has_gpu=False),
    "lowest": Lowest(["clang"], [STAND_IN, VIRTUAL]),
    "lowest-extras": Lowest(
        ["clang", "lab", "programs"], [PROGRAMS, [LAB, "tests/browser/test_tour.py"]]
    ),
    # All that PyTorch 2.10 installs of what a compiler needs.
    "cu12-no-extra": Suite(
        pins=[
            "cuda-bindings==12.9.4",
            "nvidia-cuda-nvrtc-cu12==12.8.93",
            "nvidia-cuda-runtime-cu12==12.8.90",
        ]
    ),
    "cu12": Suite("[cu12]"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(CHECKS)}")
    names = parser.parse_args().names or list(CHECKS)
    if unknown := set(names) - set(CHECKS):
        parser.error(f"there is no check {unknown.pop()!r}")
    outcomes = {}
    with tempfile.TemporaryDirectory(prefix="gpuwidget-versions-") as scratch:
        # `make setup` has built the panel already.
        variables = os.environ | {"SKIP_JUPYTER_BUILDER": "1"}
        flags = "--wheel", "--no-build-isolation", "--python", sys.executable
        uv("build", *flags, "--out-dir", scratch, env=variables)
        (wheel,) = Path(scratch).glob("*.whl")
        for name in names:
            print(f"== {name}", flush=True)
            with tempfile.TemporaryDirectory(dir=scratch) as environment:
                uv("venv", "--no-project", "--python", CHECKS[name].python, environment)
                outcomes[name] = CHECKS[name].check(wheel, Path(environment))
    for name, (passed, detail) in outcomes.items():
        print(f"{'passed' if passed else 'FAILED'}  {name}: {detail}")
    return int(not all(passed for passed, _ in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
