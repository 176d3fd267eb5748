"""Transforms that report handles and parameters as remarks."""

from __future__ import annotations

from ... import ir
from ..._reexports import reexport as _reexport
from .. import _transform_debug_extension_ops_gen as _gen
from .._transform_debug_extension_ops_gen import _Dialect as _Dialect
from ._arguments import Target, function_for, replace_generated, the_op

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._transform_debug_extension_ops_gen import *


@replace_generated
class EmitParamAsRemarkOp(_gen.EmitParamAsRemarkOp):
    """Emits a remark with the attributes of `param`, at the payload of `anchor` if given."""


@replace_generated
class EmitRemarkAtOp(_gen.EmitRemarkAtOp):
    """Emits a remark at each payload op or value of `at`."""

    def __init__(
        self,
        at: Target,
        message: str | ir.StringAttr | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(at, "" if message is None else message, loc=loc, ip=ip)


emit_param_as_remark = function_for(EmitParamAsRemarkOp, the_op)
emit_remark_at = function_for(EmitRemarkAtOp, the_op)


if False:  # Only mypy reads this.
    from .._transform_debug_extension_ops_gen import *

_reexport(globals())
