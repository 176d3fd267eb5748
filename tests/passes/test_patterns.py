"""Python rewrite patterns under the greedy and the walking driver."""

import gc
import weakref

import pytest

from ir_support import stale
from mlir import ir
from mlir.dialects import arith, func
from mlir.passmanager import PassManager
from mlir.rewrite import (
    FrozenRewritePatternSet,
    GreedyRewriteConfig,
    GreedyRewriteStrictness,
    GreedySimplifyRegionLevel,
    RewritePatternSet,
    apply_patterns_and_fold_greedily,
    walk_and_apply_patterns,
)
from passes.samples import Boom, body_of, explode, functions, op_names, ops_of, sample

pytestmark = pytest.mark.usefixtures("context")

greedily = apply_patterns_and_fold_greedily
both_drivers = pytest.mark.parametrize("drive", [greedily, walk_and_apply_patterns])


def frozen(*patterns):
    result = RewritePatternSet()
    for pattern in patterns:
        result.add(*pattern)
    return result.freeze()


def configured(**settings):
    config = GreedyRewriteConfig()
    for name, value in settings.items():
        setattr(config, name, value)
    return config


def replace_by(cls):
    def pattern(op, rewriter):
        with rewriter.ip:
            rewriter.replace_op(op, cls(op.lhs, op.rhs))

    return pattern


@pytest.fixture
def countdown(context):
    """A module with one opaque op, whose attribute `n` is 30."""
    context.allow_unregistered_dialects = True
    return ir.Module.parse('"t.count"() {n = 30} : () -> ()')


def lower_count(op):
    count = op.attributes["n"]
    return ir.IntegerAttr.get(count.type, count.value - 1) if count.value else None


def count_in_place(op, _):
    if (count := lower_count(op)) is None:
        return True
    op.attributes["n"] = count


def count_by_new_op(op, rewriter):
    if (count := lower_count(op)) is None:
        return True
    ir.Operation.create("t.count", attributes={"n": count}, ip=rewriter.ip)
    op.erase()


@both_drivers
@pytest.mark.parametrize("root", [arith.AddIOp, "arith.addi"])
def test_replace_op(drive, root):
    module = sample()
    old = ops_of(module)[1]
    drive(module.operation, frozen((root, replace_by(arith.SubIOp))))
    assert op_names(module)[-3:] == ["arith.subi", "arith.muli", "func.return"]
    with stale():
        old.get_asm()


@both_drivers
@pytest.mark.parametrize("values", [lambda op: [op.lhs], lambda op: op.lhs])
def test_replace_with_values(drive, values):
    module = sample()
    drive(module, frozen((arith.AddIOp, lambda op, rw: rw.replace_op(op, values=values(op)))))
    assert "arith.muli %arg0, %arg1" in str(module)


def test_only_the_greedy_driver_removes_dead_code():
    module = sample()
    walk_and_apply_patterns(module.operation, frozen())
    assert "arith.constant" in op_names(module)
    greedily(module=module, set=frozen())
    assert "arith.constant" not in op_names(module)


@both_drivers
def test_benefit_orders_patterns(drive):
    seen = []
    patterns = [("arith.addi", lambda *_, b=b: seen.append(b) or True, b) for b in (1, 9, 0)]
    drive(sample(), frozen(*patterns))
    assert seen[:3] == [9, 1, 0]


def test_walk_is_post_order_once_and_skips_unreachable_blocks(context):
    context.allow_unregistered_dialects = True
    module = ir.Module.parse("""func.func @f() {
        "t.op"() ({ "t.op"() {n = 0} : () -> () }) {n = 1} : () -> ()
        cf.br ^end
      ^dead:
        "t.op"() {n = 99} : () -> ()
        return
      ^end:
        "t.op"() {n = 2} : () -> ()
        return }""")
    seen = []

    def note(op, rewriter):
        seen.append(op.attributes["n"].value)
        ir.Operation.create("t.op", ip=rewriter.ip)

    walk_and_apply_patterns(module, frozen(("t.op", note)))
    assert seen == [0, 1, 2]


@pytest.mark.parametrize("pattern", [count_in_place, count_by_new_op])
def test_direct_edits_are_revisited_in_the_same_sweep(countdown, pattern):
    greedily(countdown, frozen(("t.count", pattern)), configured(max_iterations=2))
    assert [op.attributes["n"].value for op in countdown.body] == [0]


def test_setting_an_operand_frees_its_old_definer():
    def bypass(op, _):
        if op.lhs == op.rhs:
            return True
        op.operands[0] = op.rhs

    module = sample()
    greedily(module, frozen((arith.MulIOp, bypass)))
    assert op_names(module) == ["arith.muli", "func.return"]


@both_drivers
@pytest.mark.parametrize("top_down", [False, True])
def test_a_pattern_may_erase_any_other_op(drive, top_down):
    module, seen = functions(20), []

    def erase_other_functions(op, _):
        seen.append(op.parent)
        for function in module.body:
            if function != op.parent:
                function.erase()
        return True

    config = [configured(use_top_down_traversal=top_down)] if drive is greedily else []
    drive(module, frozen((arith.AddIOp, erase_other_functions)), *config)
    assert set(seen) == set(module.body)
    assert len(module.body.operations) == 1


@both_drivers
def test_a_pattern_may_erase_its_parent_and_build_in_its_place(drive):
    def swap_function(op, rewriter):
        op.parent.erase()
        func.FuncOp("g", ([], []), visibility="private", ip=rewriter.ip)

    module = sample()
    drive(module, frozen((arith.AddIOp, swap_function)))
    assert [op.name.value for op in module.body] == ["g"]


def test_erasing_a_function_whose_blocks_are_out_of_order():
    module = ir.Module.parse("""func.func @f(%a: i32) -> i32 {
        cf.br ^define
      ^use:
        return %x : i32
      ^define:
        %x = arith.addi %a, %a : i32
        cf.br ^use }""")
    greedily(module, frozen((arith.AddIOp, lambda op, _: op.parent.erase())))
    assert len(module.body.operations) == 0


@both_drivers
def test_erasing_the_root_counts_as_a_match(drive):
    def erase_and_deny(op, rewriter):
        rewriter.replace_op(op, [op.lhs])
        return True

    module = sample()
    drive(module, frozen((arith.AddIOp, erase_and_deny, 2), (arith.AddIOp, explode, 1)))
    assert "arith.addi" not in op_names(module)


@both_drivers
def test_ip_stays_where_the_root_was(drive):
    def late_build(op, rewriter):
        user, (a, b) = next(iter(op.result.uses)).owner, op.operands
        rewriter.replace_op(op, [a])
        user.operands[0] = arith.SubIOp(a, b, ip=rewriter.ip).result

    module = sample()
    drive(module, frozen((arith.AddIOp, late_build)))
    assert op_names(module)[-3:] == ["arith.subi", "arith.muli", "func.return"]


def test_scraps_of_a_failed_match_do_not_prevent_convergence():
    def mark(op, _):
        op.attributes["t.seen"] = ir.UnitAttr.get()
        return True

    module = sample()
    greedily(module, frozen((arith.AddIOp, mark)))
    assert "{t.seen}" in str(module)


@pytest.mark.parametrize(
    "patterns",
    [
        [(arith.AddIOp, lambda *_: None)],
        [(arith.AddIOp, replace_by(arith.SubIOp)), (arith.SubIOp, replace_by(arith.AddIOp))],
        [(arith.AddIOp, lambda op, _: op.attributes.__setitem__("t.a", ir.UnitAttr.get()))],
    ],
    ids=["claims success", "undo each other", "always modifies"],
)
def test_endless_patterns_fail_to_converge(patterns):
    module = sample()
    with pytest.raises(RuntimeError, match="failed to converge"):
        greedily(module, frozen(*patterns))
    assert module.operation.verify()


@both_drivers
def test_exception_stops_the_driver(drive):
    calls = []
    module = functions(5)
    before = str(module)
    with pytest.raises(Boom) as caught:
        drive(module, frozen((func.ReturnOp, lambda *_: explode(calls.append(1)))))
    assert caught.traceback[-1].name == "explode"
    assert len(calls) == 1
    assert str(module).count("arith.muli") == before.count("arith.muli")
    assert module.operation.verify()


@both_drivers
def test_result_must_be_none_or_bool(drive):
    with pytest.raises(TypeError, match=r"result of a pattern.*not int"):
        drive(sample(), frozen((arith.AddIOp, lambda *_: 1)))


@both_drivers
@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda op, rw: rw.replace_op(op, []), "has 1 results, but was given 0"),
        (lambda op, rw: rw.replace_op(op, [op.lhs, op.rhs]), "was given 2"),
        (lambda op, rw: rw.replace_op(op, op), "another op"),
        (lambda op, rw: rw.replace_op(op, [op.result]), "part of the arith.addi"),
        (lambda op, rw: rw.replace_op(op, next(iter(op.result.uses)).owner), "uses the arith.addi"),
        (lambda op, rw: rw.replace_op(op, arith.SubIOp(op.lhs, op.rhs)), "rewriter.ip"),
        (lambda op, rw: rw.replace_op(op, [arith.constant(op.lhs.type, 1)]), "rewriter.ip"),
        (lambda op, rw: rw.erase_op(op), "still used by arith.muli"),
    ],
)
def test_bad_replacement_changes_nothing(drive, misuse, message):
    module = sample()
    ops_of(module)[0].erase()
    before = str(module)
    with pytest.raises(ValueError, match=message):
        drive(module, frozen((arith.AddIOp, misuse)))
    assert str(module) == before


def replace_with_other_type(op, rewriter):
    with rewriter.ip:
        rewriter.replace_op(op, [arith.constant(ir.F32Type.get(), 1.0)])


def replace_with_operandless_add(op, rewriter):
    rewriter.replace_op(op, ir.Operation.create("arith.xori", [op.lhs.type], ip=rewriter.ip))


def erase_terminator(op, _):
    op.operation.block.operations[-1].erase()


def use_itself(op, _):
    op.operands[0] = op.result


def use_another_function(op, _):
    others = [other for other in op.parent.operation.block.operations if other != op.parent]
    op.operands[0] = body_of(others[0]).arguments[0]


def move_after_user(op, _):
    user = next(iter(op.result.uses)).owner
    if user.is_before_in_block(op):
        return True
    op.move_after(user)


@both_drivers
@pytest.mark.parametrize(
    "pattern",
    [
        replace_with_other_type,
        replace_with_operandless_add,
        erase_terminator,
        use_itself,
        use_another_function,
        move_after_user,
    ],
)
def test_invalid_ir_is_reported(drive, pattern):
    module = functions(2)
    if drive is walk_and_apply_patterns:
        drive(module, frozen((arith.AddIOp, pattern)))
        with pytest.raises(ir.MLIRError):
            module.operation.verify()
    else:
        with pytest.raises(ir.MLIRError, match="left invalid IR"):
            drive(module, frozen((arith.AddIOp, pattern)))
    assert str(module).count('"arith.muli"') == 2


def test_a_walk_may_pass_through_invalid_ir():
    module = ir.Module.parse("%a = arith.constant 1 : i32\n%b = arith.addi %a, %a : i32")

    def widen(op, rewriter):
        with rewriter.ip:
            rewriter.replace_op(op, [arith.constant(ir.IntegerType.get_signless(64), 1)])

    patterns = frozen((arith.ConstantOp, widen), (arith.AddIOp, replace_by(arith.AddIOp)))
    walk_and_apply_patterns(module, patterns)
    assert "i32" not in str(module)


@both_drivers
def test_edits_outside_the_op_are_refused(drive):
    module = functions(2)
    first, second = module.body
    with pytest.raises(RuntimeError, match="only the inside"):
        drive(first, frozen((arith.AddIOp, lambda *_: second.erase())))
    with pytest.raises(RuntimeError, match="only the inside"):
        drive(first, frozen((arith.AddIOp, lambda *_: first.erase())))


@both_drivers
@pytest.mark.parametrize("top_down", [False, True])
def test_a_pattern_can_run_passes(drive, top_down):
    def simplify(function, _):
        if "t.done" in function.attributes:
            return True
        PassManager.parse("func.func(canonicalize)").run(function)
        function.attributes["t.done"] = ir.UnitAttr.get()

    module = functions(5)
    patterns = frozen((func.FuncOp, simplify), (arith.AddIOp, replace_by(arith.SubIOp)))
    config = [configured(use_top_down_traversal=top_down)] if drive is greedily else []
    drive(module, patterns, *config)
    text = str(module)
    assert (text.count("t.done"), text.count("arith.subi"), text.count("constant")) == (5, 5, 0)


def test_a_pass_can_apply_patterns():
    module, patterns = functions(3), frozen((arith.AddIOp, replace_by(arith.SubIOp)))
    passes = PassManager("builtin.module")
    passes.add(lambda op, _: greedily(op, patterns), op_name="func.func")
    passes.run(module)
    assert str(module).count("arith.subi") == 3


def test_rewriter_expires():
    kept, module = [], sample()
    greedily(module, frozen((arith.AddIOp, lambda _, rewriter: kept.append(rewriter) or True)))
    op = ops_of(module)[0]
    for use in (
        lambda: kept[0].ip,
        lambda: kept[0].erase_op(op),
        lambda: kept[0].replace_op(op, [op.lhs]),
    ):
        with pytest.raises(RuntimeError, match="only during the callback"):
            use()


@both_drivers
def test_foreign_patterns_are_refused(drive):
    with pytest.raises(ValueError, match="another context"):
        drive(sample(), RewritePatternSet(ir.Context()).freeze())


def test_only_the_walking_driver_can_repair_invalid_ir():
    def terminate(op, _):
        ir.Operation.create("func.return", operands=[op], ip=ir.InsertionPoint.after(op))

    module = sample()
    ops_of(module)[-1].erase()
    with pytest.raises(ir.MLIRError, match="terminator"):
        apply_patterns_and_fold_greedily(module, frozen((arith.MulIOp, terminate)))
    walk_and_apply_patterns(module, frozen((arith.MulIOp, terminate)))
    assert module.operation.verify()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((3, explode), TypeError, "op class"),
        ((int, explode), TypeError, "op class"),
        (("arith.adi", explode), ValueError, "no such op"),
        (("arith.addi", explode, -1), ValueError, "benefit"),
        (("arith.addi", explode, 65535), ValueError, "benefit"),
    ],
)
def test_bad_pattern(arguments, error, message):
    with pytest.raises(error, match=message):
        RewritePatternSet().add(*arguments)


def test_a_set_can_grow_after_freezing():
    patterns = RewritePatternSet()
    patterns.add(arith.AddIOp, replace_by(arith.SubIOp))
    early = patterns.freeze()
    patterns.add(arith.SubIOp, replace_by(arith.OrIOp))
    late = patterns.freeze()
    del patterns
    for snapshot, result in ((early, "arith.subi"), (late, "arith.ori")):
        module = sample()
        greedily(module, snapshot)
        assert op_names(module)[0] == result


def test_config_defaults_and_checks():
    config = GreedyRewriteConfig()
    assert (config.max_iterations, config.max_num_rewrites) == (10, -1)
    assert (config.enable_folding, config.enable_constant_cse) == (True, True)
    assert not config.use_top_down_traversal
    assert config.strictness == GreedyRewriteStrictness.ANY_OP
    assert config.region_simplification_level == GreedySimplifyRegionLevel.AGGRESSIVE
    with pytest.raises(ValueError, match=r"max_iterations.*-2"):
        config.max_iterations = -2


@pytest.mark.parametrize(
    ("settings", "op", "count"),
    [
        ({}, "arith.addi", 0),
        ({"enable_folding": False}, "arith.addi", 1),
        ({"enable_folding": False}, "arith.constant", 1),
        ({"enable_folding": False, "enable_constant_cse": False}, "arith.constant", 2),
    ],
)
def test_config_switches(settings, op, count):
    module = ir.Module.parse("""func.func @f() -> i32 {
      %a = arith.constant 1 : i32
      %b = arith.constant 1 : i32
      %c = arith.addi %a, %b : i32
      return %c : i32 }""")
    greedily(module, frozen(), configured(**settings))
    assert op_names(module).count(op) == count


def test_max_num_rewrites(countdown):
    config = configured(max_iterations=1, max_num_rewrites=4)
    with pytest.raises(RuntimeError, match="failed to converge"):
        greedily(countdown, frozen(("t.count", count_in_place)), config)
    assert countdown.body.operations[0].attributes["n"].value == 26


def test_strictness_keeps_new_ops_out_of_the_sweep(countdown):
    config = configured(max_iterations=1, strictness=GreedyRewriteStrictness.EXISTING_OPS)
    with pytest.raises(RuntimeError, match="failed to converge"):
        greedily(countdown, frozen(("t.count", count_by_new_op)), config)
    assert countdown.body.operations[0].attributes["n"].value == 29


def test_capsules():
    patterns = frozen()
    assert FrozenRewritePatternSet._CAPICreate(patterns._CAPIPtr) is patterns
    with pytest.raises(ValueError, match="PassManager"):
        FrozenRewritePatternSet._CAPICreate(PassManager()._CAPIPtr)


def test_a_cycle_through_a_pattern_is_collected():
    class Owner:
        def __init__(self):
            self.patterns = RewritePatternSet()
            self.patterns.add("arith.addi", self.match)
            self.frozen = self.patterns.freeze()

        def match(self, op, rewriter):
            return True

    owner = weakref.ref(Owner())
    gc.collect()
    assert owner() is None
