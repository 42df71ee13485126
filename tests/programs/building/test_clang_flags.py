import pytest

import gpuwidget as gw
from gpuwidget.programs.building import chevrons
from gpuwidget.programs.building.clang_flags import Flags, clang_flags
from gpuwidget.programs.building.options import parse_command


def flags_for(line):
    return clang_flags(parse_command(line.split()).passed_on)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("-arch=sm_35 -lineinfo -g -m64 -Xptxas -v --expt-relaxed-constexpr -std=c++11", Flags()),
        ("-DA=1,B -U C -Ia,b", Flags(shared=["-DA=1", "-DB", "-U", "C", "-I", "a", "-I", "b"])),
        ("-O3 --std c++20", Flags(host=["-O3"], dialect="gnu++20")),
        ("--fmad=false", Flags(device=["-ffp-contract=off"])),
        ("-Werror all-warnings", Flags(shared=["-Werror"])),
        ("-Xlinker -rpath,here", Flags(linker=["-Wl,-rpath,here"])),
        (
            "-Xcompiler -Wall,-march=native,-fopenmp,-fPIC",
            Flags(
                shared=["-Wall", "-D_OPENMP=201511"], host=["-march=native"], asks_for_openmp=True
            ),
        ),
    ],
)
def test_each_option_reaches_the_passes_that_nvcc_gives_it_to(line, expected):
    assert flags_for(line) == expected


def test_a_file_of_options_is_read(tmp_path):
    (tmp_path / "options").write_text("-DN=4\n-O2")
    assert flags_for(f"-optf {tmp_path}/options") == Flags(shared=["-DN=4"], host=["-O2"])


def test_an_unknown_option_is_named():
    with pytest.raises(gw.CompileError, match=r"-funroll-loops is not .*-Xcompiler -funroll-loops"):
        flags_for("-funroll-loops")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"k << <a, b >> > (x);", b"k <<< a, b  >>> (x);"),
        (b"k<T> << <n >> 1,\n b>> >(x);", b"k<T> <<< n >> 1,\n b >>>(x);"),
        (b"k<<<f<g<int>>(), 1>>>(x);", None),
        (b'// k << <1, 1>> >()\nputs("k << <1, 1>> >()");', None),
        (b"friend S& operator<< <A<B<int>> >(S&, int);", None),
    ],
)
def test_only_a_launchs_chevrons_are_joined(text, expected):
    assert chevrons.joined(text) == (expected or text)
