"""Ops on which MLIR's verifier or printer crashes are refused, by name."""

import pytest

from compat.reference import breaks_mlir_opt
from mlir import ir
from mlir.dialects import arith, linalg
from mlir.passmanager import PassManager
from mlir.rewrite import RewritePatternSet, walk_and_apply_patterns

DYNAMIC = "array<i64: -9223372036854775808>"
ENCODED = "tensor<4xf32, 1>"
BOX = "memref<4xf32>"
BODY = "({ ^bb0(%x: i32): omp.terminator })"
LAUNCHED = f"({{ ^bb0({', '.join(f'%i{n}: index' for n in range(12))}): gpu.terminator }})"
DEVICE = "[#acc.device_type<none>]"
MAP = "in_bounds = [true], permutation_map = affine_map<(i)[s] -> (s)>"


def sizes(*counts):
    return f"operandSegmentSizes = array<i32: {', '.join(map(str, counts))}>"


class Case:
    """One op, whose operands are the arguments of a function."""

    def __init__(self, name, need, operands="", results="", attributes="", regions="", targets=0):
        self.name, self.need = name, need
        types = operands.split()
        values = [f"%a{index}" for index in range(len(types))]
        arguments = ", ".join(map(": ".join, zip(values, types, strict=True)))
        successors = f"[{', '.join(['^next'] * targets)}]" if targets else ""
        self.source = f"""func.func @f({arguments}) {{
          "{name}"({", ".join(values)}){successors} {regions} {{{attributes}}}
            : ({", ".join(types)}) -> ({results})
          {"^next:" if targets else ""} return }}"""


CASES = [
    Case(
        "acc.data",
        "'hasWaitDevnum'",
        "i1",
        "",
        f"{sizes(1, 0, 0, 0)}, waitOperandsDeviceType = {DEVICE}, "
        "waitOperandsSegments = array<i32: 0>",
        "({ acc.terminator })",
    ),
    Case("acc.host_data", "to come from a data op", BOX, "", sizes(0, 1), "({ acc.terminator })"),
    Case(
        "acc.routine",
        "'gangDim'",
        attributes=f'func_name = @f, sym_name = "r", gangDimDeviceType = {DEVICE}',
    ),
    Case(
        "acc.serial", "'asyncOperandsDeviceType'", "i32", "", sizes(1, *[0] * 7), "({ acc.yield })"
    ),
    Case(
        "amdgpu.dpp",
        "a scalar",
        "vector<2xf16> vector<2xf16>",
        "vector<2xf16>",
        "kind = #amdgpu<dpp_perm row_bcast_31>",
    ),
    Case(
        "amdgpu.gather_to_lds",
        "integers, floats",
        f"{BOX} {BOX}",
        "",
        f"{sizes(1, 0, 1, 0)}, transferType = {BOX}",
    ),
    Case("amdgpu.transpose_load", "integers, floats", "memref<4xi8,3> index", "vector<4xindex>"),
    Case("arith.select", "condition's ranked shape", "tensor<i1> i32 i32", "i32"),
    Case(
        "arm_sme.intr.read.horiz",
        "a vector",
        "vector<[4]xf32> vector<[4]xi1> i32",
        "i32",
        "tile_id = 0 : i32",
    ),
    Case("async.await", "a result", "!async.value<f32>"),
    Case(
        "cf.switch",
        "'case_operand_segments'",
        "i32",
        "",
        f"{sizes(1, 0, 0)}, case_operand_segments = array<i32>",
        targets=2,
    ),
    Case(
        "cf.switch",
        "'case_values'",
        "i32",
        "",
        f"{sizes(1, 0, 0)}, case_operand_segments = array<i32: 0>",
        targets=2,
    ),
    Case("gpu.launch", "a block", "index " * 6, "", sizes(0, *[1] * 6, 0, 0, 0, 0), "({})"),
    Case("gpu.launch", "18 block arguments", "index " * 9, "", sizes(0, *[1] * 9, 0), LAUNCHED),
    Case("linalg.copy", "an output", BOX, "", sizes(1, 0), "({ linalg.yield })"),
    Case(
        "linalg.elementwise",
        "an output",
        attributes=f"{sizes(0, 0)}, kind = #linalg.elementwise_kind<exp>",
        regions="({ linalg.yield })",
    ),
    Case(
        "linalg.pack",
        "'static_inner_tiles'",
        "tensor<4xf32> tensor<1x4xf32>",
        "tensor<1x4xf32>",
        f"{sizes(1, 1, 0, 0)}, inner_dims_pos = array<i64: 0>, static_inner_tiles = {DYNAMIC}",
    ),
    Case(
        "linalg.reduce",
        "an input",
        attributes="dimensions = array<i64>",
        regions="({ linalg.yield })",
    ),
    Case(
        "llvm.atomicrmw",
        "integer, float, pointer",
        "!llvm.ptr tensor<f32>",
        "tensor<f32>",
        "bin_op = 1, ordering = 2",
    ),
    Case(
        "llvm.indirectbr",
        "'indbr_operand_segments'",
        "!llvm.ptr",
        "",
        "indbr_operand_segments = array<i32>",
        targets=2,
    ),
    Case("llvm.intr.vector.interleave2", "a vector", "vector<4xi32> vector<4xi32>", "i32"),
    Case("math.fma", "one has an encoding", "tensor<*xf32> " * 3, ENCODED),
    Case(
        "nvgpu.mma.sync", "'mmaShape'", "vector<4x2xf16> " * 3, "vector<4x2xf16>", "mmaShape = []"
    ),
    Case("omp.canonical_loop", "a block", "i32", regions="({})"),
    Case(
        "omp.single", "'private_syms'", "i32", "", f"{sizes(0, 0, 0, 1)}, private_syms = []", BODY
    ),
    Case("omp.taskgroup", "an allocator", "i32", "", sizes(1, 0, 0), "({ omp.terminator })"),
    Case("omp.taskwait", "'depend_kinds'", BOX),
    Case("omp.wsloop", "'linear_var_types'", BOX, "", sizes(0, 0, 1, 0, 0, 0, 0), BODY),
    Case(
        "pdl_interp.create_operation",
        "'inputAttributeNames'",
        "",
        "!pdl.operation",
        f'{sizes(0, 0, 0)}, name = "a", inputAttributeNames = ["a"]',
    ),
    Case(
        "rocdl.permlane16.swap",
        "struct of two",
        "i32 i32",
        "!llvm.struct<()>",
        "fi = true, boundControl = true",
    ),
    Case(
        "sparse_tensor.coiterate",
        "a space",
        attributes=f"{sizes(0, 0)}, cases = [1], crdUsedLvls = 0",
    ),
    Case("spirv.EXT.ConstantCompositeReplicate", "has a type", "", "vector<2xf32>", "value = []"),
    Case(
        "spirv.Switch",
        "'case_operand_segments'",
        "i32",
        "",
        f"{sizes(1, 0, 0)}, case_operand_segments = array<i32>",
        targets=2,
    ),
    Case(
        "tensor.concat",
        "not negative",
        "tensor<4x4xf32>",
        "tensor<4x4xf32>",
        "dim = -1099511627776",
    ),
    Case(
        "transform.structured.pack",
        "'static_packed_sizes'",
        "!transform.any_op",
        "!transform.any_op",
        f"static_packed_sizes = {DYNAMIC}",
    ),
    Case(
        "vector.insert",
        "'static_position'",
        "f32 vector<4xf32>",
        "vector<4xf32>",
        f"static_position = {DYNAMIC}",
    ),
    Case(
        "vector.transfer_write",
        "permutation_map",
        f"vector<4xf32> {BOX} index vector<4xi1>",
        "",
        f"{sizes(1, 1, 1, 1)}, {MAP}",
    ),
    Case(
        "xegpu.create_nd_tdesc",
        "'const_shape'",
        f"{BOX} index",
        "!xegpu.tensor_desc<4xf32>",
        sizes(1, 0, 1, 0),
    ),
    Case("xegpu.create_mem_desc", "shared memory", "memref<64xi8>", "!xegpu.mem_desc<4x4xf32>"),
]
# Whether MLIR crashes on these depends on stray memory, or on what is around them.
UNSTEADY = [
    Case(
        "llvm.call",
        "'arg_attrs'",
        "!llvm.ptr i32 i32",
        "",
        f"{sizes(3, 0)}, op_bundle_sizes = array<i32>, arg_attrs = [{{llvm.noundef}}]",
    ),
    Case(
        "vector.contract",
        "affine maps",
        "vector<4xf32> vector<4xf32> f32",
        "f32",
        "indexing_maps = [0, 0, 0], iterator_types = [#vector.iterator_type<reduction>]",
    ),
    Case(
        "memref.global",
        "a tensor",
        attributes=f'sym_name = "g", type = {BOX}, initial_value = dense<1.0> : vector<4xf32>',
    ),
    Case(
        "gpu.launch",
        "not negative",
        "index " * 6,
        "",
        f"{sizes(0, *[1] * 6, 0, 0, 0, 0)}, workgroup_attributions = -1",
        LAUNCHED,
    ),
    Case(
        "linalg.fill",
        "memoized maps",
        f"f32 {BOX}",
        "",
        f"{sizes(1, 1)}, linalg.memoized_indexing_maps = []",
        "({ linalg.yield })",
    ),
    Case("linalg.abs", "an output", attributes=sizes(0, 0), regions="({ linalg.yield })"),
    Case(
        "linalg.matmul",
        "three indexing maps",
        f"{BOX} {BOX} {BOX}",
        "",
        f"{sizes(2, 1)}, indexing_maps = []",
        "({ linalg.yield })",
    ),
    Case("llvm.call", "a callee", attributes=f"{sizes(0, 0)}, op_bundle_sizes = array<i32>"),
    Case("sparse_tensor.unary", "a terminator", "i32", "i32", regions="({ ^bb0(%x: i32): }, {})"),
    *(
        Case(f"arith.{name}", "ranked", "tensor<*xf32>", "tensor<*xf64>")
        for name in ("bitcast", "extf", "truncf")
    ),
    Case("arith.scaling_truncf", "ranked", "tensor<*xf32> tensor<*xf32>", "tensor<*xf16>"),
]


def named(case):
    return case.name


@pytest.mark.parametrize("case", CASES + UNSTEADY, ids=named)
def test_parsing_names_the_op(context, case):
    with pytest.raises(ir.MLIRError, match=f"'{case.name}' op needs .*{case.need}"):
        ir.Module.parse(case.source)


@pytest.mark.parametrize("case", CASES, ids=named)
def test_mlir_still_needs_the_rule(case):
    assert breaks_mlir_opt(case.source)


def test_a_body_is_checked_before_its_parent_asks_for_its_effects(context):
    source = """module attributes {transform.with_named_sequence} {
      transform.named_sequence @s(%root: !transform.any_op) {
        "transform.foreach"(%root) ({}) : (!transform.any_op) -> ()
        transform.yield } }"""
    with pytest.raises(ir.MLIRError, match="'transform.foreach' op needs a block"):
        ir.Module.parse(source)
    assert breaks_mlir_opt(source)


def test_the_rules_hold_wherever_the_verifier_runs(context):
    """Also for a dialect that loads after the first verification."""
    source = "func.func @f() { %0 = arith.constant 0 : i32 return }"
    refusal = "'linalg.abs' op needs an output"

    def add_malformed(op, *_):
        with ir.InsertionPoint(op):
            linalg.AbsOp([], [], [])

    module = ir.Module.parse(source)
    add_malformed(module.body.operations[0].entry_block.operations[0])
    with pytest.raises(ir.MLIRError, match=refusal):
        module.operation.verify()
    assert '"linalg.abs"()' in str(module)

    passes = PassManager()
    passes.add(lambda op, _: add_malformed(op.regions[0].blocks[0].operations[0]))
    with pytest.raises(ir.MLIRError, match=refusal):
        passes.run(ir.Module.parse(source))

    def replace(op, rewriter):
        add_malformed(op)
        rewriter.erase_op(op)

    patterns = RewritePatternSet()
    patterns.add(arith.ConstantOp, replace)
    module = ir.Module.parse(source)
    walk_and_apply_patterns(module, patterns.freeze())
    with pytest.raises(ir.MLIRError, match=refusal):
        module.operation.verify()


def test_valid_neighbours_of_the_refused_ops(context):
    module = ir.Module.parse("""
    func.func @f(%i: i32, %m: memref<4xf32>, %x: index, %p: f32, %k: vector<4xi1>,
                 %t: tensor<*xf32>, %v: !async.value<f32>, %done: !async.token, %c: i1) {
      %0 = vector.transfer_read %m[%x], %p, %k {in_bounds = [true, true],
        permutation_map = affine_map<(i) -> (0, i)>} : memref<4xf32>, vector<2x4xf32>
      %1 = vector.insert %p, %0[%x, 1] : f32 into vector<2x4xf32>
      %2 = math.fma %t, %t, %t : tensor<*xf32>
      %3 = arith.select %c, %t, %t : tensor<*xf32>
      %4 = async.await %v : !async.value<f32>
      async.await %done : !async.token
      linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
        ins(%m : memref<4xf32>) { ^bb0(%e: f32): linalg.yield }
      acc.parallel async(%i : i32) num_gangs({%i : i32, %i : i32})
          wait({devnum: %i : i32, %i : i32}) {
        acc.loop gang({num=%i : i32}) tile({%i : i32}) control(%j : i32) = (%i : i32) to (%i : i32)
          step (%i : i32) { acc.yield } attributes {independent = [#acc.device_type<none>]}
        acc.yield }
      acc.serial async wait { acc.yield }
      acc.routine @r func(@f) bind("g") gang(dim: 1 : i64)
      omp.task allocate(%i : i32 -> %m : memref<4xf32>) depend(taskdependin -> %m : memref<4xf32>) {
        omp.terminator }
      %f = llvm.mlir.zero : !llvm.ptr
      llvm.call %f(%i, %i) : !llvm.ptr, (i32 {llvm.noundef}, i32) -> ()
      cf.switch %i : i32, [default: ^next]
    ^next:
      return
    }""")
    assert str(ir.Module.parse(str(module))) == str(module)
