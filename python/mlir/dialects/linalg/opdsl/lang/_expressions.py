"""The right-hand sides of a definition: element reads, constants and functions of them.

Expressions form a graph with sharing, so nothing here walks them as trees.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from numbers import Integral, Real
from typing import TypeAlias

from ..... import ir
from ._operands import OperandDef, OperandKind
from .affine import AffineBuildState, AffineExprDef, DimDef, dims_in
from .scalar_expr import (
    FunctionKind,
    ScalarArg,
    ScalarConst,
    ScalarExpression,
    ScalarFn,
    ScalarIndex,
)
from .types import F64, I64, INDEX, TypeVar

__all__ = [
    "BinaryFn",
    "BinaryFnType",
    "ReduceFn",
    "ReduceFnType",
    "ReduceFnUse",
    "ScalarDef",
    "TensorExpression",
    "TensorFn",
    "TensorReduceFn",
    "TensorUse",
    "TernaryFn",
    "TernaryFnType",
    "TypeFn",
    "TypeFnType",
    "UnaryFn",
    "UnaryFnType",
    "const",
    "index",
]

Argument: TypeAlias = "TensorExpression | int | float"


class TensorExpression:
    """A scalar that the op computes in each iteration."""

    args: Sequence[TensorExpression] = ()
    # None while the expression holds only Python numbers, which take the type of what they meet.
    element_type: TypeVar | None = None

    def visit_tensor_exprs(self, callback: Callable[[TensorExpression], object]) -> None:
        for expr in in_evaluation_order([self]):
            callback(expr)

    def collect_dim_uses(self, uses: set[DimDef]) -> None:
        uses |= dims_read_by(in_evaluation_order([self]))

    def collect_indices(self, indices: set[index]) -> None:
        indices.update(x for x in in_evaluation_order([self]) if isinstance(x, index))

    def collect_scalar_uses(self, uses: set[ScalarDef]) -> None:
        uses.update(x for x in in_evaluation_order([self]) if isinstance(x, ScalarDef))

    def collect_tensor_uses(self, uses: set[TensorUse]) -> None:
        uses.update(x for x in in_evaluation_order([self]) if isinstance(x, TensorUse))

    def to_scalar_expression(self) -> ScalarExpression:
        done: dict[TensorExpression, ScalarExpression] = {}
        for expr in in_evaluation_order([self]):
            done[expr] = expr._to_scalar([done[arg] for arg in expr.args])
        return done[self]

    def _to_scalar(self, args: list[ScalarExpression]) -> ScalarExpression:
        raise ValueError(f"{self!r} has no scalar form until it is assigned to an output")

    def with_default_type(self, type_var: TypeVar) -> TensorExpression:
        """Returns the expression with its Python numbers typed, if nothing else types them."""
        return self

    def __add__(self, rhs: Argument) -> TensorExpression:
        return BinaryFn.add(self, rhs)

    def __radd__(self, lhs: Argument) -> TensorExpression:
        return BinaryFn.add(lhs, self)

    def __sub__(self, rhs: Argument) -> TensorExpression:
        return BinaryFn.sub(self, rhs)

    def __rsub__(self, lhs: Argument) -> TensorExpression:
        return BinaryFn.sub(lhs, self)

    def __mul__(self, rhs: Argument) -> TensorExpression:
        return BinaryFn.mul(self, rhs)

    def __rmul__(self, lhs: Argument) -> TensorExpression:
        return BinaryFn.mul(lhs, self)

    def __truediv__(self, rhs: Argument) -> TensorExpression:
        return BinaryFn.div(self, rhs)

    def __rtruediv__(self, lhs: Argument) -> TensorExpression:
        return BinaryFn.div(lhs, self)

    def __neg__(self) -> TensorExpression:
        return BinaryFn.mul(self, -1)

    def __bool__(self) -> bool:
        raise TypeError("an OpDSL expression has no truth value; use TernaryFn.select")


def in_evaluation_order(roots: Iterable[TensorExpression]) -> list[TensorExpression]:
    """Returns each expression under `roots` once, after its arguments."""
    order: list[TensorExpression] = []
    seen: set[TensorExpression] = set()
    pending = [(root, False) for root in roots][::-1]
    while pending:
        expr, arguments_done = pending.pop()
        if arguments_done:
            order.append(expr)
        elif expr not in seen:
            seen.add(expr)
            pending.append((expr, True))
            pending += [(arg, False) for arg in reversed(expr.args)]
    return order


def as_expression(value: object) -> TensorExpression:
    if isinstance(value, TensorExpression):
        return value
    if isinstance(value, Real):
        return Number(value, None)
    raise TypeError(f"expected an element such as A[D.i], a scalar or a number, got {value!r}")


class const(TensorExpression):
    """An i64 or f64 constant. A bare Python number takes its neighbour's type instead."""

    def __init__(self, value: Real | float) -> None:
        if not isinstance(value, Real):
            raise ValueError(f"const: expected an int or a float, got {value!r}")
        self.number = int(value) if isinstance(value, Integral) else float(value)
        self.element_type = self.widest_type

    @property
    def widest_type(self) -> TypeVar:
        return I64 if isinstance(self.number, int) else F64

    @property
    def value(self) -> str:
        """The number as the text of an i64 or f64 attribute."""
        with ir.Context() as context:
            if isinstance(self.number, int):
                return str(ir.IntegerAttr.get(ir.IntegerType.get_signless(64), self.number))
            return str(ir.FloatAttr.get_f64(self.number, context))

    def _to_scalar(self, args: list[ScalarExpression]) -> ScalarExpression:
        if self.element_type is INDEX:
            return ScalarConst(f"{self.number} : index").expr()
        widest = ScalarConst(self.value).expr()
        if self.element_type in (None, self.widest_type):
            return widest
        return ScalarFn(FunctionKind.TYPE, "cast_signed", None, self.element_type, [widest]).expr()

    def __repr__(self) -> str:
        return f"const({self.value})"


class Number(const):
    """A Python number, of the type `element_type` once it has met one."""

    def __init__(self, number: Real | float, element_type: TypeVar | None) -> None:
        super().__init__(number)
        self.element_type = element_type

    def with_default_type(self, type_var: TypeVar) -> TensorExpression:
        return self if self.element_type else Number(self.number, type_var)

    def __repr__(self) -> str:
        return repr(self.number)


class index(TensorExpression):
    """The position in the loop `dim`."""

    element_type = INDEX

    def __init__(self, dim: DimDef) -> None:
        (self.dim_def,) = as_dims(dim)
        self.dim = -1

    def resolve_dimension_name(self, affine_state: AffineBuildState) -> None:
        self.dim = affine_state.get_dim(self.dim_def.name)

    def _to_scalar(self, args: list[ScalarExpression]) -> ScalarExpression:
        if self.dim < 0:
            raise ValueError(f"{self} has no position before resolve_dimension_name()")
        return ScalarIndex(self.dim).expr()

    def __repr__(self) -> str:
        return f"index({self.dim_def})"


class ScalarDef(TensorExpression):
    """A scalar operand."""

    indices = ()

    def __init__(self, type_var: TypeVar) -> None:
        self.operand_def = OperandDef(OperandKind.SCALAR, type_var)
        self.element_type = type_var

    @property
    def scalar_name(self) -> str:
        return self.operand_def.name

    def _to_scalar(self, args: list[ScalarExpression]) -> ScalarExpression:
        return ScalarArg(self.scalar_name).expr()

    def __repr__(self) -> str:
        return self.scalar_name


class TensorUse(TensorExpression):
    """An element of a tensor. `+=` sums over the dimensions that only the right side has."""

    def __init__(self, operand_def: OperandDef, indices: Sequence[AffineExprDef]) -> None:
        self.operand_def = operand_def
        self.indices = tuple(indices)
        self.element_type = operand_def.type_var

    @property
    def tensor_name(self) -> str:
        return self.operand_def.name

    def __iadd__(self, rhs: Argument) -> TensorExpression:
        if not self.operand_def.is_output():
            return self + rhs
        return ReduceFn.add[sorted(self._compute_reduce_dims(rhs), key=repr)](rhs)

    def _compute_reduce_dims(self, rhs: Argument) -> set[DimDef]:
        return dims_read_by(in_evaluation_order([as_expression(rhs)])) - dims_in(*self.indices)

    def _to_scalar(self, args: list[ScalarExpression]) -> ScalarExpression:
        return ScalarArg(self.tensor_name).expr()

    def __repr__(self) -> str:
        return f"{self.tensor_name}[{', '.join(map(repr, self.indices))}]"


OperandUse: TypeAlias = ScalarDef | TensorUse


def dims_read_by(exprs: Iterable[TensorExpression]) -> set[DimDef]:
    dims: set[DimDef] = set()
    for expr in exprs:
        if isinstance(expr, OperandUse):
            dims |= dims_in(*expr.indices)
        elif isinstance(expr, index):
            dims.add(expr.dim_def)
    return dims


def as_dims(dims: DimDef | Iterable[DimDef]) -> tuple[DimDef, ...]:
    result = tuple(dims) if isinstance(dims, Iterable) else (dims,)
    if not all(isinstance(dim, DimDef) for dim in result):
        raise TypeError(f"expected dimensions such as D.k, got {dims!r}")
    return result


class TensorFn(TensorExpression):
    """A call of the function `name`, or of the one that the attribute `operand_def` picks."""

    def __init__(
        self,
        kind: FunctionKind,
        name: str | None,
        operand_def: OperandDef | None,
        type_var: TypeVar | None,
        args: Sequence[Argument],
    ) -> None:
        self.kind, self.name, self.operand_def, self.type_var = kind, name, operand_def, type_var
        operands = [as_expression(arg) for arg in args]
        if kind is FunctionKind.TYPE:
            if not isinstance(type_var, TypeVar):
                raise TypeError(f"a cast takes a type variable first, got {type_var!r}")
            self.element_type = type_var
            self.args = [_with_widest_type(operand) for operand in operands]
            return
        condition = operands[: 1 if kind is FunctionKind.TERNARY else 0]
        peers = operands[len(condition) :]
        self.element_type = next((peer.element_type for peer in peers if peer.element_type), None)
        if self.element_type:
            peers = [peer.with_default_type(self.element_type) for peer in peers]
        self.args = [*map(_with_widest_type, condition), *peers]

    def with_default_type(self, type_var: TypeVar) -> TensorExpression:
        if self.element_type:
            return self
        args = [arg.with_default_type(type_var) for arg in self.args]
        return TensorFn(self.kind, self.name, self.operand_def, None, args)

    def _to_scalar(self, args: list[ScalarExpression]) -> ScalarExpression:
        attribute = self.operand_def.name if self.operand_def else None
        return ScalarFn(self.kind, self.name, attribute, self.type_var, args).expr()

    def __repr__(self) -> str:
        name = self.operand_def.name if self.operand_def else self.name
        arguments = [self.type_var, *self.args] if self.type_var else self.args
        return f"{name}({', '.join(map(repr, arguments))})"


def _with_widest_type(expr: TensorExpression) -> TensorExpression:
    if expr.element_type:
        return expr
    numbers = [part for part in in_evaluation_order([expr]) if isinstance(part, Number)]
    return expr.with_default_type(F64 if any(x.widest_type is F64 for x in numbers) else I64)


class Function:
    """What can be called in a definition: a fixed function, or an attribute that picks one."""

    kind: FunctionKind

    def _apply(self, *args: Argument, type_var: TypeVar | None = None) -> TensorFn:
        raise NotImplementedError


class Unary(Function):
    kind = FunctionKind.UNARY

    def __call__(self, arg: Argument) -> TensorFn:
        return self._apply(arg)


class Binary(Function):
    kind = FunctionKind.BINARY

    def __call__(self, arg0: Argument, arg1: Argument) -> TensorFn:
        return self._apply(arg0, arg1)


class Ternary(Function):
    kind = FunctionKind.TERNARY

    def __call__(self, arg0: Argument, arg1: Argument, arg2: Argument) -> TensorFn:
        return self._apply(arg0, arg1, arg2)


class Conversion(Function):
    kind = FunctionKind.TYPE

    def __call__(self, type_var: TypeVar, arg: Argument) -> TensorFn:
        return self._apply(arg, type_var=type_var)


class FixedFunction(Function):
    def __init__(self, fn_name: str) -> None:
        self.fn_name = fn_name

    def _apply(self, *args: Argument, type_var: TypeVar | None = None) -> TensorFn:
        return TensorFn(self.kind, self.fn_name, None, type_var, args)

    def __repr__(self) -> str:
        return self.fn_name


class UnaryFnType(FixedFunction, Unary):
    """A member of `UnaryFn`."""


class BinaryFnType(FixedFunction, Binary):
    """A member of `BinaryFn`."""


class TernaryFnType(FixedFunction, Ternary):
    """A member of `TernaryFn`."""


class TypeFnType(FixedFunction, Conversion):
    """A member of `TypeFn`."""


class UnaryFn:
    exp = UnaryFnType("exp")
    log = UnaryFnType("log")
    abs = UnaryFnType("abs")
    ceil = UnaryFnType("ceil")
    floor = UnaryFnType("floor")
    negf = UnaryFnType("negf")
    reciprocal = UnaryFnType("reciprocal")
    round = UnaryFnType("round")
    sqrt = UnaryFnType("sqrt")
    rsqrt = UnaryFnType("rsqrt")
    square = UnaryFnType("square")
    tanh = UnaryFnType("tanh")
    erf = UnaryFnType("erf")


class BinaryFn:
    """Functions of two scalars of one type. Signedness matters to integers only."""

    add = BinaryFnType("add")
    sub = BinaryFnType("sub")
    mul = BinaryFnType("mul")
    div = BinaryFnType("div")
    div_unsigned = BinaryFnType("div_unsigned")
    max_signed = BinaryFnType("max_signed")
    min_signed = BinaryFnType("min_signed")
    max_unsigned = BinaryFnType("max_unsigned")
    min_unsigned = BinaryFnType("min_unsigned")
    powf = BinaryFnType("powf")


class TernaryFn:
    select = TernaryFnType("select")


class TypeFn:
    """Numeric conversions. They differ in how they read and make integers."""

    cast_signed = TypeFnType("cast_signed")
    cast_unsigned = TypeFnType("cast_unsigned")


class TensorReduceFn(TensorExpression):
    """A reduction. Assigning it to an output makes that output the accumulator."""

    def __init__(self, reduce_use: ReduceFnUse, args: Sequence[Argument]) -> None:
        self.reduce_use = reduce_use
        self.args = [as_expression(arg) for arg in args]

    def __repr__(self) -> str:
        return f"{self.reduce_use}({', '.join(map(repr, self.args))})"


class ReduceFnUse:
    """A reduction over `reduce_dims`, by a fixed function or by the one an attribute picks."""

    def __init__(
        self, binary_fn: Binary | None, binary_attr: Binary | None, *reduce_dims: DimDef
    ) -> None:
        function = binary_fn or binary_attr
        if function is None or (binary_fn and binary_attr):
            raise ValueError("ReduceFnUse: give either binary_fn or binary_attr")
        self.function = function
        self.reduce_dims = as_dims(reduce_dims)

    def __call__(self, arg: Argument) -> TensorReduceFn:
        return TensorReduceFn(self, [arg])

    def __repr__(self) -> str:
        return f"reduce_{self.function}({', '.join(map(repr, self.reduce_dims))})"


class ReduceFnType:
    """A member of `ReduceFn`. Index it with the dimensions to reduce."""

    def __init__(self, binary_fn: BinaryFnType) -> None:
        self.binary_fn = binary_fn

    def __getitem__(self, reduce_dims: DimDef | Iterable[DimDef]) -> ReduceFnUse:
        return ReduceFnUse(self.binary_fn, None, *as_dims(reduce_dims))

    def __repr__(self) -> str:
        return f"reduce_{self.binary_fn}"


class ReduceFn:
    add = ReduceFnType(BinaryFn.add)
    mul = ReduceFnType(BinaryFn.mul)
    max_signed = ReduceFnType(BinaryFn.max_signed)
    min_signed = ReduceFnType(BinaryFn.min_signed)
    max_unsigned = ReduceFnType(BinaryFn.max_unsigned)
    min_unsigned = ReduceFnType(BinaryFn.min_unsigned)
