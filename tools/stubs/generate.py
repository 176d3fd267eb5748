"""Writes the stubs of the native module and its submodules: ``generate.py OUTPUT_FOLDER``."""

import ast
import re
import sys
import textwrap
import types
from pathlib import Path
from typing import Any

from nanobind.stubgen import StubGen

from mlir._mlir_libs import _mlir

NATIVE_IR = _mlir.ir.__name__
OVERLAID_MODULES = (NATIVE_IR, _mlir.jit.__name__)
OVERLAY = ast.parse(Path(__file__).with_name("overlay.pyi").read_text(encoding="utf-8"))
OVERLAID = {
    node.name: node
    for node in OVERLAY.body
    if isinstance(node, ast.ClassDef) and not node.name.startswith("_Stub")
}
OVERLAID_FUNCTIONS = {node.name for node in OVERLAY.body if isinstance(node, ast.FunctionDef)}
PREAMBLE = "\n".join(
    ast.unparse(node) for node in OVERLAY.body[1:] if node not in OVERLAID.values()
)
DECORATED = 'import typing\nMYPY = False\n_F = typing.TypeVar("_F")\n'

NO_OTHER_MEMBERS = f"""if not MYPY:
    def __getattr__(self, name: {NATIVE_IR}._StubNoSuchMember) -> typing.Any: ...

"""

# What CPython's own slots give. Where their types matter, overlay.pyi declares them.
SLOTS = (
    types.WrapperDescriptorType,
    types.MethodDescriptorType,
    types.ClassMethodDescriptorType,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
    types.BuiltinFunctionType,
    types.FunctionType,
)


def closed_classes() -> list[type]:
    """The kinds of type and attribute, which undo their bases' `__getattr__` in overlay.pyi."""
    return [*_mlir.ir.Type.__subclasses__(), *_mlir.ir.Attribute.__subclasses__()]


def name_of(member: ast.stmt) -> str | None:
    if isinstance(member, ast.AnnAssign):
        return ast.unparse(member.target)
    return getattr(member, "name", None)


class Generator(StubGen):
    """Adds what nanobind does not know: the classes of python/Class.h, and mlir.ir's names."""

    def simplify_types(self, s: str) -> str:
        s = re.sub(r"\bmlir\.ir\.Context\b", "mlir._mlir_libs._site.Context", s)
        return super().simplify_types(re.sub(r"\bmlir\.ir\.", f"{NATIVE_IR}.", s))

    def put(self, value: Any, name: str | None = None, parent: object = None) -> None:
        if isinstance(parent, type):
            overlay = self.overlay_of(parent)
            if overlay and name in map(name_of, overlay.body):
                return
            if type(getattr(value, "__self__", None)).__name__ == "nb_func":
                value = value.__self__  # What a fast path stands in front of.
            if isinstance(value, SLOTS) or re.fullmatch(
                r"__hash__|__nb_signature__|_\w*[^_]_", name or ""
            ):
                return
            if type(value).__name__ == "property":  # Keel's subclass, which nanobind does not know.
                value = property(value.fget, value.fset)
            if type(value).__name__ == "static_property":
                result = self.simplify_types(value.fget.__nb_signature__[0][0].rpartition("-> ")[2])
                self.write_ln(f"{name}: {self.bind('typing', 'ClassVar')}[{result}]\n")
                return
        elif (parent is _mlir.ir and name in OVERLAID_FUNCTIONS) or (
            isinstance(value, type) and not value.__module__.startswith(_mlir.__name__)
        ):
            return
        elif name in OVERLAID and name != value.__name__:  # Another name for an unlisted class.
            self.write_ln(ast.unparse(OVERLAID[name]) + "\n")
            return
        if isinstance(value, type) and (overlay := self.overlay_of(value)) and overlay.bases:
            bases = ", ".join(map(ast.unparse, overlay.bases))
            value.__nb_signature__ = f"class {name}({bases})"  # type: ignore[attr-defined]
        super().put(value, name, parent)

    def apply_pattern(self, query: str, value: object) -> bool:
        scope, _, position = query.rpartition(".")
        module, _, cls = scope.rpartition(".")
        if (position, scope) == ("__prefix__", self.module.__name__):
            self.write_ln(DECORATED + (PREAMBLE if scope == NATIVE_IR else ""))
        elif position == "__suffix__" and module in OVERLAID_MODULES and cls in OVERLAID:
            for member in OVERLAID[cls].body:
                self.write(textwrap.indent(ast.unparse(member), "    " * self.depth) + "\n\n")
        if position == "__suffix__" and getattr(self.module, cls, None) in closed_classes():
            self.write(textwrap.indent(self.simplify_types(NO_OTHER_MEMBERS), "    " * self.depth))
        return False

    @staticmethod
    def overlay_of(cls: type) -> ast.ClassDef | None:
        return OVERLAID.get(cls.__name__) if cls.__module__ in OVERLAID_MODULES else None


def write_stubs(module: types.ModuleType, path: Path) -> None:
    submodules = {
        name: member
        for name, member in vars(module).items()
        if isinstance(member, types.ModuleType)
    }
    generator = Generator(module, include_private=True)
    generator.put(module)
    file = path / "__init__.pyi" if submodules else path.with_suffix(".pyi")
    file.parent.mkdir(parents=True, exist_ok=True)
    # Some of upstream's signatures break mypy's rules for overloads and overrides, and nanobind
    # leaves the parameters of some generic types open.
    lenient = "override, overload-overlap, overload-cannot-match, type-arg"
    header = f'# mypy: disable-error-code="{lenient}"\n'
    file.write_text(header + generator.get(), encoding="utf-8")
    for name, submodule in submodules.items():
        write_stubs(submodule, path / name)


if __name__ == "__main__":
    write_stubs(_mlir, Path(sys.argv[1]))
