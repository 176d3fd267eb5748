"""Transforms that map loops to GPU blocks and threads."""

from __future__ import annotations

from ... import ir
from ..._reexports import reexport as _reexport
from .. import _gpu_transform_ops_gen as _gen
from .._gpu_transform_ops_gen import _Dialect as _Dialect
from ._arguments import (
    Integer,
    Integers,
    Target,
    any_op,
    integers,
    replace_generated,
    split_result_types,
    type_of,
)

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._gpu_transform_ops_gen import *


@replace_generated
class MapForallToBlocks(_gen.MapForallToBlocks):
    """Maps the outermost `scf.forall` to blocks: `([result type,] target)`."""

    def __init__(
        self,
        result_type_or_target: ir.Type | Target,
        target_or_none: Target | None = None,
        *,
        grid_dims: Integers | None = None,
        generate_gpu_launch: bool | ir.UnitAttr | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        types, (target,) = split_result_types(type(self), 1, result_type_or_target, target_or_none)
        super().__init__(
            types[0] if types else any_op(target),
            target,
            grid_dims=integers(grid_dims),
            generate_gpu_launch=bool(generate_gpu_launch),
            loc=loc,
            ip=ip,
        )


@replace_generated
class MapNestedForallToThreads(_gen.MapNestedForallToThreads):
    """Maps the `scf.forall` ops in a launch to threads: `([result type,] target)`."""

    def __init__(
        self,
        result_type_or_target: ir.Type | Target,
        target_or_none: Target | None = None,
        *,
        block_dims: Integers | None = None,
        warp_size: Integer | None = None,
        sync_after_distribute: bool | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        types, (target,) = split_result_types(type(self), 1, result_type_or_target, target_or_none)
        super().__init__(
            types[0] if types else type_of(target),
            target,
            block_dims=integers(block_dims),
            warp_size=warp_size,
            sync_after_distribute=sync_after_distribute,
            loc=loc,
            ip=ip,
        )


if False:  # Only mypy reads this.
    from .._gpu_transform_ops_gen import *

_reexport(globals())
