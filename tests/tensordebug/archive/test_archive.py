import gc
import json
import os
import random
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget import dtypes
from gpuwidget.cli import main
from gpuwidget.tensordebug.archive import replacing, write_archive, writer
from gpuwidget.tensordebug.cases import Case
from gpuwidget.tensordebug.record import Record, facts_of
from gpuwidget.tensordebug.record_files import open_log
from gpuwidget.tensordebug.record_log import RecordLog, record_log
from gpuwidget.tensordebug.series import SUMMARY, Subject

HERE = Path(__file__).parent
SUBJECT = Subject("step.y", "cuda:0", "float32", (2,), 1, 3, "step", "y", "a.py", 7, "a.py, line 7")


def sample(summaries=3):
    """What version_1.npz holds."""
    log = RecordLog()
    log.append(Record(np.array(0.1, dtypes.bfloat16), line=4, rank=2))
    log.start_run()
    for replay in (1, 2):
        values = np.arange(6, dtype=np.int16).reshape(2, 3) * replay
        log.append(
            Record(values, "\N{GREEK SMALL LETTER PI}/x", None, None, "cuda:0", 0, 1.5, 1, replay)
        )
    bad = Record(np.float32([1, -np.inf]), "step.y", graph=1, replay=3, ordinal=3, watched=True)
    log.cases.append(Case(SUBJECT, 2, (1.5, 3), 3, 3, (1,), -np.inf, log.append(bad), True))
    rows = np.zeros(summaries, SUMMARY)
    rows["replay"], rows["max"] = np.arange(summaries) + 1, np.arange(summaries) / 2
    log.add_series(SUBJECT, 2).append(rows)
    return log


def exactly(records):
    return [(each.dtype, each.shape, each.array.tobytes(), facts_of(each)) for each in records]


def contents(log):
    series = [(each.subject, each.run, each.read().tobytes()) for each in log.series]
    return exactly(log.select()), series, log.cases, log.run


@pytest.fixture
def path(tmp_path):
    write_archive(sample().select(), tmp_path / "run.npz")
    return tmp_path / "run.npz"


def test_a_file_of_version_1_opens_whole():
    assert contents(open_log(HERE / "version_1.npz")) == contents(sample())


@pytest.mark.parametrize("summaries", [1, 1024, 2500])
def test_summaries_and_cases_come_back(path, summaries):
    write_archive(sample(summaries).select(), path)
    assert contents(open_log(path)) == contents(sample(summaries))


def test_every_dtype_shape_and_name_comes_back(path, monkeypatch):
    monkeypatch.setattr(writer, "_BUFFER_BYTES", 1000)
    generator, log = np.random.default_rng(0), RecordLog(10_000)
    names = [None, "", "about", "../x", "a\0", "\ud800\n", "n" * 4096]
    shapes = [(), (0, 3), (2, 3), (1,) * 64] * 25
    for number, dtype in enumerate(dtypes.BY_NAME.values()):
        for shape in [*shapes, (2**20 // dtype.itemsize,)]:
            size = int(np.prod(shape)) * dtype.itemsize
            noise = generator.integers(0, 2 if dtype.kind == "b" else 256, size, np.uint8)
            log.append(Record(noise.view(dtype).reshape(shape), names[number % len(names)]))
    write_archive(log.select(), path)
    assert exactly(gw.read_log(path)) == exactly(log.select())
    with np.load(path, allow_pickle=False) as file:
        assert all(isinstance(array, np.ndarray) for array in file.values())


def test_plain_numpy_finds_a_record_and_the_summaries(path):
    with np.load(path, allow_pickle=False) as file:
        about, row = json.loads(file["about"].item()), file["records"][2]
        assert (file["gpuwidget_version"], row["replay"]) == (1, 2)
        assert about["texts"][row["name"]] == "\N{GREEK SMALL LETTER PI}/x"
        assert file[f"values_{row['block']}"][row["position"]].tolist() == [[0, 2, 4], [6, 8, 10]]
        assert file["summaries_0"]["max"].tolist() == [0, 0.5, 1]


def test_no_records_at_all(path):
    write_archive(RecordLog().select(), path)
    assert list(gw.read_log(path)) == []


def test_one_run_is_saved_with_the_tensor_of_a_case_carried_into_it(path):
    gw.records().clear()
    number = record_log.append(Record(np.float32([np.inf]), "y"))
    record_log.append(Record(np.zeros(1), "other"))
    record_log.start_run()
    record_log.append(Record(np.zeros(1), "new"))
    record_log.cases.append(Case(SUBJECT, record_log.run, (0, 0), 1, 1, (0,), np.inf, number))
    gw.records(run=-1).save(path)
    gw.records().clear()
    log = open_log(path)
    assert [record.name for record in log.select()] == ["y", "new"]
    assert log.get(log.cases[0].record).array == np.inf


def test_saving_over_a_file_that_is_being_read(path):
    earlier = open_log(path)
    path.chmod(0o640)
    mode = path.stat().st_mode
    write_archive(earlier.select(run=1), path)
    assert contents(earlier) == contents(sample())
    assert (len(list(gw.read_log(path))), path.stat().st_mode) == (1, mode)
    # Windows may list the earlier file until it is closed.
    del earlier
    gc.collect()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.posix_only
@pytest.mark.parametrize("is_nameless", [True, False])
def test_a_failed_save_leaves_the_earlier_file_and_no_litter(
    path, full_disk, monkeypatch, is_nameless
):
    if not is_nameless:
        monkeypatch.setattr(replacing, "_nameless_file", lambda folder: None)
    before, records = path.read_bytes(), sample(5000).select()
    with full_disk(50_000), pytest.raises(OSError, match=r"Cannot save .*run\.npz: File too large"):
        write_archive(records, path)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(records.series[0][0], "read", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_archive(records, path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


@pytest.mark.linux_only
def test_so_does_a_process_that_is_killed(path):
    before = path.read_bytes()
    code = (
        "import os, sys, gpuwidget as gw\n"
        "os.fsync = lambda _: os.kill(os.getpid(), 9)\n"
        "gw.records().save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == -signal.SIGKILL
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def resave(path, save=np.savez, **changes):
    with np.load(path) as file:
        arrays = dict(file) | changes
    save(path, **{key: array for key, array in arrays.items() if array is not None})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: resave(path, gpuwidget_version=2), "version 2 .* Upgrade gpuwidget"),
        (lambda path: os.truncate(path, 900), "cut short"),
        (lambda path: resave(path, values_1=None), "damaged: .*values_1"),
        (lambda path: resave(path, values_1=np.zeros((1, 2, 3), np.int16)), "out of range"),
        (lambda path: resave(path, np.savez_compressed), "is compressed"),
        (lambda path: np.savez(path, labels=["cat"]), "not as gpuwidget writes them.*labels"),
        (lambda path: np.savez(path, config={}), "Python objects"),
        (lambda path: np.savez(path, **{"a/b": 1}), "the key 'a/b'"),
        (lambda path: zipfile.ZipFile(path, "w").close(), "it is empty"),
    ],
)
def test_a_file_that_cannot_be_read_is_told_why(path, spoil, message):
    spoil(path)
    with pytest.raises(ValueError, match=message):
        gw.read_log(path)


def test_no_changed_byte_gives_a_wrong_value(path):
    whole, expected, refused = path.read_bytes(), contents(sample()), 0
    for place in random.Random(0).sample(range(4, len(whole)), 300):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        try:
            found = contents(open_log(path))
        except ValueError as error:
            refused += "run.npz" in str(error)
        else:
            assert found == expected
    assert refused > 200


def test_a_file_with_only_keys_gives_names_and_ranks_as_far_as_they_tell(path):
    keys = ["x", "arr_0", "x_1", "fc_2", "rank1_x", "arr_1", "rank1_x_1", "x_2", "x_3", "x_2_1"]
    np.savez(path, **{key: np.array(number) for number, key in enumerate(keys)})
    records = list(gw.read_log(path))
    assert [record.array for record in records] == list(range(10))
    assert [each.name for each in records] == [
        "x",
        None,
        "x",
        "fc_2",
        "x",
        None,
        "x",
        "x_2",
        "x",
        "x_2",
    ]
    assert [(each.rank, each.ordinal) for each in records[4:7]] == [(1, 1), (None, 2), (1, 2)]


def test_what_parse_saves_matches_its_log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["a/b", "h", "h_1", "gpuwidget_version", None]
    Path("a.log").write_text(
        "".join(gw.format_tensor(np.ones(2, dtypes.bfloat16), n) for n in names)
    )
    assert main(["parse", "a.log", "-o", "a.npz"]) == main(["diff", "a.log", "a.npz"]) == 0


def test_the_command_line_lists_and_compares_saved_files(path, capsys):
    assert main(["parse", str(path)]) == 0
    out, err = capsys.readouterr()
    assert [line.split()[:6] for line in out.splitlines()[::4]] == [
        ["run", "graph", "replay", "count", "rank", "name"],
        ["2", "1", "3", "3", "-", "step.y"],
    ]
    assert "3 summaries" in err
    assert main(["diff", str(path), str(HERE / "version_1.npz")]) == 0
    assert "Pairs of summaries: 3 compared" in capsys.readouterr().out
    assert main(["parse", str(path), "-o", str(path)]) == 2
