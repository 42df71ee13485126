"""Each way that an access can take gives the same values, and the same faults."""

import numpy as np
import pytest

from gpuwidget.errors import KernelFault, Status
from tests.ptx.rig import Program

THREADS = 40
# The second takes its pointer from memory, so the engine learns only as it runs where that leads.
POINTERS = ["T *p = own;", "T *volatile hidden = own; T *p = hidden;"]


@pytest.fixture(params=["short", "long"])
def length(request, monkeypatch, tmp_path):
    if request.param == "long":
        monkeypatch.setenv("GPUWIDGET_CACHE_DIR", str(tmp_path))
        monkeypatch.setattr("gpuwidget.ptx.analysis.accesses._MOST_IN_LINE", 0)


@pytest.mark.parametrize("pointer", POINTERS)
@pytest.mark.parametrize(
    ("name", "nbytes"),
    [("char", 1), ("short", 2), ("int", 4), ("long long", 8), ("short4", 8), ("longlong2", 16)],
)
def test_local_memory_is_each_threads_own_at_every_width(name, nbytes, pointer):
    source = f"""typedef {name} T;
    KERNEL k(T *out, const T *in, unsigned char *bytes, int n) {{
        int t = threadIdx.x;
        T own[8];
        {pointer}
        for (int i = 0; i < n; i++) p[i] = in[8 * t + i];
        if (t % 3) p[n - 3] = in[0];
        p[t % 4] = in[1];
        for (int i = 0; i < n; i++) out[8 * t + i] = p[(i + t) % n];
        for (int i = 0; i < n * sizeof(T); i++)
            bytes[8 * sizeof(T) * t + i] = ((unsigned char *)p)[i];
    }}"""
    given = np.random.default_rng(0).integers(256, size=(THREADS, 8, nbytes), dtype=np.uint8)
    out, seen, own = np.zeros_like(given), np.zeros_like(given), given.copy()
    Program(source).run(1, THREADS, out, given, seen, 8)
    for t in range(THREADS):
        own[t, 5] = given[0, 0] if t % 3 else own[t, 5]
        own[t, t % 4] = given[0, 1]
    np.testing.assert_array_equal(seen, own)
    np.testing.assert_array_equal(out, [np.roll(own[t], -t, 0) for t in range(THREADS)])


def test_one_access_may_reach_local_memory_in_some_lanes_and_global_in_others():
    source = """KERNEL k(double2 *x, int n) {
        int t = threadIdx.x;
        double2 own[2];
        for (int i = 0; i < n; i++) own[i] = make_double2(t, -i);
        double2 *volatile p = t % 2 ? own + 1 : x + t;
        double2 value = *p;
        *p = make_double2(value.y, value.x);
        x[t] = *p;
    }"""
    x = np.full((THREADS, 2), [0.5, 7.0])
    Program(source).run(1, THREADS, x, 2)
    assert x.tolist() == [[-1, t] if t % 2 else [7, 0.5] for t in range(THREADS)]


def test_printf_reads_a_string_in_local_memory():
    source = r"""KERNEL k(int n) {
        char text[12];
        for (int i = 0; i < n; i++) text[i] = 'a' + i + threadIdx.x;
        text[n] = 0;
        if (threadIdx.x == 2) printf("%s\n", text + 1);
    }"""
    program = Program(source)
    program.run(1, 4, 10)
    assert program.output == "defghijkl\n"


@pytest.mark.virtual_only
def test_an_atomic_on_local_memory_faults():
    source = """KERNEL k(int *x) {
        int own = 0, *volatile p = threadIdx.x == 5 ? &own : x;
        atomicAdd(p, 1);
    }"""
    with pytest.raises(KernelFault, match=r"line 3: .*thread \(5, 0, 0\) used an atomic") as caught:
        Program(source).run(1, 32, np.zeros(1, np.int32))
    assert caught.value.code == Status.INVALID_ADDRESS_SPACE


SCATTER = """KERNEL k(T *out, const T *table, const int *keys, const int *places) {
    int t = threadIdx.x;
    if (keys[t] != -7) out[places[t]] = table[keys[t]];
}"""


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_scattered_lanes_get_their_own_elements(dtype, length):
    name = {"int8": "char", "int16": "short", "int32": "int", "int64": "long long"}[dtype]
    rng, table = np.random.default_rng(0), np.arange(100, dtype=dtype) - 50
    keys, places = rng.integers(100, size=96, dtype=np.int32), rng.permutation(96).astype(np.int32)
    keys[40:50] = -7
    out = np.full(96, 99, dtype)
    Program(f"typedef {name} T;{SCATTER}").run(1, 96, out, table, keys, places)
    np.testing.assert_array_equal(out[places], np.where(keys < 0, 99, table[keys]))


@pytest.mark.virtual_only
@pytest.mark.parametrize("bad", [-1, 64, 2**30, -(2**31)])
@pytest.mark.parametrize(("which", "verb"), [(0, "read"), (1, "wrote")])
def test_a_scattered_lane_that_strays_is_named(which, verb, bad, length):
    indices = np.tile(np.arange(64, dtype=np.int32)[::-1], (2, 1))
    indices[which, 37] = bad
    with pytest.raises(KernelFault, match=rf"thread \(37, 0, 0\) {verb} .* at byte {4 * bad} "):
        Program(f"typedef int T;{SCATTER}").run(1, 64, *np.zeros((2, 64), np.int32), *indices)


@pytest.mark.virtual_only
@pytest.mark.parametrize(("shift", "line", "thread"), [(0, 3, 0), (2, 5, 63)])
def test_neighbours_that_share_a_check_are_blamed_one_by_one(shift, line, thread, length):
    source = """KERNEL k(float *out, const float *in, int shift) {
        const float *p = in + (int)threadIdx.x + shift;
        float a = p[-1];
        float b = p[0];
        float c = p[1];
        out[threadIdx.x] = a + b * c;
    }"""
    program, (out, given) = Program(source), np.ones((2, 66), np.float32)
    program.run(1, 64, out, given, 1)
    assert out.tolist() == [2] * 64 + [1] * 2
    with pytest.raises(KernelFault, match=rf"line {line}: .*thread \({thread}, 0, 0\) read"):
        program.run(1, 64, out, given, shift)


@pytest.mark.virtual_only
def test_a_check_is_not_shared_across_a_free():
    source = """KERNEL k(int *out) {
        volatile int *p = (int *)malloc(8);
        out[0] = p[0];
        free((int *)p);
        out[1] = p[1];
    }"""
    with pytest.raises(KernelFault, match=r"line 5: .*has been freed"):
        Program(source).run(1, 1, np.zeros(2, np.int32))


@pytest.mark.parametrize("calls", [1, 6])
def test_virtual_calls_that_nest_return_to_their_own_callers(calls):
    source = f"""struct Node {{ __device__ virtual int sum(int *scale) = 0; }};
    struct Leaf : Node {{
        int value;
        __device__ Leaf(int value) : value(value) {{}}
        __device__ int sum(int *scale) {{ return value * *scale; }}
    }};
    struct Pair : Node {{
        Node *left, *right;
        __device__ Pair(Node *left, Node *right) : left(left), right(right) {{}}
        __device__ int sum(int *scale) {{
            int twice = 2 * *scale;
            return left->sum(scale) + right->sum(&twice);
        }}
    }};
    KERNEL k(int *out) {{
        Node *tree = new Leaf(1);
        for (int i = 0; i < threadIdx.x % 4; i++) tree = new Pair(tree, tree);
        Node *volatile root = tree;
        int scale = threadIdx.x, total = 0;
        {"total += root->sum(&scale);" * calls}
        out[threadIdx.x] = total;
    }}"""
    out = np.zeros(THREADS, np.int32)
    Program(source).run(1, THREADS, out)
    assert out.tolist() == [calls * t * 3 ** (t % 4) for t in range(THREADS)]


@pytest.mark.virtual_only
@pytest.mark.parametrize("overlaps", [False, True])
def test_neighbouring_loads_see_a_store_that_comes_between_them(overlaps):
    source = """KERNEL k(int *sums, const int *rows, const int *starts) {
        int t = threadIdx.x, sum = 0;
        const int *row = rows + starts[t];
        for (int i = 0; i < 4; i++) sums[t] = sum += row[i];
    }"""
    memory = np.arange(400, dtype=np.int32)
    # Each thread's row has its own sum as the third element.
    starts, expected = np.arange(32, dtype=np.int32), memory.copy()
    sums = slice(2, 34) if overlaps else slice(100, 132)
    totals = np.zeros(32, np.int32)
    for i in range(4):
        expected[sums] = totals = totals + expected[starts + i]
    Program(source).run(1, 32, memory[sums], memory[:40], starts)
    np.testing.assert_array_equal(memory, expected)


@pytest.mark.parametrize(("name", "fields"), [("float", 3), ("double", 4), ("float2", 2)])
def test_a_scattered_struct_is_read_to_the_last_field_of_the_last_one(name, fields):
    source = f"""struct Item {{ {name} field[{fields}]; }};
    KERNEL k(Item *out, const Item *items, const int *keys) {{
        Item item = items[keys[threadIdx.x]];
        out[threadIdx.x] = item;
    }}"""
    words = fields * (1 if name == "float" else 2)
    items = np.arange(THREADS * words, dtype=np.int32).reshape(THREADS, words)
    keys, out = np.random.default_rng(0).permutation(THREADS).astype(np.int32), np.zeros_like(items)
    Program(source).run(1, THREADS, out, items, keys)
    np.testing.assert_array_equal(out, items[keys])
