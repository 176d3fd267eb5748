"""Queries of loops, calls, branches and destinations."""

import pytest

from ir_support import i32, stale
from mlir import ir
from mlir.dialects import arith, scf

pytestmark = pytest.mark.usefixtures("context")

SOURCE = """
func.func private @g(i32) -> f32
func.func @f(%x: i32, %c: i1, %t: tensor<2xi32>, %m: memref<2xi32>, %h: (i32) -> f32) {
  %one = arith.constant 1 : index
  %nine = arith.constant 9 : index
  %r = scf.for %i = %one to %nine step %one iter_args(%sum = %x) -> i32 {
    %next = arith.addi %sum, %x : i32
    scf.yield %next : i32
  }
  affine.for %j = 0 to 6 step 2 {}
  scf.while : () -> () { scf.condition(%c) } do { scf.yield }
  call @g(%x) : (i32) -> f32
  call_indirect %h(%x) : (i32) -> f32
  linalg.fill ins(%x : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  linalg.fill ins(%x : i32) outs(%m : memref<2xi32>)
  cf.cond_br %c, ^a(%r : i32), ^b
^a(%y: i32):
  return
^b:
  return
}"""


@pytest.fixture
def module(context):
    return ir.Module.parse(SOURCE)


def test_loops(module):
    op, affine, unbounded = module.find_all(scf.ForOp, "affine.for", scf.WhileOp)
    loop = ir.LoopLikeOpInterface(op)
    assert (loop.opview, loop.operation, loop.regions) == (op, op.operation, [op.region])
    assert loop.induction_vars == [op.induction_variable]
    assert [*loop.lower_bounds, *loop.upper_bounds, *loop.steps, *loop.inits] == list(op.operands)
    assert loop.region_iter_args == list(op.inner_iter_args)
    assert loop.yielded_values == [op.body.operations[0].result]
    assert (loop.results, loop.static_trip_count) == ([op.result], 8)
    assert loop.is_defined_outside_of_loop(op.step)
    assert not loop.is_defined_outside_of_loop(op.induction_variable)
    assert not loop.is_defined_outside_of_loop(op.body.operations[0])

    assert [step.value for step in ir.LoopLikeOpInterface(affine).steps] == [2]
    loop = ir.LoopLikeOpInterface(unbounded)
    assert (loop.induction_vars, loop.steps, loop.static_trip_count) == (None, None, None)
    assert loop.regions == list(unbounded.regions)


def test_calls(module):
    g, f = module.body
    direct, indirect = map(ir.CallOpInterface, module.find_all("func.call", "func.call_indirect"))
    assert (str(direct.callee), direct.arg_operands) == ("@g", [f.arguments[0]])
    assert direct.resolve_callable() == g
    assert (indirect.callee, indirect.resolve_callable()) == (f.arguments[4], None)
    callee = ir.CallableOpInterface(g)
    assert (callee.argument_types, callee.result_types) == ([i32()], [ir.F32Type.get()])
    assert (callee.callable_region, ir.CallableOpInterface(f).callable_region) == (None, f.body)
    g.erase()
    assert direct.resolve_callable() is None
    with pytest.raises(ValueError, match="not known"):
        direct.inline()


def test_branches(module):
    (op,) = module.find_all("cf.cond_br")
    branch = ir.BranchOpInterface(op)
    assert [branch.get_successor_operands(i) for i in (0, -1)] == [[op.operands[1]], []]
    assert branch.get_successor_block_argument(0) is None
    assert branch.get_successor_block_argument(1) == op.successors[0].arguments[0]
    with pytest.raises(IndexError):
        branch.get_successor_operands(2)


def test_destinations(module):
    on_tensor, on_memref = map(ir.DestinationStyleOpInterface, module.find_all("linalg.fill"))
    x, _, t, *_ = module.body.operations[1].arguments
    assert (on_tensor.inputs, on_tensor.inits) == ([x], [t])
    assert on_tensor.has_pure_tensor_semantics and not on_tensor.has_pure_buffer_semantics
    assert on_memref.has_pure_buffer_semantics and not on_memref.has_pure_tensor_semantics


def test_an_op_without_the_interface(module):
    (add,) = module.find_all(arith.AddIOp)
    with pytest.raises(ValueError, match="does not implement LoopLikeOpInterface"):
        ir.LoopLikeOpInterface(add)
    assert not ir.LoopLikeOpInterface.is_implemented_by(add)
    assert ir.LoopLikeOpInterface.is_implemented_by(scf.ForOp)


def test_invalid_and_stale_ops(module):
    bare = ir.Operation.create("scf.for", ip=False)
    with pytest.raises(ir.MLIRError, match="Only a valid op"):
        ir.LoopLikeOpInterface(bare).steps  # noqa: B018
    loop = ir.LoopLikeOpInterface(*module.find_all("affine.for"))
    loop.opview.erase()
    with stale():
        loop.steps  # noqa: B018
