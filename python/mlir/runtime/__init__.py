"""Memref descriptors for `ExecutionEngine.invoke`, to and from NumPy arrays."""

from .np_to_memref import *
