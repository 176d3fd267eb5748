"""Builders for the linalg ops that MLIR defines in C++."""

from __future__ import annotations

import functools

from ... import ir
from ...extras.meta import region_op
from .. import _linalg_ops_gen as _gen
from .._building import as_values, split_indices
from .._linalg_enum_gen import ElementwiseKind, IteratorType
from .._ods_common import _cext, get_op_result_or_op_results
from . import _structured

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeAlias

    from .._building import IndicesLike, ValueLike, ValuesLike
    from ._structured import Cast

    _Maps: TypeAlias = Sequence[ir.AffineMap | ir.AffineMapAttr] | ir.ArrayAttr
    _Iterators: TypeAlias = Sequence[IteratorType | str | ir.Attribute] | ir.ArrayAttr
    _Integers: TypeAlias = Sequence[int] | ir.DenseI64ArrayAttr
    # Takes the function that builds the body, and returns the results, or the op if it has none.
    _BodyDecorator: TypeAlias = Callable[[Callable[..., Any]], Any]

__all__ = [
    "ElementwiseOp",
    "ElementwiseOp_",
    "GenericOp_",
    "batch_matmul",
    "batch_reduce_matmul",
    "broadcast",
    "contract",
    "elementwise",
    "generic",
    "map",
    "matmul",
    "pack",
    "reduce",
    "transpose",
    "unpack",
]


_ITERATOR_NAMES = frozenset(IteratorType.__members__)


@ir.register_attribute_builder("IteratorTypeArrayAttr", replace=True)
def _IteratorTypeArrayAttr(x: _Iterators, context: ir.Context | None) -> ir.ArrayAttr:
    names = [str(kind).removeprefix("#linalg.iterator_type<").removesuffix(">") for kind in x]
    if unknown := [name for name in names if name not in _ITERATOR_NAMES]:
        raise ValueError(f"an iterator type is 'parallel' or 'reduction', got {unknown[0]!r}")
    text = ", ".join(f"#linalg.iterator_type<{name}>" for name in names)
    return ir.ArrayAttr(ir.Attribute.parse(f"[{text}]", context))


def _plain_maps(maps: _Maps | None) -> Any:
    """The generated classes take a list of maps or one attribute, but not a list of attributes."""
    if maps is None or isinstance(maps, ir.Attribute):
        return maps
    return [each.value if isinstance(each, ir.AffineMapAttr) else each for each in maps]


class GenericOp_(_gen.GenericOp):
    """A `linalg.generic` with its result types and an empty body that takes the elements."""

    def __init__(
        self,
        inputs: ValuesLike,
        outputs: ValuesLike,
        indexing_maps: _Maps,
        iterator_types: _Iterators,
        *,
        doc: str | None = None,
        library_call: str | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        ins, outs = as_values(inputs), as_values(outputs)
        super().__init__(
            _structured.result_types(outs),
            ins,
            outs,
            _plain_maps(indexing_maps),
            iterator_types,
            doc=doc,
            library_call=library_call,
            loc=loc,
            ip=ip,
        )
        types = _element_types(self)
        self.regions[0].blocks.append(*types, arg_locs=[self.location] * len(types))


@_cext.register_operation(_gen._Dialect, replace=True)
class ElementwiseOp_(_gen.ElementwiseOp):
    """A `linalg.elementwise` whose maps default to the identity, and to broadcast for rank 0."""

    def __init__(
        self,
        result_tensors: Sequence[ir.Type],
        inputs: ValuesLike,
        outputs: ValuesLike,
        kind: ElementwiseKind | ir.Attribute,
        *,
        indexing_maps: _Maps | None = None,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> None:
        ins, outs = as_values(inputs), as_values(outputs)
        if indexing_maps is None and outs:
            indexing_maps = _structured.elementwise_maps(ins + outs, _structured.rank(outs[0]))
        super().__init__(
            result_tensors,
            ins,
            outs,
            kind,
            indexing_maps=_plain_maps(indexing_maps),
            loc=loc,
            ip=ip,
        )


ElementwiseOp = ElementwiseOp_


def _element_types(op: ir.Operation | ir.OpView) -> list[ir.Type]:
    return [_structured.element_type(operand) for operand in op.operands]


@functools.cache
def _builder_of(op_class: type[ir.OpView]) -> Callable[..., Any]:
    elements = None if op_class is GenericOp_ else _element_types
    return region_op(op_class, terminator=_gen.YieldOp, argument_types=elements)


def _with_body(op_class: Any, *arguments: Any, **options: Any) -> _BodyDecorator:
    decorator: _BodyDecorator = _builder_of(op_class)(*arguments, **options)
    return decorator


def generic(
    inputs: ValuesLike,
    outputs: ValuesLike,
    indexing_maps: _Maps,
    iterator_types: _Iterators,
    **options: Any,
) -> _BodyDecorator:
    """Decorates a function from one element of each operand to one element of each output."""
    return _with_body(GenericOp_, inputs, outputs, indexing_maps, iterator_types, **options)


def map(
    result: Sequence[ir.Type], inputs: ValuesLike, init: ValueLike, **options: Any
) -> _BodyDecorator:
    """Decorates a function of one element of each input and of `init`."""
    return _with_body(_gen.MapOp, result, as_values(inputs), init, **options)


def reduce(
    result: Sequence[ir.Type],
    inputs: ValuesLike,
    inits: ValuesLike,
    dimensions: _Integers,
    **options: Any,
) -> _BodyDecorator:
    """Decorates a function of the inputs' elements and the accumulators."""
    return _with_body(
        _gen.ReduceOp, result, as_values(inputs), as_values(inits), dimensions, **options
    )


def _create_matmul_like_op(
    op_type: type[ir.OpView],
    *ins: ValuesLike,
    outs: ValuesLike,
    indexing_maps: _Maps | None = None,
    cast: Cast | None = None,
    emit_generic: bool = False,
    **placement: Any,
) -> ir.OpView:
    options = {"indexing_maps": _plain_maps(indexing_maps), "cast": cast, **placement}
    return _structured.build_named(op_type, ins, outs, emit_generic, options)


class _Contraction(_structured.NamedOp):
    """A product of two inputs whose `indexing_maps` may transpose or broadcast them."""

    def __call__(  # type: ignore[override]
        self,
        *ins: ValuesLike,
        outs: ValuesLike,
        indexing_maps: _Maps | None = None,
        cast: Cast | None = None,
        emit_generic: bool = False,
        loc: ir.Location | None = None,
        ip: ir.InsertionPoint | None = None,
    ) -> Any:
        """Returns the result on tensors, and the op on memrefs."""
        options = {"indexing_maps": _plain_maps(indexing_maps), "cast": cast, "loc": loc, "ip": ip}
        op = _structured.build_named(self.op_class, ins, outs, emit_generic, options)
        return get_op_result_or_op_results(op)


batch_matmul = _Contraction(_gen.BatchMatmulOp)
batch_reduce_matmul = _Contraction(_gen.BatchReduceMatmulOp)
contract = _Contraction(_gen.ContractOp)
matmul = _Contraction(_gen.MatmulOp)


def elementwise(
    *ins: ValuesLike,
    outs: ValuesLike,
    kind: ElementwiseKind | ir.Attribute,
    indexing_maps: _Maps | None = None,
    emit_generic: bool = False,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> Any:
    """Applies the function `kind`. Returns the result on tensors, and the op on memrefs."""
    options = {"kind": kind, "indexing_maps": indexing_maps, "loc": loc, "ip": ip}
    op = _structured.build_named(ElementwiseOp_, ins, outs, emit_generic, options)
    return get_op_result_or_op_results(op)


def _rearrange(
    op_class: Any,
    input: ValuesLike,
    outs: ValuesLike,
    axes: _Integers,
    loc: ir.Location | None,
    ip: ir.InsertionPoint | None,
) -> Any:
    inputs, output = _structured.inputs_of([input]), _structured.sole_output(op_class, outs)
    if len(inputs) != 1:
        raise ValueError(f"{op_class.OPERATION_NAME}: expected 1 input, got {len(inputs)}")
    op = op_class(_structured.result_types([output]), inputs[0], output, axes, loc=loc, ip=ip)
    _structured.check_or_erase(op)
    return op


def transpose(
    input: ValuesLike,
    *,
    outs: ValuesLike,
    permutation: _Integers,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> _gen.TransposeOp:
    """Makes dimension `i` of the output from dimension `permutation[i]` of the input."""
    op: _gen.TransposeOp = _rearrange(_gen.TransposeOp, input, outs, permutation, loc, ip)
    return op


def broadcast(
    input: ValuesLike,
    *,
    outs: ValuesLike,
    dimensions: _Integers,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> _gen.BroadcastOp:
    """Repeats the input along the output's `dimensions`."""
    op: _gen.BroadcastOp = _rearrange(_gen.BroadcastOp, input, outs, dimensions, loc, ip)
    return op


def pack(
    source: ValueLike,
    dest: ValueLike,
    inner_dims_pos: _Integers,
    inner_tiles: IndicesLike,
    *,
    padding_value: ValueLike | None = None,
    outer_dims_perm: _Integers | None = None,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> ir.Value:
    """Cuts the dimensions `inner_dims_pos` into tiles, which become the last dimensions."""
    dynamic, static = split_indices(inner_tiles, "linalg.pack: inner_tiles")
    return _gen.PackOp(
        source,
        dest,
        inner_dims_pos,
        dynamic,
        static,
        padding_value=padding_value,
        outer_dims_perm=outer_dims_perm,
        loc=loc,
        ip=ip,
    ).result


def unpack(
    source: ValueLike,
    dest: ValueLike,
    inner_dims_pos: _Integers,
    inner_tiles: IndicesLike,
    *,
    outer_dims_perm: _Integers | None = None,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
) -> ir.Value:
    """Undoes `pack`."""
    dynamic, static = split_indices(inner_tiles, "linalg.unpack: inner_tiles")
    return _gen.UnPackOp(
        source,
        dest,
        inner_dims_pos,
        dynamic,
        static,
        outer_dims_perm=outer_dims_perm,
        loc=loc,
        ip=ip,
    ).result
