"""Weights that pass through arithmetic are computed while compiling."""

import numpy as np
import pytest

import mlir.jit
from jit.fuzz.program import constant
from jit_support import (
    assert_same,
    compile_text,
    function_text,
    kernel_calls,
    shaped,
    whole_numbers,
)

SIDE = 48
MATRIX, BYTES, ROW = shaped((SIDE, SIDE)), shaped((SIDE, SIDE), "i8"), shaped([SIDE])


@pytest.fixture
def rng():
    return np.random.default_rng(17)


def product(weights):
    """@f multiplies its argument by the %w of `weights`."""
    return function_text(
        f"%x: {MATRIX}",
        f"""%empty = tensor.empty() : {MATRIX}
        {weights}
        %zero = arith.constant 0.0 : f32
        %zeros = linalg.fill ins(%zero : f32) outs(%empty : {MATRIX}) -> {MATRIX}
        %r = linalg.matmul ins(%x, %w : {MATRIX}, {MATRIX}) outs(%zeros : {MATRIX}) -> {MATRIX}""",
        MATRIX,
    )


def gather(values, shift):
    """Reverses the rows of `values`, and moves them by `shift`."""
    return f"""%values = {constant(values, MATRIX)}
      %last = arith.constant {SIDE - 1 + shift} : index
      %w = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>],
                            iterator_types = ["parallel", "parallel"]}} outs(%empty : {MATRIX}) {{
        ^body(%out: f32):
          %i = linalg.index 0 : index
          %j = linalg.index 1 : index
          %row = arith.subi %last, %i : index
          %element = tensor.extract %values[%row, %j] : {MATRIX}
          linalg.yield %element : f32 }} -> {MATRIX}"""


@pytest.mark.parametrize("profile", [False, True])
def test_dequantised_and_transposed_weights(rng, tmp_path, profile):
    levels, scales = whole_numbers(rng, (SIDE, SIDE), "i8", 127), whole_numbers(rng, SIDE)
    text = product(f"""%levels = {constant(levels, BYTES)}
      %scales = {constant(scales, ROW)}
      %real = arith.sitofp %levels : {BYTES} to {MATRIX}
      %wide = linalg.broadcast ins(%scales : {ROW}) outs(%empty : {MATRIX}) dimensions = [1]
      %scaled = arith.mulf %real, %wide : {MATRIX}
      %w = linalg.transpose ins(%scaled : {MATRIX}) outs(%empty : {MATRIX}) permutation = [1, 0]""")
    kernels = compile_text(text, profile=profile)
    assert len(kernel_calls(kernels)) == 1
    assert kernels.stages["llvm"].count("llvm.mlir.global") == 1

    kernels.save(tmp_path / "layer.keel")
    x = whole_numbers(rng, (SIDE, SIDE))
    for each in (kernels, mlir.jit.load(tmp_path / "layer.keel")):
        assert_same(each.f(x), x @ (levels * scales[:, None]).T)


def test_gathered_weights(rng):
    values, x = whole_numbers(rng, (2, SIDE, SIDE))
    kernels = compile_text(product(gather(values, 0)))
    assert "keel_runtime.require" not in kernels.stages["vectorized"]
    assert_same(kernels.f(x), x @ values[::-1])


def test_an_error_in_the_weights_is_raised_by_the_call(rng):
    values, x = whole_numbers(rng, (2, SIDE, SIDE))
    f = compile_text(product(gather(values, 1))).f
    with pytest.raises(IndexError, match=r"index 48 is out of bounds .* in tensor\.extract"):
        f(x)


def test_weights_have_the_bits_that_a_call_would_give(rng):
    values = rng.standard_normal((SIDE, SIDE), np.float32)
    formula = f"""%square = arith.mulf %values, %values : {MATRIX}
      %sum = arith.addf %square, %values : {MATRIX}
      %w = math.exp %sum : {MATRIX}"""
    ahead = compile_text(product(f"%values = {constant(values, MATRIX)}\n{formula}")).f
    in_call = compile_text(
        product(formula.replace("%values", "%x"))
        .replace("%x, %w", "%y, %w")
        .replace("(%x:", f"(%y: {MATRIX}, %x:")
    ).f
    identity = np.eye(SIDE, dtype=np.float32)
    assert_same(ahead(identity), in_call(identity, values))


def test_weights_that_are_also_returned_and_overwritten(rng):
    values, x = whole_numbers(rng, (2, SIDE, SIDE))
    f = compile_text(f"""func.func @f(%x: {MATRIX}) -> ({MATRIX}, {MATRIX}) {{
      %empty = tensor.empty() : {MATRIX}
      {gather(values, 0)}
      %r = linalg.matmul ins(%x, %w : {MATRIX}, {MATRIX}) outs(%w : {MATRIX}) -> {MATRIX}
      return %r, %w : {MATRIX}, {MATRIX} }}""").f
    for _ in range(2):
        result, weights = f(x)
        assert_same(result, x @ values[::-1] + values[::-1])
        assert_same(weights, values[::-1])
        weights[:] = 0
