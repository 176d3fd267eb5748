"""The native part of the `smt` dialect."""

from ._mlir.smt import *
