"""Keel leaves the symbols and signals of the process to the other libraries in it."""

import subprocess
import sys
from pathlib import Path

import mlir._mlir_libs

LIBRARIES = Path(mlir._mlir_libs.__file__).parent
(EXTENSION,) = LIBRARIES.glob("_mlir.*.so")

USE_EVERYTHING = """
import pathlib, sys
import mlir.jit
from mlir import ir
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager

libraries, folder = map(pathlib.Path, sys.argv[1:3])
with ir.Context() as context:
    mlir.jit.compile(ir.Module.parse("func.func @f() { return }")).f()
    module = ir.Module.parse("llvm.func @f() { llvm.return }")
    engine = ExecutionEngine(module, shared_libs=list(libraries.glob("libmlir_*.so")))
    engine.dump_to_object_file(folder / "f.o")
    context.enable_multithreading(False)
    passes = PassManager.parse(f"builtin.module(snapshot-op-locations{{filename={folder}/f.mlir}})")
    passes.enable_ir_printing(tree_printing_dir_path=str(folder / "tree"))
    passes.run(module.operation)
"""


def run(script, *arguments, **options):
    command = [sys.executable, "-c", script, LIBRARIES, *arguments]
    return subprocess.check_output(command, text=True, **options)


def symbols(library, *options):
    command = ["nm", "--defined-only", "--format=just-symbols", *options, library]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [line.partition("@")[0] for line in lines]


def test_no_symbol_becomes_global(tmp_path):
    libraries = [EXTENSION, *LIBRARIES.glob("libmlir_*.so"), *LIBRARIES.glob("libkeel_*.so")]
    exported = [name for library in libraries for name in symbols(library, "-D")]
    assert "_ZN4llvm5APInt12initSlowCaseEmb" in exported
    script = f"""
import ctypes, sys, numpy
names = sys.stdin.read().split()
visible = lambda: {{name for name in names if hasattr(ctypes.CDLL(None), name)}}
before = visible()
{USE_EVERYTHING}
print(sorted(name for name in visible() - before if "llvm" in name or "mlir" in name))"""
    assert run(script, tmp_path, input=" ".join(exported)) == "[]\n"


def test_the_extension_exports_no_name_that_another_llvm_has():
    ours = "mlir", "keel"  # The C API, and what plug-ins call
    assert [name for name in symbols(EXTENSION, "-D") if not name.startswith(ours)] == [
        "PyInit__mlir"
    ]


def test_signal_handlers_stay_the_users(tmp_path):
    # The crash guard watches the fatal signals, and passes on those that are not its own.
    script = f"""
import ctypes, signal
def handlers():
    action, found = (ctypes.c_size_t * 64)(), {{}}
    for number in signal.valid_signals():
        ctypes.CDLL(None).sigaction(number, None, action)
        found[number] = action[0]
    return found
before = handlers()
{USE_EVERYTHING}
print(*(number.name for number, handler in handlers().items() if handler != before[number]))"""
    fatal = {"SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGSEGV", "SIGTRAP"}
    assert set(run(script, tmp_path).split()) <= fatal


def test_nothing_can_reach_llvms_signal_handlers():
    """The linker keeps only what is used, so this covers the calls that no test makes."""
    linked = "\n".join(symbols(EXTENSION))
    assert "DontRemoveFileOnSignal" in linked
    assert "RegisterHandlers" not in linked
    assert "CrashRecoverySignalHandler" not in linked
