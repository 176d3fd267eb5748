"""The native part of the `llvm` dialect."""

from ._mlir.llvm import *
