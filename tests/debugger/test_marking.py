"""Markers go into any C++ that compiles, and find each of its variables."""

import numpy as np
import pytest

import gpuwidget as gw
from gpuwidget.compiler.expansion import Expansion
from gpuwidget.debugger.source.brackets import Words
from gpuwidget.debugger.source.declarators import declarators


@pytest.mark.parametrize(
    ("statement", "names"),
    [
        ("unsigned long long a = 1, *b, c[2] = {1, 2}, &d = a", "a b c d"),
        ("const typename A::template B<int, C<2>>::type x{1, 2}", "x"),
        ("::ns::T * __restrict__ const p = f<a, b, c>(1), q(2)", "p q"),
        ("int lower = a < b, higher = c > d", "lower higher"),
        ("bool left = x < w, right = y > (h - 1)", "left right"),
        ("auto a = f<n == 1, m <= 2>(1), b = 2", "a b"),
        ("float (*rows)[32] = nullptr", "rows"),
        ("extern __shared__ __attribute__((aligned(16))) char raw[]", "raw"),
        ("union { float f; int i; } both", "both"),
        ("struct Point p = {1, 2}", "p"),
        ("auto& [first, second] = pair", "first second"),
        ("decltype(a + b) sum", "sum"),
        ("struct Point { int x; }", ""),
        ("typedef int number", ""),
        ("return x", ""),
        ("delete p", ""),
        ("f(*p)", ""),
        ("cg::sync(block)", ""),
        ("x <<= y >> z", ""),
        ("x *= y", ""),
        ("a & b == c", ""),
        ("p->x = y", ""),
        ("a[i] = b", ""),
        ("const T", ""),
        ("Args... rest", ""),
    ],
)
def test_the_names_that_a_statement_declares(statement, names):
    tokens = Expansion(f'# 1 "f"\n{statement}').tokens({"f"})
    words = Words([token.text for token in tokens])
    assert [each.name for each in declarators(words, range(len(words)))] == names.split()


AWKWARD = r"""
#include "twice.cuh"
#define SWAP(a, b) do { int kept = a; a = b; b = kept; } while (0)
namespace shapes {
struct Box {
    int side;
    __device__ Box(int s) : side{s} { side += 1; } __device__ ~Box() {}
    __device__ int operator()(int by) const { return side * by; }
    __device__ static int unit() { return 1; } __device__ operator int() const { return 0; }
    __device__ int area() const;
};
__device__ int Box::area() const { return side * side; }
}
constexpr __device__ int three() { return 3; }
template <class... Rest> __device__ int count(int, Rest... rest) { return sizeof...(rest); }
template <class T, int N = (2 > 1)> __device__ T same(T value) { return value; }
__global__ void __launch_bounds__(32) awkward(int* out) {
    extern __shared__ int scratch[];
    int t = threadIdx.x, total = 0, list[three()] = {1, 2, 3};
    #pragma unroll
    for (int each : list) total += each;
    switch (t) {
        case 0: total += 10;
        case 1: { total += 100; break; }
        default:
            if (int half = t / 2) total += half; else total = -1;
    }
    int turns = 0;
again:
    if (++turns < 3) goto again;
    do turns++; while (turns < 5);
    for (;;) { if (turns++ > 6) break; else continue; }
    while (int left = 10 - turns) turns += left;
    if constexpr (sizeof(int) == 4) SWAP(turns, total);
    auto add = [&](int more) {
        total += more;
    };
    add(shapes::Box(t)(2) + shapes::Box(t).area() + shapes::Box::unit() +
        count(1, 2, 3) + shapes::Box(t));
    scratch[t] = twice(same(t)) + same(0.5f) * 2;
    out[t] = total * 1000 + turns + scratch[t];
}
"""


def test_a_marked_kernel_does_what_the_plain_one_does(tmp_path):
    (tmp_path / "twice.cuh").write_text("\n__device__ int twice(int v) {\n  v *= 2;\n  return v; }")
    (tmp_path / "awkward.cu").write_text(AWKWARD)
    kernel, out = gw.compile(tmp_path / "awkward.cu").awkward, np.zeros(4, np.int32)
    run = kernel.debug[1, 4, None, 16](out)
    kernel[1, 4, None, 16](out)
    assert not run.notes
    assert run.array("out").tolist() == out.tolist()
    assert run.array("scratch").tolist() == [1, 3, 5, 7]
    entered = {"awkward", "Box", "operator()", "area", "unit", "count", "same", "lambda", "twice"}
    assert {step.function for step in run.steps} == entered | {"~Box", "operator int"}
    assert run.values("total", 21)[-1].tolist() == [6] * 4
    assert run.values("half", 26).tolist() == [[None, None, 1, 1]]
    assert run.values("turns", 30)[:, 0].tolist() == [1, 2, 3]
    assert run.values("total", 36)[0, 0] == run.values("total", 39)[0, 0] == 16
    assert run.values("total", 39).shape == (1, 4)
    assert run.values("value", 16)[:, 3].tolist() == [3, 0.5]
    assert run.values("v", 3, file="twice.cuh").tolist() == [[0, 2, 4, 6]]


def test_a_function_that_markers_would_break_is_stepped_over():
    source = """
    __device__ int odd(int x) {
        auto one = [] { return 1; };
        constexpr int n = one();
        return x + n;
    }
    __global__ void k(int* out) { *out = odd(1); }"""
    run = gw.compile(source).k.debug[1, 1](np.zeros(1, np.int32))
    assert run.notes == ["The debugger cannot step into odd."]
    assert run.array("out")[0] == 2


@pytest.mark.release
def test_a_loops_own_variable_keeps_its_value_to_the_end_of_the_turn():
    source = """__global__ void k() {
        int list[3] = {4, 5, 6}, total = 0, turns = 3;
        for (int each : list)
            total += each;
        for (auto& each : list) each *= 2;
        while (int left = turns--)
            total += left;
    }"""
    run = gw.compile(source).k.debug[1, 1]()
    assert run.values("each", 3).tolist() == run.values("each", 4).tolist() == [[4], [5], [6]]
    assert run.values("each", 5).tolist() == [[8], [10], [12]]
    assert run.values("left", 7).tolist() == [[3], [2], [1]]
    assert run.values("turns", 6).tolist() == [[2], [1], [0], [-1]]


@pytest.mark.release
def test_members_and_captures():
    source = """template <class T> struct Half { T a, b; __device__ Half(T); __device__ T get(); };
    template <class T> __device__ Half<T>::Half(T given) { a = given; }
    template <class T> __device__ T Half<T>::get() { return a; }
    __device__ void litter() { int junk[8] = {9, 9, 9, 9, 9, 9, 9, 9}; }
    __device__ void make() { Half<int> half(1); half.get(); }
    __global__ void k() {
        litter(); make();
        auto count = [n = 5]() mutable {
            n++;
        };
        count(); count();
    }"""
    run = gw.compile(source).k.debug[1, 1]()
    assert run.values("half", 5).tolist() == [[(1, None)]]
    assert [run.values("*this", line)["a"].tolist() for line in (2, 3)] == [[[1]], [[1]]]
    assert run.values("n", 9).tolist() == [[6], [7]]
