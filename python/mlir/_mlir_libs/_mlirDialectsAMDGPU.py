"""The native part of the `amdgpu` dialect."""

from ._mlir.amdgpu import *
