import gc
import pickle

import pytest

from mlir import ir

pytestmark = pytest.mark.usefixtures("context")


def test_error_holds_its_diagnostics():
    with pytest.raises(ir.MLIRError) as caught:
        ir.Module.parse("func.func @f() {\n return %x : i32 }")
    (diagnostic,) = caught.value.error_diagnostics
    assert caught.value.message == "Unable to parse module assembly"
    assert diagnostic.severity == ir.DiagnosticSeverity.ERROR
    assert str(caught.value) == (
        'Unable to parse module assembly:\nerror: "-":2:9: use of undeclared SSA value name'
    )
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_notes():
    with pytest.raises(ir.MLIRError, match="\n note: unknown: see current operation") as caught:
        ir.Operation.create("arith.addi").verify()
    (note,) = caught.value.error_diagnostics[0].notes
    assert note.severity == ir.DiagnosticSeverity.NOTE


def test_newest_handler_goes_first(context):
    seen = []

    def handler(name, handled):
        return lambda diagnostic: seen.append((name, diagnostic.message)) or handled

    context.attach_diagnostic_handler(handler("oldest", True))
    context.attach_diagnostic_handler(handler("old", True))
    with context.attach_diagnostic_handler(handler("new", False)) as attached:
        ir.Location.unknown().emit_error("one")
    assert not attached.attached
    ir.Location.unknown().emit_error("two")
    assert seen == [("new", "one"), ("old", "one"), ("old", "two")]


def test_unhandled_error_goes_to_stderr(capfd):
    ir.Location.name("x").emit_error("oh no")
    assert capfd.readouterr().err == 'loc("x"): error: oh no\n'


def test_diagnostic_outlives_the_callback(context):
    kept = []
    context.attach_diagnostic_handler(lambda diagnostic: kept.append(diagnostic) or True)
    ir.Location.name("x").emit_error("kept")
    assert (str(kept[0]), kept[0].notes) == ("kept", ())
    assert ir.DiagnosticInfo(kept[0]).location == ir.Location.name("x")


def test_exception_in_a_handler_reaches_the_caller(context):
    handler = context.attach_diagnostic_handler(lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        ir.Location.unknown().emit_error("x")
    assert handler.had_error


@pytest.mark.parametrize("emit", [False, True])
def test_errors_go_to_the_exception_or_the_handlers(context, emit):
    seen = []
    context.emit_error_diagnostics = emit
    context.attach_diagnostic_handler(lambda diagnostic: seen.append(diagnostic.message) or True)
    with pytest.raises(ir.MLIRError) as caught:
        ir.Type.parse("nope")
    assert (len(seen), len(caught.value.error_diagnostics)) == (emit, not emit)


def test_handler_may_erase_what_is_being_verified(context):
    op = ir.Operation.create("arith.addi")
    context.emit_error_diagnostics = True
    context.attach_diagnostic_handler(lambda _: op.erase() or True)
    with pytest.raises(ir.MLIRError):
        op.verify()


def test_handler_does_not_keep_its_context():
    handler = ir.Context().attach_diagnostic_handler(print)
    gc.collect()
    assert not handler.attached


def test_severities_have_the_numbers_of_the_c_api():
    numbers = {each.name: each.value for each in ir.DiagnosticSeverity}
    assert numbers == {"ERROR": 0, "WARNING": 1, "NOTE": 2, "REMARK": 3}


def test_an_error_in_a_file_that_cannot_exist_has_a_text(context):
    with pytest.raises(ir.MLIRError) as raised:
        ir.Operation.create("func.return", loc=ir.Location.file("a\0.py", 1, 1)).verify()
    assert "func.return" in str(raised.value)
