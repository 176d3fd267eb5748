"""Mathematical functions are within their stated errors for every argument, wherever it lies."""

import ctypes
import functools
import math
import re

import numpy as np
import pytest

from jit_support import DTYPES, assert_same, compile_text, function, function_text, shaped

# The reference, on f64, and the bound in units in the last place.
UNARY = {
    "exp": (np.exp, 1.1),
    "exp2": (np.exp2, 1.1),
    "expm1": (np.expm1, 1.7),
    "log": (np.log, 1.4),
    "log2": (np.log2, 1.8),
    "log10": (np.log10, 2),
    "log1p": (np.log1p, 1.5),
    "sin": (np.sin, 1.6),
    "cos": (np.cos, 1.6),
    "tan": (np.tan, 3),
    "asin": (np.arcsin, 2.5),
    "acos": (np.arccos, 1.4),
    "atan": (np.arctan, 1.6),
    "sinh": (np.sinh, 2),
    "cosh": (np.cosh, 1.6),
    "tanh": (np.tanh, 2.7),
    "asinh": (np.arcsinh, 2.3),
    "acosh": (np.arccosh, 2.3),
    "atanh": (np.arctanh, 2.5),
    "erf": (np.vectorize(math.erf), 4),
    "erfc": (np.vectorize(math.erfc), 1),
    "cbrt": (np.cbrt, 1),
    "rsqrt": (lambda x: 1 / np.sqrt(x), 1.5),
    "sqrt": (np.sqrt, 0.5),
    "floor": (np.floor, 0),
    "ceil": (np.ceil, 0),
    "trunc": (np.trunc, 0),
    "roundeven": (np.rint, 0),
    "round": (lambda x: np.copysign(np.floor(abs(x) + 0.5), x), 0),
}
BINARY = {"powf": (np.power, 1), "atan2": (np.arctan2, 2), "remf": (np.fmod, 0)}
FUNCTIONS = UNARY | BINARY

MAGNITUDES = [0, 2**-149, 2**-127, 2**-126, 2**-64, 2**-25, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 4, 9.01]
MAGNITUDES += [10.05, 17.33, 87.34, 88.72284, 89.41599, 103.97208, 127, 128, 149, 150, 2**23]
MAGNITUDES += [2**24, 2**28, 2**30, 2**64, 2**127, math.pi / 2, math.pi, math.inf, math.nan]
# The nearest to a multiple of pi / 2 in each range that is reduced in its own way, and a border.
MAGNITUDES += [*map(float.fromhex, ["0x1.f9cbe2p7", "0x1.47d0fep34", "0x1.f37c8ap95"]), 2**76]


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


def with_neighbours(values):
    x = np.float32(values)
    x = np.concatenate([x, np.nextafter(x, np.float32(0)), np.nextafter(x, np.float32(np.inf))])
    return np.concatenate([x, -x])


@functools.cache
def arguments(name):
    rng, count = np.random.default_rng(17), 20_000
    special = with_neighbours(MAGNITUDES)
    anything = rng.integers(0, 2**32, count, np.uint32).view(np.float32)
    usual = np.float32(rng.standard_normal(count) * 2 ** rng.uniform(-3, 6, count))
    if name in UNARY:
        turns = with_neighbours(np.rint(2 ** rng.uniform(0, 26, 1000)) * np.pi / 2)
        return (rng.permutation(np.concatenate([special, anything, usual, turns])),)
    x = np.concatenate([anything, usual, 1 + usual / 256])
    if name == "powf":
        y = rng.uniform(-152, 130, len(x)) / np.log2(abs(x))
        y = np.float32(np.where(x < 0, np.rint(y), y))
    else:
        y = np.concatenate([anything[::-1], usual[::-1], usual / 2**22])
    pairs = np.meshgrid(special, special)
    return np.append(x, pairs[0]), np.append(y, pairs[1])


def text_of(name, t, flags=""):
    names = ["%x", "%y"][: 1 + (name in BINARY)]
    op = f"%r = {'arith' if name == 'remf' else 'math'}.{name} {', '.join(names)} {flags} : {t}"
    return function_text(", ".join(f"{each}: {t}" for each in names), op, t)


def reference(name, *arrays):
    # Adding makes signalling NaNs quiet, which C's pow tells apart.
    return FUNCTIONS[name][0](*(a.astype(np.float64) + -0.0 for a in arrays))


def assert_within(got, exact, units):
    """Infinity counts as the number after the last, but what is special must be exactly so."""
    special = ~np.isfinite(exact) | (exact == 0)
    assert_same_bits(got[special], exact[special].astype(got.dtype))
    got, exact = (np.clip(np.float64(a[~special]), -(2.0**128), 2.0**128) for a in (got, exact))
    assert_same(np.signbit(got), np.signbit(exact))
    exponents = np.frexp(np.clip(abs(exact), 2.0**-126, 2.0**127))[1]
    assert np.ldexp(abs(got - exact), 24 - exponents).max(initial=0) <= units


def assert_same_bits(got, expected):
    """But for those of a NaN."""
    assert got.dtype == expected.dtype
    got, expected = np.float64(got), np.float64(expected)
    assert_same(got, expected)
    assert_same(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


def mapped(body, *elements):
    """@f computes %b from %a, or %a and %n, for each element."""
    types = [shaped("?", element) for element in elements or ["f32"]]
    tensors, scalars = ["%x", "%y"][: len(types)], ["%a", "%n"]
    element, t = (elements or ["f32"])[0], types[0]
    declared = ", ".join(map("{}: {}".format, scalars, elements or ["f32"]))
    return function_text(
        ", ".join(map("{}: {}".format, tensors, types)),
        f"""%r = linalg.map ins({", ".join(tensors)} : {", ".join(types)}) outs(%x : {t})
          ({declared}, %old: {element}) {{ {body}\nlinalg.yield %b : {element} }}""",
        t,
    )


@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_and_independence_of_place(name):
    f, arrays = compile_text(text_of(name, shaped("?"))).f, arguments(name)
    got = f(*arrays)
    assert_within(got, reference(name, *arrays), FUNCTIONS[name][1])
    order = np.random.default_rng(0).permutation(len(got))
    assert_same_bits(f(*(a[order] for a in arrays)), got[order])
    alone = [f(*(a[i : i + 1] for a in arrays)) for i in order[:2000]]
    assert_same_bits(np.concatenate(alone), got[order[:2000]])


SPELLED_OUT = [*list(UNARY)[: list(UNARY).index("rsqrt")], *BINARY]


@pytest.mark.parametrize("name", SPELLED_OUT)
def test_error_without_fused_multiply_add(name):
    lowered = compile_text(text_of(name, "f32", "fastmath<afn>")).stages["llvm"]
    unfused, count = re.subn(
        r"%(\w+) = llvm.intr.fmuladd\((%\w+), (%\w+), (%\w+)\) : .* -> (\w+)",
        r"%product\1 = llvm.fmul \2, \3 : \5\n%\1 = llvm.fadd %product\1, \4 : \5",
        lowered,
    )
    assert count > 0
    scalar = re.sub(r"@\S+?\(", "@scalar(", unfused[unfused.index("llvm.func") :], count=1)
    arrays = arguments(name)
    types = ["f32"] * len(arrays)
    operands = ", ".join(["%a", "%n"][: len(arrays)])
    call = f"%b = llvm.call @scalar({operands}) : ({', '.join(types)}) -> f32"
    f = compile_text(f"module {{ {mapped(call, *types)}\n{scalar}").f
    assert_within(f(*arrays), reference(name, *arrays), FUNCTIONS[name][1] + 0.5)


@pytest.mark.parametrize("element", ["f16", "bf16"])
@pytest.mark.parametrize("name", ["exp", "log1p", "sin", "erf", "tanh", "rsqrt", "powf", "remf"])
def test_narrow_floats_round_the_result_of_f32(name, element):
    every = np.arange(2**16, dtype=np.uint16).view(DTYPES[element])
    arrays = [every, np.random.default_rng(0).permutation(every)][: 1 + (name in BINARY)]
    wide = compile_text(text_of(name, shaped("?"))).f(*(a.astype(np.float32) for a in arrays))
    got = compile_text(text_of(name, shaped("?", element))).f(*arrays)
    assert_same_bits(got, wide.astype(every.dtype))


def test_exact_results():
    def apply(name, *values):
        return compile_text(text_of(name, shaped("?"))).f(*map(np.float32, values))

    def check(name, *values, expected):
        assert_same(apply(name, *values), np.float32(expected))

    n = np.arange(-149, 128)
    check("exp2", n, expected=2.0**n)
    check("log2", 2.0**n, expected=n)
    check("log10", 10.0 ** np.arange(11), expected=np.arange(11))
    check("cbrt", np.arange(-256, 257) ** 3, expected=np.arange(-256, 257))
    powers = np.array([(b, e) for b in range(-300, 300) for e in range(25) if abs(b**e) <= 2**24])
    check("powf", *powers.T, expected=powers[:, 0] ** powers[:, 1])
    for name in ("exp", "cos", "cosh", "erfc"):
        check(name, [0], expected=[1])
    for name in ("tanh", "erf"):
        check(name, [-np.inf, -1e9, -10, 10, 1e9, np.inf], expected=[-1] * 3 + [1] * 3)
        assert abs(apply(name, np.linspace(-11, 11, 200_000))).max() == 1


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 4, 7, -1, -2, -3, 0.5, -0.5, 1.5, 1024, 1025])
def test_constant_exponents(exponent):
    [x] = arguments("exp")
    exact = reference("powf", x, np.full_like(x, exponent))
    bodies = [f"%n = arith.constant {exponent:.1f} : f32\n%b = math.powf %a, %n : f32"]
    if exponent == int(exponent):
        for t in ("i64", "i128"):
            bodies.append(
                f"%n = arith.constant {exponent} : {t}\n%b = math.fpowi %a, %n : f32, {t}"
            )
    for body in bodies:
        assert_within(compile_text(mapped(body)).f(x), exact, 1.5)


@pytest.mark.parametrize("op, element", [("powf", "f32"), ("fpowi", "i32")])
def test_cube_of_a_tensor_is_two_products_on_vectors(op, element):
    t, exponents = shaped([64]), shaped([64], element)
    three, types = ("3.0", t) if op == "powf" else ("3", f"{t}, {exponents}")
    body = f"%n = arith.constant dense<{three}> : {exponents}\n%r = math.{op} %x, %n : {types}"
    kernels = compile_text(function_text(f"%x: {t}", body, t))
    x = np.linspace(-3, 3, 64, dtype=np.float32)
    assert_same(kernels.f(x), x * x * x)
    assert re.search(r"llvm.fmul .* : vector", kernels.stages["llvm"])
    assert "fmuladd" not in kernels.stages["llvm"]


@pytest.mark.parametrize("element", ["i8", "i32", "i64", "index"])
def test_integer_exponents(element):
    dtype = DTYPES.get(element, np.int64)
    least, greatest = np.iinfo(dtype).min, np.iinfo(dtype).max
    exponents = np.array([*range(-128, 128, 3), -1, 0, 2, least, least + 1, greatest], dtype)
    x, n = (a.ravel() for a in np.meshgrid(with_neighbours(MAGNITUDES), exponents))
    f = compile_text(mapped(f"%b = math.fpowi %a, %n : f32, {element}", "f32", element)).f
    magnitude = reference("powf", abs(x), n)
    assert_within(f(x, n), np.where(n % 2, np.copysign(magnitude, x), magnitude), 1)


def test_powers_of_f64_and_of_integers():
    n = np.arange(-70, 70)
    f = compile_text(mapped("%b = math.fpowi %a, %n : f64, i64", "f64", "i64")).f
    assert_same(f(np.full(len(n), -2.0), n * 15 - 1), (-2.0) ** (n * 15 - 1))
    f = compile_text(mapped("%b = math.ipowi %a, %n : i64", "i64", "i64")).f
    assert_same(f(n, abs(n)), n ** abs(n))
    for exponent in (0, 1, 5):
        constant = f"%n = arith.constant {exponent} : i64\n"
        f = compile_text(mapped(constant + "%b = math.fpowi %a, %n : f64, i64", "f64")).f
        assert_same(f(n / 4), (n / 4) ** exponent)
        f = compile_text(mapped(constant + "%b = math.ipowi %a, %n : i64", "i64")).f
        assert_same(f(n), n**exponent)


def test_sincos():
    t, [x] = shaped("?"), arguments("sin")
    f = compile_text(f"""func.func @f(%x: {t}) -> ({t}, {t}) {{
      %sin, %cos = math.sincos %x : {t}
      return %sin, %cos : {t}, {t} }}""").f
    for name, got in zip(["sin", "cos"], f(x), strict=True):
        assert_same_bits(got, compile_text(text_of(name, t)).f(x))


@pytest.mark.parametrize("shape", [(), (1,), (5,), (2, 3), (2, 2, 8)])
@pytest.mark.parametrize("name", ["erf", "sin"])
def test_own_vectors_match_tensors(name, shape):
    t, v = shaped(shape), shaped(shape, kind="vector")
    at = ", ".join(["%c0"] * len(shape))
    body = f"""%c0 = arith.constant 0 : index
      %pad = arith.constant 0.0 : f32
      %a = vector.transfer_read %x[{at}], %pad : {t}, {v}
      %b = math.{name} %a : {v}
      %r = vector.transfer_write %b, %x[{at}] : {v}, {t}"""
    x = np.geomspace(0.7, 1e9, math.prod(shape), dtype=np.float32).reshape(shape)
    assert_same(function(f"%x: {t}", body, t)(x), compile_text(text_of(name, t)).f(x))


def test_formulas_with_branches_in_regions_of_one_block():
    f = function(
        "%a: memref<2xf32>",
        """%c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        memref.alloca_scope {
          %x = memref.load %a[%c0] : memref<2xf32>
          %y = math.sin %x fastmath<afn> : f32
          memref.store %y, %a[%c0] : memref<2xf32>
        }
        memref.generic_atomic_rmw %a[%c1] : memref<2xf32> {
        ^bb0(%x: f32):
          %y = math.sin %x fastmath<afn> : f32
          memref.atomic_yield %y : f32
        }""",
    )
    a = np.float32([1e20, 1e30])
    exact = reference("sin", a)
    f(a)
    assert_within(a, exact, UNARY["sin"][1])


def test_softmax_calls_no_library():
    t = shaped("??")
    body = f"%r = linalg.softmax dimension(1) ins(%x : {t}) outs(%x : {t}) -> {t}"
    kernels = compile_text(function_text(f"%x: {t}", body, t))
    assert "intr.exp" not in kernels.stages["llvm"]
    x = np.random.default_rng(0).standard_normal((3, 77), np.float32)
    x[:, ::5] = -np.inf
    np.testing.assert_allclose(kernels.f(x), np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-6)


@pytest.mark.parametrize("name", ["exp", "tanh", "erf", "sin"])
def test_other_scalars_and_f64_keep_the_c_library(name):
    libm, x = ctypes.CDLL("libm.so.6"), np.linspace(-3, 3, 500, dtype=np.float32).tolist()
    single = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float)((name + "f", libm))
    f = compile_text(text_of(name, "f32")).f
    assert list(map(f, x)) == list(map(single, x))
    f = compile_text(text_of(name, shaped("?", "f64"))).f
    assert f(np.array(x)).tolist() == list(map(getattr(math, name), x))
