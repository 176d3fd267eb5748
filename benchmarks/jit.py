"""Times mlir.jit beside NumPy on one thread, and fails if a result is wrong or a goal is missed.

python benchmarks/jit.py [--write]
"""

import argparse
import os
import sys
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

# OpenBLAS reads these as it loads. It should choose its own kernels.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
from manual import DOCS, figures, rewrite

import mlir.jit
from mlir import ir
from mlir.dialects import arith, func, linalg, math, tensor

ROUNDS, ROUND_SECONDS = 15, 0.005
MAX_COMPILE_SECONDS, MAX_CALL_SECONDS = 0.5, 1e-6


class Case(NamedTuple):
    name: str
    shapes: Sequence[Sequence[int]]
    build: Callable[..., Any]
    reference: Callable[..., Any]
    # The least share of NumPy's speed that passes.
    goal: float = 0
    max_seconds: float = float("inf")
    dynamic: bool = False
    dtype: type[np.number[Any]] = np.float32


def zeros(*extents: tuple[ir.Value, int]) -> Any:
    """A tensor whose sizes are those of the given dimensions of other tensors."""
    sizes: list[int | ir.Value] = []
    for source, dimension in extents:
        shaped = ir.RankedTensorType(source.type)
        if shaped.is_dynamic_dim(dimension):
            sizes.append(tensor.dim(source, arith.constant(ir.IndexType.get(), dimension)))
        else:
            sizes.append(shaped.shape[dimension])
    is_real = isinstance(shaped.element_type, ir.FloatType)
    element = shaped.element_type if is_real else ir.IntegerType.get_signless(32)
    zero = arith.constant(element, 0.0 if is_real else 0)
    return linalg.fill(zero, outs=[tensor.empty(sizes, element)])


def matmul(a: ir.Value, b: ir.Value) -> Any:
    return linalg.matmul(a, b, outs=[zeros((a, 0), (b, 1))])


def layer(a: ir.Value, b: ir.Value, bias: ir.Value) -> Any:
    floor = zeros((a, 0), (b, 1))
    biases = linalg.broadcast(bias, outs=[floor], dimensions=[0])
    return arith.maximumf(arith.addf(matmul(a, b), biases), floor)


def chain(a: ir.Value, b: ir.Value, c: ir.Value) -> Any:
    return arith.maximumf(arith.mulf(arith.subf(arith.mulf(arith.addf(a, b), c), a), b), c)


def transpose(a: ir.Value) -> Any:
    return linalg.transpose(a, outs=[zeros((a, 1), (a, 0))], permutation=[1, 0]).result


def softmax(a: Any) -> Any:
    powers = np.exp(a - a.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


def cases() -> Iterator[Case]:
    def product(m: int, n: int, k: int, note: str = "", **options: Any) -> Case:
        return Case(f"matmul {m}x{n}x{k}{note}", [(m, k), (k, n)], matmul, np.matmul, **options)

    for side in (512, 1024):
        yield product(side, side, side, goal=0.75)
    for m, n, k in ((301, 257, 389), (700, 130, 450), (199, 611, 233)):
        yield product(m, n, k, goal=0.5)
        yield product(m, n, k, ", dynamic", goal=0.5, dynamic=True)
    yield product(512, 512, 512, ", f64", dtype=np.float64)
    yield Case(
        "matmul 512x512x512, i8 to i32",
        [(512, 512)] * 2,
        matmul,
        lambda a, b: a.astype(np.float32) @ b.astype(np.float32),
        dtype=np.int8,
    )
    yield product(64, 64, 64)
    yield product(1, 1024, 1024, ", dynamic", goal=0.5, dynamic=True)
    yield product(1024, 1, 1024, ", dynamic", goal=0.5, dynamic=True)
    yield Case(
        "matmul, bias and ReLU 1024x1024x256",
        [(1024, 256), (256, 1024), (1024,)],
        layer,
        lambda a, b, bias: np.maximum(a @ b + bias, 0),
    )
    yield Case(
        "batch matmul 16x128x128x128",
        [(16, 128, 128)] * 2,
        lambda a, b: linalg.batch_matmul(a, b, outs=[zeros((a, 0), (a, 1), (b, 2))]),
        np.matmul,
    )
    yield Case(
        "matvec 1024x1024",
        [(1024, 1024), (1024,)],
        lambda a, x: linalg.matvec(a, x, outs=[zeros((a, 0))]),
        np.matmul,
    )
    yield Case(
        "five elementwise ops, 4M",
        [(4 << 20,)] * 3,
        chain,
        lambda a, b, c: np.maximum(((a + b) * c - a) * b, c),
        goal=2,
    )
    yield Case("transpose 1000x777", [(1000, 777)], transpose, lambda a: a.T.copy(), goal=1)
    yield Case(
        "softmax 1024x1024",
        [(1024, 1024)],
        lambda a: linalg.softmax([a.type], a, a, 1),
        softmax,
        goal=2,
    )
    for name in ("exp", "tanh", "sin"):
        yield Case(f"{name}, 1M", [(1 << 20,)], getattr(math, name), getattr(np, name))
    yield Case(
        "a call with three arrays of 8",
        [(8,)] * 3,
        lambda a, b, c: arith.addf(arith.mulf(a, b), c),
        lambda a, b, c: a * b + c,
        max_seconds=MAX_CALL_SECONDS,
    )


def compile_case(case: Case, threads: int = 1) -> tuple[mlir.jit.Function, float]:
    dtype = np.dtype(case.dtype)
    with ir.Context(), ir.Location.unknown():
        element = ir.Type.parse(f"{dtype.kind}{8 * dtype.itemsize}")
        unknown = ir.ShapedType.get_dynamic_size()
        types = [
            ir.RankedTensorType.get([unknown] * len(shape) if case.dynamic else shape, element)
            for shape in case.shapes
        ]
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            func.func(*types, name="f")(lambda *arguments: case.build(*arguments))
        start = time.process_time()
        function = mlir.jit.compile(module, threads=threads).f
        return function, time.process_time() - start


def best_seconds(
    functions: Sequence[Callable[..., Any]],
    arrays: Sequence[Any],
    clock: Callable[[], float] = time.thread_time,
) -> list[float]:
    """The least time of a call to each function. They take turns, to share any noise."""
    timers = [
        timeit.Timer("f(*arrays)", timer=clock, globals={"f": f, "arrays": arrays})
        for f in functions
    ]
    calls = max(1, int(ROUND_SECONDS * 10 / timers[0].timeit(10)))
    rounds = [[timer.timeit(calls) / calls for timer in timers] for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def show(seconds: float) -> str:
    if seconds >= 1e-3:
        return f"{seconds * 1e3:.2f} ms"
    return f"{seconds * 1e6:.{0 if seconds >= 1e-4 else 2}f} µs"


def measure(case: Case, missed: list[str]) -> list[str]:
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(shape).astype(case.dtype) for shape in case.shapes]
    function, compiling = compile_case(case)
    np.testing.assert_allclose(function(*arrays), case.reference(*arrays), 1e-5, 1e-3)
    ours, theirs = best_seconds([function, case.reference], arrays)
    one, two = best_seconds([function, compile_case(case, threads=2)[0]], arrays, time.perf_counter)
    if theirs / ours < case.goal or ours > case.max_seconds or compiling > MAX_COMPILE_SECONDS:
        missed.append(case.name)
    ratios = (f"{ratio:.2f}x" for ratio in (theirs / ours, one / two))
    return [case.name, show(ours), show(theirs), *ratios, f"{compiling:.2f} s"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--write", action="store_true", help="puts the table into the manual")
    options = parser.parse_args()
    missed: list[str] = []
    table = figures(
        [
            "Workload",
            "Keel",
            "NumPy",
            "Speed against NumPy",
            "Gain from a second thread",
            "Compiling",
        ],
        (measure(case, missed) for case in cases()),
    )
    if options.write:
        rewrite(DOCS / "jit.md", {"speed": table})
    if missed:
        sys.exit("Goals missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
