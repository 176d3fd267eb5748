"""What stands in front of MLIR's uniquer, parser and printer gives the answers that they would.

Each test makes more objects than a cache has room for, twice, with keys that differ in one part.
"""

import fractions
import itertools
import math

import numpy as np
import pytest

from mlir import ir

pytestmark = pytest.mark.usefixtures("loose_context")

# The caches sample only the ends of a text.
NAMES = [
    *(f"same start {i:03} same ending" for i in range(300)),
    *map(str, range(300)),
    *("a", "a\0", "\0a", "é"),
]


def twice(items):
    return 2 * list(items)


def test_strings_symbols_and_keys():
    for name in twice(NAMES):
        assert ir.StringAttr.get(name).value == name
        assert ir.FlatSymbolRefAttr.get(name).value == name
        assert ir.DictAttr.get({name: ir.UnitAttr.get()}).keys() == [name]
    assert ir.StringAttr.get("").value == ""


def test_locations():
    for file, line, column in twice(itertools.product(NAMES[:4], range(12), range(12))):
        place = ir.Location.file(file, line, column)
        assert (place.filename, place.start_line, place.start_col) == (file, line, column)
        named = ir.Location.name(str(line), place)
        assert (named.name_str, named.child_loc) == (str(line), place)


def test_floats_go_by_type_and_bits():
    types = [ir.F32Type.get(), ir.F64Type.get()]
    for type, value in twice(itertools.product(types, [0.0, -0.0, *range(1, 300)])):
        made = ir.FloatAttr.get(type, value)
        assert (made.type, made.value) == (type, value)
        assert math.copysign(1, made.value) == math.copysign(1, value)


def test_types_as_attributes():
    for width in twice(range(1, 600)):
        assert ir.TypeAttr.get(ir.IntegerType.get_signless(width)).value.width == width


def test_lists_that_differ_only_at_the_end():
    index = ir.IndexType.get()
    for last in twice(range(1, 300)):
        numbers = [*range(9), last]
        items = [ir.IntegerAttr.get(index, each) for each in numbers]
        assert list(ir.ArrayAttr.get(items)) == items
        assert list(ir.DenseI64ArrayAttr.get(numbers)) == numbers
        assert ir.DictAttr.get({str(last): items[0]}).keys() == [str(last)]
        types = [*[index] * 9, ir.IntegerType.get_signless(last)]
        assert (
            ir.FunctionType.get(types, []).inputs == ir.FunctionType.get([], types).results == types
        )


def test_dense_arrays_go_by_type_and_bits():
    assert ir.DenseF32ArrayAttr.get([0.0]) != ir.DenseF32ArrayAttr.get([-0.0])
    assert str(ir.DenseI32ArrayAttr.get([0])) == "array<i32: 0>"
    assert str(ir.DenseI8ArrayAttr.get([1])) != str(ir.DenseBoolArrayAttr.get([1]))


def test_affine_expressions_and_maps():
    for dim, factor, extra in twice(itertools.product(range(8), range(2, 40), range(2))):
        d, s = ir.AffineDimExpr.get(dim), ir.AffineSymbolExpr.get(dim)
        results = [d * factor, d + factor, d % factor, s - factor, ir.AffineConstantExpr.get(dim)]
        made = ir.AffineMap.get(8 + extra, 9 - extra, results)
        assert (made.n_dims, made.n_symbols) == (8 + extra, 9 - extra)
        assert str(made).endswith(
            f"(d{dim} * {factor}, d{dim} + {factor}, d{dim} mod {factor}, s{dim} - {factor}, {dim})"
        )


def test_a_refusal_is_not_forgotten():
    d1 = ir.AffineDimExpr.get(1)
    ir.AffineMap.get(2, 0, [d1])
    for _ in range(2):
        with pytest.raises(ValueError, match="d1 is out of range"):
            ir.AffineMap.get(1, 0, [d1])
        with pytest.raises(ir.MLIRError):
            ir.VectorType.get([0], ir.F32Type.get())
        ir.RankedTensorType.get([0], ir.F32Type.get())


def test_the_types_of_arrays():
    kinds = {"int8": "i8", "uint8": "ui8", "int64": "i64", "float32": "f32"}
    for dtype, size in twice(itertools.product(kinds, range(1, 200))):
        made = ir.DenseElementsAttr.get(np.zeros(size, dtype), signless=dtype != "uint8")
        assert str(made.type) == f"tensor<{size}x{kinds[dtype]}>"


def test_the_attributes_of_ops():
    values = [ir.IntegerAttr.get(ir.IndexType.get(), i) for i in range(9)]
    for first, name, second in twice(itertools.product(values, "abcd", values)):
        op = ir.Operation.create("any.op", attributes={"a": first})
        op.attributes[name] = second
        assert dict(op.attributes.items()) == {"a": first, name: second}


def test_ops_that_are_made_by_name_share_no_properties():
    first, second = (ir.Operation.create("func.func", regions=1) for _ in range(2))
    first.attributes["sym_name"] = ir.StringAttr.get("f")
    assert len(second.attributes) == len(ir.Operation.create("func.func").attributes) == 0


def test_parsed_text():
    for size in twice(range(100, 400)):
        text = f"tensor<1x1x{size}x1x1x1xf32>"
        assert ir.Type.parse(text).shape[2] == size
        assert ir.Attribute.parse(text).value.shape[2] == size


@pytest.mark.parametrize(
    "text",
    [
        "[distinct[0]<1>]",
        "[#arith.fastmath<fast>, distinct[0]<1>]",
        "dense<1> : tensor<1xi8, [#arith.fastmath<fast>, distinct[0]<1>]>",
        "[#arith.fastmath<fast>, dense_resource<blob> : tensor<1xi8>]",
    ],
)
def test_text_that_makes_something_new_is_parsed_again(text):
    assert ir.Attribute.parse(text) != ir.Attribute.parse(text)


@pytest.mark.parametrize(
    "text",
    [
        "tensor<!any.type>",
        '"a" : !any.type',
        'dense<"a"> : tensor<1x!any.string>',
        "dense<1> : tensor<1xi32, #any.encoding>",
    ],
)
def test_text_of_an_unregistered_dialect_is_parsed_again(loose_context, text):
    ir.Attribute.parse(text)
    loose_context.allow_unregistered_dialects = False
    with pytest.raises(ir.MLIRError, match="unregistered dialect"):
        ir.Attribute.parse(text)


def test_a_type_without_attributes_is_refused_or_read_like_any_other():
    words = [
        "tensor<",
        "vector<",
        "memref<",
        "complex<",
        "tuple<",
        ">",
        "?x",
        "0x",
        "9" * 20,
        "i",
        "f32",
    ]
    for parts in itertools.product(words, repeat=3):
        outcomes = []
        for text in ("".join(parts) + ">", " " + "".join(parts) + ">"):
            try:
                outcomes.append(ir.Type.parse(text))
            except ir.MLIRError as error:
                outcomes.append([each.message for each in error.error_diagnostics])
        assert outcomes[0] == outcomes[1]


def test_each_context_has_its_own():
    def make():
        return ir.StringAttr.get("a"), ir.Type.parse("i7"), ir.AffineDimExpr.get(0) + 1

    make()
    with ir.Context() as other:
        assert all(each.context is other for each in make())


@pytest.mark.parametrize(
    "text",
    [
        "(i1, index) -> (tensor<?x2xbf16>, vector<[4]xf16>)",
        "memref<2x?xsi8, strided<[?, 1], offset: 3>, 1>",
        '{a = [1, 2.500000e+00 : f32, true], b = @f, c = "\\22", d}',
        'loc("name"("file":1:2 to 3:4))',
        "[distinct[0]<1 : i8>, distinct[1]<2 : i8>]",
        "tensor<2xf32, affine_map<(d0) -> (d0)>>",
    ],
)
def test_printing_leaves_nothing_behind(text):
    for _ in range(2):
        assert str(ir.Attribute.parse(text)) == text


def test_replaced_methods_are_called(monkeypatch):
    number, d0 = ir.Attribute.parse("1"), ir.AffineDimExpr.get(0)
    casts = []
    monkeypatch.setattr(ir.IntegerAttr, "__init__", lambda self, other: casts.append(other))
    monkeypatch.setattr(ir.Attribute, "__str__", lambda self: "text")
    monkeypatch.setattr(ir.AffineExpr, "__mul__", lambda self, other: "product")
    ir.IntegerAttr(number)
    assert (casts, str(number), d0 * 2) == ([number], "text", "product")
    monkeypatch.undo()
    assert (ir.IntegerAttr(number).value, str(number), str(2 * d0)) == (1, "1 : i64", "d0 * 2")


def test_a_comparison_that_a_program_adds_makes_no_other_object_a_type(monkeypatch):
    monkeypatch.setattr(ir.Type, "__lt__", lambda self, other: False, raising=False)
    with pytest.raises(TypeError, match="incompatible function arguments"):
        ir.TypeAttr.get(fractions.Fraction(1, 3))
    assert str(ir.TypeAttr.get(ir.IndexType.get())) == "index"


def test_a_property_can_be_extended_like_any_other():
    class Counted(ir.RankedTensorType):
        rank = ir.ShapedType.rank.getter(lambda self: 7)

    tensor = ir.Type.parse("tensor<2xf32>")
    assert (Counted(tensor).rank, ir.ShapedType.rank.fget(tensor)) == (7, 1)
    with pytest.raises(TypeError):
        ir.ShapedType.rank.__get__(3)


def test_strides():
    for rows, columns in twice(itertools.product((1, 3), range(1, 300))):
        memref = ir.MemRefType.get([rows, columns], ir.F32Type.get())
        assert memref.get_strides_and_offset() == ([columns, 1], 0)


def test_parsed_text_that_is_not_plain():
    for i in twice(range(1, 100)):
        text = f"affine_map<(d0) -> (d0 + {i})>"
        assert str(ir.Attribute.parse(text)) == text
    assert ir.Attribute.parse("distinct[0]<>") != ir.Attribute.parse("distinct[0]<>")


def test_each_context_prints_with_its_own_dialects():
    file = '#llvm.di_file<"a" in "b">'
    for text in twice(["unit", file, "#arith.fastmath<fast>", file]):
        module = ir.Module.parse(f"module attributes {{a.b = {text}}} {{}}", ir.Context())
        assert str(module).startswith("#di_file = ") == (text == file)
