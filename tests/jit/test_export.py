"""Exported objects, in real C programs."""

import os
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import mlir.jit
from jit_support import compile_text, function, identity, shaped, structured
from mlir import ir
from test_docs import program_of

ROOT = Path(__file__).parents[2]
WEIGHTS = np.arange(16 * 8, dtype=np.float32).reshape(16, 8)
STRIDED = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
TEXT = f"""func.func @layer(%x: tensor<?x16xf32> loc("x"), %y: tensor<?x8xf32>)
  -> tensor<?x8xf32> {{ %w = arith.constant dense<"0x{WEIGHTS.tobytes().hex()}"> : tensor<16x8xf32>
  %r = linalg.matmul ins(%x, %w : tensor<?x16xf32>, tensor<16x8xf32>)
                     outs(%y : tensor<?x8xf32>) -> tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}}
func.func @pick(%x: tensor<?xi32>, %i: index, %divisor: i32, %n: index) -> (i32, tensor<?xi32>) {{
  %empty = tensor.empty(%n) : tensor<?xi32>
  %filled = linalg.fill ins(%divisor : i32) outs(%empty : tensor<?xi32>) -> tensor<?xi32>
  %element = tensor.extract %x[%i] : tensor<?xi32>
  %quotient = arith.divsi %element, %divisor : i32
  %positive = arith.cmpi sgt, %quotient, %divisor : i32
  cf.assert %positive, "100% too small"
  return %quotient, %filled : i32, tensor<?xi32>
}}
func.func @add(%a: {STRIDED}, %b: {STRIDED}) {{
  linalg.add ins(%a, %a : {STRIDED}, {STRIDED}) outs(%b : {STRIDED})
  return
}}"""

PRELUDE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define CHECK(holds) if (!(holds)) return printf("line %d: %s\n", __LINE__, error.message), 1
#define FAILS(status, text, call) CHECK((call) == (status) && strstr(error.message, text))
struct keel_error error;
"""


@pytest.fixture(scope="module")
def kernels():
    return compile_text(TEXT)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*command):
    # `make sanitize` preloads Clang's sanitizer, which cannot share a program with GCC's.
    environment = {"PATH": os.environ["PATH"]}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


def run_c(body, before="", flags=("-fsanitize=address",)):
    """Links all objects in the folder. The sanitizer finds leaks and bad frees."""
    includes = "".join(f'#include "{header}"\n' for header in Path().glob("*.h"))
    Path("main.c").write_text(f"{includes}{PRELUDE}{before}\nint main(void) {{\n{body}\n}}")
    strict = "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"
    run("cc", *strict, *flags, "main.c", *Path().glob("*.o"), "-lm")
    return run("./a.out")


@pytest.mark.parametrize("flags", [(), ("-static",), ("-no-pie",), ("-fsanitize=address",)])
def test_an_object_carries_its_weights(kernels, flags):
    assert kernels.layer.export("net.o") == "net_layer"
    printed = run_c(
        r"""float x[32], y[16] = {0}, *result; int64_t rows;
        for (int i = 0; i < 32; ++i) x[i] = i % 5;
        CHECK(net_layer(x, 2, y, 2, &result, &rows, &error) == KEEL_OK && y[0] == 0);
        for (int i = 0; i < rows * 8; ++i) printf("%g ", result[i]);
        free(result);""",
        flags=flags,
    )
    x = np.arange(32).reshape(2, 16) % 5
    assert [*map(float, printed.split())] == [*(x @ WEIGHTS).flat]


def test_the_program_in_the_manual():
    page = ROOT / "docs/saving-kernels.md"
    exec(program_of(page), {})
    source, session = re.search(
        r"```c\n(.*?)```.*?console\n(.*?)```", page.read_text(), re.S
    ).groups()
    Path("main.c").write_text(source)
    command, expected = session.split("\n", 1)
    assert run("sh", "-c", command.removeprefix("$ ")) == expected


def test_two_objects_link_and_have_only_their_own(kernels):
    kernels.layer.export("a.o")
    kernels.layer.export("b.o")
    kernels.pick.export("c.o", name="pick")
    run_c("""float x[16] = {1}, y[8] = {0}, *first, *second; int64_t rows;
    CHECK(!a_layer(x, 1, y, 1, &first, &rows, NULL));
    CHECK(!b_layer(x, 1, first, 1, &second, &rows, NULL));
    CHECK(second[7] == 14);
    free(first), free(second);""")
    assert run("nm", "--defined-only", "--extern-only", "-j", "a.o", "c.o") == "a_layer\npick\n"
    assert "constant" in run("nm", "a.o") and "constant" not in run("nm", "c.o")
    run("cc", "-shared", "a.o", "b.o", "-lm", "-Wl,-z,defs,-z,text")


def test_failures_are_statuses_and_leak_nothing(kernels):
    kernels.pick.export("pick.o", name="pick")
    kernels.layer.export("layer.o", name="layer")
    run_c("""int32_t x[] = {INT32_MIN, 21}, q = -1, *filled = NULL; int64_t n = -1;
    #define PICK(...) pick(__VA_ARGS__, &q, &filled, &n, &error)
    FAILS(KEEL_INDEX_ERROR, "pick: index 2 ", PICK(x, 2, 2, 3, 9));
    FAILS(KEEL_ZERO_DIVISION_ERROR, "arith.divsi at line 11", PICK(x, 2, 1, 0, 9));
    FAILS(KEEL_RUNTIME_ERROR, "100% too small", PICK(x, 2, 1, 7, 9));
    FAILS(KEEL_RUNTIME_ERROR, "overflows", PICK(x, 2, 0, -1, 9));
    FAILS(KEEL_MEMORY_ERROR, "tensor.empty", PICK(x, 2, 1, 3, INT64_MAX));
    FAILS(KEEL_VALUE_ERROR, "dimension 0 of argument 1 (%arg0) is -2", PICK(x, -2, 1, 3, 9));
    FAILS(KEEL_VALUE_ERROR, "too large", PICK(x, INT64_MAX, 1, 3, 9));
    FAILS(KEEL_VALUE_ERROR, "argument 1 (%arg0) is null", PICK(NULL, 2, 1, 3, 9));
    FAILS(KEEL_VALUE_ERROR, "not aligned", PICK((void *)((char *)x + 1), 1, 0, 3, 9));
    FAILS(KEEL_VALUE_ERROR, "result 2 is null", pick(x, 2, 1, 3, 9, &q, &filled, NULL, &error));
    CHECK(pick(x, 2, 2, 3, 9, &q, &filled, &n, NULL) == KEEL_INDEX_ERROR);
    CHECK(q == -1 && !filled && n == -1);
    CHECK(PICK(x, 2, 1, 3, 9) == KEEL_OK && !*error.message && q == 7 && n == 9 && filled[8] == 3);
    free(filled);
    float zeros[32] = {0}, *result;
    FAILS(KEEL_VALUE_ERROR, "is 1, but linalg.matmul at line 3 needs",
          layer(zeros, 2, zeros, 1, &result, &n, &error));
    CHECK(layer(NULL, 0, NULL, 0, &result, &n, &error) == KEEL_OK && n == 0);
    free(result);""")


def test_strided_memrefs_may_overlap(kernels):
    kernels.add.export("add.o", name="add")
    run_c("""float m[] = {1, 2, 3, 4};
    CHECK(!add(m, 2, 2, 1, 2, m, 2, 2, 2, 1, &error) && m[1] == 6 && m[2] == 4);
    CHECK(!add(m + 3, 1, 2, 0, -2, m, 1, 2, 0, 2, &error) && m[0] == 16 && m[2] == 12);
    FAILS(KEEL_VALUE_ERROR, "elements that overlap", add(m, 2, 2, 2, 1, m, 2, 2, 1, 1, &error));
    float many[8] = {0};
    CHECK(!add(m, 3, 2, 0, 0, many, 3, 2, 2, 3, &error) && many[7] == 32 && many[1] == 0);""")


def test_results_are_the_callers_own():
    view = "memref<2xf32, strided<[-2], offset: 3>>"
    compile_text(f"""!t = tensor<4xf32>
    func.func @f(%t: !t, %m: memref<4xf32>) -> (!t, !t, !t, !t, {view}) {{
      %zero = arith.constant 0.0 : f32
      %c0 = arith.constant 0 : index
      memref.store %zero, %m[%c0] : memref<4xf32>
      %twice = arith.addf %t, %t : !t
      %ones = arith.constant dense<1.0> : !t
      %view = memref.subview %m[3] [2] [-2] : memref<4xf32> to {view}
      return %t, %twice, %twice, %ones, %view : !t, !t, !t, !t, {view} }}""").f.export("k.o")
    run_c("""float x[] = {1, 2, 3, 4}, *r[5];
    CHECK(!k_f(x, x, r, r + 1, r + 2, r + 3, r + 4, &error) && x[0] == 0);
    CHECK(r[0][0] == 1 && r[1][0] == 2 && r[2][3] == 8 && r[3][3] == 1);
    CHECK(r[4][0] == 4 && r[4][1] == 2);
    for (int i = 0; i < 5; ++i) free(r[i]);""")


def test_each_kind_of_scalar():
    types = "i1, i8, ui16, f32, index, f16, complex<f32>, f64, bf16, complex<f64>"
    typed = {f"%a{i}": each for i, each in enumerate(types.split(", "))}
    parameters = ", ".join(map(": ".join, typed.items()))
    text = f"func.func @f({parameters}) -> ({types}) {{ return {', '.join(typed)} : {types} }}"
    compile_text(text).f.export("k.o")
    run_c("""bool a; int8_t b; uint16_t c, f, i; float d, g[2]; int64_t e; double h, j[2];
    CHECK(!k_f(true, -2, 65535, 0.5f, INT64_MIN, 0x3c00, (float[]){1, 2}, 0.1, 0x3f80,
               (double[]){3, 4}, &a, &b, &c, &d, &e, &f, g, &h, &i, j, &error));
    CHECK(a && b == -2 && c == 65535 && d == 0.5 && e == INT64_MIN && f == 0x3c00);
    CHECK(g[0] == 1 && g[1] == 2 && h == 0.1 && i == 0x3f80 && j[0] == 3 && j[1] == 4);""")


def test_what_mlirs_libraries_would_provide():
    function(
        "%x: f32, %y: f64",
        """%a = arith.truncf %x : f32 to bf16
        %b = arith.truncf %y : f64 to bf16
        %h = arith.truncf %y : f64 to f16
        %sum = arith.addf %a, %b : bf16
        %sine = math.sin %y : f64
        %v = vector.broadcast %x : f32 to vector<2xf32>
        %n = arith.constant -3 : i32
        vector.print %a : bf16
        vector.print %b : bf16
        vector.print %sum : bf16
        vector.print %h : f16
        vector.print %sine : f64
        vector.print %v : vector<2xf32>
        vector.print %n : i32
        vector.print str "end\\n"
        """,
    ).export("k.o")
    printed = run_c("CHECK(!k_f(1 + 0x1p-8, 1 + 0x1p-8 + 0x1p-40, &error));")
    assert printed == "1\n1.00781\n2\n1.00391\n0.843575\n( 1.00391, 1.00391 )\n-3\nend\n"


def test_frees_and_the_stack_are_checked():
    kernels = compile_text("""
    func.func @frees(%m: memref<4xf32>, %twice: i1, %use: i1) -> f32 {
      %c0 = arith.constant 0 : index
      %a = memref.alloc() : memref<4xf32>
      %forgotten = memref.alloc() : memref<4xf32>
      memref.copy %m, %a : memref<4xf32> to memref<4xf32>
      memref.copy %a, %forgotten : memref<4xf32> to memref<4xf32>
      memref.dealloc %a : memref<4xf32>
      scf.if %twice { memref.dealloc %a : memref<4xf32> }
      %from = arith.select %use, %a, %forgotten : memref<4xf32>
      %x = memref.load %from[%c0] : memref<4xf32>
      return %x : f32 }
    func.func @endless(%x: f64) -> f64 {
      %inner = func.call @endless(%x) : (f64) -> f64
      %r = math.sin %inner : f64
      vector.print %r : f64
      return %r : f64 }""")
    kernels.frees.export("a.o")
    kernels.endless.export("b.o")
    run_c("""float m[4] = {5}, x; double y;
    CHECK(!a_frees(m, false, false, &x, &error) && x == 5);
    FAILS(KEEL_RUNTIME_ERROR, "free", a_frees(m, true, false, &x, &error));
    FAILS(KEEL_RUNTIME_ERROR, "free", a_frees(m, false, true, &x, &error));
    FAILS(KEEL_RECURSION_ERROR, "the stack", b_endless(1, &y, &error));""")


def test_threads_call_at_once():
    t = "tensor<256x256xf32>"
    compile_text(structured("matmul", [t, t], t)).f.export("k.o")
    run_c(
        """pthread_t threads[4]; void *failed;
        for (int i = 0; i < 256 * 256; ++i) ones[i] = 1;
        for (int i = 0; i < 4; ++i) pthread_create(threads + i, NULL, work, NULL);
        for (int i = 0; i < 4; ++i) CHECK(!pthread_join(threads[i], &failed) && !failed);""",
        before="""#include <pthread.h>
        float ones[256 * 256];
        void *work(void *failed) {
          for (int turn = 0; turn < 10; ++turn) {
            float *r;
            if (k_f(ones, ones, ones, &r, NULL) || r[0] != 257 || r[65535] != 257) return ones;
            free(r);
          }
          return failed; }""",
    )


@pytest.mark.parametrize("name", ["allocate", "fabs"])
def test_the_program_defines_external_functions(context, name):
    module = ir.Module.parse(f"""func.func private @{name}(f64) -> f64
    func.func @f(%x: f64) -> f64 {{
      %r = func.call @{name}(%x) : (f64) -> f64
      return %r : f64 }}""")
    f = mlir.jit.compile(module, symbols={name: 1}, profile=True).f
    f.export("k.o")
    assert f"must define {name}." in Path("k.h").read_text()
    run_c(
        "double x; CHECK(!k_f(2, &x, &error) && x == 6);",
        before=f"double {name}(double x) {{ return 3 * x; }}",
    )


def test_any_names_become_valid():
    names = ["int", "class", "I", "EOF", "errno", "2é", "", "error", "result", "a", "A", "a_size0"]
    names += ["*/ #error", "int64_t", "__asm__", "keel_error", "linux"]
    parameters = ", ".join(f'%a{i}: tensor<?xi8> loc("{name}")' for i, name in enumerate(names))
    text = f"""func.func @"*/\\n é\\\\"({parameters})
      -> tensor<?xi8> {{ return %a0 : tensor<?xi8> }}
    func.func @main() {{ return }}
    func.func @local() {{ return }}
    func.func @alloc() {{ return }}"""
    kernels = compile_text(text)
    files = "1 x.o", "my-model.o", "thread.o", "aligned.o"
    exported = [kernels[name].export(file) for name, file in zip(kernels, files, strict=True)]
    assert exported == [
        "kernel_1_x",
        "my_model_main",
        "kernel_thread_local_",
        "kernel_aligned_alloc_",
    ]
    run_c("CHECK(!my_model_main(&error));")
    includes = ["complex.h", "errno.h", "stdio.h", *Path().glob("*.h")]
    for compiler, language in (("cc", "c"), ("clang-22", "c++")):
        flags = [flag for header in includes for flag in ("-include", header)]
        run(compiler, "-x", language, "-Wall", "-fsyntax-only", *flags, os.devnull)


@pytest.mark.skipif(
    platform.machine() != "x86_64" or "apx" in Path("/proc/cpuinfo").read_text(),
    reason="it needs an x86 that lacks something",
)
def test_other_processors(kernels):
    kernels.layer.export("old.o", cpu="x86-64")
    kernels.layer.export("odd.o", cpu="diamondrapids")
    assert "ymm" not in run("objdump", "-d", "old.o")
    run_c("""float x[16] = {1}, *result; int64_t rows;
    FAILS(KEEL_WRONG_PROCESSOR, "which this processor lacks",
          odd_layer(x, 1, x, 1, &result, &rows, &error));
    CHECK(!old_layer(x, 1, x, 1, &result, &rows, &error) && result[7] == 7);
    free(result);""")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names x86 processors")
@pytest.mark.parametrize("cpu, register", [("x86-64", "xmm"), ("icelake-server", "zmm")])
def test_the_schedule_suits_the_processor(cpu, register):
    factor = shaped("??", "i8")
    compile_text(structured("matmul", [factor] * 2, shaped("??", "i32"))).f.export("k.o", cpu=cpu)
    assert re.search(rf"(pmaddwd|vpdpwssd) .*%{register}", run("objdump", "-d", "k.o"))


def test_the_runtime_has_all_that_compiled_code_may_call(kernels):
    abi = (ROOT / "src/jit/runtime/Abi.h").read_text()
    kernels.add.export("k.o")
    defined = run("nm", "-j", "--defined-only", "k.o").split()
    assert set(re.findall(r'"(keel_runtime\.\w+)"', abi)) - {*defined} == {"keel_runtime.require"}


@pytest.mark.parametrize(
    "path, options, error, message",
    [
        ("k.o", {"name": "a-b"}, ValueError, "name is 'a-b', which is no identifier of C"),
        ("k.o", {"name": "main"}, ValueError, "is reserved"),
        ("k.o", {"name": ""}, ValueError, "no identifier"),
        ("k.o", {"name": 'a"\n'}, ValueError, "no identifier"),
        *(
            ("k.o", {"name": name}, ValueError, f"export: name is '{name}', which is reserved")
            for name in ("INT8_MAX", "UINT64_C", "SIZE_MAX", "NULL", "atexit", "signbit")
        ),
        ("k.o", {"name": "exp"}, ValueError, "would replace a function of the C library"),
        ("k.o", {"cpu": "z80"}, ValueError, "cpu is 'z80'"),
        ("k.o", {"cpu": "i486"}, ValueError, "cpu is 'i486'"),
        ("k.h", {}, ValueError, r"cannot end in \.h"),
        ("k.c", {}, ValueError, r"cannot end in \.c"),
        ("k.so", {}, ValueError, r"cannot end in \.so"),
        ("k\0.o", {}, ValueError, "export: path must not hold a null character"),
        (3, {}, TypeError, "export: path must be a str or an os.PathLike, not int"),
        ("absent/k.o", {}, FileNotFoundError, "export: cannot write to path.*absent/k.o"),
    ],
)
def test_bad_arguments(kernels, path, options, error, message):
    with pytest.raises(error, match=message):
        kernels.add.export(path, **options)
    assert os.listdir() == []


def test_an_object_is_not_written_without_its_header(kernels):
    Path("k.o").write_text("old")
    Path("k.h").mkdir()
    with pytest.raises(IsADirectoryError, match=r"the header beside it: .*'k\.h'"):
        kernels.add.export("k.o")
    assert (sorted(os.listdir()), Path("k.o").read_text()) == (["k.h", "k.o"], "old")


def test_a_name_in_capitals_and_a_path_in_any_script(kernels):
    assert kernels.add.export("é ☃.o", name="SOFT_MAX") == "SOFT_MAX"
    run_c("CHECK(!SOFT_MAX(NULL, 0, 0, 0, 0, NULL, 0, 0, 0, 0, &error));")


@pytest.mark.parametrize("type_", ["tensor<*xf32>", "vector<4xf32>"])
def test_types_that_c_lacks(type_):
    with pytest.raises(TypeError, match=re.escape(f"{type_}, which has no form in C")):
        identity(type_).export("k.o")
