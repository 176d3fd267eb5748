"""Every handle into dead IR raises, whatever destroyed it; every other one goes on working."""

import gc
import os

import pytest

from ir_support import SAMPLE, entry, flat, i32, names, run_python, stale
from mlir import ir
from mlir.passmanager import PassManager

pytestmark = pytest.mark.usefixtures("loose_context")

PRIVATE = SAMPLE.replace("func.func", "func.func private")

USES = {
    "op": (lambda block: block.operations[1], str),
    "operation": (lambda block: block.operations[1].operation, lambda op: op.name),
    "accessor": (lambda block: block.operations[1], lambda op: op.lhs),
    "block": (lambda block: block, lambda block: block.owner),
    "region": (lambda block: block.region, lambda region: region.blocks),
    "result": (lambda block: block.operations[1].result, lambda value: value.type),
    "argument": (lambda block: block.arguments[0], lambda value: value.type),
    "use": (lambda block: next(block.arguments[0].uses), lambda use: use.operand_number),
    "operands": (lambda block: block.operations[1].operands, len),
    "results": (lambda block: block.operations[1].results[:1], list),
    "attributes": (lambda block: block.operations[0].attributes, len),
    "operations": (lambda block: block.operations, len),
    "blocks": (lambda block: block.region.blocks, len),
    "iterator": (iter, next),
    "insertion point": (
        ir.InsertionPoint.at_block_begin,
        lambda point: ir.Operation.create("t.op", ip=point),
    ),
    "operand": (
        lambda block: block.arguments[0],
        lambda value: ir.Operation.create("t.op", operands=[value]),
    ),
    "successor": (
        lambda block: block,
        lambda block: ir.Operation.create("t.op", successors=[block]),
    ),
}

DESTROYERS = {
    r"a call to erase\(\)": lambda module: module.body.operations[0].erase(),
    "a pass": lambda module: PassManager.parse("builtin.module(symbol-dce)").run(module.operation),
}


@pytest.mark.parametrize("destroyer", DESTROYERS)
@pytest.mark.parametrize("kind", USES)
def test_dead_handle_raises(kind, destroyer):
    take, use = USES[kind]
    module = ir.Module.parse(PRIVATE)
    handle = take(entry(module))
    DESTROYERS[destroyer](module)
    # This takes the addresses that were freed.
    lookalike = ir.Module.parse(PRIVATE)
    with stale(destroyer):
        use(handle)
    use(take(entry(lookalike)))


def test_pass_kills_only_what_it_erases():
    module = ir.Module.parse(SAMPLE)
    unused, add, _, _ = entry(module)
    notes = {unused: "dead", add: "alive", unused.result: "dead value"}
    value = unused.result
    PassManager.parse("builtin.module(canonicalize)").run(module.operation)
    with pytest.raises(
        RuntimeError, match=r"^Operation\.name: .*arith\.constant was erased by a pass"
    ):
        _ = unused.name
    assert [notes[key] for key in (unused, entry(module).operations[0], value)] == list(
        notes.values()
    )
    assert str(add) == "%0 = arith.addi %arg0, %arg1 : i32"


def test_pass_erases_a_block_and_an_argument():
    module = ir.Module.parse("""
        func.func @f(%c: i1, %x: i32) {
          cf.cond_br %c, ^join(%x : i32), ^other
        ^other:
          "t.effect"() : () -> ()
          cf.br ^join(%x : i32)
        ^unreachable:
          return
        ^join(%unused: i32):
          "t.effect"() : () -> ()
          return
        }""")
    _, _, unreachable, join = entry(module).region
    unused = join.arguments[0]
    PassManager.parse("builtin.module(canonicalize)").run(module.operation)
    with pytest.raises(RuntimeError, match=r"a block of func\.func was erased by a pass"):
        list(unreachable)
    with pytest.raises(RuntimeError, match=r"a block argument of func\.func was erased by a pass"):
        _ = unused.type
    assert names(join) == ["t.effect", "func.return"]


def test_deaths_on_worker_threads_are_seen():
    module = ir.Module.parse("".join(SAMPLE.replace("@f", f"@f{i}") for i in range(200)))
    ops = [list(function.entry_block) for function in module.body]
    PassManager.parse("builtin.module(func.func(canonicalize))").run(module.operation)
    for unused, *survivors in ops:
        with stale("a pass"):
            _ = unused.name
        assert names(survivors) == ["arith.addi", "arith.muli", "func.return"]


def test_new_op_at_a_dead_address_is_another_op():
    dead = ir.Operation.create("t.op")
    address = hash(dead)
    dead.erase()
    new = [ir.Operation.create("t.op") for _ in range(50)]
    assert hash(dead) == address
    assert dead not in new


def test_erased_module():
    module = flat(1)
    module.operation.erase()
    for use in (str, lambda module: module.body, lambda module: module.operation):
        with stale():
            use(module)


def test_detached_op_lives_as_long_as_it_is_used():
    module = flat(0)
    ir.Operation.create(
        "t.user",
        operands=[ir.Operation.create("t.loose", results=[i32()])],
        ip=ir.InsertionPoint(module.body),
    )
    gc.collect()
    assert module.body.operations[0].operands[0].owner.name == "t.loose"
    with pytest.raises(ir.MLIRError, match="detached or in another module"):
        module.operation.verify()
    assert "UNKNOWN SSA VALUE" in str(module)


def test_dropped_user_does_not_block_an_erase():
    source = ir.Operation.create("t.source", results=[i32()])
    chain = source
    for _ in range(50_000):
        chain = ir.Operation.create("t.link", operands=[chain], results=[i32()])
    with pytest.raises(ValueError, match="still used by t.link"):
        source.erase()
    del chain
    assert list(source.result.uses) == []
    source.erase()


def test_dead_handle_keeps_no_ir():
    keeper = ir.Operation.create("t.keeper", results=[i32()])
    holder = ir.Operation.create("t.holder", operands=[keeper], regions=1)
    dead = ir.Operation.create("t.op", ip=ir.InsertionPoint(holder.regions[0].blocks.append()))
    del holder
    dead.erase()
    assert list(keeper.result.uses) == []
    with stale():
        dead.verify()


def test_detached_ops_that_use_each_other_are_freed():
    keeper = ir.Operation.create("t.keeper", results=[i32()])
    first = ir.Operation.create("t.first", operands=[keeper, keeper], results=[i32()])
    first.operands[1] = ir.Operation.create("t.second", operands=[first], results=[i32()])
    assert len(list(keeper.result.uses)) == 1
    del first
    assert list(keeper.result.uses) == []


def test_memory_stays_flat_over_many_modules(monkeypatch):
    # AddressSanitizer would hold on to what is freed.
    options = os.environ.get("ASAN_OPTIONS", "")
    monkeypatch.setenv("ASAN_OPTIONS", options + ":quarantine_size_mb=0")
    output = run_python(
        """
        import os
        from mlir import ir
        from mlir.dialects import arith, func

        def resident():
            with open("/proc/self/statm") as file:
                return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        def build(count):
            for _ in range(count):
                module = ir.Module.create()
                with ir.InsertionPoint(module.body):
                    block = func.FuncOp("f", ([index], [])).add_entry_block()
                loose = arith.ConstantOp(index, 1)
                with ir.InsertionPoint(block):
                    arith.AddIOp(block.arguments[0], loose)
                    func.ReturnOp([])

        with ir.Context(), ir.Location.unknown():
            index = ir.IndexType.get()
            build(20_000)
            before = resident()
            build(100_000)
            print(resident() - before)
    """,
        timeout=600,
    )
    assert int(output) < 1 << 20


def test_each_of_very_many_handles_follows_its_own_op():
    module = ir.Module.parse('"t.a"() : () -> ()\n' * 40_000)
    ops = [op.operation for op in module.body]
    for op in ops[::2]:
        op.erase()
    assert all(found.operation is op for found, op in zip(module.body, ops[1::2], strict=True))
    with stale("a call to erase"):
        ops[-2].verify()


def test_values_of_one_op_differ_alive_and_dead():
    op = ir.Operation.create("t.a", [i32()] * 9)
    results, again = list(op.results), list(op.results)
    hashes = [hash(each) for each in results]
    op.erase()
    assert [hash(each) for each in again] == hashes
    assert [again.index(each) for each in results] == list(range(9))


def test_ir_with_uses_in_every_direction_is_freed_whole():
    run_python('''
        from mlir import ir
        with ir.Context() as context:
            context.allow_unregistered_dialects = True
            module = ir.Module.parse("""
              %a = "t.a"(%b) ({
                ^entry: "t.br"()[^last] : () -> ()
                ^middle: "t.br"(%x, %y, %a)[^last, ^middle] : (i32, i32, i32) -> ()
                ^last(%x: i32): %y = "t.y"(%b) : (i32) -> i32
                  "t.br"()[^middle] : () -> ()
              }) : (i32) -> i32
              %b = "t.b"(%a, %b) : (i32, i32) -> i32""")
        del module, context
        assert ir.Context._get_live_count() == 0
    ''')
