"""Constraints on transform parameters, written in the smt dialect."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ir
from ..._reexports import reexport as _reexport
from .. import _transform_smt_extension_ops_gen as _gen
from .._ods_common import get_op_results_or_values
from .._transform_smt_extension_ops_gen import _Dialect as _Dialect
from ._arguments import Target, add_body, function_for, replace_generated, the_op

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._transform_smt_extension_ops_gen import *


@replace_generated
class ConstrainParamsOp(_gen.ConstrainParamsOp):
    """Constrains `params`, which `body` sees as SMT values of `arg_types`."""

    def __init__(
        self,
        results: Sequence[ir.Type],
        params: Sequence[Target] | ir.Operation | ir.OpView,
        arg_types: Sequence[ir.Type],
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        values = get_op_results_or_values(params)
        if len(values) != len(arg_types):
            raise ValueError(
                f"ConstrainParamsOp: got {len(values)} params and {len(arg_types)} arg_types"
            )
        super().__init__(results, values, loc=loc, ip=ip)
        add_body(self, arg_types)

    @property
    def body(self) -> ir.Block:  # type: ignore[override]
        return self.regions[0].blocks[0]


constrain_params = function_for(ConstrainParamsOp, the_op)


if False:  # Only mypy reads this.
    from .._transform_smt_extension_ops_gen import *

_reexport(globals())
