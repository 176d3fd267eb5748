"""Programs that look into generated classes, or change them."""

import inspect
import typing

import pytest

from ir_support import run_python
from mlir import ir
from mlir.dialects import _arith_enum_gen, arith, cf, func, memref, scf


def test_builders_are_annotated():
    optional, sequence = typing.Optional, typing.Sequence
    assert typing.get_type_hints(cf.br) == {
        "dest_operands": sequence[ir.Value],
        "dest": ir.Block,
        "loc": optional[ir.Location],
        "ip": optional[ir.InsertionPoint],
        "return": cf.BranchOp,
    }
    load = inspect.signature(memref.LoadOp).parameters
    assert load["memref"].annotation == ir.Value[ir.MemRefType]
    assert load["results"].annotation == optional[sequence[ir.Type]]
    assert ir.IntegerAttr in typing.get_args(load["alignment"].annotation)


def test_native_builders_show_their_declarations():
    assert list(inspect.signature(scf.ForOp).parameters)[2:4] == ["step", "iter_args"]
    assert inspect.signature(func.CallOp).parameters["arguments"].default is None
    assert arith.constant.__doc__ == "The result of a new `ConstantOp`."


def test_a_subclass_of_a_native_builder_may_name_another_op(loose_context):
    class Literal(arith.ConstantOp):
        OPERATION_NAME = "toy.literal"

        def __init__(self, number):
            super().__init__(ir.IndexType.get(), number)

    assert '"toy.literal"() {value = 3 : index} : () -> index' in str(Literal(3))


def test_a_function_calls_a_replaced_constructor(context, monkeypatch):
    x, generated = arith.constant(ir.F32Type.get(), 1), arith.AddFOp.__init__

    def fast(self, lhs, rhs, *, fastmath, **rest):
        generated(self, lhs, rhs, fastmath="fast", **rest)

    assert "fast" not in str(arith.addf(x, x).owner)
    with monkeypatch.context() as patch:
        patch.setattr(arith.AddFOp, "__init__", fast)
        assert "fastmath<fast>" in str(arith.addf(x, x).owner)
    assert "fast" not in str(arith.addf(x, x).owner)


def test_constant_calls_a_replaced_constructor(context, monkeypatch):
    stock = arith.ConstantOp.__init__

    def doubled(self, type, number, **rest):
        stock(self, type, 2 * number, **rest)

    monkeypatch.setattr(arith.ConstantOp, "__init__", doubled)
    assert arith.constant(ir.IndexType.get(), 4).owner.literal_value == 8


@pytest.mark.parametrize("kind", ["Arith_FastMathAttr", "arith.Arith_FastMathAttr"])
def test_an_enum_builder_is_replaced_under_either_name(kind):
    program = f"""
from mlir import ir
from mlir.dialects import arith
stock = ir.AttrBuilder.get({kind!r})
ir.AttrBuilder.insert({kind!r}, lambda x, context: stock("nnan", context), replace=True)
with ir.Context(), ir.Location.unknown():
    one = arith.constant(ir.F32Type.get(), 1)
    print(arith.AddFOp(one, one, fastmath="ninf").fastmath)
"""
    assert run_python(program).strip() == "#arith.fastmath<nnan>"


def test_a_whole_float_is_a_case(context):
    assert _arith_enum_gen._arith_cmpipredicateattr(2.0).value == 2
    with pytest.raises(TypeError):
        _arith_enum_gen._arith_cmpipredicateattr(2.5)


def test_inference_checks_every_new_input_among_many_proven_ones(context):
    """There are more of them than the cache has entries."""
    with ir.InsertionPoint(ir.Module.create().body):
        for size in range(1, 3000):
            good, bad = (ir.Type.parse(f"{kind}<{size}xf32>") for kind in ("memref", "tensor"))
            sources = ir.Operation.create("builtin.unrealized_conversion_cast", [good, bad]).results
            assert memref.load(sources[0], []).type == good.element_type
            with pytest.raises(ir.MLIRError, match="cannot be of type"):
                memref.load(sources[1], [])
