"""Valid ops for which MLIR 22 has no lowering of its own."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from jit_support import DTYPES, assert_same, compile_text, function
from mlir import ir


@pytest.mark.parametrize("other", ["i64", "f64"])
def test_the_bits_of_a_complex_number(other):
    c = "complex<f32>"
    number = np.complex64(1.5 - 2.25j)
    bits = number.view(DTYPES[other])
    assert function(f"%a: {c}", f"%r = complex.bitcast %a : {c} to {other}", other)(number) == bits
    assert function(f"%a: {other}", f"%r = complex.bitcast %a : {other} to {c}", c)(bits) == number


POSITIONS = [["%i"], ["%i", "%j"], ["1", "%j"], ["%i", "2"], ["%i", "%j", "%k"], ["%i", "0", "%k"]]


@pytest.mark.parametrize("position", POSITIONS, ids=",".join)
def test_parts_of_a_vector_at_dynamic_positions(position):
    whole, t = "vector<2x3x4xi32>", "memref<2x3x4xi32>"
    part = ["vector<3x4xi32>", "vector<4xi32>", "i32"][len(position) - 1]
    at = ", ".join(position)
    f = function(
        f"%from: {t}, %to: {t}, %i: index, %j: index, %k: index",
        f"""%0 = arith.constant 0 : index
        %a = vector.load %from[%0, %0, %0] : {t}, {whole}
        %b = vector.load %to[%0, %0, %0] : {t}, {whole}
        %part = vector.extract %a[{at}] : {part} from {whole}
        %c = vector.insert %part, %b[{at}] : {part} into {whole}
        vector.store %c, %to[%0, %0, %0] : {t}, {whole}""",
    )
    source = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    for given in itertools.product(range(2), range(3), range(4)):
        named = dict(zip(["%i", "%j", "%k"], given, strict=True))
        index = tuple(int(named.get(each, each)) for each in position)
        got, expected = ~source, ~source
        f(source, got, *given)
        expected[index] = source[index]
        assert_same(got, expected)
    with pytest.raises(IndexError, match=r"vector\.extract at line 5"):
        f(source, ~source, 2, 3, 4)


def atomic(kind, element):
    t = f"memref<{element}>"
    return function(
        f"%m: {t}, %x: {element}",
        f"%r = memref.atomic_rmw {kind} %x, %m[] : ({element}, {t}) -> {element}",
        element,
    )


@pytest.mark.parametrize(
    ("kind", "reference"),
    [("addi", np.logical_xor), ("andi", np.logical_and), ("ori", np.logical_or),
     ("maxu", np.logical_or), ("maxs", np.logical_and), ("assign", lambda _, new: new)],
)  # fmt: skip
def test_atomics_on_truth_values(kind, reference):
    f = atomic(kind, "i1")
    for byte, x in itertools.product([0, 1, 2], [False, True]):
        cell = np.array(byte, np.uint8)
        assert f(cell.view(bool), x) == bool(byte)
        assert cell == reference(bool(byte), x)


@pytest.mark.parametrize(
    ("kind", "element", "expected"),
    [("muli", "i32", -6), ("mulf", "f32", -6), ("mulf", "bf16", -6), ("maximumf", "f64", 3),
     ("minnumf", "f16", -2)],
)  # fmt: skip
def test_atomics_that_the_processor_lacks(kind, element, expected):
    cell = np.array(3, DTYPES[element])
    assert atomic(kind, element)(cell, -2) == 3
    assert cell == expected


def test_an_atomic_on_an_integer_of_odd_width():
    f = function(
        "%a: i32",
        """%m = memref.alloca() : memref<i20>
        %x = arith.trunci %a : i32 to i20
        memref.store %x, %m[] : memref<i20>
        %old = memref.atomic_rmw addi %x, %m[] : (i20, memref<i20>) -> i20
        %new = memref.load %m[] : memref<i20>
        %r = arith.extsi %new : i20 to i32""",
        "i32",
    )
    assert [f(-3), f(2**18)] == [-6, -(2**19)]


def test_a_general_atomic_on_floats_loses_no_update():
    f = function(
        "%m: memref<f64>, %x: f64",
        """affine.for %i = 0 to 100000 {
          %old = memref.generic_atomic_rmw %m[] : memref<f64> { ^bb0(%now: f64):
            %sum = arith.addf %now, %x : f64
            memref.atomic_yield %sum : f64 } }""",
    )
    cell = np.zeros(())
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(f, [cell] * 4, [1.0, 2.0, 3.0, 4.0]))
    assert cell == 1_000_000


def test_indirect_calls_on_tensors():
    f = compile_text("""!t = tensor<?xf32>
    !f = (!t) -> !t
    func.func @double(%a: !t) -> !t { %r = arith.addf %a, %a : !t
      return %r : !t }
    func.func private @same(%a: !t) -> !t { return %a : !t }
    func.func private @twice(%g: !f, %a: !t) -> !t {
      %b = func.call_indirect %g(%a) : (!t) -> !t
      %r = func.call_indirect %g(%b) : (!t) -> !t
      return %r : !t }
    func.func @f(%a: !t, %doubles: i1) -> !t {
      %double = func.constant @double : !f
      %same = func.constant @same : !f
      %twice = func.constant @twice : (!f, !t) -> !t
      %g = arith.select %doubles, %double, %same : !f
      %r = func.call_indirect %twice(%g, %a) : (!f, !t) -> !t
      return %r : !t }""").f
    a = np.float32([1, 2, 3])
    assert_same(f(a, True), 4 * a)
    assert_same(f(a, False), a)
    assert not np.shares_memory(f(a, False), a)


def test_an_error_from_inside_mlir_names_the_users_op():
    with pytest.raises(ir.MLIRError) as caught:
        function(
            "%a: tensor<3xf32>, %b: tensor<4xf32>",
            """%x = tensor.cast %a : tensor<3xf32> to tensor<?xf32>
            %y = tensor.cast %b : tensor<4xf32> to tensor<?xf32>
            %r = arith.addf %x, %y : tensor<?xf32>""",
            "tensor<?xf32>",
        )
    (error,) = caught.value.error_diagnostics
    assert (error.message, error.location.start_line) == ("'arith.addf' op cannot be compiled", 4)
    assert "to be 3, but found 4" in error.notes[0].message
