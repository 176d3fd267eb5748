"""The `pdl` dialect and its types, with builders that know their result's type."""

from __future__ import annotations

from typing import TYPE_CHECKING, NewType

from .._mlir_libs._mlirDialectsPDL import *
from .._mlir_libs._mlirDialectsPDL import (
    AttributeType,
    OperationType,
    RangeType,
    TypeType,
    ValueType,
)
from .._reexports import reexport as _reexport
from ..extras.meta import region_op
from ..ir import *
from ..ir import ArrayAttr, TypeAttr
from . import _pdl_ops_gen as _gen
from . import pdl as pdl  # `import *` gives `pdl.ValueType` too.
from ._building import as_values
from ._ods_common import _cext, get_default_loc_context
from ._pdl_ops_gen import _Dialect

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ..ir import (
        Attribute,
        Block,
        InsertionPoint,
        IntegerAttr,
        Location,
        StringAttr,
        Type,
    )
    from ._building import ValueLike, ValuesLike

MYPY = False
if not MYPY:
    from ._pdl_ops_gen import *

OperationTypeT = NewType("OperationTypeT", OperationType)


def op_t() -> OperationTypeT:
    return OperationTypeT(OperationType.get())


@_cext.register_operation(_Dialect, replace=True)
class AttributeOp(_gen.AttributeOp):
    """Any attribute, one of type `valueType`, or exactly `value`."""

    def __init__(
        self,
        valueType: ValueLike | None = None,
        value: Attribute | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        result = AttributeType.get(get_default_loc_context(loc))
        super().__init__(result, valueType=valueType, value=value, loc=loc, ip=ip)


@_cext.register_operation(_Dialect, replace=True)
class OperandOp(_gen.OperandOp):
    """Any operand, or one of `type`."""

    def __init__(
        self,
        type: ValueLike | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        result = ValueType.get(get_default_loc_context(loc))
        super().__init__(result, valueType=type, loc=loc, ip=ip)


@_cext.register_operation(_Dialect, replace=True)
class OperandsOp(_gen.OperandsOp):
    """Any range of operands, or one of `types`."""

    def __init__(
        self,
        types: ValueLike | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        result = RangeType.get(ValueType.get(get_default_loc_context(loc)))
        super().__init__(result, valueType=types, loc=loc, ip=ip)


@_cext.register_operation(_Dialect, replace=True)
class OperationOp(_gen.OperationOp):
    """An op with the operands `args`, named `attributes` and result `types`."""

    def __init__(
        self,
        name: str | StringAttr | None = None,
        args: ValuesLike | None = None,
        attributes: Mapping[str, ValueLike] | None = None,
        types: ValuesLike | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        named = {} if attributes is None else attributes
        super().__init__(
            OperationType.get(get_default_loc_context(loc)),
            as_values(args),
            list(named.values()),
            list(named),
            as_values(types),
            opName=name,
            loc=loc,
            ip=ip,
        )


@_cext.register_operation(_Dialect, replace=True)
class PatternOp(_gen.PatternOp):
    """A pattern with an empty body."""

    def __init__(
        self,
        benefit: int | IntegerAttr,
        name: str | StringAttr | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        super().__init__(benefit, sym_name=name, loc=loc, ip=ip)
        self.bodyRegion.blocks.append()

    @property
    def body(self) -> Block:
        return self.bodyRegion.blocks[0]


@_cext.register_operation(_Dialect, replace=True)
class ReplaceOp(_gen.ReplaceOp):
    """Replaces `op` by the results of `with_op`, or by `with_values`."""

    def __init__(
        self,
        op: ValueLike,
        *,
        with_op: ValueLike | None = None,
        with_values: ValuesLike | None = None,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        super().__init__(op, as_values(with_values), replOperation=with_op, loc=loc, ip=ip)


@_cext.register_operation(_Dialect, replace=True)
class ResultOp(_gen.ResultOp):
    """Result `index` of the op `parent`."""

    def __init__(
        self,
        parent: ValueLike,
        index: int | IntegerAttr,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        result = ValueType.get(get_default_loc_context(loc))
        super().__init__(result, parent, index, loc=loc, ip=ip)


@_cext.register_operation(_Dialect, replace=True)
class RewriteOp(_gen.RewriteOp):
    """A pattern's rewrite: the external one called `name`, or what follows `add_body()`."""

    def __init__(
        self,
        root: ValueLike | None = None,
        name: str | StringAttr | None = None,
        args: ValuesLike | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        super().__init__(as_values(args), root=root, name=name, loc=loc, ip=ip)

    def add_body(self) -> Block:
        self.bodyRegion.blocks.append()
        return self.body

    @property
    def body(self) -> Block:
        return self.bodyRegion.blocks[0]


@_cext.register_operation(_Dialect, replace=True)
class TypeOp(_gen.TypeOp):
    """Any type, or exactly `constantType`."""

    def __init__(
        self,
        constantType: Type | TypeAttr | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        result = TypeType.get(get_default_loc_context(loc))
        super().__init__(result, constantType=constantType, loc=loc, ip=ip)


@_cext.register_operation(_Dialect, replace=True)
class TypesOp(_gen.TypesOp):
    """Any range of types, or exactly `constantTypes`."""

    def __init__(
        self,
        constantTypes: Sequence[Type | TypeAttr] | None = None,
        *,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        context = get_default_loc_context(loc)
        constants = None
        if constantTypes is not None:
            attributes = [t if isinstance(t, TypeAttr) else TypeAttr.get(t) for t in constantTypes]
            constants = ArrayAttr.get(attributes, context)
        result = RangeType.get(TypeType.get(context))
        super().__init__(result, constantTypes=constants, loc=loc, ip=ip)


pattern = region_op(_gen.PatternOp)
rewrite = region_op(RewriteOp)

if False:  # Only mypy reads this.
    from ._pdl_ops_gen import *

_reexport(globals())
