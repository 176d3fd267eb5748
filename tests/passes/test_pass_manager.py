"""Parsing and running pipelines of MLIR's own passes."""

import gc
import subprocess
import sys
import threading

import pytest

from ir_support import stale
from mlir import ir
from mlir.passmanager import PassDisplayMode, PassManager
from passes.samples import functions, op_names, ops_of, sample

pytestmark = pytest.mark.usefixtures("context")


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: PassManager(), "any()"),
        (lambda: PassManager(""), "any()"),
        (lambda: PassManager(anchor_op="func.func"), "func.func()"),
        (lambda: PassManager.parse(" builtin.module( cse ) "), "builtin.module(cse)"),
        (lambda: PassManager.parse("any(\r\n  func.func(cse)\r\n)"), "any(func.func(cse))"),
        (lambda: PassManager.parse("\ufeffbuiltin.module(cse)\r\n"), "builtin.module(cse)"),
    ],
)
def test_prints_as_a_pipeline(make, text):
    assert str(make()) == text


def test_add_appends():
    passes = PassManager("builtin.module")
    passes.add("\ufeffcse")
    passes.add(pipeline="func.func(cse),symbol-dce")
    assert str(passes) == "builtin.module(cse,func.func(cse),symbol-dce)"


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("cse", "wrapped with the anchor"),
        ("builtin.module(func.func(cse)", "unbalanced parentheses"),
        ("builtin.module(cannonicalise)", "Did you mean 'canonicalize'"),
        ("any(cannon)", "Did you mean 'canonicalize'"),
        ("any(scf-to-cf)", "Did you mean 'convert-scf-to-cf'"),
        ("any(func.func(convert_scf_to_cf))", "Did you mean 'convert-scf-to-cf'"),
        ("any(buffer-dealocation-pipeline)", "Did you mean 'buffer-deallocation-pipeline'"),
        ("any(canonicalize{top-down=true max-iteration=2})", "Did you mean 'max-iterations'"),
        ("any(canonicalize{disable-pattern=a})", "Did you mean 'disable-patterns'"),
        ("any(sparsifier{enable-runtime-libary=1})", "Did you mean 'enable-runtime-library'"),
        ("any(cse{fast})", "'cse' takes no options"),
        ("any(canonicalize{max-iterations=x})", "`canonicalize` with options `max-iterations=x`"),
        ("builtin.module(affine-loop-tile)", "restricted to 'func.func'"),
        ("func.func(sparsifier)", "restricted to 'builtin.module'"),
        ("any(" * 50_000 + ")" * 50_000, "nests more than 512 deep"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_pipeline(pipeline, message):
    with pytest.raises(ValueError, match=f"(?s)PassManager.parse.*{message}"):
        PassManager.parse(pipeline)


def test_a_refused_add_adds_nothing():
    passes = PassManager("builtin.module")
    with pytest.raises(ValueError, match="did you intend to nest"):
        passes.add("cse,affine-loop-tile")
    assert str(passes) == "builtin.module()"


@pytest.mark.parametrize(
    "target",
    [lambda m: m, lambda m: m.operation, lambda m: m.body.operations[0]],
    ids=["module", "operation", "nested view"],
)
def test_run(target):
    module = sample()
    PassManager.parse("any(canonicalize)").run(target(module))
    assert op_names(module) == ["arith.addi", "arith.muli", "func.return"]


def test_handles_after_a_pass():
    module = sample()
    unused, total, *_ = ops_of(module)
    value = unused.result
    PassManager.parse("builtin.module(func.func(canonicalize))").run(module)
    assert total == ops_of(module)[0]
    for touch in (lambda: unused.name, lambda: value.type):
        with stale("a pass"):
            touch()


@pytest.mark.parametrize("threads", [False, True])
def test_many_functions(context, threads):
    context.enable_multithreading(threads)
    module = functions(200)
    unused = [function.regions[0].blocks[0].operations[0] for function in module.body]
    PassManager.parse("builtin.module(func.func(canonicalize,cse))").run(module)
    assert "arith.constant" not in str(module)
    for op in unused:
        with stale("a pass"):
            op.get_asm()


@pytest.mark.parametrize(
    ("pipeline", "target", "message"),
    [
        ("func.func(cse)", lambda m: m, "can't run 'func.func' pass manager on 'builtin.module'"),
        ("any(cse)", lambda m: ops_of(m)[0], "IsolatedFromAbove"),
        ("any(affine-loop-tile)", lambda m: m, "unsupported operation"),
    ],
)
def test_wrong_anchor(pipeline, target, message):
    with pytest.raises(ir.MLIRError, match=message) as caught:
        PassManager.parse(pipeline).run(target(sample()))
    assert caught.value.message == "Failure while executing pass pipeline"


def test_invalid_ir_is_refused_untouched():
    module = sample()
    ops_of(module)[-1].erase()
    before = str(module)
    passes = PassManager.parse("builtin.module(canonicalize)")
    passes.enable_verifier(False)
    with pytest.raises(ir.MLIRError, match="terminator"):
        passes.run(module)
    assert str(module) == before


def test_a_pass_that_erases_a_used_value_leaves_readable_ir():
    module = sample()
    with pytest.raises(ir.MLIRError, match="null operand"):
        PassManager.parse("builtin.module(func.func(remove-dead-values))").run(module)
    assert "unrealized_conversion_cast" in str(module)


def test_another_context_is_refused():
    with pytest.raises(ValueError, match="another context"):
        PassManager.parse("any(cse)", context=ir.Context()).run(sample())


def test_keeps_its_context_alive():
    passes = PassManager.parse("any(cse)", context=ir.Context())
    gc.collect()
    assert ir.Context._get_live_count() == 2
    assert str(passes) == "any(cse)"


def calls_that_double(levels):
    text = "func.func @f0() { return }"
    for level in range(levels):
        call = f"call @f{level}() : () -> ()\n"
        text += f"func.func @f{level + 1}() {{ {call * 2} return }}"
    return ir.Module.parse(text)


def large_constant(size):
    return ir.Module.parse(f"""func.func @f() -> tensor<{size}xi32> {{
      %c = arith.constant dense<{list(range(size))}> : tensor<{size}xi32>
      return %c : tensor<{size}xi32>
    }}""")


@pytest.mark.parametrize(
    ("make", "size"), [(functions, 2000), (calls_that_double, 12), (large_constant, 8192)]
)
def test_other_threads_run_during_a_pass(make, size):
    module, passes = make(size), PassManager.parse("builtin.module(canonicalize)")
    go, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    # With no forced switches, the thread gets the GIL only if the pass gives it up.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        go.set()
        # A short run may be over before the system has woken the thread.
        for _ in range(50_000):
            if not ran:
                passes.run(module)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_share_a_pass_manager():
    passes = PassManager.parse("builtin.module(func.func(canonicalize))")
    modules = [functions(50) for _ in range(8)]
    threads = [threading.Thread(target=passes.run, args=[module]) for module in modules]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not any("arith.constant" in str(module) for module in modules)


def test_ir_printing(capfd):
    passes = PassManager.parse("builtin.module(canonicalize,cse)")
    passes.enable_ir_printing(
        print_before_all=True, print_after_change=True, print_generic_op_form=True
    )
    passes.run(sample())
    dumps = capfd.readouterr().err
    assert dumps.count("IR Dump Before") == 2
    assert dumps.count("IR Dump After") == 1
    assert '"arith.addi"' in dumps


def test_ir_printing_of_the_whole_module_with_threads_on(capfd):
    passes = PassManager.parse("builtin.module(func.func(cse))")
    passes.enable_ir_printing(print_module_scope=True)
    passes.run(functions(3))
    assert capfd.readouterr().err.count("func.func @f") == 3 * 3


def test_ir_printing_elides(capfd):
    module = ir.Module.parse("%0 = arith.constant dense<[1, 2, 3]> : tensor<3xi8>")
    passes = PassManager.parse("builtin.module(symbol-dce)")
    passes.enable_ir_printing(large_elements_limit=2)
    passes.run(module)
    assert "dense_resource<__elided__>" in capfd.readouterr().err


def test_ir_printing_to_files(tmp_path):
    passes = PassManager.parse("builtin.module(func.func(cse))")
    passes.enable_ir_printing(tree_printing_dir_path=str(tmp_path / "new" / "dümps"))
    passes.run(sample())
    (dump,) = tmp_path.rglob("*.mlir")
    assert "arith.muli" in dump.read_text()
    with pytest.raises(OSError, match=dump.name):
        passes.enable_ir_printing(tree_printing_dir_path=dump)


def test_timing_and_statistics(capfd):
    passes = PassManager.parse("builtin.module(cse)")
    passes.enable_timing()
    with pytest.raises(NotImplementedError, match="LLVM was built without statistics"):
        passes.enable_statistics(displayMode=PassDisplayMode.PIPELINE)
    passes.run(sample())
    del passes
    report = capfd.readouterr().err
    assert "Execution time report" in report
    assert "CSE" in report


def test_capsule_round_trip():
    passes = PassManager.parse("any(cse)")
    capsule = passes._CAPIPtr
    passes._testing_release()
    del passes
    assert str(PassManager._CAPICreate(capsule)) == "any(cse)"


def test_leaving_the_interpreter_with_a_pass_manager():
    program = """
from mlir import ir, passmanager
ir.Context().__enter__()
passes = passmanager.PassManager.parse("builtin.module(func.func(cse))")
passes.add(lambda op, _: passes)
passes.run(ir.Module.parse("func.func private @f()"))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


DETACHABLE = """
func.func @f(%a: i32) {
  %c = arith.constant 1 : i32
  %r = arith.addi %a, %c : i32
  cf.br ^exit
^exit:
  return
}"""


def test_a_detached_op_gets_back_what_survived_a_pass():
    module = ir.Module.parse(DETACHABLE)
    constant, add, branch, *_ = ops_of(module)
    argument, exit_block = add.operands[0], branch.successors[0]
    add.detach_from_parent()
    copy = branch.clone(ip=False)
    PassManager.parse("any(symbol-dce)").run(module)
    assert list(add.operands) == [argument, constant.result]
    assert copy.successors[0] == exit_block
    ir.InsertionPoint(branch).insert(add)
    del copy
    assert str(module) == str(ir.Module.parse(DETACHABLE))


def test_a_detached_op_gets_placeholders_for_what_a_pass_erased():
    module = ir.Module.parse(DETACHABLE)
    _, add, branch, *_ = ops_of(module)
    argument = add.operands[0]
    add.detach_from_parent()
    copy = branch.clone(ip=False)
    PassManager.parse("any(canonicalize)").run(module)
    assert op_names(module) == ["func.return"]
    assert add.operands[0] == argument
    assert add.operands[1].owner.name == "builtin.unrealized_conversion_cast"
    assert str(add.operands[1].type) == "i32"
    assert copy.successors[0].region.owner.operation.name == "builtin.module"
    ir.InsertionPoint(ops_of(module)[0]).insert(add)
    with pytest.raises(ir.MLIRError):
        module.operation.verify()


def test_a_python_pass_may_edit_or_erase_a_detached_user():
    module = ir.Module.parse(DETACHABLE)
    add = ops_of(module)[1]
    edited, erased = add.clone(ip=False), add.clone(ip=False)
    other = ir.Operation.parse("%c = arith.constant 7 : i32")

    def meddle(op, _):
        edited.operands[1] = other.result
        erased.erase()

    manager = PassManager()
    manager.add(meddle)
    manager.run(module)
    assert list(edited.operands) == [add.operands[0], other.result]


def test_printing_leaves_out_resources_as_large_as_the_elements(context, capfd):
    module = ir.Module.parse(f"""module attributes {{t.w = dense_resource<w> : tensor<99xi8>}} {{}}
        {{-# dialect_resources: {{builtin: {{w: "0x01000000{"AB" * 99}"}}}} #-}}""")
    for limits, shown in ({}, False), ({"large_resource_limit": 1000}, True):
        passes = PassManager.parse("builtin.module(cse)")
        passes.enable_ir_printing(large_elements_limit=8, **limits)
        passes.run(module)
        assert ("ABAB" in capfd.readouterr().err) == shown
