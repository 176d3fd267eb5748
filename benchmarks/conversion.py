"""Times a dialect conversion with Python patterns: ``conversion.py [PACKAGE]``.

PACKAGE is `mlir`, or a build of upstream that has conversion, such as `torch_mlir`. The figures are
the least CPU time of a few runs, in ns an op.
"""

import importlib
import json
import sys
import time
from typing import Any

SIZES = (10_000, 100_000)
RUNS = 3

package = sys.argv[1] if sys.argv[1:] else "mlir"
ir, rewrite, arith = (
    importlib.import_module(f"{package}.{name}") for name in ("ir", "rewrite", "dialects.arith")
)


def chain(count: int) -> str:
    """One function whose ops each use the one before."""
    kinds = ("addf", "mulf")
    lines = [f"%v{i + 1} = arith.{kinds[i % 2]} %v{i}, %v0 : f32" for i in range(count)]
    return "\n".join(["func.func @f(%v0: f32) -> f32 {", *lines, f"return %v{count} : f32 }}"])


def replace_with(op_class: Any) -> Any:
    def pattern(op: Any, adaptor: Any, types: Any, rewriter: Any) -> None:
        with rewriter.ip:
            new = op_class(adaptor.lhs, adaptor.rhs, loc=op.location)
        rewriter.replace_op(op, new)

    return pattern


def same(type_: Any) -> Any:
    return type_


def widened(type_: Any) -> Any:
    return ir.F64Type.get() if isinstance(type_, ir.F32Type) else type_


def measure(count: int, convert_type: Any) -> float:
    module = ir.Module.parse(chain(count))
    types = rewrite.TypeConverter()
    types.add_conversion(convert_type)
    # Upstream keeps no reference to these.
    functions = {arith.AddFOp: replace_with(arith.SubFOp), arith.MulFOp: replace_with(arith.DivFOp)}
    patterns, target = rewrite.RewritePatternSet(), rewrite.ConversionTarget()
    for root, function in functions.items():
        patterns.add_conversion(root, function, types)
    target.add_legal_dialect("arith")
    target.add_illegal_op(*functions)
    config = rewrite.ConversionConfig()
    config.build_materializations = False
    frozen = patterns.freeze()

    start = time.process_time()
    rewrite.apply_partial_conversion(module.operation, target, frozen, config)
    seconds = time.process_time() - start

    text = str(module)
    assert module.operation.verify()
    assert text.count("arith.subf") + text.count("arith.divf") == count
    return seconds


if __name__ == "__main__":
    with ir.Context(), ir.Location.unknown():
        times = {
            f"{title}, {count:,} ops": min(measure(count, rule) for _ in range(RUNS)) / count * 1e9
            for title, rule in (("Same types", same), ("f32 to f64", widened))
            for count in SIZES
        }
    print(json.dumps(times))
