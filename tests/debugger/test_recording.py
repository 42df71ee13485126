"""What a recording says of steps, variables and arrays."""

import pickle

import numpy as np
import pytest

import gpuwidget as gw

SOURCE = """
struct Point { float x; short k; __device__ void move(float by) {
    x += by;
} };
__device__ __forceinline__ float square(float v) { float w = v * v;
    return w; }
__device__ int factorial(int n) {
    int below = n > 1 ? factorial(n - 1) : 1;
    return n * below;
}
__global__ void tour(const float* a, float* out, int n, Point start) {
    __shared__ int tile[2][20];
    int i = blockIdx.x * blockDim.x + threadIdx.x, t = threadIdx.x;
    bool is_even = t % 2 == 0;
    float acc = 0;
    for (int k = 0; k < t % 3; k++) {
        int late;
        acc += square(a[k]);
        late = k;
    }
    for (int k = 0; k < 2; k++) acc += 10;
    if (is_even)
        tile[t / 20][t % 20] = t;
    else
        tile[t / 20][t % 20] = -t;
    int voters = __syncthreads_count(is_even);
    a += 2;
    Point p = start;
    p.move(tile[1][19]);
    int f = factorial(t % 4 + 1);
    float& mine = out[i];
    if (i < n) mine = acc + f;
}
"""
THREADS = np.arange(40)


def line_of(text):
    (line,) = (at for at, each in enumerate(SOURCE.split("\n"), 1) if text in each)
    return line


@pytest.fixture(scope="module")
def tour():
    return gw.compile(SOURCE).tour


@pytest.fixture(scope="module")
def arguments():
    return gw.tensor([2, 3, 4, 5], "float32"), gw.zeros(80), 70, (0.5, 7)


@pytest.fixture(scope="module")
def run(tour, arguments):
    return tour.debug(block=1)[2, 40](*arguments)


def test_it_runs_on_copies(run, arguments):
    assert run.array("out")[40:70].all()
    assert not arguments[1].numpy().any()


def test_values_are_by_visit_and_thread(run):
    acc = run.values("acc", line=line_of("acc += square"))
    assert acc.shape == (2, 40)
    assert acc.dtype == np.float32
    assert acc[:, :3].tolist() == [[None, 4, 4], [None, None, 13]]
    assert run.values("i", line_of("int i =")).tolist() == [[*range(40, 80)]]
    assert run.values("is_even", line_of("bool is_even")).tolist() == [[*(THREADS % 2 == 0)]]


def test_a_loops_head_is_visited_once_more_than_its_body(run):
    assert run.values("k", line_of("k < t % 3"))[:, 2].tolist() == [0, 1, 2]


def test_a_loop_on_one_line_is_visited_once_a_turn(run):
    assert run.values("acc", line_of("acc += 10"))[:, 0].tolist() == [10, 20]
    assert run.values("k", line_of("acc += 10"))[:, 0].tolist() == [0, 1]


def test_a_variable_is_unset_again_in_each_turn(run):
    assert run.values("late", line_of("acc += square")).count() == 0
    assert run.values("late", line_of("late = k"))[:, 2].tolist() == [0, 1]


def test_an_inlined_function_has_its_own_variables(run):
    assert run.values("w", line_of("float w"))[:, 2].tolist() == [4, 9]


def test_each_depth_of_a_recursion_has_its_own_variables(run):
    assert run.values("below", line_of("int below"))[:, 3].tolist() == [1, 1, 2, 6]
    assert run.values("n", line_of("int below"))[:, 1].tolist() == [1, 2, None, None]


def test_a_value_that_is_stored_after_a_barrier_belongs_to_its_line(run):
    assert run.values("voters", line_of("int voters")).tolist() == [[20] * 40]


def test_an_assignment_that_nothing_reads_is_recorded(run):
    before, after = (run.values("a", line_of(text)) for text in ("int voters", "a += 2"))
    assert (after - before == 8).all()


def test_structs_references_and_shared_arrays(run):
    assert run.values("p", line_of("p.move"))[0, 5].tolist() == (-38.5, 7)
    assert run.values("*this", line_of("x += by"))["x"][0, 0] == -38.5
    assert run.values("mine", line_of("mine = acc"))[0, [0, 39]].tolist() == [21, 0]
    tiles = run.values("tile", line_of("a += 2"))
    assert tiles.shape == (1, 40, 2, 20)
    assert tiles[0, 39].ravel().tolist() == [*(THREADS * (-1) ** THREADS)]


def test_steps_have_lines_warps_and_masks(run):
    def lanes_on(text):
        return [(step.warp, step.mask) for step in run.steps if step.line == line_of(text)]

    assert lanes_on("] = t;") == [(0, 0x55555555), (1, 0x55)]
    assert lanes_on("] = -t;") == [(0, 0xAAAAAAAA), (1, 0xAA)]
    assert [step.number for step in run.steps[2:4]] == [2, 3]
    assert run.steps[-1].threads == [*range(32, 40)]
    assert run.steps[-1].function == "tour"


def test_the_writer_of_an_element(run):
    write = run.writer("tile", (1, 13))
    assert (write.line, write.thread, write.warp) == (line_of("] = -t;"), 33, 1)
    assert run.writer("tile", 33) == write == run.writer("tile", (-1, -7))
    assert run.writer("out", 45).thread == 5
    assert run.writer("out", 75) is run.writer("out", 0) is run.writer("a", 0) is None


def test_an_array_at_a_step(run):
    step = run.writer("tile", 2).number
    assert run.array("tile", step - 1)[0, 2] is np.ma.masked
    assert run.array("tile", step)[0, 2] == 2


def test_another_block_starts_from_the_same_memory_wherever_it_is_asked_for(tour):
    a, out = gw.ones(4), gw.zeros(80)
    run = tour.debug[2, 40](a, out, 80, (0, 0))
    a.fill_(9)
    del a, out
    other = pickle.loads(pickle.dumps(run)).of_block(1)
    assert (run.block, other.block) == (0, 1)
    assert other.array("out")[41] == 1 + 20 + 2


@pytest.mark.parametrize(
    ("ask", "error", "words"),
    [
        (
            lambda run: run.values("k", line_of("a += 2")),
            KeyError,
            "no variable 'k'. It has: a, out",
        ),
        (lambda run: run.values("k", 1), ValueError, "Line 1 holds no statement"),
        (lambda run: run.values("k", 1, "x.h"), ValueError, "no file 'x.h'. Use one of kernel.cu"),
        (lambda run: run.writer("acc", 0), KeyError, "no array 'acc'. There are: tile, a, out"),
        (lambda run: run.writer("tile", (2, 0)), IndexError, r"shape \(2, 20\)"),
        (lambda run: run.of_block(2), ValueError, r"\(2, 1, 1\) blocks has no block 2"),
        (lambda run: run.of_block((0, 1)), ValueError, r"has no block \(0, 1\)"),
        (lambda run: run.writer("tile", 1.5), TypeError, "index is 1.5"),
        (lambda run: run.array("tile", 10**6), IndexError, "no step 1000000. The last is"),
        (lambda run: run.values(17, "k"), TypeError, "name and then a line's number"),
        (lambda run: run.of_block("1"), TypeError, "block is '1'"),
    ],
)
def test_a_bad_question_says_what_there_is(run, ask, error, words):
    with pytest.raises(error, match=words):
        ask(run)


def test_arguments_before_the_brackets_are_explained(tour):
    with pytest.raises(TypeError, match=r"tour.debug\(block=3\)\[blocks, threads\]"):
        tour.debug(1, 32)
