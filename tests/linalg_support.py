"""Builds a function around a call of a linalg builder, and runs it on NumPy arrays."""

import numpy as np

from mlir import ir, jit
from mlir.dialects import func


def add_function(module, name, types, body):
    """Adds a function of `types`, given as text, that returns what `body` does."""
    with ir.InsertionPoint(module.body):
        parsed = [ir.Type.parse(text) for text in types]
        return func.FuncOp.from_py_func(*parsed, name=name)(lambda *args: body(*args)).func_op


def build(types, body):
    """Returns a verified module with the one function `f`."""
    module = ir.Module.create()
    add_function(module, "f", types, body)
    module.operation.verify()
    return module


def only_op(module):
    (op,) = [op for op in module.body.operations[0].entry_block if op.name.startswith("linalg.")]
    return op


def body_names(op):
    return [each.name for each in op.regions[0].blocks[0]][:-1]


def arguments(*types):
    """Returns an empty block with arguments of `types`, in a module that the block keeps alive."""
    with ir.InsertionPoint(ir.Module.create().body):
        return func.FuncOp("f", ([ir.Type.parse(text) for text in types], [])).add_entry_block()


def type_of(value):
    """The MLIR type of a NumPy array or scalar, as text."""
    bits = value.dtype.itemsize * 8
    element = {"f": f"f{bits}", "i": f"i{bits}", "b": "i1", "c": f"complex<f{bits // 2}>"}
    name = element[value.dtype.kind]
    if not isinstance(value, np.ndarray):
        return name
    return f"tensor<{''.join(f'{size}x' for size in value.shape)}{name}>"


def run(body, *values):
    return jit.compile(build(map(type_of, values), body)).f(*values)


def sample(shape, dtype, seed=0):
    """Small whole numbers of both signs, on which floats compute exactly."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(dtype)
