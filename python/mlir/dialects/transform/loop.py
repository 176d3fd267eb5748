"""Transforms of loops."""

from __future__ import annotations

from ... import ir
from ..._reexports import reexport as _reexport
from .. import _loop_transform_ops_gen as _gen
from .._loop_transform_ops_gen import _Dialect as _Dialect
from ._arguments import Integer, Target, replace_generated

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._loop_transform_ops_gen import *


@replace_generated
class LoopOutlineOp(_gen.LoopOutlineOp):
    """Moves a loop into a new function, and calls that."""

    def __init__(
        self,
        function_type: ir.Type,
        call_type: ir.Type,
        target: Target,
        *,
        func_name: str | ir.StringAttr,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(function_type, call_type, target, func_name, loc=loc, ip=ip)


@replace_generated
class LoopPeelOp(_gen.LoopPeelOp):
    """Splits off a loop's last, partial iteration, or its first."""

    def __init__(
        self,
        main_loop_type: ir.Type,
        remainder_loop_type: ir.Type,
        target: Target,
        *,
        peel_front: bool | ir.BoolAttr = False,
        fail_if_already_divisible: bool | ir.BoolAttr = False,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(
            main_loop_type,
            remainder_loop_type,
            target,
            peel_front=peel_front,
            fail_if_already_divisible=fail_if_already_divisible,
            loc=loc,
            ip=ip,
        )


@replace_generated
class LoopPipelineOp(_gen.LoopPipelineOp):
    """Overlaps the iterations of a loop."""

    def __init__(
        self,
        result_type: ir.Type,
        target: Target,
        *,
        iteration_interval: Integer | None = None,
        read_latency: Integer | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(
            result_type,
            target,
            iteration_interval=iteration_interval,
            read_latency=read_latency,
            loc=loc,
            ip=ip,
        )


@replace_generated
class LoopUnrollOp(_gen.LoopUnrollOp):
    """Repeats the body of a loop `factor` times."""


if False:  # Only mypy reads this.
    from .._loop_transform_ops_gen import *

_reexport(globals())
