"""The bases of type and attribute classes, whose annotations are their parameters."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

from mlir import ir
from mlir._mlir_libs import _mlir

from ._constraints import ConstraintReader, without_none
from ._fields import Field, blaming, declare_fields, describe_attribute
from ._membership import Member, join_dialect

# A tensor takes any type of a dialect as its element, but a memref asks for this.
_TRAITS = [{"name": "MemRefElementTypeInterface"}]


def _describe(cls: type, name: str, fields: list[Field]) -> dict[str, Any]:
    reader, members = ConstraintReader(), []
    for field in fields:
        with blaming(cls, field):
            annotation, is_optional = without_none(field.annotation)
            if field.specifier.kind not in (None, "attribute"):
                raise TypeError(f"it is a parameter, but is specified as {field.specifier.kind}")
            if field.specifier.default is None and not is_optional:
                raise ValueError("only what is optional can default to None")
            entry, factory = describe_attribute(reader.read(annotation), field.specifier)
        arity = "defaulted" if "default" in entry else "optional" if is_optional else "one"
        members.append(
            {
                **entry,
                "name": field.name,
                "python_name": field.name,
                "arity": arity,
                "factory": factory,
            }
        )
    return {
        "name": name,
        "mnemonic": name.partition(".")[2],
        "members": members,
        "traits": _TRAITS,
        "enums": reader.enums,
    }


def _parameter(index: int) -> property:
    return property(lambda self: self._parameters[index])


def complete(cls: Any, entry: dict[str, Any]) -> None:
    """Makes `cls` the class of the type or attribute that `entry` describes."""
    cls.static_typeid = _mlir.define.new_typeid()
    cls._entry = {**entry, "typeid": cls.static_typeid}
    setattr(cls, "type_name" if issubclass(cls, ir.Type) else "attr_name", entry["name"])
    for index, member in enumerate(entry["members"]):
        if member["python_name"] in ("context", "get", "static_typeid"):
            raise ValueError(f"{cls.__name__} needs the name {member['python_name']!r} for itself")
        setattr(cls, member["python_name"], _parameter(index))


class _Parametric(Member):
    __slots__ = ()

    static_typeid: ClassVar[ir.TypeID]
    _get: ClassVar[Callable[..., Any]]

    def __init_subclass__(
        cls,
        *,
        name: str | None = None,
        dialect: type | None = None,
        assembly_format: str | None = None,
    ) -> None:
        super().__init_subclass__()
        fields = declare_fields(cls)
        family = "types" if issubclass(cls, ir.Type) else "attributes"
        with join_dialect(cls, family, name, dialect, assembly_format) as full_name:
            if full_name:
                complete(cls, _describe(cls, full_name, fields))

    def __init__(self, other: Any) -> None:
        """Casts `other`, which must be of this kind."""
        super().__init__(other)  # type: ignore[call-arg]
        # A parameter may be called typeid.
        if hasattr(self, "_entry") and super().typeid != self.static_typeid:  # type: ignore[misc]
            raise ValueError(f"Cannot cast {other} to {type(self).__name__}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self})"

    @classmethod
    def get(cls, /, *params: Any, context: ir.Context | None = None, **named: Any) -> Self:
        """One with these parameters: attributes, types, or Python values for attributes."""
        if not hasattr(cls, "_entry"):
            raise TypeError(f"{cls.__name__} has no name, so there is none to get")
        members = cls._entry["members"]
        if named or len(params) != len(members):
            params = (*params, *_remaining(cls.__name__, members[len(params) :], named))
        if context is None:
            context = next(
                (each.context for each in params if isinstance(each, ir.Type | ir.Attribute)), None
            )
        made = cls._get(cls._entry["name"], params, context)
        return made if type(made) is cls else cls(made)


def _remaining(name: str, members: Iterable[dict[str, Any]], named: dict[str, Any]) -> list[object]:
    values = []
    for member in members:
        key, factory = member["python_name"], member.get("factory")
        if key not in named and member["arity"] == "one" and not factory:
            raise TypeError(f"{name}.get: missing the parameter {key!r}")
        values.append(factory() if key not in named and factory else named.pop(key, None))
    if named:
        raise TypeError(
            f"{name}.get: got an unexpected, or repeated, parameter {next(iter(named))!r}"
        )
    return values


class Type(_Parametric, ir.DynamicType):
    """The base of types. A subclass with a `name` is one."""

    _get = staticmethod(ir.DynamicType.get)
    _parameters = vars(ir.DynamicType)["params"]


class Attribute(_Parametric, ir.DynamicAttr):
    """The base of attributes. A subclass with a `name` is one. As a constraint, any attribute."""

    _get = staticmethod(ir.DynamicAttr.get)
    _parameters = vars(ir.DynamicAttr)["params"]
