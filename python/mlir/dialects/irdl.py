"""The `irdl` dialect, whose definitions come with their body, and the loading of dialects."""

from __future__ import annotations

from .._mlir_libs._mlirDialectsIRDL import load_dialects as load_dialects
from .._reexports import reexport as _reexport
from ..ir import Attribute, register_attribute_builder
from . import _irdl_ops_gen as _gen
from ._building import OpMixin
from ._irdl_enum_gen import *
from ._irdl_enum_gen import Variadicity
from ._irdl_ops_gen import _Dialect
from ._ods_common import _cext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from ..ir import Block, Context, InsertionPoint, Location

MYPY = False
if not MYPY:
    from ._irdl_ops_gen import *


class _Definition(OpMixin):
    """Precedes a generated op that has a name and one block among a class's bases."""

    def __init__(
        self,
        sym_name: str | Attribute,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        build: Callable[..., None] = super().__init__
        build(sym_name, loc=loc, ip=ip)
        self.regions[0].blocks.append()

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]


@_cext.register_operation(_Dialect, replace=True)
class DialectOp(_Definition, _gen.DialectOp):  # type: ignore[misc]
    """The definition of a dialect."""


@_cext.register_operation(_Dialect, replace=True)
class OperationOp(_Definition, _gen.OperationOp):  # type: ignore[misc]
    """The definition of an op."""


@_cext.register_operation(_Dialect, replace=True)
class TypeOp(_Definition, _gen.TypeOp):  # type: ignore[misc]
    """The definition of a type."""


@_cext.register_operation(_Dialect, replace=True)
class AttributeOp(_Definition, _gen.AttributeOp):  # type: ignore[misc]
    """The definition of an attribute."""


dialect = DialectOp
operation_ = OperationOp
type_ = TypeOp
attribute = AttributeOp


@register_attribute_builder("VariadicityArrayAttr")
def _variadicity_array_attr(x: Iterable[Variadicity | str], context: Context) -> Attribute:
    names = [str(item) for item in x]
    for name in names:
        if name not in Variadicity.__members__:
            raise ValueError(f"variadicity must be single, optional or variadic, not {name!r}")
    return Attribute.parse(f"#irdl<variadicity_array[{', '.join(names)}]>", context)


if False:  # Only mypy reads this.
    from ._irdl_ops_gen import *

_reexport(globals())
