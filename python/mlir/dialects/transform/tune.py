"""Choices in a schedule that a tuner makes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

from ... import ir
from ..._reexports import reexport as _reexport
from .. import _transform_tune_extension_ops_gen as _gen
from .._ods_common import get_default_loc_context
from .._transform_tune_extension_ops_gen import _Dialect as _Dialect
from ._arguments import (
    TARGET_CLASSES,
    Size,
    add_body,
    function_for,
    plain_attribute,
    replace_generated,
    the_op,
)

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._transform_tune_extension_ops_gen import *


_Option: TypeAlias = ir.Attribute | bool | int | float | str


@replace_generated
class KnobOp(_gen.KnobOp):
    """A parameter that takes one of `options`."""

    def __init__(
        self,
        result: ir.Type,
        name: str | ir.StringAttr,
        options: Sequence[_Option] | ir.Attribute,
        *,
        selected: _Option | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        context = result.context
        if not isinstance(options, ir.Attribute):
            options = ir.ArrayAttr.get([plain_attribute(x, context) for x in options], context)
        choice = None if selected is None else plain_attribute(selected, context)
        super().__init__(
            result, plain_attribute(name, context), options, selected=choice, loc=loc, ip=ip
        )


@replace_generated
class AlternativesOp(_gen.AlternativesOp):
    """Regions of which one runs. `selected_region` is a number or a parameter."""

    def __init__(
        self,
        results: Sequence[ir.Type],
        name: str | ir.StringAttr,
        num_alternatives: int,
        *,
        selected_region: Size | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        context = get_default_loc_context(loc)
        parameter = attribute = None
        if isinstance(selected_region, TARGET_CLASSES):
            parameter = selected_region
        elif selected_region is not None and not isinstance(selected_region, ir.Attribute):
            attribute = ir.IntegerAttr.get(
                ir.IntegerType.get_signless(32, context), selected_region
            )
        else:
            attribute = selected_region
        super().__init__(
            results,
            plain_attribute(name, context),
            num_alternatives,
            selected_region_attr=attribute,
            selected_region_param=parameter,
            loc=loc,
            ip=ip,
        )
        add_body(self)


alternatives = function_for(AlternativesOp, the_op)
knob = function_for(KnobOp, the_op)


if False:  # Only mypy reads this.
    from .._transform_tune_extension_ops_gen import *

_reexport(globals())
