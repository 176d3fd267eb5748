"""linalg.generic with any indices, on tensors between elementwise ops or on overlapping memrefs."""

import math

import numpy as np

from jit_support import shaped

from .program import (
    ANY,
    Function,
    Program,
    any_strides,
    chance,
    declared,
    is_float,
    pick,
    random_view,
    sizes,
    small_values,
)

COMBINERS = [
    ("addf", "addi", np.add),
    ("maximumf", "maxsi", np.maximum),
    ("minimumf", "minsi", np.minimum),
]


def random_index(rng, extents):
    """The text of an index, and its value at every point."""
    grid = np.indices(extents, sparse=True)
    i, j = rng.integers(len(extents), size=2)
    a, b, last = pick(rng, [1, 2, 3]), pick(rng, [1, 2]), max(extents[j] - 1, 0)
    plain = f"d{i}", grid[i]
    return pick(
        rng,
        [
            *[plain] * 8,
            *[(f"d{i} * {a} + d{j} * {b}", grid[i] * a + grid[j] * b)] * 3,
            ("0", 0),
            (f"d{i} + {a}", grid[i] + a),
            (f"{last} - d{j}", last - grid[j]),
            (f"d{i} + {last} - d{j}", grid[i] + last - grid[j]),
            (f"d{i} floordiv 2", grid[i] // 2),
            (f"d{i} mod 3", grid[i] % 3),
        ],
    )


def random_operands(rng, extents):
    """The indices of the inputs and, last, of the output. Each loop is an index somewhere."""
    grid = np.indices(extents, sparse=True)
    loops = rng.permutation(len(extents))
    kept = loops[: pick(rng, [len(loops), rng.integers(len(loops) + 1)])]
    inputs = [
        [random_index(rng, extents) for _ in range(rng.integers(4))]
        for _ in range(rng.integers(1, 3))
    ]
    for loop in loops[len(kept) :]:
        indices = pick(rng, inputs)
        indices.insert(rng.integers(len(indices) + 1), (f"d{loop}", grid[loop]))
    return [*inputs, [(f"d{loop}", grid[loop]) for loop in kept]], kept


def size_for(index, extents):
    text, values = index
    return extents[int(text[1])] if len(text) == 2 else int(np.max(values, initial=0)) + 1


def generate(rng):
    extents = sizes(rng, rng.integers(1, 5))
    if len(extents) == 3 and chance(rng, 0.3):
        extents = [pick(rng, [5, 18, 33]) for _ in extents]
    element = pick(rng, ["f32", "f32", "f64", "i32", "i8"])
    operands, kept = random_operands(rng, extents)
    shapes = [[size_for(index, extents) for index in indices] for indices in operands]
    if max(map(math.prod, shapes)) > 10**6:
        return generate(rng)
    on_buffers, contiguous = chance(rng, 0.5), chance(rng, 0.4)
    known = declared(rng, extents, pick(rng, [0, 0.5, 1]))
    types = [
        shaped(
            [
                known[int(text[1])]
                if len(text) == 2
                else size
                if ANY not in known and all(extents)
                else ANY
                for (text, _), size in zip(indices, shape, strict=True)
            ],
            element,
            "memref" if on_buffers else "tensor",
            any_strides(len(shape)) if on_buffers and not contiguous else "",
        )
        for indices, shape in zip(operands, shapes, strict=True)
    ]

    function, suffix = Function(rng), "f" if is_float(element) else "i"
    names = [function.parameter(type_) for type_ in types]
    squared, doubled = (not on_buffers and chance(rng, 0.4) for _ in range(2))
    if squared:
        names[0] = function.op(f"arith.mul{suffix} {names[0]}, {names[0]} : {types[0]}")
    *ops, combine = pick(rng, COMBINERS)
    loops = ", ".join(f"d{i}" for i in range(len(extents)))
    maps = [f"affine_map<({loops}) -> ({', '.join(t for t, _ in each)})>" for each in operands]
    iterators = ['"parallel"' if i in kept else '"reduction"' for i in range(len(extents))]
    two = len(names) == 3
    generic = f"""linalg.generic {{
      indexing_maps = [{", ".join(maps)}], iterator_types = [{", ".join(iterators)}]}}
      ins({", ".join(names[:-1])} : {", ".join(types[:-1])}) outs({names[-1]} : {types[-1]}) {{
    ^bb0(%x: {element}, {f"%y: {element}, " * two}%old: {element}):
      {f"%product = arith.mul{suffix} %x, %y : {element}" * two}
      %new = arith.{ops[suffix == "i"]} %old, {"%product" if two else "%x"} : {element}
      linalg.yield %new : {element} }}"""
    if on_buffers:
        function.lines.append(generic)
        text = function.text()
    else:
        result = function.op(f"{generic} -> {types[-1]}")
        if doubled:
            result = function.op(f"arith.add{suffix} {result}, {result} : {types[-1]}")
        text = function.text([result], types[-1:])

    def reference(*arrays):
        *inputs, out = arrays
        inputs[0] = inputs[0] * inputs[0] if squared else inputs[0]
        result = out.copy()
        if all(extents):
            terms = np.ones(extents, out.dtype)
            for array, indices in zip(inputs, operands, strict=False):
                terms = terms * array[tuple(values for _, values in indices)]
            reduced = [loop for loop in range(len(extents)) if loop not in kept]
            terms = terms.transpose([*kept, *reduced]).reshape(*out.shape, -1)
            result = combine(out, combine.reduce(terms, -1, out.dtype))
        if on_buffers:
            out[...] = result
            return None
        return result + result if doubled else result

    needs, views = zip(*(random_view(rng, shape, contiguous) for shape in shapes), strict=True)
    homes = [0 if chance(rng, 0.5) else i for i in range(len(shapes))]
    memory = [small_values(rng, max(needs), element) for _ in shapes]

    def arguments(*arrays):
        return [view(arrays[home]) for view, home in zip(views, homes, strict=True)]

    return Program(text, memory, reference, arguments, signed_zeros=False)
