"""What ops, types and attributes share: a dialect, a name in it, and a format."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from mlir._mlir_libs import _mlir

from ._fields import methods_of

# From the lists of a dialect's class to the keys of its native definition.
KEYS = {"operations": "ops", "types": "types", "attributes": "attributes"}


class Member:
    """The base of the three."""

    __slots__ = ()

    _dialect: ClassVar[Any] = None
    _format: ClassVar[str | None] = None
    _full_name: ClassVar[str]
    # Its part of the native definition, but for what entry_of() adds.
    _entry: ClassVar[dict[str, Any]]


def entry_of(cls: Any) -> dict[str, Any]:
    entry = {**cls._entry, "class": cls, "methods": methods_of(cls)}
    return entry if cls._format is None else {**entry, "format": cls._format}


def _choose_dialect(cls: type[Member], given: type | None) -> Any:
    if given is not None and not all(hasattr(given, name) for name in KEYS):
        raise TypeError(
            f"{cls.__name__}: dialect must be a subclass of ext.Dialect with a name, not {given!r}"
        )
    found = {given, *(getattr(base, "_dialect", None) for base in cls.__bases__)} - {None}
    if len(found) > 1:
        raise RuntimeError(f"{cls.__name__} cannot belong to {len(found)} dialects")
    return found.pop() if found else None


@contextmanager
def join_dialect(
    cls: type[Member],
    family: str,
    name: str | None,
    dialect: type | None,
    assembly_format: str | None,
) -> Iterator[str | None]:
    """Gives the full name, if there is one. Then checks `_entry`, and lists the class."""
    for keyword, value in (("name", name), ("assembly_format", assembly_format)):
        if not isinstance(value, str | None):
            raise TypeError(f"{cls.__name__}: {keyword} must be a str, not {value!r}")
    cls._dialect = home = _choose_dialect(cls, dialect)
    if assembly_format is not None:
        cls._format = assembly_format
    if name is None:
        yield None
        return
    if home is None:
        raise RuntimeError(
            f"{cls.__name__} has a name, so it needs a dialect: "
            "derive it from one's base class, or pass dialect="
        )
    cls._full_name = f"{home.name}.{name}"
    yield cls._full_name

    entry = entry_of(cls)
    _mlir.define.check({"name": home.name, KEYS[family]: [entry], "enums": entry["enums"]})
    members = getattr(home, family)
    for other in [other for other in members if other._full_name == cls._full_name]:
        # A notebook's cell may run again.
        if other.__qualname__ != cls.__qualname__:
            raise ValueError(
                f"{cls.__name__} cannot be called {cls._full_name}, as {other.__name__} is"
            )
        members.remove(other)
    members.append(cls)
