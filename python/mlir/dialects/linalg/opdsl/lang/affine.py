"""Index expressions over named dimensions (`D.m`) and symbols (`S.M`). They need no context."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import ClassVar

from ..... import ir
from ._names import Named

__all__ = ["AffineBuildState", "AffineExprDef", "D", "DimDef", "S", "SymbolDef"]


class AffineBuildState:
    """Numbers dimensions and symbols as they are met. States with one `global_state` agree."""

    def __init__(
        self,
        *,
        global_state: AffineBuildState | None = None,
        allow_new_symbols: bool = True,
        allow_new_dims: bool = True,
    ) -> None:
        self.all_symbols: dict[str, int] = global_state.all_symbols if global_state else {}
        self.all_dims: dict[str, int] = global_state.all_dims if global_state else {}
        self.local_symbols: dict[str, int] = {}
        self.local_dims: dict[str, int] = {}
        self.allow_new_symbols = allow_new_symbols
        self.allow_new_dims = allow_new_dims
        # Symbols that are built as constants.
        self.symbol_values: dict[str, int] = {}

    def get_dim(self, dimname: str) -> int:
        self.local_dims[dimname] = _position(self.all_dims, dimname, self.allow_new_dims)
        return self.local_dims[dimname]

    def get_symbol(self, symname: str) -> int:
        self.local_symbols[symname] = _position(self.all_symbols, symname, self.allow_new_symbols)
        return self.local_symbols[symname]

    @property
    def local_dim_count(self) -> int:
        return len(self.local_dims)

    @property
    def local_symbol_count(self) -> int:
        return len(self.local_symbols)

    @property
    def dim_count(self) -> int:
        return len(self.all_dims)

    @property
    def symbol_count(self) -> int:
        return len(self.all_symbols)

    def __repr__(self) -> str:
        return f"AffineBuildState(symbols={self.local_symbols}, dims={self.local_dims})"


def _position(known: dict[str, int], name: str, allow_new: bool) -> int:
    if not allow_new and name not in known:
        raise ValueError(f"'{name}' is not among the names allowed here: {list(known)}")
    return known.setdefault(name, len(known))


def _operator(
    symbol: str, reflected: bool = False
) -> Callable[[AffineExprDef, AffineExprDef | int], AffineExprDef]:
    def method(self: AffineExprDef, other: AffineExprDef | int) -> AffineExprDef:
        operands = self, AffineExprDef.coerce_from(other)
        return AffineBinaryExprDef(symbol, *(reversed(operands) if reflected else operands))

    return method


class AffineExprDef:
    """An affine expression. `//` rounds down and `/` rounds up."""

    def build(self, state: AffineBuildState | None = None) -> ir.AffineExpr:
        """Builds the expression in the current context."""
        return self._create(state or AffineBuildState())

    def _create(self, state: AffineBuildState) -> ir.AffineExpr:
        raise NotImplementedError

    def walk(self) -> Iterator[AffineExprDef]:
        """Yields this expression, then its parts from left to right."""
        yield self

    def visit_affine_exprs(self, callback: Callable[[AffineExprDef], object]) -> None:
        for expr in self.walk():
            callback(expr)

    @staticmethod
    def coerce_from(py_value: object) -> AffineExprDef:
        if isinstance(py_value, AffineExprDef):
            return py_value
        if isinstance(py_value, int):
            return AffineConstantExpr(py_value)
        raise TypeError(f"expected a dimension, a symbol or an int, got {py_value!r}")

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __mod__ = _operator("%")
    __floordiv__ = _operator("//")
    __truediv__ = _operator("/")


class AffineConstantExpr(AffineExprDef):
    def __init__(self, value: int) -> None:
        self.value = value

    def _create(self, state: AffineBuildState) -> ir.AffineExpr:
        return ir.AffineConstantExpr.get(self.value)

    def __repr__(self) -> str:
        return f"Const({self.value})"


class AffineBinaryExprDef(AffineExprDef):
    def __init__(self, symbol: str, lhs: AffineExprDef, rhs: AffineExprDef) -> None:
        self.symbol, self.lhs, self.rhs = symbol, lhs, rhs
        if symbol == "*" and dims_in(lhs) and dims_in(rhs):
            raise ValueError(f"{self} is not affine: it multiplies dimensions")
        if symbol in _DIVISIONS and dims_in(rhs):
            raise ValueError(f"{self} is not affine: it divides by a dimension")

    def _create(self, state: AffineBuildState) -> ir.AffineExpr:
        lhs, rhs = self.lhs._create(state), self.rhs._create(state)
        if self.symbol in _DIVISIONS and isinstance(rhs, ir.AffineConstantExpr) and rhs.value <= 0:
            raise ValueError(f"the divisor in {self} must be positive, got {rhs.value}")
        return _BUILDERS[self.symbol](lhs, rhs)

    def walk(self) -> Iterator[AffineExprDef]:
        yield self
        yield from self.lhs.walk()
        yield from self.rhs.walk()

    def __repr__(self) -> str:
        return f"({self.lhs} {self.symbol} {self.rhs})"


_DIVISIONS = ("%", "//", "/")
_BUILDERS: dict[str, Callable[[ir.AffineExpr, ir.AffineExpr], ir.AffineExpr]] = {
    "+": lambda lhs, rhs: lhs + rhs,
    "-": lambda lhs, rhs: lhs - rhs,
    "*": lambda lhs, rhs: lhs * rhs,
    "%": lambda lhs, rhs: lhs % rhs,
    "//": ir.AffineExpr.get_floor_div,
    "/": ir.AffineExpr.get_ceil_div,
}


class DimDef(AffineExprDef, Named):
    """A loop of the op."""

    ALL_DIMS: ClassVar[dict[str, DimDef]] = {}
    _instances = ALL_DIMS

    @property
    def dimname(self) -> str:
        return self.name

    def _create(self, state: AffineBuildState) -> ir.AffineExpr:
        return ir.AffineDimExpr.get(state.get_dim(self.name))

    def __repr__(self) -> str:
        return f"Dim({self.name})"


class SymbolDef(AffineExprDef, Named):
    """A size of an operand, or an element of an index attribute."""

    ALL_SYMBOLS: ClassVar[dict[str, SymbolDef]] = {}
    _instances = ALL_SYMBOLS

    @property
    def symname(self) -> str:
        return self.name

    def _create(self, state: AffineBuildState) -> ir.AffineExpr:
        if self.name in state.symbol_values:
            return ir.AffineConstantExpr.get(state.symbol_values[self.name])
        return ir.AffineSymbolExpr.get(state.get_symbol(self.name))

    def __repr__(self) -> str:
        return f"Symbol({self.name})"


def dims_in(*exprs: AffineExprDef) -> set[DimDef]:
    return {part for expr in exprs for part in expr.walk() if isinstance(part, DimDef)}


def symbols_in(*exprs: AffineExprDef) -> list[SymbolDef]:
    return [part for expr in exprs for part in expr.walk() if isinstance(part, SymbolDef)]


D = DimDef.create_expando()
S = SymbolDef.create_expando()
