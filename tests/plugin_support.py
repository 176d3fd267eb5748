"""Builds plug-ins, and runs tests of them in new interpreters: one cannot be unloaded."""

import functools
import inspect
import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "plugin"
PROBE = ROOT / "tests" / "plugins" / "probe"

PRELUDE = """
import os, pickle, sys
from pytest import raises, warns
from mlir import ir, plugins
from mlir.passmanager import PassManager

def run(module, passes):
    PassManager.parse(f"builtin.module({passes})", module.context).run(module.operation)
"""

# Two plug-ins and a dialect of Python classes in one module, from text to machine code.
TOGETHER = """
import mlir.jit
from mlir import ir
from mlir.dialects import arith, ext
from mlir.passmanager import PassManager
import mlir_modular
from keel_tests.probe import probe

class Calc(ext.Dialect, name="calc"):
    pass

class Double(Calc.Operation, name="double", traits=[ext.Pure], assembly_format="$x attr-dict"):
    x: ext.Operand[ir.IntegerType[64]]
    out: ext.Result[ir.IntegerType[64]]

with ir.Context(), ir.Location.unknown():
    Calc.load()
    module = ir.Module.parse('''
        func.func @f(%x: i64) -> i64 {
          %flipped = probe.flip %x
          %same = probe.flip %flipped
          %twice = calc.double %same
          %a = modular.reduce %twice : !modular.int<7>
          %b = modular.constant <5 : <7>>
          %square = modular.mul %b, %b : !modular.int<7>
          %sum = modular.add %a, %square : !modular.int<7>
          %y = modular.lift balanced %sum : !modular.int<7>
          return %y : i64
        ^unreachable:
          return %x : i64
        }''')
    entry, unreachable = module.body.operations[0].body.blocks
    flip, _, double, reduce, *_ = entry.operations
    assert type(flip) is probe.FlipOp and type(reduce) is mlir_modular.modular.ReduceOp
    pipeline = "builtin.module(probe{do=delete},probe{do=wait},canonicalize,lower-modular)"
    PassManager.parse(pipeline).run(module.operation)
    for use in (lambda: len(unreachable.operations), lambda: flip.input, lambda: reduce.input):
        try:
            use()
        except RuntimeError:
            continue
        raise AssertionError("a handle has outlived its IR")
    with ir.InsertionPoint(double):
        double.out.replace_all_uses_with(arith.addi(double.x, double.x))
    double.erase()
f = mlir.jit.compile(module).f
assert [f(x) for x in range(-9, 9)] == [(2 * x + 25 + 3) % 7 - 3 for x in range(-9, 9)]
print("together")
"""


def build_environment(folder):
    """For ccache, where there is one. A sanitizer's run-time library is for Python alone."""
    environment = {key: value for key, value in os.environ.items() if key != "LD_PRELOAD"}
    caching = {"CCACHE_BASEDIR": str(folder), "CCACHE_NOHASHDIR": "1"}
    return environment | caching | {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache"}


def cmake(source, folder, *options, target="all"):
    """Configures and builds. Returns the outcome of the step that failed, or of the last."""
    from mlir import plugins

    configure = ["cmake", "-GNinja", "-S", source, "-B", folder, *options]
    configure += [f"-DKeel_DIR={plugins.get_cmake_dir()}", f"-DPython_EXECUTABLE={sys.executable}"]
    for command in configure, ["cmake", "--build", folder, "--target", target]:
        done = subprocess.run(
            command,
            env=build_environment(folder),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode:
            break
    return done


def in_new_interpreter(test):
    """Runs the body of a test after PRELUDE, where the plug-ins can be imported."""
    body = textwrap.dedent(inspect.getsource(test).partition("):\n")[2])

    @functools.wraps(test)
    def launch(python):
        python(PRELUDE + body)

    return launch
