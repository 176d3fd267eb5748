"""Imports a dialect's module when the core first meets one of its ops, types or attributes."""

from importlib import import_module
from importlib.util import find_spec

_MODULE_OF = {"acc": "openacc", "async": "async_dialect", "omp": "openmp"}


def load(dialect_namespace: str) -> None:
    """Imports the module that registers the dialect's classes, if there is one."""
    # A namespace comes from parsed text, and must not reach a private or nested module.
    if not dialect_namespace.isidentifier() or dialect_namespace.startswith("_"):
        return
    name = f"mlir.dialects.{_MODULE_OF.get(dialect_namespace, dialect_namespace)}"
    if find_spec(name) is None:
        return
    module = import_module(name)
    if dialect_namespace == "transform":
        # Its extensions share its namespace.
        from pkgutil import iter_modules

        for extension in iter_modules(module.__path__):
            if not extension.ispkg and not extension.name.startswith("_"):
                import_module(f"{name}.{extension.name}")
