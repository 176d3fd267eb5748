import pytest

from mlir import ir
from mlir.dialects import affine, arith, func


def test_for_with_constant_bounds(body):
    for i in affine.for_(1, 9, 2):
        arith.addi(i, i)
        affine.yield_([])
    assert (
        body.text() == "affine.for %arg7 = 1 to 9 step 2 { %0 = arith.addi %arg7, %arg7 : index }"
    )


def test_for_with_carried_values(body):
    for _, x in affine.for_(body.i, arith.ConstantOp.create_index(4), iter_args=[body.x]):
        affine.yield_([x])
    for _, (x, n) in affine.for_(0, 4, iter_args=[body.x, body.n]):
        affine.yield_([x, n])
    text = body.text()
    assert "affine_map<(d0) -> (d0)>(%arg0) to affine_map<(d0) -> (d0)>(%c4) iter_args" in text
    assert "0 to 4 iter_args(%arg8 = %arg2, %arg9 = %arg4) -> (f32, i32)" in text


def test_bound_from_a_map_and_an_op(body):
    map = ir.Attribute.parse("affine_map<()[a, b] -> (a + b)>").value
    loop = affine.AffineForOp(0, map, upper_bound_operands=func.CallOp(body.pair, []))
    affine.yield_([], ip=ir.InsertionPoint(loop.body))
    assert "0 to affine_map<()[s0, s1] -> (s0 + s1)>()[%0#0, %0#1]" in body.text()


def test_bad_loops_are_refused(body):
    for message, arguments, keywords in [
        ("upper_bound, unless an AffineMap", (0, None), {}),
        ("takes 1 upper_bound_operands, not 0", (0, ir.AffineMap.get_identity(1)), {}),
        ("takes 0 lower_bound_operands, not 1", (0, 4), {"lower_bound_operands": [body.i]}),
        ("takes no upper_bound_operands", (0, body.i), {"upper_bound_operands": [body.i]}),
        ("step must be positive", (0, 4, 0), {}),
    ]:
        with pytest.raises(ValueError, match=message):
            affine.AffineForOp(*arguments, **keywords)
    with pytest.raises(TypeError, match="step"):
        affine.AffineForOp(0, 4, body.i)
    assert body.names() == []


def test_if(body):
    positive = ir.IntegerSet.get(1, 0, [ir.AffineDimExpr.get(0)], [False])
    with pytest.raises(ValueError, match="takes 1 cond_operands, not 0"):
        affine.AffineIfOp(positive)
    assert affine.AffineIfOp(positive, cond_operands=body.i, ip=False).else_block is None

    op = affine.AffineIfOp(positive, [body.i.type], cond_operands=[body.i], has_else=True)
    affine.yield_([body.i], ip=ir.InsertionPoint(op.then_block))
    affine.yield_([body.j], ip=ir.InsertionPoint(op.else_block))
    assert body.text() == (
        "%0 = affine.if affine_set<(d0) : (d0 >= 0)>(%arg0) -> index "
        "{ affine.yield %arg0 : index } else { affine.yield %arg1 : index }"
    )
