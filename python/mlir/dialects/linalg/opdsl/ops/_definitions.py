"""MLIR's named ops in OpDSL, for `op_def` and the YAML dump. Building an op never reads these.

They follow from the ops' names, and the tests hold each to the maps and the body that MLIR gives.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .. import lang
from ..lang import F64, I32, TV, BinaryFn, ReduceFn, TensorDef, TypeFn, U, const, index
from ..lang.affine import AffineExprDef, DimDef, SymbolDef

_cast = TypeFn.cast_signed

# The inputs, the output and the order of the loops.
_PRODUCTS = {
    "dot": ("A m", "B m", "C", "m"),
    "matvec": ("A m n", "y n", "x m", "m n"),
    "vecmat": ("y m", "A m n", "x n", "n m"),
    "batch_matvec": ("A b m k", "B b k", "C b m", "b m k"),
    "batch_vecmat": ("A b k", "B b k n", "C b n", "b n k"),
    "quantized_matmul": ("A m k", "B k n", "C m n", "m n k"),
    "quantized_batch_matmul": ("A b m k", "B b k n", "C b m n", "b m n k"),
    "mmt4d": ("lhs m k m0 k0", "rhs n k n0 k0", "accum m n m0 n0", "m n k m0 n0 k0"),
    "batch_mmt4d": (
        "lhs b m k m0 k0",
        "rhs b n k n0 k0",
        "accum b m n m0 n0",
        "b m n k m0 n0 k0",
    ),
}


def _declare(name: str, parameter: Any) -> Any:
    lang.current_op_def().add_operand(name, parameter.operand_def)
    return parameter


def _dims(names: Iterable[str]) -> list[DimDef]:
    return [DimDef(name) for name in names]


def _size_of(expr: Any) -> AffineExprDef:
    """`expr` with each loop replaced by the symbol for its size."""
    if isinstance(expr, DimDef):
        return SymbolDef(expr.name.upper())
    if isinstance(expr, SymbolDef):
        return expr
    return lang.affine.AffineBinaryExprDef(expr.symbol, _size_of(expr.lhs), _size_of(expr.rhs))


def _element(name: str, type_var: Any, indices: Sequence[AffineExprDef], **options: Any) -> Any:
    """Declares a tensor, and returns its element at `indices`."""
    return _declare(name, TensorDef(type_var, *map(_size_of, indices), **options))[indices]


def _assign(target: Any, value: Any) -> None:
    lang.current_op_def().comprehensions.append(lang.Comprehension((target, value)))


def _sum_of_products(
    factors: dict[str, Any], is_quantized: bool, output: Callable[[], Any]
) -> None:
    terms: list[Any] = [_cast(U, factor) for factor in factors.values()]
    if is_quantized:
        zeros = [_declare(f"{name}Zp", lang.ScalarDef(I32)) for name in factors]
        terms = [term - _cast(U, zero) for term, zero in zip(terms, zeros, strict=True)]
    target = output()
    total = target
    total += terms[0] * terms[1]
    _assign(target, total)


def _define_product(name: str) -> None:
    lhs, rhs, out, loops = (part.split() for part in _PRODUCTS[name])
    is_quantized = name.startswith("quantized")
    if not is_quantized:
        lang.implements(lang.ContractionOpInterface)
    lang.domain(*_dims(loops))
    factors = {
        operand[0]: _element(operand[0], type_var, _dims(operand[1:]))
        for operand, type_var in ((lhs, TV.T1), (rhs, TV.T2))
    }
    _sum_of_products(
        factors, is_quantized, lambda: _element(out[0], U, _dims(out[1:]), output=True)
    )


class _Window:
    """Reads a layout such as "nhwc", in which a window slides along d, h and w."""

    def __init__(self, layout: str, has_steps: bool = True, **renamed: str) -> None:
        lang.implements(lang.ConvolutionOpInterface)
        self.axes = [letter for letter in layout if letter in "dhw"]
        self.has_steps = has_steps
        self.renamed = renamed

    def loops(self, layout: Iterable[str], prefix: str) -> list[DimDef]:
        """`prefix` is "o" for the window's position, and "k" for a position in the window."""
        return _dims(prefix + x if x in self.axes else self.renamed.get(x, x) for x in layout)

    def image(self, layout: str) -> Any:
        def position(x: str, outer: DimDef, inner: DimDef) -> AffineExprDef:
            if x not in self.axes:
                return outer
            if not self.has_steps:
                return outer + inner
            return outer * SymbolDef(f"S{x.upper()}") + inner * SymbolDef(f"D{x.upper()}")

        indices = map(position, layout, self.loops(layout, "o"), self.loops(layout, "k"))
        return _element("I", TV.T1, list(indices))

    def output(self, layout: str) -> Any:
        element = _element("O", U, self.loops(layout, "o"), output=True)
        for name in ("strides", "dilations") if self.has_steps else ():
            symbols = [SymbolDef((name[0] + x).upper()) for x in self.axes]
            _declare(name, lang.IndexAttrDef(*symbols, default=[1] * len(symbols)))
        return element


def _define_convolution(name: str) -> None:
    dimensions, *layouts = name.removesuffix("_q").partition("conv_")[2].split("_")
    image, kernel = layouts or ["dhw"[-int(dimensions[0]) :]] * 2
    if name.startswith("depthwise"):
        window = _Window(image, c="ic", m="cm")
        multiplier = "m" if "m" in kernel else ""
        output = image + multiplier
        early, late = (multiplier, "c") if dimensions == "3d" else ("c" + multiplier, "")
        parallel, reduced = ["n", *window.axes, *early], [*window.axes, *late]
    else:
        window = _Window(image, bool(layouts), f="fg" if "g" in image else "f")
        output = image.replace("c", "f")
        parallel, reduced = list(output), [x for x in image if x not in "ng"]
    lang.domain(*window.loops(parallel, "o"), *window.loops(reduced, "k"))
    factors = {"I": window.image(image), "K": _element("K", TV.T2, window.loops(kernel, "k"))}
    _sum_of_products(factors, name.endswith("_q"), lambda: window.output(output))


def _define_pooling(name: str) -> None:
    _, layout, function, *unsigned = name.split("_")
    window = _Window(layout)
    inner = window.loops(window.axes, "k")
    lang.domain(*window.loops(layout, "o"), *inner)
    element = (TypeFn.cast_unsigned if unsigned else _cast)(U, window.image(layout))
    _element("K", TV.T2, inner, index_dims=inner)
    function = "add" if function == "sum" else f"{function}_{'un' if unsigned else ''}signed"
    _assign(window.output(layout), getattr(ReduceFn, function)[inner](element))


def _define_elementwise(name: str) -> None:
    function = f"{name}_signed" if name in ("max", "min") else name
    if name == "select":
        family, inputs = lang.TernaryFn, {"cond": U, "lhs": TV.T1, "rhs": TV.T1}
    elif hasattr(BinaryFn, function):
        family, inputs = BinaryFn, {"lhs": TV.T1, "rhs": TV.T1}  # type: ignore[assignment]
    else:
        family, inputs = lang.UnaryFn, {"I": TV.T1}  # type: ignore[assignment]
    elements = [_element(operand, type_var, ()) for operand, type_var in inputs.items()]
    _assign(_element("O", TV.T1, (), output=True), getattr(family, function)(*elements))


def _define_copy(name: str) -> None:
    lang.defines(lang.Canonicalizer)
    source, target = _element("I", TV.T1, ()), _element("O", U, (), output=True)
    _assign(target, _declare("cast", lang.TypeFnAttrDef(default=_cast))(U, source))


def _define_fill(name: str) -> None:
    lang.implements(lang.FillOpInterface)
    lang.defines(lang.Canonicalizer)
    value = _declare("value", lang.ScalarDef(TV.T))
    _assign(_element("O", TV.T, (), output=True), value)


def _define_random_fill(name: str) -> None:
    """A step of C's linear congruential generator for each index, scaled to the range."""
    low, high = (_declare(bound, lang.ScalarDef(F64)) for bound in ("min", "max"))
    state = _declare("seed", lang.ScalarDef(I32))
    loops = _dims("mn")
    lang.domain(*loops)
    for loop in loops:
        state = (_cast(I32, index(loop)) + state) * _cast(I32, const(1103515245))
        state += _cast(I32, const(12345))
    scale = (high - low) * const(2.3283064e-10)
    value = (_cast(F64, const(2**31 - 1)) + _cast(F64, state)) * scale + low
    _assign(_element("O", TV.T, loops, output=True), _cast(TV.T, value))


def _definer_of(name: str) -> Callable[[str], None]:
    if name in _PRODUCTS:
        return _define_product
    if "conv_" in name:
        return _define_convolution
    if name.startswith("pooling"):
        return _define_pooling
    single = {"copy": _define_copy, "fill": _define_fill, "fill_rng_2d": _define_random_fill}
    return single.get(name, _define_elementwise)


@functools.cache
def definition_of(name: str, class_name: str, doc: str | None) -> lang.LinalgOpDef:
    with lang.bind_op_def(lang.LinalgOpDef(name, class_name, doc)) as op_def:
        _definer_of(name)(name)
    return op_def
