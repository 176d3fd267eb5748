"""The parameters of a definition, and the assignments that it records."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _expressions
from ._expressions import (
    Argument,
    ReduceFnUse,
    TensorExpression,
    TensorFn,
    TensorReduceFn,
    TensorUse,
    as_dims,
)
from ._operands import OperandDef, OperandKind
from .affine import AffineExprDef, DimDef, SymbolDef, dims_in
from .types import TypeVar
from .yaml_helper import YAMLObject

__all__ = [
    "BinaryFnAttrDef",
    "Canonicalizer",
    "Comprehension",
    "ContractionOpInterface",
    "ConvolutionOpInterface",
    "FillOpInterface",
    "IndexAttrDef",
    "LinalgOpDef",
    "OpDefinitionDef",
    "OpInterfaceDef",
    "OpMetadataDef",
    "OperandDef",
    "OperandKind",
    "TensorDef",
    "TernaryFnAttrDef",
    "TypeFnAttrDef",
    "UnaryFnAttrDef",
]

_Index: TypeAlias = AffineExprDef | int


class TensorDef:
    """A tensor or memref operand. With no `shape`, and indexed by `[None]`, it takes any rank.

    An operand with `index_dims` is not read: it gives those loops their sizes.
    """

    def __init__(
        self,
        type_var: TypeVar,
        *shape: _Index,
        index_dims: Sequence[DimDef] | None = None,
        output: bool = False,
    ) -> None:
        sizes = tuple(AffineExprDef.coerce_from(size) for size in shape)
        if dims_in(*sizes):
            raise ValueError(f"TensorDef: a shape holds symbols, not dimensions, got {sizes}")
        if index_dims is not None and len(as_dims(index_dims)) != len(sizes):
            raise ValueError(f"TensorDef: {len(index_dims)} index_dims for rank {len(sizes)}")
        kind = OperandKind.OUTPUT_TENSOR if output else OperandKind.INPUT_TENSOR
        self.operand_def = OperandDef(kind, type_var, sizes, index_dims)

    def __getitem__(self, dims: _Index | Sequence[_Index] | None) -> TensorUse:
        indices = () if dims is None else dims if isinstance(dims, Sequence) else (dims,)
        return TensorUse(self.operand_def, [AffineExprDef.coerce_from(x) for x in indices])

    def __setitem__(self, dims: _Index | Sequence[_Index] | None, value: Argument) -> None:
        owner = self.operand_def.owner
        if owner is None:
            raise ValueError("a TensorDef can be assigned only inside @linalg_structured_op")
        owner.comprehensions.append(Comprehension((self[dims], value)))

    # Or Python would iterate by calling __getitem__ for ever.
    __iter__ = None


class IndexAttrDef:
    """A list of integers, such as strides, that a call gives for the symbols `sizes`."""

    def __init__(self, *sizes: SymbolDef, default: Sequence[int]) -> None:
        if not all(isinstance(size, SymbolDef) for size in sizes):
            raise ValueError(f"IndexAttrDef: expected symbols such as S.SH, got {sizes}")
        if len(default) != len(sizes) or not all(isinstance(x, int) for x in default):
            raise ValueError(f"IndexAttrDef: default must be {len(sizes)} int(s), got {default}")
        self.operand_def = OperandDef(
            OperandKind.INDEX_ATTR, size_exprs=sizes, default_indices=default
        )


class FnAttrDef(_expressions.Function):
    """An attribute with which a call picks a function."""

    def __init__(self, default: _expressions.FixedFunction) -> None:
        if not isinstance(default, _expressions.FixedFunction) or default.kind is not self.kind:
            raise ValueError(
                f"{type(self).__name__}: {default!r} is no {self.kind.name.lower()} function"
            )
        self.operand_def = OperandDef(
            OperandKind[f"{self.kind.name}_FN_ATTR"], default_fn=default.fn_name
        )

    def _apply(self, *args: Argument, type_var: TypeVar | None = None) -> TensorFn:
        return TensorFn(self.kind, None, self.operand_def, type_var, args)

    def __repr__(self) -> str:
        return self.operand_def.name


class UnaryFnAttrDef(FnAttrDef, _expressions.Unary):
    """Picks a member of `UnaryFn`."""


class BinaryFnAttrDef(FnAttrDef, _expressions.Binary):
    """Picks a member of `BinaryFn`. Indexed with dimensions, it reduces over them."""

    def __getitem__(self, reduce_dims: DimDef | Iterable[DimDef]) -> ReduceFnUse:
        return ReduceFnUse(None, self, *as_dims(reduce_dims))


class TernaryFnAttrDef(FnAttrDef, _expressions.Ternary):
    """Picks a member of `TernaryFn`."""


class TypeFnAttrDef(FnAttrDef, _expressions.Conversion):
    """Picks a member of `TypeFn`."""


class Comprehension:
    """Assignments of `values` to the output elements `definitions`."""

    def __init__(self, *bindings: tuple[TensorUse, Argument]) -> None:
        self.definitions: list[TensorUse] = []
        self.values: list[TensorExpression] = []
        self._reduction_dims: set[tuple[DimDef, ...]] = set()
        for target, given in bindings:
            if not target.operand_def.is_output() or target.element_type is None:
                raise ValueError(f"'{target.tensor_name}' is assigned, but lacks output=True")
            value = _expressions.as_expression(given)
            if isinstance(value, TensorReduceFn):
                self._reduction_dims.add(value.reduce_use.reduce_dims)
                value = value.reduce_use.function(target, *value.args)
            self.definitions.append(target)
            self.values.append(value.with_default_type(target.element_type))

    @property
    def all_reduction_dims(self) -> set[tuple[DimDef, ...]]:
        """The loops of each reduction."""
        return self._reduction_dims

    def extend(self, other: Comprehension) -> None:
        self.definitions += other.definitions
        self.values += other.values
        self._reduction_dims |= other._reduction_dims

    def __repr__(self) -> str:
        return "; ".join(f"{a} = {b}" for a, b in zip(self.definitions, self.values, strict=True))


@dataclass(frozen=True)
class OpInterfaceDef:
    """An interface that the generated C++ op implements."""

    cpp_name: str


@dataclass(frozen=True)
class OpDefinitionDef:
    """A hook that the generated C++ op declares."""

    def_name: str


ContractionOpInterface = OpInterfaceDef("LinalgContractionOpInterface")
ConvolutionOpInterface = OpInterfaceDef("LinalgConvolutionOpInterface")
FillOpInterface = OpInterfaceDef("LinalgFillOpInterface")
Canonicalizer = OpDefinitionDef("hasCanonicalizer")


class OpMetadataDef(YAMLObject):
    yaml_tag = "!LinalgOpMetadata"

    def __init__(self, name: str, cpp_class_name: str | None, doc: str | None) -> None:
        self.name = name
        self.cpp_class_name = cpp_class_name or name
        self.doc = doc and inspect.cleandoc(doc)
        self.implements: list[OpInterfaceDef] = []
        self.defines: list[OpDefinitionDef] = []

    def to_yaml_custom_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "name": self.name,
            "cpp_class_name": self.cpp_class_name,
            "doc": self.doc,
        }
        if self.implements:
            fields["implements"] = [interface.cpp_name for interface in self.implements]
        if self.defines:
            fields["defines"] = [definition.def_name for definition in self.defines]
        return fields


class LinalgOpDef:
    """Everything that running a definition recorded."""

    def __init__(
        self, name: str, cpp_class_name: str | None = None, doc: str | None = None
    ) -> None:
        self.metadata = OpMetadataDef(name, cpp_class_name, doc)
        self.registered_operands: dict[str, OperandDef] = {}
        self.domain: list[DimDef] = []
        self.comprehensions: list[Comprehension] = []

    def add_operand(self, name: str, operand: OperandDef) -> None:
        if name in self.registered_operands:
            raise ValueError(f"{self.metadata.name}: there are two operands named '{name}'")
        if operand.is_attribute() and name in ("outs", "emit_generic", "loc", "ip"):
            raise ValueError(f"{self.metadata.name}: an attribute cannot be named '{name}'")
        operand.attach(len(self.registered_operands), name, self)
        self.registered_operands[name] = operand

    def __repr__(self) -> str:
        lines = [f"LinalgOpDef({self.metadata.name} -> {self.metadata.cpp_class_name})"]
        lines += [f"{name}: {operand}" for name, operand in self.registered_operands.items()]
        return "\n  ".join([*lines, *map(repr, self.comprehensions)])
