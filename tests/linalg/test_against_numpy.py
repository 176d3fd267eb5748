"""One op of each family, run and compared with NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

from linalg_support import run, sample
from mlir import ir
from mlir.dialects import arith, linalg

pytestmark = [
    pytest.mark.usefixtures("context"),
    pytest.mark.parametrize("dtype", [np.float32, np.int32]),
]


def maps(loops, *results):
    return [ir.AffineMap.get(loops, 0, [ir.AffineDimExpr.get(d) for d in dims]) for dims in results]


def add(x, y):
    return arith.addf(x, y) if isinstance(x.type, ir.FloatType) else arith.addi(x, y)


def windows(image):
    """The 3x2 windows of an NHWC image for strides (2, 1) and dilations (1, 2), as NHWCKL."""
    return sliding_window_view(image, (3, 3), axis=(1, 2))[:, ::2, :, :, :, ::2]


STEPS = {"strides": [2, 1], "dilations": [1, 2]}


def test_fill(dtype):
    result = run(lambda x, out: linalg.fill(x, outs=[out]), dtype(7), sample((2, 3), dtype))
    assert_array_equal(result, np.full((2, 3), 7))


def test_copy_casts(dtype):
    source, out = sample(5, np.int8), np.zeros(5, dtype)
    assert_array_equal(run(lambda x, y: linalg.copy(x, outs=[y]), source, out), source)
    unsigned = run(
        lambda x, y: linalg.copy(x, outs=[y], cast=linalg.TypeFn.cast_unsigned), source, out
    )
    assert_array_equal(unsigned, source.view(np.uint8))


def test_binary(dtype):
    a, b = sample((3, 4), dtype), sample((3, 4), dtype, 1)
    assert_array_equal(run(lambda x, y: linalg.max(x, y, outs=[x]), a, b), np.maximum(a, b))


def test_elementwise_with_maps(dtype):
    a, b, out = sample((4, 3), dtype), sample(4, dtype, 1), np.zeros((3, 4), dtype)

    def body(x, y, z):
        layout = maps(2, (1, 0), (1,), (0, 1))
        return linalg.elementwise(
            x, y, outs=[z], kind=linalg.ElementwiseKind.sub, indexing_maps=layout
        )

    assert_array_equal(run(body, a, b, out), a.T - b)


def test_matmul(dtype):
    a, b, c = sample((3, 5), dtype), sample((5, 4), dtype, 1), sample((3, 4), dtype, 2)
    assert_array_equal(run(lambda x, y, z: linalg.matmul(x, y, outs=[z]), a, b, c), c + a @ b)


@pytest.mark.parametrize("generic", [False, True])
def test_contract(dtype, generic):
    a, b, c = sample((2, 5, 3), dtype), sample((4, 5), dtype, 1), sample((2, 3, 4), dtype, 2)

    def body(x, y, z):
        layout = maps(4, (0, 3, 1), (2, 3), (0, 1, 2))
        return linalg.contract(x, y, outs=[z], indexing_maps=layout, emit_generic=generic)

    assert_array_equal(run(body, a, b, c), c + np.einsum("bkm,nk->bmn", a, b))


def test_convolution(dtype):
    image, kernel = sample((2, 7, 6, 3), dtype), sample((3, 2, 3, 4), dtype, 1)
    expected = np.einsum("nhwckl,klcf->nhwf", windows(image), kernel)
    result = run(
        lambda x, k, y: linalg.conv_2d_nhwc_hwcf(x, k, outs=[y], **STEPS),
        image,
        kernel,
        np.zeros(expected.shape, dtype),
    )
    assert_array_equal(result, expected)


def test_depthwise_convolution(dtype):
    image, kernel = sample((2, 7, 6, 3), dtype), sample((3, 2, 3), dtype, 1)
    expected = np.einsum("nhwckl,klc->nhwc", windows(image), kernel)
    result = run(
        lambda x, k, y: linalg.depthwise_conv_2d_nhwc_hwc(x, k, outs=[y], **STEPS),
        image,
        kernel,
        np.zeros(expected.shape, dtype),
    )
    assert_array_equal(result, expected)


def test_pooling(dtype):
    image = sample((2, 7, 6, 3), dtype)
    expected = windows(image).max(axis=(4, 5))
    result = run(
        lambda x, k, y: linalg.pooling_nhwc_max(x, k, outs=[y], **STEPS),
        image,
        np.zeros((3, 2), dtype),
        np.full(expected.shape, -99, dtype),
    )
    assert_array_equal(result, expected)


def test_generic(dtype):
    def body(x, y):
        @linalg.generic(
            [x], [y], maps(2, (0, 1), (1,)), ["reduction", linalg.IteratorType.parallel]
        )
        def sums(element, total):
            return add(element, total)

        return sums

    a = sample((3, 4), dtype)
    assert_array_equal(run(body, a, np.zeros(4, dtype)), a.sum(axis=0))


def test_map_and_reduce(dtype):
    def body(x, y):
        element = x.type.element_type

        @linalg.map([x.type], [x], x)
        def doubled(value: element, _: element):
            return add(value, value)

        @linalg.reduce([y.type], [doubled], [y], [1])
        def sums(value: element, total: element):
            return add(value, total)

        return sums

    a = sample((3, 4), dtype)
    assert_array_equal(run(body, a, np.zeros(3, dtype)), 2 * a.sum(axis=1))


def test_transpose_and_broadcast(dtype):
    def body(x, y, z):
        transposed = linalg.transpose(x, outs=[y], permutation=[2, 0, 1])
        return linalg.broadcast(transposed, outs=[z], dimensions=[1]).results[0]

    a = sample((2, 3, 4), dtype)
    result = run(body, a, np.zeros((4, 2, 3), dtype), np.zeros((4, 5, 2, 3), dtype))
    assert_array_equal(result, np.broadcast_to(a.transpose(2, 0, 1)[:, None], (4, 5, 2, 3)))


def test_pack_and_unpack(dtype):
    def body(x, tiles, padding, y):
        packed = linalg.pack(x, tiles, [0, 1], [2, 4], padding_value=padding)
        return packed, linalg.unpack(packed, y, [0, 1], [2, 4])

    a = sample((4, 7), dtype)
    packed, unpacked = run(body, a, np.zeros((2, 2, 2, 4), dtype), dtype(42), np.zeros_like(a))
    padded = np.pad(a, ((0, 0), (0, 1)), constant_values=42)
    assert_array_equal(packed, padded.reshape(2, 2, 2, 4).transpose(0, 2, 1, 3))
    assert_array_equal(unpacked, a)
