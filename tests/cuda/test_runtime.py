import ctypes
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.cuda import activity, check_error, cudart, nvtx


def test_check_error_has_cudas_code_and_text():
    check_error(cudart().cudaError.success)
    rare = "busy" if sys.platform == "linux" and find_spec("cuda") else "Unavailable|error 46"
    for code, text in ((1, "invalid argument"), (719, "unspecified launch failure"), (46, rare)):
        with pytest.raises(gw.CudaError, match=text) as caught:
            check_error(code)
        assert caught.value.code == code


def test_a_rare_status_needs_no_package_of_nvidias(monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings.runtime", None)
    assert cudart().cudaGetErrorString(46) == "CUDA error 46"


def test_registering_host_memory_reaches_the_driver():
    runtime, buffer = cudart(), np.zeros(2**16, np.uint8)
    address = buffer.ctypes.data
    assert runtime.cudaHostRegister(address, buffer.nbytes, 0) == 0
    assert runtime.cudaHostRegister(address, buffer.nbytes, 0) == 712
    assert runtime.cudaHostUnregister(address) == 0
    assert runtime.cudaHostUnregister(address) == 713


def test_a_created_stream_and_the_default_stream_wait_for_each_other(gate):
    handle = ctypes.c_size_t()
    check_error(cudart().cudaStreamCreate(ctypes.addressof(handle)))
    stream = gw.cuda.ExternalStream(handle.value)
    gate.hold(stream)
    behind = gw.cuda.default_stream().record_event()
    assert not behind.query()
    gate.open()
    behind.synchronize()
    assert [cudart().cudaStreamDestroy(handle.value) for _ in range(2)] == [0, 400]


def test_profiler_calls_succeed_without_a_profiler():
    with gw.cuda.profiler.profile():
        assert cudart().cudaProfilerStart() == 0


def test_nvtx_goes_to_the_activity_log_and_to_nvidias_package(monkeypatch):
    told = []

    class Tools:
        push_range = mark = told.append
        pop_range = staticmethod(lambda: told.append("pop"))

    monkeypatch.setattr(nvtx, "_nvidia_tools", lambda: Tools)
    with nvtx.range("step {}", 3):
        assert nvtx.range_push("{inner}") == 1
        nvtx.mark("here")
        assert nvtx.range_pop() == 1
    assert nvtx.range_pop() == -1
    assert told == ["step 3", "{inner}", "here", "pop", "pop"]
    assert activity.read()[1][-3:] == ["here", "{inner}", "step 3"]
    with pytest.raises(TypeError, match="123"):
        nvtx.range_push(123)
