"""`with` blocks belong to the running task."""

import asyncio
import contextvars
import gc
import threading

import pytest

from ir_support import run_python
from mlir import ir
from mlir.dialects import func, scf


def declare(name):
    return func.FuncOp(name, ([], []), visibility="private")


def test_tasks_build_into_their_own_modules(context):
    async def build(name):
        module = ir.Module.create()
        with ir.InsertionPoint(module.body), ir.Location.name(name):
            await asyncio.sleep(0)
            declare(name)
            await asyncio.sleep(0)
        return [(op.name.value, op.location.name_str) for op in module.body]

    async def both():
        return await asyncio.gather(build("a"), build("b"))

    assert asyncio.run(both()) == [[("a", "a")], [("b", "b")]]


def test_a_task_keeps_what_it_started_with():
    with ir.Context() as context:
        task = contextvars.copy_context()
    assert ir.Context.current is None
    assert task.run(lambda: ir.Context.current) is context


@pytest.mark.parametrize("count", [0, 1, 10, 100])
def test_a_task_that_has_set_other_variables_keeps_it_too(count):
    def run():
        variables = [contextvars.ContextVar(str(i)) for i in range(count)]
        for variable in variables:
            variable.set(0)
        with ir.Context():
            for number in range(count + 1):
                with ir.Location.name(str(number)):
                    task = contextvars.copy_context()
                    for variable in variables[number : number + 1]:
                        task.run(variable.set, 1)
                assert task.run(lambda: ir.Location.current.name_str) == str(number)

    contextvars.Context().run(run)


def test_a_task_in_a_cycle_with_its_context_is_collected():
    before = ir.Context._get_live_count()
    with ir.Context() as context, ir.Location.unknown():
        context.task = contextvars.copy_context()
    del context
    gc.collect()
    assert ir.Context._get_live_count() == before


def test_a_block_that_a_thread_never_left_ends_with_it():
    before = ir.Context._get_live_count()
    thread = threading.Thread(target=lambda: ir.Context().__enter__())
    thread.start(), thread.join()
    # From Python 3.14 on, this object holds the thread's context variables.
    del thread
    assert (ir.Context.current, ir.Context._get_live_count()) == (None, before)


def test_an_exception_leaves_the_blocks_of_a_suspended_generator():
    with pytest.raises(KeyError), ir.Context(), ir.InsertionPoint(ir.Module.create().body):
        loop = scf.for_(0, 4)
        for _ in loop:
            raise KeyError
    assert ir.Context.current is None
    loop.close()
    assert ir.Context.current is None


def test_closing_a_generator_leaves_only_its_own_block(context):
    def named():
        with ir.Location.name("generator"):
            yield

    generator = named()
    next(generator)
    with ir.InsertionPoint(ir.Module.create().body) as point:
        generator.close()
        assert (ir.InsertionPoint.current, str(ir.Location.current)) == (point, "loc(unknown)")


def test_a_long_chain_of_blocks_is_freed():
    output = run_python("""
        import contextvars
        from mlir import ir

        def enter():
            place = ir.Location.unknown(ir.Context())
            for _ in range(300_000):
                place.__enter__()

        contextvars.Context().run(enter)
        print(ir.Context._get_live_count())
    """)
    assert output == "0\n"


def test_the_methods_of_a_with_block_can_be_called_by_hand(context):
    location = ir.Location.name("a")
    for entered in (location, ir.InsertionPoint(ir.Module.create().body)):
        cls = type(entered)
        assert cls.__enter__(entered) is entered is cls.current
        entered.__exit__(None, None, None)
        with pytest.raises(TypeError, match="takes no arguments"):
            entered.__enter__(1)
        with pytest.raises(TypeError, match="takes no arguments"):
            entered.__enter__(a=1)
        entered.__enter__()
        with pytest.raises(TypeError, match=r"__exit__.*unexpected keyword argument 'kind'"):
            entered.__exit__(kind=None)
        entered.__exit__(exc_type=None, exc_value=None, traceback=None)
        with pytest.raises(RuntimeError, match="Unbalanced"):
            entered.__exit__(traceback=None, exc_type=None, exc_value=None)
        entered.__exit__(traceback=None, exc_type=KeyError, exc_value=None)
    with pytest.raises(TypeError, match="doesn't apply to a 'int' object"):
        vars(ir.Location)["__enter__"].__get__(1)
    assert ir.Location.current is not location
