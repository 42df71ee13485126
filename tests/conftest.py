"""One suite for every back end: ``pytest tests --backend virtual|stand-in|cuda``.

``--compiler clang`` builds its kernels with Clang.

The stand-in is the cuda back end with tests/stand_in in place of a card.
"""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

import gpuwidget as gw
from gpuwidget.drivers import get_context
from tests.stand_in.entries import misuses
from tests.support import gates, scripts

_BACKENDS_BY_MARKER = {
    "virtual_only: about the virtual GPU itself": {"virtual"},
    "cuda_only: about the NVIDIA driver itself": {"stand-in", "cuda"},
    "stand_in_only: needs the stand-in's settings or insides": {"stand-in"},
    "card_only: needs a real card": {"cuda"},
    "not_on_stand_in: runs a whole program, whose CUDA runtime refuses the stand-in": {
        "virtual",
        "cuda",
    },
}
_SYSTEMS_BY_MARKER = {
    "posix_only: needs fork, signals, resource limits or g++": {"linux", "darwin"},
    "linux_only: needs what only Linux has": {"linux"},
}
_OTHER_MARKERS = (
    "two_devices: needs a second device",
    "capability(least): a card needs this compute capability, such as 80",
    "card_or_release: too slow for every change, but a card always takes it",
    "sample: of tests/ptx, the stand-in takes only these for every change",
    "needs_nvidia: needs NVRTC, NVIDIA's headers or cuda-python, so --compiler clang leaves it out",
)
_PTX_TESTS = Path(__file__).parent / "ptx"
_NEEDING_PYTORCH = {Path(__file__).parent / name for name in ("pytorch", "gpu/test_pytorch.py")}
_NEEDING_NUMBA = Path(__file__).parent / "numba"
# These cannot even be imported without NVIDIA's packages.
_NEEDING_NVIDIA = {
    Path(__file__).parent / name
    for name in ("compiler/test_registers.py", "drivers/nvidia", "emulation", "stand_in")
}
# The other back ends run these only if they are named: they need Jupyter, or no card at all.
_DRIVER_INDEPENDENT = {
    Path(__file__).parent / name
    for name in (
        "browser",
        "cli",
        "debugger/test_against_printf.py",
        "debugger/test_limits.py",
        "debugger/test_marking.py",
        "debugger/test_recording.py",
        "inspector/test_classics.py",
        "inspector/test_counters.py",
        "inspector/test_peaks.py",
        "notebook",
        "packaging",
        "programs/building",
        "tensordebug/test_compare.py",
        "tensordebug/text",
        "test_docs.py",
    )
}


def pytest_addoption(parser):
    parser.addoption("--backend", choices=["virtual", "stand-in", "cuda"], default="virtual")
    parser.addoption("--compiler", choices=["nvrtc", "clang"], default="nvrtc")
    parser.addoption(
        "--pytorch",
        action="store_true",
        help="Also take the tests that need PyTorch's CUDA build, and emulate CUDA for it.",
    )
    parser.addoption(
        "--numba",
        action="store_true",
        help="Also take the tests that need numba-cuda, and emulate CUDA for it.",
    )


def pytest_configure(config):
    for marker in (*_BACKENDS_BY_MARKER, *_SYSTEMS_BY_MARKER, *_OTHER_MARKERS):
        config.addinivalue_line("markers", marker)
    # In the environment, so that scripts run by tests get the same devices.
    os.environ["GPUWIDGET_BACKEND"] = config.getoption("backend")
    os.environ["GPUWIDGET_COMPILER"] = config.getoption("compiler")
    os.environ["GPUWIDGET_VIRTUAL_DEVICES"] = "2"
    # A card has 8 queues by default, and a held stream would hold up those that share its queue.
    os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
    # A make that a test starts is no part of the one that started the tests.
    for variable in ("MAKEFLAGS", "MAKELEVEL", "MFLAGS"):
        os.environ.pop(variable, None)
    if config.getoption("backend") == "stand-in":
        from tests.stand_in.build import install

        install()


def pytest_sessionstart(session):
    try:
        if session.config.getoption("pytorch") or session.config.getoption("numba"):
            gw.emulate_cuda()
        gw.backend()
    except gw.CudaError as error:
        pytest.exit(error.detail, pytest.ExitCode.TESTS_FAILED)


def pytest_ignore_collect(collection_path, config):
    if collection_path in _NEEDING_PYTORCH and not _takes_pytorch(config):
        return True
    if collection_path in _NEEDING_NVIDIA and config.getoption("compiler") == "clang":
        return True
    if collection_path == _NEEDING_NUMBA and not config.getoption("numba"):
        return True
    if config.getoption("backend") != "virtual" and collection_path in _DRIVER_INDEPENDENT:
        return True
    return None


def _takes_pytorch(config):
    """A card's machine may have it anyway."""
    is_card = config.getoption("backend") == "cuda"
    return config.getoption("pytorch") or (is_card and importlib.util.find_spec("torch"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests that do not apply here are deselected, so that a skip is always news."""
    backend = config.getoption("backend")
    config.hook.pytest_deselected(items=[item for item in items if not _applies(item, backend)])
    items[:] = [item for item in items if _applies(item, backend)]
    for item in items:
        if _waits_for_a_release(item, backend):
            item.add_marker(pytest.mark.release)


def _applies(item, backend):
    for table, here in (_BACKENDS_BY_MARKER, backend), (_SYSTEMS_BY_MARKER, sys.platform):
        for marker, suited in table.items():
            if here not in suited and item.get_closest_marker(marker.partition(":")[0]):
                return False
    if item.get_closest_marker("needs_nvidia") and item.config.getoption("compiler") == "clang":
        return False
    if item.get_closest_marker("two_devices") and gw.cuda.device_count() < 2:
        return False
    # The engine also has some instructions of later cards than the one that it reports.
    return backend == "virtual" or all(
        gw.cuda.get_device_capability() >= divmod(mark.args[0], 10)
        for mark in item.iter_markers("capability")
    )


def _waits_for_a_release(item, backend):
    if backend == "stand-in" and item.path.is_relative_to(_PTX_TESTS):
        return not item.get_closest_marker("sample")
    return backend != "cuda" and item.get_closest_marker("card_or_release")


@pytest.fixture(autouse=True)
def _a_lost_card_fails_one_test_and_not_the_rest(request):
    failures = request.session.testsfailed
    yield
    if request.session.testsfailed == failures or gw.backend() == "virtual":
        return
    try:
        get_context(0).raise_fault()
    except gw.KernelFault:
        if hasattr(request.config, "workerinput"):
            os._exit(1)  # pytest-xdist starts another process for the rest.
        request.session.shouldstop = "A fault cost this process the card. -n 1 gets past it."


@pytest.fixture(autouse=True)
def _nothing_would_crash_or_hang_a_card():
    yield
    found, misuses[:] = misuses.copy(), []
    assert not found


@pytest.fixture
def gate():
    """Holds a stream back until it is opened: ``gate.hold(stream)``, then ``gate.open()``."""
    gate = gates.Gate()
    yield gate
    gate.open()
    gw.cuda.synchronize()


@pytest.fixture
def run_script(tmp_path):
    """Run Python code in a new process on the same back end, for what a process has only once."""
    return scripts.ScriptRunner(tmp_path)
