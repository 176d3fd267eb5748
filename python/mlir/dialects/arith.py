"""The `arith` dialect, with constants made from Python numbers."""

from __future__ import annotations

from array import array

from ..ir import *
from ..ir import (
    Attribute,
    DenseElementsAttr,
    FloatAttr,
    FloatType,
    IndexType,
    IntegerAttr,
    IntegerType,
    ShapedType,
    Type,
)
from . import _arith_ops_gen as _gen
from ._arith_enum_gen import *
from ._arith_ops_gen import _Dialect
from ._ods_common import _cext, get_default_loc_context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Self, SupportsFloat, SupportsIndex, TypeAlias

    from ..ir import InsertionPoint, Location, OpResult

    _Literal: TypeAlias = SupportsIndex | SupportsFloat | Attribute | array[int] | array[float]
else:
    from ._arith_ops_gen import *

_INTEGER_TYPES = (IntegerType, IndexType)


def _dense_attribute(type: Type, elements: array[int] | array[float]) -> Attribute:
    shaped = ShapedType(type)
    element = shaped.element_type
    kinds = {"f": FloatType, "d": FloatType}.get(elements.typecode, _INTEGER_TYPES)
    width = element.width if isinstance(element, (IntegerType, FloatType)) else 64
    if not isinstance(element, kinds) or width != 8 * elements.itemsize:
        raise ValueError(
            f"arith.constant: an array of typecode {elements.typecode!r} does not hold {element}"
        )
    return DenseElementsAttr.get(elements, type=shaped, context=type.context)


def _attribute(type: Type | None, value: _Literal, loc: Location | None) -> Attribute:
    if isinstance(value, int) and isinstance(type, _INTEGER_TYPES):
        return IntegerAttr.get(type, value)
    if isinstance(value, Attribute):
        return value
    if not isinstance(type, Type):
        raise TypeError(f"arith.constant: result must be a Type, not {type!r}")
    if isinstance(value, array):
        return _dense_attribute(type, value)
    if hasattr(value, "__index__") and not isinstance(type.maybe_downcast(), FloatType):
        return IntegerAttr.get(type, value.__index__())
    if hasattr(value, "__float__"):
        return FloatAttr.get(type, float(value), loc=loc)
    raise TypeError(
        f"arith.constant: value must be a number, an array.array or an Attribute, not {value!r}"
    )


@_cext.register_operation(_Dialect, replace=True)
class ConstantOp(_gen.ConstantOp):
    """A constant of type `result`. An attribute as `value` brings its own type."""

    @_cext.ods.shortcut("arith.constant")
    def __init__(
        self,
        result: Type | None,
        value: _Literal,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        super().__init__(_attribute(result, value, loc), loc=loc, ip=ip)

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
        if isinstance(type, _INTEGER_TYPES):
            return IntegerAttr(self.value).value
        if isinstance(type, FloatType):
            return FloatAttr(self.value).value
        raise ValueError(f"literal_value: a constant of type {type} is not a single number")


@_cext.ods.shortcut("arith.constant")
def constant(
    result: Type | None,
    value: _Literal,
    *,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> OpResult:
    """The result of a new `ConstantOp`."""
    return _gen.constant(_attribute(result, value, loc), loc=loc, ip=ip)


if TYPE_CHECKING:
    from ._arith_ops_gen import *  # type: ignore[assignment]
