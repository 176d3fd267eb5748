import random

import pytest

from analysis.programs import LOOP, chain, names, parse
from ir_support import stale
from mlir import ir
from mlir.analysis import backward_slice, forward_slice, topological_sort, values_used_from_above

pytestmark = pytest.mark.usefixtures("loose_context")

CYCLE = '%0 = "t.a"(%1) {n = "a"} : (i1) -> i1\n%1 = "t.b"(%0) {n = "b"} : (i1) -> i1'


def test_forward():
    p = parse(LOOP)
    assert names(forward_slice(p.scale)) == "term next again"
    assert names(forward_slice(p.scale, inclusive=True)) == "scale term next again"
    assert names(forward_slice(p.blocks[0].arguments[2])) in (
        "pick end no then yes",
        "pick then yes no end",
    )
    assert names(forward_slice(p.scale.result, filter=lambda op: op != p.next)) == "term"
    assert forward_slice(p.end) == []


def test_backward():
    p = parse(LOOP)
    assert sorted(names(backward_slice(p.end)).split()) == [
        *("late", "loop", "one", "pick", "scale", "zero")
    ]
    assert names(backward_slice(p.end, omit_uses_from_above=True)) == "pick"
    assert names(backward_slice(p.next, omit_block_arguments=True)) == "scale term"
    assert names(backward_slice(p.next.result, inclusive=True)).endswith("loop term next")
    assert names(backward_slice(p.next, filter=lambda op: op != p.loop)) == "scale term"
    assert backward_slice(p.blocks[0].arguments[0], inclusive=True) == []
    assert names(backward_slice(p.term.operands[0], inclusive=True)).endswith("loop")


def test_a_long_chain():
    p = chain(100_000)
    ops = list(p.blocks[0])
    assert forward_slice(ops[0], inclusive=True) == ops
    assert backward_slice(ops[-1], inclusive=True) == ops
    assert topological_sort(ops[::-1]) == ops


def test_a_cycle():
    p = parse(CYCLE)
    assert names(forward_slice(p.a)) == names(backward_slice(p.a)) == "b"
    with pytest.raises(ValueError, match=r"t\.a at .* depends on itself"):
        topological_sort(p.module.body)


def test_detached_ops_take_part():
    p = parse(LOOP)
    copy = p.pick.clone(ip=False)
    assert copy in forward_slice(p.blocks[0].arguments[2])
    assert p.loop in backward_slice(copy)
    assert values_used_from_above(copy) == [p.loop.result, p.late.result]
    assert topological_sort([copy, p.late]) == [p.late, copy]


def test_a_filter_may_raise_or_erase():
    p = parse(LOOP)
    with pytest.raises(ZeroDivisionError):
        forward_slice(p.scale, filter=lambda _: 1 / 0)
    with stale():
        forward_slice(p.scale, filter=lambda _: p.f.erase() or True)


def test_values_used_from_above():
    p = parse(LOOP)
    assert values_used_from_above(p.loop) == [p.scale.result]
    assert values_used_from_above(p.pick) == [p.loop.result, p.late.result]
    assert values_used_from_above(p.pick.regions[1]) == [p.loop.result]
    assert values_used_from_above(p.f) == values_used_from_above(p.term) == []


def test_sorting_keeps_the_given_order_where_it_can():
    p = parse(LOOP)
    before = str(p.module)
    assert topological_sort(p.blocks[0]) == list(p.blocks[0])
    assert names(topological_sort([p.late, p.one, p.zero, p.one])) == "late one zero"
    # Through a region, and through ops that were not given.
    assert names(topological_sort(iter([p.end, p.next, p.scale, p.loop]))) == "scale loop end next"
    assert topological_sort([]) == []
    assert str(p.module) == before


def test_sorting_a_shuffled_graph():
    rng = random.Random(0)
    lines = ['%0 = "t.op"() : () -> i1'] + [
        f'%{i} = "t.op"(%{rng.randrange(i)}, %{rng.randrange(i)}) : (i1, i1) -> i1'
        for i in range(1, 200)
    ]
    rng.shuffle(lines)
    seen = set()
    for op in topological_sort(ir.Module.parse("\n".join(lines)).body):
        assert seen.issuperset(op.operands)
        seen.add(op.result)
    assert len(seen) == 200


def test_bad_ops_to_sort():
    with pytest.raises(TypeError, match="each of ops must be an operation"):
        topological_sort([1])
    with pytest.raises(ValueError, match="another context"):
        topological_sort([parse(LOOP).f, ir.Module.parse("", ir.Context()).operation])
