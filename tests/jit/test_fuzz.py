"""A sample of the random programs that `make fuzz` runs."""

import pytest

from jit import fuzz


@pytest.mark.parametrize("seed", range(400))
def test_random_program(seed):
    fuzz.check(seed)
