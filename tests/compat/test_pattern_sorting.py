"""The greedy driver sorts an op's patterns when it meets the op, and tries them in MLIR's order."""

from pathlib import Path

import pytest

from compat.reference import mlir_opt
from mlir import ir
from mlir.passmanager import PassManager

SAMPLES = {path.stem: path.read_text() for path in Path(__file__).with_name("samples").iterdir()}
# Each op here has patterns of several benefits, and new kinds of op appear along the way.
SAMPLES["chains"] = """func.func @f(%c: i1, %x: i32, %y: i32) -> (i32, i32, i1) {
  %one = arith.constant 1 : i32
  %true = arith.constant true
  %false = arith.constant false
  %a = arith.addi %x, %one : i32
  %b = arith.subi %one, %a : i32
  %d = arith.addi %b, %one : i32
  %not = arith.xori %c, %true : i1
  %r:2 = scf.if %not -> (i32, i1) { scf.yield %d, %false : i32, i1 }
                             else { scf.yield %y, %true : i32, i1 }
  return %d, %r#0, %r#1 : i32, i32, i1
}"""


@pytest.mark.parametrize("name", sorted(SAMPLES))
@pytest.mark.parametrize("loads_all", [False, True])
def test_canonicalize_gives_what_mlir_opt_does(loose_context, name, loads_all):
    if loads_all:
        loose_context.load_all_available_dialects()
    module = ir.Module.parse(SAMPLES[name])
    PassManager.parse("builtin.module(canonicalize)").run(module)
    assert str(module).strip() == mlir_opt(SAMPLES[name], "--canonicalize").stdout.decode().strip()
