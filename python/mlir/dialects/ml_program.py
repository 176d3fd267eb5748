"""The `ml_program` dialect, with functions that work like `func.FuncOp`."""

from .._reexports import reexport as _reexport
from ..ir import *
from . import _ml_program_ops_gen as _gen
from ._function import ARGUMENT_ATTRIBUTE_NAME as ARGUMENT_ATTRIBUTE_NAME
from ._function import RESULT_ATTRIBUTE_NAME as RESULT_ATTRIBUTE_NAME
from ._function import FunctionLike
from ._ml_program_ops_gen import _Dialect
from ._ods_common import _cext

MYPY = False
if not MYPY:
    from ._ml_program_ops_gen import *


@_cext.register_operation(_Dialect, replace=True)
class FuncOp(FunctionLike, _gen.FuncOp):  # type: ignore[misc]
    """A function, built from its name and type."""


if False:  # Only mypy reads this.
    from ._ml_program_ops_gen import *

_reexport(globals())
