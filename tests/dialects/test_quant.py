import pytest

from mlir import ir
from mlir.dialects import quant

parse = ir.Type.parse
SIGNED = quant.QuantizedType.FLAG_SIGNED
UNIFORM = "!quant.uniform<i8<-8:7>:f32, 0.5:2>"


def test_uniform(context):
    i8, f32 = parse("i8"), parse("f32")
    type = quant.UniformQuantizedType.get(SIGNED, i8, f32, 0.5, 2, -8, 7)
    assert type == parse(UNIFORM)
    assert isinstance(parse(UNIFORM), quant.QuantizedType)
    assert (type.scale, type.zero_point, type.is_fixed_point) == (0.5, 2, False)
    assert (type.flags, type.is_signed, type.storage_type, type.expressed_type) == (
        1,
        True,
        i8,
        f32,
    )
    assert (type.storage_type_min, type.storage_type_max) == (-8, 7)
    assert type.storage_type_integral_width == 8
    assert type.is_compatible_expressed_type(parse("tensor<2xf32>"))
    assert not type.is_compatible_expressed_type(i8)


def test_per_axis(context):
    common = SIGNED, parse("i8"), parse("f32")
    type = quant.UniformQuantizedPerAxisType.get(*common, [2.0, 0.5], [0, 3], 1, -128, 127)
    assert type == parse("!quant.uniform<i8:f32:1, {2.0, 0.5:3}>")
    assert (type.scales, type.zero_points, type.quantized_dimension) == ([2.0, 0.5], [0, 3], 1)
    with pytest.raises(ValueError, match="not 1 and 2"):
        quant.UniformQuantizedPerAxisType.get(*common, [1.0], [1, 2], 0, -8, 7)


def test_sub_channel(context):
    scales = ir.Attribute.parse("dense<[[1.0, 2.0]]> : tensor<1x2xf32>")
    zeros = ir.Attribute.parse("dense<[[1, 2]]> : tensor<1x2xi8>")

    def get(scales, zeros):
        return quant.UniformQuantizedSubChannelType.get(
            SIGNED, parse("i8"), parse("f32"), scales, zeros, [0, 1], [1, 2], -128, 127
        )

    type = get(scales, zeros)
    assert type == parse("!quant.uniform<i8:f32:{0:1, 1:2}, {{1.0:1, 2.0:2}}>")
    assert (type.scales, type.zero_points) == (scales, zeros)
    assert (type.quantized_dimensions, type.block_sizes) == ([0, 1], [1, 2])
    with pytest.raises(ValueError, match="zero_points must be dense"):
        get(scales, ir.UnitAttr.get())
    with pytest.raises(ir.MLIRError):
        get(zeros, scales)


def test_types_that_lack_a_part(context):
    assert quant.AnyQuantizedType.get(0, parse("i8"), parse("f32"), 0, 255) == parse(
        "!quant.any<u8:f32>"
    )
    assert parse("!quant.any<i8>").expressed_type is None

    calibrated = quant.CalibratedQuantizedType.get(parse("f32"), -1.0, 2.0)
    assert (calibrated.min, calibrated.max, calibrated.storage_type) == (-1.0, 2.0, None)
    with pytest.raises(ValueError, match="no storage type"):
        _ = calibrated.storage_type_integral_width
    with pytest.raises(TypeError, match="lacks"):
        calibrated.cast_to_storage_type(calibrated)


@pytest.mark.parametrize("container", ["{}", "tensor<2x?x{}>", "tensor<*x{}>"])
def test_casts(context, container):
    type = parse(UNIFORM)
    stored, expressed, quantized = (parse(container.format(t)) for t in ("i8", "f32", UNIFORM))
    assert type.cast_from_storage_type(stored) == quantized
    assert type.cast_from_expressed_type(expressed) == quantized
    assert type.cast_expressed_to_storage_type(expressed) == stored
    assert type.cast_to_storage_type(quantized) == stored
    assert type.cast_to_expressed_type(quantized) == expressed
    for cast in type.cast_from_storage_type, type.cast_to_storage_type, type.cast_to_expressed_type:
        with pytest.raises(TypeError, match="neither"):
            cast(expressed)


def test_default_limits():
    cls = quant.QuantizedType
    assert cls.default_minimum_for_integer(True, 8) == -128
    assert cls.default_maximum_for_integer(True, 8) == 127
    assert cls.default_maximum_for_integer(False, 64) == 2**64 - 1
    with pytest.raises(ValueError, match="integral_width"):
        cls.default_maximum_for_integer(True, 65)


def test_storage_must_be_an_integer(context):
    with pytest.raises(ir.MLIRError, match="storage type"):
        quant.UniformQuantizedType.get(0, parse("f32"), parse("f32"), 1.0, 0, 0, 1)
