"""Chains of TOSA ops, with broadcasts, infinities and NaN."""

import numpy as np

from jit_support import shaped

from .program import ELEMENTS, Function, Program, chance, literal, pick, sizes, small_values

BINARY = {"add": np.add, "sub": np.subtract, "maximum": np.maximum, "minimum": np.minimum}
REDUCTIONS = {"sum": np.add, "max": np.maximum, "min": np.minimum}


class Graph(Function):
    def __init__(self, rng):
        super().__init__(rng)
        self.element, self.memory = pick(rng, ["f32", "f32", "i32"]), []
        self.name, self.x = self.input(sizes(rng, rng.integers(1, 5), zero=0))

    def type_of(self, array):
        element = next(name for name, dtype in ELEMENTS.items() if dtype == array.dtype)
        return shaped(array.shape, element)

    def input(self, shape):
        if self.memory and chance(self.rng, 0.3):
            return self.constant(pick(self.rng, [0, 0, 1, 2]), shape)
        self.memory.append(small_values(self.rng, shape, self.element))
        return self.parameter(self.type_of(self.memory[-1])), self.memory[-1]

    def constant(self, value, shape, element=None):
        element = element or self.element
        array = np.full(shape, value, ELEMENTS[element])
        t = self.type_of(array)
        text = f'"tosa.const"() {{values = dense<{literal(value, element)}> : {t}}} : () -> {t}'
        return self.op(text), array

    def shape(self, numbers):
        numbers = [int(n) for n in numbers]
        t = f"!tosa.shape<{len(numbers)}>"
        values = f"dense<{numbers}> : tensor<{len(numbers)}xindex>"
        return self.op(f"tosa.const_shape {{values = {values}}} : () -> {t}"), t

    def apply(self, op, result, *others, attributes=""):
        names, values = zip((self.name, self.x), *others, strict=True)
        types = [each if isinstance(each, str) else self.type_of(each) for each in values]
        self.x = np.asarray(result)
        self.name = self.op(
            f"tosa.{op} {', '.join(names)} {{{attributes}}} : ({', '.join(types)}) -> "
            + self.type_of(self.x)
        )

    def partner(self):
        return self.input([1 if chance(self.rng, 0.3) else size for size in self.x.shape])

    def axis(self):
        axis = int(self.rng.integers(self.x.ndim))
        return axis, f"axis = {axis} : i32"

    def binary(self):
        (op, function), other = pick(self.rng, BINARY.items()), self.partner()
        self.apply(op, function(self.x, other[1]), other)

    def multiply(self):
        other = self.partner()
        self.apply("mul", self.x * other[1], other, self.constant(0, [1], "i8"))

    def select(self):
        old, other = (self.name, self.x), self.partner()
        op, test = pick(self.rng, [("greater", np.greater), ("equal", np.equal)])
        self.apply(op, test(self.x, other[1]), other)
        self.apply("select", np.where(self.x, other[1], old[1]), other, old)

    def clamp(self):
        low, high = (f"{literal(n, self.element)} : {self.element}" for n in (-1, 1))
        self.apply("clamp", np.clip(self.x, -1, 1), attributes=f"min_val = {low}, max_val = {high}")

    def reduce(self):
        (op, function), (axis, text) = pick(self.rng, REDUCTIONS.items()), self.axis()
        result = function.reduce(self.x, axis, self.x.dtype, keepdims=True)
        self.apply(f"reduce_{op}", result, attributes=text)

    def reverse(self):
        axis, text = self.axis()
        self.apply("reverse", np.flip(self.x, axis), attributes=text)

    def concat(self):
        (axis, text), other = self.axis(), self.input(self.x.shape)
        self.apply("concat", np.concatenate([self.x, other[1]], axis), other, attributes=text)

    def transpose(self):
        order = self.rng.permutation(self.x.ndim)
        text = f"perms = array<i32: {', '.join(map(str, order))}>"
        self.apply("transpose", self.x.transpose(order), attributes=text)

    def reshape(self):
        shape = self.rng.permutation([*self.x.shape, 1])[::-1]
        shape = [*shape[:-2], shape[-2] * shape[-1]]
        self.apply("reshape", self.x.reshape(shape), self.shape(shape))

    def slice(self):
        starts = self.rng.integers(self.x.shape)
        counts = self.rng.integers(self.x.shape - starts) + 1
        key = tuple(map(slice, starts, starts + counts))
        self.apply("slice", self.x[key], self.shape(starts), self.shape(counts))

    def pad(self):
        widths = self.rng.integers(3, size=(self.x.ndim, 2))
        result = np.pad(self.x, widths, constant_values=1)
        self.apply("pad", result, self.shape(widths.ravel()), self.constant(1, [1]))

    def tile(self):
        counts = self.rng.integers(1, 3, self.x.ndim)
        self.apply("tile", np.tile(self.x, counts), self.shape(counts))

    def matmul(self):
        if self.x.ndim == 3 and self.element == "f32":
            other = self.input([len(self.x), self.x.shape[2], pick(self.rng, [1, 3, 20])])
            product = (self.x[..., None] * other[1][:, None]).sum(2)
            self.apply("matmul", product, other, *[self.constant(0, [1])] * 2)

    def pool(self):
        if self.x.ndim == 4 and self.element == "f32":
            padded = np.pad(self.x, [(0, 0), (1, 0), (0, 1), (0, 0)], constant_values=-np.inf)
            windows = np.lib.stride_tricks.sliding_window_view(padded, (2, 2), (1, 2))
            text = (
                "kernel = array<i64: 2, 2>, stride = array<i64: 1, 1>, pad = array<i64: 1, 0, 0, 1>"
            )
            self.apply("max_pool2d", windows.max((4, 5)), attributes=text)

    def argmax(self):
        axis, text = self.axis()
        self.apply("argmax", np.argmax(self.x, axis).astype(np.int32), attributes=text)


def generate(rng):
    g = Graph(rng)
    steps = [g.binary, g.multiply, g.select, g.clamp, g.reduce, g.reverse, g.concat, g.transpose]
    steps += [g.reshape, g.slice, g.pad, g.tile, *[g.matmul, g.pool, g.reduce] * 2]
    with np.errstate(all="ignore"):
        for _ in range(rng.integers(1, 5)):
            pick(rng, steps)()
        if chance(rng, 0.1):
            g.argmax()
    return Program(g.text([g.name], [g.type_of(g.x)]), g.memory, lambda *_: g.x, signed_zeros=False)
