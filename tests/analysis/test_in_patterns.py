"""Between two Python callbacks an analysis is kept, unless MLIR has changed the IR."""

from typing import Any

import pytest

from analysis.programs import parse
from mlir import analysis, rewrite
from mlir.dialects import ext
from mlir.passmanager import PassManager

pytestmark = pytest.mark.usefixtures("context")

each_driver = pytest.mark.parametrize(
    "apply", [rewrite.apply_patterns_and_fold_greedily, rewrite.walk_and_apply_patterns]
)


class Tally(ext.Dialect, name="tally"):
    pass


class Counted(Tally.Operation, name="counted"):
    """Each run of an analysis verifies it."""

    value: ext.Operand[Any]
    verifications = 0

    def verify_invariants(self):
        Counted.verifications += 1
        return True

    def fold(self, value):
        return None


def counted_function(length):
    Tally.load()
    ops = '"tally.counted"(%x) : (i32) -> ()\n' * length
    return parse(f"func.func @f(%x: i32) {{ {ops} return }}")


def asking(question, *names):
    patterns = rewrite.RewritePatternSet()
    for name in names:
        patterns.add(name, lambda op, _: question(op) or True)
    return patterns.freeze()


@each_driver
def test_patterns_that_edit_nothing_share_one_run(apply):
    p, dead = counted_function(50), []
    liveness = analysis.Liveness(p.f)
    patterns = asking(lambda op: dead.append(liveness.is_dead_after(op.value, op)), Counted)
    Counted.verifications = 0
    apply(p.module, patterns)
    assert sorted(dead) == [False] * 49 + [True]
    assert Counted.verifications <= 3 * 50


@pytest.mark.parametrize("op_name", ["", "func.func"])
def test_python_passes_that_edit_nothing_share_one_run(op_name):
    p, dead = counted_function(1), []
    liveness, last = analysis.Liveness(p.f), p.blocks[0].operations[0]
    passes = PassManager("builtin.module")
    for _ in range(50):
        passes.add(
            lambda *_: dead.append(liveness.is_dead_after(last.value, last)), op_name=op_name
        )
    Counted.verifications = 0
    passes.run(p.module)
    assert dead == [True] * 50
    assert Counted.verifications <= 3


@each_driver
def test_the_edit_of_a_pattern_is_followed(apply):
    p, dead = counted_function(21), set()
    liveness = analysis.Liveness(p.f)

    def erase_the_last(op, _):
        last = p.blocks[0].operations[-2]
        assert liveness.is_dead_after(op.value, op) == (op == last)
        dead.add(op == last)
        return op == last or last.erase()

    patterns = rewrite.RewritePatternSet()
    patterns.add(Counted, erase_the_last)
    apply(p.module, patterns.freeze())
    assert dead == {False, True}


@pytest.mark.parametrize("top_down", [False, True])
@pytest.mark.parametrize("level", rewrite.GreedySimplifyRegionLevel)
@pytest.mark.parametrize("strictness", rewrite.GreedyRewriteStrictness)
def test_whatever_the_greedy_driver_does_is_followed(top_down, level, strictness):
    """It erases, folds in place, replaces, hoists constants, and drops an argument and a block."""
    p = parse("""
      func.func @f(%x: i32) -> i32 {
        %dead = arith.muli %x, %x : i32
        %two = arith.constant 2 : i32
        %swapped = arith.addi %two, %x : i32
        %four = arith.addi %two, %two : i32
        cf.br ^next(%x : i32)
      ^next(%unused: i32):
        %nine = arith.constant 9 : i32
        %sum = arith.addi %swapped, %four : i32
        %all = arith.addi %sum, %nine : i32
        return %all : i32
      ^never:
        cf.br ^next(%two : i32)
      }""")
    kept, sizes = analysis.Liveness(p.f), set()

    def compare(op):
        fresh = analysis.Liveness(p.f)
        assert kept.live_at(op) == fresh.live_at(op)
        for block in p.f.body:
            assert kept.live_out(block) == fresh.live_out(block)
        sizes.add(len(p.f.find_all("arith.addi", "arith.muli", "cf.br")))

    config = rewrite.GreedyRewriteConfig()
    config.use_top_down_traversal = top_down
    config.region_simplification_level = level
    config.strictness = strictness
    patterns = asking(compare, "arith.addi", "arith.constant", "cf.br", "func.return")
    rewrite.apply_patterns_and_fold_greedily(p.module, patterns, config)
    assert len(sizes) > 1
