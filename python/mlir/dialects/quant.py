"""The `quant` dialect and its quantized types."""

from .._mlir_libs._mlirDialectsQuant import *
from ._quant_ops_gen import *
from ._quant_ops_gen import _Dialect as _Dialect
