import pytest

from mlir import ir
from mlir.dialects import affine, arith, func, scf


def test_for_op_takes_ops_for_values(body):
    one = arith.ConstantOp.create_index(1)
    call = func.CallOp(body.pair, [])
    loop = scf.ForOp(one, one.operation, one, call)
    with ir.InsertionPoint(loop.body):
        scf.YieldOp([loop.induction_variable, loop.inner_iter_args[1]])
    assert body.text().endswith(
        "%1:2 = scf.for %arg7 = %c1 to %c1 step %c1 iter_args(%arg8 = %0#0, %arg9 = %0#1) "
        "-> (index, index) { scf.yield %arg7, %arg9 : index, index }"
    )
    assert list(scf.ForOp(one, one, one, [one, body.x]).initArgs) == [one.result, body.x]


def test_op_with_two_results_is_not_one_value(body):
    call = func.CallOp(body.pair, [])
    with pytest.raises(ValueError):
        scf.ForOp(call, body.i, body.i)
    with pytest.raises(ValueError):
        scf.ForOp(body.i, body.i, body.i, [call])
    assert body.names() == ["func.call"]


def test_for_counts_like_range(body):
    for i in scf.for_(4):
        arith.addi(i, i)
        scf.yield_([])
    assert body.text() == (
        "%c0 = arith.constant 0 : index %c4 = arith.constant 4 : index "
        "%c1 = arith.constant 1 : index "
        "scf.for %arg7 = %c0 to %c4 step %c1 { %0 = arith.addi %arg7, %arg7 : index }"
    )


def test_for_gives_ints_the_type_of_the_other_bounds(body):
    for _ in scf.for_(body.n):
        scf.yield_([])
    assert body.text().endswith("scf.for %arg7 = %c0_i32 to %arg4 step %c1_i32 : i32 { }")


def test_for_with_carried_values(body):
    for _, x, result in scf.for_(body.i, body.j, 2, [body.x]):
        scf.yield_([arith.addf(x, x)])
        assert result.owner == x.owner.owner
    for _, (x, n), results in scf.for_(0, 4, iter_args=[result, body.n]):
        scf.yield_([x, n])
        assert [value.type for value in results] == [body.x.type, body.n.type]
    assert "iter_args(%arg8 = %0, %arg9 = %arg4) -> (f32, i32)" in body.text()


def test_for_puts_its_constants_at_the_insertion_point(body):
    last = arith.AddIOp(body.n, body.n)
    for _ in scf.for_(4, ip=ir.InsertionPoint(last)):
        scf.yield_([])
    assert body.names() == [*["arith.constant"] * 3, "scf.for", "arith.addi"]


def test_failed_for_leaves_no_constants(body):
    with pytest.raises(ValueError, match="step must be an int or a value"):
        next(scf.for_(0, 4, 0.5))
    with pytest.raises((TypeError, ValueError)):
        next(scf.for_(0, 4, iter_args=["x"]))
    assert body.names() == []


def test_if(body):
    assert scf.IfOp(body.flag, ip=False).else_block is None
    op = scf.IfOp(arith.XOrIOp(body.flag, body.flag), [body.i.type], has_else=True)
    for block, value in (op.then_block, body.i), (op.else_block, body.j):
        scf.YieldOp([value], ip=ir.InsertionPoint(block))
    assert body.text().endswith(
        "%1 = scf.if %0 -> (index) { scf.yield %arg0 : index } else { scf.yield %arg1 : index }"
    )


def test_forall(body):
    two = arith.ConstantOp.create_index(2)
    op = scf.ForallOp([0, body.i], [body.j, 8], [1, two], [body.tensor])
    assert op.terminator() == op.terminator()
    assert len(op.terminator().block.operations) == 0
    assert op.rank == len(op.induction_variables) == 2
    assert [value.type for value in op.inner_iter_args] == [body.tensor.type]
    assert "(%arg7, %arg8) = (0, %arg0) to (%arg1, 8) step (1, %c2) shared_outs" in body.text()


def test_forall_takes_an_op_for_its_bounds(body):
    scf.ForallOp([0, 0], func.CallOp(body.pair, []), [1, 1]).terminator()
    assert "in (%0#0, %0#1)" in body.text()


def test_forall_needs_equally_many_bounds(body):
    with pytest.raises(ValueError, match="2 lower bounds, 1 upper bounds"):
        scf.ForallOp([0, 0], [4], [1])


def test_index_switch(body):
    index = body.i.type
    result = scf.index_switch(
        [index],
        body.i,
        range(3, 6, 2),
        lambda op, position, case: scf.yield_([arith.constant(index, 10 * case + position)]),
        lambda op: scf.yield_([body.j]),
    )
    assert body.text() == (
        "%0 = scf.index_switch %arg0 -> index "
        "case 3 { %c30 = arith.constant 30 : index scf.yield %c30 : index } "
        "case 5 { %c51 = arith.constant 51 : index scf.yield %c51 : index } "
        "default { scf.yield %arg1 : index }"
    )
    op = result.owner.opview
    assert [op.default_block, *op.case_blocks] == [region.blocks[0] for region in op.regions]
    assert op.case_region(1) == op.regions[2]


def test_failed_case_leaves_no_switch(body):
    with pytest.raises(ZeroDivisionError):
        scf.IndexSwitchOp(
            [], body.i, [1, 0], lambda op, _, case: arith.constant(body.i.type, 1 // case)
        )
    assert body.names() == []


@pytest.mark.parametrize("for_", [scf.for_, affine.for_])
def test_an_error_in_a_loop_that_has_a_name_keeps_its_type(for_):
    with pytest.raises(KeyError), ir.Context(), ir.InsertionPoint(ir.Module.create().body):
        loop = for_(0, 4)
        for _ in loop:
            raise KeyError
    assert ir.Context.current is None
    loop.close()
