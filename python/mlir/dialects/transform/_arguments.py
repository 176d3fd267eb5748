"""Argument handling that the transform dialect's builders share."""

from __future__ import annotations

import keyword
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeAlias, TypeVar

from ... import ir
from ..._mlir_libs._mlir.ods import entry_block
from ..._mlir_libs._mlirDialectsTransform import AnyOpType
from .._building import OpMixin
from .._ods_common import (
    _cext,
    _dispatch_dynamic_index_list,
    _get_value_list,
    get_op_result_or_value,
)
from .._transform_ops_gen import _Dialect

Target: TypeAlias = ir.Value | ir.Operation | ir.OpView
Integer: TypeAlias = int | ir.IntegerAttr
Integers: TypeAlias = Sequence[Integer] | ir.ArrayAttr | ir.DenseI64ArrayAttr
Size: TypeAlias = Integer | Target
# A size in a list of its own, as in [4, [8]], is scalable.
Sizes: TypeAlias = Sequence[Size | Sequence[Size]] | ir.ArrayAttr | ir.DenseI64ArrayAttr

TARGET_CLASSES = (ir.Value, ir.Operation, ir.OpView)

_P = ParamSpec("_P")
_R = TypeVar("_R")
_Op = TypeVar("_Op", bound=ir.OpView)


class BodyWithTarget:
    """Accessors for an op whose one block takes the target as its first argument."""

    __slots__ = ()

    @property
    def body(self: Any) -> ir.Block:
        return entry_block(self)

    @property
    def bodyTarget(self) -> ir.BlockArgument:
        return self.body.arguments[0]

    @property
    def bodyExtraArgs(self) -> ir.BlockArgumentList:
        return self.body.arguments[1:]


class TargetToAnyOp(OpMixin):
    """Precedes the generated class of an op that takes only a target and gives one handle."""

    def __init__(
        self, target: Target, *, loc: ir.Location | None = None, ip: ir.InsertionPoint | None = None
    ) -> None:
        build: Callable[..., None] = super().__init__
        build(any_op(target), target, loc=loc, ip=ip)


def replace_generated(cls: type[_Op]) -> type[_Op]:
    """Makes parsed ops come back as `cls` in place of the generated class it derives from."""
    _cext.register_operation(_Dialect, replace=True)(cls)
    return cls


def any_op(target: Target) -> ir.Type:
    """Returns `!transform.any_op` in the context of `target`."""
    return AnyOpType.get(type_of(target).context)


def type_of(target: Target) -> ir.Type:
    return get_op_result_or_value(target).type


def split_result_types(
    builder: type, count: int, *arguments: object
) -> tuple[list[ir.Type] | None, list[Any]]:
    """Takes apart the positional arguments of a builder whose `count` result types are optional.

    Returns the types, or None when the call leaves them out, and the arguments after them.
    """
    wanted = len(arguments) - count
    given = [argument for argument in arguments if argument is not None]
    types = [argument for argument in given[:count] if isinstance(argument, ir.Type)]
    if len(types) not in (0, count) or len(given) != len(types) + wanted:
        raise TypeError(
            f"{builder.__name__}: expected {count} result type(s) or none, then {wanted} more "
            f"argument(s), got ({', '.join(type(argument).__name__ for argument in given)})"
        )
    return types or None, given[len(types) :]


def integers(values: Iterable[object] | None) -> list[int] | None:
    return None if values is None else [operator.index(each) for each in _get_value_list(values)]


class SplitSizes(NamedTuple):
    """Sizes as ops store them: `static` holds a placeholder for each of the `dynamic` ones."""

    dynamic: list[Target]
    static: list[int]
    scalable: list[bool]


def split_sizes(sizes: Any, *, allow_scalable: bool = False) -> SplitSizes:
    dynamic, static, scalable = _dispatch_dynamic_index_list(() if sizes is None else sizes)
    if any(scalable) and not allow_scalable:
        raise TypeError(f"these sizes cannot be scalable, got {sizes!r}")
    return SplitSizes(dynamic, [operator.index(size) for size in static], scalable)


def size_arguments(**sizes: Iterable[object] | None) -> dict[str, Any]:
    """Splits each list `name` into a generated builder's arguments `name` and `static_name`."""
    arguments: dict[str, Any] = {}
    for name, values in sizes.items():
        arguments[name], arguments[f"static_{name}"], _ = split_sizes(values)
    return arguments


def plain_attribute(value: object, context: ir.Context) -> ir.Attribute:
    """Returns the attribute for a bool, int, float or str. An attribute passes through."""
    if isinstance(value, ir.Attribute):
        return value
    if isinstance(value, bool):
        return ir.BoolAttr.get(value, context)
    if isinstance(value, int):
        return ir.IntegerAttr.get(ir.IntegerType.get_signless(64, context), value)
    if isinstance(value, float):
        return ir.FloatAttr.get_f64(value, context)
    if isinstance(value, str):
        return ir.StringAttr.get(value, context)
    raise TypeError(f"expected an attribute, bool, int, float or str, got {type(value).__name__}")


def add_body(op: ir.OpView, argument_types: Iterable[ir.Type] = ()) -> None:
    """Gives each region of a new op its block. On failure the op is erased."""
    try:
        types = list(argument_types)
        for region in op.regions:
            region.blocks.append(*types, arg_locs=[op.location] * len(types))
    except BaseException:
        op.erase()
        raise


def function_for(builder: Callable[_P, _Op], returns: Callable[[_Op], _R]) -> Callable[_P, _R]:
    """Returns the snake_case form of an op class: it takes the same arguments."""

    @wraps(builder, updated=())
    def function(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        return returns(builder(*args, **kwargs))

    name = builder.OPERATION_NAME.rpartition(".")[2]  # type: ignore[attr-defined]
    function.__name__ = function.__qualname__ = name + "_" * keyword.iskeyword(name)
    return function


def the_op(op: _Op) -> _Op:
    return op


def the_result(op: ir.OpView) -> ir.OpResult:
    return op.result


def results_or_op(op: _Op) -> ir.OpResult | ir.OpResultList | _Op:
    results = op.results
    return results[0] if len(results) == 1 else results if results else op
