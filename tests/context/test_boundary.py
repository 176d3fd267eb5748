"""Callbacks from MLIR's threads, Ctrl-C, and caches that must follow what MLIR changes."""

import _thread
import contextlib
import io
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from ir_support import SAMPLE, entry
from mlir import ir, rewrite
from mlir.dialects import irdl, llvm
from mlir.dialects.transform import interpreter
from mlir.passmanager import PassManager


def functions(count):
    return ir.Module.parse("".join(SAMPLE.replace("@f", f"@f{i}") for i in range(count)))


def from_workers(callback):
    passes = PassManager("builtin.module")
    passes.add("func.func(canonicalize)")
    passes.add(callback, op_name="func.func")
    passes.add("func.func(cse)")
    passes._testing_call_from_workers()
    return passes


def test_workers_call_back_on_the_calling_thread(context):
    module, seen = functions(200), []

    def mark(op, _):
        seen.append((threading.get_ident(), ir.Context.current))
        op.attributes["t.size"] = ir.Attribute.parse(str(len(op.opview.entry_block.operations)))

    from_workers(mark).run(module)
    assert seen == [(threading.get_ident(), context)] * 200
    assert {op.attributes["t.size"].value for op in module.body} == {3}


def test_workers_stand_still_during_a_callback(context):
    module = functions(40)

    def read_twice(*_):
        texts = [str(module)]
        reader = threading.Thread(target=lambda: texts.append(str(module)))
        reader.start(), reader.join()
        assert texts[0] == texts[1]

    from_workers(read_twice).run(module)


def test_a_callback_from_a_worker_can_run_a_parallel_pipeline(context):
    others = []

    def compile_another(*_):
        others.append(functions(4))
        PassManager.parse("builtin.module(func.func(canonicalize))").run(others[-1])

    from_workers(compile_another).run(functions(8))
    assert [len(entry(other).operations) for other in others] == [3] * 8


def test_an_exception_from_a_worker_stops_the_rest(context):
    module, calls = functions(100), []

    def explode(*_):
        calls.append(1)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        from_workers(explode).run(module)
    assert calls == [1]
    assert module.operation.verify()


def endless_pipeline(module, wrap="{}"):
    body = wrap.format(",".join(["cse"] * 10_000))
    passes = PassManager.parse(f"builtin.module({body})")
    return lambda: passes.run(module)


SWAP = """pdl.pattern : benefit(1) {
  %type = pdl.type
  %x = pdl.operand
  %y = pdl.operand
  %old = pdl.operation "arith.addi"(%x, %y : !pdl.value, !pdl.value) -> (%type : !pdl.type)
  pdl.rewrite %old {
    %new = pdl.operation "arith.addi"(%y, %x : !pdl.value, !pdl.value) -> (%type : !pdl.type)
    pdl.replace %old with %new
  } }"""


def endless_driver(module):
    patterns = rewrite.PDLModule(ir.Module.parse(SWAP)).freeze()
    config = rewrite.GreedyRewriteConfig()
    config.max_iterations = -1
    return lambda: rewrite.apply_patterns_and_fold_greedily(module, patterns, config)


def endless_transform(module):
    each = '%f{0} = transform.structured.match ops{{["func.func"]}} in %root : (!op) -> !op\n'
    each += "transform.foreach %f{0} : !op {{ ^bb0(%one{0}: !op):\n"
    script = ir.Module.parse(f"""!op = !transform.any_op
      module attributes {{transform.with_named_sequence}} {{
        transform.named_sequence @__transform_main(%root: !op) {{
          {"".join(map(each.format, range(5)))} transform.apply_cse to %one0 : !op {"}" * 5}
          transform.yield }} }}""")
    return lambda: interpreter.apply_named_sequence(module, script.body.operations[0], script)


ENDLESS = {
    "pipeline": endless_pipeline,
    "parallel pipeline": lambda module: endless_pipeline(module, "func.func({})"),
    "pattern driver": endless_driver,
    "transform": endless_transform,
}


@contextlib.contextmanager
def interrupted_soon(handler):
    previous = signal.signal(signal.SIGINT, handler)
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("work", ENDLESS)
def test_ctrl_c_stops_the_work_and_leaves_valid_ir(context, work):
    module = functions(1000)
    run = ENDLESS[work](module)
    with pytest.raises(KeyboardInterrupt), interrupted_soon(signal.default_int_handler):
        run()
    assert module.operation.verify()
    assert len(module.body.operations) == 1000


@pytest.mark.parametrize("work", ["pipeline", "pattern driver", "transform"])
def test_a_signal_handler_can_read_the_ir_but_not_edit_it(context, work):
    module = functions(1000)
    run = ENDLESS[work](module)

    def handler(*_):
        assert "@f999" in str(module)
        PassManager.parse("builtin.module(func.func(cse))").run(functions(2))
        module.body.operations[0].erase()

    with pytest.raises(RuntimeError, match="cannot be changed while"), interrupted_soon(handler):
        run()


def test_a_thread_that_waits_does_not_get_in_between_two_passes(context):
    module, seen = functions(1000), []
    run = endless_pipeline(module)
    waiter = threading.Timer(0.1, lambda: seen.append(module.body.operations[0].erase()))
    waiter.start()
    with pytest.raises(KeyboardInterrupt), interrupted_soon(signal.default_int_handler):
        run()
    waiter.join()
    assert (seen, len(module.body.operations)) == ([None], 999)


@pytest.mark.parametrize("how", ["set_body", "parse"])
def test_verification_follows_a_mutable_type(context, how):
    struct, module = llvm.StructType.get_identified("s"), ir.Module.create()
    attributes = {"value": ir.ArrayAttr.get([])}
    ir.Operation.create(
        "llvm.mlir.constant", [struct], attributes=attributes, ip=ir.InsertionPoint(module.body)
    )
    assert module.operation.verify()
    if how == "parse":
        ir.Type.parse('!llvm.struct<"s", (i32)>')
    else:
        struct.set_body([ir.Type.parse("i32")])
    with pytest.raises(ir.MLIRError):
        module.operation.verify()


def test_verification_follows_what_the_context_allows_and_loads(loose_context):
    module = ir.Module.parse('"toy.unknown"() : () -> ()')
    loose_context.allow_unregistered_dialects = False
    with pytest.raises(ir.MLIRError):
        module.operation.verify()
    loose_context.allow_unregistered_dialects = True
    assert module.operation.verify()
    irdl.load_dialects(ir.Module.parse("irdl.dialect @toy { irdl.type @t }"))
    with pytest.raises(ir.MLIRError):
        module.operation.verify()


@pytest.mark.parametrize(
    ("file", "code", "complaint"),
    [
        ("ir/A.cpp", "catchFault(body);", "catchFault goes round"),
        ("jit/lowering/A.cpp", "nb::gil_scoped_release released;", "gil_scoped_release goes round"),
        ("ods/A.cpp", "context.mutex.await();", "await( goes round"),
        ("passes/A.cpp", "context.noteEdit();", "noteEdit( goes round"),
        ("context/A.h", '#include "ir/Handles.h"', "context lies below ir"),
    ],
)
def test_the_lint_finds_code_that_goes_round(tmp_path, file, code, complaint):
    script = Path(__file__).parents[2] / "scripts" / "check-boundary"
    (tmp_path / file).parent.mkdir(parents=True)
    for text, fails in (f"// {code}", False), (code, True):
        (tmp_path / file).write_text(text)
        done = subprocess.run([sys.executable, script, tmp_path], capture_output=True, text=True)
        assert (done.returncode, complaint in done.stderr) == (fails, fails)


@pytest.mark.parametrize("place", ["discardable", "argument"])
def test_verification_follows_a_dialect_that_an_attribute_names(place):
    """The parser would have loaded the dialect, but bytecode does not."""
    text = {
        "discardable": "module attributes {dltx.dl_spec = 1} {}",
        "argument": "func.func private @f(i32 {llvx.noalias = 1})",
    }[place]
    stored = io.BytesIO()
    with ir.Context():
        ir.Module.parse(text).operation.write_bytecode(stored)
    with ir.Context() as context:
        module = ir.Module.parse(
            stored.getvalue().replace(b"dltx", b"dlti").replace(b"llvx", b"llvm")
        )
        context.load_all_available_dialects()
        with pytest.raises(ir.MLIRError):
            module.operation.verify()
