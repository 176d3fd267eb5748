"""The body of an op as the YAML holds it: trees over operand names, with no indexing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from .types import TypeVar
from .yaml_helper import YAMLObject

__all__ = [
    "FunctionKind",
    "ScalarArg",
    "ScalarAssign",
    "ScalarConst",
    "ScalarExpression",
    "ScalarFn",
    "ScalarIndex",
]


class FunctionKind(Enum):
    UNARY = 0
    BINARY = 1
    TERNARY = 2
    TYPE = 3


@dataclass
class ScalarFn:
    """A call of the function `fn_name`, or of the one that the attribute `attr_name` picks."""

    kind: FunctionKind
    fn_name: str | None
    attr_name: str | None
    type_var: TypeVar | None
    operands: Sequence[ScalarExpression]

    def expr(self) -> ScalarExpression:
        return ScalarExpression(scalar_fn=self)


@dataclass
class ScalarArg:
    arg: str

    def expr(self) -> ScalarExpression:
        return ScalarExpression(scalar_arg=self)


@dataclass
class ScalarConst:
    """A constant, as the text of an attribute."""

    value: str

    def expr(self) -> ScalarExpression:
        return ScalarExpression(scalar_const=self)


@dataclass
class ScalarIndex:
    dim: int

    def expr(self) -> ScalarExpression:
        return ScalarExpression(scalar_index=self)


@dataclass
class ScalarExpression(YAMLObject):
    """Exactly one of the four kinds of node."""

    yaml_tag = "!ScalarExpression"

    scalar_fn: ScalarFn | None = None
    scalar_arg: ScalarArg | None = None
    scalar_const: ScalarConst | None = None
    scalar_index: ScalarIndex | None = None

    def to_yaml_custom_dict(self) -> dict[str, Any]:
        if self.scalar_arg:
            return {"scalar_arg": self.scalar_arg.arg}
        if self.scalar_const:
            return {"scalar_const": self.scalar_const.value}
        if self.scalar_index:
            return {"scalar_index": self.scalar_index.dim}
        if not (call := self.scalar_fn):
            raise ValueError("the ScalarExpression is empty")
        fields = {
            "kind": call.kind.name.lower(),
            "fn_name": call.fn_name,
            "attr_name": call.attr_name,
            "type_var": call.type_var and call.type_var.name,
            "operands": list(call.operands),
        }
        return {"scalar_fn": {key: value for key, value in fields.items() if value}}


@dataclass
class ScalarAssign(YAMLObject):
    yaml_tag = "!ScalarAssign"

    arg: str
    value: ScalarExpression

    def to_yaml_custom_dict(self) -> dict[str, Any]:
        return {"arg": self.arg, "value": self.value}
