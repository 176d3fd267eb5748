"""build_generic, the `_ODS_*` protocol, and the inference interfaces."""

import pytest

from mlir import ir
from mlir.dialects import _ods_common, arith, func, scf, tosa


class Segmented(ir.OpView):
    OPERATION_NAME = "t.segmented"
    _ODS_OPERAND_SEGMENTS = (1, 0, -1)
    _ODS_RESULT_SEGMENTS = (0, -1)
    _ODS_REGIONS = (1, False)


def test_segments(f):
    op = Segmented.build_generic([None, [f.f32] * 2], [f.n, None, [f.x, f.i]], regions=3)
    assert list(op.attributes["operandSegmentSizes"]) == [1, 0, 2]
    assert list(op.attributes["resultSegmentSizes"]) == [0, 2]
    assert (list(op.operands), len(op.regions)) == ([f.n, f.x, f.i], 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: {"operands": [f.n]}, "operands must have 3 groups, not 1"),
        (lambda f: {"operands": [None, None, None]}, "must be a Value"),
        (lambda f: {"results": [None, f.i32]}, "must be a sequence of Types"),
        (lambda f: {"regions": 0}, "regions must be at least 1, not 0"),
        (lambda f: {"regions": -1}, "regions must be from 0"),
        (lambda f: {"attributes": {"operandSegmentSizes": ir.UnitAttr.get()}}, "cannot be given"),
        (lambda f: {"attributes": {"a": 1}}, "a must be an Attribute, not int"),
    ],
)
def test_refusals(f, change, message):
    with pytest.raises(ValueError, match=message):
        Segmented.build_generic(**{"results": [None, []], "operands": [f.n, None, []], **change(f)})
    assert len(f.block.operations) == 0


def test_generated_classes_follow_the_protocol(f):
    assert arith.AddIOp.build_generic(operands=[f.n, f.n]).result.type == f.i32
    loop = scf.ParallelOp.build_generic([], [[f.i], [f.i], [f.i, f.i], []]).opview
    assert (len(loop.step), len(loop.regions)) == (2, 1)
    with pytest.raises(ValueError, match="exactly 0"):
        func.ReturnOp.build_generic(regions=1)


def test_infer_type_interface(f):
    of_class = ir.InferTypeOpInterface(arith.CmpIOp)
    predicate = ir.DictAttr.get({"predicate": ir.Attribute.parse("0")})
    assert of_class.inferReturnTypes([f.n, None, [f.n]], predicate) == [f.i1]
    with pytest.raises(ValueError, match=r"(?s)Failed to infer result types.* needs the attribute"):
        of_class.inferReturnTypes([f.n, f.n])
    with pytest.raises(TypeError, match="made from a class"):
        _ = of_class.operation
    assert list(f.n.uses) == []

    add = arith.AddIOp(f.n, f.n)
    of_op = ir.InferTypeOpInterface(add)
    assert (of_op.operation, type(of_op.opview)) == (add.operation, arith.AddIOp)
    with pytest.raises(ValueError, match="does not implement InferTypeOpInterface"):
        ir.InferTypeOpInterface(func.ReturnOp)


def test_inference_from_regions(f):
    branch = scf.IfOp(f.c, [f.f32], has_else=True)
    scf.YieldOp([f.x], ip=ir.InsertionPoint(branch.then_block))
    interface = ir.InferTypeOpInterface(branch)
    assert interface.inferReturnTypes([f.c], regions=list(branch.regions)) == [f.f32]
    with pytest.raises(ValueError, match="has 2 regions"):
        interface.inferReturnTypes([f.c])


def test_infer_shaped_type_interface(f):
    [shape] = ir.InferShapedTypeOpInterface(tosa.AddOp).inferReturnTypeComponents([f.t, f.t])
    assert (shape.has_rank, shape.rank, shape.shape) == (True, 1, [4])


def test_shaped_type_components(f):
    unranked = ir.ShapedTypeComponents.get(f.f32)
    assert (unranked.has_rank, unranked.rank, unranked.shape) == (False, None, None)
    ranked = ir.ShapedTypeComponents.get([2, 3], f.f32, ir.UnitAttr.get())
    assert (ranked.rank, ranked.shape, ranked.element_type) == (2, [2, 3], f.f32)


def test_mixed_index_helpers(f):
    four, marker = ir.IntegerAttr.get(f.i32, 4), ir.ShapedType.get_dynamic_size()
    assert _ods_common._dispatch_dynamic_index_list([1, four, f.i, [2]]) == (
        [f.i],
        [1, 4, marker, 2],
        [False, False, False, True],
    )
    dynamic, packed, static = _ods_common._dispatch_mixed_values([four, f.i])
    assert (dynamic, packed, list(static)) == ([f.i], None, [4, marker])
    assert _ods_common._dispatch_mixed_values(f.i) == ([], f.i, None)
    assert str(_ods_common._get_int_array_array_attr([[1, four], []])) == "[[1, 4], []]"
