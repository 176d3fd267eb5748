import numpy as np
import pytest

from mlir import ir

pytestmark = pytest.mark.usefixtures("context")

DYNAMIC = -(2**63)
T = ir.Type.parse
A = ir.Attribute.parse

FLOATS = {
    "Float4E2M1FNType": ("f4E2M1FN", 4),
    "Float6E2M3FNType": ("f6E2M3FN", 6),
    "Float6E3M2FNType": ("f6E3M2FN", 6),
    "Float8E3M4Type": ("f8E3M4", 8),
    "Float8E4M3Type": ("f8E4M3", 8),
    "Float8E4M3B11FNUZType": ("f8E4M3B11FNUZ", 8),
    "Float8E4M3FNType": ("f8E4M3FN", 8),
    "Float8E4M3FNUZType": ("f8E4M3FNUZ", 8),
    "Float8E5M2Type": ("f8E5M2", 8),
    "Float8E5M2FNUZType": ("f8E5M2FNUZ", 8),
    "Float8E8M0FNUType": ("f8E8M0FNU", 8),
    "BF16Type": ("bf16", 16),
    "F16Type": ("f16", 16),
    "FloatTF32Type": ("tf32", 19),
    "F32Type": ("f32", 32),
    "F64Type": ("f64", 64),
}


@pytest.mark.parametrize("name", FLOATS)
def test_float_types(name):
    text, width = FLOATS[name]
    cls = getattr(ir, name)
    made = cls.get()
    assert repr(made) == repr(T(text)) == f"{name}({text})"
    assert isinstance(made, ir.FloatType)
    assert made.width == width
    assert made.typeid == cls.static_typeid
    assert cls.type_name == f"builtin.{text}"


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("i7", "IntegerType"),
        ("index", "IndexType"),
        ("none", "NoneType"),
        ("complex<f32>", "ComplexType"),
        ("vector<2xi8>", "VectorType"),
        ("tensor<2xi8>", "RankedTensorType"),
        ("tensor<*xi8>", "UnrankedTensorType"),
        ("memref<2xi8>", "MemRefType"),
        ("memref<*xi8>", "UnrankedMemRefType"),
        ("tuple<i8>", "TupleType"),
        ("(i8) -> ()", "FunctionType"),
        ("f80", "Type"),
    ],
)
def test_parsed_types_are_downcast(text, name):
    assert repr(T(text)) == f"{name}({text})"


def test_casts():
    assert repr(ir.ShapedType(T("tensor<i8>"))) == "ShapedType(tensor<i8>)"
    assert ir.FloatType(cast_from_type=T("f80")).width == 80
    with pytest.raises(ValueError, match="IntegerType"):
        ir.IntegerType(T("f32"))
    assert not hasattr(ir.ShapedType, "static_typeid")


def test_integer_types():
    signed = ir.IntegerType.get_signed(7)
    assert (str(signed), signed.width, signed.signedness) == ("si7", 7, ir.IntegerType.SIGNED)
    assert (signed.is_signed, signed.is_unsigned, signed.is_signless) == (True, False, False)
    assert str(ir.IntegerType.get_unsigned(np.int64(3))) == "ui3"
    assert str(ir.IntegerType.get(8, ir.IntegerType.Signedness.UNSIGNED)) == "ui8"
    assert ir.IntegerType.get(width=32) == ir.IntegerType.get_signless(32) == T("i32")


def test_integer_widths_out_of_range():
    assert ir.IntegerType.get_signless(2**24 - 1).width == 2**24 - 1
    for width in (2**24, 2**30 + 8):
        with pytest.raises(ir.MLIRError, match="bitwidth is limited"):
            ir.IntegerType.get_signless(width)
    for width in (-1, 2**32 + 8, 8.0):
        with pytest.raises(TypeError):
            ir.IntegerType.get_signless(width)


def test_complex_tuple_and_function_types():
    i8, f32 = T("i8"), T("f32")
    assert ir.ComplexType.get(f32).element_type == f32
    with pytest.raises(ValueError, match="not index"):
        ir.ComplexType.get(T("index"))

    pair = ir.TupleType.get_tuple([i8, f32])
    assert (pair.num_types, pair.get_type(0), pair.get_type(-1)) == (2, i8, f32)
    with pytest.raises(IndexError):
        pair.get_type(2)

    function = ir.FunctionType.get(inputs=(i8, f32), results=[pair])
    assert str(function) == "(i8, f32) -> tuple<i8, f32>"
    assert repr(function.inputs) == "[IntegerType(i8), F32Type(f32)]"
    assert function.results == [pair]


def test_opaque_type(context):
    with pytest.raises(ir.MLIRError, match="unregistered dialect"):
        ir.OpaqueType.get("toy", "x")
    context.allow_unregistered_dialects = True
    opaque = ir.OpaqueType.get("toy", "x")
    assert (str(opaque), opaque.dialect_namespace, opaque.data) == ("!toy.x", "toy", "x")
    with pytest.raises(ir.MLIRError, match="invalid dialect namespace"):
        ir.OpaqueType.get("a b", "x")


def test_shapes():
    tensor = ir.RankedTensorType.get([2, ir.ShapedType.get_dynamic_size()], T("f32"))
    assert (str(tensor), tensor.shape, tensor.rank) == ("tensor<2x?xf32>", [2, DYNAMIC], 2)
    assert (tensor.has_rank, tensor.has_static_shape, tensor.encoding) == (True, False, None)
    assert [tensor.is_dynamic_dim(dim) for dim in (0, 1, -1)] == [False, True, True]
    assert (tensor.is_static_dim(0), tensor.get_dim_size(-2)) == (True, 2)
    assert ir.ShapedType.is_dynamic_size(DYNAMIC) and ir.ShapedType.is_static_size(3)
    assert tensor.is_dynamic_stride_or_offset(ir.ShapedType.get_dynamic_stride_or_offset())
    assert tensor.is_static_stride_or_offset(0)


@pytest.mark.parametrize("shape", [[1, 2], (1, 2), range(1, 3), np.array([1, 2]), [True, 2]])
def test_a_shape_is_any_sequence_of_integers(shape):
    assert str(ir.RankedTensorType.get(shape, T("i8"))) == "tensor<1x2xi8>"


@pytest.mark.parametrize("method", ["get_dim_size", "is_dynamic_dim", "is_static_dim"])
def test_dimensions_out_of_range(method):
    for dim in (2, 5, -3):
        with pytest.raises(IndexError):
            getattr(T("tensor<2x3xf32>"), method)(dim)
    with pytest.raises(ValueError, match="no rank"):
        getattr(T("tensor<*xf32>"), method)(0)


@pytest.mark.parametrize("name", ["rank", "shape"])
def test_unranked_types_have_no_shape(name):
    with pytest.raises(ValueError, match="no rank"):
        getattr(ir.UnrankedTensorType.get(T("f32")), name)


@pytest.mark.parametrize("cls", [ir.VectorType, ir.RankedTensorType, ir.MemRefType])
def test_many_shapes_stay_apart(cls):
    shapes = [
        [],
        *([a] for a in range(1, 40)),
        *([a, b] for a in range(1, 40) for b in range(1, 20)),
    ]
    for element in (T("f32"), T("i8"), T("f32")):
        for shape in shapes:
            made = cls.get(shape, element)
            assert (type(made), made.shape) == (cls, shape)
            assert made == cls.get(shape=shape, element_type=element)


def test_scalable_vectors():
    f32 = T("f32")
    vector = ir.VectorType.get([2, 3], f32, scalable=[False, True])
    assert vector == ir.VectorType.get([2, 3], f32, scalable_dims=[1]) == T("vector<2x[3]xf32>")
    assert (vector.scalable, vector.scalable_dims) == (True, [False, True])
    assert not ir.VectorType.get([2], f32).scalable
    for options in (
        {"scalable": [True]},
        {"scalable_dims": [2]},
        {"scalable_dims": [-1]},
        {"scalable": [True, True], "scalable_dims": [0]},
    ):
        with pytest.raises(ValueError, match="scalable"):
            ir.VectorType.get([2, 3], f32, **options)


def test_memrefs():
    f32 = T("f32")
    plain = ir.MemRefType.get([2, 3], f32)
    assert (plain.get_strides_and_offset(), plain.memory_space) == (([3, 1], 0), None)
    assert plain.layout == A("affine_map<(d0, d1) -> (d0, d1)>")

    strided = ir.MemRefType.get([2], f32, ir.StridedLayoutAttr.get(5, [4]), A("1"))
    assert str(strided) == "memref<2xf32, strided<[4], offset: 5>, 1>"
    assert (str(strided.affine_map), strided.memory_space.value) == ("(d0) -> (d0 * 4 + 5)", 1)

    assert str(ir.UnrankedMemRefType.get(f32, None)) == "memref<*xf32>"
    assert ir.UnrankedMemRefType.get(f32, A("2")).memory_space == A("2")
    with pytest.raises(RuntimeError, match="not strided"):
        T("memref<2xf32, affine_map<(d) -> (d floordiv 2)>>").get_strides_and_offset()
    with pytest.raises(ValueError, match="layout must be"):
        ir.MemRefType.get([2], f32, layout=A("1"))


@pytest.mark.parametrize("constructor", ["get", "get_unchecked"])
@pytest.mark.parametrize(
    ("cls", "arguments", "cause"),
    [
        (ir.VectorType, lambda: ([0], T("f32")), "positive constant sizes"),
        (ir.VectorType, lambda: ([2], T("none")), "elementType"),
        (ir.RankedTensorType, lambda: ([-1], T("f32")), "dimension size"),
        (ir.RankedTensorType, lambda: ([2], T("none")), "element type"),
        (ir.UnrankedTensorType, lambda: (T("none"),), "element type"),
        (ir.MemRefType, lambda: ([2], T("none")), "element type"),
        (ir.MemRefType, lambda: ([2], T("f32"), A("strided<[1, 2]>")), "number of strides"),
        (ir.UnrankedMemRefType, lambda: (T("f32"), A("1.0")), "memory space"),
    ],
)
def test_invalid_shaped_types(constructor, cls, arguments, cause):
    with pytest.raises(ir.MLIRError, match=cause):
        getattr(cls, constructor)(*arguments())


def test_errors_are_reported_at_the_location():
    with pytest.raises(ir.MLIRError, match="given"):
        ir.VectorType.get([0], T("f32"), loc=ir.Location.name("given"))
    with ir.Location.name("entered"), pytest.raises(ir.MLIRError, match="entered"):
        ir.RankedTensorType.get([-1], T("f32"))


def test_types_are_made_in_the_context_of_their_element():
    other = ir.Context()
    assert ir.RankedTensorType.get([2], ir.F32Type.get(other)).context is other


@pytest.mark.parametrize(
    "make",
    [
        lambda other: ir.TupleType.get_tuple([T("i8"), T("i8", other)]),
        lambda other: ir.TupleType.get_tuple([T("i8")], other),
        lambda other: ir.FunctionType.get([T("i8", other)], []),
        lambda other: ir.FunctionType.get([], [T("i8", other)]),
        lambda other: ir.RankedTensorType.get([2], T("i8"), A("1", other)),
        lambda other: ir.RankedTensorType.get([2], T("i8"), loc=ir.Location.unknown(other)),
        lambda other: ir.RankedTensorType.get_unchecked([2], T("i8"), context=other),
        lambda other: ir.MemRefType.get([2], T("i8"), A("strided<[1]>", other)),
        lambda other: ir.MemRefType.get([2], T("i8"), memory_space=A("1", other)),
        lambda other: ir.UnrankedMemRefType.get(T("i8"), A("1", other)),
    ],
)
def test_parts_from_another_context_are_refused(make):
    with pytest.raises(ValueError, match="context"):
        make(ir.Context())


@pytest.mark.parametrize(
    "nest",
    [
        lambda inner: ir.TupleType.get_tuple([inner]),
        lambda inner: ir.FunctionType.get([inner], []),
        lambda inner: ir.RankedTensorType.get([], T("i8"), ir.TypeAttr.get(inner)),
    ],
)
def test_nesting_is_limited(nest):
    nested = T("i8")
    with pytest.raises(ValueError, match="nest"):
        for _ in range(50_000):
            nested = nest(nested)
    assert len(str(nested)) > 250 * len("tuple<>")
