"""PDL patterns, with constraints and rewrites in Python."""

import gc
import weakref

import pytest

from ir_support import stale
from mlir import ir
from mlir.dialects import arith
from mlir.rewrite import PDLModule, apply_patterns_and_fold_greedily, walk_and_apply_patterns
from passes.samples import Boom, explode, op_names, ops_of, sample

pytestmark = pytest.mark.usefixtures("context")

both_drivers = pytest.mark.parametrize(
    "drive", [apply_patterns_and_fold_greedily, walk_and_apply_patterns]
)

TO_SUBTRACTION = """{
  %new = pdl.operation "arith.subi"(%a, %b : !pdl.value, !pdl.value) -> (%t : !pdl.type)
  pdl.replace %op with %new }"""
TO_RESULT = """{
  %v = pdl.apply_native_rewrite "fn"(%a : !pdl.value) : !pdl.value
  pdl.replace %op with (%v : !pdl.value) }"""
CONSTRAINT = 'pdl.apply_native_constraint "fn"(%op, %a, %t : !pdl.operation, !pdl.value, !pdl.type)'


def on_addition(rewrite, constraint=""):
    return ir.Module.parse(f"""pdl.pattern : benefit(1) {{
      %t = pdl.type
      %a = pdl.operand
      %b = pdl.operand
      %op = pdl.operation "arith.addi"(%a, %b : !pdl.value, !pdl.value) -> (%t : !pdl.type)
      {constraint}
      pdl.rewrite %op {rewrite} }}""")


def frozen(module, function=None):
    patterns = PDLModule(module)
    if function:
        patterns.register_constraint_function("fn", function)
        patterns.register_rewrite_function("fn", function)
    return patterns.freeze()


@both_drivers
def test_pure_pdl(drive):
    source, module = on_addition(TO_SUBTRACTION), sample()
    before, old = str(source), ops_of(module)[1]
    drive(module, frozen(source))
    assert op_names(module)[-3:] == ["arith.subi", "arith.muli", "func.return"]
    assert str(source) == before
    with stale("a pattern"):
        old.get_asm()


@both_drivers
@pytest.mark.parametrize(
    ("verdict", "result"), [(None, "arith.subi"), (False, "arith.subi"), (True, "arith.addi")]
)
def test_constraint(drive, verdict, result):
    seen = []

    def constraint(rewriter, results, values):
        seen.append([type(value) for value in values])
        return verdict

    module = sample()
    drive(module, frozen(on_addition(TO_SUBTRACTION, CONSTRAINT), constraint))
    assert op_names(module)[-3] == result
    assert seen[0] == [ir.Operation, ir.BlockArgument, ir.IntegerType]


def test_constraint_with_a_result():
    source = on_addition(
        """{ %new = pdl.operation "arith.constant" {"value" = %seven} -> (%t : !pdl.type)
             pdl.replace %op with %new }""",
        '%seven = pdl.apply_native_constraint "fn"(%t : !pdl.type) : !pdl.attribute',
    )
    module = sample()
    apply_patterns_and_fold_greedily(
        module, frozen(source, lambda _, out, values: out.append(ir.IntegerAttr.get(values[0], 7)))
    )
    assert "arith.muli %arg1, %c7_i32" in str(module)


@both_drivers
def test_rewrite_with_a_result(drive):
    def square(rewriter, results, values):
        results.append(arith.MulIOp(values[0], values[0], ip=rewriter.ip).result)

    module = sample()
    drive(module, frozen(on_addition(TO_RESULT), square))
    assert "arith.muli %arg0, %arg0" in str(module)


@both_drivers
def test_external_rewrite(drive):
    def forward(rewriter, _, values):
        rewriter.replace_op(values[0], [values[1]])

    module = sample()
    drive(module, frozen(on_addition('with "fn"(%a : !pdl.value)'), forward))
    assert "arith.muli %arg0, %arg1" in str(module)


def test_ranges():
    source = ir.Module.parse("""pdl.pattern : benefit(1) {
      %ts = pdl.types
      %vs = pdl.operands
      %op = pdl.operation "arith.addi"(%vs : !pdl.range<value>) -> (%ts : !pdl.range<type>)
      pdl.rewrite %op {
        %r:2 = pdl.apply_native_rewrite "fn"(%vs, %ts : !pdl.range<value>, !pdl.range<type>)
             : !pdl.range<value>, !pdl.range<type>
        %new = pdl.operation "arith.subi"(%r#0 : !pdl.range<value>) -> (%r#1 : !pdl.range<type>)
        pdl.replace %op with %new } }""")

    def swap(_, results, values):
        results.append(values[0][::-1])
        results.append(values[1])

    module = sample()
    apply_patterns_and_fold_greedily(module, frozen(source, swap))
    assert "arith.subi %arg1, %arg0 : i32" in str(module)


@both_drivers
@pytest.mark.parametrize(
    "parts",
    [
        (TO_RESULT,),
        (TO_SUBTRACTION, CONSTRAINT),
        (TO_SUBTRACTION, CONSTRAINT + " {isNegated = true}"),
    ],
    ids=["rewrite", "constraint", "negated constraint"],
)
def test_exception(drive, parts):
    module = sample()
    with pytest.raises(Boom):
        drive(module, frozen(on_addition(*parts), explode))
    assert op_names(module)[-3:] == ["arith.addi", "arith.muli", "func.return"]


@both_drivers
def test_a_rewrite_may_give_up(drive):
    module = sample()
    drive(module, frozen(on_addition(TO_RESULT), lambda *_: True))
    assert "arith.addi" in op_names(module)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda _, out, values: None, ValueError, "expects 1 results of 'fn', but got 0"),
        (lambda _, out, values: [out.append(values[0]) for _ in "ab"], ValueError, "only 1"),
        (lambda _, out, values: out.append(values[0].type), TypeError, "this result"),
        (
            lambda _, out, values: out.append(arith.constant(values[0].type, 1)),
            ValueError,
            "not in the IR",
        ),
    ],
)
def test_wrong_results(function, error, message):
    module = sample()
    with pytest.raises(error, match=message):
        apply_patterns_and_fold_greedily(module, frozen(on_addition(TO_RESULT), function))
    assert module.operation.verify()


def test_a_constraint_cannot_edit():
    def edit(rewriter, _, values):
        rewriter.replace_op(values[0], [values[1]])

    with pytest.raises(RuntimeError, match="cannot be changed"):
        walk_and_apply_patterns(sample(), frozen(on_addition(TO_SUBTRACTION, CONSTRAINT), edit))


def test_a_rewrite_cannot_erase_what_the_pattern_still_needs():
    def erase_root(rewriter, results, values):
        rewriter.replace_op(rewriter.ip.ref_operation, values)
        results.append(values[0])

    with pytest.raises(ValueError, match="call it last"):
        walk_and_apply_patterns(sample(), frozen(on_addition(TO_RESULT), erase_root))


def test_a_rewrite_cannot_erase_an_argument_that_the_pattern_still_needs():
    def erase_argument(_, results, values):
        block = values[0].owner
        values[0].replace_all_uses_with(block.arguments[1])
        block.erase_argument(0)
        results.append(block.arguments[0])

    with pytest.raises(ValueError, match="call it last"):
        walk_and_apply_patterns(sample(), frozen(on_addition(TO_RESULT), erase_argument))


@both_drivers
@pytest.mark.parametrize(
    ("rewrite", "error", "message"),
    [
        ("{ pdl.erase %op }", ValueError, "still used by arith.muli"),
        ("{ pdl.replace %op with (%a, %b : !pdl.value, !pdl.value) }", ValueError, "given 2"),
        (
            "{ %r = pdl.result 5 of %op\n pdl.replace %op with (%r : !pdl.value) }",
            ValueError,
            "does not exist",
        ),
        (
            '{ %new = pdl.operation "arith.xori" -> (%t : !pdl.type)\n pdl.replace %op with %new }',
            ir.MLIRError,
            "left invalid IR",
        ),
    ],
)
def test_bad_pdl_rewrite(drive, rewrite, error, message):
    module = sample()
    with pytest.raises(error, match=message):
        drive(module, frozen(on_addition(rewrite)))
    assert "arith.muli" in str(module)


def test_endless_pdl_fails_to_converge():
    patterns = frozen(on_addition(TO_SUBTRACTION.replace("subi", "addi")))
    with pytest.raises(RuntimeError, match="failed to converge"):
        apply_patterns_and_fold_greedily(sample(), patterns)


def test_missing_function():
    with pytest.raises(ValueError, match="no rewrite function 'fn'"):
        frozen(on_addition(TO_RESULT))
    with pytest.raises(ValueError, match="no constraint function 'fn'"):
        frozen(on_addition(TO_SUBTRACTION, CONSTRAINT))


def test_invalid_pdl():
    source = on_addition(TO_SUBTRACTION)
    ops_of(source)[-1].erase()
    with pytest.raises(ir.MLIRError, match="PDL module is invalid"):
        frozen(source)


def test_result_list_expires():
    kept = []
    source = on_addition(TO_SUBTRACTION, CONSTRAINT)
    walk_and_apply_patterns(sample(), frozen(source, lambda _, out, values: kept.append(out)))
    with pytest.raises(RuntimeError, match="only during the callback"):
        kept[0].append(ir.UnitAttr.get())


def test_a_cycle_through_a_function_is_collected():
    class Owner:
        def __init__(self):
            self.patterns = PDLModule(on_addition(TO_RESULT))
            self.patterns.register_rewrite_function("fn", self.rewrite)
            self.frozen = self.patterns.freeze()

        def rewrite(self, rewriter, results, values):
            return True

    owner = weakref.ref(Owner())
    gc.collect()
    assert owner() is None
