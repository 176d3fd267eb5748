"""The workloads of workloads.py that xDSL can do too: ``xdsl_workloads.py SIZE``."""

import gc
import json
import sys
import time
from collections.abc import Callable
from typing import Any

from xdsl.builder import ImplicitBuilder
from xdsl.dialects import arith, builtin
from xdsl.ir import Block, Region

SIZE = int(sys.argv[1])


def build_values(n: int) -> Callable[[], Any]:
    block = Block(arg_types=[builtin.i32] * 2)

    def run() -> None:
        x, y = block.args
        with ImplicitBuilder(block):
            for _ in range(n // 2):
                y = arith.MuliOp(arith.AddiOp(x, y), x)

    return run


def build_ops_from_ops(n: int) -> Callable[[], Any]:
    block = Block(arg_types=[builtin.i32])

    def run() -> None:
        x = y = block.args[0]
        with ImplicitBuilder(block):
            for i in range(n // 4):
                limit = arith.ConstantOp.from_int_and_width(i % 256, 32)
                y = arith.SelectOp(arith.CmpiOp(y, limit, "slt"), arith.AddiOp(x, y), limit)

    return run


def chain(n: int) -> Block:
    block = Block(arg_types=[builtin.i32])
    value = block.args[0]
    with ImplicitBuilder(block):
        for i in range(n // 2):
            value = arith.AddiOp(value, arith.ConstantOp.from_int_and_width(i, 32))
    return block


def walk(n: int) -> Callable[[], Any]:
    module = builtin.ModuleOp(Region(chain(n)))
    return lambda: [op.name for op in module.walk()]


def follow_operands(n: int) -> Callable[[], Any]:
    block = chain(n)
    return lambda: sum(
        op.rhs.owner.properties["value"].value.data + op.result.type.width.data
        for op in block.ops
        if isinstance(op, arith.AddiOp) and not isinstance(op.lhs.owner, Block)
    )


def move_and_erase(n: int) -> Callable[[], Any]:
    block = chain(n)

    def run() -> None:
        ops = list(block.ops)
        for constant, add in zip(ops[2::2], ops[3::2], strict=True):
            block.insert_op_before(block.detach_op(constant), ops[0])
            add.result.replace_all_uses_with(add.lhs)
            block.erase_op(add)

    return run


def measure(workload: Callable[[int], Callable[[], Any]]) -> dict[str, float]:
    times = []
    for _ in range(3):
        run = workload(SIZE)
        gc.collect()
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return {"ns": min(times) / SIZE * 1e9}


if __name__ == "__main__":
    workloads = build_values, build_ops_from_ops, walk, follow_operands, move_and_erase
    print(json.dumps({workload.__name__: measure(workload) for workload in workloads}))
