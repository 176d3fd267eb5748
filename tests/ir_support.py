"""Small pieces of IR that the tests of the core share."""

import subprocess
import sys
import textwrap

import pytest

from mlir import ir

SAMPLE = """
func.func @f(%a: i32, %b: i32) -> i32 {
  %unused = arith.constant 41 : i32
  %sum = arith.addi %a, %b : i32
  %product = arith.muli %sum, %b : i32
  return %product : i32
}
"""


def entry(module):
    return module.body.operations[0].regions[0].blocks[0]


def flat(count):
    """A module of ops named t.op0, t.op1, ..."""
    return ir.Module.parse("\n".join(f'"t.op{i}"() : () -> ()' for i in range(count)))


def names(ops):
    return [op.operation.name for op in ops]


def i32():
    return ir.Type.parse("i32")


def stale(destroyer=""):
    return pytest.raises(RuntimeError, match=f"has been invalidated: .* was erased by {destroyer}")


def run_python(program, *options, timeout=120):
    """Runs a program in a new interpreter, which must exit cleanly and quietly."""
    done = subprocess.run(
        [sys.executable, *options, "-c", textwrap.dedent(program)],
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout
