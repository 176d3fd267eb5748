"""Chains of elementwise ops and conversions, on special values, which must round as written."""

import numpy as np

from jit_support import shaped

from .program import (
    ANY,
    ELEMENTS,
    Function,
    Program,
    chance,
    is_float,
    literal,
    pick,
    special_values,
)

FLOATS, INTEGERS = ["f16", "bf16", "f32", "f64"], ["i8", "i16", "i32", "i64"]


def width(element):
    return int(element.lstrip("bif"))


def unsigned(x):
    return x.view(f"u{x.itemsize}")


def extremum(choose, on_tie):
    """Unlike NumPy's, orders the two zeros."""
    return lambda a, b: np.where(
        a == b, on_tie(unsigned(a), unsigned(b)).view(a.dtype), choose(a, b)
    )


def round_once(exact, element):
    """`exact` is a long double, which holds any i64 or f64."""
    digits, least = {"f16": (11, -24), "bf16": (8, -133), "f32": (24, -149), "f64": (53, -1074)}[
        element
    ]
    unit = np.maximum(np.frexp(exact)[1] - digits, least)
    return np.ldexp(np.rint(np.ldexp(exact, -unit)), unit).astype(float).astype(ELEMENTS[element])


FLOAT_OPS = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.maximumf": extremum(np.maximum, np.bitwise_and),
    "arith.minimumf": extremum(np.minimum, np.bitwise_or),
}
FLOAT_FUNCTIONS = {
    "arith.negf": np.negative,
    "math.absf": np.abs,
    "math.sqrt": np.sqrt,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
}
INTEGER_OPS = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.xori": np.bitwise_xor,
    "arith.maxsi": np.maximum,
    "arith.minui": lambda a, b: np.minimum(unsigned(a), unsigned(b)).view(a.dtype),
}
DIVISIONS = {
    "arith.floordivsi": np.floor_divide,
    "arith.ceildivsi": lambda a, b: a // b + (a % b != 0),
    "arith.divsi": lambda a, b: (a - np.fmod(a, b)) // b,
    "arith.remsi": np.fmod,
    "arith.ceildivui": lambda a, b: (
        unsigned(a) // unsigned(b) + (unsigned(a) % unsigned(b) != 0)
    ).view(a.dtype),
}
FLOAT_TESTS = {"olt": np.less, "oeq": np.equal, "une": np.not_equal, "uge": lambda a, b: ~(a < b)}
INTEGER_TESTS = {"slt": np.less, "ne": np.not_equal, "ugt": lambda a, b: unsigned(a) > unsigned(b)}


class Chain(Function):
    """Each value is its name, its element type and its numbers."""

    def __init__(self, rng):
        super().__init__(rng)
        self.count, self.memory, self.pool = pick(rng, [1, 4, 19, 40]), [], []
        self.kind = pick(rng, ["tensor", "tensor", "vector"])
        self.shape = [ANY if self.kind == "tensor" and chance(rng, 0.5) else self.count]

    def type_of(self, element):
        return shaped(self.shape, element, self.kind)

    def operand(self, element):
        rng, known = self.rng, [value for value in self.pool if value[1] == element]
        if known and chance(rng, 0.6):
            return pick(rng, known)
        if chance(rng, 0.3) and self.shape != [ANY]:
            return self.constant(special_values(rng, (), element), element)
        numbers = special_values(rng, self.count, element)
        self.memory.append(numbers)
        name = self.parameter(shaped(self.shape, element))
        if self.kind == "vector":
            padding = self.op(f"ub.poison : {element}")
            types = f"{shaped(self.shape, element)}, {self.type_of(element)}"
            name = self.op(f"vector.transfer_read {name}[%zero], {padding} : {types}")
        self.pool.append((name, element, unsigned(numbers) != 0 if element == "i1" else numbers))
        return self.pool[-1]

    def constant(self, number, element):
        name = self.op(
            f"arith.constant dense<{literal(number, element)}> : {self.type_of(element)}"
        )
        return name, element, np.full(self.count, bool(number) if element == "i1" else number)

    def convert(self, value, target):
        name, source, x = value
        if source == target:
            return value
        if is_float(source) and not is_float(target):
            return self.convert(self.compare(value), target)
        if is_float(source) and width(source) == width(target):
            return self.convert(self.convert(value, "f32"), target)
        signed = source != "i1" and chance(self.rng, 0.5)
        exact = x.astype(float) if is_float(source) else x if signed else unsigned(x)
        if is_float(target):
            op = "extf" if width(target) > width(source) else "truncf"
            op = op if is_float(source) else "sitofp" if signed else "uitofp"
            y = round_once(exact.astype(np.longdouble), target)
        elif source != "i1" and chance(self.rng, 0.3):
            op, y = "index_cast" if signed else "index_castui", exact.astype(ELEMENTS[target])
            name = self.op(f"arith.{op} {name} : {self.type_of(source)} to {self.type_of('index')}")
            source = "index"
        else:
            op = "trunci" if width(target) < width(source) else "extsi" if signed else "extui"
            y = exact.astype(ELEMENTS[target])
        text = f"arith.{op} {name} : {self.type_of(source)} to {self.type_of(target)}"
        return self.op(text), target, y

    def compare(self, value):
        (a, element, x), (b, _, y) = value, self.operand(value[1])
        name, test = pick(self.rng, (FLOAT_TESTS if is_float(element) else INTEGER_TESTS).items())
        op = "cmpf" if is_float(element) else "cmpi"
        return self.op(f"arith.{op} {name}, {a}, {b} : {self.type_of(element)}"), "i1", test(x, y)

    def step(self, value):
        rng, (a, element, x) = self.rng, value
        t = self.type_of(element)
        if element == "i1" and chance(rng, 0.5):
            element = pick(rng, FLOATS + INTEGERS)
            (b, _, y), (c, _, z) = self.operand(element), self.operand(element)
            text = f"arith.select {a}, {b}, {c} : {t}, {self.type_of(element)}"
            return self.op(text), element, np.where(x, y, z)
        if element == "i1" or chance(rng, 0.3):
            return self.convert(value, pick(rng, FLOATS + INTEGERS))
        if chance(rng, 0.15):
            return self.compare(value)
        if is_float(element) and chance(rng, 0.3):
            op, function = pick(rng, FLOAT_FUNCTIONS.items())
            return self.op(f"{op} {a} : {t}"), element, function(x)
        b, _, y = self.operand(element)
        ops = FLOAT_OPS if is_float(element) else INTEGER_OPS
        if not is_float(element) and chance(rng, 0.5):
            if self.shape != [ANY]:
                b, _, y = self.constant(ELEMENTS[element](pick(rng, [1, 2, 3, -2, -7])), element)
            if y.all() and (y != -1).all():
                ops = DIVISIONS
        op, function = pick(rng, ops.items())
        return self.op(f"{op} {a}, {b} : {t}"), element, function(x, y).astype(x.dtype)


def generate(rng):
    chain = Chain(rng)
    chain.lines.append("%zero = arith.constant 0 : index")
    with np.errstate(all="ignore"):
        value = chain.operand(pick(rng, [*FLOATS, *INTEGERS, "i1"]))
        for _ in range(rng.integers(1, 7)):
            chain.pool.append(value := chain.step(value))
    name, element, expected = value
    result = shaped(chain.shape, element)
    if chain.kind == "vector":
        empty = chain.op(f"tensor.empty() : {result}")
        name = chain.op(
            f"vector.transfer_write {name}, {empty}[%zero] : {chain.type_of(element)}, {result}"
        )
    return Program(chain.text([name], [result]), chain.memory, lambda *_: expected)
