"""Turns the tables in generated modules into classes. See docs/generated-modules.md.

Users keep the modules that mlir-pygen wrote for them, so these functions never change for a
format that has been released.
"""

from enum import IntEnum, IntFlag
from operator import index
from types import new_class

from mlir._mlir_libs import _mlir
from mlir._reexport_table import ENUMS_NAMES, OPS_NAMES
from mlir._reexports import bind
from mlir.ir import AttrBuilder, Attribute, Context, Dialect, IntegerAttr, IntegerType, StringAttr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Namespace = dict[str, Any]

FORMAT_VERSION = 2

_CaseRow = tuple[str, int, str]
_EnumRow = tuple[str, str, str, tuple[_CaseRow, ...]]
_BuilderRow = tuple[str, str, int, str, str]


def _check_version(module: "Namespace", version: int) -> None:
    if not 1 <= version <= FORMAT_VERSION:
        raise ImportError(
            f"{module['__name__']} is in format {version}, and this release of mlir-keel reads "
            f"formats up to {FORMAT_VERSION}: upgrade it, or run its mlir-pygen again"
        )


def _overrides(module: "Namespace") -> bool:
    """A module of mlir.dialects may be imported unasked, so it yields to what is registered."""
    return not module["__name__"].startswith("mlir.dialects.")


def define_dialect(module: "Namespace", namespace: str) -> type[Dialect]:
    """Makes and registers the class of a dialect."""
    members = {"DIALECT_NAMESPACE": namespace, "__module__": module["__name__"]}
    dialect = type("_Dialect", (Dialect,), members)
    _mlir.ods.register_dialect(namespace, dialect, _overrides(module))
    return dialect


def add_adaptors(module: "Namespace", op_classes: list[str]) -> None:
    for name in op_classes:
        module.setdefault(name + "Adaptor", module[name].Adaptor)


def define_ops(module: "Namespace", version: int, ops: "tuple[tuple[Any, ...], ...]") -> None:
    """Adds a class and a function for each op to `module`, and registers the classes."""
    _check_version(module, version)
    _mlir.ods.define_ops(module, ops, _overrides(module))
    add_adaptors(module, [row[1] for row in ops])
    bind(module, OPS_NAMES.split())


def _spell_case(case: "Any") -> str:
    spelling: str = case._spellings[case]
    return spelling


def _spell_flags(flags: "Any") -> str:
    spellings: dict[int, str] = flags._spellings
    bits = list(flags)
    if bits and sum(bits) == flags:
        return str.join(flags._separator, (spellings[bit] for bit in bits))
    if flags and flags not in spellings:
        raise ValueError(f"{int(flags)} has bits that {type(flags).__name__} does not define")
    return spellings.get(flags, "")


def define_enum(module_name: str, row: _EnumRow) -> "Any":
    """The class of one enum."""
    name, doc, separator, cases = row

    def fill(members: "Namespace") -> None:
        members["__module__"], members["__doc__"] = module_name, doc
        members["__str__"] = _spell_flags if separator else _spell_case
        for case, number, _ in cases:
            members[case] = number

    base = IntFlag if separator else IntEnum
    enum: Any = new_class(name, (base,), {"metaclass": _mlir._EnumType}, fill)
    enum._separator, enum._spellings = separator, {}
    for _, number, spelling in cases:
        enum._spellings.setdefault(number, spelling)
    return enum


def number_of(enum: "Any", text: str) -> int:
    """The number of the case, or of the flags, that `text` spells."""
    numbers = {spelling: number for number, spelling in enum._spellings.items()}
    parts = [text]
    if enum._separator:
        parts = [part.strip() for part in text.split(enum._separator.strip())]
    number = 0
    for part in parts:
        if part not in numbers:
            raise ValueError(f"{enum.__name__} has {', '.join(numbers)}, not {part!r}")
        number |= numbers[part]
    return number


class _EnumBuilder:
    """Makes an attribute of a member of an enum, of its number or of its spelling."""

    __name__: str

    def __init__(self, enum: "Any", width: int, prefix: str, suffix: str) -> None:
        self._enum, self._width, self._prefix, self._suffix = enum, width, prefix, suffix
        self.meaning = enum._spellings, width, prefix, suffix
        self.is_of_dialect = not width

    def __call__(self, x: "Any", context: Context | None = None) -> Attribute:
        if isinstance(x, float) and x.is_integer():
            x = int(x)
        if self._width:
            number = number_of(self._enum, x) if isinstance(x, str) else index(x)
            return IntegerAttr.get(IntegerType.get_signless(self._width, context), number)
        text = str(self._enum(x) if type(x) is int else x)
        if not text.isidentifier() and text in self._enum._spellings.values():
            text = str(StringAttr.get(text, context))
        return Attribute.parse(f"{self._prefix}{text}{self._suffix}", context)


def _register(namespace: str, kind: str, builder: _EnumBuilder) -> None:
    """Every dialect brings the enums that it includes, so a kind is often there already."""
    _mlir.ods.remember_results_of(builder)
    AttrBuilder.insert(kind, builder, allow_existing=True)
    known = AttrBuilder.get(kind)
    if isinstance(known, _EnumBuilder) and known.meaning != builder.meaning:
        # llvm and ptr each have their own AtomicOrdering. Ops look for this name first.
        AttrBuilder.insert(f"{namespace}.{kind}", builder, replace=True)
    elif builder.is_of_dialect:
        _mlir.ir._alias_attribute_builder(f"{namespace}.{kind}", builder)


def define_enums(
    module: "Namespace",
    version: int,
    namespace: str,
    enums: tuple[_EnumRow, ...],
    builders: tuple[_BuilderRow, ...],
) -> None:
    """Adds the enums to `module`, and registers their attribute builders."""
    _check_version(module, version)
    for row in enums:
        module[row[0]] = define_enum(module["__name__"], row)
    for kind, name, width, prefix, suffix in builders:
        builder = module[f"_{kind.lower()}"] = _EnumBuilder(module[name], width, prefix, suffix)
        builder.__name__ = f"_{kind.lower()}"
        _register(namespace, kind, builder)
    bind(module, ENUMS_NAMES.split())
