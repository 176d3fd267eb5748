"""What programs do besides building ops: rewriting, small passes, attributes, conveniences.

Prints JSON as workloads.py does. A workload sets up, yields its number of items to start the clock,
and yields its result to stop it.
"""

import gc
import hashlib
import json
import time
from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from mlir import ir, rewrite
from mlir.dialects import arith, func, linalg, scf, tensor
from mlir.passmanager import PassManager

N = 4000

Steps = Generator[Any, None, None]
WORKLOADS: list[Callable[[], Steps]] = []


def workload(function: Callable[[], Steps]) -> Callable[[], Steps]:
    WORKLOADS.append(function)
    return function


def chain(length: int, name: str = "f") -> str:
    products = "".join(f"%v{i + 1} = arith.muli %v{i}, %c : i32\n" for i in range(length))
    return f"""func.func @{name}(%x: i32) -> i32 {{ %c = arith.constant 2 : i32
      %v0 = arith.addi %x, %x : i32
      {products} return %v{length} : i32 }}\n"""


def parsed_chain(length: int) -> tuple[ir.Module, ir.Block]:
    module = ir.Module.parse(chain(length))
    return module, module.body.operations[0].regions[0].blocks[0]


def doubling() -> rewrite.FrozenRewritePatternSet:
    def by_adding(op: arith.MulIOp, rewriter: rewrite.PatternRewriter) -> None:
        with rewriter.ip:
            new = arith.AddIOp(op.lhs, op.lhs, loc=op.location)
        rewriter.replace_op(op, new)

    patterns = rewrite.RewritePatternSet()
    patterns.add(arith.MulIOp, by_adding)
    return patterns.freeze()


@workload
def greedy_patterns() -> Steps:
    module, patterns = ir.Module.parse(chain(N)), doubling()
    yield N
    rewrite.apply_patterns_and_fold_greedily(module, patterns)
    yield module


@workload
def walking_patterns() -> Steps:
    module, patterns = ir.Module.parse(chain(N)), doubling()
    yield N
    rewrite.walk_and_apply_patterns(module.operation, patterns)
    yield module


@workload
def python_pass_on_each_function() -> Steps:
    def mark(op: ir.Operation, _: object) -> None:
        op.attributes["x"] = ir.UnitAttr.get()

    module, passes = (
        ir.Module.parse("".join(chain(2, f"f{i}") for i in range(1000))),
        PassManager("func.func"),
    )
    passes.add(mark)
    every = list(module.body)
    yield 1000
    for function in every:
        passes.run(function.operation)
    yield module


@workload
def passes_on_small_modules() -> Steps:
    modules = [ir.Module.parse(chain(5)) for _ in range(300)]
    passes = PassManager.parse("builtin.module(canonicalize,cse)")
    yield 300
    for module in modules:
        passes.run(module.operation)
    yield modules[-1]


@workload
def new_context_and_a_pass() -> Steps:
    text = chain(10)
    yield 20
    for _ in range(20):
        with ir.Context():
            module = ir.Module.parse(text)
            PassManager.parse("builtin.module(canonicalize,cse)").run(module.operation)
    yield module


@workload
def new_context_and_a_function() -> Steps:
    yield 50
    for _ in range(50):
        with ir.Context(), ir.Location.unknown():
            module = ir.Module.create()
            with ir.InsertionPoint(module.body):
                func.func(ir.IntegerType.get_signless(32), name="f")(lambda x: arith.addi(x, x))
            module.operation.verify()
            text = str(module)
    yield text


@workload
def read_attributes() -> Steps:
    module = ir.Module.parse("".join(f"%c{i} = arith.constant {i} : i32\n" for i in range(N)))
    ops = list(module.body)
    yield N
    yield [ir.IntegerAttr(op.attributes["value"]).value for op in ops]


@workload
def set_attributes() -> Steps:
    module, block = parsed_chain(N)
    ops, text = list(block), ir.StringAttr.get("a")
    yield N
    for op in ops:
        op.attributes["k"] = text
    yield module


@workload
def shaped_types() -> Steps:
    f32 = ir.F32Type.get()
    yield N
    for i in range(N):
        made = ir.RankedTensorType.get([i % 7 + 1, 4, 8], f32)
        facts = made.shape, made.element_type, made.rank, isinstance(made, ir.ShapedType)
    yield [str(fact) for fact in facts]


@workload
def locations() -> Steps:
    yield N
    for i in range(N):
        with ir.Location.name("a", ir.Location.file("f.py", i, 1)) as location:
            pass
    yield location


@workload
def small_dense_attributes() -> Steps:
    arrays = [np.arange(4, dtype=np.int64) + i for i in range(N)]
    yield N
    yield [ir.DenseElementsAttr.get(array) for array in arrays][-1]


@workload
def affine_maps() -> Steps:
    yield N
    for i in range(N):
        made = ir.AffineMap.get(2, 0, [ir.AffineDimExpr.get(0) * (i % 9) + ir.AffineDimExpr.get(1)])
    yield made


@workload
def text_of_types() -> Steps:
    types = [ir.RankedTensorType.get([i + 1, 4], ir.F32Type.get()) for i in range(N)]
    yield N
    yield [str(each) for each in types]


@workload
def clone_ops() -> Steps:
    module, block = parsed_chain(N)
    *ops, last = block
    ip = ir.InsertionPoint(last)
    yield N
    for op in ops:
        op.clone(ip)
    yield module


@workload
def create_by_name() -> Steps:
    module, block = parsed_chain(1)
    x, ip = block.arguments[0], ir.InsertionPoint.at_block_begin(block)
    types = [x.type]
    yield N
    for _ in range(N):
        ir.Operation.create("arith.addi", results=types, operands=[x, x], ip=ip)
    yield module


@workload
def replace_uses() -> Steps:
    module, block = parsed_chain(N)
    ops = list(block)[2:-1]
    yield N
    for op in ops:
        _ = [use.owner for use in op.result.uses]
        op.result.replace_all_uses_with(op.operands[0])
    yield module


@workload
def named_linalg_ops() -> Steps:
    module, f32 = ir.Module.create(), ir.F32Type.get()
    with ir.InsertionPoint(module.body):
        a, zero = tensor.empty([4, 4], f32), arith.constant(f32, 0.0)
        yield 600
        for _ in range(200):
            linalg.add(a, linalg.matmul(a, a, outs=[linalg.fill(zero, outs=[a])]), outs=[a])
    yield len(module.body.operations)


@workload
def decorated_functions() -> Steps:
    module, i32 = ir.Module.create(), ir.IntegerType.get_signless(32)
    with ir.InsertionPoint(module.body):
        yield 500
        for i in range(500):
            func.func(i32, name=f"f{i}")(lambda x: x)
    yield module


@workload
def loops_and_branches() -> Steps:
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):
        condition = arith.constant(ir.IntegerType.get_signless(1), 1)
        yield 500
        for _ in range(500):
            for _ in scf.for_(0, 10, 1):
                with ir.InsertionPoint(scf.IfOp(condition).then_block):
                    scf.yield_([])
                scf.yield_([])
    yield module


def measure(start_workload: Callable[[], Steps]) -> dict[str, Any]:
    best = float("inf")
    for _ in range(7):
        with ir.Context(), ir.Location.unknown():
            steps = start_workload()
            items = next(steps)
            gc.collect()
            start = time.perf_counter()
            result = next(steps)
            best = min(best, (time.perf_counter() - start) / items)
            digest = hashlib.sha256(str(result).encode()).hexdigest()[:12]
    return {"ns": best * 1e9, "digest": digest}


if __name__ == "__main__":
    print(json.dumps({each.__name__: measure(each) for each in WORKLOADS}))
