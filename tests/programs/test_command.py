"""``gpuwidget run``, on a project of several files."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gpuwidget.cli import main
from gpuwidget.programs.building.build import build
from gpuwidget.programs.building.toolchain import Toolchain

WORDS = ["-I", "include", "main.cpp", "-DSCALE=2", "sums.cu", "scaled.cu", "-rdc=true"]
WORDS += ["-arch=sm_35", "-o", "sums", "-lcudart"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run") / "my project"
    shutil.copytree(Path(__file__).with_name("sources") / "project", folder)
    (folder / "pickle.py").write_text("raise SystemExit('not this one')")
    return folder


def run(project, *words, numbers):
    command = [sys.executable, "-P", "-m", "gpuwidget", "run", *WORDS, *words]
    return subprocess.run(command, cwd=project, input=numbers, capture_output=True, text=True)


@pytest.mark.not_on_stand_in
def test_input_arguments_output_and_status_are_the_programs(project):
    result = run(project, "--", "7", "-h", "a b", "--", numbers="1 2 3")
    assert result.stdout == "from sums.cu\nfrom scaled.cu\nsum 312\n[-h][a b][--]"
    assert (result.returncode, result.stderr) == (7, "")
    assert not (project / "sums").exists()


@pytest.mark.virtual_only
def test_a_fault_in_a_header_names_that_header(project):
    result = run(project, "--", "0", numbers="2 " * 9)
    assert "accumulate, line 6 of accumulate.cuh" in result.stderr
    assert "numbers[8], but numbers has 8 elements" in result.stderr
    assert "\n  6 | atomicAdd(sum" in result.stderr
    assert "launched on line 16 of sums.cu" in result.stderr


@pytest.mark.not_on_stand_in
def test_check_reaches_device_code_that_is_linked_across_files(project):
    result = run(project, "--check", "--", "0", numbers="2 " * 9)
    assert "error: out-of-bounds: Line 6 of accumulate.cuh" in result.stderr


@pytest.mark.not_on_stand_in
def test_the_users_own_words_in_a_message_are_left_alone(project):
    result = run(project, "--check", "--", "0", numbers="-1")
    fault = (
        "accumulate, line 7 of scaled.cu: block (0, 0, 0), thread (0, 0, 0) failed the assertion "
        '`number >= 0 && "the pictures on line 3"`.\n  7 | assert('
    )
    assert f"gpuwidget: {fault}" in result.stderr
    assert f"The counting stopped early. {fault}" in result.stderr


@pytest.mark.not_on_stand_in
def test_a_build_is_kept_until_a_file_that_it_read_changes(project, monkeypatch):
    monkeypatch.chdir(project)
    first = build(WORDS)

    def refuse(*_):
        raise RuntimeError("nvcc was run")

    monkeypatch.setattr(Toolchain, "run", refuse)
    header = project / "include" / "sums.h"
    text = header.read_text()
    os.utime(header)
    assert build(WORDS).binary == first.binary
    with pytest.raises(RuntimeError, match="nvcc was run"):
        build([*WORDS, "-O2"])
    header.write_text(text.replace('"sum"', '"all"'))
    with pytest.raises(RuntimeError, match="nvcc was run"):
        build(WORDS)
    header.write_text(text)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "nothing to build"),
        (["missing.cu"], "There is no file missing.cu"),
        (["include/sums.h"], "Headers need not be named"),
        (["sums.cu", "1024"], "go after --"),
        (["sums.cu", "-c"], "makes no program"),
        (["sums.cu", "-I"], "-I needs a value"),
        pytest.param(
            ["sums.cu", "-ccbin", "no-such-compiler"],
            "apt install g++",
            marks=pytest.mark.needs_nvidia,
        ),
    ],
)
def test_misuse_is_explained(project, monkeypatch, capsys, words, message):
    monkeypatch.chdir(project)
    assert main(["run", *words]) == 2
    assert message in capsys.readouterr().err


def test_there_is_help(capsys):
    assert main(["run", "--help"]) == 0
    assert "[-- ARGUMENTS]" in capsys.readouterr().out
