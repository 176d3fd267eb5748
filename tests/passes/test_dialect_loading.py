"""A run loads only the dialects that it needs, and gives what it would with all of them."""

import re
import subprocess
from pathlib import Path

import pytest

from mlir import ir, rewrite
from mlir.dialects import index
from mlir.passmanager import PassManager

PROGRAMS = {
    "poison": """func.func @f(%x: i32) -> (i32, index) {
      %p = ub.poison : i32
      %a = arith.addi %p, %x : i32
      %one = index.constant 1
      %two = index.add %one, %one
      return %a, %two : i32, index
    }""",
    "regions": """func.func @f(%c: i1, %x: f32) -> f32 {
      %r = scf.execute_region -> f32 {
        scf.yield %x : f32
      ^unreached:
        scf.yield %x : f32
      }
      %s = scf.if %c -> f32 { scf.yield %r : f32 } else {
        %e = math.exp %r : f32
        scf.yield %e : f32
      }
      %t = func.call @g(%s) : (f32) -> f32
      return %t : f32
    }
    func.func private @g(%x: f32) -> f32 { return %x : f32 }""",
    "memory": """func.func @f(%m: memref<8xf32>, %n: index) -> index {
      %a = memref.alloca(%n) : memref<?xf32>
      affine.for %i = 0 to 8 {
        %v = affine.load %m[%i] : memref<8xf32>
        affine.store %v, %a[%i floordiv 2] : memref<?xf32>
      }
      %r = memref.rank %m : memref<8xf32>
      return %r : index
    }""",
    "tensors": """func.func @f(%t: tensor<4x4xf32>, %x: f32, %i: index)
        -> (f32, f32, vector<2xf32>) {
      %filled = linalg.fill ins(%x : f32) outs(%t : tensor<4x4xf32>) -> tensor<4x4xf32>
      %a = tensor.extract %filled[%i, %i] : tensor<4x4xf32>
      %flat = tensor.collapse_shape %t [[0, 1]] : tensor<4x4xf32> into tensor<16xf32>
      %b = tensor.extract %flat[%i] : tensor<16xf32>
      %v = vector.from_elements %a, %a : vector<2xf32>
      return %a, %b, %v : f32, f32, vector<2xf32>
    }""",
}
PIPELINES = [
    "canonicalize",
    "func.func(canonicalize{region-simplify=aggressive}, cse)",
    "inline,sccp,symbol-dce,strip-debuginfo,symbol-privatize",
    "control-flow-sink,loop-invariant-code-motion,topological-sort",
    "lower-affine,canonicalize",
    "lower-affine,convert-scf-to-cf,convert-math-to-llvm,finalize-memref-to-llvm,"
    "convert-index-to-llvm,convert-arith-to-llvm,convert-ub-to-llvm,convert-cf-to-llvm,"
    "convert-func-to-llvm,reconcile-unrealized-casts,canonicalize",
]


def bare_context():
    """One in which asking for a dialect does not load it."""
    return ir.Context(load_on_create_dialects=[])


def run(pipeline, module):
    PassManager.parse(f"builtin.module({pipeline})", module.context).run(module)
    return str(module)


def has_loaded_all(context):
    return context.is_dialect_loaded("spirv")


@pytest.mark.parametrize("program", PROGRAMS)
@pytest.mark.parametrize("pipeline", PIPELINES)
def test_few_dialects_give_what_all_do(pipeline, program):
    few, every = bare_context(), bare_context()
    every.load_all_available_dialects()
    texts = [run(pipeline, ir.Module.parse(PROGRAMS[program], each)) for each in (few, every)]
    assert texts[0] == texts[1]
    assert not has_loaded_all(few)


@pytest.mark.parametrize(
    ("source", "pipeline"),
    [
        ("", "cse,mem2reg"),
        ("", "canonicalize{top-down=false},convert-to-llvm"),
        ("", "inline{default-pipeline=cse}"),
        ("", "composite-fixed-point-pass{pipeline=cse}"),
        ("%s = shape.const_size 1", "canonicalize"),
    ],
)
def test_all_are_loaded_where_the_needs_are_not_known(source, pipeline):
    module = ir.Module.parse(source, bare_context())
    run(pipeline, module)
    assert has_loaded_all(module.context)


# The dialects whose ops a library builds only in the place of others of the same dialect.
REBUILT = {"scf": {"tensor"}, "vector": {"tensor"}, "linalg": {"sparse_tensor"}}


@pytest.mark.parametrize(
    "library",
    [
        "Affine",
        "Arith",
        "Bufferization",
        "Complex",
        "ControlFlow",
        "Func",
        "GPU",
        "Index",
        "Linalg",
        "LLVM",
        "Math",
        "MemRef",
        "SCF",
        "Tensor",
        "UB",
        "Vector",
    ],
)
def test_folding_loads_each_dialect_whose_ops_a_library_builds(library):
    dialect = "cf" if library == "ControlFlow" else library.lower()
    folder = subprocess.check_output(["llvm-config-22", "--libdir"], text=True).strip()
    archive = Path(folder, f"libMLIR{library}Dialect.a")
    symbols = subprocess.check_output(["nm", "-C", archive], text=True, stderr=subprocess.DEVNULL)
    built = {
        name.lower() for name in re.findall(r" mlir::(\w+)::\w+Op::(?:create|build)\(", symbols)
    }
    assert dialect in built

    context = ir.Context(load_on_create_dialects=[dialect])
    run("canonicalize", ir.Module.parse("", context))
    assert {name for name in built if not context.is_dialect_loaded(name)} <= REBUILT.get(
        dialect, set()
    )
    assert not has_loaded_all(context)


def copies(function, count):
    return "".join(function.replace("@f", f"@f{i}") for i in range(count))


IDLE = "func.func @f() { return }"
BRANCH = """func.func @f(%c: i1, %x: i32, %y: i32) -> i32 {
  %r = scf.if %c -> i32 { scf.yield %x : i32 } else { scf.yield %y : i32 }
  return %r : i32
}"""


@pytest.mark.parametrize("count", [2, 100])
@pytest.mark.parametrize("added", [None, "mem2reg", lambda op, _: None])
def test_a_pass_manager_sees_the_patterns_of_a_dialect_that_loads_between_runs(count, added):
    with bare_context():
        passes = PassManager.parse("builtin.module(func.func(canonicalize))")
        passes.run(ir.Module.parse(copies(IDLE, count)))
        if added:
            passes.add(added)
        before = str(passes)
        module = ir.Module.parse(copies(BRANCH, count))
        passes.run(module)
        assert str(module).count("arith.select") == count
        assert str(passes) == before


def test_a_native_pass_sees_the_patterns_of_a_dialect_that_a_python_pass_loads():
    def add_branch(op, _):
        op.regions[0].blocks[0].append(ir.Operation.parse(BRANCH))

    with bare_context():
        module, passes = ir.Module.parse(""), PassManager("builtin.module")
        passes.add(add_branch)
        passes.add("canonicalize")
        passes.run(module)
        assert "arith.select" in str(module)


def test_an_anchor_keeps_its_meaning_when_its_dialect_loads_later():
    seen = []
    with bare_context():
        passes = PassManager("builtin.module")
        passes.add(lambda op, _: seen.append(op.name), op_name="gpu.module")
        passes.add("func.func(cse)")
        passes.run(ir.Module.parse("module {}  module {}"))
        module = ir.Module.parse(
            "gpu.module @m {}  func.func @f() { %a = index.constant 1  return }"
        )
        passes.run(module)
        assert seen == ["gpu.module"]
        assert "index.constant" not in str(module)


def test_python_passes_and_walking_patterns_load_nothing():
    with bare_context() as context:
        module, passes = ir.Module.parse(""), PassManager()
        passes.add(lambda op, _: None)
        passes.run(module)
        rewrite.walk_and_apply_patterns(module, rewrite.RewritePatternSet().freeze())
        assert not context.is_dialect_loaded("arith")


def test_the_greedy_driver_loads_what_a_new_dialect_needs():
    def to_rank(op, rewriter):
        operands = list(op.operation.block.arguments)
        rank = ir.Operation.create("shape.rank", [op.result.type], operands, ip=rewriter.ip)
        rewriter.replace_op(op, rank)

    with bare_context() as context, ir.Location.unknown():
        module = ir.Module.parse("""func.func @f(%t: tensor<2xindex>) -> index {
          %s = index.sizeof
          return %s : index
        }""")
        patterns = rewrite.RewritePatternSet()
        patterns.add(index.SizeOfOp, to_rank)
        rewrite.apply_patterns_and_fold_greedily(module, patterns.freeze())
        assert "index.sizeof" not in str(module)
        assert has_loaded_all(context)
