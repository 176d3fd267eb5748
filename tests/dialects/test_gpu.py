import pytest

from mlir import ir
from mlir.dialects import gpu


def test_kernel_and_its_launch(top):
    top.module.operation.attributes["gpu.container_module"] = ir.UnitAttr.get()
    with ir.InsertionPoint(gpu.GPUModuleOp("kernels").bodyRegion.blocks.append()):
        kernel = gpu.GPUFuncOp(
            ir.FunctionType.get([top.x.type], []),
            "scale",
            kernel=True,
            known_block_size=[4, 1, 1],
            body_builder=lambda op: gpu.ReturnOp([]),
        )
    assert (kernel.name.value, kernel.is_kernel, kernel.arguments) == ("scale", True, [top.x.type])
    assert list(kernel.known_block_size) == [4, 1, 1]

    with ir.InsertionPoint.at_block_terminator(top.block):
        arguments = ["kernels", "scale"], (top.i, top.j, top.j), (4, top.j, top.j), [top.x]
        assert isinstance(gpu.launch_func(*arguments), gpu.LaunchFuncOp)
        token = gpu.launch_func(*arguments, [gpu.wait()])
    assert token.type == gpu.gpu_async_token()
    assert (
        "gpu.launch_func @kernels::@scale blocks in (%arg0, %arg1, %arg1) "
        "threads in (%c4, %arg1, %arg1) args(%arg2 : f32)"
    ) in top.text()


def test_entry_block_is_added_once(body):
    op = gpu.GPUFuncOp(ir.FunctionType.get([body.n.type], []), "g")
    assert not op.is_kernel
    with pytest.raises(RuntimeError, match="add_entry_block"):
        _ = op.entry_block
    assert op.add_entry_block() == op.entry_block
    with pytest.raises(RuntimeError, match="already"):
        op.add_entry_block()


def test_launch_decorator(body):
    @gpu.launch((body.i,) * 3, (body.j,) * 3)
    def _(*ids):
        gpu.printf("%d of %d", ids[3], ids[9])

    assert body.text().endswith(
        '{ gpu.printf "%d of %d", %arg10, %arg16 : index, index gpu.terminator }'
    )


def test_failed_builders_leave_nothing(body):
    type = ir.FunctionType.get([], [])
    with pytest.raises(ValueError, match="sym_name"):
        gpu.GPUFuncOp(type)
    with pytest.raises(ValueError, match="known_grid_size"):
        gpu.GPUFuncOp(type, "g", known_grid_size=3)
    with pytest.raises(ZeroDivisionError):
        gpu.GPUFuncOp(type, "g", body_builder=lambda op: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        gpu.launch((1, 1, 1), (1, 1, 1))(lambda *ids: 1 / 0)
    with pytest.raises(ValueError, match="block_size needs x, y and z"):
        gpu.LaunchOp((1, 1, 1), (1, 1))
    with pytest.raises((TypeError, ValueError)):
        gpu.launch_func(["a", "b"], (1, 1, 1), (1, 1, 1), dynamic_shared_memory_size="big")
    assert body.names() == []


def test_object_attribute(context):
    target = ir.Attribute.parse("#nvvm.target")
    properties = ir.DictAttr.get({"O": ir.UnitAttr.get()})
    attribute = gpu.ObjectAttr.get(target, gpu.CompilationTarget.Fatbin, b"a\0\xff", properties)
    assert str(attribute) == r'#gpu.object<#nvvm.target, properties = {O}, "a\00\FF">'
    parsed = ir.Attribute.parse(str(attribute))
    assert (parsed.target, parsed.format, parsed.object) == (target, 4, b"a\0\xff")
    assert (parsed.properties, parsed.kernels) == (properties, None)


def test_bad_object_attributes_are_refused(context):
    target = ir.Attribute.parse("#nvvm.target")
    with pytest.raises(ValueError, match="format"):
        gpu.ObjectAttr.get(target, 77, b"")
    with pytest.raises(ValueError, match="kernels"):
        gpu.ObjectAttr.get(target, 1, b"", kernels=target)
    with pytest.raises(ir.MLIRError, match="TargetAttrInterface"):
        gpu.ObjectAttr.get(ir.UnitAttr.get(), 1, b"")


def test_launch_in_clusters(body):
    op = gpu.launch_func(["m", "k"], [1, 1, 1], [1, 1, 1], cluster_size=(2, body.i, 3))
    assert op.clusterSizeX.owner.literal_value == 2
    assert op.clusterSizeY == body.i
    assert op.clusterSizeZ.owner.literal_value == 3
    before = body.names()
    with pytest.raises(ValueError, match="cluster_size needs x, y and z"):
        gpu.launch_func(["m", "k"], [1, 1, 1], [1, 1, 1], cluster_size=(2, 2))
    assert body.names() == before
