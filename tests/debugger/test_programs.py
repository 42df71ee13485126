"""A chosen launch of a whole program."""

import pytest

from gpuwidget.cli import main
from gpuwidget.programs import process
from gpuwidget.programs.building.build import build
from gpuwidget.programs.chosen_launch import choosing

pytestmark = pytest.mark.virtual_only

HEADER = """struct List { int* items; };
__device__ inline int grown(int value) {
    return value * FACTOR;
}
"""
PROGRAM = """#include <cstdio>
#include <vector>
#include "list.cuh"
static __constant__ int bonus;
template <int STEP> static __global__ void grow(List* list) {
    int i = blockIdx.x * 2 + threadIdx.x;
    int value = grown(list->items[i]) + bonus * STEP;
    list->items[i] = value;
}
int main() {
    std::vector<int> items = {1, 2, 3, 4};
    List* list;
    int five = 5;
    cudaMallocManaged(&list, sizeof(List));
    cudaMalloc(&list->items, 16);
    cudaMemcpy(list->items, items.data(), 16, cudaMemcpyHostToDevice);
    cudaMemcpyToSymbol(bonus, &five, 4);
    for (int turn = 0; turn < 3; turn++) grow<2><<<2, 2>>>(list);
    return cudaDeviceSynchronize();
}
"""
WORDS = ["-DFACTOR=3", "main.cu"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    (folder / "list.cuh").write_text(HEADER)
    (folder / "main.cu").write_text(PROGRAM)
    return folder


@pytest.fixture
def program(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return build(WORDS)


def test_a_later_launch_finds_memory_as_the_program_left_it(program):
    with choosing(program, "grow:2", "1", check=False) as chosen:
        with process.start(program, [], chosen=chosen) as child:
            assert child.wait() == 0
        run = chosen.record()
    assert run.values("value", 7).tolist() == [[67, 76]]
    assert run.values("value", 3, "list.cuh").tolist() == [[19, 22]]
    assert run.of_block(0).values("value", 7).tolist() == [[49, 58]]


@pytest.mark.release
def test_the_command_writes_a_page(program, folder, capfd):
    assert main(["run", "--step", "grow", *WORDS]) == 0
    assert "Recording of grow<2>, block 0" in capfd.readouterr().err
    assert (folder / "grow.debug.html").stat().st_size > 50_000
    assert main(["run", "--step=grow:4", *WORDS]) != 0
    assert "before it had run grow 4 times" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("launch", "block", "check", "words"),
    [
        ("shrink", None, False, "no kernel shrink. Its kernels: grow"),
        (None, "1", False, "--step needs a kernel's name"),
        ("grow", "x", False, "--step-block is 'x'"),
        ("grow", None, True, "each need a run of their own"),
    ],
)
def test_a_bad_choice_is_refused_before_the_program_runs(program, launch, block, check, words):
    with pytest.raises(ValueError, match=words), choosing(program, launch, block, check):
        pass
