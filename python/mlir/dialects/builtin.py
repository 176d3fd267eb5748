"""The `builtin` dialect, with modules that come with their body."""

from __future__ import annotations

from .._reexports import reexport as _reexport
from ..extras.meta import region_op
from ..ir import *
from . import _builtin_ops_gen as _gen
from ._building import Transaction
from ._builtin_ops_gen import _Dialect
from ._ods_common import _cext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from ..ir import Attribute, Block, InsertionPoint, Location, StringAttr

MYPY = False
if not MYPY:
    from ._builtin_ops_gen import *


@_cext.register_operation(_Dialect, replace=True)
class ModuleOp(_gen.ModuleOp):
    """A module with an empty body."""

    def __init__(self, *, loc: Location | None = None, ip: InsertionPoint | None = None) -> None:
        super().__init__(loc=loc, ip=ip)
        self.regions[0].blocks.append()

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]


@region_op
def module(
    *,
    sym_name: str | StringAttr | None = None,
    sym_visibility: str | StringAttr | None = None,
    attrs: Mapping[str, Attribute] | None = None,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> _gen.ModuleOp:
    """Decorator: a module whose body the decorated function builds."""
    with Transaction() as transaction:
        op = _gen.ModuleOp(sym_name=sym_name, sym_visibility=sym_visibility, loc=loc, ip=ip)
        transaction.add(op)
        for name, attribute in (attrs or {}).items():
            op.attributes[name] = attribute
    return op


if False:  # Only mypy reads this.
    from ._builtin_ops_gen import *

_reexport(globals())
