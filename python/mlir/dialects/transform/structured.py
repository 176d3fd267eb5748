"""Transforms of linalg ops: matching, tiling, fusion, padding and vectorization."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from ... import ir
from ..._reexports import reexport as _reexport
from .. import _structured_transform_ops_gen as _gen
from .._building import as_value
from .._later_transform_ops_gen import (
    ApplyDataLayoutPropagationPatternsOp as ApplyDataLayoutPropagationPatternsOp,
)
from .._later_transform_ops_gen import (
    ApplyExtractSliceSinkingPatternsOp as ApplyExtractSliceSinkingPatternsOp,
)
from .._later_transform_ops_gen import (
    apply_patterns_linalg_data_layout_propagation as apply_patterns_linalg_data_layout_propagation,
)
from .._later_transform_ops_gen import (
    apply_patterns_linalg_extract_slice_sinking as apply_patterns_linalg_extract_slice_sinking,
)
from .._ods_common import DynamicIndexList as DynamicIndexList
from .._ods_common import IntOrAttrList as IntOrAttrList
from .._ods_common import MixedValues as MixedValues
from .._ods_common import OptionalBoolList as OptionalBoolList
from .._ods_common import OptionalIntList as OptionalIntList
from .._ods_common import _dispatch_dynamic_index_list as _dispatch_dynamic_index_list
from .._ods_common import _dispatch_mixed_values as _dispatch_mixed_values
from .._ods_common import _get_int_array_array_attr as _get_int_array_array_attr
from .._ods_common import _get_int_array_attr as _get_int_array_attr
from .._structured_transform_enum_gen import *
from .._structured_transform_ops_gen import _Dialect as _Dialect
from ._arguments import (
    TARGET_CLASSES,
    Integer,
    Integers,
    Size,
    Sizes,
    Target,
    TargetToAnyOp,
    any_op,
    integers,
    plain_attribute,
    replace_generated,
    size_arguments,
    split_result_types,
    split_sizes,
    type_of,
)

MYPY = False
if not MYPY:  # See _building for why the generated names are imported twice.
    from ...ir import *
    from .._structured_transform_ops_gen import *


def _loop_types(
    builder: type, count: int, first: Any, second: Target | None
) -> tuple[list[ir.Type], Target]:
    """Reads `(target)`, `(type of every loop, target)` or `(loop types, target)`."""
    if isinstance(first, Sequence) and second is not None:
        return list(first), second
    types, (target,) = split_result_types(builder, 1, first, second)
    return (types or [any_op(target)]) * count, target


@replace_generated
class BufferizeToAllocationOp(_gen.BufferizeToAllocationOp):
    """Bufferizes the target into a new allocation. A str `memory_space` is parsed."""

    def __init__(
        self,
        target: Target,
        *,
        memory_space: int | str | ir.Attribute | None = None,
        memcpy_op: str | None = None,
        alloc_op: str | None = None,
        bufferize_destination_only: bool | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        if isinstance(memory_space, int | str):
            memory_space = ir.Attribute.parse(str(memory_space), type_of(target).context)
        super().__init__(
            target,
            memory_space=memory_space,
            memcpy_op=memcpy_op,
            alloc_op=alloc_op,
            bufferize_destination_only=bufferize_destination_only,
            loc=loc,
            ip=ip,
        )


@replace_generated
class DecomposeOp(TargetToAnyOp, _gen.DecomposeOp):
    """Rewrites convolutions and poolings with unit windows in fewer dimensions."""


@replace_generated
class FuseIntoContainingOp(_gen.FuseIntoContainingOp):
    """Fuses a producer into a loop: `([fused type, loop type,] producer, loop)`."""

    def __init__(
        self,
        fused_op_type_or_producer_op: ir.Type | Target,
        new_containing_op_type_or_containing_op: ir.Type | Target,
        producer_op_or_none: Target | None = None,
        containing_op_or_none: Target | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        types, (producer, loop) = split_result_types(
            type(self),
            2,
            fused_op_type_or_producer_op,
            new_containing_op_type_or_containing_op,
            producer_op_or_none,
            containing_op_or_none,
        )
        fused_type, loop_type = types or [any_op(producer)] * 2
        super().__init__(fused_type, loop_type, producer, loop, loc=loc, ip=ip)


@replace_generated
class FuseOp(_gen.FuseOp):
    """Tiles the target and fuses its producers: `([loop types,] target)`."""

    def __init__(
        self,
        loop_types_or_target: ir.Type | Sequence[ir.Type] | Target,
        target_or_none: Target | None = None,
        *,
        tile_sizes: Sizes | None = None,
        tile_interchange: Sizes | None = None,
        apply_cleanup: bool = False,
        use_forall: bool = False,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        sizes = size_arguments(tile_sizes=tile_sizes, tile_interchange=tile_interchange)
        count = 1 if use_forall else sum(size != 0 for size in sizes["static_tile_sizes"])
        loops, target = _loop_types(type(self), count, loop_types_or_target, target_or_none)
        super().__init__(
            type_of(target),
            loops,
            target,
            **sizes,
            apply_cleanup=apply_cleanup,
            use_forall=use_forall,
            loc=loc,
            ip=ip,
        )


@replace_generated
class GeneralizeOp(TargetToAnyOp, _gen.GeneralizeOp):
    """Rewrites a named op as `linalg.generic`."""


@replace_generated
class InterchangeOp(_gen.InterchangeOp):
    """Permutes the loops of a `linalg.generic`."""

    def __init__(
        self,
        target: Target,
        *,
        iterator_interchange: Integers | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(
            any_op(target),
            target,
            iterator_interchange=integers(iterator_interchange),
            loc=loc,
            ip=ip,
        )


@replace_generated
class MapCopyToThreadsOp(_gen.MapCopyToThreadsOp):
    """Spreads a copy over GPU threads: `([forall type, tiled type,] target)`."""

    def __init__(
        self,
        forall_op_type_or_target: ir.Type | Target,
        tiled_op_type_or_none: ir.Type | None = None,
        target_or_none: Target | None = None,
        *,
        total_num_threads: Integer,
        desired_bit_alignment: Integer,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        types, (target,) = split_result_types(
            type(self), 2, forall_op_type_or_target, tiled_op_type_or_none, target_or_none
        )
        forall_type, tiled_type = types or [any_op(target)] * 2
        super().__init__(
            forall_type,
            tiled_type,
            target,
            total_num_threads,
            desired_bit_alignment,
            loc=loc,
            ip=ip,
        )


@replace_generated
class MatchOp(_gen.MatchOp):
    """Finds the ops under the target that meet the given conditions."""

    @classmethod
    def match_op_names(
        cls,
        result_type_or_target: ir.Type | Target,
        target_or_names: Target | Sequence[str] | str,
        names_or_none: Sequence[str] | str | None = None,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> Self:
        """Matches by name: `([result type,] target, name or names)`."""
        types, (target, names) = split_result_types(
            cls, 1, result_type_or_target, target_or_names, names_or_none
        )
        names = [names] if isinstance(names, str) else names
        return cls(types[0] if types else any_op(target), target, ops=names, loc=loc, ip=ip)


@replace_generated
class MultiTileSizesOp(_gen.MultiTileSizesOp):
    """Computes two tile sizes that cover a dimension exactly, and where to switch between them."""

    def __init__(
        self,
        result_type: ir.Type,
        target: Target,
        *,
        dimension: Integer,
        target_size: Integer,
        divisor: Integer | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(
            result_type,
            result_type,
            result_type,
            target,
            dimension,
            target_size,
            divisor=divisor,
            loc=loc,
            ip=ip,
        )


@replace_generated
class PadOp(_gen.PadOp):
    """Pads the operands of the target."""

    def __init__(
        self,
        target: Target,
        *,
        pad_to_multiple_of: Sizes | None = None,
        padding_values: Sequence[ir.Attribute] | ir.ArrayAttr | None = None,
        padding_dimensions: Integers | None = None,
        nofold_flags: Integers | None = None,
        transpose_paddings: Sequence[Integers] | ir.ArrayAttr | None = None,
        copy_back_op: str | ir.StringAttr | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        handle = any_op(target)
        multiples = split_sizes(pad_to_multiple_of)
        if transpose_paddings is not None and not isinstance(transpose_paddings, ir.ArrayAttr):
            transpose_paddings = ir.ArrayAttr.get(
                [_integer_array(row, handle.context) for row in transpose_paddings], handle.context
            )
        super().__init__(
            handle,
            handle,
            handle,
            target,
            multiples.dynamic,
            padding_values=padding_values,
            padding_dimensions=integers(padding_dimensions),
            static_pad_to_multiple_of=None if pad_to_multiple_of is None else multiples.static,
            nofold_flags=integers(nofold_flags),
            transpose_paddings=transpose_paddings,
            copy_back_op=copy_back_op,
            loc=loc,
            ip=ip,
        )


@replace_generated
class ScalarizeOp(TargetToAnyOp, _gen.ScalarizeOp):
    """Tiles every dynamic dimension by 1."""


@replace_generated
class SplitOp(_gen.SplitOp):
    """Splits the target in two along `dimension`, after `chunk_sizes` iterations."""

    def __init__(
        self,
        target: Target,
        dimension: Integer,
        chunk_sizes: Size | ir.OpResultList,
        *,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        size = as_value(chunk_sizes) if isinstance(chunk_sizes, ir.OpResultList) else chunk_sizes
        dynamic, (static,), _ = split_sizes([size])
        super().__init__(
            type_of(target),
            target,
            dimension,
            static,
            dynamic_chunk_sizes=dynamic[0] if dynamic else None,
            loc=loc,
            ip=ip,
        )


@replace_generated
class TileUsingForOp(_gen.TileUsingForOp):
    """Tiles with one `scf.for` for each size but 0: `([loop types,] target)`."""

    def __init__(
        self,
        loop_types_or_target: ir.Type | Sequence[ir.Type] | Target,
        target_or_none: Target | None = None,
        *,
        sizes: Sizes | None = None,
        interchange: Integers | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        dynamic, static, scalable = split_sizes(sizes, allow_scalable=True)
        count = sum(size != 0 for size in static)
        loops, target = _loop_types(type(self), count, loop_types_or_target, target_or_none)
        super().__init__(
            type_of(target),
            loops,
            target,
            dynamic,
            static_sizes=static,
            interchange=integers(interchange),
            scalable_sizes=scalable,
            loc=loc,
            ip=ip,
        )


@replace_generated
class TileUsingForallOp(_gen.TileUsingForallOp):
    """Tiles with one `scf.forall`: `([tiled type, forall type,] target)`.

    `num_threads` and `tile_sizes` are lists of sizes, or one handle that holds them all.
    """

    def __init__(
        self,
        loops_type_or_target: ir.Type | Target,
        tiled_op_type_or_none: ir.Type | None = None,
        target_or_none: Target | None = None,
        *,
        num_threads: Sizes | Target | None = None,
        tile_sizes: Sizes | Target | None = None,
        mapping: Sequence[ir.Attribute] | ir.ArrayAttr | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        types, (target,) = split_result_types(
            type(self), 2, loops_type_or_target, tiled_op_type_or_none, target_or_none
        )
        tiled_type, forall_type = types or [any_op(target)] * 2
        sizes: dict[str, Any] = {}
        for name, given in (("num_threads", num_threads), ("tile_sizes", tile_sizes)):
            if isinstance(given, TARGET_CLASSES):
                sizes |= {name: [], f"packed_{name}": given}
            else:
                sizes |= size_arguments(**{name: given})
        if isinstance(mapping, list | tuple):
            mapping = ir.ArrayAttr.get(list(mapping), tiled_type.context)
        super().__init__(tiled_type, forall_type, target, **sizes, mapping=mapping, loc=loc, ip=ip)


@replace_generated
class VectorizeChildrenAndApplyPatternsOp(_gen.VectorizeChildrenAndApplyPatternsOp):
    """Vectorizes every linalg op under the target, which must be isolated from above."""

    def __init__(
        self,
        target: Target,
        *,
        disable_multi_reduction_to_contract_patterns: bool = False,
        disable_transfer_permutation_map_lowering_patterns: bool = False,
        vectorize_nd_extract: bool = False,
        vectorize_padding: bool = False,
        flatten_1d_depthwise_conv: bool = False,
        fold_type_extensions_into_contract: bool = False,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        super().__init__(
            any_op(target),
            target,
            disable_multi_reduction_to_contract_patterns=disable_multi_reduction_to_contract_patterns,
            disable_transfer_permutation_map_lowering_patterns=disable_transfer_permutation_map_lowering_patterns,
            vectorize_nd_extract=vectorize_nd_extract,
            vectorize_padding=vectorize_padding,
            flatten_1d_depthwise_conv=flatten_1d_depthwise_conv,
            fold_type_extensions_into_contract=fold_type_extensions_into_contract,
            loc=loc,
            ip=ip,
        )


@replace_generated
class VectorizeOp(_gen.VectorizeOp):
    """Vectorizes the target, with masks where `vector_sizes` exceed its shape.

    With `static_vector_sizes` and `scalable_sizes`, `vector_sizes` holds only the dynamic sizes.
    """

    def __init__(
        self,
        target: Target,
        vector_sizes: Sizes | None = None,
        *,
        vectorize_nd_extract: bool | None = None,
        scalable_sizes: Sequence[bool | ir.BoolAttr] | ir.ArrayAttr | None = None,
        static_vector_sizes: Integers | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        if (scalable_sizes is None) != (static_vector_sizes is None):
            raise TypeError("VectorizeOp: give scalable_sizes and static_vector_sizes together")
        sizes = split_sizes(vector_sizes, allow_scalable=True)
        static, scalable = (None, None) if vector_sizes is None else (sizes.static, sizes.scalable)
        if scalable_sizes is not None:
            if len(sizes.dynamic) != len(sizes.static):
                raise TypeError("VectorizeOp: with static_vector_sizes, vector_sizes takes handles")
            static, scalable = integers(static_vector_sizes), [bool(x) for x in scalable_sizes]
        super().__init__(
            target,
            sizes.dynamic,
            static_vector_sizes=static,
            scalable_sizes=scalable,
            vectorize_nd_extract=vectorize_nd_extract,
            loc=loc,
            ip=ip,
        )


def _integer_array(values: Integers, context: ir.Context) -> ir.Attribute:
    return ir.ArrayAttr.get([plain_attribute(value, context) for value in values], context)


if False:  # Only mypy reads this.
    from .._structured_transform_ops_gen import *

_reexport(globals())
