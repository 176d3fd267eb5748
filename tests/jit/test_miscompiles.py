"""What MLIR 22 gets wrong on its own, and `compile` right.

Each `test_cause_` fails once its cause is gone, and the workaround in src/compat can go with it.
"""

import ctypes
import math

import numpy as np
import pytest

import mlir.jit
from compat.reference import breaks_mlir_opt, mlir_opt
from jit_support import assert_same, compile_text, function, function_text
from mlir import ir
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager

TO_LLVM = "convert-vector-to-llvm,convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts"
BUFFERIZE = (
    "--one-shot-bufferize=bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map"
)
T, C = "tensor<2xf32>", "complex<f32>"
ZEROS = f'%zeros = "tosa.const"() {{values = dense<0.0> : {T}}} : () -> {T}'
SHIFT = '%shift = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>'
INF, NAN = math.inf, math.nan

# The parts of a function; arguments and the right result; passes that spoil it, and
# the trace that they leave if their output cannot be called.
CASES = {
    "index_cast": (
        (
            "%a: index",
            "%b = arith.index_cast %a : index to i8\n%r = arith.index_cast %b : i8 to index",
            "index",
        ),
        ([257], 1),
        ("canonicalize", None),
    ),
    "two_roundings": (
        ("%a: i64", "%b = arith.sitofp %a : i64 to f64\n%r = arith.truncf %b : f64 to f32", "f32"),
        ([2**60 + 2**36 + 1], 2**60),
        ("canonicalize", None),
    ),
    "complex_sum": (
        (f"%a: {C}, %b: {C}", f"%c = complex.sub %a, %b : {C}\n%r = complex.add %c, %b : {C}", C),
        ([1, 1e30], 0),
        ("canonicalize", None),
    ),
    "tosa_product": (
        (
            f"%a: {T}",
            f"{ZEROS}\n{SHIFT}\n%r = tosa.mul %a, %zeros, %shift : ({T}, {T}, tensor<1xi8>) -> {T}",
            T,
        ),
        ([np.float32([INF, 1])], [NAN, 0]),
        ("canonicalize", None),
    ),
    "tosa_sum": (
        (f"%a: {T}", f"{ZEROS}\n%r = tosa.add %a, %zeros : ({T}, {T}) -> {T}", T),
        ([np.float32([-0.0, 1])], [0.0, 1]),
        ("canonicalize", None),
    ),
    "tosa_minimum": (
        (
            f"%a: {T}",
            f"%r = tosa.reduce_min %a {{axis = 0 : i32}} : ({T}) -> tensor<1xf32>",
            "tensor<1xf32>",
        ),
        ([np.float32([INF, INF])], [INF]),
        ("func.func(tosa-to-linalg)", None),
    ),
    "masked_maximum": (
        (
            "%a: f32, %n: index",
            """%v = vector.broadcast %a : f32 to vector<4xf32>
            %m = vector.create_mask %n : vector<4xi1>
            %r = vector.mask %m { vector.reduction <maximumf>, %v : vector<4xf32> into f32 }
              : vector<4xi1> -> f32""",
            "f32",
        ),
        ([-5, 2], -5),
        (TO_LLVM, "-1.401300e-45"),
    ),
    "masked_unit_dimension": (
        (
            "%a: i32, %n: index",
            """%v = vector.broadcast %a : i32 to vector<2x1xi32>
            %start = arith.constant dense<7> : vector<2xi32>
            %m = vector.create_mask %n, %n : vector<2x1xi1>
            %sums = vector.mask %m {
              vector.multi_reduction <add>, %v, %start [1] : vector<2x1xi32> to vector<2xi32>
            } : vector<2x1xi1> -> vector<2xi32>
            %r = vector.extract %sums[1] : i32 from vector<2xi32>""",
            "i32",
        ),
        ([5, 1], 7),
        ("canonicalize", None),
    ),
    "tosa_cast": (
        (
            "",
            f"""%t = "tosa.const"() {{values = dense<true> : tensor<2xi1>}} : () -> tensor<2xi1>
            %r = tosa.cast %t : (tensor<2xi1>) -> {T}""",
            T,
        ),
        ([], [1, 1]),
        ("canonicalize", None),
    ),
    "dynamic_constant": (
        ("%a: tensor<?xi8>", "%r = arith.xori %a, %a : tensor<?xi8>", "tensor<?xi8>"),
        ([np.int8([3, 4])], [0, 0]),
        ("convert-elementwise-to-linalg", "arith.constant dense<0> : tensor<?xi8>"),
    ),
    "dropped_dimension": (
        (
            "%a: tensor<1x?x1xi8>, %n: index",
            """%one = arith.constant 1 : index
            %r = tensor.extract_slice %a[0, 0, 0] [%one, %n, 1] [1, 1, 1]
              : tensor<1x?x1xi8> to tensor<?x?xi8>""",
            "tensor<?x?xi8>",
        ),
        ([np.int8([[[3], [4]]]), 2], [[3, 4]]),
        ("canonicalize", None),
    ),
    "transposed_mask": (
        (
            "%a: memref<2x1x2xi8>, %m: index, %n: index",
            """%c0 = arith.constant 0 : index
            %padding = arith.constant 9 : i8
            %mask = vector.create_mask %m, %n : vector<2x2xi1>
            %v = vector.transfer_read %a[%c0, %c0, %c0], %padding, %mask
              {permutation_map = affine_map<(i, j, k) -> (k, i)>} : memref<2x1x2xi8>, vector<2x2xi8>
            %r = vector.extract %v[1, 0] : i8 from vector<2x2xi8>""",
            "i8",
        ),
        ([np.int8([[[1, 2]], [[3, 4]]]), 1, 2], 2),
        ("convert-vector-to-scf{full-unroll}", None),
    ),
    "clamp": (
        ("%a: f32, %low: f32, %high: f32", "%r = math.clampf %a to [%low, %high] : f32", "f32"),
        ([-5, 0, 1], 0),
        ("math-expand-ops", None),
    ),
    "ceiling": (
        ("%a: index", "%two = index.constant 2\n%r = index.ceildivs %a, %two", "index"),
        ([-(2**63)], -(2**62)),
        ("convert-index-to-llvm", None),
    ),
    "small_power": (
        ("%a: f64, %n: i32", "%r = math.fpowi %a, %n : f64, i32", "f64"),
        ([2, -1041], 2**-1041),
        ("convert-math-to-funcs", None),
    ),
    "complex_sine": (
        (f"%a: {C}", f"%r = complex.sin %a : {C}", C),
        ([2**-70 * 1j], 2**-70 * 1j),
        ("convert-complex-to-standard", None),
    ),
    "switch": (
        (
            "%a: index, %x: i8, %y: i8",
            """%r = scf.index_switch %a -> i8
            case 4294967297 { scf.yield %x : i8 }
            default { scf.yield %y : i8 }""",
            "i8",
        ),
        ([1, 5, 6], 6),
        ("convert-scf-to-cf", None),
    ),
    "true_byte": (
        ("%a: memref<i1>", "%r = memref.load %a[] : memref<i1>", "i1"),
        ([np.array(2, np.uint8).view(bool)], True),
        (TO_LLVM, "!llvm.ptr -> i1"),
    ),
    "narrow_vector": (
        (
            "%x: i8",
            """%c0 = arith.constant 0 : index
            %c1 = arith.constant 1 : index
            %m = memref.alloca() : memref<2xi4>
            %narrow = arith.trunci %x : i8 to i4
            %v = vector.broadcast %narrow : i4 to vector<2xi4>
            vector.store %v, %m[%c0] : memref<2xi4>, vector<2xi4>
            %second = memref.load %m[%c1] : memref<2xi4>
            %r = arith.extsi %second : i4 to i8""",
            "i8",
        ),
        ([-3], -3),
        (TO_LLVM, "vector<2xi4>, !llvm.ptr"),
    ),
}


def after(passes, text):
    module = ir.Module.parse(text)
    PassManager.parse(f"builtin.module({passes})").run(module.operation)
    return module


@pytest.mark.parametrize("name", CASES)
def test_right_result(name):
    parts, (arguments, expected), _ = CASES[name]
    got = function(*parts)(*arguments)
    assert repr(np.complex128(got)) == repr(np.complex128(expected))


@pytest.mark.parametrize("name", CASES)
def test_cause_in_a_pass(context, name):
    parts, (arguments, expected), (passes, trace) = CASES[name]
    spoilt = after(passes, function_text(*parts))
    if trace:
        assert trace in str(spoilt)
    else:
        got = mlir.jit.compile(spoilt).f(*arguments)
        assert repr(np.complex128(got)) != repr(np.complex128(expected))


# Ops from f64 %a to %r, whose type is last; %a; and the right result.
ROUNDINGS = [
    ("%r = arith.truncf %a : f64 to bf16", 1 + 2**-8 + 2**-40, 1 + 2**-7),
    ("%r = arith.truncf %a downward : f64 to f32", 1 - 2**-40, 1 - 2**-24),
    (
        "%i = arith.fptosi %a : f64 to i32\n%r = arith.sitofp %i : i32 to bf16",
        2**30 + 2**22 + 1,
        2**30 + 2**23,
    ),
]


def widened(ops):
    return (
        "%a: f64",
        ops.replace("%r", "%n") + f"\n%r = arith.extf %n : {ops.split()[-1]} to f64",
        "f64",
    )


@pytest.mark.parametrize("ops, given, expected", ROUNDINGS)
def test_conversions_round_once(ops, given, expected):
    assert function(*widened(ops))(given) == expected


@pytest.mark.parametrize("ops, given, expected", ROUNDINGS)
def test_cause_in_the_code_generator(context, ops, given, expected):
    text = function_text(*widened(ops)).replace("{", "attributes {llvm.emit_c_interface} {", 1)
    cells = [ctypes.pointer(ctypes.c_double(each)) for each in (given, 0)]
    ExecutionEngine(after(TO_LLVM, text)).invoke("f", *cells)
    assert cells[1][0] == pytest.approx(expected, rel=0.01)
    assert cells[1][0] != expected


@pytest.mark.parametrize(
    "mode, expected",
    [
        ("to_nearest_even", [2048, -2048, 2052, 0, INF, 3]),
        ("to_nearest_away", [2050, -2050, 2052, 0, INF, 3]),
        ("upward", [2050, -2048, 2052, 2**-24, INF, 3]),
        ("downward", [2048, -2050, 2050, 0, 65504, 3]),
        ("toward_zero", [2048, -2048, 2050, 0, 65504, 3]),
    ],
)
def test_rounding_modes(mode, expected):
    t = "tensor<?xf16>"
    f = function("%a: tensor<?xf32>", f"%r = arith.truncf %a {mode} : tensor<?xf32> to {t}", t)
    given = np.float32([2049, -2049, 2051, 1e-30, 1e9, 3, INF, NAN] * 5)
    assert_same(f(given), np.float16([*expected, INF, NAN] * 5))


def test_fused_multiply_add_rounds_once():
    f = function("%a: bf16, %b: bf16, %c: bf16", "%r = math.fma %a, %b, %c : bf16", "bf16")
    assert [f(7, 37, c) for c in (-(2**-100), 0, 2**-100)] == [258, 260, 260]
    assert [f(-7, 37, c) for c in (2**-100, INF)] == [-258, INF]


def test_cause_of_the_second_rounding_in_a_fused_multiply_add(context):
    body = """%c = arith.truncf %a : f64 to bf16
    %x = arith.constant 7.0 : bf16
    %y = arith.constant 37.0 : bf16
    %n = math.fma %x, %y, %c : bf16
    %r = arith.extf %n : bf16 to f64"""
    text = function_text("%a: f64", body, "f64")
    text = text.replace("{", "attributes {llvm.emit_c_interface} {", 1)
    cells = [ctypes.pointer(ctypes.c_double(each)) for each in (-(2**-100), 0)]
    ExecutionEngine(after(TO_LLVM, text)).invoke("f", *cells)
    assert cells[1][0] == 260


def test_collapse_of_an_empty_tensor(context):
    parts = (
        "%a: tensor<0x?xi8>",
        "%r = tensor.collapse_shape %a [[0, 1]] : tensor<0x?xi8> into tensor<?xi8>",
        "tensor<?xi8>",
    )
    assert function(*parts)(np.zeros((0, 3), np.int8)).shape == (0,)
    with pytest.raises(ir.MLIRError, match="must be dynamic"):
        after(
            "one-shot-bufferize{unknown-type-conversion=identity-layout-map}", function_text(*parts)
        )


def test_a_masked_write_that_skips_a_dimension():
    t = "memref<2x?x3xi8>"
    parts = (
        f"%a: {t}, %i: index, %n: index",
        f"""%two = arith.constant 2 : index
        %v = arith.constant dense<[[1, 2], [3, 4]]> : vector<2x2xi8>
        %mask = vector.create_mask %two, %n : vector<2x2xi1>
        vector.transfer_write %v, %a[%i, %i, %i], %mask
          {{in_bounds = [true, false], permutation_map = affine_map<(i, j, k) -> (i, k)>}}
          : vector<2x2xi8>, {t}""",
    )
    a = np.zeros((2, 1, 3), np.int8)
    function(*parts)(a, 0, 1)
    assert a.ravel().tolist() == [1, 0, 0, 3, 0, 0]
    assert mlir_opt(function_text(*parts), "--convert-vector-to-scf=full-unroll").returncode != 0


def test_a_slice_that_steps_and_drops_a_dimension():
    t, part = "tensor<3x6xf32>", "tensor<?xf32>"
    parts = (
        f"%a: {t}",
        f"""%n = arith.constant 1 : index
        %row = tensor.extract_slice %a[1, 2] [1, %n] [2, 3] : {t} to {part}
        %r = tensor.insert_slice %row into %a[0, 0] [%n, 1] [2, 3] : {part} into {t}""",
        t,
    )
    a = np.arange(18, dtype=np.float32).reshape(3, 6)
    assert function(*parts)(a).ravel().tolist() == [8, *range(1, 18)]
    body = f"%r = tensor.extract_slice %a[0, 0] [1, 1] [2, 3] : {t} to tensor<1xf32>"
    passes = "--canonicalize", BUFFERIZE, "--canonicalize", "--expand-strided-metadata"
    assert breaks_mlir_opt(function_text(f"%a: {t}", body, "tensor<1xf32>"), *passes)


def test_a_dimension_that_becomes_two_dynamic_ones():
    t = "memref<?x?xi8>"
    parts = (
        "%a: memref<?xi8>, %m: index, %n: index",
        f"%r = memref.expand_shape %a [[0, 1]] output_shape [%m, %n] : memref<?xi8> into {t}",
        t,
    )
    assert function(*parts)(np.arange(6, dtype=np.int8), 2, 3).tolist() == [[0, 1, 2], [3, 4, 5]]
    assert breaks_mlir_opt(function_text(*parts), "--expand-strided-metadata")


def test_only_the_accumulation_of_a_sum_is_fused():
    t = "tensor<64xf32>"
    kernels = compile_text(f"""
    func.func @terms(%a: {t}, %b: {t}, %start: tensor<f32>) -> tensor<f32> {{
      %products = arith.mulf %a, %b : {t}
      %r = linalg.reduce {{arith.addf}} ins(%products : {t}) outs(%start : tensor<f32>)
        dimensions = [0]
      return %r : tensor<f32>
    }}""")
    a, b = np.zeros((2, 64), np.float32)
    a[0] = b[0] = 1 + 2**-12
    assert kernels.terms(a, b, -(a[0] * b[0])) == 0


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("tensor", "%r = tensor.extract_slice %none[0] [%n] [1] : {t} to {t}"),
        (
            "tensor",
            """%part = tensor.extract_slice %a[0] [%n] [1] : {t} to {t}
            %r = tensor.insert_slice %part into %none[0] [%n] [1] : {t} into {t}""",
        ),
        ("memref", "%r = memref.subview %none[0] [%n] [1] : {t} to {t}"),
    ],
)
def test_a_slice_of_a_dimension_that_folds_to_nothing(kind, body):
    t = "tensor<?xi8>" if kind == "tensor" else "memref<?xi8, strided<[1]>>"
    op = "tensor.extract_slice" if kind == "tensor" else "memref.subview"
    f = function(
        f"%a: {t}, %n: index",
        f"""%zero = arith.constant 0 : index
        %none = {op} %a[0] [%zero] [1] : {t} to {t}
        {body.format(t=t)}""",
        t,
    )
    assert f(np.int8([1, 2]), 0).shape == (0,)
    with pytest.raises(ValueError, match="at line"):
        f(np.int8([1, 2]), 1)


def test_cause_of_the_slice_that_does_not_verify(context):
    t = "memref<?xi8, strided<[1]>>"
    body = f"""%none = memref.cast %a : memref<0xi8> to {t}
    %r = memref.subview %none[0] [%n] [1] : {t} to {t}"""
    with pytest.raises(ir.MLIRError, match="offset 0 is out-of-bounds: 0 >= 0"):
        after("canonicalize", function_text("%a: memref<0xi8>, %n: index", body, t))


def test_an_insertion_into_what_was_just_read():
    t, v = "memref<2x2xi8>", "vector<2x2xi8>"
    parts = (
        f"%m: {t}, %x: i8",
        f"""%0 = arith.constant 0 : index
        %read = vector.transfer_read %m[%0, %0], %x : {t}, {v}
        %changed = vector.insert %x, %read[1, 0] : i8 into {v}
        %doubled = arith.addi %changed, %changed : {v}
        vector.transfer_write %doubled, %m[%0, %0] : {v}, {t}""",
    )
    m = np.int8([[1, 2], [3, 4]])
    function(*parts)(m, 9)
    assert m.tolist() == [[2, 4], [18, 8]]
    assert mlir_opt(function_text(*parts), "--convert-vector-to-scf=full-unroll").returncode != 0
