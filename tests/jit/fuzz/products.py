"""Contractions that are large enough to be blocked, packed and shared among threads."""

import math

import numpy as np

from jit_support import DTYPES, shaped, whole_numbers

from .program import ANY, Function, Program, any_strides, chance, constant, pick, random_view

SUBSCRIPTS = [
    *["mk,kn->mn", "mk,nk->mn"] * 2,
    "km,kn->mn",
    "mk,kn->nm",
    "bmk,bkn->bmn",
    "bmk,kn->bmn",
    "mbk,bnk->bmn",
    "bmk,bkn->mn",
    "mkb,nbk->mn",
    "mk,k->m",
    "k,kn->n",
    "mk,kbn->nmb",
]
# Of the factors, and of the sum.
ELEMENTS = [
    *[("f32", "f32")] * 5,
    *[("i8", "i32")] * 2,
    ("i16", "i32"),
    ("i8", "i8"),
    ("i64", "i64"),
    ("f64", "f64"),
    ("f32", "f64"),
    ("bf16", "f32"),
    ("f16", "f32"),
    ("bf16", "bf16"),
]


def generate(rng):
    subscripts, (element, total) = pick(rng, SUBSCRIPTS), pick(rng, ELEMENTS)
    terms = subscripts.replace("->", ",").split(",")
    loops = sorted(set("".join(terms)))
    sizes = {
        loop: pick(rng, [0, 1, 1, 4, 7, 13, 24, 33, 64, 129, 300, 1100, 2051]) for loop in loops
    }
    sizes["b"] = pick(rng, [1, 2, 3, 9])
    if math.prod(max(sizes[loop], 1) for loop in loops) > 3 * 10**7:
        return generate(rng)
    # Sums of 16-bit floats are exact only on tensors, where they are rounded once.
    on_buffers = total != "bf16" and chance(rng, 0.25)
    is_strided = on_buffers and chance(rng, 0.6)
    weights = None if on_buffers else pick(rng, [None, None, 0, 1, 1])
    fixed = "" if weights is None else terms[weights]
    known = {loop: ANY if loop not in fixed and chance(rng, 0.3) else sizes[loop] for loop in loops}
    elements = element, element, total
    kind = "memref" if on_buffers else "tensor"
    types = [
        shaped([known[loop] for loop in term], each, kind, any_strides(len(term)) * is_strided)
        for term, each in zip(terms, elements, strict=True)
    ]
    shapes = [[sizes[loop] for loop in term] for term in terms]
    limit = 127 if element == "i8" else 2

    function, memory, views, names = Function(rng), [], [], []
    for position, (type_, shape, each) in enumerate(zip(types, shapes, elements, strict=True)):
        if position == weights:
            values = whole_numbers(rng, shape, each, limit)
            names.append(function.op(constant(values, type_)))
            continue
        need, view = random_view(rng, shape, contiguous=not is_strided or chance(rng, 0.5))
        memory.append(whole_numbers(rng, need, each, limit))
        views.append(view)
        names.append(function.parameter(type_))

    is_real = "f" in total
    from_zero, subtracts = (not on_buffers and chance(rng, 0.6) for _ in range(2))
    init, t = names[2], types[2]
    if from_zero:
        zero = function.op(f"arith.constant 0{'.0' * is_real} : {total}")
        init = function.op(f"linalg.fill ins({zero} : {total}) outs({init} : {t}) -> {t}")
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(term)})>" for term in terms)
    operands = f"ins({names[0]}, {names[1]} : {types[0]}, {types[1]}) outs({init} : {t})"
    product = f"linalg.contract indexing_maps = [{maps}] {operands}"
    if on_buffers:
        function.lines.append(product)
        text = function.text()
    else:
        result = function.op(f"{product} -> {t}")
        if subtracts:
            result = function.op(f"arith.sub{'f' if is_real else 'i'} {names[2]}, {result} : {t}")
        text = function.text([result], [t])

    def reference(*arrays):
        *factors, out = arrays
        if weights is not None:
            factors.insert(weights, values)
        sums = np.einsum(subscripts, *(x.astype(np.float64) for x in factors), optimize=True)
        sums = sums + (0 if from_zero else out.astype(np.float64))
        sums = (sums if is_real else sums.astype(np.int64)).astype(DTYPES[total])
        if on_buffers:
            out[...] = sums
            return None
        return out - sums if subtracts else sums

    def arguments(*arrays):
        return [view(array) for view, array in zip(views, arrays, strict=True)]

    return Program(text, memory, reference, arguments, signed_zeros=False)
