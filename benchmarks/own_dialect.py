"""Times ops of a dialect that is defined at run time: ``own_dialect.py ORIGIN``, in ns an op.

ORIGIN is `builtin`, `classes` or `tablegen` for Keel, `torch_mlir` for upstream's ext, or `xdsl`.
"""

import gc
import importlib
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

SIZE, RUNS = 20_000, 9
FORMAT = "$lhs `,` $rhs attr-dict `:` type($out)"
TABLEGEN = f"""
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
def Own : Dialect {{ let name = "own"; }}
def AddOp : Op<Own, "addi", [SameOperandsAndResultType]> {{
  let arguments = (ins SignlessIntegerLike:$lhs, SignlessIntegerLike:$rhs);
  let results = (outs SignlessIntegerLike:$out);
  let assemblyFormat = "{FORMAT}";
}}
def ConstOp : Op<Own, "constant", [AllTypesMatch<["value", "out"]>]> {{
  let arguments = (ins I32Attr:$value);
  let results = (outs I32:$out);
}}
"""


def least(prepare: Callable[[], Callable[[], object]]) -> float:
    """The least CPU time of what `prepare` returns."""
    times = []
    for _ in range(RUNS):
        run = prepare()
        gc.collect()
        start = time.process_time()
        kept = run()
        times.append(time.process_time() - start)
        del kept
    return min(times) / SIZE * 1e9


def load_classes(ir: Any, ext: Any, **syntax: str) -> tuple[Any, Any]:
    integer = TypeVar("integer", bound=ir.IntegerType)

    class Own(ext.Dialect, name="own"):  # type: ignore[misc, call-arg]
        pass

    class Add(Own.Operation, name="addi", **syntax):  # type: ignore[misc, call-arg, name-defined]
        lhs: ext.Operand[integer]
        rhs: ext.Operand[integer]
        out: ext.Result[integer]

    class Const(Own.Operation, name="constant"):  # type: ignore[misc, call-arg, name-defined]
        value: ir.IntegerAttr
        out: ext.Result[ir.IntegerType[32]] = ext.infer_result()

    Own.load()
    return Add, Const


def measure_mlir(origin: str) -> dict[str, float]:
    package = origin if origin == "torch_mlir" else "mlir"
    ir, arith, ext = (
        importlib.import_module(f"{package}.{name}")
        for name in ("ir", "dialects.arith", "dialects.ext")
    )
    with ir.Context(), ir.Location.unknown():
        i32 = ir.IntegerType.get_signless(32)
        extra: list[object] = []
        if origin == "builtin":
            add, const = (
                arith.AddIOp,
                importlib.import_module("mlir.dialects._arith_ops_gen").ConstantOp,
            )
        elif origin == "tablegen":
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "Own.td").write_text(TABLEGEN)
                own = ext.load_td(Path(folder, "Own.td"))
            add, const = own.AddOp, own.ConstOp
        else:
            add, const = load_classes(
                ir, ext, **({"assembly_format": FORMAT} if package == "mlir" else {})
            )
            extra = [i32]
        values = [ir.IntegerAttr.get(i32, i % 256) for i in range(SIZE)]

        def build_adds() -> Any:
            module = ir.Module.create()
            with ir.InsertionPoint(module.body):
                x = y = arith.ConstantOp(i32, 1).result
                for _ in range(SIZE):
                    y = add(x, y, *extra)
            return module

        def build_constants() -> Any:
            module = ir.Module.create()
            with ir.InsertionPoint(module.body):
                for value in values:
                    const(value)
            return module

        text = str(build_adds())
        return {
            "build": least(lambda: build_adds),
            "build_with_attribute": least(lambda: build_constants),
            "verify": least(lambda: build_adds().operation.verify),
            "parse": least(lambda: lambda: ir.Module.parse(text)),
        }


def measure_xdsl() -> dict[str, float]:
    from xdsl import irdl
    from xdsl.builder import ImplicitBuilder
    from xdsl.dialects.builtin import IntegerAttr, IntegerType, i32
    from xdsl.ir import Block

    @irdl.irdl_op_definition
    class Add(irdl.IRDLOperation):  # type: ignore[misc]
        name = "own.addi"
        lhs = irdl.operand_def(IntegerType)
        rhs = irdl.operand_def(IntegerType)
        out = irdl.result_def(IntegerType)

    @irdl.irdl_op_definition
    class Const(irdl.IRDLOperation):  # type: ignore[misc]
        name = "own.constant"
        value = irdl.prop_def(IntegerAttr)
        out = irdl.result_def(i32)

    values = [IntegerAttr(i % 256, i32) for i in range(SIZE)]

    def build_adds() -> Any:
        block = Block(arg_types=[i32])
        x = y = block.args[0]
        with ImplicitBuilder(block):
            for _ in range(SIZE):
                y = Add(operands=[x, y], result_types=[i32])
        return block

    def build_constants() -> Any:
        block = Block()
        with ImplicitBuilder(block):
            for value in values:
                Const(properties={"value": value}, result_types=[i32])
        return block

    return {
        "build": least(lambda: build_adds),
        "build_with_attribute": least(lambda: build_constants),
    }


if __name__ == "__main__":
    print(json.dumps(measure_xdsl() if sys.argv[1] == "xdsl" else measure_mlir(sys.argv[1])))
