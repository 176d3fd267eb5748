"""OpDSL's functions, casts and numbers as arith, math and complex ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..... import ir
from .... import _arith_ops_gen as arith
from .... import _complex_ops_gen as complex_
from .... import _math_ops_gen as math


class _Ops(NamedTuple):
    """The op class that computes a function for each kind of type that has one."""

    floating: Any = None
    integer: Any = None
    boolean: Any = None
    complex: Any = None


_FUNCTIONS = {
    "exp": _Ops(math.ExpOp, complex=complex_.ExpOp),
    "log": _Ops(math.LogOp, complex=complex_.LogOp),
    "abs": _Ops(math.AbsFOp, math.AbsIOp),
    "ceil": _Ops(math.CeilOp),
    "floor": _Ops(math.FloorOp),
    "negf": _Ops(arith.NegFOp, complex=complex_.NegOp),
    "round": _Ops(math.RoundOp),
    "sqrt": _Ops(math.SqrtOp, complex=complex_.SqrtOp),
    "rsqrt": _Ops(math.RsqrtOp, complex=complex_.RsqrtOp),
    "tanh": _Ops(math.TanhOp, complex=complex_.TanhOp),
    "erf": _Ops(math.ErfOp),
    "add": _Ops(arith.AddFOp, arith.AddIOp, arith.OrIOp, complex_.AddOp),
    "sub": _Ops(arith.SubFOp, arith.SubIOp, arith.SubIOp, complex_.SubOp),
    "mul": _Ops(arith.MulFOp, arith.MulIOp, arith.AndIOp, complex_.MulOp),
    "div": _Ops(arith.DivFOp, arith.DivSIOp, complex=complex_.DivOp),
    "div_unsigned": _Ops(integer=arith.DivUIOp),
    "max_signed": _Ops(arith.MaximumFOp, arith.MaxSIOp, arith.MaxSIOp),
    "min_signed": _Ops(arith.MinimumFOp, arith.MinSIOp, arith.MinSIOp),
    "max_unsigned": _Ops(arith.MaximumFOp, arith.MaxUIOp, arith.MaxUIOp),
    "min_unsigned": _Ops(arith.MinimumFOp, arith.MinUIOp, arith.MinUIOp),
    "powf": _Ops(math.PowFOp, complex=complex_.PowOp),
}


def _kind(type_: ir.Type) -> str:
    """Returns the field of `_Ops` for a type, or "" if there is none."""
    if isinstance(type_, ir.FloatType):
        return "floating"
    if isinstance(type_, ir.IntegerType) and type_.is_signless:
        return "boolean" if type_.width == 1 else "integer"
    if isinstance(type_, ir.IndexType):
        return "integer"
    return "complex" if isinstance(type_, ir.ComplexType) else ""


def apply(name: str, operands: Sequence[ir.Value]) -> ir.Value:
    """Builds the unary, binary or ternary function `name`."""
    types = [operand.type for operand in operands]
    op_class: Any = None
    if name == "square":
        return apply("mul", [operands[0], operands[0]])
    if name == "reciprocal":
        return apply("div", [constant(1, types[0]), operands[0]])
    if name == "select":
        if _kind(types[0]) == "boolean" and types[1] == types[2]:
            op_class = arith.SelectOp
    elif types[0] == types[-1]:
        op_class = getattr(_FUNCTIONS.get(name), _kind(types[0]), None)
    if op_class is None:
        raise ValueError(f"{name} is not defined for ({', '.join(map(str, types))})")
    result: ir.Value = op_class(*operands).result
    return result


def constant(number: float, type_: ir.Type) -> ir.Value:
    if isinstance(type_, ir.ComplexType):
        parts: list[ir.Attribute] = [ir.FloatAttr.get(type_.element_type, x) for x in (number, 0.0)]
        return complex_.ConstantOp(type_, ir.ArrayAttr.get(parts)).result
    if _kind(type_) == "floating":
        return arith.ConstantOp(ir.FloatAttr.get(type_, float(number))).result
    if not _kind(type_) or number % 1 != 0:
        raise ValueError(f"{number} is not a value of {type_}")
    return arith.ConstantOp(ir.IntegerAttr.get(type_, int(number))).result


def cast(value: ir.Value, target: ir.Type, unsigned: bool) -> ir.Value:
    source = value.type
    if source == target:
        return value
    op_class: Any
    match source, target:
        case ir.FloatType(), ir.FloatType() if source.width == target.width:
            # Such as f16 and bf16, between which arith has no op.
            return cast(cast(value, ir.F32Type.get(), unsigned), target, unsigned)
        case ir.FloatType(), ir.FloatType():
            op_class = arith.ExtFOp if source.width < target.width else arith.TruncFOp
        case ir.IntegerType(), ir.IntegerType():
            extend = arith.ExtUIOp if unsigned else arith.ExtSIOp
            op_class = extend if source.width < target.width else arith.TruncIOp
        case ir.IntegerType(), ir.FloatType():
            op_class = arith.UIToFPOp if unsigned else arith.SIToFPOp
        case ir.FloatType(), ir.IntegerType():
            op_class = arith.FPToUIOp if unsigned else arith.FPToSIOp
        case (ir.IndexType(), ir.IntegerType()) | (ir.IntegerType(), ir.IndexType()):
            widens_unsigned = unsigned and isinstance(target, ir.IndexType)
            op_class = arith.IndexCastUIOp if widens_unsigned else arith.IndexCastOp
        case (ir.IndexType(), ir.FloatType()) | (ir.FloatType(), ir.IndexType()):
            return cast(cast(value, ir.IntegerType.get_signless(64), unsigned), target, unsigned)
        case ir.ComplexType(), ir.ComplexType():
            parts = complex_.ReOp(value).result, complex_.ImOp(value).result
            real, imaginary = (cast(part, target.element_type, unsigned) for part in parts)
            return complex_.CreateOp(target, real, imaginary).result
        case _, ir.ComplexType():
            real = cast(value, target.element_type, unsigned)
            return complex_.CreateOp(target, real, constant(0, target.element_type)).result
        case _:
            op_class = None
    if op_class is None or not _kind(source) or not _kind(target):
        raise ValueError(f"there is no cast from {source} to {target}")
    result: ir.Value = op_class(target, value).result
    return result
