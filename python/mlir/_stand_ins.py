"""Stand-ins for modules, and for their members, that have not been imported yet.

A module's `__getattr__` could import on demand too, but CPython then reads all of that module's
attributes more slowly, which would add a tenth to the cost of `arith.addi(x, y)`.
"""

from __future__ import annotations

import sys
from types import ModuleType, resolve_bases

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def load(source: str) -> Any:
    """The object that `module` or `module:attribute` names."""
    module, _, attribute = source.partition(":")
    __import__(module)
    return getattr(sys.modules[module], attribute) if attribute else sys.modules[module]


def _forward(method: str) -> Any:
    def forward(self: _Member, *args: object, **kwargs: object) -> object:
        target = load(self._source)
        return getattr(type(target), method)(target, *args, **kwargs)

    return forward


class _Member:
    """Does what a function, a class or a form of `typing` is used for."""

    def __init__(self, source: str) -> None:
        self._source = source

    def __getattr__(self, name: str) -> object:
        return getattr(load(self._source), name)

    def __getitem__(self, item: object) -> object:
        return load(self._source)[item]

    def __mro_entries__(self, bases: object) -> object:
        return resolve_bases((load(self._source),))

    def __reduce__(self) -> tuple[object, ...]:
        return load, (self._source,)

    def __eq__(self, other: object) -> bool:
        return bool(load(self._source) == other)

    def __hash__(self) -> int:
        return hash(load(self._source))

    __call__, __repr__ = _forward("__call__"), _forward("__repr__")
    __or__, __ror__ = _forward("__or__"), _forward("__ror__")
    __instancecheck__ = _forward("__instancecheck__")
    __subclasscheck__ = _forward("__subclasscheck__")


def _module(name: str) -> ModuleType:
    def read(attribute: str) -> object:
        return getattr(load(name), attribute)

    module = ModuleType(name)
    vars(module).update(__getattr__=read, __dir__=lambda: dir(load(name)))
    return module


_made: dict[str, object] = {}


def object_or_stand_in(source: str) -> object:
    """Imports nothing."""
    module, _, attribute = source.partition(":")
    if (loaded := sys.modules.get(module)) is not None:
        if not attribute:
            return loaded
        if attribute in vars(loaded):
            return vars(loaded)[attribute]
    if source not in _made:
        _made[source] = _Member(source) if attribute else _module(module)
    return _made[source]


def is_stand_in(value: object, source: str) -> bool:
    return source in _made and _made[source] is value
