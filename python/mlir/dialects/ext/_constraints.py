"""From an annotation to the constraint that the native verifier checks."""

import enum
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, get_args, get_origin

from mlir import ir

# A function of the context, and whether it needs a dialect that is defined in Python.
Maker = tuple[Callable[[ir.Context], object], bool]

_PLAIN: dict[object, object] = {
    int: ir.IntegerAttr[ir.IntegerType[64]],  # type: ignore[misc]
    float: ir.FloatAttr[ir.F64Type[()]],  # type: ignore[misc]
    str: ir.StringAttr,
    bool: ir.BoolAttr,
}
_SHAPED = (ir.RankedTensorType, ir.MemRefType, ir.VectorType)
_UNSHAPED = (ir.ShapedType, ir.UnrankedTensorType, ir.UnrankedMemRefType, ir.ComplexType)
_DENSE_ARRAYS = {
    getattr(ir, f"Dense{name}ArrayAttr"): "i1" if name == "Bool" else name.lower()
    for name in ("Bool", "I8", "I16", "I32", "I64", "F32", "F64")
}
# The AttrBuilder of each class that a Python value does not suggest by itself.
_BUILDERS: dict[object, str] = {
    ir.FlatSymbolRefAttr: "FlatSymbolRefAttr",
    ir.FloatAttr: "F64Attr",
    ir.IntegerAttr: "I64Attr",
    ir.IntegerSetAttr: "IntegerSetAttr",
    ir.StringAttr: "StrAttr",
    ir.SymbolRefAttr: "SymbolRefAttr",
}
# A colon after these would be read as the start of their type.
_UNTYPED = (ir.StringAttr, ir.ArrayAttr, ir.DictAttr, ir.SymbolRefAttr, ir.FlatSymbolRefAttr)


@dataclass
class Constraint:
    """`test` is the native constraint, or None for anything."""

    test: object = None
    summary: str = "anything"
    # Whether it is about types or about attributes; None for either.
    family: type | None = None
    # The class of mlir.ir of all that it accepts, if there is one.
    hint: str = ""
    # Makes the only thing that it accepts.
    only: Maker | None = None
    # The variable that the type, or the type of the attribute, is.
    variable: str | None = None
    # For an attribute: the keys of its native field, such as its syntax.
    details: dict[str, object] = field(default_factory=dict)


def without_none(annotation: object) -> tuple[Any, bool]:
    """`X` and True for `X | None`."""
    choices = get_args(annotation) if get_origin(annotation) in (UnionType, typing.Union) else ()
    if NoneType not in choices:
        return annotation, False
    return typing.Union[tuple(each for each in choices if each is not NoneType)], True  # noqa: UP007


def item_of(annotation: object) -> Any:
    """`X` for `Sequence[X]`, `list[X]` or `tuple[X, ...]`; otherwise None."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    is_sequence = origin in (Sequence, list) or (origin is tuple and arguments[1:] == (...,))
    return arguments[0] if is_sequence and arguments else None


def _family_of(cls: object) -> type | None:
    return next(
        (f for f in (ir.Type, ir.Attribute) if isinstance(cls, type) and issubclass(cls, f)), None
    )


def _is_defined(cls: object) -> bool:
    return (
        isinstance(cls, type)
        and issubclass(cls, ir.DynamicType | ir.DynamicAttr)
        and hasattr(cls, "_entry")
    )


def _is_concrete(argument: object) -> bool:
    """Whether the argument of a subscript is one value, and not a constraint on values."""
    if isinstance(argument, list | tuple):
        return all(map(_is_concrete, argument))
    if _family_of(get_origin(argument)):
        return _is_concrete(get_args(argument))
    is_constraint = isinstance(argument, type | TypeVar) or argument in (Any, ...)
    return not is_constraint and get_origin(argument) is None


def evaluate(argument: Any) -> object:
    """What a subscripted class stands for in the current context."""
    if isinstance(argument, list | tuple):
        return [evaluate(each) for each in argument]
    origin = get_origin(argument)
    return origin.get(*map(evaluate, get_args(argument))) if origin else argument


def _needs_defined(argument: object) -> bool:
    parts = argument if isinstance(argument, list | tuple) else get_args(argument)
    return _is_defined(get_origin(argument)) or any(map(_needs_defined, parts))


def maker_of(value: object) -> Maker:
    """Makes what a subscripted class stands for. Any other value stays as it is."""

    def make(context: ir.Context) -> object:
        with context, ir.Location.unknown():
            return evaluate(value)

    return make, _needs_defined(value)


def _spell(argument: object) -> str:
    if isinstance(argument, list | tuple):
        return f"[{', '.join(map(_spell, argument))}]"
    if origin := get_origin(argument):
        return str(origin.__name__) + (_spell(get_args(argument)) if get_args(argument) else "")
    return getattr(argument, "__name__", None) or str(argument)


class ConstraintReader:
    """Reads the constraints of one op, type or attribute, which share their variables."""

    def __init__(self) -> None:
        self.enums: dict[str, object] = {}
        self._variables: dict[str, int] = {}

    def read(self, annotation: Any) -> Constraint:
        annotation = (
            _PLAIN.get(annotation, annotation) if isinstance(annotation, type) else annotation
        )
        origin, arguments = get_origin(annotation), get_args(annotation)
        if annotation is Any or annotation is ...:
            return Constraint()
        if isinstance(annotation, TypeVar):
            return self._read_variable(annotation)
        if origin is Annotated:
            return self._read_annotated(arguments[0], arguments[1:])
        if origin in (UnionType, typing.Union):
            return self._read_choices(arguments)
        if (item := item_of(annotation)) is not None:
            return self._read_list(self.read(item))
        if isinstance(annotation, type) and issubclass(annotation, enum.Enum):
            return self._read_enum(annotation)
        if _family_of(annotation):
            return self._read_class(annotation)
        if _family_of(origin):
            return self._read_subscript(annotation)
        if isinstance(annotation, ir.Type | ir.Attribute):
            return self._read_exact(annotation, type(annotation))
        raise TypeError(f"{annotation!r} is not a constraint on types or attributes")

    def read_type(self, annotation: object) -> Constraint:
        constraint = self.read(annotation)
        if constraint.family is ir.Attribute:
            raise TypeError(f"{constraint.summary} is an attribute, where a type is needed")
        return constraint

    def new_variable(self) -> int:
        return self._variables.setdefault(str(len(self._variables)), len(self._variables))

    def _read_variable(self, variable: TypeVar) -> Constraint:
        name, choices = variable.__name__, variable.__constraints__
        bound = self._read_choices(choices) if choices else self.read(variable.__bound__ or Any)
        index = self._variables.setdefault(name, len(self._variables))
        bound.test, bound.variable = ("variable", index, bound.test), name
        bound.summary = f"{name} ({bound.summary}, and the same throughout)"
        return bound

    def _read_annotated(self, base: object, notes: Sequence[object]) -> Constraint:
        constraint = self.read(base)
        for predicate in filter(callable, notes):
            constraint.test = ("all_of", [constraint.test, ("python", predicate)])
            constraint.summary += f" for which {_spell(predicate)} holds"
        return constraint

    def _read_choices(self, annotations: Sequence[object]) -> Constraint:
        choices = [self.read(each) for each in annotations]
        families = {choice.family for choice in choices}
        return Constraint(
            ("any_of", [choice.test for choice in choices]),
            " or ".join(choice.summary for choice in choices),
            families.pop() if len(families) == 1 else None,
        )

    def _read_list(self, item: Constraint) -> Constraint:
        syntax = item.details.get("syntax", ("type",) if item.family is ir.Type else ("attribute",))
        return Constraint(
            ("array_of", item.test),
            f"array of {item.summary}",
            ir.Attribute,
            "ArrayAttr",
            details={"syntax": ("list", syntax, "bracketed")},
        )

    def _read_enum(self, cls: type[enum.Enum]) -> Constraint:
        members = cls.__members__
        is_numbered = all(type(member.value) is int for member in members.values())
        cases = [
            (name, member.value, name)
            if is_numbered
            else (name, index, member.value if isinstance(member.value, str) else name)
            for index, (name, member) in enumerate(members.items())
        ]
        key = f"{cls.__qualname__} at {id(cls)}"
        self.enums[key] = {
            "cases": cases,
            "width": 64 if is_numbered else 0,
            "separator": "|" if issubclass(cls, enum.Flag) else "",
        }
        return Constraint(
            ("enum", key),
            f"one of {', '.join(spelling for _, _, spelling in cases)}",
            ir.Attribute,
            "IntegerAttr" if is_numbered else "StringAttr",
            details={"syntax": ("enum", key)},
        )

    def _read_class(self, cls: Any) -> Constraint:
        family = _family_of(cls)
        constraint = Constraint(("class", cls), cls.__name__, family)
        if _is_defined(cls):
            constraint.test = ("typeid", cls.static_typeid)
            if not cls._entry["members"]:
                constraint.only = maker_of(cls[()])
        elif cls.__module__ == f"{__package__}._parametric":  # ext.Type or ext.Attribute
            return Constraint(("class", ir.Type) if family is ir.Type else None, "anything", family)
        elif hasattr(cls, "_dialect"):  # A base without a name, whose subclasses may come later.
            constraint.test = ("python", lambda each: isinstance(each, cls))
        elif cls is ir.Attribute:
            constraint.test = None
        elif cls is ir.TypeAttr:
            constraint.test = ("class", ir.Type)
        elif _has_one_instance(cls):
            constraint.only = maker_of(cls[()])
        if vars(ir).get(cls.__name__) == cls:
            constraint.hint = cls.__name__

        if cls in _BUILDERS:
            constraint.details["builder"] = _BUILDERS[cls]
        if cls in _DENSE_ARRAYS:
            constraint.details["syntax"] = ("dense_array", _DENSE_ARRAYS[cls])
        if cls in _UNTYPED:
            constraint.details["type"] = maker_of(ir.NoneType[()])  # type: ignore[misc]
        return constraint

    def _read_exact(self, value: object, cls: type) -> Constraint:
        constraint = self._read_class(cls)
        constraint.only = maker_of(value)
        constraint.test, constraint.summary = ("exactly", constraint.only), _spell(value)
        return constraint

    def _read_subscript(self, annotation: Any) -> Constraint:
        cls, arguments = annotation.__origin__, get_args(annotation)
        if cls in (ir.IntegerAttr, ir.FloatAttr, ir.DenseElementsAttr) and len(arguments) == 1:
            return self._read_typed(cls, arguments[0])
        if _is_concrete(arguments) and cls is not ir.ShapedType:
            return self._read_exact(annotation, cls)

        if cls is ir.TypeAttr and len(arguments) == 1:
            return self.read_type(arguments[0])
        if _is_defined(cls):
            if len(arguments) != (count := len(cls._entry["members"])):
                raise TypeError(f"{cls.__name__} has {count} parameters, not {len(arguments)}")
            parts: list[object] = [("parameters", [self.read(each).test for each in arguments])]
        elif cls in _UNSHAPED and len(arguments) == 1:
            parts = [("has_elements", self.read_type(arguments[0]).test)]
        elif cls in _SHAPED and len(arguments) == 2:
            shape, element = arguments
            parts = [("has_elements", self.read_type(element).test)]
            if isinstance(shape, list | tuple):
                parts.append(("has_shape", [None if size is Any else size for size in shape]))
            elif shape not in (Any, ...):
                raise TypeError(f"the shape in {_spell(annotation)} must be a list, or Any")
        else:
            raise TypeError(
                f"{_spell(annotation)} must have a value for each argument of {cls.__name__}.get"
            )
        constraint = self._read_class(cls)
        constraint.test, constraint.summary = (
            ("all_of", [constraint.test, *parts]),
            _spell(annotation),
        )
        return constraint

    def _read_typed(self, cls: type, annotation: object) -> Constraint:
        """An attribute whose type is under a constraint."""
        constraint, type_ = self._read_class(cls), self.read_type(annotation)
        constraint.test = ("all_of", [constraint.test, ("has_type", type_.test)])
        constraint.summary += f" of type {type_.summary}"
        constraint.variable = type_.variable
        if type_.only and cls is not ir.DenseElementsAttr:
            constraint.details = {"type": type_.only}
            if annotation in (ir.IntegerType[64], ir.F64Type[()]):  # type: ignore[misc]
                constraint.details["syntax"] = (
                    ("integer", "i64") if cls is ir.IntegerAttr else ("float", "f64")
                )
        return constraint


def _has_one_instance(cls: type) -> bool:
    return cls in (ir.IndexType, ir.NoneType) or (
        issubclass(cls, ir.FloatType) and cls is not ir.FloatType
    )
