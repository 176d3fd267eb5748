"""Each dialect that mlir.jit accepts, users' schedules, and what cannot be compiled."""

import math

import numpy as np
import pytest

import mlir.jit
from jit_support import assert_same, compile_text, shaped, structured, whole_numbers
from mlir import ir

MATMUL = structured("matmul", [shaped((8, 12)), shaped((12, 16))], shaped((8, 16)))


def floats(*shape):
    return whole_numbers(np.random.default_rng(shape), shape, limit=9)


def one_op(op, inputs, result, prelude=""):
    """@f applies `op`, in generic syntax if it has no types, to its arguments %a, %b and %c."""
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in zip("abc", inputs, strict=False))
    return compile_text(f"""func.func @f({arguments}) -> {result} {{
      {prelude}
      %result = {op}
      return %result : {result} }}""").f


def test_scf_and_index():
    f = compile_text("""
    func.func @f(%n: index) -> index {
      %c0 = index.constant 0
      %c1 = index.constant 1
      %sum = scf.for %i = %c0 to %n step %c1 iter_args(%total = %c0) -> index {
        %square = index.mul %i, %i
        %next = index.add %total, %square
        scf.yield %next : index
      }
      return %sum : index
    }""").f
    assert f(100) == sum(i * i for i in range(100))


def test_branches_that_carry_tensors():
    f = compile_text("""
    func.func @f(%x: tensor<3xf32>, %n: i32) -> tensor<3xf32> {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      cf.br ^test(%x, %n : tensor<3xf32>, i32)
    ^test(%value: tensor<3xf32>, %left: i32):
      %done = arith.cmpi eq, %left, %zero : i32
      cf.cond_br %done, ^end, ^body
    ^body:
      %doubled = arith.addf %value, %value : tensor<3xf32>
      %fewer = arith.subi %left, %one : i32
      cf.br ^test(%doubled, %fewer : tensor<3xf32>, i32)
    ^end:
      return %value : tensor<3xf32>
    }""").f
    for n in (0, 1, 4):
        assert_same(f(floats(3), n), floats(3) * 2**n)


def test_loop_that_carries_tensors():
    f = compile_text("""
    func.func @f(%x: tensor<?xi64>, %n: index) -> tensor<?xi64> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x)
          -> (tensor<?xi64>, tensor<?xi64>) {
        %sum = arith.addi %a, %b : tensor<?xi64>
        scf.yield %b, %sum : tensor<?xi64>, tensor<?xi64>
      }
      return %r#0 : tensor<?xi64>
    }""").f
    assert_same(f(np.arange(40), 10), 89 * np.arange(40))


def test_affine_and_parallel_loops():
    f = compile_text("""
    func.func @f(%a: memref<10xf32>, %b: memref<10xf32>) {
      affine.for %i = 0 to 10 {
        %x = affine.load %a[9 - %i] : memref<10xf32>
        affine.store %x, %b[%i] : memref<10xf32>
      }
      scf.forall (%i) in (10) {
        %x = memref.load %b[%i] : memref<10xf32>
        %y = arith.addf %x, %x : f32
        memref.store %y, %b[%i] : memref<10xf32>
      }
      return
    }""").f
    out = np.empty(10, np.float32)
    f(floats(10), out)
    assert_same(out, 2 * floats(10)[::-1])


def test_vectors():
    f = compile_text("""
    func.func @f(%a: tensor<4x8xf32>, %b: tensor<8x4xf32>) -> (tensor<4xf32>, f32) {
      %c0 = arith.constant 0 : index
      %pad = arith.constant 0.0 : f32
      %zeros = arith.constant dense<0.0> : vector<4x4xf32>
      %row = arith.constant dense<0.0> : vector<4xf32>
      %x = vector.transfer_read %a[%c0, %c0], %pad : tensor<4x8xf32>, vector<4x8xf32>
      %y = vector.transfer_read %b[%c0, %c0], %pad : tensor<8x4xf32>, vector<8x4xf32>
      %z = vector.contract {
        indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                         affine_map<(m, n, k) -> (m, n)>],
        iterator_types = ["parallel", "parallel", "reduction"]
      } %x, %y, %zeros : vector<4x8xf32>, vector<8x4xf32> into vector<4x4xf32>
      %sums = vector.multi_reduction <add>, %z, %row [1] : vector<4x4xf32> to vector<4xf32>
      %empty = tensor.empty() : tensor<4xf32>
      %out = vector.transfer_write %sums, %empty[%c0] : vector<4xf32>, tensor<4xf32>
      %largest = vector.reduction <maximumf>, %sums : vector<4xf32> into f32
      return %out, %largest : tensor<4xf32>, f32
    }""").f
    sums, largest = f(floats(4, 8), floats(8, 4))
    assert_same(sums, (floats(4, 8) @ floats(8, 4)).sum(axis=1))
    assert largest == sums.max()


def test_vector_scan_of_whole_rows():
    f = compile_text("""
    func.func @f(%a: memref<3x4xf32>) {
      %c0 = arith.constant 0 : index
      %start = arith.constant dense<0.0> : vector<3xf32>
      %rows = vector.load %a[%c0, %c0] : memref<3x4xf32>, vector<3x4xf32>
      %sums, %last = vector.scan <add>, %rows, %start {inclusive = true, reduction_dim = 1}
        : vector<3x4xf32>, vector<3xf32>
      vector.store %sums, %a[%c0, %c0] : memref<3x4xf32>, vector<3x4xf32>
      return
    }""").f
    a = floats(3, 4)
    f(a)
    assert_same(a, floats(3, 4).cumsum(axis=1))


UNARY_MATH = """acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor
                log log10 log1p log2 sin sinh sqrt tan tanh trunc""".split()  # noqa: SIM905


@pytest.mark.parametrize("element, tolerance", [("f16", 2e-3), ("f32", 1e-6), ("f64", 1e-15)])
def test_math_in_functions_named_like_libms(element, tolerance):
    t = shaped("?", element)
    kernels = compile_text(
        "\n".join(
            f"func.func @{name}(%x: {t}) -> {t} {{ %y = math.{name} %x : {t}\nreturn %y : {t} }}"
            for name in UNARY_MATH
        )
    )
    for name in UNARY_MATH:
        x = np.geomspace(1e-4, 0.9, 41).astype(f"float{element[1:]}") + (name == "acosh")
        expected = [getattr(math, name)(value) for value in x.tolist()]
        np.testing.assert_allclose(kernels[name](x), expected, rtol=tolerance, err_msg=name)


@pytest.mark.parametrize(
    "op, types, arguments, expected",
    [
        ("math.powf %a, %b : f64", "f64 f64 f64", (2, 0.5), 2**0.5),
        ("math.atan2 %a, %b : f64", "f64 f64 f64", (1, -2), math.atan2(1, -2)),
        ("math.fpowi %a, %b : f32, i32", "f32 i32 f32", (2, -3), 0.125),
        ("math.ipowi %a, %b : i64", "i64 i64 i64", (3, 30), 3**30),
        ("math.rsqrt %a : f64", "f64 f64", (16,), 0.25),
        ("math.clampf %a to [%b, %c] : f32", "f32 f32 f32 f32", (9, 1, 2), 2),
        ("math.ctpop %a : i32", "i32 i32", (255,), 8),
        ("math.isnan %a : f32", "f32 i1", (math.nan,), True),
        ("math.isinf %a : f32", "f32 i1", (-math.inf,), True),
        ("math.isnormal %a : f32", "f32 i1", (1e-40,), False),
        ("arith.floordivsi %a, %b : i32", "i32 i32 i32", (-7, 2), -4),
        ("arith.ceildivsi %a, %b : i32", "i32 i32 i32", (7, 2), 4),
        ("arith.remf %a, %b : f64", "f64 f64 f64", (7.5, 2), 1.5),
        ("arith.truncf %a : f64 to f16", "f64 f16", (1.0001,), 1),
        ("arith.truncf %a : f64 to bf16", "f64 bf16", (257,), 256),
        ("complex.abs %a : complex<f64>", "complex<f64> f64", (3 + 4j,), 5),
        ("complex.div %a, %b : complex<f32>", "complex<f32> " * 3, (5, 1 + 2j), 1 - 2j),
        ("complex.exp %a : complex<f64>", "complex<f64> " * 2, (math.pi * 1j,), -1),
        ("complex.pow %a, %b : complex<f64>", "complex<f64> " * 3, (1j, 2), -1),
    ],
)
def test_scalar_ops(op, types, arguments, expected):
    *inputs, result = types.split()
    assert one_op(op, inputs, result)(*arguments) == pytest.approx(expected, abs=1e-15)


def softmax(x):
    return np.exp(x - x.max(1, keepdims=True)) / np.exp(x - x.max(1, keepdims=True)).sum(1)[:, None]


X = "tensor<4x6xf32>"
ZERO = "%zero = arith.constant 0.0 : f32"
TOSA_ZERO = '%zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>'


@pytest.mark.parametrize(
    "op, prelude, reference",
    [
        ("tensor.concat dim(1) %a, %a : (X, X) -> R", "", lambda a: np.hstack([a, a])),
        ("tensor.collapse_shape %a [[0, 1]] : X into R", "", np.ravel),
        ("tensor.extract_slice %a[1, 1] [2, 3] [1, 2] : X to R", "", lambda a: a[1:3, 1::2]),
        (
            "tensor.pad %a low[1, 0] high[0, 2] "
            "{ ^bb0(%i: index, %j: index): tensor.yield %zero : f32 } : X to R",
            ZERO,
            lambda a: np.pad(a, [(1, 0), (0, 2)]),
        ),
        (
            "tensor.reshape %a(%shape) : (X, tensor<2xindex>) -> R",
            "%shape = arith.constant dense<[3, 8]> : tensor<2xindex>",
            lambda a: a.reshape(3, 8),
        ),
        ("linalg.softmax dimension(1) ins(%a : X) outs(%empty : R) -> R", "", softmax),
        ("linalg.transpose ins(%a : X) outs(%empty : R) permutation = [1, 0]", "", np.transpose),
        ("linalg.map { math.absf } ins(%a : X) outs(%empty : R)", "", np.abs),
        (
            "linalg.pack %a padding_value(%zero : f32) inner_dims_pos = [1] inner_tiles = [4] "
            "into %empty : X -> R",
            ZERO,
            lambda a: np.pad(a, [(0, 0), (0, 2)]).reshape(4, 2, 4),
        ),
        (
            "linalg.unpack %a inner_dims_pos = [0] inner_tiles = [6] into %empty : X -> R",
            "",
            lambda a: a.ravel()[:22],
        ),
        ("tosa.sigmoid %a : (X) -> R", "", lambda a: 1 / (1 + np.exp(-a))),
        ("tosa.reduce_sum %a {axis = 1 : i32} : (X) -> R", "", lambda a: a.sum(1, keepdims=True)),
        ("tosa.transpose %a {perms = array<i32: 1, 0>} : (X) -> R", "", np.transpose),
        ("tosa.reverse %a {axis = 1 : i32} : (X) -> R", "", lambda a: a[:, ::-1]),
        ("tosa.concat %a, %a {axis = 0 : i32} : (X, X) -> R", "", lambda a: np.vstack([a, a])),
        (
            "tosa.reshape %a, %shape : (X, !tosa.shape<2>) -> R",
            "%shape = tosa.const_shape {values = dense<[8, 3]> : tensor<2xindex>} "
            ": () -> !tosa.shape<2>",
            lambda a: a.reshape(8, 3),
        ),
    ],
)
def test_tensor_ops(op, prelude, reference):
    a = floats(4, 6)
    expected = reference(a)
    result = shaped(expected.shape)
    prelude += f"\n%empty = tensor.empty() : {result}"
    got = one_op(op.replace("X", X).replace("R", result), [X], result, prelude)(a)
    np.testing.assert_allclose(got, expected, rtol=1e-5, strict=True)


def test_bit_casts():
    unsigned = shaped((4, 6), "ui32")
    bits = one_op(f"tensor.bitcast %a : {X} to {unsigned}", [X], unsigned)(floats(4, 6))
    assert_same(bits, floats(4, 6).view(np.uint32))
    converted = one_op(f"tosa.cast %a : ({unsigned}) -> {X}", [unsigned], X)(bits)
    assert_same(converted, bits.astype(np.float32))


def test_tosa_matmul_and_dynamic_broadcast():
    t = "tensor<1x?x?xf32>"
    product = (
        f"%p = tosa.matmul %a, %b, %zero, %zero : ({t}, {t}, tensor<1xf32>, tensor<1xf32>) -> {t}"
    )
    f = one_op(f"tosa.add %p, %c : ({t}, {t}) -> {t}", [t] * 3, t, f"{TOSA_ZERO}\n{product}")
    a, b = floats(1, 20, 30), floats(1, 30, 40)
    for c in (floats(1, 1, 40), floats(1, 20, 40)):
        assert_same(f(a, b, c), a @ b + c)
    with pytest.raises(ValueError, match="needs it to equal"):
        f(a, b, floats(1, 3, 40))


def test_calls_recursion_and_globals():
    kernels = compile_text("""
    memref.global "private" @calls : memref<i64> = dense<0>
    func.func private @count() -> i64 {
      %one = arith.constant 1 : i64
      %calls = memref.get_global @calls : memref<i64>
      %old = memref.load %calls[] : memref<i64>
      %new = arith.addi %old, %one : i64
      memref.store %new, %calls[] : memref<i64>
      return %new : i64
    }
    func.func @free(%n: i64) -> i64 {
      %one = arith.constant 1 : i64
      %calls = func.call @count() : () -> i64
      %last = arith.cmpi sle, %n, %one : i64
      cf.cond_br %last, ^end(%calls : i64), ^again
    ^again:
      %fewer = arith.subi %n, %one : i64
      %inner = func.call @free(%fewer) : (i64) -> i64
      cf.br ^end(%inner : i64)
    ^end(%result: i64):
      return %result : i64
    }""")
    assert list(kernels) == ["free"]
    assert (kernels.free(5), kernels.free(2)) == (5, 7)


def test_external_functions_come_from_the_process():
    text = """
    func.func private @NAME(f64, f64) -> f64
    func.func @f(%x: f64, %y: f64) -> f64 {
      %r = func.call @NAME(%x, %y) : (f64, f64) -> f64
      return %r : f64
    }"""
    assert compile_text(text.replace("NAME", "hypot")).f(3, 4) == 5
    with pytest.raises(ir.MLIRError, match="nothing defines the symbol 'absent'"):
        compile_text(text.replace("NAME", "absent"))


def test_the_module_is_left_as_it_was(context):
    module = ir.Module.parse(MATMUL)
    before, function = str(module), module.body.operations[0]
    stages = mlir.jit.compile(module).stages
    assert str(module) == before
    assert function == module.body.operations[0]
    assert list(stages) == ["linalg", "scheduled", "bufferized", "vectorized", "loops", "llvm"]
    assert "linalg.matmul" in stages["linalg"]
    assert "llvm.func" in stages["llvm"]
    assert all(ir.Module.parse(text).operation.verify() for text in stages.values())


def schedule(body):
    return f"""
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        %op = transform.structured.match ops{{["linalg.matmul"]}} in %root : (ANY) -> ANY
        {body}
        transform.yield
      }}
    }}""".replace("ANY", "!transform.any_op")


TILE = """%tiled, %loops:2 = transform.structured.tile_using_for %op tile_sizes [3, 8]
            : (ANY) -> (ANY, ANY, ANY)\n"""


@pytest.mark.parametrize(
    "body, trace",
    [
        ("", "linalg.matmul"),
        (TILE, "scf.for"),
        (
            TILE + "transform.structured.vectorize %tiled vector_sizes [3, 8, 12] : ANY",
            "vector.mask",
        ),
        (
            """%f = transform.get_parent_op %op {isolated_from_above} : (ANY) -> ANY
            transform.structured.vectorize_children_and_apply_patterns %f : (ANY) -> ANY""",
            "vector.contract",
        ),
        (
            "transform.structured.tile_using_forall %op tile_sizes [4, 4] : (ANY) -> (ANY, ANY)",
            "scf.forall",
        ),
        (
            """transform.bufferization.one_shot_bufferize %root
                 {bufferize_function_boundaries = true} : (ANY) -> ANY""",
            "memref<8x12xf32",
        ),
    ],
)
def test_own_schedule(body, trace):
    kernels = compile_text(MATMUL, schedule(body))
    assert trace in kernels.stages["scheduled"]
    assert "vectorized" not in kernels.stages
    a, b, c = floats(8, 12), floats(12, 16), floats(8, 16)
    assert_same(kernels.f(a, b, c), a @ b + floats(8, 16))
    assert_same(c, floats(8, 16))


def test_schedule_inside_the_module(context):
    module = ir.Module.parse(MATMUL + schedule(TILE))
    kernels = mlir.jit.compile(module, schedule=module.body.operations[1])
    assert "scf.for" in kernels.stages["scheduled"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("module {}", "__transform_main"),
        (
            schedule("%a, %b = transform.split_handle %op : (ANY) -> (ANY, ANY)"),
            "expected to contain 2",
        ),
        (
            schedule("""%f = transform.get_parent_op %op {isolated_from_above} : (ANY) -> ANY
                        %name = transform.param.constant "g" -> !transform.any_param
                        transform.annotate %f "sym_name" = %name : ANY, !transform.any_param"""),
            "must leave @f",
        ),
    ],
)
def test_bad_schedule(text, cause):
    with pytest.raises(ir.MLIRError, match=cause):
        compile_text(MATMUL, text)


@pytest.mark.parametrize(
    "op, type_",
    [("spirv.IAdd", "i32"), ("toy.add", "i32"), ("toy.add", "tensor<2xi32>")],
)
def test_what_cannot_be_lowered_is_pointed_at(context, op, type_):
    context.allow_unregistered_dialects = True
    module = ir.Module.parse(f"""func.func @f(%x: {type_}) -> {type_} {{
      %y = "{op}"(%x, %x) : ({type_}, {type_}) -> {type_} loc("model.py":12:3)
      return %y : {type_} }}""")
    with pytest.raises(ir.MLIRError, match=op) as caught:
        mlir.jit.compile(module)
    assert str(caught.value.error_diagnostics[0].location) == 'loc("model.py":12:3)'


def test_a_type_that_cannot_be_lowered_is_not_blamed_on_the_function(context):
    context.allow_unregistered_dialects = True
    module = ir.Module.parse("""func.func @f(%x: !toy.num) -> !toy.num {
      %y = "toy.add"(%x, %x) : (!toy.num, !toy.num) -> !toy.num
      return %y : !toy.num }""")
    with pytest.raises(ir.MLIRError, match=r"2:12: 'toy\.add' op cannot be lowered"):
        mlir.jit.compile(module)


def test_an_op_without_a_form_on_buffers():
    gather = "tensor.gather %a[%b] gather_dims([0]) : (tensor<4xf32>, tensor<2x1xindex>) -> R"
    with pytest.raises(ir.MLIRError, match=r"(?s)error: \"-\":3:.*tensor\.gather") as caught:
        one_op(
            gather.replace("R", "tensor<2xf32>"), [shaped([4]), "tensor<2x1xindex>"], shaped([2])
        )
    assert caught.value.error_diagnostics[0].location.start_line == 3


@pytest.mark.parametrize(
    "attribute",
    ["llvm.bareptr", "CConv = #llvm.cconv<cc_10>", 'passthrough = ["naked"]', "llvm.readnone",
     "func.varargs = true", "llvm.linkage = #llvm.linkage<available_externally>"],
)  # fmt: skip
def test_attributes_do_not_change_how_a_function_is_called(attribute):
    t = "memref<4xf32>"
    f = compile_text(f"""
    func.func @f(%a: {t} {{llvm.byval = f64}}, %i: index) -> f32 attributes {{{attribute}}} {{
      %x = memref.load %a[%i] : {t}
      return %x : f32
    }}""").f
    assert f(np.arange(4, dtype=np.float32), 2) == 2


@pytest.mark.parametrize(
    "attribute, cause",
    [
        ("dlti.dl_spec = #dlti.dl_spec<index = 32>", "data layout"),
        ('dlti.dl_spec = #dlti.dl_spec<"dlti.endianness" = "big">', "data layout"),
        ('llvm.data_layout = "e-p:32:32"', "data layout"),
        ('llvm.target_triple = "wasm32-unknown-unknown"', "target_triple is wasm32"),
    ],
)
def test_modules_for_other_machines_are_refused(attribute, cause):
    with pytest.raises(ir.MLIRError, match=cause):
        compile_text(f"module attributes {{{attribute}}} {{ func.func @f() {{ return }} }}")


def test_a_global_cannot_keep_a_buffer():
    with pytest.raises(ir.MLIRError, match="cannot hold buffers"):
        compile_text("memref.global @kept : memref<memref<4xf32>> = uninitialized")


def test_a_global_that_does_not_fit_in_memory():
    t = f"memref<{2**50}xi8>"
    with pytest.raises(MemoryError):
        compile_text(f"""memref.global @g : {t} = uninitialized
        func.func @f(%i: index) -> i8 {{
          %g = memref.get_global @g : {t}
          %x = memref.load %g[%i] : {t}
          return %x : i8 }}""")


def test_bad_arguments_of_compile(context):
    module = ir.Module.parse(MATMUL)
    with pytest.raises(ValueError, match=r"must be a builtin\.module, not func\.func"):
        mlir.jit.compile(module.body.operations[0])
    with pytest.raises(ValueError, match="schedule belongs to another context"):
        mlir.jit.compile(module, schedule=ir.Module.parse("module {}", context=ir.Context()))
    module.body.operations[0].regions[0].blocks[0].operations[1].erase()
    with pytest.raises(ir.MLIRError, match="module is not valid"):
        mlir.jit.compile(module)
