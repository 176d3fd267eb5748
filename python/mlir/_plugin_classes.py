"""The bases of the type and attribute classes that ``mlir-pygen --plugin`` writes."""

from __future__ import annotations

from . import ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, ClassVar

    from ._mlir_libs._mlir.plugins import Kind


def to_enum(enum: Any, value: Any) -> Any:
    """The member for a number or spelling, or a list of those. C++ would take any number."""
    if value is None:
        return None
    if isinstance(value, list | tuple):
        return [to_enum(enum, each) for each in value]
    if isinstance(value, str):
        from .dialects._ods_tables import number_of

        value = number_of(enum, value)
    member = enum(value)
    str(member)  # Refuses unknown flags.
    return member


def parameter(index: int, enum: Any = None) -> property:
    if enum:
        return property(lambda self: to_enum(enum, self._kind.read(self, index)))
    return property(lambda self: self._kind.read(self, index))


class _OfKind:
    __slots__ = ()

    _kind: ClassVar[Kind]
    static_typeid: ClassVar[ir.TypeID]

    def __init_subclass__(cls, *, kind: Kind | None = None) -> None:
        super().__init_subclass__()
        if kind:
            cls._kind, cls.static_typeid = kind, kind.typeid
            ir.register_type_caster(kind.typeid, replace=True)(cls)

    def __init__(self, other: Any) -> None:
        """Casts `other`, which must be of this kind."""
        super().__init__(other)  # type: ignore[call-arg]
        if super().typeid != self.static_typeid:  # type: ignore[misc]
            raise ValueError(f"Cannot cast {other} to {type(self).__name__}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self})"

    @classmethod
    def isinstance(cls, other: ir.Type | ir.Attribute) -> bool:
        """Whether `other` is of this kind."""
        return other.typeid == cls.static_typeid

    @classmethod
    def _get(cls, arguments: tuple[object, ...], context: ir.Context | None) -> Any:
        made: Any = cls._kind.build(cls.__name__, arguments, context)
        return made if type(made) is cls or not cls.isinstance(made) else cls(made)


class Type(_OfKind, ir.Type):
    __slots__ = ()


class Attribute(_OfKind, ir.Attribute):
    __slots__ = ()
