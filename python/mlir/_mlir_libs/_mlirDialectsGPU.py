"""The native part of the `gpu` dialect."""

from ._mlir.gpu import *
