"""Ops stand in for values."""

import pytest

from mlir import ir
from mlir.dialects import arith, func, memref, scf, tensor
from mlir.dialects._ods_common import (
    get_op_result_or_op_results,
    get_op_result_or_value,
    get_op_results_or_values,
)

FORMS = {
    "view": lambda op: op,
    "operation": lambda op: op.operation,
    "results": lambda op: op.results,
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@each_form
def test_as_the_operand_that_gives_the_result_type(f, form):
    add = arith.AddFOp(f.x, f.x)
    product = arith.MulFOp(form(add), form(add))
    assert list(product.operands) == [add.result, add.result]
    assert product.result.type == f.f32
    assert arith.select(f.c, form(add), f.x).type == f.f32
    assert arith.cmpf("olt", form(add), f.x).type == f.i1


@each_form
def test_inside_a_list_and_as_an_optional_operand(f, form):
    index = arith.ConstantOp(f.index, 1)
    assert list(memref.LoadOp(f.m, [form(index)]).indices) == [index.result]
    assert scf.ForOp(form(index), f.i, f.i, [form(index)]).initArgs[0] == index.result
    assert (
        memref.ReallocOp(f.m.type, f.m, dynamicResultSize=form(index)).operands[1] == index.result
    )


@each_form
def test_as_a_list_of_values(f, form):
    call = func.CallOp(f.pair, [])
    type = ir.RankedTensorType.get([2], f.index)
    assert list(tensor.FromElementsOp(type, form(call)).elements) == list(call.results)
    assert list(scf.ForOp(f.i, f.i, f.i, form(call)).initArgs) == list(call.results)
    assert list(func.CallOp([], "g", form(call)).operands) == list(call.results)
    assert len(func.ReturnOp(form(memref.DeallocOp(f.m))).operands) == 0


def test_groups_never_mix(f):
    lows, highs = func.CallOp(f.pair, []), func.CallOp(f.pair, [])
    one = arith.ConstantOp(f.index, 1)
    loop = scf.ParallelOp([], lows, highs, [one] * 3, [])
    assert list(loop.lowerBound) == list(lows.results)
    assert list(loop.upperBound) == list(highs.results)
    assert list(loop.step) == [one.result] * 3
    assert list(loop.initVals) == []


@each_form
@pytest.mark.parametrize("count", [0, 2])
def test_one_value_needs_one_result(f, form, count):
    op = form(ir.Operation.create("t.op", [f.index] * count).opview)
    for build in (
        lambda: arith.addi(op, f.i),
        lambda: arith.AddIOp(f.i, op),
        lambda: memref.load(f.m, [op]),
        lambda: scf.ForOp(f.i, op, f.i),
        lambda: get_op_result_or_value(op.owner if isinstance(op, ir.OpResultList) else op),
    ):
        with pytest.raises(ValueError, match=f"must be one value.* {count} results"):
            build()
    assert len(f.block.operations) == 1


def test_a_result_list_gives_its_first_to_whoever_asks(f):
    results = ir.Operation.create("t.op", [f.index] * 2).results
    assert get_op_result_or_value(results) == results[0]
    with pytest.raises(ValueError, match="2 results"):
        scf.ForallOp([results], [1], [1])


def test_helpers(f):
    one, two, none = arith.ConstantOp(f.i32, 1), func.CallOp(f.pair, []), memref.DeallocOp(f.m)
    assert get_op_result_or_value(f.n) is f.n
    assert get_op_result_or_value(one) == one.result
    assert list(get_op_results_or_values(two.operation)) == list(two.results)
    assert get_op_results_or_values([f.n]) == [f.n]
    assert get_op_result_or_op_results(one) == one.result
    assert list(get_op_result_or_op_results(two)) == list(two.results)
    assert get_op_result_or_op_results(none) is none.operation


def test_accessors_give_values_as_what_they_are(f):
    add = arith.AddIOp(f.n, arith.ConstantOp(f.i32, 1))
    assert [type(each) for each in (add.lhs, add.rhs, add.result)] == [
        ir.BlockArgument,
        ir.OpResult,
        ir.OpResult,
    ]
