"""The default schedule computes what NumPy does, for any shape, dtype and layout."""

import numpy as np
import pytest

from jit_support import (
    DTYPES,
    assert_same,
    compile_text,
    function,
    in_layouts,
    kernel_calls,
    shaped,
    structured,
    whole_numbers,
)

# Around the sizes of a register tile and of a cache block.
SIZES = [0, 1, 2, 5, 6, 7, 15, 16, 17, 33, 64, 100, 255, 257, 300]
ANY_STRIDES = ", strided<[?, ?], offset: ?>"


@pytest.fixture
def rng():
    return np.random.default_rng(22)


def matmul(m, n, k, element="f32", result=None, **options):
    inputs = [shaped(shape, element, **options) for shape in ((m, k), (k, n))]
    return structured("matmul", inputs, shaped((m, n), result or element, **options))


def operands(rng, m, n, k, element="f32", limit=3):
    return [whole_numbers(rng, shape, element, limit) for shape in ((m, k), (k, n), (m, n))]


@pytest.mark.parametrize("element", DTYPES)
def test_dynamic_matmul(rng, element):
    f = compile_text(matmul("?", "?", "?", element)).f
    for m, n, k in rng.choice(SIZES, (12, 3)):
        a, b, c = operands(rng, m, n, k, element, limit=1)
        exact = np.complex128 if element.startswith("complex") else np.float64
        expected = (a.astype(exact) @ b.astype(exact) + c.astype(exact)).astype(c.dtype)
        assert_same(f(a, b, c), expected)


@pytest.mark.parametrize("seed", range(24))
def test_static_and_mixed_matmul(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.choice(SIZES, 3)
    declared = ["?" if rng.random() < 0.2 else size for size in sizes]
    a, b, c = operands(rng, *sizes)
    assert_same(compile_text(matmul(*declared)).f(a, b, c), a @ b + c)


def test_matmul_on_strided_memrefs(rng):
    f = compile_text(matmul("?", "?", "?", kind="memref", layout=ANY_STRIDES)).f
    a, b, c = operands(rng, 23, 37, 19)
    for x, y in zip(in_layouts(a), in_layouts(b), strict=True):
        for out in list(in_layouts(c.copy())):
            f(x, y, out)
            assert_same(out, a @ b + c)


def test_matmul_that_widens(rng):
    a, b, _ = operands(rng, 29, 35, 300, "i8", limit=127)
    f = compile_text(matmul(29, 35, 300, "i8", result="i32")).f
    assert_same(f(a, b, np.zeros((29, 35), np.int32)), a.astype(np.int32) @ b.astype(np.int32))


def test_infinity_stays_in_its_row_and_column(rng):
    a, b, c = (np.abs(x) + 1 for x in operands(rng, 13, 19, 21))
    a[3, 4] = b[5, 18] = np.inf
    expected = (a[:, :, None] * b).sum(axis=1) + c
    assert_same(compile_text(matmul("?", "?", "?")).f(a, b, c), expected)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "subscripts",
    [
        "km,kn->mn",
        "mk,nk->mn",
        "mk,kn->nm",
        "bmk,bkn->bmn",
        "bmk,kn->bmn",
        "bmk,bkn->mn",
        "mbk,bkn->mnb",
        "mk,k->m",
        "k,kn->n",
        "k,k->",
    ],
)
def test_contractions(rng, subscripts, dynamic):
    sizes = {"b": 3, "m": 20, "n": 35, "k": 41}
    terms = subscripts.replace("->", ",").split(",")
    loops = ", ".join(sorted(set("".join(terms))))
    maps = ", ".join(f"affine_map<({loops}) -> ({', '.join(term)})>" for term in terms)
    types = [shaped(["?" if dynamic else sizes[loop] for loop in term]) for term in terms]
    f = compile_text(structured("contract", types[:2], types[2], f"indexing_maps = [{maps}]")).f
    a, b, c = (whole_numbers(rng, [sizes[loop] for loop in term]) for term in terms)
    assert_same(f(a, b, c), np.asarray(np.einsum(subscripts, a, b) + c))


@pytest.mark.parametrize("seed", range(30))
def test_random_product_with_a_transposing_consumer(seed):
    rng = np.random.default_rng(seed)
    loops = list("ijkl"[: rng.integers(2, 5)])
    sizes = dict(zip(loops, rng.permutation([1, 3, 19, 37, 290])[: len(loops)], strict=True))
    declared = {loop: "?" if rng.random() < 0.3 else size for loop, size in sizes.items()}
    a, b, c = (rng.permutation(loops)[: rng.integers(1, len(loops) + 1)] for _ in range(3))
    a = [*a, *(loop for loop in loops if loop not in a and loop not in b)]
    order = rng.permutation(len(c))
    terms = a, b, c, c[order]
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(t)})>" for t in terms[:3])
    iterators = ", ".join('"parallel"' if loop in c else '"reduction"' for loop in loops)
    ta, tb, tc, td = (shaped([declared[loop] for loop in term]) for term in terms)
    f = compile_text(f"""
    func.func @f(%a: {ta}, %b: {tb}, %c: {tc}, %d: {td}) -> {td} {{
      %product = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}
          ins(%a, %b : {ta}, {tb}) outs(%c : {tc}) {{
      ^bb0(%x: f32, %y: f32, %old: f32):
        %term = arith.mulf %x, %y : f32
        %new = arith.addf %old, %term : f32
        linalg.yield %new : f32
      }} -> {tc}
      %moved = linalg.transpose ins(%product : {tc}) outs(%d : {td}) permutation = {order.tolist()}
      %result = arith.subf %moved, %d : {td}
      return %result : {td}
    }}""").f
    arrays = [whole_numbers(rng, [sizes[loop] for loop in term]) for term in terms]
    product = np.einsum("{},{}->{}".format(*map("".join, terms)), *arrays[:2]) + arrays[2]
    assert_same(f(*arrays), np.asarray(product.transpose(order) - arrays[3]))


@pytest.mark.parametrize("stride, dilation", [(1, 1), (2, 1), (1, 2)])
@pytest.mark.parametrize("image, kernel", [("nhwc", "hwcf"), ("nhwc", "fhwc"), ("nchw", "fchw")])
def test_convolutions(rng, image, kernel, stride, dilation):
    x, w = whole_numbers(rng, (2, 9, 45, 18)), whole_numbers(rng, (3, 3, 18, 21))
    windows = np.lib.stride_tricks.sliding_window_view(x, (2 * dilation + 1,) * 2, axis=(1, 2))
    y = np.einsum("nhwcij,ijcf->nhwf", windows[:, ::stride, ::stride, :, ::dilation, ::dilation], w)
    x, y = (np.einsum(f"nhwc->{image}", each) for each in (x, y))
    w = np.einsum(f"hwcf->{kernel}", w)
    steps = (
        f"strides = dense<{stride}> : tensor<2xi64>, dilations = dense<{dilation}> : tensor<2xi64>"
    )
    text = structured(
        f"conv_2d_{image}_{kernel}",
        [shaped(x.shape), shaped(w.shape)],
        shaped(y.shape),
        f"{{{steps}}}",
    )
    assert_same(compile_text(text).f(x, w, np.zeros_like(y)), y)


def dense_layer(m, n, k, destination):
    a, b, c, bias = shaped((m, k)), shaped((k, n)), shaped((m, n)), shaped([n])
    sizes = ", ".join(name for name, size in (("%m", m), ("%n", n)) if size == "?")
    return f"""
    func.func @f(%a: {a}, %b: {b}, %bias: {bias}) -> {c} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0.0 : f32
      %m = tensor.dim %a, %c0 : {a}
      %n = tensor.dim %b, %c1 : {b}
      %empty = tensor.empty({sizes}) : {c}
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : {c}) -> {c}
      %product = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zeros : {c}) -> {c}
      %rows = linalg.broadcast ins(%bias : {bias}) outs(%empty : {c}) dimensions = [0]
      %sum = linalg.add ins(%product, %rows : {c}, {c}) outs({destination} : {c}) -> {c}
      %relu = linalg.max ins(%sum, %zeros : {c}, {c}) outs({destination} : {c}) -> {c}
      return %relu : {c}
    }}"""


@pytest.mark.parametrize("destination", ["%empty", "%product"])
@pytest.mark.parametrize("dynamic", [False, True])
def test_consumers_are_fused_into_a_matmul(rng, dynamic, destination):
    sizes = 800, 530, 40
    kernels = compile_text(dense_layer(*("???" if dynamic else sizes), destination))
    for m, n, k in [sizes, *(rng.choice(SIZES, (8, 3)) if dynamic else [])]:
        a, b, bias = (whole_numbers(rng, shape) for shape in ((m, k), (k, n), n))
        assert_same(kernels.f(a, b, bias), np.maximum(a @ b + bias, 0))
    # With dynamic sizes, a single row and a single column have a kernel each.
    assert len(kernel_calls(kernels)) == (3 if dynamic else 1)


@pytest.mark.parametrize("element", ["i8", "i32", "i64", "f16", "f32", "f64"])
def test_elementwise_chain_is_one_vector_loop(rng, element):
    t, kind = shaped("??", element), element[0]
    kernels = compile_text(f"""
    func.func @f(%a: {t}, %b: {t}) -> {t} {{
      %0 = arith.add{kind} %a, %b : {t}
      %1 = arith.mul{kind} %0, %0 : {t}
      %2 = arith.sub{kind} %1, %a : {t}
      return %2 : {t}
    }}""")
    assert kernels.stages["scheduled"].count("linalg.generic") == 1
    assert f"x{element}>, !llvm.ptr" in kernels.stages["vectorized"]
    for shape in rng.choice(SIZES, (10, 2)):
        a, b = (rng.uniform(-9, 9, shape).astype(DTYPES[element]) for _ in range(2))
        for x in in_layouts(a):
            assert_same(kernels.f(x, b), (a + b) * (a + b) - a)


def test_booleans_take_a_byte_each(rng):
    f = compile_text("""
    func.func @f(%a: tensor<?xf32>, %mask: tensor<?xi1>) -> (tensor<?xi1>, tensor<?xf32>) {
      %negated = arith.negf %a : tensor<?xf32>
      %less = arith.cmpf olt, %a, %negated : tensor<?xf32>
      %chosen = arith.select %mask, %a, %negated : tensor<?xi1>, tensor<?xf32>
      return %less, %chosen : tensor<?xi1>, tensor<?xf32>
    }""").f
    a, mask = whole_numbers(rng, 203), rng.random(203) < 0.5
    less, chosen = f(a, mask)
    assert_same(less, a < 0)
    assert_same(chosen, np.where(mask, a, -a))


def generic(source, result, index, body, iterators=("parallel", "parallel"), output="i, j"):
    return compile_text(f"""
    func.func @f(%a: {source}, %out: {result}) -> {result} {{
      %result = linalg.generic {{
        indexing_maps = [affine_map<(i, j) -> ({index})>, affine_map<(i, j) -> ({output})>],
        iterator_types = {str(list(iterators)).replace("'", '"')}
      }} ins(%a : {source}) outs(%out : {result}) {{
      ^bb0(%x: f32, %old: f32):
        {body}
        linalg.yield %y : f32
      }} -> {result}
      return %result : {result}
    }}""").f


@pytest.mark.parametrize(
    "index, shape, expected",
    [
        ("j, i", (37, 21), lambda a: a.T),
        ("i", (21,), lambda a: a[:, None]),
        ("0, j", (1, 37), lambda a: a),
        ("j, j", (37, 37), np.diag),
        ("i + 2, j + 1", (23, 38), lambda a: a[2:, 1:]),
        ("i, 36 - j", (21, 37), lambda a: a[:, ::-1]),
        ("i, 2 * j", (21, 73), lambda a: a[:, ::2]),
        ("i, j floordiv 2", (21, 19), lambda a: a.repeat(2, axis=1)[:, :37]),
        ("i + j", (57,), lambda a: np.lib.stride_tricks.sliding_window_view(a, 37)),
    ],
)
def test_indexing_maps(rng, index, shape, expected):
    f = generic(shaped(shape), shaped((21, 37)), index, "%y = arith.addf %x, %old : f32")
    a, out = whole_numbers(rng, shape, limit=999), whole_numbers(rng, (21, 37))
    assert_same(f(a, out), expected(a) + out)


def test_loop_indices(rng):
    body = """%i = linalg.index 0 : index
              %j = linalg.index 1 : index
              %product = arith.muli %i, %j : index
              %sum = arith.addi %product, %j : index
              %integer = arith.index_cast %sum : index to i32
              %y = arith.sitofp %integer : i32 to f32"""
    a = np.zeros((5, 77), np.float32)
    f = generic(shaped("??"), shaped("??"), "i, j", body)
    assert_same(f(a, a), np.fromfunction(lambda i, j: i * j + j, a.shape, dtype=np.float32))


@pytest.mark.parametrize("axis", [0, 1, (0, 1)])
@pytest.mark.parametrize(
    "op, ufunc", [("addf", np.add), ("maximumf", np.maximum), ("subf", np.subtract)]
)
def test_reductions(rng, op, ufunc, axis):
    kept = {0: "j", 1: "i", (0, 1): ""}[axis]
    iterators = ["parallel" if loop == kept else "reduction" for loop in "ij"]
    body = f"%y = arith.{op} %old, %x : f32"
    f = generic(shaped("??"), shaped("?" * len(kept)), "i, j", body, iterators, kept)
    for shape in rng.choice(SIZES, (8, 2)):
        a = whole_numbers(rng, shape, limit=99)
        expected = ufunc.reduce(a, axis, initial=1) if kept else ufunc.reduce(a.ravel(), initial=1)
        assert_same(f(a, np.ones_like(expected)), np.asarray(expected))


@pytest.mark.parametrize("length", [0, 1, 9, 100])
def test_a_sum_keeps_the_sign_of_zero(length):
    f = function(
        "%a: tensor<?xf32>, %out: tensor<f32>",
        """%r = linalg.reduce {arith.addf} ins(%a : tensor<?xf32>) outs(%out : tensor<f32>)
            dimensions = [0]""",
        "tensor<f32>",
    )
    assert np.signbit(f(np.full(length, -0.0, np.float32), np.float32(-0.0)))
