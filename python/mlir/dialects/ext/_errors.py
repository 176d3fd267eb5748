"""What loading a dialect raises and warns of."""

import warnings
from collections.abc import Iterable
from typing import NamedTuple


class DialectAlreadyLoadedError(RuntimeError):
    """The context has a dialect of that name."""


class Missing(NamedTuple):
    """A piece of C++ that an op, a type or an attribute needs."""

    name: str
    where: str
    reason: str
    needed_by: str


def _some_of(names: Iterable[str]) -> str:
    first, *others = dict.fromkeys(names)
    return f"{first} and {len(others)} more" if others else first


class MissingPredicatesError(ValueError):
    """A .td file has C++ that only a Python function can stand for. `missing` lists it all."""

    def __init__(self, missing: Iterable[tuple[str, str, str, str]]) -> None:
        self.missing = [Missing(*each) for each in missing]
        super().__init__(self.missing)

    def __str__(self) -> str:
        by_name: dict[str, list[Missing]] = {}
        for each in self.missing:
            by_name.setdefault(each.name, []).append(each)
        lines = (
            f"\n  {uses[0].where}: {name!r}, for {_some_of(use.needed_by for use in uses)}: "
            + uses[0].reason
            for name, uses in by_name.items()
        )
        return "the dialect needs these in `predicates`:" + "".join(lines)


class UnknownTraitWarning(UserWarning):
    """A .td file names a trait in C++, and whatever that verifies goes unchecked."""


def warn_of_traits(uses: list[tuple[str, str, str]]) -> None:
    for name, where in dict.fromkeys(use[:2] for use in uses):
        ops = _some_of(op for trait, _, op in uses if trait == name)
        warnings.warn(
            f"{where}: the trait {name} of {ops} is written in C++, so what it verifies is not "
            f"checked; give a function of the op as predicates[{name!r}]",
            UnknownTraitWarning,
            stacklevel=4,
        )
