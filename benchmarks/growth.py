"""Whether a call costs what it touches: ``growth.py [PART_OF_A_NAME]``.

Each pattern makes one kind of call n times, beside n handles, iterators, detached ops and symbols.
It runs at two sizes, and fails if a call gets much dearer at the larger one.
"""

import copy
import gc
import sys
import time
from collections.abc import Callable
from typing import Any

from mlir import ir, rewrite
from mlir.dialects import arith, cf, func
from mlir.dialects.transform import interpreter
from mlir.passmanager import PassManager

SMALL, FACTOR = 1000, 8
# Caches alone make a call up to about twice as dear; a quadratic one is FACTOR times.
MOST_GROWTH = 3.5

SCRIPT = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    transform.apply_cse to %root : !transform.any_op
    transform.yield } }"""


class Scene:
    """A module of n small functions, one of n ops, and one of n blocks."""

    def __init__(self, n: int) -> None:
        small = "".join(
            f"func.func @f{i}(%a: i32) -> i32 {{ %b = arith.addi %a, %a : i32\n return %b : i32 }} "
            for i in range(n)
        )
        sums = "".join(f"%v{i} = arith.addi %a, %b {{k = {i}}} : i32\n" for i in range(n))
        exits = "".join(
            f"^t{i}: cf.cond_br %c, ^r{i}, ^t{i + 1}\n^r{i}: cf.br ^end\n" for i in range(n)
        )
        self.module = ir.Module.parse(f"""{small}
            func.func @long(%a: i32, %b: i32) {{ {sums} return }}
            func.func @wide(%c: i1) {{ cf.br ^t0\n{exits}^t{n}: cf.br ^end\n^end: return }}""")
        self.functions: list[Any] = list(self.module.body)
        self.wide, self.long = self.functions.pop(), self.functions.pop()
        self.block: ir.Block = self.long.entry_block
        self.a, self.b = self.block.arguments
        self.ops: list[Any] = self.block.operations[:-1]
        self.blocks: list[ir.Block] = self.wide.body.blocks[2:-2:2]
        self.table = ir.SymbolTable(self.module.operation)
        self.passes = PassManager.parse("func.func(cse)")
        self.script = ir.Module.parse(SCRIPT)
        self.patterns = rewrite.RewritePatternSet().freeze()
        self.state = ir.AsmState(self.module.operation)

        self.detached = [f.entry_block.operations[0].clone(ip=False) for f in self.functions]
        self.iterators = [iter(f.entry_block) for f in self.functions]
        self.iterators += [iter(self.block) for _ in range(n)]
        self.uses = [f.arguments[0].uses for f in self.functions]
        # Constants that only their users keep alive.
        self.users = [arith.AddIOp(*[self.constant(i)] * 2) for i in range(n)]

    def constant(self, i: int, ip: ir.InsertionPoint | None = None) -> Any:
        return arith.ConstantOp(self.a.type, i, ip=ip)

    def edit(self, i: int) -> Any:
        return self.constant(i, ir.InsertionPoint(self.ops[i]))

    def declare(self, name: str) -> func.FuncOp:
        end = ir.InsertionPoint(self.module.body)
        return func.FuncOp(name, ([], []), visibility="private", ip=end)


def refused(call: Callable[[], object]) -> None:
    try:
        call()
    except ValueError:
        return
    raise AssertionError("the edit was not refused")


def assign(container: Any, key: object, value: object) -> None:
    container[key] = value


def entered(scene: Scene, i: int) -> None:
    with ir.InsertionPoint(scene.ops[i]), ir.Location.name(str(i)):
        scene.constant(i)


Step = Callable[[Scene, int], object]

STEPS: dict[str, Step] = {
    "build": lambda s, i: s.edit(i),
    "build detached": lambda s, i: arith.AddIOp(s.a, s.b),
    "with": entered,
    "clone": lambda s, i: s.ops[i].clone(ip=ir.InsertionPoint(s.ops[i])),
    "clone a function": lambda s, i: s.functions[i].clone(ip=False),
    "copy a type": lambda s, i: copy.copy(s.a.type),
    "erase": lambda s, i: s.ops[i].erase(),
    "erase from the end": lambda s, i: s.ops[-1 - i].erase(),
    "erase a function": lambda s, i: (s.detached[i].erase(), s.functions[i].erase()),
    "erase, refused": lambda s, i: refused(s.functions[i].erase),
    "erase a user of an orphan": lambda s, i: s.users[i].erase(),
    "drop a detached op": lambda s, i: s.detached.pop(),
    "drop an iterator": lambda s, i: s.iterators.pop(),
    "detach": lambda s, i: s.ops[i].detach_from_parent(),
    "move": lambda s, i: s.ops[i].move_after(s.ops[-1]),
    "move a function": lambda s, i: s.module.body.append(s.functions[i]),
    "splice": lambda s, i: s.block.splice([s.ops[i]], s.block.operations[-1]),
    "set an operand": lambda s, i: assign(s.ops[i].operands, 0, s.b),
    "set an attribute": lambda s, i: assign(s.ops[i].attributes, "k", ir.UnitAttr.get()),
    "replace uses": lambda s, i: s.ops[i].result.replace_all_uses_with(s.a),
    "replace uses in an op": lambda s, i: s.ops[i].operation.replace_uses_of_with(s.a, s.b),
    "first use": lambda s, i: next(s.a.uses),
    "first use, then edit": lambda s, i: next(s.a.uses).owner.erase(),
    "any use": lambda s, i: (bool(s.a.uses), s.edit(i)),
    "index": lambda s, i: s.block.operations[i],
    "index, then edit": lambda s, i: s.constant(i, ir.InsertionPoint(s.block.operations[2 * i])),
    "length, then edit": lambda s, i: (len(s.block.operations), s.edit(i)),
    "slice": lambda s, i: s.block.operations[i : i + 2],
    "advance an iterator": lambda s, i: next(s.iterators[-1 - i]),
    "order": lambda s, i: s.ops[0].is_before_in_block(s.ops[i]),
    "order, then edit": lambda s, i: s.edit(i).is_before_in_block(s.ops[i]),
    "add a block": lambda s, i: (s.blocks[i].create_after(), len(s.wide.body.blocks)),
    "index blocks": lambda s, i: s.wide.body.blocks[i],
    "split a block": lambda s, i: s.blocks[i].split_before(s.blocks[i].operations[0]),
    "predecessors": lambda s, i: list(s.blocks[i].predecessors),
    "any predecessor": lambda s, i: bool(s.wide.body.blocks[-1].predecessors),
    "add an argument": lambda s, i: s.block.add_argument(s.a.type, ir.Location.unknown()),
    "look up": lambda s, i: s.table[f"f{i}"],
    "look up in a new table": lambda s, i: ir.SymbolTable(s.module.operation)[f"f{i}"],
    "miss, then edit": lambda s, i: ("absent" in s.table, s.edit(i)),
    "insert a symbol": lambda s, i: s.table.insert(s.declare(f"g{i}")),
    "insert a taken name": lambda s, i: s.table.insert(s.declare("f0")),
    "rename": lambda s, i: (s.table.set_symbol_name(s.functions[i], f"g{i}"), s.table[f"g{i}"]),
    "merge": lambda s, i: s.module.merge(ir.Module.parse(f"func.func private @g{i}()")),
    "merge a taken name": lambda s, i: s.module.merge(
        ir.Module.parse("func.func private @f0() { return }")
    ),
    "call": lambda s, i: func.CallOp(s.functions[i], [s.a], ip=ir.InsertionPoint(s.ops[i])),
    "verify": lambda s, i: (s.edit(i), s.functions[i].verify()),
    "verify again": lambda s, i: s.module.operation.verify(),
    "print": lambda s, i: str(s.ops[i]),
    "print a function": lambda s, i: str(s.functions[i]),
    "print locally": lambda s, i: (s.edit(i), s.functions[i].get_asm(use_local_scope=True)),
    "print a block": lambda s, i: str(s.blocks[i]),
    "draw a block": lambda s, i: s.blocks[i].to_dot(),
    "name": lambda s, i: s.ops[i].result.get_name(),
    "name by a state": lambda s, i: s.ops[i].result.get_name(s.state),
    "repr": lambda s, i: (s.edit(i), repr(s.block), repr(s.module), repr(s.ops[i])),
    "find": lambda s, i: s.functions[i].find_all(arith.AddIOp),
    "walk": lambda s, i: s.functions[i].walk(lambda op: ir.WalkResult.ADVANCE),
    "compare": lambda s, i: s.functions[i].is_structurally_equivalent(s.functions[0]),
    "parse": lambda s, i: ir.Module.parse("module {}"),
    "attach a handler": lambda s, i: s.module.context.attach_diagnostic_handler(bool),
    "pass": lambda s, i: s.passes.run(s.table[f"f{i}"]),
    "greedy driver": lambda s, i: rewrite.apply_patterns_and_fold_greedily(
        s.functions[i], s.patterns
    ),
    "walking driver": lambda s, i: rewrite.walk_and_apply_patterns(s.functions[i], s.patterns),
    "transform": lambda s, i: interpreter.apply_named_sequence(
        s.functions[i], s.script.body.operations[0], s.script
    ),
}


def to_product(op: Any, rewriter: rewrite.PatternRewriter) -> None:
    product = arith.MulIOp(op.lhs, op.rhs)
    rewriter.ip.insert(product)
    rewriter.replace_op(op, product)


def mark_branch(op: Any, rewriter: rewrite.PatternRewriter) -> bool:
    if "marked" in op.attributes:
        return True
    cf.BranchOp([], op.successors[0], ip=rewriter.ip).attributes["marked"] = ir.UnitAttr.get()
    op.erase()
    return False


def mark_return(op: Any, rewriter: rewrite.PatternRewriter) -> bool:
    done = "marked" in op.attributes
    op.attributes.setdefault("marked", ir.UnitAttr.get())
    return done


def exit_early(scene: Scene) -> None:
    for block in scene.blocks:
        block.operations[0].erase()
        func.ReturnOp([], ip=ir.InsertionPoint(block))
    apply(scene.wide, func.ReturnOp, mark_return)


def apply(op: ir.OpView, root: type, pattern: Callable[..., bool | None]) -> None:
    patterns, config = rewrite.RewritePatternSet(), rewrite.GreedyRewriteConfig()
    patterns.add(root, pattern)
    config.region_simplification_level = rewrite.GreedySimplifyRegionLevel.DISABLED
    rewrite.apply_patterns_and_fold_greedily(op, patterns.freeze(), config)


def python_pass(scene: Scene) -> None:
    passes = PassManager("builtin.module")
    passes.add(lambda op, _: assign(op.attributes, "k", ir.UnitAttr.get()), op_name="func.func")
    passes.run(scene.module)


# Each makes its n calls by itself.
RUNS: dict[str, Callable[[Scene], object]] = {
    "patterns that build detached": lambda s: apply(
        s.module.operation.opview, arith.AddIOp, to_product
    ),
    "patterns on terminators": lambda s: apply(s.wide, cf.BranchOp, mark_branch),
    "patterns on many exits": exit_early,
    "python pass": python_pass,
    "all predecessors": lambda s: list(s.wide.body.blocks[-1].predecessors),
    "all uses, erasing": lambda s: [use.owner.erase() for use in s.a.uses],
    "reversed": lambda s: list(map(ir.OpView.erase, reversed(s.block.operations))),
}


def seconds(name: str, n: int) -> float:
    with ir.Context(), ir.Location.unknown():
        scene = Scene(n)
        gc.collect()
        start = time.process_time()
        if name in RUNS:
            RUNS[name](scene)
        else:
            for i in range(n):
                STEPS[name](scene, i)
        return (time.process_time() - start) / n


def main() -> None:
    gc.disable()
    too_steep = []
    for name in [*STEPS, *RUNS]:
        if "".join(sys.argv[1:]) in name:
            small, large = seconds(name, SMALL), seconds(name, FACTOR * SMALL)
            print(f"{name:32}{small * 1e6:9.2f} µs{large * 1e6:9.2f} µs{large / small:6.1f}x")
            if large > MOST_GROWTH * small:
                too_steep.append(name)
    sys.exit(f"Worse than linear: {', '.join(too_steep)}" if too_steep else None)


if __name__ == "__main__":
    main()
