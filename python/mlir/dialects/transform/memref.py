"""Transforms of buffers."""

from __future__ import annotations

from ... import ir
from ..._reexports import reexport as _reexport
from .. import _memref_transform_ops_gen as _gen
from .._memref_transform_ops_gen import _Dialect as _Dialect
from ._arguments import Integer, Target, any_op, replace_generated, split_result_types

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._memref_transform_ops_gen import *


@replace_generated
class MemRefAllocaToGlobalOp(_gen.MemRefAllocaToGlobalOp):
    """Replaces `memref.alloca` with a global: `([get_global type, global type,] alloca)`."""

    def __init__(
        self,
        get_global_type_or_alloca: ir.Type | Target,
        global_type_or_none: ir.Type | None = None,
        alloca_or_none: Target | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        types, (alloca,) = split_result_types(
            type(self), 2, get_global_type_or_alloca, global_type_or_none, alloca_or_none
        )
        get_global_type, global_type = types or [any_op(alloca)] * 2
        super().__init__(get_global_type, global_type, alloca, loc=loc, ip=ip)


@replace_generated
class MemRefMultiBufferOp(_gen.MemRefMultiBufferOp):
    """Gives a loop `factor` copies of a buffer in turn: `([result type,] target, factor)`."""

    def __init__(
        self,
        transformed_type_or_target: ir.Type | Target,
        target_or_factor: Target | Integer | None = None,
        factor_or_none: Integer | None = None,
        *,
        skip_analysis: bool | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        types, (target, factor) = split_result_types(
            type(self), 1, transformed_type_or_target, target_or_factor, factor_or_none
        )
        super().__init__(
            types[0] if types else any_op(target),
            target,
            factor,
            skip_analysis=skip_analysis,
            loc=loc,
            ip=ip,
        )


if False:  # Only mypy reads this.
    from .._memref_transform_ops_gen import *

_reexport(globals())
