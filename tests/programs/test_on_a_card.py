"""The build for a card. With the stand-in, the real runtime finds no driver, and its calls fail."""

import io
import os
import time
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import gpuwidget as gw
from gpuwidget.cuda import activity
from gpuwidget.libraries.files import DRIVER
from gpuwidget.programs import process
from gpuwidget.programs.building.build import build
from gpuwidget.programs.timeline import TimelineReceiver

pytestmark = pytest.mark.cuda_only

SOURCES = Path(__file__).with_name("sources")
SOURCE = """
template <int N> __global__ void fill(int* x) { *x = N; }
int main(int count, char**) {
  int *x = 0, value;
  cudaMalloc(&x, sizeof *x);
  fill<3><<<1, 1>>>(x);
  cudaMemcpy(&value, x, sizeof *x, cudaMemcpyDeviceToHost);
  return count;
}
"""


@pytest.fixture(scope="module")
def program():
    return build([], {"main.cu": SOURCE})


def test_it_is_an_executable_with_the_cards_code_and_the_real_runtime(program):
    major, minor = gw.cuda.get_device_capability()
    assert f"sm_{major}{minor}".encode() in program.binary
    symbols = ELFFile(io.BytesIO(program.binary)).get_section_by_name(".symtab")
    assert symbols.get_symbol_by_name("__cudaRegisterFatBinary")[0]["st_shndx"] != "SHN_UNDEF"


@pytest.mark.parametrize("stream", ["legacy", "per-thread"])
def test_its_work_reaches_the_timeline_with_host_times(stream):
    program = build(["--default-stream", stream], {"main.cu": SOURCE})
    near, far = os.pipe()
    before = time.perf_counter()
    with process.start(program, ["a", "b"], timeline=far) as child:
        assert child.wait() == 3
    os.close(far)
    with os.fdopen(near, "rb") as pipe:
        TimelineReceiver().feed(pipe.read())
    rows, names = activity.read()
    assert names[-2:] == ["fill<3>", "4 bytes, device to host"]
    assert before < rows["host_start"][-2] < rows["host_start"][-1] < time.perf_counter()


@pytest.mark.card_only
def test_the_program_that_the_checks_pass_gives_the_same_sum(run_program):
    assert run_program(build([str(SOURCES / "racy.cu")]), "fixed").stdout == "192\n"


@pytest.mark.card_only
def test_what_cuda_has_removed_is_supplied(run_program):
    total, clock_rate, overlaps = run_program(build([str(SOURCES / "removed.cu")])).stdout.split()
    assert (total, int(clock_rate) > 0, overlaps) == ("496", True, "1")


@pytest.mark.release
@pytest.mark.stand_in_only
@pytest.mark.parametrize("source", sorted(SOURCES.glob("*.cu")), ids=lambda path: path.name)
def test_each_program_that_a_card_is_given_links_with_the_real_runtime(source, tmp_path):
    # A driver's package has this link. No -lcuda is given, since the virtual GPU needs none.
    (tmp_path / "libcuda.so").symlink_to(Path(os.environ["STAND_IN_FOLDER"], DRIVER))
    assert build([str(source), "-DON_A_CARD", f"-L{tmp_path}"]).bridge is None
