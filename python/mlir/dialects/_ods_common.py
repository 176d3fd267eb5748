"""What op builders share. Modules that mlir-tblgen generates import these names too."""

from collections.abc import Iterable, Sequence, Sized

from mlir._mlir_libs._mlir.ods import get_default_loc_context as get_default_loc_context
from mlir._mlir_libs._mlir.ods import get_op_result_or_value as get_op_result_or_value

from mlir._mlir_libs import _mlir
from mlir._reexports import reexport as _reexport
from mlir.ir import (
    ArrayAttr,
    Attribute,
    BoolAttr,
    DenseI32ArrayAttr,
    DenseI64ArrayAttr,
    IntegerAttr,
    IntegerType,
    Operation,
    OpResult,
    OpResultList,
    OpView,
    ShapedType,
    Value,
)

# Importing typing would add a tenth to the time that a program needs to build its first op.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    _Item = TypeVar("_Item")

_cext = _mlir

ValueLike = Operation | OpView | Value
ResultValueT = ValueLike
ResultValueTypeTuple = (Operation, OpView, Value)
VariadicResultValueT = ValueLike | Sequence[ValueLike]

# What the stubs of generated builders accept for one value, and for a list of values.
Operand = ValueLike | OpResultList
Operands = Operation | OpView | Iterable[Operand]

StaticIntLike = int | IntegerAttr
MixedInt = StaticIntLike | ValueLike
MixedValues = Sequence[MixedInt] | ArrayAttr | ValueLike
DynamicIndexList = Sequence[MixedInt | Sequence[MixedInt]]
IntOrAttrList = Sequence[StaticIntLike]
OptionalIntList = ArrayAttr | IntOrAttrList | None
BoolOrAttrList = Sequence[BoolAttr | bool]
OptionalBoolList = ArrayAttr | BoolOrAttrList | None


def get_op_results_or_values(
    arg: "Operation | OpView | Sequence[_Item]",
) -> "OpResultList | Sequence[_Item]":
    """The results of an op. Anything else is a list of values already, and comes back as it is."""
    return arg.operation.results if isinstance(arg, (Operation, OpView)) else arg


def get_op_result_or_op_results(op: Operation | OpView) -> Operation | OpResult | OpResultList:
    """The only result of `op`, all its results if it has several, or else the op."""
    results = op.operation.results
    if len(results) == 1:
        return results[0]
    return results if len(results) else op.operation


def segmented_accessor(
    elements: "Sequence[_Item]", raw_segments: Attribute, idx: int
) -> "Sequence[_Item]":
    """Group `idx` of `elements`, where `raw_segments` has the size of each group."""
    sizes = list(DenseI32ArrayAttr(raw_segments))
    start = sum(sizes[:idx])
    return elements[start : start + sizes[idx]]


def equally_sized_accessor(
    elements: Sized,
    n_simple: int,
    n_variadic: int,
    n_preceding_simple: int,
    n_preceding_variadic: int,
) -> tuple[int, int]:
    """Where a group starts, and the size that all variadic groups share."""
    size, extra = divmod(len(elements) - n_simple, n_variadic)
    if size < 0 or extra:
        raise ValueError(
            f"{len(elements)} values are not {n_simple} single ones and {n_variadic} equal groups"
        )
    return n_preceding_simple + n_preceding_variadic * size, size


def _get_value_or_attribute_value(value_or_attr: "Any") -> "Any":
    """The Python value in an attribute, a list of them for an array, or the argument itself."""
    if isinstance(value_or_attr, ArrayAttr):
        return _get_value_list(value_or_attr)
    if isinstance(value_or_attr, Attribute):
        return getattr(value_or_attr, "value", value_or_attr)
    return value_or_attr


def _get_value_list(sequence_or_array_attr: "Iterable[Any]") -> "list[Any]":
    return [_get_value_or_attribute_value(each) for each in sequence_or_array_attr]


def _i64_array(values: "Iterable[Any]") -> ArrayAttr:
    i64 = IntegerType.get_signless(64)
    return ArrayAttr.get([IntegerAttr.get(i64, each) for each in _get_value_list(values)])


def _get_int_array_attr(values: OptionalIntList) -> ArrayAttr | None:
    """An array of i64 attributes."""
    return None if values is None else _i64_array(values)


def _get_int_array_array_attr(values: "Iterable[Any] | None") -> ArrayAttr | None:
    """An array of arrays of i64 attributes."""
    return None if values is None else ArrayAttr.get([_i64_array(row) for row in values])


def _split_indices(indices: Iterable[object]) -> tuple[list[ValueLike], list[int]]:
    """The values among `indices`, and a number for each index that marks those as dynamic."""
    dynamic: list[ValueLike] = []
    static: list[int] = []
    for index in indices:
        if isinstance(index, ResultValueTypeTuple):
            dynamic.append(index)
            static.append(ShapedType.get_dynamic_size())
        else:
            static.append(_get_value_or_attribute_value(index))
    return dynamic, static


def _dispatch_dynamic_index_list(
    indices: DynamicIndexList | ArrayAttr,
) -> tuple[list[ValueLike], list[int], list[bool]]:
    """The dynamic indices, the static ones, and which are scalable: those in a list of one."""
    plain: list[object] = []
    scalable: list[bool] = []
    for index in indices:
        group = list(index) if isinstance(index, (Sequence, ArrayAttr)) else None
        if group is not None and len(group) != 1:
            raise ValueError(f"a scalable index is a list of one item, not {index!r}")
        plain.append(index if group is None else group[0])
        scalable.append(group is not None)
    return (*_split_indices(plain), scalable)


def _dispatch_mixed_values(
    values: MixedValues | None,
) -> tuple[list[ValueLike], ValueLike | None, DenseI64ArrayAttr | None]:
    """The dynamic values, the one handle that packs them all, and the static values."""
    if isinstance(values, ResultValueTypeTuple):
        return [], values, None
    dynamic, static = _split_indices(() if values is None else values)
    return dynamic, None, DenseI64ArrayAttr.get(static)


_reexport(globals())
