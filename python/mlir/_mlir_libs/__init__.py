"""The native library, and what other extensions need to build against it and plug into it."""

import os

from . import _mlir
from ._site import (
    append_load_on_create_dialect,
    get_dialect_registry,
    get_load_on_create_dialects,
    initialize_extensions,
)

__all__ = [
    "append_load_on_create_dialect",
    "get_dialect_registry",
    "get_include_dirs",
    "get_lib_dirs",
    "get_load_on_create_dialects",
]

_this_dir = os.path.dirname(__file__)


def get_lib_dirs() -> list[str]:
    """The folders in which a linker finds MLIR's C API, as ``-lMLIRPythonCAPI``."""
    return [_this_dir]


def get_include_dirs() -> list[str]:
    """The folders that hold the headers of MLIR's C API, and MLIR's ``.td`` files."""
    return [os.path.join(_this_dir, "include")]


_mlir.globals.register_traceback_file_exclusion(os.path.dirname(_this_dir) + os.sep)
initialize_extensions()
