"""The `sparse_tensor` dialect and its tensor encoding."""

from .._mlir_libs._mlirDialectsSparseTensor import *
from .._reexports import reexport as _reexport
from ._sparse_tensor_enum_gen import *
from ._sparse_tensor_ops_gen import *
from ._sparse_tensor_ops_gen import _Dialect as _Dialect

_reexport(globals())
