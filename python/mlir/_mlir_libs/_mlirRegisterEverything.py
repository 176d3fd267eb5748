"""Puts all of MLIR into a registry or a context of the caller's own."""

from ._mlir.ir import DialectRegistry, _Context


def register_dialects(registry: DialectRegistry) -> None:
    """Adds every dialect, with its extensions and its translation to LLVM IR."""
    registry._register_all()


def register_llvm_translations(context: _Context) -> None:
    """Lets `context` translate to LLVM IR from each dialect that has a translation."""
    registry = DialectRegistry()
    register_dialects(registry)
    context.append_dialect_registry(registry)
