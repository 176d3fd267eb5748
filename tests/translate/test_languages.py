"""LLVM IR, C++ and SPIR-V, beside mlir-translate."""

import array
import contextlib
import random

import pytest

from ir_support import run_python, stale
from mlir import ir, translate
from mlir.passmanager import PassManager
from translate.sources import LLVM_DIALECT, LLVM_IR, SPIRV, tool

EXPORTS = [getattr(translate, name) for name in dir(translate) if name.startswith("to_")]

EMITC = """
emitc.include <"stdint.h">
emitc.func @twice(%x: i32) -> i32 {
  %y = emitc.add %x, %x : (i32, i32) -> i32
  emitc.return %y : i32
}"""
GOTO = """
func.func @pick(%c: i1, %x: i32) -> i32 {
  cf.cond_br %c, ^a, ^b
^a:
  %y = emitc.mul %x, %x : (i32, i32) -> i32
  return %y : i32
^b:
  return %x : i32
}"""

CYCLIC_SCOPE = "!7 = distinct !DILexicalBlock(scope: !7)"


def reference(source, *options):
    return tool("mlir-translate", source, *options)


def test_to_llvm_ir():
    module = ir.Module.parse(LLVM_DIALECT)
    before = str(module)
    text = translate.to_llvm_ir(module)
    assert text == reference(LLVM_DIALECT, "--mlir-to-llvmir").decode()
    assert translate.to_llvm_ir(module.operation) == text
    assert str(module) == before
    read = tool("llvm-dis", translate.to_llvm_bitcode(module)).decode()
    assert read.splitlines()[1:] == text.splitlines()[1:]


@pytest.mark.parametrize(
    "save",
    [
        str,
        str.encode,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: tool("llvm-as", text),
    ],
    ids=["text", "bytes", "from Windows", "bitcode"],
)
def test_from_llvm_ir(save):
    module = translate.from_llvm_ir(save(LLVM_IR))
    assert str(module).strip() == reference(LLVM_IR, "--import-llvm").decode().strip()
    text = module.operation.get_asm(enable_debug_info=True)
    assert translate.to_llvm_ir(module) == reference(text, "--mlir-to-llvmir").decode()


def test_the_context_of_an_import():
    other = ir.Context()
    binary = translate.to_spirv(ir.Module.parse(SPIRV))
    assert translate.from_llvm_ir("", context=other).context is other
    assert translate.from_spirv(binary, context=other).context is other


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\ndefine void @f() {\n  nonsense\n}", '"-":3:3: expected instruction opcode'),
        ("define i8 @f() {\n %a = add i8 %a, 1\n ret i8 %a }", "Only PHI nodes may reference"),
        (LLVM_IR.replace("%x, i32 %i)", "%x, i32 %next)"), "Only PHI nodes may reference"),
        (LLVM_IR.replace("3, scope: !3", "3, scope: !7") + CYCLIC_SCOPE, "contains itself"),
        (b"BC\xc0\xde\0\0\0\0", "Unable to import LLVM IR"),
        ("@g = global i8 0".encode("utf-16"), "UTF-16"),
        ("@g = external global " + "{" * 600 + "i8" + "}" * 600, "nests more than 512"),
        ("@g = external global " + "{" * 500_000, "Unable to import LLVM IR"),
    ],
    ids=[
        "syntax",
        "invalid",
        "invalid with debug info",
        "cycle",
        "bitcode",
        "UTF-16",
        "deep",
        "deeper",
    ],
)
def test_bad_llvm_ir(source, message):
    with pytest.raises(ir.MLIRError, match=message):
        translate.from_llvm_ir(source)


def test_to_cpp():
    module = ir.Module.parse(EMITC)
    assert translate.to_cpp(module) == reference(EMITC, "--mlir-to-cpp").decode()
    assert translate.to_cpp(module.body.operations[1]).startswith("int32_t twice(int32_t v1) {")
    expected = reference(GOTO, "--mlir-to-cpp", "--declare-variables-at-top")
    assert translate.to_cpp(ir.Module.parse(GOTO)) == expected.decode()


def test_spirv_both_ways():
    module = ir.Module.parse(SPIRV)
    binary = translate.to_spirv(module)
    assert binary == reference(SPIRV, "--serialize-spirv", "--no-implicit-module")
    assert binary == translate.to_spirv(module.body.operations[0])
    expected = ir.Module.parse(reference(binary, "--deserialize-spirv"))
    swapped = array.array("I", binary)
    swapped.byteswap()
    for each in binary, swapped.tobytes():
        assert str(translate.from_spirv(each)) == str(expected)


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("", ValueError, "must be a spirv.module or hold one"),
        (SPIRV * 2, ValueError, "holds 2 spirv.module ops"),
        ("spirv.module Logical GLSL450 {}", ir.MLIRError, "vce_triple"),
    ],
    ids=["none", "two", "no version"],
)
def test_no_spirv_to_write(source, error, message):
    with pytest.raises(error, match=message):
        translate.to_spirv(ir.Module.parse(source))


@pytest.mark.parametrize(
    ("binary", "message"), [(b"", "5-word header"), (b"abc", "has 3 bytes"), (bytes(20), "magic")]
)
def test_not_spirv(binary, message):
    with pytest.raises(ir.MLIRError, match=message):
        translate.from_spirv(binary)


def test_what_clang_writes():
    source = """struct P { int a; double b[3]; };
      int f(struct P *p, int n) { int s = 0; while (n--) s += p[n].a; return s; }"""
    bitcode = tool("clang", source, *["-x", "c", "-O2", "-g", "-c", "-emit-llvm", "-", "-o", "-"])
    expected = reference(bitcode, "--import-llvm").decode()
    assert str(translate.from_llvm_ir(bitcode)).strip() == expected.strip()


def damaged(data, count, seed):
    rng = random.Random(seed)
    for _ in range(count):
        copy = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(copy))
            copy[place] = rng.choice(
                [0, 255, rng.randrange(32), copy[place] ^ 1 << rng.randrange(8)]
            )
        yield bytes(copy[: rng.randrange(len(copy)) & ~3] if rng.random() < 0.1 else copy)


def read_damaged(kind, count, seed=0):
    with ir.Context():
        if kind == "spirv":
            read, data = translate.from_spirv, translate.to_spirv(ir.Module.parse(SPIRV))
        else:
            read, data = translate.from_llvm_ir, tool("llvm-as", LLVM_IR)
        accepted = 0
        for each in damaged(data, count, seed):
            with contextlib.suppress(ir.MLIRError):
                accepted += read(each).operation.verify()
        assert 0 < accepted < count
        assert read(data).operation.verify()


@pytest.mark.parametrize("kind", ["spirv", "bitcode"])
def test_damaged_binaries(kind, request):
    run_python(f"""
        import sys
        sys.path.append({str(request.path.parents[1])!r})
        from translate.test_languages import read_damaged
        read_damaged({kind!r}, 1000)
    """)


@pytest.mark.parametrize("export", [f for f in EXPORTS if f is not translate.to_spirv])
def test_a_failure_points_at_the_op(export):
    module = ir.Module.parse('\n\n%0 = arith.constant 1 : i32 loc("mine.py":4:2)')
    with pytest.raises(ir.MLIRError, match=r"arith\.constant") as caught:
        export(module)
    assert str(caught.value.error_diagnostics[0].location) == 'loc("mine.py":4:2)'


@pytest.mark.parametrize("export", EXPORTS)
def test_invalid_and_dead_modules(export):
    module = ir.Module.parse(SPIRV if export is translate.to_spirv else LLVM_DIALECT)
    ir.Operation.create(
        "llvm.add",
        ip=ir.InsertionPoint(
            module.body.operations[0].regions[0].blocks[0]
            if export is translate.to_spirv
            else module.body
        ),
    )
    with pytest.raises(ir.MLIRError, match="Unable to"):
        export(module)
    op = module.operation
    op.erase()
    with stale():
        export(op)


def test_only_a_module_becomes_llvm_ir():
    with pytest.raises(ValueError, match=r"must be a module, not a llvm\.func"):
        translate.to_llvm_ir(ir.Module.parse(LLVM_DIALECT).body.operations[3])


def test_what_only_llvm_finds_invalid():
    module = ir.Module.parse("""
      llvm.func @f() attributes {passthrough = ["noinline", "alwaysinline"]} {
        llvm.return
      } loc("mine":1:2)""")
    with pytest.raises(ir.MLIRError, match=r'"mine":1:2: .*incompatible'):
        translate.to_llvm_ir(module)


def test_inside_a_pipeline():
    module, texts = ir.Module.parse("func.func @f() { return }"), []
    passes = PassManager.parse("builtin.module(convert-to-llvm)")
    passes.add(lambda op, _: texts.append(translate.to_llvm_ir(op)))
    passes.run(module)
    assert texts == [translate.to_llvm_ir(module)]


BRANCHING_SPIRV = """
spirv.module Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> {
  spirv.func @f(%x: i32) -> i32 "None" {
    spirv.Branch ^next(%x : i32)
  ^next(%y: i32):
    spirv.ReturnValue %y : i32
  }
}"""


def test_a_detached_op_changes_no_translation(context):
    module = ir.Module.parse(BRANCHING_SPIRV)
    expected = translate.to_spirv(module)
    (branch,) = module.find_all("spirv.Branch")
    detached = branch.clone(ip=False)
    assert translate.to_spirv(module) == expected
    assert detached.successors[0] == branch.successors[0]
