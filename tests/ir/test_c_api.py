import gc
import importlib.util
import runpy
from pathlib import Path

import pytest

from ir_support import SAMPLE, entry, flat, names, stale
from mlir import ir

pytestmark = pytest.mark.usefixtures("loose_context")


@pytest.fixture(scope="module")
def surgery(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surgery")
    script = Path(__file__).parents[2] / "examples" / "c_extension" / "build.py"
    runpy.run_path(str(script))["build"](folder)
    spec = importlib.util.spec_from_file_location("surgery", next(folder.glob("*.so")))
    return importlib.util.module_from_spec(spec)


def test_ops_cross_in_both_directions(surgery):
    module = flat(3)
    assert surgery.list_ops(module.operation) == list(module.body)


def test_destroyed_op_raises_in_python(surgery):
    module = ir.Module.parse(SAMPLE)
    block, value = entry(module), entry(module).operations[0].result
    surgery.destroy(value.owner)
    with stale("native code"):
        _ = value.type
    assert len(block.operations) == 3
    function = block.owner
    surgery.destroy(function)
    with stale("native code"):
        surgery.destroy(function)
    with stale("native code"):
        len(block.operations)


def test_op_moved_to_another_module_keeps_it_alive(surgery):
    source, destination = ir.Module.parse(SAMPLE), flat(1)
    inner = entry(source).operations[1]
    surgery.move_before(source.body.operations[0], destination.body.operations[0])
    del source, destination
    gc.collect()
    assert names(inner.parent.block) == ["func.func", "t.op0"]


def test_edit_from_c_is_seen_by_the_verifier(surgery):
    module = ir.Module.parse(SAMPLE)
    surgery.move_before(entry(module).operations[2], entry(module).operations[1])
    with pytest.raises(ir.MLIRError, match="does not dominate"):
        module.operation.verify()


def test_fill_linalg_body(surgery):
    module = ir.Module.parse("func.func @f(%x: f32, %m: memref<4xf32>) { return }")
    op = ir.Operation.create(
        "linalg.fill",
        operands=entry(module).arguments,
        attributes={"operandSegmentSizes": ir.Attribute.parse("array<i32: 1, 1>")},
        regions=1,
        ip=ir.InsertionPoint.at_block_begin(entry(module)),
    )
    surgery.fill_body(op)
    assert names(op.regions[0].blocks[0]) == ["linalg.yield"]
    assert module.operation.verify()


def test_capsules_round_trip(context):
    module = ir.Module.parse(SAMPLE)
    value = entry(module).arguments[0]
    objects = {
        "Context": context,
        "Module": module,
        "Operation": module.operation,
        "Value": value,
        "Type": value.type,
        "TypeID": value.type.typeid,
        "Attribute": value.location.attr,
        "Location": value.location,
    }
    for name, original in objects.items():
        assert f'"mlir.ir.{name}._CAPIPtr"' in repr(original._CAPIPtr)
        assert getattr(ir, name)._CAPICreate(original._CAPIPtr) == original
        with pytest.raises(ValueError, match="must be a capsule called"):
            getattr(ir, name)._CAPICreate(module.body._CAPIPtr)
    assert ir.Module._CAPICreate(module._CAPIPtr) is module


def test_module_handed_over_and_back(context):
    module = ir.Module.parse(SAMPLE)
    text, capsule = str(module), module._CAPIPtr
    module._clear_mlir_module()
    assert context._get_live_module_count() == 0
    assert str(ir.Module._CAPICreate(capsule)) == text
