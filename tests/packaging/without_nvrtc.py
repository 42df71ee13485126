"""What a user with none of NVIDIA's packages can do. The tests run it as a script."""

import sys
from pathlib import Path

import numpy as np

import gpuwidget as gw
from gpuwidget.cli import main

log = Path(sys.argv[1]) / "run.log"
log.write_text(gw.format_tensor(np.eye(3), name="eye"))
assert gw.compare(log, log)
assert main(["diff", str(log), str(log)]) == 0

panel = gw.Panel(log=log)
assert "eye" in panel._repr_mimebundle_()[0]["text/html"]
assert np.array_equal(panel.records[0].array, np.eye(3))
assert gw.tensor([1, 2]).tolist() == [1, 2]

assert (gw.zeros(3) + 1).tolist() == [1, 1, 1]
racing = gw.compile("__global__ void k(int* x) { *x = threadIdx.x; }").k
report = racing.inspect[1, 64](gw.zeros(1, dtype="int32"))
assert [each.kind for each in report.findings] == ["race"]
assert main(["doctor"]) == 0
