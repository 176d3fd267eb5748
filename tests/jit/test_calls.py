"""Arguments, results and failures of compiled functions."""

import array
import ctypes
import gc
import threading

import ml_dtypes
import numpy as np
import pytest

import mlir.jit
from jit_support import (
    DTYPES,
    allocated_bytes,
    assert_same,
    compile_text,
    identity,
    in_layouts,
    shaped,
    structured,
)
from mlir import ir


def grid(*shape, dtype=np.float32):
    return np.arange(np.prod(shape)).reshape(shape).astype(dtype)


def read_only(array):
    array.flags.writeable = False
    return array


def doubler(type_):
    return compile_text(structured("add", [type_] * 2, type_)).f


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize(
    "type_, given, expected",
    [
        ("i1", True, True),
        ("i1", np.False_, False),
        ("i8", -128, -128),
        ("i8", 255, -1),
        ("ui8", 255, 255),
        ("i32", np.int64(7), 7),
        ("i64", -(2**63), -(2**63)),
        ("ui64", 2**64 - 1, 2**64 - 1),
        ("index", np.array(5), 5),
        ("f16", 0.1, float(np.float16(0.1))),
        ("bf16", ml_dtypes.bfloat16(1.5), 1.5),
        ("f32", 3, 3.0),
        ("f64", np.float32(0.5), 0.5),
        ("complex<f32>", 1 - 2j, 1 - 2j),
        ("complex<f64>", np.float32(2), 2 + 0j),
    ],
)
def test_scalars(type_, given, expected):
    got = identity(type_)(given)
    assert (got, type(got)) == (expected, type(expected))


@pytest.mark.parametrize(
    "type_, given, error",
    [
        ("i1", 2, ValueError),
        ("i8", 256, ValueError),
        ("i8", -129, ValueError),
        ("si8", 128, ValueError),
        ("ui32", -1, ValueError),
        ("i64", 2**64, ValueError),
        ("f64", 10**400, ValueError),
        ("i32", 1.0, TypeError),
        ("f32", "1", TypeError),
        ("f32", np.complex64(1), TypeError),
        ("f32", np.ones(1), TypeError),
        ("complex<f32>", None, TypeError),
    ],
)
def test_bad_scalars(type_, given, error):
    with pytest.raises(error, match=r"^f\b.*argument 1 \(%arg0\)"):
        identity(type_)(given)


def test_results_of_mixed_sizes():
    types = ["i1", "f64", "i8", "complex<f32>", "f16", "tensor<2xf32>", "i16", "i32"]
    arguments = ", ".join(f"%{i}: {type_}" for i, type_ in enumerate(types))
    f = compile_text(f"""func.func @f({arguments}) -> ({", ".join(types)}) {{
      return {", ".join(f"%{i}" for i in range(len(types)))} : {", ".join(types)} }}""").f
    values = (True, 0.5, -3, 1j, 2.0, grid(2), 300, 70_000)
    np.testing.assert_equal(f(*values), values)


@pytest.mark.parametrize("element", DTYPES)
def test_tensors_in_any_layout(element):
    f, a = identity(shaped("??", element)), grid(3, 4, dtype=DTYPES[element])
    for each in in_layouts(a):
        assert_same(f(each), a)


def test_tensors_that_need_a_copy():
    f, a = identity("tensor<3xi32>"), grid(3, dtype=np.int32)
    records = np.zeros(3, [("tag", "i1"), ("x", "i4")])
    records["x"] = a
    assert_same(f(records["x"]), a)
    assert_same(f(a.astype(">i4")), a)
    assert_same(f(np.broadcast_to(np.int32(7), 3)), np.int32([7, 7, 7]))


@pytest.mark.parametrize("kind", ["tensor", "memref"])
@pytest.mark.parametrize("shape", [(), (0,), (3,), (2, 0, 1), (2, 3, 4)])
def test_any_rank(kind, shape):
    a = np.ones(shape, np.float32)
    assert_same(identity(shaped(shape, kind=kind))(a), a)
    assert_same(identity(shaped("*", kind=kind))(a), a)


@pytest.mark.parametrize("wrap", [np.asarray, memoryview, OnlyDLPack, np.ctypeslib.as_ctypes])
def test_arrays_are_passed_in_place(wrap):
    address = compile_text("""
    func.func @f(%x: tensor<2x3xf32>) -> index {
      %buffer = bufferization.to_buffer %x read_only : tensor<2x3xf32> to memref<2x3xf32>
      %address = memref.extract_aligned_pointer_as_index %buffer : memref<2x3xf32> -> index
      return %address : index
    }""").f
    a, out = grid(2, 3), np.zeros((2, 3), np.float32)
    assert address(wrap(a)) == a.ctypes.data
    doubler("memref<2x3xf32>")(wrap(a), wrap(a), wrap(out))
    assert_same(out, 2 * a)


class Unversioned:
    """Gives the bits of `array` as elements with another DLPack type code, if it has one."""

    def __init__(self, array, code=None):
        self.array, self.code = array, code

    def __dlpack__(self, stream=None):
        capsule = self.array.__dlpack__()
        address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
            ("PyCapsule_GetPointer", ctypes.pythonapi)
        )(capsule, b"dltensor")
        if self.code is not None:
            ctypes.c_uint8.from_address(address + 20).value = self.code
        return capsule


def test_dlpack_without_a_version_and_of_bf16():
    bfloat, out = 4, grid(2, 3, dtype=ml_dtypes.bfloat16)
    given = Unversioned(out.view(np.uint16)[:, ::2], bfloat)
    doubler("memref<?x?xbf16, strided<[?, ?]>>")(given, given, given)
    assert out.tolist() == [[0, 1, 4], [6, 4, 10]]
    assert_same(identity("tensor<?x?xbf16>")(given), out[:, ::2])
    with pytest.raises(TypeError, match="has dtype bfloat16"):
        identity("tensor<?x?xi16>")(given)
    with pytest.raises(TypeError, match="has dtype uint16"):
        identity("tensor<?x?xbf16>")(Unversioned(out.view(np.uint16)))


def test_dlpack_of_bools_and_read_only():
    a = read_only(np.array([True, False]))
    assert_same(identity("memref<?xi1>")(OnlyDLPack(a)), a)
    with pytest.raises(ValueError, match=r"argument 3.*read-only"):
        doubler("memref<?xi1>")(a, a, OnlyDLPack(a))


def test_other_buffers():
    assert_same(identity("tensor<?xf64>")(array.array("d", [1, 2])), np.array([1.0, 2.0]))
    assert_same(identity("tensor<?xi8>")(b"ab"), np.int8([97, 98]))
    assert_same(identity("tensor<f32>")(np.float32(2)), np.array(2, np.float32))


@pytest.mark.parametrize("kind", ["tensor", "memref"])
@pytest.mark.parametrize(
    "given, error, cause",
    [
        (grid(2, 3, dtype=np.float64), TypeError, "has dtype float64"),
        (grid(2, 3, dtype=np.int32), TypeError, "has dtype int32"),
        (grid(6), ValueError, r"has shape \(6,\).* of rank 2"),
        (grid(2, 4), ValueError, r"has shape \(2, 4\)"),
        (grid(2, 3).tolist(), TypeError, "must be an array"),
        (OnlyDLPack(np.zeros(3, "U1")), TypeError, "cannot be read as an array"),
    ],
)
def test_bad_arrays(kind, given, error, cause):
    with pytest.raises(error, match=r"argument 2 \(%arg1\) " + cause):
        doubler(shaped("?3", kind=kind))(grid(2, 3), given, grid(2, 3))


def test_argument_count_and_names():
    f = compile_text('func.func @f(%x: f32 loc("scale")) { return }').f
    assert f(1) is None
    with pytest.raises(TypeError, match="takes 1 argument, but got 2"):
        f(1, 2)
    with pytest.raises(TypeError, match="by position"):
        f(1, scale=1)
    with pytest.raises(TypeError, match=r"argument 1 \(scale\)"):
        f("one")


@pytest.mark.parametrize(
    "given, cause",
    [
        (grid(2, 2).T, "not C-contiguous"),
        (grid(2, 2, dtype=">f4"), "byte order"),
        (np.zeros(17, np.uint8)[1:].view(np.float32).reshape(2, 2), "not aligned"),
        (read_only(grid(2, 2)), "read-only"),
    ],
)
def test_memrefs_are_never_copied(given, cause):
    a = read_only(grid(2, 2))
    with pytest.raises(ValueError, match=f"argument 3.*{cause}"):
        doubler("memref<2x2xf32>")(a, a, given)


def test_memrefs_with_a_layout():
    f = doubler("memref<2x3xf32, strided<[10, 2], offset: 5>>")
    a, out = grid(2, 10), np.zeros((2, 10), np.float32)
    f(a[:, 1:7:2], a[:, 1:7:2], out[:, 2:8:2])
    assert_same(out[:, 2:8:2], 2 * a[:, 1:7:2])
    assert np.count_nonzero(out) == 6
    with pytest.raises(ValueError, match="its strides differ"):
        f(*[grid(2, 3)] * 3)


def test_writes_are_followed_through_views_and_calls():
    f = compile_text("""
    func.func private @copy(%from: memref<?xf32>, %to: memref<?xf32>) {
      memref.copy %from, %to : memref<?xf32> to memref<?xf32>
      return
    }
    func.func @f(%a: memref<2xf32>, %b: memref<2xf32>) {
      %from = memref.cast %a : memref<2xf32> to memref<?xf32>
      %to = memref.cast %b : memref<2xf32> to memref<?xf32>
      func.call @copy(%from, %to) : (memref<?xf32>, memref<?xf32>) -> ()
      return
    }""").f
    out = np.ones(2, np.float32)
    f(read_only(grid(2)), out)
    assert_same(out, grid(2))
    with pytest.raises(ValueError, match=r"argument 2.*read-only"):
        f(out, read_only(grid(2)))


def test_a_tensor_keeps_its_value():
    a = grid(4)
    assert_same(doubler("tensor<4xf32>")(a, a, a), 2 * grid(4))
    assert_same(a, grid(4))
    f = compile_text("""
    func.func @f(%value: tensor<4xf32>, %buffer: memref<4xf32>) -> tensor<4xf32> {
      %zero = arith.constant 0.0 : f32
      linalg.fill ins(%zero : f32) outs(%buffer : memref<4xf32>)
      return %value : tensor<4xf32>
    }""").f
    assert_same(f(a, a), grid(4))
    assert not a.any()


def test_an_output_that_overlaps_an_input():
    t, a = shaped("??", kind="memref"), grid(20, 20) % 5
    expected = a @ a + a
    compile_text(structured("matmul", [t, t], t)).f(a, a, a)
    assert_same(a, expected)

    add, a = doubler("memref<?xf32>"), grid(100)
    add(a, a, a)
    add(a[:-1], a[:-1], a[1:])
    assert_same(a[1:], 4 * grid(99))


def test_results_own_their_memory():
    f = compile_text("""
    !t = tensor<4xf32>
    func.func @f(%x: !t) -> (!t, !t, !t, !t, tensor<2xf32>) {
      %constant = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : !t
      %sum = arith.addf %x, %x : !t
      %part = tensor.extract_slice %sum[1] [2] [2] : !t to tensor<2xf32>
      return %x, %constant, %sum, %sum, %part : !t, !t, !t, !t, tensor<2xf32>
    }""").f
    a = grid(4)
    for _ in range(2):
        results = f(a)
        for got, expected in zip(results, [a, a + 1, 2 * a, 2 * a, 2 * a[1::2]], strict=True):
            assert_same(got, expected)
            assert got.flags.owndata
            got[:] = -1
            got.resize(1000, refcheck=False)
        assert_same(a, grid(4))


def test_returned_views_are_copied():
    f = compile_text("""
    !view = memref<2xf32, strided<[2], offset: 1>>
    func.func @f(%x: memref<4xf32>) -> (!view, !view) {
      %copy = memref.alloc() : memref<4xf32>
      memref.copy %x, %copy : memref<4xf32> to memref<4xf32>
      %a = memref.subview %x[1] [2] [2] : memref<4xf32> to !view
      %b = memref.subview %copy[1] [2] [2] : memref<4xf32> to !view
      return %a, %b : !view, !view
    }""").f
    for got in f(grid(4)):
        assert_same(got, grid(4)[1::2])
        assert got.flags.owndata


def test_kernels():
    kernels = compile_text("""
    func.func @stages() { return }
    func.func @"a b"(%x: vector<4xf32>) { return }
    func.func private @hidden() { return }""")
    assert (list(kernels), len(kernels), "stages" in kernels) == (["stages", "a b"], 2, True)
    assert repr(kernels["stages"]) == "<mlir.jit.Function stages() -> ()>"
    with pytest.raises(AttributeError, match="no public function 'hidden'"):
        _ = kernels.hidden
    with pytest.raises(KeyError, match="hidden"):
        kernels["hidden"]
    with pytest.raises(TypeError, match="vector<4xf32>"):
        kernels["a b"](grid(4))
    with pytest.raises(TypeError):
        mlir.jit.Function.__new__(mlir.jit.Function)()
    assert len(compile_text("module {}")) == 0


def test_a_function_needs_neither_kernels_nor_context():
    f = doubler("tensor<4xf32>")
    gc.collect()
    assert ir.Context._get_live_count() == 0
    assert_same(f(grid(4), grid(4), grid(4)), 2 * grid(4))


def test_sizes_that_must_agree():
    f = compile_text(structured("matmul", [shaped("??")] * 2, shaped("??"))).f
    message = (
        r"dimension 0 of argument 2 \(%arg1\) is 5, but linalg.matmul at line 2 needs it to equal "
        r"dimension 1 of argument 1 \(%arg0\), which is 3"
    )
    with pytest.raises(ValueError, match=message):
        f(grid(2, 3), grid(5, 4), grid(2, 4))
    with pytest.raises(ValueError, match=r"dimension 1 of argument 3 \(%arg2\) is 0"):
        f(grid(2, 3), grid(3, 4), grid(2, 0))


def test_sizes_are_traced_to_arguments():
    f = compile_text("""
    func.func @f(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
      %negated = arith.negf %b : tensor<?xf32>
      %sum = arith.addf %a, %negated : tensor<?xf32>
      return %sum : tensor<?xf32>
    }""").f
    with pytest.raises(ValueError, match=r"argument 2 \(%arg1\) is 3.*argument 1 \(%arg0\)"):
        f(grid(2), grid(3))


def test_windows_must_fit():
    t = shaped("?", kind="memref")
    f, out = compile_text(structured("conv_1d", [t, t], t)).f, np.zeros(4, np.float32)
    with pytest.raises(ValueError, match=r"argument 1 \(%arg0\) is 5, but .* uses its index 5"):
        f(grid(5), grid(3), out)
    f(grid(0), grid(3), out[:0])
    f(grid(6), grid(3), out)
    assert_same(out, np.correlate(grid(6), grid(3)))


FAILING = """
func.func @positive(%x: tensor<?xf32>, %n: i32) -> tensor<?xf32> {
  %zero = arith.constant 0 : i32
  %sum = arith.addf %x, %x : tensor<?xf32>
  %ok = arith.cmpi sgt, %n, %zero : i32
  cf.assert %ok, "n must be {positive} 100%"
  return %sum : tensor<?xf32>
}
func.func @element(%x: tensor<?xf32>, %i: index) -> f32 {
  %r = tensor.extract %x[%i] : tensor<?xf32>
  return %r : f32
}
func.func @part(%x: tensor<?xf32>, %start: index, %n: index) -> tensor<?xf32> {
  %r = tensor.extract_slice %x[%start] [%n] [1] : tensor<?xf32> to tensor<?xf32>
  return %r : tensor<?xf32>
}
func.func @four(%x: tensor<?xf32>) -> tensor<4xf32> {
  %r = tensor.cast %x : tensor<?xf32> to tensor<4xf32>
  return %r : tensor<4xf32>
}
func.func @divide(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %r = arith.divsi %a, %b : tensor<?xi32>
  return %r : tensor<?xi32>
}
func.func @allocate(%n: index) -> tensor<?xi8> {
  %r = tensor.empty(%n) : tensor<?xi8>
  return %r : tensor<?xi8>
}
"""


@pytest.fixture(scope="module")
def failing():
    return compile_text(FAILING)


@pytest.mark.parametrize(
    "name, good, bad, error, message",
    [
        ("positive", (grid(4), 1), (grid(4), 0), RuntimeError, "n must be {positive} 100%"),
        ("element", (grid(4), 3), (grid(4), 4), IndexError, "index 4 .* of size 4"),
        ("element", (grid(4), 0), (grid(4), -1), IndexError, "index -1"),
        ("part", (grid(4), 1, 3), (grid(4), 2, 3), ValueError, "extract_slice at line 14"),
        ("part", (grid(4), 4, 0), (grid(4), -1, 1), ValueError, "extract_slice"),
        ("four", (grid(4),), (grid(3),), ValueError, "tensor.cast"),
        ("divide", np.int32([[7], [2]]), np.int32([[7], [0]]), ZeroDivisionError, "arith.divsi"),
        ("divide", np.int32([[7], [-1]]), np.int32([[-(2**31)], [-1]]), RuntimeError, "overflows"),
        ("allocate", (0,), (2**60,), MemoryError, "cannot allocate"),
        ("allocate", (9,), (-1000,), ValueError, "negative size"),
    ],
)
def test_failures_raise(failing, name, good, bad, error, message):
    with pytest.raises(error, match=message):
        failing[name](*bad)
    failing[name](*good)


@pytest.mark.parametrize(
    "op, good, bad",
    [
        ("tensor.concat dim(0) %a, %b : (T, T) -> T", (1, 3), (1, 2)),
        ("tensor.insert_slice %b into %a[1, 0] [%n, %c3] [1, 1] : T into T", (1, 3), (2, 3)),
        ("tensor.insert_slice %b into %a[0, 0] [%n, %c3] [1, 1] : T into T", (2, 3), (2, 2)),
        ("tensor.reshape %a(%shape) : (T, tensor<2xindex>) -> T", (6, 1), (5, 1)),
        ("linalg.softmax dimension(0) ins(%a : T) outs(%b : T) -> T", (2, 3), (3, 3)),
    ],
)
def test_other_sizes_that_must_agree(op, good, bad):
    text = f"""func.func @f(%a: T, %b: T) -> T {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %n = tensor.dim %b, %c0 : T
      %shape = tensor.from_elements %n, %c1 : tensor<2xindex>
      %r = {op}
      return %r : T }}"""
    f = compile_text(text.replace("T", shaped("??"))).f
    f(grid(2, 3), grid(*good))
    with pytest.raises(ValueError, match=op.split()[0]):
        f(grid(2, 3), grid(*bad))


def test_packed_sizes_must_agree():
    f = compile_text("""
    func.func @f(%a: tensor<?xf32>, %b: tensor<?x2xf32>) -> tensor<?x2xf32> {
      %r = linalg.pack %a inner_dims_pos = [0] inner_tiles = [2] into %b
        : tensor<?xf32> -> tensor<?x2xf32>
      return %r : tensor<?x2xf32>
    }""").f
    assert_same(f(grid(6), -grid(3, 2)), grid(3, 2))
    with pytest.raises(ValueError, match=r"argument 2 \(%arg1\) is 4, but linalg.pack"):
        f(grid(6), grid(4, 2))


def test_bad_frees_raise():
    kernels = compile_text("""
    func.func @argument(%x: memref<4xf32>) {
      memref.dealloc %x : memref<4xf32>
      return
    }
    func.func @result() -> memref<4xf32> {
      %x = memref.alloc() : memref<4xf32>
      memref.dealloc %x : memref<4xf32>
      return %x : memref<4xf32>
    }""")
    with pytest.raises(RuntimeError, match="did not allocate"):
        kernels.argument(grid(4))
    with pytest.raises(RuntimeError, match="was freed"):
        kernels.result()


def test_stack_overflow_raises():
    kernels = compile_text("""
    func.func @nested(%depth: f64) -> f64 {
      %one = arith.constant 1.0 : f64
      %last = arith.cmpf oeq, %depth, %one : f64
      cf.cond_br %last, ^end(%one : f64), ^deeper
    ^deeper:
      %less = arith.subf %depth, %one : f64
      %inner = func.call @nested(%less) : (f64) -> f64
      %sum = arith.addf %inner, %depth : f64
      cf.br ^end(%sum : f64)
    ^end(%result: f64):
      return %result : f64
    }
    func.func @scratch(%n: index, %i: index) -> i8 {
      %one = arith.constant 1 : i8
      %buffer = memref.alloca(%n) : memref<?xi8>
      linalg.fill ins(%one : i8) outs(%buffer : memref<?xi8>)
      %element = memref.load %buffer[%i] : memref<?xi8>
      return %element : i8
    }""")
    with pytest.raises(RecursionError, match="overflowed the stack"):
        kernels.nested(0)
    assert kernels.nested(100) == 5050
    with pytest.raises(MemoryError):
        kernels.scratch(2**60, 0)
    assert kernels.scratch(2**26, 0) == 1
    with pytest.raises(IndexError):
        kernels.scratch(100, 100)
    assert kernels.scratch(100, 99) == 1


def test_nothing_leaks(failing):
    a = grid(250_000)
    before = allocated_bytes()
    for _ in range(50):
        failing.positive(a[::-1], 1)
        with pytest.raises(RuntimeError):
            failing.positive(a, 0)
    assert allocated_bytes() - before < a.nbytes


def test_calls_release_the_gil():
    wait = compile_text("""
    func.func @f(%flags: memref<2xi32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      memref.atomic_rmw assign %one, %flags[%c0] : (i32, memref<2xi32>) -> i32
      cf.br ^wait
    ^wait:
      %flag = memref.atomic_rmw addi %zero, %flags[%c1] : (i32, memref<2xi32>) -> i32
      %set = arith.trunci %flag : i32 to i1
      cf.cond_br %set, ^end, ^wait
    ^end:
      return
    }""").f
    flags = np.zeros(2, np.int32)
    thread = threading.Thread(target=wait, args=(flags,))
    thread.start()
    while not flags[0]:
        pass
    assert thread.is_alive()
    flags[1] = 1
    thread.join()
