"""What the virtual GPU does that a card cannot."""

import threading
from types import SimpleNamespace

import pytest

import gpuwidget as gw
from gpuwidget.drivers.virtual import progress, reservations

pytestmark = pytest.mark.virtual_only

SOURCE = """
__global__ void stall(volatile int* open) { while (blockIdx.x >= 5 && !*open) {} }
__global__ void poke(unsigned long long address) { *(float*)address = 1; }
"""


@pytest.fixture(scope="module")
def module():
    return gw.compile(SOURCE)


def test_a_long_launch_shows_progress_and_an_estimate(module, monkeypatch):
    flag = gw.zeros([1], dtype="int32", device="cpu").pin_memory()
    shown = []

    class Screen:
        def write(self, text):
            shown.append(text)
            if "left" in text:
                flag.numpy()[0] = 1

        def flush(self):
            pass

    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr("sys.stderr", Screen())
    watchdog = threading.Timer(30, flag.fill_, [1])
    watchdog.start()
    module.stall[10_000, 32](flag)
    gw.cuda.synchronize()
    watchdog.cancel()
    (line, *_) = (text for text in shown if "left" in text)
    assert "stall on the virtual GPU" in line
    assert " of 10,000 blocks" in line


def test_memory_is_out_of_reach_once_its_tensor_is_gone(module):
    x = gw.zeros(4)
    address = x.data_ptr()
    module.poke[1, 1](address)
    del x
    successor = gw.zeros(4)
    module.poke[1, 1](address)
    with pytest.raises(gw.KernelFault, match="freed"):
        gw.cuda.synchronize()
    assert successor.tolist() == [0] * 4


def test_ctrl_c_stops_an_endless_kernel_and_the_device_goes_on(run_script):
    result = run_script.interrupted("""
        spin = gw.compile("__global__ void spin(volatile int* x) { for (;;) *x += 1; }").spin
        for _ in range(3):
            spin[64, 64](gw.zeros(1, dtype="int32"))
        try:
            print("ready", flush=True)
            gw.cuda.synchronize()
        except KeyboardInterrupt as interrupt:
            print("cancelled" in interrupt.__notes__[0], (gw.ones(1) + 1).item())
    """)
    assert result.stdout == "True 2.0\n"


def test_a_fault_that_nobody_waited_for_is_reported_at_exit(run_script):
    result = run_script('gw.compile("__global__ void wild(int* p) { *p = 1; }").wild[1, 1](None)')
    assert "wild" in result.stderr


def test_virtual_memory_management_is_refused_off_linux(monkeypatch):
    monkeypatch.setattr(reservations, "sys", SimpleNamespace(platform="darwin"))
    assert not reservations.can_reserve()
    with pytest.raises(gw.CudaError, match="only on Linux"):
        reservations.Reservation(None, reservations.GRANULE_BYTES)
