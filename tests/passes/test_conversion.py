"""Dialect conversion: targets, type converters, materializations and the ready patterns."""

import gc
import os
import signal

import pytest

from ir_support import names, stale
from mlir import ir, rewrite
from mlir.dialects import arith, builtin, func, index, scf
from mlir.passmanager import PassManager

pytestmark = pytest.mark.usefixtures("loose_context")

CHAIN = """
func.func @f(%x: i32) -> i32 {
  %a = "t.twice"(%x) : (i32) -> i32
  %b = "t.twice"(%a) : (i32) -> i32
  return %b : i32
}"""


def T(text):
    return ir.Type.parse(text)


def converter(**changes):
    types = rewrite.TypeConverter()
    types.add_conversion(lambda t: t)
    for old, new in changes.items():
        becomes = T(new) if isinstance(new, str) else [T(each) for each in new]
        types.add_conversion(lambda t, old=old, becomes=becomes: becomes if t == T(old) else None)
    return types


def twice_by_adding(op, adaptor, types, rewriter):
    with rewriter.ip:
        rewriter.replace_op(op, arith.AddIOp(adaptor.operands[0], adaptor.operands[0]))


class Job:
    """Converts the ops of the dialect `t` to any others."""

    def __init__(self, source=CHAIN, types=None):
        self.module = ir.Module.parse(source)
        self.before = str(self.module)
        self.types = types or converter()
        self.patterns = rewrite.RewritePatternSet()
        self.config = rewrite.ConversionConfig()
        self.target = rewrite.ConversionTarget()
        self.target.add_illegal_dialect("t")
        self.target.add_legal_dialect("arith")

    def add(self, root="t.twice", fn=twice_by_adding, **options):
        self.patterns.add_conversion(root, fn, self.types, **options)
        return self

    def run(self, apply=rewrite.apply_partial_conversion, root=None):
        apply(root or self.module.operation, self.target, self.patterns.freeze(), self.config)
        self.module.operation.verify()
        return names(self.module.body.operations[-1].regions[0].blocks[0])

    def fails(self, error, match, **arguments):
        ops = ir.get_ops_of_type(self.module)
        with pytest.raises(error, match=match) as caught:
            self.run(**arguments)
        assert str(self.module) == self.before
        assert ir.get_ops_of_type(self.module) == ops
        return caught.value


def test_a_pattern_sees_converted_operands():
    job = Job().add()
    first, second = job.module.find_all("t.twice")
    (kept,) = job.module.find_all(func.ReturnOp)
    assert job.run() == ["arith.addi", "arith.addi", "func.return"]
    assert kept.operands[0].owner.lhs.owner.name == "arith.addi"
    for op in (first, second):
        with stale("a conversion"):
            op.verify()


def test_a_failure_names_the_op_and_rolls_back():
    job = Job(CHAIN.replace("return", '"t.odd"() : () -> ()\nreturn')).add()
    job.fails(ir.MLIRError, r"(?s)partial conversion failed.*failed to legalize operation 't.odd'")


def test_a_full_conversion_wants_every_op_legal():
    job = Job().add()
    full = rewrite.apply_full_conversion
    job.fails(ir.MLIRError, "(?s)full conversion failed.*'builtin.module'", apply=full)
    job.target.add_legal_op(builtin.ModuleOp)
    job.target.add_legal_dialect(func._Dialect)
    assert job.run(full) == ["arith.addi", "arith.addi", "func.return"]


@pytest.mark.parametrize("apply", [rewrite.apply_partial_conversion, rewrite.apply_full_conversion])
def test_an_exception_rolls_back_and_names_the_op(apply, capfd):
    made = []

    def second_raises(op, adaptor, types, rewriter):
        with rewriter.ip:
            made.append(arith.AddIOp(*adaptor.operands * 2))
        rewriter.replace_op(op, made[-1])
        if len(made) == 2:
            raise KeyError("mine")

    job = Job().add(fn=second_raises)
    job.target.add_legal_dialect("builtin", "func")
    error = job.fails(KeyError, "mine", apply=apply)
    assert error.__notes__ == ["while converting 't.twice' at loc(\"-\":4:8)"]
    for op in made:
        with stale("a conversion"):
            op.verify()
    assert capfd.readouterr().err == ""


def test_an_exception_for_an_op_that_may_stay_still_rolls_back():
    job = Job().add().add("func.return", lambda *_: 1 / 0)
    job.fails(ZeroDivisionError, "division")


def test_exceptions_in_rules_roll_back():
    job = Job().add()
    job.target.add_dynamically_legal_op(arith.AddIOp, lambda op: 1 / 0)
    assert "'arith.addi'" in job.fails(ZeroDivisionError, "division").__notes__[0]

    job, answers = Job().add(), iter([lambda: 1 / 0, lambda: None])
    job.types.add_conversion(lambda t: next(answers)())
    job.fails(ZeroDivisionError, "division")
    assert job.run()[0] == "arith.addi"


def test_ctrl_c_rolls_back():
    def interrupted(*arguments):
        twice_by_adding(*arguments)
        os.kill(os.getpid(), signal.SIGINT)
        sum(range(10))

    Job().add(fn=interrupted).fails(KeyboardInterrupt, None)


def test_patterns_are_tried_by_benefit_and_undone_if_they_give_up():
    def gives_up(op, adaptor, types, rewriter):
        with rewriter.ip:
            rewriter.replace_op(op, arith.MulIOp(*adaptor.operands * 2))
        return True

    def subtracts(op, adaptor, types, rewriter):
        with rewriter.ip:
            rewriter.replace_op(op, arith.SubIOp(*adaptor.operands * 2))
        return 0

    job = Job().add().add(fn=gives_up, benefit=3).add(fn=subtracts, benefit=2)
    assert job.run() == ["arith.subi", "arith.subi", "func.return"]


def rename(name):
    def pattern(op, adaptor, types, rewriter):
        results = types.convert_types(op.results.types)
        rewriter.replace_op(
            op, ir.Operation.create(name, results, adaptor.operands, ip=rewriter.ip)
        )

    return pattern


def test_what_a_pattern_makes_is_converted_in_turn():
    job = Job().add(fn=rename("t.double"))
    job.fails(ir.MLIRError, "(?s)'t.twice'.*a pattern left 't.double', which is not legal")
    assert job.add("t.double").run() == ["arith.addi", "arith.addi", "func.return"]


def test_a_partial_conversion_keeps_new_ops_that_no_rule_speaks_of():
    assert Job().add(fn=rename("u.double")).run() == ["u.double", "u.double", "func.return"]


def test_a_pattern_that_changes_nothing_converts_nothing():
    Job().add(fn=lambda *_: None).fails(ir.MLIRError, "failed to legalize operation 't.twice'")


def test_an_invalid_op_does_not_reach_a_folder():
    def forgets_operands(op, adaptor, types, rewriter):
        rewriter.replace_op(op, ir.Operation.create("index.add", [T("i32")], ip=rewriter.ip))

    job = Job().add(fn=forgets_operands)
    job.target.add_illegal_op(index.AddOp)
    job.fails(ir.MLIRError, "'index.add' op expected 2 operands")


def test_recursive_patterns():
    def counts_down(op, adaptor, types, rewriter):
        count = op.attributes["n"].value + step
        attributes = {"n": ir.IntegerAttr.get(T("i32"), count)}
        ir.Operation.create("t.n" if count else "u.done", attributes=attributes, ip=rewriter.ip)
        op.erase()

    source = 'func.func @f() { "t.n"() {n = 3 : i32} : () -> ()\nreturn }'
    step = -1
    Job(source).add("t.n", counts_down).fails(ir.MLIRError, "failed to legalize")
    assert Job(source).add("t.n", counts_down, recursive=True).run()[0] == "u.done"
    step = 1
    Job(source).add("t.n", counts_down, recursive=True).fails(RuntimeError, "do not converge")


def test_reasons_reach_the_error():
    job = Job().add(fn=lambda op, _, __, rewriter: rewriter.notify_match_failure(op, "too shy"))
    job.fails(ir.MLIRError, "too shy")
    Job(types=rewrite.TypeConverter()).add().fails(ir.MLIRError, "has no conversion for i32")


def test_plain_patterns_take_part():
    def plain(op, rewriter):
        assert isinstance(rewriter, rewrite.ConversionPatternRewriter)
        rewriter.replace_op(op, op.operands)

    job = Job()
    job.patterns.add("t.twice", plain)
    assert job.run() == ["func.return"]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("NEVER", "u.add"), ("BEFORE_PATTERNS", "func.return"), ("AFTER_PATTERNS", "u.add")],
)
def test_folding_modes(mode, expected):
    job = Job("""func.func @f(%x: i32) -> i32 {
        %zero = arith.constant 0 : i32
        %y = arith.addi %x, %zero : i32
        return %y : i32 }""").add(arith.AddIOp, rename("u.add"))
    assert job.config.folding_mode == rewrite.DialectConversionFoldingMode.BEFORE_PATTERNS
    job.config.folding_mode = rewrite.DialectConversionFoldingMode[mode]
    job.target.add_illegal_op(arith.AddIOp)
    assert job.run()[1] == expected


def uses_an_argument(op):
    return isinstance(op.operands[0], ir.BlockArgument)


def test_dynamic_legality():
    half = ["t.twice", "arith.addi", "func.return"]
    job = Job().add()
    job.target.add_dynamically_legal_op(["t.twice"], uses_an_argument)
    job.target.add_dynamically_legal_op("t.twice", lambda op: None)
    assert job.run() == half

    job = Job().add()
    job.target.add_dynamically_legal_dialect("t", uses_an_argument)
    assert job.run() == half

    job = Job().add()
    job.target = rewrite.ConversionTarget()
    job.target.mark_unknown_op_dynamically_legal(
        lambda op: op.name != "t.twice" or uses_an_argument(op)
    )
    assert job.run(rewrite.apply_full_conversion) == half


def test_recursive_legality():
    job = Job(CHAIN.replace("@f", "@g") + CHAIN).add()
    job.target.mark_op_recursively_legal(func.FuncOp, lambda op: op.sym_name.value == "g")
    job.target.add_legal_dialect("func")
    assert job.run()[0] == "arith.addi"
    assert len(job.module.find_all("t.twice")) == 2


def test_a_rule_cannot_edit():
    job = Job().add()
    job.target.add_dynamically_legal_op("t.twice", lambda op: op.erase())
    job.fails(RuntimeError, "cannot be changed while a conversion")


def test_a_missing_materialization_rolls_back():
    job = Job(types=converter(i32="i64")).add()
    job.fails(ir.MLIRError, r"(?s)materialization from ..i32.. to ..i64.. .*a target")
    job.types.add_target_materialization(lambda to, values: arith.extsi(to, values[0]))
    job.fails(ir.MLIRError, r"(?s)from ..i64.. to ..i32.. .*'func.return' needs it.*a source")
    job.types.add_source_materialization(lambda to, values: arith.TruncIOp(to, values[0]))
    job.types.add_source_materialization(lambda to, values: arith.constant(to, 1) and None)
    assert job.run() == ["arith.extsi", "arith.addi", "arith.addi", "arith.trunci", "func.return"]


@pytest.mark.parametrize(
    ("fn", "error", "match"),
    [
        (lambda to, values: 1 / 0, ZeroDivisionError, "division"),
        (lambda to, values: values[0], TypeError, r"the types \(i32\), not \(i64\)"),
        (lambda to, values: 3, TypeError, "the result of a materialization"),
        (lambda to, values: arith.ConstantOp(to, 1, ip=False), ValueError, "stay in the IR"),
    ],
)
def test_a_bad_materialization_rolls_back(fn, error, match):
    job = Job(types=converter(i32="i64")).add()
    job.types.add_target_materialization(lambda to, values: arith.extsi(to, values[0]))
    job.types.add_source_materialization(fn)
    job.fails(error, match)


def test_casts_can_stay():
    job = Job(types=converter(i32="i64")).add()
    job.config.build_materializations = False
    cast = "builtin.unrealized_conversion_cast"
    assert job.run() == [cast, "arith.addi", "arith.addi", cast, "func.return"]
    assert all(len(op.attributes) == 0 for op in job.module.find_all(cast))


def test_an_erased_op_that_is_still_used_rolls_back():
    job = Job().add(fn=lambda op, *_: op.erase())
    job.fails(ir.MLIRError, "'func.return' still uses")


PROGRAM = """
func.func private @declared(i32) -> i32
func.func @f(%x: i32, %c: i1, %n: index) -> i32 {
  %called = call @declared(%x) : (i32) -> i32
  %looped = scf.for %i = %n to %n step %n iter_args(%v = %called) -> i32 {
    %chosen = scf.if %c -> i32 {
      %w = "t.twice"(%v) : (i32) -> i32
      scf.yield %w : i32
    } else {
      scf.yield %v : i32
    }
    scf.yield %chosen : i32
  }
  %last = scf.while (%v = %looped) : (i32) -> i32 {
    scf.condition(%c) %v : i32
  } do {
  ^bb0(%v: i32):
    scf.yield %v : i32
  }
  cf.cond_br %c, ^again(%last : i32), ^end(%x : i32)
^again(%a: i32):
  cf.br ^end(%a : i32)
^end(%r: i32):
  return %r : i32
}"""


def test_the_ready_patterns_convert_a_whole_program():
    job = Job(PROGRAM, converter(i32="i64")).add(fn=rename("u.twice"))
    job.patterns.add_structural_conversions(job.types, job.target)
    job.run()
    assert str(job.module) == job.before.replace("i32", "i64").replace("t.twice", "u.twice")


def test_the_ready_patterns_roll_back():
    job = Job(PROGRAM, converter(i32="i64")).add(fn=rename("u.twice"))
    argument = job.module.body.operations[1].arguments[0]
    for part in ("function", "call", "branch", "scf"):
        getattr(job.patterns, f"add_{part}_conversion")(job.types, job.target)
    job.fails(ir.MLIRError, "'func.return' needs it")
    assert len(list(argument.uses)) == 2
    job.patterns.add_return_conversion(job.types, job.target)
    job.run()
    with stale("a conversion"):
        argument.type  # noqa: B018


def each_half(op, adaptor, types, rewriter):
    with rewriter.ip:
        rewriter.replace_op_with_multiple(op, [[arith.addi(x, x) for x in adaptor.operands[0]]])


@pytest.mark.parametrize("parts", [[], ["i8", "i16"]])
def test_one_to_n(parts):
    job = Job(PROGRAM, converter(i32=parts)).add()
    job.patterns.add_structural_conversions(job.types, job.target)
    job.fails(ir.MLIRError, f"operand #0 has become {len(parts)} values")
    job.add(fn=each_half, one_to_n=True).run()
    assert "i32" not in str(job.module)
    assert [str(t) for t in job.module.body.operations[1].type.results] == parts
    assert len(job.module.find_all(arith.AddIOp)) == len(parts)


def test_one_to_n_materializations():
    job = Job(types=converter(i32=["i8", "i16"])).add(fn=each_half, one_to_n=True)
    job.types.add_target_materialization(lambda to, xs: ir.Operation.create("t.split", to, xs))
    job.types.add_source_materialization(lambda to, xs: ir.Operation.create("t.join", [to], xs))
    assert job.run() == ["t.split", *["arith.addi"] * 4, "t.join", "func.return"]


def test_new_ops_can_be_replaced_with_a_cast_in_between():
    """A chain through a fold, a pattern that changes the type, and one that keeps it."""
    job = Job(
        """func.func @f(%x: i32) -> i32 {
          %zero = arith.constant 0 : i32
          %a = "t.twice"(%x) : (i32) -> i32
          %b = arith.addi %a, %zero : i32
          %c = "t.last"(%b) : (i32) -> i32
          return %c : i32 }""",
        converter(i32="i64"),
    )
    seen = []

    def last(op, adaptor, types, rewriter):
        seen.append(adaptor.operands[0].owner.name)
        assert rewriter.get_remapped_values(op.operands[0]) == adaptor.operands
        rewriter.replace_op(op, adaptor.operands)

    job.add(fn=rename("t.double")).add("t.double").add("t.last", last)
    job.target.add_dynamically_legal_op(arith.AddIOp, job.types.is_legal)
    job.patterns.add_structural_conversions(job.types, job.target)
    assert job.run() == ["arith.constant", "arith.addi", "func.return"]
    assert seen == ["arith.addi"]


def test_a_switch_and_argument_attributes():
    job = Job(
        """func.func @f(%x: i32 {u.x}, %n: index {u.n}) -> (i32 {u.r}, index {u.s}) {
          %r = scf.index_switch %n -> i32
          case 0 { scf.yield %x : i32 }
          default { scf.yield %x : i32 }
          return %r, %n : i32, index }""",
        converter(i32=["i8", "i16"]),
    )
    job.patterns.add_structural_conversions(job.types, job.target)
    assert job.run() == ["scf.index_switch", "func.return"]
    assert (
        "(%arg0: i8 {u.x}, %arg1: i16 {u.x}, %arg2: index {u.n}) "
        "-> (i8 {u.r}, i16 {u.r}, index {u.s})"
    ) in str(job.module)


def test_a_signature_converted_by_hand():
    def signature(op, adaptor, types, rewriter):
        old = op.type
        rewriter.convert_region_types(op.body, types)
        new = ir.FunctionType.get(types.convert_types(old.inputs), types.convert_types(old.results))
        op.attributes["function_type"] = ir.TypeAttr.get(new)

    def returns(op, adaptor, types, rewriter):
        assert rewriter.get_remapped_value(op.operands[0]) == adaptor.operands_[0]
        op.operands[0] = adaptor.operands_[0]

    job = Job(types=converter(i32="i64")).add().add(func.FuncOp, signature)
    job.add(func.ReturnOp, returns)
    job.target.add_dynamically_legal_dialect("func", job.types.is_legal)
    assert job.run() == ["arith.addi", "arith.addi", "func.return"]
    assert "i32" not in str(job.module)


def test_arguments_can_be_dropped_replaced_and_added():
    def signature(op, adaptor, types, rewriter):
        one = arith.constant(T("i32"), 1, ip=rewriter.ip)
        block = op.regions[0].blocks[0]
        with pytest.raises(ValueError, match="3 arguments, but 1"):
            rewriter.apply_signature_conversion(block, [one])
        with pytest.raises(ValueError, match="part of what it replaces"):
            rewriter.apply_signature_conversion(block, list(block.arguments))
        new = rewriter.apply_signature_conversion(block, [[], one, T("f32")], [T("i1")])
        assert new == op.regions[0].blocks[0]

    job = Job("""func.func @f() {
      "t.holder"() ({
      ^bb0(%a: i8, %b: i32, %c: f32):
        "u.use"(%b, %c) : (i32, f32) -> ()
      }) : () -> ()
      return }""").add("t.holder", signature)
    job.target.add_dynamically_legal_op(
        "t.holder", lambda op: len(op.regions[0].blocks[0].arguments) == 2
    )
    job.run()
    assert "^bb0(%arg0: f32, %arg1: i1):" in str(job.module)
    assert '"u.use"(%c1_i32, %arg0)' in str(job.module)


def test_the_root_can_be_converted_where_it_has_a_parent():
    job = Job().add()
    assert job.run(root=job.module.find_all("t.twice")[1])[:2] == ["t.twice", "arith.addi"]


def test_a_replacement_must_be_in_reach():
    job = Job(CHAIN.replace("@f", "@g") + CHAIN)
    g, f = job.module.body
    for far in (g.arguments[0], arith.constant(T("i32"), 1, ip=False)):
        job.patterns = rewrite.RewritePatternSet()
        job.add(fn=lambda op, _, __, rewriter, far=far: rewriter.replace_op(op, [far]))
        job.fails(
            ValueError, "not in the IR that is being converted", root=f.find_all("t.twice")[0]
        )


def test_a_root_that_cannot_go_is_an_error():
    zero = ir.Module.parse("%0 = arith.constant 0 : i32").body.operations[0]
    root = arith.AddIOp(zero, zero, ip=False)
    target = rewrite.ConversionTarget()
    with pytest.raises(ir.MLIRError, match="cannot be replaced"):
        rewrite.apply_partial_conversion(root, target, rewrite.RewritePatternSet().freeze())
    assert root.verify()


def test_a_conversion_inside_a_pass_and_inside_a_pattern():
    job = Job().add()
    passes = PassManager("builtin.module")
    passes.add(
        lambda op, _: rewrite.apply_partial_conversion(op, job.target, job.patterns.freeze()),
        op_name="func.func",
    )
    passes.run(job.module)
    assert "t.twice" not in str(job.module)

    def converts(op, rewriter):
        if not op.find_all("t.twice"):
            return True
        with pytest.raises(ir.MLIRError):
            rewrite.apply_full_conversion(op, job.target, job.patterns.freeze())
        rewrite.apply_partial_conversion(op, job.target, job.patterns.freeze())

    module, outer = ir.Module.parse(CHAIN), rewrite.RewritePatternSet()
    outer.add(func.FuncOp, converts)
    rewrite.apply_patterns_and_fold_greedily(module, outer.freeze())
    assert len(module.find_all(arith.AddIOp)) == 2


def test_type_converter():
    types = converter(i32="i64", f64=["f32", "f32"])
    gc.collect()
    assert types.convert_type(T("i32")) == T("i64")
    assert rewrite.TypeConverter().convert_type(T("i32")) is None
    assert rewrite.TypeConverter().convert_types([T("i32")]) is None
    assert types.convert_types([T("f64"), T("i1")]) == [T("f32"), T("f32"), T("i1")]
    with pytest.raises(ValueError, match="2 types; use convert_types"):
        types.convert_type(T("f64"))
    function = ir.Module.parse(CHAIN).body.operations[0]
    for typed in (function, function.body, function.entry_block, function.arguments, T("i32")):
        assert converter().is_legal(typed) and not types.is_legal(typed)
    assert not types.is_signature_legal(function.type)
    types.add_conversion(lambda t: 3)
    with pytest.raises(TypeError, match="a Type or a sequence of types, not int"):
        types.convert_type(T("i1"))
    types.add_conversion(lambda t: ir.Type.parse("i1", ir.Context()))
    with pytest.raises(ValueError, match="another context"):
        types.convert_type(T("i1"))


def test_misuse():
    job = Job().add()
    with pytest.raises(TypeError, match="dialect class or the name"):
        job.target.add_legal_dialect(arith)
    with pytest.raises(TypeError, match="op class or the name"):
        job.target.add_legal_op(3)
    with pytest.raises(ValueError, match="no such op"):
        job.target.add_illegal_op("arith.addd")
    with pytest.raises(ValueError, match="FunctionOpInterface"):
        job.patterns.add_function_conversion(job.types, root=scf.ForOp)
    with pytest.raises(ValueError, match="need apply_partial_conversion"):
        rewrite.apply_patterns_and_fold_greedily(job.module, job.patterns.freeze())
    job.target = rewrite.ConversionTarget(ir.Context())
    job.fails(ValueError, "target belongs to another context")
    Job().add(fn=lambda op, *_: op).fails(TypeError, "the result of a pattern")


def test_the_rewriter_is_only_lent():
    kept = []
    Job().add(fn=lambda *arguments: kept.append(arguments) or twice_by_adding(*arguments)).run()
    _, adaptor, types, rewriter = kept[0]
    with pytest.raises(RuntimeError, match="only during the callback"):
        rewriter.convert_region_types(ir.Module.create().body.region, types)
    with stale():
        adaptor.attributes  # noqa: B018


def test_a_kept_rewriter_does_not_serve_the_next_call():
    kept = []

    def pattern(*arguments):
        for earlier in kept:
            with pytest.raises(RuntimeError, match="only during the callback"):
                earlier.erase_op(arguments[0])
        kept.append(arguments[-1])
        twice_by_adding(*arguments)

    assert Job().add(fn=pattern).run()[:2] == ["arith.addi"] * 2


def test_cycles_through_rules_are_collected():
    job = Job().add(fn=lambda *_: job)
    job.types.add_conversion(lambda t: job and None)
    job.target.mark_unknown_op_dynamically_legal(lambda op: job)
    count = ir.Context._get_live_count()
    with ir.Context():
        other = [rewrite.ConversionTarget(), rewrite.TypeConverter(), T("i1")]
        other[0].mark_op_recursively_legal("func.func", lambda op, held=other: held)
        other[1].add_conversion(lambda t, held=other: held)
    del other
    gc.collect()
    assert ir.Context._get_live_count() == count
