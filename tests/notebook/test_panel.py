import gc
import re
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from ipywidgets.widgets import widget

import gpuwidget as gw
from gpuwidget.cuda import activity, stopwatch
from gpuwidget.tensordebug.record_log import RecordLog

VIEWS = ["TensorsView", "TimelineView", "GraphsView", "MemoryView", "DeviceView"]


def open_widgets():
    """ipywidgets 7 and 8 keep them in different places."""
    return set(widget._instances if hasattr(widget, "_instances") else widget.Widget.widgets)


@pytest.fixture
def log(monkeypatch):
    log = RecordLog()
    monkeypatch.setattr("gpuwidget.notebook.panel.record_log", log)
    return log


@pytest.fixture
def panel(log):
    panel = gw.Panel()
    yield panel
    panel.close()


def add(log, *names):
    records = [gw.Record(np.zeros((2, 3), np.float32), name) for name in names]
    for record in records:
        log.append(record)
    return records


def follow_the_name_of(panel, record):
    """As a click on it in the page does."""
    panel.selected = record
    panel.set_state({"_selection": panel._selection | {"position": None}})


def test_the_newest_record_is_selected_at_first(log, panel):
    assert panel.selected is None
    newest = add(log, "a", "b")[-1]
    assert panel.selected is newest


def test_an_assigned_record_stays_selected_until_none_is_assigned(log, panel):
    [panel.selected] = [first] = add(log, "a")
    [second] = add(log, "a")
    assert panel.selected is first
    panel.selected = None
    assert panel.selected is second


def test_a_name_chosen_in_the_page_is_followed(log, panel):
    [first] = add(log, "a")
    follow_the_name_of(panel, first)
    newest_a, _ = add(log, "a", "b")
    assert panel.selected is newest_a


@pytest.mark.parametrize(
    "pair",
    [
        [{"name": "x", "device": f"cuda:{index}"} for index in (0, 1)],
        [{"name": "x", "rank": rank} for rank in (0, 1)],
        [{"name": f"{'block.' * 20}{index}{'.norm' * 20}"} for index in (0, 1)],
    ],
)
def test_devices_ranks_and_long_names_make_series_of_their_own(log, panel, pair):
    first, second = (gw.Record(np.zeros(1), **fields) for fields in pair)
    log.append(first)
    log.append(second)
    follow_the_name_of(panel, first)
    assert panel.selected is first
    cells = re.findall("<td[^>]*>(.*?)</td>", panel._static_html())
    assert cells[-10] != cells[-5]
    assert cells[-7] == cells[-2] == "1"


def test_names_that_print_in_turn_leave_the_selection_where_the_page_is(log, panel):
    _, b = add(log, "a", "b")
    assert panel.selected is b
    [a] = add(log, "a")
    assert panel.selected is b
    panel.selected = None
    assert panel.selected is a


def test_a_new_run_takes_over_at_the_same_name_and_an_old_one_can_be_chosen(log, panel):
    [panel.selected, _] = [old, _] = add(log, "a", "b")
    log.start_run()
    _, new, _ = add(log, "a", "a", "b")
    assert panel.selected is new
    panel.selected = old
    add(log, "c")
    assert panel.selected is old
    log.clear(1)
    assert panel.selected is new
    log.clear()
    assert panel.selected is None


def test_the_compare_view_selects_the_pair_that_it_shows(log, tmp_path):
    good = tmp_path / "good.log"
    good.write_text("".join(gw.format_tensor(np.array([step]), "x") for step in (1, 2, 3)))
    for step in (1, 7, 3):
        log.append(gw.Record(np.array([step]), "x"))
    panel = gw.Panel(against=good)
    assert (panel.tab, panel.selected.array.tolist()) == ("compare", [7])
    panel.set_state({"_comparing": panel._comparing | {"side": "b"}})
    assert panel.selected.array.tolist() == [2]
    panel.selected = panel.records[0]
    assert (panel.tab, panel.selected.array.tolist()) == ("tensors", [1])
    panel.close()


def test_only_a_kept_record_can_be_selected(panel):
    with pytest.raises(ValueError, match="one of its `records`"):
        panel.selected = gw.Record(np.zeros(1))


def test_the_static_forms_are_stable_and_keep_names_as_text(log, panel):
    add(log, "<script>", "<script>")
    data, _ = panel._repr_mimebundle_()
    assert data["text/plain"] == "<gpuwidget.Panel>"
    assert re.findall("<td[^>]*>(.*?)</td>", data["text/html"])[-5:-1] == [
        "&lt;script&gt;",
        "float32",
        "[2, 3]",
        "2",
    ]
    assert ("Virtual: kernels run on the CPU" in data["text/html"]) == (gw.backend() == "virtual")


@pytest.mark.parametrize("name", ["Panel", *VIEWS])
def test_closing_leaves_nothing_behind(name):
    widgets = open_widgets()
    panel = getattr(gw, name)()
    reference = weakref.ref(panel)
    panel.close()
    panel.close()
    del panel
    gc.collect()
    assert reference() is None
    assert open_widgets() == widgets
    assert "gpuwidget panel" not in [thread.name for thread in threading.enumerate()]


def last_launch_is_timed():
    tensor = gw.zeros([4])
    tensor += 1
    gw.cuda.synchronize()
    stopwatch.collect()
    return not np.isnan(activity.read()[0]["device_duration"][-1])


def test_a_cards_work_is_timed_only_while_a_timeline_shows(panel):
    assert last_launch_is_timed() == (gw.backend() == "virtual")
    panel.tab = "timeline"
    view = gw.TimelineView()
    assert last_launch_is_timed()
    panel.tab = "memory"
    assert last_launch_is_timed()
    view.close()
    assert last_launch_is_timed() == (gw.backend() == "virtual")


def test_polling_neither_spoils_a_capture_nor_keeps_a_tensor(panel):
    panel.tab = "timeline"
    before = gw.cuda.memory_allocated()
    x = gw.zeros([1000])
    graph = gw.cuda.CUDAGraph()
    with gw.cuda.graph(graph):
        x += 1
        poller = threading.Thread(target=panel._after_cell, args=[None])
        poller.start()
        poller.join()
        panel._after_cell(None)
    graph.replay()
    assert x.sum().item() == 1000
    assert panel._publisher._errors == {}
    graph.reset()
    del x
    assert gw.cuda.memory_allocated() <= before


def test_a_page_that_missed_everything_is_answered_without_the_thread(log, panel, monkeypatch):
    panel._publisher.stop()
    add(log, "a")
    panel._publisher.publish()
    sent = []
    monkeypatch.setattr(panel, "send", lambda message, buffers: sent.append(message))
    panel._on_page_message(panel, {"type": "hello"}, [])
    panel._after_cell(None)
    summaries = [
        each for batch in sent for each in batch["updates"].get("records", {}).get("summaries", [])
    ]
    assert [summary["number"] for summary in summaries] == [0]


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: gw.Panel(tab="kernels"), ValueError, "no tab 'kernels' here. Use one of: tensors"),
        (lambda: gw.Panel(log="no such.log"), FileNotFoundError, "no such.log"),
        (lambda: gw.Panel(log="."), ValueError, "not a regular file"),
        (lambda: gw.Panel(device="cpu"), (ValueError, RuntimeError), "cpu"),
        (lambda: gw.Panel(logs="a"), TypeError, "logs"),
        (lambda: gw.Panel(against="no such.npz"), FileNotFoundError, "no such.npz"),
        (lambda: gw.TensorsView(against="a"), TypeError, "cannot compare runs"),
        (lambda: gw.MemoryView(log="a"), TypeError, "cannot show a log"),
    ],
)
def test_a_bad_argument_is_refused_and_starts_nothing(make, error, words):
    widgets = open_widgets()
    with pytest.raises(error, match=words):
        make()
    gc.collect()
    assert open_widgets() == widgets


def test_a_log_needs_no_device(tmp_path):
    path = tmp_path / "run.log"
    path.write_text(gw.format_tensor(np.arange(3), "steps"))
    program = (
        "import sys, gpuwidget as gw; panel = gw.Panel(log=sys.argv[1]); panel._after_cell(None); "
        "print(panel.selected, gw.drivers.is_initialized(), gw.records())"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, path], text=True)
    assert printed == "<Record 'steps' int64[3]> False []\n"
