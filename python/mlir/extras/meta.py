"""Decorators that fill an op's region by running a Python function."""

from __future__ import annotations

import functools

from .._reexports import reexport as _reexport
from ..dialects._building import plain_parameters as _plain_parameters
from ..dialects._ods_common import get_op_result_or_op_results
from ..ir import InsertionPoint, Operation, OpView, Region, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    _Body = Callable[..., Any]
    _Terminator = Callable[[list[Any]], object]


def _annotations(body: _Body) -> dict[str, object]:
    if (names := _plain_parameters(body)) is not None:
        return {name: body.__annotations__.get(name) for name in names}
    import inspect  # Slow to import, and dialect modules import this one.

    return {name: each.annotation for name, each in inspect.signature(body).parameters.items()}


def _annotated_types(body: _Body) -> list[Type]:
    types = []
    for name, annotation in _annotations(body).items():
        if not isinstance(annotation, Type):
            hint = ", which `from __future__ import annotations` turns into text"
            raise ValueError(
                f"parameter '{name}' of {body!r} becomes a block argument, so it must be "
                f"annotated with an MLIR type{hint if isinstance(annotation, str) else ''}"
            )
        types.append(annotation)
    return types


def _as_list(returned: Any) -> list[Any]:
    if returned is None:
        return []
    return list(returned) if isinstance(returned, tuple | list) else [returned]


def op_region_builder(
    op: Operation | OpView, op_region: Region, terminator: _Terminator | None = None
) -> Callable[[_Body], Any]:
    """Returns a decorator that runs a function at the end of the entry block of `op_region`.

    The function receives the block's arguments. A region without a block gets one whose argument
    types are the function's annotations. `terminator` is called with the list of what the function
    returned. The decorated name is bound to the op's result, its results, or the op if it has none.
    """

    def fill(body: _Body) -> Any:
        if len(op_region.blocks) == 0:
            op_region.blocks.append(*_annotated_types(body))
        entry = op_region.blocks[0]
        with InsertionPoint(entry):
            returned = body(*entry.arguments)
        if terminator is not None:
            # The function may have added blocks; control leaves through the last.
            with InsertionPoint(op_region.blocks[-1]):
                terminator(_as_list(returned))
        return get_op_result_or_op_results(op)

    return fill


def region_op(
    op_constructor: Callable[..., Operation | OpView],
    terminator: _Terminator | None = None,
    *,
    argument_types: Callable[[Operation | OpView], list[Type]] | None = None,
) -> Callable[..., Any]:
    """Turns the constructor of an op with a region into a decorator.

    `@decorator(*args)` builds the op from `args` and fills its first region as `op_region_builder`
    does; a bare `@decorator` builds it from no arguments. If filling fails, the op is erased.
    `argument_types(op)` gives the block's arguments for a function that names no MLIR type.
    """

    def build(*args: Any, **kwargs: Any) -> Callable[[_Body], Any]:
        op = op_constructor(*args, **kwargs)

        def fill_or_erase(body: _Body) -> Any:
            try:
                if argument_types and not any(
                    isinstance(annotation, Type) for annotation in _annotations(body).values()
                ):
                    op.regions[0].blocks.append(*argument_types(op))
                return op_region_builder(op, op.regions[0], terminator)(body)
            except BaseException:
                op.erase()
                raise

        return fill_or_erase

    @functools.wraps(op_constructor, updated=())
    def decorator(*args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not kwargs and callable(args[0]):
            return build()(args[0])
        return build(*args, **kwargs)

    return decorator


_reexport(globals())
