import array
import ctypes
import gc
import hashlib
import struct
import sys
import weakref

import ml_dtypes
import numpy as np
import pytest

from mlir import ir

pytestmark = pytest.mark.usefixtures("context")

T = ir.Type.parse
A = ir.Attribute.parse
dense = ir.DenseElementsAttr.get
resource = ir.DenseResourceElementsAttr.get_from_buffer

NUMPY_DTYPES = {
    "bool": "i1",
    **{f"int{width}": f"si{width}" for width in (8, 16, 32, 64)},
    **{f"uint{width}": f"ui{width}" for width in (8, 16, 32, 64)},
    **{f"float{width}": f"f{width}" for width in (16, 32, 64)},
    "complex64": "complex<f32>",
    "complex128": "complex<f64>",
}
ML_DTYPES = {
    "bfloat16": "bf16",
    "float8_e3m4": "f8E3M4",
    "float8_e4m3": "f8E4M3",
    "float8_e4m3b11fnuz": "f8E4M3B11FNUZ",
    "float8_e4m3fn": "f8E4M3FN",
    "float8_e4m3fnuz": "f8E4M3FNUZ",
    "float8_e5m2": "f8E5M2",
    "float8_e5m2fnuz": "f8E5M2FNUZ",
    "float8_e8m0fnu": "f8E8M0FNU",
    "float6_e2m3fn": "f6E2M3FN",
    "float6_e3m2fn": "f6E3M2FN",
    "float4_e2m1fn": "f4E2M1FN",
    "int2": "si2",
    "int4": "si4",
    "uint2": "ui2",
    "uint4": "ui4",
}
ELEMENTS = NUMPY_DTYPES | ML_DTYPES

LAYOUTS = {
    "contiguous": lambda data: data,
    "transposed": lambda data: data.T,
    "strided": lambda data: data[::-1, 1::2],
    "scalar": lambda data: data[1, 2, ...],
    "one": lambda data: data[:1, :1],
    "empty": lambda data: data[:0],
    "splat": lambda data: np.full_like(data, data[0, 1]),
    "broadcast": lambda data: np.broadcast_to(data[0, 1, ...], (3, 4)),
    "rows": lambda data: np.broadcast_to(data[0], (2, 7)),
    "big-endian": lambda data: data.byteswap().view(data.dtype.newbyteorder(">")),
}


def sample(name):
    random = np.random.default_rng(0)
    if name == "bool":
        return random.random((5, 7)) < 0.5
    if "int" in name:
        limits = ml_dtypes.iinfo(name)
        wide = "uint64" if name.startswith("u") else "int64"
        return random.integers(limits.min, limits.max, (5, 7), wide, endpoint=True).astype(name)
    values = random.uniform(0.5, 4, (5, 7))
    if "complex" in name:
        return (values - 1j * values[::-1]).astype(name)
    return (values if "fnu" in name else values * random.choice([-1, 1], (5, 7))).astype(name)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ELEMENTS)
def test_round_trip(name, layout):
    data = LAYOUTS[layout](sample(name))
    expected = sample(name) if layout == "big-endian" else data
    attribute = dense(data, signless=False)
    assert attribute.type == ir.RankedTensorType.get(data.shape, T(ELEMENTS[name]))
    assert list(attribute) == expected.ravel().tolist()
    assert attribute == A(str(attribute))
    back = np.asarray(attribute)
    assert (back.dtype, back.shape) == (np.dtype(name), data.shape)
    assert back.tolist() == expected.tolist()
    assert not back.flags.writeable


def test_arrays_of_several_megabytes():
    data = np.random.default_rng(0).integers(-8, 8, (2500, 2001), "int8")
    for values in (data.T, data > 0, data.astype("int4")):
        assert (np.asarray(dense(values)) == values).all()


def test_long_doubles():
    data = np.array([1, 2], np.longdouble) / 3
    for values in (data, data + 1j):
        back = np.asarray(dense(values))
        assert back.dtype == values.dtype and (back == values).all()


def test_integers_are_signless_by_default():
    assert str(dense(np.array([255, 1], np.uint8))) == "dense<[-1, 1]> : tensor<2xi8>"


@pytest.mark.parametrize("byte", [0, 1, 2, 128, 255])
def test_a_lone_bool_is_true_for_any_byte_but_zero(byte):
    made = dense(np.array([byte], np.uint8), type=T("tensor<1xi1>"))
    assert made == dense(np.array([bool(byte)]))


@pytest.mark.parametrize("count", [*range(1, 19), 63, 64, 65, 1000])
def test_bools_of_every_length(count):
    for data in (np.arange(count) % 3 == 0, np.ones(count, bool), np.zeros(count, bool)):
        expected = A(f"dense<{str(data.tolist()).lower()}> : tensor<{count}xi1>")
        packed = np.packbits(data, bitorder="little")
        assert dense(data) == dense(data, type=T("i1")) == expected
        assert dense(packed, type=T("i1"), shape=[count]) == expected
        assert np.array(expected).tolist() == data.tolist()


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (b"ab", {}, "dense<[97, 98]> : tensor<2xi8>"),
        (array.array("l", [1, 2]), {}, "dense<[1, 2]> : tensor<2xi64>"),
        ((ctypes.c_int16 * 2)(1, 2), {}, "dense<[1, 2]> : tensor<2xi16>"),
        (np.float32(2), {}, "dense<2.0> : tensor<f32>"),
        (ml_dtypes.bfloat16(2), {}, "dense<2.0> : tensor<bf16>"),
        (np.array([(1, 7), (2, 7)], "i4,i2")["f0"], {}, "dense<[1, 2]> : tensor<2xi32>"),
        (np.array([0, 2], "u1").view(bool), {}, "dense<[false, true]> : tensor<2xi1>"),
        (np.arange(4), {"shape": [2, 2]}, "dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>"),
        (np.array(3), {"shape": [2, 2]}, "dense<3> : tensor<2x2xi64>"),
        (np.array(True), {"shape": [3]}, "dense<true> : tensor<3xi1>"),
        (np.arange(2), {"type": "vector<2xindex>"}, "dense<[0, 1]> : vector<2xindex>"),
        # By value.
        (np.array([1, -2], ">i4"), {"type": "i32"}, "dense<[1, -2]> : tensor<2xi32>"),
        (np.array([1, -2]), {"type": "i32"}, "dense<[1, -2]> : tensor<2xi32>"),
        (np.array([1, -2], "i4"), {"type": "index"}, "dense<[1, -2]> : tensor<2xindex>"),
        (np.array([1, -2], "i4"), {"type": "tensor<2xi64>"}, "dense<[1, -2]> : tensor<2xi64>"),
        (np.array([7, -8], "i1"), {"type": "i4"}, "dense<[7, -8]> : tensor<2xi4>"),
        (np.array([1, -2]), {"type": "i100"}, "dense<[1, -2]> : tensor<2xi100>"),
        (np.array([1, 0, 1]), {"type": "i1"}, "dense<[true, false, true]> : tensor<3xi1>"),
        (np.array([2, 0], "u1").view(bool), {"type": "i8"}, "dense<[1, 0]> : tensor<2xi8>"),
        (np.array([0.1, 2]), {"type": "f32"}, "dense<[0.1, 2.0]> : tensor<2xf32>"),
        (np.array([1.5, 2], "f2"), {"type": "bf16"}, "dense<[1.5, 2.0]> : tensor<2xbf16>"),
        (np.array([1.5, 2], "f4"), {"type": "tf32"}, "dense<[1.5, 2.0]> : tensor<2xtf32>"),
        (np.array(1 + 2j), {"type": "complex<f32>"}, "dense<(1.0, 2.0)> : tensor<complex<f32>>"),
        (np.array([2**99, -1]), {"type": "i128"}, f"dense<[{2**99}, -1]> : tensor<2xi128>"),
        # As bits.
        (np.array([0x3F80, 0], "i2"), {"type": "bf16"}, "dense<[1.0, 0.0]> : tensor<2xbf16>"),
        (np.array([0x3F800000], "u4"), {"type": "f32"}, "dense<1.0> : tensor<1xf32>"),
        (np.array([1, 2], "M8[s]"), {"type": "i64"}, "dense<[1, 2]> : tensor<2xi64>"),
        (struct.pack("2f", 1, 2), {"type": "tensor<2xf32>"}, "dense<[1.0, 2.0]> : tensor<2xf32>"),
        (struct.pack("i", 9), {"type": "tensor<4xi32>"}, "dense<9> : tensor<4xi32>"),
        (np.array([1, 1], "u8"), {"type": "tensor<i128>"}, f"dense<{2**64 + 1}> : tensor<i128>"),
        (b"\xff", {"type": "tensor<30xi1>"}, "dense<true> : tensor<30xi1>"),
        (b"\xfd", {"type": "tensor<3xi1>"}, "dense<[true, false, true]> : tensor<3xi1>"),
        (
            np.array([[1, 2], [3, 4]], "f4"),
            {"type": "tensor<2xcomplex<f32>>"},
            "dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>",
        ),
    ],
)
def test_sources(data, options, expected):
    options = {key: T(value) if key == "type" else value for key, value in options.items()}
    assert dense(data, **options) == A(expected)


@pytest.mark.parametrize(
    ("data", "kind", "cause"),
    [
        (np.array([1, 300]), "i8", "300 does not fit in i8"),
        (np.array([16], "i1"), "i4", "16 does not fit in i4"),
        (np.array([3, -9, -1], "i1"), "i4", "-9 does not fit in i4"),
        (np.array([0, 2], "u1"), "i1", "2 does not fit in i1"),
        (np.array([np.nan]), "f4E2M1FN", "only finite"),
        (np.ones(2, "i4"), "f32", "int32 cannot give elements of type f32"),
        (np.ones(2, "u1"), "f32", "uint8 cannot give"),
        (np.ones(2, "f4"), "i32", "float32 cannot give"),
        (np.ones(2, bool), "f8E5M2", "bool cannot give"),
        (np.ones(2, "c8"), "f64", "complex64 cannot give"),
        (np.ones(2, "f8"), "complex<f32>", "float64 cannot give"),
        (np.ones(2, "i8"), "tensor<4xi32>", "2 items, but tensor<4xi32> has 4"),
        (np.ones(0, "i8"), "tensor<4xi64>", "0 items"),
        (np.ones(2), "tensor<?xf64>", "static shape"),
        (np.ones(1), f"tensor<{2**40}x{2**40}xf64>", "too many elements"),
        (np.ones(2), "none", "not none"),
        (np.ones(2, "u1"), "i0", "cannot store"),
        (np.ones(2, "u2"), "complex<i1>", "cannot store"),
    ],
)
def test_arrays_that_do_not_match_the_type(data, kind, cause):
    with pytest.raises(ValueError, match=cause):
        dense(data, type=T(kind))


def test_bad_arguments():
    with pytest.raises(ValueError, match="pass type"):
        dense(np.array(["a"]))
    with pytest.raises(ValueError, match="shape cannot be given"):
        dense(np.ones(2), type=T("tensor<2xf64>"), shape=[2])
    with pytest.raises(ValueError, match="negative"):
        dense(np.ones(2), shape=[-1])
    with pytest.raises(TypeError, match="buffer"):
        dense(3)


def test_a_huge_broadcast_stays_one_element():
    attribute = dense(np.broadcast_to(np.True_, (2**20, 2**20)))
    assert attribute.is_splat and len(attribute) == 2**40
    assert np.asarray(attribute)[-1, -1] and attribute[-1] == 1
    with pytest.raises(MemoryError):
        attribute[:]


@pytest.mark.parametrize("name", ["float32", "complex64", "bool", "bfloat16", "int4"])
def test_reading_shares_memory_and_keeps_the_context_alive(name):
    data = sample(name)
    attribute = dense(data, context=ir.Context())
    first, second = np.asarray(attribute), np.asarray(attribute)
    assert np.shares_memory(first, second) and not np.shares_memory(first, data)
    assert np.array(attribute).flags.writeable
    del attribute, second
    gc.collect()
    assert ir.Context._get_live_count() == 2
    assert first.tolist() == data.tolist()


def test_buffers():
    view = memoryview(A("dense<[[1, 2]]> : tensor<1x2xui16>"))
    assert (view.format, view.shape, view.strides, view.readonly) == ("H", (1, 2), (4, 2), True)
    splat = A("dense<1> : tensor<2xi8>")
    assert (memoryview(splat).strides, bytes(splat)) == ((0,), b"\1\1")
    assert hashlib.sha256(dense(b"ab")).digest() == hashlib.sha256(b"ab").digest()
    with pytest.raises(BufferError, match="splat"):
        hashlib.sha256(splat)
    with pytest.raises(BufferError, match="bf16"):
        memoryview(A("dense<1.0> : tensor<2xbf16>"))


@pytest.mark.parametrize(
    ("text", "dtype", "values"),
    [
        ("dense<[3, -4]> : tensor<2xi3>", "int8", [3, -4]),
        ("dense<[-5, 6]> : tensor<2xi33>", "int64", [-5, 6]),
        ("dense<16777215> : tensor<2xui24>", "uint32", [2**24 - 1] * 2),
        ("dense<[1.5, -2.0]> : tensor<2xtf32>", "float32", [1.5, -2]),
        (f"dense<[{2**100}, -1]> : tensor<2xi128>", "object", [2**100, -1]),
        ("dense<[(1, 2), (3, 4)]> : tensor<2xcomplex<i8>>", "object", [(1, 2), (3, 4)]),
        ('dense<["a", "b"]> : tensor<2x!llvm.ptr>', "object", ["a", "b"]),
    ],
)
def test_elements_without_a_dtype_are_widened(text, dtype, values):
    attribute = ir.DenseElementsAttr(A(text))
    back = np.asarray(attribute)
    assert (back.dtype, back.tolist(), list(attribute)) == (np.dtype(dtype), values, values)


def test_without_ml_dtypes_small_floats_read_as_float32(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    back = np.asarray(A("dense<[1.5, -2.0]> : tensor<2xbf16>"))
    assert (back.dtype, back.tolist()) == (np.float32, [1.5, -2])


def test_from_attributes():
    assert dense([A("1"), A("2")]) == A("dense<[1, 2]> : tensor<2xi64>")
    assert dense([A("true")], T("vector<3xi1>")) == A("dense<true> : vector<3xi1>")
    assert dense(attrs=[A("[1.0, 2.0]")]) == A("dense<(1.0, 2.0)> : tensor<1xcomplex<f64>>")
    assert list(dense([A('"a"'), A('"b"')], T("tensor<2x!llvm.ptr>"))) == ["a", "b"]
    assert dense([], T("tensor<0xf32>")) == A("dense<> : tensor<0xf32>")


@pytest.mark.parametrize(
    ("texts", "kind", "cause"),
    [
        (["1", "2"], "tensor<5xi64>", "2 attributes, but tensor<5xi64> has 5"),
        (["1", "2.0"], None, "not an element"),
        (["1"], "tensor<2xi32>", "not an element"),
        (['"a" : i64'], "tensor<2xi64>", "not an element"),
        (["1"], "i64", "shaped type"),
        (["unit"], None, "cannot be a dense element"),
        (['"a"'], None, "pass type"),
        ([], None, "empty"),
    ],
)
def test_attributes_that_do_not_match_the_type(texts, kind, cause):
    with pytest.raises(ValueError, match=cause):
        dense([A(text) for text in texts], type=kind and T(kind))


def test_splats():
    splat = ir.DenseElementsAttr.get_splat(T("tensor<2x3xf64>"), A("1.5"))
    assert (splat.is_splat, len(splat), splat.get_splat_value().value) == (True, 6, 1.5)
    with pytest.raises(ValueError, match="not a splat"):
        dense(b"ab").get_splat_value()
    with pytest.raises(ValueError, match="static shape"):
        ir.DenseElementsAttr.get_splat(T("tensor<?xf64>"), A("1.5"))


def blob_text(attribute):
    module = ir.Module.create(ir.Location.unknown(attribute.context))
    module.operation.attributes["test.blob"] = attribute
    return str(module)


def test_a_resource_shares_its_array_until_the_context_dies():
    data = np.array([1, 2], np.int32)
    alive = weakref.ref(data)
    attribute = resource(data, "weights", T("tensor<2xi32>", ir.Context()))
    assert str(attribute) == "dense_resource<weights> : tensor<2xi32>"
    data[1] = 3
    del data
    assert '"0x040000000100000003000000"' in blob_text(attribute)
    del attribute
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    ("data", "kind", "options", "expected"),
    [
        (lambda: np.array(3, "i4"), "tensor<i32>", {}, "0400000003000000"),
        (lambda: np.ones(1, "bfloat16"), "tensor<1xbf16>", {}, "02000000803F"),
        (lambda: b"\x21", "tensor<2xi4>", {}, "0100000021"),
        (lambda: b"\1", "tensor<i8>", {"alignment": 4096, "is_mutable": True}, "0010000001"),
        (lambda: np.asarray(dense(b"\1\2")), "tensor<2xi8>", {}, "010000000102"),
    ],
)
def test_resources(data, kind, options, expected):
    assert f'"0x{expected}"' in blob_text(resource(data(), "blob", T(kind), **options))


@pytest.mark.parametrize(
    ("data", "kind", "alignment", "cause"),
    [
        (np.ones(2, "i4"), "tensor<1000xi32>", None, "8 bytes, but"),
        (np.ones(2, "i8"), "tensor<2xi32>", None, "16 bytes, but"),
        (np.ones(4, "i4")[::2], "tensor<2xi32>", None, "contiguous"),
        (np.ones(2, ">i4"), "tensor<2xi32>", None, "little-endian"),
        (np.ones(2, "i4"), "i32", None, "shaped type"),
        (np.ones(2, "i4"), "tensor<2xi32>", 3, "power of two"),
    ],
)
def test_bad_resources(data, kind, alignment, cause):
    with pytest.raises(ValueError, match=cause):
        resource(data, "blob", T(kind), alignment)
