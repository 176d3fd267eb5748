"""Pipelines of passes: MLIR's own, and Python callables."""

from ._mlir_libs._mlir.passmanager import *
