"""Builds relu(a @ b + bias) with the op builders, compiles it, and checks it against NumPy.

python examples/demo.py
"""

import os
import sys
import timeit
from collections.abc import Callable
from typing import Any

# Both sides of the comparison get one thread.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import mlir.jit
from mlir import ir
from mlir.dialects import arith, func, linalg, tensor

ROWS, DEPTH, COLUMNS = 512, 384, 640


def build_layer() -> ir.Module:
    f32 = ir.F32Type.get()
    shapes = [ROWS, DEPTH], [DEPTH, COLUMNS], [COLUMNS]
    module = ir.Module.create()

    with ir.InsertionPoint(module.body):

        @func.func(*(ir.RankedTensorType.get(shape, f32) for shape in shapes))
        def layer(a: ir.Value, b: ir.Value, bias: ir.Value) -> ir.Value:
            empty = tensor.empty([ROWS, COLUMNS], f32)
            zeros = linalg.fill(arith.constant(f32, 0.0), outs=[empty])
            product = linalg.matmul(a, b, outs=[zeros])
            biases = linalg.broadcast(bias, outs=[empty], dimensions=[0])
            return arith.maximumf(arith.addf(product, biases), zeros)

    return module


def main() -> None:
    with ir.Context(), ir.Location.unknown():
        module = build_layer()
        print(module)
        layer = mlir.jit.compile(module, threads=1).layer

    rng = np.random.default_rng(0)
    a = rng.standard_normal((ROWS, DEPTH), np.float32)
    b = rng.standard_normal((DEPTH, COLUMNS), np.float32)
    bias = rng.standard_normal(COLUMNS, np.float32)
    runs: dict[str, Callable[[], Any]] = {
        "mlir.jit": lambda: layer(a, b, bias),
        "NumPy": lambda: np.maximum(a @ b + bias, 0),
    }

    error = np.abs(runs["mlir.jit"]() - runs["NumPy"]()).max()
    if not error < 1e-3:
        sys.exit(f"The result differs from NumPy's by {error}.")
    print(f"The result matches NumPy's, to within {error:.1e}.")
    for name, run in runs.items():
        print(f"{name:9}{1e3 * min(timeit.repeat(run, number=1, repeat=20)):6.2f} ms on one thread")


if __name__ == "__main__":
    main()
