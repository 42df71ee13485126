"""Run the core suite on another platform's Python, emulated on x86-64 Linux.

    python -m scripts.platforms {arm64,apple-code,windows} [--folder DIR] [PATH ...] [-- OPTION ...]

It needs micromamba, and Debian's qemu-user and g++-aarch64-linux-gnu, or its wine. Each path has a
pytest of its own, so a crash costs only that part. The options are pytest's.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import platformdirs

from gpuwidget.programs.building.toolchain import find_toolchain
from scripts.versions import ROOT, TOOLS, uv

CORE = "assembly classics compiler cuda drivers exercises inspector kernels paddle ptx"
CORE += " tensordebug tensors cli"
# Wine 8 lacks a function that later Pythons call as they start.
PYTHON = "3.11"
# The stand-in for a card is built for Linux, and these tests import it.
NOT_ON_WINDOWS = ["--ignore=tests/drivers/nvidia"]


class Arm64:
    conda, wheels, packages = "linux-aarch64", "aarch64-manylinux_2_28", f"lib/python{PYTHON}"
    # qemu does not follow a process into another program, so Clang is the host's.
    clang = "x86_64-manylinux_2_28"
    needs = ("qemu-aarch64", "aarch64-linux-gnu-g++")
    cpu = "neoverse-n1"
    options = ()

    def prepare(self, prefix):
        """The command and the variables. A script is its Python, for the processes it starts."""
        launcher = prefix / "bin" / f"python-on-{self.cpu.partition(',')[0]}"
        qemu = f"qemu-aarch64 -cpu {self.cpu} -L /usr/aarch64-linux-gnu"
        python = shlex.quote(str(prefix / "bin" / f"python{PYTHON}"))
        launcher.write_text(f'#!/bin/sh\nexec {qemu} -0 "$0" {python} "$@"\n')
        launcher.chmod(0o755)
        # The differential tests load what g++ builds.
        (tools := prefix / "tools").mkdir(exist_ok=True)
        (tools / "g++").unlink(missing_ok=True)
        (tools / "g++").symlink_to(shutil.which("aarch64-linux-gnu-g++"))
        # NVIDIA's tools are the host's too, of the release that this environment has.
        path = f"{tools}:{Path(find_toolchain(None, None).program).parent}:{os.environ['PATH']}"
        return [launcher], {"PYTHONPATH": str(ROOT), "PATH": path}


class AppleCode(Arm64):
    """Kernels become the Mach-O code of an M1, and are loaded as on macOS."""

    cpu = "max,sve=off,sme=off,pauth-impdef=on"
    options = ("-p", "tests.support.apple_code")


class Windows:
    conda, wheels, packages = "win-64", "x86_64-pc-windows-msvc", "Lib"
    clang = wheels
    needs = ("wine",)
    options = NOT_ON_WINDOWS

    def prepare(self, prefix):
        # micromamba puts pip in lib, which Wine would confuse with Lib.
        shutil.rmtree(prefix / "lib", ignore_errors=True)
        variables = {
            "PYTHONPATH": f"Z:{ROOT}",
            "WINEPREFIX": str(prefix.with_name("wine")),
            "WINEDEBUG": "-all",
            # Microsoft's own C library, which comes with this Python. No debugger awaits a crash.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;winedbg.exe=d",
        }
        subprocess.run(["wine", "winecfg", "-v", "win10"], env=os.environ | variables, check=True)
        return ["wine", prefix / "python.exe"], variables


PLATFORMS = {"arm64": Arm64(), "apple-code": AppleCode(), "windows": Windows()}


def install(platform, prefix):
    if not (prefix / "conda-meta").exists():
        create = "micromamba", "create", "--yes", "--quiet", "--channel=conda-forge"
        where = f"--prefix={prefix}", f"--platform={platform.conda}"
        subprocess.run([*create, *where, f"python={PYTHON}"], check=True)
    packages = prefix / platform.packages / "site-packages"
    target = "--target", packages, "--python-platform", platform.wheels, "--python-version", PYTHON
    wanted = "--requirements=pyproject.toml", "--extra=lab", *TOOLS, "nvtx"
    uv("pip", "install", *target, "--only-binary=:all:", *wanted)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    clang = project["optional-dependencies"]["clang"]
    uv("pip", "install", "--target", packages, "--python-platform", platform.clang, *clang)
    # The code is the checkout's, and only the command line asks for its version.
    (record := packages / "gpuwidget-0.dist-info").mkdir(exist_ok=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: gpuwidget\nVersion: 0\n")


def run_tests(command, variables, arguments, report):
    """How many tests had each outcome."""
    report.unlink(missing_ok=True)
    pytest = "-m", "pytest", "-p", "no:cacheprovider", "--timeout=1800", f"--junitxml={report}"
    # Those variables choose OpenBLAS's code for the real CPU.
    inherited = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
    # Under Wine, Python cannot write to a file that a shell opened.
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        [*command, *pytest, *arguments], cwd=ROOT, env=inherited | variables, **streams
    ) as process:
        while text := process.stdout.read1():
            sys.stdout.buffer.write(text)
            sys.stdout.flush()
    if not report.exists():
        return Counter(crashed=1)
    return Counter(
        next((each.tag for each in case if each.tag in ("failure", "error", "skipped")), "passed")
        for case in ElementTree.parse(report).iter("testcase")
    )


def main():
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("platform", choices=PLATFORMS)
    parser.add_argument("paths", nargs="*", default=[f"tests/{name}" for name in CORE.split()])
    parser.add_argument("--folder", type=Path, default=platformdirs.user_cache_path("gpuwidget-os"))
    arguments = parser.parse_intermixed_args(words[:split])
    platform = PLATFORMS[arguments.platform]
    for program in ("micromamba", *platform.needs):
        if not shutil.which(program):
            parser.error(f"{program} is not on PATH. docs/platforms.md says what to install.")
    prefix = arguments.folder.absolute() / platform.conda
    install(platform, prefix)
    command, variables = platform.prepare(prefix)
    options, report = [*platform.options, *words[split + 1 :]], prefix / f"{os.getpid()}.xml"
    outcomes = {
        path: run_tests(command, variables, [path, *options], report) for path in arguments.paths
    }
    for path, counts in outcomes.items():
        print(f"{path}: {', '.join(f'{n} {kind}' for kind, n in counts.items()) or 'no tests'}")
    return int(any(set(counts) != {"passed"} for counts in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
