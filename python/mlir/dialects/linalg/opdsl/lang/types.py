"""Type variables, which the element types of a call's operands bind."""

from collections.abc import Callable
from typing import ClassVar

from ..... import ir
from ._names import Named

__all__ = ["F32", "F64", "I32", "I64", "TV", "T", "TypeVar", "U", "V"]


class TypeVar(Named):
    """An element type. Operands that share a variable must have the same one."""

    ALL_TYPEVARS: ClassVar[dict[str, "TypeVar"]] = {}
    _instances = ALL_TYPEVARS

    def __repr__(self) -> str:
        return f"TypeVar({self.name})"


TV = TypeVar.create_expando()
T, U, V = TV.T, TV.U, TV.V
I32, I64, F32, F64 = TV.I32, TV.I64, TV.F32, TV.F64
# The type of `index(dim)`. Its name is no identifier, so that no `TV.name` is the same.
INDEX = TypeVar("<index>")

FIXED_TYPES: dict[TypeVar, Callable[[ir.Context], ir.Type]] = {
    I32: lambda context: ir.IntegerType.get_signless(32, context),
    I64: lambda context: ir.IntegerType.get_signless(64, context),
    F32: ir.F32Type.get,
    F64: ir.F64Type.get,
    INDEX: ir.IndexType.get,
}
