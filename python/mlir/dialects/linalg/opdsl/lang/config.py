"""Checks a definition and derives its loops, indexing maps and YAML."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..... import ir
from ._expressions import (
    OperandUse,
    TensorExpression,
    TensorFn,
    TensorReduceFn,
    TensorUse,
    dims_read_by,
    in_evaluation_order,
    index,
)
from ._operands import OperandDef, OperandKind
from .affine import AffineBuildState, AffineExprDef, DimDef, dims_in, symbols_in
from .comprehension import Comprehension, LinalgOpDef, OpMetadataDef
from .scalar_expr import ScalarAssign
from .types import FIXED_TYPES, TypeVar
from .yaml_helper import YAMLObject

__all__ = ["LinalgOpConfig", "LinalgStructuredOpConfig", "OperandDefConfig"]


@dataclass
class TensorUseConfig:
    """A read or write of an element, with its indices as a map from the op's loops."""

    tensor_use: TensorUse
    indexing_map: ir.AffineMap


@dataclass
class OperandDefConfig(YAMLObject):
    """An operand or attribute, with its shape or indices as a map from the op's symbols."""

    yaml_tag = "!LinalgOperandDefConfig"

    operand_def: OperandDef
    shape_map: ir.AffineMap | None = None
    index_attr_map: ir.AffineMap | None = None
    indexing_map: ir.AffineMap | None = None

    @property
    def name(self) -> str:
        return self.operand_def.name

    @property
    def kind(self) -> OperandKind:
        return self.operand_def.kind

    @property
    def type_var(self) -> TypeVar | None:
        return self.operand_def.type_var

    def to_yaml_custom_dict(self) -> dict[str, Any]:
        fields = {
            "name": self.name,
            "kind": self.kind.name.lower(),
            "type_var": self.type_var and self.type_var.name,
            "shape_map": _serialize_affine_map(self.shape_map),
            "index_attr_map": _serialize_affine_map(self.index_attr_map),
            "default_indices": list(self.operand_def.default_indices or ()),
            "default_fn": self.operand_def.default_fn,
        }
        return {key: value for key, value in fields.items() if value}


@dataclass
class LinalgIndexingMapsConfig(YAMLObject):
    yaml_tag = "!LinalgIndexingMapsConfig"

    static_indexing_maps: Sequence[ir.AffineMap]

    def to_yaml_custom_dict(self) -> dict[str, Any]:
        return {
            "static_indexing_maps": [
                _serialize_affine_map(map_) for map_ in self.static_indexing_maps
            ]
        }


def _serialize_affine_map(affine_map: ir.AffineMap | None) -> str | None:
    return None if affine_map is None else f"affine_map<{affine_map}>"


class LinalgStructuredOpConfig(YAMLObject):
    """A checked definition. It holds no IR, so one serves every context.

    The properties that return maps build them in `context`, or else in a new one.
    """

    yaml_tag = "!LinalgStructuredOpConfig"

    def __init__(
        self,
        comprehension: Comprehension,
        domain: Sequence[DimDef],
        registered_operands: Sequence[OperandDef],
        context: ir.Context | None = None,
    ) -> None:
        self.context = context
        self.inputs: list[OperandDef] = []
        self.outputs: list[OperandDef] = []
        self.attributes: list[OperandDef] = []
        self._indices: dict[OperandDef, Sequence[AffineExprDef]] = {}
        self._uses: list[TensorUse] = []
        for operand in registered_operands:
            self.add_operand(operand)
        self.writes = list(zip(comprehension.definitions, comprehension.values, strict=True))
        self.results = self._find_results(comprehension)
        self.body = in_evaluation_order(self.results)
        self._add_accesses([*comprehension.definitions, *self.body])
        self.dims = self._order_dims(domain)
        # A loop that does not index every output revisits elements, so it cannot be parallel.
        self.reduction_dims = {dim for dims in comprehension.all_reduction_dims for dim in dims}
        for output in self.outputs:
            self.reduction_dims |= set(self.dims) - dims_in(*self.accesses[output])
        self._check_names()

    def _find_results(self, comprehension: Comprehension) -> list[TensorExpression]:
        if not self.outputs:
            raise ValueError("no operand has output=True")
        targets = [target.operand_def for target in comprehension.definitions]
        for output in self.outputs:
            if (count := targets.count(output)) != 1:
                raise ValueError(f"output '{output.name}' is assigned {count} times, not once")
        return [comprehension.values[targets.index(output)] for output in self.outputs]

    def add_operand(self, operand_def: OperandDef) -> None:
        if operand_def not in (*self.inputs, *self.outputs, *self.attributes):
            inputs_or_attributes = self.inputs if operand_def.is_input() else self.attributes
            (self.outputs if operand_def.is_output() else inputs_or_attributes).append(operand_def)

    def add_indexed_operand(self, operand_def: OperandDef) -> None:
        """Records the `index_dims` of an operand as its indices."""
        self._add_indices(operand_def, tuple(operand_def.index_dims or ()))

    def add_tensor_use(self, tensor_use: TensorUse) -> None:
        self._add_indices(tensor_use.operand_def, tensor_use.indices)
        self._uses.append(tensor_use)

    def _add_indices(self, operand: OperandDef, indices: Sequence[AffineExprDef]) -> None:
        known = self._indices.setdefault(operand, indices)
        if repr(known) != repr(indices):
            raise ValueError(
                f"'{operand.name}' is indexed by both {list(known)} and {list(indices)}; "
                "pass it as two operands"
            )

    def _add_accesses(self, exprs: Sequence[TensorExpression]) -> None:
        operands = self.inputs + self.outputs
        for operand in operands:
            if operand.index_dims:
                self.add_indexed_operand(operand)
        declared = (None, *operands, *self.attributes)
        for expr in exprs:
            if isinstance(expr, TensorReduceFn):
                raise ValueError("a reduction must be the whole right side of an assignment")
            if isinstance(expr, OperandUse | TensorFn) and expr.operand_def not in declared:
                raise ValueError(f"{expr} uses an operand that is not a parameter of this op")
            if isinstance(expr, TensorUse):
                self.add_tensor_use(expr)
        for operand in operands:
            if operand.size_exprs and operand not in self._indices:
                raise ValueError(f"'{operand.name}' is never indexed and has no index_dims")

    @property
    def accesses(self) -> dict[OperandDef, Sequence[AffineExprDef]]:
        """The indices of each input and output, in that order."""
        return {each: self._indices.get(each, ()) for each in self.inputs + self.outputs}

    def _order_dims(self, domain: Sequence[DimDef]) -> list[DimDef]:
        used = dims_in(*(expr for indices in self.accesses.values() for expr in indices))
        by_name = sorted(used, key=lambda dim: dim.name)
        if domain and sorted(domain, key=lambda dim: dim.name) != by_name:
            raise ValueError(f"domain is {list(domain)}, but the operands are indexed by {by_name}")
        return list(domain) or by_name

    def _check_names(self) -> None:
        if loose := (dims_read_by(self.body) | self.reduction_dims) - set(self.dims):
            raise ValueError(f"{min(loose, key=repr)} indexes no operand, so it has no size")
        given = symbols_in(*(size for each in self.attributes for size in each.size_exprs or ()))
        for operand, indices in self.accesses.items():
            if loose_symbols := [symbol for symbol in symbols_in(*indices) if symbol not in given]:
                raise ValueError(
                    f"{loose_symbols[0]} indexes '{operand.name}', but is in no IndexAttrDef"
                )
        bound = {*FIXED_TYPES, *(operand.type_var for operand in self.accesses)}
        for expr in self.body:
            if expr.element_type not in bound:
                raise ValueError(f"no operand has the type {expr.element_type}")

    @property
    def ordered_dims(self) -> list[tuple[str, int]]:
        return [(dim.name, position) for position, dim in enumerate(self.dims)]

    @property
    def iterator_types(self) -> list[str]:
        return ["reduction" if dim in self.reduction_dims else "parallel" for dim in self.dims]

    def _new_state(self, with_symbols: bool = True) -> AffineBuildState:
        state = AffineBuildState()
        for dim in self.dims:
            state.get_dim(dim.name)
        for operand in (self.inputs + self.outputs + self.attributes) if with_symbols else ():
            for symbol in symbols_in(*operand.size_exprs or ()):
                state.get_symbol(symbol.name)
        return state

    @property
    def affine_state(self) -> AffineBuildState:
        """The positions of the loops and symbols."""
        return self._new_state()

    def build_indexing_maps(self, symbol_values: Mapping[str, int] | None) -> list[ir.AffineMap]:
        """Builds the maps in the current context. With `symbol_values` they have no symbols."""
        state = self._new_state(with_symbols=symbol_values is None)
        state.symbol_values.update(symbol_values or {})
        symbols = state.symbol_count
        return [
            ir.AffineMap.get(len(self.dims), symbols, [expr.build(state) for expr in indices])
            for indices in self.accesses.values()
        ]

    @property
    def indexing_maps(self) -> list[ir.AffineMap]:
        with self.context or ir.Context():
            return self.build_indexing_maps(None)

    @property
    def ordered_operands(self) -> list[OperandDefConfig]:
        state = self.affine_state

        def describe(operand: OperandDef) -> OperandDefConfig:
            if operand.size_exprs is None:
                return OperandDefConfig(operand, indexing_map=maps.get(operand))
            sizes = ir.AffineMap.get(
                0, state.symbol_count, [size.build(state) for size in operand.size_exprs]
            )
            if operand.kind is OperandKind.INDEX_ATTR:
                return OperandDefConfig(operand, index_attr_map=sizes)
            return OperandDefConfig(operand, shape_map=sizes, indexing_map=maps[operand])

        with self.context or ir.Context():
            maps = dict(zip(self.accesses, self.build_indexing_maps(None), strict=True))
            return [describe(operand) for operand in self.inputs + self.outputs + self.attributes]

    @property
    def operands(self) -> dict[OperandDef, OperandDefConfig]:
        return {each.operand_def: each for each in self.ordered_operands}

    @property
    def uses(self) -> dict[TensorUse, TensorUseConfig]:
        maps = dict(zip(self.accesses, self.indexing_maps, strict=True))
        return {use: TensorUseConfig(use, maps[use.operand_def]) for use in self._uses}

    @property
    def assignments(self) -> list[ScalarAssign]:
        state = self.affine_state
        for expr in self.body:
            if isinstance(expr, index):
                expr.resolve_dimension_name(state)
        return [
            ScalarAssign(output.name, result.to_scalar_expression())
            for output, result in zip(self.outputs, self.results, strict=True)
        ]

    def to_yaml_custom_dict(self) -> dict[str, Any]:
        return {
            "args": self.ordered_operands,
            "indexing_maps": LinalgIndexingMapsConfig(self.indexing_maps),
            "iterator_types": self.iterator_types,
            "assignments": self.assignments,
        }

    def __repr__(self) -> str:
        return f"LinalgStructuredOpConfig({self.to_yaml_custom_dict()})"


@dataclass
class LinalgOpConfig(YAMLObject):
    """A checked definition with its name and documentation: one YAML document."""

    yaml_tag = "!LinalgOpConfig"

    metadata: OpMetadataDef
    structured_op: LinalgStructuredOpConfig

    @staticmethod
    def from_linalg_op_def(
        op_def: LinalgOpDef, context: ir.Context | None = None
    ) -> list[LinalgOpConfig]:
        merged = Comprehension()
        for each in op_def.comprehensions:
            merged.extend(each)
        operands = list(op_def.registered_operands.values())
        try:
            config = LinalgStructuredOpConfig(merged, op_def.domain, operands, context)
        except ValueError as error:
            raise ValueError(f"{op_def.metadata.name}: {error}") from None
        return [LinalgOpConfig(op_def.metadata, config)]

    def to_yaml_custom_dict(self) -> dict[str, Any]:
        return {"metadata": self.metadata, "structured_op": self.structured_op}
