"""Python callables as passes."""

import contextvars
import functools
import gc
import threading
import weakref

import pytest

from mlir import ir
from mlir.dialects import arith, func
from mlir.passmanager import ExternalPass, PassManager
from passes.samples import Boom, body_of, explode, functions, op_names, ops_of, sample

pytestmark = pytest.mark.usefixtures("context")


def pipeline(*steps, op_name=""):
    passes = PassManager("builtin.module")
    for step in steps:
        if isinstance(step, str):
            passes.add(step)
        else:
            passes.add(step, op_name=op_name)
    return passes


def drop_return(function, _):
    body_of(function).operations[-1].erase()


def test_runs_in_order_with_native_passes():
    module, seen = sample(), []

    def count(op, pass_):
        seen.append((type(op), type(pass_), op == module.operation, len(ops_of(module))))

    pipeline(count, "canonicalize", count).run(module)
    assert seen == [(ir.Operation, ExternalPass, True, 4), (ir.Operation, ExternalPass, True, 3)]


def test_names():
    passes = PassManager()
    passes.add(explode)
    passes.add(functools.partial(explode))
    passes.add(run=explode, name="Mine", argument="my-pass", description="Does it.")
    assert str(passes) == "any(unknown<explode>,unknown<partial>,my-pass)"


def test_edits_reach_the_next_pass():
    def add_zero(function, _):
        total = body_of(function).operations[1]
        with ir.InsertionPoint(total):
            total.operands[1] = arith.constant(total.result.type, 0)

    module = sample()
    pipeline(add_zero, "canonicalize", op_name="func.func").run(module)
    assert op_names(module) == ["arith.muli", "func.return"]


def test_each_function_on_the_calling_thread():
    seen = []

    def note(op, _):
        seen.append((op.attributes["sym_name"].value, threading.get_ident()))

    pipeline("func.func(cse)", note, "func.func(cse)", op_name="func.func").run(functions(100))
    assert seen == [(f"f{i}", threading.get_ident()) for i in range(100)]


def test_restricted_pass_under_any_anchor():
    passes = PassManager()
    passes.add(explode, op_name="func.func")
    with pytest.raises(ir.MLIRError, match="unsupported operation"):
        passes.run(sample())


def test_signal_pass_failure_stops_the_pipeline():
    def refuse(op, pass_):
        op.location.emit_error("not today")
        pass_.signal_pass_failure()

    with pytest.raises(ir.MLIRError, match=r"(?s)Failure while executing pass pipeline.*not today"):
        pipeline(refuse, explode).run(sample())


def test_only_handlers_attached_in_the_pass_take_its_errors(context):
    seen = []

    def refuse(op, pass_):
        with context.attach_diagnostic_handler(lambda d: seen.append(d.message) or True):
            op.location.emit_error("handled")
        op.location.emit_error("fatal")
        pass_.signal_pass_failure()

    with context.attach_diagnostic_handler(explode), pytest.raises(ir.MLIRError) as caught:
        pipeline(refuse).run(sample())
    assert seen == ["handled"]
    assert [error.message for error in caught.value.error_diagnostics] == ["fatal"]


@pytest.mark.parametrize("error", [Boom("own"), KeyboardInterrupt(), StopIteration()])
def test_exception_keeps_its_identity_and_traceback(error):
    calls = []

    def fail(*_):
        calls.append(1)
        raise error

    module, passes = functions(3), pipeline(fail, op_name="func.func")
    for _ in range(2):
        with pytest.raises(type(error)) as caught:
            passes.run(module)
    assert caught.value is error
    assert caught.traceback[-1].name == "fail"
    assert len(calls) == 2
    assert module.operation.verify()
    error.__traceback__ = None


def test_external_pass_expires():
    kept = []
    pipeline(lambda _, pass_: kept.append(pass_)).run(sample())
    with pytest.raises(RuntimeError, match="only during the callback"):
        kept[0].signal_pass_failure()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda passes: passes.add("cse"),
        lambda passes: passes.add(explode),
        lambda passes: passes.run(sample()),
        lambda passes: passes.enable_timing(),
        lambda passes: passes.enable_verifier(False),
        lambda passes: passes.enable_ir_printing(),
    ],
)
def test_a_running_manager_is_left_alone(misuse):
    passes = pipeline(lambda *_: misuse(passes))
    with pytest.raises(RuntimeError, match="is running"):
        passes.run(sample())
    assert str(passes) == "builtin.module(unknown<<lambda>>)"


@pytest.mark.parametrize(
    "misuse",
    [
        lambda op, module: op.erase(),
        lambda op, module: op.detach_from_parent(),
        lambda op, module: module.body.operations[1].erase(),
        lambda op, module: module.operation.erase(),
        lambda op, module: op.clone(ip=ir.InsertionPoint(module.body)),
        lambda op, module: PassManager.parse("any(symbol-dce)").run(module),
    ],
)
def test_edits_outside_the_op_are_refused(misuse):
    module = functions(2)
    before = str(module)
    with pytest.raises(RuntimeError, match="only the inside"):
        pipeline(lambda op, _: misuse(op, module), op_name="func.func").run(module)
    assert str(module) == before


def test_other_threads_cannot_edit():
    errors = []

    def erase(op):
        with pytest.raises(RuntimeError) as caught:
            body_of(op).operations[0].erase()
        errors.append(str(caught.value))

    def in_thread(op, _):
        thread = threading.Thread(target=erase, args=[op])
        thread.start()
        thread.join()

    pipeline(in_thread, op_name="func.func").run(sample())
    assert "while a pass is working" in errors[0]


def test_a_pass_can_run_a_pipeline():
    module, inner = functions(2), PassManager.parse("func.func(canonicalize)")
    pipeline(lambda op, _: inner.run(op), op_name="func.func").run(module)
    assert "arith.constant" not in str(module)


@pytest.mark.parametrize("verifier", [True, False])
def test_invalid_ir_never_reaches_a_native_pass(verifier):
    module, passes = sample(), pipeline(drop_return, "canonicalize", op_name="func.func")
    passes.enable_verifier(verifier)
    with pytest.raises(ir.MLIRError, match="terminator"):
        passes.run(module)
    assert op_names(module)[0] == "arith.constant"


def test_without_the_verifier_the_last_pass_may_leave_invalid_ir():
    module = sample()
    passes = pipeline("cse", lambda op, _: drop_return(body_of(op).operations[0], None))
    passes.enable_verifier(False)
    passes.run(module)
    with pytest.raises(ir.MLIRError, match="terminator"):
        module.operation.verify()


def test_a_detached_user_is_reported():
    kept = []

    def forget_to_insert(function, _):
        a, b = body_of(function).arguments
        kept.append(arith.AddIOp(a, b))

    module = sample()
    with pytest.raises(ValueError, match=r"left arith\.addi detached"):
        pipeline(forget_to_insert, "canonicalize", op_name="func.func").run(module)
    assert module.operation.verify()


def test_a_cycle_through_the_callable_is_collected():
    class Owner:
        def __init__(self):
            self.passes = pipeline(self.step)

        def step(self, op, pass_):
            pass

    owner = weakref.ref(Owner())
    gc.collect()
    assert owner() is None


@pytest.mark.parametrize("repairs", [True, False])
def test_a_first_python_pass_may_repair_invalid_ir(repairs):
    module = sample()
    *_, product, end = ops_of(module)
    end.erase()
    passes = PassManager("builtin.module")
    passes.add(lambda *_: repairs and func.ReturnOp(product, ip=ir.InsertionPoint.after(product)))
    passes.add("canonicalize")
    if repairs:
        passes.run(module)
    else:
        with pytest.raises(ir.MLIRError, match="terminator"):
            passes.run(module)
    assert ("arith.constant" in op_names(module)) != repairs


def test_a_pass_outside_any_context_runs_in_that_of_its_op():
    context, seen = ir.Context(), []
    passes = PassManager("any", context)
    passes.add(lambda op, pass_: seen.append(ir.Context.current))
    contextvars.Context().run(passes.run, ir.Module.parse("", context))
    assert seen == [context]
