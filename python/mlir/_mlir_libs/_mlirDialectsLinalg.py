"""The native part of the `linalg` dialect."""

from ._mlir.linalg import *
