"""Pickles of IR. docs/viewing-and-sharing.md describes the format.

Stored pickles name this module, `restore` and `restore_context`. Those names, and what the
functions do with each released format, must never change.
"""

import weakref
from collections.abc import Callable
from importlib import import_module
from typing import Any

from . import ir
from ._mlir_libs._mlir import define
from ._mlir_libs._plugins import module_of_dialect

FORMAT = 3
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


def _unpack(contents: tuple[bytes, list[ir.Attribute], bool], context: ir.Context) -> ir.Module:
    bytecode, parts, has_unregistered = contents
    if context.allow_unregistered_dialects or not has_unregistered:
        return ir.Module._unpack(bytecode, parts, context)
    context.allow_unregistered_dialects = True
    try:
        return ir.Module._unpack(bytecode, parts, context)
    except BaseException:
        context.allow_unregistered_dialects = False
        raise


def _refer_to_dialects(bytecode: bytes, context: ir.Context) -> list[Any]:
    """Those of mlir.dialects.ext whose names are among the strings of `bytecode`."""
    loaded = define.loaded_classes(context)
    used = [cls for name, cls in loaded.items() if name.encode() + b"\0" in bytecode]
    if not used:
        return []
    from .dialects.ext._references import refer_to

    return [refer_to(cls) for cls in used]


def _refer_to_plugins(bytecode: bytes) -> list[Any]:
    """The same for the dialects of plug-ins, each with the module that loads it."""
    return [
        (name, "", "plugin", module, "")
        for name, module in module_of_dialect.items()
        if name.encode() + b"\0" in bytecode
    ]


def _unpack_with_dialects(contents: Any, context: ir.Context) -> ir.Module:
    *packed, references = contents
    notes = []
    for reference in references:
        name, _, kind, source, _ = reference
        if name in define.loaded_classes(context):
            continue
        if kind == "plugin":
            try:
                import_module(source)
            except ImportError as error:
                notes.append(f"the dialect {name!r} needs its plug-in: {error}")
            continue
        from .dialects.ext._references import find

        if dialect := find(reference):
            with context:
                dialect.load()
        else:
            notes.append(f"load the dialect {name!r} in the current context first")
    try:
        return _unpack(tuple(packed), context)
    except ir.MLIRError as error:
        for note in notes:
            error.add_note(note)
        raise


def restore(version: int, kind: str, contents: Any, context: ir.Context) -> object:
    if version > FORMAT:
        raise ValueError(
            f"this pickle of IR has format {version}, and needs a later release of mlir-keel: "
            f"this one reads formats up to {FORMAT}"
        )
    if kind == "distinct":
        return contents._make_distinct()
    if kind == "resource":
        return ir.Attribute._make_resource(contents, context)
    unpack: Any = (ir.Module.parse, _unpack, _unpack_with_dialects)[version - 1]
    module: ir.Module = unpack(contents, context)
    return module if kind == "module" else _UNPACK[kind](module.operation.attributes[_CARRIED])


class _Shared:
    """Stands for a context, a distinct attribute or a resource.

    Pickle writes an object once, so all that shared one of these share one again when loaded.
    """

    def __init__(self, original: ir.Context | ir.Attribute) -> None:
        self.original = original

    def __reduce__(self) -> _Reduced:
        if not isinstance(self.original, ir.Attribute):
            return restore_context, (self.original.allow_unregistered_dialects,)
        contents = self.original._shared_contents()
        kind = "resource" if isinstance(contents, tuple) else "distinct"
        return restore, (FORMAT, kind, contents, _shared(self.original.context))


# A pickler's memo keeps each entry alive for as long as it matters.
_stand_ins = weakref.WeakValueDictionary[object, _Shared]()


def _shared(original: ir.Context | ir.Attribute) -> _Shared:
    key = original if isinstance(original, ir.Attribute) else id(original)
    return _stand_ins.setdefault(key, _Shared(original))


def _reduce(kind: str, module: ir.Module) -> _Reduced:
    bytecode, parts, has_unregistered = module._pack()
    dialects = _refer_to_dialects(bytecode, module.context) + _refer_to_plugins(bytecode)
    contents = bytecode, [_shared(part) for part in parts], has_unregistered, dialects
    return restore, (FORMAT, kind, contents, _shared(module.context))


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
