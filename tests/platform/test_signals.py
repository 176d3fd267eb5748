"""The crash guard among other people's signals and handlers."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from ir_support import run_python

PRELUDE = """
import ctypes, faulthandler, os, resource, signal, threading
from mlir import ir
from mlir.passmanager import PassManager

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
ir.Context().__enter__()

def enter_mlir():
    PassManager.parse("any(cse)").run(ir.Module.parse("module {}"))

def crash_in_mlir():
    module = ir.Module.parse("llvm.func @f() { llvm.return }")
    try:
        PassManager.parse("builtin.module(xegpu-propagate-layout)").run(module)
    except ir.MLIRError as error:
        assert "Segmentation fault" in str(error)
        print("survived")

def crash_outside():
    ctypes.c_int.from_address(8).value
"""


def run(program):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
    # AddressSanitizer would turn the end of the process into an exit status.
    env = os.environ | {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":handle_segv=0"}
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("name", ["SIGABRT", "SIGSEGV", "SIGFPE", "SIGBUS", "SIGILL", "SIGTRAP"])
@pytest.mark.parametrize("send", ["os.kill(os.getpid()", "signal.pthread_kill(main"])
def test_a_signal_from_elsewhere_goes_to_its_handler(name, send):
    done = run(f"""
        main, seen = threading.get_ident(), threading.Event()
        signal.signal(signal.{name}, lambda *_: seen.set())
        ir.Context.current.enable_multithreading(False)
        module = ir.Module.parse("func.func private @f()")
        passes = PassManager.parse("builtin.module(" + ",".join(["cse"] * 2000) + ")")
        threading.Timer(0.02, lambda: {send}, signal.{name})).start()
        while not seen.is_set():
            passes.run(module)
    """)
    assert (done.returncode, done.stderr) == (0, "")


HISTORIES = [
    "enter_mlir()",
    "enter_mlir(); faulthandler.enable(); enter_mlir(); faulthandler.disable()",
    "faulthandler.enable(); enter_mlir(); faulthandler.disable(); enter_mlir()",
    "enter_mlir(); signal.signal(signal.SIGSEGV, signal.SIG_DFL)",
    "for _ in range(99): faulthandler.enable(); enter_mlir(); faulthandler.disable(); enter_mlir()",
]


@pytest.mark.parametrize("history", HISTORIES)
def test_the_guard_takes_its_own_faults_only_whatever_came_before(history):
    done = run(f"{history}\ncrash_in_mlir()\nprint(end='', flush=True)\ncrash_outside()")
    assert (done.returncode, done.stdout, done.stderr) == (-signal.SIGSEGV, "survived\n", "")


def test_faulthandler_reports_a_crash_elsewhere_once():
    done = run("enter_mlir(); faulthandler.enable(); enter_mlir(); crash_outside()")
    assert done.returncode == -signal.SIGSEGV
    assert done.stderr.count("Fatal Python error") == 1


@pytest.mark.parametrize(
    ("crash", "number"), [("crash_outside", signal.SIGSEGV), ("os.abort", signal.SIGABRT)]
)
def test_a_crash_in_a_callback_is_not_mlirs(crash, number):
    done = run(f"""
        passes = PassManager("any")
        passes.add(lambda *_: {crash}())
        passes.run(ir.Module.parse("module {{}}"))
    """)
    assert done.returncode == -number


def test_an_ignored_signal_stays_ignored():
    done = run("""
        signal.signal(signal.SIGABRT, signal.SIG_IGN)
        enter_mlir()
        os.kill(os.getpid(), signal.SIGABRT)
    """)
    assert done.returncode == 0


@pytest.mark.parametrize("spoil", ["os.close(2)", "os.dup2(os.open('/dev/full', os.O_WRONLY), 2)"])
def test_a_broken_standard_error_is_harmless(spoil):
    output = run_python(
        f"""
        import os
        from mlir import ir
        from mlir.passmanager import PassManager

        {spoil}
        with ir.Context():
            module = ir.Module.parse("func.func private @f()")
            module.dump()
            module.operation.location.emit_error("unheard")
            passes = PassManager.parse("any(cse)")
            passes.enable_timing()
            passes.enable_ir_printing()
            passes.run(module)
            del passes
        print("done")
    """,
        "-u",
    )  # Python's own exit fails if a buffer of sys.stderr cannot be flushed.
    assert output == "done\n"
