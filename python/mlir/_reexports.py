"""Gives a module the names that its upstream twin has imported, and settles what `import *` brings.

Programs reach `typing`, NumPy and neighbouring dialects through upstream's modules. Importing all
that would treble the time to a program's first op, so nothing is imported before it is asked for.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from types import ModuleType

from ._reexport_table import GENERATED, ROWS, SOURCES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A star import binds every name, and most programs start with one. These it does not import.
_SLOW_MODULES = ("inspect", "numpy")
_NATIVE = "mlir._mlir_libs._mlir."


def _import(name: str) -> ModuleType:
    __import__(name)
    return sys.modules[name]


def _stand_in(name: str) -> ModuleType:
    """A module that imports `name` when it is first read from, and then has its contents."""

    def read(attribute: str) -> object:
        vars(module).update(vars(_import(name)))
        return getattr(sys.modules[name], attribute)

    module = ModuleType(name)
    vars(module)["__getattr__"] = read
    return module


_STAND_INS = {name: _stand_in(name) for name in _SLOW_MODULES}


class _Exports(Sequence[str]):
    """A module's `__all__`. Reading it binds the names that are still missing."""

    def __init__(self, namespace: dict[str, Any], starred: list[str], others: list[str]) -> None:
        self._namespace = namespace
        self._starred = starred
        self._at_import = {} if "all" in starred else dict(namespace)
        self._names: list[str] = []
        self.missing = [
            word for word in starred + others if word not in namespace and word != "all"
        ]

    def bind(self, word: str, may_import: bool) -> None:
        module_name, _, attribute = SOURCES[word].partition(":")
        if module_name in _SLOW_MODULES:
            module = sys.modules.get(module_name) or _STAND_INS[module_name]
        elif may_import:
            module = _import(module_name)
        elif module_name in sys.modules:
            module = sys.modules[module_name]
            # It may be half-way through its own import.
            if getattr(module.__spec__, "_initializing", False):
                return
        else:
            return
        if word[0] == "*":
            for name in module.__all__:
                self._namespace.setdefault(name, getattr(module, name))
        else:
            self._namespace.setdefault(word, getattr(module, attribute) if attribute else module)
        self.missing = [each for each in self.missing if each != word]

    def find(self, name: str) -> object:
        """The module's `__getattr__`."""
        if not name.startswith("__"):
            stars = [word for word in self.missing if word[0] == "*"]
            for word in [name] if name in self.missing else stars:
                self.bind(word, may_import=True)
            self._drop_hooks()
        if name not in self._namespace:
            raise AttributeError(
                f"module {self._namespace['__name__']!r} has no attribute {name!r}"
            )
        return self._namespace[name]

    def list_all(self) -> list[str]:
        """The module's `__dir__`."""
        self._bind_all(self.missing)
        return list(self._namespace)

    def _bind_all(self, words: list[str]) -> None:
        for word in words:
            if word in self.missing:
                self.bind(word, may_import=True)
        self._drop_hooks()

    def _drop_hooks(self) -> None:
        # CPython reads a module's attributes faster if it has no `__getattr__`.
        if not self.missing:
            self._namespace.pop("__getattr__", None)
            self._namespace.pop("__dir__", None)

    def _is_helper(self, name: str) -> bool:
        """Whether the module imported `name` for its own use only."""
        if name not in self._at_import or name in self._starred:
            return False
        home = self._namespace["__name__"]
        origin = str(getattr(self._at_import[name], "__module__", None))
        if origin == home or origin.endswith("_gen") or name in GENERATED:
            return False
        return not origin.startswith(_NATIVE) or origin.removeprefix(_NATIVE) in ("ir", "ods")

    def _refresh(self) -> None:
        self._bind_all(self._starred)
        names = {name for name in list(self._namespace) if not self._is_helper(name)}
        for word in self._starred:
            if word[0] == "*":
                names.update(sys.modules[SOURCES[word]].__all__)
        for name in names:
            value = self._namespace[name]
            if isinstance(value, ModuleType) and value is _STAND_INS.get(value.__name__):
                self._namespace[name] = sys.modules.get(value.__name__, value)
        self._names = sorted(name for name in names if not name.startswith("_"))

    def __len__(self) -> int:
        self._refresh()
        return len(self._names)

    def __getitem__(self, index: Any) -> Any:
        # `import *` counts up from 0, and never asks for the length.
        if index == 0 or not self._names:
            self._refresh()
        return self._names[index]


def reexport(namespace: dict[str, Any], row: str | None = None) -> None:
    """Completes the module whose globals are `namespace`, by default from its row of `ROWS`."""
    starred, _, others = (row or ROWS[namespace["__name__"].removeprefix("mlir.")]).partition("|")
    exports = _Exports(namespace, starred.split(), others.split())
    for word in exports.missing:
        exports.bind(word, may_import=False)
    if exports.missing:
        namespace.update(__getattr__=exports.find, __dir__=exports.list_all)
    namespace.setdefault("__all__", exports)
