"""A sample of the random programs that `make fuzz` runs."""

import pytest

from jit import fuzz


@pytest.mark.parametrize("seed", range(240))
def test_random_program(context, seed):
    fuzz.check(seed)
