"""One call of a definition: its arguments bound to the parameters, and its IR."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

from ..... import ir
from ....._mlir_libs._mlir import linalg as _native
from .... import _linalg_ops_gen as _gen
from ...._building import Transaction, as_values
from ... import _structured
from ..._builders import GenericOp_
from . import _arithmetic
from ._expressions import FixedFunction, OperandUse, TensorExpression, TensorFn, const, index
from ._operands import OperandDef, OperandKind
from .affine import symbols_in
from .config import LinalgStructuredOpConfig
from .types import FIXED_TYPES, TypeVar

if TYPE_CHECKING:
    from ...._building import ValuesLike


class Call:
    """The operands and attributes of one call, checked against the definition."""

    def __init__(
        self,
        config: LinalgStructuredOpConfig,
        ins: tuple[ValuesLike, ...],
        outs: ValuesLike,
        attributes: Mapping[str, Any],
    ) -> None:
        self.config = config
        self.name = config.outputs[0].owner.metadata.name if config.outputs[0].owner else "op"
        self.inputs = self._bind("inputs", config.inputs, _structured.inputs_of(ins))
        self.outputs = self._bind("outs", config.outputs, as_values(outs))
        self.operands = dict(zip(config.accesses, self.inputs + self.outputs, strict=True))
        self.context = self.outputs[0].context
        self.attributes = attributes
        self.symbols: dict[str, int] = {}
        self.functions: dict[OperandDef, str] = {}
        self._bind_attributes()
        self.types = self._bind_types()

    def _bind(
        self, what: str, declared: list[OperandDef], values: list[ir.Value]
    ) -> list[ir.Value]:
        if len(values) != len(declared):
            names = ", ".join(operand.name for operand in declared)
            raise ValueError(
                f"{self.name}: expected {len(declared)} {what} ({names}), got {len(values)}"
            )
        return values

    def _bind_attributes(self) -> None:
        names = [attribute.name for attribute in self.config.attributes]
        if unknown := [name for name in self.attributes if name not in names]:
            raise TypeError(f"{self.name}: there is no attribute '{unknown[0]}'; there are {names}")
        for attribute in self.config.attributes:
            given = self.attributes.get(attribute.name)
            if attribute.default_fn:
                self.functions[attribute] = (
                    attribute.default_fn if given is None else self._function_name(attribute, given)
                )
                continue
            symbols = [symbol.name for symbol in symbols_in(*attribute.size_exprs or ())]
            numbers = list(attribute.default_indices or () if given is None else given)
            if len(numbers) != len(symbols):
                raise ValueError(
                    f"{self.name}: {attribute.name} takes {len(symbols)} integer(s), got {numbers}"
                )
            self.symbols.update(zip(symbols, map(operator.index, numbers), strict=True))

    def _function_name(self, attribute: OperandDef, given: object) -> str:
        kind = attribute.kind.name.removesuffix("_FN_ATTR")
        if not isinstance(given, FixedFunction) or given.kind.name != kind:
            raise ValueError(
                f"{self.name}: {attribute.name} takes a {kind.title()}Fn, got {given!r}"
            )
        return given.fn_name

    def _bind_types(self) -> dict[TypeVar | None, ir.Type]:
        types: dict[TypeVar | None, ir.Type] = {
            variable: get(self.context) for variable, get in FIXED_TYPES.items()
        }
        binders: dict[TypeVar | None, str] = {}
        for operand, value in self.operands.items():
            if isinstance(value.type, ir.UnrankedTensorType | ir.UnrankedMemRefType):
                raise ValueError(f"{self.name}: {operand.name} must have a rank, got {value.type}")
            if operand.kind is OperandKind.SCALAR and _structured.rank(value):
                raise ValueError(f"{self.name}: {operand.name} must be a scalar, got {value.type}")
            found = _structured.element_type(value)
            if found != (wanted := types.setdefault(operand.type_var, found)):
                like = f" like {binders[operand.type_var]}" if operand.type_var in binders else ""
                raise ValueError(
                    f"{self.name}: {operand.name} must hold {wanted}{like}, got {value.type}"
                )
            binders.setdefault(operand.type_var, operand.name)
        return types

    def loops(self) -> tuple[list[ir.AffineMap], list[str]]:
        """Returns the indexing maps, in the current context, and the iterator types."""
        if self.config.dims:
            return self.config.build_indexing_maps(self.symbols), self.config.iterator_types
        rank = _structured.rank(self.outputs[0])
        return _structured.elementwise_maps(self.inputs + self.outputs, rank), ["parallel"] * rank

    def build_generic(self, loc: ir.Location | None, ip: ir.InsertionPoint | None) -> ir.OpView:
        with self.context, Transaction() as transaction:
            op = GenericOp_(self.inputs, self.outputs, *self.loops(), loc=loc, ip=ip)
            body = transaction.add(op).regions[0].blocks[0]
            with op.location, ir.InsertionPoint(body):
                self._build_body(body)
        _structured.check_or_erase(op, [operand.name for operand in self.operands], self.name)
        return op

    def _build_body(self, body: ir.Block) -> None:
        arguments = dict(zip(self.operands, body.arguments, strict=True))
        values: dict[TensorExpression, ir.Value] = {}
        built: dict[Hashable, ir.Value] = {}
        for expr in self.config.body:
            if isinstance(expr, OperandUse):
                values[expr] = arguments[expr.operand_def]
                continue
            args = tuple(values[arg] for arg in expr.args)
            key = self._action(expr), self.types[expr.element_type], tuple(map(_plain, args))
            if key not in built:
                try:
                    built[key] = self._build(expr, args)
                except ValueError as error:
                    raise ValueError(f"{self.name}: {error}") from None
            values[expr] = built[key]
        _gen.YieldOp([values[result] for result in self.config.results])

    def _action(self, expr: TensorExpression) -> str:
        """Returns text that is equal for expressions that do the same to the same arguments."""
        if isinstance(expr, TensorFn):
            return self.functions[expr.operand_def] if expr.operand_def else str(expr.name)
        return repr(expr.number if isinstance(expr, const) else expr)

    def _build(self, expr: TensorExpression, args: tuple[ir.Value, ...]) -> ir.Value:
        if isinstance(expr, index):
            return _gen.IndexOp(self.config.dims.index(expr.dim_def)).result
        if isinstance(expr, const):
            return _arithmetic.constant(expr.number, self.types[expr.element_type])
        name = self._action(expr)
        if isinstance(expr, TensorFn) and expr.type_var:
            return _arithmetic.cast(args[0], self.types[expr.type_var], name == "cast_unsigned")
        return _arithmetic.apply(name, args)

    def prefer_named(self, generic: ir.OpView, op_class: Any) -> ir.OpView:
        """Replaces `generic` with an op of `op_class`, if that computes the same."""
        ip = _structured.place_of(generic)
        options = {**self.attributes, "loc": generic.location, "ip": ip}
        try:
            named = _structured.build_named(op_class, self.inputs, self.outputs, False, options)
        except (TypeError, ValueError):
            return generic
        numbering: dict[Hashable, int] = {}
        loops = generic.attributes["indexing_maps"], generic.attributes["iterator_types"]
        same = _number_body(named, numbering) == _number_body(generic, numbering)
        same = same and _loops_if_known(named) == loops
        (generic if same else named).erase()
        return named if same else generic


def _plain(value: ir.Value) -> ir.Value:
    """Returns `value` without a user's class, whose `==` may well build a comparison."""
    return ir.Value(value)


def _loops_if_known(op: ir.OpView) -> tuple[ir.ArrayAttr, ir.ArrayAttr] | None:
    try:
        return _native._get_loops(op)
    except ir.MLIRError:
        return None


def _number_body(op: ir.OpView, numbering: dict[Hashable, int]) -> int:
    """Returns a number that is equal for bodies that compute the same in the same way."""
    body = op.regions[0].blocks[0]
    numbers = {_plain(value): -1 - i for i, value in enumerate(body.arguments)}
    for each in body:
        attributes = tuple(each.attributes[name] for name in sorted(each.attributes))
        types = tuple(result.type for result in each.results)
        operands = tuple(numbers[_plain(operand)] for operand in each.operands)
        key = each.operation.name, attributes, types, operands
        last = numbering.setdefault(key, len(numbering))
        numbers.update(dict.fromkeys(map(_plain, each.results), last))
    return last
