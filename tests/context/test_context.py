import gc
import threading
import weakref

import pytest

from ir_support import SAMPLE, run_python
from mlir import ir


def test_with_blocks_nest():
    assert ir.Context.current is None
    with ir.Context() as outer, ir.Location.name("outer") as location:
        with outer:
            assert ir.Location.current is location
        with ir.Context() as inner:
            assert (ir.Context.current, ir.Location.current) == (inner, None)
        assert ir.Context.current is outer
    assert (ir.Context.current, ir.Location.current) == (None, None)


def test_location_and_insertion_point_enter_their_context():
    context = ir.Context()
    with ir.Location.unknown(context):
        assert ir.Context.current is context
        module = ir.Module.create()
    with ir.InsertionPoint(module.body) as point:
        assert (ir.Context.current, ir.InsertionPoint.current) == (context, point)
    with pytest.raises(ValueError, match="No current InsertionPoint"):
        _ = ir.InsertionPoint.current


def test_unbalanced_exit_is_refused(context):
    with pytest.raises(RuntimeError, match="Unbalanced"):
        context.__exit__(None, None, None)
    assert ir.Context.current is context


def test_missing_context_names_the_call():
    with pytest.raises(RuntimeError, match=r"^Location\.unknown: a Context is needed"):
        ir.Location.unknown()


def test_each_thread_has_its_own_defaults(context):
    seen = []

    def look():
        seen.append(ir.Context.current)
        ir.Context().__enter__()

    thread = threading.Thread(target=look)
    thread.start()
    thread.join()
    assert seen == [None]
    assert ir.Context.current is context


def test_subclass_comes_back_from_handles():
    class Mine(ir.Context):
        pass

    module = ir.Module.parse(SAMPLE, context=Mine())
    assert type(module.context) is Mine
    assert module.operation.location.context is module.context
    assert ir.Context.__mro__[1] is not object


@pytest.mark.parametrize(
    "make",
    [
        lambda module: module,
        lambda module: module.body,
        lambda module: module.body.operations,
        lambda module: iter(module.body),
        lambda module: module.operation.attributes,
        lambda module: module.operation.regions[0],
        lambda module: module.operation.location,
        lambda module: module.context.dialects,
        lambda module: ir.InsertionPoint(module.body),
        lambda module: ir.SymbolTable(module.operation),
        lambda module: ir.AsmState(module.operation),
        lambda module: module.context.attach_diagnostic_handler(lambda _: module),
    ],
)
def test_cycle_through_the_context_is_collected(make):
    context = ir.Context()
    context.kept = make(ir.Module.parse(SAMPLE, context=context))
    watcher = weakref.ref(context)
    del context
    gc.collect()
    assert watcher() is None


def test_dialects_by_name(context):
    assert context.dialects["arith"].descriptor.namespace == "arith"
    assert repr(context.d.func) == "<Dialect func (class mlir.dialects._func_ops_gen._Dialect)>"
    assert repr(context.get_dialect_descriptor("scf")) == "<DialectDescriptor scf>"
    with pytest.raises(IndexError, match="'nope' not found"):
        context.dialects["nope"]
    with pytest.raises(AttributeError, match="'nope' not found"):
        _ = context.dialects.nope
    with pytest.raises(ValueError, match="'nope' not found"):
        context.get_dialect_descriptor("nope")


def test_dialects_load_on_first_use(context):
    assert context.is_registered_operation("math.sqrt")
    assert context.is_registered_operation("transform.structured.match")
    assert not context.is_registered_operation("math.nope")
    with pytest.raises(ir.MLIRError, match="requires one result"):
        ir.Operation.create("complex.add").verify()


def test_registry_adds_dialects():
    bare = ir.Context.__mro__[1]()
    assert not bare.is_registered_operation("arith.addi")
    bare.append_dialect_registry(ir.get_dialect_registry())
    assert bare.is_registered_operation("arith.addi")


def test_thread_pools():
    pool = ir.ThreadPool()
    first, second = ir.Context(thread_pool=pool), ir.Context()
    second.set_thread_pool(pool)
    address = pool._mlir_thread_pool_ptr()
    assert first._mlir_thread_pool_ptr() == second._mlir_thread_pool_ptr() == address
    assert first.get_num_threads() == pool.get_max_concurrency()
    first.enable_multithreading(False)
    assert first.get_num_threads() == 1


def test_site_initializers_run(tmp_path):
    (tmp_path / "_site_initialize_0.py").write_text(
        "disable_multithreading = True\n"
        "def register_dialects(registry): print(type(registry).__name__)\n"
        "def context_init_hook(context): context.allow_unregistered_dialects = True\n"
    )
    output = run_python(f"""
        import importlib.util, sys
        name = "mlir._mlir_libs._site_initialize_0"
        spec = importlib.util.spec_from_file_location(name, r"{tmp_path}/_site_initialize_0.py")
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        from mlir import ir
        context = ir.Context()
        print(context.allow_unregistered_dialects, context.get_num_threads())
    """)
    assert output == "DialectRegistry\nTrue 1\n"


def test_exit_with_everything_still_entered():
    """In development mode, nanobind reports whatever outlives the interpreter."""
    output = run_python(
        f"""
        from mlir import ir
        from mlir.dialects import arith
        context = ir.Context().__enter__()
        ir.Location.unknown().__enter__()
        module = ir.Module.parse({SAMPLE!r})
        ir.InsertionPoint(module.body).__enter__()
        context.attach_diagnostic_handler(lambda diagnostic: module)
        ir.register_value_caster(ir.IndexType.static_typeid)(lambda value: value)
        class Mine(arith.AddIOp):
            def method(self): return module
        loose = arith.ConstantOp(ir.IndexType.get(), 1, ip=False)
        print("done")
    """,
        "-Xdev",
    )
    assert output == "done\n"


def test_a_context_with_chosen_dialects_has_only_those_loaded():
    context = ir.Context(load_on_create_dialects=["arith"])
    assert context.is_dialect_loaded("arith")
    assert context.is_registered_operation("arith.addi")
    assert not (context.is_dialect_loaded("func") or context.is_registered_operation("func.func"))
    ir.Module.parse("func.func private @f()", context)
    assert context.is_dialect_loaded("func")
    assert [ir.Context().is_dialect_loaded(name) for name in ("func", "absent")] == [True, False]
