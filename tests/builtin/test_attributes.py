import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlir import ir

pytestmark = pytest.mark.usefixtures("context")

T = ir.Type.parse
A = ir.Attribute.parse


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("1 : i64", "IntegerAttr"),
        ("1 : ui1", "IntegerAttr"),
        ("true", "BoolAttr"),
        ("1.000000e+00 : f32", "FloatAttr"),
        ('"a"', "StringAttr"),
        ("@a", "FlatSymbolRefAttr"),
        ("@a::@b", "SymbolRefAttr"),
        ("[]", "ArrayAttr"),
        ("{}", "DictAttr"),
        ("unit", "UnitAttr"),
        ("i32", "TypeAttr"),
        ("strided<[1]>", "StridedLayoutAttr"),
        ("affine_map<() -> ()>", "AffineMapAttr"),
        ("affine_set<() : (0 == 0)>", "IntegerSetAttr"),
        ("array<i1: true>", "DenseBoolArrayAttr"),
        ("array<i16: 1>", "DenseI16ArrayAttr"),
        ("array<f64>", "DenseF64ArrayAttr"),
        ("array<ui8: 1>", "Attribute"),
        ("dense<1> : tensor<2xindex>", "DenseIntElementsAttr"),
        ("dense<1.000000e+00> : tensor<2xf32>", "DenseFPElementsAttr"),
        ("dense<(1,2)> : tensor<complex<i8>>", "DenseElementsAttr"),
        ("dense_resource<a> : tensor<i8>", "DenseResourceElementsAttr"),
    ],
)
def test_parsed_attributes_are_downcast(text, name):
    assert repr(A(text)) == f"{name}({text})"


def test_constructors_return_their_own_class():
    assert repr(ir.IntegerAttr.get(T("i1"), 1)) == "IntegerAttr(true)"
    assert repr(ir.SymbolRefAttr.get(["a"])) == "SymbolRefAttr(@a)"


@pytest.mark.parametrize("width", [1, 2, 8, 31, 32, 63, 64, 65, 128, 1000])
def test_integers_at_the_ends_of_their_range(width):
    lowest, highest, past = -(2 ** (width - 1)), 2 ** (width - 1) - 1, 2**width
    for prefix in ("i", "si"):
        signed = T(f"{prefix}{width}")
        assert ir.IntegerAttr.get(signed, lowest).value == lowest
        assert int(ir.IntegerAttr.get(signed, highest)) == highest
        assert ir.IntegerAttr.get(signed, past - 1).value == -1
    unsigned = T(f"ui{width}")
    assert ir.IntegerAttr.get(unsigned, past - 1).value == past - 1
    for kind in (T(f"i{width}"), unsigned):
        for value in (past, lowest - 1, 2**5000):
            with pytest.raises(ValueError, match=f"does not fit in {kind}"):
                ir.IntegerAttr.get(kind, value)


@given(value=st.integers(-(2**200), 2**200), spare=st.integers(1, 70))
def test_integers_agree_with_the_parser(value, spare):
    kind = T(f"i{value.bit_length() + spare + 1}")
    parsed = A(f"{value} : {kind}")
    assert ir.IntegerAttr.get(kind, value) == parsed
    assert parsed.value == value


def test_integers_that_share_bits_or_types_stay_apart():
    kinds = [T(name) for name in ("i64", "ui64", "index", "i32")]
    for _ in range(2):
        for value in range(0, 5000, 8):
            for kind in kinds:
                made = ir.IntegerAttr.get(kind, value)
                assert (made.value, made.type) == (value, kind)


def test_integer_arguments():
    assert ir.IntegerAttr.get(T("index"), np.int8(-3)).value == -3
    assert ir.IntegerAttr.get(type=T("ui64"), value=np.uint64(2**64 - 1)).value == 2**64 - 1
    assert ir.IntegerAttr.get(T("i0"), 0).value == 0
    for value in (1.0, "1", None, np.float32(1.5)):
        with pytest.raises(TypeError):
            ir.IntegerAttr.get(T("i8"), value)
    with pytest.raises(ir.MLIRError, match="integer or index"):
        ir.IntegerAttr.get(T("f32"), 1)


def test_bools():
    assert [ir.BoolAttr.get(value).value for value in (True, False)] == [True, False]
    assert ir.BoolAttr.get(True) and not ir.BoolAttr.get(False)


def test_floats():
    assert ir.FloatAttr.get(T("f32"), 1).value == 1.0
    assert float(ir.FloatAttr.get_f32(0.1)) == float(np.float32(0.1))
    assert ir.FloatAttr.get_f64(0.1) == A("0.1")
    assert ir.FloatAttr.get(T("f128"), 0.1).value == 0.1
    assert ir.FloatAttr.get(T("f16"), 1e10).value == math.inf
    assert math.isnan(ir.FloatAttr.get_unchecked(T("bf16"), math.nan).value)
    for get in (ir.FloatAttr.get, ir.FloatAttr.get_unchecked):
        with pytest.raises(ir.MLIRError, match="floating point type"):
            get(T("i32"), 1.0)


@pytest.mark.parametrize(
    ("kind", "value"), [("f4E2M1FN", math.nan), ("f6E3M2FN", math.inf), ("f8E8M0FNU", -1.0)]
)
def test_floats_that_a_small_type_cannot_hold(kind, value):
    with pytest.raises(ValueError, match=kind):
        ir.FloatAttr.get(T(kind), value)


def test_the_nan_of_a_type_without_a_significand():
    assert math.isnan(ir.FloatAttr.get(T("f8E8M0FNU"), math.nan).value)


def test_the_widest_integer():
    assert ir.IntegerAttr.get(T(f"ui{2**24 - 1}"), -1).value.bit_length() == 2**24 - 1


def test_errors_name_the_call():
    with pytest.raises(ValueError, match=r"^IntegerAttr\.get: 256 does not fit in i8$"):
        ir.IntegerAttr.get(T("i8"), 256)
    with pytest.raises(ValueError, match=r"^ShapedType\.shape: "):
        _ = T("tensor<*xi8>").shape


def test_strings():
    text = ir.StringAttr.get("é\0x")
    assert (text.value, text.value_bytes) == ("é\0x", b"\xc3\xa9\0x")
    assert str(ir.StringAttr.get_typed(T("i32"), "a")) == '"a" : i32'
    binary = ir.StringAttr.get(b"\xff")
    assert binary.value_bytes == b"\xff"
    with pytest.raises(RuntimeError, match="UTF-8"):
        _ = binary.value
    with pytest.raises(TypeError):
        ir.StringAttr.get(1)


def test_symbol_references():
    assert ir.FlatSymbolRefAttr.get("a").value == "a"
    nested = ir.SymbolRefAttr.get(["a", "b c"])
    assert (str(nested), nested.value) == ('@a::@"b c"', ["a", "b c"])
    with pytest.raises(RuntimeError, match="at least one"):
        ir.SymbolRefAttr.get([])


def test_opaque_attribute(context):
    context.allow_unregistered_dialects = True
    opaque = ir.OpaqueAttr.get("toy", b"x", T("i32"))
    assert (str(opaque), opaque.dialect_namespace, opaque.data) == ("#toy.x : i32", "toy", b"x")
    with pytest.raises(ir.MLIRError, match="invalid dialect namespace"):
        ir.OpaqueAttr.get("a b", b"x", T("i32"))


def test_strided_layouts():
    layout = ir.StridedLayoutAttr.get(3, [4, 1])
    assert (layout.offset, layout.strides) == (3, [4, 1])
    assert str(ir.StridedLayoutAttr.get_fully_dynamic(2)) == "strided<[?, ?], offset: ?>"
    for rank in (-1, 2**40):
        with pytest.raises(ValueError, match="rank"):
            ir.StridedLayoutAttr.get_fully_dynamic(rank)


def test_attributes_that_hold_one_object():
    identity, empty = ir.AffineMap.get_identity(1), ir.IntegerSet.get_empty(1, 0)
    assert repr(ir.TypeAttr.get(T("i8")).value) == "IntegerType(i8)"
    assert ir.AffineMapAttr.get(identity).value == identity
    assert ir.IntegerSetAttr.get(empty).value == empty
    assert ir.UnitAttr.get() == A("unit")


@pytest.mark.parametrize(
    "make",
    [
        lambda other: ir.ArrayAttr.get([A("1"), A("1", other)]),
        lambda other: A("[]") + [A("1", other)],  # noqa: RUF005
        lambda other: ir.DictAttr.get({"a": A("1", other)}),
        lambda other: ir.TypeAttr.get(T("i8"), other),
        lambda other: ir.FloatAttr.get(T("f32"), 1.0, ir.Location.unknown(other)),
        lambda other: ir.FloatAttr.get_unchecked(T("f32"), 1.0, other),
        lambda other: ir.OpaqueAttr.get("builtin", b"", T("i8"), other),
        lambda other: ir.DenseElementsAttr.get(b"a", type=T("i8"), context=other),
        lambda other: ir.DenseElementsAttr.get([A("1"), A("1", other)]),
        lambda other: ir.DenseElementsAttr.get_splat(T("tensor<i64>"), A("1", other)),
        lambda other: ir.DenseResourceElementsAttr.get_from_buffer(
            b"a", "a", T("tensor<i8>"), context=other
        ),
    ],
)
def test_parts_from_another_context_are_refused(make):
    with pytest.raises(ValueError, match="context"):
        make(ir.Context())
