"""Listing passes, and Python passes that pipeline text names.

A registered function lasts as long as the process, so none here holds on to IR.
"""

import functools
import re
import subprocess

import pytest

import mlir.jit
from mlir import ir
from mlir.dialects.transform import interpreter
from mlir.passmanager import PassManager, describe_pass, list_passes, register_pass
from passes.samples import Boom, body_of, explode, functions, sample

pytestmark = pytest.mark.usefixtures("context")


@register_pass("test-mark", op_name="func.func")
def mark(op, _, *, text="x", repeat_count=1, scale=0.5, loud=False):
    """Marks a function.

    This line is not part of the summary.
    """
    op.attributes["t.mark"] = ir.StringAttr.get(repr((text, repeat_count, scale, loud)))


register_pass("test-explode", description="Raises.")(explode)
register_pass("test-drop-return")(lambda op, _: body_of(op).operations[-1].erase())


def marks(module):
    return [each.attributes["t.mark"].value for each in module.body]


def script_of(name):
    return ir.Module.parse(f"""module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !transform.any_op) {{
        %f = transform.structured.match ops{{["func.func"]}} in %root
          : (!transform.any_op) -> !transform.any_op
        transform.apply_registered_pass "{name}" to %f : (!transform.any_op) -> !transform.any_op
        transform.yield }} }}""")


def test_the_list_agrees_with_mlir_opt():
    text = subprocess.run(["mlir-opt-22", "--help"], capture_output=True, text=True).stdout
    text = text.partition("    Passes:\n")[2]
    theirs = {}
    for indent, name, summary in re.findall(r"(?m)^( {6}| {8})--?([\w-]+).*? +- +(.*)", text):
        if len(indent) == 6:
            theirs[name] = (summary.strip(), options := set())
        else:
            options.add(name)
    ours = {each.name: each for each in list_passes() if not each.name.startswith("test-")}
    assert list(ours) == sorted(ours)
    assert len(ours) > 250
    for name, each in ours.items():
        assert (each.description.partition("\n")[0].strip(), set(each.options)) == theirs[name]


def test_each_default_can_be_written_back():
    for each in list_passes():
        if not each.is_pipeline:
            text = str(PassManager.parse(f"any({each.name})"))
            assert str(PassManager.parse(text)) == text
    assert describe_pass("llvm-use-default-visibility").op_name == "builtin.module"


def test_a_description():
    info = describe_pass("canonicalize")
    assert (info.description, info.op_name) == ("Canonicalize operations", None)
    option = info.options["region-simplify"]
    assert (option.default, option.choices) == ("normal", ["disabled", "normal", "aggressive"])
    assert info.options["max-iterations"].default == "10"
    assert "\n  max-iterations=10: Max. iterations between applying patterns" in str(info)
    assert describe_pass("affine-loop-tile").op_name == "func.func"
    assert (info.is_pipeline, describe_pass("sparsifier").is_pipeline) == (False, True)
    with pytest.raises(ValueError, match="no pass 'cannonicalise'. Did you mean 'canonicalize'"):
        describe_pass("cannonicalise")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("canonicalize{region-simplify=agresive}", "Did you mean 'aggressive'"),
        ("canonicalize{max-iterations=x}", "'x' value invalid for l?long argument"),
        ("func.func(test-makr)", "Did you mean 'test-mark'"),
        ("func.func(test-mark{repeat_count=2})", "Did you mean 'repeat-count'"),
        ("func.func(test-mark{scale=big})", "'big' value invalid for floating point"),
        ("test-mark", "restricted to 'func.func'"),
    ],
)
def test_mistakes_are_explained_in_the_exception(text, message, capfd):
    with pytest.raises(ValueError, match=message):
        PassManager("builtin.module").add(text)
    assert capfd.readouterr().err == ""


def test_a_python_pass_is_listed():
    info = describe_pass("test-mark")
    assert (info.description, info.op_name) == ("Marks a function.", "func.func")
    assert list(info.options) == ["loud", "repeat-count", "scale", "text"]
    assert {each.name: each.description for each in list_passes()}["test-explode"] == "Raises."


@pytest.mark.parametrize("from_workers", [False, True])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ("x", 1, 0.5, False)),
        ("{text='a b' repeat-count=-3 scale=2 loud}", ("a b", -3, 2.0, True)),
    ],
)
def test_pipeline_text_names_a_python_pass(options, expected, from_workers):
    passes = PassManager.parse(f"builtin.module(func.func(cse,test-mark{options}))")
    for each in passes, PassManager.parse(str(passes)):
        if from_workers:
            each._testing_call_from_workers()
        module = functions(20)
        each.run(module)
        assert marks(module) == [repr(expected)] * 20


@pytest.mark.parametrize(
    "text",
    [
        "inline{default-pipeline=test-mark}",
        "inline{op-pipelines=func.func(test-mark)}",
        "composite-fixed-point-pass{pipeline=func.func(test-mark)}",
    ],
)
def test_a_native_pass_runs_a_python_pass(text):
    module = functions(20)
    PassManager.parse(f"builtin.module({text})").run(module)
    assert len(marks(module)) == 20


def test_a_transform_runs_a_python_pass():
    module = functions(2)
    script = script_of("test-mark")
    interpreter.apply_named_sequence(module, script.body.operations[0], script)
    assert len(marks(module)) == 2
    script = script_of("test-explode")
    with pytest.raises(Boom):
        interpreter.apply_named_sequence(module, script.body.operations[0], script)


def test_a_python_pass_does_not_run_on_the_jits_own_copy():
    with pytest.raises(ir.MLIRError, match="'test-mark' can run only through PassManager.run"):
        mlir.jit.compile(sample(), schedule=script_of("test-mark"))


def test_failures_of_a_named_pass():
    with pytest.raises(Boom):
        PassManager.parse("any(test-explode)").run(sample())
    passes = PassManager.parse("any(func.func(test-drop-return,canonicalize))")
    passes.enable_verifier(False)
    with pytest.raises(ir.MLIRError, match="(?s)terminator.*'test-drop-return' failed"):
        passes.run(sample())


def test_replacing_reaches_pipelines_that_exist():
    seen = []
    register_pass("test-replaced")(lambda *_: seen.append(1))
    passes = PassManager.parse("any(test-replaced)")
    passes.run(sample())
    with pytest.raises(ValueError, match="registered already; give replace=True"):
        register_pass("test-replaced")(explode)
    second = functools.partial(lambda number, *_: seen.append(number), 2)
    assert register_pass("test-replaced", description="New.", replace=True)(second) is second
    passes.run(sample())
    assert seen == [1, 2]
    assert describe_pass("test-replaced").description == "New."


@pytest.mark.parametrize(
    ("name", "function", "error", "message"),
    [
        ("cse", explode, ValueError, "one of MLIR's own"),
        ("sparsifier", explode, ValueError, "one of MLIR's own"),
        ("", explode, ValueError, "letters, digits"),
        ("a,b", explode, ValueError, "letters, digits"),
        (explode, explode, TypeError, "name: str"),
        ("test-bad", 3, TypeError, "Callable"),
        ("test-bad", lambda op, _, *, size: None, TypeError, "'size' needs a default"),
        ("test-bad", lambda op, _, *, size=None: None, TypeError, "'size' needs a default"),
        ("test-bad", lambda op, _, *, size=1 << 64: None, TypeError, "'size' needs a default"),
    ],
)
def test_bad_registration(name, function, error, message):
    with pytest.raises(error, match=message):
        register_pass(name, replace=True)(function)
    assert "test-bad" not in [each.name for each in list_passes()]


def test_an_exception_is_the_only_report_of_a_pass_in_a_script(capfd):
    script = script_of("test-explode")
    with pytest.raises(Boom):
        interpreter.apply_named_sequence(functions(1), script.body.operations[0], script)
    assert capfd.readouterr().err == ""


def test_a_pass_cannot_edit_the_script_that_runs_it():
    scripts = [script_of("test-meddle")]
    register_pass("test-meddle")(lambda op, _: scripts[0].body.operations[0].erase())
    with pytest.raises(RuntimeError, match="cannot be changed while a transform is working"):
        interpreter.apply_named_sequence(functions(1), scripts[0].body.operations[0], scripts[0])
    assert scripts.pop().operation.verify()
