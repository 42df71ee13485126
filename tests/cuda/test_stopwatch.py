import threading

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.cuda import activity, native_stream, stopwatch


@pytest.fixture(scope="module")
def spin():
    source = """__global__ void spin(volatile float* x, int rounds) {
        for (int i = 0; i < rounds; ++i) *x = *x + 1.0f;
    }"""
    kernel, x = gw.compile(source).spin, gw.zeros([1])
    return lambda rounds: kernel[1, 1](x, rounds)


@pytest.fixture
def entries():
    """Times the test's work. Calling it gives that work's rows, by name."""
    _, revision = activity.changed_since(0)

    def entries():
        gw.cuda.synchronize()
        stopwatch.collect()
        rows, names = activity.read(activity.changed_since(revision)[0])
        return {
            (activity.KINDS[row["kind"]], name): row for row, name in zip(rows, names, strict=True)
        }

    gw.cuda.synchronize()
    stopwatch.watch(entries, True)
    yield entries
    stopwatch.watch(entries, False)


def end(row):
    return row["device_start"] + row["device_duration"]


def test_a_kernels_time_lies_within_that_of_events_around_it(spin, entries):
    first, last = gw.cuda.Event(enable_timing=True), gw.cuda.Event(enable_timing=True)
    first.record()
    spin(2**22)
    last.record()
    kernel = entries()["kernel", "spin"]
    assert 1e-3 < kernel["device_duration"] <= first.elapsed_time(last) / 1000


def test_a_wait_names_its_record_and_ends_after_the_work(spin, entries):
    side = gw.cuda.Stream()
    with gw.cuda.nvtx.range("outer"), gw.cuda.nvtx.range("inner"):
        spin(2**22)
    side.wait_stream(gw.cuda.current_stream())
    rows = entries()
    kernel, wait, inner = rows["kernel", "spin"], rows["wait", "event"], rows["range", "inner"]
    assert (wait["stream"], wait["cause"]) == (side.cuda_stream, rows["record", "event"]["number"])
    assert end(wait) > end(kernel) - 1e-4
    assert inner["device_duration"] >= kernel["device_duration"]
    assert (rows["range", "outer"]["depth"], inner["depth"]) == (0, 1)


def test_a_capture_gains_no_nodes_and_its_replay_is_one_span(spin, entries):
    graph = gw.cuda.CUDAGraph()
    with gw.cuda.Stream():
        gw.cuda.nvtx.range_push("ends inside")
        gw.cuda.current_stream().record_event()
        graph.capture_begin()
        gw.cuda.nvtx.range_pop()
        with gw.cuda.nvtx.range("inside"):
            spin(1)
            collector = threading.Thread(target=stopwatch.collect)
            collector.start()
            collector.join()
            spin(1)
        graph.capture_end()
    assert "2 nodes" in repr(graph)
    graph.replay()
    timed = [kind for (kind, _), row in entries().items() if row["device_duration"] >= 0]
    assert timed[:2] == ["record", "replay"]
    assert timed[2:] == ["node"] * (gw.backend() == "virtual")


def test_unfinished_work_is_collected_later_without_a_wait(spin, entries):
    for _ in range(20):
        spin(2**20)
        stopwatch.collect()
    entries()
    assert not np.isnan(activity.read()[0]["device_duration"][-20:]).any()


def test_past_the_limit_or_while_paused_a_card_gives_host_times_only(spin, entries, monkeypatch):
    monkeypatch.setattr(stopwatch, "MAX_UNFINISHED", 2)
    with stopwatch.paused():
        spin(1)
    for _ in range(3):
        spin(1)
    entries()
    assert np.isnan(activity.read()[0]["device_duration"][-4:]).tolist() == [
        gw.backend() != "virtual",
        False,
        False,
        gw.backend() != "virtual",
    ]


@pytest.mark.virtual_only
def test_with_nobody_watching_all_work_has_its_times_in_order(spin):
    first = activity.count()
    for _ in range(6000):
        spin(1)
    with gw.cuda.nvtx.range("copies"):
        gw.tensor([1.0]).numpy()
    gw.cuda.synchronize()
    stopwatch.collect()
    *work, copies = activity.read(np.arange(first, activity.count()))[0]
    edges = [time for row in work for time in (row["device_start"], end(row))]
    assert len(work) >= 6002
    assert np.all(np.diff([*edges, end(copies)]) > -1e-9)
    assert end(work[5999]) <= copies["device_start"] + 1e-9


def test_a_replay_opens_into_its_nodes_where_the_device_can_time_them(spin, entries):
    x, graph = gw.zeros(4), gw.cuda.CUDAGraph()
    with gw.cuda.graph(graph):
        spin(1000)
        x.zero_()
    graph.replay()
    rows = entries()
    nodes = [name for kind, name in rows if kind == "node"]
    assert nodes == (["spin", "memset: 16 bytes"] if gw.backend() == "virtual" else [])
    edges = [rows["replay", f"graph {graph.number}"]["host_start"]]
    for name in nodes:
        row = rows["node", name]
        edges += row["device_start"], row["device_start"] + row["device_duration"]
    assert np.all(np.diff(edges) > -1e-9)


def test_the_default_streams_wait_for_a_blocking_one_is_no_part_of_its_work(spin, entries):
    blocking = native_stream.create(0, 0, blocking=True)
    with gw.cuda.ExternalStream(blocking.handle):
        spin(2**23)
    gw.zeros(4)
    rows = entries()
    assert (
        rows["memset", "zeroing of 16 bytes"]["device_start"] > end(rows["kernel", "spin"]) - 1e-4
    )
