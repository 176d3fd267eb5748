"""What the hand-written builders share.

A module that overrides generated names imports them twice: first for Python and pyright, so that
its own definitions replace them, and last for mypy, which keeps the first definition that it sees.
`TYPE_CHECKING` is spelt out because importing `typing` costs more than a whole dialect.
"""

from __future__ import annotations

from types import FunctionType

from .._mlir_libs._mlir.ods import entry_arguments, entry_block
from ..ir import ArrayAttr, Operation, OpResultList, OpView, ShapedType, Value
from ._ods_common import get_op_result_or_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, SupportsIndex, TypeAlias, TypeVar

    from ..ir import Block, BlockArgument, BlockArgumentList, IntegerAttr, Region

    ValueLike: TypeAlias = Value | Operation | OpView | OpResultList
    ValuesLike: TypeAlias = ValueLike | Iterable[ValueLike]
    IndexLike: TypeAlias = SupportsIndex | IntegerAttr | ValueLike
    IndicesLike: TypeAlias = ArrayAttr | ValueLike | Iterable[IndexLike]
    OpT = TypeVar("OpT", bound=OpView)
    OpMixin = OpView
else:
    # Programs take `__base__` for the generated class, which it is only if no other is an OpView.
    OpMixin = object

VALUE_LIKE = (Value, Operation, OpView, OpResultList)
_DYNAMIC = ShapedType.get_dynamic_size()
_STARRED = 0x04 | 0x08  # inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


def as_value(source: ValueLike) -> Value:
    """The one value that `source` stands for."""
    if isinstance(source, Value):
        return source
    if isinstance(source, OpResultList) and len(source) > 1:
        raise ValueError(f"expected one value, not a list of {len(source)} results")
    return get_op_result_or_value(source)


def as_values(source: ValuesLike | None) -> list[Value]:
    """The values that `source` stands for: an op gives all its results, and one inside a list."""
    if source is None:
        return []
    # An isinstance() that fails takes longer than building an op does.
    if type(source) is not list:
        if isinstance(source, Value):
            return [source]
        if isinstance(source, (OpView, Operation)):
            return list(source.results)
        if isinstance(source, (int, float, str)):
            raise TypeError(f"expected a value, an op or a list of them, not {source!r}")
    return [item if isinstance(item, Value) else as_value(item) for item in source]


def as_index(item: object, what: str) -> int | Value:
    """An integer or a value; `what` names the call and the argument for the error."""
    if type(item) is int:
        return item
    if isinstance(item, VALUE_LIKE):
        return as_value(item)
    if hasattr(item, "__index__"):
        return int(item.__index__())
    raise ValueError(f"{what} must be an int or a value, not {item!r}")


def as_indices(source: IndicesLike, what: str) -> list[int | Value]:
    if type(source) is not list and isinstance(source, VALUE_LIKE):
        return [*as_values(source)]
    return [item if type(item) is int else as_index(item, f"each of {what}") for item in source]


def split_indices(source: IndicesLike, what: str) -> tuple[list[Value], list[int]]:
    """The operands among `source`, and its integers with MLIR's dynamic marker in their places."""
    dynamic: list[Value] = []
    static: list[int] = []
    for item in source if type(source) is list else as_indices(source, what):
        index = item if type(item) is int else as_index(item, f"each of {what}")
        if isinstance(index, int):
            static.append(index)
        else:
            dynamic.append(index)
            static.append(_DYNAMIC)
    return dynamic, static


def carried_values(values: Iterable[Value]) -> Value | tuple[Value, ...]:
    """What a `for_` loop shows of its carried values: one on its own, several as a tuple."""
    carried = tuple(values)
    return carried[0] if len(carried) == 1 else carried


def one_or_all_results(op: OpView) -> Any:
    """An `OpResult` if there is exactly one, and an `OpResultList` otherwise."""
    results = op.results
    return results[0] if len(results) == 1 else results


def optional_block(region: Region) -> Block | None:
    blocks = region.blocks
    return blocks[0] if blocks else None


def plain_parameters(function: object) -> tuple[str, ...] | None:
    """The parameters of an undecorated function that has only ordinary ones; None for any other.

    `inspect.signature` takes longer than building a small function does.
    """
    if type(function) is not FunctionType or function.__dict__:
        return None
    code = function.__code__
    if code.co_flags & _STARRED or code.co_posonlyargcount or code.co_kwonlyargcount:
        return None
    return code.co_varnames[: code.co_argcount]


class CountedLoop(OpMixin):
    """Precedes a generated loop whose block takes the counter and then the carried values."""

    @property
    def body(self) -> Block:
        return entry_block(self)

    @property
    def induction_variable(self) -> BlockArgument:
        return entry_block(self).arguments[0]

    @property
    def inner_iter_args(self) -> BlockArgumentList:
        """The carried values as the body sees them."""
        return entry_arguments(self, 1)


class Transaction:
    """Erases the ops given to `add`, newest first, if the `with` block raises."""

    def __init__(self) -> None:
        self._ops: list[OpView] = []

    def add(self, op: OpT) -> OpT:
        self._ops.append(op)
        return op

    def __enter__(self) -> Transaction:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is not None:
            for op in reversed(self._ops):
                op.operation.erase()
