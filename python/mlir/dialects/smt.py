"""The `smt` dialect, its types, and export to SMT-LIB."""

from __future__ import annotations

from .._mlir_libs._mlirDialectsSMT import *
from .._mlir_libs._mlirDialectsSMT import BitVectorType, BoolType
from .._reexports import reexport as _reexport
from ..extras.meta import region_op
from . import _smt_ops_gen as _gen
from ._building import as_values
from ._smt_enum_gen import *
from ._smt_ops_gen import _Dialect as _Dialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..ir import InsertionPoint, Location, Type
    from ._building import ValuesLike

MYPY = False
if not MYPY:
    from ._smt_ops_gen import *


def bool_t() -> BoolType:
    return BoolType.get()


def bv_t(width: int) -> BitVectorType:
    return BitVectorType.get(width)


def _solver(
    inputs: ValuesLike | None = None,
    results: Sequence[Type] | None = None,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> _gen.SolverOp:
    """Decorator: a solver scope whose body the decorated function builds."""
    return _gen.SolverOp([] if results is None else results, as_values(inputs), loc=loc, ip=ip)


solver = region_op(_solver, terminator=_gen.YieldOp)

if False:  # Only mypy reads this.
    from ._smt_ops_gen import *

_reexport(globals())
