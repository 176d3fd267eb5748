"""The annotated fields of a class, and the specifiers that can be their defaults."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, get_origin

from mlir import ir

from ._constraints import Constraint, evaluate, maker_of

NO_DEFAULT: Any = object()


@dataclass(frozen=True)
class Specifier:
    """How the constructor takes a field."""

    kind: str | None = None
    is_keyword: bool = False
    is_inferred: bool = False
    factory: Callable[[], object] | None = None
    default: object = NO_DEFAULT

    @property
    def is_required(self) -> bool:
        return not self.is_inferred and self.factory is None and self.default is NO_DEFAULT


def _check_factory(factory: object) -> None:
    if factory is not None and not callable(factory):
        raise TypeError(f"default_factory must be callable, not {factory!r}")


def operand(*, kw_only: bool = False) -> Any:
    """Specifies an operand."""
    return Specifier("operand", kw_only)


def result(*, default_factory: Callable[[], object] | None = None, kw_only: bool = False) -> Any:
    """Specifies a result. `default_factory` makes its type when that is left out."""
    _check_factory(default_factory)
    return Specifier("result", kw_only or default_factory is not None, factory=default_factory)


def attribute(*, default_factory: Callable[[], object] | None = None, kw_only: bool = False) -> Any:
    """Specifies an attribute. `default_factory` makes it when it is left out."""
    _check_factory(default_factory)
    return Specifier("attribute", kw_only or default_factory is not None, factory=default_factory)


def infer_result() -> Any:
    """Specifies a result whose type, when it is left out, follows from its constraint."""
    return Specifier("result", is_keyword=True, is_inferred=True)


@dataclass(frozen=True)
class Field:
    name: str
    annotation: Any
    specifier: Specifier


@contextmanager
def blaming(cls: type, field: Field) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise type(error)(f"{cls.__name__}.{field.name}: {error}") from None


def _scope_of_definition() -> dict[str, Any]:
    """The names around the class statement, which annotations that are text may use."""
    frame = sys._getframe(2)
    while frame.f_back and (
        frame.f_code.co_name == "__init_subclass__"
        or frame.f_globals.get("__package__") == __package__
    ):
        frame = frame.f_back
    return {**frame.f_globals, **frame.f_locals}


def declare_fields(cls: type) -> list[Field]:
    """Records the fields of `cls`, and returns them after those of its bases."""
    annotations = inspect.get_annotations(cls)
    if any(isinstance(each, str) for each in annotations.values()):
        annotations = inspect.get_annotations(cls, locals=_scope_of_definition(), eval_str=True)
    own = []
    for name, annotation in annotations.items():
        if ClassVar in (annotation, get_origin(annotation)):
            continue
        given = vars(cls).get(name, Specifier())
        is_specifier = isinstance(given, Specifier)
        own.append(
            Field(
                name,
                annotation,
                given if is_specifier else Specifier(is_keyword=True, default=given),
            )
        )
    for name, value in vars(cls).items():
        if isinstance(value, Specifier) and name not in annotations:
            raise TypeError(f"{cls.__name__}.{name} needs an annotation")
    cls._own_fields = own  # type: ignore[attr-defined]
    inherited = (
        field for base in reversed(cls.__mro__) for field in vars(base).get("_own_fields", ())
    )
    return list({field.name: field for field in inherited}.values())


def describe_attribute(
    constraint: Constraint, specifier: Specifier
) -> tuple[dict[str, object], Callable[[], object] | None]:
    """The native field of an attribute or parameter, and the factory of its default, if any."""
    entry = {"constraint": constraint.test, "summary": constraint.summary, **constraint.details}
    if constraint.family is ir.Type:
        entry["syntax"] = ("type",)
    if specifier.default is NO_DEFAULT or specifier.default is None:
        return entry, specifier.factory
    make, needs_dialect = maker_of(specifier.default)
    if needs_dialect:
        return entry, lambda: evaluate(specifier.default)
    entry["default"] = make, False
    return entry, None


_HOOKS = (
    "can_inline",
    "canonicalize",
    "fold",
    "infer_result_types",
    "successor_for",
    "verify_invariants",
    "verify_region_invariants",
)


def methods_of(cls: type) -> dict[str, object]:
    """The methods that MLIR is to call."""
    names = (name for base in cls.__mro__ for name in vars(base))
    found = {
        name: getattr(cls, name)
        for name in names
        if name in _HOOKS or name.startswith(("parse_", "print_"))
    }
    return {name: method for name, method in found.items() if callable(method)}
