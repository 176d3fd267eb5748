"""From the grid dialect, with all shapes known, to linalg on tensors."""

from collections.abc import Callable
from typing import Any

from mlir import ir, rewrite
from mlir.dialects import arith, linalg, tensor

from . import dialect as grid

# Builds the tensor that replaces an op, from the op, its converted operands and the tensor's type.
Builder = Callable[[Any, list[Any], Any], Any]


def empty(type: Any) -> ir.Value:
    return tensor.empty(type.shape, type.element_type)


def zeros(type: Any) -> Any:
    return linalg.fill(arith.constant(type.element_type, 0.0), outs=[empty(type)])


def access(value: ir.Value[ir.RankedTensorType]) -> ir.AffineMap:
    """Follows both loops, but stays in place along a dimension of size 1."""
    zero, loop = ir.AffineConstantExpr.get(0), ir.AffineDimExpr.get
    indices = [zero if size == 1 else loop(n) for n, size in enumerate(value.type.shape)]
    return ir.AffineMap.get(2, 0, indices)


def pointwise(combine: Callable[..., ir.Value]) -> Builder:
    def build(op: Any, inputs: list[Any], type: ir.Type) -> Any:
        maps = [*map(access, inputs), ir.AffineMap.get_identity(2)]

        @linalg.generic(inputs, [empty(type)], maps, ["parallel", "parallel"])
        def result(lhs: ir.Value, rhs: ir.Value, _: ir.Value) -> ir.Value:
            return combine(lhs, rhs)

        return result

    return build


def row_sums(op: Any, inputs: list[Any], type: ir.Type) -> Any:
    start = zeros(type)
    maps = [ir.AffineMap.get_identity(2), access(start)]

    @linalg.generic(inputs, [start], maps, ["parallel", "reduction"])
    def result(element: ir.Value, total: ir.Value) -> ir.Value:
        return arith.addf(element, total)

    return result


BUILDERS: dict[type, Builder] = {
    grid.Literal: lambda op, inputs, type: arith.constant(type, op.value),
    grid.Add: pointwise(arith.addf),
    grid.Subtract: pointwise(arith.subf),
    grid.Multiply: pointwise(arith.mulf),
    grid.Divide: pointwise(arith.divf),
    grid.Sum: row_sums,
    grid.Exp: lambda op, inputs, type: linalg.exp(*inputs, outs=[empty(type)]),
    grid.Product: lambda op, inputs, type: linalg.matmul(*inputs, outs=[zeros(type)]),
    grid.Transpose: lambda op, inputs, type: linalg.transpose(
        *inputs, outs=[empty(type)], permutation=[1, 0]
    ),
}


def to_tensor(type: ir.Type) -> ir.Type:
    shape = type.shape if isinstance(type, grid.Matrix) else None
    return ir.RankedTensorType.get(shape, ir.F64Type.get()) if shape else type


def replace(op: ir.OpView, adaptor: Any, types: rewrite.TypeConverter, rewriter: Any) -> None:
    with rewriter.ip, op.location:
        result_type = types.convert_type(op.result.type)
        rewriter.replace_op(op, BUILDERS[type(op)](op, list(adaptor.operands), result_type))


def lower_to_linalg(module: ir.Module) -> None:
    types = rewrite.TypeConverter()
    types.add_conversion(to_tensor)
    target = rewrite.ConversionTarget()
    target.add_illegal_dialect(grid.Grid)
    patterns = rewrite.RewritePatternSet()
    patterns.add_structural_conversions(types, target)
    for op_class in BUILDERS:
        patterns.add_conversion(op_class, replace, types)
    rewrite.apply_partial_conversion(module, target, patterns.freeze())
