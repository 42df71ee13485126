import subprocess
from pathlib import Path

import pytest

from gpuwidget import compiler
from gpuwidget.drivers.nvidia.borrowing import with_addresses
from gpuwidget.programs.building.toolchain import find_toolchain

SOURCE = """
__constant__ float table[4] = {1, 2, 3, 4};
__constant__ float own[4] = {5, 6, 7, 8};
__device__ int hits[2];
__device__ __noinline__ float read(const float* p, int i) { hits[1] += i; return p[i] + table[2]; }
extern "C" __global__ void k(float* out, int i) {
  *out = table[i] + own[i] + read(table + 1, i) + atomicAdd(hits, 1);
}
"""


@pytest.mark.virtual_only
def test_nvidias_assembler_takes_the_rewritten_ptx(tmp_path):
    ptx = compiler.build(SOURCE, "compute_80").image.decode()
    rewritten = with_addresses(ptx, {"table": 0x7F00_0000_1000, "hits": 0x7F00_0000_2000}, (12, 0))
    (tmp_path / "k.ptx").write_text(rewritten)
    assembler = Path(find_toolchain(None, None).program).with_name("ptxas")
    subprocess.run([assembler, "-arch=sm_80", "k.ptx"], cwd=tmp_path, check=True)
    assert ".version 8.0" in rewritten
    assert "table[16]" in ptx
    assert "table[16]" not in rewritten


@pytest.mark.parametrize(
    ("driver", "version"),
    [((12, 4), "8.4"), ((12, 6), "8.5"), ((12, 8), "8.7"), ((13, 0), "9.0"), ((13, 5), "9.1")],
)
def test_the_version_is_one_that_the_driver_knows(driver, version):
    assert with_addresses(".version 9.1", {}, driver) == f".version {version}"
