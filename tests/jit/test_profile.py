"""Which ops a profile names, and how often they ran. Tests never measure time."""

import ctypes
import pickle

import numpy as np
import pytest

import mlir.jit
from jit_support import assert_same
from mlir import ir

TEXT = """!t = tensor<64x64xf32>
func.func @layer(%x: !t, %y: !t) -> !t {
  %product = linalg.matmul ins(%x, %x : !t, !t) outs(%y : !t) -> !t
  return %product : !t
}
func.func @chain(%x: !t) -> !t {
  %empty = tensor.empty() : !t
  %sum = linalg.add ins(%x, %x : !t, !t) outs(%empty : !t) -> !t
  %square = linalg.map ins(%sum : !t) outs(%empty : !t) (%a: f32, %out: f32) {
    %b = arith.mulf %a, %a : f32
    linalg.yield %b : f32
  }
  %negative = arith.negf %square : !t
  return %negative : !t
}
func.func private @outside()
func.func @steps(%m: memref<?xf32>, %n: memref<?xf32>, %count: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %count step %c1 {
    linalg.add ins(%m, %m : memref<?xf32>, memref<?xf32>) outs(%n : memref<?xf32>)
    func.call @outside() : () -> ()
  }
  scf.for %i = %c0 to %count step %c1 {
    %x = memref.load %n[%i] : memref<?xf32>
    memref.store %x, %m[%i] : memref<?xf32>
  }
  return
}"""
X = np.ones((64, 64), np.float32)


def compiled(outside=lambda: None, **settings):
    symbols = {"outside": ctypes.CFUNCTYPE(None)(outside)}
    return mlir.jit.compile(ir.Module.parse(TEXT, ir.Context()), symbols=symbols, **settings)


def runs_of(kernels, **options):
    return {", ".join(map(str, ops)): runs for ops, _, runs in kernels.profile(**options)}


@pytest.fixture(scope="module")
def profiled():
    return compiled(profile=True)


@pytest.fixture
def kernels(profiled):
    profiled.profile(reset=True)
    return profiled


def test_it_is_off_by_default():
    kernels = compiled()
    assert "timer" not in kernels.stages["llvm"]
    with pytest.raises(RuntimeError, match="compiled without profile=True"):
        kernels.profile()


def test_calls_add_up_until_a_reset(kernels):
    assert kernels.profile() == []
    for _ in range(3):
        assert_same(kernels.layer(X, X), X @ X + 1)
    assert runs_of(kernels, reset=True) == {"func.func at line 2": 3, "linalg.matmul at line 3": 3}
    assert kernels.profile() == []


def test_fused_ops_are_reported_together(kernels):
    assert_same(kernels.chain(X), -4 * X)
    assert runs_of(kernels) == {
        "func.func at line 6": 1,
        "linalg.add at line 8, linalg.map at line 9, arith.negf at line 13": 1,
    }


def test_loops_over_arrays_are_opened_and_those_over_elements_are_not(kernels):
    kernels.steps(X[0].copy(), X[1].copy(), 5)
    assert runs_of(kernels) == {
        "func.func at line 17": 1,
        "scf.for at line 20": 1,
        "linalg.add at line 21": 5,
        "func.call at line 22": 5,
        "scf.for at line 24": 1,
    }


def test_a_call_that_fails_counts_so_far(kernels):
    with pytest.raises(IndexError, match="memref.load at line 25"):
        kernels.steps(X[0].copy(), X[1].copy(), 65)
    assert runs_of(kernels)["linalg.add at line 21"] == 65


def test_a_call_from_inside_a_call():
    kernels = compiled(lambda: kernels.chain(X), profile=True)
    kernels.steps(X[0].copy(), X[1].copy(), 2)
    runs = runs_of(kernels)
    assert (runs["func.func at line 6"], runs["scf.for at line 24"]) == (2, 1)


def test_the_table(kernels):
    kernels.chain(X)
    profile = kernels.profile()
    assert profile[0].seconds >= profile[1].seconds > 0
    assert mlir.jit.SourceOp("linalg.add", "-", 8) in [timing.ops[0] for timing in profile]
    ops = [("a.a", "src/model.py", 3), ("a.b", "src/model.py", 3), ("c.d", None, None)]
    ops = tuple(mlir.jit.SourceOp(*op) for op in ops)
    timings = mlir.jit.Timing(ops, 0.003, 2), mlir.jit.Timing(ops[2:], 0.001, 1)
    assert str(mlir.jit.Profile(timings)).splitlines() == [
        "        ms  share    runs  ops",
        "     3.000  75.0%       2  a.a + a.b at model.py:3, c.d",
        "     1.000  25.0%       1  c.d",
    ]


def test_a_pickle_starts_a_profile_of_its_own(context):
    kernels = mlir.jit.compile(ir.Module.parse(TEXT.split("func.func private")[0]), profile=True)
    kernels.chain(X)
    loaded = pickle.loads(pickle.dumps(kernels))
    assert loaded.profile() == []
    loaded.chain(X)
    assert runs_of(loaded) == runs_of(kernels)
