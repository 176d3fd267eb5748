import subprocess
import sys

import numpy as np
import pytest

from mlir import ir

A = ir.Attribute.parse


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        *[
            (f"{prefix}{width}Attr", 1, f"1 : {prefix.lower()}{width}")
            for prefix in ("I", "SI", "UI")
            for width in (8, 16, 32, 64)
        ],
        ("I1Attr", True, "true"),
        ("UI1Attr", 1, "1 : ui1"),
        ("SI1Attr", -1, "-1 : si1"),
        ("IndexAttr", np.int32(4), "4 : index"),
        ("F32Attr", 1, "1.0 : f32"),
        ("F64Attr", 0.5, "0.5"),
        ("BoolAttr", False, "false"),
        ("UnitAttr", True, "unit"),
        ("StrAttr", "a", '"a"'),
        ("SymbolNameAttr", "a", '"a"'),
        ("SymbolRefAttr", "a", "@a"),
        ("StrArrayAttr", "abc", '["abc"]'),
        ("StrArrayAttr", "", "[]"),
        ("FlatSymbolRefArrayAttr", "abc", "[@abc]"),
        ("SymbolRefArrayAttr", "abc", "[@abc]"),
        ("SymbolRefAttr", ["a", "b"], "@a::@b"),
        ("FlatSymbolRefAttr", "a", "@a"),
        ("TypeAttr", ir.F32Type.get, "f32"),
        ("MemRefTypeAttr", lambda: ir.Type.parse("memref<f32>"), "memref<f32>"),
        ("AffineMapAttr", ir.AffineMap.get_empty, "affine_map<() -> ()>"),
        ("IntegerSetAttr", lambda: ir.IntegerSet.get_empty(0, 0), "affine_set<() : (1 == 0)>"),
        ("DictionaryAttr", lambda: {"a": A("1")}, "{a = 1}"),
        ("ArrayAttr", lambda: [A("1")], "[1]"),
        ("AffineMapArrayAttr", lambda: [ir.AffineMap.get_empty()], "[affine_map<() -> ()>]"),
        ("BoolArrayAttr", [True], "[true]"),
        ("DictArrayAttr", lambda: [{"a": A("1")}, {}], "[{a = 1}, {}]"),
        ("F32ArrayAttr", [1], "[1.0 : f32]"),
        ("F64ArrayAttr", [1], "[1.0]"),
        ("FlatSymbolRefArrayAttr", ["a"], "[@a]"),
        ("I32ArrayAttr", (1, 2), "[1 : i32, 2 : i32]"),
        ("I64ArrayAttr", range(2), "[0, 1]"),
        ("I64SmallVectorArrayAttr", [1], "[1]"),
        ("IndexListArrayAttr", [[0, 1], [2]], "[[0, 1], [2]]"),
        ("StrArrayAttr", ["a"], '["a"]'),
        ("SymbolRefArrayAttr", ["a", ["a", "b"]], "[@a, @a::@b]"),
        ("TypeArrayAttr", lambda: [ir.F32Type.get()], "[f32]"),
        ("DenseBoolArrayAttr", [1, 0], "array<i1: true, false>"),
        *[(f"DenseI{width}ArrayAttr", [1], f"array<i{width}: 1>") for width in (8, 16, 32, 64)],
        *[(f"DenseF{width}ArrayAttr", [1], f"array<f{width}: 1.0>") for width in (32, 64)],
        ("I32ElementsAttr", [[1], [2]], "dense<[[1], [2]]> : tensor<2x1xi32>"),
        ("I64ElementsAttr", [], "dense<> : tensor<0xi64>"),
        ("IndexElementsAttr", np.ones(2), "dense<1> : tensor<2xindex>"),
        ("F64ElementsAttr", [1, 2], "dense<[1.0, 2.0]> : tensor<2xf64>"),
    ],
)
def test_stock_builders(context, kind, value, expected):
    value = value() if callable(value) else value
    build = ir.AttrBuilder.get(kind)
    assert build(value, context=context) == build(value, None) == A(expected)


def test_a_false_unit_is_no_attribute(context):
    assert ir.AttrBuilder.get("UnitAttr")(False, context) is None


@pytest.mark.parametrize(
    ("kind", "value", "error"),
    [
        ("I8Attr", 256, ValueError),
        ("I64Attr", 1.5, TypeError),
        ("F32Attr", "1", TypeError),
        ("StrAttr", None, TypeError),
        ("I64ArrayAttr", 1, TypeError),
        ("I64ElementsAttr", [1.5], ValueError),
        ("I32ElementsAttr", [2**40], ValueError),
    ],
)
def test_bad_values(context, kind, value, error):
    with pytest.raises(error):
        ir.AttrBuilder.get(kind)(value, context)


def test_builders_use_the_given_context(context):
    other = ir.Context()
    assert ir.AttrBuilder.get("I64ArrayAttr")([1], other).context is other
    with pytest.raises(ValueError, match="context"):
        ir.AttrBuilder.get("TypeAttr")(ir.F32Type.get(), other)


def test_registering():
    assert not ir.AttrBuilder.contains("RegisteredByTest")
    with pytest.raises(KeyError, match="RegisteredByTest"):
        ir.AttrBuilder.get("RegisteredByTest")

    @ir.register_attribute_builder("RegisteredByTest")
    def build(value, context):
        return ir.StringAttr.get(value, context)

    assert ir.AttrBuilder.get("RegisteredByTest") is build
    with pytest.raises(RuntimeError, match="already registered"):
        ir.AttrBuilder.insert("RegisteredByTest", print)
    ir.register_attribute_builder("RegisteredByTest", replace=True)(print)
    assert ir.AttrBuilder.get("RegisteredByTest") is print


def test_numpy_is_imported_only_when_needed():
    script = """
import sys
from mlir import ir
with ir.Context():
    assert list(ir.DenseElementsAttr.get(b"ab")) == [97, 98]
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
