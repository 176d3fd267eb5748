"""What the parameters of a definition declare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Protocol

from .affine import AffineExprDef, DimDef
from .types import TypeVar


class Owner(Protocol):
    """The definition that an operand belongs to."""

    metadata: Any
    comprehensions: list[Any]


class OperandKind(Enum):
    INPUT_TENSOR = 0
    SCALAR = 1
    OUTPUT_TENSOR = 2
    INDEX_ATTR = 3
    UNARY_FN_ATTR = 4
    BINARY_FN_ATTR = 5
    TERNARY_FN_ATTR = 6
    TYPE_FN_ATTR = 7


@dataclass(eq=False)
class OperandDef:
    """What a parameter of a definition declares."""

    kind: OperandKind
    type_var: TypeVar | None = None
    size_exprs: Sequence[AffineExprDef] | None = None
    index_dims: Sequence[DimDef] | None = None
    default_indices: Sequence[int] | None = None
    default_fn: str | None = None

    def __post_init__(self) -> None:
        if not self.is_attribute() and not isinstance(self.type_var, TypeVar):
            raise TypeError(f"an operand takes a type variable first, got {self.type_var!r}")
        self.name = ""
        self.registered_index = -1
        self.owner: Owner | None = None

    def attach(self, index: int, name: str, owner: Owner) -> None:
        if self.owner:
            raise ValueError(f"'{name}' is already '{self.name}' of {self.owner.metadata.name}")
        self.registered_index, self.name, self.owner = index, name, owner

    def is_input(self) -> bool:
        return self.kind in (OperandKind.INPUT_TENSOR, OperandKind.SCALAR)

    def is_output(self) -> bool:
        return self.kind is OperandKind.OUTPUT_TENSOR

    def is_tensor(self) -> bool:
        return self.kind in (OperandKind.INPUT_TENSOR, OperandKind.OUTPUT_TENSOR)

    def is_attribute(self) -> bool:
        return not self.is_input() and not self.is_output()
