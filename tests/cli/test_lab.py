import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from gpuwidget.cli import lab, main

NOTEBOOKS = sorted(Path(__file__).parents[2].glob("notebooks/*.ipynb"))


def test_a_changed_lesson_is_kept_and_a_deleted_one_comes_back(tmp_path, capsys):
    folder = tmp_path / "my course" / "week 1"
    assert main(["lab", str(folder), "--copy-only"]) == 0
    changed, deleted = (folder / each.name for each in NOTEBOOKS[:2])
    assert sorted(folder.iterdir()) == [folder / each.name for each in NOTEBOOKS]
    changed.write_text("my work")
    deleted.unlink()
    assert main(["lab", str(folder), "--copy-only"]) == 0
    assert changed.read_text() == "my work"
    assert deleted.read_bytes() == NOTEBOOKS[1].read_bytes()
    said = capsys.readouterr().out
    assert f"1 copied, {len(NOTEBOOKS) - 1} left as they were.\nStart with 00-tour" in said


@pytest.mark.posix_only
def test_jupyterlab_opens_on_the_tour(tmp_path, monkeypatch):
    started = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "execv", lambda _, command: started.append(Path(command[-1]).resolve()))
    main(["lab"])
    assert started == [tmp_path / "gpuwidget-lessons/00-tour.ipynb"]
    assert started[0].exists()


@pytest.mark.posix_only
def test_the_printed_address_is_the_tours_whatever_folder_jupyters_settings_name(tmp_path):
    (work := tmp_path / "home/work").mkdir(parents=True)
    (tmp_path / "jupyter_server_config.py").write_text(
        f"c.ServerApp.root_dir = {str(work.parent)!r}\n"
        f"c.FileContentsManager.preferred_dir = {str(work)!r}\n"
    )
    private = {f"JUPYTER_{kind}_DIR": str(tmp_path) for kind in ("CONFIG", "DATA", "RUNTIME")}
    folder = tmp_path / "my lessons"
    command = [sys.executable, "-m", "gpuwidget", "lab", folder, "--no-browser", "--port=0"]
    log = ""
    with subprocess.Popen(
        command, env=os.environ | private, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            for line in server.stderr:
                log += line
                if "To access the server" in line:
                    break
        finally:
            server.kill()
    assert "To access the server" in log
    assert f"from local directory: {folder}\n" in log
    assert urlsplit(re.search(r"http://\S+token=\w+", log)[0]).path == "/lab/tree/00-tour.ipynb"


@pytest.mark.parametrize("option", ["--notebook-dir=.", "--LabApp.default_url /doc"])
@pytest.mark.posix_only
def test_a_place_among_the_options_is_not_overruled(option, tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(os, "execv", lambda _, command: started.extend(command))
    assert main(["lab", str(tmp_path), *option.split()]) == 0
    assert started[started.index("--allow-root") + 1 : -1] == option.split()


def test_on_windows_the_command_waits_for_jupyterlab(tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(lab, "sys", SimpleNamespace(**vars(sys) | {"platform": "win32"}))
    monkeypatch.setattr(lab.signal, "signal", lambda *_: None)
    monkeypatch.setattr(lab.subprocess, "call", lambda command: started.extend(command) or 3)
    with pytest.raises(SystemExit, match="3"):
        main(["lab", str(tmp_path / "my lessons")])
    assert started[-1] == str(tmp_path / "my lessons/00-tour.ipynb")


def test_without_jupyterlab_the_lessons_are_still_copied(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    assert main(["lab", str(tmp_path)]) == 2
    assert "pip install jupyterlab" in capsys.readouterr().err
    assert (tmp_path / "00-tour.ipynb").exists()


@pytest.mark.parametrize(
    ("words", "folder", "options"),
    [
        ("--port 9000", "gpuwidget-lessons", "--port 9000"),
        ("week --port=9000 --no-browser", "week", "--port=9000 --no-browser"),
        ("--port 9000 week", "week", "--port 9000"),
        ("--no-browser week --config ours.py", "week", "--no-browser --config ours.py"),
        ("week -- --ServerApp.base_url /x -y", "week", "--ServerApp.base_url /x -y"),
    ],
)
@pytest.mark.posix_only
def test_jupyters_options_are_passed_on(words, folder, options, tmp_path, monkeypatch):
    started = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "execv", lambda _, command: started.extend(command))
    assert main(["lab", *words.split()]) == 0
    tour = tmp_path / folder / "00-tour.ipynb"
    expected = [*lab._opening_on(tour), *options.split(), str(tour)]
    assert started[started.index("--allow-root") + 1 :] == expected
    assert (Path.cwd(), [*tmp_path.iterdir()]) == (tmp_path, [tour.parent])


def test_help_and_a_second_folder_copy_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["lab", "--help"]) == 0
    assert "--copy-only" in capsys.readouterr().out
    assert main(["lab", "my", "course"]) == 2
    assert "not in my and course" in capsys.readouterr().err
    assert [*tmp_path.iterdir()] == []
