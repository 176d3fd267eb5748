import gc

import pytest

from ir_support import SAMPLE, entry, flat, i32, names
from mlir import ir
from mlir.passmanager import PassManager

pytestmark = pytest.mark.usefixtures("loose_context")


def order(module):
    return "".join(name[-1] for name in names(module.body))


def test_move_within_a_block():
    module = flat(3)
    a, b, c = module.body
    a.move_after(c)
    assert order(module) == "120"
    a.move_before(b)
    assert order(module) == "012"
    for unmoved in (b.move_before, b.move_after):
        unmoved(b)
    b.move_after(a)
    b.move_before(c)
    module.body.append(c)
    assert order(module) == "012"


@pytest.mark.parametrize("detached", [False, True])
@pytest.mark.parametrize(
    ("move", "position"),
    [
        (lambda op, block: op.move_before(block.operations[0]), 0),
        (lambda op, block: op.move_after(block.operations[0]), 1),
        (lambda op, block: block.append(op), 1),
    ],
)
def test_ownership_follows_the_op(move, position, detached):
    source, destination = ir.Module.parse(SAMPLE), flat(1)
    function, inner = source.body.operations[0], entry(source).operations[1]
    move(function.detach_from_parent() if detached else function, destination.body)
    assert not source.body.operations
    del source, destination, function
    gc.collect()
    assert names(inner.parent.block)[position] == "func.func"
    assert inner.parent.parent.verify()


def test_detach():
    module = flat(2)
    op = module.body.operations[0].detach_from_parent()
    assert (order(module), op.attached) == ("1", False)
    with pytest.raises(ValueError) as caught:
        op.detach_from_parent()
    assert str(caught.value) == "Detached operation has no parent."
    ir.InsertionPoint(module.body).insert(op)
    assert order(module) == "10"
    with pytest.raises(ValueError, match="already attached"):
        ir.InsertionPoint(module.body).insert(op)


def test_insertion_points():
    module = ir.Module.parse(SAMPLE)
    block = entry(module)
    first, last = block.operations[0], block.operations[-1]
    points = [
        ir.InsertionPoint.at_block_begin(block),
        ir.InsertionPoint.after(first),
        ir.InsertionPoint.at_block_terminator(block),
        ir.InsertionPoint(beforeOperation=last),
    ]
    assert [point.ref_operation for point in points] == [first, block.operations[1], last, last]
    for number, point in enumerate(points):
        assert point.block == block
        ir.Operation.create(f"t.new{number}", ip=point)
    assert [names(block).index(f"t.new{number}") for number in range(4)] == [0, 2, 5, 6]
    assert ir.InsertionPoint(block=block).ref_operation is None


def test_insertion_point_follows_its_op():
    source, destination = flat(1), flat(0)
    point = ir.InsertionPoint(source.body.operations[0])
    destination.body.append(source.body.operations[0])
    ir.Operation.create("t.new", ip=point)
    assert (point.block, order(destination)) == (destination.body, "w0")


def test_impossible_places_are_refused():
    module, loose = ir.Module.parse(SAMPLE), ir.Operation.create("t.loose")
    with pytest.raises(IndexError, match="already has a terminator"):
        ir.Operation.create("t.op", ip=ir.InsertionPoint(entry(module)))
    with pytest.raises(ValueError, match="Block has no terminator"):
        ir.InsertionPoint.at_block_terminator(module.body)
    for refused in (ir.InsertionPoint, ir.InsertionPoint.after, entry(module).owner.move_after):
        with pytest.raises(ValueError, match="t.loose, which is detached"):
            refused(loose)


def test_control_flow_graph():
    region = ir.Operation.create("t.graph", regions=1).regions[0]
    middle = ir.Block.create_at_start(region, [i32()], [ir.Location.name("argument")])
    first, last = middle.create_before(), middle.create_after(i32(), i32())
    assert list(region) == list(region.blocks) == [first, middle, last]
    assert middle.region == region == region.owner.regions[0]
    assert hash(middle.region) == hash(region)
    assert middle.arguments[0].location == ir.Location.name("argument")
    assert last.arguments.types == [i32(), i32()]

    branch = ir.Operation.create("t.br", successors=[middle, last], ip=ir.InsertionPoint(first))
    assert list(first.successors) == list(branch.successors) == [middle, last]
    branch.successors[0] = last
    assert (list(middle.predecessors), list(last.predecessors)) == ([], [first, first])
    with pytest.raises(ValueError, match="Expected 1 locations, got: 0"):
        first.create_after(i32(), arg_locs=[])


def test_detached_branch_is_no_predecessor():
    block = ir.Operation.create("t.graph", regions=1).regions[0].blocks.append()
    branch = ir.Operation.create("t.br", successors=[block])
    assert (list(block.predecessors), list(branch.successors)) == ([], [block])


def test_move_a_block():
    source, target = ir.Module.parse(SAMPLE), ir.Operation.create("t.holder", regions=1)
    block = entry(source)
    block.append_to(target.regions[0])
    assert (block.owner, len(source.body.operations[0].regions[0].blocks)) == (target, 0)
    del source, target
    gc.collect()
    assert names(block)[-1] == "func.return"


def test_block_arguments():
    block = ir.Operation.create("t.holder", regions=1).regions[0].blocks.append(i32())
    added = block.add_argument(ir.Type.parse("f32"), ir.Location.unknown())
    assert (type(added), added.arg_number, added.owner) == (ir.BlockArgument, 1, block)
    block.erase_argument(0)
    assert (added.arg_number, list(block.arguments)) == (0, [added])


def test_a_pass_replaces_a_use_that_only_garbage_has():
    def make(*operands):
        return ir.Operation.create("t.op", [i32()], list(operands), ip=False)

    def edit(*_):
        old, new = make(), make()
        # Among many trees without a handle, one that loses its last user is not freed at once.
        last = make(*(make(old.result).result for _ in range(300)))
        for index in range(10):
            last.operands[index] = old.result
        old.result.replace_all_uses_with(new.result)
        assert not list(old.result.uses)
        assert {use.owner.name for use in new.result.uses} == {"t.op"}

    passes = PassManager()
    passes.add(edit)
    passes.run(ir.Module.create())
