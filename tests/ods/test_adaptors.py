"""ir.OpAdaptor, and the adaptor classes of generated ops."""

import pytest
from mlir._mlir_libs._mlir import register_op_adaptor

from ir_support import SAMPLE, entry, run_python, stale
from mlir import ir, rewrite
from mlir.dialects import arith, cf, func

pytestmark = pytest.mark.usefixtures("loose_context")


def test_accessors_read_the_given_operands():
    block = entry(ir.Module.parse(SAMPLE))
    (a, b), add = block.arguments, block.operations[1]
    for adaptor in (
        arith.AddIOpAdaptor([b, a], add),
        arith.AddIOp.Adaptor(operands=(b, a), attributes=add.attributes),
    ):
        assert isinstance(adaptor, arith.AddIOpAdaptor) and isinstance(adaptor, ir.OpAdaptor)
        assert (adaptor.lhs, adaptor.rhs, adaptor.operands) == (b, a, [b, a])
        assert adaptor.overflowFlags == adaptor.attributes["overflowFlags"] == add.overflowFlags
        assert adaptor.OPERATION_NAME == "arith.addi" and not hasattr(adaptor, "result")
        with pytest.raises(AttributeError):
            adaptor.lhs = a
    assert func.ReturnOpAdaptor([a, b, a], block.operations[3]).operands_ == [a, b, a]


def test_segments():
    module = ir.Module.parse("""func.func @f(%c: i1, %x: i32) {
      cf.cond_br %c, ^a, ^b(%x : i32)
      ^a: return
      ^b(%y: i32): return }""")
    (c, x), (branch,) = entry(module).arguments, entry(module)
    adaptor = cf.CondBranchOpAdaptor([x, c], branch)
    assert (adaptor.condition, adaptor.trueDestOperands, adaptor.falseDestOperands) == (x, [], [c])
    assert adaptor.branch_weights is None
    with pytest.raises(IndexError, match="do not divide"):
        cf.CondBranchOpAdaptor([x], branch).condition  # noqa: B018


def test_misuse():
    unused = entry(ir.Module.parse(SAMPLE)).operations[0]
    with pytest.raises(TypeError, match="an operand must be a Value"):
        ir.OpAdaptor([1], unused)
    with pytest.raises(TypeError, match="attributes must be"):
        ir.OpAdaptor([], {})
    with pytest.raises(RuntimeError, match="never initialized"):
        arith.AddIOp.Adaptor.__new__(arith.AddIOp.Adaptor).lhs  # noqa: B018
    adaptor = arith.ConstantOpAdaptor([], unused)
    unused.erase()
    with stale():
        adaptor.value  # noqa: B018


def test_the_names_in_a_module_are_the_classes():
    run_python("""
        from mlir.dialects.arith import AddIOp, AddIOpAdaptor
        match 1:
            case AddIOpAdaptor():
                raise AssertionError
        assert AddIOpAdaptor is AddIOp.Adaptor
        import pickle
        assert pickle.loads(pickle.dumps(AddIOpAdaptor)) is AddIOpAdaptor
    """)


def test_a_stand_in_copies_and_pickles_as_what_it_stands_for():
    run_python("""
        from mlir.dialects import scf
        optional = scf.Optional
        import copy, pickle, typing
        assert copy.deepcopy(optional) is pickle.loads(pickle.dumps(optional)) is typing.Optional
    """)


def test_a_registered_adaptor_reaches_patterns(monkeypatch):
    monkeypatch.setattr(arith.AddIOp, "Adaptor", arith.AddIOp.Adaptor)

    class Swapped(arith.AddIOpAdaptor):
        def __init__(self, operands, op):
            super().__init__(operands[::-1], op)

    with pytest.raises(RuntimeError, match="already registered"):
        register_op_adaptor(arith.AddIOp)(Swapped)
    with pytest.raises(TypeError, match="subclass of OpAdaptor"):
        register_op_adaptor(arith.AddIOp, replace=True)(int)
    assert register_op_adaptor(arith.AddIOp, replace=True)(Swapped) is Swapped

    module, seen = ir.Module.parse(SAMPLE), []
    types, patterns = rewrite.TypeConverter(), rewrite.RewritePatternSet()
    types.add_conversion(lambda t: t)
    patterns.add_conversion(arith.AddIOp, lambda _, a, *__: seen.append(a.lhs) or True, types)
    rewrite.apply_partial_conversion(module, rewrite.ConversionTarget(), patterns.freeze())
    assert seen == [entry(module).arguments[1]]
