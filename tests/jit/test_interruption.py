"""Python's signal handlers run during a long call, and their exceptions end it."""

import contextlib
import signal

import numpy as np
import pytest

from jit_support import allocated_bytes, compile_text, function, structured


@contextlib.contextmanager
def alarms(handler):
    usual = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, usual)


ENDLESS = {
    "counted": """%c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %end = arith.constant 0x1000000000000000 : index
      %y = scf.for %i = %c0 to %end step %c1 iter_args(%a = %x) -> f64 {
        %b = arith.mulf %a, %a : f64
        scf.yield %b : f64 }
      return %y : f64""",
    "around a loop that pays in advance": """%c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %some = arith.constant 50000 : index
      %y = scf.for %i = %c0 to %some step %c1 iter_args(%a = %x) -> f64 {
        %b = scf.for %j = %c0 to %some step %c1 iter_args(%c = %a) -> f64 {
          %d = scf.for %k = %c0 to %some step %c1 iter_args(%e = %c) -> f64 {
            %square = arith.mulf %e, %e : f64
            scf.yield %square : f64 }
          scf.yield %d : f64 }
        scf.yield %b : f64 }
      return %y : f64""",
    "empty": """%real = arith.cmpf ord, %x, %x : f64
      cf.br ^again
    ^again:
      cf.cond_br %real, ^again, ^end
    ^end:
      return %x : f64""",
    "irreducible": """%up = arith.cmpf uno, %x, %x : f64
      cf.cond_br %up, ^left(%x : f64), ^right(%x : f64)
    ^left(%a: f64):
      %b = math.cos %a : f64
      %found = arith.cmpf uno, %b, %b : f64
      cf.cond_br %found, ^end, ^right(%b : f64)
    ^right(%c: f64):
      %d = math.sin %c : f64
      cf.br ^left(%d : f64)
    ^end:
      return %x : f64""",
    "recursive": """%one = arith.constant 1.0 : f64
      %last = arith.cmpf olt, %x, %one : f64
      %y = scf.if %last -> f64 { scf.yield %x : f64 } else {
        %less = arith.subf %x, %one : f64
        %a = func.call @f(%less) : (f64) -> f64
        %other = arith.subf %less, %one : f64
        %b = func.call @f(%other) : (f64) -> f64
        %sum = arith.addf %a, %b : f64
        scf.yield %sum : f64 }
      return %y : f64""",
}


@pytest.mark.parametrize("kind", ENDLESS)
def test_ctrl_c_ends_a_call(kind):
    f = compile_text(f"func.func @f(%x: f64) -> f64 {{ {ENDLESS[kind]} }}").f
    with alarms(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        f(200)


def test_an_interrupted_call_frees_what_it_allocated():
    t = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
    matmul = compile_text(structured("matmul", [t, t], t)).f
    rows = np.broadcast_to(np.float32(1), (64, 2**40))
    out, before = np.zeros((64, 64), np.float32), allocated_bytes()
    with alarms(signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        matmul(rows, rows.T, out)
    assert allocated_bytes() - before < 2**16  # Its packed block takes more.


def test_a_call_goes_on_after_a_handler_that_makes_another():
    f = function(
        "%flag: memref<i32>, %n: index",
        """%zero = arith.constant 0 : i32
        scf.while : () -> () {
          %seen = memref.atomic_rmw addi %zero, %flag[] : (i32, memref<i32>) -> i32
          %waiting = arith.cmpi eq, %seen, %zero : i32
          scf.condition(%waiting)
        } do { scf.yield }
        %r = memref.alloc(%n) : memref<?xi8>""",
        "memref<?xi8>",
    )
    flag, sizes = np.zeros((), np.int32), []

    def handler(*_):
        flag[()] = 1
        sizes.append(f(flag, 3).size)

    with alarms(handler):
        sizes.append(f(flag, 5).size)
    assert sizes == [3, 5]
