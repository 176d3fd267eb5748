"""Inference is not given what it would make an invalid type of."""

import pytest

from compat.reference import breaks_mlir_opt, mlir_opt
from mlir import ir


def metadata_of(type_):
    with ir.InsertionPoint(ir.Module.create().body):
        cast = ir.Operation.create("builtin.unrealized_conversion_cast", [ir.Type.parse(type_)])
        return ir.Operation.create("ptr.get_metadata", operands=[cast.result], infer_type=True)


def local_of(type_):
    attributes = {"type": ir.TypeAttr.get(ir.Type.parse(type_))}
    return ir.Operation.create("wasmssa.local", attributes=attributes, infer_type=True)


@pytest.mark.parametrize(
    ("build", "type_", "cause"),
    [
        (metadata_of, "i32", "ptr.get_metadata: 'i32' is not like a pointer"),
        (metadata_of, "!ptr.ptr<#ptr.generic_space>", "ptr.get_metadata: .* no metadata"),
        (local_of, "index", "wasmssa.local: failed to verify 'elementType'"),
    ],
)
def test_a_type_that_cannot_be_wrapped(context, build, type_, cause):
    with pytest.raises(ir.MLIRError, match=cause):
        build(type_)


def test_types_that_can(context):
    assert str(metadata_of("memref<2xi32>").result.type) == "!ptr.ptr_metadata<memref<2xi32>>"
    assert str(local_of("f64").result.type) == "!wasmssa<local ref to f64>"


@pytest.mark.parametrize(
    ("op", "invalid"),
    [
        ("ptr.get_metadata %a : !ptr.ptr<#ptr.generic_space>", "!ptr.ptr_metadata<!ptr.ptr<"),
        ("wasmssa.local of type index", "!wasmssa<local ref to index>"),
    ],
)
def test_mlir_still_makes_the_invalid_type(op, invalid):
    text = f"func.func @f(%a: !ptr.ptr<#ptr.generic_space>) {{ %r = {op}\n return }}"
    done = mlir_opt(
        text, "--mlir-print-op-generic", "--mlir-very-unsafe-disable-verifier-on-parsing"
    )
    assert invalid.encode() in done.stdout + done.stderr


def test_mlir_still_trusts_an_axis():
    text = """func.func @f(%a: tensor<4xf32>) {
      %r = tosa.concat %a, %a {axis = 1000000000 : i32}
        : (tensor<4xf32>, tensor<4xf32>) -> tensor<?xf32>
      return }"""
    unverified = "--mlir-very-unsafe-disable-verifier-on-parsing"
    assert breaks_mlir_opt(text, unverified, "--tosa-infer-shapes")
