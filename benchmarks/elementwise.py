"""Times mlir.jit's functions on f32 beside NumPy's on one thread, and measures their errors.

python benchmarks/elementwise.py [--stride N] [--write] [FUNCTION ...]
"""

import argparse
import math
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from manual import DOCS, rewrite

import mlir.jit
from jit import best_seconds
from mlir import ir

# Small enough for the cache, where neither side waits for memory.
TIMED_ELEMENTS = 1 << 14
CHUNK = 1 << 16
FLOATS, INTEGERS = "tensor<?xf32>", "tensor<?xi32>"


class Case(NamedTuple):
    name: str
    # Computes in the dtype of its arguments, so that on f64 it is the reference.
    peer: Callable[..., Any]
    timed_on: tuple[float, float] = (-4, 4)
    second: str | None = None
    op: str | None = None

    def compile(self) -> mlir.jit.Function:
        second = f", %y: {self.second}" if self.second else ""
        op = self.op or f"%r = math.{self.name} %x{', %y' if second else ''} : {FLOATS}"
        text = f"func.func @f(%x: {FLOATS}{second}) -> {FLOATS} {{ {op}\nreturn %r : {FLOATS} }}"
        with ir.Context():
            return mlir.jit.compile(ir.Module.parse(text)).f


def error_function(name: str) -> Callable[..., Any]:
    """NumPy has none."""
    try:
        from scipy import special
    except ImportError:
        return lambda x: np.fromiter(map(getattr(math, name), x.tolist()), x.dtype, len(x))
    function: Callable[..., Any] = getattr(special, name)
    return function


def constant_power(exponent: int) -> Case:
    op = f"""%c0 = arith.constant 0 : index
    %n = tensor.dim %x, %c0 : {FLOATS}
    %empty = tensor.empty(%n) : {FLOATS}
    %r = linalg.map ins(%x : {FLOATS}) outs(%empty : {FLOATS}) (%a: f32, %unused: f32) {{
      %exponent = arith.constant {exponent}.0 : f32
      %power = math.powf %a, %exponent : f32
      linalg.yield %power : f32
    }}"""
    return Case(f"powf(x, {exponent})", lambda x: x**exponent, op=op)


def cases() -> Iterator[Case]:
    positive, unit = (0.01, 100), (-0.99, 0.99)
    for name in ("exp", "exp2", "expm1"):
        yield Case(name, getattr(np, name))
    for name in ("log", "log2", "log10", "log1p"):
        yield Case(name, getattr(np, name), positive)
    for name in ("sin", "cos", "tan"):
        yield Case(name, getattr(np, name))
    yield Case("asin", np.arcsin, unit)
    yield Case("acos", np.arccos, unit)
    yield Case("atan", np.arctan)
    yield Case("atan2", np.arctan2, second=FLOATS)
    for name in ("sinh", "cosh", "tanh"):
        yield Case(name, getattr(np, name))
    yield Case("asinh", np.arcsinh)
    yield Case("acosh", np.arccosh, (1, 100))
    yield Case("atanh", np.arctanh, unit)
    for name in ("erf", "erfc"):
        yield Case(name, error_function(name))
    yield Case("sqrt", np.sqrt, positive)
    yield Case("rsqrt", lambda x: 1 / np.sqrt(x), positive)
    yield Case("cbrt", np.cbrt)
    yield Case("powf", np.power, (0.01, 10), FLOATS)
    yield constant_power(2)
    yield constant_power(3)
    yield Case(
        "fpowi",
        lambda x, n: np.power(x, n, dtype=x.dtype),
        second=INTEGERS,
        op=f"%r = math.fpowi %x, %y : {FLOATS}, {INTEGERS}",
    )
    yield Case("remf", np.fmod, second=FLOATS, op=f"%r = arith.remf %x, %y : {FLOATS}")
    yield Case("floor", np.floor)
    yield Case("roundeven", np.rint)


def partners(case: Case, x: Any, rng: np.random.Generator) -> Any:
    """Second arguments, most of them such that the result is neither 0 nor infinite."""
    if case.name in ("powf", "fpowi"):
        y = rng.uniform(-152, 130, len(x)) / np.log2(abs(x))
        if case.second == INTEGERS:
            return y.astype(np.int32)
        return np.where(x < 0, np.rint(y), y).astype(np.float32)
    return (x * rng.standard_normal(len(x)) * 2 ** rng.normal(0, 10, len(x))).astype(np.float32)


def units_off(got: Any, exact: Any) -> float:
    """The greatest error in units in the last place, with infinity as the number after the last."""
    if not np.array_equal(np.isnan(got), np.isnan(exact)):
        return math.inf
    got, exact = (np.clip(a.astype(np.float64), -(2.0**128), 2.0**128) for a in (got, exact))
    exponents = np.frexp(np.clip(abs(exact), 2.0**-126, 2.0**127))[1]
    return float(np.fmax.reduce(np.ldexp(abs(got - exact), 24 - exponents), initial=0))


def measure_error(case: Case, function: mlir.jit.Function, stride: int) -> float:
    rng, worst = np.random.default_rng(0), 0.0
    for start in range(0, 1 << 32, stride * CHUNK):
        patterns = np.arange(start, min(start + stride * CHUNK, 1 << 32), stride)
        x = patterns.astype(np.uint32).view(np.float32)
        arguments = [x, partners(case, x, rng)] if case.second else [x]
        exact = case.peer(*(a.astype(np.float64) for a in arguments))
        worst = max(worst, units_off(function(*arguments), exact))
    return worst


def measure_times(case: Case, function: mlir.jit.Function) -> list[float]:
    rng = np.random.default_rng(0)
    dtypes = [np.float32, np.int32 if case.second == INTEGERS else np.float32]
    arrays = [rng.uniform(*case.timed_on, TIMED_ELEMENTS).astype(dtype) for dtype in dtypes]
    times = best_seconds([case.peer, function], arrays if case.second else arrays[:1])
    return [seconds / TIMED_ELEMENTS * 1e9 for seconds in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("functions", nargs="*", help="all by default")
    parser.add_argument("--stride", type=int, default=127, help="tries every Nth bit pattern")
    parser.add_argument("--write", action="store_true", help="puts the table into the manual")
    options = parser.parse_args()
    if unknown := set(options.functions) - {case.name for case in cases()}:
        parser.error(f"no such function: {', '.join(sorted(unknown))}")
    # mlir.jit uses the cores that the process may use.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    np.seterr(all="ignore")

    lines = ["| Function | Error (ulp) | Keel (ns) | NumPy (ns) | Speed against NumPy |"]
    lines.append("|---|--:|--:|--:|--:|")
    print(*lines, sep="\n")
    wrong = []
    for case in cases():
        if options.functions and case.name not in options.functions:
            continue
        function = case.compile()
        theirs, ours = measure_times(case, function)
        error = np.ceil(measure_error(case, function, options.stride) * 10) / 10
        lines.append(
            f"| `{case.name}` | {error:.1f} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}x |"
        )
        print(lines[-1], flush=True)
        if error > 4:
            wrong.append(case.name)
    if wrong:
        sys.exit("More than 4 units off: " + ", ".join(wrong))
    if options.write:
        rewrite(DOCS / "jit.md", {"elementwise": "\n" + "\n".join(lines) + "\n"})


if __name__ == "__main__":
    main()
