"""The native part of the `quant` dialect."""

from ._mlir.quant import *
