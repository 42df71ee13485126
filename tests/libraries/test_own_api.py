"""Our own headers against the table of calls, and against what NVIDIA's packages declare."""

import inspect
import re
import subprocess

import pytest

from gpuwidget.compiler.clang import device
from gpuwidget.compiler.headers import include_directories
from gpuwidget.libraries import own_api
from gpuwidget.libraries.calls import HANDLERS
from gpuwidget.libraries.loading import api_in
from gpuwidget.libraries.loading import own_api as read_own_api

pytestmark = pytest.mark.virtual_only

# docs/programs.md names these as missing under Clang.
LEFT_OUT = re.compile(r"ExecutionCtx|DevResource|GetDriverEntryPoint|^cudaLogs|_v\d$")


@pytest.fixture(scope="module")
def ours():
    return read_own_api()


@pytest.fixture(scope="module")
def theirs():
    return api_in([*include_directories()])


def shape(layout):
    """Clang makes an enum unsigned, and NVRTC signed."""
    return layout.base.kind.replace("u", "i"), layout.itemsize, layout.shape


def fields(layout, prefix="", start=0):
    for name in layout.names:
        field, offset = layout.fields[name][:2]
        if field.names:
            yield from fields(field, f"{prefix}{name}.", start + offset)
        elif name != "__rest":
            yield prefix + name, start + offset, shape(field)


def test_every_declared_call_has_a_handler_that_takes_its_arguments(ours):
    assert ours.absent == []
    for prototype in ours.symbols.values():
        signature = inspect.signature(HANDLERS[prototype.name].function, follow_wrapped=False)
        signature.bind("runtime", *prototype.parameters)


@pytest.mark.needs_nvidia
def test_every_supported_call_of_the_runtime_is_declared(ours, theirs):
    runtimes = {name for name in theirs.symbols if name.startswith(("cuda", "__cuda"))}
    assert {name for name in runtimes if not LEFT_OUT.search(name)} <= {*ours.symbols}


@pytest.mark.needs_nvidia
def test_each_call_has_nvidias_symbol_and_parameters(ours, theirs):
    for symbol, (name, result, parameters) in ours.symbols.items():
        expected = theirs.symbols[symbol]
        assert (name, shape(result)) == (expected.name, shape(expected.result))
        assert [*map(shape, parameters)] == [*map(shape, expected.parameters)], symbol


@pytest.mark.needs_nvidia
def test_each_struct_has_nvidias_size_and_offsets(ours, theirs):
    assert "cudaDeviceProp" in ours.structs
    for name, layout in ours.structs.items():
        assert layout.itemsize == theirs.structs[name].itemsize, name
        assert {*fields(layout)} <= {*fields(theirs.structs[name])}, name


@pytest.mark.needs_nvidia
def test_each_enumerator_and_macro_has_nvidias_value(ours, tmp_path):
    values = {name: value for enum in ours.enums.values() for value, name in enum.items()}
    text = "".join(path.read_text() for path in own_api.HEADERS.rglob("*.h"))
    values |= re.findall(r"#define ((?:cuda|CU_)\w+) \(?(-?\d+)\)?\n", text)
    assert len(values) > 500
    lines = ["#include <cuda.h>", "#include <cuda_runtime_api.h>", "#include <library_types.h>"]
    lines += [f"static_assert({name} == {value});" for name, value in values.items()]
    (source := tmp_path / "values.cpp").write_text("\n".join(lines))
    folders = [f"-I{folder}" for folder in include_directories()]
    result = subprocess.run(["g++", "-fsyntax-only", "-w", *folders, source], capture_output=True)
    assert result.stderr.decode() == ""


@pytest.mark.needs_nvidia
@pytest.mark.parametrize("compiler", [["gcc", "-xc"], ["g++", "-xc++"]])
def test_the_hosts_own_compiler_can_read_the_headers(compiler):
    headers = (path.name for path in own_api.HEADERS.glob("*.h"))
    source = "".join(f"#include <{name}>\n" for name in headers)
    command = [*compiler, "-fsyntax-only", f"-I{own_api.HEADERS}", f"-I{device.HEADERS}", "-"]
    assert subprocess.run(command, input=source, capture_output=True, text=True).stderr == ""
