"""A random program, what it must do, and the pieces that generators share."""

import dataclasses
from collections.abc import Callable

import numpy as np

import mlir.jit
from jit_support import DTYPES
from mlir import ir

ELEMENTS = DTYPES | {"i1": np.bool_}
ANY = "?"


@dataclasses.dataclass
class Program:
    text: str
    # Both sides get a copy of these arrays, all of which are compared afterwards.
    memory: list
    # Takes the arguments of @f and does what it does, which may be to raise.
    reference: Callable
    # From the arrays to the arguments.
    arguments: Callable = lambda *arrays: arrays
    # Off where MLIR leaves the sign of a zero open.
    signed_zeros: bool = True

    def check(self, threads):
        f = mlir.jit.compile(ir.Module.parse(self.text), threads=threads).f
        (ours, got), (theirs, expected) = self.outcome(f), self.outcome(self.reference)
        if isinstance(expected, Exception) or isinstance(got, Exception):
            assert type(got) is type(expected), f"got {got!r}, not {expected!r}"
        else:
            assert len(got) == len(expected)
            ours, theirs = [*got, *ours], [*expected, *theirs]
        for a, b in zip(ours, theirs, strict=True):
            self.compare(np.asarray(a), np.asarray(b))

    def outcome(self, function):
        arrays = [array.copy() for array in self.memory]
        try:
            with np.errstate(all="ignore"):
                results = function(*self.arguments(*arrays))
        except (IndexError, ValueError, ZeroDivisionError, RuntimeError) as error:
            return arrays, error
        return arrays, results if isinstance(results, tuple) else [results][: results is not None]

    def compare(self, got, expected):
        assert got.shape == expected.shape, (got.shape, expected.shape)
        if expected.dtype.kind in "fV":
            got, expected = got.astype(np.float64), expected.astype(np.float64)
            if self.signed_zeros:
                signs = [np.signbit(each[each == 0]) for each in (got, expected)]
                np.testing.assert_array_equal(got, expected)
                np.testing.assert_array_equal(*signs, err_msg="signs of zeros")
        np.testing.assert_array_equal(got, expected)


def pick(rng, options):
    options = list(options)
    return options[rng.integers(len(options))]


def chance(rng, probability):
    return bool(rng.random() < probability)


def sizes(rng, rank, zero=0.04):
    """Mostly small, often 1, and now and then longer than a vector."""
    shape = [0 if chance(rng, zero) else pick(rng, [1, 1, 2, 3, 4, 5, 7]) for _ in range(rank)]
    if rank and chance(rng, 0.3):
        shape[rng.integers(rank)] = pick(rng, [8, 16, 17, 37])
    return shape


def declared(rng, shape, dynamic=0.4):
    return [ANY if chance(rng, dynamic) else size for size in shape]


def is_float(element):
    return "f" in element


def special_values(rng, shape, element):
    """Any bits, mixed with the values at the edges of the type."""
    dtype = np.dtype(ELEMENTS[element])
    bits = np.dtype(f"u{dtype.itemsize}")
    raw = rng.integers(0, np.iinfo(bits).max, shape, bits, endpoint=True)
    if element == "i1":
        return np.asarray(raw * rng.integers(0, 2, shape, bits)).view(dtype)
    top = 1 << (8 * dtype.itemsize - 1)
    edges = np.array([0, 1, 2, top - 1, top, top + 1, 2 * top - 1], bits).view(dtype)
    with np.errstate(all="ignore"):
        if is_float(element):
            edges = np.append(edges, np.array([np.inf, -np.inf, 0.5, -2.5]).astype(dtype))
        small = np.asarray(rng.integers(-3, 4, shape)).astype(dtype)
        choices = [np.asarray(raw).view(dtype), edges[rng.integers(len(edges), size=shape)], small]
        which = rng.integers(3, size=shape)
        values = np.where(which == 0, choices[0], np.where(which == 1, *choices[1:]))
        # What an op makes of a signalling NaN is left open.
        values[values != values] = np.nan if is_float(element) else 0
    return values


def small_values(rng, shape, element, specials=True):
    """Their sums and products are exact in any order."""
    values = np.asarray(rng.integers(-2, 3, shape)).astype(ELEMENTS[element])
    if specials and is_float(element) and chance(rng, 0.4):
        values[rng.random(shape) < pick(rng, [0.1, 1])] = pick(rng, [np.inf, -np.inf, np.nan])
    return values


def literal(value, element):
    if element == "i1":
        return "true" if value else "false"
    if is_float(element):
        array = np.asarray(value, ELEMENTS[element])
        return hex(array.view(f"u{array.itemsize}").item())
    return str(int(value))


def constant(values, type_):
    digits = f'"0x{values.tobytes().hex()}"' if values.size else ""
    return f"arith.constant dense<{digits}> : {type_}"


def any_strides(rank):
    return f", strided<[{', '.join('?' * rank)}], offset: ?>"


def random_view(rng, shape, contiguous=False):
    """How many elements a view of `shape` needs, and a function that makes it of a flat array."""
    rank, start = len(shape), int(rng.integers(3))
    order = np.arange(rank) if contiguous else rng.permutation(rank)
    steps = [1 if contiguous else pick(rng, [1, 1, 2, -1]) for _ in shape]
    whole = [shape[axis] * abs(steps[axis]) for axis in order]
    count = int(np.prod(whole))

    def view(flat):
        moved = flat[start : start + count].reshape(whole).transpose(np.argsort(order))
        return moved[(*(slice(None, None, step) for step in steps), ...)]

    return start + count + 2, view


class Function:
    """Writes @f line by line."""

    def __init__(self, rng):
        self.rng, self.parameters, self.lines, self.values = rng, [], [], []

    def parameter(self, type_):
        self.parameters.append(f"%a{len(self.parameters)}: {type_}")
        return f"%a{len(self.parameters) - 1}"

    def op(self, text):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return name

    def index(self, number):
        """A constant or an argument. Such arguments come last, and are in `values`."""
        if chance(self.rng, 0.3):
            return self.op(f"arith.constant {number} : index")
        self.values.append(int(number))
        return self.parameter("index")

    def mixed(self, number, dynamic=0.4):
        return self.index(number) if chance(self.rng, dynamic) else str(number)

    def text(self, results=(), types=()):
        names, types = ", ".join(results), ", ".join(types)
        return "\n".join(
            [
                f"func.func @f({', '.join(self.parameters)}) -> ({types}) {{",
                *self.lines,
                f"return {names} : {types}" if results else "return",
                "}",
            ]
        )
