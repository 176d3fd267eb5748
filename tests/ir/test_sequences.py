import collections.abc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_support import flat, i32, names
from mlir import ir

SOURCE = """
"t.root"() ({
^entry(%a: i1, %b: i2, %c: i3, %d: i4, %e: i5):
  %r:5 = "t.op"(%a, %b, %c, %d, %e) ({}, {}, {}, {}, {}) : (i1, i2, i3, i4, i5) -> (i1, i2, i3, i4, i5)
  "t.a"() : () -> ()
  "t.b"() : () -> ()
  "t.c"() : () -> ()
  "t.br"()[^b1, ^b2, ^b3, ^b4, ^b4] : () -> ()
^b1: "t.br"()[^b4] : () -> ()
^b2: "t.br"()[^b4] : () -> ()
^b3: "t.br"()[^b4] : () -> ()
^b4: "t.end"() : () -> ()
}) : () -> ()
"""  # noqa: E501

LISTS = {
    "OpOperandList": lambda block: block.operations[0].operands,
    "OpResultList": lambda block: block.operations[0].results,
    "RegionSequence": lambda block: block.operations[0].regions,
    "OpSuccessors": lambda block: block.operations[-1].successors,
    "BlockArgumentList": lambda block: block.arguments,
    "BlockSuccessors": lambda block: block.successors,
    "BlockPredecessors": lambda block: block.successors[-1].predecessors,
    "OperationList": lambda block: block.operations,
    "BlockList": lambda block: block.region.blocks,
}


def make(kind):
    context = ir.Context()
    context.allow_unregistered_dialects = True
    return LISTS[kind](ir.Operation.parse(SOURCE, context=context).regions[0].blocks[0])


@pytest.mark.parametrize("kind", LISTS)
def test_behaves_like_a_list(kind):
    sequence = make(kind)
    items = list(sequence)
    assert type(sequence) is getattr(ir, kind)
    assert isinstance(sequence, collections.abc.Sequence)
    assert len(sequence) == len(items) == 5
    assert [sequence[i] for i in range(-5, 5)] == items * 2
    assert list(reversed(sequence)) == items[::-1]
    assert sequence + sequence == items + sequence == sequence + items == items * 2
    assert items[2] in sequence
    assert sequence.index(items[2]) == items.index(items[2])
    assert sequence.count(items[2]) == items.count(items[2])
    for index in (5, -6, 1 << 80, -(1 << 80)):
        with pytest.raises(IndexError):
            sequence[index]
    with pytest.raises(TypeError, match="must be an int or a slice"):
        sequence["0"]


@pytest.mark.parametrize("kind", LISTS)
@given(first=st.slices(7), second=st.slices(4))
def test_slices(kind, first, second):
    sequence = make(kind)
    assert list(sequence[first][second]) == list(sequence)[first][second]


@given(indices=st.lists(st.integers(-40, 39), max_size=30))
def test_random_access_to_ops(indices):
    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        ops = flat(40).body.operations
    assert [ops[i].name for i in indices] == [f"t.op{i % 40}" for i in indices]


def test_indices_follow_edits(loose_context):
    ops = flat(30).body.operations
    assert ops[15].name == "t.op15"
    ops[15].erase()
    ops[0].move_after(ops[20])
    assert (len(ops), ops[14].name, ops[20].name) == (29, "t.op16", "t.op0")


def test_assign_through_a_slice():
    operands = make("OpOperandList")
    first = operands[0]
    operands[1::2][-1] = first
    assert [str(type_) for type_ in operands.types] == ["i1", "i2", "i3", "i1", "i5"]
    with pytest.raises(TypeError, match="only be replaced"):
        del operands[0]


def test_slice_of_a_list_that_shrank(loose_context):
    block = ir.Operation.create("t.op", regions=1).regions[0].blocks.append(i32(), i32())
    tail = block.arguments[1:]
    block.erase_argument(0)
    with pytest.raises(IndexError, match="shrunk"):
        tail[0]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda ops, block: ops[1].erase(), "01234"),
        (lambda ops, block: ops[2].erase(), "0134"),
        (lambda ops, block: [op.erase() for op in ops[:4]], "014"),
        (lambda ops, block: ops[2].detach_from_parent(), "0134"),
        (lambda ops, block: ops[2].move_before(ops[0]), "0134"),
        (lambda ops, block: block.append(ops[2]), "01342"),
        (lambda ops, block: block.append(ops[1]), "01234"),
        (lambda ops, block: flat(0).body.append(ops[2]), "0134"),
    ],
)
@pytest.mark.parametrize("walking", [False, True])
def test_edits_at_the_second_op(loose_context, edit, expected, walking):
    module = flat(5)
    ops, seen = list(module.body), []

    def visit(op):
        seen.append(op.name)
        if op.name == "t.op1":
            edit(ops, module.body)
        return ir.WalkResult.ADVANCE

    if walking:
        module.operation.walk(visit)
        assert seen.pop() == "builtin.module"
    else:
        for op in module.body:
            visit(op)
    assert seen == [f"t.op{digit}" for digit in expected]


def test_iteration_stops_with_an_error_when_the_block_dies(loose_context):
    module = flat(3)
    iterator = iter(module.body)
    assert names([next(iterator)]) == ["t.op0"]
    module.operation.erase()
    with pytest.raises(RuntimeError, match="a block of builtin.module was erased"):
        next(iterator)


def test_a_successor_is_owned_by_its_branch_while_that_lives(context):
    module = ir.Module.parse("func.func @f() { cf.br ^end\n^end: return }")
    function = module.body.operations[0]
    first, end = function.body.blocks
    branch = first.operations[0]
    (target,) = branch.successors
    assert (target, hash(target)) == (end, hash(end))
    assert (target.owner, target.region.owner, end.owner) == (branch, function, function)
    branch.erase()
    assert target.owner == function
