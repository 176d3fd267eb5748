"""The methods of PatternRewriter, under each driver."""

import logging

import pytest

from ir_support import entry, names
from mlir import ir, rewrite
from mlir.dialects import arith, cf, func, scf

pytestmark = pytest.mark.usefixtures("loose_context")

SOURCE = """
func.func @f(%x: i32, %y: i32, %c: i1) -> i32 {
  %r = scf.if %c -> i32 {
    %a = arith.muli %x, %y : i32
    scf.yield %a : i32
  } else {
    %b = arith.subi %x, %y : i32
    scf.yield %b : i32
  }
  %s = arith.divsi %r, %x : i32
  return %s : i32
}"""


def convert(module, patterns):
    rewrite.apply_partial_conversion(module, rewrite.ConversionTarget(), patterns)


@pytest.fixture(
    params=[rewrite.apply_patterns_and_fold_greedily, rewrite.walk_and_apply_patterns, convert],
    ids=["greedy", "walk", "conversion"],
)
def apply(request):
    def run(root, pattern):
        module, patterns = ir.Module.parse(SOURCE), rewrite.RewritePatternSet()
        patterns.add(root, pattern)
        request.param(module, patterns.freeze())
        assert module.operation.verify()
        return module

    return run


def test_lowering_to_branches(apply):
    def lower(op, rewriter):
        head = op.operation.block
        tail = rewriter.split_block(head, op)
        join = rewriter.create_block(tail, op.results.types)
        rewriter.merge_blocks(tail, join)
        arms = [region.blocks[0] for region in op.regions]
        for region, arm in zip(op.regions, arms, strict=True):
            end = arm.operations[-1]
            cf.br(end.operands, join, ip=ir.InsertionPoint(end))
            rewriter.erase_op(end)
            rewriter.inline_region_before(region, join)
        rewriter.move_block_before(arms[1], arms[0])
        cf.cond_br(op.condition, [], [], *arms, ip=ir.InsertionPoint(head))
        rewriter.replace_op(op, join.arguments)

    module = apply(scf.IfOp, lower)
    assert [names(block) for block in module.body.operations[0].body] == [
        ["cf.cond_br"],
        ["arith.subi", "cf.br"],
        ["arith.muli", "cf.br"],
        ["arith.divsi", "func.return"],
    ]


def test_speculating_both_arms(apply):
    def speculate(op, rewriter):
        mapping, (product, _) = {}, op.then_block
        rewriter.clone(product, mapping)
        rewriter.erase_block(op.then_block)
        difference, end = op.else_block
        rewriter.erase_op(end)
        rewriter.inline_block_before(op.else_block, op)
        with rewriter.ip:
            chosen = arith.select(op.condition, *mapping.values(), difference)
        rewriter.replace_all_uses_with(op, chosen)
        rewriter.erase_op(op)

    module = apply(scf.IfOp, speculate)
    assert names(entry(module))[:4] == ["arith.muli", "arith.subi", "arith.select", "arith.divsi"]


def test_changes_in_place(apply):
    def hoist(op, rewriter):
        holder = op.parent
        if holder.name != "scf.if":
            return True
        rewriter.move_op_after(op, holder)
        rewriter.move_op_before(op, holder)
        with rewriter.modify_op_in_place(op) as same:
            same.attributes["hoisted"] = ir.UnitAttr.get()
        assert rewriter.replace_uses_with_if(op.lhs, op.rhs, lambda use: use.owner == op) == 1

    first = entry(apply(arith.MulIOp, hoist)).operations[0]
    assert "hoisted" in first.attributes and first.lhs == first.rhs


def test_cloning_a_region(apply):
    def duplicate(op, rewriter):
        if len(op.parent.regions[0].blocks[0].operations) > 1:
            return True
        with rewriter.ip:
            copy = func.FuncOp("g", op.type)
        rewriter.clone_region_before(op.body, copy.body)

    g, f = apply(func.FuncOp, duplicate).body
    assert names(g.entry_block) == names(f.entry_block) != []


def test_a_match_failure_is_logged(apply, caplog):
    with caplog.at_level(logging.DEBUG, "mlir.rewrite"):
        module = apply(arith.DivSIOp, lambda op, rewriter: rewriter.notify_match_failure(op, "odd"))
    assert caplog.messages == ['no match for arith.divsi at loc("-":10:8): odd']
    assert module.find_all(arith.DivSIOp)


def test_misuse(apply):
    kept = []

    def misuse(op, rewriter):
        kept.append(rewriter)
        with pytest.raises(ValueError, match="from_ has 2 values"):
            rewriter.replace_all_uses_with(op.operands, op.lhs)
        with pytest.raises(TypeError, match="condition must be a function"):
            rewriter.replace_uses_with_if(op.lhs, op.rhs, 3)
        with pytest.raises(ValueError, match="has 3 arguments"):
            rewriter.inline_block_before(op.operation.block, op.lhs.owner.then_block.operations[0])
        return True

    module = apply(arith.DivSIOp, misuse)
    with pytest.raises(RuntimeError, match="only during the callback"):
        kept[0].erase_block(entry(module))
