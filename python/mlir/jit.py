"""From a module to functions on NumPy arrays, in one call.

kernels = mlir.jit.compile(module)
c = kernels.matmul(a, b)
"""

from ._mlir_libs._mlir.jit import Function, Kernels, compile

__all__ = ["Function", "Kernels", "compile"]
