"""Chains of slices, reshapes and copies on tensors and on memrefs, some of them out of bounds."""

import numpy as np

from jit_support import shaped

from .program import (
    ANY,
    ELEMENTS,
    Function,
    Program,
    any_strides,
    chance,
    declared,
    literal,
    pick,
    random_view,
    sizes,
)


def numbered(rng, shape, element):
    values = np.asarray(rng.integers(0, 2 if element == "i1" else 100, shape))
    return values.astype(ELEMENTS[element])


class Slicer(Function):
    """`name` holds an array of `shape`, whose type says `known`. `steps` redo it in NumPy."""

    def __init__(self, rng):
        super().__init__(rng)
        self.element = pick(rng, ["f32", "i8", "i64", "i1"])
        self.shape = sizes(rng, rng.integers(1, 4))
        self.known, self.steps, self.fails = declared(rng, self.shape), [], False

    def random_slice(self, may_drop, dynamic=0.4):
        """Its text, what it leaves of `shape` and `known`, and the key for NumPy."""
        rng, parts, shape, known, key = self.rng, [], [], [], []
        for size in self.shape:
            step = pick(rng, [1, 1, 2, 3])
            start = int(rng.integers(max(size, 1)))
            count = int(rng.integers(size > 0, -(-(size - start) // step) + 1))
            is_wrong = chance(rng, 0.02)
            if is_wrong:
                start, count, self.fails = pick(rng, [-1, size, 2**63 - 1]), 2, True
            share = 1 if is_wrong or not size else dynamic
            parts.append(
                [self.mixed(start, share), *(self.mixed(n, dynamic) for n in (count, step))]
            )
            if may_drop and parts[-1][1] == "1" and chance(rng, 0.6):
                key.append(start)
                continue
            shape.append(count)
            known.append(ANY if "%" in parts[-1][1] else count)
            key.append(slice(start, start + count * step, step))
        text = " ".join(f"[{', '.join(part[i] for part in parts)}]" for i in range(3))
        return text, shape, known, (*key, ...)

    def run(self, array):
        if self.fails:
            raise ValueError
        for step in self.steps:
            array = step(array)
        return array


class Tensors(Slicer):
    def type_of(self, known=None):
        return shaped(self.known if known is None else known, self.element)

    def become(self, text, shape, known, step):
        self.name, self.shape, self.known = self.op(text), list(shape), list(known)
        self.steps.append(step)

    def empty(self, shape, known):
        dynamic = [self.index(size) for size, k in zip(shape, known, strict=True) if k == ANY]
        return self.op(f"tensor.empty({', '.join(dynamic)}) : {self.type_of(known)}")

    def extract(self):
        text, shape, known, key = self.random_slice(may_drop=True)
        text = f"tensor.extract_slice {self.name}{text} : {self.type_of()} to {self.type_of(known)}"
        self.become(text, shape, known, lambda x: x[key])

    def update(self):
        """Changes a slice, and then uses the old value again."""
        text, _, known, key = self.random_slice(may_drop=True)
        t, part = self.type_of(), self.type_of(known)
        op, combine = ("addf", np.add) if self.element == "f32" else ("ori", np.bitwise_or)
        old = self.op(f"tensor.extract_slice {self.name}{text} : {t} to {part}")
        new = self.op(f"arith.{op} {old}, {old} : {part}")
        whole = self.op(f"tensor.insert_slice {new} into {self.name}{text} : {part} into {t}")

        def step(x):
            y = x.copy()
            y[key] = combine(x[key], x[key])
            return combine(y, x)

        self.become(f"arith.{op} {whole}, {self.name} : {t}", self.shape, self.known, step)

    def pad(self):
        widths = self.rng.integers(3, size=(len(self.shape), 2))
        low, high = (", ".join(map(self.mixed, side)) for side in widths.T)
        shape, known = self.shape + widths.sum(1), [ANY] * len(self.shape)
        one = self.op(
            f"arith.constant {literal(1, self.element)}"
            + f" : {self.element}" * (self.element != "i1")
        )
        block = ", ".join(f"%i{i}: index" for i in range(len(shape)))
        text = f"""tensor.pad {self.name} low[{low}] high[{high}] {{
          ^bb0({block}): tensor.yield {one} : {self.element} }}"""
        lows, highs = low.split(", "), high.split(", ")
        for i, size in enumerate(self.known):
            if size != ANY and "%" not in lows[i] + highs[i]:
                known[i] = shape[i]
        text += f" : {self.type_of()} to {self.type_of(known)}"
        self.become(text, shape, known, lambda x: np.pad(x, widths, constant_values=1))

    def concat(self):
        axis, shape, known = self.rng.integers(len(self.shape)), [*self.shape], [*self.known]
        shape[axis] *= 2
        known[axis] = ANY if known[axis] == ANY else shape[axis]
        t = self.type_of()
        text = f"tensor.concat dim({axis}) {self.name}, {self.name} : ({t}, {t}) -> "
        self.become(
            text + self.type_of(known), shape, known, lambda x: np.concatenate([x, x], axis)
        )

    def transpose(self):
        order = self.rng.permutation(len(self.shape)).tolist()
        shape, known = ([each[i] for i in order] for each in (self.shape, self.known))
        text = f"""linalg.transpose ins({self.name} : {self.type_of()})
          outs({self.empty(shape, known)} : {self.type_of(known)}) permutation = {order}"""
        self.become(text, shape, known, lambda x: x.transpose(order))

    def collapse(self):
        count = int(np.prod(self.shape))
        known = [ANY if ANY in self.known else count]
        text = f"tensor.collapse_shape {self.name} [{list(range(len(self.shape)))}]"
        self.become(
            f"{text} : {self.type_of()} into {self.type_of(known)}", [count], known, np.ravel
        )

    def expand(self):
        *leading, last = self.shape
        factor = pick(self.rng, [n for n in (1, 2, 3) if last % n == 0])
        shape = [*leading, last // factor, factor]
        known = [*self.known[:-1], ANY if self.known[-1] == ANY else last // factor, factor]
        if self.known[-1] == ANY and chance(self.rng, 0.5):
            known[-1] = ANY
        given = [self.index(s) if k == ANY else str(s) for s, k in zip(shape, known, strict=True)]
        groups = [*([i] for i in range(len(leading))), [len(leading), len(leading) + 1]]
        text = f"""tensor.expand_shape {self.name} {groups} output_shape [{", ".join(given)}]
          : {self.type_of()} into {self.type_of(known)}"""
        self.become(text, shape, known, lambda x: x.reshape(shape))

    def iterate(self):
        """A loop whose two tensors change places."""
        turns, t = int(self.rng.integers(4)), self.type_of()
        op, combine = ("addf", np.add) if self.element == "f32" else ("xori", np.bitwise_xor)
        bounds = "{} to {} step {}".format(*map(self.index, (0, turns, 1)))
        name = f"%loop{len(self.lines)}"
        self.lines.append(f"""{name}:2 = scf.for %i = {bounds}
            iter_args(%p = {self.name}, %q = {self.name}) -> ({t}, {t}) {{
          %sum = arith.{op} %p, %q : {t}
          scf.yield %q, %sum : {t}, {t} }}""")

        def step(p):
            q = p
            for _ in range(turns):
                p, q = q, combine(p, q)
            return p

        self.name = f"{name}#0"
        self.steps.append(step)


def generate_tensors(rng):
    f = Tensors(rng)
    f.name, array = f.parameter(f.type_of()), numbered(rng, f.shape, f.element)
    for _ in range(rng.integers(1, 5)):
        if f.shape and not f.fails:
            steps = [
                f.extract,
                f.update,
                f.pad,
                f.concat,
                f.transpose,
                f.collapse,
                f.expand,
                f.iterate,
            ]
            pick(rng, steps)()
    text = f.text([f.name], [f.type_of()])
    return Program(text, [array], lambda x, *_: f.run(x), lambda x: [x, *f.values])


def generate_memrefs(rng):
    """Copies one view of a buffer to another, here or in a callee, and returns the first."""
    f = Slicer(rng)
    rank, shape = len(f.shape), f.shape
    whole = shaped(f.known, f.element, "memref", any_strides(rank))
    name, (need, view) = f.parameter(whole), random_view(rng, shape)
    text, part_shape, known, key = f.random_slice(may_drop=False, dynamic=pick(rng, [0.4, 1]))
    part = shaped(known, f.element, "memref", any_strides(rank))
    target = f.op(f"memref.subview {name}{text} : {whole} to {part}")

    # The source has the same sizes, and may run backwards.
    backwards = [size > 0 and chance(rng, 0.4) for size in part_shape]
    starts = [
        int(rng.integers(max(size - count, 0) + 1)) + (count - 1) * back
        for size, count, back in zip(shape, part_shape, backwards, strict=True)
    ]
    offsets = ", ".join(map(f.index, starts))
    counts = ", ".join(
        f.index(n) if k == ANY else str(n) for n, k in zip(part_shape, known, strict=True)
    )
    steps = ", ".join(f.index(-1 if back else 1) for back in backwards)
    source = f.op(f"memref.subview {name}[{offsets}] [{counts}] [{steps}] : {whole} to {part}")
    copy = pick(
        rng,
        [
            f"memref.copy {{}}, {{}} : {part} to {part}",
            f"linalg.copy ins({{}} : {part}) outs({{}} : {part})",
        ],
    )
    callee = ""
    if chance(rng, 0.3):
        body = copy.format("%from", "%to")
        callee = f"\nfunc.func private @copy(%from: {part}, %to: {part}) {{\n{body}\nreturn }}"
        copy = f"func.call @copy({{}}, {{}}) : ({part}, {part}) -> ()"
    f.lines.append(copy.format(source, target))

    def reference(x, *_):
        f.run(x)
        indices = [
            start + np.arange(count) * (-1 if back else 1)
            for start, count, back in zip(starts, part_shape, backwards, strict=True)
        ]
        x[key] = x[np.ix_(*indices)]
        return x[np.ix_(*indices)]

    memory = [numbered(rng, need, f.element)]
    return Program(
        f.text([source], [part]) + callee, memory, reference, lambda x: [view(x), *f.values]
    )
