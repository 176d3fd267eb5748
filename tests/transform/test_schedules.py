"""Schedules built in Python and applied to a payload."""

import subprocess
import sys
from pathlib import Path

import pytest

from mlir import ir
from mlir.dialects import transform
from mlir.dialects.transform import bufferization, debug, loop, structured
from mlir.passmanager import register_pass

pytestmark = pytest.mark.usefixtures("context")

PAYLOAD = """
func.func @f(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = linalg.matmul ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>)
                     outs(%a : tensor<8x8xf32>) -> tensor<8x8xf32>
  %1 = linalg.exp ins(%0 : tensor<8x8xf32>) outs(%a : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}"""


def apply(script):
    """Calls `script` with a function that matches ops by name, and applies what it builds."""
    module = ir.Module.parse("module attributes {transform.with_named_sequence} {}")
    with ir.InsertionPoint(module.body):
        main = transform.named_sequence("__transform_main", [transform.any_op_t()], [])
    with ir.InsertionPoint(main.body):
        script(lambda name: structured.MatchOp.match_op_names(main.bodyTarget, name))
        transform.yield_()
    payload = main.apply(ir.Module.parse(PAYLOAD))
    payload.operation.verify()
    return str(payload)


def test_tile_and_unroll():
    def script(match):
        tiled = structured.TileUsingForOp(match("linalg.matmul"), sizes=[2, 0, 4])
        loop.LoopUnrollOp(tiled.loops[1], factor=2)

    text = apply(script)
    assert text.count("scf.for") == 1
    assert text.count("tensor<2x4xf32>, tensor<4x8xf32>") == 2


def test_fuse_into_a_forall():
    def script(match):
        tiled = structured.TileUsingForallOp(match("linalg.exp"), num_threads=[4])
        structured.FuseIntoContainingOp(match("linalg.matmul"), tiled.forall_op)

    inside = apply(script).partition("scf.forall ")[2]
    assert "linalg.matmul" in inside
    assert "linalg.exp ins" in inside


def test_a_size_from_a_parameter():
    def script(match):
        i64 = ir.IntegerType.get_signless(64)
        size = transform.ParamConstantOp(transform.ParamType.get(i64), ir.IntegerAttr.get(i64, 2))
        structured.FuseOp(match("linalg.exp"), tile_sizes=[size, 4])

    assert "tensor<2x8xf32>, tensor<8x4xf32>" in apply(script)


def test_bufferize_and_run_a_pass():
    def script(match):
        function = bufferization.OneShotBufferizeOp(match("func.func"))
        transform.apply_registered_pass(transform.any_op_t(), function, "convert-linalg-to-loops")

    text = apply(script)
    assert "memref.load" in text
    assert "linalg." not in text


def test_remarks_reach_the_handlers(context):
    messages = []
    with context.attach_diagnostic_handler(lambda each: messages.append(each.message) or True):
        apply(lambda match: debug.emit_remark_at(match("linalg.exp"), "found"))
    assert messages == ["found"]


def test_a_failed_transform_raises_with_its_diagnostics():
    with pytest.raises(ir.MLIRError, match="too many tiles provided"):
        apply(lambda match: structured.TileUsingForOp(match("linalg.exp"), sizes=[2, 2, 2]))


def test_the_example():
    example = Path(__file__).parents[2] / "examples" / "tile_and_vectorize.py"
    output = subprocess.run([sys.executable, example], check=True, capture_output=True, text=True)
    assert output.stdout.count("scf.for") == 3
    assert "vector<4x8xf32>, vector<8x16xf32> into vector<4x16xf32>" in output.stdout
    assert output.stdout.endswith("The result matches NumPy.\n")


def test_a_callbacks_own_mlir_error_reaches_the_caller_as_it_is(context):
    @register_pass("test-raise-own-error", replace=True)
    def refuse(op, pass_):
        raise ir.MLIRError.at(op.location, "not in my language")

    schedule = ir.Module.parse("module attributes {transform.with_named_sequence} {}")
    with ir.InsertionPoint(schedule.body):
        main = transform.NamedSequenceOp("__transform_main", [transform.any_op_t()], [])
    with ir.InsertionPoint(main.body):
        transform.apply_registered_pass(
            main.bodyTarget.type, main.bodyTarget, "test-raise-own-error"
        )
        transform.YieldOp()
    with pytest.raises(ir.MLIRError) as caught:
        main.apply(ir.Module.create())
    assert (caught.type, caught.traceback[-1].name) == (ir.MLIRError, "refuse")
