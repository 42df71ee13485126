"""``gpuwidget course``, which runs every program in a folder."""

import json

import pytest

from gpuwidget.cli import main
from gpuwidget.programs.courses import outcomes
from gpuwidget.programs.courses.contents import Course

pytestmark = pytest.mark.virtual_only

SCRIPT = "from cuda import bindings\n"
FILES = {
    "include/answer.h": "int answer();",
    "week 1/main.cpp": """
        #include <cstdio>
        #include "answer.h"
        int main(int, char** words) {
          fputs("replaced", fopen("data.txt", "w"));
          printf("%s %d", words[1], answer());
        }""",
    "week 1/parts/answer.cpp": "/* int main() {} */ int answer() { return 42; }",
    "week 1/data.txt": "kept",
    "week2/blank.c": "int main() { FIXME; }",
    "week2/network.c": "#include <nccl.h>\nint main() { ncclGroupStart(); }",
    "week3/endless.py": SCRIPT + "while True: pass",
    "week3/raises.py": SCRIPT + "raise ValueError('no \\x1b[2J data')",
    "week3/plot.py": "import math",
    "week3/setup.py": "import torch",
    "env/pyvenv.cfg": "",
    "env/library.py": SCRIPT,
    ".ipynb_checkpoints/old.c": "int main() {}",
}


@pytest.fixture
def course(tmp_path):
    for name, text in FILES.items():
        (path := tmp_path / "course" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tmp_path / "course" / "week3" / "loop").symlink_to("..")
    return tmp_path / "course"


def test_programs_are_sources_with_a_main_and_scripts_for_a_gpu(course):
    found = Course(course)
    assert [*map(found.name_of, found.programs)] == [
        "week 1/main.cpp",
        "week2/blank.c",
        "week2/network.c",
        "week3/endless.py",
        "week3/raises.py",
    ]


def test_a_program_gets_its_parts_and_arguments_and_changes_no_file(course, tmp_path, capsys):
    words = ["--only", "week 1/*", "--arguments", "*.cpp", "'a b'", "--logs", f"{tmp_path}/logs"]
    assert main(["course", str(course), *words]) == 0
    assert capsys.readouterr().out.endswith("\n1 of 1 ran.\n")
    assert (tmp_path / "logs/week 1/main.cpp.log").read_text() == "a b 42"
    assert (course / "week 1/data.txt").read_text() == "kept"


@pytest.mark.needs_nvidia
def test_the_table_gives_each_outcome_with_its_cause(course, capsys):
    assert main(["course", str(course), "--only", "week2/*", "--only", "*raises.py"]) == 1
    head, blank, network, raises, _, total = capsys.readouterr().out.splitlines()
    assert head.split() == ["Program", "Outcome", "Seconds", "Cause"]
    assert "not built" in blank
    assert "week2/blank.c:1:14: error: 'FIXME' undeclared" in blank
    assert "refused" in network
    assert network.endswith("Of NCCL: ncclGroupStart")
    assert raises.endswith("Status 1. ValueError: no ?[2J data")
    assert total == "0 of 3 ran, 1 not built, 1 refused, 1 failed."


@pytest.mark.needs_nvidia
def test_an_endless_program_is_stopped(course, capsys):
    assert main(["course", str(course), "--only", "*endless*", "--timeout", "0.5", "--json"]) == 1
    row = json.loads(capsys.readouterr().out)
    assert (row["program"], row["outcome"]) == ("week3/endless.py", "timed out")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["week2/blank.c"], "is not a folder"),
        (["include"], "holds no source file with a main()"),
        ([".", "--only", "blank.c"], "No program matches 'blank.c'"),
        ([".", "--timeout", "0"], "above 0, not 0"),
    ],
)
def test_a_wrong_command_is_explained(course, words, cause, capsys, monkeypatch):
    monkeypatch.chdir(course)
    assert main(["course", *words]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("status", "output", "errors", "kind", "cause"),
    [
        (0, "Max error: 0\n0 tests failed\nfailed: 0\nPASS", "", "ran", ""),
        (0, "", "gpuwidget: The program leaked 1 allocation, never freed:", "ran", ""),
        (
            0,
            "",
            "gpuwidget: add: 1 launch; failed\ngpuwidget: Checked 1 launch: no findings.",
            "ran",
            "",
        ),
        (0, "sum\nArrays do not match!\n", "", "doubtful", "It says: Arrays do not match!"),
        (
            0,
            "PASS",
            "gpuwidget: a.cu:3: cudaFree failed.\n  3 | x",
            "doubtful",
            "a.cu:3: cudaFree failed.",
        ),
        (2, "", "usage: a FILE\n", "failed", "Status 2. usage: a FILE"),
        (1, "bye", "gpuwidget: add went past x.", "failed", "Status 1. add went past x."),
    ],
)
def test_a_run_is_judged_by_what_was_said_too(status, output, errors, kind, cause):
    assert outcomes.of_run(status, output, errors)[:2] == (kind, cause)
