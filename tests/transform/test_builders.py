"""The IR that each hand-written builder makes."""

import importlib
import inspect
import re

import numpy as np
import pytest

from mlir import ir
from mlir.dialects import transform

pytestmark = pytest.mark.usefixtures("context")

EXTENSIONS = "bufferization debug gpu loop memref pdl smt structured tensor tune xegpu".split()  # noqa: SIM905


def evaluate(call):
    """Evaluates `call` in a sequence, where the handle `h` and the parameter `p` are ops."""
    names = {
        name: importlib.import_module(f"mlir.dialects.transform.{name}") for name in EXTENSIONS
    }
    names |= {"transform": transform, "np": np}
    names |= {"ir": ir, "ANY": transform.any_op_t(), "FOR": transform.OperationType.get("scf.for")}
    with ir.InsertionPoint(ir.Module.create().body):
        block = transform.NamedSequenceOp("main", [names["ANY"]], []).body
    with ir.InsertionPoint(block):
        names["h"] = transform.CastOp(transform.OperationType.get("a.b"), block.arguments[0])
        names["p"] = transform.ParamConstantOp(transform.AnyParamType.get(), ir.UnitAttr.get())
        try:
            eval(call, names)
        except Exception:
            assert len(block.operations) == 2
            raise
    _, _, op = block.operations
    text = op.get_asm(print_generic_op_form=True, use_local_scope=True)
    return re.sub(r"\s+", " ", re.sub(r"!?transform\.", "", text)).replace(str(-(2**63)), "?")


# A call, then parts of the op's generic form.
CASES = """
transform.cast(FOR, h) | (op<"a.b">) -> op<"scf.for">
transform.apply_patterns(h, True, 3) | apply_cse | max_iterations = 3 | ({ ^bb0: })
transform.apply_registered_pass(ANY, h, "cse", options={"a": [1, p], "b": True, "c": p}) | a = [1, #param_operand<index = 0 | b = true, c = #param_operand<index = 1
transform.foreach([ANY], [h, p]) | : op<"a.b">, % | : any_param): }) | -> any_op
transform.get_parent_op(FOR, h, op_name="scf.for") | nth_parent = 1 | op_name = "scf.for"
transform.replicate(h, [h, p]) | -> (op<"a.b">, any_param)
transform.sequence(transform.FailurePropagationMode.Suppress, [], h, p) | mode = 2 | array<i32: 1, 1> | : any_param): })
transform.sequence(transform.FailurePropagationMode.Propagate, [], ANY, [FOR]) | array<i32: 0, 0> | : op<"scf.for">): })
transform.named_sequence("s", [FOR], [ANY], sym_visibility="private") | (op<"scf.for">) -> any_op | "private"
transform.yield_(h) | (op<"a.b">) -> ()
structured.BufferizeToAllocationOp(h, memory_space=3) | memory_space = 3 : i64 | (any_value, any_op)
structured.BufferizeToAllocationOp(h, memory_space="#gpu.address_space<global>") | <global>
structured.DecomposeOp(h) | structured.decompose | -> any_op
structured.GeneralizeOp(h) | structured.generalize | -> any_op
structured.ScalarizeOp(h) | structured.scalarize | -> any_op
structured.FuseIntoContainingOp(ANY, FOR, h, h) | -> (any_op, op<"scf.for">)
structured.FuseOp(h, tile_sizes=[0, 2, p], tile_interchange=[1, 0]) | sizes = array<i64: 0, 2, ?> | interchange = array<i64: 1, 0> | -> (op<"a.b">, any_op, any_op)
structured.FuseOp(FOR, h, tile_sizes=[2, 3], use_forall=True) | -> (op<"a.b">, op<"scf.for">)
structured.InterchangeOp(h, iterator_interchange=ir.Attribute.parse("[1, 0]")) | array<i64: 1, 0>
structured.MapCopyToThreadsOp(h, total_num_threads=2, desired_bit_alignment=8) | alignment = 8 | threads = 2
structured.MatchOp.match_op_names(FOR, h, "scf.for") | ops = ["scf.for"] | -> op<"scf.for">
structured.MultiTileSizesOp(ANY, h, dimension=1, target_size=4) | dimension = 1 | target_size = 4
structured.PadOp(h, pad_to_multiple_of=[2, p], transpose_paddings=[[1, 0]]) | of = array<i64: 2, ?> | [[1, 0]]
structured.SplitOp(h, 1, 4) | dimension = 1 | static_chunk_sizes = 4
structured.SplitOp(h, 1, p.results) | static_chunk_sizes = ? | (op<"a.b">, any_param)
structured.SplitOp(h, 1, p) | static_chunk_sizes = ? | (op<"a.b">, any_param)
structured.TileUsingForOp(h, sizes=[0, [2], p]) | false, true, false | array<i64: 0, 2, ?> | -> (op<"a.b">, any_op, any_op)
structured.TileUsingForOp([FOR, ANY], h, sizes=[2, 3]) | -> (op<"a.b">, op<"scf.for">, any_op)
structured.TileUsingForallOp(h, tile_sizes=p) | array<i32: 1, 0, 0, 0, 1>
structured.TileUsingForallOp(FOR, ANY, h, num_threads=[2, p], mapping=[ir.Attribute.parse("#gpu.thread<x>")]) | [#gpu.thread<x>] | threads = array<i64: 2, ?>
structured.VectorizeChildrenAndApplyPatternsOp(h, vectorize_padding=True) | <{vectorize_padding}>
structured.VectorizeOp(h, [1, [p]]) | array<i1: false, true> | array<i64: 1, ?>
structured.VectorizeOp(h, static_vector_sizes=[2], scalable_sizes=[True]) | array<i1: true> | array<i64: 2>
bufferization.EmptyTensorToAllocTensorOp(h) | -> op<"bufferization.alloc_tensor">
bufferization.OneShotBufferizeOp(FOR, h, allow_unknown_ops=True) | allow_unknown_ops = true | -> op<"scf.for">
debug.emit_param_as_remark(p, anchor=h, message="m") | message = "m" | (any_param, op<"a.b">)
gpu.MapForallToBlocks(h, grid_dims=[1, 2], generate_gpu_launch=True) | generate_gpu_launch, grid_dims = array<i64: 1, 2>
gpu.MapNestedForallToThreads(h, block_dims=[4], warp_size=64) | warp_size = 64 | -> op<"a.b">
loop.LoopOutlineOp(ANY, FOR, h, func_name="f") | func_name = "f" | -> (any_op, op<"scf.for">)
loop.LoopPeelOp(ANY, FOR, h, peel_front=True) | divisible = false, peel_front = true
loop.LoopPipelineOp(ANY, h, read_latency=3) | iteration_interval = 1 | read_latency = 3
memref.MemRefAllocaToGlobalOp(h) | -> (any_op, any_op)
memref.MemRefMultiBufferOp(FOR, h, 3, skip_analysis=True) | factor = 3 : i64, skip_analysis
pdl.PDLMatchOp(ANY, h, "pattern") | pattern_name = @pattern
pdl.WithPDLPatternsOp(FOR) | "() ({ | : op<"scf.for">): })
smt.constrain_params([], [p], [ir.Type.parse("!smt.int")]) | : !smt.int): }) : (any_param)
tensor.MakeLoopIndependentOp(h, 2) | num_loops = 2 | -> any_op
tune.knob(p.result.type, "k", [0, True, 1.5, "s"], selected=0) | [0, true, 1.500000e+00, "s"] | selected = 0 : i64
tune.alternatives([], "k", 2, selected_region=0) | attr = 0 : i32 | ({ ^bb0: }, { ^bb0: })
tune.alternatives([], "k", 2, selected_region=np.int64(1)) | attr = 1 : i32
tune.alternatives([ANY], "k", 1, selected_region=p) | (any_param) -> any_op
xegpu.get_desc_op(h) | -> any_op
xegpu.set_desc_layout(h, [1, p], [2], slice_dims=[0]) | sg_layout = array<i64: 1, ?> | slice_dims = array<i64: 0>
xegpu.set_op_layout_attr(h, [1], [2], inst_data=[p], index=1, result=True) | index = 1 | result, | inst_data = array<i64: ?>
xegpu.set_gpu_launch_threads(h, [1, p, 2]) | array<i64: 1, ?, 2>
xegpu.insert_prefetch(h, nb_prefetch=3) | static_nb_prefetch = 3
xegpu.convert_layout(h, [1], [2], [3], [4]) | input_sg_data = array<i64: 2> | target_sg_layout = array<i64: 3>
"""  # noqa: E501


@pytest.mark.parametrize("case", CASES.strip().splitlines(), ids=lambda case: case.split("(")[0])
def test_builder(case):
    call, *parts = case.split(" | ")
    text = evaluate(call)
    for part in parts:
        assert part in text


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ("structured.FuseIntoContainingOp(ANY, h, h, h)", TypeError, "2 result type"),
        ("structured.TileUsingForOp(h, sizes=[[2, 2]])", ValueError, "list of one"),
        ("structured.TileUsingForOp(h, sizes=[2.5])", TypeError, "float"),
        ("structured.FuseOp(h, tile_sizes=[[2]])", TypeError, "cannot be scalable"),
        ("structured.VectorizeOp(h, static_vector_sizes=[2])", TypeError, "together"),
        ("memref.MemRefMultiBufferOp(h)", TypeError, "2 more argument"),
        ("transform.apply_registered_pass(ANY, h, 'cse', options={'a': {}})", TypeError, "dict"),
        ("smt.constrain_params([], [p], [])", ValueError, "1 params and 0 arg_types"),
        ("smt.constrain_params([], [p], ['int'])", TypeError, "Type"),
    ],
)
def test_a_bad_call_builds_nothing(call, error, message):
    with pytest.raises(error, match=message):
        evaluate(call)


def test_functions_have_the_signatures_of_their_classes():
    assert list(inspect.signature(transform.cast).parameters) == [
        "result_type",
        "target",
        "loc",
        "ip",
    ]


def test_parsed_ops_have_the_conveniences():
    module = ir.Module.parse("""
        transform.sequence failures(propagate) {
        ^bb0(%root: !transform.any_op, %extra: !transform.any_value):
        }""")
    (sequence,) = module.body
    assert sequence.bodyTarget.type == transform.any_op_t()
    assert [extra.type for extra in sequence.bodyExtraArgs] == [transform.AnyValueType.get()]


def test_types():
    i32 = ir.IntegerType.get_signless(32)
    for made, text in [
        (transform.AnyOpType.get(), "any_op"),
        (transform.AnyParamType.get(), "any_param"),
        (transform.AnyValueType.get(), "any_value"),
        (transform.OperationType.get("a.b"), 'op<"a.b">'),
        (transform.ParamType.get(i32), "param<i32>"),
    ]:
        parsed = ir.Type.parse(f"!transform.{text}")
        assert (parsed, type(parsed)) == (made, type(made))
    assert transform.OperationType.get("a.b").operation_name == "a.b"
    assert transform.ParamType.get(i32).type == i32
    with pytest.raises(ir.MLIRError, match="integer"):
        transform.ParamType.get(ir.F32Type.get())
    with pytest.raises(ValueError, match="another context"):
        transform.ParamType.get(i32, ir.Context())
