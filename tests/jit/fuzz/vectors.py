"""Vector ops that touch memory, near and past its ends, and reductions under masks."""

import numpy as np

from jit_support import shaped

from .program import (
    ELEMENTS,
    Function,
    Program,
    any_strides,
    chance,
    declared,
    literal,
    pick,
    random_view,
    small_values,
    special_values,
)


class Vectors(Function):
    def __init__(self, rng):
        super().__init__(rng)
        self.memory = []
        self.lines.append("%zero = arith.constant 0 : index")

    def vector(self, array, element):
        """Has `array` passed in, and gives its name and type as a vector."""
        self.memory.append(array)
        source, t = shaped(array.shape, element), shaped(array.shape, element, "vector")
        name, padding = self.parameter(source), self.op(f"ub.poison : {element}")
        zeros = ", ".join(["%zero"] * array.ndim)
        return self.op(f"vector.transfer_read {name}[{zeros}], {padding} : {source}, {t}"), t

    def mask(self, shape):
        """Comes after all other arrays."""
        if chance(self.rng, 0.5):
            on = np.asarray(self.rng.random(shape) < pick(self.rng, [0, 0.3, 0.8]))
            return *self.vector(on, "i1"), on
        ends = [pick(self.rng, [-1, 0, 1, size - 1, size, 2**32]) for size in shape]
        t = shaped(shape, "i1", "vector")
        on = np.all([axis < end for axis, end in zip(np.indices(shape), ends, strict=True)], 0)
        return self.op(f"vector.create_mask {', '.join(map(self.index, ends))} : {t}"), t, on

    def returning(self, name, shape, element):
        t, zeros = shaped(shape, element), ", ".join(["%zero"] * len(shape))
        empty = self.op(f"tensor.empty() : {t}")
        write = f"vector.transfer_write {name}, {empty}[{zeros}]"
        return self.text([self.op(f"{write} : {shaped(shape, element, 'vector')}, {t}")], [t])


def generate_access(rng):
    f, element = Vectors(rng), pick(rng, ["f32", "i8", "i64", "i1"])
    kind = pick(rng, ["plain", "masked", "packed", "scattered", "transfer", "transfer"])
    is_transfer, writes = kind == "transfer", chance(rng, 0.5)
    shape = [pick(rng, [1, 4, 6, 9]) for _ in range(rng.integers(1, 4))]
    rank = rng.integers(1, min(len(shape), 2) + 1) if kind in ("plain", "transfer") else 1
    lanes = [pick(rng, [1, 2, 3, 4, 8]) for _ in range(rank)]
    axes = rng.permutation(len(shape))[:rank] if is_transfer else np.arange(len(shape))[-rank:]
    strided = is_transfer and chance(rng, 0.4)
    base = shaped(declared(rng, shape), element, "memref", any_strides(len(shape)) * strided)
    need, view = random_view(rng, shape, contiguous=not strided)
    f.memory.append(special_values(rng, need, element))
    buffer = f.parameter(base)

    data = special_values(rng, lanes, element)
    value, t = f.vector(data, element)
    offsets = np.indices(lanes)
    if kind == "scattered":
        offsets = rng.permutation(np.arange(-1, 9, dtype=np.int32))[None, : lanes[0]]
        scattered, offsets_type = f.vector(offsets[0], "i32")
    on, mask = np.ones(lanes, bool), None
    if kind != "plain" and (not is_transfer or chance(rng, 0.5)):
        order = np.argsort(axes)
        mask, mask_type, on = f.mask([lanes[i] for i in order])
        on = on.transpose(np.argsort(order))
    if kind == "packed":
        offsets = (np.cumsum(on) - 1)[None]
    starts = [
        pick(rng, [-1, size, 2**32, 2**63 - 1])
        if chance(rng, 0.04)
        else pick(rng, [0, rng.integers(size)])
        for size in shape
    ]
    at = f"{buffer}[{', '.join(map(f.index, starts))}]"
    clipped = [is_transfer and chance(rng, 0.6) for _ in lanes]

    if is_transfer:
        loops, used = (", ".join(f"d{i}" for i in each) for each in (range(len(shape)), axes))
        bounds = ", ".join("false" if each else "true" for each in clipped)
        rest = f", {mask}" * bool(mask)
        rest += f" {{in_bounds = [{bounds}], permutation_map = affine_map<({loops}) -> ({used})>}}"
        one = f.op(f"arith.constant {literal(1, element)}" + f" : {element}" * (element != "i1"))
        read = f"transfer_read {at}, {one}{rest} : {base}, {t}"
        write = f"transfer_write {value}, {at}{rest} : {t}, {base}"
    elif kind == "plain":
        read, write = f"load {at} : {base}, {t}", f"store {value}, {at} : {base}, {t}"
    else:
        load, store = {
            "masked": ("maskedload", "maskedstore"),
            "packed": ("expandload", "compressstore"),
            "scattered": ("gather", "scatter"),
        }[kind]
        if kind == "scattered":
            at, base = f"{at} [{scattered}]", f"{base}, {offsets_type}"
        operands = f"{at}, {mask}, {value} : {base}, {mask_type}, {t}"
        read, write = f"{load} {operands} into {t}", f"{store} {operands}"
    if writes:
        f.lines.append(f"vector.{write}")
    text = f.text() if writes else f.returning(f.op(f"vector.{read}"), lanes, element)

    def reference(array, *_):
        places = {}
        for lane in zip(*np.nonzero(on), strict=True):
            place = [int(start) for start in starts]
            for axis, offset in zip(axes, offsets, strict=True):
                place[axis] += int(offset[lane])
            if kind == "scattered" and all(
                0 <= i < n for i, n in zip(place[:-1], shape, strict=False)
            ):
                # The offsets run on from one row to the next.
                flat = int(np.ravel_multi_index([*place[:-1], 0], shape)) + place[-1]
                place = np.unravel_index(flat, shape) if 0 <= flat < array.size else place
            loose = {axis for axis, each in zip(axes, clipped, strict=True) if each}
            limits = [2**62 if axis in loose else size for axis, size in enumerate(shape)]
            if not all(0 <= i < limit for i, limit in zip(place, limits, strict=True)):
                raise IndexError
            if all(i < size for i, size in zip(place, shape, strict=True)):
                places[lane] = tuple(place)
        result = np.ones(lanes, ELEMENTS[element]) if is_transfer else data.copy()
        for lane, place in places.items():
            result[lane] = array[place]
        for lane, place in places.items() if writes else ():
            array[place] = data[lane]
        return None if writes else result

    return Program(text, f.memory, reference, lambda x, *rest: [view(x), *rest, *f.values])


FLOAT_KINDS = {
    "add": np.add,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
}
INTEGER_KINDS = {
    "add": np.add,
    "mul": np.multiply,
    "maxsi": np.maximum,
    "minsi": np.minimum,
    "xor": np.bitwise_xor,
    "and": np.bitwise_and,
}


def generate_reduction(rng):
    f, element = Vectors(rng), pick(rng, ["f32", "f64", "f16", "i32", "i8"])
    kind, function = pick(rng, (FLOAT_KINDS if "f" in element else INTEGER_KINDS).items())
    shape = [pick(rng, [1, 2, 3, 5]) for _ in range(rng.integers(1, 4))]
    axes = sorted(rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist())
    left = [size for axis, size in enumerate(shape) if axis not in axes]
    data, start = small_values(rng, shape, element), small_values(rng, left or [1], element)
    (source, t), (initial, result) = f.vector(data, element), f.vector(start, element)
    if not left:
        initial, result = f.op(f"vector.extract {initial}[0] : {element} from {result}"), element
    text = f"vector.multi_reduction <{kind}>, {source}, {initial} {axes} : {t} to {result}"
    if len(shape) == 1 and chance(rng, 0.5):
        text = f"vector.reduction <{kind}>, {source}, {initial} : {t} into {result}"
    on = np.ones(shape, bool)
    if chance(rng, 0.6):
        mask, mask_type, on = f.mask(shape)
        text = f"vector.mask {mask} {{ {text} }} : {mask_type} -> {result}"
    name = f.op(text)

    def reference(*_):
        total = start.reshape(left).copy()
        for lane in zip(*np.nonzero(on), strict=True):
            place = tuple(i for axis, i in enumerate(lane) if axis not in axes)
            total[place] = function(total[place], data[lane])
        return total

    text = f.returning(name, left, element) if left else f.text([name], [element])
    return Program(
        text, f.memory, reference, lambda *arrays: [*arrays, *f.values], signed_zeros=False
    )
