"""Hazards that involve the host's memory, under `gw.check()`."""

import contextlib

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.inspector import hazards

pytestmark = [pytest.mark.virtual_only, pytest.mark.filterwarnings("error::RuntimeWarning")]

N = 4096


@pytest.fixture
def host():
    return gw.ones(N, device="cpu").pin_memory()


@pytest.fixture
def device():
    tensor = gw.zeros(N)
    gw.cuda.synchronize()
    return tensor


def upload_and_change(host, device, between):
    with gw.check() as report:
        with gw.cuda.Stream() as stream:
            device.copy_(host, non_blocking=True)
        between(stream)
        np.asarray(host)[1001] += 1
    return report.findings


def wait_for_another(stream):
    with gw.drivers.get_driver().relaxed():
        while not stream.query():
            pass
    gw.cuda.Stream().synchronize()


def test_one_element_changes_under_an_upload(host, device):
    (finding,) = upload_and_change(host, device, wait_for_another)
    assert (finding.kind, finding.severity) == ("stream-hazard", "error")
    assert finding.problem.startswith("The host changed `host` without waiting, and a copy of")
    assert "`stream.synchronize()`" in finding.fix
    assert upload_and_change(host, device, lambda stream: stream.synchronize()) == []
    assert np.asarray(host)[1001] == device.numpy()[1001] + 1


@pytest.mark.parametrize("waits", [False, True])
def test_a_graphs_input_changes_between_replays(host, device, waits):
    graph = gw.cuda.CUDAGraph()
    with gw.cuda.graph(graph):
        device.copy_(host)
    with gw.check() as report:
        for turn in range(2):
            np.asarray(host)[:] = turn
            graph.replay()
            if waits:
                gw.cuda.synchronize()
    assert len(report.errors) == (not waits)


FILLERS = """
__global__ void fill(float *to) { to[threadIdx.x] = 2; }
__global__ void fill_through(const long long *table) { ((float *)table[0])[threadIdx.x] = 2; }
__global__ void read(const float *from, float *to) { to[threadIdx.x] = from[threadIdx.x]; }"""


@pytest.mark.parametrize("way", ["kernel", "replay"])
def test_the_host_is_not_blamed_for_what_a_kernel_fills(host, device, gate, way):
    fill, graph = gw.compile(FILLERS).fill[1, 1024], gw.cuda.CUDAGraph()
    fill(device)
    with gw.cuda.graph(graph):
        fill(host)
    gate.hold(gw.cuda.current_stream())
    fill(host) if way == "kernel" else graph.replay()
    device.copy_(host, non_blocking=True)
    gate.open()
    gw.cuda.synchronize()
    assert device.sum().item() == N + 1024


def test_nor_for_a_store_through_a_pointer_in_memory(host, device, gate):
    table, fill = gw.tensor([host.data_ptr()]), gw.compile(FILLERS).fill_through[1, 1024]
    gate.hold(gw.cuda.current_stream())
    fill(table)
    device.copy_(host, non_blocking=True)
    gate.open()
    gw.cuda.synchronize()
    assert device.sum().item() == N + 1024


def test_a_kernel_that_only_reads_the_source_excuses_no_change(host, device):
    gw.compile(FILLERS).read[1, 32](host, device)
    device.copy_(host, non_blocking=True)
    np.asarray(host)[:] = 3
    with pytest.warns(RuntimeWarning, match="The host changed pinned memory"):
        gw.cuda.synchronize()


@pytest.mark.parametrize("waits", [False, True])
def test_two_streams_meet_in_pinned_memory(host, device, waits):
    first, second, target = gw.cuda.Stream(), gw.cuda.Stream(), device.clone()
    gw.cuda.synchronize()
    with gw.check() as report:
        with first:
            host.copy_(device, non_blocking=True)
        if waits:
            second.wait_stream(first)
        with second:
            target.copy_(host, non_blocking=True)
    assert [each.kind for each in report.findings] == ["stream-hazard"] * (not waits)


@pytest.mark.parametrize(
    "read", [lambda x: x[7].item(), lambda x: x.sum().item(), lambda x: (x * 2).tolist()[0]]
)
def test_a_download_is_read_before_it_is_waited_for(host, device, read):
    with gw.check() as report:
        host.copy_(device, non_blocking=True)
        read(host)
    (finding,) = report.errors
    assert finding.problem.startswith("The host read `host` without waiting, and a copy of")
    with gw.check() as report:
        host.copy_(device, non_blocking=True)
        gw.cuda.synchronize()
        assert read(host) == 0
    assert report.findings == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("is_checked", [False, True])
def test_a_download_may_fill_what_a_later_upload_reads(host, device, gate, is_checked):
    gate.hold(gw.cuda.current_stream())
    with gw.check() if is_checked else contextlib.nullcontext() as report:
        host.copy_(device, non_blocking=True)
        device.copy_(host, non_blocking=True)
        gate.open()
        gw.cuda.synchronize()
    assert not (is_checked and report.findings)


def test_a_pinned_block_that_is_used_again_is_no_hazard(device):
    with gw.check() as report:
        for turn in range(6):
            with gw.cuda.Stream() as stream:
                host = gw.full((N,), turn, dtype="float32", device="cpu").pin_memory()
                if turn % 2:
                    host.copy_(device, non_blocking=True)
                else:
                    host.to("cuda", non_blocking=True)
            wait_for_another(stream)
            del host
    assert report.findings == []


def test_a_tensor_has_landed_when_its_upload_returns():
    with gw.check() as report:
        x = gw.tensor(np.ones(N, np.float32), device="cuda")
        with gw.cuda.Stream():
            assert x.sum().item() == N
    assert report.findings == []


@pytest.mark.parametrize("waits", [False, True])
def test_a_forgotten_use_makes_the_check_incomplete(device, monkeypatch, waits):
    monkeypatch.setattr(hazards, "MAX_TOUCHES", 2)
    with gw.check() as report:
        for at in range(4):
            device[at : at + 1].zero_()
        # If the other stream ran first, the hazard would be found outright.
        wait_for_another(gw.cuda.current_stream())
        if waits:
            gw.cuda.synchronize()
        with gw.cuda.Stream():
            device[:1].zero_()
    assert ("the check is incomplete" in repr(report)) == (not waits)
