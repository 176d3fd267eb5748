"""Pickles of IR. docs/viewing-and-sharing.md describes the format.

Stored pickles name this module, `restore` and `restore_context`. Those names, and what the
functions do with each released format, must never change.
"""

import io
import weakref
from collections.abc import Callable
from typing import Any

from . import ir

FORMAT = 1
_BYTECODE_VERSION = 6
# Anything but a module travels as this attribute of an empty one. Text would lose resources.
_CARRIED = "builtin.pickled"

_Reduced = tuple[Callable[..., object], tuple[object, ...]]

_UNPACK: dict[str, Callable[[Any], object]] = {
    "attribute": lambda attribute: attribute,
    "type": lambda attribute: ir.TypeAttr(attribute).value,
    "location": ir.Location.from_attr,
    "affine_map": lambda attribute: ir.AffineMapAttr(attribute).value,
    "integer_set": lambda attribute: ir.IntegerSetAttr(attribute).value,
}


def restore_context(allow_unregistered_dialects: bool) -> ir.Context:
    """The context that a pickle is loaded into: the current one, or else a new one."""
    context = ir.Context.current
    if context is None:
        context = ir.Context()
        context.allow_unregistered_dialects = allow_unregistered_dialects
    return context


def restore(version: int, kind: str, bytecode: bytes, context: ir.Context) -> object:
    if version > FORMAT:
        raise ValueError(
            f"this pickle of IR has format {version}, and needs a later release of mlir-keel: "
            f"this one reads formats up to {FORMAT}"
        )
    module = ir.Module.parse(bytecode, context)
    return module if kind == "module" else _UNPACK[kind](module.operation.attributes[_CARRIED])


class _ContextStandIn:
    """Pickle writes an object once, so all that shared a context share one again when loaded."""

    def __init__(self, context: ir.Context) -> None:
        self.context = context

    def __reduce__(self) -> _Reduced:
        return restore_context, (self.context.allow_unregistered_dialects,)


# A pickler's memo keeps each entry alive for as long as it matters.
_stand_ins = weakref.WeakValueDictionary[int, _ContextStandIn]()


def _reduce(kind: str, module: ir.Module) -> _Reduced:
    # Loading verifies. An error there would come too late, and leaves some process pools hanging.
    module.operation.verify()
    bytecode = io.BytesIO()
    module.operation.write_bytecode(bytecode, _BYTECODE_VERSION)
    stand_in = _stand_ins.setdefault(id(module.context), _ContextStandIn(module.context))
    return restore, (FORMAT, kind, bytecode.getvalue(), stand_in)


def _reduce_carried(kind: str, attribute: ir.Attribute) -> _Reduced:
    carrier = ir.Module.create(ir.Location.unknown(attribute.context))
    carrier.operation.attributes[_CARRIED] = attribute
    return _reduce(kind, carrier)


def reduce_module(module: ir.Module) -> _Reduced:
    return _reduce("module", module)


def reduce_attribute(attribute: ir.Attribute) -> _Reduced:
    return _reduce_carried("attribute", attribute)


def reduce_type(type_: ir.Type) -> _Reduced:
    return _reduce_carried("type", ir.TypeAttr.get(type_, type_.context))


def reduce_location(location: ir.Location) -> _Reduced:
    return _reduce_carried("location", location.attr)


def reduce_affine_map(affine_map: ir.AffineMap) -> _Reduced:
    return _reduce_carried("affine_map", ir.AffineMapAttr.get(affine_map))


def reduce_integer_set(integer_set: ir.IntegerSet) -> _Reduced:
    return _reduce_carried("integer_set", ir.IntegerSetAttr.get(integer_set))
