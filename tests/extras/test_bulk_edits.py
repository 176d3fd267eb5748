"""splice, split_before, merge_into, Block.erase and find_all."""

import gc
import random

import pytest

from ir_support import SAMPLE, entry, flat, i32, names, stale
from mlir import ir
from mlir.dialects import arith, cf, func, scf
from mlir.passmanager import PassManager
from mlir.rewrite import (
    RewritePatternSet,
    apply_patterns_and_fold_greedily,
    walk_and_apply_patterns,
)

pytestmark = pytest.mark.usefixtures("loose_context")

BRANCHES = """
func.func @f(%a: i32) -> i32 {
  %twice = arith.addi %a, %a : i32
  cf.br ^next(%twice : i32)
^next(%n: i32):
  %square = arith.muli %n, %n : i32
  return %square : i32
}
"""


def numbers(block):
    return [int(name.removeprefix("t.op")) for name in names(block)]


def blocks(module):
    return list(module.body.operations[0].regions[0])


def refused(modules, edit, message, error=ValueError):
    before = [str(module) for module in modules]
    with pytest.raises(error, match=message):
        edit()
    assert [str(module) for module in modules] == before


def nest(depth):
    """A detached op whose regions nest `depth` deep, and its innermost block."""
    root = op = ir.Operation.create("t.nest", regions=1, ip=False)
    for _ in range(depth - 1):
        op = ir.Operation.create(
            "t.nest", regions=1, ip=ir.InsertionPoint(op.regions[0].blocks.append())
        )
    return root, op.regions[0].blocks.append()


def test_splice_takes_slices_and_iterables():
    source, target = flat(6), flat(1)
    target.body.splice(source.body.operations[1:3])
    target.body.splice((op for op in source.body if op.name > "t.op3"), target.body.operations[0])
    target.body.splice([])
    assert (numbers(source.body), numbers(target.body)) == ([0, 3], [4, 5, 0, 1, 2])
    target.body.splice(source.body)
    assert (len(source.body.operations), len(target.body.operations)) == (0, 7)


def test_splice_agrees_with_lists():
    choose = random.Random(0)
    modules = [flat(12), flat(0)]
    model = [list(module.body) for module in modules]
    for _ in range(300):
        ops = choose.sample(model[0] + model[1], choose.randrange(5))
        model = [[op for op in each if op not in ops] for each in model]
        side = choose.randrange(2)
        place = choose.randrange(len(model[side]) + 1)
        modules[side].body.splice(ops, [*model[side], None][place])
        model[side][place:place] = ops
        assert [list(module.body) for module in modules] == model


def test_spliced_ops_keep_their_new_tree_and_what_they_use_alive():
    source, target = ir.Module.parse(SAMPLE), flat(0)
    product = entry(source).operations[2]
    target.body.splice([product, arith.ConstantOp(i32(), 1, ip=False)])
    del source, target
    gc.collect()
    assert names(product.parent.regions[0].blocks[0]) == ["arith.muli", "arith.constant"]
    assert product.lhs.owner.parent.name == "func.func"


def test_splice_is_all_or_nothing():
    module, other = ir.Module.parse(SAMPLE), flat(3)
    block, (good, erased, last) = entry(module), other.body
    erased.erase()
    foreign = ir.Module.parse(SAMPLE, ir.Context()).body.operations[0]

    def check(ops, message, error=ValueError, before=None):
        refused([module, other], lambda: block.splice(ops, before), message, error)

    check([good, block.owner], "Block.splice: func.func cannot be moved into itself")
    check([good, good], r"ops\[1\].* listed twice")
    check([good, foreign], "another context")
    check([good, erased], "invalidated", RuntimeError)
    check([good, 1], "must be an op, not int", TypeError)
    check([good, block.operations[0]], "before itself", before=block.operations[0])
    check([good], "not directly in this block", before=last)
    check([good], "invalidated", RuntimeError, before=erased)
    check([good], "never initialized", RuntimeError, before=ir.OpView.__new__(ir.OpView))
    check([good, nest(511)[0]], "the limit is 512")
    check((1 / 0 if op is None else op for op in [good, None]), "division", ZeroDivisionError)


def test_splice_survives_an_iterable_that_erases_the_block():
    module, other = ir.Module.parse(SAMPLE), flat(1)

    def ops():
        yield other.body.operations[0]
        module.operation.erase()

    with stale():
        entry(module).splice(ops())
    assert numbers(other.body) == [0]


def test_a_loop_skips_what_is_spliced_or_split_away():
    module, other, seen = flat(8), flat(0), []
    for op in module.body:
        seen.append(op)
        if op.name == "t.op1":
            other.body.splice(module.body.operations[1:4])
        if op.name == "t.op5":
            module.body.split_before(module.body.operations[-2])
    assert numbers(seen) == [0, 1, 4, 5]


def test_split_and_merge_undo_each_other():
    module = ir.Module.parse(SAMPLE)
    text, block = str(module), entry(module)
    product = block.operations[2]
    tail = block.split_before(product)
    assert (blocks(module), tail.operations[0], len(block.operations)) == (
        [block, tail],
        product,
        2,
    )
    branch = cf.BranchOp([], tail, ip=ir.InsertionPoint(block))
    module.operation.verify()
    branch.erase()
    tail.merge_into(block)
    assert str(module) == text
    with stale("a call to merge_into"):
        len(tail.operations)


def test_split_puts_the_new_block_next():
    module = ir.Module.parse(BRANCHES)
    first, last = blocks(module)
    refused([module], lambda: first.split_before(last.operations[0]), "not directly in this block")
    middle = first.split_before(first.operations[0])
    assert blocks(module) == [first, middle, last]
    assert (len(first.operations), list(last.predecessors)) == (0, [middle])


def test_merge_replaces_the_arguments():
    module = ir.Module.parse(BRANCHES)
    first, second = blocks(module)
    (twice, branch), argument, square = first, second.arguments[0], second.operations[0]
    branch.erase()
    second.merge_into(first, [twice])
    assert list(square.operands) == [twice.result] * 2
    assert module.operation.verify()
    with stale("a call to merge_into"):
        str(argument)


def test_merge_inlines_from_another_tree():
    module, callee = ir.Module.parse(SAMPLE), ir.Module.parse(SAMPLE)
    block = entry(module)
    result = block.operations[-1].operands[0]
    block.operations[-1].erase()
    entry(callee).merge_into(block, [result, block.arguments[0]])
    del callee
    assert module.operation.verify()
    assert block.operations[4].lhs == result


def test_merge_is_all_or_nothing():
    module = ir.Module.parse(BRANCHES)
    first, second = blocks(module)
    a = first.arguments[0]
    foreign = entry(ir.Module.parse(SAMPLE, ir.Context()))

    def check(target, arguments, message, error=ValueError):
        refused([module], lambda: second.merge_into(target, arguments), message, error)

    check(first, [a], "still used by cf.br")
    first.operations[-1].erase()
    check(second, [a], "into itself")
    check(first, [], "has 1 arguments, but `arguments` has 0")
    check(first, second.arguments, "which will be erased")
    check(first, [arith.constant(ir.F32Type.get(), 1.0)], "has type f32")
    check(first, [foreign.arguments[0]], "another context")
    check(foreign, [a], "another context")
    check(first, ["a"], "arguments", TypeError)
    holder, inner = nest(2)
    second.append(holder)
    check(inner, [a], "into itself")
    check(nest(511)[1], [a], "the limit is 512")


def test_erase_block():
    module = ir.Module.parse(BRANCHES)
    first, second = blocks(module)
    square = second.operations[0]
    refused([module], second.erase, "Block.erase: .* still used by cf.br")
    first.operations[-1].erase()
    for used in (square.result, second.arguments[0]):
        user = arith.AddIOp(used, used, ip=False)
        refused([module], second.erase, "still used by arith.addi")
        del user
    second.erase()
    assert blocks(module) == [first]
    for use in (second.erase, square.verify):
        with stale("a call to erase"):
            use()


def test_erase_a_block_that_loops_on_itself_while_iterating():
    module = ir.Module.parse("func.func @f() { return\n^a: cf.br ^a\n^b: cf.br ^b\n^c: return }")
    region, seen = module.body.operations[0].regions[0], []
    first, a, b, c = region
    for block in region:
        seen.append(block)
        if block == a:
            a.erase()
            b.erase()
    assert seen == [first, a, c]
    assert len(region.blocks) == 2


def test_a_pass_edits_only_inside_its_op():
    module = ir.Module.parse(SAMPLE + SAMPLE.replace("@f", "@g"))
    outside, visited = flat(1), []

    def edit(op, _):
        own = op.regions[0].blocks[0]
        other = next(f for f in module.body if f != op).entry_block
        for attempt in (
            lambda: own.splice([outside.body.operations[0], other.operations[0]]),
            lambda: other.split_before(other.operations[1]),
            lambda: own.merge_into(other, other.arguments),
            lambda: other.merge_into(own, own.arguments),
            lambda: outside.merge(module),
            lambda: module.merge(outside),
            other.erase,
        ):
            refused([module, outside], attempt, "only the inside", RuntimeError)
        own.split_before(own.operations[1]).merge_into(own)
        visited.append(op)

    passes = PassManager("func.func")
    passes.add(edit)
    for function in module.body:
        passes.run(function)
    assert len(visited) == 2


def rewrite(module, drive, root, pattern):
    patterns = RewritePatternSet()
    patterns.add(root, pattern)
    drive(module.body.operations[0], patterns.freeze())


both_drivers = pytest.mark.parametrize(
    "drive", [apply_patterns_and_fold_greedily, walk_and_apply_patterns]
)
CHAIN = """func.func @f(%a: i32) -> i32 {
  "t.jump"(%a)[^one] : (i32) -> ()
^one(%b: i32):
  %c = "t.use"(%b) : (i32) -> i32
  "t.jump"(%c)[^two] : (i32) -> ()
^two(%d: i32):
  "t.use"(%d) : (i32) -> i32
  return %d : i32
}"""


@both_drivers
def test_a_pattern_merges_blocks(drive):
    def inline_successor(op, rewriter):
        block, successor, operands = op.operation.block, op.successors[0], list(op.operands)
        op.erase()
        successor.merge_into(block, operands)

    module = ir.Module.parse(CHAIN)
    rewrite(module, drive, "t.jump", inline_successor)
    assert [names(block) for block in blocks(module)] == [["t.use", "t.use", "func.return"]]


@both_drivers
def test_a_pattern_erases_the_block_that_it_would_insert_into(drive):
    def drop_own_block(op, rewriter):
        block = op.operation.block
        (before,) = block.predecessors
        jump = before.operations[-1]
        func.ReturnOp(list(jump.operands), ip=ir.InsertionPoint(jump))
        block.operations[1].erase()
        op.erase()
        jump.erase()
        block.erase()
        with pytest.raises(RuntimeError, match="insertion point was erased"):
            _ = rewriter.ip

    module = ir.Module.parse(CHAIN.replace('"t.use"(%d)', '"t.last"(%d)'))
    rewrite(module, drive, "t.last", drop_own_block)
    assert names(blocks(module)[-1]) == ["t.use", "func.return"]


def test_find_all():
    module = ir.Module.parse("""func.func @f(%n: index) {
      %a = arith.addi %n, %n : index
      scf.for %i = %n to %a step %n {
        scf.for %j = %n to %a step %n { %b = arith.addi %i, %j : index }
        %c = arith.muli %i, %i : index
      }
      "t.op"() : () -> ()
      return
    }""")
    outer, inner = module.find_all(scf.ForOp)
    assert outer.find_all("scf.for") == outer.operation.find_all(scf.ForOp) == [inner]
    found = module.find_all("arith.muli", arith.AddIOp, "t.op", "arith.addi")
    assert [type(op) for op in found] == [arith.AddIOp, arith.AddIOp, arith.MulIOp, ir.OpView]
    assert module.find_all(cf.BranchOp, "no.such") == []
    for wrong in (ir.OpView, int, 1, outer):
        with pytest.raises(TypeError, match=r"Module\.find_all: "):
            module.find_all(wrong)
    outer.erase()
    with stale():
        inner.find_all("t.op")


def test_find_all_refuses_a_misspelt_op(context):
    module = ir.Module.parse("%c = arith.constant 1 : i32")
    assert module.find_all("arith.addi") == []
    with pytest.raises(ValueError, match="'arith.konstant', but the arith dialect has no such op"):
        module.find_all("arith.constant", "arith.konstant")
