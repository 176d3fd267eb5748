"""The grid dialect: one type, its ops, and the algebra that simplifies them."""

from collections.abc import Sequence

import numpy as np

from mlir import ir, rewrite
from mlir.dialects import ext

Shape = tuple[int, int]
Constant = ir.DenseElementsAttr | None


class Grid(ext.Dialect, name="grid"):
    pass


class Matrix(Grid.Type, name="matrix", assembly_format="(`<` $rows^ `by` $columns `>`)?"):
    rows: int | None = None
    columns: int | None = None

    @property
    def shape(self) -> Shape | None:
        return (int(self.rows), int(self.columns)) if self.rows and self.columns else None


class Literal(
    Grid.Operation,
    name="literal",
    traits=[ext.Pure, ext.ConstantLike],
    assembly_format="$value attr-dict",
):
    value: ir.DenseElementsAttr
    out: ext.Result[Matrix] = ext.infer_result()

    def infer_result_types(self) -> Matrix:
        return Matrix.get(*ir.ShapedType(self.value.type).shape)


class Computation(Grid.Operation, traits=[ext.Pure]):
    """An op whose shape follows from those of its operands."""

    out: ext.Result[Matrix] = ext.infer_result()

    def shape(self, *operands: Shape) -> Shape | None:
        """None if the operands do not fit together."""
        raise NotImplementedError

    def operand_shapes(self) -> list[Shape]:
        """Empty until all are known."""
        shapes = [shape for each in self.operands if (shape := Matrix(each.type).shape)]
        return shapes if len(shapes) == len(self.operands) else []

    def infer_result_types(self) -> Matrix:
        shapes = self.operand_shapes()
        return Matrix.get(*shape) if shapes and (shape := self.shape(*shapes)) else Matrix.get()

    def verify_invariants(self) -> bool:
        if (shapes := self.operand_shapes()) and not self.shape(*shapes):
            sizes = " and ".join(f"{rows} by {columns}" for rows, columns in shapes)
            self.location.emit_error(f"{self.name} cannot take matrices of {sizes}")
            return False
        return True


class Unary(Computation, assembly_format="$input attr-dict `:` type($input)"):
    input: ext.Operand[Matrix]


class Binary(Computation, assembly_format="$lhs `,` $rhs attr-dict `:` type(operands)"):
    lhs: ext.Operand[Matrix]
    rhs: ext.Operand[Matrix]


class Pointwise(Binary):
    """Combines two matrices element by element. A single row or column is repeated to fit."""

    def shape(self, *operands: Shape) -> Shape | None:
        rows, columns = ({*sizes} - {1} or {1} for sizes in zip(*operands, strict=True))
        return (rows.pop(), columns.pop()) if len(rows) == len(columns) == 1 else None


class Add(Pointwise, name="add", traits=[ext.Commutative]):
    pass


class Subtract(Pointwise, name="subtract"):
    pass


class Multiply(Pointwise, name="multiply", traits=[ext.Commutative]):
    def fold(self, lhs: Constant, rhs: Constant) -> ir.Value | None:
        return self.lhs if rhs is not None and np.array_equal(rhs, [[1]]) else None


class Divide(Pointwise, name="divide"):
    pass


class Exp(Unary, name="exp"):
    def shape(self, *operands: Shape) -> Shape:
        return operands[0]


class Sum(Unary, name="sum"):
    """The sum of each row."""

    def shape(self, *operands: Shape) -> Shape:
        return operands[0][0], 1


class Transpose(Unary, name="transpose"):
    def shape(self, *operands: Shape) -> Shape:
        return operands[0][1], operands[0][0]

    def fold(self, input: Constant) -> ir.Attribute | ir.Value | None:
        if input is not None:
            return ir.DenseElementsAttr.get(np.asarray(input).T)
        inner = self.input.owner
        return inner.input if isinstance(inner, Transpose) else None


class Product(Binary, name="product"):
    def shape(self, *operands: Shape) -> Shape | None:
        (rows, left), (right, columns) = operands
        return (rows, columns) if left == right else None

    def canonicalize(self, rewriter: rewrite.PatternRewriter) -> bool:
        """Turns (a @ b) @ c into a @ (b @ c) where that takes fewer multiplications."""
        inner = self.lhs.owner
        if not (isinstance(inner, Product) and self.operand_shapes()):
            return True  # No match.
        (m, n), (p, q) = inner.operand_shapes()[0], self.operand_shapes()[1]
        if n * q * (m + p) >= m * p * (n + q) or len(list(inner.out.uses)) > 1:
            return True
        with rewriter.ip, self.location:
            rewriter.replace_op(self, Product(inner.lhs, Product(inner.rhs, self.rhs)))
        return False


class Call(
    Grid.Operation,
    name="call",
    traits=[ext.CallLike],
    assembly_format="$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $out)",
):
    out: ext.Result[Matrix]
    callee: ir.FlatSymbolRefAttr
    arguments: Sequence[ext.Operand[Matrix]]


class Cast(
    Grid.Operation,
    name="cast",
    traits=[ext.Pure, ext.CastLike],
    assembly_format="$input attr-dict `:` type($input) `to` type($out)",
):
    """What the inliner puts between an argument and a parameter of unknown shape."""

    out: ext.Result[Matrix]
    input: ext.Operand[Matrix]
