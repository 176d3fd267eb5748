"""Turns the tables in generated modules into classes. See docs/generated-modules.md.

Users keep the modules that mlir-pygen wrote for them, so these functions never change for a
format that has been released.
"""

from enum import IntEnum, IntFlag
from operator import index

from mlir._mlir_libs import _mlir
from mlir.ir import AttrBuilder, Attribute, Context, Dialect, IntegerAttr, IntegerType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Namespace = dict[str, Any]

FORMAT_VERSION = 1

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


def define_ops(module: "Namespace", version: int, ops: "tuple[tuple[Any, ...], ...]") -> None:
    """Adds a class and a function for each op to `module`, and registers the classes."""
    _check_version(module, version)
    _mlir.ods.define_ops(module, ops, _overrides(module))


class _Cases(IntEnum, metaclass=_mlir._EnumType):
    _spellings: dict[int, str]

    def __str__(self) -> str:
        return self._spellings[self]


class _Flags(IntFlag, metaclass=_mlir._EnumType):
    _spellings: dict[int, str]
    _separator: str

    def __str__(self) -> str:
        bits = list(self)
        if bits and sum(bits) == self:
            return self._separator.join(self._spellings[bit] for bit in bits)
        if self and self not in self._spellings:
            raise ValueError(f"{int(self)} has bits that {type(self).__name__} does not define")
        return self._spellings.get(self, "")


class _EnumBuilder:
    """Makes an attribute of a member of an enum, of its number or of its spelling."""

    def __init__(self, enum: type[_Cases | _Flags], width: int, prefix: str, suffix: str) -> None:
        self._enum, self._width, self._prefix, self._suffix = enum, width, prefix, suffix
        self.meaning = enum._spellings, width, prefix, suffix

    def __call__(self, x: "Any", context: Context | None = None) -> Attribute:
        if self._width:
            number = self._number_of(x) if isinstance(x, str) else index(x)
            return IntegerAttr.get(IntegerType.get_signless(self._width, context), number)
        text = str(self._enum(x) if type(x) is int else x)
        if not text.isidentifier() and text in self._enum._spellings.values():
            text = f'"{text}"'
        return Attribute.parse(f"{self._prefix}{text}{self._suffix}", context)

    def _number_of(self, text: str) -> int:
        numbers = {spelling: number for number, spelling in self._enum._spellings.items()}
        parts = [text]
        if issubclass(self._enum, _Flags):
            parts = [part.strip() for part in text.split(self._enum._separator.strip())]
        number = 0
        for part in parts:
            if part not in numbers:
                raise ValueError(f"{self._enum.__name__} has {', '.join(numbers)}, not {part!r}")
            number |= numbers[part]
        return number


def _register(namespace: str, kind: str, builder: _EnumBuilder) -> None:
    """Every dialect brings the enums that it includes, so a kind is often there already."""
    if AttrBuilder.contains(kind):
        known = AttrBuilder.get(kind)
        if not isinstance(known, _EnumBuilder) or known.meaning == builder.meaning:
            return
        # llvm and ptr each have their own AtomicOrdering. Ops look for this name first.
        kind = f"{namespace}.{kind}"
    _mlir.ods.remember_results_of(builder)
    AttrBuilder.insert(kind, builder, replace=True)


def define_enums(
    module: "Namespace",
    version: int,
    namespace: str,
    enums: tuple[_EnumRow, ...],
    builders: tuple[_BuilderRow, ...],
) -> None:
    """Adds the enums to `module`, and registers their attribute builders."""
    _check_version(module, version)
    for name, doc, separator, cases in enums:
        base: Any = _Flags if separator else _Cases
        enum = base(name, [case[:2] for case in cases], module=module["__name__"])
        enum.__doc__, enum._separator = doc, separator
        enum._spellings = {}
        for _, number, spelling in cases:
            enum._spellings.setdefault(number, spelling)
        module[name] = enum
    for kind, name, width, prefix, suffix in builders:
        _register(namespace, kind, _EnumBuilder(module[name], width, prefix, suffix))
