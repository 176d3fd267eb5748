"""Shape inference, for a function whose calls have been inlined."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import func

from .dialect import Cast, Computation, Matrix, Shape


def infer_shapes(function: func.FuncOp, shapes: Sequence[Shape]) -> None:
    if len(shapes) != len(function.arguments):
        raise ir.MLIRError.at(function.location, f"main was given {len(shapes)} arguments")
    for argument, shape in zip(function.arguments, shapes, strict=True):
        argument.set_type(Matrix.get(*shape))
    *body, end = function.entry_block
    for op in body:
        if isinstance(op, Cast):
            op.out.replace_all_uses_with(op.input)
            op.erase()
        elif isinstance(op, Computation):
            op.out.set_type(op.infer_result_types())
    function.function_type = ir.FunctionType.get(function.arguments.types, end.operands.types)
    function.verify()
