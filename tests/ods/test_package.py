"""The shape of mlir.dialects: every dialect is there, and loads when it is needed."""

import copy
import importlib
import inspect
import pickle
import pkgutil
import subprocess
import weakref

import pytest

import mlir.dialects
from ir_support import run_python
from mlir import ir
from mlir.dialects import _arith_ops_gen, _loader, arith, transform
from ods_support import BINDINGS, builder_of, ops_of, table_arguments


def test_every_dialect_is_bound():
    listed = subprocess.run(["mlir-opt-22", "--show-dialects"], capture_output=True, text=True)
    names = listed.stdout.removeprefix("Available Dialects:").strip().split(",")
    expected = {name for name in names if not name.startswith("test")}
    assert {binding.namespace for binding in BINDINGS} == expected
    assert len(expected) == 48


@pytest.mark.parametrize("binding", BINDINGS, ids=lambda binding: binding.stem)
def test_public_module_has_the_class_of_each_op(context, binding):
    public = importlib.import_module(binding.public_name)
    for op in ops_of(binding):
        generated = getattr(binding.generated(), op.class_name)
        assert generated.__module__ == f"mlir.dialects._{binding.stem}_ops_gen"
        assert op.function_name.startswith("_") or callable(getattr(public, op.function_name))
        assert issubclass(getattr(public, op.class_name), generated)
        assert isinstance(ir.Operation.create(op.name, ip=False).opview, generated)


@pytest.mark.parametrize("order", ["llvm, ptr", "ptr, llvm"])
def test_two_dialects_with_an_enum_of_one_name(order):
    run_python(f"""
        from mlir import ir
        from mlir.dialects import {order}
        from mlir.dialects import ub

        with ir.Context(), ir.Location.unknown():
            x = ub.poison(ir.IndexType.get())
            assert str(llvm.FenceOp("acquire").ordering) == "4 : i64"
            store = ptr.StoreOp(x, x, None, None, None, None, "acquire")
            assert str(store.ordering) == "3 : i32", store.ordering
    """)


def test_every_enum_case_makes_an_attribute(context):
    count = 0
    for binding in BINDINGS:
        module = binding.generated("enum")
        for kind, name, *_ in table_arguments(module)[-1]:
            cases = set(getattr(module, name).__members__.values())
            made = {builder_of(binding.namespace, kind)(case, context=context) for case in cases}
            assert len(made) == len(cases), kind
            count += len(made)
    assert count > 2000


def test_parsed_ops_have_their_class_without_an_import():
    run_python('''
        import sys
        from mlir import ir

        with ir.Context():
            module = ir.Module.parse("""
                func.func @f(%h: !transform.any_op) {
                  omp.barrier
                  %t = async.runtime.create : !async.token
                  acc.init
                  %p = transform.get_parent_op %h : (!transform.any_op) -> !transform.any_op
                  %m = transform.structured.generalize %h : (!transform.any_op) -> !transform.any_op
                  return
                }""")
            assert "mlir.dialects.openmp" not in sys.modules
            found = [type(op).__name__ for op in module.body.operations[0].regions[0].blocks[0]]
        expected = "BarrierOp RuntimeCreateOp InitOp GetParentOp GeneralizeOp ReturnOp"
        assert found == expected.split(), found
        assert "mlir.dialects.spirv" not in sys.modules
    ''')


@pytest.mark.parametrize("namespace", ["no_such_dialect", "_ods_tables", "gpu.passes", "", "a b"])
def test_loader_imports_only_dialects(namespace, monkeypatch):
    monkeypatch.setattr(_loader, "import_module", pytest.fail)
    _loader.load(namespace)


def test_generated_modules_are_real_modules():
    names = {module.name for module in pkgutil.iter_modules(mlir.dialects.__path__)}
    assert {"_arith_ops_gen", "_arith_enum_gen", "cf", "openmp", "async_dialect"} <= names
    exported = {}
    exec("from mlir.dialects._cf_ops_gen import *", exported)
    assert exported.keys() - {"__builtins__", "builtins"} == {
        *("AssertOp", "BranchOp", "CondBranchOp", "SwitchOp"),
        *("AssertOpAdaptor", "BranchOpAdaptor", "CondBranchOpAdaptor", "SwitchOpAdaptor"),
        *("assert_", "br", "cond_br", "switch"),
    }
    assert _arith_ops_gen._Dialect.DIALECT_NAMESPACE == "arith"


def test_builders_behave_like_functions():
    assert (arith.addi.__name__, arith.addi.__module__) == ("addi", _arith_ops_gen.__name__)
    assert arith.AddIOp.__init__.__qualname__ == "AddIOp.__init__"
    assert arith.addi.__doc__.startswith("integer addition operation\n\nPerforms N-bit addition")
    assert inspect.isroutine(arith.addi)
    assert (transform.cast.__name__, transform.yield_.__name__) == ("cast", "yield_")
    for each in arith.addi, arith.constant, arith.AddIOp, arith.CmpIPredicate.slt, transform.cast:
        assert pickle.loads(pickle.dumps(each)) is each
        assert copy.deepcopy(each) is each


def test_builders_take_attributes_and_weak_references(monkeypatch):
    monkeypatch.setattr(arith.addi, "cost", 1, raising=False)
    monkeypatch.setattr(arith.addi, "__doc__", "Adds.")
    assert (arith.addi.cost, arith.addi.__doc__) == (1, "Adds.")
    assert not hasattr(arith.subi, "cost")
    assert weakref.ref(arith.addi)() is arith.addi


def test_builders_list_their_defaults():
    assert arith.addi.__defaults__ is None
    assert arith.addi.__kwdefaults__ == dict.fromkeys(["overflow_flags", "results", "loc", "ip"])
    assert arith.constant.__kwdefaults__ == {"loc": None, "ip": None}


@pytest.mark.parametrize(
    ("name", "origin"),
    [
        ("dialects.llvm:Value", "ir:Value"),
        ("dialects.gpu:DictAttr", "ir:DictAttr"),
        ("dialects.memref:MixedValues", "dialects._ods_common:MixedValues"),
        ("dialects.transform.structured:MixedValues", "dialects._ods_common:MixedValues"),
        ("dialects.transform.xegpu:MixedInt", "dialects._ods_common:MixedInt"),
        ("dialects.linalg:region_op", "extras.meta:region_op"),
        ("dialects.linalg:T1", "dialects.linalg.opdsl.lang:TV.T1"),
        (
            "_mlir_libs._mlirExecutionEngine:ExecutionEngine",
            "execution_engine:ExecutionEngine.__base__",
        ),
    ],
)
def test_names_that_programs_import_from_a_second_place(name, origin):
    assert pkgutil.resolve_name(f"mlir.{name}") is pkgutil.resolve_name(f"mlir.{origin}")


def test_register_everything_fills_a_bare_context():
    from mlir._mlir_libs import _mlirRegisterEverything

    bare = ir.Context.__base__()
    assert not bare.is_registered_operation("arith.addi")
    _mlirRegisterEverything.register_llvm_translations(bare)
    assert bare.is_registered_operation("arith.addi")


def test_a_subclass_has_its_own_signature():
    class Twice(arith.AddIOp):
        def __init__(self, value):
            super().__init__(value, value)

    assert list(inspect.signature(Twice).parameters) == ["value"]
    assert list(inspect.signature(arith.ConstantOp).parameters) == ["result", "value", "loc", "ip"]
    assert list(inspect.signature(arith.constant).parameters) == ["result", "value", "loc", "ip"]
