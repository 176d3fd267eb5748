"""Rewrite patterns that turn arithmetic with a power of two into shifts and masks."""

from mlir import ir
from mlir.dialects import arith
from mlir.rewrite import PatternRewriter, RewritePatternSet, apply_patterns_and_fold_greedily

SOURCE = """
func.func @bucket(%key: i32) -> i32 {
  %c3 = arith.constant 3 : i32
  %c8 = arith.constant 8 : i32
  %c64 = arith.constant 64 : i32
  %scaled = arith.muli %c8, %key : i32
  %mixed = arith.muli %scaled, %c3 : i32
  %row = arith.divui %mixed, %c64 : i32
  %slot = arith.remui %row, %c8 : i32
  return %slot : i32
}
"""

# A pattern returns True when it does not match.
NO_MATCH = True


def exponent_of(value: ir.Value) -> int | None:
    """The n for which `value` is the integer constant 2**n, if there is one."""
    definer = value.owner
    if not isinstance(definer, arith.ConstantOp):
        return None
    constant = definer.value
    if not isinstance(constant, ir.IntegerAttr):
        return None
    number = constant.value
    return number.bit_length() - 1 if number > 0 and number.bit_count() == 1 else None


def reduce_strength(
    op: arith.MulIOp | arith.DivUIOp | arith.RemUIOp, rewriter: PatternRewriter
) -> bool | None:
    # The driver folds first, which moves the constant of a product to the right.
    exponent = exponent_of(op.rhs)
    if exponent is None:
        return NO_MATCH
    with rewriter.ip, op.location:
        if isinstance(op, arith.MulIOp):
            cheaper = arith.shli(op.lhs, arith.constant(op.rhs.type, exponent))
        elif isinstance(op, arith.DivUIOp):
            cheaper = arith.shrui(op.lhs, arith.constant(op.rhs.type, exponent))
        else:
            cheaper = arith.andi(op.lhs, arith.constant(op.rhs.type, 2**exponent - 1))
    rewriter.replace_op(op, [cheaper])
    return None


def main() -> None:
    with ir.Context():
        patterns = RewritePatternSet()
        for root in (arith.MulIOp, arith.DivUIOp, arith.RemUIOp):
            patterns.add(root, reduce_strength)

        module = ir.Module.parse(SOURCE)
        apply_patterns_and_fold_greedily(module, patterns.freeze())
        print(module)


if __name__ == "__main__":
    main()
