from collections.abc import Sequence

import numpy as np
import pytest

from mlir import ir

pytestmark = pytest.mark.usefixtures("context")

A = ir.Attribute.parse

DENSE_ARRAYS = [
    (ir.DenseBoolArrayAttr, [True, False, False]),
    (ir.DenseI8ArrayAttr, [-128, 0, 127]),
    (ir.DenseI16ArrayAttr, [-(2**15), 0, 2**15 - 1]),
    (ir.DenseI32ArrayAttr, [-(2**31), 0, 2**31 - 1]),
    (ir.DenseI64ArrayAttr, [-(2**63), 0, 2**63 - 1]),
    (ir.DenseF32ArrayAttr, [-0.5, 0.0, 2.0]),
    (ir.DenseF64ArrayAttr, [-0.1, 0.0, 1e300]),
]


def assert_acts_like(sequence, items):
    assert isinstance(sequence, Sequence)
    assert (len(sequence), list(sequence)) == (len(items), items)
    assert list(reversed(sequence)) == items[::-1]
    assert [sequence[i] for i in range(-len(items), len(items))] == items + items
    for part in (slice(1, None), slice(None, None, -2), slice(5, 9), slice(-9, 2)):
        assert list(sequence[part]) == items[part]
    assert items[1] in sequence
    assert (sequence.index(items[1]), sequence.count(items[0])) == (1, items.count(items[0]))
    for index in (len(items), -len(items) - 1, 2**62):
        with pytest.raises(IndexError):
            sequence[index]


@pytest.mark.parametrize(("cls", "values"), DENSE_ARRAYS)
def test_dense_arrays(cls, values):
    array = cls.get(values)
    assert_acts_like(array, values)
    assert array == cls.get(np.array(values)) == array[:1] + values[1:]
    assert type(array[0]) is type(values[0])
    assert list(cls.get([])) == []


def test_dense_arrays_refuse_what_does_not_fit():
    assert list(ir.DenseI8ArrayAttr.get([255])) == [-1]
    with pytest.raises(ValueError, match="256 does not fit in i8"):
        ir.DenseI8ArrayAttr.get([256])
    with pytest.raises(TypeError, match="float"):
        ir.DenseI64ArrayAttr.get([1.5])
    with pytest.raises(TypeError, match="str"):
        ir.DenseF32ArrayAttr.get(["1"])


def test_array():
    items = [A("1"), A('"b"'), A("[unit]")]
    array = ir.ArrayAttr.get(items)
    assert_acts_like(array, items)
    assert [type(item) for item in array] == [ir.IntegerAttr, ir.StringAttr, ir.ArrayAttr]
    assert array[:1] + items[1:] == array
    assert isinstance(iter(array), ir.ArrayAttributeIterator)
    with pytest.raises(RuntimeError, match=r"attributes\[1\].*NoneType"):
        ir.ArrayAttr.get([A("1"), None])


def test_dense_elements_are_a_flat_sequence():
    assert_acts_like(A("dense<[[5, -6], [7, 8]]> : tensor<2x2xindex>"), [5, -6, 7, 8])


def test_affine_lists():
    results = [ir.AffineDimExpr.get(0), ir.AffineSymbolExpr.get(0), ir.AffineConstantExpr.get(3)]
    listed = ir.AffineMap.get(1, 1, results).results
    assert_acts_like(listed, results)
    assert isinstance(listed[1:], ir.AffineExprList)
    assert listed[:1] + listed[1:] == results

    constraints = ir.IntegerSet.get(1, 1, results, [True, False, False]).constraints
    assert_acts_like(constraints, list(constraints))
    assert [each.expr for each in constraints] == results
    assert [each.is_eq for each in constraints] == [True, False, False]


def test_dictionary():
    entries = {"b": A("1"), "a": A("unit")}
    dictionary = ir.DictAttr.get(entries)
    assert (str(dictionary), len(dictionary)) == ("{a, b = 1 : i64}", 2)
    assert dictionary["b"].value == 1
    assert "a" in dictionary and "c" not in dictionary
    assert [(named.name, named.attr) for named in dictionary] == dictionary.items()
    assert (dict(dictionary), dictionary.values()) == (entries, [A("unit"), A("1")])
    assert (dictionary[-1].name, dictionary[1:]) == ("b", A("{b = 1}"))
    assert len(ir.DictAttr.get()) == 0
    with pytest.raises(KeyError, match="'c'"):
        dictionary["c"]
    with pytest.raises(IndexError):
        dictionary[2]


def test_bad_dictionary_entries():
    with pytest.raises(ValueError, match="empty"):
        ir.DictAttr.get({"": A("1")})
    for entries in ({1: A("1")}, {"a": 1}):
        with pytest.raises(RuntimeError, match="not int"):
            ir.DictAttr.get(entries)


def test_an_iterator_keeps_its_context_alive():
    iterator = iter(ir.DenseI64ArrayAttr.get([1, 2], ir.Context()))
    assert list(iterator) == [1, 2]
    assert list(iterator) == []


@pytest.mark.parametrize(
    "nest", [lambda inner: ir.ArrayAttr.get([inner]), lambda inner: ir.DictAttr.get({"a": inner})]
)
def test_nesting_is_limited(nest):
    nested = A("unit")
    with pytest.raises(ValueError, match="nest"):
        for _ in range(50_000):
            nested = nest(nested)
    assert len(str(nested)) > 2 * 500


def test_text_is_not_a_bool():
    assert list(ir.DenseBoolArrayAttr.get([2, 0, np.True_])) == [True, False, True]
    for text in ("abc", ["false"]):
        with pytest.raises(TypeError, match="must be a bool, not str"):
            ir.DenseBoolArrayAttr.get(text)
