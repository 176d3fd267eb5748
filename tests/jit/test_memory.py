"""Overlapping operands, the lifetimes of buffers, and the stack."""

import resource
import threading

import numpy as np
import pytest

from jit_support import assert_same, compile_text, function

ROW, ANY_ROW = "memref<?xf32>", "memref<?xf32, strided<[?], offset: ?>>"
PRELUDE = """%c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32"""


def test_an_op_whose_input_is_its_output():
    t = "memref<?x?xf32>"
    f = function(f"%a: {t}", f"linalg.transpose ins(%a : {t}) outs(%a : {t}) permutation = [1, 0]")
    a = np.arange(400, dtype=np.float32).reshape(20, 20)
    expected = a.T.copy()
    f(a)
    assert_same(a, expected)


def test_an_overlap_on_every_turn_of_a_loop():
    t = "memref<2x2xf32>"
    f = function(
        f"%a: {t}, %n: index",
        f"""{PRELUDE}
        %b = memref.alloc() : {t}
        memref.copy %a, %b : {t} to {t}
        scf.for %i = %c0 to %n step %c1 {{
          linalg.transpose ins(%b : {t}) outs(%b : {t}) permutation = [1, 0] }}
        %r = memref.cast %b : {t} to {t}""",
        t,
    )
    a = np.float32([[1, 2], [3, 4]])
    assert_same(f(a, 5), a.T)


def test_outputs_must_be_apart():
    f = function(
        f"%a: {ANY_ROW}, %b: {ANY_ROW}",
        f"""linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                            iterator_types = ["parallel"]}} outs(%a, %b : {ANY_ROW}, {ANY_ROW}) {{
        ^bb0(%x: f32, %y: f32): linalg.yield %y, %x : f32, f32 }}""",
    )
    a = np.arange(6, dtype=np.float32)
    f(a[::2], a[1::2])
    assert a.tolist() == [1, 0, 3, 2, 5, 4]
    with pytest.raises(ValueError, match=r"two outputs overlap in linalg\.generic"):
        f(a[:3], a[2:5])


def test_an_output_that_overlaps_itself():
    t = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
    f = function(f"%a: {t}", f"{PRELUDE}\nlinalg.fill ins(%one : f32) outs(%a : {t})")
    a, view = np.zeros(13, np.float32), np.lib.stride_tricks.as_strided
    for shape, strides in [((2, 2), (0, 4)), ((2, 2), (4, 4)), ((4, 3), (8, 12))]:
        with pytest.raises(ValueError, match="has elements that overlap"):
            f(view(a, shape, strides))
    f(view(a, (3, 2), (8, 12)))
    assert np.flatnonzero(a).tolist() == [0, 2, 3, 4, 5, 7]


@pytest.mark.parametrize("op", ["add", "copy"])
@pytest.mark.parametrize("strides", [(1, 0), (0, 1), (1, 1), (2, 3), (1, 40), (40, 1)])
def test_a_view_that_overlaps_itself_is_written_in_order(op, strides):
    matrix, view = "memref<40x40xf32>", "memref<40x40xf32, strided<[?, ?]>>"
    same = "affine_map<(i, j) -> (i, j)>"
    add = f"""linalg.generic {{indexing_maps = [{same}, {same}],
                               iterator_types = ["parallel", "parallel"]}}
        ins(%a : {matrix}) outs(%view : {view}) {{
      ^body(%x: f32, %y: f32):
        %sum = arith.addf %x, %y : f32
        linalg.yield %sum : f32 }}"""
    f = function(
        f"%a: {matrix}, %out: {ROW}, %down: index, %across: index",
        f"""%view = memref.reinterpret_cast %out to offset: [0], sizes: [40, 40],
            strides: [%down, %across] : {ROW} to {view}
        {add if op == "add" else f"memref.copy %a, %view : {matrix} to {view}"}""",
    )
    a = np.arange(1600, dtype=np.float32).reshape(40, 40)
    out, expected = np.zeros((2, 1600), np.float32)
    for index, x in np.ndenumerate(a):
        at = np.dot(index, strides)
        expected[at] = x + expected[at] * (op == "add")
    f(a, out, *strides)
    assert_same(out, expected)


def test_a_slice_whose_step_is_zero():
    view = "memref<?xf32, strided<[?]>>"
    f = function(
        f"%out: {ROW}, %n: index, %step: index",
        f"""{PRELUDE}
        %view = memref.subview %out[0][%n][%step] : {ROW} to {view}
        linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}}
            outs(%view : {view}) {{
          ^body(%x: f32):
            %sum = arith.addf %x, %one : f32
            linalg.yield %sum : f32 }}""",
    )
    out = np.zeros(1, np.float32)
    f(out, 64, 0)
    assert out[0] == 64


def test_a_call_gives_back_the_very_buffer():
    f = compile_text(f"""
    func.func private @same(%a: {ROW}) -> {ROW} {{ return %a : {ROW} }}
    func.func @f(%a: {ROW}, %n: index) -> {ROW} {{
      {PRELUDE}
      %b = call @same(%a) : ({ROW}) -> {ROW}
      memref.store %one, %b[%c0] : {ROW}
      %new = memref.alloc(%n) : {ROW}
      return %new : {ROW}
    }}""").f
    a = np.zeros(2, np.float32)
    f(a, 1)
    assert a.tolist() == [1, 0]


@pytest.mark.parametrize(
    "use",
    [
        f"memref.atomic_rmw addf %one, %a[%c0] : (f32, {ROW}) -> f32",
        f"linalg.fill ins(%one : f32) outs(%a : {ROW})",
        f"memref.copy %a, %r : {ROW} to {ROW}",
        f"memref.dealloc %a : {ROW}",
    ],
)
def test_use_after_dealloc_also_once_the_address_is_reused(use):
    f = function(
        "%n: index, %early: i1",
        f"""{PRELUDE}
        %a = memref.alloc(%n) : {ROW}
        memref.atomic_rmw assign %one, %a[%c0] : (f32, {ROW}) -> f32
        scf.if %early {{ memref.dealloc %a : {ROW} }}
        %r = memref.alloc(%n) : {ROW}
        {use}""",
        ROW,
    )
    assert f(9, False).shape == (9,)
    with pytest.raises(RuntimeError, match=f"after it was freed in {use.split()[0]}"):
        f(9, True)


def test_use_after_a_callee_has_freed():
    t = "memref<*xf32>"
    f = compile_text(f"""
    func.func private @drop(%a: {t}) {{
      memref.dealloc %a : {t}
      return
    }}
    func.func @f(%n: index) {{
      {PRELUDE}
      %a = memref.alloc(%n) : {ROW}
      scf.for %i = %c0 to %n step %c1 {{
        memref.store %one, %a[%i] : {ROW}
        %any = memref.cast %a : {ROW} to {t}
        func.call @drop(%any) : ({t}) -> ()
      }}
      return
    }}""").f
    f(1)
    with pytest.raises(RuntimeError, match=r"after it was freed in memref\.store"):
        f(2)


def test_a_buffer_that_grows():
    f = function(
        "%n: index",
        f"""{PRELUDE}
        %empty = memref.alloc(%c0) : {ROW}
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %empty) -> {ROW} {{
          %size = arith.addi %i, %c1 : index
          %new = memref.realloc %old(%size) : {ROW} to {ROW}
          memref.store %one, %new[%i] : {ROW}
          scf.yield %new : {ROW} }}""",
        ROW,
    )
    assert_same(f(100), np.ones(100, np.float32))


@pytest.mark.parametrize(
    "body",
    [
        f"%b = memref.alloca(%size) : {ROW}",
        f"%b = memref.alloc(%size) : {ROW}",
        f"%b = memref.realloc %a(%size) : {ROW} to {ROW}",
    ],
)
def test_buffers_of_one_turn_do_not_pile_up(body):
    f = function(
        "%n: index, %size: index, %out: memref<f32>",
        f"""{PRELUDE}
        %own = memref.alloc(%size) : {ROW}
        scf.for %i = %c0 to %n step %c1 {{
          %a = memref.alloc(%c1) : {ROW}
          {body}
          linalg.fill ins(%one : f32) outs(%b : {ROW})
          %x = memref.load %b[%i] : {ROW}
          memref.store %x, %out[] : memref<f32>
          {f"memref.dealloc %b : {ROW}" * ("realloc" in body)}
        }}
        memref.store %one, %own[%c0] : {ROW}
        memref.copy %own, %own : {ROW} to {ROW}
        memref.dealloc %own : {ROW}""",
    )
    out, before = np.zeros((), np.float32), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    f(2000, 2**18, out)
    assert out == 1
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 2**20  # of 2 GB in all


def test_slots_of_one_turn_do_not_pile_up():
    f = compile_text("""
    func.func private @rank(%a: memref<*xindex>, %i: index) -> index attributes {no_inline} {
      %ranked = memref.cast %a : memref<*xindex> to memref<8xindex>
      %x = memref.load %ranked[%i] : memref<8xindex>
      return %x : index
    }
    func.func @f(%n: index, %at: index) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %sum = scf.for %i = %c0 to %n step %c1 iter_args(%before = %c0) -> index {
        %a = memref.alloca() : memref<8xindex>
        memref.store %i, %a[%at] : memref<8xindex>
        %any = memref.cast %a : memref<8xindex> to memref<*xindex>
        %x = func.call @rank(%any, %at) : (memref<*xindex>, index) -> index
        %after = arith.addi %before, %x : index
        scf.yield %after : index
      }
      return %sum : index
    }""").f
    assert f(10**6, 3) == sum(range(10**6))


@pytest.mark.parametrize("stack_size", [32 << 10, 256 << 10, 0])
@pytest.mark.parametrize(
    "call", ["func.call @f(%less)", "func.call_indirect %self(%less)"], ids=["direct", "indirect"]
)
def test_recursion_on_any_stack(stack_size, call):
    f = function(
        "%n: f64",
        f"""%one = arith.constant 1.0 : f64
        %self = func.constant @f : (f64) -> f64
        %last = arith.cmpf oeq, %n, %one : f64
        %r = scf.if %last -> f64 {{ scf.yield %one : f64 }} else {{
          %large = memref.alloca() : memref<100000xf64>
          %less = arith.subf %n, %one : f64
          %inner = {call} : (f64) -> f64
          %sum = arith.addf %inner, %n : f64
          scf.yield %sum : f64 }}""",
        "f64",
    )
    outcomes = []

    def run():
        for depth in (0, 10):
            try:
                outcomes.append(f(depth))
            except RecursionError as error:
                outcomes.append(type(error))

    usual = threading.stack_size(stack_size)
    try:
        (thread := threading.Thread(target=run)).start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert outcomes == [RecursionError, 55]
