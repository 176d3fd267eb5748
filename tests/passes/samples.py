"""IR that the tests of passes and patterns share."""

from mlir import ir

FUNCTION = """
func.func @f(%a: i32, %b: i32) -> i32 {
  %unused = arith.constant 41 : i32
  %sum = arith.addi %a, %b : i32
  %product = arith.muli %sum, %b : i32
  return %product : i32
}
"""


class Boom(Exception):
    pass


def explode(*_):
    raise Boom("from the callback")


def sample():
    return ir.Module.parse(FUNCTION)


def functions(count):
    return ir.Module.parse("".join(FUNCTION.replace("@f", f"@f{i}") for i in range(count)))


def body_of(function):
    return function.regions[0].blocks[0]


def ops_of(module):
    """The ops of the first function."""
    return list(body_of(module.body.operations[0]).operations)


def op_names(module):
    return [op.operation.name for op in ops_of(module)]
