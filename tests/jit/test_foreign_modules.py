"""What other front ends put into a module: `to_tensor` without promises, and their own dialects."""

import io

import numpy as np
import pytest

import mlir.jit
from jit_support import allocated_bytes, assert_same, compile_text, function
from mlir import ir

M, T = "memref<?xf32>", "tensor<?xf32>"
FILL = f"%nine = arith.constant 9.0 : f32\nlinalg.fill ins(%nine : f32) outs(%other : {M})"


@pytest.mark.parametrize("flags", ["", "writable"])
def test_an_op_on_the_tensor_leaves_the_memref_alone(flags):
    kernels = compile_text(f"""func.func @f(%a: {M}, %b: {M}) -> {T} {{
      %x = bufferization.to_tensor %a {flags} : {M} to {T}
      %y = bufferization.to_tensor %b {flags} : {M} to {T}
      %r = linalg.add ins(%x, %y : {T}, {T}) outs(%x : {T}) -> {T}
      return %r : {T} }}""")
    a = np.float32([1, 2, 3])
    a.flags.writeable = False
    assert_same(kernels.f(a, a), 2 * a)
    assert list(a) == [1, 2, 3] and "memref.alloc" not in kernels.stages["linalg"]


@pytest.mark.parametrize(
    "memref, tensor",
    [(M, T), ("memref<?xf32, strided<[?], offset: ?>>", T), ("memref<*xf32>", "tensor<*xf32>")],
)
def test_the_tensor_is_what_the_memref_held_at_that_moment(memref, tensor):
    f = function(
        f"%a: {memref}, %other: {M}",
        f"%r = bufferization.to_tensor %a : {memref} to {tensor}\n{FILL}",
        tensor,
    )
    a = np.float32([1, 2, 3, 4])
    view = a if memref == M else a.reshape(2, 2).T if "*" in memref else a[::-2]
    expected = view.copy()
    assert_same(f(view, a), expected)
    assert list(a) == [9] * 4


def test_a_result_may_go_back_into_its_source():
    f = function(
        "%a: memref<3x3xf32>",
        """%t = bufferization.to_tensor %a : memref<3x3xf32> to tensor<3x3xf32>
        %e = tensor.empty() : tensor<3x3xf32>
        %r = linalg.transpose ins(%t : tensor<3x3xf32>) outs(%e : tensor<3x3xf32>)
          permutation = [1, 0]
        bufferization.materialize_in_destination %r in restrict writable %a
          : (tensor<3x3xf32>, memref<3x3xf32>) -> ()""",
    )
    a = np.arange(9, dtype=np.float32).reshape(3, 3)
    expected = a.T.copy()
    f(a)
    assert_same(a, expected)


def test_the_tensor_outlives_the_buffer():
    f = function(
        "%n: index",
        f"""%other = memref.alloc(%n) : {M}\n{FILL}
        %r = bufferization.to_tensor %other : {M} to {T}
        memref.dealloc %other : {M}""",
        T,
    )
    assert_same(f(3), np.float32([9, 9, 9]))
    before = allocated_bytes()
    for _ in range(10):
        f(100_000)
    assert allocated_bytes() - before < 100_000


SCAN = f"""func.func @f(%x: {T}) -> {T} {{
  %r = "tm_tensor.scan"(%x) ({{ "tm_tensor.yield"() : () -> () }}) : ({T}) -> {T}
  return %r : {T} }}"""


@pytest.mark.parametrize(
    "text, message",
    [
        (SCAN, ":2:8: 'tm_tensor.scan' op .* dialect 'tm_tensor', which Keel does not have"),
        ('func.func @f() { "a.b"() : () -> ()\nreturn }', "'a.b' op .* dialect 'a'"),
        ('"a.global"() : () -> ()', "'a.global' op .* dialect 'a'"),
        ("func.func @f(%x: !torch.int) { return }", "of the dialect 'torch', which Keel does not"),
    ],
)
def test_compile_names_a_dialect_that_keel_lacks(loose_context, text, message):
    with pytest.raises(ir.MLIRError, match=message):
        mlir.jit.compile(ir.Module.parse(text))


def test_the_parser_names_it_too(loose_context, tmp_path):
    ir.Module.parse(SCAN).operation.write_bytecode(bytecode := io.BytesIO())
    loose_context.allow_unregistered_dialects = False
    for source in (bytecode.getvalue(), "tm_tensor.scan ins()", SCAN):
        with pytest.raises(ir.MLIRError, match="ialect .tm_tensor'"):
            ir.Module.parse(source)
    (tmp_path / "scan.mlir").write_bytes(("\ufeff// é\n" + SCAN).replace("\n", "\r\n").encode())
    with pytest.raises(ir.MLIRError, match="'tm_tensor.scan' is of the dialect 'tm_tensor', which"):
        ir.Module.parseFile(str(tmp_path / "scan.mlir"))
