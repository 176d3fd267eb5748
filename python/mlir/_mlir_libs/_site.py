"""The Context class, and how other distributions add their dialects to every context.

A distribution installs a module ``mlir._mlir_libs._site_initialize_N``, numbered from 0. It may
define ``register_dialects(registry)``, ``context_init_hook(context)`` and a true
``disable_multithreading``.
"""

from __future__ import annotations

import sys

from . import _mlir
from ._errors import MLIRError
from ._mlir.ir import DialectRegistry, ThreadPool, _Context
from ._plugins import import_installed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import ModuleType

_registry = DialectRegistry()
_load_on_create: list[str] = []
_extensions: list[ModuleType] = []


def get_dialect_registry() -> DialectRegistry:
    """The dialects that every new context can load."""
    return _registry


def append_load_on_create_dialect(dialect: str) -> None:
    """Has every new context load a dialect at once, and not on first use."""
    _load_on_create.append(dialect)


def get_load_on_create_dialects() -> list[str]:
    """The dialects that every new context loads at once."""
    return _load_on_create


class Context(_Context):
    """Owns the dialects, types and attributes that IR is made of.

    Enter it with ``with`` to make it the default of the calls inside.
    """

    def __init__(
        self,
        load_on_create_dialects: Iterable[str] | None = None,
        thread_pool: ThreadPool | None = None,
    ) -> None:
        import_installed()
        super().__init__()
        self.append_dialect_registry(_registry)
        for extension in _extensions:
            if hasattr(extension, "context_init_hook"):
                extension.context_init_hook(self)
            if getattr(extension, "disable_multithreading", False):
                self.enable_multithreading(False)
        if thread_pool is not None:
            self.set_thread_pool(thread_pool)
        self._has_all_dialects = load_on_create_dialects is None
        for dialect in (
            _load_on_create if load_on_create_dialects is None else load_on_create_dialects
        ):
            self.get_dialect_descriptor(dialect)


def initialize_extensions() -> None:
    """Fills the registry, and completes the native ``ir`` module for extensions that read it."""
    vars(_mlir.ir).update(Context=Context, MLIRError=MLIRError)
    _registry._register_all()
    while True:
        name = f"{__package__}._site_initialize_{len(_extensions)}"
        try:
            __import__(name)
        except ModuleNotFoundError as error:
            if error.name != name:
                raise
            return
        extension = sys.modules[name]
        _extensions.append(extension)
        if hasattr(extension, "register_dialects"):
            extension.register_dialects(_registry)
