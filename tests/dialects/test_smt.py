import pytest

from mlir import ir
from mlir.dialects import smt


def test_solver_is_exported(context):
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):

        @smt.solver
        def _():
            x = smt.declare_fun(smt.bool_t(), name_prefix="x")
            smt.assert_(smt.not_(x))

    inlined = smt.export_smtlib(module, inline_single_use_values=True)
    assert inlined.splitlines()[1:] == ["(declare-const x Bool)", "(assert (not x))", "(reset)"]
    assert "(let ((tmp (not x)))" in smt.export_smtlib(module.operation)


def test_solver_passes_values_through(body):
    i32 = body.n.type

    @smt.solver(inputs=[body.n], results=[i32])
    def result(n: i32):
        return n

    assert result.type == i32
    assert "smt.yield %arg7 : i32" in body.text()


def test_an_annotation_that_became_text_is_explained(body):
    def scope(n: "body.n.type"): ...

    with pytest.raises(ValueError, match="from __future__ import annotations"):
        smt.solver(inputs=[body.n])(scope)
    assert body.names() == []


def test_foreign_op_in_a_solver_raises(context):
    module = ir.Module.parse("smt.solver() : () -> () { %0 = arith.constant true }")
    with pytest.raises(ValueError, match="non-SMT"):
        smt.export_smtlib(module)


def test_int_type_has_a_static_typeid(context):
    assert smt.IntType.static_typeid == smt.IntType.get().typeid != smt.BoolType.static_typeid
