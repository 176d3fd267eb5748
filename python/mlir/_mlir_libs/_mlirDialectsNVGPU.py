"""The native part of the `nvgpu` dialect."""

from ._mlir.nvgpu import *
