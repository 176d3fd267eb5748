"""The native part of the `sparse_tensor` dialect."""

from ._mlir.sparse_tensor import *
