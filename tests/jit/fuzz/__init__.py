"""Seeded random programs, each with what NumPy or a small interpreter makes of it.

PYTHONPATH=tests python -m jit.fuzz COUNT [FIRST_SEED]
"""

import numpy as np

from . import arithmetic, loops, networks, products, slicing, structured, tosa, vectors

GENERATORS = [
    arithmetic.generate,
    structured.generate,
    slicing.generate_tensors,
    slicing.generate_memrefs,
    tosa.generate,
    vectors.generate_access,
    vectors.generate_reduction,
    loops.generate,
    networks.generate,
    products.generate,
]


def check(seed):
    """Needs an entered context."""
    program = GENERATORS[seed % len(GENERATORS)](np.random.default_rng(seed))
    try:
        program.check(threads=1 + seed % 3)
    except Exception as error:
        error.add_note(program.text)
        raise
