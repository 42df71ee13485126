import numpy as np
import pytest

from gpuwidget import dtypes
from gpuwidget.tensordebug.compare import compare
from gpuwidget.tensordebug.record import Record
from gpuwidget.tensordebug.text import format_tensor

X = np.array([[1, 2], [3, 4]], np.float32)


def run(*entries):
    return [Record(np.array(value), name, rank=rank) for name, rank, value in entries]


def test_report_says_which_record_where_and_by_how_much():
    a = format_tensor(X, "w") + format_tensor(X, "x") * 2
    b = format_tensor(X, "w") + format_tensor(X + np.float32([[0, 0.5], [0, 2]]), "x") * 2
    result = compare(a, b + format_tensor(X))
    assert not result
    assert (result.first.index, result.first.max_index, result.first.max_error) == (
        (0, 1),
        (1, 1),
        2,
    )
    assert str(result) == (
        "Pairs of records: 3 compared, 2 different.\n"
        "The first that differs:\n"
        "  a: 'x' float32[2, 2] at line 8, record 1 of that name\n"
        "  b: 'x' float32[2, 2] at line 8, record 1 of that name\n"
        "  Values beyond the tolerance: 2 of 4\n"
        "  First at [0, 1]: 2 and 2.5\n"
        "  Largest at [1, 1]: 4 and 6, 2 apart\n"
        "Only in b: 1, the first float32[2, 2] at line 22, record 1 with no name"
    )


def test_a_run_is_a_path_a_text_records_or_arrays(tmp_path):
    (path := tmp_path / "a.log").write_text(format_tensor(X))
    for same in (path, str(path), format_tensor(X), Record(X), [Record(X)], X, iter([X])):
        assert compare(same, path).pairs == 1
    assert not compare(X + 1, path)


def test_pairs_go_by_rank_and_name_and_the_first_is_in_a_s_order():
    a = run(("x", 0, 1), ("x", 1, 2), ("extra", 0, 0), ("y", 0, 3), ("x", 0, 4))
    b = run(("y", 0, 30), ("x", None, 1), ("x", 0, 4), ("x", 1, 20))
    result = compare(a, b)
    assert (result.pairs, result.differing) == (4, 2)
    assert (result.first.a, result.first.b) == (a[1], b[3])
    assert (result.only_in_a, result.only_in_b) == ((a[2],), ())


def test_pairing_by_order_ignores_names():
    a, b = run(("x", None, 1)), run((None, None, 1))
    assert "pair_by='order' in Python, or --pair-by order" in str(compare(a, b))
    assert compare(a, b, pair_by="order")


@pytest.mark.parametrize(
    ("a", "b", "options", "error"),
    [
        (1.000001, 1.0, {}, None),
        (1.5, 1.0, {"atol": 0.5}, None),
        (150.0, 100.0, {"rtol": 0.5}, None),
        (1 + 2**-40, 1.0, {"rtol": 0}, 2**-40),
        (-0.0, 0.0, {"rtol": 0}, None),
        (np.nan, np.nan, {}, None),
        (np.nan, np.nan, {"equal_nan": False}, np.inf),
        (np.nan, 1.0, {"atol": 1e9}, np.inf),
        (np.inf, np.inf, {}, None),
        (1.0, np.inf, {"rtol": 1}, np.inf),
        (1e308, -1e308, {}, np.inf),
        (2**62 + 1, 2**62, {}, 1),
        (2**63 - 1, -(2**63), {}, 2**64 - 1),
        (np.int8(-128), np.int8(127), {}, 255),
        (np.uint8(1), np.uint8(2), {"atol": 1}, None),
        (np.uint64(2**63), 2**63 - 1, {"check_dtype": False}, 1),
        (True, False, {}, 1),
        (dtypes.bfloat16.type(1.5), 1.25, {"check_dtype": False}, 0.25),
    ],
)
def test_tolerance(a, b, options, error):
    result = compare(np.array(a), np.array(b), **options)
    assert (result.first and result.first.max_error) == error
    assert ("apart" in str(result)) == (error is not None)


def test_shapes_and_dtypes():
    assert compare(X, X.ravel()).first.kind == "shape"
    assert "The dtypes differ" in str(compare(X, X.astype(np.float16)))
    assert compare(X[:0], X[:0])


def test_places_in_a_large_array():
    a = np.zeros((1000, 1000), np.float32)
    b = a.copy()
    b[300, 1], b[600, 2], b[900, 3] = 1, 5, 2
    first = compare(a, b).first
    assert (first.count, first.index, first.max_index) == (3, (300, 1), (600, 2))


@pytest.mark.parametrize(
    ("a", "options", "message"),
    [
        ("no records\n", {}, "nothing to compare"),
        (format_tensor(X)[:-3], {}, "cut short"),
        (X, {"rtol": -1}, "rtol must be"),
        (X, {"atol": np.nan}, "atol must be"),
        (X, {"pair_by": "rank"}, "pair_by must be"),
    ],
)
def test_refusals(a, options, message):
    with pytest.raises(ValueError, match=message):
        compare(a, a, **options)
