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
NEST = """func.func @f(%m: memref<?xf32>, %x: f32, %n: index) {
  affine.for %i = 0 to %n { affine.for %j = 0 to 4 { affine.store %x, %m[%i] : memref<?xf32> } }
  return }"""
MATMUL = """func.func @f(%a: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %p = linalg.matmul ins(%a, %a : tensor<16x16xf32>, tensor<16x16xf32>)
    outs(%a : tensor<16x16xf32>) -> tensor<16x16xf32>
  return %p : tensor<16x16xf32> }"""
SUM = "func.func @f(%a: i32) -> i32 { %b = arith.addi %a, %a : i32 return %b : i32 }"
INDEX = "func.func @f() -> index { %c = index.constant 3 return %c : index }"
SPARSE = "tensor<8xf32, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>"
DENSE = "tensor<8xf32>"
ITERATORS = "sparsifier{sparse-emit-strategy=sparse-iterator}"
TO_GPU = "func.func(convert-affine-for-to-gpu{{gpu-block-dims={} gpu-thread-dims={}}})".format
PACK = "linalg-block-pack-matmul{block-factors="


def addition(left, right):
    return f"""func.func @f(%a: {left}, %b: {right}, %c: {DENSE}) -> {DENSE} {{
      %r = linalg.add ins(%a, %b : {left}, {right}) outs(%c : {DENSE}) -> {DENSE}
      return %r : {DENSE} }}"""


REFUSED = [
    (LOOP, "func.func(affine-loop-tile{tile-sizes=0})", "'tile-sizes' must be positive"),
    (LOOP, "func.func(affine-loop-tile{tile-sizes={0x0, 4}})", "'tile-sizes' must be positive"),
    (LOOP, "func.func(affine-loop-unroll{unroll-factor=2000000000})", "at most 1048576"),
    (NEST, "func.func(affine-loop-unroll-jam{unroll-jam-factor=2000000000})", "at most 1048576"),
    (
        addition(SPARSE, DENSE).replace("linalg.add", "linalg.mul"),
        "sparsifier{vl=2000000000}",
        "'vl' must be at most",
    ),
    (MATMUL, PACK + "8,0,8}", "'block-factors' must be positive"),
    (MATMUL, PACK + "8,8,8 mnk-order=0,1}", "'mnk-order' must be a permutation"),
    ("gpu.module @m {}", "nvvm-attach-target{chip=}", "'chip' must not be empty"),
    (LOOP, "func.func(affine-loop-unroll{unroll-num-reps=30})", "'unroll-num-reps' .* at most 10 "),
    (INDEX, "convert-index-to-llvm{index-bitwidth=128}", "'index-bitwidth' must be at most 64"),
    (INDEX, "gpu-lower-to-nvvm-pipeline{index-bitwidth=128}", "'index-bitwidth' must be at most"),
    ("gpu.module @m {}", "sparsifier{gpu-triple=nvptx64-nvidia-cuda}", "needs a 'gpu-chip'"),
    (addition(SPARSE, SPARSE), "sparsifier{sparse-emit-strategy=debug-interface}", "makes nothing"),
]
UNFIT = [
    (LOOP, TO_GPU(0, 4), "'gpu-block-dims' and 'gpu-thread-dims' must add up to 1"),
    (LOOP, TO_GPU(4, 0), "'gpu-block-dims' and 'gpu-thread-dims' must add up to 1"),
    (addition(SPARSE, DENSE), ITERATORS, "reads a dense tensor, which 'sparse-emit-strategy="),
]
WORKING = [
    (LOOP, "func.func(affine-loop-tile{tile-sizes=4})", "step 4"),
    (LOOP, "func.func(affine-loop-unroll{unroll-factor=-1})", "affine.apply"),
    (MATMUL, PACK + "8,8,8 mnk-order=2,0,1 mnk-padded-multiples=0,0,0}", "linalg.pack"),
    (SUM, "func.func(convert-to-llvm{filter-dialects=arith})", "llvm.add"),
    (SUM, "convert-to-llvm", "llvm.func"),
    (LOOP, "func.func(affine-loop-unroll{unroll-num-reps=2})", "step 16"),
    (LOOP, "func.func(affine-loop-unroll{unroll-num-reps=99 unroll-factor=-1})", "affine.apply"),
    (INDEX, "convert-index-to-llvm{index-bitwidth=64}", "llvm.mlir.constant(3 : i64)"),
    (LOOP.replace("affine.store", "memref.store"), TO_GPU(0, 1), "gpu.launch"),
    (addition(SPARSE, SPARSE), ITERATORS, "llvm.fadd"),
]


@pytest.mark.parametrize(("source", "pipeline", "fault"), REFUSED, ids=[row[1] for row in REFUSED])
def test_a_refused_option(context, source, pipeline, fault):
    passes = PassManager("builtin.module")
    with pytest.raises(ValueError, match=fault):
        passes.add(pipeline)
    assert str(passes) == "builtin.module()"
    assert breaks_mlir_opt(source, f"--pass-pipeline=builtin.module({pipeline})")


@pytest.mark.parametrize(("source", "pipeline", "fault"), UNFIT, ids=[row[1] for row in UNFIT])
def test_an_option_that_does_not_fit_the_ir(context, source, pipeline, fault):
    module = ir.Module.parse(source)
    with pytest.raises(ir.MLIRError, match=fault):
        PassManager.parse(f"builtin.module({pipeline})").run(module)
    assert module.operation.verify()
    assert breaks_mlir_opt(source, f"--pass-pipeline=builtin.module({pipeline})")


def test_a_list_that_mlir_would_read_past(context):
    with pytest.raises(ValueError, match="'mnk-padded-multiples' must have three numbers"):
        PassManager().add(PACK + "8,8,8 mnk-padded-multiples=2}")


@pytest.mark.parametrize("target", ["llvm", "emitc"])
def test_a_pass_that_would_erase_its_own_root(context, target):
    with pytest.raises(ValueError, match=f"convert-to-{target}: it replaces each func.func"):
        PassManager.parse(f"builtin.module(func.func(convert-to-{target}))")
    pipeline = f"--pass-pipeline=builtin.module(func.func(convert-to-{target}))"
    assert breaks_mlir_opt(SUM, pipeline)


@pytest.mark.parametrize(("source", "pipeline", "made"), WORKING, ids=[row[1] for row in WORKING])
def test_a_working_option(context, source, pipeline, made):
    module = ir.Module.parse(source)
    PassManager.parse(f"builtin.module({pipeline})").run(module)
    assert made in str(module)


@pytest.mark.parametrize(
    ("name", "option"),
    [("affine-loop-tile", "tile-sizes"), ("convert-affine-for-to-gpu", "gpu-block-dims")],
)
def test_a_pass_that_a_transform_runs(context, name, option):
    more = ', "gpu-thread-dims" = 2' * ("gpu" in name)
    script = ir.Module.parse(f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @main(%f: !transform.any_op {{transform.consumed}}) {{
        transform.apply_registered_pass "{name}" with options = {{"{option}" = 0{more}}} to %f
          : (!transform.any_op) -> !transform.any_op
        transform.yield }} }}""")
    function = ir.Module.parse(LOOP).body.operations[0]
    with pytest.raises(ir.MLIRError, match=f"'{option}' .*must"):
        interpreter.apply_named_sequence(function, script.body.operations[0], script)
