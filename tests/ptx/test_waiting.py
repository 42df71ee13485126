"""Barriers, locks and flags: threads that wait for one another make progress.

CUDA leaves what the virtual_only tests do undefined, and the virtual GPU defines it.
"""

import numpy as np
import pytest

from gpuwidget.errors import CudaError, KernelFault
from tests.ptx.rig import Program

both_builds = pytest.mark.parametrize("debug", [False, True], ids=["optimised", "debug"])


def run(body, grid, block, debug=False, size=None, before="", **options):
    out = np.zeros(size or grid * block, np.int32)
    source = f"{before}\nKERNEL k(int *out) {{ int t = threadIdx.x, b = blockIdx.x; {body} }}"
    Program(source, debug).run(grid, block, out, **options)
    return out.tolist()


@both_builds
def test_a_barrier_releases_when_the_missing_threads_have_exited(debug):
    body = """__shared__ int s[70];
        if (t >= 70) return;
        s[t] = t; __syncthreads(); out[t] = s[69 - t];"""
    assert run(body, 1, 128, debug) == [*range(69, -1, -1)] + [0] * 58


@pytest.mark.virtual_only
@both_builds
def test_threads_may_meet_at_different_barriers(debug):
    body = """__shared__ int s[64];
        if (t % 2) { s[t] = t; __syncthreads(); out[t] = s[63 - t]; }
        else { s[t] = -t; __syncthreads(); out[t] = 2 * s[63 - t]; }"""
    assert run(body, 1, 64, debug) == [(t - 63) if t % 2 else 2 * (63 - t) for t in range(64)]


def test_barriers_that_vote():
    body = """int count = __syncthreads_count(t % 3 == 0);
        out[t] = count * 100 + __syncthreads_and(t < 70) * 10 + __syncthreads_or(t == 70);"""
    assert run(body, 1, 70) == [2410] * 70


@pytest.mark.virtual_only
@both_builds
def test_a_warp_runs_in_lockstep(debug):
    body = """__shared__ volatile int s[64];
        s[t] = t; __syncthreads();
        if (t < 32) for (int step = 32; step; step /= 2) s[t] += s[t + step];
        if (t == 0) *out = s[0];"""
    assert run(body, 1, 64, debug, size=1) == [2016]


@both_builds
def test_a_lock_within_warps_and_between_blocks(debug):
    body = """while (atomicCAS(out, 0, 1));
        __threadfence(); ++*(volatile int *)(out + 1); __threadfence();
        atomicExch(out, 0);"""
    assert run(body, 40, 100, debug, size=2) == [0, 4000]


@both_builds
def test_each_thread_waits_for_a_later_one(debug):
    body = """volatile int *done = out + b * 40 + t;
        if (b < 19 || t < 39) while (!done[1]);
        *done = done[1] + 1;"""
    assert run(body, 20, 40, debug, size=801) == [*range(800, -1, -1)]


def test_a_shuffle_waits_for_lanes_that_hold_a_lock():
    body = """while (atomicCAS(out + 32, 0, 1));
        atomicExch(out + 32, 0);
        out[t] = __shfl_xor_sync(~0u, t, 31);"""
    assert run(body, 1, 32, size=33) == [*range(31, -1, -1), 0]


@both_builds
def test_collectives_in_two_branches_meet(debug):
    body = """int v = t;
        if (t % 2) { v = __shfl_sync(~0u, 10 * t, t ^ 1); out[t] = v; }
        else out[t] = -__shfl_sync(~0u, 3 * t, t + 1);"""
    assert run(body, 1, 32, debug) == [3 * (t - 1) if t % 2 else -10 * (t + 1) for t in range(32)]


@both_builds
def test_a_shuffle_waits_for_lanes_that_reach_it_on_a_later_turn(debug):
    body = """for (int turn = 0; turn < 4 + out[32]; turn++)
        if (turn == t % 4) out[t] = __shfl_xor_sync(~0u, 10 * t + turn, 1);"""
    expected = [10 * (t ^ 1) + (t ^ 1) % 4 for t in range(32)]
    assert run(body, 1, 32, debug, size=33) == [*expected, 0]


def test_syncwarp_in_two_branches_orders_memory():
    body = """__shared__ int s[32];
        if (t < 16) { __syncwarp(); out[t] = s[t + 16]; }
        else { s[t] = t; __syncwarp(); out[t] = -1; }"""
    assert run(body, 1, 32) == [*range(16, 32)] + [-1] * 16


_GROUPS = """#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;"""
_GRID_SYNC = """auto grid = cg::this_grid();
    int i = grid.thread_rank(), n = grid.size();
    for (int round = 0; round < 3; round++) {
        int next = out[(i + 70) % n] + i;
        grid.sync(); out[i] = next; grid.sync();
    }"""


@both_builds
def test_grid_synchronisation(debug):
    expected = sum(np.roll(np.arange(1500), -70 * n) for n in range(3))
    assert run(_GRID_SYNC, 30, 50, debug, before=_GROUPS, cooperative=True) == expected.tolist()


@pytest.mark.virtual_only
def test_grid_synchronisation_needs_a_cooperative_launch_that_fits():
    with pytest.raises(KernelFault, match="needs a cooperative launch"):
        run(_GRID_SYNC, 2, 32, before=_GROUPS)
    with pytest.raises(CudaError, match="5000 blocks, but only 4096"):
        run(_GRID_SYNC, 5000, 1, before=_GROUPS, cooperative=True)


@pytest.mark.capability(80)
@pytest.mark.needs_nvidia
def test_tiles_smaller_and_larger_than_a_warp():
    body = """auto block = cg::this_thread_block();
        out[t] = cg::reduce(cg::tiled_partition<64>(block), t, cg::plus<int>()) * 1000
            + cg::reduce(cg::tiled_partition<8>(block), t, cg::greater<int>());
        if (t % 3 == 0) out[t] = cg::coalesced_threads().thread_rank();"""
    expected = [
        (2016, 6112)[t // 64] * 1000 + (t | 7) if t % 3 else t % 32 // 3 for t in range(128)
    ]
    assert run(body, 1, 128, before=_GROUPS) == expected


def test_acquire_and_release():
    body = """cuda::atomic_ref<int, cuda::thread_scope_device> turn(out[0]);
        if (t) return;
        while (turn.load(cuda::memory_order_acquire) != 4 - b) __nanosleep(20);
        out[1] = out[1] * 10 + b;
        turn.store(5 - b, cuda::memory_order_release);"""
    assert run(body, 5, 32, size=2, before="#include <cuda/atomic>") == [5, 43210]


@both_builds
@pytest.mark.parametrize("key", ["(t % 2)", "((long long)(t % 2) << 40)"], ids=["32", "64"])
def test_lanes_match_across_branches(key, debug):
    body = f"""int same;
        if (t < 16) {{ out[t] = __match_any_sync(~0u, {key}); }}
        else {{ out[t + 32] = __match_any_sync(~0u, {key} + b); }}
        if (t % 2) out[t + 64] = __match_all_sync(~0u, {key}, &same) + same;
        else out[t + 96] = 7 + __match_all_sync(~0u, {key} + b, &same);"""
    out = np.array(run(body, 1, 32, debug, size=128)).astype(np.uint32)
    assert [*out[:16], *out[48:64]] == [0x55555555, 0xAAAAAAAA] * 16
    assert [*out[65:96:2], *out[96::2]] == [0] * 16 + [7] * 16
