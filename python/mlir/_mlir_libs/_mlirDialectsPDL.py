"""The native part of the `pdl` dialect."""

from ._mlir.pdl import *
