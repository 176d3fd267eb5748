"""Transforms from tensors to buffers."""

from __future__ import annotations

from ... import ir
from ..._mlir_libs._mlirDialectsTransform import OperationType
from ..._reexports import reexport as _reexport
from .. import _bufferization_transform_ops_gen as _gen
from .._bufferization_enum_gen import LayoutMapOption
from .._bufferization_transform_ops_gen import _Dialect as _Dialect
from ._arguments import Target, any_op, replace_generated, split_result_types, type_of

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._bufferization_transform_ops_gen import *


@replace_generated
class EmptyTensorToAllocTensorOp(_gen.EmptyTensorToAllocTensorOp):
    """Replaces `tensor.empty` with `bufferization.alloc_tensor`: `([result type,] target)`."""

    def __init__(
        self,
        transformed_type_or_target: ir.Type | Target,
        target_or_none: Target | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        types, (target,) = split_result_types(
            type(self), 1, transformed_type_or_target, target_or_none
        )
        default = OperationType.get("bufferization.alloc_tensor", type_of(target).context)
        super().__init__(types[0] if types else default, target, loc=loc, ip=ip)


@replace_generated
class OneShotBufferizeOp(_gen.OneShotBufferizeOp):
    """Bufferizes a module or function: `([result type,] target)`."""

    def __init__(
        self,
        transformed_type_or_target: ir.Type | Target,
        target_or_none: Target | None = None,
        *,
        allow_return_allocs_from_loops: bool | None = None,
        allow_unknown_ops: bool | None = None,
        bufferize_function_boundaries: bool | None = None,
        function_boundary_type_conversion: LayoutMapOption | None = None,
        memcpy_op: str | None = None,
        print_conflicts: bool | None = None,
        test_analysis_only: bool | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        types, (target,) = split_result_types(
            type(self), 1, transformed_type_or_target, target_or_none
        )
        super().__init__(
            types[0] if types else any_op(target),
            target,
            allow_return_allocs_from_loops=allow_return_allocs_from_loops,
            allow_unknown_ops=allow_unknown_ops,
            bufferize_function_boundaries=bufferize_function_boundaries,
            function_boundary_type_conversion=function_boundary_type_conversion,
            memcpy_op=memcpy_op,
            print_conflicts=print_conflicts,
            test_analysis_only=test_analysis_only,
            loc=loc,
            ip=ip,
        )


if False:  # Only mypy reads this.
    from .._bufferization_transform_ops_gen import *

_reexport(globals())
