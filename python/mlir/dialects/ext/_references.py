"""How a pickle names the defined dialects that it uses. Stored pickles hold these tuples."""

import pickle
import uuid
from functools import reduce
from importlib import import_module
from typing import Any
from weakref import WeakValueDictionary

from ._dialect import Dialect
from ._tablegen import TableGenDialect, make_dialect

# The dialect's name, a token for this process, and then "class" with its module and qualified
# name, or "tablegen" with its definition and its pickled predicates and implementations.
Reference = tuple[str, str, str, str, str | bytes]

_by_token = WeakValueDictionary[str, type[Dialect]]()


def refer_to(cls: type[Dialect]) -> Reference:
    token = next((token for token, known in _by_token.items() if known is cls), uuid.uuid4().hex)
    _by_token[token] = cls
    if not issubclass(cls, TableGenDialect):
        return cls.name, token, "class", cls.__module__, cls.__qualname__
    definition, *functions = cls._source
    try:
        return cls.name, token, "tablegen", definition, pickle.dumps(functions)
    except (pickle.PicklingError, AttributeError, TypeError):
        # As for a local class, only a process that has the dialect can load the pickle.
        return cls.name, token, "tablegen", "", b""


def find(reference: Reference) -> type[Dialect] | None:
    _, token, kind, source, rest = reference
    found: Any = _by_token.get(token)
    if found is None and kind == "tablegen" and source:
        assert isinstance(rest, bytes)
        found = _by_token[token] = make_dialect(source, *pickle.loads(rest)).Dialect
    if found is None and kind == "class":
        try:
            found = reduce(getattr, str(rest).split("."), import_module(source))
        except (ImportError, AttributeError):
            return None
    return found if isinstance(found, type) and issubclass(found, Dialect) else None
