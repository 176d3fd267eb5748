"""Options and anchors that would crash or hang a pass are refused as the pipeline is parsed."""

import pytest

from compat.reference import breaks_mlir_opt
from mlir import ir
from mlir.dialects.transform import interpreter
from mlir.passmanager import PassManager

LOOP = """func.func @f(%m: memref<?xf32>, %x: f32, %n: index) {
  affine.for %i = 0 to %n { affine.store %x, %m[%i] : memref<?xf32> }
  affine.for %i = 0 to 16 { affine.store %x, %m[%i] : memref<?xf32> }
  return }"""
MATMUL = """func.func @f(%a: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %p = linalg.matmul ins(%a, %a : tensor<16x16xf32>, tensor<16x16xf32>)
    outs(%a : tensor<16x16xf32>) -> tensor<16x16xf32>
  return %p : tensor<16x16xf32> }"""
SUM = "func.func @f(%a: i32) -> i32 { %b = arith.addi %a, %a : i32 return %b : i32 }"
PACK = "linalg-block-pack-matmul{block-factors="

REFUSED = [
    (LOOP, "func.func(affine-loop-tile{tile-sizes=0})", "'tile-sizes' must be positive"),
    (LOOP, "func.func(affine-loop-tile{tile-sizes={0x0, 4}})", "'tile-sizes' must be positive"),
    (LOOP, "func.func(affine-loop-unroll{unroll-factor=2000000000})", "at most 1048576"),
    (MATMUL, PACK + "8,0,8}", "'block-factors' must be positive"),
    (MATMUL, PACK + "8,8,8 mnk-order=0,1}", "'mnk-order' must be a permutation"),
    ("gpu.module @m {}", "nvvm-attach-target{chip=}", "'chip' must not be empty"),
]
WORKING = [
    (LOOP, "func.func(affine-loop-tile{tile-sizes=4})", "step 4"),
    (LOOP, "func.func(affine-loop-unroll{unroll-factor=-1})", "affine.apply"),
    (MATMUL, PACK + "8,8,8 mnk-order=2,0,1 mnk-padded-multiples=0,0,0}", "linalg.pack"),
    (SUM, "func.func(convert-to-llvm{filter-dialects=arith})", "llvm.add"),
    (SUM, "convert-to-llvm", "llvm.func"),
]


@pytest.mark.parametrize(("source", "pipeline", "fault"), REFUSED, ids=[row[1] for row in REFUSED])
def test_a_refused_option(context, source, pipeline, fault):
    passes = PassManager("builtin.module")
    with pytest.raises(ValueError, match=fault):
        passes.add(pipeline)
    assert str(passes) == "builtin.module()"
    assert breaks_mlir_opt(source, f"--pass-pipeline=builtin.module({pipeline})")


def test_a_list_that_mlir_would_read_past(context):
    with pytest.raises(ValueError, match="'mnk-padded-multiples' must have three numbers"):
        PassManager().add(PACK + "8,8,8 mnk-padded-multiples=2}")


@pytest.mark.parametrize("target", ["llvm", "emitc"])
def test_a_pass_that_would_erase_its_own_root(context, target):
    with pytest.raises(ValueError, match=f"convert-to-{target}: it replaces each func.func"):
        PassManager.parse(f"builtin.module(func.func(convert-to-{target}))")


@pytest.mark.parametrize(("source", "pipeline", "made"), WORKING, ids=[row[1] for row in WORKING])
def test_a_working_option(context, source, pipeline, made):
    module = ir.Module.parse(source)
    PassManager.parse(f"builtin.module({pipeline})").run(module)
    assert made in str(module)


def test_a_pass_that_a_transform_runs(context):
    script = ir.Module.parse("""module attributes {transform.with_named_sequence} {
      transform.named_sequence @main(%f: !transform.any_op {transform.consumed}) {
        transform.apply_registered_pass "affine-loop-tile" with options = {"tile-sizes" = 0} to %f
          : (!transform.any_op) -> !transform.any_op
        transform.yield } }""")
    function = ir.Module.parse(LOOP).body.operations[0]
    with pytest.raises(ir.MLIRError, match="'tile-sizes' must be positive"):
        interpreter.apply_named_sequence(function, script.body.operations[0], script)
