import pytest

from mlir import ir


class Body:
    """The body of a function that ends in a return, and its arguments by name."""

    def __init__(self):
        self.module = ir.Module.parse("""
            func.func @f(%i: index, %j: index, %x: f32, %flag: i1, %n: i32, %tensor: tensor<8xf32>,
                         %matrix: memref<10x10xi32>) {
              return
            }
            func.func private @pair() -> (index, index)""")
        function, self.pair = self.module.body.operations
        self.block = function.regions[0].blocks[0]
        self.i, self.j, self.x, self.flag, self.n, self.tensor, self.matrix = self.block.arguments

    def text(self):
        """What has been built, verified and on one line."""
        self.module.operation.verify()
        lines = self.module.body.operations[0].operation.get_asm(use_local_scope=True).splitlines()
        return " ".join(" ".join(lines[1:-2]).split())

    def names(self):
        return [op.operation.name for op in self.block.operations][:-1]


@pytest.fixture
def body(context):
    body = Body()
    with ir.InsertionPoint.at_block_terminator(body.block):
        yield body
    # pytest holds a fixture's value until after the check for live contexts.
    vars(body).clear()


@pytest.fixture
def top(body):
    """The module of `body`, with the insertion point at its end."""
    with ir.InsertionPoint(body.module.body):
        yield body
