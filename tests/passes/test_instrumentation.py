"""Looking inside a pipeline: hooks, the failing pass, reproducers, printing and timing."""

import contextlib
import gc
import io
import os
import pickle
import shlex
import subprocess
import sys
import threading
import weakref

import pytest

from ir_support import run_python, stale
from mlir import ir
from mlir.passmanager import PassManager
from passes.samples import Boom, explode, functions, op_names, ops_of, sample

pytestmark = pytest.mark.usefixtures("context")

# The pass fails on @bad alone.
FAILS = "ownership-based-buffer-deallocation"
COMPLAINT = "memory free side-effect on MemRef value not supported"
FREES = """
func.func private @elsewhere(i32) -> i32
func.func @good(%a: i32) -> i32 {
  %r = call @elsewhere(%a) : (i32) -> i32
  return %r : i32
}
func.func @bad(%m: memref<2xf32>, %a: i32) {
  %unused = arith.constant 41 : i32
  %r = call @good(%a) : (i32) -> i32
  memref.dealloc %m : memref<2xf32>
  return
}
func.func @last() { return }
"""


def refuse(op, pass_):
    op.location.emit_error("not today")
    pass_.signal_pass_failure()


def label(op):
    return op.attributes["sym_name"].value if "sym_name" in op.attributes else op.name


def traced(passes):
    events = []
    passes.add_instrumentation(
        before_pass=lambda name, op: events.append(f"> {name} {label(op)}"),
        after_pass=lambda name, op: events.append(f"< {name} {label(op)}"),
        after_failure=lambda name, op: events.append(f"! {name} {label(op)}"),
    )
    return events


def failure_of(passes, module):
    with pytest.raises(ir.MLIRError) as caught:
        passes.run(module)
    return caught.value.with_traceback(None)


def test_hooks_hear_of_each_pass_by_its_pipeline_name():
    passes = PassManager.parse("builtin.module(func.func(cse),symbol-dce)")
    passes.add(lambda *_: None, name="Mine", argument="mine")
    passes.add(refuse)
    events = traced(passes)
    failure_of(passes, functions(2))
    assert events == [
        *("> cse f0", "< cse f0", "> cse f1", "< cse f1"),
        *("> symbol-dce builtin.module", "< symbol-dce builtin.module"),
        *("> mine builtin.module", "< mine builtin.module"),
        *("> refuse builtin.module", "! refuse builtin.module"),
    ]


def test_hooks_see_the_ir_on_each_side_of_a_pass():
    module, passes, seen = sample(), PassManager.parse("builtin.module(canonicalize)"), []

    def look(_, op):
        seen.append((type(op), op == module.operation, ops_of(module)))

    passes.add_instrumentation(before_pass=look, after_pass=look)
    passes.run(module)
    assert [(cls, same, len(ops)) for cls, same, ops in seen] == [
        (ir.Operation, True, 4),
        (ir.Operation, True, 3),
    ]
    with stale("a pass"):
        seen[0][2][0].get_asm()


def test_hooks_run_in_order_on_the_calling_thread():
    passes, seen = PassManager.parse("builtin.module(func.func(cse))"), []
    passes._testing_call_from_workers()
    passes.add_instrumentation(
        after_pass=lambda _, op: seen.append((label(op), threading.get_ident()))
    )
    passes.run(functions(200))
    assert seen == [(f"f{i}", threading.get_ident()) for i in range(200)]


def test_hooks_hear_of_pipelines_that_a_pass_runs():
    passes = PassManager.parse("builtin.module(inline)")
    events = traced(passes)
    passes.run(sample())
    assert events[:3] == ["> inline builtin.module", "> canonicalize f", "< canonicalize f"]


def test_instrumentations_nest():
    passes, seen = PassManager.parse("any(cse)"), []
    for n in 1, 2:
        passes.add_instrumentation(lambda *_, n=n: seen.append(n), lambda *_, n=n: seen.append(-n))
    passes.run(sample())
    assert seen == [1, 2, -2, -1]


@pytest.mark.parametrize(("hook", "left"), [("before_pass", 4), ("after_pass", 3)])
def test_an_exception_in_a_hook_stops_the_pipeline(hook, left):
    module, passes = sample(), PassManager.parse("builtin.module(canonicalize,convert-to-llvm)")
    passes.add_instrumentation(**{hook: explode})
    with pytest.raises(Boom):
        passes.run(module)
    assert len(op_names(module)) == left
    assert op_names(module)[-1] == "func.return"


@pytest.mark.parametrize("hook", ["before_pass", "after_pass"])
@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda op, passes: op.erase(), "while a pass is working"),
        (lambda op, passes: op.attributes.__setitem__("a", ir.UnitAttr.get()), "while a pass"),
        (lambda op, passes: PassManager.parse("any(cse)").run(op), "while a pass is working"),
        (lambda op, passes: passes.add_instrumentation(explode), "is running"),
        (lambda op, passes: passes.run(sample()), "is running"),
    ],
)
def test_hooks_change_nothing(hook, misuse, message):
    module = sample()
    passes = PassManager.parse("builtin.module(func.func(sccp))")
    passes.add_instrumentation(**{hook: lambda _, op: misuse(op, passes)})
    with pytest.raises(RuntimeError, match=message):
        passes.run(module)
    assert module.operation.verify()


@pytest.mark.parametrize("verifier", [True, False])
def test_python_can_read_what_a_pass_has_broken(verifier):
    def read(op):
        op.walk(lambda each: seen.extend(each.operands) or ir.WalkResult.ADVANCE)

    for watcher in "hook", "pass":
        passes, seen = PassManager.parse("builtin.module(func.func(remove-dead-values))"), []
        passes.enable_verifier(verifier)
        if watcher == "hook":
            passes.add_instrumentation(None, lambda _, op: read(op), lambda _, op: read(op))
        else:
            passes.add(lambda op, _: read(op))
        with contextlib.suppress(ir.MLIRError):
            passes.run(sample())
        if watcher == "hook" or not verifier:
            assert "none" in [str(value.type) for value in seen]


def test_bad_hooks():
    with pytest.raises(TypeError, match="at least one of before_pass"):
        PassManager().add_instrumentation()
    with pytest.raises(TypeError):
        PassManager().add_instrumentation(after_pass="cse")


def test_a_cycle_through_a_hook_is_collected():
    class Owner:
        def __init__(self):
            self.passes = PassManager()
            self.passes.add_instrumentation(after_failure=self.note)

        def note(self, name, op):
            pass

    owner = weakref.ref(Owner())
    gc.collect()
    assert owner() is None


@pytest.mark.parametrize("threads", [False, True])
def test_the_error_names_the_pass(context, threads):
    context.enable_multithreading(threads)
    passes = PassManager.parse(f"builtin.module(cse,func.func(canonicalize,{FAILS},cse))")
    error = failure_of(passes, ir.Module.parse(FREES))
    assert error.failed_pass == FAILS
    assert error.message == "Failure while executing pass pipeline"
    assert COMPLAINT in error.error_diagnostics[0].message
    assert str(error).endswith(f"\nThe pass '{FAILS}' failed on func.func @bad.")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    passes.run(sample())


def test_the_error_names_the_innermost_pass():
    inner, outer = PassManager(), PassManager()
    inner.add(refuse)
    outer.add(lambda op, _: inner.run(op), name="outer")
    assert failure_of(outer, sample()).failed_pass == "refuse"


def test_the_error_names_a_nested_pipeline_that_breaks_the_op_around_it():
    def rename(op, _):
        op.attributes["sym_name"] = ir.StringAttr.get("same")

    passes = PassManager("builtin.module")
    passes.add(rename, argument="rename", op_name="func.func")
    assert failure_of(passes, functions(2)).failed_pass == "func.func(rename)"


def test_no_pass_is_blamed_for_a_wrong_anchor():
    assert failure_of(PassManager.parse("func.func(cse)"), sample()).failed_pass is None


def reproduce(error):
    command = shlex.split(str(error).rpartition("To reproduce it: ")[2])
    plain = {**os.environ, "LD_PRELOAD": ""}  # A sanitizer would turn a crash into an exit code.
    return subprocess.run(["mlir-opt-22", *command[1:]], capture_output=True, text=True, env=plain)


@pytest.mark.parametrize(
    ("pipeline", "target", "expected"),
    [
        ("builtin.module(canonicalize,{})", lambda m: m, "builtin.module({})"),
        ("any(func.func(canonicalize,{},cse))", lambda m: m, "builtin.module(func.func({}))"),
        ("any(canonicalize,{})", lambda m: m.body.operations[2], "builtin.module(func.func({}))"),
    ],
)
def test_mlir_opt_runs_a_reproducer(tmp_path, pipeline, target, expected):
    path = tmp_path / "new földer" / "failure.mlir"
    passes = PassManager.parse(pipeline.format(FAILS + "{private-function-dynamic-ownership}"))
    passes.enable_reproducer(path)
    passes.run(sample())
    assert not path.exists()
    done = reproduce(failure_of(passes, target(ir.Module.parse(FREES))))
    assert done.returncode == 1
    assert COMPLAINT in done.stderr
    text = path.read_text()
    assert expected.format(FAILS + "{private-function-dynamic-ownership=true}") in text
    assert "arith.constant 41" not in text
    assert ("func.func(" in expected) == (text.index("func.func @bad") < text.index("@good"))


def test_a_reproducer_has_what_python_passes_made_but_not_them(loose_context, tmp_path):
    def add_op(op, _):
        with ir.InsertionPoint.at_block_begin(op.regions[0].blocks[0]):
            ir.Operation.create("mine.op")

    passes = PassManager("builtin.module")
    passes.add(add_op)
    passes.add(FAILS)
    passes.enable_reproducer(str(tmp_path / "r.mlir"))
    done = reproduce(failure_of(passes, ir.Module.parse(FREES)))
    assert COMPLAINT in done.stderr
    assert '"mine.op"' in (tmp_path / "r.mlir").read_text()


def test_a_reproducer_of_a_crash_that_ruins_the_ir(tmp_path):
    error = run_python(f"""
        from mlir import ir, passmanager
        ir.Context().__enter__()
        passes = passmanager.PassManager.parse("any(builtin.module(cse,xegpu-propagate-layout))")
        passes.enable_reproducer({str(tmp_path / "r.mlir")!r})
        try:
            passes.run(ir.Module.parse("module {{ llvm.func @f() {{ llvm.return }} }}" * 2))
        except ir.MLIRError as error:
            print(error.failed_pass, error)
    """)
    assert error.startswith("xegpu-propagate-layout MLIR crashed in the pass")
    assert reproduce(error).returncode < 0


def test_no_reproducer(tmp_path):
    passes = PassManager.parse(f"any({FAILS})")
    passes.add(refuse)
    with pytest.raises(ValueError, match="is a directory"):
        passes.enable_reproducer(tmp_path)
    passes.enable_reproducer(tmp_path / "gone" / "r.mlir")
    assert "none of MLIR's own passes was running" in str(failure_of(passes, sample()))
    (tmp_path / "gone").rmdir()
    error = str(failure_of(passes, ir.Module.parse(FREES)))
    assert COMPLAINT in error
    assert error.endswith("r.mlir: No such file or directory.")


def test_printing_goes_to_sys_stderr_as_it_happens(capfd):
    passes = PassManager.parse("builtin.module(cse)")
    passes.add(lambda *_: print("in between", file=sys.stderr), name="Say")
    passes.enable_ir_printing()
    with contextlib.redirect_stderr(io.StringIO()) as stream:
        passes.run(sample())
    first, _, second = stream.getvalue().partition("in between")
    assert "IR Dump After CSE" in first
    assert "arith.muli" in first
    assert "IR Dump After Say" in second
    assert capfd.readouterr().err == ""


def test_printing_after_an_exception(capsys):
    passes = PassManager.parse("builtin.module(cse)")
    passes.add(explode)
    passes.enable_ir_printing(print_after_failure=True)
    with pytest.raises(Boom):
        passes.run(sample())
    dumps = capsys.readouterr().err
    assert (dumps.count("IR Dump"), dumps.count("After explode Failed")) == (1, 1)


@pytest.mark.parametrize("enable", ["enable_ir_printing", "enable_timing"])
def test_a_missing_or_closed_stderr(enable):
    passes, closed = PassManager.parse("any(cse)"), io.StringIO()
    closed.close()
    getattr(passes, enable)()
    with contextlib.redirect_stderr(None):
        passes.run(sample())
    with contextlib.redirect_stderr(closed), pytest.raises(ValueError, match="closed file"):
        passes.run(sample())


def test_each_run_reports_its_own_times(capfd):
    passes = PassManager.parse("builtin.module(func.func(cse))")
    passes.enable_timing()
    passes.enable_timing()
    for added in "symbol-dce", "sccp":
        passes.add(added)
        with contextlib.redirect_stderr(io.StringIO()) as stream:
            passes.run(functions(20))
        report = stream.getvalue()
        assert (report.count("Execution time report"), report.count("CSE")) == (1, 1)
        assert ("SCCP" in report) == (added == "sccp")
    del passes
    assert capfd.readouterr().err == ""


def test_threads_that_share_a_printing_manager_take_turns():
    """Writing to sys.stderr lets the other thread in, in the middle of a run."""

    class Stream:
        def write(self, text):
            writers.append(threading.get_ident())
            if len(writers) == 1:
                other.start()
                other.join(0.1)

    passes, writers = PassManager.parse("builtin.module(func.func(canonicalize))"), []
    passes.enable_ir_printing()
    modules = functions(3), functions(3)
    other = threading.Thread(target=passes.run, args=[modules[1]])
    with contextlib.redirect_stderr(Stream()):
        passes.run(modules[0])
        other.join()
    assert writers == [threading.get_ident()] * 3 + [other.ident] * 3


def test_a_second_thread_cannot_slip_in_at_the_end_of_a_run(context):
    """A diagnostic handler runs after the passes, and before the first run is over."""

    def warn(op, _):
        ran.append(threading.get_ident())
        op.location.emit_error("late")

    def start_other(_):
        def run():
            try:
                passes.run(modules[1])
            except RuntimeError as error:
                errors.append(str(error))

        if len(ran) == 1:
            thread = threading.Thread(target=run)
            thread.start()
            thread.join()
        return True

    passes, modules, ran, errors = PassManager(), (sample(), sample()), [], []
    passes.add(warn)
    with context.attach_diagnostic_handler(start_other):
        passes.run(modules[0])
    assert errors == ["PassManager.run: the pass manager is running"]


def test_threads_that_start_one_manager_at_once_never_overlap():
    def note(op, _):
        inside.append(op)
        overlaps.append(len(inside) > 1)
        threading.Event().wait(0.0002)
        inside.pop()

    def work(module):
        start.wait()
        for _ in range(50):
            try:
                passes.run(module)
            except RuntimeError as error:
                assert "the pass manager is running" in str(error)

    passes, inside, overlaps = PassManager.parse("builtin.module(func.func(cse))"), [], []
    passes.add(note)
    start = threading.Barrier(4)
    threads = [threading.Thread(target=work, args=[functions(5)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert set(overlaps) == {False}


def test_a_hook_can_keep_a_copy_of_its_function():
    module, copies, refusals = ir.Module.parse(FREES), [], []

    def snapshot(_, op):
        copies.append(op.clone(ip=False))
        for call in op.find_all("func.call"):
            with pytest.raises(RuntimeError, match="cannot be used from outside") as refusal:
                call.clone(ip=False)
            refusals.append(refusal.type)

    before = [op.get_asm(use_local_scope=True) for op in module.body]
    passes = PassManager.parse("builtin.module(func.func(cse))")
    passes.add_instrumentation(before_pass=snapshot)
    passes.run(module)
    assert [copy.get_asm(use_local_scope=True) for copy in copies] == before
    assert refusals
