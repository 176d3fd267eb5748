"""Every access, view and size is checked, and an error names the user's op."""

import numpy as np
import pytest

from jit_support import assert_same, compile_text, function
from mlir import ir

ROW, ANY_ROW = "memref<?xf32>", "memref<?xf32, strided<[?], offset: ?>>"
ANY_MATRIX = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
ONE = "%one = arith.constant 1.0 : f32"


@pytest.mark.parametrize(
    "op, last",
    [
        (f"memref.store %one, %a[%i] : {ROW}", 4),
        (f"affine.store %one, %a[symbol(%i) + 1] : {ROW}", 3),
        (f"memref.atomic_rmw addf %one, %a[%i] : (f32, {ROW}) -> f32", 4),
        (f"vector.store %ones, %a[%i] : {ROW}, vector<4xf32>", 1),
        (f"affine.vector_store %ones, %a[symbol(%i)] : {ROW}, vector<4xf32>", 1),
        (f"vector.transfer_write %ones, %a[%i] {{in_bounds = [true]}} : vector<4xf32>, {ROW}", 1),
        (f"vector.maskedstore %a[%i], %two, %ones : {ROW}, vector<4xi1>, vector<4xf32>", 3),
        (f"vector.compressstore %a[%i], %two, %ones : {ROW}, vector<4xi1>, vector<4xf32>", 3),
    ],
)
def test_writes_stay_inside(op, last):
    f = function(
        f"%a: {ROW}, %i: index",
        f"""{ONE}
        %ones = vector.broadcast %one : f32 to vector<4xf32>
        %two = vector.constant_mask [2] : vector<4xi1>
        {op}""",
    )
    whole = np.zeros(16, np.float32)
    for wrong in (last + 1, -2, 2**32, 2**63 - 1):
        with pytest.raises(IndexError, match=f"in {op.split()[0]} at line 5"):
            f(whole[4:9], wrong)
    assert not whole.any()
    f(whole[4:9], last)
    assert whole[8] == 1
    assert not whole[9:].any()


def test_generic_atomic_and_lanes():
    f = function(
        "%a: memref<?xi32>, %i: index, %lane: index",
        """%v = arith.constant dense<[5, 6]> : vector<2xi32>
        %x = vector.extract %v[%lane] : i32 from vector<2xi32>
        memref.generic_atomic_rmw %a[%i] : memref<?xi32> {
          ^bb0(%old: i32):
            %new = arith.addi %old, %x : i32
            memref.atomic_yield %new : i32 }""",
    )
    a = np.zeros(2, np.int32)
    f(a, 1, 1)
    assert a.tolist() == [0, 6]
    with pytest.raises(IndexError, match="generic_atomic_rmw"):
        f(a, 2, 0)
    with pytest.raises(IndexError, match=r"vector\.extract"):
        f(a, 0, 2)


def test_an_access_is_checked_even_if_it_folds():
    f = function(
        "%i: index",
        """%t = arith.constant dense<7> : tensor<4xi32>
        %r = tensor.extract %t[%i] : tensor<4xi32>""",
        "i32",
    )
    assert f(3) == 7
    with pytest.raises(IndexError, match=r"tensor\.extract at line 3"):
        f(4)


@pytest.mark.parametrize("index, error", [("i - j", ValueError), ("(i + j * 5) mod 6", IndexError)])
def test_indices_that_leave_their_operand_between_the_first_turn_and_the_last(index, error):
    f = function(
        "%a: memref<4xf32>, %b: memref<3x3xf32>",
        f"""linalg.generic {{
          indexing_maps = [affine_map<(i, j) -> ({index})>, affine_map<(i, j) -> (i, j)>],
          iterator_types = ["parallel", "parallel"]
        }} ins(%a : memref<4xf32>) outs(%b : memref<3x3xf32>) {{
        ^bb0(%x: f32, %old: f32): linalg.yield %x : f32 }}""",
    )
    with pytest.raises(error, match=r"linalg\.generic at line 2"):
        f(np.zeros(4, np.float32), np.zeros((3, 3), np.float32))


@pytest.mark.parametrize("source", [ROW, "memref<*xf32>"])
def test_reinterpret_cast(source):
    f = function(
        f"%a: {source}, %offset: index, %size: index, %stride: index",
        f"""%r = memref.reinterpret_cast %a to offset: [%offset], sizes: [%size], strides: [%stride]
          : {source} to {ANY_ROW}""",
        ANY_ROW,
    )
    a = np.arange(6, dtype=np.float32)
    assert_same(f(a, 1, 3, 2), a[1::2])
    assert_same(f(a, 5, 6, -1), a[::-1])
    assert_same(f(a, 99, 0, 1), a[:0])
    for wrong in [
        (2, 3, 2),
        (-1, 1, 1),
        (4, 6, -1),
        (0, -1, 1),
        (0, 2**32 + 1, 2**32),
        (2**62, 1, 1),
    ]:
        with pytest.raises(ValueError, match="reinterpret_cast"):
            f(a, *wrong)


def test_the_base_buffer_of_an_empty_array():
    f = function(
        f"%a: {ROW}",
        f"""%base, %o, %n, %s = memref.extract_strided_metadata %a
          : {ROW} -> memref<f32>, index, index, index
        %r = memref.load %base[] : memref<f32>""",
        "f32",
    )
    assert f(np.float32([3])) == 3
    with pytest.raises(ValueError, match="base buffer"):
        f(np.float32([]))


def test_view_of_bytes():
    f = function(
        "%a: memref<?xi8>, %shift: index, %n: index",
        f"%r = memref.view %a[%shift][%n] : memref<?xi8> to {ROW}",
        ROW,
    )
    a = np.arange(4, dtype=np.float32)
    assert_same(f(a.view(np.int8), 4, 3), a[1:])
    for wrong in [(4, 4), (-4, 1), (0, 2**62), (0, -1), (2, 1)]:
        with pytest.raises(ValueError, match=r"memref\.view"):
            f(a.view(np.int8), *wrong)


@pytest.mark.parametrize("source", [ANY_MATRIX, "memref<*xf32>"])
def test_cast_to_the_default_layout(source):
    t = "memref<?x?xf32>"
    f = function(f"%a: {source}", f"%r = memref.cast %a : {source} to {t}", t)
    a = np.arange(12, dtype=np.float32).reshape(3, 4)
    assert_same(f(a), a)
    assert_same(f(a[1:2, :3]), a[1:2, :3])
    for wrong in (a[:, :3], a.T, a[::-1]):
        with pytest.raises(ValueError, match=r"stride of dimension . is .*memref\.cast"):
            f(wrong)


def test_collapse_needs_one_run_of_elements():
    text = f"%r = memref.collapse_shape %a [[0, 1]] : {ANY_MATRIX} into {ANY_ROW}"
    f, a = function(f"%a: {ANY_MATRIX}", text, ANY_ROW), np.arange(12, dtype="f").reshape(3, 4)
    assert_same(f(a[:, ::2]), a.ravel()[::2])
    with pytest.raises(ValueError, match="collapse_shape"):
        f(a[:, :3])


def test_each_group_of_an_expansion_must_fit():
    f = function(
        "%a: tensor<?x?xf32>, %m: index, %n: index, %k: index",
        """%r = tensor.expand_shape %a [[0, 1], [2]] output_shape [%m, %n, %k]
          : tensor<?x?xf32> into tensor<?x?x?xf32>""",
        "tensor<?x?x?xf32>",
    )
    a = np.zeros((4, 2), np.float32)
    assert f(a, 2, 2, 2).shape == (2, 2, 2)
    for wrong in [(2, 1, 4), (-2, -2, 2), (2**62 + 1, 4, 2)]:
        with pytest.raises(ValueError, match="expand_shape"):
            f(a, *wrong)


@pytest.mark.parametrize("kind", ["tensor", "memref"])
def test_reshape_of_any_rank(kind):
    t, shape = f"{kind}<*xf32>", f"{kind}<?xindex>"
    f = function(f"%a: {t}, %s: {shape}", f"%r = {kind}.reshape %a(%s) : ({t}, {shape}) -> {t}", t)
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert_same(f(a, np.array([3, 1, 2])), a.reshape(3, 1, 2))
    for wrong in ([7], [-2, -3], []):
        with pytest.raises(ValueError, match="reshape"):
            f(a, np.int64(wrong))
    if kind == "memref":
        with pytest.raises(ValueError, match="not contiguous"):
            f(a[::-1], np.array([6]))


def test_copy_of_any_rank():
    t = "memref<*xf32>"
    f = function(f"%a: {t}, %b: {t}", f"memref.copy %a, %b : {t} to {t}")
    a = np.arange(6, dtype=np.float32)
    f(a[::2], a[1::2])
    assert a.tolist() == [0, 0, 2, 2, 4, 4]
    for wrong in (a[3:5], a[3:].reshape(1, 3), a[1:4]):
        with pytest.raises(ValueError, match=r"memref\.copy"):
            f(a[:3], wrong)


@pytest.mark.parametrize(
    "op, size",
    [
        ("tensor.concat dim(0) %a, %a : (T, T) -> tensor<6xf32>", 3),
        ("tensor.pad %a low[1] high[1] { ^b(%i: index): tensor.yield %one : f32 } : T to R", 4),
    ],
)
def test_a_static_result_of_dynamic_operands(op, size):
    op = op.replace("T", "tensor<?xf32>").replace("R", "tensor<6xf32>")
    f = function("%a: tensor<?xf32>", f"{ONE}\n%r = {op}", "tensor<6xf32>")
    assert_same(f(np.ones(size, np.float32)), np.ones(6, np.float32))
    with pytest.raises(ValueError, match=op.split()[0]):
        f(np.ones(size + 1, np.float32))


def test_updates_of_a_parallel_loop():
    t = "tensor<?xf32>"
    f = function(
        f"%a: {t}, %n: index",
        f"""%ones = arith.constant dense<1.0> : tensor<1xf32>
        %r = scf.forall (%i) in (%n) shared_outs(%out = %a) -> {t} {{
          scf.forall.in_parallel {{
            tensor.parallel_insert_slice %ones into %out[%i] [1] [1] : tensor<1xf32> into {t}
        }} }}""",
        t,
    )
    assert f(np.zeros(3, np.float32), 2).tolist() == [1, 1, 0]
    with pytest.raises(ValueError, match="parallel_insert_slice"):
        f(np.zeros(3, np.float32), 4)


def test_a_masked_access_needs_adjacent_elements():
    f = function(
        f"%a: {ANY_ROW}, %n: index",
        f"""%c0 = arith.constant 0 : index
        %ones = arith.constant dense<1.0> : vector<2xf32>
        %mask = vector.create_mask %n : vector<2xi1>
        vector.maskedstore %a[%c0], %mask, %ones : {ANY_ROW}, vector<2xi1>, vector<2xf32>""",
    )
    a = np.zeros(3, np.float32)
    with pytest.raises(ValueError, match="last stride is not 1"):
        f(a[::-1], 2)
    f(a, 2)
    assert a.tolist() == [1, 1, 0]


def test_numbered_memory_spaces_are_plain_memory():
    t = "memref<?xf32, 257>"
    f = function(f"%a: {t}", f"%r = bufferization.clone %a : {t} to {t}", t)
    assert f(np.float32([1, 2])).tolist() == [1, 2]


def test_assumed_alignment():
    f = function(f"%a: {ROW}", f"%r = memref.assume_alignment %a, 64 : {ROW}", ROW)
    a = np.arange(64, dtype=np.float32)
    a = a[-a.ctypes.data % 64 // 4 :]
    assert_same(f(a), a)
    with pytest.raises(ValueError, match="not aligned to 64 bytes"):
        f(a[1:])


def test_promises_that_do_not_hold():
    f = function(
        f"%a: {ROW} {{llvm.noalias, llvm.align = 64}}, %b: {ROW} {{llvm.noalias}}, %i: index",
        f"""{ONE}
        %c, %d = memref.distinct_objects %a, %b : {ROW}, {ROW}
        %v = vector.load %c[%i] {{alignment = 64}} : {ROW}, vector<8xf32>
        %sum = arith.addf %v, %v : vector<8xf32>
        vector.store %sum, %c[%i] {{alignment = 64}} : {ROW}, vector<8xf32>
        memref.store %one, %d[%i] : {ROW}
        %r = memref.load %c[%i] : {ROW}""",
        "f32",
    )
    for i in range(2):
        a = np.full(9, 3, np.float32)
        assert f(a, a, i) == 1
        assert a[2] == 6


def test_vectors_as_elements_need_no_alignment():
    f = function(
        "%a: memref<8xf32>",
        """%v = vector.type_cast %a : memref<8xf32> to memref<vector<8xf32>>
        %x = memref.load %v[] : memref<vector<8xf32>>
        %y = arith.addf %x, %x : vector<8xf32>
        memref.store %y, %v[] : memref<vector<8xf32>>""",
    )
    a = np.ones(9, np.float32)
    f(a[:8])
    f(a[1:])
    assert a.tolist() == [2, *[4] * 7, 2]


@pytest.mark.parametrize(
    "unspecified",
    [
        "%j = arith.shli %i, %i : index",
        "%j = arith.muli %i, %i overflow<nsw, nuw> : index",
        "%j = ub.poison : index",
        "%m = memref.alloca() : memref<index>\n%j = memref.load %m[] : memref<index>",
        "%m = memref.alloc() : memref<index>\n%j = memref.load %m[] : memref<index>",
        """%nan = arith.constant 0x7FC00000 : f32
        %k = arith.fptosi %nan : f32 to i64
        %j = arith.index_cast %k : i64 to index""",
    ],
)
def test_an_unspecified_index_is_still_one_number(unspecified):
    f = function(
        f"%a: {ROW}, %i: index",
        f"""{ONE}
        {unspecified}
        %mask = arith.constant 3 : index
        %r = arith.andi %j, %mask : index
        memref.store %one, %a[%r] : {ROW}""",
        "index",
    )
    a = np.zeros(4, np.float32)
    assert [f(a, 2**40 + 1)] == np.flatnonzero(a).tolist()


def test_writes_to_a_constant():
    t = "memref<2xf32>"
    f = compile_text(f"""
    memref.global "private" constant @g : {t} = dense<[5.0, 6.0]>
    func.func private @clear(%m: {t}) {{
      {ONE}
      linalg.fill ins(%one : f32) outs(%m : {t})
      return
    }}
    func.func @f(%a: {t}, %which: i1) -> {t} {{
      %g = memref.get_global @g : {t}
      %m = arith.select %which, %g, %a : {t}
      call @clear(%m) : ({t}) -> ()
      return %g : {t}
    }}""").f
    a = np.zeros(2, np.float32)
    with pytest.raises(ValueError, match=r"constant @g in linalg\.fill at line 5"):
        f(a, True)
    assert (f(a, False).tolist(), a.tolist()) == ([5, 6], [1, 1])


def test_a_tensor_is_not_written_through_its_buffer():
    f = function(
        "%a: tensor<2xf32>",
        f"""{ONE}
        %r = bufferization.to_buffer %a read_only : tensor<2xf32> to memref<2xf32>
        linalg.fill ins(%one : f32) outs(%r : memref<2xf32>)""",
        "memref<2xf32>",
    )
    a = np.zeros(2, np.float32)
    assert (f(a).tolist(), a.tolist()) == ([1, 1], [0, 0])


@pytest.mark.parametrize("op", ["tensor.empty", "memref.alloc", "memref.alloca"])
def test_sizes_that_overflow(op):
    t = op.split(".")[0] + "<?x?xf32>"
    f = function("%m: index, %n: index", f"%r = {op}(%m, %n) : {t}", t)
    assert f(2**40, 0).shape == (2**40, 0)
    for wrong in [(2**31, 2**31), (2**32, 2**32), (2**62, 1)]:
        with pytest.raises(MemoryError, match=op):
            f(*wrong)


@pytest.mark.parametrize("sign, greatest", [("", 127), ("unsigned", 255)])
def test_steps_and_counters(sign, greatest):
    f = function(
        "%from: i8, %to: i8, %step: i8",
        f"""%r = scf.for {sign} %i = %from to %to step %step iter_args(%last = %from) -> i8 : i8 {{
          %next = arith.maxui %i, %last : i8
          scf.yield %next : i8 }}""",
        "i8",
    )
    assert f(1, greatest, 2) % 256 == greatest - 2
    assert f(greatest, 3, 100) % 256 == greatest
    with pytest.raises(ValueError, match=r"counter overflows in scf\.for"):
        f(0, greatest, 2)
    with pytest.raises(ValueError, match=r"not positive in scf\.for"):
        f(0, 9, 0)


@pytest.mark.parametrize(
    "op",
    [
        f"arith.{name}"
        for name in ["remui", "remsi", "divui", "divsi", "ceildivui", "ceildivsi", "floordivsi"]
    ]
    + ["index.rems", "index.floordivs"],
)
def test_a_division_stays_behind_its_check(op):
    f = function(
        f"%a: {ROW}, %n: index, %by: index",
        f"""{ONE}
        affine.for %i = 0 to %n {{
          %at = "{op}"(%n, %by) : (index, index) -> index
          memref.store %one, %a[%at] : {ROW} }}""",
    )
    f(np.zeros(1, np.float32), 0, 0)
    with pytest.raises(ZeroDivisionError, match=op):
        f(np.zeros(1, np.float32), 1, 0)


def test_an_index_times_a_counter_that_starts_below_zero():
    f = function(
        f"%a: {ROW}, %n: index",
        f"""{ONE}
        affine.for %i = 0 to 4 {{
          affine.for %j = -1 to %n {{
            %product = arith.muli %i, %j : index
            %four = arith.constant 4 : index
            %at = arith.addi %product, %four : index
            memref.store %one, %a[%at] : {ROW} }} }}""",
    )
    whole = np.zeros(32, np.float32)
    f(whole[:8], 2)
    with pytest.raises(IndexError, match="index 8 is out of bounds"):
        f(whole[:8], 5)
    assert not whole[8:].any()


@pytest.mark.parametrize(
    "sizes, error", [((-3, 1), ValueError), ((-64, 64), ValueError), ((2**62 + 1, 3), MemoryError)]
)
def test_a_kernel_of_a_constant_size_that_cannot_be(sizes, error):
    t = "tensor<?x?xf32>"
    f = function(
        "%x: f32",
        f"""%rows = arith.constant {sizes[0]} : index
        %columns = arith.constant {sizes[1]} : index
        %empty = tensor.empty(%rows, %columns) : {t}
        %a = linalg.fill ins(%x : f32) outs(%empty : {t}) -> {t}
        %r = linalg.add ins(%a, %a : {t}, {t}) outs(%a : {t}) -> {t}""",
        t,
    )
    with pytest.raises(error, match="size"):
        f(1)


def test_the_last_of_many_checks_in_a_row():
    stores = "\n".join(f"affine.store %one, %a[{i}] : {ROW}" for i in range(200))
    f, a = function(f"%a: {ROW}", f"{ONE}\n{stores}"), np.zeros(200, np.float32)
    with pytest.raises(IndexError, match=r"index 199 .* at line 202"):
        f(a[:199])
    assert a.sum() == 199
    f(a)
    assert a.all()


def test_checks_leave_a_loop():
    kernels = compile_text(f"""
    func.func @f(%a: {ROW}, %n: index) {{
      {ONE}
      affine.for %i = 0 to %n {{ affine.store %one, %a[%i * 2 + 1] : {ROW} }}
      return
    }}""")
    unchecked, checked = kernels.stages["loops"].split("else")
    assert "scf.for" in unchecked
    assert ("require" in unchecked, "require" in checked) == (False, True)
    a = np.zeros(5, np.float32)
    with pytest.raises(IndexError, match="index 5 "):
        kernels.f(a, 9)
    assert a.tolist() == [0, 1, 0, 1, 0]


@pytest.mark.parametrize(
    "op, cause",
    [
        ("memref.alloc() : memref<2xmemref<2xf32>>", "cannot hold buffers"),
        (
            "memref.alloc() : memref<2xf32, #gpu.address_space<workgroup>>",
            "not in the host's memory",
        ),
        ("memref.alloc() : memref<2xf32, strided<[3]>>", "default layout"),
        ("memref.alloc() {alignment = 48} : memref<2xf32>", "power of two"),
        ("memref.alloc() : memref<8xf32, affine_map<(i) -> (i mod 4)>>", "without strides"),
        ("tensor.empty() : tensor<4294967296x4294967296xi8>", "too large"),
        ("arith.constant 0 : i0", "no bits"),
        ("vector.step : vector<[4]xindex>", "scalable"),
        ("vector.step : vector<100000xindex>", "too many lanes"),
        ("ub.poison : memref<2xf32>", "only for numbers"),
        ("vector.type_cast %a : memref<2x3xf32> to memref<vector<2x3xf32>>", "padded"),
    ],
)
def test_what_cannot_be_checked_is_refused(op, cause):
    with pytest.raises(
        ir.MLIRError, match=f"\"-\":2:.*'{op.split('(')[0].split()[0]}' op.*{cause}"
    ):
        function("%a: memref<2x3xf32>", f"%r = {op}")
