"""The inspector follows accesses and values through `ldmatrix` and `mma`."""

import numpy as np
import pytest

import gpuwidget as gw

pytestmark = pytest.mark.capability(80)

PARTS = {"width": 24, "filled": 16, "wait": "__syncthreads();", "row": "t % 16", "guard": ""}
LOAD_A, LOAD_B, MULTIPLY = 7, 8, 10


def inspect(value=1.0, **changes):
    """A 16 by 16 tile times its own first eight columns.

    Each `asm` is one line of the source, since releases of NVRTC differ on which of several it has.
    """
    part = PARTS | changes
    source = f"""#define AT(x) "r"((unsigned)__cvta_generic_to_shared(&x)) : "memory"
__global__ void k(const unsigned *in, float *out) {{
  __shared__ __align__(16) unsigned s[16][{part["width"]} / 2];
  unsigned t = threadIdx.x % 32, warp = threadIdx.x / 32, a[4], b[2];
  for (int i = t; warp && i < {part["filled"]} * 8; i += 32) s[i / 8][i % 8] = in[i];
  {part["wait"]} if (warp) return;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{%0, %1, %2, %3}}, [%4];" \
    : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : AT(s[{part["row"]}][t / 16 * 4]));
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {{%0, %1}}, [%2];" \
    : "=r"(b[0]), "=r"(b[1]) : AT(s[t][0]));
  float c[4] = {{}};
  {part["guard"]} asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 " \
    "{{%0,%1,%2,%3}}, {{%4,%5,%6,%7}}, {{%8,%9}}, {{%0,%1,%2,%3}};" : "+f"(c[0]), "+f"(c[1]), \
    "+f"(c[2]), "+f"(c[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
  for (int i = 0; i < 4; i++) out[(t / 4 + i / 2 * 8) * 8 + t % 4 * 2 + i % 2] = c[i];
}}"""
    tile = np.ones((16, 16), np.float32)
    tile[9, 12] = tile[12, 5] = value
    words = (tile.view(np.uint32) >> 16).astype(np.uint16).view(np.uint32)
    return gw.compile(source).k.inspect[1, 64](words, gw.zeros(128))


def test_a_right_kernel_is_clean_and_counted():
    report = inspect()
    assert report.findings == []
    loads = report.lines[LOAD_A], report.lines[LOAD_B]
    assert [(each.shared_wavefronts, each.divergent_branches) for each in loads] == [(4, 0), (2, 0)]
    assert report.lines[MULTIPLY].flops == 2 * 16 * 8 * 16


def test_unpadded_rows_share_banks():
    assert inspect(width=64).lines[LOAD_A].shared_wavefronts == 4 * 8


@pytest.mark.parametrize(
    ("changes", "kind", "line", "says"),
    [
        ({"wait": ""}, "race", LOAD_A, "`s["),
        ({"row": "t % 16 + 1"}, "out-of-bounds", LOAD_A, "thread 15"),
        ({"width": 20}, "misaligned", LOAD_A, "thread 1 "),
        ({"filled": 12}, "uninitialized", LOAD_A, "`s[12]["),
        ({"guard": "if (t < 16)"}, "divergent-barrier", MULTIPLY, "needs the whole warp"),
        ({"value": 1e30}, "non-finite", MULTIPLY, "out[77]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_bug_is_on_its_line(changes, kind, line, says):
    findings = inspect(**changes).findings
    assert any(x.kind == kind and line in x.lines and says in x.problem for x in findings), findings
