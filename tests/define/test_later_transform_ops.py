"""The ops of transform.apply_patterns that MLIR gained after release 22."""

import pytest

from mlir import ir
from mlir.dialects import transform
from mlir.dialects.transform import structured, vector

READ = """
    func.func @f(%m: memref<4x8xi8>, %pad: i8) -> vector<4x8xi8> {
      %c0 = arith.constant 0 : index
      %0 = vector.transfer_read %m[%c0, %c0], %pad {in_bounds = [true, true]}
        : memref<4x8xi8>, vector<4x8xi8>
      return %0 : vector<4x8xi8>
    }"""
NEGATE = """linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                            iterator_types = ["parallel"]}
      ins(%in : tensor<30xf32>) outs(%empty : tensor<30xf32>) {
      ^bb0(%a: f32, %b: f32):
        %n = arith.negf %a : f32
        linalg.yield %n : f32
      } -> tensor<30xf32>"""
PACK = f"""
    func.func @f(%in: tensor<30xf32>) -> tensor<5x6xf32> {{
      %empty = tensor.empty() : tensor<30xf32>
      %0 = {NEGATE}
      %to = tensor.empty() : tensor<5x6xf32>
      %1 = linalg.pack %0 inner_dims_pos = [0] inner_tiles = [6] into %to
        : tensor<30xf32> -> tensor<5x6xf32>
      return %1 : tensor<5x6xf32>
    }}"""
SLICE = f"""
    func.func @f(%whole: tensor<32xf32>, %size: index) -> tensor<?xf32> {{
      %empty = tensor.empty(%size) : tensor<?xf32>
      %in = tensor.extract_slice %whole[0] [%size] [1] : tensor<32xf32> to tensor<?xf32>
      %0 = {NEGATE.replace("30", "?")}
      return %0 : tensor<?xf32>
    }}"""


def applied(text, build, **options):
    script = ir.Module.create()
    script.operation.attributes["transform.with_named_sequence"] = ir.UnitAttr.get()
    with ir.InsertionPoint(script.body):
        main = transform.named_sequence("__transform_main", [transform.AnyOpType.get()], [])
    with ir.InsertionPoint(main.body):
        with ir.InsertionPoint(transform.apply_patterns(main.bodyTarget).patterns):
            build(**options)
        transform.yield_()
    payload, parsed = ir.Module.parse(text), ir.Module.parse(str(script))
    parsed.body.operations[0].apply(payload)
    assert payload.operation.verify()
    return str(payload)


@pytest.mark.parametrize(("bits", "is_flat"), [(None, True), (128, True), (64, False)])
def test_flatten_vector_transfer_ops(context, bits, is_flat):
    build = vector.apply_patterns_vector_flatten_vector_transfer_ops
    assert ("vector<32xi8>" in applied(READ, build, target_vector_bitwidth=bits)) == is_flat


def test_data_layout_propagation(context):
    text = applied(PACK, structured.apply_patterns_linalg_data_layout_propagation)
    assert text.index("linalg.pack") < text.index("linalg.generic")


def test_extract_slice_sinking(context):
    text = applied(SLICE, structured.apply_patterns_linalg_extract_slice_sinking)
    assert text.index("linalg.generic") < text.index("tensor.extract_slice")
