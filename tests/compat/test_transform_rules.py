"""A transform that would crash or hang on its sizes or payload fails, and changes nothing."""

import re

import pytest

from compat.reference import breaks_mlir_opt
from mlir import ir
from mlir.dialects.transform import interpreter
from mlir.passmanager import PassManager

PAYLOAD = """
func.func @f(%a: tensor<8x8xf32>, %s: tensor<f32>, %m: memref<8xf32>, %x: f32, %n: index)
    -> (tensor<8x8xf32>, tensor<f32>) attributes {function} {
  %e = tensor.empty() : tensor<8x8xf32>
  %p = linalg.matmul {matmul} ins(%a, %a : tensor<8x8xf32>, tensor<8x8xf32>)
    outs(%e : tensor<8x8xf32>) -> tensor<8x8xf32>
  %c = linalg.copy {scalar} ins(%s : tensor<f32>) outs(%s : tensor<f32>) -> tensor<f32>
  linalg.fill {fill} ins(%x : f32) outs(%m : memref<8xf32>)
  %b = memref.alloca() {alloca} : memref<8xf32>
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %8 = arith.constant 8 : index
  scf.for %i = %0 to %8 step %1 {
    %y = memref.load %m[%i] : memref<8xf32>
    memref.store %y, %m[%0] : memref<8xf32>
  } {loop}
  return %p, %c : tensor<8x8xf32>, tensor<f32>
}"""
OP, SIZE, VALUE = "!transform.any_op", "!transform.param<i64>", "!transform.any_value"
LOOP = '!transform.op<"scf.for">'
OPERAND = f"%v = transform.get_operand %h[0] : ({OP}) -> {VALUE}\n"


def generic(name, attributes="", results=(), extra=()):
    """The op applied to the handle %h, and to `extra` pairs of a value and its type."""
    values, types = (", ".join(each) for each in zip(("%h", OP), *extra, strict=True))
    return f'"transform.{name}"({values}) {{{attributes}}} : ({types}) -> ({", ".join(results)})'


def structured(name, *arguments):
    return generic(f"structured.{name}", *arguments)


def tile_using_for(sizes, scalable, loops, more=""):
    attributes = f"static_sizes = array<i64: {sizes}>, scalable_sizes = array<i1: {scalable}>{more}"
    return structured("tile_using_for", attributes, [OP] * (1 + loops))


def tile_using_forall(attribute):
    segments = "operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>"
    return structured("tile_using_forall", f"{attribute}, {segments}", [OP, OP])


def matching(name, *arguments):
    inner = generic(f"match.structured.{name}", *arguments).replace("%h", "%s")
    return f"""transform.match.structured failures(propagate) %h : {OP} {{
      ^bb0(%s: {OP}): {inner}
      transform.match.structured.yield }}"""


# The attribute that marks the target, the transform, and what it is said to need.
CASES = [
    (
        "fill",
        structured("multitile_sizes", "dimension = 0, target_size = 1, divisor = 9", [SIZE] * 3),
        "no shorter than its 'divisor'",
    ),
    ("alloca", generic("bufferization.buffer_loop_hoisting"), "with a region"),
    (
        "matmul",
        generic("get_consumers_of_result", "result_number = -1000000000", [OP]),
        "'result_number' to be at least 0",
    ),
    (
        "matmul",
        generic("get_producer_of_operand", "operand_number = -1000000000", [OP]),
        "'operand_number' to be at least 0",
    ),
    (
        "function",
        generic("loop.outline", 'func_name = "g"', [OP, OP]),
        "inside a function, unlike this func.func",
    ),
    (
        "loop",
        f"""%l = transform.cast %h : {OP} to {LOOP}
        transform.loop.pipeline %l {{iteration_interval = 0}} : ({LOOP}) -> {OP}""",
        "'iteration_interval' not to be 0",
    ),
    ("loop", generic("loop.unroll", "factor = 2000000000"), "'factor' to be at most 1048576"),
    ("matmul", matching("body", "reduction_position = 1000000000"), "that of an output"),
    ("fill", "transform.apply_patterns.canonicalization", "only transforms in its sequences"),
    ("fill", f"transform.collect_matching @again in %h : ({OP}) -> ()", "without recursion"),
    ("fill", f"transform.collect_matching @no_matcher in %h : ({OP}) -> ()", "only match ops"),
    ("fill", generic("pdl_match", "pattern_name = @p", [OP]), "with_pdl_patterns"),
    ("fill", OPERAND + generic("replicate", "", [VALUE], [("%v", VALUE)]), "handles to ops"),
    (
        "fill",
        generic("split_handle", "fail_on_payload_too_small = false, overflow_result = 1", [OP, OP]),
        "payload for each",
    ),
    (
        "fill",
        structured("continuous_tile_sizes", "dimension = 0, target_size = 0", [SIZE] * 2),
        "'target_size' to be at least 1",
    ),
    (
        "fill",
        structured("multitile_sizes", "dimension = 0, target_size = 0", [SIZE] * 3),
        "'target_size' to be at least 1",
    ),
    (
        "fill",
        structured("multitile_sizes", "dimension = 1000000000, target_size = 2", [SIZE] * 3),
        "the 1 loops of linalg.fill",
    ),
    (
        "scalar",
        structured(
            "gpu.map_copy_to_threads", "total_num_threads = 2, desired_bit_alignment = 32", [OP, OP]
        ),
        "at least one loop",
    ),
    (
        "matmul",
        structured(
            "pad",
            "padding_dimensions = [0], static_pad_to_multiple_of = array<i64: 0>, "
            "use_prescribed_tensor_shapes",
            [OP] * 3,
        ),
        "not to be 0",
    ),
    ("fill", structured("promote", "mapping = []", [OP]), "an entry in 'mapping'"),
    (
        "matmul",
        structured("rewrite_in_destination_passing_style", "", [OP]),
        "unlike this linalg.matmul",
    ),
    (
        "fill",
        structured("split", "dimension = 0, static_chunk_sizes = 0", [OP]),
        "'static_chunk_sizes' to be at least 1",
    ),
    (
        "matmul",
        tile_using_for("2, 2", "false, false", 2, ", interchange = array<i64: 3, 0, 1, 2>"),
        "'interchange' to fit the 3 loops",
    ),
    ("matmul", tile_using_for("0, 2", "true, false", 1), "scalable sizes not to be 0"),
    (
        "matmul",
        tile_using_forall("static_num_threads = array<i64: -1>"),
        "'static_num_threads' to be at least 0",
    ),
    (
        "matmul",
        tile_using_forall("static_tile_sizes = array<i64: 0>"),
        "'static_tile_sizes' to fit",
    ),
]
# MLIR reads stray memory for these, which crashes it only now and then.
UNSTEADY = [
    (
        "fill",
        matching("result", "position = 0, any", [OP]),
        "with results, unlike this linalg.fill",
    ),
    (
        "matmul",
        f"""%zero = transform.param.constant 0 -> {SIZE}
        transform.structured.tile_using_forall %h tile_sizes [%zero]
          : ({OP}, {SIZE}) -> ({OP}, {OP})""",
        "a size that is not 0",
    ),
    (
        "matmul",
        structured(
            "tile_reduction_using_for", "reduction_dims = [9], tile_sizes = [0, 0, 2]", [OP] * 4
        ),
        "'reduction_dims' to fit the 3 loops",
    ),
    (
        "scalar",
        structured(
            "vectorize",
            "static_vector_sizes = array<i64: 4, 2>, scalable_sizes = array<i1: false, true>",
        ),
        "a loop for each size",
    ),
    (
        "fill",
        OPERAND + f"transform.xegpu.get_desc_op %v : ({VALUE}) -> {OP}",
        "a value that an op defines",
    ),
]
PIPELINE = "builtin.module(transform-interpreter)"


def program(mark, transform):
    return f"""module attributes {{transform.with_named_sequence}} {{ {PAYLOAD}
      transform.named_sequence @__transform_main(%root: {OP}) {{
        %h = transform.structured.match attributes {{{mark}}} in %root : ({OP}) -> {OP}
        {transform}
        transform.yield
      }}
      transform.named_sequence @again(%op: {OP} {{transform.readonly}}) {{
        transform.include @onward failures(propagate) (%op) : ({OP}) -> ()
        transform.yield
      }}
      transform.named_sequence @onward(%op: {OP} {{transform.readonly}}) {{
        transform.collect_matching @again in %op : ({OP}) -> ()
        transform.yield
      }}
      transform.named_sequence @no_matcher(%op: {OP} {{transform.readonly}}) {{
        transform.structured.match in %op : ({OP}) -> {OP}
        transform.yield
      }} }}"""


def apply(module):
    interpreter.apply_named_sequence(module.operation, module.body.operations[1], module)


def named(case):
    return case[2]


@pytest.mark.parametrize("case", CASES + UNSTEADY, ids=named)
def test_a_refused_transform(context, case):
    mark, transform, need = case
    module = ir.Module.parse(program(mark, transform))
    before = str(module)
    for run in (apply, PassManager.parse(PIPELINE).run):
        with pytest.raises(ir.MLIRError, match=rf"'transform\.[a-z_.]+' needs .*{need}"):
            run(module)
    assert str(module) == before


@pytest.mark.parametrize("case", CASES, ids=named)
def test_mlir_still_needs_the_rule(case):
    assert breaks_mlir_opt(program(*case[:2]), f"--pass-pipeline={PIPELINE}")


CONVERSION = "transform.apply_conversion_patterns"
CONVERTER = f"{CONVERSION}.memref.memref_to_llvm_type_converter"


@pytest.mark.parametrize(
    ("transform", "need"),
    [
        (
            f"""{CONVERSION} to %h {{ {CONVERSION}.func.func_to_llvm }}
              with type_converter {{ {CONVERTER} {{data_layout = "z"}} }}
              {{legal_ops = []}} : {OP}""",
            "a 'data_layout' that LLVM can read",
        ),
        (
            f"""{CONVERSION} to %h {{ "{CONVERSION}.gpu.gpu_to_rocdl"() : () -> () }}
              with type_converter {{ {CONVERTER} }} {{legal_ops = []}} : {OP}""",
            "a 'chipset'",
        ),
        (
            f"""%v = transform.structured.vectorize_children_and_apply_patterns %h
              : ({OP}) -> {OP}
            transform.apply_patterns to %v {{
              transform.apply_patterns.gpu.unroll_vectors_subgroup_mma [0, 0, 0] }} : {OP}""",
            "'m', 'n' and 'k' to be positive",
        ),
        (
            f"""transform.foreach %h : {OP} {{
              ^bb0(%g: {OP}): transform.apply_patterns.canonicalization }}""",
            "only transforms in its body",
        ),
    ],
    ids=["data_layout", "chipset", "sizes", "foreach"],
)
def test_refused_patterns(context, transform, need):
    text = program("function", transform)
    with pytest.raises(ir.MLIRError, match=f"op needs {need}"):
        ir.Module.parse(text)
    assert breaks_mlir_opt(text, f"--pass-pipeline={PIPELINE}")


def test_a_refusal_can_be_suppressed(context):
    refused = structured("rewrite_in_destination_passing_style", "", [OP])
    sequence = f"transform.sequence %h : {OP} failures(suppress) {{ ^bb0(%g: {OP}): {refused} }}"
    module = ir.Module.parse(program("matmul", sequence.replace("(%h)", "(%g)")))
    before = str(module)
    apply(module)
    assert str(module) == before


@pytest.mark.parametrize(
    ("transform", "loops"),
    [
        (tile_using_for("2, 2", "true, false", 2, ", interchange = array<i64: 1, 0, 2, 3>"), 2),
        (tile_using_forall("static_tile_sizes = array<i64: 0, 4>"), 1),
        (
            structured(
                "multitile_sizes", "dimension = 0, target_size = 1, divisor = 8", [SIZE] * 3
            ),
            0,
        ),
        (
            "transform.structured.fuse %h tile_sizes [2, 0, 0, 2] {use_forall}"
            f" : ({OP}) -> ({OP}, {OP})",
            1,
        ),
    ],
)
def test_odd_sizes_that_work(context, transform, loops):
    module = ir.Module.parse(program("matmul", transform))
    apply(module)
    assert len(re.findall(r"scf\.for(all)? ", str(module))) == 1 + loops
