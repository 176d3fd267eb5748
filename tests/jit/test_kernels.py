"""What the default schedule makes of networks: which kernels, and which copies of the weights."""

import ctypes
import re

import ml_dtypes
import numpy as np
import pytest

from jit.fuzz.networks import Network
from jit.fuzz.program import constant
from jit_support import (
    allocated_bytes,
    assert_same,
    compile_text,
    kernel_calls,
    shaped,
    structured,
    whole_numbers,
)

STEPS = "{strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}"


@pytest.fixture
def rng():
    return np.random.default_rng(17)


@pytest.fixture
def network(rng):
    return Network(rng, "f32", (1, 16, 12, 12), is_dynamic=False)


def layer(network, x):
    """A convolution of 3x3 with a bias, a scale for each channel and two clamps."""
    values = network.random((16, 16, 3, 3))
    weights = network.op(constant(values, shaped(values.shape))), shaped(values.shape)
    views = np.lib.stride_tricks.sliding_window_view(x[1], (3, 3), axis=(2, 3))
    sums = np.einsum("nchwij,fcij->nfhw", views, values)
    bias = network.per_channel(sums.shape)
    name = network.slide("conv_2d_nchw_fchw", STEPS, x, weights, bias[0], sums.shape)
    return network.scale((name, sums + bias[1]))


def checked(network, result):
    kernels = compile_text(network.text([result[0]], [network.type(result[1].shape)]))
    assert_same(kernels.f(*network.arrays), result[1])
    return kernels


def test_a_layer_is_one_kernel(network):
    kernels = checked(network, layer(network, layer(network, network.tensors[0])))
    assert len(kernel_calls(kernels)) == 2


def test_layers_of_one_shape_share_their_kernels(network):
    x, counts = network.tensors[0], []
    for _ in range(6):
        x = layer(network, network.pad_by(x, [0, 0, 1, 1], [0, 0, 1, 1], 0))
        counts.append(len(set(kernel_calls(checked(network, x)))))
    assert counts[3] == counts[4] == counts[5]


def test_elementwise_ops_of_other_sizes_share_their_kernel(rng):
    shapes = [(20, 128), (33, 192), (50, 640)]
    text = "".join(
        f"""func.func @f{i}(%a: {shaped(shape)}, %b: {shaped(shape[1:])}) -> {shaped(shape)} {{
          %wide = linalg.broadcast ins(%b : {shaped(shape[1:])}) outs(%a : {shaped(shape)})
              dimensions = [0]
          %r = arith.addf %a, %wide : {shaped(shape)}
          return %r : {shaped(shape)} }}"""
        for i, shape in enumerate(shapes)
    )
    kernels = compile_text(text)
    assert len(set(kernel_calls(kernels))) == 1
    for i, shape in enumerate(shapes):
        a, b = whole_numbers(rng, shape), whole_numbers(rng, shape[1:])
        assert_same(kernels[f"f{i}"](a, b), a + b)


def test_a_pad_and_a_concatenation_copy_nothing(network):
    first = layer(network, network.tensors[0])
    padded = network.pad_by(first, [0, 0, 1, 0], [0, 0, 0, 0], 0)
    both = network.join([layer(network, padded), layer(network, padded)], axis=1)
    assert len(kernel_calls(checked(network, both))) == 3 + 1  # The margin is filled.


def chain_of_products(weights, count):
    t, w = shaped((8, len(weights))), shaped(weights.shape)
    steps = "\n".join(
        f"%x{i + 1} = linalg.matmul ins(%x{i}, %w : {t}, {w}) outs(%x0 : {t}) -> {t}"
        for i in range(count)
    )
    return f"""func.func @f(%x0: {t}) -> {t} {{
      %w = {constant(weights, w)}
      {steps}
      return %x{count} : {t} }}"""


def test_shared_weights_are_packed_once_and_stay_out_of_llvm(rng):
    weights = np.eye(200, dtype=np.float32)[rng.permutation(200)]
    kernels = compile_text(chain_of_products(weights, 3))
    x = expected = whole_numbers(rng, (8, 200))
    for _ in range(3):
        expected = expected @ weights + x
    assert_same(kernels.f(x), expected)
    [packed] = re.findall(r"llvm.mlir.global.*", kernels.stages["llvm"])
    assert "external" in packed and "dense" not in packed


def test_buffers_are_freed_after_their_last_use():
    t, peaks = shaped((512, 512)), []
    steps = "\n".join(
        f"%x{i + 1} = linalg.softmax dimension(1) ins(%x{i} : {t}) outs(%x0 : {t}) -> {t}"
        for i in range(12)
    )
    text = f"""func.func private @look()
    func.func @f(%x0: {t}) -> {t} {{ {steps}
      func.call @look() : () -> ()
      return %x12 : {t} }}"""
    look = ctypes.CFUNCTYPE(None)(lambda: peaks.append(allocated_bytes()))
    f, x = compile_text(text, symbols={"look": look}).f, np.ones((512, 512), np.float32)
    before = allocated_bytes()
    assert_same(f(x), x / 512)
    assert peaks[0] - before < 2 * x.nbytes


@pytest.mark.parametrize("cast", ["cast_signed", "cast_unsigned"])
@pytest.mark.parametrize("dtype", [np.int8, np.int16])
@pytest.mark.parametrize("depth", [33, 700])
def test_integer_products_at_the_edges_of_their_type(rng, cast, dtype, depth):
    limits, element = np.iinfo(dtype), f"i{np.iinfo(dtype).bits}"
    a, b = (
        rng.choice([limits.min, limits.max, -1], shape).astype(dtype)
        for shape in ((13, depth), (depth, 37))
    )
    inputs, option = (
        [shaped(x.shape, element) for x in (a, b)],
        f"{{cast = #linalg.type_fn<{cast}>}}",
    )
    f = compile_text(structured("matmul", inputs, shaped((13, 37), "i32"), option)).f
    x, y = (each.view(f"u{each.itemsize}") if "un" in cast else each for each in (a, b))
    expected = (x.astype(np.int64) @ y.astype(np.int64)).astype(np.int32)
    assert_same(f(a, b, np.zeros((13, 37), np.int32)), expected)


def test_a_product_with_zero_points(rng):
    a, b = (whole_numbers(rng, shape, "i8", limit=127) for shape in ((20, 50), (50, 35)))
    inputs = [shaped(a.shape, "i8"), shaped(b.shape, "i8"), "i32", "i32"]
    f = compile_text(structured("quantized_matmul", inputs, shaped((20, 35), "i32"))).f
    expected = (a.astype(np.int32) - 100_000) @ (b.astype(np.int32) + 3)
    assert_same(f(a, b, 100_000, -3, np.zeros((20, 35), np.int32)), expected)


@pytest.mark.parametrize("element, dtype", [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_a_product_of_halves_is_summed_in_f32(element, dtype):
    t = shaped("??", element)
    f = compile_text(structured("matmul", [t, t], t)).f
    for rows in (1, 9):
        a, out = np.ones((rows, 4096), dtype), np.zeros((rows, rows), dtype)
        assert_same(f(a, a.T, out), out + dtype(4096))


def test_a_product_whose_inner_reduction_is_longer_than_a_block(rng):
    maps = ", ".join(f"affine_map<(m, n, i, k) -> ({x})>" for x in ("m, i, k", "i, n, k", "m, n"))
    text = structured("contract", [shaped("???")] * 2, shaped("??"), f"indexing_maps = [{maps}]")
    a, b, c = (whole_numbers(rng, shape) for shape in ((7, 3, 2500), (3, 19, 2500), (7, 19)))
    assert_same(compile_text(text).f(a, b, c), np.einsum("mik,ink->mn", a, b) + c)


def test_a_product_with_more_rows_than_are_kept_between_blocks(rng):
    a, b, c = (whole_numbers(rng, shape) for shape in ((2500, 700), (700, 20), (2500, 20)))
    f = compile_text(structured("matmul", [shaped("??")] * 2, shaped("??"))).f
    assert_same(f(a, b, c), a @ b + c)


@pytest.mark.parametrize("element", ["i8", "bf16", "f32", "f64"])
def test_transposes(rng, element):
    t = shaped("??", element)
    f = compile_text(f"""func.func @f(%a: {t}, %b: {t}) -> {t} {{
      %r = linalg.transpose ins(%a : {t}) outs(%b : {t}) permutation = [1, 0]
      return %r : {t} }}""").f
    for shape in [(0, 9), (1, 1), (8, 8), (7, 40), (33, 95), (300, 257)]:
        a = whole_numbers(rng, shape, element, limit=99)
        assert_same(f(a, np.zeros_like(a).T), a.T)


def test_a_consumer_without_vectors_leaves_a_product_its_own(rng):
    t, c = shaped((32, 32)), shaped((32, 32), "complex<f32>")
    identity = "affine_map<(i, j) -> (i, j)>"
    kernels = compile_text(f"""func.func @f(%a: {t}, %b: {t}, %out: {c}) -> {c} {{
      %product = linalg.matmul ins(%a, %a : {t}, {t}) outs(%b : {t}) -> {t}
      %r = linalg.generic {{indexing_maps = [{identity}, {identity}],
                           iterator_types = ["parallel", "parallel"]}}
          ins(%product : {t}) outs(%out : {c}) {{
      ^bb0(%x: f32, %old: complex<f32>):
        %z = complex.create %x, %x : complex<f32>
        linalg.yield %z : complex<f32> }} -> {c}
      return %r : {c} }}""")
    a = whole_numbers(rng, (32, 32))
    assert_same(kernels.f(a, a, a + 0j), (a @ a + a) * np.complex64(1 + 1j))
    assert "fastmath<contract> : vector<" in kernels.stages["vectorized"]


@pytest.mark.parametrize("order", [[2, 0, 1], [1, 0, 2], [2, 1, 0]])
def test_weights_are_transposed_and_reshaped_while_compiling(rng, order):
    moved = whole_numbers(rng, (6, 8, 40))
    weights = moved.transpose(np.argsort(order)).copy()
    w, m, flat = shaped(weights.shape), shaped(moved.shape), shaped((48, 40))
    x, y = shaped((9, 48)), shaped((9, 40))
    kernels = compile_text(f"""func.func @f(%x: {x}, %y: {y}) -> {y} {{
      %w = {constant(weights, w)}
      %empty = tensor.empty() : {m}
      %moved = linalg.transpose ins(%w : {w}) outs(%empty : {m}) permutation = {order}
      %flat = tensor.collapse_shape %moved [[0, 1], [2]] : {m} into {flat}
      %r = linalg.matmul ins(%x, %flat : {x}, {flat}) outs(%y : {y}) -> {y}
      return %r : {y} }}""")
    a, c = whole_numbers(rng, (9, 48)), whole_numbers(rng, (9, 40))
    assert_same(kernels.f(a, c), a @ moved.reshape(48, 40) + c)
    assert len(kernel_calls(kernels)) == 1


@pytest.mark.parametrize("element", ["index", "ui8", "si32", "i1"])
def test_elements_that_memory_holds_in_another_type(rng, element):
    dtype = {"index": np.int64, "ui8": np.uint8, "si32": np.int32, "i1": np.bool_}[element]
    t = shaped("??", element)
    f = compile_text(f"""func.func @f(%a: {t}, %b: {t}) -> {t} {{
      %r = linalg.transpose ins(%a : {t}) outs(%b : {t}) permutation = [1, 0]
      return %r : {t} }}""").f
    a = rng.integers(0, 3, (37, 70)).astype(dtype)
    assert_same(f(a, np.zeros_like(a).T), a.T)


@pytest.mark.parametrize("size", [40, "?"])
def test_a_product_of_indices(rng, size):
    t, maps = shaped((size, size), "index"), ("m, k", "k, n", "m, n")
    indexing = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in maps)
    f = compile_text(f"""func.func @f(%a: {t}, %c: {t}) -> {t} {{
      %r = linalg.generic {{indexing_maps = [{indexing}],
                           iterator_types = ["parallel", "parallel", "reduction"]}}
          ins(%a, %a : {t}, {t}) outs(%c : {t}) {{
      ^bb0(%x: index, %y: index, %old: index):
        %term = arith.muli %x, %y : index
        %new = arith.addi %old, %term : index
        linalg.yield %new : index }} -> {t}
      return %r : {t} }}""").f
    for side in [40, 1][: 1 + (size == "?")]:
        a = whole_numbers(rng, (side, side), "i64", limit=2**20)
        assert_same(f(a, a), a @ a + a)
