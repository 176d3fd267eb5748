"""Workloads that any implementation of MLIR's Python API can run.

    workloads.py PACKAGE SIZE WORKLOAD ...        PACKAGE is mlir or jaxlib.mlir

Prints JSON: for each workload the best time for one item in ns, and a digest of the result, which
is the same for implementations that did the same work.
"""

import gc
import hashlib
import importlib
import io
import json
import sys
import time
from collections.abc import Callable, Generator
from typing import Any

PACKAGE, SIZE = sys.argv[1], int(sys.argv[2])
REPEATS = 7 if SIZE < 100_000 else 2


def load(name: str) -> Any:
    return importlib.import_module(f"{PACKAGE}.{name}")


ir = load("ir")
arith, cf, func, llvm, math, memref, scf, vector = (
    load(f"dialects.{name}")
    for name in ("arith", "cf", "func", "llvm", "math", "memref", "scf", "vector")
)

# A workload sets up, yields to start the clock, and yields its result to stop it.
Steps = Generator[Any, None, None]
WORKLOADS: dict[str, Callable[[int], Steps]] = {}


def workload(function: Callable[[int], Steps]) -> Callable[[int], Steps]:
    WORKLOADS[function.__name__] = function
    return function


def new_context() -> Any:
    context = ir.Context()
    if PACKAGE == "jaxlib.mlir":
        registry = ir.DialectRegistry()
        load("_mlir_libs._jax_mlir_ext").register_dialects(registry)
        context.append_dialect_registry(registry)
        context.load_all_available_dialects()
    return context


def new_function(*types: str) -> Any:
    """The entry block of a new function, by default of two i32s, and its module."""
    inputs = [ir.Type.parse(text) for text in types or ("i32", "i32")]
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):
        return module, func.FuncOp("f", (inputs, [])).add_entry_block()


def source_of(n: int, name: str = "f") -> str:
    lines = [f"func.func @{name}(%v0: i32) -> i32 {{"]
    for i in range(1, n // 2 + 1):
        lines += [f"%c{i} = arith.constant {i} : i32", f"%v{i} = arith.addi %v{i - 1}, %c{i} : i32"]
    return "\n".join([*lines, f"return %v{n // 2} : i32 }}"])


def parsed(n: int) -> Any:
    """A function of n ops, none of which Python has seen yet."""
    module = ir.Module.parse(source_of(n))
    return module, module.body.operations[0].regions[0].blocks[0]


@workload
def build_values(n: int) -> Steps:
    module, block = new_function()
    x, y = block.arguments
    yield
    with ir.InsertionPoint(block):
        for _ in range(n // 2):
            y = arith.muli(arith.addi(x, y), x)
        func.ReturnOp([])
    yield module


@workload
def build_at_python_lines(n: int) -> Steps:
    """With no location entered, which only Keel allows."""
    with new_context():
        yield from build_values(n)


@workload
def build_ops_from_ops(n: int) -> Steps:
    module, block = new_function()
    x = y = block.arguments[0]
    i32 = x.type
    yield
    with ir.InsertionPoint(block):
        for i in range(n // 4):
            limit = arith.ConstantOp(i32, i % 256)
            below = arith.CmpIOp(arith.CmpIPredicate.slt, y, limit)
            y = arith.SelectOp(below, arith.AddIOp(x, y), limit)
        func.ReturnOp([])
    yield module


@workload
def build_loops(n: int) -> Steps:
    module, block = new_function()
    x, y = block.arguments
    yield
    with ir.InsertionPoint(block):
        zero, one = (arith.constant(ir.IndexType.get(), i) for i in (0, 1))
        carried = [x, y]
        for _ in range(n // 3):
            loop = scf.ForOp(zero, one, one, carried)
            with ir.InsertionPoint(loop.body):
                a, b = loop.inner_iter_args
                scf.YieldOp([arith.addi(a, b), a])
            carried = loop
        func.ReturnOp([])
    yield module


@workload
def build_cfg(n: int) -> Steps:
    module, block = new_function()
    i32 = block.arguments[0].type
    yield
    for _ in range(n):
        following = block.create_after(i32)
        with ir.InsertionPoint(block):
            cf.BranchOp([block.arguments[0]], following)
        block = following
    with ir.InsertionPoint(block):
        func.ReturnOp([])
    yield module


@workload
def types_and_attributes(n: int) -> Steps:
    yield
    total = 0
    for i in range(n // 4):
        tensor = ir.RankedTensorType.get([4, i % 64], ir.F32Type.get())
        number = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), i % 64)
        total += tensor.shape[1] + number.value
    yield total


@workload
def walk(n: int) -> Steps:
    module, _ = parsed(n)
    names = []

    def visit(op: Any) -> Any:
        names.append(op.name)
        return ir.WalkResult.ADVANCE

    yield
    module.operation.walk(visit)
    yield names


@workload
def follow_operands(n: int) -> Steps:
    _, block = parsed(n)
    yield
    total = 0
    for op in block:
        if isinstance(op, arith.AddIOp) and isinstance(op.lhs, ir.OpResult):
            total += op.rhs.owner.attributes["value"].value + op.result.type.width
    yield total


@workload
def move_and_erase(n: int) -> Steps:
    module, block = parsed(n)
    yield
    ops = list(block)
    for constant, add in zip(ops[2::2], ops[3::2], strict=False):
        constant.move_before(ops[0])
        add.result.replace_all_uses_with(add.lhs)
        add.erase()
    yield module


def building(n: int, types: tuple[str, ...], build_two: Callable[..., Any]) -> Steps:
    """Calls `build_two(previous, *other_arguments)`, which makes two ops, n / 2 times."""
    module, block = new_function(*types)
    value, *others = block.arguments
    yield
    with ir.InsertionPoint(block):
        for _ in range(n // 2):
            value = build_two(value, *others)
        func.ReturnOp([])
    yield module


@workload
def build_memref(n: int) -> Steps:
    def step(value: Any, buffer: Any, i: Any) -> Any:
        memref.store(value, buffer, [i, i])
        return memref.load(buffer, [i, i])

    return building(n, ("f32", "memref<4x4xf32>", "index"), step)


@workload
def build_vector(n: int) -> Steps:
    result = ir.Type.parse("vector<4xf32>")

    def step(value: Any) -> Any:
        return vector.extract(vector.broadcast(result, value), [], [1])

    return building(n, ("f32",), step)


@workload
def build_math(n: int) -> Steps:
    return building(n, ("f32", "f32"), lambda x, y: math.powf(lhs=math.sqrt(x), rhs=y))


@workload
def build_tensor(n: int) -> Steps:
    tensor = load("dialects.tensor")

    def step(value: Any, i: Any) -> Any:
        return tensor.insert(tensor.extract(value, [i]), value, [i])

    return building(n, ("tensor<4xf32>", "index"), step)


@workload
def build_llvm(n: int) -> Steps:
    def step(value: Any, pointer: Any) -> Any:
        return llvm.xor(llvm.load(value.type, pointer, alignment=4), value)

    return building(n, ("i32", "!llvm.ptr"), step)


@workload
def index_ops(n: int) -> Steps:
    ops = parsed(n)[1].operations
    yield
    yield sum(ops[i].name == "arith.addi" for i in range(len(ops)))


def program_of(n: int) -> str:
    """Functions of 50 ops each."""
    return "\n".join(source_of(50, f"f{i}") for i in range(n // 50))


@workload
def parse(n: int) -> Steps:
    source = program_of(n)
    yield
    yield ir.Module.parse(source)


def edited(n: int) -> Any:
    """A module that has changed since it last verified."""
    module = ir.Module.parse(program_of(n))
    module.operation.attributes["bench.note"] = ir.UnitAttr.get()
    return module


@workload
def print_text(n: int) -> Steps:
    module = edited(n)
    yield
    yield str(module)


@workload
def bytecode(n: int) -> Steps:
    module, file = edited(n), io.BytesIO()
    yield
    module.operation.write_bytecode(file)
    yield ir.Module.parse(file.getvalue())


def canonicalizing(module: Any, pipeline: str = "canonicalize") -> Steps:
    manager = load("passmanager").PassManager.parse(f"builtin.module({pipeline})")
    yield
    manager.run(module.operation)
    yield module


@workload
def canonicalize(n: int) -> Steps:
    return canonicalizing(ir.Module.parse(program_of(n)))


@workload
def canonicalize_each_function(n: int) -> Steps:
    return canonicalizing(ir.Module.parse(program_of(n)), "func.func(canonicalize)")


@workload
def canonicalize_edited(n: int) -> Steps:
    return canonicalizing(edited(n))


@workload
def canonicalize_with_handles(n: int) -> Steps:
    module = ir.Module.parse(program_of(n))
    handles = [list(function.regions[0].blocks[0]) for function in module.body]
    yield from canonicalizing(module)
    del handles


@workload
def dense_attribute(n: int) -> Steps:
    """An item is 5,000 bytes, so that 20,000 of them are 100 MB."""
    import numpy as np

    data = np.arange(n * 1250, dtype=np.int32)
    yield
    yield int(np.asarray(ir.DenseElementsAttr.get(data))[-1])


def measure(name: str) -> dict[str, Any]:
    best = float("inf")
    for _ in range(REPEATS):
        with new_context(), ir.Location.unknown():
            steps = WORKLOADS[name](SIZE)
            next(steps)
            gc.collect()
            start = time.perf_counter()
            result = next(steps)
            best = min(best, time.perf_counter() - start)
            digest = hashlib.sha256(str(result).encode()).hexdigest()[:12]
            steps.close()
            del result
    return {"ns": best / SIZE * 1e9, "digest": digest}


if __name__ == "__main__":
    print(json.dumps({name: measure(name) for name in sys.argv[3:]}))
