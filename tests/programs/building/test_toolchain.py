import pytest

import gpuwidget as gw
from gpuwidget.programs.building import toolchain
from gpuwidget.programs.building.toolchain import ClangToolchain, find_toolchain

pytestmark = pytest.mark.needs_nvidia


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put an nvcc of some release, or none, in the wheel or in a toolkit."""

    def install(place, release):
        nvcc = tmp_path / place
        nvcc.write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {release}.4'")
        nvcc.chmod(0o700 if release else 0o600)
        monkeypatch.setattr(toolchain, f"_in_{place}", lambda: [str(nvcc)])
        return str(nvcc)

    monkeypatch.delenv("GPUWIDGET_NVCC", raising=False)
    monkeypatch.setenv("GPUWIDGET_COMPILER", "nvrtc")
    return install


def test_the_programs_extra_brings_the_nvcc_that_the_virtual_gpu_uses(install):
    assert "site-packages/nvidia" in find_toolchain(None, None).program


def test_a_card_gets_an_nvcc_that_its_driver_can_run(install):
    wheel, toolkit = install("wheel", 13), install("toolkit", 14)
    assert find_toolchain(None, 14).program == toolkit
    assert find_toolchain(None, 13).program == wheel
    with pytest.raises(gw.CompileError, match="driver runs CUDA 12 at most"):
        find_toolchain(None, 12)


@pytest.mark.parametrize(("release", "words"), [(None, "not found"), (11, "is from CUDA 11")])
def test_without_a_fit_nvcc_the_extra_is_named(install, release, words):
    install("wheel", None), install("toolkit", release)
    with pytest.raises(gw.CompileError, match=rf"{words}.*pip install '\.\[programs\]'"):
        find_toolchain(None, None)


def test_the_environment_can_name_nvcc(install, monkeypatch):
    monkeypatch.setenv("GPUWIDGET_NVCC", chosen := install("toolkit", 12))
    assert find_toolchain(None, None).program == chosen
    monkeypatch.setenv("GPUWIDGET_NVCC", "/nowhere/nvcc")
    with pytest.raises(gw.CompileError, match="GPUWIDGET_NVCC is '/nowhere/nvcc'"):
        find_toolchain(None, None)


def test_without_a_host_compiler_its_package_is_named(install, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(gw.CompileError, match=r"apt install g\+\+"):
        find_toolchain(None, None)


def test_clang_builds_when_it_is_asked_to_or_when_nvcc_cannot(install, tmp_path, monkeypatch):
    def is_clang(setting):
        monkeypatch.setenv("GPUWIDGET_COMPILER", setting)
        return isinstance(find_toolchain(None, None), ClangToolchain)

    assert is_clang("clang")
    assert not is_clang("auto")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert is_clang("auto")
    monkeypatch.setattr(toolchain.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(gw.CompileError, match=r"apt install g\+\+.*pip install '\.\[clang\]'"):
        is_clang("auto")


def test_clang_builds_no_program_for_a_card(monkeypatch):
    monkeypatch.setenv("GPUWIDGET_COMPILER", "clang")
    with pytest.raises(gw.CompileError, match="set GPUWIDGET_BACKEND=virtual"):
        find_toolchain(None, 13)
