"""mlir.execution_engine, and the runner libraries."""

import ctypes
import gc
import os
import platform
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

import mlir._mlir_libs
from mlir import ir
from mlir.execution_engine import ExecutionEngine
from mlir.passmanager import PassManager
from mlir.runtime import (
    UnrankedMemRefDescriptor,
    get_ranked_memref_descriptor,
    get_unranked_memref_descriptor,
    make_nd_memref_descriptor,
    ranked_memref_to_numpy,
    unranked_memref_to_numpy,
)

pytestmark = pytest.mark.usefixtures("context")

LIBRARIES = Path(mlir._mlir_libs.__file__).parent
TO_LLVM = "convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts"

ADD = """
func.func @add(%a: f32, %b: f32) -> f32 EXPORTED {
  %sum = arith.addf %a, %b : f32
  return %sum : f32
}"""

TWICE = """
func.func private @callback(i32) -> i32 EXPORTED
func.func @twice(%x: i32) -> i32 EXPORTED {
  %once = call @callback(%x) : (i32) -> i32
  %twice = call @callback(%once) : (i32) -> i32
  return %twice : i32
}"""

COPY = """
!any = memref<?x?xf32, strided<[?, ?], offset: ?>>
func.func @copy(%from: !any) -> memref<2x3xf32> EXPORTED {
  %to = memref.alloc() : memref<2x3xf32>
  memref.copy %from, %to : !any to memref<2x3xf32>
  return %to : memref<2x3xf32>
}"""


def engine_for(text, passes=TO_LLVM, **options):
    module = ir.Module.parse(text.replace("EXPORTED", "attributes {llvm.emit_c_interface}"))
    PassManager.parse(f"builtin.module({passes})").run(module.operation)
    return ExecutionEngine(module, **options)


def cell(value=0, ctype=ctypes.c_float):
    return (ctype * 1)(value)


def memref(descriptor):
    return ctypes.pointer(ctypes.pointer(descriptor))


@pytest.mark.parametrize("options", [{}, {"opt_level": 0}, {"opt_level": 3, "enable_pic": True}])
def test_invoke_takes_any_kind_of_pointer(options):
    result, address = ctypes.c_float(), ctypes.cast(cell(2), ctypes.c_void_p)
    engine = engine_for(ADD, **options)
    engine.invoke("add", cell(1), ctypes.pointer(ctypes.c_float(2)), ctypes.byref(result))
    assert result.value == 3
    engine.invoke("add", address, address, ctypes.byref(result))
    assert result.value == 4


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([cell()], "takes 3 pointers"),
        ([1, cell(), cell()], "argument 1 of 'add' must be a ctypes pointer or array, not int"),
        ([cell(), ctypes.c_float(), cell()], "argument 2 .* not c_float"),
        ([cell(), cell(), ctypes.POINTER(ctypes.c_float)()], "argument 3 .* null pointer"),
        ([cell(0, ctypes.c_double), cell(), cell()], "4-byte float, not to a c_double"),
        ([cell(0, ctypes.c_int32), cell(), cell()], "4-byte float, not to a c_int"),
        ([(ctypes.c_float * 0)(), cell(), cell()], "4-byte float"),
    ],
)
def test_invoke_checks_its_arguments(arguments, message):
    with pytest.raises(TypeError, match=message):
        engine_for(ADD).invoke("add", *arguments)


def test_invoke_ignores_spare_pointers():
    result = cell()
    engine_for(ADD).invoke("add", cell(1), cell(2), result, cell(), None)
    assert result[0] == 3


def test_memrefs_in_and_out():
    engine, a = engine_for(COPY), np.arange(6, dtype=np.float32).reshape(3, 2).T
    result = memref(make_nd_memref_descriptor(2, ctypes.c_float)())
    engine.invoke("copy", result, memref(get_ranked_memref_descriptor(a)))
    np.testing.assert_array_equal(ranked_memref_to_numpy(result[0]), a)
    ctypes.CDLL(None).free(ctypes.c_void_p(result[0][0].allocated))

    with pytest.raises(TypeError, match="8-byte pointer, not to a MemRefDescriptor"):
        engine.invoke("copy", result, ctypes.pointer(get_ranked_memref_descriptor(a)))
    with pytest.raises(TypeError, match="its rank is wrong"):
        engine.invoke("copy", result, memref(get_ranked_memref_descriptor(a[0])))
    with pytest.raises(TypeError, match=r"argument 1 .* points to a null pointer"):
        engine.invoke("copy", ctypes.pointer(ctypes.c_void_p()), result)


def test_lookup():
    engine = engine_for(ADD + "func.func @plain() { return }")
    assert engine.raw_lookup("plain")
    assert engine.raw_lookup("absent") == 0
    with pytest.raises(RuntimeError, match=r"^Unknown function absent$"):
        engine.lookup("absent")
    with pytest.raises(RuntimeError, match=r"lacks the attribute llvm\.emit_c_interface"):
        engine.invoke("plain")

    function, cells = engine.lookup("add"), [cell(2), cell(3), cell()]
    del engine
    gc.collect()
    function((ctypes.c_void_p * 3)(*map(ctypes.addressof, cells)))
    assert cells[2][0] == 5


def test_a_missing_symbol_is_named_and_can_be_added():
    engine, result = engine_for(TWICE), cell(0, ctypes.c_int32)
    engine.initialize()
    assert engine.raw_lookup("twice") == 0
    with pytest.raises(RuntimeError, match="'_mlir_ciface_callback'"):
        engine.invoke("twice", cell(2, ctypes.c_int32), result)
    signature = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_int32)
    engine.register_runtime("callback", signature(lambda x: 3 * x))
    gc.collect()
    engine.invoke("twice", cell(2, ctypes.c_int32), result)
    assert result[0] == 18

    for taken in ("callback", "twice"):
        with pytest.raises(ValueError, match="defined already"):
            engine.register_runtime(taken, signature(abs))
    with pytest.raises(TypeError, match="not builtin_function"):
        engine.register_runtime("other", abs)


def test_a_callback_that_refers_to_its_engine_is_collected():
    def make():
        engine = engine_for(TWICE)
        engine.register_runtime("callback", ctypes.CFUNCTYPE(ctypes.c_int)(lambda: id(engine)))
        return weakref.ref(engine)

    engine = make()
    gc.collect()
    assert engine() is None


def test_unranked_memref_reaches_a_callback():
    engine = engine_for("""
    func.func private @see(memref<*xi16>) EXPORTED
    func.func @f(%x: memref<*xi16>) EXPORTED {
      call @see(%x) : (memref<*xi16>) -> ()
      return
    }""")
    a, seen = np.arange(12, dtype=np.int16).reshape(3, 4)[1:, ::-2], []

    @ctypes.CFUNCTYPE(None, ctypes.POINTER(UnrankedMemRefDescriptor))
    def see(descriptor):
        seen.append(unranked_memref_to_numpy(descriptor, np.int16).tolist())

    engine.register_runtime("see", see)
    engine.invoke("f", memref(get_unranked_memref_descriptor(a)))
    assert seen == [a.tolist()]


def test_global_constructors_and_destructors():
    engine, calls = engine_for("""
    llvm.mlir.global_ctors ctors = [@hook], priorities = [0 : i32], data = [#llvm.zero]
    llvm.mlir.global_dtors dtors = [@hook], priorities = [0 : i32], data = [#llvm.zero]
    llvm.func @_mlir_ciface_note()
    llvm.func @hook() {
      llvm.call @_mlir_ciface_note() : () -> ()
      llvm.return
    }"""), []  # fmt: skip
    with pytest.raises(RuntimeError, match="_mlir_ciface_note"):
        engine.initialize()
    engine.register_runtime("note", ctypes.CFUNCTYPE(None)(lambda: calls.append(None)))
    for _ in range(2):
        engine.initialize()
        assert len(calls) == 1
    del engine
    assert len(calls) == 2


def test_print_helpers_need_no_set_up(capfd):
    engine = engine_for("""
    func.func private @printMemrefF32(memref<*xf32>) EXPORTED
    func.func @show(%x: memref<*xf32>) EXPORTED {
      call @printMemrefF32(%x) : (memref<*xf32>) -> ()
      %answer = arith.constant 42 : i32
      vector.print %answer : i32
      return
    }""")
    engine.invoke("show", memref(get_unranked_memref_descriptor(np.float32([1.5, 2]))))
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out.endswith("[1.5,  2]\n42\n")


def test_async_runtime():
    engine = engine_for(
        """func.func @f() -> f32 EXPORTED {
          %token, %value = async.execute -> !async.value<f32> {
            %seven = arith.constant 7.0 : f32
            async.yield %seven : f32
          }
          %result = async.await %value : !async.value<f32>
          return %result : f32
        }""",
        f"async-to-async-runtime,async-runtime-ref-counting,convert-async-to-llvm,{TO_LLVM}",
        shared_libs=[LIBRARIES / "libmlir_async_runtime.so"],
    )
    result = cell()
    engine.invoke("f", result)
    assert result[0] == 7


def test_runner_libraries_load_no_other_llvm():
    script = """import ctypes, os, sys
for path in sys.argv[1:]:
    ctypes.CDLL(path, os.RTLD_NOW)
print(open("/proc/self/maps").read())"""
    paths = sorted(LIBRARIES.glob("libmlir_*.so"))
    mapped = subprocess.check_output([sys.executable, "-c", script, *paths], text=True)
    assert "libmlir_c_runner_utils.so" in mapped
    assert "libLLVM" not in mapped
    assert "libMLIR" not in mapped


def test_each_engine_uses_its_own_shared_libs(tmp_path):
    for factor in (2, 3):
        source = f"""func.func @callback(%x: i32) -> i32 EXPORTED {{
          %factor = arith.constant {factor} : i32
          %product = arith.muli %x, %factor : i32
          return %product : i32 }}"""
        code, library = tmp_path / "code é.o", tmp_path / f"times {factor}.so"
        engine_for(source, enable_pic=True).dump_to_object_file(str(code))
        subprocess.run(["cc", "-shared", code, "-o", library], check=True)
        result = cell(0, ctypes.c_int32)
        engine_for(TWICE, shared_libs=[str(library)]).invoke(
            "twice", cell(1, ctypes.c_int32), result
        )
        assert result[0] == factor**2


def test_a_library_may_count_on_an_earlier_one(tmp_path):
    sources = {
        "first": "int keel_test_base(void) { return 5; }",
        "second": "int keel_test_base(void);"
        "int _mlir_ciface_callback(int x) { return x + keel_test_base(); }",
    }
    for name, source in sources.items():
        command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / f"{name}.so"]
        subprocess.run(command, input=source, text=True, check=True)
    result = cell(0, ctypes.c_int32)
    engine = engine_for(TWICE, shared_libs=[tmp_path / f"{name}.so" for name in sources])
    engine.invoke("twice", cell(1, ctypes.c_int32), result)
    assert result[0] == 11


def test_a_library_that_is_missing_only_warns(tmp_path):
    with pytest.warns(RuntimeWarning, match=r"cannot load .*absent\.so"):
        engine = engine_for(ADD, shared_libs=[tmp_path / "absent.so"])
    assert engine.lookup("add")


def test_dump_takes_any_path(tmp_path):
    engine = engine_for(ADD)
    for path in (tmp_path / "a.o", str(tmp_path / "b.o"), os.fsencode(tmp_path) + b"/\xff.o"):
        engine.dump_to_object_file(path)
        assert Path(os.fsdecode(path)).read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    "triple", ["riscv64-unknown-linux-gnu", f"{platform.machine()}-apple-macos"]
)
def test_another_target_is_refused(triple):
    text = 'module attributes {{llvm.target_triple = "{}"}} {{ llvm.func @f() {{ llvm.return }} }}'
    assert engine_for(text.format(f"{platform.machine()}-linux-gnu")).raw_lookup("f")
    with pytest.raises(RuntimeError, match=f"target_triple is {triple}"):
        engine_for(text.format(triple))


def test_dump_failures(tmp_path):
    with pytest.raises(OSError, match="No space left"):
        engine_for(ADD).dump_to_object_file("/dev/full")
    with pytest.raises(OSError, match="No such file"):
        engine_for(ADD).dump_to_object_file(tmp_path / "absent" / "code.o")
    with pytest.raises(RuntimeError, match="enable_object_dump=False"):
        engine_for(ADD, enable_object_dump=False).dump_to_object_file(tmp_path / "code.o")
    with pytest.raises(RuntimeError, match="exports nothing"):
        engine_for("module {}").dump_to_object_file(tmp_path / "code.o")


def test_creation_failures():
    with pytest.raises(RuntimeError, match=r"(?s)Failure while creating.*func\.func"):
        engine_for(ADD, passes="")
    with pytest.raises(ValueError, match="opt_level"):
        engine_for(ADD, opt_level=4)
    module = ir.Module.parse("llvm.func @f() { llvm.return }")
    module.body.operations[0].regions[0].blocks[0].operations[0].erase()
    with pytest.raises(ir.MLIRError):
        ExecutionEngine(module)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the instructions are x86's")
@pytest.mark.parametrize(
    "op",
    [
        'llvm.inline_asm has_side_effects "no_such_instruction", "" : () -> ()',
        'llvm.call_intrinsic "llvm.nvvm.exit"() : () -> ()',
    ],
)
def test_code_generator_errors_raise(op):
    engine = engine_for(f"llvm.func @f() {{ {op}\nllvm.return }}")
    for _ in range(2):
        with pytest.raises(RuntimeError, match="LLVM cannot compile the module"):
            engine.raw_lookup("f")
    assert engine_for(ADD).lookup("add")


def test_capsule_round_trip():
    engine = engine_for(ADD)
    address, capsule = engine.raw_lookup("add"), engine._CAPIPtr
    assert '"mlir.execution_engine.ExecutionEngine._CAPIPtr"' in repr(capsule)
    engine._testing_release()
    with pytest.raises(RuntimeError, match="released"):
        engine.raw_lookup("add")
    assert ExecutionEngine._CAPICreate(capsule).raw_lookup("add") == address


def test_a_memref_of_vectors_takes_an_array_with_their_lanes():
    engine = engine_for("""!rows = memref<2xvector<2xf32>>
      func.func @copy_row(%rows: !rows) EXPORTED {
        %0 = arith.constant 0 : index
        %1 = arith.constant 1 : index
        %row = memref.load %rows[%1] : !rows
        memref.store %row, %rows[%0] : !rows
        return }""")
    rows = np.array([[1, 2], [3, 4]], np.float32)
    engine.invoke("copy_row", memref(get_ranked_memref_descriptor(rows)))
    assert rows.tolist() == [[3, 4], [3, 4]]
