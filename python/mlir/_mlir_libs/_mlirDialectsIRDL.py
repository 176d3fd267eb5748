"""The native part of the `irdl` dialect."""

from ._mlir.irdl import *
