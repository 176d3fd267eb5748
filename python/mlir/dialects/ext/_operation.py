"""The base of op classes, and the row and native entry that a class's fields stand for."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, get_args, get_origin

from mlir import ir
from mlir._mlir_libs import _mlir

from ._constraints import Constraint, ConstraintReader, item_of, without_none
from ._fields import (
    NO_DEFAULT,
    Field,
    Specifier,
    blaming,
    declare_fields,
    describe_attribute,
    methods_of,
)
from ._membership import Member, join_dialect
from ._traits import AllTypesMatch, describe_traits

_KINDS: dict[object, str] = {
    ir.Value: "operand",
    ir.OpResult: "result",
    ir.Block: "successor",
    ir.Region: "region",
}
_ROW_ORDER = {"result": 0, "operand": 1, "attribute": 1, "successor": 2, "region": 3}
# Passes add and remove the operands of these, and would not tell an attribute with the sizes.
_FORWARDING = {"ReturnLike", "CallOpInterface", "BranchOpInterface"}


@dataclass
class _Part:
    """A field, as an operand, result, attribute, successor or region."""

    field: Field
    kind: str
    arity: str
    constraint: Constraint
    specifier: Specifier
    entry: dict[str, object]
    factory: Callable[[], object] | None = None
    # Where the constructor finds the type of a result that is left out.
    source: str = ""

    @property
    def name(self) -> str:
        return self.field.name

    def row(self) -> tuple[str, ...]:
        is_counted = self.kind == "region" and self.arity == "many"
        parameter = f"num_{self.name}" if is_counted else self.name
        holds_type = self.kind == "attribute" and self.constraint.family is ir.Type
        hint = "TypeAttr" if holds_type else self.constraint.hint
        return (
            self.kind,
            self.arity,
            self.name,
            parameter,
            parameter,
            hint,
            self.name if is_counted else self.source,
            "",
        )


def _read_attribute(
    field: Field, annotation: object, is_optional: bool, reader: ConstraintReader
) -> _Part:
    constraint = reader.read(annotation)
    entry, factory = describe_attribute(constraint, field.specifier)
    if field.name == "sym_name" and constraint.hint == "StringAttr":
        entry["syntax"] = ("symbol",)
    if is_optional:
        arity = "unit" if annotation is ir.UnitAttr else "optional"
        if "default" in entry:
            raise ValueError("an attribute can be optional or have a default, but not both")
    else:
        arity = "defaulted" if "default" in entry else "one"
    return _Part(field, "attribute", arity, constraint, field.specifier, entry, factory)


def _read_part(field: Field, reader: ConstraintReader) -> _Part:
    if field.name in ("loc", "ip"):
        raise ValueError("the constructor needs this name for itself")
    annotation, is_optional = without_none(field.annotation)
    item = item_of(annotation)
    single = annotation if item is None else item
    kind = next(
        (kind for cls, kind in _KINDS.items() if cls is (get_origin(single) or single)), "attribute"
    )
    specifier = field.specifier
    if specifier.kind not in (None, kind):
        raise TypeError(
            f"it is {'an' if kind[0] in 'ao' else 'a'} {kind}, but is specified as {specifier.kind}"
        )
    if specifier.default is None and not is_optional and (item is None or kind == "attribute"):
        raise ValueError("only what is optional can default to None")
    if kind == "attribute":
        return _read_attribute(field, annotation, is_optional, reader)

    if specifier.default is not NO_DEFAULT and specifier.default is not None:
        raise TypeError(f"its default must be None or a specifier, not {specifier.default!r}")
    if is_optional and (item is not None or kind in ("region", "successor")):
        raise ValueError(f"{'a sequence' if item is not None else 'a ' + kind} cannot be optional")
    if len(get_args(single)) > 1:
        raise TypeError("it takes one constraint; join choices with |")
    constraint = reader.read_type(*get_args(single) or [Any])
    entry = {"constraint": constraint.test, "summary": constraint.summary, "type": constraint.only}
    arity = "many" if item is not None else "optional" if is_optional else "one"
    factory = (
        list
        if arity == "many" and kind != "region" and specifier.default is None
        else specifier.factory
    )
    return _Part(field, kind, arity, constraint, specifier, entry, factory)


def _same_types(parts: list[_Part], traits: list[object]) -> list[list[str]]:
    """The groups of fields that have one type."""
    groups: dict[str, list[str]] = {}
    for part in parts:
        if part.constraint.variable and (part.kind != "attribute" or part.arity == "one"):
            groups.setdefault(part.constraint.variable, []).append(part.name)
    return [
        *groups.values(),
        *(list(trait.fields) for trait in traits if isinstance(trait, AllTypesMatch)),
    ]


def _tie_types(parts: list[_Part], trait: AllTypesMatch, variable: int) -> None:
    """Has the verifier check the trait, through a variable of its own."""
    by_name = {part.name: part for part in parts if part.kind not in ("region", "successor")}
    for name in trait.fields:
        if name not in by_name:
            raise ValueError(
                f"AllTypesMatch names {name!r}, but the op has only {', '.join(by_name)}"
            )
        part = by_name[name]
        same: object = ("variable", variable, None)
        if part.kind == "attribute" and part.constraint.family is not ir.Type:
            same = ("has_type", same)
        part.entry["constraint"] = ("all_of", [part.entry["constraint"], same])
        part.entry["summary"] = (
            f"{part.entry['summary']}, with one type for {', '.join(trait.fields)}"
        )


def _find_source(result: _Part, parts: list[_Part], groups: list[list[str]]) -> str:
    if result.arity != "one":
        raise ValueError("the type of an optional or variadic result needs infer_result_types")
    if result.constraint.only:
        return "definition"
    tied = {name for group in groups if result.name in group for name in group}
    for index, part in enumerate(parts):
        if part.name in tied and part.kind != "result" and part.arity == "one":
            return f"member {index}"
    raise TypeError(
        "nothing gives its type: subscript its class, tie it to an operand with a TypeVar, "
        "or define infer_result_types"
    )


def _describe(cls: type, name: str, fields: list[Field], traits: list[object]) -> dict[str, Any]:
    reader, declared = ConstraintReader(), []
    for field in fields:
        with blaming(cls, field):
            declared.append(_read_part(field, reader))
    parts = sorted(declared, key=lambda part: _ROW_ORDER[part.kind])
    stock = describe_traits(traits)
    trait_names = {trait["name"] for trait in stock}
    groups = _same_types(parts, traits)
    for trait in traits:
        if isinstance(trait, AllTypesMatch):
            _tie_types(parts, trait, reader.new_variable())
    if "SameOperandsAndResultType" in trait_names:
        groups.append([part.name for part in parts if part.kind in ("operand", "result")])

    infers = "infer_result_types" in methods_of(cls)
    for part in parts:
        if part.kind == "result" and infers:
            part.source, part.specifier = "inferred", Specifier(is_keyword=True, is_inferred=True)
        elif part.specifier.is_inferred:
            with blaming(cls, part.field):
                part.source = _find_source(part, parts, groups)

    def count_variable(kind: str) -> int:
        return sum(part.kind == kind and part.arity != "one" for part in parts)

    for kind in ("successor", "region", *(["result"] if infers else [])):
        last = [part for part in parts if part.kind == kind][-1:]
        if count_variable(kind) > 1 or (
            kind == "region" and count_variable(kind) and last[0].arity == "one"
        ):
            raise ValueError(f"{cls.__name__} can have only one variadic {kind}, after the others")
    row = (
        name,
        cls.__name__,
        name.partition(".")[2],
        "none",
        count_variable("operand") > bool(trait_names & _FORWARDING),
        count_variable("result") > infers,
        tuple(part.row() for part in parts),
        inspect.cleandoc(cls.__doc__ or ""),
    )

    taken = [part for part in declared if part.kind != "region" or part.arity != "one"]
    lists = (
        [part for part in taken if not part.specifier.is_keyword],
        [part for part in taken if part.specifier.is_keyword and part.specifier.is_required],
        [part for part in taken if not part.specifier.is_required],
    )
    place = {part.name: index for index, part in enumerate(parts)}
    return {
        "row": row,
        "parameters": tuple(tuple(place[part.name] for part in each) for each in lists),
        "factories": tuple(part.factory for each in lists for part in each),
        "members": [part.entry for part in parts],
        "traits": stock,
        "same_types": groups,
        "infers_types": True,
        "enums": reader.enums,
    }


class Operation(Member, ir.OpView):
    """The base of ops. A subclass with a `name` is one, and its annotations are its fields."""

    OPERATION_NAME: ClassVar[str]
    Adaptor: ClassVar[type[ir.OpAdaptor]]
    _all_traits: ClassVar[list[object]] = []
    _construct: ClassVar[Callable[..., None]]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Takes the fields in order, then `loc` and `ip`."""
        if not hasattr(self, "_construct"):
            raise TypeError(f"{type(self).__name__} has no name, so it is not an op")
        self._construct(*args, **kwargs)

    def __init_subclass__(
        cls,
        *,
        name: str | None = None,
        dialect: type | None = None,
        traits: Iterable[object] = (),
        assembly_format: str | None = None,
    ) -> None:
        super().__init_subclass__()
        if not isinstance(traits, Iterable):
            raise TypeError(f"{cls.__name__}: traits must be a list, not {traits!r}")
        fields = declare_fields(cls)
        inherited = [trait for base in cls.__bases__ for trait in getattr(base, "_all_traits", ())]
        cls._all_traits = list(dict.fromkeys([*inherited, *traits]))
        with join_dialect(cls, "operations", name, dialect, assembly_format) as full_name:
            if full_name:
                cls._entry = _describe(cls, full_name, fields, cls._all_traits)
                _add_members(cls)


def _add_members(cls: type[Operation]) -> None:
    entry = cls._entry
    members = _mlir.ods.class_members(
        entry["row"], cls.__module__, entry["parameters"], entry.pop("factories")
    )
    del members["__doc__"]
    cls._construct = construct = members.pop("__init__")
    # One that the user wrote reaches the generated one through super().
    written = next(vars(base)["__init__"] for base in cls.__mro__ if "__init__" in vars(base))
    if written is Operation.__init__ or isinstance(written, type(construct)):
        members["__init__"] = construct
    for name, member in members.items():
        setattr(cls, name, member)
    construct.__set_name__(cls, "__init__")
