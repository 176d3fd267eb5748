"""Random edits, checked against a model of which ops are alive and where they are.

KEEL_MACHINE_STEPS sets the number of steps; `make sanitize` asks for a million.
"""

import contextlib
import gc
import itertools
import os
import random
import threading
from dataclasses import dataclass, field

import hypothesis
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from ir_support import SAMPLE
from mlir import ir, rewrite
from mlir.passmanager import PassManager

STEPS = int(os.environ.get("KEEL_MACHINE_STEPS", 20_000))
STEPS_PER_RULE = 20

# A pure op goes when a pass finds it unused. A holder has one block, with one argument.
PURE, OPAQUE, HOLDER = "builtin.unrealized_conversion_cast", "t.opaque", "t.holder"


@dataclass(eq=False)
class Node:
    number: int
    name: str
    operands: list = field(default_factory=list)
    children: list = field(default_factory=list)
    parent: "Node | None" = None
    alive: bool = True

    def subtree(self):
        return [self, *(node for child in self.children for node in child.subtree())]

    def root(self):
        return self.parent.root() if self.parent else self

    def ancestors(self):
        return [self.parent, *self.parent.ancestors()] if self.parent else []

    def sees_its_operands(self):
        """Single-block regions of unknown ops are graphs: only the nesting matters."""
        scopes = self.ancestors()
        return all(used.parent in scopes or used is self.root() for used in self.operands)

    def unlink(self):
        if self.parent:
            self.parent.children.remove(self)
        self.parent = None


@dataclass(eq=False)
class Handle:
    node: Node
    kind: str
    object: object
    hash: int

    def op(self):
        """Finds the op through whatever kind of handle this is."""
        if self.kind == "op":
            return self.object.operation
        return (self.object.owner.owner if self.kind == "argument" else self.object.owner).operation


TAKE = {
    "op": lambda op: op,
    "result": lambda op: op.result,
    "region": lambda op: op.regions[0],
    "block": lambda op: op.regions[0].blocks[0],
    "argument": lambda op: op.regions[0].blocks[0].arguments[0],
}


def number_of(op):
    return op.location.start_line


class Edits:
    """Each step makes one edit to the IR and to the model, or checks that it is refused."""

    def __init__(self):
        self.context = ir.Context()
        self.context.allow_unregistered_dialects = True
        self.i32 = ir.Type.parse("i32", self.context)
        self.cleanup = PassManager.parse(
            "any(canonicalize{region-simplify=disabled})", self.context
        )
        self.bystander = ir.Module.parse(
            SAMPLE + SAMPLE.replace("@f", "@g") + SAMPLE.replace("@f", "@h"), self.context
        )
        self.nodes, self.handles, self.count = [], [], 0
        self.random = random.Random(0)

    def new_node(self, name, operands):
        self.count += 1
        self.nodes.append(Node(self.count, name, operands))
        return self.nodes[-1]

    def location(self, node):
        return ir.Location.file("", node.number, 0, context=self.context)

    def hold(self, node, op):
        kind = self.random.choice(list(TAKE) if node.name == HOLDER else ["op", "result"])
        taken = TAKE[kind](op)
        self.handles.append(Handle(node, kind, taken, hash(taken)))

    def pick(self, name=None):
        """A live node that has a handle, and its op."""
        live = [h for h in self.handles if h.node.alive and name in (None, h.node.name)]
        if not live:
            self.create(name, place=False)
            live = self.handles[-1:]
        handle = self.random.choice(live)
        return handle.node, handle.op()

    def forget_garbage(self):
        """A tree stays while a handle, or a use from a tree that stays, points into it."""
        kept, pending = set(), [h.node.root() for h in self.handles if h.node.alive]
        while pending:
            root = pending.pop()
            if root not in kept:
                kept.add(root)
                pending += [used.root() for node in root.subtree() for used in node.operands]
        self.nodes = [node for node in self.nodes if node.alive and node.root() in kept]

    def outside_users(self, node):
        self.forget_garbage()
        inside = set(node.subtree())
        return [n for n in self.nodes if n not in inside and not inside.isdisjoint(n.operands)]

    def kill(self, node):
        node.unlink()
        for dead in node.subtree():
            dead.alive = False

    def create(self, name=None, place=True):
        name = name or self.random.choice([PURE, OPAQUE, HOLDER])
        count = self.random.randrange(3) if name != PURE and self.handles and place else 0
        used = [self.pick() for _ in range(count)]
        parent, holder = self.pick(HOLDER) if place and self.random.random() < 0.8 else (None, None)
        node = self.new_node(name, [operand for operand, _ in used])
        op = ir.Operation.create(
            name,
            results=[self.i32],
            operands=[op for _, op in used],
            regions=int(name == HOLDER),
            loc=self.location(node),
            ip=ir.InsertionPoint(holder.regions[0].blocks[0]) if parent else False,
        )
        if name == HOLDER:
            op.regions[0].blocks.append(self.i32, arg_locs=[op.location])
        if parent:
            node.parent = parent
            parent.children.append(node)
        self.hold(node, op)

    def erase(self):
        node, op = self.pick()
        if self.outside_users(node):
            with pytest.raises(ValueError, match="still used"):
                op.erase()
        else:
            op.erase()
            self.kill(node)

    def move(self):
        (node, op), (other, target) = self.pick(), self.pick()
        into = other.name == HOLDER and self.random.random() < 0.5
        parent = other if into else other.parent
        move = (
            (lambda: target.regions[0].blocks[0].append(op))
            if into
            else lambda: op.move_after(target)
        )
        if parent is None or parent in node.subtree():
            with pytest.raises(ValueError, match=r"detached|into itself"):
                move()
        elif move() is None and (into or node is not other):
            node.unlink()
            node.parent = parent
            place = len(parent.children) if into else parent.children.index(other) + 1
            parent.children.insert(place, node)

    def detach(self):
        node, op = self.pick()
        if node.parent:
            op.detach_from_parent()
            node.unlink()
        else:
            with pytest.raises(ValueError, match="no parent"):
                op.detach_from_parent()

    def clone(self):
        node, op = self.pick()
        if len(node.subtree()) > 12:
            return
        mapping, swapped = None, {}
        if self.random.random() < 0.5:
            (old, old_op), (new, new_op) = self.pick(), self.pick()
            mapping, swapped = {old_op.result: new_op.result}, {old: new}
        copy = op.clone(ip=False, mapping=mapping).operation
        assert mapping is None or mapping[op.result] == copy.result
        copies = {old: self.new_node(old.name, old.operands) for old in node.subtree()}
        for old, new in copies.items():
            new.operands = [(swapped | copies).get(operand, operand) for operand in old.operands]
            new.children = [copies[child] for child in old.children]
            new.parent = copies.get(old.parent)
        self.renumber([copy], copies.values())
        self.hold(copies[node], copy)

    def renumber(self, ops, nodes):
        order = iter(nodes)

        def visit(nested):
            nested.location = self.location(next(order))
            return ir.WalkResult.ADVANCE

        for op in ops:
            op.walk(visit, ir.WalkOrder.PRE_ORDER)

    def replace_uses(self):
        (old, old_op), (new, new_op) = self.pick(), self.pick()
        old_op.result.replace_all_uses_with(new_op.result)
        for node in self.nodes:
            node.operands = [new if operand is old else operand for operand in node.operands]

    def replace_some_uses(self):
        (old, old_op), (new, new_op) = self.pick(), self.pick()
        old_op.result.replace_uses_with_if(new_op, lambda use: use.operand_number == 1)
        for node in self.nodes:
            if node.operands[1:] == [old]:
                node.operands = [node.operands[0], new]

    def inline(self):
        """Copies a holder's ops to the end of another. An unknown op at the end is a terminator."""
        (source, source_op), (target, target_op) = self.pick(HOLDER), self.pick(HOLDER)
        ends = [child for child in source.children[-1:] if child.name != PURE]
        copied = [n for child in source.children if child not in ends for n in child.subtree()]
        if len(copied) > 12 or any(
            not set(n.operands).isdisjoint(e.subtree()) for e in ends for n in [*copied, e]
        ):
            return
        block = target_op.regions[0].blocks[0]
        start = len(block.operations)
        results = source_op.regions[0].inline([target_op], ip=ir.InsertionPoint(block))
        copies = {old: self.new_node(old.name, old.operands) for old in copied}
        for old, new in copies.items():
            new.operands = [copies.get(operand, operand) for operand in old.operands]
            new.children = [copies[child] for child in old.children]
            new.parent = target if old.parent is source else copies[old.parent]
        target.children += [new for old, new in copies.items() if old.parent is source]
        self.renumber(block.operations[start:], copies.values())
        assert [number_of(value.owner) for value in results] == [
            copies.get(used, used).number for end in ends for used in end.operands
        ]

    def convert(self):
        """Replaces the opaque ops of a tree, with stray edits if the conversion is to fail."""
        node, op = self.pick()
        while node.parent:
            node, op = node.parent, op.parent
        inside = node.subtree()
        if self.outside_users(node) or not all(map(Node.sees_its_operands, inside)):
            return
        module, fails = ir.Module.create(op.location), self.random.random() < 0.5
        module.body.append(op)
        doomed = {n.number: n for n in inside[1:] if n.name == OPAQUE and not n.operands}

        def pattern(old, adaptor, types, rewriter):
            new = ir.Operation.create(PURE, [self.i32], loc=old.location, ip=rewriter.ip)
            rewriter.replace_op(old, new)
            if fails:
                op.regions[0].blocks[0].append(new)
                op.location = old.location
                raise KeyError

        types, target = rewrite.TypeConverter(), rewrite.ConversionTarget(self.context)
        target.mark_unknown_op_dynamically_legal(
            lambda each: each.name != OPAQUE or number_of(each) not in doomed
        )
        patterns = rewrite.RewritePatternSet(self.context)
        patterns.add_conversion(OPAQUE, pattern, types)
        with pytest.raises(KeyError) if fails and doomed else contextlib.nullcontext():
            rewrite.apply_full_conversion(module, target, patterns.freeze())
        op.detach_from_parent()
        for old in [] if fails else doomed.values():
            new = Node(old.number, PURE, parent=old.parent)
            self.nodes.append(new)
            old.parent.children.insert(old.parent.children.index(old), new)
            self.kill(old)
            for user in inside:
                user.operands = [new if used is old else used for used in user.operands]

    def run_pass(self):
        """Puts a tree in a module and canonicalizes that, which erases the unused pure ops."""
        node, op = self.pick()
        while node.parent:
            node, op = node.parent, op.parent
        inside = node.subtree()
        module = ir.Module.create(op.location)
        module.body.append(op)
        outsiders = self.outside_users(node)
        if not all(map(Node.sees_its_operands, inside)):
            with pytest.raises((ir.MLIRError, ValueError)):
                self.cleanup.run(module.operation)
        else:
            self.cleanup.run(module.operation)
            used = {operand for user in inside for operand in user.operands}
            for unused in (n for n in inside if n.name == PURE and n not in used):
                self.kill(unused)
            for user in outsiders:
                user.operands = [n if n.alive else self.placeholder(user) for n in user.operands]
        if node.alive:
            op.detach_from_parent()

    def in_a_callback(self):
        """Edits from a Python pass on other IR, which MLIR calls from its worker threads."""
        fails = self.random.random() < 0.2

        def callback(op, _):
            with pytest.raises(RuntimeError, match="cannot be changed"):
                op.erase()
            self.act()
            if fails:
                raise KeyError

        passes = PassManager("builtin.module", self.context)
        passes.add(callback, op_name="func.func")
        passes.add("func.func(cse)")
        if self.random.random() < 0.5:
            passes._testing_call_from_workers()
        with pytest.raises(KeyError) if fails else contextlib.nullcontext():
            passes.run(self.bystander)

    def beside_a_thread(self):
        """Edits while another thread runs a parallel pipeline in the same context."""
        passes = PassManager.parse("builtin.module(func.func(cse))", self.context)
        thread = threading.Thread(target=passes.run, args=[self.bystander])
        thread.start()
        self.act()
        self.act()
        thread.join()

    def act(self):
        getattr(self, self.random.choice(EDITS))()

    def placeholder(self, user):
        """What a pass leaves a user in another tree in place of an operand that it erased."""
        self.nodes.append(Node(user.number, PURE))
        return self.nodes[-1]

    def drop(self):
        for _ in range(1 + len(self.handles) // 12):
            if self.handles:
                self.handles.pop(self.random.randrange(len(self.handles)))

    def collect(self):
        gc.collect(0)

    def explore(self):
        node, op = self.pick()
        neighbours = [
            *zip(node.operands, (value.owner for value in op.operands), strict=True),
            *zip(node.children, op.regions[0].blocks[0] if node.children else [], strict=True),
            *([(node.parent, op.parent)] if node.parent else []),
        ]
        if neighbours:
            self.hold(*self.random.choice(neighbours))

    def touch(self):
        for handle in self.random.sample(self.handles, min(3, len(self.handles))):
            self.check(handle)

    def check(self, handle):
        node = handle.node
        assert hash(handle.object) == handle.hash
        if not node.alive:
            with pytest.raises(RuntimeError, match=f"{node.name} was erased by"):
                handle.op().verify()
            return
        op = handle.op()
        assert (op.name, number_of(op)) == (node.name, node.number)
        assert TAKE[handle.kind](op) == handle.object
        assert [number_of(value.owner) for value in op.operands] == [
            n.number for n in node.operands
        ]
        assert (number_of(op.parent) if op.attached else None) == (
            node.parent and node.parent.number
        )
        children = [number_of(child) for region in op.regions for child in region.blocks[0]]
        assert children == [child.number for child in node.children]
        assert sum(len(region.blocks[0].operations) for region in op.regions) == len(children)


EDITS = ["create"] * 3 + ["touch", "explore", "drop"] * 2
EDITS += ["erase", "move", "detach", "clone", "replace_uses", "run_pass", "collect"]
EDITS += ["replace_some_uses", "inline", "convert"]
ACTIONS = [*EDITS, "in_a_callback", "beside_a_thread"]


class Machine(RuleBasedStateMachine):
    steps = 0

    def __init__(self):
        super().__init__()
        self.edits = Edits()

    # Drawing is far slower than editing, so one draw is good for several steps.
    @rule(seed=st.integers(0, 1 << 30))
    def act(self, seed):
        self.edits.random.seed(seed + Machine.steps)
        for action in self.edits.random.choices(ACTIONS, k=STEPS_PER_RULE):
            getattr(self.edits, action)()
        Machine.steps += STEPS_PER_RULE

    def teardown(self):
        for handle in self.edits.handles:
            self.edits.check(handle)
        del self.edits


def test_edits_agree_with_the_model():
    batch = settings(
        max_examples=10, stateful_step_count=50, derandomize=False, phases=[Phase.generate]
    )
    for number in itertools.count():
        run_state_machine_as_test(hypothesis.seed(number)(Machine), settings=batch)
        if Machine.steps >= STEPS:
            break
