"""What is remembered between calls agrees with plain iteration, whatever edits come between."""

import gc
import itertools
import random

import pytest

from ir_support import SAMPLE, entry, flat, i32, names
from mlir import ir
from mlir.passmanager import PassManager


def symbol(name, ip=False):
    attributes = {"sym_name": ir.StringAttr.get(name)}
    return ir.Operation.create("t.symbol", attributes=attributes, ip=ip)


@pytest.mark.parametrize("seed", range(10))
def test_lengths_indices_and_symbols_follow_edits(loose_context, seed):
    rng = random.Random(seed)
    modules = [ir.Module.create(), ir.Module.create()]
    tables = [ir.SymbolTable(module.operation) for module in modules]
    for module, i in itertools.product(modules, range(40)):
        symbol(f"s{i}", ir.InsertionPoint(module.body))
    for _ in range(600):
        which = rng.randrange(2)
        block, name = modules[which].body, f"s{rng.randrange(60)}"
        ops = list(block)
        at = rng.randrange(len(ops))
        assert (len(block.operations), block.operations[at]) == (len(ops), ops[at])
        first = next((op for op in ops if op.attributes["sym_name"].value == name), None)
        assert tables[which][name] == first if first else name not in tables[which]

        op = ops[rng.choice([0, -1, at, at - 1, (at + 1) % len(ops), rng.randrange(len(ops))])]
        action = rng.randrange(6 if len(ops) > 5 else 3)
        if action < 2:
            symbol(name, (ir.InsertionPoint, ir.InsertionPoint.after)[action](op))
        elif action == 2:
            ir.SymbolTable.set_symbol_name(op, name)
        elif action == 3:
            op.move_before(rng.choice(list(rng.choice(modules).body)))
        else:
            op.erase() if action == 4 else op.detach_from_parent()


def test_lengths_follow_a_pass_and_its_callbacks(context):
    dead = "".join(f"%c{i} = arith.constant {i} : i32\n" for i in range(40))
    module = ir.Module.parse(f"func.func @f() {{ {dead} return }}")
    block, seen = entry(module), []
    passes = PassManager("builtin.module")
    for _ in range(2):
        passes.add(lambda *_: seen.append(len(block.operations)))
        passes.add("canonicalize")
    assert len(block.operations) == 41
    passes.run(module)
    assert (seen, len(block.operations)) == ([41, 1], 1)


def test_a_list_that_a_callback_brings_in_follows_the_next_pass(context):
    dead = "".join(f"%c{i} = arith.constant {i} : i32\n" for i in range(40))
    other, module = ir.Module.parse(f"func.func @f() {{ {dead} return }}"), ir.Module.create()
    block = entry(other)
    assert len(block.operations) == 41
    passes = PassManager("builtin.module")
    passes.add(lambda *_: module.body.append(block.owner))
    passes.add("canonicalize")
    passes.run(module)
    assert len(block.operations) == 1


def test_a_new_list_at_the_address_of_a_dead_one(loose_context):
    for count in range(20, 60):
        assert len(flat(count).body.operations) == count


def test_symbols_follow_a_pass(context):
    module = ir.Module.parse("func.func private @unused()")
    table = ir.SymbolTable(module.operation)
    assert "unused" in table
    PassManager.parse("builtin.module(symbol-dce)").run(module)
    assert "unused" not in table


def test_a_pass_on_a_function_may_add_a_symbol_to_its_module(context):
    others = "".join(f"func.func private @g{i}()\n" for i in range(30))
    module = ir.Module.parse(others + "func.func @f(%x: f32) { vector.print %x : f32\n return }")
    table = ir.SymbolTable(module.operation)
    assert ("printF32" in table, len(module.body.operations)) == (False, 31)
    PassManager.parse("func.func(convert-vector-to-llvm)").run(table["f"])
    assert ("printF32" in table, len(module.body.operations)) == (True, len(list(module.body)))


def test_names_follow_edits_and_flags(context):
    module = ir.Module.parse(SAMPLE)
    _, add, product, _ = entry(module)
    assert (product.result.get_name(), str(add)) == ("%1", "%0 = arith.addi %arg0, %arg1 : i32")
    assert add.get_asm(print_generic_op_form=True).startswith('%1 = "arith.addi"')
    add.clone(ip=ir.InsertionPoint(add))
    assert product.result.get_name() == "%2"
    product.result.set_type(ir.F32Type.get())
    assert '"arith.addi"' in str(add)


def test_each_text_numbers_distinct_attributes_from_zero(loose_context):
    text = '"t.a"() {d = distinct[0]<1>} : () -> ()\n"t.a"() {d = distinct[1]<1>} : () -> ()'
    first, second = map(str, ir.Module.parse(text).body)
    assert first == second


@pytest.mark.parametrize("seed", range(10))
def test_many_iterators_skip_what_is_taken_away(loose_context, seed):
    rng = random.Random(seed)
    module = flat(60)
    ops, removed = list(module.body), set()
    places = {iter(module.body): 0 for _ in range(50)}
    for _ in range(1500):
        if rng.random() < 0.03 and (index := rng.randrange(60)) not in removed:
            removed.add(index)
            ops[index].erase() if index % 2 else ops[index].detach_from_parent()
        iterator = rng.choice(list(places))
        index = next((i for i in range(places[iterator], 60) if i not in removed), 60)
        assert next(iterator, None) == (ops[index] if index < 60 else None)
        places[iterator] = index + 1
        if rng.random() < 0.05:
            del places[iterator]
            places[iter(module.body)] = 0


def test_a_sleeping_iterator_does_not_meet_its_op_again(loose_context):
    module = flat(3)
    iterator = iter(module.body)
    first = next(iterator)
    others = [iter(module.body) for _ in range(40)]
    module.body.append(first)
    assert names(iterator) == ["t.op1", "t.op2"]
    assert {tuple(names(other)) for other in others} == {("t.op1", "t.op2", "t.op0")}


def test_sleeping_iterators_in_a_cycle_are_collected():
    with ir.Context() as context:
        module = ir.Module.parse(SAMPLE)
        context.iterators = [iter(entry(module)) for _ in range(40)]
    before = ir.Context._get_live_count()
    del context, module
    gc.collect()
    assert ir.Context._get_live_count() < before


@pytest.mark.parametrize("seed", range(10))
def test_uses_are_those_that_were_there_and_still_are(loose_context, seed):
    rng = random.Random(seed)
    value, other = (ir.Operation.create("t.source", [i32()]).result for _ in range(2))
    users = [ir.Operation.create("t.user", operands=[value] * 2) for _ in range(100)]
    expected = [(use.owner, use.operand_number) for use in value.uses]
    uses = value.uses
    while expected:
        user = rng.choice(expected[:30])[0]
        if rng.random() < 0.3:
            expected = [use for use in expected if use[0] != user]
            user.erase()
        elif rng.random() < 0.3:
            expected = [use for use in expected if use != (user, 0)]
            user.operands[0] = other
        else:
            users.append(ir.Operation.create("t.late", operands=[value]))
            use = next(uses)
            assert (use.owner, use.operand_number) == expected.pop(0)
    assert not uses


def test_uses_survive_a_pass_and_the_end_of_their_users(context):
    dead = "".join(f"%v{i} = arith.addi %a, %a : i32\n" for i in range(50))
    module = ir.Module.parse(f"func.func @f(%a: i32) -> i32 {{ {dead} return %a : i32 }}")
    argument = entry(module).arguments[0]
    clones = [op.clone(ip=False) for op in entry(module).operations[:-1]]
    uses = argument.uses
    del clones
    PassManager.parse("builtin.module(canonicalize)").run(module)
    assert names(use.owner for use in uses if use.owner.attached) == ["func.return"]
