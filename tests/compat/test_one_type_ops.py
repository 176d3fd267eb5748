"""Ops whose types are all one skip two of MLIR's verifiers, and are valid just where they were."""

import itertools
import re

from compat.reference import mlir_opt
from mlir import ir

TYPES = ["f32", "vector<[4]xf32>", "vector<4xf32>", "tensor<4xf32>", "tensor<*xf32>"]


def function(name, *types):
    *operands, result = types
    values = [f"%a{index}" for index in range(len(operands))]
    arguments = ", ".join(map(": ".join, zip(values, operands, strict=True)))
    return (
        f'func.func @f({arguments}) {{ %r = "{name}"({", ".join(values)}) '
        f": ({', '.join(operands)}) -> {result} return }}"
    )


def is_valid(text):
    try:
        return ir.Module.parse(text).operation.verify()
    except ir.MLIRError:
        return False


def test_validity_is_as_in_mlir_opt(context):
    texts = [function("math.exp", *types) for types in itertools.product(TYPES, repeat=2)]
    texts += [function("arith.addf", a, b, a) for a, b in itertools.product(TYPES, repeat=2)]
    report = mlir_opt("\n// -----\n".join(texts), "--split-input-file").stderr.decode()
    refused = {int(line) // 2 for line in re.findall(r"<stdin>:(\d+)\D.* error: ", report)}
    assert 0 < len(refused) < len(texts)
    assert {index for index, text in enumerate(texts) if not is_valid(text)} == refused
