"""The native part of the transform interpreter."""

from ._mlir.transform_interpreter import *
