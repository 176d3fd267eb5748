"""Patterns and passes that edit at random end in valid IR or in an exception, never in a crash."""

import contextlib
import os
import random

import pytest

from mlir import ir
from mlir.dialects import arith
from mlir.passmanager import PassManager
from mlir.rewrite import (
    RewritePatternSet,
    apply_patterns_and_fold_greedily,
    walk_and_apply_patterns,
)

ROUNDS = int(os.environ.get("KEEL_PATTERN_ROUNDS", "300"))
REFUSALS = (ValueError, RuntimeError, IndexError, ir.MLIRError)

SOURCE = """
func.func @loop(%a: i32, %n: index, %p: i1) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %sum = scf.for %i = %zero to %n step %one iter_args(%x = %a) -> i32 {
    %y = arith.addi %x, %a : i32
    %z = scf.if %p -> i32 { %m = arith.muli %y, %y : i32
                            scf.yield %m : i32 } else { scf.yield %y : i32 }
    scf.yield %z : i32
  }
  return %sum : i32
}
func.func @branch(%a: i32, %p: i1) -> i32 {
  %b = arith.addi %a, %a : i32
  cf.cond_br %p, ^left, ^end(%b : i32)
^left:
  %c = arith.muli %b, %a : i32
  cf.br ^end(%c : i32)
^end(%d: i32):
  %e = arith.addi %d, %b : i32
  return %e : i32
}
"""
ROOTS = ["arith.addi", "arith.muli", "scf.for", "scf.yield", "cf.br", "func.func"]


class Vandal:
    """Makes a limited number of edits, each to any op of the module."""

    def __init__(self, seed, module):
        self.random, self.module, self.kept = random.Random(seed), module, []
        self.budget = self.random.randint(1, 6)

    def __call__(self, root, rewriter):
        while self.budget and self.random.random() < 0.5:
            self.budget -= 1
            with contextlib.suppress(*REFUSALS):
                self.edit(root, rewriter)
            if self.random.random() < 0.5:
                return None
        return True

    def edit(self, root, rewriter):
        ops, pick = [], self.random.choice
        self.module.operation.walk(lambda op: ops.append(op) or ir.WalkResult.ADVANCE)
        op, other = pick([root.operation, pick(ops)]), pick(ops)
        value = pick([value for each in ops for value in [*each.results, *each.operands]])
        edits = [
            lambda: op.erase(),
            lambda: op.move_before(other),
            lambda: op.move_after(other),
            lambda: self.kept.append(op.detach_from_parent()),
            lambda: op.clone(ip=ir.InsertionPoint(other)),
            lambda: op.operands.__setitem__(0, value),
            lambda: op.results[0].replace_all_uses_with(value),
            lambda: op.regions[0].blocks.append(),
            lambda: op.regions[0].blocks[-1].append_to(other.regions[0]),
            lambda: op.regions[0].blocks[0].add_argument(value.type, op.location),
            lambda: op.successors.__setitem__(0, other.block),
            lambda: self.kept.append(arith.AddIOp(value, value)),
            lambda: PassManager.parse("any(canonicalize)").run(op),
        ]
        if hasattr(rewriter, "replace_op"):
            edits += [
                lambda: rewriter.replace_op(op, [value]),
                lambda: rewriter.replace_op(op, other),
                lambda: rewriter.replace_op(root, arith.XOrIOp(value, value, ip=rewriter.ip)),
            ]
        pick(edits)()


def as_patterns(drive):
    def run(module, vandal):
        patterns = RewritePatternSet()
        for root in ROOTS:
            patterns.add(root, vandal)
        drive(module, patterns.freeze())

    return run


def as_pass(module, vandal):
    passes = PassManager("builtin.module")
    passes.add(vandal, op_name="func.func")
    passes.add("func.func(canonicalize)")
    passes.add(vandal)
    passes.run(module)


def walk_and_verify(module, patterns):
    walk_and_apply_patterns(module, patterns)
    module.operation.verify()


@pytest.mark.parametrize(
    "run",
    [as_patterns(apply_patterns_and_fold_greedily), as_patterns(walk_and_verify), as_pass],
    ids=["greedy", "walk", "pass"],
)
def test_random_edits(context, run):
    outcomes = set()
    for seed in range(ROUNDS):
        module = ir.Module.parse(SOURCE)
        try:
            run(module, Vandal(seed, module))
        except REFUSALS as error:
            assert "crash" not in str(error), seed
            outcomes.add("refused")
        else:
            assert module.operation.verify(), seed
            outcomes.add("valid")
        assert "module" in str(module)
    assert outcomes == {"refused", "valid"}
