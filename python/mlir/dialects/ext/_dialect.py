"""The base of dialect classes, and loading one into a context."""

import re
from collections.abc import Callable
from types import new_class
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from mlir import ir
from mlir._mlir_libs import _mlir

from . import _operation, _parametric
from ._errors import DialectAlreadyLoadedError
from ._membership import KEYS, entry_of
from ._traits import to_attach


def _building(materialize: Callable[[ir.Attribute, ir.Type], object]) -> Callable[..., object]:
    """Whatever insertion point the caller of the pass has entered, the constant goes in `block`."""

    def build(
        block: ir.Block, location: ir.Location, value: ir.Attribute, type_: ir.Type
    ) -> object:
        with location, ir.InsertionPoint(block):
            return materialize(value, type_)

    return build


class Dialect(ir.Dialect):
    """The base of dialects: `class Toy(ext.Dialect, name="toy")`."""

    name: ClassVar[str]
    DIALECT_NAMESPACE: ClassVar[str]
    if TYPE_CHECKING:
        # Each dialect has its own subclasses of these.
        Operation: TypeAlias = _operation.Operation
        Type: TypeAlias = _parametric.Type
        Attribute: TypeAlias = _parametric.Attribute
    # Its classes, in order of definition.
    operations: ClassVar[list[type[ir.OpView]]]
    types: ClassVar[list[type[_parametric.Type]]]
    attributes: ClassVar[list[type[_parametric.Attribute]]]

    def __init_subclass__(cls, *, name: str | None = None) -> None:
        super().__init_subclass__()
        if name is None:
            return
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][\w$]*", name, re.ASCII):
            raise ValueError(f"{cls.__name__}: name must be an ASCII identifier, not {name!r}")
        cls.name = cls.DIALECT_NAMESPACE = name
        cls.operations, cls.types, cls.attributes = [], [], []
        for base in (_operation.Operation, _parametric.Type, _parametric.Attribute):
            own = new_class(base.__name__, (base,), {"dialect": cls})
            own.__module__, own.__qualname__ = cls.__module__, f"{cls.__qualname__}.{base.__name__}"
            setattr(cls, base.__name__, own)

    @classmethod
    def _definition(cls) -> dict[str, Any]:
        """What the dialect's members share."""
        members = (member for family in KEYS for member in getattr(cls, family))
        return {
            "enums": {
                key: each for member in members for key, each in member._entry["enums"].items()
            }
        }

    @classmethod
    def load(cls, *, context: ir.Context | None = None) -> None:
        """Registers what has been defined so far in `context`, or else in the current one."""
        if not hasattr(cls, "name"):
            raise TypeError(f"{cls.__name__}.load: the class has no name, so it is not a dialect")
        context = ir.Context.current if context is None else context
        if context is None:
            raise RuntimeError(
                f"{cls.__name__}.load: a Context is needed: call this in `with Context():`"
            )
        if cls.name in _mlir.define.loaded_classes(context):
            raise DialectAlreadyLoadedError(
                f"{cls.__name__}.load: the context already has a dialect {cls.name!r}"
            )
        definition = {**cls._definition(), "name": cls.name, "class": cls}
        for family, key in KEYS.items():
            definition[key] = [entry_of(member) for member in getattr(cls, family)]
        if materialize := getattr(cls, "materialize_constant", None):
            definition["materialize_constant"] = _building(materialize)
        attachments = [(op, trait) for op in cls.operations for trait in to_attach(op)]
        _mlir.define.load(definition, context)

        with context:
            for op, trait in attachments:
                trait.attach(op.OPERATION_NAME)
