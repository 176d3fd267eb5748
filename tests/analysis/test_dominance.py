import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.programs import DIAMOND, LOOP, parse
from mlir import ir
from mlir.analysis import DominanceInfo, PostDominanceInfo
from mlir.dialects import arith

pytestmark = pytest.mark.usefixtures("loose_context")


def test_ops_values_and_blocks():
    p = parse(DIAMOND)
    entry, left, right, join, never = p.blocks
    info = DominanceInfo(p.f)
    assert info.operation == p.f
    assert info.dominates(p.top, p.bottom) and not info.dominates(p.left, p.bottom)
    assert info.dominates(p.top, p.top) and not info.properly_dominates(p.top, p.top)
    assert info.dominates(p.top.result, p.top) and not info.properly_dominates(p.top.result, p.top)
    assert info.properly_dominates(join.arguments[0], p.bottom)
    assert not info.dominates(join.arguments[0], p.left)
    assert info.dominates(entry, entry) and not info.properly_dominates(entry, entry)
    assert [info.immediate_dominator(b) for b in p.blocks] == [None, entry, entry, entry, None]
    assert info.nearest_common_dominator(left, right) == entry
    assert info.nearest_common_dominator(left, never) is None
    assert (info.is_reachable(join), info.is_reachable(never)) == (True, False)


def test_post_dominance():
    p = parse(DIAMOND)
    _, left, right, join, _ = p.blocks
    info = PostDominanceInfo(p.module)
    assert info.post_dominates(p.bottom, p.top) and not info.post_dominates(p.left, p.top)
    assert info.properly_post_dominates(p.end, p.bottom)
    assert not info.properly_post_dominates(p.end, p.end)
    assert [info.immediate_post_dominator(b) for b in p.blocks] == [join, join, join, None, join]
    assert info.nearest_common_post_dominator(left, right) == join


def test_nested_regions():
    p = parse(LOOP)
    info = DominanceInfo(p.loop)
    assert info.dominates(p.scale, p.term) and not info.dominates(p.term, p.end)
    assert info.dominates(p.loop, p.term)
    assert not info.dominates(p.loop, p.term, enclosing_op_ok=False)
    assert not info.dominates(p.loop.result, p.term)
    assert not info.dominates(p.then, p.no)
    assert info.nearest_common_dominator(p.then.block, p.no.block) == p.blocks[0]


def test_the_top_of_a_tree():
    p = parse(LOOP)
    top = p.module.operation
    for info, query in (DominanceInfo, "dominates"), (PostDominanceInfo, "post_dominates"):
        ask = getattr(info(top), query)
        assert (ask(top, p.term), ask(p.term, top), ask(top, top)) == (True, False, True)
    assert not DominanceInfo(top).dominates(p.blocks[0].arguments[0], top)
    copy = p.pick.clone(ip=False)
    first, second = (region.blocks[0] for region in copy.regions)
    assert DominanceInfo(copy).nearest_common_dominator(first, second) is None


def test_order_does_not_count_in_a_graph_region():
    p = parse('%0 = "t.a"(%1) {n = "a"} : (i1) -> i1\n%1 = "t.b"(%0) {n = "b"} : (i1) -> i1')
    assert DominanceInfo(p.module).properly_dominates(p.b, p.a)


def test_edits_are_followed():
    p = parse(DIAMOND)
    info, post = DominanceInfo(p.f), PostDominanceInfo(p.f)
    assert not info.dominates(p.left, p.bottom) and not post.post_dominates(p.left, p.top)
    p.fork.successors[1] = p.blocks[1]
    assert info.dominates(p.left, p.bottom) and post.post_dominates(p.left, p.top)
    p.bottom.move_before(p.top)
    assert info.properly_dominates(p.bottom, p.top)


def test_unfinished_ir():
    p = parse(DIAMOND)
    p.end.erase()
    empty = p.blocks[-1].create_after()
    new = arith.AddIOp(p.top, p.top, ip=ir.InsertionPoint(p.blocks[3]))
    assert DominanceInfo(p.f).dominates(p.top, new)
    assert PostDominanceInfo(p.f).immediate_post_dominator(empty) is None


def test_branches_that_make_no_graph():
    p = parse(DIAMOND)
    copy = p.jump.clone(ip=False)
    assert DominanceInfo(p.f).dominates(p.top, p.bottom)
    with pytest.raises(ValueError, match=r"cf\.br branches to a block, but does not end a block"):
        PostDominanceInfo(p.f).post_dominates(p.bottom, p.top)
    copy.erase()
    p.jump.successors[0] = p.elsewhere.block
    with pytest.raises(ValueError, match=r"cf\.br branches out of its region"):
        DominanceInfo(p.f).dominates(p.top, p.bottom)


def reachable(edges, start, without):
    seen, pending = set(), [start]
    while pending:
        if (node := pending.pop()) not in seen and node != without:
            seen.add(node)
            pending += edges[node]
    return seen


@settings(max_examples=40)
@given(st.lists(st.lists(st.integers(1, 5), max_size=3), min_size=6, max_size=6))
def test_random_graphs_against_the_definition(edges):
    text = "\n".join(
        f'^b{i}: "t.jump"(){"[" + ",".join(f"^b{j}" for j in to) + "]" if to else ""} : () -> ()'
        for i, to in enumerate(edges)
    )
    p = parse(f'"t.graph"() ({{ {text} }}) : () -> ()')
    info, live = DominanceInfo(p.f), reachable(edges, 0, None)
    for a, b in itertools.product(live, repeat=2):
        assert info.dominates(p.blocks[a], p.blocks[b]) == (b not in reachable(edges, 0, a))
