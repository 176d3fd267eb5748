"""From and to LLVM IR and SPIR-V, and to C++, assembly and object files."""

from ._mlir_libs._mlir.translate import *
