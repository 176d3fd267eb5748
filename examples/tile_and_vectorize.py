"""Tiles and vectorizes a matmul with a schedule written in Python, then runs it."""

import numpy as np

from mlir import ir, jit
from mlir.dialects import func, linalg, transform
from mlir.dialects.transform import structured

M, N, K = 64, 96, 32


def build_matmul() -> ir.Module:
    module = ir.Module.create()
    types = [ir.RankedTensorType.get(shape, ir.F32Type.get()) for shape in ([M, K], [K, N], [M, N])]
    with ir.InsertionPoint(module.body):
        function = func.FuncOp("matmul", (types, types[-1:]))
    with ir.InsertionPoint(function.add_entry_block()):
        a, b, c = function.arguments
        func.ReturnOp([linalg.matmul(a, b, outs=[c])])
    return module


def build_schedule() -> transform.NamedSequenceOp:
    """Cuts each matmul into 4x16 tiles, 8 deep, and turns the tiles into vector code."""
    module = ir.Module.create()
    module.operation.attributes["transform.with_named_sequence"] = ir.UnitAttr.get()
    with ir.InsertionPoint(module.body):
        main = transform.NamedSequenceOp("__transform_main", [transform.any_op_t()], [])
    with ir.InsertionPoint(main.body):
        matmuls = structured.MatchOp.match_op_names(main.bodyTarget, "linalg.matmul")
        structured.TileUsingForOp(matmuls, sizes=[4, 16, 8])
        functions = structured.MatchOp.match_op_names(main.bodyTarget, "func.func")
        structured.VectorizeChildrenAndApplyPatternsOp(functions)
        transform.YieldOp()
    return main


def main() -> None:
    with ir.Context(), ir.Location.unknown():
        module = build_schedule().apply(build_matmul())
        print(module)
        kernels = jit.compile(module)

    random = np.random.default_rng(0)
    a, b, c = (random.random(shape, np.float32) for shape in ((M, K), (K, N), (M, N)))
    np.testing.assert_allclose(kernels.matmul(a, b, c), c + a @ b, rtol=1e-5)
    print("The result matches NumPy.")


if __name__ == "__main__":
    main()
