"""Loop nests with scalar accesses, scratch buffers and frees, beside an interpreter.

A failure must come at the very access that is wrong, so the writes before it are compared too.
"""

import operator

import numpy as np

from .program import Function, Program, any_strides, chance, pick, random_view


def wrap(number, bits=64):
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def quotient(a, b):
    if (a, b) == (-(2**63), -1):
        raise RuntimeError
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPS = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "minsi": min,
    "maxsi": max,
    "andi": operator.and_,
    "divsi": quotient,
    "remsi": lambda a, b: a - quotient(a, b) * b,
}
STRIDED, DENSE = f"memref<?xi64{any_strides(1)}>", "memref<?xi64>"


def element_at(state, buffer, at):
    if state[buffer] is None:
        raise RuntimeError
    if not 0 <= state[at] < len(state[buffer]):
        raise IndexError
    return state[buffer][state[at] :]


class Nest(Function):
    """Each method writes a statement, and returns a function that runs it on a dict of values."""

    def __init__(self, rng):
        super().__init__(rng)
        self.buffers = {self.parameter(STRIDED): STRIDED for _ in range(2)}
        self.start, self.counters = {}, []

    def number(self, value):
        self.start[name := self.index(value)] = int(value)
        return name

    def expression(self, steps, depth=2):
        rng = self.rng
        if depth == 0 or chance(rng, 0.5):
            if self.counters and chance(rng, 0.7):
                return pick(rng, self.counters)
            return self.number(
                pick(rng, [-1, 2**62, -(2**63)]) if chance(rng, 0.04) else rng.integers(4)
            )
        a = self.expression(steps, depth - 1)
        if chance(rng, 0.1):
            narrow = self.op(f"arith.index_cast {a} : index to i8")
            name = self.op(f"arith.index_cast {narrow} : i8 to index")
            steps.append(lambda state: state.update({name: wrap(state[a], 8)}))
            return name
        op, function = pick(rng, [*OPS.items(), *[("addi", operator.add)] * 4])
        # A quotient that nothing uses is never worked out, so it must not fail.
        b = (
            self.number(pick(rng, [1, 2, 3, -2]))
            if op in ("divsi", "remsi")
            else self.expression(steps, depth - 1)
        )
        name = self.op(f"arith.{op} {a}, {b} : index")
        steps.append(lambda state: state.update({name: wrap(function(state[a], state[b]))}))
        return name

    def move(self):
        steps, (source, target) = [], (pick(self.rng, self.buffers) for _ in range(2))
        i, j = self.expression(steps), self.expression(steps)
        x = self.op(f"memref.load {source}[{i}] : {self.buffers[source]}")
        y = self.op(f"arith.addi {x}, %one : i64")
        atomic = chance(self.rng, 0.15)
        if atomic:
            self.op(
                f"memref.atomic_rmw addi {y}, {target}[{j}] : (i64, {self.buffers[target]}) -> i64"
            )
        else:
            self.lines.append(f"memref.store {y}, {target}[{j}] : {self.buffers[target]}")

        def run(state):
            value, place = element_at(state, source, i)[0], element_at(state, target, j)
            place[0] = value + 1 + place[0] * atomic

        return sequence([*steps, run])

    def loop(self, depth):
        steps, rng = [], self.rng
        lower = self.number(pick(rng, [0, 0, 0, 1, -1, 2]))
        upper = (
            pick(rng, self.counters)
            if self.counters and chance(rng, 0.3)
            else self.number(rng.integers(9))
        )
        step = self.number(pick(rng, [0, -1]) if chance(rng, 0.02) else pick(rng, [1, 1, 2, 3]))
        self.counters.append(counter := f"%i{len(self.lines)}")
        body = self.block(f"scf.for {counter} = {lower} to {upper} step {step}", depth)
        self.counters.pop()

        def run(state):
            if state[step] <= 0:
                raise ValueError
            for value in range(state[lower], state[upper], state[step]):
                state[counter] = value
                body(state)

        return sequence([*steps, run])

    def branch(self, depth):
        steps = []
        a, b = self.expression(steps), self.expression(steps)
        body = self.block(f"scf.if {self.op(f'arith.cmpi slt, {a}, {b} : index')}", depth)
        return sequence([*steps, lambda state: state[a] < state[b] and body(state)])

    def scratch(self, depth):
        """Fills a new buffer, uses it, maybe frees it too soon, and copies an element out."""
        rng, kind = self.rng, pick(self.rng, ["alloc", "alloca"])
        size, zero = self.number(rng.integers(4, 12)), self.number(0)
        name = self.op(f"memref.{kind}({size}) : {DENSE}")
        self.lines.append(f"linalg.fill ins(%one : i64) outs({name} : {DENSE})")
        self.buffers[name] = DENSE
        steps = [lambda state: state.update({name: np.ones(state[size], np.int64)})]
        steps.append(self.statement(depth - 1))
        del self.buffers[name]
        free = f"memref.dealloc {name} : {DENSE}"
        ending = pick(rng, ["", "late", "late", "maybe"]) if kind == "alloc" else ""
        if ending == "maybe":
            a, b = self.expression(steps), self.number(1)
            self.lines.append(f"scf.if {self.op(f'arith.cmpi sgt, {a}, {b} : index')} {{ {free} }}")
            steps.append(lambda state: state[a] > 1 and state.update({name: None}))
        x = self.op(f"memref.load {name}[{zero}] : {DENSE}")
        self.lines.append(f"memref.store {x}, %a0[{zero}] : {STRIDED}")
        self.lines.append(free * (ending == "late"))

        def copy_out(state):
            value = element_at(state, name, zero)[0]
            element_at(state, "%a0", zero)[0] = value

        return sequence([*steps, copy_out])

    def block(self, head, depth):
        self.lines.append(head + " {")
        body = sequence([self.statement(depth - 1) for _ in range(self.rng.integers(1, 3))])
        self.lines.append("}")
        return body

    def statement(self, depth):
        if depth == 0 or chance(self.rng, 0.25):
            return self.move()
        return pick(self.rng, [self.loop, self.loop, self.loop, self.branch, self.scratch])(depth)


def sequence(steps):
    def run(state):
        for step in steps:
            step(state)

    return run


def generate(rng):
    nest = Nest(rng)
    nest.lines.append("%one = arith.constant 1 : i64")
    body = nest.loop(3)
    needs, views = zip(
        *(random_view(rng, [pick(rng, [6, 9, 30, 70])]) for _ in range(2)), strict=True
    )
    memory, home = [rng.integers(100, size=max(needs)) for _ in range(2)], rng.integers(2)

    def arguments(*arrays):
        return [views[0](arrays[0]), views[1](arrays[home]), *nest.values]

    def reference(a, b, *_):
        body(nest.start | {"%a0": a, "%a1": b})

    return Program(nest.text(), memory, reference, arguments)
