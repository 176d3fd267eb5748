"""Threads, forks, signals and the end of the interpreter."""

import signal
import subprocess
import sys
import threading

import pytest

from ir_support import SAMPLE, entry, run_python
from mlir import ir
from mlir.passmanager import PassManager

MANY = "".join(SAMPLE.replace("@f", f"@f{i}") for i in range(100))
PIPELINE = "builtin.module(func.func(canonicalize,cse))"


@pytest.mark.parametrize(
    "call",
    [
        "module.operation.walk(spin)",
        "module.operation.print(file=types.SimpleNamespace(write=spin))",
        "context.attach_diagnostic_handler(spin), module.operation.location.emit_error('x')",
        "ir.Operation.create('arith.addi', map(spin, [0]), loc=module.operation.location)",
    ],
)
def test_exit_while_a_daemon_thread_is_in_a_callback(call):
    output = run_python(f"""
        import sys, threading, time, types
        from mlir import ir

        def spin(*_):
            inside.set()
            while True:
                time.sleep(0.001)

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)

        sys.slow_exit, inside, context = SlowExit(), threading.Event(), ir.Context()
        module = ir.Module.parse("", context)
        threading.Thread(target=lambda: ({call}), daemon=True).start()
        print(inside.wait(60))
    """)
    assert output == "True\n"


def test_threads_share_a_module_with_a_running_pass(context):
    module = ir.Module.parse(MANY)
    manager, done, outcomes = PassManager.parse(PIPELINE), threading.Event(), set()

    def meddle():
        with context, ir.Location.unknown():
            while not done.is_set() or not outcomes:
                try:
                    with ir.InsertionPoint.at_block_begin(entry(module)):
                        ir.Operation.parse("arith.constant 7 : i32").clone()
                    outcomes.add(len(module.body.operations))
                except RuntimeError as error:
                    outcomes.add("refused" if "a pass" in str(error) else error)

    thread = threading.Thread(target=meddle)
    thread.start()
    for _ in range(30):
        manager.run(module)
    done.set()
    thread.join()
    assert outcomes <= {100, "refused"}
    assert module.operation.verify()


def test_passes_run_in_a_forked_child():
    output = run_python(f"""
        import os, warnings
        from mlir import ir
        from mlir.passmanager import PassManager

        def run():
            module = ir.Module.parse({MANY!r})
            PassManager.parse({PIPELINE!r}).run(module)
            print("constant" in str(module), flush=True)

        warnings.simplefilter("ignore", DeprecationWarning)
        with ir.Context():
            run()
            if os.fork() == 0:
                run()
            else:
                print(os.wait()[1])
    """)
    assert output == "False\nFalse\n0\n"


@pytest.mark.parametrize(("ending", "status"), [("sys.exit(7)", 7), ("return", 3)])
def test_the_child_of_an_instrumentation_does_not_hang(ending, status):
    output = run_python(f"""
        import os, signal, sys
        from mlir import ir
        from mlir.passmanager import PassManager

        def fork(*_):
            if os.fork() == 0:
                signal.alarm(60)
                {ending}
            print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)

        with ir.Context():
            passes = PassManager.parse("builtin.module(cse)")
            passes.add_instrumentation(before_pass=fork)
            try:
                passes.run(ir.Module.parse("module {{}}"))
            except ir.MLIRError as error:
                sys.exit(3 if "a child that a hook has forked" in str(error) else 4)
    """)
    assert output == f"{status}\n"


def test_the_child_of_a_folder_does_not_wait_for_threads():
    output = run_python("""
        import os, signal, sys, warnings
        from mlir import ir
        from mlir.dialects import ext
        from mlir.passmanager import PassManager

        class Forks(ext.Dialect, name="forks"):
            pass

        class Once(Forks.Operation, name="once"):
            done = False

            def fold(self):
                if not Once.done:
                    Once.done = True
                    if os.fork() == 0:
                        signal.alarm(60)
                        sys.exit(7)
                    print(os.waitstatus_to_exitcode(os.wait()[1]))

        warnings.simplefilter("ignore", DeprecationWarning)
        function = 'func.func @f%d() { "forks.once"() : () -> () return }'
        with ir.Context():
            Forks.load()
            module = ir.Module.parse("".join(function % i for i in range(100)))
            PassManager.parse("builtin.module(func.func(canonicalize))").run(module)
    """)
    assert output == "7\n"


@pytest.mark.parametrize("enabled", ["before", "after", "between"])
def test_a_crash_elsewhere_still_reaches_faulthandler(enabled):
    enable, guarded = "faulthandler.enable()", "ir.Type.parse('i1', ir.Context())"
    steps = {
        "before": [enable, guarded],
        "after": [guarded, enable],
        "between": [guarded, enable, guarded],
    }[enabled]
    program = "; ".join(["import faulthandler, os; from mlir import ir", *steps, "os.abort()"])
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60
    )
    assert done.returncode == -signal.SIGABRT
    assert done.stderr.count("Fatal Python error: Aborted") == 1


def test_fork_while_another_thread_runs_a_pass():
    output = run_python(f"""
        import os, threading, warnings
        from mlir import ir
        from mlir.passmanager import PassManager

        warnings.simplefilter("ignore", DeprecationWarning)
        with ir.Context() as busy:
            module, i7 = ir.Module.parse({MANY!r}), ir.Type.parse("i7")
            passes = PassManager.parse("builtin.module(" + ",".join(["cse"] * 10**4) + ")")
        started = threading.Event()

        def run():
            started.set()
            while True:
                passes.run(module)

        threading.Thread(target=run, daemon=True).start()
        started.wait()

        def child():
            ir.VectorType.get([3], i7)
            try:
                str(module)
            except RuntimeError as error:
                assert "at the time of the fork" in str(error)
                return ir.Module.parse("module {{}}", ir.Context())

        # The first fork may come before the pass has begun.
        while True:
            if not (pid := os.fork()):
                os._exit(0 if child() else 7)
            if (status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])) != 7:
                print(status, flush=True)
                os._exit(0)
    """)
    assert output == "0\n"


@pytest.mark.parametrize("first", ["from mlir import ir", "pass"])
def test_a_sub_interpreter_is_refused_and_the_main_one_works(first):
    pytest.importorskip("_testcapi")
    output = run_python(f"""
        import _testcapi
        {first}
        _testcapi.run_in_subinterp(
            "try: import mlir.ir\\nexcept ImportError as error: print(error, flush=True)"
        )
        from mlir import ir
        print(ir.Type.parse("i1", ir.Context()))
    """)
    assert output == "mlir cannot be imported in a sub-interpreter\ni1\n"


def test_a_second_load_is_refused_and_the_first_works():
    output = run_python("""
        import importlib, sys
        from mlir import ir
        del sys.modules["mlir._mlir_libs._mlir"]
        try:
            importlib.import_module("mlir._mlir_libs._mlir")
        except ImportError as error:
            print(error, ir.Type.parse("i1", ir.Context()))
    """)
    assert output == "mlir cannot be loaded more than once in a process i1\n"


def test_a_finalizer_at_exit_does_not_wait_for_a_daemon_thread():
    output = run_python(f"""
        import builtins, threading, time
        from mlir import ir
        from mlir.passmanager import PassManager

        class Last:
            def __del__(self, print=print, error=RuntimeError):
                try:
                    self.module.body
                except error as refusal:
                    print(refusal)

        with ir.Context():
            builtins.last = Last()
            last.module = ir.Module.parse({MANY!r})
            passes = PassManager.parse("builtin.module(" + ",".join(["cse"] * 30_000) + ")")
        threading.Thread(target=passes.run, args=[last.module], daemon=True).start()
        time.sleep(0.1)
    """)
    assert "at the time of the interpreter's exit" in output
