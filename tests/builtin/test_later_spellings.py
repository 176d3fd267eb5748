"""What upstream's builtin classes gained after release 22."""

import ctypes
import operator
import types

import numpy as np
import pytest

from mlir import ir
from mlir.extras import types as T

pytestmark = pytest.mark.usefixtures("context")


@pytest.mark.parametrize(
    ("cls", "dtype", "other"),
    [
        (ir.DenseIntElementsAttr, np.int32, np.float32),
        (ir.DenseFPElementsAttr, np.float32, np.int8),
    ],
)
def test_dense_subclasses_build_themselves(cls, dtype, other):
    dense = cls.get(np.array([1, 1], dtype))
    element = dense.get_splat_value()
    built = [dense, cls.get((element, element)), cls.get_splat(dense.type, element)]
    assert [type(each) for each in built] == [cls] * 3
    assert built == [dense] * 3
    assert type(cls.get(np.ones(2, other))) is ir.DenseElementsAttr


def test_a_tuple_does_for_a_list():
    f32, d0, unit = T.f32(), ir.AffineDimExpr.get(0), ir.UnitAttr.get()
    one = ir.FloatAttr.get(f32, 1)
    for build in (
        lambda of: ir.ArrayAttr.get(of([unit])),
        lambda of: ir.ArrayAttr.get([]) + of([unit]),
        lambda of: ir.DenseElementsAttr.get(of([one, one])),
        lambda of: ir.DenseI32ArrayAttr.get(of([1])),
        lambda of: ir.DenseI32ArrayAttr.get([]) + of([1]),
        lambda of: ir.SymbolRefAttr.get(of(["a", "b"])),
        lambda of: ir.StridedLayoutAttr.get(0, of([1])),
        lambda of: ir.AffineMap.get(1, 0, of([d0])),
        lambda of: ir.AffineMap.get_permutation(of([0])),
        lambda of: ir.AffineMap.get_identity(2).get_submap(of([1])),
        lambda of: ir.AffineMap.compress_unused_symbols(of([ir.AffineMap.get_identity(1)]), None),
        lambda of: ir.IntegerSet.get(1, 0, of([d0]), of([True])),
        lambda of: ir.IntegerSet.get(1, 0, [d0], [True]).get_replaced(of([d0]), of([]), 1, 0),
        lambda of: ir.TupleType.get_tuple(of([f32])),
        lambda of: ir.FunctionType.get(of([f32]), of([])),
        lambda of: ir.VectorType.get(of([2]), f32, scalable=of([True])),
        lambda of: ir.VectorType.get([2], f32, scalable_dims=of([0])),
        lambda of: ir.MemRefType.get(of([2]), f32),
    ):
        assert build(tuple) == build(list)


def test_an_integer_attribute_is_an_index():
    assert "abc"[ir.IntegerAttr.get(T.i32(), 1)] == "b"
    assert operator.index(ir.IntegerAttr.get(T.si(128), -(2**100))) == -(2**100)


def test_allow_existing_keeps_the_first_builder(context):
    stock = ir.AttrBuilder.get("I32Attr")
    ir.AttrBuilder.insert("I32Attr", len, allow_existing=True)
    assert ir.register_attribute_builder("I32Attr", allow_existing=True)(len) is len
    assert ir.AttrBuilder.get("I32Attr") is stock
    ir.AttrBuilder.insert("NotYetTakenAttr", len, allow_existing=True)
    assert ir.AttrBuilder.get("NotYetTakenAttr") is len


@pytest.mark.parametrize(
    "array",
    [
        np.array([(1,), (2,)], [("a", "O")]),
        np.array([((1,),), ((2,),)], [("outer", [("a", "O")])]),
        np.array([([1],), ([2],)], [("a", "O", 1)]),
    ],
)
def test_the_addresses_of_objects_are_no_data(array):
    for build in (
        lambda: ir.DenseElementsAttr.get(array, type=T.i64()),
        lambda: ir.DenseResourceElementsAttr.get_from_buffer(array, "a", T.tensor(2, T.i64())),
        lambda: ir.OpaqueAttr.get("x", array, T.i64()),
    ):
        with pytest.raises((TypeError, ValueError), match="integer|numbers"):
            build()


def test_objects_that_are_numbers_give_their_values():
    assert list(ir.DenseElementsAttr.get((ctypes.py_object * 2)(3, 4), type=T.i64())) == [3, 4]
    named_o = np.array([(3,), (4,)], [("O", "i8")])
    assert list(ir.DenseElementsAttr.get(named_o, type=T.i64())) == [3, 4]


def test_every_type_and_attribute_class_takes_a_subscript():
    def kinds_of(cls):
        return [kind for each in cls.__subclasses__() for kind in (each, *kinds_of(each))]

    kinds = kinds_of(ir.Type) + kinds_of(ir.Attribute)
    assert {"ArrayType", "EncodingAttr", "DenseFPElementsAttr"} <= {cls.__name__ for cls in kinds}
    for cls in kinds:
        assert cls[1, 2] == types.GenericAlias(cls, (1, 2))
