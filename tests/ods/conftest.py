import types

import pytest

from mlir import ir


@pytest.fixture
def f(loose_context):
    """Builds inside a function, whose arguments and types are the attributes of the fixture."""
    module = ir.Module.parse("""
        func.func private @pair() -> (index, index)
        func.func @f(%n: i32, %x: f32, %i: index, %c: i1, %m: memref<4xf32>, %t: tensor<4xf32>,
                     %p: !llvm.ptr) { return }""")
    pair, function = module.body.operations
    block = function.regions[0].blocks[0]
    block.operations[0].erase()
    values = dict(zip("nxicmtp", block.arguments, strict=True))
    scalars = {str(value.type): value.type for value in block.arguments[:4]}
    with ir.InsertionPoint(block):
        yield types.SimpleNamespace(module=module, block=block, pair=pair, **values, **scalars)
