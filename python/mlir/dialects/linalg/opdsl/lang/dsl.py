"""The decorator that turns a Python function into a structured op."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from ..... import ir
from ...._building import as_values
from ._expressions import as_dims
from ._operands import OperandDef
from .affine import DimDef
from .comprehension import LinalgOpDef, OpDefinitionDef, OpInterfaceDef
from .config import LinalgOpConfig, LinalgStructuredOpConfig
from .emitter import emit_generic_structured_op, emit_named_structured_op

if TYPE_CHECKING:
    from ...._building import ValuesLike

__all__ = [
    "DefinedOpCallable",
    "StructuredOpOuts",
    "bind_op_def",
    "current_op_def",
    "defines",
    "domain",
    "implements",
    "linalg_structured_op",
]

StructuredOpOuts: TypeAlias = (
    ir.Operation | ir.OpView | ir.OpResultList | Sequence[ir.Value | ir.Operation | ir.OpView]
)
_prepare_structured_op_outs = as_values

_current: ContextVar[LinalgOpDef] = ContextVar("current_op_def")


@contextmanager
def bind_op_def(op_def: LinalgOpDef) -> Iterator[LinalgOpDef]:
    """Makes `op_def` the definition that `domain`, `implements` and `defines` add to."""
    token = _current.set(op_def)
    try:
        yield op_def
    finally:
        _current.reset(token)


def current_op_def() -> LinalgOpDef:
    try:
        return _current.get()
    except LookupError:
        raise ValueError("this works only inside a @linalg_structured_op function") from None


class DefinedOpCallable:
    """An op defined in OpDSL. Calling it builds the op."""

    def __init__(self, op_name: str, op_def: LinalgOpDef) -> None:
        self.op_name = op_name
        self.op_def = op_def
        self.__doc__ = op_def.metadata.doc
        self._checked: tuple[Sequence[object], LinalgStructuredOpConfig] | None = None

    @property
    def _config(self) -> LinalgStructuredOpConfig:
        # Programs may change a definition between calls.
        op_def = self.op_def
        parts = [*op_def.registered_operands.values(), *op_def.domain, *op_def.comprehensions]
        if self._checked is None or self._checked[0] != parts:
            self._checked = parts, LinalgOpConfig.from_linalg_op_def(op_def)[0].structured_op
        return self._checked[1]

    def __call__(
        self, *ins: ValuesLike, outs: ValuesLike, emit_generic: bool = False, **kwargs: Any
    ) -> Any:
        """Returns the result if there is exactly one, or else the result list.

        `kwargs` are the definition's attributes, `loc` and `ip`.
        """
        if emit_generic:
            return emit_generic_structured_op(self._config, *ins, outs=outs, **kwargs)
        names = self.op_name, self.op_def.metadata.cpp_class_name
        return emit_named_structured_op(self._config, *names, *ins, outs=outs, **kwargs)

    def __repr__(self) -> str:
        return f"<OpDSL op {self.op_name}>"


@overload
def linalg_structured_op(
    dsl_func: Callable[..., object], *, op_name: str | None = None, op_class_name: str | None = None
) -> DefinedOpCallable: ...
@overload
def linalg_structured_op(
    *, op_name: str | None = None, op_class_name: str | None = None
) -> Callable[[Callable[..., object]], DefinedOpCallable]: ...
def linalg_structured_op(
    dsl_func: Callable[..., object] | None = None,
    *,
    op_name: str | None = None,
    op_class_name: str | None = None,
) -> Any:
    """Defines an op by running `dsl_func` once. Each parameter's default declares an operand."""
    if dsl_func is None:
        return functools.partial(linalg_structured_op, op_name=op_name, op_class_name=op_class_name)
    name = op_name or dsl_func.__name__
    class_name = op_class_name or name.title().replace("_", "") + "Op"
    op_def = LinalgOpDef(name, class_name, dsl_func.__doc__)
    for parameter in inspect.signature(dsl_func).parameters.values():
        operand = getattr(parameter.default, "operand_def", None)
        if not isinstance(operand, OperandDef):
            raise ValueError(
                f"{name}: the default of '{parameter.name}' must be a TensorDef, a ScalarDef or "
                "an attribute definition"
            )
        op_def.add_operand(parameter.name, operand)
    with bind_op_def(op_def):
        dsl_func()
    return DefinedOpCallable(name, op_def)


def domain(*dimensions: DimDef) -> None:
    """Orders the loops, outermost first. Without it they are in alphabetical order."""
    current_op_def().domain.extend(as_dims(dimensions))


def implements(*interfaces: OpInterfaceDef) -> None:
    current_op_def().metadata.implements.extend(interfaces)


def defines(*definitions: OpDefinitionDef) -> None:
    current_op_def().metadata.defines.extend(definitions)
