"""Builds the IR for one call of a definition, or gives the parts to build it from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ..... import ir
from .... import _linalg_ops_gen as _gen
from ...._building import one_or_all_results
from ... import _structured
from ..._builders import _IteratorTypeArrayAttr
from ._call import Call
from ._operands import OperandKind
from .affine import symbols_in
from .config import LinalgStructuredOpConfig, OperandDefConfig
from .types import INDEX

if TYPE_CHECKING:
    from ...._building import ValuesLike

__all__ = ["ValueList", "emit_generic_structured_op", "emit_named_structured_op"]

ValueList: TypeAlias = Sequence[ir.Value] | ir.OpResultList


class _Parts(NamedTuple):
    all_arg_defs: list[OperandDefConfig]
    in_arg_defs: list[OperandDefConfig]
    out_arg_defs: list[OperandDefConfig]
    outs: list[ir.Value]
    result_types: list[ir.Type]
    type_mapping: dict[str, ir.Type]
    indexing_maps_attr: ir.ArrayAttr
    iterator_types_attr: ir.ArrayAttr
    index_attrs: dict[str, ir.Attribute]
    fn_attr_mapping: dict[str, tuple[str, OperandKind]]
    block_arg_types: list[ir.Type]


def prepare_common_structured_op(
    op_config: LinalgStructuredOpConfig, *ins: ValuesLike, outs: ValuesLike, **attrs: Any
) -> _Parts:
    """Works out what a call needs, for a caller that builds the op itself."""
    attributes = {name: value for name, value in attrs.items() if name not in ("loc", "ip")}
    call = Call(op_config, ins, outs, attributes)
    definitions = op_config.ordered_operands
    with call.context:
        maps, iterators = call.loops()
        return _Parts(
            definitions,
            [each for each in definitions if each.operand_def.is_input()],
            [each for each in definitions if each.operand_def.is_output()],
            call.outputs,
            _structured.result_types(call.outputs),
            {key.name: type_ for key, type_ in call.types.items() if key and key is not INDEX},
            ir.ArrayAttr.get([ir.AffineMapAttr.get(each) for each in maps]),
            _IteratorTypeArrayAttr(iterators, call.context),
            {
                each.name: _structured.steps_attribute(
                    each.name,
                    [call.symbols[size.name] for size in symbols_in(*each.size_exprs or ())],
                    call.outputs[0],
                )
                for each in op_config.attributes
                if each.kind is OperandKind.INDEX_ATTR
            },
            {each.name: (name, each.kind) for each, name in call.functions.items()},
            [_structured.element_type(value) for value in call.inputs + call.outputs],
        )


def _get_operand_def_names(*operand_configs: OperandDefConfig) -> list[str]:
    return [each.name for each in operand_configs]


def _get_types_from_values(*values: ir.Value) -> list[ir.Type]:
    return [value.type for value in values]


def _is_bool_type(t: ir.Type) -> bool:
    return isinstance(t, ir.IntegerType) and t.width == 1


def emit_generic_structured_op(
    op_config: LinalgStructuredOpConfig,
    *ins: ValuesLike,
    outs: ValuesLike,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
    **attrs: Any,
) -> Any:
    """Builds a `linalg.generic`. Returns its result if it has one, or else its result list."""
    return one_or_all_results(Call(op_config, ins, outs, attrs).build_generic(loc, ip))


def emit_named_structured_op(
    op_config: LinalgStructuredOpConfig,
    op_name: str,
    op_class_name: str,
    *ins: ValuesLike,
    outs: ValuesLike,
    loc: ir.Location | None = None,
    ip: ir.InsertionPoint | None = None,
    **attrs: Any,
) -> Any:
    """Builds MLIR's op `linalg.<op_name>` if it does as the definition says, or else a generic."""
    call = Call(op_config, ins, outs, attrs)
    op = call.build_generic(loc, ip)
    op_class = getattr(_gen, op_class_name, None)
    if getattr(op_class, "OPERATION_NAME", None) == f"linalg.{op_name}":
        op = call.prefer_named(op, op_class)
    return one_or_all_results(op)
