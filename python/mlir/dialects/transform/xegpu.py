"""Transforms that set layouts and prefetching for Intel GPUs."""

from __future__ import annotations

from ... import ir
from ..._reexports import reexport as _reexport
from .. import _xegpu_transform_ops_gen as _gen
from .._ods_common import MixedInt as MixedInt
from .._ods_common import MixedValues as MixedValues
from .._xegpu_transform_ops_gen import _Dialect as _Dialect
from ._arguments import (
    TARGET_CLASSES,
    Integer,
    Integers,
    Size,
    Sizes,
    Target,
    TargetToAnyOp,
    any_op,
    function_for,
    integers,
    replace_generated,
    size_arguments,
    the_op,
    the_result,
    type_of,
)

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._xegpu_transform_ops_gen import *


@replace_generated
class GetDescOp(TargetToAnyOp, _gen.GetDescOp):
    """Finds the op that made the tensor descriptor behind a value."""


@replace_generated
class SetDescLayoutOp(_gen.SetDescLayoutOp):
    """Sets the layout of a tensor descriptor."""

    def __init__(
        self,
        target: Target,
        sg_layout: Sizes,
        sg_data: Sizes,
        *,
        inst_data: Sizes | None = None,
        slice_dims: Integers | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        sizes = size_arguments(sg_layout=sg_layout, sg_data=sg_data, inst_data=inst_data)
        super().__init__(
            type_of(target), target, **sizes, slice_dims=integers(slice_dims), loc=loc, ip=ip
        )


@replace_generated
class SetOpLayoutAttrOp(_gen.SetOpLayoutAttrOp):
    """Sets the layout of an op's operand or, with `result`, its result."""

    def __init__(
        self,
        target: Target,
        sg_layout: Sizes,
        sg_data: Sizes,
        *,
        inst_data: Sizes | None = None,
        slice_dims: Integers | None = None,
        index: Integer | None = None,
        result: bool | ir.UnitAttr | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(
            target,
            **size_arguments(sg_layout=sg_layout, sg_data=sg_data, inst_data=inst_data),
            slice_dims=integers(slice_dims),
            index=index,
            result=bool(result),
            loc=loc,
            ip=ip,
        )


@replace_generated
class SetGPULaunchThreadsOp(_gen.SetGPULaunchThreadsOp):
    """Sets the three thread counts of a `gpu.launch`."""

    def __init__(
        self,
        launch_op: Target,
        threads: Sizes,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(launch_op, **size_arguments(threads=threads), loc=loc, ip=ip)


@replace_generated
class InsertPrefetchOp(_gen.InsertPrefetchOp):
    """Prefetches a loaded value `nb_prefetch` iterations ahead."""

    def __init__(
        self,
        target: Target,
        *,
        nb_prefetch: Size | None = 1,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        static: Integer
        if isinstance(nb_prefetch, TARGET_CLASSES):
            dynamic, static = nb_prefetch, 1
        else:
            dynamic, static = None, 1 if nb_prefetch is None else nb_prefetch
        super().__init__(
            any_op(target),
            target,
            dynamic_nb_prefetch=dynamic,
            static_nb_prefetch=static,
            loc=loc,
            ip=ip,
        )


@replace_generated
class ConvertLayoutOp(_gen.ConvertLayoutOp):
    """Converts a value from the input layout to the target layout before its uses."""

    def __init__(
        self,
        target: Target,
        input_sg_layout: Sizes,
        input_sg_data: Sizes,
        target_sg_layout: Sizes,
        target_sg_data: Sizes,
        *,
        input_inst_data: Sizes | None = None,
        target_inst_data: Sizes | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        sizes = size_arguments(
            input_sg_layout=input_sg_layout,
            input_sg_data=input_sg_data,
            input_inst_data=input_inst_data,
            target_sg_layout=target_sg_layout,
            target_sg_data=target_sg_data,
            target_inst_data=target_inst_data,
        )
        super().__init__(any_op(target), target, **sizes, loc=loc, ip=ip)


convert_layout = function_for(ConvertLayoutOp, the_result)
get_desc_op = function_for(GetDescOp, the_result)
insert_prefetch = function_for(InsertPrefetchOp, the_result)
set_desc_layout = function_for(SetDescLayoutOp, the_result)
set_gpu_launch_threads = function_for(SetGPULaunchThreadsOp, the_op)
set_op_layout_attr = function_for(SetOpLayoutAttrOp, the_op)


if False:  # Only mypy reads this.
    from .._xegpu_transform_ops_gen import *

_reexport(globals())
