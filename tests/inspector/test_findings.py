import numpy as np
import pytest

import gpuwidget as gw
from tests.inspector.bugs import BUGS, inspect, source_of


def as_parameter(name):
    # A card does not show which of its memory is unset.
    marks = [pytest.mark.virtual_only] if BUGS[name].unset else []
    return pytest.param(BUGS[name], id=name, marks=marks)


@pytest.mark.parametrize("bug", [*map(as_parameter, BUGS)])
def test_a_bug_is_found_and_its_fix_is_silent(bug):
    (finding,) = bug.inspect(fixed=False).findings
    assert (finding.kind, finding.severity, finding.lines) == (bug.kind, bug.severity, bug.lines)
    assert bug.says in finding.message
    assert bug.inspect(fixed=True).findings == []


IDIOMS = {
    "return before a barrier": """
        if (t >= 40) return;
        b[i] = t;
        __syncthreads();
        a[i] = b[i - t];""",
    "return inside a loop of barriers": """
        for (int half = 32; half > 0; half /= 2) {
            if (t >= half) { return; }
            a[i] += a[i + half];
            __syncthreads();
        }""",
    "a write, a return, and a read after the barrier": """
        if (t == 63) { b[blockIdx.x] = 1; return; }
        __syncthreads();
        a[i] = b[blockIdx.x];""",
    "last block resets the ticket": """
        __shared__ bool is_last;
        b[i] = a[i];
        __threadfence();
        __syncthreads();
        if (t == 0) is_last = atomicAdd(&ticket, 1) == gridDim.x - 1;
        __syncthreads();
        if (is_last) { __threadfence(); a[t] = b[t] + b[t + 64]; }
        if (is_last && t == 0) ticket = 0;""",
    "volatile flag read before and after its loop": """
        volatile int *flag = b;
        if (i == 64) *flag = 5;
        if (t == 1) { int seen = *flag; while (!seen) seen = *flag; a[i] = *flag; }""",
    "search that stops when another thread has found it": """
        volatile int *found = b;
        if (*found) return;
        if (a[i] == 3) *found = 1;""",
    "lock in shared memory": """
        __shared__ int lock, total;
        if (t == 0) lock = total = 0;
        __syncthreads();
        while (atomicCAS(&lock, 0, 1)) {}
        __threadfence_block();
        total += a[i];
        __threadfence_block();
        atomicExch(&lock, 0);""",
    "barrier for the grid made of atomics": """
        b[i] = a[i];
        __syncthreads();
        if (t == 0) {
            __threadfence();
            atomicAdd(&ticket, 1);
            while (*(volatile unsigned *)&ticket < gridDim.x) {}
            __threadfence();
        }
        __syncthreads();
        a[i] = b[127 - i];""",
    "release and acquire": """
        int seen = 0;
        if (i == 64) { b[1] = 7; asm volatile("st.release.gpu.b32 [%0], 1;" :: "l"(b) : "memory"); }
        if (i == 0) {
            while (!seen)
                asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(b) : "memory");
            a[0] = b[1];
        }""",
    "syncwarp passed along": """
        __shared__ int s[64];
        if (t == 0) s[0] = 1;
        if (t < 2) __syncwarp(3);
        if (t == 1 || t == 2) __syncwarp(6);
        if (t == 2) b[i] = s[0];""",
    "read, shuffle, overwrite": """
        __shared__ int s[64];
        s[t] = a[i];
        __syncthreads();
        int other = __shfl_xor_sync(~0u, s[t ^ 1], 2);
        s[t] = other;""",
    "two buffers swapped by pointer": """
        __shared__ int one[64], two[64];
        int *from = one, *to = two;
        from[t] = a[i];
        for (int turn = 0; turn < 3; turn++) {
            __syncthreads();
            to[t] = from[63 - t];
            int *held = from; from = to; to = held;
        }
        b[i] = from[t];""",
    "an offset carried from one array to another": """
        __shared__ int one[64], two[64];
        int *place = one + t, *end = two + 64;
        two[place - one] = t;
        int local[4] = {1, 2, 3, 4}, *last = local + 4, more[2] = {};
        b[i] = end[t - 64] + last[-1 - t % 4] + more[t % 2];""",
    "a struct with padding and an unset member": """
        struct Pair { char tag; double value; };
        __shared__ Pair pairs[64];
        pairs[t].tag = 1;
        pairs[t].value = t;
        __syncthreads();
        Pair other = pairs[63 - t];
        b[i] = other.tag + other.value;""",
    "a vector of which only some is set": """
        __shared__ int4 s[64];
        s[t].x = s[t].y = s[t].z = t;
        int4 whole = s[t];
        b[i] = whole.x + whole.z;""",
    "a return in a macro": """
        RETURN_UNLESS(t < 40);
        b[i] = 1;
        __syncthreads();
        a[i] = b[i - t];""",
    "bit fields": """
        __shared__ struct { unsigned low : 4, high : 4; } s[64];
        s[t].low = 1;
        s[t].high = t;
        b[i] = s[t].low;""",
    "lock that is tested before it is tried": """
        if (t > 0) return;
        do { while (*(volatile int *)b) {} } while (atomicCAS(b, 0, 1));
        __threadfence();
        b[1]++;
        __threadfence();
        *(volatile int *)b = 0;""",
    "lanes that meet at two syncwarps": """
        __shared__ int s[64];
        if (t % 2) { s[t] = 1; __syncwarp(); b[i] = s[t ^ 1]; }
        else { s[t] = 2; __syncwarp(); b[i] = s[t ^ 1]; }""",
    "recursion": "b[i] = fibonacci(t % 6);",
}
BEFORE = """#define RETURN_UNLESS(condition) if (!(condition)) return
__device__ unsigned ticket;
__device__ int fibonacci(int n) {
    int held[1] = {n};
    return n < 2 ? held[0] : fibonacci(n - 1) + fibonacci(n - 2);
}"""


@pytest.mark.parametrize("body", IDIOMS.values(), ids=IDIOMS)
def test_correct_idioms_are_silent(body):
    report = inspect(source_of(body, BEFORE))
    assert (report.findings, report.notes) == ([], [])


LIBRARIES = {
    "#include <cub/block/block_radix_sort.cuh>\n#include <cub/block/block_load.cuh>": """
        using Sort = cub::BlockRadixSort<int, 64, 2>;
        using Load = cub::BlockLoad<int, 64, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
        __shared__ union { Sort::TempStorage sort; Load::TempStorage load; } storage;
        int keys[2];
        Load(storage.load).Load(a, keys, 100, 0);
        __syncthreads();
        Sort(storage.sort).Sort(keys);
        b[i] = keys[1];""",
    "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>": """
        namespace cg = cooperative_groups;
        b[i] = cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), t, cg::plus<int>());""",
    "#include <cuda/atomic>": """
        cuda::atomic_ref<int, cuda::thread_scope_device> lock(b[0]);
        if (t > 0) return;
        while (lock.exchange(1, cuda::memory_order_acquire)) {}
        b[1]++;
        lock.store(0, cuda::memory_order_release);""",
}


@pytest.mark.release
@pytest.mark.parametrize(("headers", "body"), LIBRARIES.items(), ids=["cub", "groups", "atomic"])
@pytest.mark.needs_nvidia
def test_nvidias_libraries_are_silent(headers, body):
    assert inspect(source_of(body, headers)).findings == []


SKIPPING = {
    "a comment": "if (t >= 32) { b[i] = 1; } /* no return */\nelse { __syncthreads(); }",
    "a string": 'if (t >= 32) { b[i] = sizeof("return"); }\nelse { __syncthreads(); }',
    "the other branch": "if (t >= 32) b[i] = 1; else { __syncthreads(); return; }",
    "an unused macro": "if (t >= 32) { int STOP = 1; b[i] = STOP; }\nelse { __syncthreads(); }",
}


@pytest.mark.parametrize("body", SKIPPING.values(), ids=SKIPPING)
def test_only_a_real_return_excuses_a_thread_from_a_barrier(body):
    report = inspect(source_of(body, "#if 0\n#define STOP return\n#endif"))
    assert [finding.kind for finding in report.findings] == ["divergent-barrier"]


@pytest.mark.parametrize(
    "leaving",
    [
        "if (SUM(t,\n 1) > 40) return;\n__syncthreads();",
        "if (t > 40 && \\\n t < 99) return;\n__syncthreads();",
        "rest(t);",
        "LEAVE(t >\n 40\n);\n__syncthreads();",
    ],
    ids=["macro", "splice", "value", "whole macro"],
)
def test_a_return_may_span_lines(leaving):
    before = """#define SUM(a, b) (a + b)
    #define LEAVE(condition) if (condition) return
    __device__ int rest(int t) {
        if (t > 40) return
            t * 2;
        __syncthreads();
        return 0;
    }"""
    assert inspect(source_of(leaving, before)).findings == []


def test_a_return_in_a_header_excuses_it_too(tmp_path):
    (tmp_path / "guard.h").write_text(
        "#define KEEP(condition) if (!(condition)) return\n"
        "__device__ void rest(int t) {\n if (t >= 20) return;\n __syncthreads();\n}"
    )
    body = "KEEP(t < 40);\n__syncthreads();\nrest(t);"
    assert inspect(source_of(body, f'#include "{tmp_path}/guard.h"')).findings == []


def test_a_look_before_an_atomic_is_only_a_warning():
    (finding,) = inspect(source_of("if (a[i] > b[0]) atomicMax(b, a[i]);")).findings
    assert (finding.kind, finding.severity) == ("race", "warning")


def test_repeats_are_counted_once_for_each_thread():
    (finding,) = inspect(source_of("b[i] += 1;"), (3, 50)).findings
    assert finding.count == 22


def test_the_fix_can_be_held_back():
    (finding,) = inspect(source_of("b[i + 1] = 1;")).findings
    assert "Guard" in finding.fix
    assert "Guard" not in finding.problem


def test_a_missing_barrier_is_found_although_every_value_is_the_same():
    source = source_of("""
        __shared__ int s[64];
        s[t] = 0;
        __syncthreads();
        b[i] = s[63 - t];
        s[t] = 0;""")
    assert [(each.kind, each.lines) for each in inspect(source).errors] == [("race", (6, 7))]


def test_a_failed_assert_is_raised_unless_a_finding_explains_it():
    with pytest.raises(gw.KernelFault, match="i < 5"):
        inspect(source_of("assert(i < 5);"))
    report = inspect(source_of("assert(a[i + 128] == 1);"))
    assert [each.kind for each in report.errors] == ["out-of-bounds"]
    assert "failed the assertion" in report.notes[0]


@pytest.mark.virtual_only
class TestRawAddresses:
    SOURCE = "__global__ void follow(float **table) { table[0][threadIdx.x] = 1; }"

    def kinds(self, address):
        report = gw.compile(self.SOURCE).follow.inspect[1, 4](np.array([address], np.uint64))
        return [each.kind for each in report.findings], report

    def test_a_pointer_in_memory_is_followed_on_a_copy(self):
        target = gw.zeros(4)
        assert self.kinds(target.data_ptr())[0] == []
        assert not target.numpy().any()

    def test_a_dead_tensor(self):
        assert self.kinds(gw.zeros(4).data_ptr())[0] == ["use-after-free"]

    def test_host_memory(self):
        host = np.zeros(4, np.float32)
        kinds, report = self.kinds(host.ctypes.data)
        assert kinds == ["out-of-bounds"]
        assert "host memory" in report.findings[0].message
        assert not host.any()


@pytest.mark.virtual_only
def test_memory_is_unset_until_any_kernel_or_copy_sets_it():
    source, b = source_of("a[i] = b[i];"), gw.empty(128, dtype="int32")
    b[:100].copy_(np.arange(100, dtype=np.int32))
    (finding,) = inspect(source, b=b).findings
    assert "`b[100]`" in finding.message
    assert finding.count == 28
    b[100:].fill_(0)
    assert inspect(source, b=b).findings == []
