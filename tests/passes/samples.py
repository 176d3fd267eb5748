"""IR that the tests of passes and patterns share."""

from ir_support import SAMPLE
from mlir import ir


class Boom(Exception):
    pass


def explode(*_):
    raise Boom("from the callback")


def sample():
    return ir.Module.parse(SAMPLE)


def functions(count):
    return ir.Module.parse("".join(SAMPLE.replace("@f", f"@f{i}") for i in range(count)))


def body_of(function):
    return function.regions[0].blocks[0]


def ops_of(module):
    """The ops of the first function."""
    return list(body_of(module.body.operations[0]).operations)


def op_names(module):
    return [op.operation.name for op in ops_of(module)]
