"""What handles look like at the prompt."""

from ir_support import SAMPLE, entry
from mlir import ir


def test_each_says_what_it_is_and_holds(context):
    module = ir.Module.parse(SAMPLE)
    block = entry(module)
    constant, add, *_ = block
    ops = "arith.constant, arith.addi, arith.muli, ..."
    assert [repr(each) for each in (module, block.owner, block.region, block)] == [
        "<Module builtin.module, 1 op: func.func @f>",
        "<FuncOp func.func @f, 1 region>",
        "<Region 0 of func.func @f, 1 block>",
        f"<Block (i32, i32) in func.func @f, 4 ops: {ops}>",
    ]
    assert [
        repr(each) for each in (add.operation, add.result, add.rhs, ir.InsertionPoint(add))
    ] == [
        "<Operation arith.addi: (i32, i32) -> (i32)>",
        "<OpResult 0 of arith.addi: i32>",
        "<BlockArgument 1 in func.func @f: i32>",
        "<InsertionPoint before arith.addi>",
    ]
    lists = block.operations, block.region.blocks, add.operands, add.regions, constant.attributes
    assert [repr(each) for each in lists] == [
        f"<OperationList of 4: [{ops}]>",
        "<BlockList of 1: [4 ops]>",
        "<OpOperandList of 2: [i32, i32]>",
        "<RegionSequence of 0: []>",
        "<OpAttributeMap of 1: [value]>",
    ]


def test_a_dead_handle_says_so(context):
    block = entry(ir.Module.parse(SAMPLE))
    handles = [block, block.operations, block.arguments, block.region, *block, *block.arguments]
    block.owner.erase()
    for handle in handles:
        assert "was erased by a call to erase()" in repr(handle)


def test_it_stays_on_one_short_line(loose_context):
    wide = ir.TupleType.get_tuple([ir.F32Type.get()] * 1000)
    text = repr(ir.Operation.create("t.two\nlines", [wide] * 1000))
    assert "\n" not in text
    assert len(text) < 250
