"""What is committed installs, away from the checkout and its environment, and the tour runs."""

import os
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

pytestmark = [pytest.mark.release, pytest.mark.timeout(1200)]

ROOT = Path(__file__).parents[2]
UV = [Path(sys.executable).with_name("uv"), "--system-certs"]
PROGRAM = r"""
#include <cstdio>
__global__ void hello() { printf("thread %d\n", threadIdx.x); }
int main() { hello<<<1, 2>>>(); return cudaDeviceSynchronize(); }
"""


def run(*command, folder, compiler="auto"):
    paths = [path for path in os.get_exec_path() if not path.startswith(sys.prefix)]
    variables = os.environ | {
        "PATH": os.pathsep.join([str(folder / "env/bin"), *paths]),
        "VIRTUAL_ENV": str(folder / "env"),
        "GPUWIDGET_CACHE_DIR": str(folder / "cache"),
        "GPUWIDGET_COMPILER": compiler,
        "GPUWIDGET_BACKEND": "virtual",
    }
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sources")
    run("git", "clone", ROOT, "clone", folder=folder)
    run(*UV, "build", "clone", "--python", sys.executable, "--out-dir", ".", folder=folder)
    return {
        "wheel": next(folder.glob("*.whl")).as_uri(),
        "archive": next(folder.glob("*.tar.gz")).as_uri(),
        # Older pip wants a host in the URL.
        "git": f"git+file://localhost{folder / 'clone'}",
    }


@pytest.fixture
def folder(tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    yield tmp_path
    shutil.rmtree(tmp_path / "env")


@pytest.mark.parametrize("source", ["wheel", "archive", "git"])
@pytest.mark.parametrize("installer", [["pip"], [*UV, "pip"]], ids=["pip", "uv"])
def test_the_tour_runs(installer, source, sources, folder):
    run(*installer, "install", f"gpuwidget[lab] @ {sources[source]}", folder=folder)
    run("gpuwidget", "lab", "lessons", "--copy-only", folder=folder)
    copied = sorted(path.name for path in folder.glob("lessons/*"))
    assert copied == sorted(path.name for path in ROOT.glob("notebooks/*.ipynb"))
    run("jupyter", "execute", "lessons/00-tour.ipynb", folder=folder)


def test_every_extra_works_beside_the_others(sources, folder):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = ",".join(project["optional-dependencies"])
    run("pip", "install", f"gpuwidget[{extras}] @ {sources['wheel']}", folder=folder)
    run("pip", "check", folder=folder)
    run("gpuwidget", "lab", "lessons", "--copy-only", folder=folder)
    run("jupyter", "execute", "lessons/00-tour.ipynb", folder=folder)
    (folder / "main.cu").write_text(PROGRAM)
    for compiler, name in ("nvrtc", "NVRTC 12"), ("clang", "Clang"):
        assert f"Compiler   {name}" in run("gpuwidget", "doctor", folder=folder, compiler=compiler)
        printed = run("gpuwidget", "run", "--check", "main.cu", folder=folder, compiler=compiler)
        assert "thread 0\nthread 1\n" in printed


def test_with_only_the_packages_that_a_mac_gets(sources, folder):
    (folder / "wanted.in").write_text(f"gpuwidget @ {sources['wheel']}")
    resolve = "pip", "compile", "wanted.in", "--python-platform", "aarch64-apple-darwin"
    run(*UV, *resolve, "--only-binary", ":all:", "--output-file", "mac.txt", folder=folder)
    run(*UV, "pip", "install", "--no-deps", "--requirement", "mac.txt", folder=folder)
    assert not [*folder.glob("env/lib/*/site-packages/nvidia*")]
    printed = run("python", Path(__file__).with_name("without_nvrtc.py"), folder, folder=folder)
    assert "Compiler   Clang" in printed
