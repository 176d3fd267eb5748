"""Transforms of tensor ops."""

from __future__ import annotations

from ... import ir
from ..._reexports import reexport as _reexport
from .. import _tensor_transform_ops_gen as _gen
from .._tensor_transform_ops_gen import _Dialect as _Dialect
from ._arguments import Integer, Target, any_op, replace_generated, split_result_types

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._tensor_transform_ops_gen import *


@replace_generated
class MakeLoopIndependentOp(_gen.MakeLoopIndependentOp):
    """Frees a tensor's size from enclosing loops: `([result type,] target, num_loops)`."""

    def __init__(
        self,
        transformed_type_or_target: ir.Type | Target,
        target_or_num_loops: Target | Integer | None = None,
        num_loops_or_none: Integer | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        types, (target, num_loops) = split_result_types(
            type(self), 1, transformed_type_or_target, target_or_num_loops, num_loops_or_none
        )
        super().__init__(types[0] if types else any_op(target), target, num_loops, loc=loc, ip=ip)


if False:  # Only mypy reads this.
    from .._tensor_transform_ops_gen import *

_reexport(globals())
