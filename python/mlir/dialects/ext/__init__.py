"""Dialects of your own, from Python classes or from a .td file. See docs/own-dialects.md."""

from mlir._mlir_libs._mlir.define import Parser, Printer

from mlir.ir import Block as Successor
from mlir.ir import OpResult as Result
from mlir.ir import Region
from mlir.ir import Value as Operand

from ._dialect import Dialect
from ._errors import DialectAlreadyLoadedError, MissingPredicatesError, UnknownTraitWarning
from ._fields import attribute, infer_result, operand, result
from ._operation import Operation
from ._parametric import Attribute, Type
from ._tablegen import load_generated, load_td
from ._traits import (
    AllTypesMatch,
    AlwaysSpeculatable,
    BranchLike,
    CallableLike,
    CallLike,
    CastLike,
    Commutative,
    ConstantLike,
    Elementwise,
    FunctionLike,
    GraphRegions,
    HasParent,
    Idempotent,
    Involution,
    LoopLike,
    NoMemoryEffect,
    Pure,
    RecursivelySpeculatable,
    ReturnLike,
    SameOperandsAndResultElementType,
    SameOperandsAndResultShape,
    SameOperandsAndResultType,
    SameTypeOperands,
    SingleBlock,
    SingleBlockImplicitTerminator,
    Symbol,
    SymbolTable,
)

__all__ = [
    "AllTypesMatch",
    "AlwaysSpeculatable",
    "Attribute",
    "BranchLike",
    "CallLike",
    "CallableLike",
    "CastLike",
    "Commutative",
    "ConstantLike",
    "Dialect",
    "DialectAlreadyLoadedError",
    "Elementwise",
    "FunctionLike",
    "GraphRegions",
    "HasParent",
    "Idempotent",
    "Involution",
    "LoopLike",
    "MissingPredicatesError",
    "NoMemoryEffect",
    "Operand",
    "Operation",
    "Parser",
    "Printer",
    "Pure",
    "RecursivelySpeculatable",
    "Region",
    "Result",
    "ReturnLike",
    "SameOperandsAndResultElementType",
    "SameOperandsAndResultShape",
    "SameOperandsAndResultType",
    "SameTypeOperands",
    "SingleBlock",
    "SingleBlockImplicitTerminator",
    "Successor",
    "Symbol",
    "SymbolTable",
    "Type",
    "UnknownTraitWarning",
    "attribute",
    "infer_result",
    "load_generated",
    "load_td",
    "operand",
    "result",
]
