import ctypes
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from gpuwidget import compiler
from gpuwidget.drivers.nvidia import linking
from gpuwidget.drivers.nvidia.linking import find_device_runtime, needs_device_runtime
from gpuwidget.programs.building.toolchain import find_toolchain

SOURCE = "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }"


@pytest.mark.virtual_only
def test_nvidias_linker_takes_the_cubin_and_the_library(tmp_path):
    cubin = compiler.build(SOURCE, "sm_80", options=["-rdc=true"]).image
    assert needs_device_runtime(cubin)
    assert not needs_device_runtime(compiler.build(SOURCE.splitlines()[0], "sm_80").image)
    (tmp_path / "k.cubin").write_bytes(cubin)
    linker = Path(find_toolchain(None, None).program).with_name("nvlink")
    command = [linker, "-arch=sm_80", "k.cubin", find_device_runtime(), "-o", "linked.cubin"]
    subprocess.run(command, cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("code", "kind", "ending"), [(b"\x7fELF", "CUBIN", b""), (b".version", "PTX", b"\0")]
)
def test_the_image_is_copied_before_the_link_that_owns_it_ends(code, kind, ending, monkeypatch):
    image, inputs = ctypes.create_string_buffer(b"linked"), []
    driver = SimpleNamespace(
        CUjitInputType=linking.cuda.CUjitInputType,
        cuLinkCreate=lambda *options: (0, "link"),
        cuLinkAddData=lambda link, kind, data, *rest: inputs.append((kind.name, data)) or (0,),
        cuLinkAddFile=lambda link, kind, path, *rest: inputs.append(path) or (0,),
        cuLinkComplete=lambda link: (0, ctypes.addressof(image), 6),
        cuLinkDestroy=lambda link: ctypes.memset(image, 0, 6),
    )
    monkeypatch.setattr(linking, "cuda", driver)
    monkeypatch.setattr(linking, "find_device_runtime", lambda: Path("libcudadevrt.a"))
    assert linking.link_device_runtime(code) == (0, b"linked")
    assert inputs == [(f"CU_JIT_INPUT_{kind}", code + ending), b"libcudadevrt.a"]
    assert image.value == b""
