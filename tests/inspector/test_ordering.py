"""Races in a kernel that only the order of waits and fences shows, and races at any size."""

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.exercises import Case, Exercise, Output
from gpuwidget.ptx.tracing import records, shadow
from tests.inspector.bugs import inspect, source_of

# As cuda_pipeline.h has them. That header takes seconds to compile.
PIPELINE = """#define COPY(to, from) asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" \\
    :: "r"((unsigned)__cvta_generic_to_shared(&(to))), "l"(&(from)) : "memory")
#define __pipeline_commit() asm volatile("cp.async.commit_group;")
#define __pipeline_wait_prior(n) asm volatile("cp.async.wait_group " #n ";" ::: "memory")
#define WAIT __pipeline_commit(); __pipeline_wait_prior(0);"""


def copying(body):
    return inspect(source_of(f"__shared__ int s[128];\n{body}", PIPELINE)).findings


@pytest.mark.capability(80)
class TestAsynchronousCopies:
    @pytest.mark.parametrize("warp", [0, 1])
    def test_the_wait_must_come_before_the_barrier(self, warp):
        body = f"if (t / 32 == {warp}) COPY(s[t % 32], a[t]);\n{{}}\nb[i] = s[t % 32];"
        (finding,) = copying(body.format("__syncthreads(); WAIT"))
        assert (finding.kind, finding.severity, finding.lines) == ("race", "error", (7, 9))
        assert "`__pipeline_wait_prior(0)` in the thread that copies, and after" in finding.fix
        assert copying(body.format("WAIT __syncthreads();")) == []

    @pytest.mark.parametrize(
        ("between", "use"),
        [
            ("", "b[i] = s[t];"),
            ("__pipeline_wait_prior(0);", "b[i] = s[t];"),
            ("if (t % 32 == 0) { WAIT } __syncthreads();", "b[i] = s[t];"),
            ("__pipeline_commit();", "s[t] = 0;"),
        ],
        ids=["no wait", "no commit", "another lane's wait", "overwritten"],
    )
    def test_a_thread_must_wait_for_its_own_copy(self, between, use):
        (finding,) = copying(f"COPY(s[t], a[i]);\n{between}\n{use}")
        assert "before it had waited for its copy" in finding.problem
        assert copying(f"COPY(s[t], a[i]);\n{between} WAIT\n{use}") == []

    @pytest.mark.parametrize(
        ("early", "late"),
        [
            ("b[i] = 1; WAIT", "WAIT b[i] = 1;"),
            ("__syncthreads(); b[i ^ 32] = 1; WAIT", "WAIT __syncthreads(); b[i ^ 32] = 1;"),
            ("__syncthreads(); WAIT b[i ^ 32] = 1;", "WAIT __syncthreads(); b[i ^ 32] = 1;"),
        ],
        ids=["its own", "another's", "another's, with the wait too late"],
    )
    def test_the_source_must_not_change_before_the_wait(self, early, late):
        findings = copying(f"COPY(s[t], b[i]);\n{early}")
        assert {(each.kind, each.lines) for each in findings} == {("race", (7, 8))}
        assert all("`__pipeline_wait_prior(0)`" in each.fix for each in findings)
        assert copying(f"COPY(s[t], b[i]);\n{late}") == []

    def test_a_ring_of_stages_needs_a_barrier_before_it_is_filled_again(self):
        body = """COPY(s[t], a[t]); __pipeline_commit();
        for (int k = 0; k < 40; k++) {{
            COPY(s[(k + 1) % 2 * 64 + t], a[t + k]);
            __pipeline_commit(); __pipeline_wait_prior(1); __syncthreads();
            b[i] += s[k % 2 * 64 + 63 - t];
            {}
        }}"""
        (finding,) = copying(body.format(""))
        assert "put `__syncthreads()` between it and the copy" in finding.fix
        assert copying(body.format("__syncthreads();")) == []

    @pytest.mark.parametrize(
        "body",
        [
            "COPY(s[t], a[i]); WAIT __syncwarp(); b[i] = s[t ^ 1];",
            "COPY(s[t], a[i]); WAIT __syncthreads(); for (int k = 0; k < 20; k++) { WAIT }"
            "b[i] = s[63 - t];",
            "COPY(s[t], a[i]); for (int k = 0; k < 20; k++) __pipeline_commit();"
            "__pipeline_wait_prior(2); __syncthreads(); WAIT b[i] = s[63 - t];",
        ],
        ids=["one warp", "many groups since", "many groups at once"],
    )
    def test_right_uses_are_silent(self, body):
        assert copying(body) == []


LAST_BLOCK = """__shared__ bool is_last;
    if (t == 0) {{
        b[blockIdx.x] = 1;
        __threadfence();
        is_last = atomicAdd(&ticket, 1) == gridDim.x - 1; {taken}
    }}
    __syncthreads();
    if (is_last && t < gridDim.x) {{ {told} a[t] = (({kind} int *)b)[t]; }}"""


def last_block(taken="", told="", kind=""):
    body = LAST_BLOCK.format(taken=taken, told=told, kind=kind)
    return inspect(source_of(body, "__device__ unsigned ticket;"), (4, 32)).findings


@pytest.mark.parametrize("taken", ["", "__threadfence_block();"])
def test_a_reader_without_a_fence_gets_a_warning(taken):
    (finding,) = last_block(taken)
    assert (finding.kind, finding.severity, finding.lines) == ("race", "warning", (4, 9))
    assert "`__threadfence()` on the reading side" in finding.fix


@pytest.mark.parametrize(
    "mended", [{"taken": "__threadfence();"}, {"told": "__threadfence();"}, {"kind": "volatile"}]
)
def test_a_fence_after_the_atomic_or_a_volatile_read_will_do(mended):
    assert last_block(**mended) == []


class TestSize:
    N = 2**19

    @pytest.fixture
    def module(self):
        return gw.compile("""__global__ void stray(int *x, int culprit, int victim) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            x[i == culprit ? victim : i] = i;
        }
        __global__ void scatter(int *x, int culprit) {
            unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            x[(i == culprit ? 300 : i) * 1027 % (gridDim.x * blockDim.x)] = i;
        }""")

    @pytest.fixture(autouse=True)
    def small_shadow(self, monkeypatch):
        monkeypatch.setattr(shadow, "MAX_SHADOW_BYTES", 8 * 2**20)

    @pytest.mark.parametrize("victim", [70_000, N - 400])
    def test_blocks_race_however_far_apart(self, module, victim):
        x = gw.zeros(self.N, dtype="int32")
        report = module.stray.inspect[self.N // 256, 256](x, self.N - 1, victim)
        (finding,) = report.findings
        assert f"`x[{victim}]`" in finding.message
        assert (finding.count, report.gaps) == (1, [])

    @pytest.mark.parametrize(("culprit", "errors"), [(N - 1, 1), (-1, 0)])
    def test_scattered_memory_takes_several_passes(self, module, culprit, errors):
        x = gw.zeros(self.N, dtype="int32")
        report = module.scatter.inspect[self.N // 256, 256](x, culprit)
        assert (len(report.errors), report.gaps) == (errors, [])

    @pytest.mark.virtual_only
    def test_the_work_still_runs_once(self, module):
        x = gw.zeros(self.N, dtype="int32")
        with gw.check() as report:
            module.stray[self.N // 256, 256](x, self.N - 1, 70_000)
        assert [each.kind for each in report.findings] == ["race"]
        assert np.array_equal(x.numpy()[:70_000], np.arange(70_000))

    def test_a_search_that_stops_is_not_called_clean(self, module, monkeypatch):
        monkeypatch.setattr(records, "LAST_TIME", 10)
        report = module.stray.inspect[64, 32](gw.zeros(2048, dtype="int32"), 2047, 0)
        assert repr(report).startswith("Report on stray: the check is incomplete\n")
        assert "only in the first part" in report.gaps[0]


def test_an_answer_that_was_not_wholly_checked_does_not_pass(monkeypatch):
    @Exercise
    def count(rng):
        yield Case(Output(np.arange(64, dtype=np.int32)), grid=64, block=1)

    answer = "__global__ void count(int *x) { x[blockIdx.x] = blockIdx.x; }"
    assert count.check(answer)
    monkeypatch.setattr(records, "LAST_TIME", 10)
    verdict = count.check(answer)
    assert not verdict
    assert verdict.problems[0].startswith("The check is incomplete.")


class TestBarriersForPartOfABlock:
    NAMED = '#define BAR(how, id) asm volatile("bar." #how " %0, 64;" :: "r"(id) : "memory")'
    SPLIT = """#define AT "r"((unsigned)__cvta_generic_to_shared(&word)) : "memory"
    #define INIT if (!t) asm volatile("mbarrier.init.shared.b64 [%0], 128;" :: AT); __syncthreads()
    #define ARRIVE asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: AT)
    #define WAIT for (int done = 0; !done;) asm volatile("{ .reg .pred p;" \\
        "mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.s32 %0, 1, 0, p; }" \\
        : "=r"(done) : AT)"""

    def kinds(self, body, before):
        source = source_of(f"__shared__ int s[128];\n{body}", before)
        return {each.kind for each in inspect(source, (1, 128)).findings} - {"uninitialized"}

    def test_a_named_one_orders_only_the_warps_that_use_it(self):
        body = "s[t] = a[t];\nBAR(sync, 1 + t / 64);\nb[t] = s[t ^ {}];"
        assert self.kinds(body.format(32), self.NAMED) == set()
        assert self.kinds(body.format(64), self.NAMED) == {"race"}

    def test_an_arrival_does_not_wait(self):
        body = """s[t] = a[t];
            if (t & 32) BAR(arrive, 1 + t / 64); else BAR(sync, 1 + t / 64);
            if ({}(t & 32)) b[t] = s[t ^ 32];"""
        assert self.kinds(body.format("!"), self.NAMED) == set()
        assert self.kinds(body.format(""), self.NAMED) == {"race"}

    @pytest.mark.parametrize(
        ("steps", "kinds"),
        [
            ("WRITE ARRIVE; WAIT; READ", set()),
            ("ARRIVE; WRITE WAIT; READ", {"race"}),
            ("WRITE ARRIVE; READ WAIT;", {"race"}),
        ],
    )
    @pytest.mark.capability(80)
    def test_an_mbarrier_orders_what_precedes_the_arrival_and_follows_the_wait(self, steps, kinds):
        steps = steps.replace("WRITE", "s[t] = a[t];\n").replace("READ", "b[t] = s[127 - t];\n")
        assert self.kinds(f"__shared__ long long word; INIT;\n{steps}", self.SPLIT) == kinds
