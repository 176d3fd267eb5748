"""Dialects that a .td file defines. mlir-pygen reads the file, and writes its definition."""

import json
import os
import subprocess
from collections.abc import Iterable, Mapping
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType, new_class
from typing import Any, ClassVar

from mlir import ir
from mlir._mlir_libs import _mlir
from mlir._pygen import PROGRAM
from mlir.dialects._ods_tables import add_adaptors, define_enum

from ._dialect import Dialect
from ._fields import methods_of
from ._parametric import complete
from ._traits import describe_traits

_Path = str | os.PathLike[str]
_Predicates = Mapping[str, Any]


class TableGenDialect(Dialect):
    """The base of the dialects that load_td and load_generated make."""

    # For each class, what its .td file leaves to C++ and nothing here stands for.
    unimplemented: ClassVar[dict[str, list[str]]]
    _shared: ClassVar[dict[str, Any]]
    # The arguments of make_dialect(), for pickles.
    _source: ClassVar[tuple[str, dict[str, Any], list[type]]]

    @classmethod
    def _definition(cls) -> dict[str, Any]:
        return cls._shared


def _op_name(cpp_class: str, predicates: _Predicates) -> str:
    """The op that a C++ class such as func::FuncOp is, or else the name of that class."""
    *scopes, name = cpp_class.split("::")
    given = predicates.get(cpp_class)
    module = f"mlir.dialects.{scopes[-1].lower() if scopes else 'builtin'}"
    if given is None and "." not in cpp_class and find_spec(module):
        given = getattr(import_module(module), name, None)
    found = getattr(given, "OPERATION_NAME", given)
    return found if isinstance(found, str) else cpp_class


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


class _ClassMaker:
    """Makes the classes of one definition, each with the user's class of its name as a base."""

    def __init__(self, module: ModuleType, name: str, implementations: list[type]) -> None:
        self.module = module
        self.unused = {cls.__name__: cls for cls in implementations}
        self.dialect = self._derive("Dialect", TableGenDialect, name=name)
        self.dialect.unimplemented = {}

    def _derive(self, class_name: str, base: type, **keywords: object) -> Any:
        own = self.unused.pop(class_name, None)
        cls: Any = new_class(class_name, (own, base) if own else (base,), keywords)
        cls.__module__ = self.module.__name__
        cls._format = getattr(own, "assembly_format", None)
        cls._all_traits = list(getattr(own, "traits", ()))
        setattr(self.module, class_name, cls)
        return cls

    def _add(self, cls: Any, family: str) -> None:
        given = {*methods_of(cls), *([] if cls._format is None else ["assembly_format"])}
        declared = dict.fromkeys(cls._entry.get("hand_written", ()))
        if lacking := [name for name in declared if name not in given]:
            self.dialect.unimplemented[cls.__name__] = lacking
        getattr(self.dialect, family).append(cls)

    def add_op(
        self, entry: dict[str, Any], predicates: _Predicates, source: ModuleType | None
    ) -> None:
        row = entry["row"] = _as_tuples(entry["row"])
        _, class_name, function_name, *_ = row
        generated = getattr(source, class_name, None) if source else None
        cls = self._derive(class_name, generated or ir.OpView)
        if generated is None:
            for name, member in _mlir.ods.class_members(row, self.module.__name__).items():
                setattr(cls, name, member)
            cls.__init__.__set_name__(cls, "__init__")
            setattr(self.module, function_name, _mlir.ods.op_function(row, cls))
        if infer := predicates.get(f"{class_name}.infer_result_types"):
            cls.infer_result_types = infer
        for trait in entry.setdefault("traits", []):
            trait["ops"] = [_op_name(op, predicates) for op in trait.get("ops", ())]
        entry["traits"] += describe_traits(cls._all_traits)
        cls._entry = entry
        self._add(cls, "operations")

    def add_parametric(self, entry: dict[str, Any], family: str) -> None:
        base = self.dialect.Type if family == "types" else self.dialect.Attribute
        cls = self._derive(entry["class_name"], base)
        cls.__doc__ = entry["doc"]
        complete(cls, entry)
        self._add(cls, family)


def make_dialect(
    text: str,
    predicates: dict[str, Any],
    implementations: list[type],
    generated: ModuleType | None = None,
) -> ModuleType:
    """The namespace of a definition, with what a `generated` module of it has already."""
    definition = json.loads(text)
    module = ModuleType(generated.__name__ if generated else definition["name"])
    if generated:
        vars(module).update(vars(generated))
    else:
        for row in definition["enum_rows"]:
            setattr(module, row[0], define_enum(module.__name__, _as_tuples(row)))

    maker = _ClassMaker(module, definition["name"], implementations)
    for family in ("types", "attributes"):
        for entry in definition.pop(family):
            maker.add_parametric(entry, family)
    for entry in definition.pop("ops"):
        maker.add_op(entry, predicates, generated)
    if maker.unused:
        raise ValueError(f"implementations: the dialect has no class {next(iter(maker.unused))}")
    add_adaptors(vars(module), [cls.__name__ for cls in maker.dialect.operations])
    maker.dialect._shared = {**definition, "predicates": predicates}
    maker.dialect._source = text, predicates, implementations
    vars(module).update(Dialect=maker.dialect, _Dialect=maker.dialect)
    return module


def _check_arguments(
    call: str, predicates: _Predicates | None, implementations: Iterable[type]
) -> tuple[dict[str, Any], list[type]]:
    if not isinstance(predicates, Mapping | None):
        raise TypeError(f"{call}: predicates must be a dict, not {type(predicates).__name__}")
    for name, value in (predicates or {}).items():
        if not isinstance(name, str) or not (
            callable(value) or (isinstance(value, str) and name.endswith("Op"))
        ):
            raise TypeError(
                f"{call}: predicates must map names to functions, not {name!r} to {value!r}"
            )
    classes = list(implementations)
    for cls in classes:
        if not isinstance(cls, type):
            raise TypeError(f"{call}: implementations must be classes, not {cls!r}")
    if ir.Context.current is None:
        raise RuntimeError(f"{call}: a Context is needed: call this in `with Context():`")
    return dict(predicates or {}), classes


def load_td(
    path: _Path,
    *,
    dialect: str | None = None,
    include_dirs: Iterable[_Path] = (),
    predicates: _Predicates | None = None,
    implementations: Iterable[type] = (),
) -> Any:
    """Registers the dialect of a .td file in the current context, and returns its namespace.

    `dialect` chooses among several. `predicates` stands for C++ that MLIR's library does not have,
    by name. Each of `implementations` has the hand-written methods of the class of its name.
    """
    given = _check_arguments("load_td", predicates, implementations)
    if isinstance(include_dirs, str | os.PathLike):
        include_dirs = [include_dirs]
    os.stat(os.fspath(path))
    command = [PROGRAM, "--print-definition", os.path.abspath(path)]
    command += [f"-I{os.path.abspath(folder)}" for folder in include_dirs]
    command += [] if dialect is None else [f"--dialect={dialect}"]
    done = subprocess.run(
        command, capture_output=True, check=False, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        raise ValueError(f"load_td: {os.fspath(path)} cannot be loaded:\n{done.stderr.rstrip()}")
    module = make_dialect(done.stdout, *given)
    module.Dialect.load()
    return module


def load_generated(
    module: ModuleType,
    *,
    predicates: _Predicates | None = None,
    implementations: Iterable[type] = (),
) -> Any:
    """As load_td, for the dialect of a module that mlir-pygen wrote."""
    given = _check_arguments("load_generated", predicates, implementations)
    text = getattr(getattr(module, "_Dialect", None), "_definition", None)
    if not isinstance(text, str):
        raise ValueError(
            f"load_generated: {module!r} does not hold the definition of a dialect; "
            "write it again with this release's mlir-pygen"
        )
    namespace = make_dialect(text, *given, module)
    namespace.Dialect.load()
    return namespace
