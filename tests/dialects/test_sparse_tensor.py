import pytest

from mlir import ir
from mlir.dialects.sparse_tensor import EncodingAttr, LevelFormat, LevelProperty

level = EncodingAttr.build_level_type


def affine_map(text):
    return ir.Attribute.parse(f"affine_map<{text}>").value


def test_encoding_equals_the_parsed_one(context):
    levels = [level(LevelFormat.dense), level(LevelFormat.compressed, [LevelProperty.non_unique])]
    transposed, one = affine_map("(i, j) -> (j, i)"), ir.Attribute.parse("1.0 : f32")
    made = EncodingAttr.get(levels, transposed, None, 16, 32, one)
    parsed = ir.Attribute.parse("""#sparse_tensor.encoding<{
        map = (i, j) -> (j : dense, i : compressed(nonunique)),
        posWidth = 16, crdWidth = 32, explicitVal = 1.0 : f32}>""")
    assert made == parsed
    assert parsed.lvl_types == levels
    assert parsed.lvl_formats_enum == [LevelFormat.dense, LevelFormat.compressed]
    assert (parsed.dim_to_lvl, parsed.lvl_to_dim) == (transposed, transposed)
    assert (parsed.pos_width, parsed.crd_width) == (16, 32)
    assert (parsed.explicit_val, parsed.implicit_val) == (one, None)
    assert (parsed.structured_n, parsed.structured_m) == (0, 0)


def test_structured_level(context):
    levels = [LevelFormat.dense, level(LevelFormat.n_out_of_m, [], 2, 4)]
    encoding = EncodingAttr.get(levels, None, None, 0, 0)
    assert "d1 : structured[2, 4]" in str(encoding)
    assert (encoding.structured_n, encoding.structured_m) == (2, 4)


def test_bad_levels_are_refused(context):
    for call in (
        lambda: level(LevelFormat.dense, [LevelProperty.soa]),
        lambda: level(LevelFormat.dense | LevelFormat.compressed),
        lambda: level(LevelFormat.n_out_of_m, [], 2, 256),
        lambda: EncodingAttr.get([0], None, None, 0, 0),
    ):
        with pytest.raises(ValueError):
            call()


def test_bad_encodings_are_refused(context):
    dense = level(LevelFormat.dense)
    for levels, map, width in [
        ([], None, 0),
        ([dense], None, 7),
        ([dense], affine_map("(i, j) -> (j, i)"), 0),
        ([dense] * 2, affine_map("(i, j) -> ((i + j) floordiv 2, (i + j) mod 2)"), 0),
    ]:
        with pytest.raises((ir.MLIRError, ValueError)):
            EncodingAttr.get(levels, map, None, width, 0)


def test_stored_values_are_numbers(context):
    arguments = [LevelFormat.compressed], None, None, 0, 0
    number = ir.Attribute.parse("#complex.number<:f32 1.0, 0.0>")
    assert EncodingAttr.get(*arguments, number).explicit_val == number
    with pytest.raises(ValueError, match="implicit_val"):
        EncodingAttr.get(*arguments, implicit_val=ir.UnitAttr.get())
