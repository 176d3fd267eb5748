"""Transform ops and pattern descriptors that are written in Python."""

import pytest

from mlir import ir
from mlir.dialects import arith, ext, transform
from mlir.dialects.transform import interpreter
from mlir.passmanager import PassManager

Outcome = transform.DiagnosedSilenceableFailure
PAYLOAD = """
    func.func @f(%x: i32) -> i32 {
      %0 = arith.addi %x, %x : i32
      %1 = arith.addi %0, %x : i32
      return %1 : i32
    }"""
MATCH = """%adds = transform.structured.match ops{["arith.addi"]} in %root
    : (!transform.any_op) -> !transform.any_op"""
STEP = """%first, %values, %count = "sched.step"(%adds)
    : (!transform.any_op) -> (!transform.any_op, !transform.any_value, !transform.any_param)"""


class Effects(ir.MemoryEffectsOpInterface):
    @staticmethod
    def get_effects(op):
        return (
            transform.only_reads_handle(op.op_operands)
            + transform.produces_handle(op.results)
            + transform.modifies_payload()
        )


def load(function):
    class Sched(ext.Dialect, name="sched"):
        pass

    class Apply(transform.TransformOpInterface):
        apply = staticmethod(function)

        @staticmethod
        def allow_repeated_handle_operands(op):
            return False

    class Step(Sched.Operation, name="step", traits=[Apply, Effects]):
        ops: ext.Operand[transform.AnyOpType]
        first: ext.Result[transform.AnyOpType[()]] = ext.infer_result()
        values: ext.Result[transform.AnyValueType[()]] = ext.infer_result()
        count: ext.Result[transform.AnyParamType[()]] = ext.infer_result()

    Sched.load()


def script(*lines):
    body = "\n".join(lines)
    return f"""transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        {body}
        transform.yield
    }}"""


def run(*lines):
    payload = ir.Module.parse(PAYLOAD)
    library = ir.Module.parse(
        f"module attributes {{transform.with_named_sequence}} {{ {script(*lines)} }}"
    )
    interpreter.apply_named_sequence(payload, library.body.operations[0], library)
    return payload


def annotate(handle, name, parameter=""):
    value, types = (f"= {parameter}", ", !transform.any_param") if parameter else ("", "")
    return f'transform.annotate {handle} "{name}" {value} : !transform.any_op{types}'


def summarise(op, rewriter, results, state):
    ops = state.get_payload_ops(op.ops)
    results.set_ops(op.first, ops[:1])
    results.set_values(op.values, [ops[1].result])
    results.set_params(op.count, [ir.Attribute.parse(str(len(ops)))])
    return Outcome.Success


def test_results_of_each_kind(context):
    load(summarise)
    defining = (
        "%last = transform.get_defining_op %values : (!transform.any_value) -> !transform.any_op"
    )
    text = str(
        run(MATCH, STEP, annotate("%first", "count", "%count"), defining, annotate("%last", "last"))
    )
    assert "%0 = arith.addi %arg0, %arg0 {count = 2 : i64}" in text
    assert "%1 = arith.addi %0, %arg0 {last}" in text


def test_under_the_interpreter_pass(context):
    load(summarise)
    body = script(MATCH, STEP, annotate("%first", "first"))
    module = ir.Module.parse(
        f"module attributes {{transform.with_named_sequence}} {{ {PAYLOAD} {body} }}"
    )
    PassManager.parse("builtin.module(transform-interpreter)").run(module.operation)
    assert "arith.addi %arg0, %arg0 {first}" in str(module)


def test_handles_follow_the_rewriter(context):
    def rewrite(op, rewriter, results, state):
        first, second = state.get_payload_ops(op.ops)
        results.set_ops(op.first, [first, second])
        with ir.InsertionPoint(first):
            rewriter.replace_op(first, arith.AddIOp(first.lhs, first.lhs, overflowFlags="nsw"))
        second.result.replace_all_uses_with(second.lhs)
        second.erase()
        return Outcome.Success

    load(rewrite)
    text = str(run(MATCH, STEP, annotate("%adds", "tracked"), annotate("%first", "dead")))
    assert "overflow<nsw> {tracked} : i32\n    return %0" in text


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda *_: Outcome.SilenceableFailure, ValueError, "'sched.step' does not apply"),
        (lambda *_: Outcome.DefiniteFailure, ValueError, "'sched.step' failed"),
        (lambda *_: None, TypeError, "must be a DiagnosedSilenceableFailure"),
        (lambda *_: [][0], IndexError, "out of range"),
        (lambda op, *_: op.erase(), RuntimeError, "cannot be changed"),
        (
            lambda op, _, results, state: state.get_params(op.ops),
            ValueError,
            "does not hold parameters",
        ),
        (
            lambda op, _, results, state: state.get_payload_ops(op.first),
            ValueError,
            "must be an operand",
        ),
        (
            lambda op, _, results, state: results.set_ops(op.count, []),
            ValueError,
            "does not hold ops",
        ),
        (lambda op, _, results, state: results.set_ops(op.ops, []), ValueError, "must be a result"),
        (
            lambda op, _, results, state: results.set_ops(op.first, [op]) or Outcome.Success,
            ValueError,
            "not in the payload",
        ),
    ],
)
def test_failures_reach_the_caller(context, function, error, message):
    load(function)
    with pytest.raises(error, match=message):
        run(MATCH, STEP)


def test_the_state_is_valid_only_during_the_call(context):
    kept = []
    load(lambda *arguments: kept.extend(arguments) or Outcome.Success)
    payload = run(MATCH, STEP)
    op, rewriter, results, state = kept
    for use in (
        lambda: rewriter.erase_op(payload.body.operations[0]),
        lambda: results.set_ops(op.first, []),
        lambda: state.get_params(op.ops),
    ):
        with pytest.raises(RuntimeError, match="valid only during"):
            use()


def test_the_effect_helpers(context):
    load(summarise)
    step = ir.Module.parse(
        f"%adds = builtin.unrealized_conversion_cast to !transform.any_op\n{STEP}"
    ).body.operations[1]
    counts = [
        len(effects)
        for effects in (
            transform.only_reads_handle(step.op_operands),
            transform.consumes_handle(step.op_operands),
            transform.produces_handle(step.results),
            transform.only_reads_payload(),
            transform.modifies_payload(),
        )
    ]
    assert counts == [1, 2, 6, 1, 2]
    assert [use.operand_number for use in step.op_operands + step.op_operands] == [0, 0]


def test_patterns_for_apply_patterns(context):
    class Sched(ext.Dialect, name="sched"):
        pass

    class ToProducts(transform.PatternDescriptorOpInterface):
        @staticmethod
        def populate_patterns(op, patterns):
            def rewrite(add, rewriter):
                with rewriter.ip:
                    rewriter.replace_op(add, arith.MulIOp(add.lhs, add.rhs))

            patterns.add(arith.AddIOp, rewrite)

    class Products(Sched.Operation, name="products", traits=[ToProducts]):
        pass

    Sched.load()
    patterns = '{ "sched.products"() : () -> () }'
    text = str(run(f"transform.apply_patterns to %root {patterns} : !transform.any_op"))
    assert (text.count("arith.muli"), text.count("arith.addi")) == (2, 0)
