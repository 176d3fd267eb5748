"""mlir.runtime: memref descriptors to and from NumPy."""

import ctypes
import gc

import ml_dtypes
import numpy as np
import pytest

from jit_support import DTYPES, assert_same, in_layouts
from mlir import runtime


def round_trips(array):
    ranked = runtime.get_ranked_memref_descriptor(array)
    unranked = runtime.get_unranked_memref_descriptor(array)
    return [
        runtime.ranked_memref_to_numpy(ctypes.pointer(ranked)),
        runtime.unranked_memref_to_numpy(ctypes.pointer(unranked), array.dtype),
    ]


FLOAT8 = [ml_dtypes.float8_e5m2, ml_dtypes.float8_e3m4, ml_dtypes.float8_e4m3]


@pytest.mark.parametrize("dtype", [*DTYPES.values(), np.bool_, np.uint16, *FLOAT8])
def test_round_trip_shares_memory(dtype):
    for array in in_layouts(np.arange(6).reshape(2, 3).astype(dtype)):
        for view in round_trips(array):
            assert_same(view, array)
            assert np.shares_memory(view, array)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0)])
def test_scalar_and_empty_arrays(shape):
    for view in round_trips(np.ones(shape)):
        assert_same(view, np.ones(shape))


def test_a_view_keeps_the_array_alive():
    views = round_trips(np.arange(1_000_000))
    gc.collect()
    overwriting = np.ones(1_000_000, int)
    assert [view[-1] for view in views] == [999_999 * overwriting[0]] * 2


def test_offset_and_strides_count_elements():
    array = np.arange(12, dtype=np.float32).reshape(3, 4)
    descriptor = runtime.get_ranked_memref_descriptor(array)
    assert type(descriptor) is runtime.make_nd_memref_descriptor(2, ctypes.c_float)
    assert (descriptor.offset, descriptor.shape[:], descriptor.strides[:]) == (0, [3, 4], [4, 1])
    descriptor.offset, descriptor.shape[:], descriptor.strides[:] = 5, [2, 2], [4, 2]
    assert_same(runtime.ranked_memref_to_numpy(ctypes.pointer(descriptor)), array[1:, 1::2])
    assert runtime.move_aligned_ptr_by_offset(descriptor.aligned, 7)[0] == 7


def test_element_types():
    assert runtime.as_ctype(np.complex64) is runtime.C64
    assert runtime.as_ctype(np.dtype("f8")) is ctypes.c_double
    assert ctypes.sizeof(runtime.make_zero_d_memref_descriptor(runtime.F16)) == 24
    pairs = np.ctypeslib.as_array((runtime.C128 * 1)((1, 2)))
    assert_same(runtime.to_numpy(pairs), np.array([1 + 2j]))


@pytest.mark.parametrize(
    "array, error, cause",
    [
        (np.zeros(3, [("x", "i4"), ("tag", "i2")])["x"], ValueError, "no multiples"),
        (np.zeros(3, ">i4"), ValueError, "byte order"),
        ([1, 2], TypeError, "not list"),
    ],
)
def test_arrays_that_no_descriptor_fits(array, error, cause):
    with pytest.raises(error, match=cause):
        runtime.get_ranked_memref_descriptor(array)


def test_a_descriptor_that_was_never_filled():
    with pytest.raises(ValueError, match="null pointer"):
        runtime.ranked_memref_to_numpy(
            ctypes.pointer(runtime.make_zero_d_memref_descriptor(ctypes.c_float)())
        )
    empty = runtime.make_nd_memref_descriptor(1, ctypes.c_float)()
    assert runtime.ranked_memref_to_numpy(ctypes.pointer(empty)).shape == (0,)
