"""The `llvm` dialect, its struct and pointer types, and translation to LLVM IR."""

from __future__ import annotations

from .._mlir_libs._mlirDialectsLLVM import *
from .._reexports import reexport as _reexport
from ..ir import Attribute
from ..ir import Value as Value
from . import _llvm_ops_gen as _gen
from ._llvm_enum_gen import *
from ._llvm_ops_gen import _Dialect as _Dialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..ir import InsertionPoint, Location, OpResult

MYPY = False
if not MYPY:
    from ._llvm_ops_gen import *


def mlir_constant(
    value: Attribute, *, loc: Location | None = None, ip: InsertionPoint | None = None
) -> OpResult:
    """A constant of its attribute's type."""
    if not isinstance(value, Attribute):
        raise TypeError(f"llvm.mlir_constant: value must be an Attribute, not {value!r}")
    return _gen.ConstantOp(value.type, value, loc=loc, ip=ip).result


if False:  # Only mypy reads this.
    from ._llvm_ops_gen import *

_reexport(globals())
