import copy
import pickle

import numpy as np
import pytest

import gpuwidget as gw


def test_views_share_memory():
    x = gw.zeros([3, 4])
    x.T[1] = 5
    x.reshape(-1)[::5] += 1
    x[2] = [1, 2, 3, 4]
    assert x.tolist() == [[1, 5, 0, 0], [0, 6, 0, 0], [1, 2, 3, 4]]
    assert x[1, 2:].data_ptr() == x.data_ptr() + 24
    assert x.contiguous() is x.cuda() is x.to("float32") is x
    assert (x.T.is_contiguous(), x.T.contiguous().is_contiguous()) == (False, True)


def test_overlapping_updates_read_the_old_values():
    a = np.arange(10000.0).reshape(100, 100)
    x = gw.tensor(a)
    for each in (a, x):
        each += each.T
        each[1:] = each[:-1]
        each -= each[0]
        each[...] = each[::-1]
    np.testing.assert_array_equal(x, a)


def test_one_element_becomes_a_python_number():
    x = gw.tensor([[2.5]])
    assert (x.item(), float(x), int(x), bool(x), f"{x:.2f}") == (2.5, 2.5, 2, True, "2.50")
    assert type(gw.tensor(1.5, dtype="bfloat16").item()) is float
    assert [each.item() for each in gw.arange(3)] == [0, 1, 2]
    assert ("abc"[gw.tensor(1)], 2.5 in x, 2 in x) == ("b", True, False)


def test_pytorchs_casts():
    x = gw.tensor([2.5], dtype="float64")
    assert (x.int().dtype, x.int().item(), x.float().dtype) == (gw.int32, 2, gw.float32)
    assert x.double() is x


@pytest.mark.parametrize(
    ("use", "error", "words"),
    [
        (lambda x: x.item(), ValueError, r"\[2, 3\]"),
        (lambda x: x + gw.ones(2), ValueError, r"\[2, 3\] and \[2\] do not broadcast"),
        (lambda x: x[0].add_(x), ValueError, r"\[2, 3\] do not fit"),
        (lambda x: x + x.cpu(), ValueError, "on cuda:0 and another on cpu"),
        (lambda x: x.reshape(4, -1), ValueError, r"\[2, 3\] to \[4, -1\]"),
        (lambda x: x @ x, ValueError, r"\[2, 3\] by \[2, 3\]"),
        (lambda x: x[:0].max(), ValueError, "empty axis"),
        (lambda x: x[2], IndexError, "out of bounds"),
        (lambda x: x[x > 0], TypeError, "indexed by a Tensor"),
        (lambda x: x[[0, 1]], TypeError, "indexed by a list"),
        (lambda x: x[True], TypeError, "indexed by a bool"),
        (lambda x: x.astype("int32").div_(2), TypeError, "in place"),
        (lambda x: x + "1", TypeError, "unsupported operand"),
        (lambda x: ~x, TypeError, "invert is not defined for float32"),
    ],
)
def test_mistakes_are_named(use, error, words):
    with pytest.raises(error, match=words):
        use(gw.ones([2, 3]))


def test_arrays_and_host_scalars_mix_with_device_tensors():
    result = np.arange(3, dtype=np.float32) + gw.ones(3) * gw.tensor(2.0, device="cpu")
    assert (result.device, result.tolist()) == (gw.Device("cuda:0"), [2, 3, 4])


def test_pinned_copies_do_not_wait(gate):
    source = gw.tensor([1, 2], device="cpu").pin_memory()
    target = gw.zeros([2], dtype="int64", device="cpu").pin_memory()
    gate.hold()
    target.copy_(source.cuda(non_blocking=True), non_blocking=True)
    assert target.is_pinned()
    assert target.tolist() == [0, 0]
    gate.open()
    gw.cuda.synchronize()
    assert target.tolist() == [1, 2]


@pytest.mark.two_devices
def test_copies_between_devices_follow_both_streams(gate):
    x = gw.arange(6).reshape(2, 3) + 0
    x.T.to(1, "float32").tolist()
    gate.hold()
    x += 1
    there = x.T.to("cuda:1", "float32")
    x += 100
    gate.open()
    assert (there.device, there.tolist()) == (gw.Device("cuda:1"), [[1, 4], [2, 5], [3, 6]])
    assert gw.cuda.current_device() == 0
    with pytest.raises(ValueError, match="cuda:1"):
        there + gw.ones(2)


def test_pickles_and_copies_hold_the_values():
    x = gw.tensor([1, 2], dtype="bfloat16")
    for twin in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x)):
        assert (twin.dtype, twin.device, twin.tolist()) == (x.dtype, x.device, [1, 2])
        assert twin.data_ptr() != x.data_ptr()


def test_repr_shows_the_edges_of_a_large_tensor():
    assert repr(gw.tensor([1.5, 2])) == "tensor([1.5, 2. ], dtype=float32, device='cuda:0')"
    shown = repr(gw.arange(6000).reshape(2, 3000))
    assert "[3000, 3001, 3002, ..., 5997, 5998, 5999]], shape=[2, 3000], dtype=int64" in shown


@pytest.mark.parametrize("order", [(0, 0), (1,), (0, 1, -1)])
def test_a_permutation_names_each_axis_once(order):
    with pytest.raises(ValueError, match="must name each of the 2 axes once"):
        gw.empty(2, 3).permute(order)
