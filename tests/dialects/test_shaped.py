import random

import pytest

from mlir import ir
from mlir.dialects import arith, func, memref, tensor


def test_empty_tensor_mixes_sizes(body):
    sizes = [body.i, 3, arith.ConstantOp.create_index(5)]
    tensor.empty(sizes, body.x.type, encoding=ir.StringAttr.get("e"))
    assert body.text().endswith('tensor.empty(%arg0, %c5) : tensor<?x3x?xf32, "e">')


def test_empty_tensor_takes_an_op_for_its_sizes(body):
    op = tensor.EmptyOp(func.CallOp(body.pair, []), body.x.type)
    assert str(op.result.type) == "tensor<?x?xf32>"


def test_bad_sizes_are_refused(body):
    for size, error in (
        (-2, ir.MLIRError),
        (1.5, ValueError),
    ):
        with pytest.raises(error):
            tensor.empty([size], body.x.type)
    assert body.names() == []


def test_generate(body):
    index = body.i.type

    @tensor.generate(ir.Type.parse("tensor<?x3xindex>"), dynamic_extents=[body.i])
    def sums(row: index, column: index):
        return arith.addi(row, column)

    assert str(sums.type) == "tensor<?x3xindex>"
    assert "%0 = arith.addi %arg7, %arg8 : index tensor.yield %0 : index" in body.text()


@pytest.mark.parametrize(
    ("offsets", "sizes", "strides", "type"),
    [
        ([1, 1], [3, 3], [1, 1], "memref<3x3xi32, strided<[10, 1], offset: 11>>"),
        ([0, 0], [3, 10], [1, 1], "memref<3x10xi32>"),
        ([0, 0], [3, 3], [2, 2], "memref<3x3xi32, strided<[20, 2]>>"),
    ],
)
def test_subview_type(body, offsets, sizes, strides, type):
    assert str(memref.subview(body.matrix, offsets, sizes, strides).type) == type


def test_subview_of_rank_zero(body):
    scalar = memref.alloc(ir.Type.parse("memref<f32>"), [], [])
    assert str(memref.subview(scalar, None, None, None).type) == "memref<f32, strided<[]>>"


def test_nested_subviews_satisfy_the_verifier(body):
    generator = random.Random(0)
    for _ in range(50):
        view = memref.alloc(ir.Type.parse("memref<64x64xf32, 3>"), [], [])
        for size in 16, 4, 1:
            offsets = [generator.choice([0, 1, 2, body.i]) for _ in range(2)]
            view = memref.subview(view, offsets, [size] * 2, generator.choices([1, 2, 3], k=2))
    assert body.text().count("= memref.subview") == 150


def test_subview_folds_constants_unless_given_its_type(body):
    two = arith.constant(body.i.type, 2)
    memref.subview(body.matrix, [two, body.i], [two, 3], [1, two])
    dynamic = ir.Type.parse("memref<?x3xi32, strided<[10, 1], offset: ?>>")
    memref.subview(body.matrix, [two, 0], [two, 3], [1, 1], result_type=dynamic)
    text = body.text()
    assert "%arg6[2, %arg0] [2, 3] [1, 2]" in text
    assert "%arg6[%c2, 0] [%c2, 3] [1, 1]" in text


def test_subview_takes_ops_for_values(body):
    source = memref.AllocOp(body.matrix.type, [], [])
    two = arith.ConstantOp.create_index(2)
    memref.subview(source, [two, 0], [two, 2], [1, 1])
    memref.subview(source, func.CallOp(body.pair, []), [2, 2], [1, 1])
    text = body.text()
    assert "%alloc[%c2, 0] [2, 2] [1, 1]" in text
    assert "%alloc[%0#0, %0#1] [2, 2] [1, 1]" in text


def test_bad_subviews_are_refused(body):
    with pytest.raises(ValueError, match=r"sizes is dynamic.*result_type"):
        memref.subview(body.matrix, [0, 0], [body.i, 3], [1, 1])
    with pytest.raises(ir.MLIRError, match="number of strides"):
        memref.subview(body.matrix, [0, 0], [3, 3], [1])
    with pytest.raises(ValueError, match="MemRefType"):
        memref.subview(body.tensor, [0], [3], [1])
    assert body.names() == []


def test_generate_knows_the_types_of_its_indices(body):
    here, last = ir.Location.name("here"), arith.AddIOp(body.n, body.n)
    generate = tensor.generate(
        ir.Type.parse("tensor<2x3xindex>"), [], loc=here, ip=ir.InsertionPoint(last)
    )
    assert generate(lambda row, column: column).location == here
    assert "^bb0(%arg7: index, %arg8: index): tensor.yield %arg8" in body.text()
    assert body.names() == ["tensor.generate", "arith.addi"]
