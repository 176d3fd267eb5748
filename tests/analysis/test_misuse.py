"""What holds for every analysis."""

import gc
import threading

import pytest

from analysis.programs import DIAMOND, chain, parse
from ir_support import stale
from mlir import analysis, ir
from mlir.passmanager import PassManager
from mlir.rewrite import RewritePatternSet, apply_patterns_and_fold_greedily

pytestmark = pytest.mark.usefixtures("loose_context")

# For each analysis, a question about an op with one result.
QUESTIONS = {
    analysis.DominanceInfo: lambda info, op: info.dominates(op.result, op),
    analysis.PostDominanceInfo: lambda info, op: info.post_dominates(op, op),
    analysis.Liveness: lambda info, op: op.result in info.live_at(op),
    analysis.AliasAnalysis: lambda info, op: info.must_alias(op, op),
    analysis.ConstantPropagation: lambda info, op: info.constant(op) is None,
    analysis.IntegerRangeAnalysis: lambda info, op: info.range(op).umax == 2**32 - 1,
    analysis.CallGraph: lambda info, op: info.callees(op.parent) == [],
}
each_analysis = pytest.mark.parametrize(
    ("cls", "ask"), QUESTIONS.items(), ids=[cls.__name__ for cls in QUESTIONS]
)


@each_analysis
def test_dead_handles(cls, ask):
    p = parse(DIAMOND)
    info, copy = cls(p.f), p.top.clone(ip=ir.InsertionPoint(p.top))
    assert ask(info, copy)
    copy.erase()
    with stale():
        ask(info, copy)
    survivor = parse(DIAMOND).top
    p.f.erase()
    for use in lambda: ask(info, survivor), lambda: cls(p.f):
        with stale():
            use()


@each_analysis
def test_ops_from_elsewhere(cls, ask):
    p = parse(DIAMOND)
    with ir.Context():
        foreign = parse(DIAMOND)
    for info, op in (cls(p.other), p.top), (cls(p.f), parse(DIAMOND).top):
        with pytest.raises(ValueError, match=r"is not in the func\.func that the analysis covers"):
            ask(info, op)
    with pytest.raises(ValueError, match="belongs to another context"):
        ask(cls(p.f), foreign.top)


@each_analysis
def test_invalid_ir_raises_until_it_is_repaired(cls, ask):
    p = parse(DIAMOND)
    info = cls(p.module)
    p.top.move_after(p.bottom)
    if "Dominance" in cls.__name__:
        assert ask(info, p.top)
    else:
        for _ in range(2):
            with pytest.raises(ir.MLIRError, match="(?s)invalid IR.*does not dominate"):
                ask(info, p.top)
    p.top.move_before(p.fork)
    assert ask(info, p.top)


@each_analysis
def test_it_follows_its_op_and_keeps_it_alive(cls, ask):
    p = parse(DIAMOND)
    info, top = cls(p.f), p.top
    ir.Module.create().body.append(p.f)
    del p
    gc.collect()
    assert ask(info, top)


@each_analysis
def test_in_passes_and_patterns(cls, ask):
    p, answers = parse(DIAMOND), []
    info = cls(p.module)

    def pattern(op, _):
        answers.append(ask(info, op) and ask(cls(op.parent), op))
        return True

    passes = PassManager.parse("builtin.module(cse)")
    passes.add(lambda *_: pattern(p.top, None))
    passes.run(p.module)
    patterns = RewritePatternSet()
    patterns.add("arith.subi", pattern)
    apply_patterns_and_fold_greedily(p.module, patterns.freeze())
    assert len(answers) >= 2
    assert all(answers)


def test_native_passes_are_followed_from_inside_their_pipeline():
    p, seen = parse(DIAMOND.replace("cf.cond_br %c", "%t = arith.constant true\ncf.cond_br %t")), []
    info = analysis.DominanceInfo(p.f)
    passes = PassManager.parse("builtin.module(canonicalize)")
    passes.add_instrumentation(*[lambda *_: seen.append(info.dominates(p.left, p.bottom))] * 2)
    passes.run(p.module)
    assert seen == [False, True]


@each_analysis
def test_asking_again_does_not_analyze_again(cls, ask):
    """It would take many minutes otherwise."""
    p = chain(20_000)
    info, first = cls(p.module), p.blocks[0].operations[0]
    if cls is analysis.Liveness:
        assert all(info.is_dead_after(first, op) != (op == first) for op in p.blocks[0])
    else:
        assert all(ask(info, first) for _ in range(20_000))


def test_one_thread_asks_while_another_transforms():
    p = chain(300)
    live, end = analysis.Liveness(p.module), p.blocks[0].operations[-1]
    passes = PassManager.parse("builtin.module(cse,canonicalize)")
    thread = threading.Thread(target=lambda: [passes.run(p.module) for _ in range(30)])
    thread.start()
    while True:
        assert live.live_at(end) == [end.operands[0]]
        if not thread.is_alive():
            break
