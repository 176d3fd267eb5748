"""The native part of the `transform` dialect."""

from ._mlir.transform import *
