# ruff: noqa: F821
"""A plug-in's ops and passes, and the invariants that they must not break."""

from plugin_support import ROOT, TOGETHER, in_new_interpreter


def test_two_plugins_and_a_python_dialect(python):
    assert python(TOGETHER) == "together\n"


def test_manual(python):
    page = str(ROOT / "docs" / "plugins.md")
    program = f"""
import doctest, pathlib, re
text = re.sub("^```.*", "", pathlib.Path({page!r}).read_text("utf-8"), flags=re.M)
test = doctest.DocTestParser().get_doctest(text, dict(), "plugins.md", None, 0)
failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
print(failed, tried > 5)"""
    assert python(program) == "0 True\n"


@in_new_interpreter
def test_build_verify_and_fold(python):
    from mlir_modular import modular, plugin

    assert (plugin.name, plugin.version, plugin.dialects) == ("Modular", "1.0.0", ["modular"])
    with ir.Context() as context, ir.Location.unknown():
        assert type(context.dialects.modular) is modular._Dialect
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            five = modular.constant(modular.ResidueAttr.get(5, modular.IntType.get(8)))
            lift = modular.LiftOp(modular.add(five, five), modular.Range.balanced)
            context.allow_unregistered_dialects = True
            ir.Operation.create("other.use", operands=[lift.result])
        with raises(ir.MLIRError, match="needs an odd modulus"):
            module.operation.verify()
        lift.range = "positive"
        run(module, "canonicalize")
        assert lift.input.owner.value.value == 2
        assert "modular.lift positive %0 : !modular.int<8>" in str(lift)
        with raises(ir.MLIRError, match="9 is not below the modulus 8"):
            ir.Module.parse("modular.constant <9 : <8>>")


@in_new_interpreter
def test_handles_die_with_what_a_plugin_destroys(python):
    import keel_tests.probe

    assert keel_tests.probe.GREETING == "written by hand"
    module = ir.Module.parse(
        """func.func @f() { %0 = probe.read {doomed} %1 = probe.read return ^dead: return }""",
        ir.Context(),
    )
    entry, dead = module.body.operations[0].body.blocks
    doomed, spared, _ = entry.operations
    inside, value, before = dead.operations[0], doomed.result, hash(dead)
    run(module, "probe{do=delete},probe{do=erase}")
    for stale in (dead, inside, doomed, value):
        with raises(RuntimeError, match="erased"):
            str(stale)
    assert hash(dead) == before
    assert entry.operations[0] == spared


@in_new_interpreter
def test_traits_and_resources_are_mlirs_own(python):
    import keel_tests.probe  # noqa: F401

    source = """func.func @f(%m: memref<i64>) {
        %a = probe.read  %b = memref.load %m[] : memref<i64>  %c = arith.addi %a, %b : i64  return
    }"""
    module = ir.Module.parse(source, ir.Context())
    run(module, "probe{do=describe}")
    ops = module.body.operations[0].entry_block.operations
    marks = [[name for name in op.attributes if name.startswith("probe.")] for op in ops]
    assert marks == [["probe.memory"], ["probe.memory"], ["probe.binary"], ["probe.terminator"]]
    run(module, "probe{do=nest}")
    assert len(ops) == 1


@in_new_interpreter
def test_a_library_that_keel_lacks_is_linked_in(python):
    import keel_tests.probe  # noqa: F401

    module = ir.Module.parse("", ir.Context())
    run(module, "probe{do=tool}")
    assert module.operation.attributes["probe.tool"].value == "own"


@in_new_interpreter
def test_faults_become_exceptions(python):
    import keel_tests.probe  # noqa: F401

    reasons = {
        "crash": "Segmentation fault",
        "throw": "thrown by the",
        "toss": "a C.. exception",
        "fatal": "reported by the",
    }
    for action, reason in reasons.items():
        for nesting in ("{}", "func.func({})"):
            source = "func.func @f() { return } func.func @g() { return }"
            module = ir.Module.parse(source, ir.Context())
            with raises(ir.MLIRError, match=reason):
                run(module, nesting.format(f"probe{{do={action}}}"))


@in_new_interpreter
def test_passes_are_listed(python):
    import mlir_modular  # noqa: F401

    from mlir.passmanager import describe_pass

    assert describe_pass("lower-modular").op_name == "builtin.module"


@in_new_interpreter
def test_contexts_from_before_the_import(python):
    from mlir.dialects import ext

    class Namesake(ext.Dialect, name="modular"):
        pass

    plain, loose, taken = ir.Context(), ir.Context(), ir.Context()
    with raises(ir.MLIRError):
        ir.Module.parse("modular.constant <1 : <2>>", plain)
    loose.allow_unregistered_dialects = True
    old = ir.Module.parse('%0 = "modular.constant"() {odd} : () -> !modular.int<0>', loose)
    text = old.operation.get_asm(print_generic_op_form=True)
    with taken:
        Namesake.load()

    from mlir_modular import modular

    for context in (plain, loose):
        new = ir.Module.parse("modular.constant <1 : <2>>", context)
        assert type(new.body.operations[0]) is modular.ConstantOp
    assert old.operation.get_asm(print_generic_op_form=True) == text
    with raises(ir.MLIRError, match="unregistered operation 'modular.constant'"):
        old.operation.verify()
    with raises(ir.MLIRError):
        ir.Module.parse("modular.constant <1 : <2>>", taken)
    with raises(ValueError, match="has another dialect named 'modular'"):
        modular.IntType.get(2, context=taken)


def test_pickles_import_their_plugin(python, built):
    python("""
import pickle
from mlir import ir
from mlir_modular import modular
module = ir.Module.parse("modular.constant <3 : <5>>", ir.Context())
with open("stored", "wb") as file:
    pickle.dump((module, modular.IntType.get(9, context=module.context)), file)""")
    load = "import pickle, pathlib; m, t = pickle.loads(pathlib.Path('stored').read_bytes())"
    assert python(f"{load}; print(m.body.operations[0].value.value, t.modulus)") == "3 9\n"
    without = f"""
import sys
sys.path.remove({str(built.paths[0])!r})
try:
    {load}
except Exception as error:
    print(*error.__notes__)"""
    assert "needs its plug-in: No module named 'mlir_modular'" in python(without)
