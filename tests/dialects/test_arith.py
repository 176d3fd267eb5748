from array import array

import numpy as np
import pytest

from mlir import ir
from mlir.dialects import arith


@pytest.mark.parametrize(
    ("type", "value", "attribute"),
    [
        ("i32", -3, "-3 : i32"),
        ("index", 4, "4 : index"),
        ("i1", True, "true"),
        ("i128", 2**100, f"{2**100} : i128"),
        ("i32", np.int8(3), "3 : i32"),
        ("f32", 1, "1.0 : f32"),
        ("f64", True, "1.0 : f64"),
        ("bf16", 0.5, "0.5 : bf16"),
        ("f32", np.float32(2.5), "2.5 : f32"),
        ("f32", np.int64(2), "2.0 : f32"),
        ("vector<2xi32>", array("i", [1, -2]), "dense<[1, -2]> : vector<2xi32>"),
        ("vector<2xi16>", array("H", [1, 2]), "dense<[1, 2]> : vector<2xi16>"),
        ("tensor<2x1xindex>", array("q", [1, 2]), "dense<[[1], [2]]> : tensor<2x1xindex>"),
        ("tensor<2xf64>", array("d", [1, 2]), "dense<[1.0, 2.0]> : tensor<2xf64>"),
    ],
)
def test_constant_from_python(body, type, value, attribute):
    type, expected = ir.Type.parse(type), ir.Attribute.parse(attribute)
    assert arith.constant(type, value).owner.attributes["value"] == expected
    op = arith.ConstantOp(type, value)
    assert (op.value, op.type) == (expected, type)
    assert body.module.operation.verify()


def test_constant_looks_through_a_plain_type(body):
    assert arith.ConstantOp(ir.Type(body.x.type), 1).literal_value == 1.0
    assert arith.ConstantOp(ir.Type(body.n.type), 1).literal_value == 1


def test_attribute_brings_its_own_type(body):
    arith.constant(None, ir.Attribute.parse("3 : i8"))
    assert body.text() == "%c3_i8 = arith.constant 3 : i8"


@pytest.mark.parametrize(
    ("type", "value", "error"),
    [
        ("i32", 1.5, ir.MLIRError),
        ("i32", "3", TypeError),
        ("vector<2xi32>", [1, 2], TypeError),
        ("vector<2xf32>", array("i", [1, 2]), ValueError),
        ("vector<2xf32>", array("d", [1, 2]), ValueError),
        ("vector<3xi32>", array("i", [1, 2]), ValueError),
        ("i32", array("i", [1]), ValueError),
    ],
)
def test_unfitting_value_is_refused(body, type, value, error):
    with pytest.raises(error):
        arith.constant(ir.Type.parse(type), value)
    assert body.names() == []


def test_number_needs_a_type(body):
    with pytest.raises(TypeError, match="result must be a Type"):
        arith.constant(None, 1)


def test_literal_value(body):
    assert arith.ConstantOp.create_index(7).literal_value == 7
    dense = arith.ConstantOp(None, ir.Attribute.parse("dense<1> : vector<2xi32>"))
    with pytest.raises(ValueError, match="vector<2xi32>"):
        _ = dense.literal_value


def test_parsed_constant_has_the_conveniences(context):
    module = ir.Module.parse("%0 = arith.constant 2.5 : f32")
    assert module.body.operations[0].literal_value == 2.5
