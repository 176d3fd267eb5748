"""The `func` dialect, with functions traced from Python and calls that know their callee."""

from __future__ import annotations

from .._reexports import reexport as _reexport
from ..ir import *
from ..ir import (
    FlatSymbolRefAttr,
    FunctionType,
    InsertionPoint,
    Operation,
    Type,
    TypeAttr,
)
from . import _func_ops_gen as _gen
from ._building import as_values, one_or_all_results, plain_parameters
from ._func_ops_gen import _Dialect
from ._function import ARGUMENT_ATTRIBUTE_NAME as ARGUMENT_ATTRIBUTE_NAME
from ._function import RESULT_ATTRIBUTE_NAME as RESULT_ATTRIBUTE_NAME
from ._function import FunctionLike
from ._ods_common import _cext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Protocol

    from ..ir import Location
    from ._building import ValueLike, ValuesLike

    class _TracedFunction(Protocol):
        __name__: str
        func_op: FuncOp

        def __call__(self, *arguments: ValueLike) -> Any: ...


MYPY = False
if not MYPY:
    from ._func_ops_gen import *


@_cext.register_operation(_Dialect, replace=True)
class ConstantOp(_gen.ConstantOp):
    """A function as a value."""

    @property
    def type(self) -> Type:
        return self.results[0].type


def _takes_func_op(function: Callable[..., object]) -> bool:
    if (names := plain_parameters(function)) is not None:
        return "func_op" in names
    from inspect import Parameter, signature  # Too slow for every import of this module.

    by_keyword = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
    return any(
        parameter.kind is Parameter.VAR_KEYWORD
        or (parameter.name == "func_op" and parameter.kind in by_keyword)
        for parameter in signature(function).parameters.values()
    )


def _trace(
    op: FuncOp,
    inputs: Sequence[Type],
    function: Callable[..., ValuesLike | None],
    infer_results: bool,
) -> list[Type]:
    """Builds the body, and returns the types of the results."""
    block = op.add_entry_block()
    with InsertionPoint(block):
        if _takes_func_op(function):
            returned = function(*block.arguments, func_op=op)
        else:
            returned = function(*block.arguments)
        if infer_results:
            values = as_values(returned)
            _gen.ReturnOp(values)
            results = [value.type for value in values]
            type = FunctionType.get(inputs, results, op.context)
            op.attributes["function_type"] = TypeAttr.get(type)
            return results
        if returned is not None:
            raise ValueError(
                f"from_py_func: with results=, {op.name} must build its own func.return "
                "and return None"
            )
        return op.type.results


@_cext.register_operation(_Dialect, replace=True)
class FuncOp(FunctionLike, _gen.FuncOp):  # type: ignore[misc]
    """A function, built from its name and type or traced from Python."""

    @classmethod
    def from_py_func(
        cls,
        *inputs: Type,
        results: Sequence[Type] | None = None,
        name: str | None = None,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> Callable[[Callable[..., ValuesLike | None]], _TracedFunction]:
        """Decorator: runs a Python function once, on block arguments, to build a function's body.

        What it returns is what the function returns, unless `results` is given: then it builds the
        `func.return` itself. It gets the op as `func_op` if it takes that keyword. In its place
        comes a function that builds a call, and holds the op as its attribute `func_op`.
        """
        if len(inputs) == 1 and not isinstance(inputs[0], Type) and callable(inputs[0]):
            raise TypeError("func.func: the decorator takes the input types, as in @func.func()")

        def decorate(function: Callable[..., ValuesLike | None]) -> _TracedFunction:
            symbol = name or function.__name__
            op = cls(symbol, (inputs, () if results is None else results), loc=loc, ip=ip)
            try:
                result_types = _trace(op, inputs, function, results is None)
            except BaseException:
                op.operation.erase()
                raise

            def call(*arguments: ValueLike) -> Any:
                return one_or_all_results(CallOp(result_types, symbol, arguments))

            traced: Any = call
            traced.__name__ = getattr(function, "__name__", symbol)
            traced.__doc__ = function.__doc__
            traced.func_op = op
            return traced  # type: ignore[no-any-return]

        return decorate


func = FuncOp.from_py_func


@_cext.register_operation(_Dialect, replace=True)
class CallOp(_gen.CallOp):
    """A call: `CallOp(function, arguments)` or `CallOp(result_types, name, arguments)`."""

    @_cext.builders.func_call
    def __init__(
        self,
        calleeOrResults: FuncOp | Operation | Sequence[Type],
        argumentsOrCallee: ValuesLike | FlatSymbolRefAttr | str,
        arguments: ValuesLike | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None: ...


if False:  # Only mypy reads this.
    from ._func_ops_gen import *

_reexport(globals())
