"""An edit that would leave a dangling use, a cycle or a mix of contexts changes nothing."""

from types import SimpleNamespace

import pytest

from ir_support import SAMPLE, entry, i32
from mlir import ir

pytestmark = pytest.mark.usefixtures("loose_context")


def parts(context=None):
    module = ir.Module.parse(SAMPLE, context)
    block = entry(module)
    return SimpleNamespace(
        module=module,
        function=block.owner,
        block=block,
        add=block.operations[1].operation,
        value=block.arguments[0],
        type=block.arguments[0].type,
        location=block.owner.location,
        attribute=block.owner.attributes["sym_name"],
        point=ir.InsertionPoint.at_block_begin(block),
    )


def create(here, **arguments):
    ir.Operation.create("t.op", **{"ip": here.point, **arguments})


@pytest.mark.parametrize(
    "edit",
    [
        lambda here, there: create(here, operands=[there.value]),
        lambda here, there: create(here, results=[there.type]),
        lambda here, there: create(here, attributes={"a": there.attribute}),
        lambda here, there: create(here, successors=[there.block]),
        lambda here, there: create(here, ip=there.point),
        lambda here, there: here.add.attributes.__setitem__("a", there.attribute),
        lambda here, there: here.add.operands.__setitem__(0, there.value),
        lambda here, there: setattr(here.add, "location", there.location),
        lambda here, there: here.add.move_before(there.add),
        lambda here, there: here.add.move_after(there.add),
        lambda here, there: here.add.clone(there.point),
        lambda here, there: here.add.replace_uses_of_with(here.value, there.value),
        lambda here, there: here.block.append(there.add),
        lambda here, there: here.block.append_to(there.block.region),
        lambda here, there: here.block.add_argument(there.type, here.location),
        lambda here, there: here.block.add_argument(here.type, there.location),
        lambda here, there: here.block.create_after(there.type),
        lambda here, there: here.block.create_before(here.type, arg_locs=[there.location]),
        lambda here, there: here.value.set_type(there.type),
        lambda here, there: here.value.set_location(there.location),
        lambda here, there: here.value.replace_all_uses_with(there.value),
        lambda here, there: here.point.insert(there.function.clone()),
        lambda here, there: ir.SymbolTable(here.module.operation).insert(there.function),
    ],
)
def test_mixing_contexts(edit):
    here, there = parts(), parts(ir.Context())
    before = str(here.module), str(there.module)
    with pytest.raises(ValueError, match="belongs to another context"):
        edit(here, there)
    assert (str(here.module), str(there.module)) == before


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda here: here.add.erase(), "still used by arith.muli"),
        (lambda here: here.block.erase_argument(0), "still used by arith.addi"),
        (lambda here: here.function.move_before(here.add), "into itself"),
        (lambda here: here.block.append(here.module.operation), "into itself"),
        (lambda here: here.module.body.append_to(here.block.region), "into itself"),
    ],
)
def test_dangling_uses_and_cycles(edit, message):
    here = parts()
    before = str(here.module)
    with pytest.raises(ValueError, match=message):
        edit(here)
    assert str(here.module) == before


@pytest.mark.parametrize(
    "use", [lambda here: {"operands": [here.value]}, lambda here: {"successors": [here.block]}]
)
def test_erasing_a_function_whose_inside_is_used_from_outside(use):
    here = parts()
    outsider = ir.Operation.create("t.outsider", **use(here))
    with pytest.raises(ValueError, match="still used by t.outsider"):
        here.function.erase()
    outsider.erase()
    here.function.erase()
    assert not here.module.body.operations


def test_op_that_uses_only_itself_can_be_erased():
    op = ir.Operation.create("t.op", results=[i32()], regions=2)
    first, second = (region.blocks.append(i32()) for region in op.regions)
    ir.Operation.create("t.use", operands=[op, first.arguments[0]], ip=ir.InsertionPoint(second))
    op.erase()
    with pytest.raises(RuntimeError, match="erased"):
        _ = second.owner
