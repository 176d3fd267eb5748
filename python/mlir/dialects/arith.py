"""The `arith` dialect, with constants made from Python numbers."""

from __future__ import annotations

from .._reexports import reexport as _reexport
from ..ir import *
from ..ir import FloatAttr, FloatType, IndexType, IntegerAttr, IntegerType
from . import _arith_ops_gen as _gen
from ._arith_enum_gen import *
from ._arith_ops_gen import _Dialect
from ._ods_common import _cext, get_default_loc_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from typing import Self, SupportsFloat, SupportsIndex, TypeAlias

    from ..ir import Attribute, InsertionPoint, Location, OpResult, Type

    _Literal: TypeAlias = SupportsIndex | SupportsFloat | Attribute | array[int] | array[float]

MYPY = False
if not MYPY:
    from ._arith_ops_gen import *


@_cext.register_operation(_Dialect, replace=True)
class ConstantOp(_gen.ConstantOp):
    """A constant of type `result`. An attribute as `value` brings its own type."""

    @_cext.builders.arith_constant
    def __init__(
        self,
        result: Type | None,
        value: _Literal,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None: ...

    @classmethod
    def create_index(
        cls, value: int, *, loc: Location | None = None, ip: InsertionPoint | None = None
    ) -> Self:
        return cls(IndexType.get(get_default_loc_context(loc)), value, loc=loc, ip=ip)

    @property
    def type(self) -> Type:
        return self.result.type

    @property
    def literal_value(self) -> int | float:
        """The Python number of a scalar constant."""
        type = self.type
        if isinstance(type, (IntegerType, IndexType)):
            return IntegerAttr(self.value).value
        if isinstance(type, FloatType):
            return FloatAttr(self.value).value
        raise ValueError(f"literal_value: a constant of type {type} is not a single number")


@_cext.builders.arith_constant
def constant(  # type: ignore[empty-body]
    result: Type | None,
    value: _Literal,
    *,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> OpResult:
    """The result of a new `ConstantOp`."""


if False:  # Only mypy reads this.
    from ._arith_ops_gen import *

_reexport(globals())
