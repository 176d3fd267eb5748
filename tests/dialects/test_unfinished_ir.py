"""What only the verifier objects to is built, so that a program can complete it later."""

import pytest

from mlir import ir
from mlir.dialects import arith, func, gpu, memref, pdl, scf, tensor, transform
from mlir.dialects.transform import structured

DYNAMIC = ir.ShapedType.get_dynamic_size()


def two_bodies(body):
    pattern = pdl.PatternOp(1)
    with ir.InsertionPoint(pattern.body):
        rewrite = pdl.RewriteOp(pdl.OperationOp())
    assert rewrite.add_body() == rewrite.add_body()
    return pattern


def tile(body):
    handle = transform.AnyOpType.get()
    target = transform.NamedSequenceOp("s", [handle], []).bodyTarget
    return structured.TileUsingForOp([handle], target, sizes=[2, 2])


def forall(body):
    op = scf.ForallOp([0], [DYNAMIC], [1])
    op.terminator()
    return op


@pytest.mark.parametrize(
    ("build", "complaint"),
    [
        (lambda body: tensor.EmptyOp([DYNAMIC], body.x.type), "number of dynamic sizes"),
        (lambda body: memref.subview(body.matrix, [0], [1], [1]).owner, "expected 2 offset"),
        (lambda body: memref.subview(body.matrix, [DYNAMIC, 0], [1, 1], [1, 1]).owner, "0 vs 1"),
        (forall, "1 dynamic upper bound"),
        (lambda body: func.FuncOp("g", body.x.type), "function_type"),
        (lambda body: gpu.GPUFuncOp(body.x.type, "g"), "function_type"),
        (lambda body: arith.CmpFOp(1, body.n, body.n), "must be floating-point-like"),
        (two_bodies, "0 or 1 blocks"),
        (tile, "number of loops"),
    ],
)
def test_it_is_built_and_does_not_verify(body, build, complaint):
    op = build(body)
    assert op.operation.name in body.names()
    with pytest.raises(ir.MLIRError, match=complaint):
        op.verify()


def test_the_dynamic_marker_makes_a_dynamic_dimension(body):
    assert str(tensor.empty([DYNAMIC, 2], body.x.type).type) == "tensor<?x2xf32>"
