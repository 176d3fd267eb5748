"""Clones with a mapping, inlining, folding, and replacing some uses."""

import pytest

from ir_support import SAMPLE, entry, i32, names, stale
from mlir import ir
from mlir.dialects import arith, func, scf

pytestmark = pytest.mark.usefixtures("loose_context")

LOOP = """
func.func @f(%n: index, %x: i32, %y: i32) -> i32 {
  %r = scf.for %i = %n to %n step %n iter_args(%sum = %x) -> i32 {
    %next = arith.addi %sum, %x : i32
    scf.yield %next : i32
  }
  return %r : i32
}"""

BRANCHES = """
func.func private @absolute(%x: i32, %negative: i1) -> i32 {
  cf.cond_br %negative, ^flip, ^end(%x : i32)
^end(%r: i32):
  return %r : i32
^flip:
  %flipped = arith.subi %x, %x : i32
  cf.br ^end(%flipped : i32)
}
func.func private @empty(i32, i1) -> i32
func.func private @square(%x: i32, %c: i1) -> i32 {
  %y = arith.muli %x, %x : i32
  return %y : i32
}
func.func @main(%x: i32, %c: i1) -> i32 {
  %a = call @absolute(%x, %c) : (i32, i1) -> i32
  %b = scf.if %c -> i32 {
    %s = func.call @square(%a, %c) : (i32, i1) -> i32
    %t = func.call @absolute(%s, %c) : (i32, i1) -> i32
    scf.yield %t : i32
  } else {
    %e = func.call @empty(%a, %c) : (i32, i1) -> i32
    scf.yield %e : i32
  }
  return %b : i32
}"""


def test_a_clone_reads_and_extends_the_mapping():
    module = ir.Module.parse(SAMPLE)
    _, add, multiply, end = entry(module)
    a, b = entry(module).arguments
    mapping = {a: b}
    with ir.InsertionPoint(end):
        first, second = (op.clone(mapping=mapping) for op in (add, multiply))
    assert list(first.operands) == [b, b] and list(second.operands) == [first.result, b]
    assert mapping == {a: b, add.result: first.result, multiply.result: second.result}
    assert module.operation.verify()


def test_one_mapping_serves_for_several_clones():
    module = ir.Module.parse(LOOP)
    loop, end = entry(module)
    _, x, y = entry(module).arguments
    mapping = {x: y}
    for _ in range(2):
        copy = loop.clone(ip=ir.InsertionPoint(end), mapping=mapping)
        assert mapping[loop.body] == copy.body
        assert mapping[loop.induction_variable] == copy.induction_variable
        assert list(copy.body.operations[0].operands) == [copy.inner_iter_args[0], y]
    assert module.operation.verify()


def test_a_clone_into_another_module_leaves_no_use_behind():
    source, target = ir.Module.parse(SAMPLE), ir.Module.parse(SAMPLE)
    mapping = dict(zip(entry(source).arguments, entry(target).arguments, strict=True))
    entry(source).operations[1].clone(
        ir.InsertionPoint(entry(target).operations[3]), mapping=mapping
    )
    source.body.operations[0].erase()
    assert target.operation.verify()


def test_successors_are_mapped():
    module = ir.Module.parse(BRANCHES)
    _, end, flip = module.body.operations[0].body
    branch = flip.operations[1]
    assert branch.clone(ip=False, mapping={end: flip}).successors[0] == flip


def test_a_bad_mapping_changes_nothing():
    module = ir.Module.parse(SAMPLE)
    unused, add, *_ = entry(module)
    dead, a = unused.result, entry(module).arguments[0]
    unused.erase()
    before, ip = str(module), ir.InsertionPoint(add)
    foreign = entry(ir.Module.parse(SAMPLE, ir.Context())).arguments[0]
    for mapping, refusal in [
        ([], pytest.raises(TypeError, match="mapping must be a dict")),
        ({a: 3}, pytest.raises(TypeError, match="holds for a value")),
        ({a: dead}, stale()),
        ({a: foreign}, pytest.raises(ValueError, match="another context")),
    ]:
        with refusal:
            add.clone(ip, mapping=mapping)
        with pytest.raises((TypeError, ValueError, RuntimeError)):
            entry(module).clone(mapping=mapping)
        assert str(module) == before and len(mapping) <= 1


def test_a_region_is_cloned_with_its_branches():
    module = ir.Module.parse(BRANCHES)
    absolute, empty, *_ = module.body
    mapping = {}
    blocks = absolute.body.clone(empty.body, mapping=mapping)
    assert blocks == list(empty.body) == [mapping[block] for block in absolute.body]
    assert str(empty).replace("@empty", "@absolute") == str(absolute)


def test_mapped_arguments_of_a_cloned_block_are_left_out():
    module = ir.Module.parse(SAMPLE)
    block = entry(module)
    a, b = block.arguments
    copy = block.clone(mapping={a: b})
    assert list(block.region) == [block, copy] and len(copy.arguments) == 1
    assert list(copy.operations[1].operands) == [b, copy.arguments[0]]
    first = copy.clone(block)
    assert list(block.region) == [first, block, copy]


def test_blocks_and_regions_move():
    module = ir.Module.parse(BRANCHES)
    absolute, empty, *_ = module.body
    first, end, flip = absolute.body
    flip.move_to(end)
    absolute.body.move_to(empty.body)
    assert (list(absolute.body), list(empty.body)) == ([], [first, flip, end])
    with pytest.raises(ValueError, match="into itself"):
        empty.body.move_to(end)
    with pytest.raises(ValueError, match="into itself"):
        module.body.region.move_to(empty.body)
    assert module.operation.verify()


def test_a_block_is_merged_before_an_op():
    module = ir.Module.parse(LOOP)
    loop, _ = entry(module)
    n, _, y = entry(module).arguments
    with pytest.raises(ValueError, match="not directly in this block"):
        loop.body.merge_into(entry(module), [n, y], before=loop.body.operations[0])
    loop.body.merge_into(entry(module), [n, y], before=loop)
    assert names(entry(module)) == ["arith.addi", "scf.yield", "scf.for", "func.return"]


def test_inlining_a_region_unrolls_a_loop():
    module = ir.Module.parse(LOOP)
    loop, end = entry(module)
    n, x, y = entry(module).arguments
    carried, mapping = [x], {x: y}
    with ir.InsertionPoint(loop):
        for _ in range(2):
            carried = loop.region.inline([n, *carried], mapping=mapping)
    end.operands[0] = carried[0]
    loop.erase()
    first, second, _ = entry(module)
    assert [list(first.operands), list(second.operands)] == [[x, y], [first.result, y]]
    assert module.operation.verify()


def test_inlining_a_region_of_several_blocks():
    module = ir.Module.parse(BRANCHES)
    main = module.body.operations[3]
    call = main.entry_block.operations[0]
    (result,) = module.body.operations[0].body.inline(main.arguments, ip=ir.InsertionPoint(call))
    assert result.owner == call.operation.block == main.body.blocks[3]
    assert module.operation.verify()


def test_a_region_that_cannot_be_inlined():
    module = ir.Module.parse(BRANCHES)
    before = str(module)
    _, empty, square, main = module.body
    x, c = main.arguments
    ip = ir.InsertionPoint(main.entry_block.operations[0])
    for region, arguments, where, message in [
        (square.body, [x, c], None, "insertion point is needed"),
        (square.body, [x], ip, "has 2 arguments"),
        (square.body, [x, x], ip, r"arguments\[1\] has type i32"),
        (empty.body, [], ip, "no block"),
    ]:
        with pytest.raises(ValueError, match=message):
            region.inline(arguments, ip=where)
    assert str(module) == before


def test_inlining_calls():
    module = ir.Module.parse(BRANCHES)
    outer, square, nested, empty = map(ir.CallOpInterface, module.find_all(func.CallOp))
    before = str(module)
    with pytest.raises(ValueError, match=r"scf\.if can hold only one"):
        nested.inline()
    with pytest.raises(ValueError, match="only a declaration"):
        empty.inline()
    assert str(module) == before

    (product,) = square.inline()
    assert nested.arg_operands[0] == product and isinstance(product.location, ir.CallSiteLoc)
    (result,) = outer.inline()
    assert product.owner.lhs == result
    assert module.operation.verify()
    with stale():
        outer.inline()


def test_a_recursive_call_is_inlined_once():
    module = ir.Module.parse("""func.func @f(%x: i32) -> i32 {
      %y = call @f(%x) : (i32) -> i32
      %z = arith.addi %y, %y : i32
      return %z : i32 }""")
    ir.CallOpInterface(entry(module).operations[0]).inline()
    assert names(entry(module)) == ["func.call", "arith.addi", "arith.addi", "func.return"]
    assert module.operation.verify()


def test_a_dialect_has_its_say_in_inlining():
    source = """
    llvm.func @g(%c: i1) attributes {ATTRIBUTES} {
      llvm.cond_br %c, ^a, ^b
    ^a: llvm.return
    ^b: llvm.unreachable
    }
    llvm.func @f(%c: i1) { llvm.call @g(%c) : (i1) -> ()
      llvm.return }"""
    module = ir.Module.parse(source.replace("ATTRIBUTES", "no_inline"))
    with pytest.raises(ValueError, match=r"because of llvm\.func"):
        ir.CallOpInterface(*module.find_all("llvm.call")).inline()
    module = ir.Module.parse(source.replace("ATTRIBUTES", ""))
    assert ir.CallOpInterface(*module.find_all("llvm.call")).inline() == []
    assert module.operation.verify() and len(module.find_all("llvm.br")) == 1


def test_folding():
    module = ir.Module.parse(SAMPLE)
    constant, add, multiply, end = entry(module)
    assert (constant.try_fold(), add.try_fold()) == (None, None)
    add.operands[0] = constant.result
    assert add.try_fold() == [add.result] and add.rhs == constant.result
    add.operands[0] = constant.result
    (total,) = add.try_fold()
    assert total.owner.literal_value == 82 and multiply.lhs == total
    with stale():
        add.try_fold()
    multiply.operands[1] = arith.constant(i32(), 1, ip=ir.InsertionPoint(multiply))
    assert multiply.try_fold() == [total] == list(end.operands)
    assert module.operation.verify()


def test_only_a_valid_attached_op_folds():
    module = ir.Module.parse(SAMPLE)
    _, add, *_ = entry(module)
    with pytest.raises(ir.MLIRError, match="expected 2 operands"):
        ir.Operation.create("arith.addi", [i32()], ip=ir.InsertionPoint(add)).try_fold()
    with pytest.raises(ValueError, match="detached"):
        add.clone(ip=False).try_fold()


def test_replacing_some_uses():
    module = ir.Module.parse(LOOP)
    loop, _ = entry(module)
    _, x, y = entry(module).arguments
    before, answers = str(module), iter([lambda: True, lambda: 1 / 0])
    with pytest.raises(ZeroDivisionError):
        x.replace_uses_with_if(y, lambda use: next(answers)())
    assert str(module) == before
    assert x.replace_uses_with_if(y, lambda use: not isinstance(use.owner, scf.ForOp)) == 1
    assert (loop.initArgs[0], loop.body.operations[0].rhs) == (x, y)


def test_a_condition_may_erase_the_user():
    module = ir.Module.parse(SAMPLE)
    a, b = entry(module).arguments
    arith.subi(a, a, ip=ir.InsertionPoint(entry(module).operations[3]))
    assert (
        a.replace_uses_with_if(
            b, lambda use: use.owner.name != "arith.subi" or use.owner.erase() or True
        )
        == 1
    )
    assert not list(a.uses)
