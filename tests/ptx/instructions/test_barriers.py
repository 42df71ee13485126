"""Barriers for part of a block, and `mbarrier`."""

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.compiler import nvrtc
from tests.ptx.rig import Program

both_builds = pytest.mark.parametrize("debug", [False, True], ids=["optimised", "debug"])
NAMED = """#define SYNC(id, n) asm volatile("bar.sync %0, %1;" :: "r"(id), "r"(n) : "memory")
#define ARRIVE(id, n) asm volatile("bar.arrive %0, %1;" :: "r"(id), "r"(n) : "memory")"""


def run(body, block, debug=False, before=NAMED):
    out = np.zeros((3, block), np.int32)
    source = f"""{before}
    KERNEL k(int *out) {{
        __shared__ int s[128]; int t = threadIdx.x; out += blockIdx.x * blockDim.x; {body}
    }}"""
    Program(source, debug).run(3, block, out)
    assert (out == out[0]).all()
    return out[0].tolist()


@both_builds
def test_each_half_of_a_block_has_its_own_barrier(debug):
    body = """s[t] = t;
        for (int turn = 0; turn < 3 + 2 * (t / 64); turn++) {
            SYNC(1 + t / 64, 64); int other = s[t ^ 32]; SYNC(1 + t / 64, 64); s[t] = other + 1000;
        }
        __syncthreads(); out[t] = s[t ^ 64];"""
    assert run(body, 128, debug) == [(t ^ 96) + (5000 if t < 64 else 3000) for t in range(128)]


@both_builds
@pytest.mark.parametrize("producer", [0, 1])
def test_a_producer_and_a_consumer_take_turns(producer, debug):
    body = f"""for (int turn = 1; turn <= 4; turn++)
        if (t / 32 == {producer}) {{ s[t % 32] = turn; ARRIVE(1, 64); SYNC(2, 64); }}
        else {{ SYNC(1, 64); out[t % 32] = 10 * out[t % 32] + s[31 - t % 32]; ARRIVE(2, 64); }}"""
    assert run(body, 64, debug) == [1234] * 32 + [0] * 32


def test_a_partial_warp_counts_as_a_whole_one():
    assert run("s[t] = t; SYNC(3, 64); out[t] = s[39 - t];", 40) == [*range(39, -1, -1)]


@pytest.mark.capability(80)
def test_the_phases_and_counts_of_an_mbarrier():
    before = """#define ASM(text, ...) \\
        asm volatile(text : __VA_ARGS__ : "r"(at), "l"(state) : "memory")
    #define DO(what, ...) ASM("mbarrier." what, __VA_ARGS__)
    #define TEST(how, n) \\
        ASM("{ .reg .pred p; mbarrier.test_wait" how "; selp.s32 %0, 1, 0, p; }", "=r"(out[n]))"""
    body = """__shared__ long long word; long long state = 0, spare;
        unsigned at = __cvta_generic_to_shared(&word);
        if (t) return;
        DO("init.shared.b64 [%0], 4;");
        DO("arrive.noComplete.shared.b64 %0, [%1], 2;", "=l"(state));
        DO("pending_count.b64 %0, %2;", "=r"(out[0]));
        DO("arrive_drop.shared.b64 _, [%0];");
        TEST(".shared.b64 p, [%1], %2", 1); TEST(".parity.shared.b64 p, [%1], 1", 2);
        DO("arrive.shared.b64 %0, [%1];", "=l"(spare));
        TEST(".shared.b64 p, [%1], %2", 3); TEST(".parity.shared.b64 p, [%1], 1", 4);
        DO("arrive.noComplete.shared.b64 %0, [%1], 1;", "=l"(state));
        DO("pending_count.b64 %0, %2;", "=r"(out[5]));
        DO("inval.shared.b64 [%0];");"""
    assert run(body, 6, before=before) == [4, 0, 1, 1, 0, 3]


# A sample meets the stand-in as an A100. For 9.0, libcu++ uses what the engine refuses.
@pytest.mark.sample
@pytest.mark.capability(80)
@pytest.mark.needs_nvidia
def test_the_standard_librarys_barrier_awaits_copies():
    if gw.backend() == "cuda" and nvrtc.version() < (12, 8):
        pytest.xfail("This NVRTC cannot make the debug build that gw.compile needs.")
    before = """#include <cuda/barrier>
    #pragma nv_diag_suppress static_var_with_dynamic_init"""
    body = """__shared__ cuda::barrier<cuda::thread_scope_block> barrier;
        if (t == 0) init(&barrier, blockDim.x);
        out[t] = t; __syncthreads();
        for (int turn = 0; turn < 3; turn++) {
            cuda::memcpy_async(s + t, out + t, cuda::aligned_size_t<4>(4), barrier);
            barrier.arrive_and_wait();
            out[t] = s[(t + 40) % 96];
            barrier.wait(barrier.arrive());
        }"""
    assert run(body, 96, before=before) == [(t + 120) % 96 for t in range(96)]
