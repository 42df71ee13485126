"""What runs is what the source and its headers say when it is compiled."""

import shutil
from pathlib import Path

import pytest

import gpuwidget as gw
from gpuwidget.compiler.workspace import Workspace

KERNEL = "\n__global__ void k(int* out) { *out = V; }"
TEMPLATE = "\ntemplate <class T> __global__ void t(T* out) { *out = V; }"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "übung 1").mkdir()
    monkeypatch.chdir(tmp_path / "übung 1")


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(f"#define V {text}\n" if isinstance(text, int) else text, "utf-8")


def value(kernel):
    out = gw.zeros(1, dtype="int32")
    kernel[1, 1](out)
    return out.item()


@pytest.mark.parametrize(
    "name", ["v.h", "math.h", pytest.param("größe.h", marks=pytest.mark.posix_only)]
)
def test_a_header_comes_from_beside_the_file_that_includes_it(name):
    write("project/k.cu", '#include "deep/outer.h"' + KERNEL)
    write("project/deep/outer.h", f'#include "{name}"')
    for number, folder in enumerate(["project/deep", "project", "."]):
        write(f"{folder}/{name}", number)
    assert value(gw.compile("project/k.cu").k) == 0
    write("project/k.cu", f'#include "{name}"' + KERNEL)
    assert value(gw.compile("project/k.cu").k) == 1
    assert value(gw.compile(f'#include "{name}"' + KERNEL).k) == 2


SPELLINGS = {
    "after a comment": ('/* sizes */ #include "sub/v.h"', []),
    "in a macro": ('#define NAME "sub/v.h"\n#include NAME', []),
    "split over lines": ('#inc\\\nlude "sub/v.h"', []),
    "by its whole path": ('#include "{here}/sub/v.h"', []),
    "from a named folder": ("#include <v.h>", ["-I", "sub"]),
    "by an option": ("", ["-include", "sub/v.h"]),
}


@pytest.mark.parametrize(("include", "options"), SPELLINGS.values(), ids=SPELLINGS)
def test_an_edited_header_reaches_the_next_module_and_not_the_last(include, options):
    source = include.format(here=Path.cwd()) + KERNEL + TEMPLATE
    write("sub/v.h", 1)
    old = gw.compile(source, options)
    write("sub/v.h", 2)
    new = gw.compile(source, options)
    assert (value(new.k), value(old.k), value(old["t<int>"])) == (2, 1, 1)
    shutil.rmtree("sub")
    assert value(new["t<int>"]) == 2


def test_a_header_that_appears_later_is_seen():
    source = '#if __has_include("v.h")\n#include "v.h"\n#else\n#define V 0\n#endif' + KERNEL
    seen = []
    for name, number in [("unrelated.h", 9), ("far/v.h", 1), ("v.h", 2)]:
        write(name, number)
        seen.append(value(gw.compile(source, "-Ifar").k))
    assert seen == [0, 1, 2]


def test_a_header_that_appears_later_does_not_reach_an_earlier_modules_instance():
    source = '#if __has_include("v.h")\n#include "v.h"\n#else\n#define V 0\n#endif' + TEMPLATE
    module = gw.compile(source)
    write("v.h", 1)
    assert (value(module["t<int>"]), value(gw.compile(source)["t<int>"])) == (0, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.posix_only
@pytest.mark.needs_nvidia
def test_a_header_that_nvrtc_cannot_decode_is_explained(encoding):
    Path("v.h").write_text("#define V 1", encoding)
    with pytest.raises(gw.CompileError, match=r"v\.h starts with a byte-order mark"):
        gw.compile('#include "v.h"' + KERNEL)


def test_a_header_that_is_saved_during_the_build_spoils_neither_module_nor_cache(monkeypatch):
    compile_now = Workspace.compile

    def save_first(*arguments):
        write("v.h", 2)
        return compile_now(*arguments)

    source = '#include "v.h"' + KERNEL
    write("v.h", 1)
    with monkeypatch.context() as patch:
        patch.setattr(Workspace, "compile", save_first)
        assert value(gw.compile(source).k) == 1
    assert value(gw.compile(source).k) == 2
    write("v.h", 1)
    assert value(gw.compile(source).k) == 1


def test_errors_name_the_file_and_count_only_its_own_lines():
    write("kernel.cu", "\n\n\n__device__ int f() { return wrong; }")
    write("main.cu", '#include "kernel.cu"\n__global__ void k() { missing; }')
    with pytest.raises(gw.CompileError, match=r"(?m)^main\.cu\(2\): error") as raised:
        gw.compile("main.cu")
    assert raised.value.lines == (2,)


@pytest.mark.posix_only
def test_a_deleted_current_folder_does_not_stop_the_compiler():
    Path.cwd().rmdir()
    assert value(gw.compile("#include <cstdint>" + KERNEL, "-DV=3").k) == 3
