"""C++ dialects and passes that other wheels bring. See docs/plugins.md."""

from __future__ import annotations

import os

from . import _mlir_libs
from ._mlir_libs import _mlir, _plugins
from ._mlir_libs._mlir.plugins import Plugin

__all__ = ["Plugin", "get_cmake_dir", "load"]


def get_cmake_dir() -> str:
    """The folder in which CMake finds the package ``Keel``."""
    return os.path.join(_mlir_libs._this_dir, "cmake")


def load(path: str | os.PathLike[str], *, module: str | None = None) -> Plugin:
    """Registers the dialects and passes of a library that ``keel_add_plugin`` built.

    Every context gets the dialects, also those that exist already. Loading a file again does
    nothing. A pickle of IR that uses them imports `module` before it is read.

    Raises ImportError, before any of the library's code has run, if it was built for another Keel.
    """
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"load: path must be a str or a path, not {type(path).__name__}")
    if not isinstance(module, str | None):
        raise TypeError(f"load: module must be a module's name, not {type(module).__name__}")
    if module is not None and not all(module.split(".")):
        raise ValueError(f"load: module must be a module's full name, not {module!r}")
    file = os.fsencode(os.path.abspath(path))
    if b"\0" in file:
        raise ValueError("load: path holds a null character")
    plugin = _mlir.plugins.load(file, _mlir_libs.get_dialect_registry())
    if module is not None:
        _plugins.module_of_dialect.update(dict.fromkeys(plugin.dialects, module))
    return plugin
