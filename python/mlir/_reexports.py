"""Gives a module the names that upstream's has imported, and settles what `import *` brings.

Programs reach `typing`, NumPy and neighbouring dialects through upstream's modules. Importing all
that would treble the time to a program's first op, so nothing is imported before it is asked for.
"""

from __future__ import annotations

from collections.abc import Sequence

from ._reexport_table import GENERATED, ROWS, SOURCES
from ._stand_ins import is_stand_in, load, object_or_stand_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# Most programs start with a star import, so even that does not import these.
_SLOW_MODULES = ("inspect", "numpy")
_NATIVE = "mlir._mlir_libs._mlir."


class _Merged:
    """The `__getattr__` and `__dir__` of a module that takes in all of others, on first need."""

    def __init__(self, namespace: dict[str, Any], sources: list[str]) -> None:
        self._namespace, self._sources = namespace, sources
        namespace.update(__getattr__=self._find, __dir__=self.complete)

    def complete(self) -> list[str]:
        for module in map(load, self._sources):
            for name in module.__all__:
                self._namespace.setdefault(name, getattr(module, name))
        self._namespace.pop("__getattr__", None)
        self._namespace.pop("__dir__", None)
        return list(self._namespace)

    def _find(self, name: str) -> object:
        if name.startswith("_") or name not in self.complete():
            raise AttributeError(
                f"module {self._namespace['__name__']!r} has no attribute {name!r}"
            )
        return self._namespace[name]


class _Exports(Sequence[str]):
    """A module's `__all__`. Reading it puts the real objects in place of stand-ins."""

    def __init__(self, namespace: dict[str, Any], starred: list[str]) -> None:
        self._namespace, self._starred = namespace, starred
        self._at_import = {} if "all" in starred else dict(namespace)
        self._names: list[str] = []

    def _helpers(self) -> set[str]:
        """What the module has imported for its own use only."""
        passed_on = {*self._starred, *GENERATED}
        for word in self._starred:
            if word[0] in "*+":
                passed_on.update(load(SOURCES[word]).__all__)
        return {
            name
            for name, value in self._at_import.items()
            if name not in passed_on and not self._is_own(value)
        }

    def _is_own(self, value: object) -> bool:
        origin = str(getattr(value, "__module__", None))
        if origin.startswith(_NATIVE):
            return origin.removeprefix(_NATIVE) not in ("ir", "ods")
        return origin == self._namespace["__name__"] or origin.endswith("_gen")

    def _refresh(self) -> None:
        namespace = self._namespace
        if "__dir__" in namespace:
            namespace["__dir__"]()
        for name in SOURCES.keys() & namespace.keys():
            if name[0] != "_" and is_stand_in(namespace[name], source := SOURCES[name]):
                namespace[name] = (object_or_stand_in if source in _SLOW_MODULES else load)(source)
        helpers = self._helpers() if self._at_import else ()
        self._names = [name for name in list(namespace) if name[0] != "_" and name not in helpers]

    def __iter__(self) -> Iterator[str]:
        self._refresh()
        return iter(self._names)

    def __len__(self) -> int:
        self._refresh()
        return len(self._names)

    def __getitem__(self, index: Any) -> Any:
        # `import *` counts up from 0, and never asks for the length.
        if not (index and self._names):
            self._refresh()
        return self._names[index]


def bind(namespace: dict[str, Any], words: list[str]) -> None:
    """Gives a module, whose globals are `namespace`, those of `words` that it lacks."""
    for word in words:
        if word not in namespace and word in SOURCES and word[0] not in "*+":
            namespace[word] = object_or_stand_in(SOURCES[word])


def reexport(namespace: dict[str, Any]) -> None:
    """Completes the module whose globals are `namespace`, from its row of `ROWS`."""
    row = ROWS[namespace["__name__"].removeprefix("mlir.")]
    words = row.split()
    bind(namespace, words)
    if merged := [SOURCES[word] for word in words if word[0] == "*"]:
        _Merged(namespace, merged)
    namespace.setdefault("__all__", _Exports(namespace, row.partition("|")[0].split()))
