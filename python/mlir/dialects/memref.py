"""The `memref` dialect, with subviews that work out their own type."""

from __future__ import annotations

from .._reexports import reexport as _reexport
from ..ir import IndexType as IndexType
from ..ir import (
    IntegerAttr,
    MemRefType,
    Operation,
    OpView,
    ShapedType,
    StridedLayoutAttr,
    Value,
)
from ..ir import IntegerType as IntegerType
from . import _memref_ops_gen as _gen
from ._building import VALUE_LIKE, as_index, as_indices, as_values, split_indices
from ._memref_ops_gen import _Dialect as _Dialect
from ._ods_common import MixedValues as MixedValues
from ._ods_common import get_op_result_or_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..ir import InsertionPoint, Location, OpResult
    from ._building import IndicesLike, ValueLike

MYPY = False
if not MYPY:
    from ._memref_ops_gen import *

_generated_subview = _gen.subview
_DYNAMIC = ShapedType.get_dynamic_size()


def _fold(index: int | Value) -> int | Value:
    """The number behind the result of an `arith.constant`; anything else as it is."""
    if isinstance(index, int):
        return index
    # What a user's caster has wrapped is a Value, but no longer an OpResult.
    owner = index.owner
    if isinstance(owner, (OpView, Operation)) and owner.operation.name == "arith.constant":
        value = owner.attributes["value"]
        if isinstance(value, IntegerAttr):
            return value.value
    return index


def _is_constant_int_like(i: object) -> bool:
    return isinstance(i, Value) and isinstance(_fold(i), int)


def _is_static_int_like(i: object) -> bool:
    return not ShapedType.is_dynamic_size(i) if isinstance(i, int) else _is_constant_int_like(i)


def _needs_result_type(cause: str) -> ValueError:
    return ValueError(
        f"memref.subview: {cause}, which requires explicit result type (result_type=)"
    )


def _static(indices: IndicesLike, name: str) -> list[int]:
    static = []
    for index in as_indices(indices, f"memref.subview: {name}"):
        if not isinstance(size := _fold(index), int) or size == _DYNAMIC:
            raise _needs_result_type(f"one of the {name} is dynamic")
        static.append(size)
    return static


def _fold_offsets(offsets: IndicesLike) -> list[int | Value]:
    # Programs count on an op in the list, unlike its result, leaving the offset dynamic.
    folded = []
    for item in as_values(offsets) if isinstance(offsets, VALUE_LIKE) else offsets:
        index = as_index(item, "each of memref.subview: offsets")
        folded.append(
            index if type(item) is int or isinstance(item, (Operation, OpView)) else _fold(index)
        )
    return folded


def _is_row_major(sizes: Sequence[int], strides: Sequence[int]) -> bool:
    expected = 1
    for size, stride in zip(reversed(sizes), reversed(strides), strict=False):
        if stride != expected:
            return False
        expected *= size
    return True


def _infer_memref_subview_result_type(
    source_memref_type: MemRefType,
    offsets: IndicesLike,
    static_sizes: IndicesLike,
    static_strides: IndicesLike,
) -> tuple[list[int | Value], list[int], list[int], MemRefType]:
    """The offsets, sizes and strides with their constants folded, and the subview's type."""
    source = source_memref_type
    starts = _fold_offsets(offsets)
    sizes = _static(static_sizes, "sizes")
    steps = _static(static_strides, "strides")

    source_strides, offset = source.get_strides_and_offset()
    if _DYNAMIC in source_strides:
        raise _needs_result_type(f"{source} has a dynamic stride")
    # Lists of the wrong length are for the verifier to report.
    for start, stride in zip(starts, source_strides, strict=False):
        if offset == _DYNAMIC or stride == 0:
            continue
        if isinstance(start, int) and start != _DYNAMIC:
            offset += start * stride
        else:
            offset = _DYNAMIC
    strides = [stride * step for stride, step in zip(source_strides, steps, strict=False)]

    layout = None
    if offset != 0 or not sizes or not _is_row_major(sizes, strides):
        layout = StridedLayoutAttr.get(offset, strides, source.context)
    type = MemRefType.get(sizes, source.element_type, layout, source.memory_space)
    return starts, sizes, steps, type


def subview(
    source: ValueLike,
    offsets: IndicesLike | None,
    sizes: IndicesLike | None,
    strides: IndicesLike | None,
    *,
    result_type: MemRefType | None = None,
    loc: Location | None = None,
    ip: InsertionPoint | None = None,
) -> OpResult:
    """A view into `source`. Offsets, sizes and strides mix ints and values.

    `result_type` may be left out when the sizes and all strides are known constants.
    """
    viewed = get_op_result_or_value(source)
    source_type = MemRefType(viewed.type)
    offsets, sizes, strides = [[] if part is None else part for part in (offsets, sizes, strides)]
    if result_type is None:
        offsets, sizes, strides, result_type = _infer_memref_subview_result_type(
            source_type, offsets, sizes, strides
        )
    dynamic_offsets, static_offsets = split_indices(offsets, "memref.subview: offsets")
    dynamic_sizes, static_sizes = split_indices(sizes, "memref.subview: sizes")
    dynamic_strides, static_strides = split_indices(strides, "memref.subview: strides")
    return _generated_subview(
        result_type,
        viewed,
        dynamic_offsets,
        dynamic_sizes,
        dynamic_strides,
        static_offsets,
        static_sizes,
        static_strides,
        loc=loc,
        ip=ip,
    )


if False:  # Only mypy reads this.
    from ._memref_ops_gen import *

_reexport(globals())
