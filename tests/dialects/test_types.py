import importlib

import pytest

from mlir import ir
from mlir.dialects import amdgpu, gpu, llvm, nvgpu, pdl, smt

parse = ir.Type.parse

TYPES = {
    "!amdgpu.tdm_base<f32>": lambda: amdgpu.TDMBaseType.get(parse("f32")),
    "!amdgpu.tdm_descriptor": amdgpu.TDMDescriptorType.get,
    "!amdgpu.tdm_gather_base<f32, i16>": lambda: amdgpu.TDMGatherBaseType.get(
        parse("f32"), parse("i16")
    ),
    "!gpu.async.token": gpu.AsyncTokenType.get,
    "!llvm.ptr": llvm.PointerType.get,
    "!llvm.ptr<3>": lambda: llvm.PointerType.get(3),
    "!llvm.struct<packed (i8)>": lambda: llvm.StructType.get_literal([parse("i8")], packed=True),
    "!nvgpu.tensormap.descriptor<tensor = memref<4xf32, 3>, swizzle = swizzle_32b, "
    "l2promo = l2promo_128b, oob = nan, interleave = none>": lambda: (
        nvgpu.TensorMapDescriptorType.get(
            parse("memref<4xf32, 3>"), nvgpu.TensorMapSwizzleKind.SWIZZLE_32B, 2, 1, 0
        )
    ),
    "!pdl.attribute": pdl.AttributeType.get,
    "!pdl.operation": pdl.op_t,
    "!pdl.type": pdl.TypeType.get,
    "!pdl.value": pdl.ValueType.get,
    "!smt.bool": smt.bool_t,
    "!smt.bv<3>": lambda: smt.bv_t(3),
    "!smt.int": smt.IntType.get,
}


@pytest.mark.parametrize("text", TYPES)
def test_type_is_made_in_a_fresh_context_and_parses_back(context, text):
    made = TYPES[text]()
    cls = type(made)
    assert str(made) == text
    assert type(parse(text)) is cls
    assert cls(ir.Type(made)) == made
    assert cls.static_typeid == made.typeid
    with pytest.raises(ValueError, match=cls.__name__):
        cls(ir.F32Type.get())


def test_bad_parameters_are_refused(context):
    f32 = ir.F32Type.get()
    with pytest.raises(ir.MLIRError, match="width"):
        smt.bv_t(0)
    with pytest.raises(ir.MLIRError, match="index type"):
        amdgpu.TDMGatherBaseType.get(f32, f32)
    with pytest.raises(ValueError, match="element_type"):
        amdgpu.TDMGatherBaseType.get(parse("index"), parse("i32"))
    with pytest.raises(ValueError, match="tensor_type"):
        nvgpu.TensorMapDescriptorType.get(f32, 0, 0, 0, 0)
    with pytest.raises(ValueError, match="oob_fill has no case 9"):
        nvgpu.TensorMapDescriptorType.get(parse("memref<4xf32>"), 0, 0, 9, 0)


def test_parts_from_another_context_are_refused(context):
    foreign = ir.F32Type.get(ir.Context())
    for make in (
        lambda: amdgpu.TDMBaseType.get(foreign, context),
        lambda: amdgpu.TDMGatherBaseType.get(parse("f32"), foreign),
        lambda: llvm.StructType.get_literal([parse("f32"), foreign]),
        lambda: llvm.StructType.get_identified("s").set_body([foreign]),
        lambda: pdl.RangeType.get(foreign, context),
    ):
        with pytest.raises(ValueError, match="context"):
            make()


@pytest.mark.parametrize(
    ("library", "dialect", "name"),
    [
        ("AMDGPU", "amdgpu", "TDMBaseType"),
        ("GPU", "gpu", "ObjectAttr"),
        ("IRDL", "irdl", "load_dialects"),
        ("LLVM", "llvm", "StructType"),
        ("NVGPU", "nvgpu", "TensorMapDescriptorType"),
        ("PDL", "pdl", "RangeType"),
        ("Quant", "quant", "QuantizedType"),
        ("SMT", "smt", "export_smtlib"),
        ("SparseTensor", "sparse_tensor", "EncodingAttr"),
    ],
)
def test_native_part_has_a_library_name(library, dialect, name):
    native = importlib.import_module(f"mlir._mlir_libs._mlirDialects{library}")
    assert getattr(native, name) is getattr(
        importlib.import_module(f"mlir.dialects.{dialect}"), name
    )
