"""Objects that are made by naming them, as in `D.m`."""

from __future__ import annotations

from typing import Any, ClassVar, Generic, Self, TypeVar


class Named:
    """An object of which there is one for each name."""

    name: str
    _instances: ClassVar[dict[str, Any]]

    def __new__(cls, name: str) -> Self:
        fresh = super().__new__(cls)
        fresh.name = name
        instance: Self = cls._instances.setdefault(name, fresh)
        return instance

    def __getnewargs__(self) -> tuple[str]:
        return (self.name,)

    @classmethod
    def create_expando(cls) -> Namespace[Self]:
        return Namespace(cls)


_N = TypeVar("_N", bound=Named)


class Namespace(Generic[_N]):
    """Has every attribute: each is the object of that name."""

    def __init__(self, kind: type[_N]) -> None:
        self.__kind = kind

    def __getattr__(self, name: str) -> _N:
        if name.startswith(("__", "_Namespace")):
            raise AttributeError(name)
        return self.__kind(name)
