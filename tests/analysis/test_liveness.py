import pytest

from analysis.programs import DIAMOND, LOOP, names, parse
from mlir.analysis import Liveness

pytestmark = pytest.mark.usefixtures("loose_context")


def test_blocks():
    p = parse(DIAMOND)
    entry, left, right, join, _ = p.blocks
    _, a, b = entry.arguments
    live = Liveness(p.f)
    assert live.live_in(entry) == live.live_out(join) == []
    assert live.live_out(entry) == live.live_in(left) == [a, b, p.top.result]
    assert live.live_in(right) == [b, p.top.result]
    assert live.live_at(p.left) == [a, b, p.top.result, p.left.result]
    assert names(live.live_range(p.top)) == "top fork left right"
    assert live.is_dead_after(a, p.left) and not live.is_dead_after(b, p.left)


@pytest.mark.parametrize(
    ("value", "op", "dead"),
    [
        ("term", "term", False),
        ("term", "next", True),
        ("term", "end", True),
        ("term", "late", False),
        ("scale", "next", False),  # The next iteration uses it.
        ("scale", "loop", True),
        ("scale", "then", True),
        ("late", "next", False),  # An op after the loop uses it.
        ("late", "then", True),
        ("loop", "then", True),  # Only the other branch uses it too.
        ("zero", "term", True),
    ],
)
def test_dead_after_an_op_in_a_region(value, op, dead):
    p = parse(LOOP)
    assert Liveness(p.loop).is_dead_after(getattr(p, value).result, getattr(p, op)) == dead


def test_a_region_of_an_unknown_op_may_run_again():
    p = parse("""func.func @f(%x: i1) {
      "t.loop"() ({ "t.use"(%x) {n = "use"} : (i1) -> () }) {n = "loop"} : () -> ()
      return }""")
    x, live = p.blocks[0].arguments[0], Liveness(p.f)
    assert (live.is_dead_after(x, p.use), live.is_dead_after(x, p.loop)) == (False, True)


def test_graph_regions_and_empty_blocks():
    p = parse("""
      "t.empty"() ({ ^bb0(%x: i1): }) : () -> ()
      %0 = "t.a"(%1) {n = "a"} : (i1) -> i1
      %1 = "t.b"(%0) {n = "b"} : (i1) -> i1""")
    live = Liveness(p.module)
    assert live.live_range(p.blocks[0].arguments[0]) == []
    assert names(live.live_range(p.a)) == "a b"
    assert names(live.live_range(p.b)) == "b"


def test_edits_are_followed():
    p = parse(DIAMOND)
    live, b = Liveness(p.f), p.blocks[0].arguments[2]
    assert live.live_in(p.blocks[3]) == [b]
    p.bottom.operands[1] = p.top.result
    assert live.live_in(p.blocks[3]) == [p.top.result]


def test_a_detached_user_is_named():
    p = parse(DIAMOND)
    live, copy = Liveness(p.f), p.left.clone(ip=False)
    with pytest.raises(ValueError, match=r"used from outside it, by arith\.muli"):
        live.live_range(p.top)
    del copy
    assert names(live.live_range(p.top)) == "top fork left right"


def test_the_function_itself_is_not_in_a_block():
    p = parse(DIAMOND)
    with pytest.raises(ValueError, match=r"op must be inside the func\.func"):
        Liveness(p.f).live_at(p.f)
