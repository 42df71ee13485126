"""A use of each function in Clang's headers, over the variables of `source_of`."""

from itertools import product

ROUNDINGS = ("rn", "rz", "ru", "rd")

_KERNEL = """
#include <cuda_bf16.h>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;
template <class T> __device__ void put(double* to, T value) { to[0] = value, to[1] = 0; }
__device__ void put(double* to, unsigned long long n) { to[0] = unsigned(n), to[1] = n >> 32; }
__device__ void put(double* to, long long n) { put(to, (unsigned long long)n); }
__device__ void put(double* to, half x) { put(to, float(x)); }
__device__ void put(double* to, nv_bfloat16 x) { put(to, float(x)); }
__device__ void put(double* to, half2 x) { to[0] = float(x.x), to[1] = float(x.y); }
__device__ void put(double* to, nv_bfloat162 x) { to[0] = float(x.x), to[1] = float(x.y); }
extern "C" __global__ void k(double* out, const double* reals, const unsigned long long* words) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x, count = gridDim.x * blockDim.x;
  const double X = reals[t], Y = reals[count + t], Z = reals[2 * count + t];
  const float x = X, y = Y, z = Z;
  const unsigned long long U = words[t], V = words[count + t];
  const unsigned u = U, v = V, w = U >> 32;
  const int i = u, j = v, small = w % 7;
  const half ha = x, hb = y, hc = z;
  const half2 hA(ha, hb), hB(hb, hc), hC(hc, ha);
  const nv_bfloat16 ba = x, bb = y, bc = z;
  const nv_bfloat162 bA(ba, bb), bB(bb, bc), bC(bc, ba);
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  const auto odd = cg::binary_partition(cg::tiled_partition<32>(cg::this_thread_block()), u & 1);
  float f; double d; int n;
  LINES
}"""


def source_of(expressions):
    """Each thread leaves two doubles for each expression."""
    lines = (f"put(out + 2 * ({at} * count + t), ({each}));" for at, each in enumerate(expressions))
    return _KERNEL.replace("LINES", "\n  ".join(lines))


def _calls(names, *arguments):
    return [f"{name}({each})" for name in names.split() for each in arguments]


INTEGERS = [
    *_calls("__popc __clz __ffs __brev", "u"),
    *_calls("__popcll __clzll __ffsll __brevll", "U"),
    *_calls("abs", "i", "(long long)U"),
    *_calls("min max", "i, j", "u, v", "i, v", "U, V", "(long long)U, V", "x, y", "x, Y"),
    *_calls("__mul24 __mulhi __hadd __rhadd", "i, j"),
    *_calls("__umul24 __umulhi __uhadd __urhadd umin umax", "u, v"),
    *_calls("__mul64hi __umul64hi llmin ullmax", "U, V"),
    *_calls("__sad __usad __byte_perm __dp4a __dp2a_lo __dp2a_hi", "u, v, w"),
    *_calls("__dp4a __dp2a_lo __dp2a_hi", "i, j, small"),
    *_calls("__funnelshift_l __funnelshift_lc __funnelshift_r __funnelshift_rc", "u, v, w % 40"),
    "__fns(u, v % 32, small - 3)",
    *(f"__ld{hint}(words + t)" for hint in ("g", "ca", "cg", "cs", "lu", "cv")),
    *("__ldg((const signed char*)words + t)", "__ldg((const int4*)words + t / 2).z"),
    "(__stcs(out + 2 * t, 0.0), __isGlobal(out) + 2 * __isShared(out))",
]
_BY_SIGN = "absdiff min max avg sad cmplt cmple cmpgt cmpge setlt setle setgt setge"
_PACKED = "add sub addss subss addus subus haddu cmpeq cmpne seteq setne"
PACKED = [
    *(f"__v{name}{s}{n}(u, v)" for name, s, n in product(_BY_SIGN.split(), "su", "24")),
    *(f"__v{name}{n}(u, v)" for name, n in product(_PACKED.split(), "24")),
    *(f"__v{name}{n}(u)" for name, n in product(("neg", "negss", "abs", "absss"), "24")),
]
_WHOLE = {"int": "i", "uint": "u", "ll": "U", "ull": "U"}
FLOATS = [
    *(
        f"__{letter}{name}_{end}({arguments})"
        for letter, one, two in (("f", "x", "x, y"), ("d", "X", "X, Y"))
        for names, arguments in (("add sub mul div", two), ("rcp sqrt", one))
        for name, end in product(names.split(), ROUNDINGS)
    ),
    *(f"__fmaf_{end}(x, y, z) + __fma_{end}(X, Y, Z)" for end in ROUNDINGS),
    *(f"__double2float_{end}(X)" for end in ROUNDINGS),
    *(f"__float2{name}_{end}(x)" for name, end in product(_WHOLE, ROUNDINGS)),
    *(f"__double2{name}_{end}(X)" for name, end in product(_WHOLE, ROUNDINGS)),
    *(f"__{name}2float_{end}({_WHOLE[name]})" for name, end in product(_WHOLE, ROUNDINGS)),
    *(f"__{name}2double_{end}(U)" for name, end in product(("ll", "ull"), ROUNDINGS)),
    *_calls("__saturatef __sinf __cosf __log2f __logf __expf __isnanf __isinff __finitef", "x"),
    *_calls("fabs ceil floor trunc rint nearbyint round sqrt logb ilogb", "x", "X"),
    *_calls("isnan isinf isfinite lrint llrint", "x", "X"),
    *_calls("lround llround", "fmodf(x, 1e9f) + 0.5f", "fmod(X, 1e9)"),
    *_calls("fmin fmax fdim fmod remainder nextafter", "x, y", "X, Y"),
    *_calls("ldexp scalbn", "x, j % 200", "X, j % 1100"),
    *("frexpf(x, &n)", "(frexp(X, &n), isfinite(X) ? n : 0)", "modff(x, &f)", "(modf(X, &d), d)"),
    *("remquo(X, Y, &n)", "(remquo(1.0 * i, 7.0 + small, &n), n % 8)", "copysign(x, 1.0f * i)"),
    *("__hiloint2double(i, j)", "__double2hiint(1.0 * i)", "__uint_as_float(u)"),
]


def _small_floats(name, letter):
    a, b, c, pair, other, third = (letter + each for each in "abcABC")
    whole = _WHOLE | {"short": "i", "ushort": "u"}
    tests = [test + end for test in ("eq", "ne", "lt", "le", "gt", "ge") for end in ("", "u")]
    signs = ("+", "-", "*", "==", "!=", "<", "<=", ">", ">=")
    return [
        *(f"__float2{name}_{end}(x)" for end in ROUNDINGS),
        *(f"__{name}2{kind}_{end}({a})" for kind, end in product(whole, ROUNDINGS)),
        *(f"__{kind}2{name}_{end}({whole[kind]})" for kind, end in product(whole, ROUNDINGS)),
        *(f"__{name}2char_rz({a})", f"__{name}2uchar_rz({a})"),
        *(f"__double2{name}(X)", f"__ushort_as_{name}(u)", f"__floats2{name}2_rn(x, y)"),
        *(f"{a} {sign} {b}" for sign in signs),
        *(f"{pair} {sign} {other}" for sign in signs),
        *_calls("__hadd_sat __hmul_sat __hmin __hmax __hmin_nan __hmax_nan", f"{a}, {b}"),
        *_calls("__hsub2_sat __hmin2 __hmax2_nan", f"{pair}, {other}"),
        *_calls("__hfma __hfma_sat __hfma_relu", f"{a}, {b}, {c}"),
        *_calls("__hfma2 __hfma2_relu", f"{pair}, {other}, {third}"),
        *_calls("__hneg __habs __hisnan __hisinf hceil hfloor htrunc hrint", a),
        *_calls("__hneg2 __habs2 __hisnan2 __lowhigh2highlow __high2float", pair),
        *(f"__h{test}({a}, {b}) + 2 * __hb{test}2({pair}, {other})" for test in tests),
        *(f"__h{test}2{end}({pair}, {other})" for test, end in product(tests, ("", "_mask"))),
        *(f"__shfl_xor_sync(~0u, {a}, 5)", f"__shfl_up_sync(~0u, {pair}, 3)"),
    ]


HALVES, BFLOATS = _small_floats("half", "h"), _small_floats("bfloat16", "b")
_OF_A_GROUP = (
    *("%.thread_rank()", "%.size()", "%.shfl(U, small % %.size())", "%.shfl_up(X, 2)"),
    *("%.any(u & 2)", "%.all(u & 14)", "%.ballot(u & 2)", "%.match_any(small)"),
    *("cg::reduce(%, u, cg::plus<unsigned>())", "cg::reduce(%, i, cg::less<int>())"),
    *("cg::inclusive_scan(%, u)", "cg::exclusive_scan(%, u)"),
)
WARPS = [
    *(
        f"__shfl{kind}_sync(~0u, {value}, small, {width})"
        for kind, value, width in product(("", "_up", "_down", "_xor"), "uxUX", (32, 8))
    ),
    *_calls("__all_sync __any_sync __ballot_sync __match_any_sync", "~0u, small"),
    *(f"__reduce_{name}_sync(~0u, {n})" for name, n in product(("add", "min", "max"), "iu")),
    *_calls("__reduce_and_sync __reduce_or_sync __reduce_xor_sync", "~0u, u"),
    *_calls("__syncthreads_count __syncthreads_and __syncthreads_or", "small"),
    *("__match_all_sync(~0u, U * 0, &n)", "tile.shfl_down(i, 3)", "tile.shfl_xor(x, 5)"),
    *("tile.meta_group_rank()", "tile.meta_group_size()", "cg::this_grid().thread_rank()"),
    "cg::tiled_partition(cg::this_thread_block(), 4).thread_rank()",
    *(
        each.replace("%.", f"{group}.").replace("%,", f"{group},")
        for each, group in product(_OF_A_GROUP, ("tile", "odd"))
    ),
]
EXACT = {
    "integers": INTEGERS,
    "packed": PACKED,
    "floats": FLOATS,
    "halves": HALVES,
    "bfloats": BFLOATS,
    "warps": WARPS,
}

_OF_ONE = """
    sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10
    log1p cbrt rcbrt rsqrt erf erfc erfcx erfinv erfcinv normcdf normcdfinv tgamma sinpi cospi
"""


def maths(suffix, x, y, z):
    """Those whose error CUDA bounds relative to the result."""
    return [
        *(f"{name}{suffix}({x})" for name in _OF_ONE.split()),
        *(f"{name}{suffix}({x}, {y})" for name in ("atan2", "hypot", "rhypot", "pow")),
        *(f"{name}{suffix}({x}, {y}, {z})" for name in ("norm3d", "rnorm3d")),
        *(f"norm4d{suffix}({x}, {y}, {z}, {x})", f"lgamma{suffix}(3 + fabs({x}))"),
        *(f"{name}{suffix}(fmod{suffix}(fabs({x}), 0.5))" for name in ("j0", "j1", "y0", "y1")),
    ]
