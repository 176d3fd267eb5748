"""How the builders take operands, what they return and what they refuse."""

import contextlib
import itertools

import pytest

from ir_support import run_python
from linalg_support import arguments, body_names
from mlir import ir
from mlir.dialects import arith, linalg, tensor

pytestmark = pytest.mark.usefixtures("context")

F = "tensor<4x4xf32>"
I = "tensor<4x4xi32>"  # noqa: E741


@contextlib.contextmanager
def inside(*types):
    block = arguments(*types)
    with ir.InsertionPoint(block):
        yield list(block.arguments)


def test_fill_on_a_tensor_has_one_result():
    with inside(F) as (out,):
        one = arith.ConstantOp(ir.F32Type.get(), 1.0)
        filled = linalg.fill(one, outs=[out])
    assert isinstance(filled, ir.OpResult)
    assert filled.owner.result == filled
    assert list(filled.owner.operands) == [one.result, out]
    body = filled.owner.regions[0].blocks[0]
    assert list(body.operations[0].operands) == [body.arguments[0]]


def test_fill_on_a_memref_has_none():
    with inside("f32", "memref<4xf32>") as (value, out):
        assert len(linalg.fill(value, outs=[out])) == 0
    (op,) = value.owner.operations
    assert op.verify()
    with pytest.raises(ValueError, match="result"):
        _ = op.result


def test_matmul_on_memrefs_returns_the_op():
    with inside("memref<4x4xf32>") as (x,):
        assert linalg.matmul(x, x, outs=[x]).name == "linalg.matmul"


@pytest.mark.parametrize(
    "spell",
    [
        lambda op: op,
        lambda op: op.operation,
        lambda op: op.result,
        lambda op: [op],
        lambda op: op.results,
    ],
)
def test_ops_and_lists_stand_in_for_values(spell):
    with inside():
        empty = tensor.EmptyOp([4], ir.F32Type.get())
        result = linalg.add(spell(empty), empty, outs=spell(empty))
    assert list(result.owner.operands) == [empty.result] * 3


@pytest.mark.parametrize("generic", [False, True])
def test_location_and_insertion_point(generic):
    block = arguments(F)
    x, here = block.arguments[0], ir.Location.name("here")
    op = linalg.exp(x, outs=[x], emit_generic=generic, loc=here, ip=ir.InsertionPoint(block)).owner
    assert list(block.operations) == [op]
    assert op.location == op.regions[0].blocks[0].operations[0].location == here


def test_a_detached_op_can_be_generic():
    (x,) = arguments(F).arguments
    op = linalg.exp(x, outs=[x], emit_generic=True).owner
    assert (op.name, op.operation.attached, body_names(op)) == (
        "linalg.generic",
        False,
        ["math.exp"],
    )


def test_strides_changed_later_reach_the_maps():
    with inside("tensor<1x?x2xf32>", "tensor<2xf32>") as (image, window):
        op = linalg.pooling_nwc_max(image, window, outs=[image], strides=[2]).owner
    op.attributes["strides"] = ir.Attribute.parse("dense<3> : tensor<1xi64>")
    assert "d1 * 3 + d3" in str(linalg.get_indexing_maps(op))


def test_fill_builtin_region():
    with inside(I, F) as (x, out):
        op = linalg.MatmulOp([out.type], [x, x], [out], cast=linalg.TypeFn.cast_unsigned)
    linalg.fill_builtin_region(op.operation)
    assert body_names(op) == ["arith.uitofp", "arith.uitofp", "arith.mulf", "arith.addf"]
    with pytest.raises(ValueError, match="must be empty"):
        linalg.fill_builtin_region(op)


@pytest.mark.parametrize(
    ("name", "operands", "regions", "message"),
    [
        ("linalg.matmul", 2, 1, "expected 2 input"),
        ("linalg.transpose", 0, 1, "expected 1 input"),
        ("linalg.add", 3, 0, "one region"),
        ("linalg.elementwise", 3, 1, "no kind"),
        ("linalg.generic", 2, 1, "not a named linalg op"),
        ("linalg.map", 2, 1, "not a named linalg op"),
        ("linalg.softmax", 2, 1, "not a named linalg op"),
        ("scf.execute_region", 0, 1, "not a named linalg op"),
    ],
)
def test_fill_builtin_region_refuses(name, operands, regions, message):
    with inside(F) as (x,):
        op = ir.Operation.create(name, operands=[x] * operands, regions=regions)
    with pytest.raises(ValueError, match=message):
        linalg.fill_builtin_region(op)
    assert not any(region.blocks for region in op.regions)


POOLED = ["tensor<1x8x2xf32>", "tensor<2xf32>", "tensor<1x3x2xf32>"]


@pytest.mark.parametrize(
    ("name", "types", "options", "message"),
    [
        ("matmul", [F, F], {}, "linalg.matmul: expected 2 input"),
        ("add", ["tensor<?xf32>", "tensor<2xf32>", "tensor<3xf32>"], {}, r"0 of outs\[0\] is 3"),
        ("add", ["tensor<*xf32>", F, F], {}, r"ins\[0\] must have a rank"),
        ("add", [F, I, F], {}, r"not defined for the element types \(f32, i32, f32\)"),
        ("exp", [I, I], {}, "not defined for the element types"),
        ("exp", ["f32", "f32"], {}, r"outs\[0\] must be a tensor or a memref"),
        ("elementwise", [I, I], {"kind": linalg.ElementwiseKind.exp}, "not defined"),
        ("elementwise", [F, F], {"kind": linalg.ElementwiseKind.add}, "expected 2 input"),
        ("pooling_nwc_max", POOLED, {"strides": [1, 1]}, "incorrect shape .* 'strides'"),
        ("pooling_nwc_max", POOLED, {"dilations": [-1]}, "dilations must be a list of non-neg"),
    ],
)
def test_a_bad_call_is_refused_and_builds_nothing(name, types, options, message):
    with inside(*types) as (*ins, out), pytest.raises(ValueError, match=message):
        getattr(linalg, name)(*ins, outs=[out], **options)
    assert len(out.owner.operations) == 0


@pytest.mark.parametrize(
    ("name", "types", "options", "message"),
    [
        ("matmul", [F, "tensor<4xf32>", F], {}, "rank"),
        ("matmul", [F, "tensor<5x4xf32>", F], {}, "to be 4, but found 5"),
        ("add", [F, "tensor<4xf32>", F], {"emit_generic": True}, "rank"),
        ("exp", [F, "memref<4x4xf32>"], {}, "pure tensor or buffer"),
        ("fill", ["f64", F], {}, "fill value type"),
        ("contract", [F, F, F], {"indexing_maps": []}, "indexing.map"),
        ("pooling_nwc_max", POOLED, {"strides": [4]}, "greater than or equal to 10"),
        ("transpose", [F, F], {"permutation": [0, 7]}, "permutation is not valid"),
        ("broadcast", ["tensor<4xf32>", F], {"dimensions": [9]}, "out of range"),
    ],
)
def test_what_the_verifier_rejects_is_built(name, types, options, message):
    with inside(*types) as (*ins, out):
        getattr(linalg, name)(*ins, outs=[out], **options)
    (op,) = out.owner.operations
    with pytest.raises(ir.MLIRError, match=message):
        op.verify()


def test_an_accepted_op_does_not_vouch_for_one_that_differs():
    with inside("tensor<?xf32>", "tensor<2xf32>", "tensor<3xf32>") as (any_size, two, three):
        first, second = (linalg.add(any_size, two, outs=two) for _ in "ab")
        assert body_names(first.owner) == body_names(second.owner) == ["arith.addf"]
        for _ in "ab":
            with pytest.raises(ValueError, match="must equal"):
                linalg.add(any_size, two, outs=three)


def test_none_is_no_input():
    with inside(F) as (x,), pytest.raises(TypeError, match="not None"):
        linalg.add(x, None, x, outs=[x])


def test_maps_may_be_attributes():
    with inside(F) as (x,):
        maps = linalg.get_indexing_maps(linalg.matmul(x, x, outs=[x]).owner)
        op = linalg.contract(x, x, outs=[x], indexing_maps=list(maps)).owner
    assert op.indexing_maps == maps


def test_a_misspelt_attribute_is_refused():
    with inside(*POOLED) as (image, window, out), pytest.raises(TypeError, match="stride"):
        linalg.pooling_nwc_max(image, window, outs=[out], stride=[2])


def test_any_element_types_give_a_whole_op_or_an_error():
    elements = ["f32", "i32", "i1", "ui8", "index", "complex<f32>", "complex<i8>", "vector<2xf32>"]
    calls = [(linalg.matmul, 2, {}), (linalg.copy, 1, {}), (linalg.powf, 2, {})]
    for kind in linalg.ElementwiseKind:
        limits = linalg.ElementwiseCaseLimits
        count = 1 + (kind >= limits.LastUnary) + (kind >= limits.LastBinary)
        calls.append((linalg.elementwise, count, {"kind": kind}))
    built = 0
    with inside(*(f"tensor<2x2x{element}>" for element in elements)) as values:
        for (call, count, options), x, y in itertools.product(calls, values, values):
            with contextlib.suppress(ValueError):
                op = call(x, *[y] * (count - 1), outs=[y], **options).owner
                assert op.regions[0].blocks[0].operations[-1].name == "linalg.yield"
                built += 1
    assert built == len(values[0].owner.operations) > len(calls)


def test_contraction_inference():
    with inside("tensor<2x4x4xf32>") as (x,):
        product = linalg.batch_matmul(x, x, outs=[x], emit_generic=True).owner
        other = linalg.exp(x, outs=[x]).owner
    assert linalg.isa_contraction_op(product)
    maps = [each.value for each in linalg.get_indexing_maps(product)]
    for found in (
        linalg.infer_contraction_dimensions(product),
        linalg.infer_contraction_dimensions_from_maps(maps),
    ):
        assert [list(x) for x in (found.batch, found.m, found.n, found.k)] == [[0], [1], [2], [3]]
    assert linalg.infer_contraction_dimensions_from_maps(maps[:2]) is None
    assert (
        linalg.infer_contraction_dimensions_from_maps([*maps[:2], ir.AffineMap.get_identity(1)])
        is None
    )
    for op in (other, x.owner.owner):
        assert not linalg.isa_contraction_op(op)
        assert not linalg.isa_convolution_op(op)
        assert linalg.infer_contraction_dimensions(op) is None
        assert linalg.infer_convolution_dimensions(op) is None
    assert linalg.get_indexing_maps(x.owner.owner) is None


def test_convolution_inference():
    with inside("tensor<?x?x?x?xf32>") as (x,):
        op = linalg.conv_2d_nhwc_hwcf(x, x, outs=[x], strides=[2, 3], dilations=[4, 5]).owner
    assert linalg.isa_convolution_op(op)
    found = linalg.infer_convolution_dimensions(op)
    expected = {
        "batch": [0],
        "output_image": [1, 2],
        "output_channel": [3],
        "filter_loop": [4, 5],
        "input_channel": [6],
        "depth": [],
        "strides": [2, 3],
        "dilations": [4, 5],
    }
    assert {name: list(getattr(found, name)) for name in expected} == expected


@pytest.mark.parametrize(
    "name",
    [
        "isa_contraction_op",
        "isa_convolution_op",
        "infer_contraction_dimensions",
        "infer_convolution_dimensions",
        "get_indexing_maps",
    ],
)
def test_inference_refuses_invalid_and_erased_ops(name):
    with inside(F) as (x,):
        op = linalg.MatmulOp([x.type], [x], [x])
    with pytest.raises(ir.MLIRError):
        getattr(linalg, name)(op)
    op.erase()
    with pytest.raises(RuntimeError, match="erased"):
        getattr(linalg, name)(op)


def test_opdsl_loads_on_first_use():
    script = """
import sys
from mlir.dialects import linalg
assert not {"yaml", "inspect", "mlir.dialects.linalg.opdsl.lang"} & set(sys.modules)
from mlir.dialects.linalg import *
from mlir.dialects.linalg.opdsl import lang
assert (TypeFn, index, TensorDef) == (lang.TypeFn, lang.index, lang.TensorDef)
assert matmul is linalg.matmul and "yaml" not in sys.modules
"""
    run_python(script)


def test_convolution_dimensions_follow_from_maps():
    with inside("tensor<1x9x2xf32>", "tensor<3x2x4xf32>", "tensor<1x2x4xf32>") as (x, k, out):
        op = linalg.conv_1d_nwc_wcf(x, k, outs=[out], strides=[2], dilations=[3]).owner
        product = linalg.add(x, x, outs=[x]).owner
    maps = [each.value for each in linalg.get_indexing_maps(op)]
    found = linalg.infer_convolution_dimensions_from_maps(maps)
    roles = "batch output_image output_channel filter_loop input_channel depth strides dilations"
    assert [list(getattr(found, role)) for role in roles.split()] == [
        *([0], [1], [2], [3], [4]),
        *([], [2], [3]),
    ]
    for others in maps[:2], maps[::-1], [x.value for x in linalg.get_indexing_maps(product)]:
        assert linalg.infer_convolution_dimensions_from_maps(others) is None
