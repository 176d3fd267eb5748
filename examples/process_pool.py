"""Optimizes and lowers modules in a pool of processes, then links the results and runs them.

Modules travel to the workers and back as pickles.
"""

import ctypes
import multiprocessing
import pickle

from mlir import ir
from mlir.dialects import arith, func
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager

EXPONENTS = range(2, 10)


def build_power(exponent: int) -> ir.Module:
    """A module with the function `power<exponent>`, and a private helper that all of them have."""
    module = ir.Module.create()
    i64 = ir.IntegerType.get_signless(64)
    with ir.InsertionPoint(module.body):
        multiply = func.FuncOp("multiply", ([i64, i64], [i64]), visibility="private")
        with ir.InsertionPoint(multiply.add_entry_block()):
            func.return_([arith.muli(*multiply.arguments)])

        power = func.FuncOp(f"power{exponent}", ([i64], [i64]))
        power.attributes["llvm.emit_c_interface"] = ir.UnitAttr.get()
        with ir.InsertionPoint(power.add_entry_block()):
            product = arith.constant(i64, 1)
            for _ in range(exponent):
                product = func.CallOp(multiply, [product, power.arguments[0]]).result
            func.return_([product])
    return module


def lower(module: ir.Module) -> ir.Module:
    """Runs in a worker, where the module has arrived in a context of its own."""
    passes = PassManager.parse("builtin.module(canonicalize,cse,convert-to-llvm)", module.context)
    passes.run(module.operation)
    return module


def main() -> None:
    with ir.Context():
        modules = [build_power(exponent) for exponent in EXPONENTS]
        with multiprocessing.get_context("spawn").Pool(2) as pool:
            lowered = pool.map(lower, modules)

        program = ir.Module.create()
        for module in lowered:
            # The pool's own thread has loaded the results, so they are in other contexts.
            program.merge(pickle.loads(pickle.dumps(module)))
        engine = ExecutionEngine(program)

    for exponent in EXPONENTS:
        base, result = ctypes.c_int64(3), ctypes.c_int64()
        engine.invoke(f"power{exponent}", ctypes.pointer(base), ctypes.pointer(result))
        print(f"3 ** {exponent} = {result.value}")


if __name__ == "__main__":
    main()
