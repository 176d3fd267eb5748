"""Matching payload ops with PDL patterns."""

from __future__ import annotations

from ... import ir
from ..._reexports import reexport as _reexport
from .. import _transform_pdl_extension_ops_gen as _gen
from .._transform_pdl_extension_ops_gen import _Dialect as _Dialect
from ._arguments import BodyWithTarget, Target, add_body, replace_generated, type_of

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._transform_pdl_extension_ops_gen import *


@replace_generated
class PDLMatchOp(_gen.PDLMatchOp):
    """Finds the ops that a pattern of the enclosing `WithPDLPatternsOp` matches."""

    def __init__(
        self,
        result_type: ir.Type,
        target: Target,
        pattern_name: str | ir.SymbolRefAttr,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(result_type, target, pattern_name, loc=loc, ip=ip)


@replace_generated
class WithPDLPatternsOp(BodyWithTarget, _gen.WithPDLPatternsOp):  # type: ignore[misc]
    """Holds PDL patterns and the sequence that uses them. At the top level `target` is a type."""

    def __init__(
        self,
        target: Target | ir.Type,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(root=None if isinstance(target, ir.Type) else target, loc=loc, ip=ip)
        add_body(self, [target if isinstance(target, ir.Type) else type_of(target)])


if False:  # Only mypy reads this.
    from .._transform_pdl_extension_ops_gen import *

_reexport(globals())
