"""A Python pass between native ones, over many functions in a multithreaded context.

It records on each function how many arithmetic ops are left once MLIR has simplified it.
"""

from collections import Counter

from mlir import ir
from mlir.passmanager import ExternalPass, PassManager

FUNCTIONS = 1000

# Adding zero folds away, so the functions with an offset of 0 come out cheaper.
FUNCTION = """
func.func @f{index}(%x: i32) -> i32 {{
  %offset = arith.constant {offset} : i32
  %a = arith.addi %x, %offset : i32
  %b = arith.addi %x, %offset : i32
  %product = arith.muli %a, %b : i32
  return %product : i32
}}
"""


def record_cost(function: ir.Operation, pass_: ExternalPass) -> None:
    if not function.regions[0].blocks:
        function.location.emit_error("a declaration has no cost")
        pass_.signal_pass_failure()
        return
    cost = sum(
        op.name.startswith("arith.") and op.name != "arith.constant"
        for block in function.regions[0].blocks
        for op in block.operations
    )
    i64 = ir.IntegerType.get_signless(64)
    function.attributes["example.cost"] = ir.IntegerAttr.get(i64, cost)


def main() -> None:
    with ir.Context() as context:
        context.enable_multithreading(True)
        module = ir.Module.parse(
            "".join(FUNCTION.format(index=i, offset=i % 4) for i in range(FUNCTIONS))
        )

        passes = PassManager("builtin.module")
        passes.add("func.func(canonicalize,cse)")
        passes.add(record_cost, op_name="func.func")
        passes.add("symbol-dce")
        passes.run(module)

        costs = Counter(
            ir.IntegerAttr(function.attributes["example.cost"]).value
            for function in module.body.operations
        )
        for cost, count in sorted(costs.items()):
            print(f"{count} functions cost {cost}")


if __name__ == "__main__":
    main()
