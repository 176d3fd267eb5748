"""The `tensor` dialect, with empty tensors of mixed sizes and generators written in Python."""

from __future__ import annotations

from .._reexports import reexport as _reexport
from ..extras.meta import region_op
from ..ir import *
from ..ir import IndexType, RankedTensorType
from . import _tensor_ops_gen as _gen
from ._building import split_indices
from ._ods_common import _cext
from ._tensor_ops_gen import _Dialect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..ir import Attribute, InsertionPoint, Location, Operation, OpResult, OpView, Type
    from ._building import IndicesLike, ValueLike

MYPY = False
if not MYPY:
    from ._tensor_ops_gen import *


@_cext.register_operation(_Dialect, replace=True)
class EmptyOp(_gen.EmptyOp):
    """An uninitialised tensor. An int in `sizes` is a static dimension, a value a dynamic one."""

    def __init__(
        self,
        sizes: IndicesLike,
        element_type: Type,
        *,
        encoding: Attribute | None = None,
        loc: Location | None = None,
        ip: InsertionPoint | None = None,
    ) -> None:
        dynamic_sizes, shape = split_indices(sizes, "tensor.empty: sizes")
        type = RankedTensorType.get(shape, element_type, encoding, loc)
        super().__init__(type, dynamic_sizes, loc=loc, ip=ip)


def empty(
    sizes: IndicesLike,
    element_type: Type,
    *,
    encoding: Attribute | None = None,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> OpResult:
    """The result of a new `EmptyOp`."""
    return EmptyOp(sizes, element_type, encoding=encoding, loc=loc, ip=ip).result


def _yield_element(returned: Sequence[ValueLike]) -> _gen.YieldOp:
    if len(returned) != 1:
        raise ValueError(f"tensor.generate: the body must return one element, not {len(returned)}")
    return _gen.YieldOp(returned[0])


def _generate(
    result: Type,
    dynamic_extents: Sequence[ValueLike],
    *,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> _gen.GenerateOp:
    """Decorator: a tensor whose elements the decorated function computes from their indices."""
    return _gen.GenerateOp(result, dynamic_extents, loc=loc, ip=ip)


def _index_types(op: Operation | OpView) -> list[Type]:
    return [IndexType.get(op.context)] * RankedTensorType(op.result.type).rank


generate = region_op(_generate, terminator=_yield_element, argument_types=_index_types)

if False:  # Only mypy reads this.
    from ._tensor_ops_gen import *

_reexport(globals())
