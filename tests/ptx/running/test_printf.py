import ctypes
import itertools
import struct

import pytest

from gpuwidget.ptx.running.printf import format_text
from tests.ptx.rig import ON_A_CARD, Program


@pytest.mark.virtual_only
@pytest.mark.parametrize(
    ("kinds", "c_type", "values"),
    [
        (["d", "i", "u", "o", "x", "X", "hd", "hhu"], ctypes.c_int, [0, -1, 8, 70000]),
        (["ld", "llu", "zx"], ctypes.c_longlong, [-(2**63), 2**40]),
        ([*"fFeEgG"], ctypes.c_double, [0, -0.0, 2.5, 1e-5, 1e20, float("-inf"), float("nan")]),
        ([*"aA"], ctypes.c_double, [0, 1, -0.1, 255.75]),
    ],
)
@pytest.mark.linux_only
def test_numbers_print_as_in_c(kinds, c_type, values):
    flags, sizes = ["", "-", "+", " ", "0", "#", "+0", "-0"], ["", "12", ".0", "9.3"]
    for flag, size, kind, value in itertools.product(flags, sizes, kinds, values):
        template, expected = f"[%{flag}{size}{kind}]".encode(), ctypes.create_string_buffer(99)
        ctypes.CDLL(None).snprintf(expected, 99, template, c_type(value))
        packed = struct.pack(c_type._type_, value)
        assert format_text(template, lambda *_, data=packed: data, None) == (expected.value, 1), (
            template
        )


def test_strings_from_every_space_and_the_count_of_arguments():
    program = Program(r"""__constant__ char fixed[] = "constant";
    KERNEL k() {
        __shared__ char common[3];
        char own[] = "local";
        common[0] = 's', common[1] = 0, own[threadIdx.x] = 'L';
        int count = printf("%s %-3s|%.3s %4d %c 100%%", fixed, common, own, 7, 'x');
        printf(" %d", count);
    }""")
    program.run(1, 1)
    assert program.output == "constant s  |Loc    7 x 100% 5"


@pytest.mark.virtual_only
def test_what_cuda_leaves_to_the_hosts_c_library():
    source = 'KERNEL k() { printf(" %d", printf("%*d %p %s %q", 4, 7, (void *)0, (char *)0)); }'
    program = Program(source)
    program.run(1, 1)
    assert program.output == "   7 (nil) (null) %q 4"


def test_no_line_is_lost_or_torn():
    program = Program(r'KERNEL k() { printf("%d\n", blockIdx.x * 50 + threadIdx.x); }')
    # A card's buffer of 1 MiB overwrites its oldest lines.
    blocks = 40 if ON_A_CARD else 400
    program.run(blocks, 50)
    assert sorted(map(int, program.output.split())) == [*range(blocks * 50)]


def test_a_long_has_the_size_that_its_compiler_gave_it():
    program = Program('KERNEL k() { printf("%ld %lu %d", -5L, 6UL, 7); }')
    program.run(1, 1)
    assert program.output == "-5 6 7"
    packed = struct.pack("2i", -5, 7)
    on_windows = format_text(b"%ld %d", lambda at, size: packed[at : at + size], None, long_bytes=4)
    assert on_windows == (b"-5 7", 2)
