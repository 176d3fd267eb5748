"""Passes that crash mlir-opt on valid IR raise instead. Each case has a process of its own."""

import subprocess
import sys
from textwrap import dedent

import pytest

PRELUDE = """
import faulthandler, os, sys
from mlir import ir
from mlir.passmanager import PassManager

faulthandler.enable()
context = ir.Context().__enter__()
module = ir.Module.parse("".join(f'''
  func.func @f{i}(%m: memref<?xf32>, %x: f32, %n: index) {{
    affine.for %i = 0 to %n {{ affine.store %x, %m[%i] : memref<?xf32> }}
    return
  }}''' for i in range(20)))
"""


def run(program):
    command = [sys.executable, "-c", PRELUDE + dedent(program)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


@pytest.mark.parametrize("threads", [False, True])
def test_a_crash_that_ruins_the_ir(threads):
    done = run(f"""
        context.enable_multithreading({threads})
        module = ir.Module.parse("module {{ llvm.func @f() {{ llvm.return }} }}" * 20)
        function = module.body.operations[0]
        passes = PassManager.parse("builtin.module(builtin.module(xegpu-propagate-layout))")
        for action in (lambda: passes.run(module), lambda: str(module), lambda: str(function)):
            try:
                action()
            except Exception as error:
                print(error)
        other = ir.Module.parse("module {{}} module {{}}")
        passes.run(other)
        print(len(other.body.operations))
    """)
    crash, *stale, count = done.stdout.splitlines()
    assert (done.returncode, count) == (0, "2")
    assert crash == (
        "MLIR crashed in the pass xegpu-propagate-layout (Segmentation fault); the IR is lost"
    )
    assert ["erased by a crash inside MLIR" in line for line in stale] == [True, True]


def test_a_crash_that_leaves_the_ir_whole():
    done = run("""
        from mlir.dialects.transform import interpreter

        module = ir.Module.parse(
            "func.func @f() { %m = memref.alloc() : memref<2xmemref<2xf32>> return }"
        )
        before = str(module)
        script = ir.Module.parse('''module attributes {transform.with_named_sequence} {
          transform.named_sequence @main(%root: !transform.any_op {transform.consumed}) {
            transform.apply_registered_pass "promote-buffers-to-stack" to %root
              : (!transform.any_op) -> !transform.any_op
            transform.yield } }''')
        function = module.body.operations[0]
        try:
            interpreter.apply_named_sequence(function, script.body.operations[0], script)
        except ir.MLIRError as error:
            print(error)
        assert str(module) == before
    """)
    assert done.returncode == 0
    assert "MLIR crashed in a transform (neither the scoping op" in done.stdout
    assert "the IR is valid" in done.stdout


def test_a_crash_in_python_code_is_not_hidden():
    done = run("""
        import resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        passes = PassManager()
        passes.add(lambda *_: os.abort())
        passes.run(module)
    """)
    assert done.returncode == -6
    assert "Fatal Python error: Aborted" in done.stderr


@pytest.mark.parametrize(
    "start",
    [
        "passes = PassManager(context=context); passes.add(spin); passes.run(module)",
        "patterns = RewritePatternSet(context); patterns.add('affine.for', spin); "
        "walk_and_apply_patterns(module, patterns.freeze())",
    ],
    ids=["pass", "pattern"],
)
def test_exit_while_a_daemon_thread_is_in_a_callback(start):
    done = run(f"""
        import threading, time
        from mlir.rewrite import RewritePatternSet, walk_and_apply_patterns

        inside = threading.Event()
        def spin(*_):
            inside.set()
            while True:
                time.sleep(0.001)
        def work():
            {start}
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)
        sys.slow_exit = SlowExit()
        threading.Thread(target=work, daemon=True).start()
        assert inside.wait(30)
    """)
    assert done.returncode == 0
