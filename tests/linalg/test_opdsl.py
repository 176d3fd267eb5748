"""Ops defined in OpDSL: what they compute, the IR they build and the mistakes they report."""

# ruff: noqa: B008, E741

import functools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from linalg_support import arguments, body_names, build, only_op, run, sample
from mlir import ir
from mlir.dialects.linalg.opdsl.lang import (
    TV,
    BinaryFn,
    BinaryFnAttrDef,
    D,
    IndexAttrDef,
    ReduceFn,
    S,
    ScalarDef,
    T,
    TensorDef,
    TernaryFn,
    TypeFn,
    TypeFnAttrDef,
    U,
    UnaryFn,
    UnaryFnAttrDef,
    const,
    domain,
    index,
    linalg_structured_op,
)

pytestmark = pytest.mark.usefixtures("context")
on_floats_and_integers = pytest.mark.parametrize("dtype", [np.float32, np.int32])

F = "tensor<4x4xf32>"


@linalg_structured_op
def product(
    A=TensorDef(T, S.M, S.K),
    B=TensorDef(T, S.K, S.N),
    C=TensorDef(U, S.M, S.N, output=True),
    cast=TypeFnAttrDef(default=TypeFn.cast_signed),
):
    domain(D.m, D.n, D.k)
    C[D.m, D.n] += cast(U, A[D.m, D.k]) * cast(U, B[D.k, D.n])


@linalg_structured_op
def pool(
    I=TensorDef(T, S.W),
    K=TensorDef(TV.Any, S.K, index_dims=[D.k]),
    O=TensorDef(T, S.OW, output=True),
    reduce=BinaryFnAttrDef(default=BinaryFn.max_signed),
    steps=IndexAttrDef(S.stride, S.dilation, default=[1, 1]),
):
    O[D.w] = reduce[D.k](I[D.w * S.stride + D.k * S.dilation])


@linalg_structured_op
def axpy(a=ScalarDef(T), X=TensorDef(T), Y=TensorDef(T, output=True)):
    Y[None] = BinaryFn.max_signed(a * X[None] + Y[None], 0)


@linalg_structured_op
def distances(
    A=TensorDef(T, S.M, S.K), B=TensorDef(T, S.N, S.K), O=TensorDef(T, S.M, S.N, output=True)
):
    O[D.m, D.n] += (A[D.m, D.k] - B[D.n, D.k]) * (A[D.m, D.k] - B[D.n, D.k])


@linalg_structured_op
def ramp(O=TensorDef(T, S.M, S.N, output=True)):
    O[D.i, D.j] = TypeFn.cast_signed(T, index(D.i) * 10 + index(D.j)) - TypeFn.cast_signed(
        T, const(3)
    )


@linalg_structured_op
def extremes(
    X=TensorDef(T, S.M, S.N),
    low=TensorDef(T, S.M, output=True),
    high=TensorDef(T, S.M, output=True),
):
    high[D.m] = ReduceFn.max_signed[D.n](X[D.m, D.n])
    low[D.m] = ReduceFn.min_signed[D.n](X[D.m, D.n])


def pointwise(function):
    """Defines `Y = function(X)` and returns a builder for it."""

    @linalg_structured_op
    def op(X=TensorDef(T), Y=TensorDef(U, output=True)):
        Y[None] = function(X[None])

    return lambda x, y=None: op(x, outs=[x if y is None else y])


@on_floats_and_integers
@pytest.mark.parametrize(("cast", "view"), [(None, np.int8), (TypeFn.cast_unsigned, np.uint8)])
def test_product(dtype, cast, view):
    a, b, c = sample((3, 5), np.int8), sample((5, 4), np.int8, 1), sample((3, 4), dtype, 2)
    result = run(lambda x, y, z: product(x, y, outs=[z], cast=cast), a, b, c)
    assert_array_equal(result, c + a.view(view).astype(dtype) @ b.view(view).astype(dtype))


@on_floats_and_integers
def test_pool(dtype):
    x, window, out = sample(11, dtype), np.zeros(2, np.float64), np.full(3, 99, dtype)
    result = run(
        lambda a, b, c: pool(a, b, outs=[c], reduce=BinaryFn.min_signed, steps=[3, 4]),
        x,
        window,
        out,
    )
    assert_array_equal(result, np.minimum(x[0:7:3], x[4:11:3]))


@on_floats_and_integers
@pytest.mark.parametrize("shape", [(), (5,), (2, 3, 4)])
def test_any_rank(dtype, shape):
    x, y = sample(shape, dtype), sample(shape, dtype, 1)
    result = run(lambda a, b, c: axpy(a, b, outs=c), dtype(3), x, y)
    assert_array_equal(result, np.maximum(3 * x + y, 0))


@on_floats_and_integers
def test_distances(dtype):
    a, b = sample((3, 5), dtype), sample((4, 5), dtype, 1)
    result = run(lambda x, y, z: distances([x, y], outs=[z]), a, b, np.zeros((3, 4), dtype))
    assert_array_equal(result, ((a[:, None] - b) ** 2).sum(axis=2))


@on_floats_and_integers
def test_index_and_const(dtype):
    result = run(lambda out: ramp(outs=[out]), np.zeros((3, 4), dtype))
    assert_array_equal(result, np.arange(3)[:, None] * 10 + np.arange(4) - 3)


@on_floats_and_integers
def test_two_outputs(dtype):
    x = sample((3, 6), dtype)
    low, high = run(
        lambda a, b, c: tuple(extremes(a, outs=[b, c])),
        x,
        np.full(3, 99, dtype),
        np.full(3, -99, dtype),
    )
    assert_array_equal([low, high], [x.min(axis=1), x.max(axis=1)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_numbers_and_division(dtype):
    x = np.arange(1, 6).astype(dtype)
    result = run(pointwise(lambda v: (1 - v) / 4 + 2.5 * -v + 3 / v * UnaryFn.sqrt(2)), x)
    assert_allclose(result, (1 - x) / 4 - 2.5 * x + 3 / x * np.sqrt(2), rtol=1e-6)


def test_integer_division_rounds_to_zero():
    assert_array_equal(run(pointwise(lambda v: v / 2), np.array([-7, 7], np.int64)), [-3, 3])


def test_select():
    @linalg_structured_op
    def keep(mask=TensorDef(U), X=TensorDef(T, output=True)):
        X[None] = TernaryFn.select(mask[None], X[None], -1)

    mask, x = np.array([True, False]), np.array([5, 6], np.float32)
    assert_array_equal(run(lambda a, b: keep(a, outs=[b]), mask, x), [5, -1])


def test_every_unary_function():
    @linalg_structured_op
    def apply(X=TensorDef(T), Y=TensorDef(T, output=True), fun=UnaryFnAttrDef(default=UnaryFn.exp)):
        Y[None] = fun(X[None])

    in_numpy = "exp log abs ceil floor reciprocal round sqrt square tanh"
    expected = {name: getattr(np, name) for name in in_numpy.split()}
    expected |= {"negf": np.negative, "rsqrt": lambda v: v**-0.5, "erf": np.vectorize(math.erf)}
    assert set(expected) == {name for name in vars(UnaryFn) if not name.startswith("_")}
    x = np.array([0.25, 1.75, 3.0])
    results = run(
        lambda v: [apply(v, outs=[v], fun=getattr(UnaryFn, name)) for name in expected], x
    )
    assert_allclose(results, [function(x) for function in expected.values()], rtol=1e-6)


@pytest.mark.parametrize(
    ("source", "target", "signed", "unsigned"),
    [
        ("i8", "i32", "arith.extsi", "arith.extui"),
        ("i32", "i8", "arith.trunci", "arith.trunci"),
        ("f32", "i8", "arith.fptosi", "arith.fptoui"),
        ("f16", "bf16", "arith.extf arith.truncf", "arith.extf arith.truncf"),
        ("i8", "index", "arith.index_cast", "arith.index_castui"),
        ("f32", "f32", "", ""),
    ],
)
def test_casts(source, target, signed, unsigned):
    for cast, names in ((TypeFn.cast_signed, signed), (TypeFn.cast_unsigned, unsigned)):
        module = build(
            [f"tensor<2x{source}>", f"tensor<2x{target}>"], pointwise(functools.partial(cast, U))
        )
        assert body_names(only_op(module)) == names.split()


def test_a_repeated_subexpression_is_built_once():
    op = only_op(build([F] * 3, lambda x, y, z: distances(x, y, outs=[z])))
    assert body_names(op) == ["arith.subf", "arith.mulf", "arith.addf"]


def test_zeros_of_both_signs_stay_apart():
    op = only_op(build([F], pointwise(lambda v: v * 0.0 + v * -0.0 + v * 0.0)))
    assert body_names(op).count("arith.constant") == 2


def test_a_deep_expression_with_sharing_is_not_walked_as_a_tree():
    def square_often(value):
        for _ in range(3000):
            value = value * value
        return value

    assert body_names(only_op(build([F], pointwise(square_often)))) == ["arith.mulf"] * 3000


def test_loops_are_alphabetical_without_a_domain():
    op = only_op(build([F] * 3, lambda x, y, z: distances(x, y, outs=[z])))
    assert 'iterator_types = ["reduction", "parallel", "parallel"]' in str(op)


def test_a_loop_that_the_output_lacks_is_a_reduction():
    @linalg_structured_op
    def total(X=TensorDef(T, S.M, S.N), Y=TensorDef(T, S.M, output=True)):
        Y[D.m] = Y[D.m] + X[D.m, D.n]

    op = only_op(build([F, "tensor<4xf32>"], lambda x, y: total(x, outs=[y])))
    assert 'iterator_types = ["parallel", "reduction"]' in str(op)


@pytest.mark.parametrize(
    ("function", "generic", "expected"),
    [
        (BinaryFn.add, False, "linalg.add"),
        (BinaryFn.add, True, "linalg.generic"),
        (BinaryFn.sub, False, "linalg.generic"),
    ],
)
def test_mlirs_op_of_the_same_name_is_used_only_if_it_does_the_same(function, generic, expected):
    @linalg_structured_op
    def add(A=TensorDef(T), B=TensorDef(T), C=TensorDef(T, output=True)):
        C[None] = function(A[None], B[None])

    assert only_op(build([F], lambda x: add(x, x, outs=[x], emit_generic=generic))).name == expected


POOLED = ["tensor<8xf32>", "tensor<2xf32>", "tensor<3xf32>"]


@pytest.mark.parametrize(
    ("op", "types", "options", "error", "message"),
    [
        (product, [F, F], {}, ValueError, r"product: expected 2 inputs \(A, B\), got 1"),
        (extremes, [F, F], {}, ValueError, r"expected 2 outs \(low, high\), got 1"),
        (product, [F, "tensor<*xf32>", F], {}, ValueError, "B must have a rank"),
        (product, [F, "tensor<4x4xi8>", F], {}, ValueError, "B must hold f32 like A"),
        (product, [F] * 3, {"cast": BinaryFn.add}, ValueError, "cast takes a TypeFn"),
        (product, [F] * 3, {"kast": None}, TypeError, "no attribute 'kast'"),
        (axpy, [F, F, F], {}, ValueError, "a must be a scalar"),
        (pool, POOLED, {"steps": [1]}, ValueError, "steps takes 2 integer"),
        (pool, POOLED, {"reduce": BinaryFn.div_unsigned}, ValueError, "not defined for .f32, f32"),
    ],
)
def test_a_bad_call_names_the_operand_and_builds_nothing(op, types, options, error, message):
    block = arguments(*types)
    *ins, out = block.arguments
    with ir.InsertionPoint(block), pytest.raises(error, match=message):
        op(*ins, outs=[out], **options)
    assert len(block.operations) == 0


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda v: v * 0.5, "0.5 is not a value of i8"),
        (lambda v: v + 1000, "1000"),
        (lambda v: v + const(1), r"add is not defined for \(i8, i64\)"),
        (lambda v: TypeFn.cast_signed(TV.Other, v), "no operand has the type TypeVar.Other"),
        (lambda v: TypeFn.cast_signed(T, index(D.i)), "indexes no operand"),
        (lambda v: ReduceFn.add[()](v) + 1, "whole right side"),
        (lambda v: TensorDef(T)[None], "not a parameter"),
    ],
)
def test_a_bad_expression(function, message):
    with pytest.raises(ValueError, match=message):
        build(["tensor<2xi8>"], pointwise(function))


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("Y[D.i] = X[D.i] + X[D.i + 1]", "indexed by both"),
        ("Y[D.i] = X[D.i * D.i]", "not affine"),
        ("Y[D.i] = X[D.i // 0]", "must be positive"),
        ("Y[D.i] = X[D.i + S.N]", "in no IndexAttrDef"),
        ("Y[D.i] = 1", "'X' is never indexed"),
        ("X[D.i] = Y[D.i]", "lacks output=True"),
        ("pass", "assigned 0 times"),
        ("domain(D.j); Y[D.i] = X[D.i]", "domain is"),
    ],
)
def test_a_bad_definition(statement, message):
    def definition(X=TensorDef(T, S.N), Y=TensorDef(T, S.N, output=True)):
        exec(statement)

    with pytest.raises(ValueError, match=message):
        build(["tensor<2xf32>"], lambda x: linalg_structured_op(definition)(x, outs=[x]))


def test_one_definition_serves_many_contexts():
    texts = []
    for _ in range(2):
        with ir.Context(), ir.Location.unknown():
            texts.append(str(build([F], lambda x: product(x, x, outs=[x]))))
    assert texts[0] == texts[1]
